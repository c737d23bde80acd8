//! The trades in which ranks turn their parts of the grid, so that each holds whole lines along another axis.
//!
//! A trade goes in rounds, each of which takes some layers of the side that is shared along z. A round's
//! messages travel while the next round's layers are transformed.

use super::schedule::Store;
use crate::memory::DeviceArray;
use pentad_core::Result;
use pentad_core::communicator::{Communicator, Parcel};
use pentad_core::grid::Region;
use pentad_core::number::Float;
use std::collections::VecDeque;
use std::ops::Range;

/// What one array gives or takes in one round.
#[derive(Clone, Debug)]
pub struct Leg {
    /// The array, and the box that it holds.
    pub store: Store,
    pub held: Region,
    /// The parts of it, each with the rank at the other end. Those in the same layers fill them.
    pub parts: Vec<(usize, Region)>,
}

impl Leg {
    /// The parts by their layers, each set with the box of those layers and its place in the array.
    fn by_layers(&self) -> impl Iterator<Item = (&[(usize, Region)], Region, Range<usize>)> {
        self.parts.chunk_by(|a, b| a.1.range(2) == b.1.range(2)).map(|parts| {
            let layers = self.held.with_range(2, parts[0].1.range(2));
            let first = self.held.index(layers.start);
            (parts, layers, first..first + layers.cells())
        })
    }
}

/// Copies a box from one array on the host to another, each with the box that it holds.
fn copy<T: Float>(part: Region, (from, giver): (&[T], Region), (to, taker): (&mut [T], Region)) {
    giver
        .rows_of(part)
        .zip(taker.rows_of(part))
        .for_each(|(row, place)| to[place].copy_from_slice(&from[row]));
}

/// A rank's end of its trades.
pub struct Exchange {
    ranks: Communicator,
    /// What a rank on a GPU has sent to itself.
    own: VecDeque<Parcel>,
}

impl Exchange {
    pub fn new(ranks: &Communicator) -> Self {
        Self { ranks: ranks.clone(), own: VecDeque::new() }
    }

    /// Sends off a leg's parts of its array. The rank's own part goes straight to `target`, the array of the
    /// opposite leg, if that is on the host.
    pub fn send<T: Float>(
        &mut self,
        [leg, opposite]: [&Leg; 2],
        array: &DeviceArray<T>,
        mut target: Option<&mut [T]>,
    ) -> Result<()> {
        let Self { ranks, own } = self;
        ranks.packing(|| {
            for (parts, layers, range) in leg.by_layers() {
                let values = array.part_on_host(range)?;
                for &(rank, part) in parts {
                    if let Some(target) = target.as_deref_mut().filter(|_| rank == ranks.rank()) {
                        copy(part, (&values, layers), (target, opposite.held));
                        continue;
                    }
                    let mut parcel = Parcel::with_room::<T>(part.cells());
                    copy(part, (&values, layers), (parcel.values_mut(), part));
                    if rank == ranks.rank() { own.push_back(parcel) } else { ranks.post(rank, parcel)? }
                }
            }
            Ok(())
        })
    }

    /// Fills a leg's parts of its array.
    pub fn receive<T: Float>(&mut self, leg: &Leg, array: &mut DeviceArray<T>) -> Result<()> {
        let Self { ranks, own } = self;
        let has_own = array.as_slice().is_some();
        let mut fill = |parts: &[(usize, Region)], layers: Region, values: &mut [T]| {
            for &(rank, part) in parts.iter().filter(|&&(rank, _)| !has_own || rank != ranks.rank()) {
                let parcel =
                    own.pop_front_if(|_| rank == ranks.rank()).map_or_else(|| ranks.collect(rank), Ok)?;
                copy(part, (parcel.values(), part), (values, layers));
            }
            Ok(())
        };
        ranks.packing(|| {
            leg.by_layers().try_for_each(|(parts, layers, range)| {
                array.overwrite(range, |values| fill(parts, layers, values))
            })
        })
    }
}
