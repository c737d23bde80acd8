//! Launches the fused kernels of the fermion force.

use super::Card;
use super::arguments::{Quark, SlabField, StapleJob};
use super::source::{self, Functions};
use crate::algebra::compression::{CHART, COMPLETED, ROWS, UNCHARTED};
use crate::algebra::group::KICKED;
use crate::algebra::products::{
    PLUS_CARRIED_A, PLUS_CARRIED_N, PLUS_FORCE_AN, PLUS_FORCE_NA, PLUS_FORCE_NN, PLUS_PRODUCT_NN,
    PLUS_SCALED, PRODUCT_AN, PRODUCT_NA, PRODUCT_NN, SCALED,
};
use crate::field::{Element, FORCE, Field, Format, Links, MATRIX};
use crate::lattice::{Site, volume};
use crate::program::Program;
use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, ConstPointer, CudaStruct, Kernel, Pointer, QueuedModule};
use pentad_core::number::Float;
use pentad_core::solver::Precision;
use std::sync::OnceLock;

/// The slabs that a block marches through. More would leave multiprocessors idle at the end of a launch.
const MARCH: usize = 8;

/// The shape of a block: the depth of its tile, and how many rounds of forces on side links it has room for.
#[derive(Clone, Copy)]
struct Tile {
    depth: usize,
    rounds: usize,
}

impl Tile {
    /// The fastest on an H100, and then smaller ones for cards with less shared memory.
    fn choices(precision: Precision) -> [Self; 3] {
        let best = if precision == Precision::F32 { (8, 2) } else { (5, 1) };
        [best, (4, 1), (2, 1)].map(|(depth, rounds)| Self { depth, rounds })
    }

    fn threads(self) -> usize {
        3 * 16 * self.depth
    }

    /// At least the size of `Tile` in staples.cu.
    fn bytes(self, element: Element) -> usize {
        let cells = self.threads() + 4 * (16 + 8 * self.depth);
        let numbers = 2 * cells * MATRIX + 2 * self.rounds * self.threads() * FORCE;
        numbers * element.bytes() + 13 * cells + 10 * self.threads()
    }
}

/// The slots for one seam of every march, along whichever axis has most.
fn seam_size(extents: Site) -> usize {
    extents.iter().map(|&extent| volume(extents) / extent * extent.div_ceil(MARCH)).max().unwrap_or(0)
}

/// The numbers of scratch: the rows of the links, the outer products, the parts and the seams.
pub fn scratch(extents: Site) -> [usize; 4] {
    let sites = volume(extents);
    [8 * ROWS * sites, 4 * MATRIX * sites, 48 * FORCE * sites, 24 * FORCE * seam_size(extents)]
}

/// The three kernels of staples.cu and their scratch.
pub struct FusedStaples {
    module: QueuedModule,
    kernels: OnceLock<Result<[Kernel; 3]>>,
    scratch: Vec<Buffer<u8>>,
    /// The list of vectors on the card, and what it holds.
    quarks: (Buffer<Quark>, Vec<Quark>),
    extents: Site,
    precision: Precision,
    tile: Tile,
}

impl FusedStaples {
    /// Queues the kernels for links in this format and so many vectors, each of which adds its `terms`. There are none if the
    /// card has too little shared memory, or if the scratch has too many slots to number in 32 bits.
    pub fn new(card: &Card, links: Format, terms: &Program, vectors: usize) -> Result<Option<Self>> {
        let (gpu, extents, precision) = (&card.gpu, card.lattice.local, terms.precision);
        let element = Element::from(precision);
        let fits = |tile: &Tile| tile.bytes(element) <= gpu.properties().shared_bytes_per_block;
        let tile = Tile::choices(precision).into_iter().find(fits);
        let Some(tile) = tile.filter(|_| 48 * volume(extents) <= u32::MAX as usize) else { return Ok(None) };

        let formulas = [
            &PRODUCT_NN,
            &PRODUCT_NA,
            &PRODUCT_AN,
            &PLUS_PRODUCT_NN,
            &PLUS_FORCE_NN,
            &PLUS_FORCE_NA,
            &PLUS_FORCE_AN,
            &PLUS_CARRIED_N,
            &PLUS_CARRIED_A,
            &COMPLETED,
            &UNCHARTED,
            &KICKED,
            &SCALED,
            &PLUS_SCALED,
        ];
        let mut functions = Functions::default();
        formulas.into_iter().for_each(|formula| functions.add(formula, MATRIX, precision));
        functions.add(&PLUS_SCALED, FORCE, precision);
        let terms = source::line_function(terms, &mut functions);
        let job = match precision {
            Precision::F32 => StapleJob::<f32>::declaration(),
            _ => StapleJob::<f64>::declaration(),
        };
        let text = format!(
            "{}{}{job}{}{terms}constexpr int DEPTH = {}, ROUNDS = {}, MARCH = {MARCH}, TILE_BYTES = {};\n\
             constexpr int COLLECTORS = {}, QUARKS = {vectors};\n\
             using StoredLinks = Field<{}, {}>;\n#define STORED_ROWS {}\n{}",
            source::preamble(precision),
            Quark::declaration(),
            functions.text(),
            tile.depth,
            tile.rounds,
            tile.bytes(element),
            16 / element.bytes(),
            if links.element == Element::Fixed { "short" } else { "real" },
            links.width,
            if links.width == CHART { "uncharted" } else { "part<0, 12>" },
            include_str!("staples.cu"),
        );
        let module = card.queue.push("qcd-staples", text);
        let scratch = scratch(extents).into_iter().map(|numbers| gpu.zeroed(numbers * element.bytes()));
        let (scratch, quarks) = (scratch.collect::<Result<_>>()?, (gpu.zeroed(vectors)?, Vec::new()));
        Ok(Some(Self { module, kernels: OnceLock::new(), scratch, quarks, extents, precision, tile }))
    }

