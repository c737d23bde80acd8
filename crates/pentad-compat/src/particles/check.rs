//! The gas against sums over all pairs.

use super::gas::{self, CUTOFF, Cs267, MASS, Seed, TIME_STEP};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Precision::F64;
use pentad_particles::validation::{Trial, largest_difference};

/// One step of the CS267 gas over all pairs, in CS267's order of operations.
fn step(positions: &mut [[f64; 2]], velocities: &mut [[f64; 2]], side: f64) {
    for (own, velocity) in positions.iter().zip(velocities.iter_mut()) {
        let mut acceleration = [0.0; 2];
        for other in positions.iter() {
            let d = [other[0] - own[0], other[1] - own[1]];
            let r2 = d[0] * d[0] + d[1] * d[1];
            if r2 <= CUTOFF * CUTOFF {
                let r2 = r2.max((CUTOFF / 100.0) * (CUTOFF / 100.0));
                let factor = (1.0 - CUTOFF / r2.sqrt()) / r2 / MASS;
                acceleration = [0, 1].map(|axis| acceleration[axis] + factor * d[axis]);
            }
        }
        *velocity = [0, 1].map(|axis| velocity[axis] + acceleration[axis] * TIME_STEP);
    }
    for (x, v) in positions.as_flattened_mut().iter_mut().zip(velocities.as_flattened_mut()) {
        *x += *v * TIME_STEP;
        while *x < 0.0 || *x > side {
            (*x, *v) = (if *x < 0.0 { -*x } else { 2.0 * side - *x }, -*v);
        }
    }
}

/// The CS267 gas against all pairs, in stretches of uneven lengths.
fn in_stretches(backend: &Backend, count: usize, stretches: &[u64]) -> Result<Comparison> {
    let (mut found, [mut positions, mut velocities]) =
        (Cs267::new(count as u64, Seed::Twister(7), backend)?, gas::start(count, Seed::Twister(7)));
    let mut worst = 0.0;
    for &steps in stretches {
        found.advance(steps)?;
        (0..steps).for_each(|_| step(&mut positions, &mut velocities, gas::side(count)));
        worst += largest_difference(found.positions()?.as_flattened(), positions.as_flattened());
    }
    Ok(Comparison::absolute(format!("{count} particles: positions from those of all pairs"), worst, 0.0, 0.0))
}

/// The same gas, with a particle so fast or a corner so crowded that a GPU's tiles must be laid anew or given up.
fn extreme_gas(backend: &Backend, name: &str, speed: f64, squeeze: f64) -> Result<Comparison> {
    let (count, [mut positions, mut velocities]) = (1500, gas::start(1500, Seed::Posix(3)));
    positions.as_flattened_mut().iter_mut().for_each(|x| *x *= squeeze);
    velocities[0] = [speed, 0.0];
    let mut trial = Trial::run(backend, &gas::gas([positions.clone(), velocities.clone()])?, F64, 12)?;
    (0..12).for_each(|_| step(&mut positions, &mut velocities, gas::side(count)));
    let parted = largest_difference(&trial.array("coordinate")?, positions.as_flattened());
    Ok(Comparison::absolute(format!("{name}: positions from those of all pairs"), parted, 0.0, 0.0))
}

/// The CS267 gas at a few sizes.
pub fn all(backend: &Backend) -> Result<Vec<Comparison>> {
    let sizes = [(1, &[1, 50][..]), (7, &[400]), (333, &[1, 10, 589]), (2900, &[71, 3, 26])];
    let extreme = [("one fast particle", 7.0, 1.0), ("a faster one", 10.5, 1.0), ("crowded", 1.0, 0.42)];
    let extreme = extreme.map(|(name, speed, squeeze)| extreme_gas(backend, name, speed, squeeze));
    sizes
        .map(|(count, stretches)| in_stretches(backend, count, stretches))
        .into_iter()
        .chain(extreme)
        .collect()
}

#[cfg(test)]
mod tests {
    #[pentad_emulator::test]
    fn the_gas_comes_out_bit_for_bit_on_the_emulated_gpu() {
        for comparison in super::all(&pentad_emulator::backend()).unwrap() {
            assert!(comparison.passes(), "{comparison:?}");
        }
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_the_kernels_of_the_gas() {
        assert!(super::in_stretches(&pentad_emulator::backend_with_nvrtc(), 50, &[20]).unwrap().passes());
    }
}
