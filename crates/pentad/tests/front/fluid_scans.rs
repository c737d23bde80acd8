//! Scans of porous samples: their formats, their solid, mirroring and connectivity.

use crate::sandbox::Sandbox;
use pentad::fluid::{Axis, Scan, Voxel};
use pentad::{Device, Fluid, Lattice, Simulation};
use serde_json::json;
use std::io::Cursor;
use tiff::encoder::{TiffEncoder, colortype};

const NX: usize = 9;
const NY: usize = 6;
const NZ: usize = 12;

const CASE: &str = "run.steps = 4\n[fluid]\nlattice = 'D3Q19'\ncells = [9, 6, 12]\nomega = 1\nforce = [1e-6, 0, 0]\n\
                    bodies.rock.shape.scan.file = 'rock.tif'";

/// A channel along x, a pore that is cut off from it, and a staircase from the lowest slice to the highest.
fn is_solid([x, y, z]: [usize; 3]) -> bool {
    let is_stair = y == 4 && (x == 1 + z / 2 || x == 1 + z.div_ceil(2));
    !((y == 1 && (2..4).contains(&z)) || [x, y, z] == [5, 2, 9] || is_stair)
}

fn voxels<T: Copy>([pore, solid]: [T; 2]) -> Vec<T> {
    let cell = |index: usize| [index % NX, index / NX % NY, index / NX / NY];
    (0..NX * NY * NZ).map(|index| if is_solid(cell(index)) { solid } else { pore }).collect()
}

/// A slice with its top row first.
fn slice<T: Copy>(voxels: &[T], z: usize) -> Vec<T> {
    voxels[z * NX * NY..][..NX * NY].chunks(NX).rev().flatten().copied().collect()
}

fn tiff(pages: impl IntoIterator<Item = Vec<u16>>) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    for page in pages {
        encoder.write_image::<colortype::Gray16>(NX as u32, (page.len() / NX) as u32, &page).unwrap();
    }
    file.into_inner()
}

fn stack(voxels: &[u16]) -> Vec<u8> {
    tiff((0..NZ).map(|z| slice(voxels, z)))
}

fn png(depth: png::BitDepth, pixels: &[u16]) -> Vec<u8> {
    let bits = |eight: &[u16]| eight.iter().enumerate().map(|(x, &bit)| (bit as u8) << (7 - x)).sum();
    let bytes: Vec<u8> = match depth {
        png::BitDepth::One => pixels.chunks(NX).flat_map(|row| row.chunks(8).map(bits)).collect(),
        png::BitDepth::Eight => pixels.iter().map(|&value| value as u8).collect(),
        _ => pixels.iter().flat_map(|value| value.to_be_bytes()).collect(),
    };
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, NX as u32, (pixels.len() / NX) as u32);
    encoder.set_depth(depth);
    encoder.write_header().unwrap().write_image_data(&bytes).unwrap();
    file
}

/// The case, with the rock as `rock.tif` and as `slices/slice_N.png`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_case(CASE);
    sandbox.write("rock.tif", stack(&voxels([0, 1])));
    write_slices(&sandbox, "slices", "png", |z| png(png::BitDepth::Eight, &slice(&voxels([0, 1]), z)));
    sandbox
}

fn write_slices(sandbox: &Sandbox, folder: &str, extension: &str, file: impl Fn(usize) -> Vec<u8>) {
    std::fs::create_dir(sandbox.path(folder)).unwrap();
    (0..NZ).for_each(|z| sandbox.write(&format!("{folder}/slice_{}.{extension}", z + 1), file(z)));
}

fn scan(keys: &str) -> String {
    format!("--set 'fluid.bodies.rock.shape.scan={{ {keys} }}'")
}

