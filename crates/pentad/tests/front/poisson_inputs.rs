//! What the Poisson solver takes from its files, what it assumes, and which results it declines to give.

use crate::sandbox::Sandbox;
use pentad_io::volume::Volume;
use serde_json::Value as Json;
use std::f64::consts::PI;

/// Runs a `[poisson]` table, and gives its results.
fn solve(sandbox: &Sandbox, table: &str) -> Json {
    sandbox.write("case.toml", format!("[poisson]\n{table}"));
    sandbox.run("--force").exits(0);
    sandbox.summary("case.out")["poisson"].take()
}

#[track_caller]
fn assert_near(found: &Json, exact: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() - exact).abs() < tolerance, "{found} is not {exact}");
}

fn listed(sandbox: &Sandbox, list: &str) -> String {
    sandbox.summary("case.out")["run"][list].to_string()
}

/// Two ions, 2 apart, of which one lies in the corner of the lattice.
fn pair(pbc: &str) -> String {
    format!(
        "2\nLattice=\"6 0 0 0 6 0 0 0 6\" Properties=species:S:1:pos:R:3:initial_charges:R:1:charge:R:1 pbc=\"{pbc}\"\n\
         K 0 0 0 3 1\nBr 0 0 2 -3 -1\n"
    )
}

#[test]
fn formulas_points_and_faces_share_one_origin() {
    let sandbox = Sandbox::new();
    let cloud = "cells = [48]\nsize = [6]\norigin = [-3]\nsource = 'exp(-4*x^2)'\nboundary.all = 'open'";
    assert_near(&solve(&sandbox, cloud)["charge"], PI.sqrt() / 2.0, 1e-12);
    let ramp = solve(
        &sandbox,
        "cells = [5, 4]\nsize = [1, 3]\norigin = [7, -2]\ncentering = 'node'\nboundary.all.value = 'x + y'",
    );
    assert_near(&ramp["potential_min"], 5.0, 1e-12);
    assert_near(&ramp["potential_max"], 9.0, 1e-12);
    assert_near(&ramp["energy"], 3.0, 1e-12);
}

#[test]
fn a_written_field_is_the_slope_in_its_file_s_own_lengths() {
    let sandbox = Sandbox::new();
    solve(
        &sandbox,
        "cells = [4, 2, 2]\nlength_unit = 'nanometer'\nboundary.x.value = 'x'\nformats = ['dx', 'cube', 'vtk']",
    );
    for (potential, field) in
        [("potential.dx", "field_x.dx"), ("potential.cube", "field_x.cube"), ("potential.vti", "field.vti")]
    {
        let [potential, field] = [potential, field]
            .map(|name| Volume::open(&sandbox.path(&format!("case.out/final/{name}"))).unwrap());
        let slope =
            (potential.values.get(1) - potential.values.get(0)) / potential.placement.unwrap().spacing()[0];
        assert!((field.values.get(0) / slope + 1.0).abs() < 1e-12);
    }
}

#[test]
fn a_file_s_pbc_and_computed_charges_are_taken() {
    let (sandbox, coulomb) = (Sandbox::new(), -1.0 / (8.0 * PI));
    sandbox.write("a.xyz", pair("F F F"));
    assert_near(&solve(&sandbox, "spacing = 0.7\ncharges.file = 'a.xyz'")["energy"], coulomb, 1e-12);
    let initial = "spacing = 1\ncharges = { file = 'a.xyz', column = 'initial_charges' }";
    assert_near(&solve(&sandbox, initial)["energy"], 9.0 * coulomb, 1e-12);
    let crystal =
        solve(&sandbox, "spacing = 1\ncharges.file = 'a.xyz'\nboundary.all = 'periodic'")["energy"].take();
    assert!(crystal.as_f64().unwrap() < 1.05 * coulomb);

    // Neither the spacing nor the padding changes a period.
    sandbox.write("a.xyz", pair("T T T"));
    assert_near(
        &solve(&sandbox, "spacing = 0.7\ncharges.file = 'a.xyz'")["energy"],
        crystal.as_f64().unwrap(),
        1e-9,
    );
    sandbox.run("--force --set poisson.charges.padding=3").exits(2).tells("periodic lattice");
    sandbox.write("a.xyz", pair("T T F"));
    let slab = solve(&sandbox, "spacing = 1\ncharges = { file = 'a.xyz', padding = 4 }");
    assert_eq!(slab["cells"], serde_json::json!([6, 6, 10]));
    assert!(sandbox.text("case.out/case.toml").contains("z = \"open\""));

    sandbox.write("a.xyz", pair("T T F").replace("initial_charges", "q"));
    sandbox.run("--force").exits(2).tells("poisson.charges.column");
}

#[test]
fn the_active_array_is_read_unless_another_is_named() {
    let sandbox = Sandbox::new();
    let image = |marks: &str| {
        let array = |name, value| {
            format!("<DataArray type='Float64' Name='{name}' format='ascii'>{value} {value}</DataArray>")
        };
        format!(
            "<VTKFile type='ImageData'><ImageData WholeExtent='0 1 0 0 0 0' Origin='0 0 0' Spacing='1 1 1'>\
             <PointData{marks}>{}{}</PointData></ImageData></VTKFile>",
            array("heat", 7),
            array("rho", 2)
        )
    };
    let legacy = "# vtk DataFile Version 3.0\na\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 2 1 1\nPOINT_DATA 2\n\
                  VECTORS flow double\n1 1 1 1 1 1\nFIELD FieldData 1\nheat 1 2 double\n7 7\n\
                  SCALARS rho double\nLOOKUP_TABLE default\n2 2\n";
    for file in [image(" Scalars='rho'"), legacy.into()] {
        sandbox.write("a", file);
        assert_eq!(solve(&sandbox, "source.file = 'a'")["charge"], 4.0);
        assert!(listed(&sandbox, "assumptions").contains("`rho` is read"));
        assert_eq!(solve(&sandbox, "source = { file = 'a', array = 'heat' }")["charge"], 14.0);
        sandbox.pentad("run case.out/case.toml --out again --force").exits(0);
        assert_eq!(sandbox.summary("again")["poisson"]["charge"], 14.0);
        sandbox
            .run("--force --set poisson.source.array=cold")
            .exits(2)
            .tells("no array `cold`")
            .tells("heat");
    }
    sandbox.write("a", image(""));
    sandbox
        .run("--force --set poisson.source.array=")
        .exits(2)
        .tells("`heat`, `rho`, and none stands out")
        .tells("array = ");
}

