//! The standard systems, and small awkward ones that between them reach every branch of every kernel.

use crate::settings::*;
use pentad_core::Result;
use pentad_io::array::Array;

/// The Lennard-Jones melt of LAMMPS's benchmarks.
pub fn melt(cells: [u32; 3]) -> Particles {
    fcc(cells, 0.8442).initial_temperature(1.44).pair(LennardJones::new(1, 1, 2.5))
}

/// An fcc crystal without potentials.
pub fn fcc(cells: [u32; 3], density: f64) -> Particles {
    Particles::on_lattice(Lattice::Fcc(Cells::new(cells, density))).time_step(0.005)
}

/// A simple cubic crystal without potentials.
pub fn cubic(cells: [u32; 3], density: f64) -> Particles {
    Particles::on_lattice(Lattice::Cubic(Cells::new(cells, density))).time_step(0.005)
}

/// Kob and Andersen's glass former, at its usual density and a temperature of 1.
pub fn kob_andersen(cells: [u32; 3]) -> Particles {
    let pair = |epsilon: f64, sigma: f64| {
        Pair::from(LennardJones::new(epsilon, sigma, 2.5 * sigma)).shift(Shift::Energy)
    };
    (fcc(cells, 1.2)
        .composition([0.8, 0.2])
        .initial_temperature(1.0)
        .thermostat(Thermostat::langevin(1.0, 1.0)))
    .pair(pair(1.0, 1.0).between(1, 1))
    .pair(pair(1.5, 0.8).between(1, 2))
    .pair(pair(0.5, 0.88).between(2, 2))
}

/// Kremer and Grest's polymer melt.
pub fn kremer_grest(cells: [u32; 3], chain_length: u32) -> Particles {
    let chains = cubic(cells, 0.85).chain_length(chain_length).pair(Wca::new(1, 1)).bond(Fene::new(30, 1.5));
    chains
        .exclude_bonded(false)
        .time_step(0.01)
        .initial_temperature(1.0)
        .thermostat(Thermostat::langevin(1.0, 2.0))
}

/// A table of a soft well, with or without its forces, at uneven distances.
pub fn well(columns: usize) -> Result<Table> {
    let row = |k: u32| {
        let r = 0.3 + 2.0 * (f64::from(k) / 400.0).powf(1.2);
        let decay = (-3.0 * (r - 1.1)).exp();
        [r, decay * (decay - 2.0), 6.0 * decay * (decay - 1.0)].into_iter().take(columns)
    };
    Ok(Table::new(Array::new([401, columns], (0..=400).flat_map(row).collect())?))
}

/// A system, and the traversals that a GPU begins and ends it with: 0 for the plain list, and 3 to 1 for bricks with ever
/// more room for the halo.
pub struct Scene {
    /// What it tries.
    pub name: &'static str,
    /// The case.
    pub settings: Particles,
    /// The traversals.
    pub traversals: [u32; 2],
}

/// A mixture that streams from one rank's block through the next, so that their shares rise and fall.
pub fn flood() -> Scene {
    let settings = (kob_andersen([16, 4, 4]).masses([1.0, 0.4]).in_box([60.0, 6.0, 6.0]))
        .barostat(Barostat::new(5.0).coupling_time(20.0).every(7))
        .force(["500 * mass".into(), "-20 * mass".into(), 0.into()]);
    Scene { name: "flood", settings, traversals: [0; 2] }
}

