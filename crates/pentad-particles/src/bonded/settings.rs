//! The potentials of bonds and of angles: their settings, their checks and their coefficients.

use super::list::{BondedPotential, bonded_potentials};
use super::slot;
use crate::case::checks::{Keys, refusal};
use crate::settings::{TypeName, Wca, parameters};
use pentad_core::{Result, setters};

bonded_potentials! {
    /// Potentials of a type of bond, which add up. An entry without `type` holds for those that no other names.
    Bond[8] {
        type = "The type of bond.";
        harmonic: HarmonicBond = "½k(r − r₀)².";
        fene: Fene = "−½kR² ln(1 − r²/R²).";
        wca: Wca = "A repulsive core, as in LAMMPS's FENE bond.";
    }
}

bonded_potentials! {
    /// Potentials of a type of angle, which add up. An entry without `type` holds for those that no other names.
    Angle[3] {
        type = "The type of angle.";
        harmonic: HarmonicAngle = "½k(θ − θ₀)².";
        cosine: Cosine = "k(1 + cos θ), which is least for a straight chain.";
    }
}

parameters! {
    /// A spring.
    HarmonicBond in Bond.harmonic {
        /// k, which is twice LAMMPS's K.
        stiffness: f64,
        /// The length r₀ at rest.
        length: f64,
    }
}

impl BondedPotential<8> for HarmonicBond {
    fn fill(&self, keys: &Keys, c: &mut [f64; 8]) -> Result<()> {
        c[slot::STIFFNESS] = keys.not_negative("stiffness", self.stiffness)?;
        c[slot::LENGTH] = keys.not_negative("length", self.length)?;
        Ok(())
    }
}

parameters! {
    /// A finitely extensible spring.
    Fene in Bond.fene {
        /// k.
        stiffness: f64,
        /// The length R that it cannot reach.
        max_length: f64,
    }
}

impl BondedPotential<8> for Fene {
    fn fill(&self, keys: &Keys, c: &mut [f64; 8]) -> Result<()> {
        c[slot::FENE_STIFFNESS] = keys.positive("stiffness", self.stiffness)?;
        c[slot::LONGEST_SQUARED] = keys.positive("max_length", self.max_length)?.powi(2);
        Ok(())
    }
}

impl Bond {
    setters!(wca: Wca);
}

impl BondedPotential<8> for Wca {
    const SUFFICES: bool = false;

    fn fill(&self, keys: &Keys, c: &mut [f64; 8]) -> Result<()> {
        let (epsilon, sigma) =
            (keys.not_negative("epsilon", self.epsilon)?, keys.positive("sigma", self.sigma)?);
        let range_squared = 2f64.cbrt() * sigma * sigma;
        c[slot::CORE..].copy_from_slice(&[
            48.0 * epsilon * sigma.powi(12),
            0.5 / sigma.powi(6),
            range_squared,
            epsilon,
        ]);
        Ok(())
    }
}

parameters! {
    /// A spring on the angle at the vertex.
    HarmonicAngle in Angle.harmonic {
        /// k for angles in radians, which is twice LAMMPS's K.
        stiffness: f64,
        /// θ₀, in degrees.
        degrees: f64,
    }
}

impl BondedPotential<3> for HarmonicAngle {
    fn fill(&self, keys: &Keys, c: &mut [f64; 3]) -> Result<()> {
        if !(0.0..=180.0).contains(&self.degrees) {
            let message = format!("{} is no angle at a vertex", self.degrees);
            return Err(keys.refusal("degrees", message, "give from 0 to 180"));
        }
        (c[0], c[1]) = (keys.not_negative("stiffness", self.stiffness)?, self.degrees.to_radians());
        Ok(())
    }
}

parameters! {
    /// The bending energy of a worm-like chain.
    Cosine in Angle.cosine {
        /// k.
        stiffness: f64,
    }
}

impl BondedPotential<3> for Cosine {
    fn fill(&self, keys: &Keys, c: &mut [f64; 3]) -> Result<()> {
        c[2] = keys.not_negative("stiffness", self.stiffness)?;
        Ok(())
    }
}
