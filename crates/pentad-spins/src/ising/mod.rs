//! The Ising model's engine, with multi-spin coding. The formulas are in `rule` and `moments`, and `layout` says
//! where each spin lies. `cpu` and `cuda` sweep, and `slab` exchanges halos. `observables` and `barriers` analyse the sums.

mod arrays;
mod barriers;
pub mod cpu;
mod cuda;
pub mod engine;
mod fill;
pub mod layout;
pub mod moments;
pub mod observables;
pub mod rule;
mod slab;

use crate::ensemble::{Array, Energy, Ensemble, Fetch, Form, LocalPart, ModelEngine, Round, SLABS, Segment};
use crate::settings::Start;
use engine::{Design, Disorder, Engine, Store, controls};
use moments::Tally;
use pentad_core::Result;
use pentad_core::array::Sink;
use pentad_core::domain::Domain;
use pentad_core::gpu::Buffer;
use slab::Slab;
use std::sync::Arc;

/// The sweeps between attempts to turn a lattice over. Measurements take in the reversed state anyway, so
/// attempts may be so rare that they cost nothing.
pub const REVERSAL_EVERY: u64 = 50;

/// What the systems of a case begin with.
pub struct Origin {
    /// The first state at each temperature, and whether the case names it.
    pub starts: Vec<Start>,
    pub is_start_named: bool,
    /// A glass's bonds, and whether so many have either sign that no magnetic order is left.
    pub disorder: Option<Arc<Disorder>>,
    pub is_glassy: bool,
}

/// One rank's Ising systems on one lattice.
pub struct Ising {
    ensemble: Arc<Ensemble>,
    design: Design,
    engine: Box<dyn Engine>,
    slab: Slab,
    origin: Origin,
    /// The controls on their way to the device.
    tables: Vec<u32>,
    fields: Vec<f64>,
    /// The record of the last sweep, if that was measured.
    last_record: Option<usize>,
}

impl Ising {
    /// Allocates a rank's part of a lattice's systems, in its first state.
    pub fn new(
        ensemble: Arc<Ensemble>,
        whole: &Design,
        origin: Origin,
        local: &LocalPart,
        domain: &Domain,
    ) -> Result<Self> {
        let (design, cpu) = (whole.part(local), &domain.backend.cpu);
        let mut engine: Box<dyn Engine> = match domain.gpu().filter(|_| !design.layout.layers.is_empty()) {
            Some(gpu) => Box::new(cuda::CudaEngine::new(&design, gpu, &ensemble.tuning)?),
            None => Box::new(cpu::CpuEngine::new(&design, cpu)),
        };
        fill::spins(&mut *engine, &design, cpu, &origin.starts)?;
        if let Some(disorder) = &origin.disorder {
            fill::bonds(&mut *engine, &design, cpu, disorder)?;
        }
        let betas = &ensemble.controls.betas()[design.temperature_offset..];
        engine.put(Store::Betas, 0, &betas[..design.temperature_count])?;
        let slab = Slab::new(&design, &local.ranks_along(SLABS), domain);
        let (tables, fields) = (vec![0; Store::Tables.bytes(&design) / 4], vec![0.0; controls(&design)]);
        let mut ising = Self { ensemble, design, engine, slab, origin, tables, fields, last_record: None };
        ising.load_controls(0, 1).map(|()| ising)
    }

    /// Sends the thresholds and the field of so many sweeps after `step`.
    fn load_controls(&mut self, step: u64, sweeps: usize) -> Result<()> {
        let (design, controls, words) =
            (&self.design, &self.ensemble.controls, self.design.rule.table_words());
        let tables = &mut self.tables[..sweeps * design.temperature_count * words];
        let by_sweep = (step + 1..).zip(tables.chunks_mut(design.temperature_count * words));
        for ((sweep, tables), field) in by_sweep.zip(&mut self.fields) {
            *field = controls.field(sweep);
            for (index, table) in (design.temperature_offset..).zip(tables.chunks_mut(words)) {
                let update = design.update_at(controls, index);
                design.rule.fill_table(update, controls.temperature(index, sweep), *field, table);
            }
        }
        self.engine.put(Store::Tables, 0, tables)?;
        self.engine.put(Store::Fields, 0, &self.fields[..sweeps])
    }

    /// Puts the counts of the present state in the first record, and returns its number.
    fn count(&mut self) -> Result<usize> {
        self.engine.clear(1)?;
        self.engine.tally(0)?;
        self.slab.add_up(&mut *self.engine, self.design.slots()).map(|()| 0)
    }

