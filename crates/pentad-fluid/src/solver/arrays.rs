//! Fields and populations on their way in and out, a bounded piece at a time.

use super::{FluidSolver, heat, views};
use crate::case::Case;
use crate::collision::{equilibrium, flow, unit};
use crate::engine::{Flow, Problem, View};
use crate::lattice::MOST;
use crate::settings::Lattice;
use pentad_core::array::{ArrayInfo, ElementType, Elements, Sink, Source};
use pentad_core::grid::{Region, Subdomain};
use pentad_core::number::{Float, Storage};
use pentad_core::{Error, Result};
use std::ops::Range;
use std::sync::Arc;

/// The cells of a piece.
pub const PIECE: usize = 1 << 18;

/// The name of the state's array, which holds f − w for each cell and direction.
const POPULATIONS: &str = "populations";

fn info(case: &Case, name: &str, components: Option<usize>, element: ElementType) -> ArrayInfo {
    ArrayInfo {
        name: name.into(),
        shape: case.frame.shape().into_iter().chain(components).collect(),
        element,
    }
}

/// The fields of a case.
pub fn fields<S: Storage>(case: &Case) -> Vec<ArrayInfo> {
    let kinds = [("density", None), ("pressure", None), ("velocity", Some(case.frame.lattice.dimensions()))];
    let solid = (!case.bodies.is_empty()).then(|| info(case, "solid", None, ElementType::U8));
    kinds
        .into_iter()
        .map(|(name, components)| {
            let is_wide = views::has_rest_pressure(case, name);
            info(case, name, components, if is_wide { ElementType::F64 } else { S::Float::ELEMENT })
        })
        .chain(heat::field::<S::Float>(case))
        .chain(solid)
        .collect()
}

/// The state of a case.
pub fn state<S: Storage>(case: &Case) -> ArrayInfo {
    info(case, POPULATIONS, Some(case.frame.lattice.velocities()), S::Float::ELEMENT)
}

/// The runs of a piece of owned cells that are consecutive in the whole grid: the global number of
/// the first cell, and the numbers within the piece.
pub fn stretches(block: &Subdomain, piece: Region) -> Vec<(u64, Range<usize>)> {
    let ([nx, ny, _], mut stretches) = (block.global, Vec::<(u64, Range<usize>)>::new());
    for number in 0..piece.rows() {
        let [y, z] = piece.row(number);
        let first = ((block.to_global(2, z) * ny + block.to_global(1, y)) * nx
            + block.to_global(0, piece.start[0])) as u64;
        match stretches.last_mut() {
            Some((start, cells)) if *start + cells.len() as u64 == first => cells.end += piece.size[0],
            _ => stretches.push((first, number * piece.size[0]..(number + 1) * piece.size[0])),
        }
    }
    stretches
}

/// Hands a piece's values to a sink at their places in the whole array.
fn emit<T>(
    block: &Subdomain,
    piece: Region,
    values: &[T],
    wrap: fn(&[T]) -> Elements<'_>,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let each = values.len() / piece.cells();
    let send = |(first, cells): (u64, Range<usize>)| {
        sink(first * each as u64, wrap(&values[cells.start * each..cells.end * each]))
    };
    stretches(block, piece).into_iter().try_for_each(send)
}

/// Makes a cell's flow `speedup` times as fast in lattice units, as a longer time step does.
fn rescale(lattice: Lattice, speedup: f64, populations: &mut [f64]) {
    let (mut f, mut old, mut new) = ([0.0; MOST], [0.0; MOST], [0.0; MOST]);
    f[..populations.len()].copy_from_slice(populations);
    let [excess, u, v, w] = flow(lattice, 1.0, [0.0; 3], &f);
    equilibrium(lattice, 1.0, [0.0; 3], [excess, u, v, w], &mut old);
    equilibrium(lattice, 1.0, [0.0; 3], [excess * speedup, u, v, w].map(|value| value * speedup), &mut new);
    populations.iter_mut().enumerate().for_each(|(q, value)| *value = new[q] + speedup * (f[q] - old[q]));
}

impl<S: Storage> FluidSolver<S> {
    /// Calls `visit` with the flow in each piece of a region.
    pub(super) fn for_flow(
        &mut self,
        region: Region,
        mut visit: impl FnMut(Region, &[Flow<S>]) -> Result<()>,
    ) -> Result<()> {
        let mut flow = Vec::new();
        region.pieces(PIECE).try_for_each(|piece| {
            flow.resize(piece.cells(), Flow::<S>::default());
            self.engine.read_flow(piece, &mut flow)?;
            visit(piece, &flow)
        })
    }

    fn read_view(&mut self, view: &View, sink: &mut Sink<'_>) -> Result<()> {
        let (problem, mut values) = (Arc::clone(&self.problem), Vec::new());
        self.for_flow(problem.block.interior(), |piece, flow| {
            values.clear();
            for flow in flow {
                let parts =
                    view.parts[..view.count as usize].iter().map(|&part| flow[part as usize].to_f64());
                values.extend(parts.map(|part| S::Float::from_f64(view.value(part))));
            }
            emit(&problem.block, piece, &values, Float::elements, sink)
        })
    }