#[test]
fn every_form_of_a_scan_gives_the_same_cells() {
    let sandbox = sandbox();
    let grey =
        Vec::from_iter(voxels([250u16, 300]).into_iter().zip(0..).map(|(value, index)| value + index % 50));
    sandbox.write("grey.tif", stack(&grey));
    sandbox.write("one-two.tif", stack(&voxels([1, 2])));
    sandbox.write("pores.tif", stack(&voxels([255, 0])));
    write_slices(&sandbox, "bits", "png", |z| png(png::BitDepth::One, &slice(&voxels([0, 1]), z)));
    write_slices(&sandbox, "deep", "PNG", |z| png(png::BitDepth::Sixteen, &slice(&grey, z)));
    write_slices(&sandbox, "tiffs", "tif", |z| tiff([slice(&grey, z)]));
    for stray in ["slices/scan.log", "slices/._slice_1.png", "tiffs/preview.tif"] {
        sandbox.write(stray, "not a slice");
    }
    sandbox.write("rock.raw", voxels([0u8, 1]));
    sandbox.write("grey.raw", Vec::from_iter(grey.iter().flat_map(|value| value.to_be_bytes())));
    for keys in [
        r#"file = "rock.tif""#,
        r#"file = "one-two.tif""#,
        r#"file = "pores.tif", label = 0"#,
        r#"file = "pores.tif", invert = true"#,
        r#"file = "grey.tif", threshold = 300"#,
        r#"file = "slices""#,
        r#"file = "bits/""#,
        r#"file = "deep", threshold = 300"#,
        r#"file = "tiffs/slice_*.tif", threshold = 300"#,
        r#"file = "rock.raw", raw = "u8""#,
        r#"file = "grey.raw", raw = "u16_be", threshold = 300"#,
    ] {
        sandbox.run(&format!("--out out --force {}", scan(keys))).exits(0);
        assert_eq!(sandbox.numbers("out/final/solid.npy"), voxels([0.0, 1.0]), "{keys}");
        let is_assumed = sandbox.summary("out")["run"]["assumptions"].to_string().contains("are solid");
        assert_eq!(is_assumed, !keys.contains("label") && !keys.contains("threshold"), "{keys}");
    }
}

