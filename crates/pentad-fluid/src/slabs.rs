//! The order in which a GPU streams in place.
//!
//! Its two sets of populations overlap in one array, in which the second begins a `gap` of layers after the first. A pass takes
//! the grid a slab at a time, and each slab writes over layers that no later one reads. So the state moves up the array in one
//! pass, and down in the next.
//!
//! If the layers wrap, the last slabs also read the first layers, which by then are overwritten. Those are kept in spare layers,
//! and change places with the results that lie on them for as long as they are needed.

use crate::case::Case;
use pentad_core::{Error, Result};
use std::ops::Range;

/// The layers beyond one set, as a share of it.
const ROOM: f64 = 0.15;

/// The most steps of a pass in 3D, unless the case asks for more.
const DEPTH: usize = 3;

/// How a block's two sets overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slabs {
    /// The layers of a set.
    pub layers: usize,
    pub gap: usize,
    /// The most layers that a pass reads beyond a slab.
    reach: usize,
    wraps: bool,
}

/// One launch of a pass. Layers of the array are counted from its start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Steps these layers of the grid.
    Step(Range<usize>),
    /// Exchanges the [`spare`](Slabs::spare) layers with those of the array from this one on.
    Swap(usize),
    /// Copies so many layers from the first place in the array to the second.
    Copy([usize; 2]),
}

/// Refuses `in_place = true` where the GPU cannot do it.
pub fn check_setting(case: &Case, has_particles: bool) -> Result<()> {
    let reason = match case.settings.in_place {
        Some(true) if has_particles => "a run with particles",
        Some(true) if case.frame.lattice.dimensions() == 2 => "a case in 2D",
        _ => return Ok(()),
    };
    Err(Error::input(format!("is not possible for {reason}"))
        .at("fluid.in_place")
        .with_remedy("leave it out"))
}

impl Slabs {
    /// Those of a block with so many layers, unless it has too few to gain by them.
    pub fn new(case: &Case, layers: usize, wraps: bool) -> Option<Self> {
        let reach = case.tuning.steps_per_pass.unwrap_or(DEPTH);
        Self::with_reach(layers, wraps, reach).filter(|_| case.frame.lattice.dimensions() == 3)
    }

    fn with_reach(layers: usize, wraps: bool, reach: usize) -> Option<Self> {
        let room = ((ROOM * layers as f64) as usize).saturating_sub(usize::from(wraps) * reach);
        let gap = room.max(reach + 1);
        (layers >= 2 * gap + reach).then_some(Self { layers, gap, reach, wraps })
    }

    /// The layers after the second set.
    pub fn spare(&self) -> usize {
        usize::from(self.wraps) * self.reach
    }

    /// The layers of the whole array.
    pub fn total(&self) -> usize {
        self.layers + self.gap + self.spare()
    }

    /// The most layers of a slab.
    pub fn thickest(&self) -> usize {
        self.gap - self.reach
    }

    /// The launches of a pass from set `from` to the other. Each slab has whole marches of so many layers, but for the top one.
    pub fn stages(self, from: usize, march: usize) -> impl Iterator<Item = Stage> {
        assert!((1..=self.thickest()).contains(&march));
        let Self { layers, gap, reach, wraps } = self;
        let thickness = self.thickest() / march * march;
        let count = layers.div_ceil(thickness);
        let slabs = (0..count).map(move |turn| {
            let first = if from == 1 { turn } else { count - 1 - turn } * thickness;
            first..layers.min(first + thickness)
        });
        let is_late =
            move |slab: &Range<usize>| if from == 1 { slab.end + reach > layers } else { slab.start < reach };
        let (kept, spare) = (if from == 1 { gap } else { layers - reach }, layers + gap);
        let early = slabs.clone().filter(move |slab| !is_late(slab)).map(Stage::Step);
        (wraps.then_some(Stage::Copy([kept, spare])).into_iter())
            .chain(early)
            .chain(wraps.then_some(Stage::Swap(kept)))
            .chain(slabs.filter(is_late).map(Stage::Step))
            .chain(wraps.then_some(Stage::Copy([spare, kept])))
    }
}

#[test]
fn no_slab_reads_a_layer_that_has_been_overwritten() {
    let sizes = (1..140).flat_map(|layers| [(layers, 1), (layers, 3), (layers, 5)]);
    let all =
        sizes.flat_map(|(layers, reach)| [false, true].map(|wraps| Slabs::with_reach(layers, wraps, reach)));
    for slabs @ Slabs { layers, gap, reach, wraps } in all.flatten() {
        assert!(layers < 80 || slabs.total() as f64 <= (1.0 + ROOM) * layers as f64 + 1e-9, "{slabs:?}");
        for march in 1..=slabs.thickest() {
            // Each place holds the number of a pass and of a layer.
            let mut array = Vec::from_iter((0..slabs.total()).map(|layer| (0, layer)));
            for (pass, from) in [0, 1].into_iter().enumerate() {
                for stage in slabs.stages(from, march) {
                    match stage {
                        Stage::Copy([from, to]) => array.copy_within(from..from + reach, to),
                        Stage::Swap(first) => {
                            (0..reach).for_each(|n| array.swap(first + n, layers + gap + n))
                        }
                        Stage::Step(slab) => {
                            // A block may write before another reads.
                            slab.clone().for_each(|z| array[(1 - from) * gap + z] = (pass + 1, z));
                            let read = (layers + slab.start - reach..layers + slab.end + reach)
                                .filter(|z| wraps || z / layers == 1)
                                .map(|z| z % layers);
                            read.for_each(|z| {
                                assert_eq!(array[from * gap + z], (pass, z), "{slabs:?} {march}")
                            });
                        }
                    }
                }
            }
            assert!((0..layers).all(|z| array[z] == (2, z)), "{slabs:?} {march}");
        }
    }
}
