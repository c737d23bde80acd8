//! Which traversal suits a case, and how much memory it takes.

use super::world::{Array, BLOCK, ListCapacity, SCAN_CHUNK};
use crate::bonded::{FAMILIES, Family};
use crate::model::Model;
use crate::potential::SplitPairs;
use crate::space::{Grid, MARGIN, Space};
use crate::store::{BondedTerm, UnwrappedPath};

/// The traversal of the plain list.
pub const PLAIN: u32 = 0;

/// The traversals with bricks, in the order in which they are tried: three pencils to a side, two, and two with the
/// larger halo of a long cutoff.
pub const BRICKS: [u32; 3] = [3, 2, LARGE_HALO];
const LARGE_HALO: u32 = 1;

/// The most bins along x that one block cuts into bricks.
pub const SECTION: usize = 512;

/// Bins to the list cutoff along x, for bricks and for the plain list.
const FINE: [u32; 2] = [8, 4];

/// Below this many neighbours in a list, copying a halo costs more than fetching them one by one.
const FEWEST_NEIGHBOURS: f64 = 30.0;

/// Threads that keep a large card busy. It is no property of the card, because it fixes the order of sums.
const ENOUGH_THREADS: usize = 1 << 16;

/// The fewest entries that are worth a thread of their own.
const FEWEST_FOR_A_THREAD: f64 = 3.0;

/// From this many neighbours on, a team shares each particle of the plain list however many there are.
const LONG_LIST: f64 = 256.0;
const TEAM_FOR_A_LONG_LIST: usize = 8;

/// The shape of bricks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bricks {
    pub traversal: u32,
    /// The pencils along a side.
    pub side: usize,
    /// The staged particles that one byte of the list names together.
    pub classes: usize,
    /// The most particles of a brick, without and with its halo.
    pub own: usize,
    pub staged: usize,
    pub halo_bins: u32,
    /// The most bins of a brick.
    pub longest: u32,
    /// The bytes of shared memory for a staged particle.
    site_bytes: usize,
}

impl Bricks {
    /// The bricks of a traversal, if the box and a card with so much shared memory allow them.
    pub fn new(
        traversal: u32,
        model: &Model,
        space: &Space,
        count: usize,
        shared_bytes: usize,
    ) -> Option<Self> {
        let (side, classes) = if traversal == LARGE_HALO { (2, 16) } else { (traversal as usize, 8) };
        let grid = grid(model, space, count, true);
        let bins_per_cutoff = grid.density[0] * grid.list_cutoff;
        let halo_bins = bins_per_cutoff.ceil() as u32;
        // With its halo a brick stays below 8 list cutoffs, for half precision, and within the nearest image.
        let longest = (7.9 * bins_per_cutoff).min(f64::from(grid.bins[0]) - bins_per_cutoff - 1.0)
            - 2.0 * f64::from(halo_bins);
        let is_roomy =
            grid.bins[1].min(grid.bins[2]) >= side as i32 + 3 && longest >= bins_per_cutoff.max(1.0);
        let site_bytes =
            if model.single { 16 } else { 24 + 2 * usize::from(model.listed_pairs(space).has_types()) };
        let staged =
            if site_bytes > 24 { 2880 } else { 3072 } * if traversal == LARGE_HALO { 3 } else { 2 } / 2;
        let staged = staged.min(shared_bytes / site_bytes / classes * classes);
        // Few particles fill the card better in small bricks.
        let own = if count < 100_000 { BLOCK } else { 2 * BLOCK };
        let suits = traversal != PLAIN && space.dimensions == 3 && grid.hashed == 0;
        (suits && is_roomy).then_some(Self {
            traversal,
            side,
            classes,
            own,
            staged,
            halo_bins,
            longest: longest as u32,
            site_bytes,
        })
    }

    /// Whether a brick one list cutoff long fits at this density.
    fn holds(&self, grid: &Grid, density: f64) -> bool {
        let pencil = density * 3.0 * grid.list_cutoff / (grid.density[1] * grid.density[2]);
        let wide = self.side as f64 + 2.0;
        pencil * wide * wide < 0.95 * self.staged as f64 && pencil * wide * 3.0 < 237.5 * self.classes as f64
    }

    pub fn step_bytes(&self) -> usize {
        self.staged * self.site_bytes
    }

