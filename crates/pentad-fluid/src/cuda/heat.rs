//! The temperature on a GPU: the source and the typed wrappers of `heat.cu`.

use super::arguments;
use super::source::{self, THREADS};
use super::state::blocks;
use crate::case::heat::Heat;
use crate::case::quantity::evaluate;
use crate::engine::Problem;
use crate::heat::scheme::{between, correct, damping, exchange, gain, predict, through_end};
use crate::heat::walls::{AT_WALL, FLUID, HeatCell, HeatLink, Walls};
use crate::heat::{Arrays, HeatEngine, Layout, NO_TOTALS, Reading, Stage, Totals, merged, source_factor};
use pentad_core::device_array::DeviceArray;
use pentad_core::gpu::{Address, Arg, Buffer, ConstPointer, CudaStruct, Gpu, Kernel};
use pentad_core::grid::Region;
use pentad_core::number::{Float, Real, Storage, Tape};
use pentad_core::{Result, cuda_struct};
use std::sync::Arc;

/// The most blocks that sum the totals. It is the same on every card, and so is the order of the sums.
const TOTAL_BLOCKS: usize = 128;

cuda_struct! {
    /// Where the [`Walls`] lie, and the arrays that every stage reads.
    struct HeatTables<T> {
        words: ConstPointer<u16>,
        /// For each cell at a wall, its place among the `cells`.
        records: ConstPointer<u32>,
        cells: ConstPointer<HeatCell<T>>,
        links: ConstPointer<HeatLink<T>>,
        wall_values: ConstPointer<T>,
        transport: ConstPointer<T>,
        source: ConstPointer<T>,
    }
}

fn formulas<T: Float>(has_eddies: bool) -> String {
    let signature = "Real exchange(const Real* values, unsigned open, const Real* flow, Real diffusivity, const Real* eddies)";
    let mut source = Tape::<T>::traced(signature, |tape| {
        let open = [1, 2, 4, 8].map(|bit| tape.condition(format_args!("(open & {bit}) != 0")));
        let eddies = has_eddies.then(|| tape.inputs("eddies", 3));
        let gained = exchange(
            tape.inputs("values", 5),
            open,
            tape.inputs("flow", 2),
            tape.number("diffusivity"),
            eddies,
        );
        tape.statement(format_args!("return {gained}"));
    });
    source += &Tape::<T>::traced(
        "Real gain(const Real* numbers, const Real* ends, Real progress, Real own, Real flow)",
        |tape| {
            let surface = between(tape.inputs("ends", 2), tape.number("progress"));
            tape.statement(format_args!(
                "return {}",
                gain(tape.inputs("numbers", 3), surface, tape.number("own"), tape.number("flow"))
            ));
        },
    );
    source += &Tape::<T>::traced("Real damping(Real stiffness, Real duration)", |tape| {
        tape.statement(format_args!("return {}", damping(tape.number("stiffness"), tape.number("duration"))));
    });
    source +=
        &Tape::<T>::traced("Real through_end(bool is_upper, const Real* own, Real spreading)", |tape| {
            tape.statement(format_args!(
                "return {}",
                through_end(tape.condition("is_upper"), tape.inputs("own", 2), tape.number("spreading"))
            ));
        });
    for name in ["predict", "correct"] {
        source +=
            &Tape::<T>::traced(&format!("void {name}(Real* state, Real rate, Real duration)"), |tape| {
                let stage = if name == "predict" { predict } else { correct };
                tape.outputs(
                    "state",
                    &stage(tape.inputs("state", 2), tape.number("rate"), tape.number("duration")),
                );
            });
    }
    source
}

