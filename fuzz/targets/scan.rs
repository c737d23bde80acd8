//! The TIFF and PNG images of a scan.

#![no_main]

use pentad_fuzz::{accepted, file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(stack) = accepted(pentad_io::scan::open(&file(bytes))) {
        assert!(stack.shape().len() == 3 && !stack.is_empty());
        let mut values = vec![0.0; stack.len().min(1 << 12)];
        stack.read(stack.len() - values.len(), &mut values);
    }
});
