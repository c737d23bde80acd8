//! Seeded damage to files.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[derive(Clone, Debug)]
pub enum Damage {
    Cut(Index),
    Byte(Index, u8),
    /// Overwrites eight bytes at a multiple of four.
    Word(Index, u64),
    /// Replaces the characters up to the next blank.
    Text(Index, &'static str),
    DropLine(Index),
}

pub fn damages() -> impl Strategy<Value = Vec<Damage>> {
    let words = [0, 1, 2, 1 << 31, u32::MAX.into(), 1 << 56, 1 << 63, u64::MAX];
    let texts = [
        "",
        "0",
        "-1",
        "1e15",
        "99999999999999999999",
        "1e308",
        "-1e308",
        "nan",
        "é",
        "\"",
        "=",
        "#",
        "\n",
        ":",
    ];
    let damage = prop_oneof![
        1 => any::<Index>().prop_map(Damage::Cut),
        3 => (any::<Index>(), any::<u8>()).prop_map(|(at, byte)| Damage::Byte(at, byte)),
        2 => (any::<Index>(), prop::sample::select(words.to_vec())).prop_map(|(at, word)| Damage::Word(at, word)),
        5 => (any::<Index>(), prop::sample::select(texts.to_vec())).prop_map(|(at, text)| Damage::Text(at, text)),
        2 => any::<Index>().prop_map(Damage::DropLine),
    ];
    prop::collection::vec(damage, 1..4)
}

/// The bytes with all this damage among the first `reach` of them.
pub fn mangled(bytes: &[u8], reach: usize, damages: &[Damage]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for damage in damages {
        let place = |at: &Index| at.index(bytes.len().min(reach) + 1);
        let until = |start: usize, ends: &[u8]| {
            start..start + bytes[start..].iter().take_while(|byte| !ends.contains(byte)).count()
        };
        let over = |start: usize, length: usize| start..bytes.len().min(start + length);
        let (span, new) = match damage {
            Damage::Cut(at) => (place(at)..bytes.len(), Vec::new()),
            Damage::Byte(at, byte) => (over(place(at), 1), vec![*byte]),
            Damage::Word(at, word) => (over(place(at) / 4 * 4, 8), word.to_le_bytes().into()),
            Damage::Text(at, text) => (until(place(at), b" \n<"), text.as_bytes().into()),
            Damage::DropLine(at) => (until(place(at), b"\n"), Vec::new()),
        };
        bytes.splice(span, new);
    }
    bytes
}
