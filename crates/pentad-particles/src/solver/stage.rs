//! A run that starts from another. What its case changes about the start acts, or is refused.

use super::{ParticleSolver, State};
use crate::case::Case;
use crate::checks::refusal;
use crate::settings::{Lattice, Units};
use crate::space::{Space, axes};
use pentad_core::array::Source;
use pentad_core::report::significant;
use pentad_core::{Assumption, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// What a case says of its start, for the next stage to compare. It is part of the checkpoint format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    sides: [f64; 3],
    lattice: Option<Lattice>,
    initial_temperature: Option<f64>,
    units: Units,
    /// Whether the stored velocities are those after a Langevin step, whose closing kick is still pending.
    has_bath: bool,
}

impl Stage {
    pub fn of(case: &Case) -> Self {
        Self {
            sides: case.start.lengths,
            lattice: case.settings.lattice.clone(),
            initial_temperature: case.settings.initial_temperature,
            units: case.start.units,
            has_bath: case.shows_open_velocities(),
        }
    }

    /// Format 1 has only the earlier run's settings. Where they give no box, it is taken for that of this `case`.
    fn of_format_1(case: &Case, physics: &Json) -> Self {
        Self {
            sides: axes(|axis| physics["box"][axis].as_f64().unwrap_or(case.start.lengths[axis])),
            lattice: Lattice::deserialize(&physics["lattice"]).ok(),
            initial_temperature: physics["initial_temperature"].as_f64(),
            units: Units::deserialize(&physics["units"]).unwrap_or(case.start.units),
            has_bath: false,
        }
    }
}

/// What a run made of the one that it started from. It is part of the checkpoint format.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StageTransition {
    /// The sides of the earlier run's last box, and the factor by which they were stretched.
    sides: [f64; 3],
    stretch: f64,
    keeps_velocities: bool,
}

fn are_close(a: [f64; 3], b: [f64; 3]) -> bool {
    a.into_iter().zip(b).all(|(a, b)| (a - b).abs() <= 1e-9 * a)
}

/// The factor on the sides of the earlier run's last box, which is 1 unless the case asks for another density.
fn stretch(case: &Case, earlier: &Stage, sides: [f64; 3]) -> Result<f64> {
    let (start, settings) = (&case.start, &case.settings);
    if earlier.units != start.units {
        return Err(refusal("units", "the run that run.from names has other units", "give the same"));
    }
    let is_new_lattice =
        settings.lattice.is_some() && earlier.lattice.is_some() && settings.lattice != earlier.lattice;
    let is_new_box = !are_close(start.lengths, earlier.sides) && !are_close(start.lengths, sides);
    if settings.r#box.is_some() && is_new_box {
        let remedy = "change it back, or in place of run.from start from that run's final/particles.data";
        return Err(refusal("box", "run.from brings a box of its own", remedy));
    }
    if !is_new_lattice && (settings.lattice.is_none() || !is_new_box) {
        return Ok(1.0);
    }
    let factor = start.lengths[0] / sides[0];
    let stretched = axes(|axis| sides[axis] * if axis < start.dimensions { factor } else { 1.0 });
    let kinds =
        [&settings.lattice, &earlier.lattice].map(|lattice| lattice.as_ref().map(std::mem::discriminant));
    if settings.r#box.is_some()
        || !are_close(stretched, start.lengths)
        || kinds[1].is_some() && kinds[0] != kinds[1]
    {
        let message = "run.from brings the positions, and they cannot be scaled to this lattice";
        return Err(refusal(
            "lattice",
            message,
            "give the lattice of that run; without a box its density may differ",
        ));
    }
    Ok(factor)
}

impl ParticleSolver {
    /// Starts a new run in a stored state.
    pub(super) fn start_from(
        &mut self,
        arrays: &mut dyn Source,
        saved: &State,
        physics: &Json,
    ) -> Result<()> {
        let (case, dimensions) = (self.case.clone(), self.space.dimensions);
        let scaled =
            |scale: f64| axes(|axis| saved.lengths[axis] * if axis < dimensions { scale } else { 1.0 });
        let earlier = saved.stage.clone().unwrap_or_else(|| Stage::of_format_1(&case, &physics["particles"]));
        let stretch = stretch(&case, &earlier, scaled(saved.scale))?;
        let (scale, mut particles) = (saved.scale * stretch, self.stored(arrays, "velocity")?);
        let before = Space::new(dimensions, scaled(scale), saved.periodic, case.range);
        for particle in &mut particles {
            particle.position = particle.position.map(|coordinate| scale * coordinate);
            particle.reset_reference();
            particle.wrap(&before, 1.0);
            let unwrapped_path = &mut particle.unwrapped_path;
            for axis in 0..dimensions {
                (unwrapped_path.offset[axis], unwrapped_path.origin[axis]) =
                    (stretch * unwrapped_path.offset[axis], stretch * unwrapped_path.origin[axis]);
                // Between new walls a particle is where it is.
                if !self.space.periodic[axis] {
                    (unwrapped_path.offset[axis], unwrapped_path.origin[axis], unwrapped_path.image[axis]) =
                        (0.0, 0.0, 0);
                }
            }
            particle.reset_displacement(1.0);
        }
        case.check_fit(scaled(scale), particles.iter().map(|particle| particle.position))?;
        let mut moving = [f64::from(particles.iter().any(|particle| particle.velocity != [0.0; 3]))];
        self.exchange.ranks.sum(&mut moving)?;
        let wanted = case.settings.initial_temperature;
        let draws = moving == [0.0] || wanted.is_some() && wanted != earlier.initial_temperature;
        let keeps_pending_kick = earlier.has_bath && case.dynamics.has_bath && !draws;

        self.space = case.space(scaled(scale))?;
        self.engine.set_traversal(None);
        self.step = 0;
        self.state = State {
            counter: saved.counter,
            pending_kick: if keeps_pending_kick { saved.pending_kick } else { 0.0 },
            transition: Some(StageTransition {
                sides: scaled(saved.scale),
                stretch,
                keeps_velocities: !draws,
            }),
            ..State::new(&self.space)
        };
        self.set_velocities_and_load(|| particles.iter().copied(), draws)
    }

    /// Where the state that the run started from differs from what the case says of its start.
    pub(super) fn stage_assumptions(&self) -> Vec<Assumption> {
        let (Some(transition), case, mut all) = (self.state.transition, &self.case, Vec::new()) else {
            return Vec::new();
        };
        let sides = transition.sides[..case.start.dimensions].iter().map(|&side| significant(side, 6));
        let sides = sides.collect::<Vec<_>>().join(" × ");
        if transition.stretch != 1.0 {
            all.push(Assumption::new(
                "run.from",
                format!("that run's box of {sides} is scaled to the case's density"),
            ));
        } else if !are_close(transition.sides, case.start.lengths) {
            all.push(Assumption::new(
                "run.from",
                format!("the box is that run's, {sides}, and not the start's"),
            ));
        }
        if transition.keeps_velocities
            && case.settings.initial_temperature.is_some()
            && case.dynamics.tolerance.is_none()
        {
            let message =
                "the velocities are those of run.from; only a value other than that run's draws new ones";
            all.push(Assumption::new("particles.initial_temperature", message));
        }
        all
    }
}
