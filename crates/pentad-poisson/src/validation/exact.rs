//! Comparisons with closed forms and published numbers.

use super::trial::{Trial, distance, side_by_side};
use crate::settings::{Boundary, Centering, Face, Kernel, Poisson};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use std::f64::consts::PI;

/// The response to one charged point in a corner, so that the far side of the padding is tried too.
pub fn lattice_green(backend: &Backend) -> Result<Vec<Comparison>> {
    /// A sixth of Watson's integral for the simple cubic lattice.
    const ORIGIN: f64 = 1.516_386_059_151_978 / 6.0;
    const EULER: f64 = 0.577_215_664_901_532_9;
    let green = |cells: &[usize], source: &str| {
        Trial::new(backend, &Poisson::new(cells).source(source).boundary(Face::Open))?.array("potential")
    };
    let (space, plane, line) =
        (green(&[6, 5, 7], "i + j + k == 0")?, green(&[6, 5], "i + j == 0")?, green(&[6], "i == 0")?);
    let diagonal = (1.0 + 1.0 / 3.0 + 1.0 / 5.0 + 1.0 / 7.0) / PI;
    let rows = [
        ("3D: G(0, 0, 0)", space[0], ORIGIN),
        ("3D: G(0, 0, 1)", space[30], ORIGIN - 1.0 / 6.0),
        ("2D: G(0, 0), which tends to -ln(r)/2π", plane[0], (EULER + 1.5 * 2f64.ln()) / (2.0 * PI)),
        ("2D: G(0, 0) - G(4, 4)", plane[0] - plane[28], diagonal),
        ("1D: G(5)", line[5], -2.5),
    ];
    Ok(rows.map(|(name, value, exact)| Comparison::absolute(name, value, exact, 1e-13)).into())
}

/// A cloud of unit charge and width 0.05 in the middle of the unit box: the square of the distance from it
/// and its density.
fn cloud(dimensions: usize) -> (String, String) {
    let square = format!("({})", ["(x-0.5)^2", "(y-0.5)^2", "(z-0.5)^2"][..dimensions].join(" + "));
    let density = format!("exp(-{square}/0.005) / (pi*0.005)^({dimensions}/2)");
    (square, density)
}

fn in_unit_box(cells: &[usize], source: impl Into<String>) -> Poisson {
    Poisson::new(cells).size(vec![1.0; cells.len()]).source(source.into())
}

fn potential_of_cloud() -> String {
    format!("erf(sqrt({0}/0.005)) / (4*pi*sqrt({0}))", cloud(3).0)
}

/// The orders of convergence of `fd2`, between walls of every kind and in open space. They are those of
/// the mean square, since along the edges of a box the largest error goes as h² ln h.
pub fn orders(backend: &Backend) -> Result<Vec<Comparison>> {
    const POTENTIAL: &str = "exp(x) * sin(2*y + 0.3) * cos(z + 0.2)";
    let walls = Boundary::from(Face::value(POTENTIAL))
        .x_min(Face::gradient(format!("-{POTENTIAL}")))
        .y(Face::gradient("sign(y - 0.5) * 2 * exp(x) * cos(2*y + 0.3) * cos(z + 0.2)"));
    let walled = |cells: usize, centering| {
        let points = cells + usize::from(centering == Centering::Node);
        in_unit_box(&[points; 3], format!("4 * {POTENTIAL}")).centering(centering).boundary(walls.clone())
    };
    // Where two walls of given potential meet, the error of cells' field goes as h² over the distance.
    let one_value =
        walls.clone().z(Face::gradient("-sign(z - 0.5) * exp(x) * sin(2*y + 0.3) * sin(z + 0.2)"));
    let open = |cells: usize| in_unit_box(&[cells; 3], cloud(3).1).boundary(Face::Open);
    let experiments = [
        ("cells, potential", [16, 32].map(|cells| walled(cells, Centering::Cell)), None, POTENTIAL.into()),
        ("nodes, potential", [16, 32].map(|cells| walled(cells, Centering::Node)), None, POTENTIAL.into()),
        (
            "nodes, field",
            [48, 96].map(|cells| walled(cells, Centering::Node)),
            Some(0),
            format!("-{POTENTIAL}"),
        ),
        (
            "cells, field",
            [32, 64].map(|cells| walled(cells, Centering::Cell).boundary(one_value.clone())),
            Some(0),
            format!("-{POTENTIAL}"),
        ),
        ("open space, potential", [64, 128].map(open), None, potential_of_cloud()),
    ];
    side_by_side(backend, &experiments, |(name, grids, component, exact)| {
        let [coarse, fine] = grids.each_ref().map(|grid| {
            let [found, exact] = Trial::new(backend, grid)?.beside(*component, exact)?;
            Ok((found.iter().zip(&exact).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / exact.len() as f64)
                .sqrt())
        });
        Ok(vec![Comparison::absolute(format!("{name}: order"), (coarse? / fine?).log2(), 2.0, 0.1)])
    })
}

