//! The speed of the centre of mass, where a force drives the particles.

use super::{Measurement, Observable};

pub const OBSERVABLES: &[Observable] =
    &[Observable::instantaneous("drift_speed", drift_speed).when(|case| case.model.external.is_some())];

/// |Σ m v| / Σ m.
fn drift_speed(now: &Measurement<'_>) -> f64 {
    let [x, y, z] = now.sums.momentum;
    (x * x + y * y + z * z).sqrt() / now.case.total_mass
}

#[cfg(test)]
mod tests {
    use crate::validation::Trial;
    use crate::validation::scenes::melt;
    use pentad_core::backend::{Backend, Device};
    use pentad_core::solver::Precision::F64;

    #[test]
    fn a_constant_force_accelerates_the_centre_of_mass_evenly() {
        let (backend, liquid) = (Backend::open(Device::Cpu, Some(1)).unwrap(), melt([4; 3]).masses([2.0]));
        assert!(Trial::run(&backend, &liquid, F64, 0).unwrap().value("drift_speed").is_err());
        let pulled = liquid.force([3.0.into(), 0.0.into(), 4.0.into()]);
        let found = Trial::run(&backend, &pulled, F64, 40).unwrap().value("drift_speed").unwrap();
        // F t / m, since the pair forces cancel.
        assert!((found - 5.0 * 0.2 / 2.0).abs() < 1e-12, "{found}");
    }
}