#[test]
fn a_scan_that_could_be_misread_is_refused() {
    let sandbox = sandbox();
    let (rock, eight) = (voxels([0, 1]), png::BitDepth::Eight);
    sandbox.write("grey.tif", stack(&Vec::from_iter(0..rock.len() as u16)));
    sandbox.write("uneven.tif", tiff([slice(&rock, 0), vec![0; 2 * NX]]));
    sandbox.write("short.tif", tiff([slice(&rock, 0), slice(&rock, 1)]));
    sandbox.write("cut.tif", &stack(&rock)[..1000]);
    sandbox.write("rock.raw", voxels([0u8, 1]));
    write_slices(&sandbox, "uneven", "png", |z| png(eight, &slice(&rock, z)[..NX * (NY - z / 11)]));
    write_slices(&sandbox, "gap", "png", |z| png(eight, &slice(&rock, z)));
    std::fs::rename(sandbox.path("gap/slice_5.png"), sandbox.path("gap/slice_13.png")).unwrap();
    sandbox.write("slices/preview.png", png(eight, &slice(&rock, 0)));
    for (keys, words) in [
        (r#"file = "grey.tif""#, "values from 0 to 647"),
        (r#"file = "uneven.tif""#, "its page 2 has 9 × 2"),
        (r#"file = "uneven""#, "slice_12.png: it has 9 × 5"),
        (r#"file = "short.tif", mirror = ["z"]"#, "cells = [9, 6, 4]"),
        (r#"file = "cut.tif""#, "cut short"),
        (r#"file = "gap""#, "slice_4.png and slice_6.png have a gap"),
        (r#"file = "slices""#, "not slices of one numbered series"),
        (r#"file = "slices/*.tif""#, "no file matches"),
        (r#"file = "rock.raw""#, "raw = \"u8\""),
        (r#"file = "rock.raw", raw = "u16""#, "it has 648 bytes, but 9 × 6 × 12 voxels of 16 bits take 1296"),
        (r#"file = "rock.tif", raw = "u8""#, "leave out `raw`"),
        (r#"file = "rock.tif", threshold = 128"#, "leaves no solid: the scan has the values 0, 1"),
        (r#"file = "rock.tif", threshold = 1, label = 1"#, "remove one"),
        (r#"file = "rock.tif", mirror = ["x"]"#, "odd number"),
        (r#"file = "rock.tif", mirror = ["z", "z"]"#, "twice"),
    ] {
        sandbox.pentad(&format!("check case.toml {}", scan(keys))).exits(2).tells(words);
    }
}

#[test]
fn a_picture_of_zeros_and_ones_needs_its_label() {
    let sandbox = sandbox();
    sandbox.write(
        "case.toml",
        "run.steps = 1\n[fluid]\nlattice = 'D2Q9'\ncells = [9, 6]\nomega = 1\nbodies.rock.shape.scan.file = 'slices/slice_3.png'",
    );
    sandbox.run("").exits(2).tells("label = 1");
    sandbox.run("--out out --set fluid.bodies.rock.shape.scan.label=1").exits(0);
    assert_eq!(sandbox.numbers("out/final/solid.npy"), voxels([0.0, 1.0])[2 * NX * NY..][..NX * NY]);
    assert_eq!(sandbox.summary("out")["fluid"]["percolates"], json!([true, false]));
}

#[test]
fn only_pores_that_percolate_give_a_permeability() {
    let (sandbox, cells) = (sandbox(), (NX * NY * NZ) as f64);
    let run = |arguments: &str| {
        sandbox.run(&format!("--out out --force --set run.steps=600 {arguments}")).exits(0);
        sandbox.summary("out")
    };
    sandbox.pentad("check case.toml").exits(0).prints("0.027778 along x, none along y, none along z");
    let along = &run("")["fluid"];
    assert_eq!(along["percolates"], json!([true, false, false]));
    assert_eq!(along["connected_porosity"], json!([18.0 / cells, 0.0, 0.0]));
    assert!(along["permeability"].as_f64().unwrap() > 1e-3);

    // The staircase has 18 cells, and its ends do not meet until it is mirrored.
    let up = "--set 'fluid.force=[0, 0, 1e-6]'";
    let sealed = run(up);
    assert!(sealed["fluid"]["permeability"].is_null() && sealed["fluid"]["bodies"]["rock"]["cd"].is_null());
    let warnings = sealed["run"]["warnings"].to_string();
    assert!(warnings.matches("no pores percolate along z").count() == 1 && warnings.contains("mirror"));
    assert_eq!(sealed["fluid"]["porosity"], json!(37.0 / cells));
}

#[test]
fn a_mirrored_scan_is_periodic_in_toml_and_in_rust() {
    let sandbox = sandbox();
    let mut rock = voxels([0u8, 1]);
    sandbox.write("rock.raw", &rock);
    let keys = scan(r#"file = "rock.raw", raw = "u8", mirror = ["z"]"#);
    sandbox.run(&format!("--out out --set 'fluid.cells=[9, 6, 24]' {keys}")).exits(0);
    rock.extend(rock.clone().chunks(NX * NY).rev().flatten());
    assert_eq!(sandbox.numbers("out/final/solid.npy"), Vec::from_iter(rock.iter().copied().map(f64::from)));
    assert_eq!(sandbox.summary("out")["fluid"]["percolates"], json!([true, false, true]));

    let solid = |scan: Scan| {
        let fluid = Fluid::new(Lattice::D3Q19, [NX, NY, 2 * NZ]).omega(1.0).body("rock", scan);
        Simulation::new(fluid, Device::Cpu).unwrap().field("solid").unwrap()
    };
    assert_eq!(
        solid(Scan::new(sandbox.path("rock.raw")).raw(Voxel::U8).label(1.0).mirror([Axis::Z])),
        solid(Scan::new(pentad::Array::new([2 * NZ, NY, NX], rock).unwrap()))
    );
}

#[test]
fn periodic_faces_that_throttle_the_flow_are_warned_of() {
    let sandbox = Sandbox::with_case(
        "run.steps = 1\n[fluid]\nlattice = 'D2Q9'\ncells = [4, 9]\nomega = 1\nforce = [1e-6, 0]\n\
         bodies.rock.shape.scan = { file = 'rock.raw', raw = 'u8' }",
    );
    // A channel of four cells that climbs by one in each column.
    let is_solid = |index: usize| !(index % 4..index % 4 + 4).contains(&(index / 4));
    sandbox.write("rock.raw", Vec::from_iter((0..36).map(|index| u8::from(is_solid(index)))));
    let mirrored = r#"--set 'fluid.cells=[8, 9]' --set 'fluid.bodies.rock.shape.scan.mirror=["x"]'"#;
    for (arguments, warns) in [("", true), (mirrored, false)] {
        let ran = sandbox.pentad(&format!("check case.toml {arguments}")).exits(0);
        assert_eq!(ran.stderr.contains("do not match across the periodic faces along x"), warns);
    }
}

#[test]
fn a_scan_is_recorded_by_its_solid_voxels() {
    let sandbox = sandbox();
    sandbox.run("--out whole --set run.steps=8").exits(0);
    sandbox.run("--out parts").exits(0);
    let resume = |keys: &str| sandbox.run(&format!("--out parts --resume --set run.steps=8 {}", scan(keys)));
    let mut other = voxels([0, 1]);
    other[0] = 0;
    sandbox.write("rock.tif", stack(&other));
    resume(r#"file = "rock.tif""#).exits(2).tells("scan.file");
    resume(r#"file = "slices", threshold = 1"#).exits(0).tells("Resuming at step 4");
    assert_eq!(sandbox.numbers("whole/final/velocity.npy"), sandbox.numbers("parts/final/velocity.npy"));
}