/// A name, a case, its potential and its field along x as far as they are known, and the relative tolerance.
type Known = (&'static str, Poisson, [Option<String>; 2], f64);

/// Potentials that vanish before an open face, with the sources that make them.
fn manufactured() -> Vec<Known> {
    let (bump, curvature) = ("exp(-(x-0.5)^2/0.005)", "(400 - 160000*(x-0.5)^2)");
    let slab = format!("{bump} * (1 + cos(2*pi*y))");
    let slab_source = format!("{curvature} * {slab} + 4*pi^2 * {bump} * cos(2*pi*y)");
    let wire = format!("exp(-{}/0.005) * (1 + sin(2*pi*z))", cloud(2).0);
    let wire_source =
        format!("(809 - 160000*{0}) * {wire} + 4*pi^2 * exp(-{0}/0.005) * sin(2*pi*z)", cloud(2).0);
    let known = |potential: &str| [Some(potential.into()), Some(format!("400*(x-0.5) * {potential}"))];
    let across = Boundary::new().x(Face::Open);
    let screened = in_unit_box(&[64, 60, 4], wire_source).screening_length(1.0 / 3.0);
    vec![
        ("slab", in_unit_box(&[64, 6, 3], slab_source).boundary(across.clone()), known(&slab), 1e-11),
        ("screened wire", screened.boundary(across.y(Face::Open)), known(&wire), 1e-11),
    ]
}

/// Waves that fit a closed box, on top of a uniform field that the walls' values make.
fn waves() -> Vec<Known> {
    let (across, line) = ("cos(2*pi*y + 1) * cos(3*pi*z)", "(2 - 3*x)");
    let walls = Boundary::new().x_min(Face::value(2)).x_max(Face::gradient(-3)).z(Face::gradient(0));
    let source = format!("(2.5^2 + 13) * pi^2 * sin(2.5*pi*x) * {across}");
    let exact =
        [format!("{line} + sin(2.5*pi*x) * {across}"), format!("3 - 2.5*pi * cos(2.5*pi*x) * {across}")]
            .map(Some);
    let walled = in_unit_box(&[6, 5, 7], source).boundary(walls);
    let periodic = in_unit_box(&[6, 5, 7], "20*pi^2 * sin(4*pi*x + 1) * cos(2*pi*z)");
    let wave = ["sin(4*pi*x + 1) * cos(2*pi*z)", "-4*pi * cos(4*pi*x + 1) * cos(2*pi*z)"]
        .map(|text| Some(text.into()));
    vec![
        ("periodic wave", periodic, wave, 1e-13),
        ("wave between walls, cells", walled.clone(), exact.clone(), 1e-13),
        ("wave between walls, nodes", walled.centering(Centering::Node), exact, 1e-13),
    ]
}

/// The spectral kernel, which is exact to rounding once the grid resolves the source.
pub fn spectral(backend: &Backend) -> Result<Vec<Comparison>> {
    let open = |cells: &[usize]| in_unit_box(cells, cloud(cells.len()).1).boundary(Face::Open);
    let [line, plane, space] = [1, 2, 3].map(|dimensions| cloud(dimensions).0);
    let enclosed = format!("(erf(sqrt({space}/0.005)) - 2*sqrt({space}/(pi*0.005)) * exp(-{space}/0.005))");
    let in_space = [potential_of_cloud(), format!("{enclosed} * (x-0.5) / (4*pi*{space}^1.5)")].map(Some);
    let on_line = [
        format!("-(x-0.5)/2 * erf((x-0.5)/sqrt(0.005)) - sqrt(0.005/pi)/2 * exp(-{line}/0.005)"),
        "erf((x-0.5)/sqrt(0.005)) / 2".into(),
    ];
    let in_plane = format!("(1 - exp(-{plane}/0.005)) * (x-0.5) / (2*pi*{plane})");
    let clouds = vec![
        ("Gaussian two cells wide", open(&[40; 3]), [in_space[0].clone(), None], 1e-8),
        ("Gaussian in space", open(&[64, 60, 54]), in_space, 1e-12),
        ("Gaussian in a plane", open(&[64, 150]), [None, Some(in_plane)], 1e-12),
        ("Gaussian on a line", open(&[64]), on_line.map(Some), 1e-12),
    ];
    side_by_side(backend, &[clouds, manufactured(), waves()].concat(), |(name, case, exact, tolerance)| {
        let (mut trial, mut comparisons) =
            (Trial::new(backend, &case.clone().kernel(Kernel::Spectral))?, Vec::new());
        for ((what, component), formula) in [("potential", None), ("field", Some(0))].into_iter().zip(exact) {
            if let Some(formula) = formula {
                comparisons.push(Comparison::absolute(
                    format!("{name}: {what}"),
                    distance(trial.beside(component, formula)?.each_ref().map(Vec::as_slice)),
                    0.0,
                    *tolerance,
                ));
            }
        }
        if name.ends_with("in space") {
            let energy = 1.0 / (8.0 * PI.powf(1.5) * 0.05);
            comparisons.push(Comparison::relative(
                format!("{name}: energy"),
                trial.result("energy")?,
                energy,
                *tolerance,
            ));
        }
        Ok(comparisons)
    })
}
