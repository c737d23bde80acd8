//! The experiments of `pentad validate coupling`.

pub mod engines;
mod flow;
mod thermal;
mod trial;
pub mod walls;

pub use trial::{Scene, Trial};

use pentad_core::catalog::Check;

/// The coupling's checks.
pub const ALL: &[Check] = &[
    Check::quick("coupling-kernels", "one thread of the CPU", engines::all_scenes),
    Check::quick("coupling-ranks", "one rank", engines::three_ranks),
    Check::quick("coupling-resume", "a run without a stop", engines::resume),
    Check::quick("total-momentum", "the conservation of momentum", flow::momentum),
    Check::quick("suspension", "equipartition", thermal::suspensions),
    Check::quick("confined-suspension", "equipartition, and an even density", thermal::confined),
    Check::quick("mobility", "Hasimoto, J. Fluid Mech. 5 (1959) 317", flow::mobility),
    Check::quick("even-mobility", "the lattice's Green function", flow::even_mobility),
    Check::quick("diffusion", "Einstein's relation", thermal::diffusion),
    Check::quick("faces", "Couette flow", flow::faces),
    Check::quick("tracers", "the streamlines of a Taylor–Green vortex", flow::vortex),
    Check::quick("face-fluxes", "the conservation of mass", walls::face_fluxes),
    Check::quick("even-cloud", "Liouville's theorem", walls::even_cloud),
    Check::quick("mean-flow", "the fluid itself, with very little noise", walls::mean_flow),
    Check::quick("chains-near-walls", "equipartition", walls::chains_near_walls),
];
