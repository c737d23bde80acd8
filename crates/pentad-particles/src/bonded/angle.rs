//! The family of angles, whose vertex is the second member.

use super::{Angle, FamilyFormula, Forces, OfArms, cross, dot};
use pentad_core::number::Real;

/// The two arms of an angle, from its vertex.
pub struct Arms<R> {
    a: [R; 3],
    b: [R; 3],
    /// One over the product of their lengths.
    per_lengths: R,
    pub cosine: R,
}

impl<R: Real> Arms<R> {
    #[inline(always)]
    pub fn sine(&self) -> R {
        let normal = cross(self.a, self.b);
        dot(normal, normal).sqrt() * self.per_lengths
    }
}

impl FamilyFormula for Angle {
    const MEMBERS: usize = 3;
    const ROW: usize = Self::COEFFICIENTS;

    #[inline(always)]
    fn forces<R: Real>(arms: &OfArms<R>, c: &[R], parts: u32) -> Forces<R> {
        let (a, b, mut on_arms) = (arms[0], arms[1], *arms);
        let per_lengths = (dot(a, a) * dot(b, b)).sqrt().reciprocal();
        let cosine = dot(a, b) * per_lengths;
        let [slope, energy] = Self::evaluate(&Arms { a, b, per_lengths, cosine }, c, parts);
        let (across, along) = (slope * per_lengths, slope * cosine);
        let (along_a, along_b) = (along * dot(a, a).reciprocal(), along * dot(b, b).reciprocal());
        for axis in 0..3 {
            on_arms[0][axis] = along_a * a[axis] - across * b[axis];
            on_arms[1][axis] = along_b * b[axis] - across * a[axis];
        }
        Forces { factor: energy.lit(1.0), on_arms, energy }
    }
}
