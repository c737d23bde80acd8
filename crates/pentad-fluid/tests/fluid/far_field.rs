//! Sponge layers and turbulent inflows.

use crate::{assert_near, assert_refused, cpu, run};
use pentad_core::communicator::Communicator;
use pentad_core::solver::Context;
use pentad_fluid::settings::Lattice::D2Q9;
use pentad_fluid::settings::{Boundary, Face, Fluid, InflowTurbulence, Initial, Sponge};
use pentad_fluid::validation::{Trial, largest};

fn stream() -> Fluid {
    let faces = Boundary::new().x_min(Face::velocity([0.05, 0.0])).x_max(Face::Outflow);
    Fluid::new(D2Q9, [30, 40]).viscosity(0.01).boundary(faces).initial(Initial::new().velocity([0.05, 0.0]))
}

#[test]
fn a_sponge_leaves_the_inflow_s_stream_as_it_is() {
    let velocity = run(&stream().sponge(Sponge::new(["all"], 9.0)), 200).array("velocity").unwrap();
    assert!(largest(velocity.chunks(2).map(|cell| (cell[0] - 0.05).hypot(cell[1]))) < 1e-6);
}

#[test]
fn turbulence_follows_from_the_seed_and_keeps_the_flux_and_the_scales() {
    let fluid = stream().inflow_turbulence(InflowTurbulence::new(0.1));
    let [first, again, other] = [1, 1, 2].map(|seed| {
        let mut trial =
            Trial::start(&cpu(), &fluid, &Context { seed, ..Context::default() }, Communicator::default())
                .unwrap();
        trial.solver.advance(77).unwrap();
        assert_near(trial.result("/flux/x_min").unwrap(), 0.05 * 40.0, 1e-5);
        assert_eq!(trial.result("/reference_velocity").unwrap(), 0.05);
        trial.array("velocity").unwrap()
    });
    assert!(first == again && first != other);
}

#[test]
fn bad_settings_name_their_key_and_their_cure() {
    let eddies = |intensity| stream().inflow_turbulence(InflowTurbulence::new(intensity));
    assert_refused([
        (stream().sponge(Sponge::new(["z"], 9.0)), "sponge.faces", "no face"),
        (stream().sponge(Sponge::new([""; 0], 9.0)), "sponge.faces", "empty"),
        (stream().sponge(Sponge::new(["y"], 3.0)), "sponge.thickness", "at least"),
        (stream().sponge(Sponge::new(["x"], 14.0)), "sponge.thickness", "at most"),
        (stream().sponge(Sponge::new(["x"], 9.0).velocity([0.02, 0.0])), "sponge.faces", "x_min"),
        (stream().sponge(Sponge::new(["y"], 9.0).velocity([0.9, 0.0])), "sponge.velocity", "Mach"),
        (stream().boundary(Face::Periodic).sponge(Sponge::new(["y"], 9.0)), "sponge.velocity", "missing"),
        (eddies(5.0), "inflow_turbulence.intensity", "at most"),
        (eddies(0.1).boundary(Face::WALL), "inflow_turbulence", "velocity face"),
        (eddies(0.1).sponge(Sponge::new(["x"], 9.0)), "inflow_turbulence", "sponge"),
        (
            stream().inflow_turbulence(InflowTurbulence::new(0.1).length(1.0)),
            "inflow_turbulence.length",
            "at least",
        ),
    ]);
}
