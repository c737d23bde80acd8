//! The list of the pairs whose potentials are [rare](SplitPairs::rare). Each pair of types has its own cutoff in it.

use super::TASK;
use super::pairs::{self, PairKernel};
use crate::cell_list::CellList;
use crate::model::Model;
use crate::potential::SplitPairs;
use crate::space::Space;
use crate::store::{BondedTerm, Store};
use fearless_simd::Level;
use pentad_core::with_simd;
use rayon::prelude::*;

/// The particles of a rare type whose neighbours one thread looks for.
const SEARCHED: usize = 32;

/// The bytes of an entry, while the list is built.
pub const BYTES_PER_ENTRY: f64 = 16.0;

/// The rare pairs of a rank's particles, and their potentials.
pub struct RareList {
    pub kernel: Box<dyn PairKernel>,
    /// The sorted indices of a particle and of its neighbour, in the order of the first.
    entries: Vec<[u32; 2]>,
    /// The first entry of each task, and the end.
    starts: Vec<usize>,
}

impl RareList {
    pub fn new(model: &Model, split: &SplitPairs) -> Self {
        Self { kernel: pairs::kernel(model, &split.rare), entries: Vec::new(), starts: Vec::new() }
    }

    /// The entries of the task that starts with this particle.
    pub fn of_task(&self, first: usize) -> &[[u32; 2]] {
        &self.entries[self.starts[first / TASK]..self.starts[first / TASK + 1]]
    }

    /// Lists the pairs of sorted particles at their reference positions. `longest` is the longest cutoff of all potentials.
    pub fn build(
        &mut self,
        level: Level,
        (space, longest): (&Space, f64),
        split: &SplitPairs,
        store: &Store,
    ) {
        let of_kinds = |rare: bool| {
            Vec::from_iter(
                (0..store.len() as u32)
                    .filter(|&index| split.is_rare[store.kind[index as usize] as usize] == rare),
            )
        };
        let (sources, types, mut found) = (of_kinds(true), split.rare.types, Vec::new());
        let rows =
            (0..types).filter(|&kind| split.is_rare[kind]).flat_map(|kind| kind * types..(kind + 1) * types);
        let mut cutoffs = vec![0.0; types * types];
        rows.for_each(|pair| cutoffs[pair] = split.list_cutoff(space, longest, pair));
        for are_rare in [true, false] {
            let reaches =
                cutoffs.iter().enumerate().filter(|(pair, _)| split.is_rare[pair % types] == are_rare);
            let list_cutoff = reaches.map(|(_, &cutoff)| cutoff).fold(0.0, f64::max);
            if list_cutoff == 0.0 {
                continue;
            }
            let targets = if are_rare { &sources } else { &of_kinds(false) };
            let position = |target: usize| store.reference_position[targets[target] as usize];
            let cells = CellList::new(&Space { list_cutoff, ..*space }, targets.len(), position);
            found.par_extend(sources.par_chunks(SEARCHED).map(|sources| {
                let (mut runs, mut pairs) = (Vec::new(), Vec::new());
                with_simd!(level, simd => for &own in sources {
                    let cutoffs = &cutoffs[store.kind[own as usize] as usize * types..];
                    cells.search(simd, store.reference_position[own as usize], 0, &mut runs, #[inline(always)] |point, squared| {
                        let other = targets[cells.order[point] as usize];
                        if other != own && squared < cutoffs[store.kind[other as usize] as usize].powi(2) {
                            // A rare neighbour finds the same pair for itself.
                            let both = [[own, other], [other, own]];
                            pairs.extend(both[..2 - usize::from(are_rare)].iter().filter(|&&pair| acts(store, pair)));
                        }
                    });
                });
                pairs
            }));
        }
        self.sort(&found, store.len());
    }

    /// Takes the pairs by their first particle, and otherwise in the order given.
    fn sort(&mut self, found: &[Vec<[u32; 2]>], particles: usize) {
        let mut next = vec![0; particles + 1];
        found.iter().flatten().for_each(|&[own, _]| next[own as usize + 1] += 1);
        (0..particles).for_each(|index| next[index + 1] += next[index]);
        self.starts.clear();
        self.starts.extend(next[..particles].iter().step_by(TASK).chain(next.last()));
        self.entries.resize(next[particles], [0; 2]);
        for &pair in found.iter().flatten() {
            self.entries[next[pair[0] as usize]] = pair;
            next[pair[0] as usize] += 1;
        }
    }
}

/// Whether a particle is the rank's own, and does not exclude the other.
#[inline(always)]
fn acts(store: &Store, [own, other]: [u32; 2]) -> bool {
    let excludes = |term: &BondedTerm| {
        term.role == BondedTerm::EXCLUSION && term.others[0] == store.local_index[other as usize]
    };
    store.is_owned(own as usize)
        && !store.bonded_terms.of(store.local_index[own as usize]).iter().any(excludes)
}
