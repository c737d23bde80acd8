//! One typed wrapper for each kernel of `listed.cu`.
//!
//! Adding momentum to scattered cells would move nearly as many bytes as a step. So the impulses are kept until the next step
//! takes them along, or until anything else needs the populations.

use super::source::{self, THREADS};
use super::state::{State, blocks};
use crate::engine::Problem;
use pentad_core::Result;
use pentad_core::field::CellList;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel};
use pentad_core::number::Storage;

/// An `Impulse` of the kernels, which the host never reads.
pub type Impulse<S> = [<S as Storage>::Float; 8];

/// The density's excess and the momentum of a cell.
type Moments<S> = [<S as Storage>::Float; 4];

/// The bytes that are kept for each entry of a list.
pub fn bytes<S: Storage>() -> usize {
    size_of::<Moments<S>>() + size_of::<Impulse<S>>()
}

/// What a fluid needs for the cells that a coupling lists.
pub struct Listed<S: Storage> {
    read_flow: Kernel,
    store_impulses: Kernel,
    add_impulses: Kernel,
    coupled_step: Kernel,
    /// Those of the cells whose flow was last read.
    moments: Buffer<Moments<S>>,
    /// The impulses, with the length and the groups of their list.
    impulses: Buffer<Impulse<S>>,
    len: Buffer<u32>,
    groups: Buffer<[u32; 2]>,
    /// Whether the populations have yet to get them.
    is_pending: bool,
}

impl<S: Storage> Listed<S> {
    /// That for lists with so many groups.
    pub fn new(gpu: &Gpu, problem: &Problem, groups: usize) -> Result<Self> {
        let module = gpu.compile("coupled_fluid", &source::listed::<S>(problem))?;
        Ok(Self {
            read_flow: module.kernel("read_listed_flow")?,
            store_impulses: module.kernel("store_impulses")?,
            add_impulses: module.kernel("add_impulses")?,
            coupled_step: module.kernel("coupled_step")?,
            moments: gpu.zeroed(0)?,
            impulses: gpu.zeroed(0)?,
            len: gpu.zeroed(1)?,
            groups: gpu.zeroed(groups)?,
            is_pending: false,
        })
    }

    /// Makes room for the moments of a list's cells.
    fn prepare_reading(&mut self, state: &State<S>, list: &CellList, flow: &Buffer<[f64; 4]>) -> Result<()> {
        assert!(flow.len() >= list.cells.len());
        if self.moments.len() < list.cells.len() {
            self.moments = state.gpu.zeroed(list.cells.len())?;
        }
        Ok(())
    }

    /// Queues the addition of the impulses that are pending.
    pub fn add_pending(&mut self, state: &State<S>) -> Result<()> {
        if !std::mem::take(&mut self.is_pending) {
            return Ok(());
        }
        let arguments = [state.arguments()[0], Arg::of(&self.impulses), Arg::of(&self.len)];
        // SAFETY: the impulses name distinct cells of the rank.
        unsafe { self.add_impulses.launch(blocks(self.impulses.len()), THREADS, &arguments) }
    }

    /// Queues the reading of some cells' flow.
    pub fn read_flow(&mut self, state: &State<S>, list: &CellList, flow: &Buffer<[f64; 4]>) -> Result<()> {
        self.add_pending(state)?;
        self.prepare_reading(state, list, flow)?;
        let ([populations, tables, constants], [cells, len]) = (state.arguments(), entries(list));
        let arguments = [populations, tables, constants, cells, len, Arg::of(flow), Arg::of(&self.moments)];
        // SAFETY: a list holds cells of the rank, and there is room for the numbers of each of its entries.
        unsafe { self.read_flow.launch(blocks(list.cells.len()), THREADS, &arguments) }
    }

    /// Queues a step to the other set, with row 0 of the timeline's table, and the reading of some cells' flow.
    pub fn step_and_read_flow(
        &mut self,
        state: &State<S>,
        list: &CellList,
        flow: &Buffer<[f64; 4]>,
    ) -> Result<()> {
        assert!(
            state.problem.halos() == [[0; 2]; 3]
                && 32 * list.groups.len() >= state.problem.block.owned.cells()
        );
        self.prepare_reading(state, list, flow)?;
        let pushed = if std::mem::take(&mut self.is_pending) { self.groups.address() } else { 0 };
        let more = [
            Arg::value(&pushed),
            Arg::of(&self.impulses),
            Arg::of(list.groups.buffer()),
            Arg::of(flow),
            Arg::of(&self.moments),
        ];
        // SAFETY: both sets of groups cover the grid, and give entries for which there is room.
        unsafe { state.queue_step_with(&self.coupled_step, more) }
    }

    /// Keeps the momenta of the cells whose flow has just been read, as impulses that are pending.
    pub fn add_momentum(
        &mut self,
        state: &State<S>,
        list: &CellList,
        momenta: &Buffer<[i64; 4]>,
    ) -> Result<()> {
        let capacity = list.cells.len();
        assert!(!self.is_pending && momenta.len().min(self.moments.len()) >= capacity);
        if self.impulses.len() < capacity {
            self.impulses = state.gpu.zeroed(capacity)?;
        }
        self.groups.copy_from(list.groups.buffer())?;
        self.is_pending = capacity > 0;
        let [cells, len] = entries(list);
        let arguments = [
            cells,
            len,
            Arg::of(momenta),
            Arg::of(&self.moments),
            Arg::of(&self.impulses),
            Arg::of(&self.len),
        ];
        // SAFETY: each array has room for all entries.
        unsafe { self.store_impulses.launch(blocks(capacity), THREADS, &arguments) }
    }
}

fn entries(list: &CellList) -> [Arg<'_>; 2] {
    [Arg::of(list.cells.buffer()), Arg::of(list.len.buffer())]
}