/// Molecules from arrays, with scattered ids, that stream through the ranks' blocks and take their bonded terms along.
/// The last site of each row is a lone atom, and the first has a bond that is far longer than the lists reach.
pub fn drift() -> Result<Scene> {
    const SITES: [usize; 3] = [16, 6, 5];
    let count: usize = SITES.iter().product();
    let id = |site: usize| (site * 77 % count + 1) as f64;
    let mut sites: Vec<_> = (0..count).collect();
    sites.sort_by(|&a, &b| id(a).total_cmp(&id(b)));
    let place = |&site: &usize| {
        [site % SITES[0], site / SITES[0] % SITES[1], site / SITES[0] / SITES[1]]
            .map(|index| 1.1 * index as f64)
    };
    let column =
        |value: fn(usize) -> f64| Array::new([count], sites.iter().map(|&site| value(site)).collect());
    let groups = |members: usize| {
        let row = |first: usize| [(1 + first % 2) as f64].into_iter().chain((first..first + members).map(id));
        let mut rows: Vec<_> =
            (0..count).filter(|site| site % SITES[0] + members < SITES[0]).flat_map(row).collect();
        if members == 2 {
            rows.extend((0..count).step_by(SITES[0]).flat_map(|site| [3.0, id(site), id(site + 6)]));
        }
        Array::new([rows.len() / (members + 1), members + 1], rows)
    };
    let arrays = Arrays {
        r#type: Some(column(|site| (1 + site % 3 / 2) as f64)?.into()),
        mass: Some(column(|site| 0.5 + 0.1 * (site % 7) as f64)?.into()),
        bonds: Some(groups(2)?.into()),
        angles: Some(groups(3)?.into()),
        ..Arrays::new(Array::new([count, 3], sites.iter().flat_map(place).collect())?)
    };
    let settings = Particles::from_arrays(arrays, SITES.map(|sites| 1.1 * sites as f64))
        .time_step(0.005)
        .initial_temperature(1.0)
        .pair(LennardJones::new(1, 0.9, 2.2))
        .pair(Pair::from(Wca::new(2, 1)).between(1, 2))
        .bond(HarmonicBond::new(100, 1))
        .bond(Bond::from(HarmonicBond::new(60, 1.2)).of_type(2))
        .bond(Bond::from(HarmonicBond::new(5, 6.5)).of_type(3))
        .angle(Cosine::new(2))
        .exclusion_depth(2)
        .force(["600 * mass".into(), 0.into(), 0.into()]);
    Ok(Scene { name: "drift", settings, traversals: [0; 2] })
}

/// Chains with two rare types, whose potentials reach far: to one another, and for the second to the common type too.
fn rare_types() -> Particles {
    let chains =
        cubic([9, 10, 27], 0.8).chain_length(9).composition([0.9, 0.08, 0.02]).initial_temperature(2.0);
    (chains.bond(HarmonicBond::new(200, 1)).exclusion_depth(2).skin(0.3))
        .thermostat(Thermostat::bussi(2.0, 0.1))
        .barostat(Barostat::new(20.0).coupling_time(1.5).every(4))
        .pair(Wca::new(1, 1))
        .pair(Pair::from(Formula::new("2 / r^9 + cos(r) / r", 4.4)).shift(Shift::Force).between(2, 2))
        .pair(Pair::from(Yukawa::new(5, 0.5, 3.9)).shift(Shift::Force).between(2, 3))
        .pair(Pair::from(LennardJones::new(1, 1, 2.5)).shift(Shift::Force).between(1, 3))
}

/// A melt between two walls with a few particles that reach far, but only to one another.
fn dopants() -> Particles {
    (melt([12, 11, 12]).initial_temperature(2.5).composition([0.96, 0.04]).skin(0.3))
        .boundary(Boundary::default().y(Bound::Wall))
        .pair(
            Pair::from(Formula::new("4 / r^12 + 2 * exp(-r / 2) / r", 7.5)).shift(Shift::Force).between(2, 2),
        )
}

/// A mixture that is pulled along and sheared, under the barostat and with Bussi's thermostat on one type.
fn pulled_group(cells: [u32; 3]) -> Particles {
    (melt(cells).composition([0.7, 0.3]).masses([1.0, 2.0]).initial_temperature(2.5))
        .thermostat(Thermostat::bussi(3.0, 0.02).group(Group::types([2])))
        .barostat(Barostat::new(3.0).coupling_time(1.5).every(5))
        .force(["30 * sin(y)".into(), 60.into(), 0.into()])
}

