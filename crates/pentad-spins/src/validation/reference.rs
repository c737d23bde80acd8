//! A plain program that takes one spin at a time, and reads the random numbers that the kernels read.
//!
//! Of the product it uses the generator, the thresholds' rounding, and the layout as the address of a site.

use crate::case::Case;
use crate::ensemble::address;
use crate::ising::engine::Design;
use crate::ising::layout::{GROUP, Phase};
use crate::ising::rule::{Classes, bond_threshold, first_tie_call, flip_threshold};
use crate::settings::Update;
use pentad_core::random::Purpose;
use std::collections::HashMap;
use std::f64::consts::TAU;

/// The sites of a periodic lattice and the couplings between them.
pub struct Model {
    pub sides: Vec<usize>,
    /// For each axis and site, J to the next site.
    pub bonds: Vec<i32>,
}

impl Model {
    pub fn sites(&self) -> usize {
        self.sides.iter().product()
    }

    /// The next site along an axis, or the previous one.
    pub fn beside(&self, site: usize, axis: usize, forward: bool) -> usize {
        let (stride, side) = (self.sides[..axis].iter().product::<usize>(), self.sides[axis]);
        let place = site / stride % side;
        site - place * stride + (place + if forward { 1 } else { side - 1 }) % side * stride
    }

    fn bond(&self, site: usize, axis: usize) -> i32 {
        self.bonds[axis * self.sites() + site]
    }

    /// Σ J s′ over a site's neighbours.
    pub fn local_field(&self, spins: &[i32], site: usize) -> i32 {
        let along = |axis| {
            let (next, previous) = (self.beside(site, axis, true), self.beside(site, axis, false));
            self.bond(site, axis) * spins[next] + self.bond(previous, axis) * spins[previous]
        };
        (0..self.sides.len()).map(along).sum()
    }

    /// H in this field.
    pub fn energy(&self, spins: &[i32], field: f64) -> f64 {
        let twice: i32 = (0..spins.len()).map(|site| spins[site] * self.local_field(spins, site)).sum();
        -f64::from(twice / 2) - field * f64::from(spins.iter().sum::<i32>())
    }

    /// (−1)^(x + y + z).
    pub fn stagger(&self, site: usize) -> i32 {
        let sum = site % self.sides[0]
            + site / self.sides[0] % self.sides[1]
            + site / self.sides[0] / self.sides[1];
        1 - 2 * (sum % 2) as i32
    }

    /// |Σ q exp(2πi x/L)|² / N².
    pub fn wave(&self, order: &[i32]) -> f64 {
        let angle = |site: usize| TAU * (site % self.sides[0]) as f64 / self.sides[0] as f64;
        let part = |wave: fn(f64) -> f64| {
            order.iter().enumerate().map(|(site, &q)| f64::from(q) * wave(angle(site))).sum::<f64>()
        };
        (part(f64::cos).hypot(part(f64::sin)) / order.len() as f64).powi(2)
    }
}

/// The systems of a case's first lattice.
pub struct Reference<'a> {
    pub case: &'a Case,
    /// The model of each sample.
    pub models: Vec<Model>,
    /// The spins, by replica and then by temperature.
    pub spins: Vec<Vec<i32>>,
    /// The flips of each system's last sweep.
    pub flips: Vec<usize>,
}

