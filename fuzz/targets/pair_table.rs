//! A tabulated pair potential.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let case = "[particles]\nlattice = { fcc = { cells = [2, 2, 2], density = 0.1 } }\ntime_step = 0.001\npair = [{}]";
    pentad_fuzz::check_case(case, "particles.pair.0.table.file", bytes);
});
