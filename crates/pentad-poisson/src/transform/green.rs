//! The Green's function, which each mode is multiplied by.
//!
//! In a closed box that is the inverse of a sum of three eigenvalues. With open axes it is a table: the
//! transform of the Green's function of endless space, cut off at half the padded period. That function is
//! ∫₀^∞ exp(−κ² t) K_x K_y K_z dt over heat kernels, so its transform is a sum of products of three
//! one-dimensional transforms, and no array larger than the table is ever needed.

use super::heat::{Heat, symbol};
use crate::problem::{Ends, Problem};
use crate::settings::Kernel;
use pentad_core::backend::Cpu;
use pentad_core::number::Float;
use pentad_fft::modes::Modes;
use pentad_fft::{Multiplier, spectrum};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::f64::consts::PI;
use std::ops::Range;

/// The eigenvalue of minus the second derivative for a mode of so many waves, with lengths in this unit.
pub fn eigenvalue(modes: &Modes, kernel: Kernel, waves: f64, unit: f64) -> f64 {
    symbol(kernel, modes.angle(waves)) * (unit / modes.axis.spacing).powi(2)
}

/// The factors of an arranged problem for these places along the first two axes. Those along the second then
/// count from 0.
pub fn multiplier<T: Float>(
    cpu: &Cpu,
    problem: &Problem,
    modes: &[Modes; 3],
    own: [Range<usize>; 2],
) -> Multiplier<T> {
    let places = |axis: usize| if axis == 1 { own[1].clone() } else { 0..modes[axis].places() };
    let unit = problem.unit();
    let periods: f64 = modes.iter().map(|modes| modes.period as f64).product();
    let (scale, screening) =
        (unit * unit / (problem.permittivity * periods), problem.screening * unit * unit);
    if !problem.is_open() {
        let levels = [0, 1, 2].map(|axis| {
            let (modes, shift) = (modes[axis], if axis == 2 { screening } else { 0.0 });
            let level = |place| eigenvalue(&modes, problem.kernel, modes.waves(place), unit) + shift;
            places(axis).map(level).map(T::from_f64).collect()
        });
        return Multiplier::Inverse { levels, scale: T::from_f64(scale) };
    }

    let fold = |axis: usize, place: usize| modes[axis].waves(place).abs() as usize;
    let kept = [0, 1]
        .map(|axis| Vec::from_iter(BTreeSet::from_iter(own[axis].clone().map(|place| fold(axis, place)))));
    let strides = [1, kept[0].len(), kept[0].len() * kept[1].len()];
    let offsets = [0, 1, 2].map(|axis| {
        let index = |waves| kept.get(axis).map_or(waves, |kept| kept.binary_search(&waves).unwrap_or(0));
        places(axis).map(|place| (index(fold(axis, place)) * strides[axis]) as u64).collect()
    });
    let integral = Integral { kernel: problem.kernel, modes, unit, screening };
    Multiplier::Table { offsets, values: cpu.pool.install(|| integral.table(&kept, scale)) }
}

/// The integral over time, with lengths in `unit`.
struct Integral<'a> {
    kernel: Kernel,
    modes: &'a [Modes; 3],
    unit: f64,
    screening: f64,
}

/// One node of the integral.
struct QuadratureNode {
    time: f64,
    weight: f64,
    /// Along each axis, the heat kernel's transform at 0 to half a period of waves.
    factors: [Vec<f64>; 3],
    /// The product of the heat kernels' centres over the open axes.
    centre: f64,
    /// The mode without waves, less the part of it that `centre` gives.
    excess: f64,
}