    pub fn build_bytes(&self, list_capacity: &ListCapacity) -> usize {
        BLOCK * self.classes * list_capacity.class_rows as usize + 6 * self.staged
    }
}

/// The threads that can share each of so many particles before the card is full: a power of two, up to a warp.
pub fn team_for(count: usize) -> usize {
    1 << (ENOUGH_THREADS / count.max(1)).clamp(1, 32).ilog2()
}

/// The threads that share a particle in the plain list. It follows from the case alone, so a restart finds the same.
pub fn plain_team(model: &Model, space: &Space) -> usize {
    let neighbours = neighbours(model, space, model.density);
    let useful = (neighbours / FEWEST_FOR_A_THREAD) as usize;
    let for_few_particles = team_for(model.count).min(1 << useful.max(1).ilog2());
    let for_the_list = if has_long_list(model, space) { TEAM_FOR_A_LONG_LIST } else { 1 };
    if model.sums_in_id_order { 1 } else { for_few_particles.max(for_the_list) }
}

/// Whether a team writes its particle's entries in full rows, so that it stores and fetches consecutive ones together.
pub fn has_long_list(model: &Model, space: &Space) -> bool {
    // Threads are counted in 32 bits.
    neighbours(model, space, model.density).min(model.count as f64) >= LONG_LIST
        && model.count < 1 << 26
        && !model.sums_in_id_order
}

/// Whether a list is kept beyond half the skin for as long as it misses no pair. See `fast_particles.cu`.
pub fn checks_fast_particles(model: &Model, space: &Space, is_split: bool) -> bool {
    let has_one_list = model.split_in(space).is_none() && !space.is_small() && !model.sums_in_id_order;
    model.is_large && has_one_list && !is_split && !model.is_immersed
}

/// The longest path that such a list may outlast. Bricks allow for half the list cutoff.
pub fn longest_path(space: &Space) -> f64 {
    (2.0 * space.half_skin).min(space.list_cutoff / 2.0) * (1.0 - MARGIN)
}

/// The most particles beyond half the skin that are worth checking, of so many.
pub fn most_fast(count: usize) -> usize {
    (count / 64).max(4096).min(count)
}

/// The threads that share a particle of a rare type, which has far more entries if they include the common types.
pub fn rare_team(split: &SplitPairs) -> usize {
    if split.acts_on_common_types() { 32 } else { 8 }
}

/// The bins of the main list.
pub fn grid(model: &Model, space: &Space, count: usize, has_bricks: bool) -> Grid {
    Grid::new(&model.listed_space(space), count, FINE[usize::from(!has_bricks)])
}

/// The entries of a particle in the main list.
fn neighbours(model: &Model, space: &Space, density: f64) -> f64 {
    density * model.listed_space(space).neighbourhood()
}

/// The fastest traversal for matter of this density.
pub fn choose(model: &Model, space: &Space, count: usize, density: f64, shared_bytes: usize) -> u32 {
    let holds = |&traversal: &u32| {
        Bricks::new(traversal, model, space, count, shared_bytes)
            .is_some_and(|bricks| bricks.holds(&grid(model, space, count, true), density))
    };
    let is_dense = neighbours(model, space, density) >= FEWEST_NEIGHBOURS;
    BRICKS.into_iter().find(holds).filter(|_| is_dense).unwrap_or(PLAIN)
}

/// Room that usually suffices. A list that needs more gets it.
pub fn initial_list_capacity(
    model: &Model,
    space: &Space,
    count: usize,
    density: f64,
    bricks: Option<&Bricks>,
) -> ListCapacity {
    let neighbours = neighbours(model, space, density).min(count as f64);
    let Some(bricks) = bricks else {
        let (team, room) = (plain_team(model, space) as f64, |mean: f64| mean + 3.0 * mean.sqrt() + 4.0);
        let rows = if has_long_list(model, space) {
            (room(neighbours) / team).ceil()
        } else {
            room(neighbours / team)
        };
        return ListCapacity { rows: rows as u32, ..ListCapacity::default() };
    };
    let class = neighbours / bricks.classes as f64;
    ListCapacity {
        rows: ((class + 2.5 * class.sqrt()) * (bricks.classes / 8) as f64 + 3.0) as u32,
        class_rows: (class + 4.0 * class.sqrt() + 2.0) as u32,
        bricks: (count * 9 / 8 / bricks.own + 8) as u32,
        warps: (count * 17 / 16 / 32 + 64) as u32,
        ..ListCapacity::default()
    }
}

