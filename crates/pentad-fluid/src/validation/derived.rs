//! Holds the vorticity, the Q-criterion, extracts, the flux through planes and the stress on surfaces to closed forms.

use super::trial::largest;
use super::{Trial, scenes};
use crate::case::Case;
use crate::engine::with_storage;
use crate::settings::DerivedField::{QCriterion, Vorticity};
use crate::settings::Lattice::{D2Q9, D3Q19};
use crate::settings::{Body, Boundary, Extract, Face, Fluid, Initial, Motion, Plane, Shape, Storage};
use crate::solver::FluidSolver;
use crate::surface::{Facet, Surface};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::domain::Domain;
use pentad_core::grid::Region;
use pentad_core::shape::dot;
use pentad_core::solver::{Context, Length, Reporter, State, Stepper};
use serde_json::Value as Json;
use std::f64::consts::PI;
use std::sync::Arc;

/// What a run with one surface gives on rank 0, or on another rank without the surface.
struct Found {
    fields: Vec<(String, Vec<f64>)>,
    results: Json,
    surface: Option<Surface>,
}

impl Found {
    fn new(backend: &Backend, fluid: &Fluid, steps: u64, ranks: Communicator) -> Result<Self> {
        let case = Arc::new(Case::new(fluid, &Context::default())?);
        let parts = crate::case::decomposition::parts(&case, ranks.size())?;
        let domain = Domain::new(backend, ranks.clone(), &Vec::from_iter(case.frame.lattice.project(parts)))?;
        with_storage!(case.storage, S => {
            let mut solver = FluidSolver::<S>::new(case, &domain, false)?;
            solver.advance(steps)?;
            let mut fields = Vec::new();
            for info in solver.contents().fields {
                let mut values = solver.values(&info.name)?;
                ranks.sum(&mut values)?;
                fields.push((info.name, values));
            }
            Ok(Self { fields, results: solver.report()?.results.into(), surface: solver.surface(0)? })
        })
    }

    fn field(&self, name: &str) -> &[f64] {
        self.fields.iter().find(|field| field.0 == name).map_or(&[], |field| &field.1)
    }

    fn result(&self, path: &str) -> f64 {
        self.results.pointer(path).and_then(Json::as_f64).unwrap_or(f64::NAN)
    }

    /// Each facet with its centre.
    fn facets(&self) -> impl Iterator<Item = (&Facet, [f64; 3])> {
        self.surface.iter().flat_map(|Surface { corners, points, facets }| {
            let centre = move |facet: &Facet, a: usize| {
                facet.corners[..*corners].iter().map(|&point| points[point][a]).sum::<f64>()
            };
            facets.iter().map(move |facet| (facet, [0, 1, 2].map(|a| centre(facet, a) / *corners as f64)))
        })
    }

    /// The integral of the stresses along x.
    fn drag(&self) -> f64 {
        self.facets()
            .map(|(facet, _)| facet.area * (facet.shear_stress[0] - facet.pressure * facet.normal[0]))
            .sum()
    }

    /// The root of the mean over the area of a facet's squared error.
    fn scatter(&self, error: impl Fn(&Facet, [f64; 3]) -> f64) -> f64 {
        let squares: f64 =
            self.facets().map(|(facet, centre)| facet.area * error(facet, centre).powi(2)).sum();
        (squares / self.facets().map(|(facet, _)| facet.area).sum::<f64>()).sqrt()
    }
}

fn error(name: &str, errors: impl IntoIterator<Item = f64>, tolerance: f64) -> Comparison {
    Comparison::absolute(name, largest(errors), 0.0, tolerance)
}

/// The flow of Arnold, Beltrami and Childress is its own vorticity. Central differences have sin(k)/k of that.
fn beltrami(backend: &Backend) -> Result<Vec<Comparison>> {
    let waves = ["z", "x", "y"]
        .into_iter()
        .zip(["y", "z", "x"])
        .map(|(a, b)| format!("0.3*(sin({a}) + cos({b}))").as_str().into());
    let initial = Initial::new().density(1.0).velocity(pentad_io::value::Vector::Components(waves.collect()));
    let fluid =
        Fluid::new(D3Q19, [11; 3]).size([2.0 * PI; 3]).viscosity(0.01).mach(0.1).storage(Storage::F64);
    let fluid = fluid.initial(initial).derived_fields([Vorticity, QCriterion]);
    let (mut trial, k) = (Trial::run(backend, &fluid, Length::Steps(0), None)?, 2.0 * PI / 11.0);
    let (velocity, damping) = (trial.array("velocity")?, k.sin() / k);
    let q = Region::whole([11; 3]).iter().map(|cell| {
        let [x, y, z] = cell.map(|index| (index as f64 + 0.5) * k);
        (0.3 * damping).powi(2) * (y.sin() * x.cos() + z.sin() * y.cos() + x.sin() * z.cos())
    });
    Ok(vec![
        error(
            "Beltrami flow: vorticity",
            trial.array("vorticity")?.iter().zip(velocity).map(|(a, u)| a - damping * u),
            1e-12,
        ),
        error("Beltrami flow: Q", trial.array("q_criterion")?.iter().zip(q).map(|(a, b)| a - b), 1e-12),
    ])
}

