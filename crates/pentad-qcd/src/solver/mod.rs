//! Lattice QCD's side of [`Component`](pentad_core::solver::Component): a step measures the next configuration, and does the case's tasks.

mod analysis;
mod correlators;
mod measurements;
mod notices;
mod report;
mod results;
mod sample;
mod statistics;
mod tasks;

use crate::case::Case;
use crate::engine::Engine;
use crate::field::{Format, Links, MATRIX};
use crate::gauge::Gauge;
use crate::lattice::Piece;
use crate::quarks::smearing::Smearing;
use measurements::{Loaded, Measurement};
use pentad_core::array::{Sink, Source};
use pentad_core::domain::Domain;
use pentad_core::report::{Fact, Report, Section, significant};
use pentad_core::solver::{Contents, Interrupt, Monitor, Precision, Reporter, Restart, State, Stepper};
use pentad_core::stopwatch::Activity;
use pentad_core::{Error, Result};
use pentad_io::gauge::SITE;
use results::Results;
use sample::{Sample, Solved};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::sync::Arc;
use tasks::Tasks;

/// The quantities of the series, which are those of the latest configuration.
const SERIES: [&str; 3] = ["plaquette", "polyakov_real", "polyakov_imaginary"];

/// A run through the configurations of a case.
pub struct QcdSolver {
    case: Arc<Case>,
    engine: Engine,
    gauge: Gauge,
    links: Links,
    smearing: Option<Smearing>,
    measurements: Vec<Box<dyn Measurement>>,
    tasks: Tasks,
    /// In the order in which they were measured.
    samples: Vec<Sample>,
    step: u64,
}

impl QcdSolver {
    /// Allocates all that the case needs, and compiles its kernels.
    pub fn new(case: Arc<Case>, domain: &Domain) -> Result<Self> {
        let (engine, precision) = (Engine::new(domain, case.ensemble.extents)?, case.precision);
        let solver = Self {
            gauge: Gauge::new(&engine, precision),
            links: engine.links(Format::whole(MATRIX, precision))?,
            smearing: case.action.map(|action| Smearing::new(&engine, precision, action)).transpose()?,
            measurements: measurements::all(&engine, &case)?,
            tasks: Tasks::new(&engine, &case)?,
            samples: Vec::new(),
            step: 0,
            engine,
            case,
        };
        solver.engine.compile().map(|()| solver)
    }

    /// Reads a configuration, and prepares the quarks' links and the tasks. Returns its identity, and the
    /// plaquettes of its links as they are stored.
    fn load(&mut self, place: usize) -> Result<([u32; 2], [f64; 2])> {
        let (reader, engine) = (self.case.ensemble.open(place)?, &self.engine);
        for Piece { sites, runs } in engine.lattice.pieces() {
            let (mut values, mut filled) = (vec![0.0; sites.len() * SITE], 0);
            for run in runs {
                let own = &mut values[filled..][..run.len() * SITE];
                filled += own.len();
                engine.domain.backend.cpu.pool.install(|| reader.read(run.start, own))?;
            }
            engine.write(&mut self.links, &sites, &values)?;
            engine.interruption.poll(&engine.domain.ranks)?;
        }
        engine.exchange(&mut self.links, None)?;
        let stored = self.gauge.plaquettes(&self.links)?;
        self.gauge.reunitarise(&mut self.links)?;
        self.smearing.iter_mut().try_for_each(|smearing| smearing.smear(&self.links))?;
        self.tasks.set_links(&self.case, &self.links, self.smearing.as_ref())?;
        Ok((reader.identity, stored))
    }

    fn measure(&mut self, place: usize) -> Result<Sample> {
        let (identity, plaquettes) = self.load(place)?;
        let _timing = self.engine.domain.backend.stopwatch().time(Activity::Measuring);
        let Self { case, gauge, links, smearing, measurements, .. } = self;
        let own = &case.ensemble.configurations[place];
        let digest = Some(case.ensemble.digest(own)?.into());
        let mut sample =
            Sample { stamp: own.stamp.clone(), digest, place, quantities: Vec::new(), solves: Vec::new() };
        let mut loaded =
            Loaded { gauge, links, plaquettes, smearing: smearing.as_ref(), seed: case.seed, identity };
        measurements.iter_mut().try_for_each(|measurement| measurement.measure(&mut loaded, &mut sample))?;
        match sample.quantities.iter().find(|quantity| !quantity.values.iter().all(|value| value.is_finite()))
        {
            Some(quantity) => Err(Error::failure(format!("{} is not finite", quantity.name))
                .with_remedy("use run.precision = \"f64\", or a shorter step of the flow")),
            None => Ok(sample),
        }
    }

    /// The first configuration that has not been measured.
    fn next_place(&self) -> Option<usize> {
        let mut is_open = vec![true; self.case.ensemble.configurations.len()];
        self.samples.iter().for_each(|sample| is_open[sample.place] = false);
        is_open.into_iter().position(|is_open| is_open)
    }

    /// The part of a step that changes no state: the sample of a configuration, and how the tasks' solves went.
    fn compute(&mut self, place: Option<usize>) -> Result<(Option<Sample>, Option<Solved>)> {
        let fresh = place.map(|place| self.measure(place).map_err(|error| self.naming(place, error)));
        Ok((fresh.transpose()?, self.tasks.map(&self.case)?))
    }

