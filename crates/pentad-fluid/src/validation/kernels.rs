//! Holds the tuned paths to the scalar reference, bit for bit.

use super::{reference, scenes};
use crate::case::Case;
use crate::collision::unit;
use crate::cpu::CpuEngine;
use crate::cuda::CudaEngine;
use crate::engine::{Engine, Measurement, Problem, lines, with_storage};
use crate::settings::Fluid;
use crate::solver::{FluidSolver, engine};
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::domain::Domain;
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use pentad_core::solver::{Context, Reporter, Stepper};
use pentad_core::{Error, Result};
use rayon::prelude::*;
use std::sync::Arc;

/// The steps of a comparison, in calls. A length that recurs gets a graph, and these leave remainders at every depth.
const STRETCHES: [u64; 5] = [11, 11, 7, 11, 11];

/// The steps before each of the samples that follow those.
const SAMPLED: [u64; 2] = [1, 3];

/// The layers of a march in a comparison: few, so that there are several.
const MARCH: usize = 11;

/// A case with rough populations, and what the reference makes of them.
struct KernelTest<S> {
    problem: Arc<Problem>,
    start: Vec<S>,
    end: Vec<S>,
}

fn problem<S: Storage>(fluid: &Fluid, context: &Context) -> Result<Arc<Problem>> {
    let case = Arc::new(Case::new(fluid, context)?);
    let mut problem =
        Problem::new::<S>(Arc::clone(&case), crate::case::decomposition::block(&case, 0, [1; 3])?)?;
    problem.samples =
        case.probes.iter().flat_map(|probe| probe.cells.iter().map(|(cell, _)| *cell)).collect();
    Ok(Arc::new(problem))
}

impl<S: Storage> KernelTest<S> {
    fn new(fluid: &Fluid) -> Result<Self> {
        let problem = problem::<S>(fluid, &Context::default())?;
        let rough = |index: usize| {
            let bits = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_pow(3) >> 11;
            S::narrow(Float::from_f64((bits as f64 / (1u64 << 53) as f64 - 0.5) * 4e-3 * unit::<S>()))
        };
        let start: Vec<S> =
            (0..problem.block.owned.cells() * problem.lattice().velocities()).map(rough).collect();
        let end = (1..=STRETCHES.iter().chain(&SAMPLED).sum())
            .fold(start.clone(), |state, step| reference::step(&problem, step, &state));
        Ok(Self { problem, start, end })
    }

    /// The populations that an engine gets wrong, and the samples that it sums differently in a step than after it. A
    /// population that is not finite is never right.
    fn wrong(&self, engine: &mut dyn Engine<S>) -> Result<usize> {
        let (whole, mut end) = (Region::whole(self.problem.geometry.size), self.start.clone());
        engine.write(whole, &self.start)?;
        STRETCHES.into_iter().try_for_each(|steps| engine.advance(steps))?;
        let (mut measurements, mut unlike) = ([(); 2].map(|()| Measurement::new(&self.problem)), 0);
        for steps in SAMPLED {
            engine.advance_to_sample(steps)?;
            measurements.iter_mut().try_for_each(|measurement| engine.measure(measurement))?;
            unlike += usize::from(measurements[0] != measurements[1]);
        }
        engine.read(whole, &mut end)?;
        let is_right = |(a, b): &(&S, &S)| {
            bytemuck::bytes_of(*a) == bytemuck::bytes_of(*b) && a.widen().to_f64().is_finite()
        };
        Ok(unlike + end.iter().zip(&self.end).filter(|pair| !is_right(pair)).count())
    }

    /// How many of the staggered sums, and of the populations after more is added, differ between two engines.
    fn unlike_when_staggered(&self, engines: [&mut dyn Engine<S>; 2]) -> Result<usize> {
        let [first, second] = engines.map(|engine| {
            let (whole, mut sums, mut populations) =
                (Region::whole(self.problem.geometry.size), Vec::new(), self.start.clone());
            for &axis in self.problem.lattice().axes() {
                sums.extend(engine.staggered_sums(axis)?);
                let momentum = |line: usize| Float::from_f64(1e-4 * (line % 23) as f64 * unit::<S>());
                engine.add_staggered(
                    axis,
                    &(0..lines(whole, axis).cells()).map(momentum).collect::<Vec<_>>(),
                )?;
            }
            engine.read(whole, &mut populations)?;
            let populations = populations.iter().map(|value| value.widen().to_f64());
            Ok::<Vec<_>, Error>(sums.into_iter().flatten().chain(populations).collect())
        });
        Ok(first?.into_iter().zip(second?).filter(|(a, b)| a != b).count())
    }

    /// All that an engine measures, and the flow in every cell, by kind.
    fn measured(&self, engine: &mut dyn Engine<S>) -> Result<[Vec<f64>; 4]> {
        let (whole, mut measurement) =
            (Region::whole(self.problem.geometry.size), Measurement::new(&self.problem));
        let mut flow = vec![Default::default(); whole.cells()];
        engine.measure(&mut measurement)?;
        engine.read_flow(whole, &mut flow)?;
        let flow = flow.as_flattened().iter().map(|value| value.to_f64()).collect();
        Ok([measurement.totals.into(), measurement.bodies.concat(), measurement.samples.concat(), flow])
    }

    /// The wrong populations at every SIMD level and at several depths and tiles.
    fn wrong_on_cpu(&self, backend: &Backend) -> Result<Vec<usize>> {
        let levels = backend.cpu.levels().into_iter().map(|cpu| (cpu, None, None));
        let tunings = [(1, 64), (3, 2), (8, 5)]
            .map(|(depth, tile)| (backend.cpu.clone(), Some(depth), Some([1, tile])));
        let try_one = |(cpu, depth, tile)| {
            let mut context = Context::default();
            (context.tuning.steps_per_pass, context.tuning.tile) = (depth, tile);
            self.wrong(&mut CpuEngine::<S>::new(problem::<S>(&self.problem.case.settings, &context)?, cpu)?)
        };
        levels.chain(tunings).map(try_one).collect()
    }

