//! Chooses a collision that is stable and accurate for the case, unless that names one.

use super::faces::Condition;
use crate::settings::{Collision, Fluid, Lattice};
use pentad_core::report::significant;
use pentad_core::{Assumption, Error, Result};

/// The Reynolds number of one cell above which BGK and TRT are often unstable.
pub const FAST: f64 = 20.0;

/// That above which they are at an outflow in 3D.
const FAST_AT_OUTFLOW: f64 = 5.0;

/// That above which the eddies are smaller than the cells, and their constant in Smagorinsky's model.
const UNRESOLVED: f64 = 100.0;
const SMAGORINSKY: f64 = 0.1;

/// The collision of a case.
#[derive(Debug)]
pub struct Choice {
    pub collision: Collision,
    /// Smagorinsky's constant, or 0.
    pub smagorinsky: f64,
    pub assumptions: Vec<Assumption>,
}

/// The collision for fast flows on a lattice.
pub fn for_fast_flows(lattice: Lattice) -> Collision {
    if lattice == Lattice::D3Q27 { Collision::Cumulant } else { Collision::Regularized }
}

/// Chooses for settings that have any stored defaults, of which the case has `given` the others.
pub fn choose(fluid: &Fluid, given: &Fluid, faces: &[Condition], cell_reynolds: f64) -> Result<Choice> {
    let has_outflow = faces.iter().any(|face| matches!(face, Condition::Outflow));
    let fastest = if has_outflow && fluid.lattice.dimensions() == 3 { FAST_AT_OUTFLOW } else { FAST };
    super::rheology::check_settings(fluid)?;
    let needs_trt = fluid.magic.is_some()
        || fluid.apparent_viscosity.is_some()
        || fluid.temperature.is_some_and(|temperature| temperature != 0.0);
    let (fast, is_fast) = (
        for_fast_flows(fluid.lattice),
        cell_reynolds > fastest || fluid.smagorinsky.is_some_and(|constant| constant != 0.0),
    );
    let collision = fluid.collision.unwrap_or(if is_fast && !needs_trt { fast } else { Collision::Trt });
    let instead = format!("use collision = \"{}\"", fast.name());
    if !collision.suits(fluid.lattice) {
        let message = format!("\"{}\" is not defined on {:?}", collision.name(), fluid.lattice);
        return Err(Error::input(message)
            .at("fluid.collision")
            .with_remedy(format!("{instead}, or another lattice")));
    }
    let refusal = |message: String, remedy: String| {
        Err(Error::input(message).at("fluid.smagorinsky").with_remedy(remedy))
    };
    let smagorinsky = match fluid.smagorinsky {
        Some(constant) if !(0.0..=1.0).contains(&constant) => {
            return refusal(format!("is {constant}, but must lie from 0 to 1"), "0.1 to 0.2 is usual".into());
        }
        Some(constant) if constant > 0.0 && !collision.has_eddy_viscosity() => {
            return refusal(
                format!("cannot be used with collision = \"{}\"", collision.name()),
                format!("leave it out, or {instead} without magic or a temperature"),
            );
        }
        Some(constant) => constant,
        None if collision.has_eddy_viscosity() && cell_reynolds > UNRESOLVED => SMAGORINSKY,
        None => 0.0,
    };
    let reason = format!("as the Reynolds number of one cell is {}", significant(cell_reynolds, 3));
    let assumed = [
        (
            given.collision.is_none() && collision == fast,
            "fluid.collision",
            format!("the {} collision, {reason}", fast.name()),
        ),
        (
            given.smagorinsky.is_none() && smagorinsky > 0.0,
            "fluid.smagorinsky",
            format!("an eddy viscosity with a constant of {smagorinsky}, {reason}"),
        ),
    ];
    let assumptions = assumed
        .into_iter()
        .filter(|&(is_assumed, ..)| is_assumed)
        .map(|(_, key, message)| Assumption::new(key, message))
        .collect();
    Ok(Choice { collision, smagorinsky, assumptions })
}
