//! What `"auto"` stands for: the first state and the update with which each system reaches equilibrium.

use super::Case;
use crate::ensemble::controls::Controls;
use crate::ising::Origin;
use crate::ising::engine::{Coupling, Design, Disorder};
use crate::settings::{Spins, Start, Update};
use pentad_core::Assumption;

/// In 2D and in 3D, a little above the ferromagnet's critical temperature.
const DISORDERED_FROM: [f64; 2] = [2.3, 4.55];

/// In 2D and in 3D, the share of bonds of the other sign at which a magnet becomes a glass.
const GLASSY_FROM: [f64; 2] = [0.11, 0.23];

/// The state with every spin along a field.
fn along(field: f64) -> Start {
    if field < 0.0 { Start::Down } else { Start::Aligned }
}

/// Whether the systems are to visit both a state and its reverse, in a fixed field that tells them apart.
/// Another start than that along the field asks for the dynamics from there.
pub fn reverses(settings: &Spins, controls: &Controls) -> bool {
    let is_along = settings.update == Update::Auto && settings.start == along(controls.field(1));
    controls.has_field()
        && !controls.vary()
        && !controls.are_zero()
        && (settings.start == Start::Auto || is_along)
}

impl Case {
    /// The share of the bonds with J = −1.
    fn negative_share(&self) -> f64 {
        let Design { layout, coupling, .. } = &self.designs[0];
        match self.disorder.as_deref() {
            None => f64::from(*coupling == Coupling::Antiferro),
            Some(Disorder::Drawn(negative)) => *negative,
            Some(Disorder::Given(words)) => {
                let negative: f64 = words.iter().map(|word| f64::from(word.count_ones())).sum();
                negative / (layout.sides.len() * layout.sites()) as f64
            }
        }
    }

    /// Whether so many bonds have either sign that no magnetic order is left.
    fn is_glassy(&self) -> bool {
        let negative = self.negative_share();
        negative.min(1.0 - negative) >= GLASSY_FROM[self.designs[0].rule.dimensions - 2]
    }

    /// Whether a magnet would be ordered at a temperature, as that is in the first sweep.
    pub fn is_ordered(&self, temperature_index: usize) -> bool {
        self.ensemble.controls.temperature(temperature_index, 1)
            < DISORDERED_FROM[self.designs[0].rule.dimensions - 2]
    }

    /// The first state at each temperature. In an ordered phase it is a ground state, since random spins would
    /// freeze into domains there.
    pub fn starts(&self) -> Vec<Start> {
        let (controls, dimensions) = (&self.ensemble.controls, self.designs[0].rule.dimensions);
        let (field, negative) = (controls.field(1), self.negative_share());
        let ordered = match self.settings.start {
            Start::Auto if controls.temperatures_vary() || controls.are_zero() => Start::Random,
            Start::Auto if negative < GLASSY_FROM[dimensions - 2] => along(field),
            Start::Auto if field.abs() > 2.0 * dimensions as f64 => along(field),
            Start::Auto if 1.0 - negative < GLASSY_FROM[dimensions - 2] => Start::Staggered,
            Start::Auto => Start::Random,
            named => return vec![named; controls.temperature_count()],
        };
        let start = |index| if self.is_ordered(index) { ordered } else { Start::Random };
        (0..controls.temperature_count()).map(start).collect()
    }

    /// What the engines begin with.
    pub fn origin(&self) -> Origin {
        Origin {
            starts: self.starts(),
            is_start_named: self.settings.start != Start::Auto,
            disorder: self.disorder.clone(),
            is_glassy: self.is_glassy(),
        }
    }

    /// What `"auto"` has become.
    pub fn assumptions(&self) -> Vec<Assumption> {
        let (mut assumptions, starts) = (Vec::new(), self.starts());
        if self.settings.start == Start::Auto {
            let mut message = match starts.iter().find(|&&start| start != Start::Random) {
                None => "the spins are random at first, unless they come from another run".into(),
                Some(ordered) => format!(
                    "the first state is \"{}\" below T = {} and \"random\" from there up, unless it comes from another run",
                    format!("{ordered:?}").to_lowercase(),
                    DISORDERED_FROM[self.designs[0].rule.dimensions - 2]
                ),
            };
            if self.ensemble.controls.are_zero() {
                message += ", so this is a quench";
            }
            assumptions.push(Assumption::new("spins.start", message));
        }
        if self.designs[0].reverses {
            let message = "each lattice also tries to turn over as a whole, to reach equilibrium in the field; name \
                           a start and an update for the dynamics alone";
            assumptions.push(Assumption::new("spins.start", message));
        }
        if self.settings.update == Update::Auto {
            let (controls, count) = (&self.ensemble.controls, starts.len());
            let has =
                |design: &Design, wanted| (0..count).any(|index| design.update_at(controls, index) == wanted);
            let uses = |wanted| self.designs.iter().any(|design| has(design, wanted));
            let message = match [Update::Metropolis, Update::HeatBath].map(uses) {
                [_, false] => "the update is \"metropolis\"",
                [false, _] => "the update is \"heat_bath\"",
                _ => "the update is \"metropolis\", and \"heat_bath\" where that would run in cycles",
            };
            assumptions.push(Assumption::new("spins.update", message));
        }
        assumptions
    }
}
