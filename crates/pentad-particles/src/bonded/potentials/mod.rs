//! The potentials of bonds and of angles. Each is one file, and one line of a list below.

use super::list::{BondedEntry, BondedPotential, Sample, bonded_potentials};
use crate::checks::{Keys, refusal};
use crate::parameters::TypeName;
use pentad_core::Result;
use pentad_core::number::Real;

bonded_potentials! {
    /// Potentials of a type of bond, which add up. An entry without `type` holds for those that no other names.
    Bond, BondPart {
        type = "The type of bond.";
        harmonic: harmonic_bond::HarmonicBond = "½k(r − r₀)².";
        fene: fene::Fene = "−½kR² ln(1 − r²/R²).";
        wca: repulsive_core::Wca = "A repulsive core, as in LAMMPS's FENE bond.";
    }
}

bonded_potentials! {
    /// Potentials of a type of angle, which add up. An entry without `type` holds for those that no other names.
    Angle, AnglePart {
        type = "The type of angle.";
        harmonic: harmonic_angle::HarmonicAngle = "½k(θ − θ₀)².";
        cosine: cosine::Cosine = "k(1 + cos θ), which is least for a straight chain.";
    }
}

impl BondedEntry for Bond {
    /// The square of the length.
    type Geometry<R: Real> = R;
}

impl BondedEntry for Angle {
    type Geometry<R: Real> = super::Arms<R>;
}
