//! Launches the fused staples of the fermion force.

use super::source;
use crate::algebra::compression::{CHART, COMPLETED, ROWS, UNCHARTED};
use crate::algebra::group::KICKED;
use crate::algebra::products::{
    PLUS_CARRIED_A, PLUS_CARRIED_N, PLUS_FORCE_AN, PLUS_FORCE_NA, PLUS_PRODUCT_NN, PLUS_SCALED, PRODUCT_AN,
    PRODUCT_NA, PRODUCT_NN, SCALED,
};
use crate::field::{Element, FORCE, Field, Format, Links, MATRIX};
use crate::lattice::{Site, volume};
use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel};
use pentad_core::solver::Precision;

/// The slabs that a block marches through. More would leave multiprocessors idle at the end of a launch.
const MARCH: usize = 8;

/// The shape of a block: the depth of its tile, and how many rounds of mail it has room for.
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
    kernels: [Kernel; 3],
    scratch: Vec<Buffer<u8>>,
    extents: Site,
    precision: Precision,
    tile: Tile,
}

impl FusedStaples {
    /// For links in this format. There is none if the card has too little shared memory, or if the scratch
    /// has too many slots to number in 32 bits.
    pub fn new(gpu: &Gpu, extents: Site, links: Format, precision: Precision) -> Result<Option<Self>> {
        let element = Element::from(precision);
        let fits = |tile: &Tile| tile.bytes(element) <= gpu.properties().shared_bytes_per_block;
        let tile = Tile::choices(precision).into_iter().find(fits);
        let Some(tile) = tile.filter(|_| 48 * volume(extents) <= u32::MAX as usize) else { return Ok(None) };

        let formulas = [
            &PRODUCT_NN,
            &PRODUCT_NA,
            &PRODUCT_AN,
            &PLUS_PRODUCT_NN,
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
        let functions = formulas.map(|formula| source::function(formula, MATRIX, precision)).concat();
        let text = format!(
            "{}{functions}{}constexpr int DEPTH = {}, ROUNDS = {}, MARCH = {MARCH}, TILE_BYTES = {}, COLLECTORS = {};\n\
             using StoredLinks = Field<{}, {}>;\n#define STORED_ROWS {}\n{}",
            source::preamble(precision),
            source::function(&PLUS_SCALED, FORCE, precision),
            tile.depth,
            tile.rounds,
            tile.bytes(element),
            16 / element.bytes(),
            if links.element == Element::Fixed { "short" } else { "real" },
            links.width,
            if links.width == CHART { "uncharted" } else { "part<0, 12>" },
            include_str!("staples.cu"),
        );
        let module = gpu.compile("qcd-staples", &text)?;
        let march = module.kernel("march")?.with_shared_bytes(tile.bytes(element))?;
        let kernels = [module.kernel("arrange")?, march, module.kernel("collect")?];
        let scratch = scratch(extents).into_iter().map(|numbers| gpu.zeroed(numbers * element.bytes()));
        Ok(Some(Self { kernels, scratch: scratch.collect::<Result<_>>()?, extents, precision, tile }))
    }

    /// Adds the staples' forces to the straight paths', and updates the momenta. `numbers` are the
    /// coefficients c2 to c5 and the step.
    ///
    /// # Safety
    /// The fields are on this card, with these extents: links in the format given to [`new`](Self::new),
    /// then matrices, forces and momenta in its precision.
    pub unsafe fn kick(&mut self, inputs: [&Links; 3], momenta: &mut Links, numbers: [f64; 5]) -> Result<()> {
        let (extents, depth) = (self.extents, self.tile.depth);
        let addresses = (inputs.into_iter().flatten().map(Field::address))
            .chain(momenta.iter_mut().map(Field::address_mut))
            .chain(self.scratch.iter().map(Buffer::address));
        let mut job: Vec<u8> = addresses.flat_map(u64::to_ne_bytes).collect();
        let sizes = extents.into_iter().chain([volume(extents), seam_size(extents)]);
        job.extend(sizes.flat_map(|size| (size as u32).to_ne_bytes()));
        for number in numbers.into_iter().chain([0.0]) {
            match self.precision {
                Precision::F32 => job.extend((number as f32).to_ne_bytes()),
                _ => job.extend(number.to_ne_bytes()),
            }
        }
        let boxes = extents[0].div_ceil(4) * extents[1] / 2 * extents[2].div_ceil(4) * extents[3] / 2;
        let tiles = |mu: usize| {
            let plane = mu & 2 ^ 2;
            extents[plane].div_ceil(4) * extents[plane + 1].div_ceil(4) * extents[mu ^ 1].div_ceil(depth)
        };
        let most = |count: &dyn Fn(usize) -> usize| (0..4).map(count).max().unwrap_or(0);
        let marches = [most(&tiles), most(&|mu| extents[mu].div_ceil(MARCH)), 4];
        let shapes = [([boxes, 1, 1], 256), (marches, self.tile.threads()), ([2 * boxes, 1, 1], 128)];
        self.kernels.iter().zip(shapes).try_for_each(|(kernel, (grid, block))| {
            // SAFETY: `job` has the layout of the source's `Job`, the scratch has the sizes that the kernels
            // use, and the caller vouches for the fields.
            unsafe { kernel.launch(grid, block, &[Arg::values(&job)]) }
        })
    }
}
