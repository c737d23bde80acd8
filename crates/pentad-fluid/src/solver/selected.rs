//! Works out a field on a selection of cells, a bounded piece at a time.

use super::FluidSolver;
use super::arrays::PIECE;
use super::time_averages::{self, Moments, STORED};
use super::views::view;
use super::window::Window;
use crate::averages::{moments, pairs};
use crate::case::Case;
use crate::collision::unit;
use crate::engine::{Flow, Problem, View};
use crate::gradient::{Gradient, gradient, q_criterion, vorticity};
use crate::selection::{Piece, Selection};
use crate::walls::Walls;
use pentad_core::array::{ElementType, Elements, Sink};
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use pentad_core::{Error, Result};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;

/// What is worked out. A pressure is without the one at rest.
#[derive(Clone, Copy)]
pub enum Kind {
    /// A part of the flow.
    Flow(View),
    /// Its time average.
    Mean(View),
    ReynoldsStress,
    Vorticity,
    QCriterion,
    Solid,
    /// The moments of the time averages that are [`STORED`] under the name with this number.
    Stored(usize),
}

impl Kind {
    /// The one of the array with this name.
    pub fn named(case: &Case, name: &str) -> Option<Self> {
        match name {
            "vorticity" => Some(Self::Vorticity),
            "q_criterion" => Some(Self::QCriterion),
            "solid" => Some(Self::Solid),
            "reynolds_stress" => Some(Self::ReynoldsStress),
            "velocity_mean" => view(case, "velocity").map(Self::Mean),
            "pressure_mean" => view(case, "pressure").map(Self::Mean),
            "density" | "pressure" | "velocity" => view(case, name).map(Self::Flow),
            _ => STORED.iter().position(|&stored| stored == name).map(Self::Stored),
        }
    }

    /// The numbers of a cell.
    pub fn components(self, case: &Case) -> usize {
        let lattice = case.frame.lattice;
        match self {
            Self::Flow(view) | Self::Mean(view) => view.count as usize,
            Self::ReynoldsStress => pairs(lattice).len(),
            Self::Vorticity if lattice.dimensions() == 3 => 3,
            Self::Vorticity | Self::QCriterion | Self::Solid => 1,
            Self::Stored(_) => moments(lattice),
        }
    }
}

fn show(view: &View, flow: [f64; 4], values: &mut [f64]) {
    values.iter_mut().zip(view.parts).for_each(|(value, part)| *value = view.value(flow[part as usize]));
}

/// Gives a cell's values.
type Formula<'a> = dyn Fn([usize; 3], &mut [f64]) + Sync + 'a;

