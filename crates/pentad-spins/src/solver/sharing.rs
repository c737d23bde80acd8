//! What passes between the ranks of a batch: layers between slabs, and lattices between temperatures.

use super::Batch;
use crate::deal::{Deal, Hand};
use crate::engine::{Design, Store, Stretch, Swaps};
use crate::moments::{Ledger, Tally};
use crate::tempering::Ladders;
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::communicator::{Communicator, Parcel};
use pentad_core::grid::share;
use std::ops::Range;

/// The ranks that one rank deals with.
pub struct Partners {
    /// Those with other slabs of the same systems, and those with the same ladders at other temperatures.
    pub slabs: Communicator,
    pub rungs: Communicator,
    /// The layers that go to another slab, and those that come from one, each with its number.
    trades: [Vec<(usize, usize)>; 2],
    /// The rank's own rows: those that others read, and the rest.
    zones: [Vec<Range<usize>>; 2],
}

impl Partners {
    pub fn new(whole: &Design, deal: Deal, hand: &Hand, ranks: &Communicator) -> Self {
        let [slabs, rungs] =
            [2, 1].map(|way| ranks.group(hand.place.into_iter().flat_map(|place| deal.line(place, way))));
        let (own, mut trades) = (&hand.design.layout, [Vec::new(), Vec::new()]);
        for (slab, part) in (0..slabs.size()).map(|slab| (slab, whole.layout.part(slab, slabs.size()))) {
            for (trades, (reader, owner)) in trades.iter_mut().zip([(&part, own), (own, &part)]) {
                trades.extend(
                    reader
                        .ghosts
                        .iter()
                        .filter(|layer| owner.layers.contains(layer))
                        .map(|&layer| (slab, layer)),
                );
            }
        }
        let is_read = |layer: usize| trades[0].iter().any(|&(_, sent)| sent == layer);
        let (mut zones, row) =
            ([Vec::new(), Vec::new()], |layer: usize| (layer - own.layers.start) * own.folds[0].length);
        for run in Vec::from_iter(own.layers.clone()).chunk_by(|&a, &b| is_read(a) == is_read(b)) {
            zones[usize::from(!is_read(run[0]))].push(row(run[0])..row(run[0] + run.len()));
        }
        Self { slabs, rungs, trades, zones }
    }
}

/// An array of which each rank brings some entries, with their places.
pub fn pooled<T: Pod>(
    ranks: &Communicator,
    len: usize,
    entries: impl Iterator<Item = (usize, T)>,
) -> Result<Vec<T>> {
    let mut all = vec![T::zeroed(); len];
    entries.for_each(|(place, entry)| all[place] = entry);
    ranks.reduce(bytemuck::cast_slice_mut::<T, u64>(&mut all), |_, a, b| a | b).map(|()| all)
}

impl Batch {
    /// Takes the sweeps of a slab. In each phase the layers that others read go first, and travel during the rest.
    pub(super) fn sweep_slab(&mut self, stretch: &Stretch) -> Result<()> {
        let (Partners { slabs, trades, zones, .. }, own, engine) =
            (&self.partners, &self.hand.design, &mut self.engine);
        let (layout, phases) = (&own.layout, own.layout.phases());
        for sweep in 0..stretch.sweeps {
            for &phase in &phases {
                let part = |&(slab, layer): &(usize, usize)| {
                    let start = 4 * layout.start(phase.parity, [0, layer]);
                    (slab, own.seats().with_range(0, start..start + 4 * layout.layer_words()))
                };
                let [sent, taken] = trades.each_ref().map(|trades| Vec::from_iter(trades.iter().map(part)));
                zones[0].iter().try_for_each(|rows| engine.phase(stretch, sweep, phase, rows.clone()))?;
                engine.send(slabs, &sent)?;
                zones[1].iter().try_for_each(|rows| engine.phase(stretch, sweep, phase, rows.clone()))?;
                engine.receive(slabs, &taken)?;
            }
            stretch.record(sweep).map_or(Ok(()), |record| engine.tally(record))?;
        }
        self.add_up(stretch.records())
    }

    /// Replaces the first records with their sums over all slabs.
    pub(super) fn add_up(&mut self, records: usize) -> Result<()> {
        if self.partners.slabs.size() == 1 || records == 0 {
            return Ok(());
        }
        let mut tallies =
            self.engine.fetch::<Tally>(Store::Tallies, 0, records * self.hand.design.slots())?;
        self.partners.slabs.reduce(tallies.as_flattened_mut(), |_, a, b| a + b)?;
        self.engine.put(Store::Tallies, 0, &tallies)
    }

    /// A round of swaps on ladders whose rungs lie on several ranks. Each rank decides the whole round alike, and a
    /// lattice that crosses to another rank takes the seat of one that has left it.
    pub(super) fn swap_across_ranks(&mut self, round: Swaps, betas: &[f64], field: f64) -> Result<()> {
        let (own, ranks, engine) = (&self.hand.design, &self.partners.rungs, &mut self.engine);
        let (tall, slots, words) =
            (Design { rungs: betas.len(), first_rung: 0, ..own.clone() }, own.slots(), own.layout.words());
        let places: Vec<_> = (0..slots)
            .map(|slot| own.place(slot))
            .map(|(ladder, rung)| tall.slot(ladder, own.first_rung + rung))
            .collect();
        let entries = engine.fetch::<Tally>(Store::Tallies, round.record * slots, slots)?;
        let mut tallies = pooled(ranks, tall.slots(), places.iter().copied().zip(entries))?;
        let entries = engine.fetch::<Ledger>(Store::Ledgers, 0, slots)?;
        let mut ledgers = pooled(ranks, tall.slots(), places.iter().copied().zip(entries))?;
        let mut origins = Vec::from_iter(0..tall.slots() as u32);
        Ladders { betas, field, seats: &mut origins, tallies: &mut tallies, ledgers: &mut ledgers }
            .swap(&tall, round);
        engine.put(Store::Ledgers, 0, &places.iter().map(|&place| ledgers[place]).collect::<Vec<_>>())?;

        let holder = |place: usize| {
            (0..ranks.size())
                .take_while(|&rank| share(tall.rungs, ranks.size(), rank).end <= tall.place(place).1)
                .count()
        };
        let (before, mut vacant) = (engine.fetch::<u32>(Store::Seats, 0, slots)?, Vec::new());
        let seat_of = |place: u32| places.binary_search(&(place as usize)).ok().map(|slot| before[slot]);
        for (place, &origin) in origins.iter().enumerate() {
            if let (Some(seat), None) = (seat_of(origin), seat_of(place as u32)) {
                let mut parcel = Parcel::with_room::<u32>(words);
                ranks
                    .packing(|| engine.read(Store::Spins, 4 * seat as usize * words, parcel.values_mut()))?;
                ranks.post(holder(place), parcel)?;
                vacant.push((tall.place(place).0, seat));
            }
        }
        let mut seats = Vec::with_capacity(slots);
        for origin in places.iter().map(|&place| origins[place]) {
            // Seats stay within their ladders, since kernels do not look up those of a single rung.
            let seat = seat_of(origin).unwrap_or_else(|| {
                let own = vacant.iter().rposition(|&(ladder, _)| ladder == tall.place(origin as usize).0);
                vacant.swap_remove(own.expect("as many lattices leave as arrive")).1
            });
            if seat_of(origin).is_none() {
                let parcel = ranks.collect(holder(origin as usize))?;
                ranks.packing(|| engine.write(Store::Spins, 4 * seat as usize * words, parcel.values()))?;
            }
            seats.push(seat);
        }
        engine.put(Store::Seats, 0, &seats)
    }
}