    /// Takes a step, unless none is left or it is interrupted. A step that does not end leaves the samples and the
    /// momenta as they were.
    fn take_step(&mut self, interrupt: Option<&Interrupt>) -> Result<bool> {
        let (place, engine) = (self.next_place(), self.engine.clone());
        if place.is_none() && !self.case.has_tasks() {
            return Ok(false);
        }
        let Some((fresh, solved)) = engine.interruption.allow(interrupt, || self.compute(place))? else {
            return Ok(false);
        };
        self.tasks.kick(&self.case)?;
        self.samples.extend(fresh.map(|mut sample| {
            sample.solves.extend(solved);
            sample
        }));
        self.step += 1;
        Ok(true)
    }

    /// Adds the configuration's name to an error that lacks it.
    fn naming(&self, place: usize, error: Error) -> Error {
        let name = &self.case.ensemble.configurations[place].name;
        if error.message().contains(name) {
            return error;
        }
        let named = Error::failure(format!("{name}: {}", error.message())).with_kind(error.kind());
        let named = error.key().into_iter().fold(named, Error::at);
        error.remedy().into_iter().fold(named, Error::with_remedy)
    }

    /// Finds the configuration of a stored sample and makes sure that it is the one that was measured.
    fn recognise(&mut self, sample: &mut Sample) -> Result<()> {
        let case = Arc::clone(&self.case);
        let name = sample.stamp.rsplit_once(' ').map_or(sample.stamp.as_str(), |(name, _)| name);
        let refusal = |fault: &str| {
            Error::input(format!("the run has measured {name}, which {fault}"))
                .at("qcd.file")
                .with_remedy("put it back, or give --force in place of --resume to start again")
        };
        let (place, file) = case
            .ensemble
            .stamped(&sample.stamp)
            .next()
            .ok_or_else(|| refusal("has since changed or left the list"))?;
        let digest = case.ensemble.digest(file)?;
        let is_same = match &sample.digest {
            Some(stored) => stored == digest,
            None if case.settings.links.is_some() => true,
            // Without a digest, the plaquettes tell: each link is in six.
            None => {
                let (_, plaquettes) = self.load(place)?;
                let rounding = if case.precision == Precision::F32
                    || !std::ptr::eq(file, &case.ensemble.configurations[place])
                {
                    1e-6
                } else {
                    1e-12
                };
                let stored = ["plaquette_spatial", "plaquette_temporal"]
                    .map(|name| sample::find(&sample.quantities, name, None));
                stored
                    .iter()
                    .zip(plaquettes)
                    .all(|(stored, now)| stored.iter().all(|stored| (stored - now).abs() < rounding))
            }
        };
        if !is_same {
            return Err(refusal("has since changed"));
        }
        (sample.place, sample.digest) = (place, Some(digest.into()));
        Ok(())
    }

    fn analyse(&self) -> Results<'_> {
        Results::new(&self.case, &self.samples)
    }
}

impl Stepper for QcdSolver {
    fn step(&self) -> u64 {
        self.step
    }

    fn queue(&mut self, steps: u64, monitor: &mut Monitor) -> Result<()> {
        for _ in 0..steps {
            if !self.take_step(monitor.interrupt.as_ref())? {
                break;
            }
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.engine.domain.synchronize()
    }
}

impl State for QcdSolver {
    fn contents(&self) -> Contents {
        Contents { fields: self.tasks.fields(), checkpoint: self.tasks.state(), ..Contents::default() }
    }

    fn read(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        self.tasks.read(name, sink)
    }

    fn observers(&self) -> Json {
        json!({ "samples": self.samples })
    }

    fn restore(&mut self, arrays: &mut dyn Source, restart: Restart<'_>) -> Result<()> {
        let Restart::Resume { step, observers } = restart else {
            if self.case.force.is_none() {
                return Err(
                    Error::input("measurements have no state to start from").with_remedy("remove run.from")
                );
            }
            return self.tasks.restore(arrays);
        };
        let mut samples = Vec::<Sample>::deserialize(&observers["samples"]).map_err(|cause| {
            Error::input(format!("the checkpoint's measurements cannot be read: {cause}"))
        })?;
        let mut is_open = vec![true; self.case.ensemble.configurations.len()];
        samples.iter_mut().try_for_each(|sample| self.recognise(sample))?;
        samples.retain(|sample| std::mem::take(&mut is_open[sample.place]));
        self.tasks.restore(arrays)?;
        if self.case.has_tasks() && !samples.is_empty() {
            self.load(0)?;
            self.tasks.map(&self.case)?;
        }
        (self.samples, self.step) = (samples, step);
        Ok(())
    }
}

impl Reporter for QcdSolver {
    fn columns(&self) -> Vec<String> {
        SERIES
            .into_iter()
            .chain(self.case.force.as_ref().map(|_| "kinetic_energy"))
            .map(String::from)
            .collect()
    }

    fn observe(&mut self) -> Result<Vec<f64>> {
        let latest =
            |name| self.samples.last().map_or(f64::NAN, |last| sample::find(&last.quantities, name, None)[0]);
        Ok(SERIES.into_iter().map(latest).chain(self.tasks.kinetic_energy()?).collect())
    }

    fn report(&mut self) -> Result<Report> {
        let mut report = self.analyse().report();
        if let Some(energy) = self.tasks.kinetic_energy()? {
            report.results.insert("kinetic_energy".into(), energy.into());
            report.headlines.push(Fact::new("kinetic energy a link", significant(energy, 8)));
        }
        Ok(report)
    }

    fn sections(&mut self, _: &Report) -> Result<Vec<Section>> {
        Ok(self.analyse().sections())
    }
}