    fn kernels(&self) -> Result<&[Kernel; 3]> {
        let find = || {
            let module = self.module.get()?;
            let march = module.kernel("march")?.with_shared_bytes(self.tile.bytes(self.precision.into()))?;
            Ok([module.kernel("arrange")?, march, module.kernel("collect")?])
        };
        self.kernels.get_or_init(find).as_ref().map_err(Clone::clone)
    }

    /// Updates the momenta by the force of some vectors with their weights. `numbers` are the coefficients c0 to c5
    /// and the step.
    ///
    /// # Safety
    /// The fields are on this card, with these extents: links in the format given to [`new`](Self::new),
    /// then their signs, the vectors and the momenta in its precision.
    pub unsafe fn kick(
        &mut self,
        inputs: [&Links; 2],
        (vectors, weights): (&[Field], &[f64]),
        momenta: &mut Links,
        numbers: [f64; 7],
    ) -> Result<()> {
        let quarks = vectors
            .iter()
            .zip(weights)
            .map(|(field, &weight)| Quark { vector: Pointer::at(field.address()), weight });
        let (quarks, (on_card, held)) = (Vec::from_iter(quarks), &mut self.quarks);
        assert_eq!(quarks.len(), on_card.len(), "the kernels were made for another number of vectors");
        // A copy to the card waits for it.
        if bytemuck::cast_slice::<_, u64>(&quarks) != bytemuck::cast_slice::<_, u64>(held) {
            on_card.write(0, &quarks)?;
            *held = quarks;
        }
        // SAFETY: the caller vouches for the fields, and the job has the kernels' precision.
        unsafe {
            match self.precision {
                Precision::F32 => self.launch(&self.job::<f32>(inputs, momenta, numbers)),
                _ => self.launch(&self.job::<f64>(inputs, momenta, numbers)),
            }
        }
    }

    fn job<T: Float>(&self, inputs: [&Links; 2], momenta: &mut Links, numbers: [f64; 7]) -> StapleJob<T> {
        let [links, signs] = inputs.map(|fields| fields.each_ref().map(|field| Pointer::at(field.address())));
        let scratch = |index: usize| Pointer::at(self.scratch[index].address());
        let [c0, c1, c2, c3, c4, c5, step] = numbers.map(T::from_f64);
        StapleJob {
            links,
            signs,
            quarks: ConstPointer::to(&self.quarks.0),
            momenta: momenta.each_mut().map(|field| Pointer::at(field.address_mut())),
            rows: SlabField(scratch(0)),
            sources: SlabField(scratch(1)),
            parts: SlabField(scratch(2)),
            seams: SlabField(scratch(3)),
            extent: self.extents.map(|extent| extent as i32),
            volume: volume(self.extents) as u32,
            seam_size: seam_size(self.extents) as u32,
            c0,
            c1,
            c2,
            c3,
            c4,
            c5,
            step,
            unused: T::default(),
        }
    }

    /// Queues the three kernels.
    ///
    /// # Safety
    /// `T` is the kernels' precision, and the job's fields are as [`kick`](Self::kick) requires.
    unsafe fn launch<T: Float>(&self, job: &StapleJob<T>) -> Result<()> {
        let (extents, depth) = (self.extents, self.tile.depth);
        let boxes = extents[0].div_ceil(4) * extents[1] / 2 * extents[2].div_ceil(4) * extents[3] / 2;
        let tiles = |mu: usize| {
            let plane = mu & 2 ^ 2;
            extents[plane].div_ceil(4) * extents[plane + 1].div_ceil(4) * extents[mu ^ 1].div_ceil(depth)
        };
        let most = |count: &dyn Fn(usize) -> usize| (0..4).map(count).max().unwrap_or(0);
        let marches = [most(&tiles), most(&|mu| extents[mu].div_ceil(MARCH)), 4];
        let shapes = [([boxes, 1, 1], 256), (marches, self.tile.threads()), ([2 * boxes, 1, 1], 128)];
        self.kernels()?.iter().zip(shapes).try_for_each(|(kernel, (grid, block))| {
            // SAFETY: the scratch has the sizes that the kernels use, and the caller vouches for the rest.
            unsafe { kernel.launch(grid, block, &[Arg::value(job)]) }
        })
    }
}
