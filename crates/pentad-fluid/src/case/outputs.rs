//! The results that a case asks for beyond the usual ones.

use super::Case;
use super::extract::{Extract, check_name};
use super::frame::positive;
use super::shapes::direction;
use crate::settings;
use pentad_core::shape::dot;
use pentad_core::solver::Context;
use pentad_core::{Assumption, Error, Result, Warning};
use serde::{Deserialize, Serialize};

/// When the time averages take their samples: at the multiples of `every` after step `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampling {
    pub start: u64,
    pub every: u64,
}

impl Sampling {
    /// The number of samples up to a step.
    pub fn samples_by(self, step: u64) -> u64 {
        (step / self.every).saturating_sub(self.start / self.every)
    }

    /// The step of the first sample after this one.
    pub fn next_after(self, step: u64) -> u64 {
        (step.max(self.start) / self.every).saturating_add(1).saturating_mul(self.every)
    }

    /// What to say of a run that ends before the first sample.
    pub fn too_late(self) -> Warning {
        let first = self.next_after(0);
        let message = format!(
            "the averages are NaN until their first sample, at step {first}; run longer or start earlier"
        );
        Warning::new("fluid.average.start", message)
    }
}

/// A plane or a disc, in positions.
#[derive(Clone, Debug)]
pub struct Plane {
    pub name: String,
    pub center: [f64; 3],
    /// Of length 1.
    pub normal: [f64; 3],
    /// Infinite for a whole plane.
    pub radius: f64,
}

impl Plane {
    fn new(name: &str, settings: &settings::Plane, case: &Case) -> Result<Self> {
        let (frame, key) = (&case.frame, |part: &str| format!("fluid.planes.{name}.{part}"));
        let radius = settings.radius.map(|radius| positive(&key("radius"), radius)).transpose()?;
        let plane = Self {
            name: name.into(),
            center: frame.position(&key("center"), &settings.center)?,
            normal: direction(frame, &key("normal"), &settings.normal)?,
            radius: radius.map_or(f64::INFINITY, |radius| radius / frame.spacing),
        };
        let corners = [0, 1].map(|side| {
            [0, 1, 2].map(|a| f64::from((plane.normal[a] > 0.0) == (side == 1)) * (frame.cells[a] - 1) as f64)
        });
        let is_inside =
            (0..3).all(|a| (-0.5..=frame.cells[a] as f64 - 0.5 + 1e-9).contains(&plane.center[a]));
        if !is_inside || plane.is_in_front(corners[0]) || !plane.is_in_front(corners[1]) {
            return Err(Error::input(format!("is {:?}, which is not among the cells", settings.center))
                .at(key("center"))
                .with_remedy(format!(
                    "move it inside, where the domain has {}; the results have the flux through each face",
                    frame.describe_domain()
                )));
        }
        if plane.radius < 1.0 {
            return Err(Error::input("is less than a cell").at(key("radius")).with_remedy("use a probe"));
        }
        Ok(plane)
    }

    /// The distance of a position from it, along the normal.
    pub fn height(&self, position: [f64; 3]) -> f64 {
        dot(self.normal, [0, 1, 2].map(|a| position[a] - self.center[a]))
    }

    /// Whether a position lies on the side that the normal points to, or on the plane.
    pub fn is_in_front(&self, position: [f64; 3]) -> bool {
        self.height(position) >= 0.0
    }

    /// Whether a position lies within the radius of the line through the centre along the normal.
    pub fn reaches(&self, position: [f64; 3]) -> bool {
        let way = [0, 1, 2].map(|a| position[a] - self.center[a]);
        dot(way, way) - self.height(position).powi(2) <= self.radius * self.radius
    }
}

/// All such results of a case.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    pub average: Option<Sampling>,
    pub extracts: Vec<Extract>,
    pub planes: Vec<Plane>,
    /// The numbers of the bodies whose surfaces are written.
    pub surfaces: Vec<usize>,
}

impl Outputs {
    /// Refuses what a run with particles cannot give.
    pub fn check_for_particles(&self) -> Result<()> {
        if self.extracts.iter().any(|extract| extract.name == "mean_flow") {
            return Err(Error::input("has a name that a run with particles uses itself")
                .at("fluid.extracts.mean_flow")
                .with_remedy("choose another"));
        }
        Ok(())
    }
}

impl Case {
    fn choose_sampling(&mut self, settings: &settings::Average, context: &Context) -> Result<Sampling> {
        let time = self.units.time;
        let start =
            settings.start.map(|start| start.checked_steps(time, "fluid.average.start")).transpose()?;
        let every = settings.every.map(|every| every.interval(time, "fluid.average.every")).transpose()?;
        let sampling = Sampling {
            start: start.or(self.burn_in).unwrap_or(0),
            every: every.unwrap_or(self.measure_every),
        };
        if start.or(self.burn_in).is_none() {
            let message = "the averaged fields begin with the run, so they include any transient";
            self.assumptions.push(Assumption::new("fluid.average.start", message));
        }
        let last = context.length.map(|length| length.steps(time).saturating_add(self.burn_in.unwrap_or(0)));
        if last.is_some_and(|last| sampling.samples_by(last) == 0) {
            self.warnings.push(sampling.too_late());
        }
        Ok(sampling)
    }

    fn body_with_surface(&self, name: &str) -> Result<usize> {
        check_name("fluid.surfaces", name)?;
        self.bodies.iter().position(|body| body.name == name).ok_or_else(|| {
            Error::input(format!("there is no body `{name}`"))
                .at("fluid.surfaces")
                .with_remedy("give names from fluid.bodies")
        })
    }

    /// Checks the settings that ask for results.
    pub(super) fn choose_outputs(&mut self, context: &Context) -> Result<()> {
        let average = self.settings.average.clone();
        let average = average.map(|settings| self.choose_sampling(&settings, context)).transpose()?;
        let extracts = Extract::all(&self.settings)?;
        for Extract { name, every, .. } in &extracts {
            let key = format!("fluid.extracts.{name}.every");
            every.map(|every| every.interval(self.units.time, &key)).transpose()?;
        }
        let planes = self.settings.planes.iter().map(|(name, plane)| Plane::new(name, plane, self));
        let surfaces = self.settings.surfaces.iter().map(|name| self.body_with_surface(name));
        let mut surfaces = surfaces.collect::<Result<Vec<_>>>()?;
        surfaces.sort_unstable();
        surfaces.dedup();
        self.outputs = Outputs { average, extracts, planes: planes.collect::<Result<_>>()?, surfaces };
        Ok(())
    }
}
