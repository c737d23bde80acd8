//! The neighbour list of one task, and the search that fills it.
//!
//! A task copies the pages that it needs into a buffer of its own, so an entry takes 16 bits. Entries lie in
//! rows across a page of particles: a lane is a particle, and its sum does not depend on the vector's width.

use super::TASK;
use super::sites::{Coordinate, PAGE};
use crate::space::{Grid, Run, Space, axes};
use crate::store::{BondedTerm, Store};
use fearless_simd::Simd;
use pentad_core::number::{Lanes, Real};
use std::ops::Range;

/// In a small box, marks an entry whose nearest image is excluded while the others act.
pub const NOT_NEAREST: u16 = 1 << 15;

/// The most pages that a task can address.
pub const MOST_PAGES: usize = NOT_NEAREST as usize / PAGE;

/// The rows of a list grow by so many.
const GRAIN: usize = 64;

/// The neighbours of [`TASK`] consecutive particles.
#[derive(Clone)]
pub struct List {
    /// The pages that entries count through.
    pub pages: Vec<u32>,
    pub counts: [u16; TASK],
    /// The first row of each page of the task, and the end.
    pub starts: [u32; TASK / PAGE + 1],
    /// Every entry, used or not, lies within the pages.
    pub rows: Vec<[u16; PAGE]>,
}

impl Default for List {
    fn default() -> Self {
        Self { pages: Vec::new(), counts: [0; TASK], starts: [0; TASK / PAGE + 1], rows: Vec::new() }
    }
}

/// For each byte, the numbers of its set bits, 16 bits each.
const SET_BITS: [[u16; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 0);
    while byte < 256 {
        let (mut bit, mut count) = (0, 0);
        while bit < 8 {
            if byte >> bit & 1 == 1 {
                table[byte][count] = bit;
                count += 1;
            }
            bit += 1;
        }
        byte += 1;
    }
    table
};

/// Sorted particles, ready to be searched.
pub struct Search<'a> {
    pub space: &'a Space,
    pub grid: &'a Grid,
    pub store: &'a Store,
    /// The first particle of each slot.
    pub starts: &'a [u32],
    /// The sorted index of each local index.
    pub sorted_index: &'a [u32],
    /// The low bits of the fixed-point coordinates along each axis.
    pub coordinates: [&'a [u32]; 3],
    pub sums_in_id_order: bool,
}

/// A thread's scratch space for the neighbour search.
#[derive(Default)]
pub struct SearchScratch {
    runs: Vec<Run>,
    /// For each page, one more than its place among the task's, or 0.
    staged: Vec<u16>,
    /// What lies around a few consecutive particles: the coordinates, padded to whole pages, and the entries.
    candidates: [Vec<u32>; 3],
    entries: Vec<u16>,
    /// A bit for each candidate that is near one particle.
    near: Vec<u16>,
    /// The entries of each particle of a page.
    found: [Vec<u16>; PAGE],
    rows: Vec<[u16; PAGE]>,
}

impl SearchScratch {
    /// Adds consecutive particles to the candidates, and their pages to the task's.
    #[inline(always)]
    fn add_candidates(&mut self, search: &Search<'_>, indices: Range<usize>, pages: &mut Vec<u32>) {
        for (candidates, all) in self.candidates.iter_mut().zip(search.coordinates) {
            candidates.extend_from_slice(&all[indices.clone()]);
        }
        for page in indices.start / PAGE..indices.end.div_ceil(PAGE) {
            if self.staged[page] == 0 {
                pages.push(page as u32);
                // A task with too many pages fails as a whole.
                self.staged[page] = pages.len().min(MOST_PAGES) as u16;
            }
            let (first, base) = (page * PAGE, (self.staged[page] - 1) * PAGE as u16);
            let lanes = indices.start.saturating_sub(first) as u16..(indices.end - first).min(PAGE) as u16;
            self.entries.extend(lanes.map(|lane| base + lane));
        }
    }
}

