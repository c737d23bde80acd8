//! The copy of the positions that forces are computed from: three coordinates and the type.
//!
//! In `f32` a coordinate is the low 32 bits of a fixed-point number, so differences are exact in any box.

use crate::space::{Space, axes};
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use pentad_core::expression::{Column, Expression};
use pentad_core::number::{Float, Lanes, Real};

/// The particles that are fetched, and searched, together.
pub const PAGE: usize = 16;

/// A cache line. A page of sites takes four in `f32` and eight in `f64`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [u32; PAGE]);

/// How positions become sites.
#[derive(Clone, Copy)]
pub struct Encoding {
    pub single: bool,
    pub space: Space,
    per_unit: [f64; 3],
}

impl Encoding {
    pub fn new(single: bool, space: Space) -> Self {
        Self { single, space, per_unit: space.unit.map(f64::recip) }
    }

    /// The lines of a page.
    pub fn lines(&self) -> usize {
        if self.single { 4 } else { 8 }
    }

    /// The low bits of a fixed-point coordinate.
    #[inline(always)]
    pub fn fixed(&self, axis: usize, coordinate: f64) -> u32 {
        // The last place of 1.5 × 2⁵² is 1, so adding it leaves the rounded number in the low bits.
        (coordinate * self.per_unit[axis] + 6_755_399_441_055_744.0).to_bits() as u32
    }

    #[inline(always)]
    pub fn write(&self, sites: &mut [Line], index: usize, position: [f64; 3], kind: u32) {
        if self.single {
            let [x, y, z] = axes(|axis| self.fixed(axis, position[axis]));
            bytemuck::cast_slice_mut(sites)[index] = [x, y, z, kind];
        } else {
            let [x, y, z] = position;
            bytemuck::cast_slice_mut(sites)[index] = [x, y, z, f64::from_bits(kind.into())];
        }
    }

    /// Site `a` minus the nearest image of site `b`.
    #[inline(always)]
    pub fn separation(&self, sites: &[Line], a: usize, b: usize) -> [f64; 3] {
        if self.single {
            let sites: &[[i32; 4]] = bytemuck::cast_slice(sites);
            axes(|axis| f64::from(sites[a][axis].wrapping_sub(sites[b][axis])) * self.space.unit[axis])
        } else {
            let sites: &[[f64; 4]] = bytemuck::cast_slice(sites);
            self.space.separation(axes(|axis| sites[a][axis]), axes(|axis| sites[b][axis]))
        }
    }
}

/// The type of a site's numbers.
pub trait Coordinate: Float {
    /// [`Expression::evaluate_many`] in this precision.
    const EVALUATE: fn(&Expression, &[Column<'_, Self>], &mut [Self]);

    /// What [`minus`](Self::minus) needs to know of an axis.
    fn metric(space: &Space, axis: usize, scale: f64) -> [f64; 3];

    /// The length from the nearest image of `b` to `a`.
    fn minus<S: Simd>(a: Lanes<Self, S>, b: Lanes<Self, S>, metric: &[f64; 3]) -> Lanes<Self, S>;

    /// The type in a site's fourth place.
    fn kind(self) -> u32;
}

impl Coordinate for f32 {
    const EVALUATE: fn(&Expression, &[Column<'_, Self>], &mut [Self]) = Expression::evaluate_many_in_f32;

    #[inline(always)]
    fn metric(space: &Space, axis: usize, scale: f64) -> [f64; 3] {
        [space.unit[axis] * scale, 0.0, 0.0]
    }

    #[inline(always)]
    fn minus<S: Simd>(a: Lanes<Self, S>, b: Lanes<Self, S>, metric: &[f64; 3]) -> Lanes<Self, S> {
        let (from, to): (S::i32s, S::i32s) = (b.0.bitcast(), a.0.bitcast());
        Lanes::<Self, S>((to - from).to_float()) * a.lit(metric[0])
    }

    #[inline(always)]
    fn kind(self) -> u32 {
        self.to_bits()
    }
}

impl Coordinate for f64 {
    const EVALUATE: fn(&Expression, &[Column<'_, Self>], &mut [Self]) = Expression::evaluate_many;

    #[inline(always)]
    fn metric(space: &Space, axis: usize, scale: f64) -> [f64; 3] {
        [scale, -space.period[axis], space.period[axis].recip()]
    }

    #[inline(always)]
    fn minus<S: Simd>(a: Lanes<Self, S>, b: Lanes<Self, S>, metric: &[f64; 3]) -> Lanes<Self, S> {
        let difference = a - b;
        (difference * a.lit(metric[2])).round_even().mul_add(a.lit(metric[1]), difference) * a.lit(metric[0])
    }

    #[inline(always)]
    fn kind(self) -> u32 {
        self.to_bits() as u32
    }
}
