//! The fields that are parts of the flow in the case's units, and how they are replaced.

use super::FluidSolver;
use super::arrays::{PIECE, stretches};
use crate::case::Case;
use crate::case::limits::MACH_LIMIT;
use crate::collision::{equilibrium, unit};
use crate::engine::{Flow, View};
use crate::lattice::MOST;
use pentad_core::Result;
use pentad_core::number::{Float, Storage};
use pentad_core::shape::dot;
use pentad_core::solver::Given;
use rayon::prelude::*;
use std::ops::RangeInclusive;

/// The field with this name, if it is a part of the flow.
pub fn view(case: &Case, name: &str) -> Option<View> {
    let scalar = |offset, scale| View { offset, scale, count: 1, parts: [0; 3] };
    let axes = case.frame.lattice.axes();
    match name {
        "density" => Some(scalar(1.0, case.units.density)),
        "pressure" => Some(scalar(0.0, case.units.pressure() / 3.0)),
        "velocity" => Some(View {
            count: axes.len() as u32,
            parts: std::array::from_fn(|component| axes.get(component).map_or(0, |&axis| 1 + axis as u32)),
            ..scalar(0.0, case.units.velocity())
        }),
        _ => None,
    }
}

/// Whether a field is its view plus the pressure at rest. Such a field is worked out on the host, in 64 bits: beside
/// an atmosphere, 32 would lose the differences that drive a slow flow.
pub fn has_rest_pressure(case: &Case, name: &str) -> bool {
    name == "pressure" && !case.rest_pressure.is_zero()
}

/// The pressure at rest in the cell with this number in the whole grid.
pub fn rest_pressure(case: &Case, cell: usize) -> f64 {
    let [nx, ny, _] = case.frame.cells;
    case.rest_pressure.at(&case.frame, [cell % nx, cell / nx % ny, cell / nx / ny].map(|index| index as f64))
}

/// The values of a field that keep the density positive, or each component of the velocity within the limit.
pub fn range(case: &Case, name: &str) -> Option<RangeInclusive<f64>> {
    let view = view(case, name)?;
    if view.count == 1 {
        let (rest, ends) =
            (&case.rest_pressure, case.frame.cells.map(|side| side as f64 * case.frame.spacing));
        let lowest = rest.level - dot(rest.gradient.map(f64::abs), ends) / 2.0;
        return Some((view.value(-1.0) + if name == "pressure" { lowest } else { 0.0 }).next_up()..=f64::MAX);
    }
    let fastest = MACH_LIMIT / case.units.mach(1.0);
    Some(-fastest..=fastest)
}

impl<S: Storage> FluidSolver<S> {
    /// Replaces a pressure that includes the one at rest.
    pub(super) fn write_pressure(&mut self, view: &View, values: Given<'_>) -> Result<()> {
        let mut pressures = vec![0.0_f64; self.case().frame.count() as usize];
        match values {
            Given::Host(values) => pressures.copy_from_slice(bytemuck::cast_slice(values.bytes())),
            Given::Gpu(values) => values.read(0, bytemuck::cast_slice_mut(&mut pressures))?,
        }
        let excess =
            |(cell, pressure): (usize, f64)| Float::from_f64(pressure - rest_pressure(self.case(), cell));
        let excesses: Vec<_> = pressures.into_iter().enumerate().map(excess).collect();
        self.write_view(view, &excesses)
    }

    /// Moves each fluid cell's equilibrium to these values of a field. The stress stays as it is.
    pub(super) fn write_view(&mut self, view: &View, values: &[S::Float]) -> Result<()> {
        let (problem, count) = (self.problem.clone(), view.count as usize);
        let (lattice, velocities) = (problem.lattice(), problem.lattice().velocities());
        let (mut flow, mut populations) = (Vec::new(), Vec::new());
        for piece in problem.block.interior().pieces(PIECE / 4) {
            flow.resize(piece.cells(), Flow::<S>::default());
            populations.resize(piece.cells() * velocities, S::default());
            self.engine.read_flow(piece, &mut flow)?;
            self.engine.read(piece, &mut populations)?;
            let shift = |cell: usize, given: &[S::Float], f: &mut [S]| {
                if !problem
                    .geometry
                    .pattern(piece.row(cell / piece.size[0]))
                    .is_fluid(piece.start[0] + cell % piece.size[0])
                {
                    return;
                }
                let mut wanted = flow[cell];
                for (&part, value) in view.parts.iter().zip(given) {
                    wanted[part as usize] = Float::from_f64(value.to_f64() / view.scale - view.offset);
                }
                let [old, new] = [flow[cell], wanted].map(|state| {
                    let mut f = [S::Float::default(); MOST];
                    equilibrium(lattice, unit::<S>(), Default::default(), state, &mut f);
                    f
                });
                f.iter_mut()
                    .enumerate()
                    .for_each(|(q, value)| *value = S::narrow(value.widen() + (new[q] - old[q])));
            };
            for (first, cells) in stretches(&problem.block, piece) {
                let own =
                    populations[cells.start * velocities..cells.end * velocities].par_chunks_mut(velocities);
                let pairs = own.zip(values[first as usize * count..].par_chunks(count)).zip(cells);
                self.pool.install(|| pairs.for_each(|((f, given), cell)| shift(cell, given, f)));
            }
            self.engine.write(piece, &populations)?;
        }
        Ok(())
    }
}
