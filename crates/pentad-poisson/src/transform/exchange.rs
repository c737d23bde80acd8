//! The trade between ranks of slabs along z for columns along x, through the host.

use super::modes::Modes;
use super::schedule::columns;
use crate::memory::DeviceArray;
use pentad_core::Result;
use pentad_core::communicator::Communicator;
use pentad_core::grid::share;
use pentad_core::number::Float;

/// Sends each rank its message, and gives what each sent here.
fn all_to_all<T: Float>(ranks: &Communicator, message: impl Fn(usize) -> Vec<T>) -> Result<Vec<Vec<T>>> {
    let others = (0..ranks.size()).filter(|&rank| rank != ranks.rank());
    others.clone().try_for_each(|rank| ranks.send(rank, &message(rank)))?;
    (0..ranks.size())
        .map(|rank| if rank == ranks.rank() { Ok(message(rank)) } else { ranks.receive(rank) })
        .collect()
}

/// Fills this rank's block of columns from every rank's slab of rows.
pub fn scatter<T: Float>(
    ranks: &Communicator,
    modes: &[Modes; 3],
    slab: &[T],
    block: &mut DeviceArray<T>,
) -> Result<()> {
    let places = modes[0].places();
    let message = |rank| {
        slab.chunks(places).flat_map(|row| &row[columns(places, ranks.size(), rank)]).copied().collect()
    };
    block.write(0, &all_to_all(ranks, message)?.concat())
}

/// The reverse of [`scatter`].
pub fn collect<T: Float>(
    ranks: &Communicator,
    modes: &[Modes; 3],
    block: &[T],
    slab: &mut DeviceArray<T>,
) -> Result<()> {
    let (places, [_, ny, nz]) = (modes[0].places(), modes.map(|modes| modes.axis.points));
    let message = |rank| {
        let (layers, layer) =
            (share(nz, ranks.size(), rank), columns(places, ranks.size(), ranks.rank()).len() * ny);
        block[layers.start * layer..layers.end * layer].to_vec()
    };
    let mut rows = vec![T::default(); slab.len()];
    for (rank, part) in all_to_all(ranks, message)?.iter().enumerate() {
        let range = columns(places, ranks.size(), rank);
        for (row, part) in rows.chunks_mut(places).zip(part.chunks(range.len().max(1))) {
            row[range.clone()].copy_from_slice(part);
        }
    }
    slab.write(0, &rows)
}
