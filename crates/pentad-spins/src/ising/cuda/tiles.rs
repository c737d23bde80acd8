//! Which batches `tiles.cu` takes, and in which launches.

use crate::ensemble::Segment;
use crate::ising::engine::Design;
use crate::ising::layout::GROUP;
use pentad_core::solver::Tuning;

/// The most words of one parity in a block. With more, a phase takes as long as a launch for it would.
const MOST_WORDS: usize = 1536;

/// The fewest sweeps that a halo allows. Each needs a word of it, and halos are whole groups.
const SWEEPS: usize = 4;

/// How the lattices are cut along x.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// The words of a row that a block owns, and those that it repeats on each side.
    pub tile: usize,
    pub halo: usize,
    /// The words that a thread takes at once, and the threads of a block.
    pub stride: usize,
    pub threads: usize,
    pub blocks: usize,
    /// The words at the end of a row that hold no spins.
    padding: usize,
}

impl Tiling {
    /// That of whole lattices with even sides, if each multiprocessor's share is small enough.
    pub fn choose(design: &Design, multiprocessors: usize, tuning: &Tuning) -> Option<Self> {
        let layout = &design.layout;
        let is_plain = layout.phases().len() == 2 && design.overlap_group_size == 1 && !design.is_cluster();
        let tiles = multiprocessors / design.slots();
        if !is_plain
            || layout.own_row_count() < layout.rows()
            || tuning.steps_per_pass == Some(1)
            || tiles == 0
        {
            return None;
        }
        let padding = layout.width - layout.sides[0] / 2;
        let [tile, halo] =
            [layout.width.div_ceil(tiles), SWEEPS + padding].map(|words| words.next_multiple_of(GROUP));
        let words = layout.rows() * (tile + 2 * halo);
        let least = tuning.tile.map_or(1, |[stride, _]| stride.min(GROUP));
        let stride = words.div_ceil(super::MOST_THREADS).max(least).next_power_of_two();
        (words <= MOST_WORDS && tile + 2 * halo <= layout.width).then(|| Self {
            tile,
            halo,
            stride,
            threads: (words / stride).next_multiple_of(32),
            blocks: design.slots() * layout.width.div_ceil(tile),
            padding,
        })
    }

    /// The `end` and the `reach` of the launch that begins with this sweep. A measurement reads a site beyond the tile.
    pub fn launch_from(&self, segment: &Segment, begin: u32) -> [u32; 2] {
        let reach = |end: u32| end + u32::from(segment.record(end - 1).is_some()) + self.padding as u32;
        let end = segment.sweeps.min(begin + (self.halo - self.padding) as u32);
        let end = end - u32::from(reach(end) > begin + self.halo as u32);
        [end, reach(end)]
    }
}

#[test]
fn only_even_lattices_that_leave_the_card_idle_are_tiled() {
    let blocks = |sides: [usize; 2], multiprocessors| {
        let case =
            crate::case::Case::new(&crate::settings::Spins::new(sides, [2.2]), &Default::default()).unwrap();
        Tiling::choose(&case.designs[0], multiprocessors, &Tuning::default()).map(|tiling| tiling.blocks)
    };
    assert_eq!(
        [1024, 1002, 1001, 8192].map(|side| blocks([side; 2], 132)),
        [Some(128), Some(126), None, None]
    );
    // These scenarios must reach the kernel on the emulator.
    assert_eq!([[1030, 258], [2064, 128]].map(|sides| blocks(sides, 4)), [Some(4); 2]);
}
