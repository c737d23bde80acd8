//! A second model for the ensemble's tests: the three-state Potts model, H = −Σ δ(s, s′), on 3 × 3 sites.
//!
//! It has its own moments and a complex order parameter, and neither a field nor a correlation length.

use crate::ensemble::controls::Controls;
use crate::ensemble::*;
use crate::settings::{Control, Temperatures};
use pentad_core::array::{ArrayInfo, ElementType, Elements, Sink};
use pentad_core::backend::{Backend, Device};
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::domain::Domain;
use pentad_core::random::{Key, Purpose};
use pentad_core::report::Report;
use pentad_core::solver::{Component, Tuning};
use pentad_core::{Error, Result};
use std::sync::Arc;

const SIDE: usize = 3;
const SITES: usize = SIDE * SIDE;
const TEMPERATURES: [f64; 4] = [0.8, 1.0, 1.3, 2.0];

/// The moments are |z|, |z|², the share of the spins that changed, e and e², for z = Σ exp(2πi s/3) / N.
const MOMENTS: usize = 5;

type Lattice = [u8; SITES];

fn energy(spins: &Lattice) -> f64 {
    let next = |site: usize| [site / SIDE * SIDE + (site + 1) % SIDE, (site + SIDE) % SITES];
    let alike = |site: usize| next(site).iter().filter(|&&other| spins[other] == spins[site]).count();
    -((0..SITES).map(alike).sum::<usize>() as f64)
}

fn moments(spins: &Lattice, changes: f64) -> [f64; MOMENTS] {
    let share = |state| spins.iter().filter(|&&spin| spin == state).count() as f64 / SITES as f64;
    let square = (1.5 * (0..3).map(|state| share(state).powi(2)).sum::<f64>() - 0.5).max(0.0);
    let e = energy(spins) / SITES as f64;
    [square.sqrt(), square, changes / SITES as f64, e, e * e]
}

fn quantities() -> Quantities {
    let observables = [
        ("abs_z", "Order parameter", Basis::Order),
        ("chi_z", "Susceptibility", Basis::Order),
        ("e", "Energy per spin", Basis::Energy),
        ("c", "Specific heat", Basis::Energy),
    ];
    let (order, energy) = (Places { observable: 0, moment: 0 }, Places { observable: 2, moment: 3 });
    Quantities {
        moments: MOMENTS,
        acceptance: 2,
        observables: observables.map(|(name, title, basis)| Observable { name, title, basis }).into(),
        energy,
        order,
        magnetisation: None,
        responses: vec![1, 3],
        binder: None,
        length: None,
        obstacles: &[],
        series: vec![energy, order],
        headlines: vec![2, 0],
        tabulated: vec![0, 1, 2, 3],
    }
}

/// A rank's systems, which Metropolis's rule updates one spin at a time.
struct Potts {
    ensemble: Arc<Ensemble>,
    systems: Systems,
    lattices: Vec<Lattice>,
    storage_indices: Vec<u32>,
    sums: Vec<[f64; MOMENTS]>,
    statistics: Vec<SwapStatistics>,
}

impl Potts {
    fn new(ensemble: Arc<Ensemble>, systems: Systems) -> Self {
        let slots = systems.slots();
        Self {
            ensemble,
            systems,
            lattices: vec![[0; SITES]; slots],
            storage_indices: vec![0; slots],
            sums: vec![[0.0; MOMENTS]; slots],
            statistics: vec![SwapStatistics::default(); slots],
        }
    }

    fn by_slot(&self) -> impl Iterator<Item = &Lattice> {
        self.storage_indices.iter().map(|&index| &self.lattices[index as usize])
    }

    fn bytes(&mut self, array: Array) -> Result<&mut [u8]> {
        Ok(match array {
            Array::Spins => self.lattices.as_flattened_mut(),
            Array::StorageIndices => bytemuck::cast_slice_mut(&mut self.storage_indices),
            Array::Sums => bytemuck::cast_slice_mut(&mut self.sums),
            Array::SwapStatistics => bytemuck::cast_slice_mut(&mut self.statistics),
            other => return Err(Error::failure(format!("the Potts model has no {other:?}"))),
        })
    }
}

impl ModelAnalysis for Potts {
    fn variances(&self, means: &[f64], _: f64) -> Vec<f64> {
        vec![means[4] - means[3] * means[3], means[1] - means[0] * means[0]]
    }

