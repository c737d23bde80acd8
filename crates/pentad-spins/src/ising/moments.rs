//! From a system's integer counts to the quantities that are averaged, and the rule for swaps.
//!
//! Both are formulas over [`Real`], so every device makes the same sums and the same swaps.

use crate::ensemble::{Energy, accepts, uniform};
use pentad_core::number::Real;
use pentad_core::number::elementary::{exp, max, min, sin_cos};

/// The quantity whose moments and correlation length tell of a transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The spin.
    Uniform,
    /// The spin, with its sign changed where x + y + z is odd.
    Staggered,
    /// The product with the spin of the next replica in the overlap group.
    Overlap,
}

/// The places in [`Moments`]. q is the order parameter.
pub mod moment {
    /// The energy per spin, and next to it its square.
    pub const E: usize = 0;
    /// The magnetisation per spin.
    pub const M: usize = 2;
    /// |m|, and next to it m² and m⁴.
    pub const ABS_M: usize = 3;
    /// Flips per spin and sweep.
    pub const ACCEPT: usize = 6;
    /// |q|, and next to it q² and q⁴.
    pub const ABS_Q: usize = 7;
    /// |q(k)|² at the smallest wave number along x.
    pub const WAVE: usize = 10;
}

/// The places among the observables that are made of them.
pub mod observable {
    pub const E: usize = 0;
    pub const C: usize = 1;
    pub const M: usize = 2;
    pub const ABS_M: usize = 3;
    pub const CHI: usize = 6;
    pub const BINDER: usize = 7;
    pub const XI: usize = 9;
}

/// The number of quantities that are averaged.
pub const MOMENTS: usize = 11;

/// The sums of one system's measurements.
pub type Moments = [f64; MOMENTS];

/// The places in a [`Tally`].
pub mod count {
    /// Bonds that cost energy.
    pub const BROKEN: usize = 0;
    /// Spins that point up.
    pub const UP: usize = 1;
    /// Flips in the sweep.
    pub const FLIPS: usize = 2;
    /// Sites at which the order parameter is 1, and next to it their sums of the scaled cos(2πx/L) and sine.
    pub const ORDERED: usize = 3;
}

/// The counts of one system at one time.
pub type Tally = [i64; 6];

/// The energy of a system with these counts.
pub fn energy(tally: &Tally) -> Energy {
    [count::BROKEN, count::UP].map(|count| 2.0 * tally[count] as f64)
}

/// The constants of a lattice that its moments depend on.
#[derive(Clone, Copy, Debug)]
pub struct Scales {
    /// The number of spins.
    pub sites: f64,
    /// The bonds for each spin.
    pub dimensions: f64,
    /// The integer that stands for 1 in the table of the wave.
    pub wave: f64,
}

impl Scales {
    /// The scales of a lattice. Up to 2¹⁸ spins, the wave's sums fit in 32 bits.
    pub fn new(sites: usize, dimensions: usize) -> Self {
        let bits = 30_u32.saturating_sub(sites.next_power_of_two().ilog2()).clamp(12, 20);
        Self { sites: sites as f64, dimensions: dimensions as f64, wave: f64::from(1 << bits) }
    }

    /// The scaled cosine and sine at each x, for even x and then for odd x, `width` of each.
    pub fn wave_table(&self, side: usize, width: usize) -> Vec<i32> {
        let angle = |x: usize| sin_cos(std::f64::consts::TAU * x as f64 / side as f64);
        let (sines, cosines): (Vec<_>, Vec<_>) = (0..side).map(angle).unzip();
        let waves = [cosines, sines].map(|wave| self.rounded(&wave));
        let entry = |index: usize| {
            let x = 2 * (index % width) + index / (2 * width);
            waves[index / width % 2].get(x).copied().unwrap_or(0)
        };
        (0..4 * width).map(entry).collect()
    }

