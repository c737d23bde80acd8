//! PQR, XYZ and tables of charges.

#![no_main]

use pentad_fuzz::{accepted, file};
use pentad_io::charges::Charges;
use pentad_io::text::Text;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(found) = accepted(Text::open(&file(bytes)).and_then(|text| Charges::parse(&text))) {
        assert!(!found.charges.is_empty() && (1..=3).contains(&found.dimensions));
        assert!(
            found
                .charges
                .iter()
                .flat_map(|one| one.position.into_iter().chain([one.charge]))
                .all(f64::is_finite)
        );
    }
});
