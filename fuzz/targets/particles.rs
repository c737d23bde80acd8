//! LAMMPS data and dump, XYZ, GSD and CSV, and the trajectory that a resumed run goes on with.

#![no_main]

use pentad_fuzz::{accepted, file};
use pentad_io::particles::{self, Format, Trajectory};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = file(bytes);
    for frame in accepted(particles::frames(&path)).into_iter().flatten().filter_map(accepted) {
        particles::check(&frame.configuration).unwrap();
    }
    for format in [Format::Dump, Format::Xyz, Format::Gsd] {
        if let Ok(Some(_)) = Trajectory::resume(&path, format, 100) {
            return;
        }
        assert!(std::fs::read(&path).unwrap() == bytes, "a file that is no trajectory was changed");
    }
});
