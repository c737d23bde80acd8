//! Time averages of the flow in each cell, and the sums of the products of the velocity's deviations from them.
//!
//! Samples are joined by the formula of Chan, Golub and LeVeque, Am. Stat. 37 (1983) 242, which takes no difference of large sums.
//! A [`BATCH`] of them is gathered in the run's precision, and then joins the earlier ones in 64 bits. So the error does not
//! grow with the length of the run, and most samples move only half as many bytes.

use crate::lattice::Lattice;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::device_array::DeviceArray;
use pentad_core::number::{Float, Real};

/// The samples that are gathered in the run's precision.
pub const BATCH: u64 = 32;

/// The most moments of a cell.
pub const MOMENTS: usize = 10;

/// The cells to which a row is padded.
const PAD: usize = 32;

/// The case's axes of each component of a symmetric tensor, in ParaView's order.
#[inline(always)]
pub const fn pairs(lattice: Lattice) -> &'static [[usize; 2]] {
    match lattice.dimensions() {
        2 => &[[0, 0], [1, 1], [0, 1]],
        _ => &[[0, 0], [1, 1], [2, 2], [0, 1], [1, 2], [0, 2]],
    }
}

/// The moments of a cell: the density's mean excess, the mean velocity on the case's axes, and a sum for each of the [`pairs`].
#[inline(always)]
pub const fn moments(lattice: Lattice) -> usize {
    1 + lattice.dimensions() + pairs(lattice).len()
}

/// The moments of one sample of the [`flow`](crate::collision::flow).
#[inline(always)]
pub fn of_sample<R: Real>(lattice: Lattice, flow: [R; 4]) -> [R; MOMENTS] {
    let mut sample = [flow[0].lit(0.0); MOMENTS];
    sample[0] = flow[0];
    for (component, axis) in lattice.axes().iter().enumerate() {
        sample[1 + component] = flow[1 + axis];
    }
    sample
}

/// The factors with which the moments of so many samples [`join`] those of so many `more`.
pub fn weights<T: Float>(samples: u64, more: u64) -> [T; 2] {
    let share = more as f64 / (samples + more) as f64;
    [share, samples as f64 * share].map(T::from_f64)
}

/// Makes a cell's moments those of more samples.
#[inline(always)]
pub fn join<R: Real>(lattice: Lattice, [share, spread]: [R; 2], own: &mut [R; MOMENTS], more: &[R; MOMENTS]) {
    let (means, mut change) = (1 + lattice.dimensions(), [share; 4]);
    for part in 0..means {
        change[part] = more[part] - own[part];
        own[part] = own[part] + share * change[part];
    }
    for (index, [a, b]) in pairs(lattice).iter().enumerate() {
        own[means + index] =
            own[means + index] + more[means + index] + spread * change[1 + a] * change[1 + b];
    }
}

/// The moments of a rank's cells, on its device, in the order [z][y][moment][x]. Those of solids and halos mean nothing.
pub struct Averages<T> {
    /// Those of the samples since the last whole batch.
    pub recent: DeviceArray<T>,
    /// Those of all whole batches.
    pub earlier: DeviceArray<f64>,
    /// The number of all samples.
    pub samples: u64,
    /// The length of a padded row.
    pub pitch: usize,
}

/// The elements of each array of a block.
fn len(lattice: Lattice, [nx, ny, nz]: [usize; 3]) -> usize {
    nx.next_multiple_of(PAD) * moments(lattice) * ny * nz
}

/// The bytes of both arrays of a block, if the run's numbers have so many.
pub fn memory(lattice: Lattice, size: [usize; 3], precision: usize) -> u64 {
    len(lattice, size) as u64 * (precision + size_of::<f64>()) as u64
}

impl<T: Float> Averages<T> {
    /// Those of no samples.
    pub fn new(backend: &Backend, lattice: Lattice, size: [usize; 3]) -> Result<Self> {
        Ok(Self {
            recent: DeviceArray::zeros(backend, len(lattice, size))?,
            earlier: DeviceArray::zeros(backend, len(lattice, size))?,
            samples: 0,
            pitch: size[0].next_multiple_of(PAD),
        })
    }

    /// Counts a sample. Gives the [`weights`] with which it joins the recent ones and, if it ends a batch, those with which
    /// that joins the earlier ones. The recent moments must then be cleared.
    pub fn count_sample(&mut self) -> ([T; 2], Option<[f64; 2]>) {
        let recent = weights(self.samples % BATCH, 1);
        self.samples += 1;
        (recent, self.samples.is_multiple_of(BATCH).then(|| weights(self.samples - BATCH, BATCH)))
    }
}

#[test]
fn millions_of_samples_in_f32_lose_nothing_but_rounding() {
    let (lattice, count) = (Lattice::D2Q9, BATCH << 17);
    // The fluctuations are a thousandth of the stream, and the stream drifts.
    let speed = |n: u64| (0.1 + 1e-4 * (0.37 * n as f64).sin() + 1e-4 * n as f64 / count as f64) as f32;
    let (mut recent, mut earlier) = ([0.0_f32; MOMENTS], [0.0; MOMENTS]);
    for n in 0..count {
        join(
            lattice,
            weights(n % BATCH, 1),
            &mut recent,
            &of_sample(lattice, [0.0, speed(n), 0.0, -speed(n)]),
        );
        if (n + 1) % BATCH == 0 {
            let batch = std::mem::take(&mut recent).map(f64::from);
            join(lattice, weights(n + 1 - BATCH, BATCH), &mut earlier, &batch);
        }
    }
    let mean = (0..count).map(|n| f64::from(speed(n))).sum::<f64>() / count as f64;
    let squares: f64 = (0..count).map(|n| (f64::from(speed(n)) - mean).powi(2)).sum();
    assert!((earlier[1] / mean - 1.0).abs() < f64::from(f32::EPSILON) / 2.0, "{} {mean}", earlier[1]);
    assert!((earlier[3] / squares - 1.0).abs() < 1e-5, "{} {squares}", earlier[3]);
    assert_eq!([earlier[4], earlier[5]], [earlier[3], -earlier[3]]);
}