fn module<S: Storage>(problem: &Problem, heat: &Heat) -> String {
    let (case, dimensions, components) =
        (&problem.case, problem.lattice().dimensions(), Layout::new(problem).components);
    let timed = Tape::<f64>::traced("double source_at(const double* position, double time)", |tape| {
        let (position, time) = (tape.inputs("position", 3), tape.number("time"));
        let value = heat
            .source
            .timed()
            .map_or(time.lit(0.0), |formula| evaluate(&case.frame, formula, position, time));
        tape.statement(format_args!("return {}", time.lit(source_factor(case, heat)) * value));
    });
    let numbers = source::constants(&[
        ("DIMENSIONS", dimensions),
        ("COMPONENTS", components),
        ("SOURCE_FIELD", heat.has_source_field().into()),
        ("PERMEABLE", Layout::new(problem).permeable as usize),
        ("FLUID", FLUID.into()),
        ("AT_WALL", AT_WALL.into()),
    ]);
    [
        source::for_cells::<S>(problem),
        numbers + &format!("constexpr double NO_LOWEST = {:e};\n", f64::MAX),
        Stage::<S::Float>::declaration(),
        HeatCell::<S::Float>::declaration(),
        HeatLink::<S::Float>::declaration(),
        HeatTables::<S::Float>::declaration(),
        formulas::<S::Float>(components > dimensions),
        timed,
        include_str!("heat.cu").into(),
    ]
    .concat()
}

/// The traversals of a block's temperature on a GPU.
pub struct CudaHeat<T> {
    problem: Arc<Problem>,
    take_stage: Kernel,
    read_cells: Kernel,
    sum_heat: Kernel,
    copy_region: Kernel,
    fill_source: Kernel,
    words: Buffer<u16>,
    records: Buffer<u32>,
    cells: Buffer<HeatCell<T>>,
    links: Buffer<HeatLink<T>>,
    wall_values: Buffer<T>,
    gauged: Buffer<[i32; 3]>,
    readings: Buffer<Reading<T>>,
    /// Those of each thread, and their copy on the host.
    totals: (Buffer<Totals>, Vec<Totals>),
}

impl<T: Float> CudaHeat<T> {
    /// Compiles the kernels for a fluid that is stored as `S`, and uploads the walls.
    pub fn new<S: Storage<Float = T>>(
        problem: Arc<Problem>,
        heat: &Heat,
        gpu: &Gpu,
        walls: &Walls<T>,
    ) -> Result<Self> {
        let (module, layout) = (gpu.compile("heat", &module::<S>(&problem, heat))?, Layout::new(&problem));
        let at_walls = &walls.gauged[..walls.cells.len()];
        let mut records = vec![0; at_walls.last().map_or(0, |&cell| layout.place(cell) + 1)];
        (0..).zip(at_walls).for_each(|(number, &cell)| records[layout.place(cell)] = number);
        let threads = walls.words.len().div_ceil(16 * THREADS).min(TOTAL_BLOCKS) * THREADS;
        Ok(Self {
            take_stage: module.kernel("take_stage")?,
            read_cells: module.kernel("read_cells")?,
            sum_heat: module.kernel("sum_heat")?,
            copy_region: module.kernel("copy_region")?,
            fill_source: module.kernel("fill_source")?,
            words: gpu.upload(&walls.words)?,
            records: gpu.upload(&records)?,
            cells: gpu.upload(&walls.cells)?,
            links: gpu.upload(&walls.links)?,
            wall_values: gpu.zeroed(2 * walls.slots.len())?,
            gauged: gpu
                .upload(&Vec::from_iter(walls.gauged.iter().map(|cell| cell.map(|index| index as i32))))?,
            readings: gpu.zeroed(walls.gauged.len())?,
            totals: (gpu.zeroed(threads)?, vec![NO_TOTALS; threads]),
            problem,
        })
    }

    fn tables(&self, arrays: &Arrays<T>) -> HeatTables<T> {
        assert_eq!(arrays.predicted.len(), self.words.len());
        HeatTables {
            words: Address::to(&self.words),
            records: Address::to(&self.records),
            cells: Address::to(&self.cells),
            links: Address::to(&self.links),
            wall_values: Address::to(&self.wall_values),
            transport: Address::to(arrays.transport.buffer()),
            source: Address::to(arrays.source.buffer()),
        }
    }

