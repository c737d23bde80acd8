//! Several components as one. Each keeps its fields, its state and its results under its own name.

use super::{Component, Contents, Given, Monitor, Reporter, Restart, State, Stepper};
use crate::array::{ArrayInfo, Sink, Source};
use crate::gpu::Buffer;
use crate::particles::PieceSink;
use crate::report::{Fact, Item, Report, Section};
use crate::{Error, Result};
use serde_json::{Value as Json, json};
use std::path::Path;

/// The key of the observers under which a composite keeps those of each component.
const COMPONENTS: &str = "components";

/// Steps several components together. [`Coupled`] gives it the other two roles.
pub trait Composite: Stepper + Send {
    /// The name of its own table.
    const NAME: &str;

    /// The components, each with its name.
    fn components(&self) -> Vec<(&'static str, &dyn Component)>;

    /// The same, to change them.
    fn components_mut(&mut self) -> Vec<(&'static str, &mut dyn Component)>;

    /// The names of the observables that belong to no one component.
    fn columns(&self) -> Vec<String>;

    /// Their values now.
    fn observe(&mut self) -> Result<Vec<f64>>;

    /// Adds the results that belong to no one component to the report of all.
    fn complete(&mut self, report: &mut Report) -> Result<()>;
}

/// A [`Composite`] as one [`Component`]. An array or an observable is named as `fluid.velocity` is.
pub struct Coupled<C>(pub C);

/// The arrays of one component among those of several.
pub struct Scoped<'a>(pub &'a str, pub &'a mut dyn Source);

impl Source for Scoped<'_> {
    fn info(&self, name: &str) -> Option<ArrayInfo> {
        self.1.info(&format!("{}.{name}", self.0))
    }

    fn read(&mut self, name: &str, offset: u64, values: &mut [f64]) -> Result<()> {
        self.1.read(&format!("{}.{name}", self.0), offset, values)
    }
}

/// Gives the component of this name its part of a stored state, whether that is of a coupled run or of its own.
/// It stays as it is if a new run starts from a state that lacks it.
pub fn restore(
    name: &str,
    component: &mut dyn Component,
    arrays: &mut dyn Source,
    restart: Restart<'_>,
) -> Result<()> {
    let (Restart::Resume { observers, .. } | Restart::Anew { observers, .. }) = restart;
    match (restart, observers.get(COMPONENTS).map(|all| &all[name])) {
        (Restart::Anew { physics, .. }, _) if physics.get(name).is_none() => Ok(()),
        (_, None) => component.restore(arrays, restart),
        (Restart::Anew { physics, .. }, Some(observers)) => {
            component.restore(&mut Scoped(name, arrays), Restart::Anew { observers, physics })
        }
        (Restart::Resume { step, .. }, Some(observers)) => {
            component.restore(&mut Scoped(name, arrays), Restart::Resume { step, observers })
        }
    }
}

impl<C: Composite> Coupled<C> {
    /// The component that has an array, and the array's name there.
    fn owner<'a>(&mut self, name: &'a str) -> Result<(&mut dyn Component, &'a str)> {
        let (owner, own_name) = name.split_once('.').unwrap_or_default();
        let found = self.0.components_mut().into_iter().find(|&(other, _)| other == owner);
        Ok((found.ok_or_else(|| Error::input(format!("there is no array `{name}`")))?.1, own_name))
    }
}

impl<C: Composite> Stepper for Coupled<C> {
    fn step(&self) -> u64 {
        self.0.step()
    }

    fn queue(&mut self, steps: u64, monitor: &mut Monitor) -> Result<()> {
        self.0.queue(steps, monitor)
    }

    fn wait(&mut self) -> Result<()> {
        self.0.wait()
    }
}

impl<C: Composite> State for Coupled<C> {
    fn contents(&self) -> Contents {
        let mut all = Contents::default();
        for (owner, component) in self.0.components() {
            let (own, scoped) = (component.contents(), |name| format!("{owner}.{name}"));
            let named = |info: ArrayInfo| ArrayInfo { name: scoped(info.name), ..info };
            all.fields.extend(own.fields.into_iter().map(named));
            all.writable.extend(own.writable.into_iter().map(|(name, range)| (scoped(name), range)));
            all.mesh = all.mesh.or(own.mesh);
            all.images.extend(own.images.into_iter().map(named));
            all.checkpoint.extend(own.checkpoint.into_iter().map(named));
        }
        all
    }

    fn particles(&mut self, sink: &mut PieceSink<'_>) -> Result<()> {
        self.0.components_mut().into_iter().try_for_each(|(_, component)| component.particles(sink))
    }

    fn read(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        self.owner(name).and_then(|(component, name)| component.read(name, sink))
    }

    fn read_on_gpu(&mut self, name: &str, target: &mut Buffer<u8>) -> Result<bool> {
        self.owner(name).and_then(|(component, name)| component.read_on_gpu(name, target))
    }

    fn write(&mut self, name: &str, values: Given<'_>) -> Result<()> {
        self.owner(name).and_then(|(component, name)| component.write(name, values))
    }

    fn observers(&self) -> Json {
        let each = self.0.components().into_iter().map(|(name, component)| (name, component.observers()));
        json!({ COMPONENTS: each.collect::<Json>() })
    }

    fn restore(&mut self, arrays: &mut dyn Source, restart: Restart<'_>) -> Result<()> {
        let mut components = self.0.components_mut().into_iter();
        components.try_for_each(|(name, component)| restore(name, component, arrays, restart))
    }
}

impl<C: Composite> Reporter for Coupled<C> {
    fn columns(&self) -> Vec<String> {
        let each = self.0.components().into_iter().map(|(name, component)| (name, component.columns()));
        let named = |(owner, columns): (&'static str, Vec<String>)| {
            columns.into_iter().map(move |column| format!("{owner}.{column}"))
        };
        each.chain([(C::NAME, self.0.columns())]).flat_map(named).collect()
    }

    fn observe(&mut self) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        for (_, component) in self.0.components_mut() {
            values.extend(component.observe()?);
        }
        values.extend(self.0.observe()?);
        Ok(values)
    }

    fn report(&mut self) -> Result<Report> {
        let mut whole = Report::default();
        for (name, component) in self.0.components_mut() {
            let Report { results, headlines, tables, notices, .. } = component.report()?;
            whole.components.push((name, results));
            whole.headlines.extend(
                headlines.into_iter().map(|fact| Fact::new(format!("{name}: {}", fact.name), fact.value)),
            );
            whole.tables.extend(tables);
            whole.notices = whole.notices.and(notices);
        }
        self.0.complete(&mut whole).map(|()| whole)
    }

    fn sections(&mut self, report: &Report) -> Result<Vec<Section>> {
        let mut all = Vec::new();
        for ((name, component), (_, results)) in self.0.components_mut().into_iter().zip(&report.components) {
            for mut section in
                component.sections(&Report { results: results.clone(), ..Report::default() })?
            {
                section.title = format!("{} ({name})", section.title);
                for item in &mut section.items {
                    if let Item::SeriesPlot { columns, .. } = item {
                        columns.iter_mut().for_each(|column| *column = format!("{name}.{column}"));
                    }
                }
                all.push(section);
            }
        }
        Ok(all)
    }

    fn exports(&self) -> Vec<String> {
        self.0.components().into_iter().flat_map(|(_, component)| component.exports()).collect()
    }

    fn export(&mut self, folder: &Path) -> Result<()> {
        self.0.components_mut().into_iter().try_for_each(|(_, component)| component.export(folder))
    }
}
