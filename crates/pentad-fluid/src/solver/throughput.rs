//! The flux through each face of the domain in the coming step, from the links that cross it.
//!
//! A link at an edge crosses several faces. Each takes what the velocity across it accounts for, and they share the rest. So the
//! fluxes sum to the mass that the fluid gains.

use super::FluidSolver;
use crate::arrival::arriving;
use crate::case::Case;
use crate::case::faces::Condition;
use crate::collision::{flow, unit};
use crate::engine::Problem;
use crate::geometry::Geometry;
use crate::lattice::{C, MOST, directions, opposite};
use pentad_core::Result;
use pentad_core::boundary::face_key;
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use rayon::prelude::*;
use serde_json::{Value as Json, json};

/// The cells of a face that are read at once.
const BAND: usize = 1 << 14;

/// A region and the cells around it, as regions of which none wraps.
fn surroundings(geometry: &Geometry, region: Region) -> Vec<Region> {
    (0..3).fold(vec![region], |regions, axis| {
        let (range, side) = (region.range(axis), geometry.size[axis]);
        let within = range.start.saturating_sub(1)..(range.end + 1).min(side);
        let beyond = [(range.start == 0).then_some(side - 1), (range.end == side).then_some(0)];
        let beyond = beyond
            .into_iter()
            .flatten()
            .filter(|index| !within.contains(index))
            .map(|index| index..index + 1);
        let ranges = Vec::from_iter(beyond.filter(|_| geometry.wraps[axis]).chain([within.clone()]));
        regions
            .iter()
            .flat_map(|region| ranges.iter().map(|range| region.with_range(axis, range.clone())))
            .collect()
    })
}

/// The part of the mass `net` on link `q` of the cell at a position that enters through a face. `velocity` is the cell's.
fn share(
    case: &Case,
    face: usize,
    (position, velocity): ([f64; 3], [f64; 3]),
    q: usize,
    net: f64,
    time: f64,
) -> f64 {
    let end = |axis: usize| if C[q][axis] > 0 { 0.0 } else { case.frame.cells[axis] as f64 - 1.0 };
    let axes =
        (0..3).filter(|&axis| C[q][axis] != 0 && position[axis] == end(axis) && !case.frame.periodic[axis]);
    let crossed: u32 = axes.map(|axis| 1 << (2 * axis + usize::from(C[q][axis] < 0))).sum();
    let across = |face: usize| {
        let axis = face / 2;
        let speed = match &case.faces[face] {
            Condition::Velocity(given) => {
                given[axis].at([0, 1, 2].map(|a| position[a] - f64::from(C[q][a]) / 2.0), time)
                    / case.units.velocity()
            }
            other => f64::from(other.is_open()) * velocity[axis],
        };
        6.0 * case.frame.lattice.weight(q) * f64::from(C[q][axis]) * speed
    };
    let rest = net - directions(crossed).map(across).sum::<f64>();
    let takes_rest = |face: usize| match directions(crossed).any(|other| case.faces[other].is_open()) {
        true => case.faces[face].is_open(),
        false => !case.faces[face].is_impermeable(),
    };
    match case.faces[face] {
        Condition::Periodic => rest,
        _ if takes_rest(face) => {
            across(face) + rest / directions(crossed).filter(|&other| takes_rest(other)).count() as f64
        }
        _ => across(face),
    }
}

