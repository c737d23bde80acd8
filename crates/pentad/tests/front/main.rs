//! The `pentad` command as its users meet it. These are one program because each link takes time.

#![cfg(unix)]

mod bad_input;
mod commands;
mod faults;
mod folder;
mod formats;
mod poisson;
mod resume;
mod sandbox;
mod shared_fluid;
mod shared_spins;
mod spins;
