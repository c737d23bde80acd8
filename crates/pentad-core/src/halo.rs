//! The exchange of halos between ranks, on either kind of device.

use crate::Result;
use crate::communicator::{Communicator, MessageBuffer};
use crate::device_array::DeviceArray;
use crate::domain::Domain;
use crate::gpu::Gpu;
use crate::grid::{Region, Subdomain};
use bytemuck::Pod;

/// What passes to one other rank, or comes from it.
#[derive(Clone, Debug)]
pub struct Message<P> {
    /// The other rank.
    pub rank: usize,
    /// The number of cells, sites or particles.
    pub len: usize,
    /// Which they are, such as a [`Region`].
    pub part: P,
}

/// The messages that fill a rank's halos. Their owner knows its layout, so it packs and unpacks them.
///
/// Work that needs no halo goes between [`start`](Self::start) and [`finish`](Self::finish). Nothing else may be
/// sent with the domain's tag in between, except that on CPUs further exchanges may start, if they finish in the same order.
#[derive(Clone, Debug)]
pub struct HaloExchange<P> {
    ranks: Communicator,
    gpu: Option<Gpu>,
    sent: Vec<Message<P>>,
    received: Vec<Message<P>>,
}

impl<P> HaloExchange<P> {
    /// An exchange of these messages. Between two ranks, what one sends is in the order in which the other receives it.
    pub fn new(domain: &Domain, sent: Vec<Message<P>>, received: Vec<Message<P>>) -> Self {
        Self { ranks: domain.ranks.clone(), gpu: domain.gpu().cloned(), sent, received }
    }

    /// The exchange that sends the halos back to their owners, as for sums over them.
    #[must_use]
    pub fn reversed(self) -> Self {
        Self { sent: self.received, received: self.sent, ..self }
    }

    /// Lets `pack` fill each outgoing message, which lies on the device and has `width` elements for each cell.
    pub fn start<T: Pod>(
        &self,
        width: usize,
        mut pack: impl FnMut(&P, &mut DeviceArray<T>) -> Result<()>,
    ) -> Result<()> {
        self.sent.iter().try_for_each(|&Message { rank, len, ref part }| {
            let len = len * width;
            let mut fill = |gpu: Option<&Gpu>, address: u64| {
                // SAFETY: the message has so many elements there, and nothing else uses it until it is sent.
                pack(part, &mut unsafe { DeviceArray::borrow(gpu, address, len) })
            };
            if let Some(gpu) = &self.gpu {
                return self.ranks.pack::<T>(gpu, [rank, len], |message| fill(Some(gpu), message.address()));
            }
            let mut message = MessageBuffer::with_room::<T>(len);
            let address = message.values_mut::<T>().as_mut_ptr().expose_provenance();
            self.ranks.packing(|| fill(None, address as u64))?;
            self.ranks.send_buffer(rank, message)
        })
    }

    /// Waits for each incoming message in turn, and lets `unpack` read it.
    pub fn finish<T: Pod>(
        &self,
        width: usize,
        mut unpack: impl FnMut(&P, &DeviceArray<T>) -> Result<()>,
    ) -> Result<()> {
        let mut empty = |part: &P, gpu: Option<&Gpu>, address: u64, len: usize| {
            // SAFETY: the callers give a whole message that they hold, and it is only read.
            unpack(part, &unsafe { DeviceArray::borrow(gpu, address, len) })
        };
        if let Some(gpu) = self.gpu.as_ref().filter(|_| self.ranks.size() > 1) {
            let messages = self.received.iter().map(|message| [message.rank, message.len * width]);
            return self.ranks.unpack::<T>(gpu, messages, |place, message| {
                empty(&self.received[place].part, Some(gpu), message.address(), message.len())
            });
        }
        self.received.iter().try_for_each(|Message { rank, part, .. }| {
            let message = self.ranks.receive_buffer(*rank)?;
            let values = message.values::<T>();
            self.ranks.packing(|| empty(part, None, values.as_ptr().expose_provenance() as u64, values.len()))
        })
    }
}

impl Subdomain {
    /// The exchange that fills the halos. Its regions are in local indices.
    pub fn halo_exchange(&self, domain: &Domain) -> HaloExchange<Region> {
        let [sent, received] = self.halo_regions();
        HaloExchange::new(domain, sent, received)
    }

    /// The owned cells to send and the halo cells to fill, across every face, edge and corner. Between two
    /// ranks, what one sends is in the order in which the other receives it.
    pub fn halo_regions(&self) -> [Vec<Message<Region>>; 2] {
        let towards = |way: usize, is_halo: bool| {
            let (mut rank, mut region) = (self.rank, self.interior());
            for (axis, digit) in [way % 3, way / 3 % 3, way / 9].into_iter().enumerate() {
                let (side, owned) = (digit / 2, region.range(axis));
                if digit != 1 {
                    rank = rank + self.neighbours[axis][side]? - self.rank;
                    let starts = if is_halo { [0, owned.end] } else { [owned.start, owned.end - self.halo] };
                    region = region.with_range(axis, starts[side]..starts[side] + self.halo);
                }
            }
            (way != 13).then_some(Message { rank, len: region.cells(), part: region })
        };
        [
            (0..27).filter_map(|way| towards(way, false)).collect(),
            (0..27).rev().filter_map(|way| towards(way, true)).collect(),
        ]
    }
}
