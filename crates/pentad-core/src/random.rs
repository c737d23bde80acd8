//! Random numbers with addresses: Philox4x32-10 of Salmon, Moraes, Dror and Shaw (SC11).
//!
//! A [`Key`] comes from the seed and a [`Purpose`]. It turns each counter of four words, which holds
//! the step and the place of a draw, into four random words.

use crate::cuda_struct;
use crate::gpu::CudaStruct;
use crate::number::{Lanes, Real, Tape, Word, WordTape, Words, elementary};
use fearless_simd::Simd;

const ROUNDS: usize = 10;
const MULTIPLIERS: [u32; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// What numbers are drawn for. The values are part of every seed's results and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A random first state of spins.
    SpinStart = 1,
    /// The signs of a glass's bonds.
    SpinBonds = 2,
    /// Flips of single spins, and the growth and flips of clusters.
    SpinUpdate = 3,
    /// Swaps between temperatures.
    SpinSwap = 4,
    /// The types of particles on a lattice.
    ParticleTypes = 16,
    /// The first velocities of particles.
    ParticleStart = 17,
    /// The kicks of Langevin dynamics.
    Langevin = 18,
    /// The kinetic energies of Bussi's thermostat.
    Bussi = 19,
    /// The barostat's changes of volume.
    Barostat = 20,
    /// Random gauge links.
    GaugeLinks = 32,
    /// Quark vectors of Gaussian noise.
    QuarkVectors = 33,
    /// The random walls of a pion.
    PionWalls = 34,
    /// The noise vectors of the chiral condensate.
    Condensate = 35,
    /// The thermal noise of the fluid.
    FluidNoise = 48,
    /// The noise of the friction between particles and a fluid.
    Friction = 64,
}

cuda_struct! {
    /// The two key words of each round.
    #[derive(PartialEq, Eq)]
    pub struct Key {
        words: [[u32; 2]; ROUNDS],
    }
}

impl Key {
    /// The key of a purpose. `subject` tells apart the things of one run that count alike.
    pub fn new(seed: u64, purpose: Purpose, subject: [u32; 3]) -> Self {
        let counter = [purpose as u32, subject[0], subject[1], subject[2]];
        let [first, second, ..] = Self::from_words([seed as u32, (seed >> 32) as u32]).draw(counter);
        Self::from_words([first, second])
    }

    fn from_words(words: [u32; 2]) -> Self {
        let of_round =
            |round| [0, 1].map(|half| words[half].wrapping_add(KEY_STEPS[half].wrapping_mul(round as u32)));
        Self { words: std::array::from_fn(of_round) }
    }

    /// The four random words at a counter.
    #[inline(always)]
    pub fn draw<W: Word>(&self, counter: [W; 4]) -> [W; 4] {
        // A loop over vectors is not unrolled, and would then redo what the counters of a batch share.
        let early = self.two_rounds(2, self.two_rounds(0, counter));
        self.two_rounds(8, self.two_rounds(6, self.two_rounds(4, early)))
    }

    #[inline(always)]
    fn two_rounds<W: Word>(&self, first: usize, counter: [W; 4]) -> [W; 4] {
        let ([a, b], [c, d], kind) = (self.words[first], self.words[first + 1], counter[0]);
        round(round(counter, [kind.word(a), kind.word(b)]), [kind.word(c), kind.word(d)])
    }
}

#[inline(always)]
fn round<W: Word>([a, b, c, d]: [W; 4], key: [W; 2]) -> [W; 4] {
    let ([high_a, low_a], [high_c, low_c]) = (a.mul_wide(MULTIPLIERS[0]), c.mul_wide(MULTIPLIERS[1]));
    [high_c ^ b ^ key[0], low_c, high_a ^ d ^ key[1], low_a]
}

/// Three normal deviates from the values of four random words, by the Box–Muller method.
#[inline(always)]
pub fn normals<R: Real>([a, b, c, d]: [R; 4]) -> [R; 3] {
    let (first, second) = (radius(a), radius(c));
    let turn = a.lit(std::f64::consts::TAU / WORDS);
    let ((sine, cosine), (third, _)) = (elementary::sin_cos(b * turn), elementary::sin_cos(d * turn));
    [first * cosine, first * sine, second * third]
}

