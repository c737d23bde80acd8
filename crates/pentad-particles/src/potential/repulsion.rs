//! The soft repulsion of Berkeley's CS267.

use super::{ClosedForm, Sample};
use crate::checks::Keys;
use crate::parameters::parameters;
use pentad_core::Result;
use pentad_core::number::{Real, elementary};

parameters! {
    /// A soft repulsion.
    Repulsion in Pair.repulsion {
        /// The distance from which it is zero.
        cutoff: f64,
        ;
        /// The inverse of an energy. The default is 1.
        compliance: f64,
        /// Closer than this, the force falls in proportion to the distance. The default is a hundredth of the cutoff.
        min_distance: f64,
    }
}

impl ClosedForm for Repulsion {
    fn coefficients(&mut self, keys: &Keys) -> Result<(f64, [f64; 4])> {
        let cutoff = keys.positive("cutoff", self.cutoff)?;
        let least = keys.positive("min_distance", *self.min_distance.get_or_insert(cutoff / 100.0))?;
        if least >= cutoff {
            return Err(keys.refusal("min_distance", "this is not below the cutoff", "give less"));
        }
        let compliance = keys.positive("compliance", *self.compliance.get_or_insert(1.0))?;
        Ok((cutoff, [cutoff, least * least, compliance, 0.0]))
    }

    /// −U′/r = (range/r − 1)/(r² compliance), which is held constant below the least r². Stored runs go on bit for
    /// bit only while these operations keep their order.
    #[inline(always)]
    fn evaluate<R: Real>(r2: R, [range, least_r2, compliance, _]: [R; 4]) -> [R; 2] {
        let (one, held) = (r2.lit(1.0), R::select(r2.less(least_r2), least_r2, r2));
        let ratio = range / held.sqrt();
        let force_over_r = (ratio - one) / held / compliance;
        [
            force_over_r,
            (ratio - one - elementary::ln(ratio)) / compliance + r2.lit(0.5) * force_over_r * (held - r2),
        ]
    }

    fn samples() -> Vec<Sample> {
        let energy = |r: f64| 2.0 * (1.5 / r - 1.0 + (r / 1.5).ln());
        vec![Sample::new("repulsion", Self::new(1.5).compliance(0.5), energy)]
    }
}
