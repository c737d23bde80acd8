//! Holds the source and the results that a device makes to the host's formulas, taken point by point.

use super::discrete::scene;
use super::trial::Trial;
use crate::balance::Balance;
use crate::case::{Case, sample};
use crate::cuda::Formula;
use crate::settings::Centering::{Cell, Node};
use crate::settings::{Charges, Face, Poisson};
use crate::solution::{Observable, Solution};
use crate::solver::host::HostSolution;
use crate::solver::report::sections;
use crate::solver::stencil::Stencil;
use crate::solver::survey::Survey;
use crate::surroundings::{Halos, WallValues};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::boundary::face_key;
use pentad_core::catalog::{Comparison, largest};
use pentad_core::communicator::on_thread_ranks;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::grid::Region;
use pentad_core::number::Float;
use pentad_core::report::{Item, Section};
use pentad_core::solver::{Context, Precision};

/// The number of places in which two lists differ. NaN equals NaN.
fn differences(found: &[f64], expected: &[f64]) -> f64 {
    let differing = found.iter().zip(expected).filter(|(a, b)| a != b && !(a.is_nan() && b.is_nan()));
    (differing.count() + found.len().abs_diff(expected.len())) as f64
}

/// All values in a report's pictures and plots.
fn drawn(sections: Vec<Section>) -> Vec<f64> {
    let values = |item| match item {
        Item::Picture(picture) => picture.values.into_iter().map(f64::from).collect(),
        Item::Plot(plot) => plot.curves[0].points.iter().map(|point| point.1).collect(),
        _ => Vec::new(),
    };
    sections.into_iter().flat_map(|section| section.items).flat_map(values).collect()
}

/// The number of a solve's values that are not the host's, and the largest relative error of its sums.
fn errors<T: Float>(backend: &Backend, case: &Case, trial: &mut Trial) -> Result<[f64; 2]> {
    let (host, problem) = (Domain::alone(&Backend { gpu: None, ..backend.clone() })?, &case.problem);
    let (cpu, slab) = (&backend.cpu, Region::whole(problem.points()));
    let mut source = vec![T::default(); slab.cells()];
    sample(cpu, &case.source, slab, &mut source);
    case.cloud.spread(slab, &mut source);
    let mut potential = DeviceArray::zeros(&host.backend, slab.cells())?;
    potential.write(0, &Vec::from_iter(trial.array("potential")?.into_iter().map(T::from_f64)))?;
    let walls = WallValues::new(&host, case)?;
    let stencil = Stencil::new(problem, slab, potential.host(), Halos::default(), &walls);

    let components = slab.iter().flat_map(|point| (0..problem.dimensions).map(move |axis| (point, axis)));
    let field =
        Vec::from_iter(components.map(|(point, axis)| T::from_f64(stencil.field(point, axis)).to_f64()));
    let given =
        Vec::from_iter(slab.iter().zip(&source).map(|(point, own)| own.to_f64() + stencil.lifted(point)));
    let background = -trial.result("background_density")?;
    let solution = HostSolution { problem, cpu, slab, potential: stencil, source: &source, background };
    let survey = Survey { problem, domain: &host, solution: &solution };
    let summary = survey.summary()?;
    let unequal =
        differences(&trial.array("source")?, &Vec::from_iter(source.iter().map(|value| value.to_f64())))
            + differences(&trial.array("field")?, &field)
            + differences(&drawn(trial.sections()?), &drawn(sections(&survey, &summary)?))
            + differences(&[trial.result("potential_min")?, trial.result("potential_max")?], &summary.range);

    let residuals = solution.sample(Observable::Residual, &Vec::from_iter(0..slab.cells()))?;
    let equations = residuals.into_iter().zip(given).filter(|(residual, _)| !residual.is_nan());
    let [left, right] = equations.fold([0.0; 2], |[left, right], (a, b)| [left + a * a, right + b * b]);
    let mut sums = vec![
        ("residual".into(), (left / right).sqrt()),
        ("backward_error".into(), summary.backward_error),
        ("grid_energy".into(), summary.grid_energy),
    ];
    let absorbed = case.cloud.absorbed();
    sums.extend(problem.walls().map(|(axis, side, _)| {
        (
            format!("walls/{}/charge", face_key(axis, side)),
            summary.wall_charges[axis][side] - absorbed[axis][side],
        )
    }));
    let found = sums.iter().map(|(name, sum): &(String, f64)| Ok(trial.result(name)? / sum - 1.0));
    Ok([unequal, largest(found.collect::<Result<Vec<_>>>()?)])
}