/// The number of different words.
const WORDS: f64 = 4_294_967_296.0;

#[inline(always)]
fn radius<R: Real>(word: R) -> R {
    (elementary::ln((word + word.lit(0.5)) * word.lit(1.0 / WORDS)) * word.lit(-2.0)).sqrt()
}

/// The counter of the draw for a particle or another subject at a step.
pub fn counter(subject: u32, step: u64) -> [u32; 4] {
    [subject, step as u32, (step >> 32) as u32, 0]
}

/// [`normals`] for a vector of draws.
#[inline(always)]
pub fn normal_lanes<S: Simd>(simd: S, [a, b, c, d]: [Words<S>; 4]) -> [Lanes<f32, S>; 3] {
    normals([value_of(simd, a), value_of(simd, b), value_of(simd, c), value_of(simd, d)])
}

/// The nearest `f32` of each word.
#[inline(always)]
fn value_of<S: Simd>(simd: S, words: Words<S>) -> Lanes<f32, S> {
    let (mut stored, mut values) = ([0; 16], [0.0; 16]);
    words.store(&mut stored);
    for lane in 0..Words::<S>::LEN {
        values[lane] = stored[lane] as f32;
    }
    Lanes::load(simd, &values)
}

/// CUDA's `normals(words, out)`, which is [`normals`] in `f32`.
pub fn cuda_normals() -> String {
    let tape = Tape::<f32>::default();
    let [x, y, z] = normals([0, 1, 2, 3].map(|index| tape.number(format_args!("float(words[{index}])"))));
    tape.statement(format_args!("out[0] = {x}, out[1] = {y}, out[2] = {z}"));
    tape.function("void normals(const unsigned* words, float* out)")
}

/// CUDA's `Key`, which takes a [`Key`] as an argument, and `draw(key, c0, c1, c2, c3, out)`.
pub fn cuda_source() -> String {
    let tape = WordTape::default();
    let mut counter = [0, 1, 2, 3].map(|index| tape.value(format_args!("c{index}")));
    for index in 0..ROUNDS {
        counter = round(counter, [0, 1].map(|half| tape.value(format_args!("key.words[{index}][{half}]"))));
    }
    for (index, word) in counter.iter().enumerate() {
        tape.statement(format_args!("out[{index}] = {word}"));
    }
    let signature =
        "void draw(const Key& key, unsigned c0, unsigned c1, unsigned c2, unsigned c3, unsigned* out)";
    Key::declaration() + &tape.function(signature)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::{Backend, Device};

    #[test]
    fn the_known_answers_of_random123_come_out() {
        let answer = |key, counter: [u32; 4]| Key::from_words(key).draw(counter);
        assert_eq!(answer([0; 2], [0; 4]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        assert_eq!(answer([!0; 2], [!0; 4]), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
        assert_eq!(
            answer([0xa409_3822, 0x299f_31d0], [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344]),
            [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]
        );
    }

    #[test]
    fn every_lane_draws_what_a_scalar_does() {
        let key = Key::new(7, Purpose::SpinUpdate, [1, 2, 3]);
        let places: [u32; 16] = std::array::from_fn(|lane| 0x9000_0001_u32.wrapping_mul(lane as u32));
        for cpu in Backend::open(Device::Cpu, Some(1)).unwrap().cpu.levels() {
            let mut drawn = [[0; 16]; 4];
            crate::with_simd!(cpu.level, simd => {
                let place = Words::load(simd, &places);
                let words = key.draw([place, place.word(5), !place, place.word(9)]);
                words.iter().zip(&mut drawn).for_each(|(word, lanes)| word.store(lanes));
            });
            for (lane, &place) in places[..4].iter().enumerate() {
                assert_eq!(drawn.map(|lanes| lanes[lane]), key.draw([place, 5, !place, 9]));
            }
        }
    }
}
