//! The multiplier on a group of lines along z.

use crate::Multiplier;
use crate::fourier::WIDEST;
use fearless_simd::Simd;
use pentad_core::number::{Float, Lanes, Real};

/// The factors on the modes of a group.
pub struct Factors<'a, T: Float, S: Simd> {
    simd: S,
    multiplier: &'a Multiplier<T>,
    start: [usize; 2],
    /// Each line's sum of its levels along x and y, if the function has levels.
    across: [Lanes<T, S>; 2],
}

#[inline(always)]
fn gathered<T: Float, S: Simd>(simd: S, values: impl Iterator<Item = T>) -> [Lanes<T, S>; 2] {
    let (lanes, mut numbers) = (Lanes::<T, S>::LEN, [T::default(); 2 * WIDEST]);
    numbers[..2 * lanes].iter_mut().zip(values).for_each(|(number, value)| *number = value);
    [Lanes::load(simd, &numbers), Lanes::load(simd, &numbers[lanes..])]
}

impl<'a, T: Float, S: Simd> Factors<'a, T, S> {
    /// Those of the group that starts at these places along x and y.
    #[inline(always)]
    pub fn new(simd: S, multiplier: &'a Multiplier<T>, [x, y]: [usize; 2]) -> Self {
        let across = match multiplier {
            Multiplier::Inverse { levels, .. } => {
                gathered(simd, levels[0][x..].iter().map(|&level| level + levels[1][y]))
            }
            Multiplier::Table { .. } => [Lanes::splat(simd, T::default()); 2],
        };
        Self { simd, multiplier, start: [x, y], across }
    }

    /// The factors on the real and the imaginary lines, at a place along z.
    #[inline(always)]
    pub fn at(&self, place: usize) -> [Lanes<T, S>; 2] {
        let &Self { simd, multiplier, start: [x, y], across } = self;
        match multiplier {
            Multiplier::Inverse { levels, scale } => {
                let (scale, zero) = (Lanes::splat(simd, *scale), Lanes::splat(simd, T::default()));
                let level = Lanes::splat(simd, levels[2][place]);
                let (re, im) = (across[0] + level, across[1] + level);
                [
                    Lanes::select(zero.less(re), scale / re, zero),
                    Lanes::select(zero.less(im), scale / im, zero),
                ]
            }
            Multiplier::Table { offsets, values } => {
                let row = &values[(offsets[2][place] + offsets[1][y]) as usize..];
                gathered(simd, offsets[0][x..].iter().map(|&x| row[x as usize]))
            }
        }
    }
}