    fn observables(&self, means: &[f64], variances: &[f64], temperature: f64) -> Vec<f64> {
        let response = SITES as f64 / temperature;
        vec![means[0], response * variances[1], means[3], response / temperature * variances[0]]
    }

    fn ground_energy(&self, _: usize) -> f64 {
        -2.0
    }
}

impl ModelEngine for Potts {
    fn sweep(&mut self, segment: Segment) -> Result<u32> {
        let key = Key::new(self.systems.seed, Purpose::SpinUpdate, [0; 3]);
        for (slot, sums) in self.sums.iter_mut().enumerate() {
            let (replica, index) = self.systems.replica_and_temperature(slot);
            let index = self.systems.temperature_offset + index;
            let temperature = self.ensemble.controls.temperature(index, segment.step + 1);
            let [call, sweep, id] = address(segment.first, index, self.systems.replica_id(replica));
            let (spins, mut changes) = (&mut self.lattices[self.storage_indices[slot] as usize], 0.0);
            for site in 0..SITES {
                let [high, low, choice, _] = key.draw([site as u32, call, sweep, id]);
                let mut proposal = *spins;
                proposal[site] = (spins[site] + 1 + (choice & 1) as u8) % 3;
                let exponent = (energy(spins) - energy(&proposal)) / temperature;
                if accepts(uniform([high, low].map(f64::from)), exponent) {
                    (*spins, changes) = (proposal, changes + 1.0);
                }
            }
            if segment.record(0).is_some() {
                sums.iter_mut().zip(moments(spins, changes)).for_each(|(sum, moment)| *sum += moment);
            }
        }
        Ok(1)
    }

    fn energies(&mut self) -> Result<Vec<Energy>> {
        Ok(self.by_slot().map(|spins| [energy(spins), 0.0]).collect())
    }

    fn swap(&mut self, round: Round) -> Result<()> {
        let state = TemperingState {
            betas: &self.ensemble.controls.betas(),
            field: 0.0,
            states: &mut self.energies()?,
            storage_indices: &mut self.storage_indices,
            statistics: &mut self.statistics,
        };
        state.swap(&self.systems, self.ensemble.models[0].swap_key, round, |&energy| energy);
        Ok(())
    }

    fn measure(&mut self, _: f64) -> Result<Vec<f64>> {
        Ok(self.by_slot().flat_map(|spins| moments(spins, 0.0)).collect())
    }

    fn keep_lowest(&mut self) -> Result<()> {
        Err(Error::failure("the Potts model does not anneal"))
    }

    fn lattice_bytes(&self) -> usize {
        SITES
    }

    fn read(&mut self, array: Array, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.bytes(array).map(|all| bytes.copy_from_slice(&all[offset..][..bytes.len()]))
    }

    fn write(&mut self, array: Array, offset: usize, bytes: &[u8]) -> Result<()> {
        self.bytes(array).map(|all| all[offset..][..bytes.len()].copy_from_slice(bytes))
    }

    fn export(&mut self, _: Form, lattices: &[(usize, usize)], sink: &mut Sink<'_>) -> Result<()> {
        lattices
            .iter()
            .try_for_each(|&(place, index)| sink((place * SITES) as u64, Elements::U8(&self.lattices[index])))
    }

    fn import(&mut self, _: Form, fetch: &mut Fetch<'_>) -> Result<()> {
        self.lattices.iter_mut().enumerate().try_for_each(|(index, spins)| fetch(index, 0, spins))
    }

    fn picture(&mut self, storage_index: usize, _: [usize; 2]) -> Result<Vec<f32>> {
        Ok(self.lattices[storage_index].map(|spin| f32::from(spin) - 1.0).into())
    }
}

