//! Thermostats that act on some of the particles.

use pentad_core::backend::{Backend, Device};
use pentad_core::solver::Precision::F64;
use pentad_particles::settings::{Barostat, Group, Pair, Particles, Thermostat, Wca};
use pentad_particles::validation::Trial;
use pentad_particles::validation::scenes::cubic;

fn run(settings: &Particles, steps: u64) -> pentad_core::Result<Trial> {
    Trial::run(&Backend::open(Device::Cpu, Some(1))?, settings, F64, steps)
}

/// Eight particles at a temperature of 1, two of which have the second type.
fn few() -> Particles {
    cubic([2; 3], 0.3).composition([0.75, 0.25]).masses([1.0, 3.0]).initial_temperature(1.0).measure_every(10)
}

fn thermostats(group: &Group) -> [Thermostat; 2] {
    [Thermostat::langevin(2.0, 0.05), Thermostat::bussi(2.0, 0.05)]
        .map(|thermostat| thermostat.group(group.clone()))
}

/// A degree of freedom too many or too few changes a temperature by 4% or more.
fn assert_mean(trial: &mut Trial, name: &str, wanted: f64) {
    let mean = trial.mean(name).unwrap();
    assert!(
        (mean.value - wanted).abs() < 3.5 * mean.error && mean.error < 0.015 * wanted,
        "{name} is {mean}"
    );
}

#[test]
fn in_an_ideal_gas_only_the_group_is_heated() {
    for thermostat in thermostats(&Group::types([2])) {
        let mut trial = run(&few().pair(Pair::ideal()).thermostat(thermostat), 0).unwrap();
        let before = trial.configuration().unwrap();
        trial.advance(200_000).unwrap();
        let after = trial.configuration().unwrap();
        for (index, &kind) in before.types.iter().enumerate() {
            assert_eq!(before.velocities[index] == after.velocities[index], kind == 0);
        }
        assert_mean(&mut trial, "group_temperature", 2.0);
    }
}

#[test]
fn bussi_leaves_the_groups_own_flow_alone() {
    let pulled = few().pair(Pair::ideal()).force(["1e-3 * sin(t)".into(), 0.into(), 0.into()]);
    let [_, bussi] = thermostats(&Group::types([2]));
    let [mut held, mut free] =
        [pulled.clone().thermostat(bussi), pulled].map(|settings| run(&settings, 400_000).unwrap());
    let [found, wanted] = [&mut held, &mut free].map(|trial| {
        let state = trial.configuration().unwrap();
        state.masses.iter().zip(&state.velocities).map(|(mass, v)| mass * v[0]).sum::<f64>()
    });
    assert!((found - wanted).abs() < 1e-8, "{found} is not {wanted}");
    assert_mean(&mut held, "group_temperature", 2.0);
}

#[test]
fn collisions_give_the_ensemble_of_a_thermostat_on_all() {
    let gas = few().pair(Wca::new(1, 1)).barostat(Barostat::new(1.5));
    let volume = run(&gas.clone().thermostat(Thermostat::langevin(2.0, 0.05)), 400_000)
        .unwrap()
        .mean("volume")
        .unwrap();
    for thermostat in thermostats(&Group::types([1])) {
        let mut trial = run(&gas.clone().thermostat(thermostat), 400_000).unwrap();
        assert_mean(&mut trial, "temperature", 2.0);
        assert_mean(&mut trial, "group_temperature", 2.0);
        let found = trial.mean("volume").unwrap();
        assert!(
            (found.value - volume.value).abs() < 3.5 * found.error.hypot(volume.error),
            "{found}, {volume}"
        );
    }
}

#[test]
fn a_group_of_all_is_no_group() {
    let [_, bussi] = thermostats(&Group::types([1, 2]));
    let [named, usual] = [bussi, Thermostat::bussi(2.0, 0.05)].map(|thermostat| {
        run(&few().pair(Wca::new(1, 1)).thermostat(thermostat), 200).unwrap().array("velocity").unwrap()
    });
    assert_eq!(named, usual);
}

#[test]
fn an_empty_group_and_an_unknown_type_are_refused() {
    for (group, words) in [(Group::Types(Vec::new()), "has no particles"), (Group::types([3]), "no type 3")] {
        for thermostat in thermostats(&group) {
            let error = run(&few().pair(Pair::ideal()).thermostat(thermostat), 0).err().unwrap();
            assert!(error.message().contains(words) && error.key().unwrap().contains(".group"), "{error}");
        }
    }
}
