//! Makes a case's charge density on its device.

use crate::case::charges::BATCH;
use crate::case::{Case, sample};
use crate::cuda::{Formula, Kernels};
use pentad_core::Result;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::number::Float;
use rayon::prelude::*;

/// Gives a slab of zeros the source and the point charges. A GPU has `kernels`.
pub fn fill<T: Float>(
    case: &Case,
    domain: &Domain,
    kernels: Option<&Kernels>,
    values: &mut DeviceArray<T>,
) -> Result<()> {
    let (cpu, slab) = (&domain.backend.cpu, case.problem.slab(domain));
    if !case.source.is_zero() {
        match Formula::if_faster(&domain.backend, case)? {
            Some(formula) => formula.evaluate(slab, values)?,
            None => values.fill(slab, |piece, values| sample(cpu, &case.source, piece, values))?,
        }
    }
    let Some(kernels) = kernels else {
        case.cloud.spread(slab, values.host_mut());
        return Ok(());
    };
    case.cloud.charges.chunks(BATCH).try_for_each(|charges| {
        let footprints = charges.par_iter().map(|charge| case.cloud.footprint(charge, slab));
        kernels.spread(slab, &cpu.pool.install(|| footprints.collect::<Vec<_>>()), values)
    })
}
