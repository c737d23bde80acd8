//! Thermal fluctuations, written once for every back end (Dünweg, Schiller and Ladd, Phys. Rev. E 76 (2007) 036704).
//!
//! In equilibrium each population varies independently by 3 kT ρ w. A collision at the rate ω keeps (1 − ω)² of that
//! variance, and the noise brings back the rest. All even modes but the mass share one rate, and all odd ones but the
//! momentum the other. So it suffices to draw for the even and the odd part of each pair, and to take out the mass and the momentum.

use crate::collision::{Site, add_signed, along, moments};
use crate::lattice::{C, MOST, for_pairs, shell};
use crate::settings::Lattice;
use pentad_core::number::{Float, Real, Word};
use pentad_core::random::Key;

/// The numbers in [`Amplitudes`].
pub const AMPLITUDES: usize = 8;
const ODD: usize = 4;

/// A random number is a byte, less its mean. Only its variance matters to equilibrium, and a velocity is the sum of very many.
pub const BYTE_MEAN: f64 = 127.5;
const BYTE_VARIANCE: f64 = (256.0 * 256.0 - 1.0) / 12.0;

/// The bytes of one draw of Philox.
pub const BYTES_PER_DRAW: usize = 16;

/// The bits of each of the two parts of a step's number, which `f32` holds exactly.
pub const STEP_BITS: i32 = 24;

/// The noise of a fluid.
#[derive(Clone, Copy, Debug)]
pub struct Noise {
    /// kT in lattice units.
    pub temperature: f64,
    /// The key of its random numbers.
    pub key: Key,
}

/// For each shell, the factor from a random number to the even part of a pair at unit density. Then those of the odd part.
pub type Amplitudes<R> = [R; AMPLITUDES];

impl Noise {
    /// The amplitudes at these rates of the even and the odd modes, where the reference density is `unit`.
    pub fn amplitudes<T: Float>(&self, lattice: Lattice, rates: [f64; 2], unit: f64) -> Amplitudes<T> {
        let mut amplitudes = [T::default(); AMPLITUDES];
        for q in 0..lattice.velocities() {
            let variance = 3.0 * self.temperature * unit * lattice.weight(q) / if q == 0 { 1.0 } else { 2.0 };
            for (first, rate) in [0, ODD].into_iter().zip(rates) {
                amplitudes[first + shell(q)] =
                    T::from_f64((variance * rate * (2.0 - rate) / BYTE_VARIANCE).sqrt());
            }
        }
        amplitudes
    }

    /// The random numbers of a global cell, in the step whose number has these two parts.
    pub fn numbers<T: Float>(&self, cell: [usize; 3], step: [T; 2]) -> [T; MOST] {
        let [x, y, z] = cell.map(|index| index as u32);
        let step = step.map(|part| part.to_f64() as u32);
        let words = [0, 1].map(|draw| self.key.draw(counter(x, [y, z], step, draw)));
        std::array::from_fn(|q| {
            T::from_f64(f64::from(words.as_flattened()[q / 4] >> (8 * (q % 4)) & 255) - BYTE_MEAN)
        })
    }
}

/// Philox's counter for one of a cell's draws. Indices have 24 bits, so the bytes of z fill those that the others leave.
#[inline(always)]
pub fn counter<W: Word>(x: W, [y, z]: [u32; 2], step: [u32; 2], draw: u32) -> [W; 4] {
    [
        x | x.word(z << 24),
        x.word(y | z >> 8 << 24),
        x.word(step[0] | z >> 16 << 24),
        x.word(step[1] | draw << 24),
    ]
}

/// Adds noise to a cell that has just collided. Its mass and its momentum stay.
#[inline(always)]
pub fn fluctuate<R: Real>(
    lattice: Lattice,
    unit: f64,
    amplitudes: &Amplitudes<R>,
    random: &[R; MOST],
    f: &mut impl Site<R>,
) {
    let excess = moments(lattice, f).0;
    let root = (excess.lit(unit) + excess).sqrt();
    // Half of the mass and of the momentum that the draws would bring.
    let (mut mass, mut j) = (excess.lit(0.5) * amplitudes[0] * random[0], [None; 3]);
    for_pairs!(q in lattice {
        let odd = amplitudes[ODD + shell(q)] * random[q + 1];
        mass = amplitudes[shell(q)].mul_add(random[q], mass);
        j[0] = add_signed(j[0], C[q][0], odd);
        j[1] = add_signed(j[1], C[q][1], odd);
        j[2] = add_signed(j[2], C[q][2], odd);
    });
    let zero = excess.lit(0.0);
    let j = [j[0].unwrap_or(zero), j[1].unwrap_or(zero), j[2].unwrap_or(zero)];
    let at_rest = amplitudes[0].mul_add(random[0], zero.lit(-2.0 * lattice.weight(0)) * mass);
    f.put(0, root.mul_add(at_rest, f.get(0)));
    for_pairs!(q in lattice {
        let (a, b) = (f.get(q), f.get(q + 1));
        let even = amplitudes[shell(q)].mul_add(random[q], zero.lit(-2.0 * lattice.weight(q)) * mass);
        let odd = zero.lit(-6.0 * lattice.weight(q)).mul_add(along(q, j), amplitudes[ODD + shell(q)] * random[q + 1]);
        f.put(q, root.mul_add(even + odd, a));
        f.put(q + 1, root.mul_add(even - odd, b));
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use pentad_core::random::Purpose;

    /// The noise is linear in its numbers, so its covariance is a sum over their unit vectors.
    #[test]
    fn the_noise_has_the_covariance_that_the_collision_takes_away() {
        let noise = Noise { temperature: 2e-4, key: Key::new(0, Purpose::FluidNoise, [0; 3]) };
        for lattice in [Lattice::D2Q9, Lattice::D3Q19, Lattice::D3Q27] {
            let (all, rates) = (|| 0..lattice.velocities(), [1.7, 0.6]);
            let response = |number: usize| {
                let (mut f, random) = ([0.0; MOST], std::array::from_fn(|q| f64::from(q == number)));
                fluctuate(lattice, 1.0, &noise.amplitudes(lattice, rates, 1.0), &random, &mut f);
                f
            };
            let responses = Vec::from_iter(all().map(response));
            for (p, q) in all().flat_map(|p| all().map(move |q| (p, q))) {
                let [same, opposite] = [p == q, p == crate::lattice::opposite(q)].map(f64::from);
                let product = (0..3).map(|axis| f64::from(C[p][axis] * C[q][axis])).sum::<f64>();
                let even = (same + opposite) / 2.0 - lattice.weight(q);
                let odd = (same - opposite) / 2.0 - 3.0 * lattice.weight(q) * product;
                let lost = rates.map(|rate| 1.0 - (1.0 - rate) * (1.0 - rate));
                let expected = 6e-4 * lattice.weight(p) * (lost[0] * even + lost[1] * odd);
                let found = BYTE_VARIANCE * responses.iter().map(|f| f[p] * f[q]).sum::<f64>();
                assert!((found - expected).abs() < 1e-18, "{lattice:?} {p} {q}: {found} {expected}");
            }
        }
    }
}