impl Search<'_> {
    /// Fills the list of the task that starts at `first`. Fails if it needs more than [`MOST_PAGES`].
    #[inline(always)]
    pub fn fill<S: Simd>(&self, simd: S, first: usize, list: &mut List, scratch: &mut SearchScratch) -> bool {
        scratch.staged.resize(self.store.len().div_ceil(PAGE), 0);
        scratch.rows.clear();
        list.pages.clear();
        list.counts.fill(0);
        // The particles that share the present candidates.
        let mut group = first..first;
        for page in 0..TASK / PAGE {
            let start = first + page * PAGE;
            for index in start..self.store.len().min(start + PAGE) {
                if index == group.end {
                    group = self.collect_candidates(
                        index,
                        self.store.len().min(start + PAGE),
                        &mut list.pages,
                        scratch,
                    );
                }
                if self.store.is_owned(index) && list.pages.len() <= MOST_PAGES {
                    list.counts[index - first] = self.find(simd, index, &list.pages, scratch) as u16;
                }
            }
            let (counts, start) = (&list.counts[page * PAGE..][..PAGE], scratch.rows.len());
            scratch.rows.resize(start + usize::from(counts.iter().copied().fold(0, u16::max)), [0; PAGE]);
            for (lane, found) in scratch.found.iter().enumerate() {
                scratch.rows[start..]
                    .iter_mut()
                    .zip(&found[..counts[lane].into()])
                    .for_each(|(row, &entry)| row[lane] = entry);
            }
            list.starts[page + 1] = scratch.rows.len() as u32;
        }
        list.pages.iter().for_each(|&page| scratch.staged[page as usize] = 0);
        // Few sizes, and each let go before the next is taken, keep the heap from filling with holes.
        let needed = scratch.rows.len();
        if !(needed..=needed + needed / 4 + GRAIN).contains(&list.rows.capacity()) {
            list.rows = Vec::new();
            list.rows.reserve_exact((needed + needed / 32).next_multiple_of(GRAIN));
        }
        list.rows.clear();
        list.rows.extend_from_slice(&scratch.rows);
        list.pages.len() <= MOST_PAGES
    }

    /// Collects the candidates of the particles from `first` on that lie close together in one pencil, and gives
    /// those particles.
    #[inline(always)]
    fn collect_candidates(
        &self,
        first: usize,
        end: usize,
        pages: &mut Vec<u32>,
        scratch: &mut SearchScratch,
    ) -> Range<usize> {
        let (references, grid) = (&self.store.reference_position, self.grid);
        let (bin, mut stretch, mut group) =
            (grid.bin(references[first]), [references[first][0]; 2], first..first + 1);
        for reference in &references[first + 1..end] {
            if grid.bin(*reference)[1..] != bin[1..]
                || (reference[0] - references[first][0]).abs() > 1.5 * grid.list_cutoff
            {
                break;
            }
            (stretch, group.end) =
                ([stretch[0].min(reference[0]), stretch[1].max(reference[0])], group.end + 1);
        }
        let mut runs = std::mem::take(&mut scratch.runs);
        grid.runs(bin, stretch, &mut runs);
        scratch.entries.clear();
        scratch.candidates.iter_mut().for_each(Vec::clear);
        for run in &runs {
            let (mut start, end) =
                (self.starts[run.first as usize] as usize, self.starts[run.end as usize] as usize);
            while start < end {
                // Others may share a slot of the hash table.
                let other_bin = (grid.hashed == 1)
                    .then(|| (start..end).find(|&index| grid.bin(references[index]) != run.bin));
                let stop = other_bin.flatten().unwrap_or(end);
                scratch.add_candidates(self, start..stop, pages);
                start = stop + 1;
            }
        }
        scratch.runs = runs;
        scratch
            .candidates
            .iter_mut()
            .for_each(|candidates| candidates.resize(scratch.entries.len().next_multiple_of(PAGE), 0));
        scratch.near.resize(scratch.entries.len().div_ceil(PAGE), 0);
        group
    }

    /// Puts a particle's entries at the start of its lane of `scratch.found`, and gives their number.
    #[inline(always)]
    fn find<S: Simd>(&self, simd: S, index: usize, pages: &[u32], scratch: &mut SearchScratch) -> usize {
        let SearchScratch { staged, candidates, entries, near, found, .. } = scratch;
        let [x, y, z] = axes(|axis| f32::from_bits(self.coordinates[axis][index]));
        let own = [Lanes::splat(simd, x), Lanes::splat(simd, y), Lanes::splat(simd, z)];
        let (metric, list_cutoff) = (axes(|axis| f32::metric(self.space, axis, 1.0)), self.grid.list_cutoff);
        let [x, y, z] = axes(|axis| candidates[axis].as_chunks::<PAGE>().0);
        for (near, ((x, y), z)) in near.iter_mut().zip(x.iter().zip(y).zip(z)) {
            *near = within(simd, own, [x, y, z], &metric, list_cutoff);
        }
        let padding = near.len() * PAGE - entries.len();
        near.last_mut().into_iter().for_each(|last| *last &= u16::MAX >> padding);

        let found = &mut found[index % PAGE];
        if found.len() < entries.len() + PAGE {
            found.resize(2 * entries.len() + PAGE, 0);
        }
        let (mut count, mut base) = (0, [0_u16; 8]);
        for byte in near.iter().flat_map(|near| near.to_le_bytes()) {
            let places: [u16; 8] = std::array::from_fn(|k| base[k] + SET_BITS[usize::from(byte)][k]);
            found[count..count + 8].copy_from_slice(&places);
            (count, base) =
                (count + byte.count_ones() as usize, std::array::from_fn(|k| base[k].wrapping_add(8)));
        }
        found[..count].iter_mut().for_each(|place| *place = entries[usize::from(*place)]);
        self.finish(index, &mut found[..count], pages, staged)
    }

    /// Takes out the particle itself and its exclusions, sorts by id if need be, and gives the number of entries
    /// that are left.
    #[inline(always)]
    fn finish(&self, index: usize, entries: &mut [u16], pages: &[u32], staged: &[u16]) -> usize {
        let terms = self.store.bonded_terms.of(self.store.local_index[index]).iter();
        let excluded = terms.filter(|term| term.role == BondedTerm::EXCLUSION);
        let mut count = entries.len();
        for other in excluded.map(|term| self.sorted_index[term.others[0] as usize] as usize).chain([index]) {
            let Some(page) = staged[other / PAGE].checked_sub(1) else { continue };
            let entry = page * PAGE as u16 + (other % PAGE) as u16;
            match entries[..count].iter().position(|&found| found == entry) {
                Some(at) if self.space.is_small() => entries[at] |= NOT_NEAREST,
                Some(at) => {
                    count -= 1;
                    entries[at] = entries[count];
                }
                None => {}
            }
        }
        if self.sums_in_id_order {
            self.sort_by_id(&mut entries[..count], pages);
        }
        count
    }

    #[inline(never)]
    fn sort_by_id(&self, entries: &mut [u16], pages: &[u32]) {
        entries.sort_unstable_by_key(|&entry| {
            let entry = usize::from(entry & !NOT_NEAREST);
            self.store.id[pages[entry / PAGE] as usize * PAGE + entry % PAGE]
        });
    }
}

/// A bit for each of a page of candidates that is within the list cutoff.
#[inline(always)]
fn within<S: Simd>(
    simd: S,
    own: [Lanes<f32, S>; 3],
    page: [&[u32; PAGE]; 3],
    metric: &[[f64; 3]; 3],
    list_cutoff: f64,
) -> u16 {
    let mut near = 0;
    for part in 0..PAGE / Lanes::<f32, S>::LEN {
        let (first, mut d) = (part * Lanes::<f32, S>::LEN, own);
        for axis in 0..3 {
            d[axis] = f32::minus(
                own[axis],
                Lanes::load(simd, bytemuck::cast_slice(&page[axis][first..])),
                &metric[axis],
            );
        }
        let r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
        near |= (r2.less(r2.lit(list_cutoff * list_cutoff)).to_bits() as u16) << first;
    }
    near
}