/// Systems whose methods and observers are due at many different steps.
pub fn batched() -> Vec<Scene> {
    let scene = |name, traversals, settings: Particles| Scene {
        name,
        settings: settings.measure_every(7),
        traversals,
    };
    let radial = |range: f64| RadialDistribution::default().range(range).bins(30).every(4);
    let bussi = Thermostat::Bussi {
        temperature: "2 - t".into(),
        coupling_time: Some(0.1),
        every: Some(3_u64.into()),
        group: None,
    };
    // The box shrinks so far that the coordinates are rewritten, and the range of g(r) nears half a side.
    let squeezed = (kob_andersen([3; 3]).masses([1.0, 0.4]).thermostat(bussi.clone()))
        .barostat(Barostat::new(60.0).coupling_time(0.3).every(2))
        .radial_distribution(radial(2.1))
        .burn_in(11);
    let ramped = (kremer_grest([4; 3], 4).thermostat(Thermostat::langevin("min(1 + 2 * t, 2)", 0.5)))
        .barostat(Barostat::new("3 + t").coupling_time(2.0).compressibility(0.02).every(1))
        .radial_distribution(radial(1.5));
    let flow = melt([3; 3]).thermostat(bussi.clone()).force([
        "30 * sin(y)".into(),
        "60 * mass * t".into(),
        0.into(),
    ]);
    // No time passes, so the force stays as it is.
    let relaxing = (kob_andersen([2; 3]).force(["sin(x) * (1 + t)".into(), 0.into(), 0.into()]))
        .integrator(Integrator::Fire { tolerance: Some(0.3) });
    vec![
        scene("Bussi and the barostat", [0; 2], squeezed),
        scene("Langevin and the barostat", [0; 2], ramped),
        scene("flow", [0; 2], flow),
        scene("group", [0; 2], pulled_group([3; 3])),
        scene("FIRE", [0; 2], Particles { thermostat: None, initial_temperature: None, ..relaxing }),
        scene("dopants", [3; 2], dopants().thermostat(bussi).radial_distribution(radial(3.0))),
    ]
}

/// Systems whose lists, with a thin skin, would soon miss a pair at which the force jumps.
pub fn hot() -> Vec<Scene> {
    let scene = |name, traversals, settings: Particles| {
        let radial = RadialDistribution::default().range(2.7).bins(20).every(20);
        Scene {
            name,
            settings: settings.initial_temperature(4.0).skin(0.25).radial_distribution(radial),
            traversals,
        }
    };
    let flat = Particles::on_lattice(Lattice::Hexagonal(Cells::new([40, 23], 0.8))).time_step(0.005);
    vec![
        scene("bricks", [3; 2], melt([11; 3])),
        scene("walls", [0; 2], melt([9, 3, 8]).boundary(Boundary::default().z(Bound::Wall))),
        scene("droplet", [0; 2], melt([6, 5, 7]).in_box([1e5, 3e3, 2e4])),
        scene("two dimensions", [0; 2], flat.pair(LennardJones::new(1, 1, 2.5))),
    ]
}

