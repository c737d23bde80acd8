//! STL and OBJ files, and the bodies that they make.

#![no_main]

const CASE: &str = "run.steps = 1
    [fluid]
    lattice = 'D3Q19'
    cells = [6, 6, 6]
    viscosity = 0.1
    bodies.part.shape.mesh.length = 4";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pentad_fuzz::check_case(
    CASE,
    "fluid.bodies.part.shape.mesh.file",
    bytes
));
