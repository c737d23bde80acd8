//! The fluid's reference cases give what their headers say.

use pentad::Array;
use serde_json::Value as Json;
use std::path::PathBuf;
use tempfile::TempDir;

fn shared(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PENTAD_SHARED").expect("PENTAD_SHARED is not set")).join(path)
}

fn run(name: &str) -> (TempDir, Json) {
    let folder = tempfile::tempdir().unwrap();
    let status = std::process::Command::new(env!("CARGO_BIN_EXE_pentad"))
        .args(["run", "--quiet", "--device", "cpu", "--out"])
        .args([folder.path(), &shared(&format!("cases/{name}.toml"))])
        .status();
    assert!(status.unwrap().success());
    let summary =
        serde_json::from_slice(&std::fs::read(folder.path().join("summary.json")).unwrap()).unwrap();
    (folder, summary)
}

fn field(folder: &TempDir, name: &str) -> Array {
    Array::open(&folder.path().join(format!("final/{name}.npy"))).unwrap()
}

/// The last fields of the rows of a reference table that start with `prefix`.
fn rows(table: &str, prefix: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(shared(&format!("reference/fluid/{table}.csv"))).unwrap();
    let rows: Vec<_> = text
        .lines()
        .filter_map(|line| Some(line.strip_prefix(prefix)?.split(',').map(String::from).collect()))
        .collect();
    assert!(!rows.is_empty());
    rows
}

fn last_number(table: &str, prefix: &str) -> f64 {
    rows(table, prefix)[0].last().unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn periodic_equals_the_reference_arrays() {
    let (folder, _) = run("fluid_periodic");
    assert_eq!(field(&folder, "velocity").shape(), [24, 32, 2]);
    for (name, ours, stride, first) in
        [("rho", "density", 1, 0), ("ux", "velocity", 2, 0), ("uy", "velocity", 2, 1)]
    {
        let (exact, ours) = (
            Array::open(&shared(&format!("reference/fluid/d2q9_bgk_32x24_{name}.npy"))).unwrap(),
            field(&folder, ours),
        );
        assert!(
            (0..24 * 32).all(|cell| (ours.get(cell * stride + first) - exact.get(cell)).abs() < 1e-12),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn cavity_has_botella_and_peyrets_centre_lines() {
    let (folder, _) = run("fluid_cavity");
    let velocity = field(&folder, "velocity");
    for row in rows("cavity_centrelines", "botella1998,1000,") {
        let [position, expected] = [1, 2].map(|column| row[column].parse::<f64>().unwrap());
        let (along, component) = ((position * 256.0).round() as usize, usize::from(row[0] == "v"));
        if (1..256).contains(&along) {
            let corner = [along * 256 + 128, 128 * 256 + along][component];
            let value = [0, 1, 256, 257]
                .iter()
                .map(|back| velocity.get(2 * (corner - back) + component))
                .sum::<f64>()
                / 4.0;
            assert!((value - expected).abs() < 0.005, "{row:?}: {value}");
        }
    }
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn cylinder_has_the_published_drag_and_lift() {
    let (_, summary) = run("fluid_cylinder");
    assert_eq!(summary["run"]["steady"], true);
    for (name, tolerance) in [("cd", 0.01), ("cl", 0.1)] {
        let value = summary["fluid"]["bodies"]["cylinder"][name].as_f64().unwrap();
        assert!(
            (value / last_number("schaefer_turek", &format!("2D-1,{name},")) - 1.0).abs() < tolerance,
            "{name} = {value}"
        );
    }
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn sphere_array_has_the_published_drag() {
    let (_, summary) = run("fluid_sphere_array");
    let velocity = summary["fluid"]["mean_velocity"][0].as_f64().unwrap();
    let drag = 1e-7 * 48f64.powi(3) / (6.0 * std::f64::consts::PI * 0.1667 * 12.0 * velocity);
    let published = last_number("periodic_array_drag", "sc_spheres,sangani_acrivos_series,0.06544985,0.25");
    assert!((drag / published - 1.0).abs() < 0.01, "K = {drag}");
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn heated_cavity_has_the_published_nusselt_number() {
    let (_, summary) = run("fluid_heated_cavity");
    let (flux, published) =
        (summary["fluid"]["heat"]["flux"]["x_min"].as_f64().unwrap(), &rows("heated_cavity", "1e5,")[0][1]);
    assert!((flux / published.parse::<f64>().unwrap() - 1.0).abs() < 0.01, "{flux}");
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn rotor_has_couette_s_torque() {
    let (_, summary) = run("fluid_rotating");
    let torque = summary["fluid"]["bodies"]["rotor"]["torque"].as_f64().unwrap();
    assert!(summary["run"]["steady"] == true && (torque / -0.67021 - 1.0).abs() < 0.01, "{torque}");
}