impl Integral<'_> {
    fn spacing(&self, axis: usize) -> f64 {
        self.modes[axis].axis.spacing / self.unit
    }

    fn open_axes(&self) -> impl Iterator<Item = usize> {
        (0..3).filter(|&axis| self.modes[axis].axis.ends == Ends::Open)
    }

    /// Times and weights: the trapezoidal rule in ln t, whose error is exp(−π² / step), with both tails
    /// stretched so that they end after a few nodes.
    fn rule(&self) -> Vec<[f64; 2]> {
        const STEP: f64 = 0.2;
        let longest =
            (0..3).map(|axis| self.modes[axis].period as f64 * self.spacing(axis)).fold(1.0, f64::max);
        let slowest = if self.screening > 0.0 {
            self.screening.recip().max(longest * longest)
        } else {
            longest * longest
        };
        let (early, late) = (-(30.0 + self.screening).ln() - 2.0, slowest.ln() + 4.0);
        let node = |index: usize| {
            let s = early - 3.6 + STEP * index as f64;
            let (before, after) = ((early - s).exp(), (s - late).exp());
            let time = (s - before + after).exp();
            [time, STEP * time * (1.0 + before + after)]
        };
        (0..=((late - early + 3.6 + 4.3) / STEP) as usize).map(node).collect()
    }

    fn integrand(&self, [time, weight]: [f64; 2]) -> QuadratureNode {
        let (mut centre, mut flat, mut excess) = (1.0, 1.0, 0.0);
        let factors = [0, 1, 2].map(|axis| {
            let (modes, tau) = (self.modes[axis], time / self.spacing(axis).powi(2));
            let (period, half) = (modes.period, modes.period / 2);
            if modes.axis.ends != Ends::Open {
                let decay = |waves| (-time * eigenvalue(&modes, self.kernel, waves as f64, self.unit)).exp();
                return (0..=half).map(decay).collect();
            }
            let heat = Heat::new(self.kernel, tau, half);
            let value = |slot: usize| match slot.min(period - slot) {
                r if !modes.differentiates => [heat.fall[r], 0.0],
                r if r == half => [0.0; 2],
                // At the points, a band-limited Gaussian has the slope −r K / 2τ as the true one does.
                r => [
                    (heat.centre + heat.fall[r]) * r as f64
                        / if slot < half { -2.0 * tau } else { 2.0 * tau },
                    0.0,
                ],
            };
            let terms = spectrum(&(0..period).map(value).collect::<Vec<_>>());
            let mut factors: Vec<f64> =
                terms[..=half].iter().map(|term| term[usize::from(modes.differentiates)]).collect();
            let level = if modes.differentiates { 0.0 } else { period as f64 * heat.centre };
            excess = excess * (level + factors[0]) + flat * factors[0];
            (centre, flat) = (centre * heat.centre, flat * level);
            factors[0] += level;
            factors
        });
        QuadratureNode { time, weight: weight * (-self.screening * time).exp(), factors, centre, excess }
    }

    /// The mode without waves, where its integral diverges: in one or two open dimensions without
    /// screening. The constant is chosen so that far away the function is −|x|/2 or −ln(r)/2π.
    fn divergent_mode(&self, nodes: &[QuadratureNode]) -> Option<f64> {
        let cell: f64 = self.open_axes().map(|axis| self.spacing(axis)).product();
        let at_origin = match (self.open_axes().count(), self.kernel) {
            (1, Kernel::Fd2) => 0.0,
            (1, Kernel::Spectral) => -(cell / PI).powi(2),
            (2, _) => {
                // The continuum's heat kernel at unit distance integrates to its Green's function there.
                let continuum = |time: f64| cell * (-0.25 / time).exp() / (4.0 * PI * time);
                let finite = nodes.iter().map(|node| node.weight * (node.centre - continuum(node.time)));
                finite.sum::<f64>() - cell * self.unit.ln() / (2.0 * PI)
            }
            _ => return None,
        };
        let slots: f64 = self.open_axes().map(|axis| self.modes[axis].period as f64).product();
        let excess: f64 = nodes.iter().map(|node| node.weight * node.excess).sum();
        let is_odd = self.open_axes().any(|axis| self.modes[axis].differentiates);
        (self.screening == 0.0 && !is_odd).then_some(slots * at_origin + excess)
    }

    /// The table for these wave counts along the first two axes.
    fn table<T: Float>(&self, [own, along_y]: &[Vec<usize>; 2], scale: f64) -> Vec<T> {
        let nodes: Vec<QuadratureNode> =
            self.rule().into_par_iter().map(|node| self.integrand(node)).collect();
        let along_x: Vec<Vec<f64>> =
            nodes.iter().map(|node| own.iter().map(|&waves| node.factors[0][waves]).collect()).collect();
        let (ny, nz) = (along_y.len(), self.modes[2].period / 2 + 1);
        let mut values = vec![T::default(); own.len() * ny * nz];
        let rows = values.par_chunks_mut(own.len().max(1)).enumerate();
        rows.for_each_init(Vec::new, |sums, (row, values)| {
            sums.clear();
            sums.resize(own.len(), 0.0);
            for (node, along_x) in nodes.iter().zip(&along_x) {
                let weight = node.weight * node.factors[1][along_y[row % ny]] * node.factors[2][row / ny];
                // Smaller terms cannot matter, and their denormal products would be slow.
                if weight.abs() > 1e-100 {
                    sums.iter_mut().zip(along_x).for_each(|(sum, factor)| *sum += weight * factor);
                }
            }
            values.iter_mut().zip(sums).for_each(|(value, sum)| *value = T::from_f64(*sum * scale));
        });
        if let Some(mode) =
            self.divergent_mode(&nodes).filter(|_| [own.first(), along_y.first()] == [Some(&0); 2])
        {
            values[0] = T::from_f64(mode * scale);
        }
        values
    }
}