/// The mass that enters a fluid cell through a face in the step that follows state `step`, in lattice units.
fn entering<S: Storage>(
    problem: &Problem,
    (face, cell): (usize, [usize; 3]),
    (step, timed): (u64, &[S::Float]),
    sent: impl Fn([usize; 3], usize) -> S::Float,
) -> f64 {
    let (case, lattice) = (&*problem.case, problem.lattice());
    let position = [0, 1, 2].map(|axis| problem.block.to_global(axis, cell[axis]) as f64);
    let scale = unit::<S>() / case.units.force_density();
    let force =
        case.force.each_ref().map(|part| Float::from_f64(scale * part.at(position, case.time(step + 1))));
    let own: [_; MOST] =
        std::array::from_fn(|q| if q < lattice.velocities() { sent(cell, q) } else { Default::default() });
    let (f, [_, velocity @ ..]) =
        (arriving::<S>(problem, cell, timed, force, sent), flow(lattice, unit::<S>(), force, &own));
    let (geometry, time) = (&problem.geometry, case.time(step) + case.units.time / 2.0);
    let record = geometry.pattern([cell[1], cell[2]]).edge(cell[0]).and_then(|edge| edge.record);
    // What interpolation adds to a link, the cell's population at rest gives up.
    let curved = record.map_or(0, |record| geometry.records[record as usize].curved);
    let links =
        (1..lattice.velocities()).filter(|&q| C[q][face / 2] == [1, -1][face % 2] && curved >> q & 1 == 0);
    let net = |q: usize| (f[q].to_f64() - own[opposite(q)].to_f64()) / unit::<S>();
    links.map(|q| share(case, face, (position, velocity.map(Float::to_f64)), q, net(q), time)).sum()
}

impl<S: Storage> FluidSolver<S> {
    /// The mass that enters this rank's cells through a face, in lattice units.
    fn inflow(&mut self, face: usize, timed: &[S::Float]) -> Result<f64> {
        let (problem, axis, step) = (&*self.problem, face / 2, self.step);
        let (block, velocities) = (&problem.block, problem.lattice().velocities());
        let owned = block.interior();
        let index = [owned.start[axis], owned.range(axis).end - 1][face % 2];
        if block.to_global(axis, index) != face % 2 * (block.global[axis] - 1) {
            return Ok(0.0);
        }
        let mut total = 0.0;
        for band in owned.with_range(axis, index..index + 1).pieces(BAND) {
            let mut pieces = Vec::new();
            for region in surroundings(&problem.geometry, band) {
                let mut populations = vec![S::default(); region.cells() * velocities];
                self.engine.read(region, &mut populations)?;
                pieces.push((region, populations));
            }
            // No link brings anything from beyond an end that does not wrap.
            let sent = |cell: [usize; 3], q: usize| {
                let piece = pieces.iter().rfind(|(region, _)| region.contains(cell));
                piece.map_or_else(Default::default, |(region, values)| {
                    values[region.index(cell) * velocities + q].widen()
                })
            };
            let of_row = |[y, z]: [usize; 2]| {
                let cells = problem.geometry.pattern([y, z]).fluid_in(band.range(0)).flatten();
                cells.map(|x| entering::<S>(problem, (face, [x, y, z]), (step, timed), sent)).sum::<f64>()
            };
            let rows: Vec<_> = self
                .pool
                .install(|| (0..band.rows()).into_par_iter().map(|row| of_row(band.row(row))).collect());
            total += rows.iter().sum::<f64>();
        }
        Ok(total)
    }

    /// The volume that enters through each face in a unit of time, at the reference density. All ranks must call it.
    pub(super) fn throughput(&mut self) -> Result<Json> {
        self.refresh_halos()?;
        let problem = std::sync::Arc::clone(&self.problem);
        let (case, timeline) = (&*problem.case, &problem.geometry.timeline);
        let (mut timed, mut fluxes) = (vec![S::Float::default(); timeline.len()], [0.0; 6]);
        timeline.fill(case, self.step + 1, &mut timed);
        let faces = || case.frame.lattice.axes().iter().flat_map(|axis| [2 * axis, 2 * axis + 1]);
        for face in faces().filter(|&face| !case.faces[face].is_impermeable()) {
            let is_image = case.frame.periodic[face / 2] && face % 2 == 1;
            fluxes[face] = if is_image { 0.0 - fluxes[face - 1] } else { self.inflow(face, &timed)? };
        }
        self.ranks.sum(&mut fluxes)?;
        let scale = case.units.area() * case.units.velocity();
        let named = faces()
            .enumerate()
            .map(|(index, face)| (face_key(index / 2, index % 2).to_string(), json!(scale * fluxes[face])));
        Ok(Json::Object(named.collect()))
    }
}
