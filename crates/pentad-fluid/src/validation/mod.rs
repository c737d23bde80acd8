//! The experiments of `pentad validate fluid`.

pub mod averages;
pub mod derived;
mod eddies;
pub mod exact;
mod far_field;
mod heat;
pub mod heat_kernels;
pub mod kernels;
pub mod meshes;
mod moving;
pub mod published;
pub mod ranks;
mod reference;
mod rheology;
pub mod scenes;
pub mod slip;
mod thermal;
mod trial;
mod turbulence;
mod wakes;

pub use thermal::spectrum;
pub use trial::{Trial, largest};

use pentad_core::catalog::Check;

const SANGANI_ACRIVOS: &str = "Sangani and Acrivos, Int. J. Multiphase Flow 8 (1982) 343";
const DE_VAHL_DAVIS: &str = "De Vahl Davis, Int. J. Numer. Methods Fluids 3 (1983) 249";
const SCHAEFER_TUREK: &str =
    "Schäfer and Turek, Notes Numer. Fluid Mech. 52 (1996) 547, with later refinements";

/// The fluid's checks.
pub const ALL: &[Check] = &[
    Check::quick("kernels", "the scalar reference, bit for bit", kernels::all_variants),
    Check::quick("ranks", "one rank, bit for bit", ranks::three_uneven),
    Check::quick("periodic", "an independent BGK code in double precision", exact::periodic),
    Check::quick("poiseuille", "the parabola, and a slit's permeability", exact::poiseuille),
    Check::quick("taylor-green", "the decaying vortex, at second order", exact::taylor_green),
    Check::quick("driven", "Stokes's oscillating wall, and Kolmogorov flow", exact::driven),
    Check::quick("balances", "the balance of forces and of torques", exact::balances),
    Check::quick("slip", "a uniform stream, and whole domains against their halves", slip::symmetry),
    Check::quick(
        "moving-bodies",
        "Couette's torque, rigid rotation, and Stokes's layer",
        moving::within_outlines,
    ),
    Check::quick("mass", "conservation over a million steps in f32", exact::mass),
    Check::quick("thermal", "equipartition", thermal::equipartition),
    Check::quick(
        "fast-collisions",
        "a decaying wave, and a channel with an eddy viscosity",
        turbulence::viscosities,
    ),
    Check::quick(
        "heat-kernels",
        "the CPU at each SIMD level and three ranks, bit for bit",
        heat_kernels::all_scenes,
    ),
    Check::quick("conduction", "slabs, shells and Couette's flow", heat::conduction),
    Check::quick("advection", "a wave, a front, and Lévêque's layer", heat::advection),
    Check::quick("convection", DE_VAHL_DAVIS, heat::slow_cavity),
    Check::quick("rheology", "the profiles of power laws and of Bingham's plastic", rheology::channels),
    Check::quick(
        "far-field",
        "a pulse without a sponge, and the inflow's given intensity",
        far_field::sponge_and_inflow,
    ),
    Check::quick("meshes", "the same bodies from formulas", meshes::against_formulas),
    Check::quick("averages", "sums over the samples, and the CPU bit for bit", averages::all),
    Check::quick("derived", "the flows of Beltrami, Poiseuille, Couette and Stokes", derived::all),
    Check::quick("cylinder", SCHAEFER_TUREK, published::cylinder),
    Check::quick("sphere-array", SANGANI_ACRIVOS, |backend| published::sphere_array(backend, 1.0)),
    Check::quick("sphere-array-thin", SANGANI_ACRIVOS, |backend| published::sphere_array(backend, 0.1667))
        .long(),
    Check::quick("cavity", "Botella and Peyret, Comput. Fluids 27 (1998) 421", published::cavity).long(),
    Check::quick("heated-cavity", DE_VAHL_DAVIS, heat::fast_cavity).long(),
    Check::quick("vortex-street", SCHAEFER_TUREK, published::vortex_street).long(),
    Check::quick("stability", "a stream past a sphere, whose speeds stay bounded", wakes::fast_sphere).long(),
    Check::quick(
        "sphere-wake",
        "Clift, Grace and Weber, Bubbles, Drops, and Particles (1978)",
        wakes::sphere,
    )
    .on_gpu(),
    Check::quick(
        "turbulent-wake",
        "Lyn, Einav, Rodi and Park, J. Fluid Mech. 304 (1995) 285",
        wakes::square_cylinder,
    )
    .on_gpu(),
    Check::quick(
        "turbulent-vortex",
        "case C3.5 of the First International Workshop on High-Order CFD Methods (2012)",
        eddies::taylor_green,
    )
    .on_gpu(),
    Check::quick("turbulent-channel", "the law of the wall", eddies::channel).on_gpu(),
];
