//! A case file, up to its settings and the excerpt that an error shows. The files that it names are not opened.

#![no_main]

use pentad::{Case, ErrorKind, binding};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Case::from_file(pentad_fuzz::file(bytes)) {
        Err(error) => assert_eq!(error.kind(), ErrorKind::Input),
        Ok(case) => {
            if let Err(error) = binding::check(&case) {
                assert_eq!(error.kind(), ErrorKind::Input);
                assert!(error.key().and_then(|key| binding::origin(&case, key)).is_some(), "{error}");
            }
        }
    }
});
