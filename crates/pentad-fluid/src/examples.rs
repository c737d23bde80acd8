//! The cases that `pentad new` writes.

use pentad_core::catalog::Example;
use pentad_core::example;

/// The fluid's examples.
pub const ALL: &[Example] = &[
    example!("cylinder", "Steady flow past a cylinder, with a published drag (Schäfer–Turek 2D-1)"),
    example!("vortex-street", "Vortices shed by a cylinder, and their Strouhal number (Schäfer–Turek 2D-2)"),
    example!("cavity", "The lid-driven cavity at a Reynolds number of 1000"),
    example!("convection", "Air between a warm and a cold wall, and the heat that it carries"),
    example!("porous", "The permeability of a porous solid that is given by a formula"),
    example!("fluctuations", "Thermal fluctuations of water that flows through a slit of 240 nm"),
    example!("sphere", "The wake of a sphere in a duct, in 3D"),
    example!(
        "wind-tunnel",
        "The forces, the mean flow and a film for any model from an STL file, in a stream of air"
    ),
];
