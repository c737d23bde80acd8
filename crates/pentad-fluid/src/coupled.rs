//! What the fluid offers to a coupling. All of it is on the case's axes, so a 2D fluid has one cell along z.

use pentad_core::Result;
use pentad_core::device_array::DeviceArray;
use pentad_core::field::CellList;
use pentad_core::solver::Component;

/// The bit of a solid cell among a cell's [`walls`](CoupledFluid::walls). Bit `2 × axis + side` is a wall towards that
/// neighbour.
pub const SOLID: u8 = 1 << 6;

/// Impulses are whole numbers, so that the order of their sums does not matter. This many stand for a momentum of 1.
pub const MOMENTUM_UNIT: f64 = (1_u64 << 58) as f64;

/// The mass that a face of the domain moves between two cells beside it, per velocity along it: 6 w, summed over the links.
pub const DRAGGED: f64 = 1.0 / 6.0;

/// A fluid that takes single steps, and between them momentum. Its values are in lattice units.
pub trait CoupledFluid: Component {
    /// Compiles what a GPU needs to read the flow in lists like this one, if any, and to read fluxes. Any thread may call it.
    fn prepare(&mut self, flow: Option<&CellList>, reads_fluxes: bool) -> Result<()>;

    /// Queues the reading of the density and the velocity of some fluid cells.
    fn read_flow(&mut self, cells: &CellList, flow: &mut DeviceArray<[f64; 4]>) -> Result<()>;

    /// The same after a [step](Self::take_step).
    fn step_and_read_flow(&mut self, cells: &CellList, flow: &mut DeviceArray<[f64; 4]>) -> Result<()>;

    /// Queues a step.
    fn take_step(&mut self) -> Result<()>;

    /// Queues the reading of some cells' density, and of the mass that the next step takes through their upper faces. These
    /// fluxes are free of divergence in a steady flow, once those beside a sliding face have gained the [`DRAGGED`] share.
    /// A flux through a face of the domain has no meaning. All ranks must call it.
    fn read_fluxes(&mut self, cells: &CellList, fluxes: &mut DeviceArray<[f64; 4]>) -> Result<()>;

    /// Queues the addition of momentum to the cells whose flow has just been read. It is the last three of each cell's
    /// numbers, in the [`MOMENTUM_UNIT`].
    fn add_momentum(&mut self, cells: &CellList, momenta: &DeviceArray<[i64; 4]>) -> Result<()>;

    /// Ends a step of the run, once all its momentum has been added: fills the halos, and takes a sample if one is due.
    fn finish_step(&mut self) -> Result<()>;

    /// The walls of bodies at the cells that the rank owns, along the row with this number among theirs.
    fn walls(&self, row: usize, walls: &mut [u8]);

    /// The share of all cells that are not solid.
    fn porosity(&self) -> f64;

    /// The momentum of all the fluid, in the case's units.
    fn momentum(&mut self) -> Result<[f64; 3]>;
}
