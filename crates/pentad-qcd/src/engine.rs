//! One rank's device: it holds fields, runs programs over them, and exchanges halos with the other ranks.

use crate::field::{Field, Format, Links};
use crate::halo::Halos;
use crate::interruption::Interruption;
use crate::lattice::{Lattice, Parity, Piece, Site, site_at};
use crate::program::{Access, Arguments, Axes, Program};
use crate::{cpu, cuda};
use bytemuck::{cast_slice, cast_slice_mut};
use pentad_core::Result;
use pentad_core::communicator::MessageBuffer;
use pentad_core::domain::Domain;
use pentad_core::solver::Zone;
use rayon::prelude::*;
use std::ops::Deref;
use std::sync::Arc;

/// The axes under which a program's axis 0 is `axis`.
pub fn along(axis: usize) -> Axes {
    [0, 1, 2, 3].map(|turn| (axis + turn) % 4)
}

/// The fields of the directions, in the order of a program's axes.
pub fn turned(links: &Links, axes: Axes) -> [&Field; 4] {
    axes.map(|axis| &links[axis])
}

pub enum Device {
    Cpu(Box<cpu::Host>),
    Gpu(Box<cuda::Card>),
}

/// A rank's box on its device. Clones share it.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

pub struct Shared {
    pub lattice: Lattice,
    pub domain: Domain,
    pub device: Device,
    pub interruption: Interruption,
    /// Those of fields on even sites, on odd sites, and on all.
    halos: [Halos; 3],
}

impl Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Engine {
    /// This rank's part of a lattice with even extents.
    pub fn new(domain: &Domain, extents: Site) -> Result<Self> {
        let lattice = Lattice::new(extents, domain.decomposition(), domain.ranks.rank());
        let [even, odd, all] =
            [Some(Parity::Even), Some(Parity::Odd), None].map(|parity| Halos::new(domain, &lattice, parity));
        let device = match domain.gpu() {
            Some(gpu) => Device::Gpu(Box::new(cuda::Card::new(gpu, &lattice)?)),
            None => Device::Cpu(Box::new(cpu::Host::new(&domain.backend.cpu, &lattice))),
        };
        let (domain, halos) = (domain.clone(), [even?, odd?, all?]);
        Ok(Self(Arc::new(Shared { lattice, domain, device, interruption: Interruption::default(), halos })))
    }

    /// A field of zeros.
    pub fn field(&self, format: Format) -> Result<Field> {
        let memory = match &self.device {
            Device::Cpu(host) => host.allocate(format)?,
            Device::Gpu(card) => card.allocate(format)?,
        };
        Ok(Field { format, memory })
    }

    /// So many fields of zeros.
    pub fn fields(&self, count: usize, format: Format) -> Result<Vec<Field>> {
        (0..count).map(|_| self.field(format)).collect()
    }

    /// A field of zeros for each direction.
    pub fn links(&self, format: Format) -> Result<Links> {
        Ok([self.field(format)?, self.field(format)?, self.field(format)?, self.field(format)?])
    }

    /// Makes a program into a pass. On a GPU its kernel waits for [`compile`](Self::compile), or for its first run.
    pub fn pass(&self, program: Program) -> Pass {
        let listing = program.listing.into_inner();
        let code = match &self.device {
            Device::Cpu(_) => Code::Cpu(cpu::Bytecode::new(&listing, program.precision)),
            Device::Gpu(card) => Code::Gpu(card.enqueue(program.name, &listing, program.precision)),
        };
        Pass { engine: self.clone(), fields: listing.fields, constants: listing.constants, code }
    }

    /// Compiles the kernels of all passes so far, in parallel.
    pub fn compile(&self) -> Result<()> {
        match &self.device {
            Device::Cpu(_) => Ok(()),
            Device::Gpu(card) => card.queue.compile(&self.domain.backend.cpu.pool),
        }
    }

    /// Sets fields of one format at the sites with these local numbers. `values` holds all the fields'
    /// numbers for one site after another. Half fields take sites of one parity.
    pub fn write(&self, fields: &mut [Field], sites: &[u32], values: &[f64]) -> Result<()> {
        assert_eq!(values.len(), sites.len() * fields.len() * fields[0].format.width);
        match &self.device {
            Device::Cpu(host) => host.write(fields, sites, values),
            Device::Gpu(card) => card.write(fields, sites, values)?,
        }
        Ok(())
    }

