//! What is taken for granted of the faces, the units and the source, where a case does not say.

use super::files::Files;
use crate::problem::{Ends, Problem};
use crate::settings::Poisson;
use pentad_core::Assumption;
use pentad_core::grid::AXIS_NAMES;

/// The assumptions that follow from the settings and their files.
pub fn list(settings: &Poisson, files: &Files, problem: &Problem) -> Vec<Assumption> {
    let mut list = files.assumptions.clone();
    let mut add = |key: &str, message: String| list.push(Assumption::new(format!("poisson.{key}"), message));

    let pbc = files.charges.as_ref().and_then(|file| file.periodic);
    let is_unsaid =
        |&axis: &usize| settings.boundary.given(axis, 0).is_none() && pbc.is_none_or(|pbc| !pbc[axis]);
    let unsaid = Vec::from_iter((0..problem.dimensions).filter(is_unsaid).map(|axis| AXIS_NAMES[axis]));
    if !unsaid.is_empty() {
        let axes = unsaid.join(", ");
        add(
            "boundary",
            format!("the box is periodic along {axes}; for empty space around it, make the faces \"open\""),
        );
    }
    if let (None, Some(unit)) = (settings.length_unit, files.unit) {
        add("length_unit", format!("all lengths are in {unit}, the unit of the files' format"));
    }
    if settings.permittivity.is_none() {
        add(
            "permittivity",
            "the permittivity is 1, so that in space a charge q makes the potential q / 4πr".into(),
        );
    }
    let source = settings.source.as_ref().and_then(|source| files.grid(source));
    if source.is_some_and(|(volume, _)| !volume.atoms.is_empty()) {
        add(
            "charges",
            "the cube file's values are the charge density, with their sign and without its nuclei".into(),
        );
    }
    let far = match problem.axes.iter().filter(|axis| axis.ends == Ends::Open).count() {
        1 => Some("−|x|/2"),
        2 => Some("−ln(r)/2π"),
        _ => None,
    };
    if let Some(far) = far.filter(|_| problem.screening == 0.0) {
        add(
            "boundary",
            format!(
                "if there is a net charge, its potential is that of {far}, which has no zero at infinity"
            ),
        );
    }
    list
}
