//! Results of QUDA, of MILC and of independent programs, from the reference data.

use crate::cpu;
use pentad_core::solver::Precision::{F32, F64};
use pentad_io::array::Array;
use pentad_qcd::settings::{
    Condensate, Flow, FlowAction, Force, Operator, Pion, Qcd, QuarkAction, Quarks, Storage,
};
use pentad_qcd::validation::paths::{momentum, packed};
use pentad_qcd::validation::{Trial, distance};
use serde_json::Value as Json;
use std::path::PathBuf;

fn path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PENTAD_SHARED").expect("PENTAD_SHARED is not set"))
        .join("reference/qcd")
        .join(name)
}

fn json(name: &str) -> Json {
    serde_json::from_slice(&std::fs::read(path(name)).unwrap()).unwrap()
}

fn numbers(list: &Json) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

fn array(name: &str) -> Vec<f64> {
    let array = Array::open_complex(&path(name)).unwrap();
    let mut values = vec![0.0; array.len()];
    array.read(0, &mut values);
    values
}

fn phased(folder: &str) -> Qcd {
    let mut qcd = Qcd::new(path(&format!("{folder}/links.npy")));
    qcd.phases_included = true;
    qcd
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_force_is_qudas() {
    for folder in ["force_4x4x4x4", "force_4x6x4x8"] {
        let (file, given) = (|name: &str| format!("{folder}/{name}"), json(&format!("{folder}/params.json")));
        let force = (Force::new(given["eps"].as_f64().unwrap()).weights(numbers(&given["weights"])))
            .path_coefficients(numbers(&given["coeff"]).try_into().unwrap())
            .quarks(path(&file("quarks.npy")))
            .momenta(path(&file("mom_in.npy")));
        let projected: Vec<_> =
            array(&file("mom_in.npy")).chunks(10).flat_map(|p| packed(&momentum(p))).collect();
        let change = |momenta: Vec<f64>| {
            momenta.iter().zip(&projected).map(|(after, before)| after - before).collect::<Vec<_>>()
        };
        for (precision, limit) in [(F64, 1e-12), (F32, 1e-5)] {
            for storage in [Storage::Whole, Storage::TwoRows, Storage::Eight] {
                let mut trial =
                    Trial::run(&cpu(2), &phased(folder).force(force.clone()).storage(storage), precision)
                        .unwrap();
                let error =
                    distance(&change(trial.field("momenta").unwrap()), &change(array(&file("mom_out.npy"))));
                assert!(error < limit, "{folder}, {precision:?}, {storage:?}: {error}");
            }
        }
    }
}

/// D of a point source shows each fat and long link that touches its site.
#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_operator_and_its_links_are_the_references() {
    let coefficients = numbers(&json("force_4x4x4x4/params.json")["coeff"]).try_into().unwrap();
    let apply = |quarks: Array| {
        let qcd =
            phased("force_4x4x4x4").quarks(Quarks::from(QuarkAction::Asqtad).path_coefficients(coefficients));
        Trial::run(&cpu(2), &qcd.operator(Operator::default().quarks(quarks)), F64)
            .unwrap()
            .field("dslash")
            .unwrap()
    };
    let image = apply(Array::open_complex(&path("force_4x4x4x4/quarks.npy")).unwrap());
    assert!(distance(&image, &array("force_4x4x4x4/dslash.npy")) < 1e-13);

    // Vector 3 y + j is colour j at site y. On four sites, three steps back are one step forward.
    let unit = (0..256 * 768 * 6)
        .map(|at| f64::from(at % 2 == 0 && at / 6 % 768 == 3 * (at / 6 / 768) + at % 6 / 2));
    let matrix = apply(Array::new([4, 4, 4, 4, 768, 3, 2], unit.collect()).unwrap());
    let (fat, long) = (array("force_4x4x4x4/fat.npy"), array("force_4x4x4x4/long.npy"));
    for (at, fat) in fat.into_iter().enumerate() {
        let (x, mu, i, j, part) = (at / 72, at / 18 % 4, at / 6 % 3, at / 2 % 3, at % 2);
        let y = x & !(3 << (2 * mu)) | (x + (1 << (2 * mu))) & 3 << (2 * mu);
        let expected = fat - [1.0, -1.0][part] * long[72 * y + 18 * mu + 6 * j + 2 * i + part];
        assert!((matrix[(768 * x + 3 * y + j) * 6 + 2 * i + part] - expected).abs() < 1e-13, "{at}");
    }
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_plaquettes_are_those_of_the_files() {
    for (name, expected) in json("configs/expected.json").as_object().unwrap() {
        let trial = Trial::run(&cpu(2), &Qcd::new(path(&format!("configs/{name}"))), F64).unwrap();
        for key in ["plaquette", "plaquette_spatial", "plaquette_temporal"] {
            assert!(
                (trial.number(&format!("/{key}")) - expected[key].as_f64().unwrap()).abs() < 1e-12,
                "{name}: {key}"
            );
        }
    }
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_pions_and_condensates_are_the_references() {
    for case in json("quark_observables.json").as_array().unwrap() {
        let (mass, action) = (
            case["mass"].as_f64().unwrap(),
            serde_json::from_value::<QuarkAction>(case["action"].clone()).unwrap(),
        );
        let mut qcd = Qcd::new(path(&format!("configs/{}", case["config"].as_str().unwrap())))
            .quarks(Quarks::from(action).u0(case["u0"].as_f64().unwrap()))
            .pion(Pion::new([3.0 * mass, mass]).tolerance(1e-12));
        qcd.condensate = case.get("pbp_exact").map(|_| Condensate::new(mass).vectors(192).tolerance(1e-5));
        let trial = Trial::run(&cpu(2), &qcd, F64).unwrap();
        for (key, limit) in
            [("pion", 1e-8), ("pion_milc", 1e-6)].into_iter().filter(|(key, _)| case.get(key).is_some())
        {
            let (found, expected) = (trial.numbers("/pions/1/pion"), numbers(&case[key]));
            let agree =
                found.iter().zip(&expected).all(|(found, expected)| (found / expected - 1.0).abs() < limit);
            assert!(agree && found.len() == expected.len(), "{case}: {found:?}");
        }
        if let Some(exact) = case["pbp_exact"].as_f64() {
            let (found, error) = (trial.number("/condensate"), trial.number("/condensate_err"));
            assert!((found - exact).abs() < 4.0 * error && error < 0.03 * exact, "{case}: {found} ± {error}");
        }
    }
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_flows_are_milcs() {
    for (name, action) in [("wilson", FlowAction::Wilson), ("symanzik", FlowAction::Symanzik)] {
        let text = std::fs::read_to_string(path(&format!("flow_{name}_l4448.csv"))).unwrap();
        let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>();
        let rows: Vec<_> = text.lines().skip(1).map(row).collect();
        let flow = Flow::new(action, rows[rows.len() - 1][0]).step(rows[1][0]);
        let mut trial =
            Trial::run(&cpu(2), &Qcd::new(path("configs/lat.sample.l4448")).flow(flow), F64).unwrap();
        for column in 0..6 {
            let error = distance(
                &trial.flow(column).unwrap(),
                &rows.iter().map(|row| row[column]).collect::<Vec<_>>(),
            );
            assert!(error < 1e-11, "{name}, column {column}: {error}");
        }
    }
}
