//! The source and the typed wrapper of `face_flux.cu`.

use super::source::{self, THREADS};
use super::state::{State, blocks};
use crate::collision::unit;
use crate::engine::Problem;
use crate::face_flux::{self, CENTRE, Crossing, Faces, NEIGHBOURS, upwards};
use pentad_core::Result;
use pentad_core::field::CellList;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel};
use pentad_core::number::Storage;

fn module<S: Storage>(problem: &Problem) -> String {
    let open = |paths: &[Faces]| {
        paths.iter().map(|[x, y, z]| format!(" + is_open(walls, {x}u, {y}u, {z}u)")).collect::<String>()
    };
    let line = |crossing: &Crossing| {
        let (Crossing { axis, q, from, to, .. }, plain) = (crossing, crossing.plain_share());
        format!(
            " \\\n  X({axis}, {q}, {from}, {to}, {plain:e}, 0{}, 0{})",
            open(&crossing.through),
            open(&crossing.around)
        )
    };
    let crossings: String = face_flux::crossings(problem.lattice()).iter().map(line).collect();
    let [x, y, z] = [0, 1, 2].map(upwards);
    [
        &source::for_cells::<S>(problem),
        CellList::CUDA_SOURCE,
        &source::constants(&[("NEIGHBOURS", NEIGHBOURS), ("CENTRE", CENTRE)]),
        &format!("constexpr double PER_UNIT = {:e};\n", 1.0 / unit::<S>()),
        &format!(
            "INLINE constexpr int upwards(int axis) {{ return axis == 0 ? {x} : axis == 1 ? {y} : {z}; }}\n"
        ),
        &format!("#define FOR_CROSSINGS(X){crossings}\n"),
        include_str!("face_flux.cu"),
    ]
    .concat()
}

/// Reads the face fluxes of listed cells.
pub struct FluxReader(Kernel);

impl FluxReader {
    pub fn new<S: Storage>(gpu: &Gpu, problem: &Problem) -> Result<Self> {
        gpu.compile("face_flux", &module::<S>(problem))?.kernel("read_listed_fluxes").map(Self)
    }

    /// Queues the reading.
    pub fn read<S: Storage>(
        &self,
        state: &State<S>,
        list: &CellList,
        fluxes: &Buffer<[f64; 4]>,
    ) -> Result<()> {
        assert!(fluxes.len() >= list.cells.len());
        let [populations, tables, _] = state.arguments();
        let arguments =
            [populations, tables, Arg::of(list.cells.buffer()), Arg::of(list.len.buffer()), Arg::of(fluxes)];
        // SAFETY: a list holds cells of the rank, and there is room for the numbers of each of its entries.
        unsafe { self.0.launch(blocks(list.cells.len()), THREADS, &arguments) }
    }
}
