//! A checksum that depends neither on how an array is cut into pieces nor on their order.

use pentad_core::Result;
use pentad_core::array::Elements;
use pentad_core::communicator::Communicator;

/// The wrapping sum, over all elements, of a mix of the element's index and its bits as an `f64`.
///
/// The mix is one-to-one, so a change in one element always shows. It guards against damage, not
/// against forgery, and costs one multiplication an element. It is part of the checkpoint format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checksum(u64);

impl Checksum {
    /// Adds the elements that start at index `offset` of the whole array.
    pub fn add(&mut self, offset: u64, piece: Elements<'_>) {
        match piece {
            Elements::U8(values) => self.add_values(offset, values),
            Elements::F32(values) => self.add_values(offset, values),
            Elements::F64(values) => self.add_values(offset, values),
        }
    }

    fn add_values<T: Copy + Into<f64>>(&mut self, offset: u64, values: &[T]) {
        /// 2⁶⁴ over the golden ratio, which is odd and spreads consecutive numbers evenly.
        const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
        let mut key = offset.wrapping_mul(GOLDEN);
        for &value in values {
            key = key.wrapping_add(GOLDEN);
            let word = value.into().to_bits() ^ key;
            let word = (word ^ (word >> 32)).wrapping_mul(GOLDEN);
            self.0 = self.0.wrapping_add(word ^ (word >> 29));
        }
    }

    /// Sixteen hexadecimal digits, of the elements that all these ranks have added.
    pub fn digits_of_all(self, ranks: &Communicator) -> Result<String> {
        let mut sum = [self.0];
        ranks.reduce(&mut sum, |_, a, b| a.wrapping_add(b)).map(|()| Self(sum[0]).digits())
    }

    /// Sixteen hexadecimal digits.
    pub fn digits(self) -> String {
        format!("{:016x}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn of(values: &[f32]) -> Checksum {
        let mut checksum = Checksum::default();
        checksum.add(0, Elements::F32(values));
        checksum
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_split_does_not_matter_but_the_values_and_their_places_do(
            values in prop::collection::vec(-1f32..1.0, 40),
            cut in 1usize..40,
            bit in 0..32,
        ) {
            let mut pieces = Checksum::default();
            pieces.add(cut as u64, Elements::F32(&values[cut..]));
            pieces.add(0, Elements::F32(&values[..cut]));
            prop_assert_eq!(pieces, of(&values));

            let mut flipped = values.clone();
            flipped[cut] = f32::from_bits(values[cut].to_bits() ^ (1u32 << bit));
            prop_assert_ne!(of(&flipped), pieces);

            let mut swapped = values.clone();
            swapped.swap(0, cut);
            prop_assert_eq!(of(&swapped) == pieces, swapped == values);
        }
    }
}
