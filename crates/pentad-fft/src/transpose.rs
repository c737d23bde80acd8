//! The transposes in which ranks turn their parts of the grid, so that each holds whole lines along another axis.
//!
//! A transpose goes in rounds, each of which takes some layers of the side that is shared along z. A round's
//! messages travel while the next round's layers are transformed.

use crate::schedule::{Store, Transfer};
use pentad_core::Result;
use pentad_core::communicator::Communicator;
use pentad_core::copier::Copier;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::grid::Region;
use pentad_core::halo::HaloExchange;
use pentad_core::number::Float;

/// The arrays that a convolution writes, each in its store's [`place`].
pub type Arrays<'a, T> = [&'a mut DeviceArray<T>; 5];

/// The place of a store among the [`Arrays`]. Without an input of its own, the output holds the input.
pub fn place(store: Store) -> usize {
    (store as usize).saturating_sub(Store::Output as usize)
}

/// A [`Transfer`] with its messages as an exchange.
struct Round {
    arrays: [(Store, Region); 2],
    own: Option<Region>,
    exchange: HaloExchange<Region>,
}

/// A rank's end of its transposes.
pub struct Transposes {
    ranks: Communicator,
    copier: Copier,
    rounds: Vec<Round>,
}

impl Transposes {
    pub fn new(domain: &Domain, transfers: Vec<Transfer>) -> Self {
        let round = |Transfer { arrays, own, messages: [sent, received] }| Round {
            arrays,
            own,
            exchange: HaloExchange::new(domain, sent, received),
        };
        let rounds = transfers.into_iter().map(round).collect();
        Self { ranks: domain.ranks.clone(), copier: Copier::on(domain.gpu()), rounds }
    }

    /// Gives away a round's parts, and copies the rank's own. From a GPU they leave with the next [`receive`](Self::receive).
    pub fn send<T: Float>(
        &mut self,
        round: usize,
        input: Option<&DeviceArray<T>>,
        mut arrays: Arrays<'_, T>,
    ) -> Result<()> {
        let Round { arrays: [(from, giver), (to, taker)], own, ref exchange } = self.rounds[round];
        let input = input.filter(|_| from == Store::Input);
        let source = (input.unwrap_or(arrays[place(from)]), giver);
        exchange.start(1, |&part, message| self.copier.copy_arrays(part, source, (message, part)))?;
        let Some(own) = own else { return Ok(()) };
        let [source, target] =
            arrays.get_disjoint_mut([from, to].map(place)).expect("in place, no part is copied");
        self.ranks.packing(|| self.copier.copy_arrays(own, (input.unwrap_or(source), giver), (target, taker)))
    }

    /// Fills the parts that other ranks send in a round.
    pub fn receive<T: Float>(&mut self, round: usize, arrays: Arrays<'_, T>) -> Result<()> {
        let Round { arrays: [_, (to, taker)], ref exchange, .. } = self.rounds[round];
        let target = &mut *arrays[place(to)];
        exchange.finish(1, |&part, message| self.copier.copy_arrays(part, (message, part), (target, taker)))
    }
}
