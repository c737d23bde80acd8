//! The Morse potential.

use super::{ClosedForm, Sample};
use crate::checks::Keys;
use crate::parameters::parameters;
use pentad_core::Result;
use pentad_core::number::{Real, elementary};

parameters! {
    /// An anharmonic well.
    Morse in Pair.morse {
        /// The depth D.
        depth: f64,
        /// The inverse width α.
        alpha: f64,
        /// The distance r₀ of the minimum.
        length: f64,
        /// The distance from which it is zero.
        cutoff: f64,
    }
}

impl ClosedForm for Morse {
    fn coefficients(&mut self, keys: &Keys) -> Result<(f64, [f64; 4])> {
        let depth = keys.not_negative("depth", self.depth)?;
        let alpha = keys.positive("alpha", self.alpha)?;
        let length = keys.positive("length", self.length)?;
        Ok((keys.positive("cutoff", self.cutoff)?, [depth, alpha, length, 2.0 * depth * alpha]))
    }

    /// With x = e^(−α(r − r₀)), U = D x (x − 2) and −U′ = 2Dα x (x − 1).
    #[inline(always)]
    fn evaluate<R: Real>(r2: R, [depth, alpha, length, strength]: [R; 4]) -> [R; 2] {
        let r = r2.sqrt();
        let x = elementary::exp(alpha * (length - r));
        [strength * x * (x - r.lit(1.0)) * r.reciprocal(), depth * x * (x - r.lit(2.0))]
    }

    fn samples() -> Vec<Sample> {
        let energy = |r: f64| 2.0 * ((1.0 - (-3.0 * (r - 1.1)).exp()).powi(2) - 1.0);
        vec![Sample::new("Morse", Self::new(2, 3, 1.1, 1.5), energy)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Arrays, Particles};
    use crate::validation::Trial;
    use pentad_core::backend::{Backend, Device};
    use pentad_core::solver::Precision::F64;
    use pentad_core::solver::Reporter;
    use pentad_io::array::Array;

    fn energy(r: f64) -> f64 {
        2.0 * ((1.0 - (-3.0 * (r - 1.1)).exp()).powi(2) - 1.0)
    }

    /// Two unit masses, let go from rest 1.3 apart.
    fn dimer() -> Particles {
        let position = Array::new([2, 3], vec![4.0, 4.0, 4.0, 4.0, 4.0, 5.3]).unwrap();
        Particles::from_arrays(Arrays::new(position), [10.0; 3])
            .time_step(1e-3)
            .pair(Morse::new(2, 3, 1.1, 3))
    }

    /// At the energy −εD, e^(α(r − r₀)) = (1 + √(1 − ε) cos ωt)/ε, with ω = α √(2εD/μ) for the reduced mass μ.
    fn assert_oscillates(backend: &Backend) {
        let (epsilon, steps) = (-energy(1.3) / 2.0, 200);
        let phase = 3.0 * (2.0 * epsilon * 2.0 / 0.5).sqrt() * 1e-3 * steps as f64;
        let distance = 1.1 + ((1.0 + (1.0 - epsilon).sqrt() * phase.cos()) / epsilon).ln() / 3.0;
        let mut trial = Trial::run(backend, &dimer(), F64, steps).unwrap();
        let position = trial.array("position").unwrap();
        let found = position[5] - position[2];
        // Verlet's error is of the order of (ωΔt)² times the amplitude, which is 1e-5.
        assert!((found - distance).abs() < 1e-5, "{found} is not {distance}");
        assert!((trial.value("potential_energy").unwrap() - energy(found)).abs() < 1e-12);
    }

    #[test]
    fn a_dimer_follows_the_exact_oscillation() {
        assert_oscillates(&Backend::open(Device::Cpu, Some(1)).unwrap());
    }

    #[pentad_emulator::test]
    fn a_dimer_follows_it_on_a_gpu() {
        assert_oscillates(&pentad_emulator::backend());
    }

    #[test]
    fn the_data_file_has_a_table_for_lammps_and_the_parameters_for_pentad() {
        let (backend, folder) = (Backend::open(Device::Cpu, Some(1)).unwrap(), tempfile::tempdir().unwrap());
        Trial::run(&backend, &dimer(), F64, 0).unwrap().solver.export(folder.path()).unwrap();
        let table = std::fs::read_to_string(folder.path().join("particles.table")).unwrap();
        let row = table.lines().find(|line| line.starts_with("2000 ")).unwrap();
        let row: Vec<f64> = row.split(' ').map(|word| word.parse().unwrap()).collect();
        assert!((row[2] - energy(row[1])).abs() < 1e-12, "{row:?}");

        let again = Particles::from_file(folder.path().join("particles.data")).time_step(1e-3);
        let found = Trial::run(&backend, &again, F64, 0).unwrap().value("potential_energy").unwrap();
        assert!((found - energy(1.3)).abs() < 1e-12, "{found}");
    }
}