/// All scenes.
pub fn scenes() -> Result<Vec<Scene>> {
    let scene = |name, traversals, settings| Scene { name, settings, traversals };
    let walls = Boundary::default();
    let like = |kind: u32| {
        Pair::from(LennardJones::new(0.5 + 0.2 * f64::from(kind), 0.8 + 0.04 * f64::from(kind), 2.4))
            .between(kind, kind)
    };
    let film =
        (1..=5).map(like).fold(cubic([13, 17, 17], 0.85), Particles::pair).mixing(Mixing::LorentzBerthelot);
    let film = (film.composition([1.0; 5]).chain_length(17).exclusion_depth(2).initial_temperature(3.0))
        .in_box([41.0, 18.0, 18.0])
        .boundary(walls.clone().y(Bound::Wall))
        .pair(Pair { yukawa: Some(Yukawa::new(-1, 0.7, 2.2)), ..Wca::new(1, 0.9).into() }.between(2, 4))
        .bond(HarmonicBond::new(200, 1))
        .angle(Angle { cosine: Some(Cosine::new(1.5)), ..HarmonicAngle::new(4, 120).into() })
        .force([0.5.into(), "-40 * mass".into(), "type * sin(x + 3 * t)".into()]);
    let squeezed = Barostat::new(60.0).coupling_time(1.5).every(4);
    let long_range = fcc([11, 11, 12], 0.8442)
        .initial_temperature(2.0)
        .pair(Pair::from(LennardJones::new(1, 1, 3.25)).shift(Shift::Force));
    let long_chains = (cubic([21; 3], 0.85).chain_length(7).initial_temperature(3.0).skin(0.3))
        .pair(Pair::from(LennardJones::new(1, 1, 4)).shift(Shift::Force))
        .bond(HarmonicBond::new(200, 1));
    let long_list = (cubic([13, 12, 17], 0.85).chain_length(4).initial_temperature(3.0).skin(0.3))
        .pair(Pair::from(LennardJones::new(1, 1, 4.6)).shift(Shift::Force))
        .bond(HarmonicBond::new(200, 1));
    let collapse = (cubic([15, 15, 16], 0.5).initial_temperature(1.0).pair(Formula::new("exp(-r^2)", 2.5)))
        .boundary(walls.clone().all(Bound::Wall))
        .force(["-45 * (x - 9)".into(), "-45 * (y - 9)".into(), "-45 * (z - 10)".into()]);
    let flat = Particles::on_lattice(Lattice::Hexagonal(Cells::new([23, 9], 0.8))).time_step(0.005);
    let flat = (flat
        .boundary(walls.clone().x(Bound::Wall))
        .composition([0.6, 0.3, 0.1])
        .initial_temperature(4.0))
    .pair(Pair::from(well(3)?).shift(Shift::Force))
    .pair(Pair::from(well(2)?.cutoff(2.0)).between(1, 2))
    .pair(Pair::from(Formula::new("2 / r^9 + 0.3 * cos(4 * r) / r", 1.9)).shift(Shift::Energy).between(2, 2))
    .pair(Pair::ideal().between(3, 3));
    let narrow =
        cubic([3, 4, 7], 0.8).chain_length(6).initial_temperature(2.0).pair(LennardJones::new(1, 1, 5.1));
    let disks = Particles::on_lattice(Lattice::Square(Cells::new([37, 29], 1.1)))
        .time_step(0.005)
        .initial_temperature(3.0)
        .integrator(Integrator::KickDrift)
        .pair(Repulsion::new(1.3).compliance(0.05));
    let driven =
        (melt([5, 4, 6]).composition([0.5, 0.5]).masses([1.0, 2.0]).thermostat(Thermostat::bussi(3.0, 0.02)))
            .force(["30 * sin(y)".into(), "60 * mass".into(), 0.into()]);
    let doped_droplet = (melt([6, 5, 7]).initial_temperature(2.5).composition([0.97, 0.03]).skin(0.3))
        .in_box([1e5, 3e3, 2e4])
        .pair(Pair::from(LennardJones::new(1, 1, 6)).shift(Shift::Force).between(1, 2));
    Ok(vec![
        scene("melt", [3; 2], melt([12, 11, 11]).initial_temperature(2.5)),
        scene(
            "mixture",
            [3; 2],
            kob_andersen([12; 3]).masses([1.0, 0.4]).thermostat(Thermostat::langevin("1 + 9 * t", 0.2)),
        ),
        scene("film of chains", [3; 2], film),
        scene("barostat", [2, 0], long_range.thermostat(Thermostat::bussi(2.0, 0.1)).barostat(squeezed)),
        scene("long cutoff", [1; 2], long_chains),
        scene("long list", [0; 2], long_list),
        scene("collapse", [3, 0], collapse),
        scene("polymer", [0; 2], kremer_grest([10, 9, 7], 21)),
        scene("two dimensions", [0; 2], flat),
        scene("small box", [0; 2], melt([2; 3])),
        scene("narrow box", [0; 2], narrow.bond(Bond::from(Fene::new(30, 1.5)).wca(Wca::new(1, 1)))),
        scene("droplet", [0; 2], melt([6, 5, 7]).initial_temperature(2.5).in_box([1e5, 3e3, 2e4])),
        scene("driven", [0; 2], driven),
        scene("Bussi on a group", [0; 2], pulled_group([5, 4, 6])),
        scene(
            "Langevin on a group",
            [0; 2],
            kob_andersen([5, 4, 6]).thermostat(Thermostat::langevin(4.0, 0.1).group(Group::types([1]))),
        ),
        scene("rare types", [0; 2], rare_types()),
        scene("dopants", [3; 2], dopants()),
        scene("doped droplet", [0; 2], doped_droplet),
        scene("kick and drift", [0; 2], disks.clone().boundary(walls.clone().y(Bound::Wall))),
        // In `f64` its forces are added in the order of the ids, and it is too dense for tiles.
        scene("sums in id order", [0; 2], disks.boundary(walls.all(Bound::Wall))),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::{Case, Radial};
    use crate::cuda::traversal::{PLAIN, plain_team};
    use crate::validation::{Trial, kernels};
    use pentad_core::solver::Context;
    use pentad_core::solver::Precision::{F32, F64};

    #[test]
    fn rare_types_are_listed_apart_and_a_glass_former_is_not() {
        let split = |settings: Particles| {
            let case = Case::new(&settings, &Context::default()).unwrap();
            let split = case.model.split_in(&case.space(case.start.lengths).unwrap());
            split.map(|split| split.is_rare.clone())
        };
        assert_eq!(split(rare_types()), Some(vec![false, true, true]));
        for scene in scenes().unwrap().into_iter().filter(|scene| scene.name.starts_with("dop")) {
            assert_eq!(split(scene.settings), Some(vec![false, true]));
        }
        assert_eq!(split(kob_andersen([8; 3])), None);
    }

    #[test]
    fn threads_share_a_particle_only_where_particles_are_few() {
        let team = |settings: Particles| {
            let case = Case::new(&settings, &Context::default()).unwrap();
            plain_team(&case.model, &case.space(case.start.lengths).unwrap())
        };
        let systems = [melt([5; 3]), kremer_grest([20; 3], 20), kremer_grest([40; 3], 20)];
        assert_eq!(systems.map(team), [16, 4, 1]);
    }

    #[pentad_emulator::test]
    fn the_host_counts_the_pairs_of_a_range_that_meets_several_images() {
        let settings = melt([2; 3]).radial_distribution(RadialDistribution::default());
        let mut trial = Trial::run(&pentad_emulator::backend(), &settings, F32, 5).unwrap();
        let miscounted = |range| trial.solver.miscounted_pairs(Radial { range, bins: 20, every: 1 }).unwrap();
        assert_eq!([1.6, 1.7].map(miscounted), [Some(0), None]);
    }

    #[test]
    fn only_the_scene_for_it_sums_in_id_order_and_only_in_f64() {
        for Scene { name, settings, .. } in scenes().unwrap() {
            for precision in [F32, F64] {
                let context = Context { precision: Some(precision), ..Context::default() };
                let found = Case::new(&settings, &context).unwrap().model.sums_in_id_order;
                assert_eq!(found, name == "sums in id order" && precision == F64, "{name}, {precision:?}");
            }
        }
    }

    #[pentad_emulator::test]
    fn kick_drift_takes_bricks_unless_it_resumes_from_the_plain_list() {
        let (backend, settings) =
            (pentad_emulator::backend(), melt([12, 11, 11]).integrator(Integrator::KickDrift));
        let [mut earlier, mut resumed] =
            [0; 2].map(|steps| Trial::run(&backend, &settings, F64, steps).unwrap());
        assert_eq!(earlier.traversal_and_builds().0, Some(3));
        assert!(kernels::errors(&mut earlier).unwrap().iter().all(|error| error.abs() < 1e-10));

        earlier.solver.engine().set_traversal(Some(PLAIN));
        earlier.solver.reload(|_| ()).unwrap();
        resumed.take_over(&mut earlier, true).unwrap();
        assert_eq!(resumed.traversal_and_builds().0, Some(PLAIN));
        let [wanted, found] = [earlier, resumed].map(|mut trial| {
            trial.advance(3).unwrap();
            trial.array("position").unwrap()
        });
        assert_eq!(found, wanted);
    }
}