    /// Builds the GPU's engines, or does all of the CPU's work.
    fn prepare<'a>(self, backend: &Backend, name: &'a str, most_variants: usize) -> Result<Prepared<'a>> {
        let Some(gpu) = &backend.gpu else {
            let wrong = self.wrong_on_cpu(backend)?;
            return Ok(Box::new(move || Ok(vec![counted(name, &wrong)])));
        };
        let (usual, host) = (
            engine::<S>(&self.problem, &Domain::alone(backend)?)?,
            CpuEngine::new(Arc::clone(&self.problem), backend.cpu.clone())?,
        );
        let builders =
            CudaEngine::<S>::variants(&self.problem, gpu, MARCH).into_par_iter().take(most_variants);
        let variants = builders.map(|build| build()).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || self.compare(name, variants, usual, host)))
    }

    fn compare(
        &self,
        name: &str,
        variants: Vec<CudaEngine<S>>,
        mut usual: Box<dyn Engine<S>>,
        mut host: CpuEngine<S>,
    ) -> Result<Vec<Comparison>> {
        let mut wrong =
            variants.into_iter().map(|mut variant| self.wrong(&mut variant)).collect::<Result<Vec<_>>>()?;
        let stepped = self.wrong(&mut *usual)? + self.wrong(&mut host)?;
        wrong.push(stepped + self.unlike_when_staggered([&mut *usual, &mut host])?);

        // The two devices sum in different orders, so they agree to the rounding of the largest of a kind.
        let difference = |(a, b): (Vec<f64>, Vec<f64>)| {
            let scale = b.iter().fold(f64::MIN_POSITIVE, |scale, value| value.abs().max(scale));
            a.into_iter().zip(b).map(move |(a, b)| (a - b) / scale)
        };
        let kinds = self.measured(&mut *usual)?.into_iter().zip(self.measured(&mut host)?);
        let (largest, tolerance) = (
            super::trial::largest(kinds.flat_map(difference)),
            if size_of::<S>() == 8 { 1e-13 } else { 1e-5 },
        );
        Ok(vec![
            counted(name, &wrong),
            Comparison::absolute(format!("{name}: sums beside the CPU's"), largest, 0.0, tolerance),
        ])
    }
}

/// The comparisons of a scene, which only remain to be run.
type Prepared<'a> = Box<dyn FnOnce() -> Result<Vec<Comparison>> + Send + 'a>;

fn counted(name: &str, wrong: &[usize]) -> Comparison {
    let name = format!("{name}: misses in {} variants", wrong.len());
    Comparison::absolute(name, wrong.iter().sum::<usize>() as f64, 0.0, 0.0)
}

fn prepare<'a>(
    backend: &Backend,
    name: &'a str,
    fluid: &Fluid,
    most_variants: usize,
) -> Result<Prepared<'a>> {
    with_storage!(Case::new(fluid, &Context::default())?.storage, S => KernelTest::<S>::new(fluid)?.prepare(backend, name, most_variants))
}

/// Compares one scene in up to so many of the GPU's variants, or in all of the CPU's.
pub fn scene(backend: &Backend, name: &str, fluid: &Fluid, most_variants: usize) -> Result<Vec<Comparison>> {
    prepare(backend, name, fluid, most_variants)?()
}

/// Compares every scene in every variant of a back end.
///
/// A GPU's engines are compiled side by side, and then run in turn. Under compute-sanitizer, the work of
/// other threads can invalidate a graph that is being recorded.
pub fn all_variants(backend: &Backend) -> Result<Vec<Comparison>> {
    let (scenes, inflow) = (scenes::all(), scenes::turbulent_inflow());
    let scenes = scenes.par_iter().map(|(name, fluid)| prepare(backend, name, fluid, usize::MAX));
    let scenes = scenes.chain([prepare(backend, "D2Q9 turbulent inflow f32", &inflow, 0)]);
    let prepared = backend.cpu.pool.install(|| scenes.collect::<Result<Vec<_>>>())?;
    Ok(prepared.into_iter().map(|run| run()).collect::<Result<Vec<_>>>()?.concat())
}

/// Compares the engine that a run would use on a small case.
pub fn against_reference(backend: &Backend, fluid: &Fluid) -> Result<Comparison> {
    let wrong = with_storage!(Case::new(fluid, &Context::default())?.storage, S => {
        let subject = KernelTest::<S>::new(fluid)?;
        subject.wrong(&mut *engine::<S>(&subject.problem, &Domain::alone(backend)?)?)?
    });
    Ok(Comparison::absolute("misses beside the scalar reference, on a small grid", wrong as f64, 0.0, 0.0))
}

/// Compares the passes that a run would use with single steps, on a case of any size.
pub fn against_single_steps(backend: &Backend, fluid: &Fluid) -> Result<Comparison> {
    let digests = |depth: Option<usize>| {
        let mut context = Context::default();
        context.tuning.steps_per_pass = depth;
        let case = Arc::new(Case::new(fluid, &context)?);
        with_storage!(case.storage, S => {
            let mut solver = FluidSolver::<S>::new(case, &Domain::alone(backend)?, false)?;
            solver.advance(24)?;
            solver.observe()?;
            solver.digests()
        })
    };
    let (tuned, single) = (digests(None)?, digests(Some(1))?);
    let wrong = tuned.iter().zip(&single).filter(|(a, b)| a != b).count();
    Ok(Comparison::absolute("pieces of the grid unlike those of single steps", wrong as f64, 0.0, 0.0))
}
