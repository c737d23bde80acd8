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
    Check::quick("spin-kernels", "one spin at a time, bit for bit", kernels::all_scenarios),
    Check::quick("spin-ranks", "one rank, bit for bit", kernels::three_ranks),
    Check::quick("small-lattices", ENUMERATION, exact::small_lattices),
    Check::quick("glass", ENUMERATION, exact::glass),
    Check::quick("nishimori", "Nishimori's exact energy of the ±J model", exact::nishimori),
    Check::quick("finite-ising", KAUFMAN, exact::finite_ising),
    Check::quick("error-bars", KAUFMAN, exact::coverage),
    Check::quick("critical-point", "Onsager, Phys. Rev. 65 (1944) 117", exact::critical_point).long(),
    Check::quick("many-spins", "Onsager's energy, on more than 2³² spins", exact::many_spins).long(),
];
