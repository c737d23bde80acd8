//! The experiments of `pentad validate fluid`.

pub mod exact;
pub mod kernels;
pub mod published;
pub mod ranks;
mod reference;
pub mod scenes;
mod trial;

pub use trial::Trial;

use pentad_core::catalog::Check;

const SANGANI_ACRIVOS: &str = "Sangani and Acrivos, Int. J. Multiphase Flow 8 (1982) 343";
const SCHAEFER_TUREK: &str =
    "Schäfer and Turek, Notes Numer. Fluid Mech. 52 (1996) 547, with later refinements";

/// The fluid's checks.
pub const ALL: &[Check] = &[
    Check {
        name: "kernels",
        source: "the scalar reference, bit for bit",
        long: false,
        run: kernels::all_variants,
    },
    Check { name: "ranks", source: "one rank, bit for bit", long: false, run: ranks::three_uneven },
    Check {
        name: "periodic",
        source: "an independent BGK code in double precision",
        long: false,
        run: exact::periodic,
    },
    Check {
        name: "poiseuille",
        source: "the parabola, and a slit's permeability",
        long: false,
        run: exact::poiseuille,
    },
    Check {
        name: "taylor-green",
        source: "the decaying vortex, at second order",
        long: false,
        run: exact::taylor_green,
    },
    Check {
        name: "driven",
        source: "Stokes's oscillating wall, and Kolmogorov flow",
        long: false,
        run: exact::driven,
    },
    Check {
        name: "balances",
        source: "the balance of forces and of torques",
        long: false,
        run: exact::balances,
    },
    Check { name: "mass", source: "conservation over a million steps in f32", long: false, run: exact::mass },
    Check { name: "cylinder", source: SCHAEFER_TUREK, long: false, run: published::cylinder },
    Check {
        name: "sphere-array",
        source: SANGANI_ACRIVOS,
        long: false,
        run: |backend| published::sphere_array(backend, 1.0),
    },
    Check {
        name: "sphere-array-thin",
        source: SANGANI_ACRIVOS,
        long: true,
        run: |backend| published::sphere_array(backend, 0.1667),
    },
    Check {
        name: "cavity",
        source: "Botella and Peyret, Comput. Fluids 27 (1998) 421",
        long: true,
        run: published::cavity,
    },
    Check { name: "vortex-street", source: SCHAEFER_TUREK, long: true, run: published::vortex_street },
];