/// Half a channel under a force, between a belt that slides and a plane of symmetry.
fn channel(backend: &Backend) -> Result<Vec<Comparison>> {
    let (force, viscosity, speed, height) = (1e-5, 0.2, 0.01, 7.0);
    let belt = Body::new(Shape::Expression("y < 2".into())).motion(Motion::new().velocity([speed, 0.0]));
    let fluid = Fluid::new(D2Q9, [5, 9]).viscosity(viscosity).force([force, 0.0]).storage(Storage::F64);
    let fluid = fluid.boundary(Boundary::new().y(Face::Slip)).body("belt", belt).derived_fields([Vorticity]);
    let found = Found::new(
        backend,
        &fluid.plane("across", Plane::new([2.0, 4.0], [1.0, 0.0])),
        3000,
        Communicator::default(),
    )?;
    let shear = force * height;
    let rates = found.field("vorticity").iter().enumerate().skip(10);
    let rates = rates.map(|(cell, found)| (found * viscosity + force * (8.5 - (cell / 5) as f64)) / shear);
    let flux = speed * height + force * height.powi(3) / (3.0 * viscosity);
    Ok(vec![
        error("channel: vorticity, up to the walls", rates, 1e-9),
        error(
            "channel: wall shear stress",
            found.facets().map(|(facet, _)| facet.shear_stress[0] / shear - 1.0),
            1e-5,
        ),
        Comparison::relative("channel: flux", found.result("/planes/across/flux"), flux, 1e-3),
    ])
}

