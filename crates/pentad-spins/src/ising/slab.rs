//! One rank's slab of each lattice, and the halo exchange with the other slabs.

use super::engine::{Design, Engine, Store};
use super::layout::Layout;
use super::moments::Tally;
use crate::ensemble::Segment;
use pentad_core::Result;
use pentad_core::communicator::Communicator;
use pentad_core::domain::Domain;
use pentad_core::halo::{HaloExchange, Message};
use std::ops::Range;

/// The communication between the slabs of the same systems.
pub struct Slab {
    ranks: Communicator,
    /// A message is one parity of one layer, of every lattice.
    halos: HaloExchange<usize>,
    /// The rank's own rows: the boundary rows, which other ranks read, and the interior ones.
    rows: [Vec<Range<usize>>; 2],
}

impl Slab {
    /// The slab of `design`, given the rank of each slab.
    pub fn new(design: &Design, members: &[usize], domain: &Domain) -> Self {
        let (own, len) = (&design.layout, design.layout.layer_words() * design.slots());
        let (mut sent, mut received) = (Vec::new(), Vec::new());
        for (slab, &rank) in members.iter().enumerate() {
            let messages = |reader: &Layout, owner: &Layout| {
                let layers = reader.ghosts.iter().filter(|layer| owner.layers.contains(layer));
                Vec::from_iter(layers.map(|&part| Message { rank, len, part }))
            };
            let other = own.part(slab, members.len());
            sent.extend(messages(&other, own));
            received.extend(messages(own, &other));
        }
        let is_read = |layer: usize| sent.iter().any(|message| message.part == layer);
        let row = |layer: usize| (layer - own.layers.start) * own.folds[0].length;
        let mut rows = [Vec::new(), Vec::new()];
        for run in Vec::from_iter(own.layers.clone()).chunk_by(|&a, &b| is_read(a) == is_read(b)) {
            rows[usize::from(!is_read(run[0]))].push(row(run[0])..row(run[0] + run.len()));
        }
        let ranks = domain.ranks.group(members.iter().copied());
        Self { ranks, halos: HaloExchange::new(domain, sent, received), rows }
    }

    /// Takes a segment's sweeps. Each phase updates the boundary first, and sends it while it updates the interior.
    pub fn sweep(&self, engine: &mut dyn Engine, design: &Design, segment: &Segment) -> Result<()> {
        if self.ranks.size() == 1 {
            return engine.sweep(segment);
        }
        let (layout, phases, [boundary, interior]) = (&design.layout, design.layout.phases(), &self.rows);
        for sweep in 0..segment.sweeps {
            for &phase in &phases {
                let bytes = |layer: usize| {
                    let start = 4 * layout.start(phase.parity, [0, layer]);
                    design.spin_region().with_range(0, start..start + 4 * layout.layer_words())
                };
                boundary.iter().try_for_each(|rows| engine.phase(segment, sweep, phase, rows.clone()))?;
                self.halos.start(4, |&layer, message| engine.pack(bytes(layer), message))?;
                interior.iter().try_for_each(|rows| engine.phase(segment, sweep, phase, rows.clone()))?;
                self.halos.finish(4, |&layer, message| engine.unpack(bytes(layer), message))?;
            }
            segment.record(sweep).map_or(Ok(()), |record| engine.tally(record))?;
        }
        self.add_up(engine, segment.records() * design.slots())
    }

    /// Replaces the first so many tallies with their sums over all slabs.
    pub fn add_up(&self, engine: &mut dyn Engine, count: usize) -> Result<()> {
        if self.ranks.size() == 1 || count == 0 {
            return Ok(());
        }
        let mut tallies = engine.fetch::<Tally>(Store::Tallies, 0, count)?;
        self.ranks.reduce(tallies.as_flattened_mut(), |_, a, b| a + b)?;
        engine.put(Store::Tallies, 0, &tallies)
    }
}
