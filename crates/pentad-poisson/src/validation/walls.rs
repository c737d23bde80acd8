//! The energy and the charges of walls, and the spectral kernel beside them.

use super::trial::{Trial, distance, side_by_side};
use crate::Plan;
use crate::settings::{Boundary, Centering, Charges, Face, Kernel, Poisson};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::domain::Domain;
use std::f64::consts::PI;

/// Plates, a rippled electrode, and a charge next to a plate.
pub fn capacitors(backend: &Backend) -> Result<Vec<Comparison>> {
    let plates = |upper: Face| Boundary::new().x_min(Face::value(0)).x_max(upper);
    let plain = Poisson::new([9, 4]).size([2.0, 3.0]).permittivity(5.0);
    let ripple =
        Poisson::new([96, 96]).size([1.0; 2]).boundary(plates(Face::value("sin(pi*y)")).y(Face::value(0)));
    let sheet = Poisson::new([8]).size([1.0]).charges(Charges::new().points([vec![0.05, 2.0]]));
    // The energy, the charges of the two plates, and the tolerance.
    let cases = [
        ("plates", plain.clone().boundary(plates(Face::value(4))), [60.0, -30.0, 30.0], 1e-12),
        ("a plate of given charge", plain.boundary(plates(Face::gradient(2))), [60.0, -30.0, 30.0], 1e-12),
        ("a ripple", ripple, [PI / 4.0 / PI.tanh(), -2.0 / PI.sinh(), 2.0 / PI.tanh()], 5e-4),
        (
            "a sheet by a plate",
            sheet.boundary(plates(Face::value(3))),
            [4.5 + 2.0 * 0.05 * 0.95, -4.9, 2.9],
            1e-7,
        ),
    ];
    side_by_side(backend, &cases, |(name, case, exact, tolerance)| {
        let mut comparisons = Vec::new();
        for (centering, kernel) in [
            (Centering::Cell, Kernel::Spectral),
            (Centering::Cell, Kernel::Fd2),
            (Centering::Node, Kernel::Fd2),
        ] {
            let mut trial = Trial::new(backend, &case.clone().centering(centering).kernel(kernel))?;
            for (result, &exact) in
                ["energy", "walls/x_min/charge", "walls/x_max/charge"].into_iter().zip(exact)
            {
                let name = format!("{name}, {kernel:?}, {centering:?}: {result}").to_lowercase();
                comparisons.push(Comparison::relative(name, trial.result(result)?, exact, *tolerance));
            }
        }
        Ok(comparisons)
    })
}

/// The spectral kernel's errors are at most those of `fd2`, and a reusable plan gives the same potential.
pub fn spectral(backend: &Backend) -> Result<Vec<Comparison>> {
    const BUMP: &str = "exp(-((x-0.5)^2 + (y-0.5)^2)/0.01)";
    let (rise, square) = ("exp(x + y)", Poisson::new([40, 36]).size([1.0; 2]));
    let values = square.clone().source(format!("-2*{rise}")).boundary(Face::value(rise));
    let gradients = Boundary::from(Face::value("x^3")).x_min(Face::gradient(0)).x_max(Face::gradient(3));
    let kinked = square.clone().source("-6*x").boundary(gradients);
    let source = format!("(400 - 40000*((x-0.5)^2 + (y-0.5)^2)) * {BUMP}");
    // The potential, its field along x, and the most that the ratio of the errors may be.
    let cases = [
        ("values", values.clone(), [rise.into(), format!("-{rise}")], 1.0),
        ("values on nodes", values.centering(Centering::Node), [rise.into(), format!("-{rise}")], 1.0),
        ("gradients", kinked, ["x^3".into(), "-3*x^2".into()], 1.0),
        (
            "a bump",
            square.source(source).boundary(Face::value("x")),
            [format!("x + {BUMP}"), format!("200*(x-0.5)*{BUMP} - 1")],
            1e-5,
        ),
    ];
    side_by_side(backend, &cases, |(name, case, exact, most)| {
        let spectral = case.clone().kernel(Kernel::Spectral);
        let (mut trials, mut comparisons) =
            ([Trial::new(backend, &spectral)?, Trial::new(backend, case)?], Vec::new());
        for ((what, component), formula) in [("potential", None), ("field", Some(0))].into_iter().zip(exact) {
            let [waves, differences] = trials.each_mut().map(|trial| {
                trial.beside(component, formula).map(|both| distance(both.each_ref().map(Vec::as_slice)))
            });
            comparisons.push(Comparison::absolute(
                format!("{name}: {what}'s error over fd2's"),
                waves? / differences?,
                0.0,
                *most,
            ));
        }
        let mut plan = Plan::<f64>::on(&spectral, &Domain::alone(backend)?.backend)?;
        let (mut source, mut potential) = (plan.array()?, plan.array()?);
        source.write(0, &trials[0].array("source")?)?;
        plan.solve(&source, &mut potential)?;
        let apart = distance([&potential.to_vec()?, &trials[0].array("potential")?]);
        comparisons.push(Comparison::absolute(format!("{name}: a plan's potential"), apart, 0.0, 1e-14));
        Ok(comparisons)
    })
}