/// Couette's flow between a cylinder that turns and one at rest has the same vorticity everywhere.
///
/// Beside a curved wall the lattice's velocity scatters from cell to cell, so single cells and planes are further off than their means.
fn couette(backend: &Backend) -> Result<Vec<Comparison>> {
    const PLANES: usize = 37;
    let ([inner, outer], centre, rate, viscosity) = ([10.0_f64, 22.0], [23.3, 23.6], 1e-4, 0.3);
    let rotor = Body::new(Shape::circle(centre, inner)).motion(Motion::new().angular_velocity(rate));
    let stator = Shape::Expression(format!("hypot(x - {}, y - {}) > {outer}", centre[0], centre[1]));
    let fluid =
        Fluid::new(D2Q9, [47; 2]).viscosity(viscosity).storage(Storage::F64).derived_fields([Vorticity]);
    let fluid = (0..PLANES).fold(fluid.body("rotor", rotor).body("stator", stator), |fluid, number| {
        let (sin, cos) = (2.0 * PI * number as f64 / PLANES as f64).sin_cos();
        let gap = Plane::new([centre[0] + 16.0 * cos, centre[1] + 16.0 * sin], [-sin, cos]);
        fluid.plane(number.to_string(), gap.radius(9.0))
    });
    let found = Found::new(backend, &fluid, 900, Communicator::default())?;
    // The speed is a r + b / r.
    let a = -rate * inner.powi(2) / (outer.powi(2) - inner.powi(2));
    let (b, cells) = (-a * outer.powi(2), Region::whole([47, 47, 1]).iter().zip(found.field("vorticity")));
    let strain = 2.0 * b / inner.powi(2);
    let radius = |[x, y, _]: [usize; 3]| (x as f64 + 0.5 - centre[0]).hypot(y as f64 + 0.5 - centre[1]);
    let beside = cells.filter(|&(cell, _)| (inner..inner + 1.0).contains(&radius(cell)));
    let squares = Vec::from_iter(beside.map(|(_, vorticity)| ((vorticity - 2.0 * a) / strain).powi(2)));
    let scatter = (squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
    let shear = |facet: &Facet, [x, y, _]: [f64; 3]| {
        dot(facet.shear_stress, [y - centre[1], centre[0] - x, 0.0]) / inner / (viscosity * strain) - 1.0
    };
    let flux = (0..PLANES).map(|number| found.result(&format!("/planes/{number}/flux"))).sum::<f64>()
        / PLANES as f64;
    let exact = a * (outer.powi(2) - inner.powi(2)) / 2.0 + b * (outer / inner).ln();
    Ok(vec![
        error("Couette: scatter of vorticity at the wall", [scatter], 0.05),
        error("Couette: scatter of the shear stress", [found.scatter(shear)], 0.05),
        Comparison::relative("Couette: mean flux of oblique planes", flux, exact, 0.01),
    ])
}

/// In slow flow the traction on a sphere is the same all over it. So the shear stress bears two thirds of the drag.
fn sphere(backend: &Backend) -> Result<Vec<Comparison>> {
    let (radius, stream) = (7.0, 1e-3);
    // Stokes's solution on the faces leaves the sphere as if it were alone.
    let r = "sqrt((x - 14.3)^2 + (y - 13.9)^2 + (z - 14.4)^2)";
    let radial = format!("0.75*(x - 14.3)*({radius}/{r}^3 - {radius}^3/{r}^5)");
    let velocity = [
        format!("{stream}*(1 - 0.75*{radius}/{r} - 0.25*({radius}/{r})^3 - (x - 14.3)*{radial})"),
        format!("-{stream}*(y - 13.9)*{radial}"),
        format!("-{stream}*(z - 14.4)*{radial}"),
    ];
    let velocity = velocity.each_ref().map(String::as_str);
    let fluid =
        Fluid::new(D3Q19, [28; 3]).viscosity(0.2).boundary(Boundary::new().all(Face::velocity(velocity)));
    let fluid = fluid.body("ball", Shape::sphere([14.3, 13.9, 14.4], radius));
    let found = Found::new(backend, &fluid, 1200, Communicator::default())?;
    let (traction, area) =
        (1.5 * 0.2 * stream / radius, found.facets().map(|(facet, _)| facet.area).sum::<f64>());
    let level = found.facets().map(|(facet, _)| facet.area * facet.pressure).sum::<f64>() / area;
    let normal = |[x, y, z]: [f64; 3]| [x - 14.3, y - 13.9, z - 14.4].map(|part| part / radius);
    let shear = |facet: &Facet, centre| {
        let n = normal(centre);
        let error = [0, 1, 2].map(|a| facet.shear_stress[a] / traction - f64::from(a == 0) + n[0] * n[a]);
        dot(error, error).sqrt()
    };
    let pressure = |facet: &Facet, centre| (facet.pressure - level) / traction + normal(centre)[0];
    Ok(vec![
        Comparison::relative("sphere: area", area, 4.0 * PI * radius * radius, 0.03),
        Comparison::relative(
            "sphere: integral of the stresses",
            found.drag(),
            found.result("/bodies/ball/force/0"),
            0.03,
        ),
        error("sphere: scatter of the shear stress", [found.scatter(shear)], 0.05),
        error("sphere: scatter of the pressure", [found.scatter(pressure)], 0.05),
    ])
}

/// Compares all derived results of the scenes whose names have this part, on three ranks with those of one on the CPU.
pub fn compare_scenes(backend: &Backend, part_of_name: &str) -> Result<Vec<Comparison>> {
    const NAMES: [&str; 5] =
        ["D2Q9 open f32", "D2Q9 moving f64", "D3Q19 channel f32", "D3Q19 moving f32", "D3Q27 slip f32"];
    let is_taken = |name: &str| NAMES.contains(&name) && name.contains(part_of_name);
    let mut comparisons = Vec::new();
    for (name, fluid) in scenes::all().into_iter().filter(|(name, _)| is_taken(name)) {
        let (each, all) =
            (fluid.cells.len(), ["density", "pressure", "velocity", "vorticity", "q_criterion"]);
        let fluid = fluid
            .derived_fields([Vorticity, QCriterion])
            .extract("slice", Extract::new().y(5.0).fields(all))
            .extract("coarse", Extract::new().stride(3).min(&[1.0, 2.0, 0.0][..each]).fields(all))
            .plane("oblique", Plane::new(&[4.2, 6.1, 5.0][..each], &[1.0, 0.4, -0.7][..each]));
        let reference =
            Found::new(&Backend { gpu: None, ..backend.clone() }, &fluid, 13, Communicator::default())?;
        let shared = on_thread_ranks(3, |ranks| Found::new(backend, &fluid, 13, ranks)).swap_remove(0)?;
        let misses =
            usize::from(shared.fields != reference.fields) + usize::from(shared.surface != reference.surface);
        let [flux, expected] = [&shared, &reference].map(|found| found.result("/planes/oblique/flux"));
        comparisons.push(Comparison::absolute(format!("{name}: misses on 3 ranks"), misses as f64, 0.0, 0.0));
        comparisons.push(Comparison::absolute(format!("{name}: flux on 3 ranks"), flux, expected, 1e-13));
    }
    Ok(comparisons)
}

/// All of these.
pub fn all(backend: &Backend) -> Result<Vec<Comparison>> {
    Ok([
        beltrami(backend)?,
        channel(backend)?,
        couette(backend)?,
        sphere(backend)?,
        compare_scenes(backend, "")?,
    ]
    .concat())
}
