//! `.npy`, `.npz`, PNG, VTK, cube and DX.

#![no_main]

use pentad_fuzz::{accepted, file};
use pentad_io::volume::Volume;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(volume) = accepted(Volume::open(&file(bytes))) {
        let mut values = vec![0.0; volume.values.len().min(1 << 12)];
        volume.values.read(volume.values.len() - values.len(), &mut values);
        accepted(volume.extents());
        let mut lengths = volume.placement.iter().flat_map(|place| [place.first, place.spacing()]).flatten();
        assert!(lengths.all(f64::is_finite));
    }
});