/// The particles to have room for, when there are so many. A rank's share fluctuates.
pub fn capacity(count: usize, is_split: bool) -> usize {
    (count + usize::from(is_split) * (count / 16 + 16)).min(u32::MAX as usize)
}

/// The bytes of a particle's terms in the first so many families, as `Family` of `bonded_terms.cu` lays them out.
pub fn resolved_bytes(model: &Model, families: usize) -> usize {
    let bytes = |members: usize| if members == 2 { 8 } else { (4 * members).next_multiple_of(16) };
    let all = Family::ALL[..families].iter().zip(model.most_bonded_terms);
    all.map(|(family, most)| bytes(family.members()) * most).sum()
}

/// The bytes of each array that depends on the particles, but for a single rank's table of bonded terms.
pub fn sizes(
    model: &Model,
    space: &Space,
    count: usize,
    grid: &Grid,
    list_capacity: &ListCapacity,
    bricks: Option<&Bricks>,
    is_split: bool,
) -> [(Array, usize); 21] {
    let terms = if is_split { model.bonded_term_capacity() } else { 0 };
    let real = if model.single { 4 } else { 8 };
    let chunks = (grid.slots as usize + 1).div_ceil(SCAN_CHUNK);
    let rare_team = model.split_in(space).map(rare_team);
    let (list, contents) = match bricks {
        Some(bricks) => (
            (list_capacity.warps as usize + BLOCK / 32 + 1) * list_capacity.rows as usize * 32 * 8,
            list_capacity.bricks as usize * (4 * real + 32 + 16 * (bricks.side + 2).pow(2)),
        ),
        None => {
            let threads = count * plain_team(model, space);
            (threads.next_multiple_of(32) * list_capacity.rows as usize * 4, 4 * threads)
        }
    };
    [
        (Array::Sites, 2 * 4 * real * count),
        (Array::Motions, 2 * 4 * real * count),
        (Array::Labels, 2 * 32 * count),
        (Array::UnwrappedPaths, size_of::<UnwrappedPath>() * count),
        (Array::Properties, 8 * model.common.iter().filter(|common| common.is_none()).count() * count),
        (Array::SortedIndex, 4 * count),
        (Array::BondedTerms, size_of::<BondedTerm>() * terms * count),
        (Array::IdTable, if terms == 0 { 0 } else { 2 * 8 * count }),
        (Array::Slots, 4 * count),
        (Array::Order, 4 * count),
        (Array::Populations, 4 * chunks * SCAN_CHUNK),
        (Array::Starts, 4 * chunks * SCAN_CHUNK),
        (Array::Chunks, 4 * chunks.max(count.div_ceil(SCAN_CHUNK))),
        (
            Array::MassesAndIds,
            if model.mass().is_some() && model.langevin_key.is_none() { 0 } else { 2 * real * count },
        ),
        (Array::ResolvedTerms, resolved_bytes(model, FAMILIES) * count.next_multiple_of(2)),
        (Array::Exclusions, 4 * model.most_bonded_terms[FAMILIES] * count),
        (Array::List, list),
        (Array::Contents, contents),
        (Array::Rare, rare_team.map_or(0, |_| 4 * count)),
        (Array::RareWarps, rare_team.map_or(0, |team| 8 * (count * (1 + team) / 32 + 2))),
        (Array::RareList, list_capacity.rare_rows as usize * 32 * 4),
    ]
}

/// The bytes that so many particles at this density take on a large card, without a single rank's table of bonded terms
/// and the entries of rare pairs.
pub fn bytes(model: &Model, space: &Space, count: usize, density: f64, is_split: bool) -> usize {
    let traversal = choose(model, space, count, density, usize::MAX);
    let bricks = Bricks::new(traversal, model, space, count, usize::MAX);
    let list_capacity = initial_list_capacity(model, space, count, density, bricks.as_ref());
    let grid = grid(model, space, count, bricks.is_some());
    sizes(model, space, capacity(count, is_split), &grid, &list_capacity, bricks.as_ref(), is_split)
        .iter()
        .map(|(_, bytes)| bytes)
        .sum::<usize>()
        + super::tiles::bytes(model, space, count)
}
