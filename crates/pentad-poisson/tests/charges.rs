//! The energy of many point charges, and the charges of walls.

use pentad_core::backend::{Backend, Device};
use pentad_core::communicator::on_thread_ranks;
use pentad_core::solver::Precision;
use pentad_poisson::settings::{Boundary, Centering, Charges, Face, Kernel, Poisson};
use pentad_poisson::validation::charges::{ROCK_SALT, in_box};
use pentad_poisson::validation::{Trial, walls};

fn cpu(threads: usize) -> Backend {
    Backend::open(Device::Cpu, Some(threads)).unwrap()
}

fn energy(case: &Poisson) -> f64 {
    Trial::new(&cpu(2), case).unwrap().result("energy").unwrap()
}

/// Charges of either sign, strewn over the cube from 0.3 to 0.7.
fn strewn(count: u32) -> Vec<[f64; 4]> {
    let point = |index: u32| {
        let [x, y, z] =
            [2f64, 3.0, 5.0].map(|prime| 0.3 + 0.4 * (f64::from(index).powi(2) * prime.sqrt()).fract());
        [x, y, z, [1.0, -0.5, -0.4][index as usize % 3]]
    };
    (0..count).map(point).collect()
}

#[test]
fn a_large_crystal_has_madelung_s_energy_in_any_box() {
    let ion = |index: u32| {
        let place = [index % 20, index / 20 % 20, index / 400];
        let [x, y, z] = place.map(|step| f64::from(step) + 0.5);
        [x, y, z, if place.iter().sum::<u32>() % 2 == 0 { 1.0 } else { -1.0 }]
    };
    let ions = Vec::from_iter((0..8000).map(ion));
    // Grounded walls continue the crystal by their images.
    for face in [Face::Periodic, Face::value(0)] {
        let found = energy(&in_box(&[20.0; 3], &ions, face));
        assert!((found / (-4000.0 * ROCK_SALT) - 1.0).abs() < 1e-7, "{found}");
    }
}

#[test]
fn many_charges_in_space_have_the_sum_over_their_pairs() {
    let points = strewn(12_000);
    for kappa in [0.0, 7.0] {
        let pair = |a: &[f64; 4], b: &[f64; 4]| {
            let r = (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt();
            a[3] * b[3] * (-kappa * r).exp() / r
        };
        let exact: f64 =
            points.iter().enumerate().flat_map(|(index, a)| points[..index].iter().map(|b| pair(a, b))).sum();
        let case = in_box(&[1.0; 3], &points, Face::Open);
        let found = energy(&if kappa > 0.0 { case.screening_length(1.0 / kappa) } else { case });
        assert!((found / exact - 1.0).abs() < 1e-7, "{found} is not {exact}");
    }
}

#[test]
fn a_lone_charge_in_open_space_has_no_energy() {
    let cases = [
        in_box(&[1.0], &[[0.5, 1.0]], Face::Open),
        in_box(&[1.0; 2], &[[0.5, 0.5, 1.0]], Face::Open),
        in_box(&[1.0; 3], &[[0.5, 0.5, 0.5, 1.0]], Face::Open),
    ];
    cases.iter().map(energy).for_each(|found| assert!(found.abs() < 1e-7, "{found}"));
}

#[pentad_emulator::test]
fn threads_ranks_and_devices_agree() {
    let faces = Boundary::new().x_min(Face::value(1)).x_max(Face::gradient(2)).z(Face::gradient("x"));
    let case = in_box(&[1.0; 3], &strewn(50), faces).source("x*y");
    let results = |mut trial: Trial| ["energy", "walls/x_min/charge"].map(|name| trial.result(name).unwrap());
    let alone = results(Trial::new(&cpu(1), &case).unwrap());
    assert_eq!(results(Trial::new(&cpu(3), &case).unwrap()), alone);
    let mut others =
        on_thread_ranks(3, |ranks| results(Trial::with(&cpu(1), &case, Precision::F64, ranks).unwrap()));
    others.push(results(Trial::new(&pentad_emulator::backend(), &case).unwrap()));
    for other in others {
        assert!(
            (0..2).all(|index| (other[index] / alone[index] - 1.0).abs() < 1e-12),
            "{other:?} is not {alone:?}"
        );
    }
}

#[test]
fn the_walls_hold_the_opposite_of_the_charge_between_them() {
    let points = [vec![0.02, 0.03, 0.5, 1.0], vec![0.6, 0.99, 0.01, 2.0]];
    let faces = Boundary::from(Face::value("x*y + z^2")).z_min(Face::gradient("x"));
    let case = Poisson::new([8, 7, 9]).size([1.0; 3]).permittivity(2.0).source("exp(x - y)").boundary(faces);
    for (centering, kernel) in [(Centering::Cell, Kernel::Spectral), (Centering::Node, Kernel::Fd2)] {
        let case =
            case.clone().centering(centering).kernel(kernel).charges(Charges::new().points(points.clone()));
        let mut trial = Trial::new(&cpu(1), &case).unwrap();
        let names = ["x_min", "x_max", "y_min", "y_max", "z_min", "z_max"];
        let on_walls: f64 =
            names.map(|name| trial.result(&format!("walls/{name}/charge")).unwrap()).iter().sum();
        assert!((on_walls + trial.result("charge").unwrap()).abs() < 1e-12, "{on_walls}");
    }
}

#[pentad_emulator::test]
fn a_gpu_tells_which_sources_fit_the_walls() {
    let comparisons = walls::spectral(&pentad_emulator::backend()).unwrap();
    assert!(comparisons.iter().all(|comparison| comparison.passes()), "{comparisons:#?}");
}