/// One rank's solver for so many tempered replicas, which the ranks share as `split` says.
fn solver(replicas: usize, ranks: Communicator, split: Option<Vec<usize>>) -> Box<dyn Component> {
    let array = |name: &str| ArrayInfo { name: name.into(), shape: vec![SIDE; 2], element: ElementType::U8 };
    let temperatures = Temperatures::List(TEMPERATURES.map(Control::Number).into());
    let mut tuning = Tuning::default();
    tuning.split = split;
    let ensemble = Arc::new(Ensemble {
        models: vec![Model {
            label: "3x3".into(),
            sides: vec![SIDE; 2],
            swap_key: Key::new(1, Purpose::SpinSwap, [0; 3]),
            layers: 1,
            words: SITES,
            spins: (array("spins"), 0.0..=2.0),
            packed: array("packed"),
            bonds: None,
        }],
        systems: Systems {
            temperature_count: TEMPERATURES.len(),
            replicas,
            overlap_group_size: 1,
            samples: 1,
            first_sample: 0,
            first_replica_id: 0,
            temperature_offset: 0,
            seed: 1,
            anneals: false,
        },
        quantities: quantities(),
        controls: Controls::new(&temperatures, &Control::Number(0.0), 1).unwrap(),
        burn_in: 100,
        measure_every: 2,
        tempering_every: Some(3),
        has_burn_in: true,
        draws_disorder: false,
        tuning,
    });
    let domain =
        Domain::new(&Backend::open(Device::Cpu, Some(1)).unwrap(), ranks.clone(), &[ranks.size()]).unwrap();
    let batch =
        Batch::new(ensemble.clone(), 0, ranks, |local| Ok(Potts::new(ensemble.clone(), local.systems)));
    Box::new(SpinsSolver::new(ensemble, vec![batch.unwrap()], &domain))
}

fn run(solver: &mut dyn Component, sweeps: u64) -> Report {
    solver.advance(sweeps).and_then(|()| solver.report()).unwrap()
}

/// The observables by sums over all 3⁹ states, with z from its definition.
fn enumerate(temperature: f64) -> [(&'static str, f64); 4] {
    let (n, mut sums) = (SITES as f64, [0.0; 5]);
    for state in 0..3_usize.pow(SITES as u32) {
        let spins: Lattice = std::array::from_fn(|site| (state / 3_usize.pow(site as u32) % 3) as u8);
        let angles = spins.map(|spin| std::f64::consts::TAU * f64::from(spin) / 3.0);
        let z = angles.map(f64::cos).iter().sum::<f64>().hypot(angles.map(f64::sin).iter().sum()) / n;
        let (e, weight) = (energy(&spins) / n, (-energy(&spins) / temperature).exp());
        sums.iter_mut().zip([1.0, z, z * z, e, e * e]).for_each(|(sum, value)| *sum += weight * value);
    }
    let [_, z, z2, e, e2] = sums.map(|sum| sum / sums[0]);
    [
        ("abs_z", z),
        ("chi_z", n * (z2 - z * z) / temperature),
        ("e", e),
        ("c", n * (e2 - e * e) / temperature.powi(2)),
    ]
}

#[test]
fn tempered_means_equal_the_sums_over_all_states() {
    // The errors of one replica come from its bins, and those of 16 from their scatter.
    for (replicas, sweeps) in [(1, 160_000), (16, 10_000)] {
        let report = run(&mut *solver(replicas, Communicator::default(), None), sweeps);
        assert!(report.notices.warnings.is_empty(), "{:?}", report.notices.warnings);
        for (index, temperature) in TEMPERATURES.into_iter().enumerate() {
            let number = |name: &str| report.results["results"][index][name].as_f64().unwrap();
            assert!(number("round_trips") > 100.0);
            for (name, exact) in enumerate(temperature) {
                let (value, error) = (number(name), number(&format!("{name}_err")));
                let is_right = (value - exact).abs() < 4.0 * error && error < 0.03 * exact.abs();
                assert!(is_right, "{name} at T = {temperature} is {value} ± {error}, and not {exact}");
            }
        }
    }
}

#[test]
fn ranks_that_share_replicas_and_temperatures_equal_one() {
    let outcome = |ranks, split| {
        let mut solver = solver(3, ranks, split);
        (run(&mut *solver, 700).results, solver.observe().unwrap())
    };
    let alone = outcome(Communicator::default(), None);
    assert_eq!(on_thread_ranks(6, |ranks| outcome(ranks, Some(vec![2, 3, 1]))), vec![alone; 6]);
}

#[test]
fn the_series_the_checkpoint_and_the_report_hold_the_model_s_own_quantities() {
    let mut solver = solver(2, Communicator::default(), None);
    let report = run(&mut *solver, 4000);
    assert_eq!(solver.columns()[..3], ["e_0", "abs_z_0", "e_1"]);
    let sums = solver.contents().checkpoint.into_iter().find(|info| info.name == "sums_3x3").unwrap();
    assert_eq!(sums.shape, [2 * TEMPERATURES.len(), MOMENTS]);
    let page = format!("{:?}", solver.sections(&report).unwrap());
    assert!(
        page.contains("Order parameter") && !page.contains("agnetisation") && !page.contains("Binder"),
        "{page}"
    );
}
