//! The `pentad` command as its users meet it. These are one program because each link takes time.

#![cfg(unix)]

mod bad_input;
mod commands;
mod convert;
mod coupling;
mod every_solver;
mod faults;
mod fluid_defaults;
mod fluid_fast_flows;
mod fluid_meshes;
mod fluid_results;
mod fluid_scans;
mod fluid_temperature;
mod fluid_walls;
mod folder;
mod formats;
mod launchers;
mod memory;
mod named_arrays;
mod nothing_lost;
mod particle_defaults;
mod particle_files;
mod particle_writers;
mod particles;
mod poisson;
mod poisson_inputs;
mod qcd;
mod qcd_ensembles;
mod ranks;
mod resume;
mod sandbox;
mod shared_fluid;
mod shared_particles;
mod shared_spins;
mod spins;
mod spins_equilibrium;
mod stopping;
mod sweep;