    fn tallies(&mut self, record: usize) -> Result<Vec<Tally>> {
        self.engine.fetch(Store::Tallies, record * self.design.slots(), self.design.slots())
    }
}

impl ModelEngine for Ising {
    fn sweep(&mut self, mut segment: Segment) -> Result<u32> {
        // An anneal stops at each measurement, to keep the state if it is the lowest.
        let room = if self.design.anneals { 1 } else { self.design.records() as u32 };
        segment.sweeps = segment.sweeps.min(segment.first_measured + 1 + segment.every * (room - 1));
        if self.design.reverses {
            segment.sweeps = segment.sweeps.min((REVERSAL_EVERY - segment.first % REVERSAL_EVERY) as u32);
        }
        if segment.varying {
            segment.sweeps = segment.sweeps.min(self.fields.len() as u32);
            self.load_controls(segment.step, segment.sweeps as usize)?;
        }
        let records = segment.records();
        if records > 0 {
            self.engine.clear(records)?;
        }
        self.slab.sweep(&mut *self.engine, &self.design, &segment)?;
        if records > 0 {
            self.engine.accumulate(&segment)?;
        }
        if records > 0 && self.design.anneals {
            self.engine.keep_lowest()?;
        }
        self.last_record = segment.record(segment.sweeps - 1);
        Ok(segment.sweeps)
    }

    fn energies(&mut self) -> Result<Vec<Energy>> {
        let record = self.last_record.map_or_else(|| self.count(), Ok)?;
        Ok(self.tallies(record)?.iter().map(moments::energy).collect())
    }

    fn swap(&mut self, round: Round) -> Result<()> {
        let record = self.last_record.map_or_else(|| self.count(), Ok)?;
        self.engine.swap(round, record)
    }

    fn global_move(&mut self, sweep: u64) -> Result<()> {
        let is_due = self.design.reverses && (sweep + 1).is_multiple_of(REVERSAL_EVERY);
        if is_due { self.count().and_then(|_| self.engine.reverse(sweep)) } else { Ok(()) }
    }

    fn measure(&mut self, field: f64) -> Result<Vec<f64>> {
        let (record, scales) = (self.count()?, self.design.scales());
        let moments = |tally: &Tally| scales.moments(tally.map(|n| n as f64), field);
        Ok(Vec::from_iter(self.tallies(record)?.iter().map(moments)).into_flattened())
    }

    fn keep_lowest(&mut self) -> Result<()> {
        self.count().and_then(|_| self.engine.keep_lowest())
    }

    fn lattice_bytes(&self) -> usize {
        4 * self.design.layout.words()
    }

    fn read(&mut self, array: Array, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.engine.read(array.into(), offset, bytes)
    }

    fn write(&mut self, array: Array, offset: usize, bytes: &[u8]) -> Result<()> {
        self.engine.write(array.into(), offset, bytes)
    }

    fn export(&mut self, form: Form, lattices: &[(usize, usize)], sink: &mut Sink<'_>) -> Result<()> {
        self.send_lattices(form, lattices, sink)
    }

    fn import(&mut self, form: Form, fetch: &mut Fetch<'_>) -> Result<()> {
        self.put_lattices(form, fetch)
    }

    fn convert(&mut self, array: Array, bytes: &Buffer<u8>, imports: bool) -> Result<()> {
        self.engine.convert(array.into(), bytes, imports)
    }

    fn picture(&mut self, storage_index: usize, [width, height]: [usize; 2]) -> Result<Vec<f32>> {
        let mut values = vec![0.0; width * height];
        for (line, values) in values.chunks_mut(width).enumerate() {
            let bits = self.line(Store::Spins, storage_index, line, width)?;
            values.iter_mut().zip(bits).for_each(|(value, bit)| *value = 2.0 * f32::from(bit) - 1.0);
        }
        Ok(values)
    }
}

impl From<Array> for Store {
    fn from(array: Array) -> Self {
        match array {
            Array::Spins => Self::Spins,
            Array::LowestSpins => Self::LowestSpins,
            Array::Bonds => Self::Bonds,
            Array::StorageIndices => Self::StorageIndices,
            Array::Sums => Self::Sums,
            Array::SwapStatistics => Self::SwapStatistics,
            Array::LowestEnergies => Self::LowestEnergies,
        }
    }
}