    fn read_pressure(&mut self, sink: &mut Sink<'_>) -> Result<()> {
        let (problem, mut values) = (Arc::clone(&self.problem), Vec::new());
        let (case, block) = (&*problem.case, &problem.block);
        self.for_flow(block.interior(), |piece, flow| {
            values.clear();
            for (first, cells) in stretches(block, piece) {
                values.extend(flow[cells].iter().zip(first as usize..).map(|(flow, cell)| {
                    flow[0].to_f64() / 3.0 * case.units.pressure() + views::rest_pressure(case, cell)
                }));
            }
            emit(block, piece, &values, Float::elements, sink)
        })
    }

    fn read_solid(&self, sink: &mut Sink<'_>) -> Result<()> {
        let Problem { block, geometry, .. } = &*self.problem;
        block.interior().pieces(PIECE).try_for_each(|piece| {
            let mut solid = vec![1; piece.cells()];
            for (number, row) in solid.chunks_mut(piece.size[0]).enumerate() {
                let runs = geometry.pattern(piece.row(number)).fluid_in(piece.range(0));
                runs.for_each(|run| row[run.start - piece.start[0]..run.end - piece.start[0]].fill(0));
            }
            emit(block, piece, &solid, |solid| Elements::U8(solid), sink)
        })
    }

    fn read_populations(&mut self, sink: &mut Sink<'_>) -> Result<()> {
        let (block, velocities) = (&self.problem.block, self.problem.lattice().velocities());
        let (mut stored, mut values, scale) = (Vec::new(), Vec::new(), S::Float::from_f64(1.0 / unit::<S>()));
        block.interior().pieces(PIECE / 4).try_for_each(|piece| {
            stored.resize(piece.cells() * velocities, S::default());
            self.engine.read(piece, &mut stored)?;
            values.clear();
            values.extend(stored.iter().map(|value| value.widen() * scale));
            emit(block, piece, &values, Float::elements, sink)
        })
    }

    /// A checksum of each piece of this rank's populations, to compare states that are too large to copy.
    pub fn digests(&mut self) -> Result<Vec<u64>> {
        let (mut stored, velocities) = (Vec::new(), self.problem.lattice().velocities());
        let digest = |piece: Region| {
            stored.resize((piece.cells() * velocities).next_multiple_of(4), S::default());
            self.engine.read(piece, &mut stored[..piece.cells() * velocities])?;
            let words = bytemuck::cast_slice::<S, u8>(&stored)
                .as_chunks()
                .0
                .iter()
                .map(|bytes| u64::from_ne_bytes(*bytes));
            Ok(words.fold(0, |digest: u64, word| {
                (digest.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            }))
        };
        self.problem.block.interior().pieces(PIECE).map(digest).collect()
    }

    pub(super) fn read_array(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        match name {
            _ if views::has_rest_pressure(self.case(), name) => self.read_pressure(sink),
            _ if let Some(view) = views::view(self.case(), name) => self.read_view(&view, sink),
            "solid" => self.read_solid(sink),
            heat::FIELD | heat::STATE if self.heat.is_some() => self.read_heat(name, sink),
            POPULATIONS => self.read_populations(sink),
            _ => Err(Error::input(format!("the fluid has no field named {name:?}"))
                .with_remedy("ask for density, pressure or velocity")),
        }
    }

    /// Replaces the populations with stored ones, made `speedup` times as fast.
    pub(super) fn load_populations(&mut self, arrays: &mut dyn Source, speedup: f64) -> Result<()> {
        let (needed, lattice, block) =
            (state::<S>(self.case()).shape, self.problem.lattice(), &self.problem.block);
        let stored = arrays.info(POPULATIONS).map(|info| info.shape).unwrap_or_default();
        if stored != needed {
            return Err(Error::input(format!(
                "needs populations of the shape {needed:?}, but the stored ones have {stored:?}"
            ))
            .at("fluid.cells")
            .with_remedy("use the lattice and the cells of the run that stored them"));
        }
        let (velocities, mut values, mut populations) = (lattice.velocities(), Vec::new(), Vec::new());
        for piece in block.interior().pieces(PIECE / 4) {
            values.resize(piece.cells() * velocities, 0.0);
            for (first, cells) in stretches(block, piece) {
                arrays.read(
                    POPULATIONS,
                    first * velocities as u64,
                    &mut values[cells.start * velocities..cells.end * velocities],
                )?;
            }
            if speedup != 1.0 {
                values.chunks_mut(velocities).for_each(|cell| rescale(lattice, speedup, cell));
            }
            populations.clear();
            populations.extend(values.iter().map(|value| S::narrow(Float::from_f64(value * unit::<S>()))));
            self.engine.write(piece, &populations)?;
        }
        self.exchange_halos()
    }
}