/// The values of a piece's cells, each with so many components. They come from `fluid`, or in a solid from `solid`.
fn evaluate(
    problem: &Problem,
    piece: &Piece,
    components: usize,
    [fluid, solid]: [&Formula<'_>; 2],
) -> Vec<f64> {
    let mut values = vec![0.0; piece.place.cells() * components];
    let rows = values.par_chunks_mut(piece.place.size[0] * components).enumerate();
    rows.with_min_len(1024 / piece.place.size[0] + 1).for_each(|(number, row)| {
        for (cell @ [x, y, z], values) in piece.row(number).zip(row.chunks_mut(components)) {
            let formula = if problem.geometry.pattern([y, z]).is_fluid(x) { fluid } else { solid };
            formula(cell, values);
        }
    });
    values
}

/// Hands the values of a piece to a sink, at their places in the array of the selection.
pub fn emit(
    selection: &Selection,
    piece: &Piece,
    values: &[f64],
    element: ElementType,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let (each, mut runs) = (values.len() / piece.place.cells(), Vec::<Range<usize>>::new());
    for row in Region::whole(selection.count).rows_of(piece.place) {
        match runs.last_mut() {
            Some(run) if run.end == row.start => run.end = row.end,
            _ => runs.push(row),
        }
    }
    let mut rest = values;
    for run in runs {
        let (offset, values);
        (offset, (values, rest)) = ((run.start * each) as u64, rest.split_at(run.len() * each));
        match element {
            ElementType::F64 => sink(offset, Elements::F64(values))?,
            ElementType::F32 => {
                sink(offset, Elements::F32(&Vec::from_iter(values.iter().map(|&value| value as f32))))?
            }
            ElementType::U8 => {
                sink(offset, Elements::U8(&Vec::from_iter(values.iter().map(|&value| value as u8))))?
            }
        }
    }
    Ok(())
}

impl<S: Storage> FluidSolver<S> {
    fn moments(&self, region: Region) -> Result<Moments<S::Float>> {
        let averages =
            self.averages.as_ref().ok_or_else(|| Error::input("the fluid keeps no time averages"))?;
        Moments::new(&self.problem, averages, region)
    }

    /// The values of a piece. Solids are at rest.
    fn values_in(&mut self, kind: Kind, piece: &Piece, walls: &Walls<'_>) -> Result<Vec<f64>> {
        let (problem, region, pool) = (walls.problem, piece.region, Arc::clone(&self.pool));
        let (case, lattice) = (&*problem.case, problem.lattice());
        let solid = |_: [usize; 3], values: &mut [f64]| match kind {
            Kind::Flow(view) | Kind::Mean(view) => show(&view, [0.0; 4], values),
            Kind::Solid => values[0] = 1.0,
            _ => {}
        };
        let of = |fluid: &Formula<'_>| {
            pool.install(|| evaluate(problem, piece, kind.components(case), [fluid, &solid]))
        };
        Ok(match kind {
            Kind::Solid => of(&|_, _| {}),
            Kind::Flow(view) => {
                let mut flow = vec![Flow::<S>::default(); region.cells()];
                self.engine.read_flow(region, &mut flow)?;
                of(&|cell, values| show(&view, flow[region.index(cell)].map(Float::to_f64), values))
            }
            Kind::Vorticity | Kind::QCriterion => {
                let window = Window::new(&problem.geometry, region, 1, |part, flow| {
                    self.engine.read_flow(part, flow)
                })?;
                let velocity = |cell| {
                    let [_, velocity @ ..] = window.get(cell, 0);
                    velocity.map(Float::to_f64)
                };
                let rates = |cell| -> Gradient {
                    gradient(walls, cell, velocity).map(|row| row.map(|rate| rate / case.units.time))
                };
                of(&|cell, values| match kind {
                    Kind::Vorticity => values.copy_from_slice(&vorticity(rates(cell))[3 - values.len()..]),
                    _ => values[0] = q_criterion(rates(cell)),
                })
            }
            Kind::Mean(view) => {
                let moments = self.moments(region)?;
                of(&|cell, values| {
                    let [excess, rest @ ..] = moments.averaged(cell);
                    let [u, v, w] = lattice.embed(&rest, 0.0);
                    show(&view, [excess, u, v, w], values);
                })
            }
            Kind::ReynoldsStress => {
                let (moments, scale) = (self.moments(region)?, case.units.velocity().powi(2));
                of(&|cell, values| {
                    let covariances = &moments.averaged(cell)[1 + lattice.dimensions()..];
                    values
                        .iter_mut()
                        .zip(covariances)
                        .for_each(|(value, covariance)| *value = scale * covariance);
                })
            }
            Kind::Stored(number) => {
                let moments = self.moments(region)?;
                of(&|cell, values| values.copy_from_slice(&moments.stored(cell)[number][..values.len()]))
            }
        })
    }

    /// Calls `visit` with the values in each piece of this rank's share of a selection. All ranks must call it.
    pub(super) fn for_selected(
        &mut self,
        kind: Kind,
        selection: Selection,
        visit: &mut dyn FnMut(&Piece, &mut [f64]) -> Result<()>,
    ) -> Result<()> {
        self.refresh_halos()?;
        let problem = Arc::clone(&self.problem);
        let (walls, length) = (Walls::new(&problem, self.step, unit::<S>()), problem.geometry.size[0]);
        let rows = match kind {
            // Moments come in whole rows.
            Kind::Mean(_) | Kind::ReynoldsStress | Kind::Stored(_) => time_averages::CELLS / length.max(32),
            _ => PIECE / (selection.count[0] * selection.stride).min(length).max(3),
        };
        let mut pieces = selection.pieces(&problem.block, rows);
        pieces.try_for_each(|piece| visit(&piece, &mut self.values_in(kind, &piece, &walls)?))
    }

    /// All values of a small selection, on every rank. All ranks must call it.
    pub(super) fn gather_selected(&mut self, kind: Kind, selection: Selection) -> Result<Vec<f64>> {
        let each = kind.components(self.case());
        let mut all = vec![0.0; selection.cells() * each];
        self.for_selected(kind, selection, &mut |piece, values| {
            let rows = Region::whole(selection.count).rows_of(piece.place);
            for (place, row) in rows.zip(values.chunks(piece.place.size[0] * each)) {
                all[place.start * each..place.end * each].copy_from_slice(row);
            }
            Ok(())
        })?;
        self.ranks.sum(&mut all).map(|()| all)
    }
}
