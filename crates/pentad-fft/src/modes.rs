//! The eigenfunctions of the Laplacian along one axis.

use crate::axis::{Axis, Centering, Ends, Wall};
use std::f64::consts::PI;

/// The least number from `least` on whose prime factors are 2, 3 and 5.
pub fn next_smooth(least: usize) -> usize {
    let powers =
        |base: usize| std::iter::successors(Some(1), move |&power| (power < least).then(|| power * base));
    let odd_parts = powers(3).flat_map(|threes| powers(5).map(move |fives| threes * fives));
    odd_parts.map(|odd| odd * least.div_ceil(odd).next_power_of_two()).min().unwrap_or(1)
}

/// Whether no prime factor of `length` is above `largest`.
pub fn is_smooth(length: usize, largest: usize) -> bool {
    let without = |mut rest: usize, factor: usize| {
        while rest.is_multiple_of(factor) {
            rest /= factor;
        }
        rest
    };
    (2..=largest).fold(length, without) == 1
}

/// The modes of an axis: cosines and sines, each made of two terms of one complex Fourier transform.
///
/// Without walls they are Hartley's, cos + sin, which serve because the multiplier is even.
#[derive(Clone, Copy, Debug)]
pub struct Modes {
    /// The axis.
    pub axis: Axis,
    /// Where its values lie.
    pub centering: Centering,
    /// The length of that Fourier transform.
    pub period: usize,
    /// Whether modes of opposite wave number lie side by side, as they do along the first axis.
    pub paired: bool,
    /// Whether the way back gives minus the derivative along this axis.
    pub differentiates: bool,
}

impl Modes {
    /// The modes along the axis that has this place among the three.
    pub fn new(axis: Axis, centering: Centering, index: usize, differentiates: bool) -> Self {
        let period = match (axis.ends, centering) {
            // The two farthest images may share a place if the kernel is even.
            (Ends::Open, _) => 2 * next_smooth(axis.points - usize::from(!differentiates)),
            (Ends::Walls(_), Centering::Node) => 2 * (axis.points - 1),
            _ => axis.points,
        };
        Self { axis, centering, period, paired: index == 0, differentiates }
    }

    /// Whether the axis has no walls.
    pub fn is_fourier(&self) -> bool {
        self.axis.wall(0).is_none()
    }

    /// Whether the axis has cells between walls, of which the odd ones enter the transform backwards.
    pub fn is_folded(&self) -> bool {
        !self.is_fourier() && self.centering == Centering::Cell
    }

    /// The places that the modes take along the array. Nodes of fixed value leave theirs unused.
    pub fn places(&self) -> usize {
        if self.is_fourier() { self.period } else { self.axis.points }
    }

    /// The whole waves in a period of the mode at a place, which between unlike walls end in a half.
    pub fn waves(&self, place: usize) -> f64 {
        let period = self.period;
        match self.axis.ends {
            // The highest sine takes the constant's place, so every mode lies where its Fourier term does.
            Ends::Walls([Wall::Value, Wall::Value]) if self.is_folded() => {
                if place == 0 {
                    period as f64
                } else {
                    place as f64
                }
            }
            Ends::Walls(walls) => {
                place as f64 + walls.iter().filter(|&&wall| wall == Wall::Value).count() as f64 / 2.0
            }
            _ => {
                let term = match place {
                    1 if self.paired => period.div_ceil(2),
                    _ if self.paired && place % 2 == 1 => period - place / 2,
                    _ if self.paired => place / 2,
                    _ => place,
                };
                term as f64 - if 2 * term > period { period as f64 } else { 0.0 }
            }
        }
    }

    /// The phase by which a mode of so many waves advances from one point to the next.
    pub fn angle(&self, waves: f64) -> f64 {
        match self.is_fourier() {
            true => 2.0 * PI * waves / self.period as f64,
            false => PI * waves / self.axis.intervals(self.centering) as f64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_smooth_number_is_the_next() {
        for least in 0..2000 {
            assert_eq!(Some(next_smooth(least)), (least.max(1)..).find(|&length| is_smooth(length, 5)));
        }
    }
}