    fn copy(
        &self,
        array: &DeviceArray<T>,
        region: Region,
        message: &DeviceArray<T>,
        unpacks: bool,
    ) -> Result<()> {
        let is_inside = (0..3).all(|axis| region.range(axis).end <= self.problem.geometry.size[axis]);
        assert!(is_inside && array.len() == self.words.len() && message.len() >= region.cells());
        let (corners, unpacks) = (arguments::Region::from(region), i32::from(unpacks));
        let arguments =
            [Arg::of(array.buffer()), Arg::value(&corners), Arg::of(message.buffer()), Arg::value(&unpacks)];
        // SAFETY: the region lies in the array, and the message has room for its cells.
        unsafe { self.copy_region.launch(blocks(region.cells()), THREADS, &arguments) }
    }
}

impl<T: Float> HeatEngine<T> for CudaHeat<T> {
    fn set_walls(&mut self, values: &[[T; 2]]) -> Result<()> {
        self.wall_values.write(0, values.as_flattened())
    }

    fn set_source(&mut self, source: &mut DeviceArray<T>, time: f64) -> Result<()> {
        assert_eq!(source.len(), self.words.len());
        let block = &self.problem.block;
        let origin = arguments::Region::from(Region {
            start: [0, 1, 2].map(|axis| block.to_global(axis, 0)),
            size: block.global,
        });
        let arguments = [Arg::value(&origin), Arg::value(&time), Arg::of(source.buffer())];
        // SAFETY: the array has a number for each cell.
        unsafe { self.fill_source.launch(blocks(block.size().iter().product()), THREADS, &arguments) }
    }

    fn take_stage(&mut self, arrays: &mut Arrays<T>, stage: Stage<T>, is_second: bool) -> Result<()> {
        let (tables, [value, remainder], second) = (self.tables(arrays), &arrays.state, i32::from(is_second));
        let [read, written] = if is_second { [&arrays.predicted, value] } else { [value, &arrays.predicted] };
        let [read, written, remainder] = [read, written, remainder].map(|array| Arg::of(array.buffer()));
        let arguments =
            [read, Arg::value(&tables), Arg::value(&stage), written, remainder, Arg::value(&second)];
        // SAFETY: the arrays are this block's, and a thread writes only its own cell of those that no other reads.
        unsafe { self.take_stage.launch(blocks(self.problem.block.owned.cells()), THREADS, &arguments) }
    }

    fn pack(&mut self, array: &DeviceArray<T>, region: Region, message: &mut DeviceArray<T>) -> Result<()> {
        self.copy(array, region, message, false)
    }

    fn unpack(&mut self, array: &mut DeviceArray<T>, region: Region, message: &DeviceArray<T>) -> Result<()> {
        self.copy(array, region, message, true)
    }

    fn measure(
        &mut self,
        arrays: &Arrays<T>,
        stage: Stage<T>,
        readings: &mut [Reading<T>],
    ) -> Result<Totals> {
        let (tables, values, count) =
            (self.tables(arrays), arrays.state[0].buffer(), self.gauged.len() as i32);
        let (totals, on_host) = &mut self.totals;
        let arguments = [
            Arg::of(values),
            Arg::value(&tables),
            Arg::value(&stage),
            Arg::of(&self.gauged),
            Arg::value(&count),
            Arg::of(&self.readings),
        ];
        // SAFETY: the gauged cells are owned, and each of them and each thread of the sums has room for its numbers.
        unsafe {
            self.read_cells.launch(blocks(self.gauged.len()), THREADS, &arguments)?;
            self.sum_heat.launch(
                blocks(totals.len()),
                THREADS,
                &[Arg::of(values), Arg::value(&tables), Arg::of(totals)],
            )?;
        }
        self.readings.read(0, readings)?;
        totals.read(0, on_host)?;
        Ok(on_host.iter().fold(NO_TOTALS, merged))
    }
}