/// Compares a scene on ranks that are threads, so many along each axis, with the host's formulas.
fn on_scene(
    backend: &Backend,
    name: &str,
    scene: &Poisson,
    precision: Precision,
    split: &[usize],
) -> Result<Vec<Comparison>> {
    let (case, mut context) =
        (Case::new(scene, "".as_ref())?, Context { precision: Some(precision), ..Context::default() });
    context.tuning.split = Some(split.into());
    let outcomes = on_thread_ranks(split.iter().product(), |ranks| {
        let mut trial = Trial::in_context(backend, scene, &context, ranks)?;
        match precision {
            Precision::F32 => errors::<f32>(backend, &case, &mut trial),
            _ => errors::<f64>(backend, &case, &mut trial),
        }
    });
    let outcomes = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
    let [unequal, sums] = [0, 1].map(|index| largest(outcomes.iter().map(|errors| errors[index])));
    // Sums of a few thousand terms differ by their order.
    Ok(vec![
        Comparison::absolute(format!("{name}: values that differ"), unequal, 0.0, 0.0),
        Comparison::absolute(format!("{name}: sums"), sums, 0.0, 1e-12),
    ])
}

/// A GPU's values of a formula and their integral, which grids this small would leave to the host.
fn formula(backend: &Backend) -> Result<Vec<Comparison>> {
    let Some(gpu) = &backend.gpu else { return Ok(Vec::new()) };
    let text = "exp(-x) * sin(3*y) / (2 + z^2) + mod(i*j + k, 3)";
    let case =
        Case::new(&scene(&[37, 6, 9], "vg pp gg", Node).origin([0.3, -1.0, 2.0]).source(text), "".as_ref())?;
    let (formula, region) = (Formula::new(gpu, &case)?, Region { start: [0, 2, 3], size: [37, 3, 5] });
    let (mut wide, mut narrow) = (
        DeviceArray::<f64>::zeros(backend, region.cells())?,
        DeviceArray::<f32>::zeros(backend, region.cells())?,
    );
    formula.iter().try_for_each(|formula| {
        formula.evaluate(region, &mut wide).and(formula.evaluate(region, &mut narrow))
    })?;
    let mut expected = vec![0.0; region.cells()];
    sample(&backend.cpu, &case.source, region, &mut expected);
    let misrounded = narrow.to_vec()?.into_iter().zip(&expected).filter(|&(a, &b)| a != b as f32).count();
    // Some values are above 2, so that both must name the same one.
    let balances =
        |formula| [f64::MAX, 2.0].map(|largest| Balance::with_formula(&case, &backend.cpu, formula, largest));
    let unequal = differences(&wide.to_vec()?, &expected)
        + misrounded as f64
        + f64::from(balances(formula.as_ref()) != balances(None));
    Ok(vec![Comparison::absolute("a formula: values that differ", unequal, 0.0, 0.0)])
}

/// Every kind of face, with point charges that overlap, wrap round and reflect, alone and among ranks.
pub fn pointwise(backend: &Backend) -> Result<Vec<Comparison>> {
    let points = [vec![0.2, 1.0, 2.9, 1.0], vec![3.0, 5.2, 2.5, -2.0], vec![2.0, 2.0, 5.0, 0.5]];
    let charges = Charges::new().points(points).order(7);
    // Walls whose values jump have no finite charge.
    let smooth = |mut scene: Poisson| {
        let faces = scene.boundary.entries().into_iter().flatten();
        faces.for_each(|face| {
            if let Face::Value(value) = face {
                *value = "1 + x / 9".into();
            }
        });
        scene
    };
    let scenes: [(_, _, _, &[usize]); 6] = [
        (
            "periodic",
            scene(&[19, 6, 7], "pp pp pp", Cell).charges(charges.clone()),
            Precision::F32,
            &[1, 1, 1],
        ),
        ("cells", smooth(scene(&[9, 10, 7], "vg gg gv", Cell)).charges(charges), Precision::F64, &[1, 2, 2]),
        (
            "nodes",
            smooth(scene(&[9, 7, 6], "vv gv gv", Node)).screening_length(2.0),
            Precision::F64,
            &[1, 1, 3],
        ),
        ("open", scene(&[6, 5, 7], "oo pp oo", Cell), Precision::F64, &[1, 1, 3]),
        ("plane", smooth(scene(&[70, 33], "gv pp", Node)), Precision::F32, &[1, 1]),
        ("line", smooth(scene(&[23], "vg", Cell)), Precision::F64, &[3]),
    ];
    let mut comparisons = formula(backend)?;
    for (name, scene, precision, split) in scenes {
        comparisons.extend(on_scene(backend, name, &scene, precision, split)?);
    }
    Ok(comparisons)
}
