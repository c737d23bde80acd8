//! The bonds of a spin glass of 2 × 2 sites.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let case = "[spins]\nsites = [2, 2]\ntemperatures = [1]";
    pentad_fuzz::check_case(case, "spins.bonds.file", bytes);
});
