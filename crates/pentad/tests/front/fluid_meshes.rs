//! Bodies from mesh files, as the command reads them.

use crate::sandbox::Sandbox;

/// A brick of 8 × 4 × 2 from the origin on.
const BRICK: &str = "v 0 0 0\nv 8 0 0\nv 8 4 0\nv 0 4 0\nv 0 0 2\nv 8 0 2\nv 8 4 2\nv 0 4 2
    f 4 3 2 1\nf 5 6 7 8\nf 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n";

const TUNNEL: &str = "run.steps = 40
    [fluid]
    lattice = 'D3Q19'
    cells = [24, 16, 12]
    size = [0.024, 0.016, 0.012]
    viscosity = 1e-5
    boundary = { all = 'wall', x_min.velocity = [0.01, 0, 0], x_max.pressure = 0 }
    bodies.brick.shape.mesh.file = 'brick.obj'";

const MESH: &str = "--set fluid.bodies.brick.shape.mesh";

fn tunnel() -> Sandbox {
    let sandbox = Sandbox::with_case(TUNNEL);
    sandbox.write("brick.obj", BRICK);
    sandbox
}

/// The lowest and the highest solid cell along each axis, and the number of solid cells.
fn solid_box(sandbox: &Sandbox, out: &str) -> ([[usize; 2]; 3], usize) {
    let solid = sandbox.numbers(&format!("{out}/final/solid.npy"));
    let cells = Vec::from_iter(
        (0..solid.len())
            .filter(|&cell| solid[cell] == 1.0)
            .map(|cell| [cell % 24, cell / 24 % 16, cell / 384]),
    );
    let along = |axis: usize| cells.iter().map(move |cell| cell[axis]);
    ([0, 1, 2].map(|axis| [along(axis).min().unwrap(), along(axis).max().unwrap()]), cells.len())
}

#[test]
fn a_mesh_is_scaled_then_rotated_and_then_moved() {
    let sandbox = tunnel();
    for (out, keys, expected) in [
        ("moved", "scale=0.001 translate=[0.005,0.006,0.007]", [[5, 12], [6, 9], [7, 8]]),
        ("turned", "scale=0.001 rotate=[90,0,90] translate=[0.005,0.006,0.007]", [[5, 6], [6, 13], [7, 10]]),
        ("fitted", "length=0.008", [[8, 15], [6, 9], [5, 6]]),
        ("centred", "length=0.008 rotate=[0,90,0] center=[0.01,0.008,0.006]", [[9, 10], [6, 9], [2, 9]]),
    ] {
        let settings = keys.split(' ').map(|key| format!(" {MESH}.{key}")).collect::<String>();
        sandbox.run(&format!("--out {out}{settings}")).exits(0);
        assert_eq!(solid_box(&sandbox, out), (expected, 64), "{out}");
    }
    let area = sandbox.summary("turned")["fluid"]["bodies"]["brick"]["reference_area"].as_f64().unwrap();
    assert!((area / 32e-6 - 1.0).abs() < 1e-6, "{area}");
    sandbox
        .pentad(&format!("check case.toml {MESH}.length=0.008"))
        .exits(0)
        .prints("4.17% of the cross-section")
        .prints("y+ is about");
}

#[test]
fn a_run_resumes_with_its_mesh_and_not_with_another() {
    let sandbox = tunnel();
    let fitted = format!("{MESH}.length=0.0085");
    sandbox.run(&format!("{fitted} --out whole --set run.steps=80")).exits(0);
    sandbox.run(&fitted).exits(0);
    sandbox.run(&format!("{fitted} --resume --set run.steps=80")).exits(0);
    assert!(sandbox.files("whole/final") == sandbox.files("case.out/final"));
    sandbox.write("brick.obj", BRICK.replace("v 0 4 2", "v 0 4 3"));
    sandbox.run(&format!("{fitted} --resume --set run.steps=120")).exits(2).tells("brick");
}

#[test]
fn a_mesh_that_cannot_be_meant_is_refused_with_its_box() {
    let sandbox = tunnel();
    sandbox.run("").exits(2).tells("x from 0 to 8").tells("millimetres").tells("scale = 0.001");
    for (keys, told) in [
        ("scale=0.001 translate=[1,0,0]", "misses the domain"),
        ("scale=1e-6 translate=[0.01,0.01,0.01]", "too small for the cells"),
        ("scale=1 center=[0,0,0]", "no wall between any two cells"),
        ("scale=1e300", "too far"),
        ("scale=-1", "above 0"),
        ("scale=0.001 length=0.01", "remove one"),
        ("length=0.01 rotate=[90]", "3 dimensions"),
        ("file=gone.stl", "gone.stl"),
    ] {
        sandbox
            .run(&keys.split(' ').map(|key| format!(" {MESH}.{key}")).collect::<String>())
            .exits(2)
            .tells(told);
    }
    assert!(!sandbox.has("case.out"));
}

#[test]
fn open_edges_are_counted() {
    let sandbox = tunnel();
    sandbox.write("brick.obj", BRICK.replace("f 4 1 5 8", ""));
    sandbox.run(&format!("{MESH}.length=0.008")).exits(0).tells("4 edges");
    assert_eq!(solid_box(&sandbox, "case.out").1, 64);
}

#[test]
fn a_sheet_across_a_duct_holds_back_a_pressure() {
    let sandbox = Sandbox::with_case(
        "run.steps = 1500
        [fluid]
        lattice = 'D3Q19'
        cells = [12, 6, 6]
        viscosity = 0.2
        boundary = { all = 'wall', x_min.pressure = 1e-4, x_max.pressure = 0 }
        bodies.sheet.shape.mesh.file = 'sheet.obj'",
    );
    sandbox.write("sheet.obj", "v 3.1 0 0\nv 6.3 6 0\nv 8.4 6 6\nv 5.2 0 6\nf 1 2 3 4\n");
    sandbox.run("").exits(0).prints("walls without a thickness");
    let fluid = &sandbox.summary("case.out")["fluid"];
    assert!(fluid["max_speed"].as_f64().unwrap() < 1e-8, "{fluid}");
    assert!((fluid["bodies"]["sheet"]["force"][0].as_f64().unwrap() / 36e-4 - 1.0).abs() < 1e-3, "{fluid}");
}

#[test]
fn the_wind_tunnel_takes_a_mesh_in_any_units() {
    let sandbox = tunnel();
    sandbox.pentad("new wind-tunnel").exits(0);
    let case = sandbox
        .text("wind-tunnel.toml")
        .replace("\nshape = { sphere", "\n# ")
        .replace("# shape = { mesh", "shape = { mesh");
    sandbox.write("case.toml", case.replace("model.stl", "brick.obj").replace("[0, 0, 0]", "[0, 90, 0]"));
    sandbox.run("--set fluid.cells=[64,32,32] --set run.time=0.6").exits(0);
    let fluid = &sandbox.summary("case.out")["fluid"];
    let [area, drag, flux] =
        ["/bodies/model/reference_area", "/bodies/model/force/0", "/flux/x_min"].map(|path| {
            fluid
                .pointer(path)
                .and_then(|value| value.as_f64())
                .unwrap_or_else(|| panic!("no {path} in {fluid}"))
        });
    assert!(
        (area / 2e-4 - 1.0).abs() < 1e-6 && drag > 0.0 && (flux / (0.15 * 0.08 * 0.08) - 1.0).abs() < 1e-5,
        "{fluid}"
    );
}
