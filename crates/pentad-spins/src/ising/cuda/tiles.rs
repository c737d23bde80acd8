//! Which batches `tiles.cu` takes, and in which launches.

use crate::ensemble::Segment;
use crate::ising::engine::Design;
use crate::ising::layout::{GROUP, Layout};
use pentad_core::solver::Tuning;

/// The most words of one parity in a block. With more, a phase takes as long as a launch for it would.
const MOST_WORDS: usize = 1536;

/// The most threads of a block, which leaves each 80 registers.
const MOST_THREADS: usize = 768;

/// The fewest sweeps that a halo allows. Each needs a word of it, and halos are whole groups.
const SWEEPS: usize = 4;

/// How the lattices are cut along x.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// The words of a row that a block owns, and those that it repeats on each side.
    pub tile: usize,
    pub halo: usize,
    /// The words that a thread takes at once, and the threads that take those of a checkerboard's two phases.
    pub stride: usize,
    pub bulk_threads: usize,
    /// All threads of a block. The others each take a word at the end of an odd side.
    pub threads: usize,
    pub blocks: usize,
    /// Its [`slack`].
    slack: usize,
}

/// The words along x that a change can cross in some sweeps, beyond one for each sweep. Those at the end of a row that hold no
/// spins cost it no time, and the phases at the ends of odd sides carry it up to three sites further.
fn slack(layout: &Layout) -> usize {
    layout.width - layout.sides[0] / 2 + usize::from(layout.phases().len() > 2)
}

impl Tiling {
    /// That of whole lattices, if each multiprocessor's share is small enough. In 3D only x may have an odd side.
    pub fn choose(design: &Design, multiprocessors: usize, tuning: &Tuning) -> Option<Self> {
        let layout = &design.layout;
        let is_plain = design.overlap_group_size == 1 && !design.is_cluster();
        let tiles = multiprocessors / design.slots();
        let [inner, outer] = layout.folds;
        if !is_plain
            || inner.side > 1 && (inner.is_odd() || outer.is_odd())
            || layout.own_row_count() < layout.rows()
            || tuning.steps_per_pass == Some(1)
            || tiles == 0
        {
            return None;
        }
        let slack = slack(layout);
        let [tile, halo] =
            [layout.width.div_ceil(tiles), SWEEPS + slack].map(|words| words.next_multiple_of(GROUP));
        let words = layout.rows() * (tile + 2 * halo);
        let least = tuning.tile.map_or(1, |[stride, _]| stride.min(GROUP));
        let stride = words.div_ceil(super::MOST_THREADS).max(least).next_power_of_two();
        let (seams, columns) = (outer.side % 2, layout.sides[0] % 2);
        let edge_words = seams * 2 * (tile + 2 * halo) + columns * (layout.rows() + seams);
        let [bulk_threads, edge_threads] =
            [words / stride, edge_words].map(|threads| threads.next_multiple_of(32));
        let threads = bulk_threads + edge_threads;
        (threads <= MOST_THREADS && words <= MOST_WORDS && tile + 2 * halo <= layout.width).then(|| Self {
            tile,
            halo,
            stride,
            bulk_threads,
            threads,
            blocks: design.slots() * layout.width.div_ceil(tile),
            slack,
        })
    }

    /// The `end` and the `reach` of the launch that begins with this sweep. A measurement reads a site beyond the tile.
    pub fn launch_from(&self, segment: &Segment, begin: u32) -> [u32; 2] {
        let reach = |end: u32| end + u32::from(segment.record(end - 1).is_some()) + self.slack as u32;
        let end = segment.sweeps.min(begin + (self.halo - self.slack) as u32);
        let end = end - u32::from(reach(end) > begin + self.halo as u32);
        [end, reach(end)]
    }
}

#[test]
fn only_lattices_that_leave_the_card_idle_are_tiled() {
    let blocks = |sides: [usize; 2], multiprocessors| {
        let case =
            crate::case::Case::new(&crate::settings::Spins::new(sides, [2.2]), &Default::default()).unwrap();
        Tiling::choose(&case.designs[0], multiprocessors, &Tuning::default()).map(|tiling| tiling.blocks)
    };
    assert_eq!(
        [1024, 1002, 1001, 8192].map(|side| blocks([side; 2], 132)),
        [Some(128), Some(126), Some(126), None]
    );
    // These scenarios must reach the kernel on the emulator.
    assert_eq!(
        [[1030, 258], [2064, 128], [1027, 259], [1029, 301], [1032, 257]].map(|sides| blocks(sides, 4)),
        [Some(4); 5]
    );
}

#[test]
fn a_change_travels_no_further_than_a_halo_allows_for() {
    use crate::ising::layout::Phase;
    for sides in (49..=56).flat_map(|x| [vec![x, 6], vec![x, 7], vec![x, 65], vec![x, 3, 5], vec![x, 4, 5]]) {
        let layout = Layout::new(&sides);
        let ([nx, ny], lines) = ([sides[0], sides[1]], layout.lines());
        let phase_of = |site: usize| {
            let (x, (row, bit)) = (site % nx, layout.line(site / nx));
            let seam = layout.active_bits(row, true) >> bit & 1 == 1;
            Phase { column: nx % 2 == 1 && x + 1 == nx, seam, parity: (x + row[0] + row[1]) % 2 }
        };
        let neighbours = |site: usize| {
            let (x, line, y) = (site % nx, site / nx, site / nx % ny);
            let along_x = [1, nx - 1].map(|step| line * nx + (x + step) % nx);
            let along_y = [1, ny - 1].map(|step| (line - y + (y + step) % ny) * nx + x);
            [along_x, along_y, [ny, lines - ny].map(|step| (line + step) % lines * nx + x)]
                .into_iter()
                .flatten()
        };
        for word in 0..nx.div_ceil(2) {
            let mut is_changed = Vec::from_iter((0..layout.sites()).map(|site| site % nx / 2 == word));
            for sweeps in 1..=SWEEPS {
                for phase in layout.phases() {
                    for site in (0..layout.sites()).filter(|&site| phase_of(site) == phase) {
                        is_changed[site] |= neighbours(site).any(|other| is_changed[other]);
                    }
                }
                // The kernel allows for the padding only on a way that starts in it or crosses it.
                let padding = layout.width - nx / 2;
                let [direct, around] =
                    [if word < nx / 2 { padding } else { 0 }, 0].map(|less| sweeps + slack(&layout) - less);
                let mut apart = (0..layout.sites())
                    .filter(|&site| is_changed[site])
                    .map(|site| word.abs_diff(site % nx / 2));
                assert!(
                    apart.all(|words| words <= direct || layout.width - words <= around),
                    "{sides:?} {word} {sweeps}"
                );
            }
        }
    }
}
