//! What is measured on each configuration, wherever that comes from.

use super::correlators::{Propagators, noise_key};
use super::sample::{FLOW, Quantity, Sample};
use crate::case::{Case, FlowCase, Solves};
use crate::engine::Engine;
use crate::field::Links;
use crate::flow::Flow;
use crate::gauge::{Clovers, Gauge, Loops};
use crate::quarks::smearing::Smearing;
use crate::settings::Pion;
use pentad_core::Result;
use pentad_core::random::{Key, Purpose};

/// A configuration on the device.
pub struct Loaded<'a> {
    pub gauge: &'a Gauge,
    /// The links, made unitary. Only the last measurement may change them.
    pub links: &'a mut Links,
    /// The plaquettes of the links as they came, in space and with time.
    pub plaquettes: [f64; 2],
    /// The quarks' links, if the case has an action for them.
    pub smearing: Option<&'a Smearing>,
    /// The run's seed, and words that depend on the links alone. Together they address the noise.
    pub seed: u64,
    pub identity: [u32; 2],
}

impl Loaded<'_> {
    fn quarks(&self, purpose: Purpose) -> (&Smearing, Key) {
        let smearing = self.smearing.expect("a case with solves has a quark action");
        (smearing, noise_key(self.seed, purpose, self.identity))
    }
}

/// One measurement, with the fields and kernels that it needs.
pub trait Measurement: Send {
    /// Adds its quantities to the configuration's sample.
    fn measure(&mut self, configuration: &mut Loaded<'_>, sample: &mut Sample) -> Result<()>;
}

/// The measurements of a case, in their order.
pub fn all(engine: &Engine, case: &Case) -> Result<Vec<Box<dyn Measurement>>> {
    let mut all: Vec<Box<dyn Measurement>> = vec![Box::new(GaugeLoops)];
    if let Some((settings, solves)) = case.settings.pion.clone().zip(case.pion.clone()) {
        all.push(Box::new(PionCorrelator {
            propagators: Propagators::new(engine, case, &solves)?,
            settings,
            solves,
        }));
    }
    if let Some(solves) = case.condensate.clone() {
        all.push(Box::new(Condensate { propagators: Propagators::new(engine, case, &solves)?, solves }));
    }
    if let Some(table) = case.flow.clone() {
        all.push(Box::new(GradientFlow {
            flow: Flow::new(engine, case.precision, table.action)?,
            clovers: Clovers::new(engine, case.precision),
            table,
        }));
    }
    Ok(all)
}

/// The plaquettes and the Polyakov loop.
struct GaugeLoops;

impl Measurement for GaugeLoops {
    fn measure(&mut self, configuration: &mut Loaded<'_>, sample: &mut Sample) -> Result<()> {
        let [spatial, temporal] = configuration.plaquettes;
        let [real, imaginary] = configuration.gauge.polyakov_loop(configuration.links)?;
        let scalars = [
            ("plaquette", spatial.midpoint(temporal)),
            ("plaquette_spatial", spatial),
            ("plaquette_temporal", temporal),
            ("polyakov_real", real),
            ("polyakov_imaginary", imaginary),
            ("polyakov_modulus", real.hypot(imaginary)),
        ];
        sample.quantities.extend(scalars.map(|(name, value)| Quantity::new(name, None, [value])));
        Ok(())
    }
}

struct PionCorrelator {
    propagators: Propagators,
    settings: Pion,
    solves: Solves,
}

impl Measurement for PionCorrelator {
    fn measure(&mut self, configuration: &mut Loaded<'_>, sample: &mut Sample) -> Result<()> {
        let (smearing, key) = configuration.quarks(Purpose::PionWalls);
        self.propagators.pion(smearing, (&self.settings, &self.solves), key, sample)
    }
}

struct Condensate {
    propagators: Propagators,
    solves: Solves,
}

impl Measurement for Condensate {
    fn measure(&mut self, configuration: &mut Loaded<'_>, sample: &mut Sample) -> Result<()> {
        let (smearing, key) = configuration.quarks(Purpose::Condensate);
        self.propagators.condensate(smearing, &self.solves, key, sample)
    }
}

/// The energy density and the topological charge along the flow, which changes the links.
struct GradientFlow {
    flow: Flow,
    clovers: Clovers,
    table: FlowCase,
}

impl Measurement for GradientFlow {
    fn measure(&mut self, configuration: &mut Loaded<'_>, sample: &mut Sample) -> Result<()> {
        let mut rows = Vec::new();
        for step in 0..=self.table.steps {
            if step > 0 {
                self.flow.step(configuration.links, self.table.step)?;
            }
            let Loops { plaquette, energy, charge } = self.clovers.loops(configuration.links)?;
            rows.push([energy[1], energy[0], 3.0 * plaquette[1], 3.0 * plaquette[0], charge]);
        }
        let column = |index: usize| rows.iter().map(|row| row[index]).collect::<Vec<_>>();
        sample
            .quantities
            .extend(FLOW.iter().enumerate().map(|(index, name)| Quantity::new(name, None, column(index))));
        let charge = rows[self.table.steps][4];
        let last = [("topological_charge", charge), ("charge_squared", charge * charge)];
        sample.quantities.extend(last.map(|(name, value)| Quantity::new(name, None, [value])));
        Ok(())
    }
}