    /// The reverse of [`write`](Self::write).
    pub fn read(&self, fields: &[Field], sites: &[u32]) -> Result<Vec<f64>> {
        let mut values = vec![0.0; sites.len() * fields.len() * fields[0].format.width];
        match &self.device {
            Device::Cpu(host) => host.read(fields, sites, &mut values),
            Device::Gpu(card) => card.read(fields, sites, &mut values)?,
        }
        Ok(values)
    }

    /// Sets fields at the owned sites, or at those of one parity, to what `numbers` writes for each global
    /// site, and fills the margins of whole fields.
    pub fn fill(
        &self,
        fields: &mut [Field],
        parity: Option<Parity>,
        numbers: impl Fn(Site, &mut [f64]) + Sync,
    ) -> Result<()> {
        let width = fields.len() * fields[0].format.width;
        for sites in self.owned_sites(parity) {
            let mut values = vec![0.0; sites.len() * width];
            let each = values.par_chunks_mut(width).zip(&sites).with_min_len(1024);
            let pool = &self.domain.backend.cpu.pool;
            pool.install(|| each.for_each(|(own, &site)| numbers(self.lattice.global_site(site), own)));
            self.write(fields, &sites, &values)?;
        }
        if parity.is_none() { self.exchange(fields, None) } else { Ok(()) }
    }

    /// The local numbers of the owned sites, or of those with one parity, in order and in bounded pieces.
    pub fn owned_sites(&self, parity: Option<Parity>) -> impl Iterator<Item = Vec<u32>> + '_ {
        self.lattice.pieces().map(move |Piece { mut sites, .. }| {
            let own = |site: u32| Parity::of(site_at(site as usize, self.lattice.local));
            sites.retain(|&site| parity.is_none_or(|parity| own(site) == parity));
            sites
        })
    }

    /// Fills the margins of whole fields or, given their parity, as much of half fields as a hop reaches.
    pub fn exchange(&self, fields: &mut [Field], parity: Option<Parity>) -> Result<()> {
        self.send(fields, parity)?;
        self.receive(fields, parity)
    }

    /// The halos of some fields, and the bytes of a site in their messages. Between CPUs, numbers travel as `f64`.
    fn halos(&self, fields: &[Field], parity: Option<Parity>) -> (&Halos, usize) {
        let Format { width, element, .. } = fields[0].format;
        let bytes = if self.domain.gpu().is_some() { element.bytes() } else { size_of::<f64>() };
        (&self.halos[parity.map_or(2, |parity| parity as usize)], fields.len() * width * bytes)
    }

    /// The first half of an [`exchange`](Self::exchange).
    pub fn send(&self, fields: &mut [Field], parity: Option<Parity>) -> Result<()> {
        let (Halos { exchange, wrapped }, bytes) = self.halos(fields, parity);
        exchange.start::<u8>(bytes, |sites, message| {
            match &self.device {
                Device::Cpu(host) => host.read(fields, sites.host(), cast_slice_mut(message.host_mut())),
                Device::Gpu(card) => card.pack(fields, sites.buffer(), message.buffer())?,
            }
            Ok(())
        })?;
        let Some([from, to]) = wrapped else { return Ok(()) };
        self.domain.ranks.packing(|| match &self.device {
            Device::Cpu(host) => {
                let mut message = MessageBuffer::with_room::<u8>(from.len() * bytes);
                host.read(fields, from.host(), message.values_mut());
                self.write(fields, to.host(), message.values())
            }
            Device::Gpu(card) => card.copy(fields, from.buffer(), to.buffer()),
        })
    }

    /// The second half.
    pub fn receive(&self, fields: &mut [Field], parity: Option<Parity>) -> Result<()> {
        let (Halos { exchange, .. }, bytes) = self.halos(fields, parity);
        exchange.finish::<u8>(bytes, |sites, message| match &self.device {
            Device::Cpu(_) => self.write(fields, sites.host(), cast_slice(message.host())),
            Device::Gpu(card) => card.unpack(fields, sites.buffer(), message.buffer()),
        })
    }
}

enum Code {
    Cpu(cpu::Bytecode),
    Gpu(cuda::SiteKernel),
}

