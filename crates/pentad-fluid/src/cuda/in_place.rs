//! Two sets of populations that overlap, and the launches of a pass between them.

use super::passes::{Arguments, Pass};
use super::source::{self, THREADS};
use super::state::blocks;
use super::tables::pitch;
use crate::engine::Problem;
use crate::slabs::{Slabs, Stage};
use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel};
use pentad_core::number::Storage;

/// The bytes that a thread of `move_layers` moves.
const WORD: usize = 16;

/// The array that holds both sets.
pub struct InPlace<S> {
    slabs: Slabs,
    array: Buffer<S>,
    /// The cells of a padded layer, and its elements.
    cells: usize,
    layer: usize,
    step_slab: Kernel,
    move_layers: Kernel,
}

impl<S: Storage> InPlace<S> {
    /// Allocates zeros.
    pub fn new(gpu: &Gpu, problem: &Problem, slabs: Slabs) -> Result<Self> {
        let module =
            gpu.compile("in_place", &(source::for_cells::<S>(problem) + include_str!("in_place.cu")))?;
        let cells = pitch(problem.geometry.size[0]) * problem.geometry.size[1];
        let layer = cells * problem.lattice().velocities();
        Ok(Self {
            slabs,
            array: gpu.zeroed(layer * slabs.total())?,
            cells,
            layer,
            step_slab: module.kernel("step_slab")?,
            move_layers: module.kernel("move_layers")?,
        })
    }

    fn address(&self, layer: usize) -> u64 {
        self.array.address() + (layer * self.layer * size_of::<S>()) as u64
    }

    /// The two sets, of which only one holds a state at a time.
    ///
    /// # Safety
    /// They must not be used once this is dropped, and only [`launch`](Self::launch) may step from one to the other.
    pub unsafe fn sets(&self, gpu: &Gpu) -> [Buffer<S>; 2] {
        // SAFETY: both lie in the array, at whole layers, whose rows are padded to a multiple of 16 bytes.
        [0, self.slabs.gap]
            .map(|first| unsafe { gpu.borrow(self.address(first), self.layer * self.slabs.layers) })
    }

    fn move_spare(&self, places: [usize; 2], swaps: bool) -> Result<()> {
        let count = self.slabs.spare() * self.layer * size_of::<S>() / WORD;
        let ([from, to], words, swaps) =
            (places.map(|place| self.address(place)), count as i64, i32::from(swaps));
        let arguments = [Arg::value(&from), Arg::value(&to), Arg::value(&words), Arg::value(&swaps)];
        // SAFETY: the stages name layers of the array that do not overlap.
        unsafe { self.move_layers.launch(blocks(count), THREADS, &arguments) }
    }

    /// Queues a pass, or a single step, from set `from` to the other.
    ///
    /// # Safety
    /// As for [`Pass::launch`], with those two of the [`sets`](Self::sets).
    pub unsafe fn launch(&self, pass: Option<&Pass>, from: usize, arguments: Arguments<'_>) -> Result<()> {
        self.slabs.stages(from, pass.map_or(1, |pass| pass.march)).try_for_each(|stage| match (stage, pass) {
            (Stage::Copy(places), _) => self.move_spare(places, false),
            (Stage::Swap(place), _) => self.move_spare([place, self.slabs.layers + self.slabs.gap], true),
            // SAFETY: the caller's promise, and no slab writes what it or a later one reads.
            (Stage::Step(slab), Some(pass)) => unsafe {
                pass.launch_slab(arguments, slab, self.slabs.layers)
            },
            (Stage::Step(slab), None) => {
                let ([first, end], [from, to, tables, constants, timed]) =
                    ([slab.start as i32, slab.end as i32], arguments);
                let arguments = [from, to, tables, constants, timed, Arg::value(&first), Arg::value(&end)];
                // SAFETY: as above.
                unsafe { self.step_slab.launch(blocks(self.cells * slab.len()), THREADS, &arguments) }
            }
        })
    }
}
