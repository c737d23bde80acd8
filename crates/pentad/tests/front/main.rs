//! The `pentad` command as its users meet it. These are one program because each link takes time.

#![cfg(unix)]

mod bad_input;
mod commands;
mod convert;
mod every_solver;
mod faults;
mod folder;
mod formats;
mod particle_defaults;
mod particle_files;
mod particles;
mod poisson;
mod qcd;
mod ranks;
mod resume;
mod sandbox;
mod shared_fluid;
mod shared_particles;
mod shared_spins;
mod spins;
mod sweep;
