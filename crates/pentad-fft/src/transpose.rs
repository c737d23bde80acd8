//! The transposes in which ranks turn their parts of the grid, so that each holds whole lines along another axis.
//!
//! A transpose goes in rounds, each of which takes some layers of the side that is shared along z. A round's
//! messages travel while the next round's layers are transformed.

use crate::schedule::Transfer;
use pentad_core::Result;
use pentad_core::communicator::{Communicator, MessageBuffer};
use pentad_core::device_array::{DeviceArray, Place};
use pentad_core::gpu::{Copier, Gpu};
use pentad_core::number::Float;

/// A rank's end of its transposes. All arrays lie on its GPU if it has one.
pub struct Exchange {
    ranks: Communicator,
    gpu: Option<(Gpu, Copier)>,
}

impl Exchange {
    pub fn new(ranks: &Communicator, gpu: Option<&Gpu>) -> Self {
        Self { ranks: ranks.clone(), gpu: gpu.map(|gpu| (gpu.clone(), Copier::new(gpu))) }
    }

    /// Gives away a transfer's parts of its array. The rank's own part goes straight to `target`, the array of the opposite
    /// transfer, unless that is the same array. From a GPU the parts leave with the next [`receive`](Self::receive).
    pub fn send<T: Float>(
        &mut self,
        [transfer, opposite]: [&Transfer; 2],
        array: &DeviceArray<T>,
        mut target: Option<&mut DeviceArray<T>>,
    ) -> Result<()> {
        let Self { ranks, gpu } = self;
        for &(rank, part) in &transfer.parts {
            let own = target.as_deref_mut().filter(|_| rank == ranks.rank()).map(|target| &mut target.0);
            ranks.packing(|| match (&array.0, own, gpu.as_mut()) {
                (Place::Host(from), Some(Place::Host(to)), _) => {
                    let to = (bytemuck::cast_slice_mut(to), opposite.held);
                    part.copy::<T>((bytemuck::cast_slice(from), transfer.held), to);
                    Ok(())
                }
                (Place::Host(from), None, _) => {
                    let mut buffer = MessageBuffer::with_room::<T>(part.cells());
                    part.copy::<T>((bytemuck::cast_slice(from), transfer.held), (buffer.values_mut(), part));
                    ranks.send_buffer(rank, buffer)
                }
                (Place::Gpu(from), Some(Place::Gpu(to)), Some((_, copier))) => {
                    copier.copy(part, (from, transfer.held), (to, opposite.held))
                }
                (Place::Gpu(from), None, Some((gpu, copier))) => {
                    ranks.pack(gpu, [rank, part.cells()], |message| {
                        copier.copy(part, (from, transfer.held), (message, part))
                    })
                }
                _ => unreachable!("a convolution's arrays lie on its device"),
            })?;
        }
        Ok(())
    }

    /// Fills the parts of a transfer's array that other ranks send.
    pub fn receive<T: Float>(&mut self, transfer: &Transfer, array: &mut DeviceArray<T>) -> Result<()> {
        let Self { ranks, gpu } = self;
        let parts = Vec::from_iter(transfer.parts.iter().copied().filter(|&(rank, _)| rank != ranks.rank()));
        match (&mut array.0, gpu) {
            (Place::Host(to), _) => parts.iter().try_for_each(|&(rank, part)| {
                let buffer = ranks.receive_buffer(rank)?;
                ranks.packing(|| {
                    part.copy::<T>((buffer.values(), part), (bytemuck::cast_slice_mut(to), transfer.held))
                });
                Ok(())
            }),
            (Place::Gpu(to), Some((gpu, copier))) => {
                ranks.unpack(gpu, parts.iter().map(|&(rank, part)| [rank, part.cells()]), |place, message| {
                    let part = parts[place].1;
                    copier.copy(part, (message, part), (to, transfer.held))
                })
            }
            _ => unreachable!("a convolution's arrays lie on its device"),
        }
    }
}