/// A program for an engine's device.
pub struct Pass {
    engine: Engine,
    fields: Vec<(Format, Access)>,
    constants: usize,
    code: Code,
}

/// A run that is being given its fields and constants, each in the order of the program's declarations.
#[must_use]
pub struct Run<'a> {
    pass: &'a Pass,
    arguments: Arguments,
    /// Inputs whose margins are to be filled, and their parity.
    exchanged: Option<(&'a mut [Field], Parity)>,
}

impl Pass {
    /// A run over all sites.
    pub fn over(&self, axes: Axes) -> Run<'_> {
        let (fields, constants) = (Vec::with_capacity(self.fields.len()), Vec::with_capacity(self.constants));
        Run {
            pass: self,
            arguments: Arguments { axes, parity: None, zone: Zone::Whole, fields, constants },
            exchanged: None,
        }
    }

    /// A run over the sites of one parity. It may leave out those of the margins.
    pub fn on(&self, parity: Parity) -> Run<'_> {
        let mut run = self.over(along(0));
        run.arguments.parity = Some(parity);
        run
    }
}

impl<'a> Run<'a> {
    fn bind(&mut self, format: Format, address: u64, is_output: bool) {
        let (declared, access) = self.pass.fields[self.arguments.fields.len()];
        assert!(format == declared && is_output == (access == Access::Output), "the field does not fit");
        assert!(self.arguments.parity.is_some() || !format.is_half, "a half field needs a parity");
        self.arguments.fields.push(address);
    }

    /// Gives the next inputs.
    pub fn read(mut self, fields: impl IntoIterator<Item = &'a Field>) -> Self {
        fields.into_iter().for_each(|field| self.bind(field.format, field.address(), false));
        self
    }

    /// Gives the next inputs, which are half fields of this parity. Their margins are filled during the run.
    pub fn read_with_margins(mut self, fields: &'a mut [Field], parity: Parity) -> Self {
        fields.iter_mut().for_each(|field| self.bind(field.format, field.address_mut(), false));
        self.exchanged = Some((fields, parity)).filter(|_| self.pass.engine.lattice.is_split());
        self
    }

    /// Keeps a run without sums to one zone.
    pub fn within(mut self, zone: Zone) -> Self {
        self.arguments.zone = zone;
        self
    }

    /// Gives the next outputs.
    pub fn write(mut self, fields: impl IntoIterator<Item = &'a mut Field>) -> Self {
        fields.into_iter().for_each(|field| self.bind(field.format, field.address_mut(), true));
        self
    }

    /// Gives the next constants.
    pub fn with(mut self, constants: impl IntoIterator<Item = f64>) -> Self {
        self.arguments.constants.extend(constants);
        self
    }

    /// Runs the pass, and returns its sums over the owned sites of all ranks. Their order is fixed.
    pub fn sums(self) -> Result<Vec<f64>> {
        let Self { pass, mut arguments, exchanged } = self;
        assert_eq!((arguments.fields.len(), arguments.constants.len()), (pass.fields.len(), pass.constants));
        let visit = |arguments: &Arguments| match (&pass.engine.device, &pass.code) {
            // SAFETY: the fields have the declared formats, and the run borrows them, its outputs alone.
            (Device::Cpu(host), Code::Cpu(script)) => Ok(unsafe { host.run(script, arguments) }),
            // SAFETY: the same, and the stream runs whatever uses them next after this.
            (Device::Gpu(card), Code::Gpu(kernel)) => unsafe { card.run(kernel, arguments) },
            _ => unreachable!("a pass runs on the engine that compiled it"),
        };
        let mut interior = Vec::new();
        if let Some((fields, parity)) = exchanged {
            pass.engine.send(fields, Some(parity))?;
            arguments.zone = Zone::Interior;
            interior = visit(&arguments)?;
            pass.engine.receive(fields, Some(parity))?;
            arguments.zone = Zone::Boundary;
        }
        let mut sums = visit(&arguments)?;
        sums.iter_mut().zip(interior).for_each(|(sum, interior)| *sum += interior);
        pass.engine.interruption.sum(&pass.engine.domain.ranks, &mut sums).map(|()| sums)
    }

    /// Runs the pass.
    pub fn go(self) -> Result<()> {
        self.sums().map(drop)
    }
}
