//! Random numbers that the host draws.

use pentad_core::number::elementary::{cos, ln};
use pentad_core::random::{self, Key, Purpose};

/// The random numbers of one step, one after another.
pub struct Draws {
    key: Key,
    step: u64,
    taken: u32,
}

impl Draws {
    pub fn new(seed: u64, purpose: Purpose, step: u64) -> Self {
        Self { key: Key::new(seed, purpose, [0; 3]), step, taken: 0 }
    }

    /// A number between 0 and 1.
    pub fn uniform(&mut self) -> f64 {
        self.taken += 1;
        let [high, low, ..] = self.key.draw(random::counter(self.taken, self.step));
        ((u64::from(high) << 20 | u64::from(low >> 12)) as f64 + 0.5) / (1_u64 << 52) as f64
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * ln(self.uniform())).sqrt() * cos(std::f64::consts::TAU * self.uniform())
    }

    /// The sum of the squares of so many normal deviates, from Marsaglia and Tsang's gamma deviates.
    pub fn chi_squared(&mut self, terms: f64) -> f64 {
        if terms < 2.0 {
            return terms * self.normal().powi(2);
        }
        let d = terms / 2.0 - 1.0 / 3.0;
        loop {
            let x = self.normal();
            let v = (1.0 + x / (9.0 * d).sqrt()).powi(3);
            if v > 0.0 && ln(self.uniform()) < 0.5 * x * x + d * (1.0 - v + ln(v)) {
                return 2.0 * d * v;
            }
        }
    }
}
