//! The manifest of a checkpoint with the one array `a`, of 2 × 2 bytes. A checksum of zeros is made right.

#![no_main]

#[allow(dead_code, reason = "only the digits are needed")]
#[path = "../../crates/pentad-io/src/checkpoint/checksum.rs"]
mod checksum;

use pentad_core::array::{ArrayInfo, ElementType, Elements, Source};
use pentad_core::communicator::Communicator;
use pentad_fuzz::{accepted, file, folder};
use pentad_io::checkpoint::{self, Checkpoint};

fn save() {
    let arrays = [ArrayInfo { name: "a".into(), shape: vec![2, 2], element: ElementType::U8 }];
    let ranks = Communicator::default();
    checkpoint::save(&folder(), &ranks, &0, &arrays, &mut |_, sink| sink(0, Elements::U8(&[1, 2, 3, 4])))
        .unwrap();
}

libfuzzer_sys::fuzz_target!(init: save(), |text: &str| {
    let mut sum = checksum::Checksum::default();
    sum.add(0, Elements::U8(text.trim_end().as_bytes()));
    let manifest = text.replacen("0000000000000000", &sum.digits(), 1);
    let path = folder().join("manifest.json");
    std::fs::remove_file(&path).unwrap();
    std::fs::rename(file(manifest.as_bytes()), path).unwrap();

    let opened = accepted(Checkpoint::<serde_json::Value>::open(&folder(), &Communicator::default()));
    if let Some(Checkpoint { mut arrays, .. }) = opened.flatten().filter(|found| found.arrays.info("a").is_some()) {
        let mut values = [0.0; 4];
        arrays.read("a", 0, &mut values).unwrap();
        assert_eq!(values, [1.0, 2.0, 3.0, 4.0]);
    }
});
