//! MILC, NERSC, ILDG and complex `.npy`.

#![no_main]

use pentad_fuzz::{accepted, file};
use pentad_io::gauge::GaugeFile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(field) = accepted(GaugeFile::open(&file(bytes))) {
        assert!((1..bytes.len()).contains(&field.sites()));
        accepted(field.verify().and_then(|survey| field.require_unitary(&survey)));
    }
});