    /// A period of a wave as integers that add up to 0, by the method of the largest remainder.
    ///
    /// [`moments`](Self::moments) needs that sum. The nearest integers have it only on an even side, where they cancel in
    /// pairs. On an odd one their sum would add a constant to the amplitude, however small that is.
    fn rounded(&self, wave: &[f64]) -> Vec<i32> {
        let mut entries = Vec::from_iter(wave.iter().map(|value| (self.wave * value).round() as i32));
        let excess: i64 = entries.iter().copied().map(i64::from).sum();
        let sign = excess.signum() as i32;
        let overshoot = |x: usize| f64::from(sign) * (f64::from(entries[x]) - self.wave * wave[x]);
        let mut order = Vec::from_iter(0..wave.len());
        order.sort_by(|&a, &b| overshoot(b).total_cmp(&overshoot(a)));
        order.into_iter().take(excess.unsigned_abs() as usize).for_each(|x| entries[x] -= sign);
        entries
    }

    /// The quantities of one measurement in this field.
    #[inline(always)]
    pub fn moments<R: Real>(&self, tally: [R; 6], field: R) -> [R; MOMENTS] {
        let [broken, up, flips, ordered, cos, sin] = tally;
        let (sites, per_site) = (field.lit(self.sites), field.lit(1.0 / self.sites));
        let (m, q) = ((up + up - sites) * per_site, (ordered + ordered - sites) * per_site);
        let e = (broken + broken - field.lit(self.dimensions * self.sites)) * per_site - field * m;
        // With b = (q + 1)/2 counted in place of q, the constant drops out of the wave, whose table adds up to 0.
        let amplitude = field.lit(2.0 / (self.wave * self.sites));
        let (cos, sin, m2, q2) = (cos * amplitude, sin * amplitude, m * m, q * q);
        [e, e * e, m, m.abs(), m2, m2 * m2, flips * per_site, q.abs(), q2, q2 * q2, cos * cos + sin * sin]
    }

    /// The mean of those quantities over a state and its reverse, by their Boltzmann weights. It has the same
    /// expectation in equilibrium, and it knows the rarer sign's share even if the run never takes that sign.
    #[inline(always)]
    pub fn with_reverse<R: Real>(&self, mut moments: [R; MOMENTS], field: R, beta: R) -> [R; MOMENTS] {
        let (e, m) = (moments[moment::E], moments[moment::M]);
        let (rise, one) = (field * (m + m), field.lit(1.0));
        let exponent = max(min(beta * rise * field.lit(self.sites), field.lit(700.0)), field.lit(-700.0));
        let weight = one / (one + exp(exponent));
        moments[moment::E] = e + weight * rise;
        moments[moment::E + 1] = e * e + weight * rise * (e + e + rise);
        moments[moment::M] = m - weight * (m + m);
        moments
    }

    /// Whether a lattice turns over: with probability min(1, exp(−2βhM)).
    #[inline(always)]
    pub fn reverses<R: Real>(&self, beta: R, up: R, field: R, random: [R; 2]) -> R::Mask {
        swaps(beta, beta.lit(0.0), up + up - beta.lit(self.sites), field, random)
    }

    /// H of a lattice.
    #[inline(always)]
    pub fn energy<R: Real>(&self, broken: R, up: R, field: R) -> R {
        broken + broken - field.lit(self.dimensions * self.sites) - field * (up + up - field.lit(self.sites))
    }
}

/// Whether two systems swap.
///
/// Each difference is the first system's value less the second's, and `random` is two random words.
#[inline(always)]
pub fn swaps<R: Real>(beta: R, broken: R, up: R, field: R, random: [R; 2]) -> R::Mask {
    accepts(uniform(random), beta * (beta.lit(2.0) * (broken - field * up)))
}

#[test]
fn a_uniform_lattice_has_no_wave() {
    for side in (2..70).chain([517, 1027, 1029, 1030]) {
        let (scales, width) = (Scales::new(side * 301, 2), side.div_ceil(2));
        let table = scales.wave_table(side, width);
        for (part, wave) in [f64::cos, f64::sin].into_iter().enumerate() {
            let entry = |x: usize| table[(2 * (x % 2) + part) * width + x / 2];
            assert_eq!((0..side).map(entry).sum::<i32>(), 0, "{side}");
            let exact = |x: usize| scales.wave * wave(std::f64::consts::TAU * x as f64 / side as f64);
            assert!((0..side).all(|x| (f64::from(entry(x)) - exact(x)).abs() < 1.0), "{side}");
        }
    }
}
