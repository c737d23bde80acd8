//! The Ising model's observables, as functions of the means of its moments.

use super::engine::Coupling;
use super::moments::observable::{ABS_M, BINDER, C, CHI, E, M, XI};
use super::moments::{MOMENTS, Order, moment};
use super::{Ising, barriers};
use crate::ensemble::{
    Basis, Evidence, ModelAnalysis, Observable, Obstacle, Places, Quantities, Reason, Remark,
};
use crate::settings::Start;
use pentad_core::statistics::Estimate;

const KEPT_SIGN: Remark = Remark {
    key: "spins.start",
    message: "the spins never turned over on {places}, so m is that of their own sign, and not 0",
};

/// What is measured of a model with this order parameter.
pub fn quantities(order: Order) -> Quantities {
    let (of_modulus, abs_q) = match order {
        Order::Uniform => (Basis::Order, ABS_M),
        _ => (Basis::Magnetisation, XI + 1),
    };
    let mut observables = vec![
        ("e", "Energy per spin", Basis::Energy),
        ("c", "Specific heat", Basis::Energy),
        ("m", "Magnetisation", Basis::Magnetisation),
        ("abs_m", "Absolute magnetisation", of_modulus),
        ("m2", "Second moment of the magnetisation", of_modulus),
        ("m4", "Fourth moment of the magnetisation", of_modulus),
        ("chi", "Susceptibility", of_modulus),
        ("binder", "Binder ratio", Basis::Order),
        ("accept", "Flips per spin and update", Basis::Energy),
        ("xi", "Correlation length along x", Basis::Order),
    ];
    match order {
        Order::Uniform => {}
        Order::Staggered => observables.extend([
            ("abs_ms", "Absolute staggered magnetisation", Basis::Order),
            ("ms2", "Second moment of the staggered magnetisation", Basis::Order),
            ("ms4", "Fourth moment of the staggered magnetisation", Basis::Order),
        ]),
        Order::Overlap => observables.extend([
            ("abs_q", "Absolute overlap", Basis::Order),
            ("q2", "Second moment of the overlap", Basis::Order),
            ("q4", "Fourth moment of the overlap", Basis::Order),
        ]),
    }
    let at = |observable, moment| Places { observable, moment };
    let q2 = (order == Order::Overlap).then_some(abs_q + 1);
    Quantities {
        moments: MOMENTS,
        acceptance: moment::ACCEPT,
        observables: observables
            .into_iter()
            .map(|(name, title, basis)| Observable { name, title, basis })
            .collect(),
        energy: at(E, moment::E),
        order: at(abs_q, moment::ABS_Q),
        magnetisation: Some(at(M, moment::M)),
        responses: vec![C, CHI],
        binder: Some((BINDER, 2.0 / 3.0)),
        length: Some(at(XI, moment::WAVE)),
        obstacles: &barriers::ALL,
        series: vec![at(E, moment::E), at(M, moment::M), at(ABS_M, moment::ABS_M)],
        headlines: vec![E, C, abs_q, BINDER],
        tabulated: [E, C, ABS_M, CHI, BINDER].into_iter().chain(q2).collect(),
    }
}

impl Ising {
    /// Whether ⟨m⟩ is 0, as a state and its reverse are equally likely.
    fn is_symmetric(&self, temperature: f64) -> bool {
        !self.ensemble.controls.has_field() && !temperature.is_nan()
    }
}

impl ModelAnalysis for Ising {
    /// Those of e, of |q| and of m.
    fn variances(&self, means: &[f64], temperature: f64) -> Vec<f64> {
        let m = match (self.is_symmetric(temperature), self.design.coupling) {
            // A finite ferromagnet in zero field turns over as a whole, which is no response to a field.
            (true, Coupling::Ferro) => means[moment::ABS_M],
            (true, _) => 0.0,
            (false, _) => means[moment::M],
        };
        let around = |square: usize, mean: f64| (means[square] - mean * mean).max(0.0);
        vec![
            around(moment::E + 1, means[moment::E]),
            around(moment::ABS_Q + 1, means[moment::ABS_Q]),
            around(moment::ABS_M + 1, m),
        ]
    }

    fn observables(&self, means: &[f64], variances: &[f64], temperature: f64) -> Vec<f64> {
        let response = self.design.layout.sites() as f64 / temperature;
        let (m, q) = (&means[moment::ABS_M..], &means[moment::ABS_Q..]);
        let half_wave_number = std::f64::consts::PI / self.design.layout.sides[0] as f64;
        let mut values = vec![
            means[moment::E],
            response / temperature * variances[0],
            if self.is_symmetric(temperature) { 0.0 } else { means[moment::M] },
            m[0],
            m[1],
            m[2],
            response * variances[2],
            1.0 - q[2] / (3.0 * q[1] * q[1]),
            means[moment::ACCEPT] / f64::from(self.design.clusters),
            (q[1] / means[moment::WAVE] - 1.0) / (2.0 * half_wave_number.sin()).powi(2),
        ];
        if self.design.order != Order::Uniform {
            values.extend(&q[..3]);
        }
        values
    }

    /// The smallest excitation is one spin flipped against its neighbours.
    fn excited(&self, means: &[f64], count: f64) -> Vec<f64> {
        let flip = 2.0 / self.design.layout.sites() as f64;
        let cost = flip * (2.0 * self.design.rule.dimensions as f64 + self.ensemble.controls.field(1).abs());
        let mut moved = means.to_vec();
        let mut shift = |first: usize, change: f64, powers: &[i32]| {
            for (moved, &power) in moved[first..].iter_mut().zip(powers) {
                *moved += ((means[first] + change).powi(power) - means[first].powi(power)) / count;
            }
        };
        shift(moment::E, cost, &[1, 2]);
        shift(moment::M, -flip.copysign(means[moment::M]), &[1]);
        shift(moment::ABS_M, -flip, &[1, 2, 4]);
        shift(moment::ACCEPT, flip, &[1]);
        shift(moment::ABS_Q, -flip, &[1, 2, 4]);
        shift(moment::WAVE, flip * flip, &[1]);
        moved
    }

    fn are_excitations_rare(&self, variances: &[f64]) -> bool {
        variances[0].min(16.0 * variances[1]) * (self.design.layout.sites() as f64).powi(2) < 8.0
    }

    fn ground_energy(&self, temperature_index: usize) -> f64 {
        let starts_lowest = !self.origin.is_start_named
            && self.origin.starts[temperature_index] != Start::Random
            && self.design.coupling != Coupling::Glass;
        if starts_lowest { f64::INFINITY } else { -(self.design.rule.dimensions as f64) }
    }

    fn obstacles(&self, evidence: &Evidence<'_>) -> Vec<Option<&'static Obstacle>> {
        barriers::find(&self.ensemble, &self.design, self.origin.is_glassy, evidence)
    }

    /// A ferromagnet in zero field may keep the sign of the start that the case names, as an infinite one would.
    fn amend(
        &self,
        total: &[f64],
        estimates: &mut [Estimate],
        reasons: &mut [Option<Reason>],
    ) -> Option<Remark> {
        let keeps_sign = self.design.coupling == Coupling::Ferro
            && self.origin.is_start_named
            && !self.ensemble.controls.has_field()
            && total[moment::M].abs() > (1.0 - 1e-9) * total[moment::ABS_M];
        if !keeps_sign {
            return None;
        }
        let value = estimates[ABS_M].value.copysign(total[moment::M]);
        (estimates[M], reasons[M]) = (Estimate { value, ..estimates[ABS_M] }, reasons[ABS_M]);
        (value.abs() > 0.0).then_some(KEPT_SIGN)
    }
}
