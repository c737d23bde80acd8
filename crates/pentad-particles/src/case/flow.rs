//! The flow that an external force or a solvent can drive, which is no part of the temperature.

use super::start::Start;
use crate::coupled::Solvent;
use crate::space::axes;
use pentad_core::expression::Expression;

/// The place of `type` among the variables of a force.
const TYPE: usize = 4;

/// How thermal motion is told from flow along each axis.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flow {
    /// The whole may stream, so velocities count from that of the centre of mass.
    pub uniform: [bool; 3],
    /// The flow may differ from place to place or from type to type, so the axis is left out of the temperature.
    pub stirred: [bool; 3],
    /// Every axis would be left out. None is then, and the run has no temperature.
    pub hides_temperature: bool,
}

impl Flow {
    pub fn new(force: &[Expression], solvent: Option<&Solvent>, start: &Start) -> Self {
        let is_mixture = start.populations.iter().filter(|&&count| count > 0).count() > 1;
        let stirs = |a: usize| {
            let shears =
                |b: usize| b != a && force[a].uses(b) && (!force[b].uses(a) || has_curl(force, start, a, b));
            let separates = start.periodic[a] && is_mixture && force[a].uses(TYPE) && !force[a].uses(a);
            separates || (0..force.len()).any(shears)
        };
        // Particles that are pulled round a periodic box drag their solvent along, and bodies turn that flow.
        let pulls = |a: usize| {
            start.periodic[a] && force.get(a).is_some_and(|f| f.constant() != Some(0.0) && !f.uses(a))
        };
        let flows = |solvent: &Solvent, a: usize| {
            solvent.stirred[a]
                || pulls(a)
                || a < start.dimensions && solvent.obstacles.is_some() && (0..3).any(pulls)
        };
        let stirred = axes(|axis| {
            axis < force.len() && stirs(axis) || solvent.is_some_and(|solvent| flows(solvent, axis))
        });
        let hides_temperature = !stirred[..start.dimensions].contains(&false);
        let stirred = stirred.map(|stirred| stirred && !hides_temperature);
        let uniform = axes(|axis| start.periodic[axis] && !stirred[axis] && start.count > 1);
        Self { uniform, stirred, hides_temperature }
    }
}

/// Whether ∂F_a/∂x_b and ∂F_b/∂x_a differ at any of some scattered places, times and types.
fn has_curl(force: &[Expression], start: &Start, a: usize, b: usize) -> bool {
    (1..=64_u32).any(|sample| {
        let fraction = |prime: f64| (f64::from(sample) * prime.sqrt()).fract();
        let [x, y, z] =
            axes(|axis| start.origin[axis] + start.lengths[axis] * fraction([2.0, 3.0, 5.0][axis]));
        let kind = 1 + sample as usize % start.type_names.len();
        let point = [x, y, z, 1.25_f64.powi(sample as i32 - 16), kind as f64, 1.0];
        // A central difference, and a bound on its error.
        let slope = |component: usize, along: usize| {
            let step = 1e-6 * start.lengths[along];
            let [ahead, behind] = [step, -step].map(|shift| {
                let mut moved = point;
                moved[along] += shift;
                force[component].evaluate(&moved)
            });
            let slope = (ahead - behind) / (2.0 * step);
            (slope, 1e-3 * slope.abs() + 1e-12 * ahead.abs() / step)
        };
        let (first, second) = (slope(a, b), slope(b, a));
        (first.0 - second.0).abs() > first.1 + second.1
    })
}
