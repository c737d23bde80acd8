//! The host's side of `structure.cu`, which counts pairs for the radial distribution function.

use super::CudaEngine;
use super::GHOST_BYTES;
use super::kernels::Listed;
use super::traversal::team_for;
use crate::batch::MOST_STOPS;
use crate::case::{Radial, SCALE_BAND};
use crate::exchange::ParticleExchange;
use crate::space::MARGIN;
use pentad_core::gpu::{Buffer, CudaStruct, Pointer};
use pentad_core::{Result, cuda_struct};

/// The longest search, in list cutoffs. Differences in fixed point wrap around from 32 on, and a bin adds up to three.
const LONGEST_SEARCH: f64 = 24.0;

/// The most counters that each block keeps in shared memory.
const MOST_SHARED_COUNTERS: usize = 8192;

/// The most counters of all histograms of a batch, unless one has more.
const MOST_COUNTERS_IN_A_BATCH: usize = 1 << 14;

cuda_struct! {
    pub struct PairCounting {
        /// The bins of each ordered pair of classes.
        counts: Pointer<u64>,
        range: f64,
        bins: u32,
        classes: u32,
        /// The threads that share a particle.
        pub team: u32,
        /// All counters, or 0 if blocks add to the counts directly.
        pub shared_counters: u32,
    }
}

impl PairCounting {
    fn counters(&self) -> usize {
        (self.classes * self.classes * self.bins) as usize
    }
}

/// The kernels, after the declaration of their struct.
pub fn source() -> String {
    PairCounting::declaration() + "#line 1 \"structure.cu\"\n" + include_str!("structure.cu")
}

impl CudaEngine {
    /// Whether the kernels can find all pairs within a range, in a box of this scale or larger.
    fn can_count(&self, radial: Radial, scale: f64) -> bool {
        let (space, range) = (self.space, radial.range / scale);
        let meets_images = (0..3).any(|axis| space.periodic[axis] && 2.0 * range > space.period[axis]);
        let radius = (range + 2.0 * f64::from(self.world.longest_path)) * (1.0 + MARGIN);
        self.model.counts_pairs && !meets_images && radius <= LONGEST_SEARCH * self.world.grid.list_cutoff
    }

    fn counting(&self, radial: Radial, counts: &Buffer<u64>) -> PairCounting {
        let counters = self.counters(radial);
        PairCounting {
            counts: Pointer::to(counts),
            range: radial.range,
            bins: radial.bins as u32,
            classes: self.case.radial_classes() as u32,
            team: team_for(self.world.count as usize) as u32,
            shared_counters: if counters <= MOST_SHARED_COUNTERS { counters as u32 } else { 0 },
        }
    }

    fn counters(&self, radial: Radial) -> usize {
        self.case.radial_classes().pow(2) * radial.bins
    }

    /// The case's g(r), if batches can count it at any scale that the barostat reaches in them.
    fn radial_in_batches(&self) -> Option<Radial> {
        let smallest = if self.model.scaled { 1.0 - SCALE_BAND } else { 1.0 };
        self.case.radial.filter(|&radial| !self.is_split && self.can_count(radial, smallest))
    }

    /// The histograms that a batch has room for.
    pub(super) fn pair_samples_in_a_batch(&self) -> usize {
        self.radial_in_batches()
            .map_or(0, |radial| (MOST_COUNTERS_IN_A_BATCH / self.counters(radial)).clamp(1, MOST_STOPS))
    }

    /// What the rounds count at their stops, once a batch has made room for it.
    pub(super) fn counting_in_batches(&self) -> Option<PairCounting> {
        let radial = self.radial_in_batches().filter(|_| !self.batch_counts.is_empty());
        radial.map(|radial| self.counting(radial, &self.batch_counts))
    }

    /// Empties the histograms of a batch.
    pub(super) fn clear_batch_counts(&mut self) -> Result<()> {
        if let Some(radial) = self.radial_in_batches().filter(|_| self.batch_counts.is_empty()) {
            self.batch_counts = self.gpu.zeroed(self.pair_samples_in_a_batch() * self.counters(radial))?;
            self.drop_graphs();
        }
        self.batch_counts.clear()
    }

    /// Fetches those that it has filled.
    pub(super) fn read_batch_counts(&self, counts: &mut Vec<u64>) -> Result<()> {
        let counters = self.counting_in_batches().map_or(0, |job| job.counters());
        counts.resize(self.control.progress.pair_samples as usize * counters, 0);
        self.batch_counts.read(0, counts)
    }

    /// See [`Engine::count_pairs`](crate::engine::Engine::count_pairs). The control block has the box's scale.
    pub(super) fn count_on_device(
        &mut self,
        radial: Radial,
        exchange: &ParticleExchange,
    ) -> Result<Option<Vec<u64>>> {
        let scale = self.control.variables.scale;
        if !self.can_count(radial, scale) {
            return Ok(None);
        }
        self.run_rounds(0, &[])?;
        if self.pair_counts.len() != self.counters(radial) {
            self.pair_counts = self.gpu.zeroed(self.counters(radial))?;
        }
        self.pair_counts.clear()?;
        let job = self.counting(radial, &self.pair_counts);
        // SAFETY: the list is fresh, and there is a counter for each bin and pair of classes.
        unsafe { self.launcher()?.count_pairs(&job, true)? };
        if self.is_split {
            // The list of the shared particles must outlast this one.
            let shared = std::mem::replace(&mut self.shared, self.gpu.zeroed(0)?);
            // A rank's own particles can be half the skin outside its block.
            let outcome =
                self.count_across_ranks(&job, radial.range / scale + self.space.half_skin, exchange);
            self.shared = shared;
            outcome?;
        }
        self.pair_counts.to_vec().map(Some)
    }

    /// Ghosts end at the list cutoff, so each rank is sent the particles within a width of its block for this alone.
    fn count_across_ranks(
        &mut self,
        job: &PairCounting,
        width: f64,
        exchange: &ParticleExchange,
    ) -> Result<()> {
        self.locate()?;
        let traffic = self.list_for_ranks(exchange, width, &[])?;
        self.pack(&traffic, Listed::PackGhosts, GHOST_BYTES)?;
        traffic.messages.finish::<u8>(GHOST_BYTES, |received, message| {
            // SAFETY: as for the rank's own pairs, and the message has a record for each.
            unsafe { self.launcher()?.count_pairs_across(job, message.address(), received.len()) }
        })
    }
}