#[test]
fn a_damaged_line_of_a_pqr_file_is_refused() {
    let sandbox = Sandbox::with_case("[poisson]\nspacing = 1\ncharges = { file = 'a.pqr', padding = 3 }");
    let atom = "ATOM 1 K ION 1 1.0 2.0 3.0 1.0 1.5";
    for damaged in [
        atom.replace("ATOM", "AT0M"),
        atom[5..].into(),
        "ATOM".into(),
        format!("{atom} 0.5"),
        format!("{atom} {atom}"),
    ] {
        sandbox.write("a.pqr", format!("REMARK 1\n{atom}\n{damaged}\nTER\nEND\n"));
        sandbox.run("").exits(2).tells("line 3");
    }
}

#[test]
fn an_infinite_result_is_null_with_its_reason() {
    let sandbox = Sandbox::new();
    for (table, reason) in [
        ("charges.points = [[0, 1, 1], [16, 1, -1]]", "lies on another"),
        ("charges.points = [[0, 1, 1]]\nboundary.x.value = 0", "lies on a wall"),
        ("boundary = { x.gradient = 0, y.value = 'sign(x - 8)' }", "jumps along x on y_min"),
        ("boundary = { all.value = 0, y_max.value = 1 }", "jumps where x_min meets y_max"),
    ] {
        assert!(solve(&sandbox, &format!("cells = [16, 16]\n{table}"))["energy"].is_null(), "{table}");
        assert!(listed(&sandbox, "warnings").contains(reason), "{table}");
    }
    let walls = &sandbox.summary("case.out")["poisson"]["walls"];
    assert!(walls["y_max"]["charge"].is_null());
    // The exact solution gives the sum of 8 / (nπ sinh nπ) over odd n.
    assert_near(&walls["y_min"]["charge"], -2f64.ln() / PI, 2e-3);
}

#[test]
fn what_was_not_said_is_listed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.pqr", "ATOM 1 K ION 1 1.0 2.0 3.0 1.0 1.5\n");
    solve(&sandbox, "spacing = 1\ncharges = { file = 'a.pqr', padding = 2 }");
    for assumption in [
        "periodic along x, y, z",
        "in angstrom",
        "permittivity is 1",
        "density -0.015625",
        "corner at -1, 0, 1",
    ] {
        assert!(listed(&sandbox, "assumptions").contains(assumption), "{assumption}");
    }
    solve(&sandbox, "cells = [4]\nsize = [1]\norigin = [0]\npermittivity = 2\nboundary.all.value = 0");
    assert_eq!(listed(&sandbox, "assumptions"), "[]");
}

/// Version 0.1 took this file's box for periodic.
#[test]
fn a_finished_folder_of_version_1_resumes_with_its_faces() {
    let sandbox = Sandbox::with_fixture("poisson-finished-1");
    let folder = sandbox.path("").canonicalize().unwrap();
    let record = sandbox.text("finished/case.toml").replace("FOLDER", folder.to_str().unwrap());
    sandbox.write("finished/case.toml", &record);
    let stored = sandbox.summary("finished")["poisson"].take();
    for _ in 0..2 {
        sandbox.run("--resume --out finished").exits(0);
        assert_eq!(sandbox.text("finished/case.toml"), record);
    }
    sandbox.pentad("run finished/case.toml --out again").exits(0);
    assert_near(
        &sandbox.summary("again")["poisson"]["grid_energy"],
        stored["energy"].as_f64().unwrap(),
        1e-13,
    );
    assert_near(
        &sandbox.summary("again")["poisson"]["potential_max"],
        stored["potential_max"].as_f64().unwrap(),
        1e-13,
    );
}

#[test]
fn charged_points_beside_a_wall_need_their_centering() {
    let sandbox =
        Sandbox::with_case("[poisson]\nsource = { file = 'rho.vtk' }\nboundary.all = { value = 0 }");
    let write = |data: &str, values: &str| {
        let head = "# vtk DataFile Version 2.0\nrho\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 5 1 1\nSPACING 0.25 1 1";
        sandbox.write(
            "rho.vtk",
            format!("{head}\n{data}\nSCALARS rho double\nLOOKUP_TABLE default\n{values}\n"),
        );
    };
    let charge = || sandbox.summary("case.out")["poisson"]["charge"].clone();
    write("POINT_DATA 5", "1 1 1 1 1");
    sandbox.run("").exits(2).tells("poisson.centering");
    sandbox.run("--set poisson.centering=node").exits(0);
    assert_eq!(charge(), 1.0);
    write("CELL_DATA 4", "1 1 1 1");
    sandbox.run("--force").exits(0);
    assert_eq!(charge(), 1.0);
    write("POINT_DATA 5", "0 1 1 1 0");
    sandbox.run("--force").exits(0).prints("assumed: poisson.centering");
}