impl Reference<'_> {
    fn design(&self) -> &Design {
        &self.case.designs[0]
    }

    /// The model of a system.
    pub fn model(&self, system: usize) -> &Model {
        &self.models[system / self.design().temperature_count / self.design().replicas]
    }

    /// Takes the sweep that follows `step` others.
    pub fn sweep(&mut self, step: u64) {
        for system in 0..self.spins.len() {
            let (mut spins, design) = (std::mem::take(&mut self.spins[system]), self.design());
            let (replica, temperature_index, before) =
                (system / design.temperature_count, system % design.temperature_count, spins.clone());
            let [high, sweep, replica_id] = address(step, temperature_index, design.replica_id(replica));
            let (key, controls) = (design.key(Purpose::SpinUpdate), &self.case.ensemble.controls);
            let draw = |place: u32, call: u32| key.draw([place, high + call, sweep, replica_id]);
            let temperature = controls.temperature(temperature_index, step + 1);
            if design.update == Update::SwendsenWang {
                flip_clusters(self.model(system), &mut spins, bond_threshold(temperature), |site| {
                    draw(site as u32, 0)
                });
            } else {
                let (update, field) =
                    (design.update_at(controls, temperature_index), controls.field(step + 1));
                self.flip_singly(self.model(system), &mut spins, update, [temperature, field], draw);
            }
            self.flips[system] = spins.iter().zip(before).filter(|&(now, before)| *now != before).count();
            self.spins[system] = spins;
        }
    }

    fn flip_singly(
        &self,
        model: &Model,
        spins: &mut [i32],
        update: Update,
        [temperature, field]: [f64; 2],
        draw: impl Fn(u32, u32) -> [u32; 4],
    ) {
        let (design, layout) = (self.design(), &self.design().layout);
        let side = layout.sides[0];
        for phase in layout.phases() {
            // A word's ties take their numbers in the order of its bits, which is that of the sites.
            let mut ties = HashMap::<usize, u32>::new();
            for site in 0..spins.len() {
                let (x, (row, bit)) = (site % side, layout.line(site / side));
                let parity = (1 - model.stagger(site)) as usize / 2;
                let seam = layout.active_bits(row, true) >> bit & 1 == 1;
                if phase != (Phase { column: side % 2 == 1 && x + 1 == side, seam, parity }) {
                    continue;
                }
                let cost = 2.0 * f64::from(spins[site] * model.local_field(spins, site))
                    + 2.0 * field * f64::from(spins[site]);
                if design.rule.classes == Classes::Uphill && cost <= 0.0 {
                    spins[site] *= -1;
                    continue;
                }
                let word = layout.word(x, row);
                let (group, place) = ((word / GROUP) as u32, word % GROUP);
                let planes = [draw(group, place as u32), draw(group, place as u32 + 4)].concat();
                let upper = (0..8).map(|plane| u64::from(planes[plane] >> bit & 1) << plane).sum::<u64>();
                let (threshold, mut number) = (flip_threshold(update, cost, temperature), upper << 32);
                if upper == threshold >> 32 {
                    let earlier = ties.entry(word).or_default();
                    number |= u64::from(draw(group, first_tie_call(seam) + *earlier)[place]);
                    *earlier += 1;
                }
                if number < threshold {
                    spins[site] *= -1;
                }
            }
        }
    }

    /// Tries the reversals that follow the sweep after `step` others.
    pub fn reverse(&mut self, step: u64) {
        let (design, controls) = (self.design().clone(), &self.case.ensemble.controls);
        for system in 0..self.spins.len() {
            let (replica, temperature_index) =
                (system / design.temperature_count, system % design.temperature_count);
            let reversed: Vec<_> = self.spins[system].iter().map(|spin| -spin).collect();
            let [old, new] = [&self.spins[system], &reversed]
                .map(|spins| self.model(system).energy(spins, controls.field(1)));
            let [call, sweep, replica_id] = address(step, temperature_index, design.replica_id(replica));
            let [high, low, ..] = design.key(Purpose::SpinSwap).draw([1, call, sweep, replica_id]);
            let uniform = (u64::from(high) << 32 | u64::from(low)) as f64 / 2f64.powi(64);
            if uniform < ((old - new) / controls.temperature(temperature_index, 1)).exp() {
                self.spins[system] = reversed;
            }
        }
    }

    /// Tries the swaps that follow the sweep after `step` others.
    pub fn swap(&mut self, step: u64) {
        let (design, controls) = (self.design().clone(), &self.case.ensemble.controls);
        for replica in 0..design.total_replicas() {
            for temperature_index in (0..design.temperature_count - 1)
                .step_by(2)
                .chain((1..design.temperature_count - 1).step_by(2))
            {
                let system = replica * design.temperature_count + temperature_index;
                let energy =
                    |system: usize| self.model(system).energy(&self.spins[system], controls.field(1));
                let beta = 1.0 / controls.temperature(temperature_index, 1)
                    - 1.0 / controls.temperature(temperature_index + 1, 1);
                let [call, sweep, replica_id] = address(step, temperature_index, design.replica_id(replica));
                let [high, low, ..] = design.key(Purpose::SpinSwap).draw([0, call, sweep, replica_id]);
                let uniform = (u64::from(high) << 32 | u64::from(low)) as f64 / 2f64.powi(64);
                if uniform < (beta * (energy(system) - energy(system + 1))).exp() {
                    self.spins.swap(system, system + 1);
                }
            }
        }
    }
}

/// Floods each cluster from its lowest site.
fn flip_clusters(model: &Model, spins: &mut [i32], threshold: u32, draw: impl Fn(usize) -> [u32; 4]) {
    let (before, mut seen) = (spins.to_vec(), vec![false; spins.len()]);
    let holds = |site: usize, axis: usize| {
        model.bond(site, axis) * before[site] * before[model.beside(site, axis, true)] > 0
            && draw(site)[axis] < threshold
    };
    for lowest in 0..spins.len() {
        let (sign, mut front) = (if draw(lowest)[3] < 1 << 31 { -1 } else { 1 }, vec![lowest]);
        while let Some(site) = front.pop() {
            if std::mem::replace(&mut seen[site], true) {
                continue;
            }
            spins[site] *= sign;
            for axis in 0..model.sides.len() {
                let previous = model.beside(site, axis, false);
                front.extend(holds(site, axis).then(|| model.beside(site, axis, true)));
                front.extend(holds(previous, axis).then_some(previous));
            }
        }
    }
}
