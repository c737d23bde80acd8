//! The list of the pairs whose potentials are [rare](SplitPairs::rare). Each pair of types has its own cutoff in it.

use super::{ForceTerm, Setup, Source};
use crate::cell_list::CellList;
use crate::cpu::{ForceBuffer, Job, PairKernel, TASK, pair_kernel};
use crate::cuda::traversal::rare_team;
use crate::cuda::{BLOCK, Queue, SCAN_CHUNK, Stage, Tables, type_predicate};
use crate::potential::SplitPairs;
use crate::space::Space;
use crate::store::{BondedTerm, Store};
use pentad_core::{Result, with_simd};
use rayon::prelude::*;

/// The particles of a rare type whose neighbours one thread looks for.
const SEARCHED: usize = 32;

/// The most blocks of a GPU's kernels, which loop over as many particles as the device has found.
const MOST_BLOCKS: usize = 1024;

/// The bytes of an entry on the CPU while the list is built, and on a GPU with the room that shorter lanes leave empty.
pub const BYTES_ON_CPU: f64 = 16.0;
pub const BYTES_ON_GPU: f64 = 8.0;

/// The rare pairs of a rank's particles, and their potentials.
struct RareList {
    setup: Setup,
    split: SplitPairs,
    /// How far the list reaches for each pair of types.
    cutoffs: Vec<f64>,
    kernel: Box<dyn PairKernel>,
    /// The sorted indices of a particle and of its neighbour, in the order of the first.
    entries: Vec<[u32; 2]>,
    /// The first entry of each task, and the end.
    starts: Vec<usize>,
}

pub fn term(setup: &Setup) -> Option<Box<dyn ForceTerm>> {
    let (model, space) = (&setup.case.model, &setup.space);
    let (split, longest) = (model.split_in(space)?.clone(), model.pairs.cutoff());
    let cutoffs = (0..split.rare.types.pow(2)).map(|pair| split.list_cutoff(space, longest, pair)).collect();
    let kernel = pair_kernel(model, &split.rare);
    Some(Box::new(RareList {
        setup: setup.clone(),
        split,
        cutoffs,
        kernel,
        entries: Vec::new(),
        starts: Vec::new(),
    }))
}

impl ForceTerm for RareList {
    fn rebuild(&mut self, store: &Store) {
        self.sort(&self.search(store), store.len());
    }

    fn add(&self, job: &Job<'_>, buffer: &mut ForceBuffer) {
        let entries = &self.entries[self.starts[job.first / TASK]..self.starts[job.first / TASK + 1]];
        if !entries.is_empty() {
            self.kernel.add(job, entries, buffer);
        }
    }

    fn cuda(&self, tables: &mut Tables) -> Source {
        let (split, types, cutoffs) = (&self.split, self.split.rare.types, &self.cutoffs);
        // For each type, how far the list reaches to rare types and to the others.
        let mut reaches = vec![[0.0_f64; 4]; types];
        for (pair, &cutoff) in cutoffs.iter().enumerate() {
            let reach = &mut reaches[pair / types][usize::from(!split.is_rare[pair % types])];
            *reach = reach.max(cutoff);
        }
        let (reaches, cutoffs) = (tables.add(reaches.as_flattened()), tables.add(cutoffs));
        let (team, on_common) = (rare_team(split), split.acts_on_common_types());
        let is_rare = type_predicate("is_rare", &split.is_rare);
        let text = format!(
            "constexpr int TYPES = {types}, RARE_TEAM = {team}, RARE_REACHES = {reaches}, RARE_CUTOFFS = {cutoffs};
            constexpr bool RARE_ACTS_ON_COMMON = {on_common};
            {is_rare}namespace formula {{\n{}}}\n#line 1 \"rare.cu\"\n{}",
            tables.pair_formula("rare_pair", &self.setup.case.model, &split.rare, false),
            include_str!("rare.cu")
        );
        let pass = Some("RARE_ACTS_ON_COMMON || is_rare(kind)");
        Source { name: "rare", text, pass, kernels: &["count_rare", "gather_rare", "build_rare_list"] }
    }

    fn queue(&self, queue: &Queue<'_>) -> Result<()> {
        let threads = BLOCK * queue.count.div_ceil(32).min(MOST_BLOCKS);
        if queue.stage != Stage::Rebuild {
            return queue.pass(threads);
        }
        let scanning = BLOCK * queue.count.div_ceil(SCAN_CHUNK);
        // SAFETY: these kernels take only the world, which has their arrays.
        (0..)
            .zip([scanning, scanning, threads])
            .try_for_each(|(kernel, threads)| unsafe { queue.launch(kernel, threads, &[]) })
    }
}

impl RareList {
    /// Finds the pairs of sorted particles at their reference positions.
    fn search(&self, store: &Store) -> Vec<Vec<[u32; 2]>> {
        let Self { split, cutoffs, setup: Setup { space, domain, .. }, .. } = self;
        let of_kinds = |rare: bool| {
            Vec::from_iter(
                (0..store.len() as u32)
                    .filter(|&index| split.is_rare[store.kind[index as usize] as usize] == rare),
            )
        };
        let (sources, types, mut found) = (of_kinds(true), split.rare.types, Vec::new());
        for are_rare in [true, false] {
            let reaches = cutoffs
                .iter()
                .enumerate()
                .filter(|(pair, _)| split.is_rare[pair / types] && split.is_rare[pair % types] == are_rare);
            let list_cutoff = reaches.map(|(_, &cutoff)| cutoff).fold(0.0, f64::max);
            if list_cutoff == 0.0 {
                continue;
            }
            let targets = if are_rare { &sources } else { &of_kinds(false) };
            let position = |target: usize| store.reference_position[targets[target] as usize];
            let cells = CellList::new(&Space { list_cutoff, ..*space }, targets.len(), position);
            found.par_extend(sources.par_chunks(SEARCHED).map(|sources| {
                let (mut runs, mut pairs) = (Vec::new(), Vec::new());
                with_simd!(domain.backend.cpu.level, simd => for &own in sources {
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
        found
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
