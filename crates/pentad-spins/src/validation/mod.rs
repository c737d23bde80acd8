//! The experiments of `pentad validate spins`.

pub mod exact;
pub mod kernels;
mod oracles;
mod reference;
mod trial;

pub use trial::Trial;

use pentad_core::catalog::Check;

/// The critical temperature of the square lattice, 2 / ln(1 + √2).
pub const CRITICAL: f64 = 2.269_185_314_213_022;

const ENUMERATION: &str = "sums over all states";
const KAUFMAN: &str = "Kaufman, Phys. Rev. 76 (1949) 1232";

/// The spins' checks.
pub const ALL: &[Check] = &[
    Check {
        name: "spin-kernels",
        source: "one spin at a time, bit for bit",
        long: false,
        run: kernels::all_scenes,
    },
    Check { name: "spin-ranks", source: "one rank, bit for bit", long: false, run: kernels::three_ranks },
    Check { name: "small-lattices", source: ENUMERATION, long: false, run: exact::small_lattices },
    Check { name: "glass", source: ENUMERATION, long: false, run: exact::glass },
    Check {
        name: "nishimori",
        source: "Nishimori's exact energy of the ±J model",
        long: false,
        run: exact::nishimori,
    },
    Check { name: "finite-ising", source: KAUFMAN, long: false, run: exact::finite_ising },
    Check { name: "error-bars", source: KAUFMAN, long: false, run: exact::coverage },
    Check {
        name: "critical-point",
        source: "Onsager, Phys. Rev. 65 (1944) 117",
        long: true,
        run: exact::critical_point,
    },
    Check {
        name: "many-spins",
        source: "Onsager's energy, on more than 2³² spins",
        long: true,
        run: exact::many_spins,
    },
];
