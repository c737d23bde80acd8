//! Which faces between cells are open to heat, and the links to the surfaces that have a condition.

use super::{Layout, PADDING};
use crate::case::Case;
use crate::case::heat::{Heat, Kind, Place, Surface};
use crate::case::shapes::Solid;
use crate::engine::Problem;
use crate::lattice::C;
use pentad_core::cuda_struct;
use pentad_core::grid::Region;
use pentad_core::number::Float;
use rayon::prelude::*;

/// A cell's word has four bits for each axis, for the faces between the five cells around it that are open. These two follow.
pub const FLUID: u16 = 1 << 12;
pub const AT_WALL: u16 = 1 << 13;

/// The least distance from a cell's centre to a wall. A nearer one would only magnify rounding.
const NEAREST: f64 = 0.01;

/// How far beside a link a wall is found again, for its slope.
const ASIDE: f64 = 1e-3;

cuda_struct! {
    /// An owned cell with links to surfaces.
    pub struct HeatCell<T> {
        /// The place of its first link, and their number.
        pub first: u32,
        pub count: u32,
        /// The sum of its conductances, to those surfaces and to its neighbours.
        pub stiffness: T,
    }
}

cuda_struct! {
    /// A link along an axis from a cell to a surface.
    pub struct HeatLink<T> {
        /// The place of the surface's value there.
        pub slot: u32,
        /// The case's axis.
        pub component: u32,
        /// The diffusivity over the distance to a given temperature; the area of a given flux; and the sign of a flow that
        /// brings the value in. Each may be 0.
        pub numbers: [T; 3],
    }
}

/// Where a link meets its surface.
#[derive(Clone, Copy, Debug)]
pub struct Crossing {
    pub cell: [usize; 3],
    /// The number of the surface.
    pub surface: usize,
    /// The solver's axis, and the sign of the way from the wall to the cell.
    pub axis: usize,
    pub inward: f64,
    /// The distance between the two.
    pub distance: f64,
    /// The part of the surface's normal along the link. Summed over all links, this is the surface's area.
    pub area: f64,
}

/// The boundary conditions of one rank.
pub struct Walls<T> {
    /// The word of each cell, which is 0 in solids and halos.
    pub words: Vec<u16>,
    /// The cells that are read in a measurement: those of `cells`, and then the problem's samples.
    pub gauged: Vec<[usize; 3]>,
    /// The cells at walls, in the order of their places.
    pub cells: Vec<HeatCell<T>>,
    pub links: Vec<HeatLink<T>>,
    pub crossings: Vec<Crossing>,
    /// The surfaces and the positions at which values are needed.
    pub slots: Vec<(usize, [f64; 3])>,
}

/// The direction of the population that arrives along an axis from below (side 0) or from above.
fn arriving(axis: usize, side: usize) -> usize {
    let velocity = [0, 1, 2].map(|a| i32::from(a == axis) * [1, -1][side]);
    C.iter().position(|&c| c == velocity).unwrap_or(0)
}

/// Roughly how many links a block of this size has.
pub fn estimated_links(case: &Case, heat: &Heat, size: [usize; 3]) -> u64 {
    let links = |surface: &Surface| match surface.place {
        Place::Face(face) => (size.iter().product::<usize>() / size[face / 2]) as u64,
        Place::Body(body) => case.bodies[body].touching,
    };
    heat.surfaces.iter().map(links).sum()
}

/// For each cell of the block, bit `2 × axis + side` for each of its open faces, and bit 6 if it is fluid.
fn open_faces(problem: &Problem, layout: &Layout) -> Vec<u8> {
    let (whole, links) =
        (Region::whole(layout.size), [0, 1, 2, 3, 4, 5].map(|face| arriving(face / 2, face % 2)));
    let mut faces = vec![0; whole.cells()];
    faces.par_chunks_mut(whole.size[0]).enumerate().for_each(|(number, row)| {
        let [y, z] = whole.row(number);
        let pattern = problem.geometry.pattern([y, z]);
        let ends = |axis: usize, index: usize| {
            let ends = u8::from(index == 0) | u8::from(index + 1 == whole.size[axis]) << 1;
            if layout.wraps[axis] { 0 } else { ends << (2 * axis) }
        };
        pattern
            .fluid
            .iter()
            .cloned()
            .flatten()
            .for_each(|x| row[x] = 0x7f & !(ends(0, x) | ends(1, y) | ends(2, z)));
        for edge in &pattern.edges {
            (0..6).for_each(|face| {
                row[edge.x as usize] &= !(u8::from(edge.cut >> links[face] & 1 == 1) << face)
            });
        }
    });
    faces
}

fn words(problem: &Problem, layout: &Layout) -> Vec<u16> {
    let (faces, owned, whole) =
        (open_faces(problem, layout), problem.block.interior(), Region::whole(layout.size));
    let word = |cell: [usize; 3]| {
        let own = faces[layout.place(cell)];
        let along = |&axis: &usize| {
            let [below, above] =
                [-1, 1].map(|step| faces[layout.place(layout.moved(cell, axis, step))] >> (2 * axis));
            u16::from(below & 1 | (own >> (2 * axis) & 3) << 1 | (above & 2) << 2) << (4 * axis)
        };
        if own == 0 || !owned.contains(cell) {
            0
        } else {
            FLUID | problem.lattice().axes().iter().map(along).sum::<u16>()
        }
    };
    let mut words = vec![0; whole.cells() + PADDING];
    words[..whole.cells()].par_chunks_mut(whole.size[0]).enumerate().for_each(|(number, row)| {
        let [y, z] = whole.row(number);
        row.iter_mut().enumerate().for_each(|(x, out)| *out = word([x, y, z]));
    });
    words
}

/// The share of the `way` from a position outside a body at which its wall stands.
fn distance_to(solid: &Solid, from: [f64; 3], way: [f64; 3]) -> Option<f64> {
    let is_inside = |share: f64| solid.contains(solid.wrapped([0, 1, 2].map(|a| from[a] + share * way[a])));
    if is_inside(0.0) {
        return None;
    }
    let (reach, mut fraction) = (if is_inside(1.0) { 1.0 } else { solid.first_inside(from, way)? }, [0.0]);
    solid.wall_fractions(&[[from, way.map(|part| part * reach)]], &mut fraction);
    Some(fraction[0] * reach)
}

/// Moves a crossing to the wall of a smooth body, and gives it the area that the wall's slope leaves it.
fn fit(problem: &Problem, solid: &Solid, crossing: &mut Crossing) {
    let from = [0, 1, 2].map(|axis| problem.block.to_global(axis, crossing.cell[axis]) as f64);
    let way = [0, 1, 2].map(|axis| if axis == crossing.axis { -crossing.inward } else { 0.0 });
    let Some(distance) = distance_to(solid, from, way) else { return };
    let slope = |&across: &usize| {
        let beside = |aside: f64| {
            distance_to(solid, [0, 1, 2].map(|a| from[a] + if a == across { aside } else { 0.0 }), way)
        };
        beside(ASIDE).or_else(|| beside(-ASIDE)).map_or(1.0 / ASIDE, |other| (other - distance) / ASIDE)
    };
    let slopes = problem.lattice().axes().iter().filter(|&&axis| axis != crossing.axis).map(slope);
    (crossing.distance, crossing.area) =
        (distance.max(NEAREST), 1.0 / slopes.fold(1.0, |sum, slope| sum + slope * slope).sqrt());
}

/// The crossings of one surface.
fn crossings_of(problem: &Problem, surface: usize, place: Place) -> Vec<Crossing> {
    let (block, geometry) = (&problem.block, &problem.geometry);
    let half_way = |cell, face: usize| Crossing {
        cell,
        surface,
        axis: face / 2,
        inward: [1.0, -1.0][face % 2],
        distance: 0.5,
        area: 1.0,
    };
    match place {
        Place::Face(face) => {
            let (axis, owned) = (face / 2, block.interior());
            let index = [owned.start[axis], owned.range(axis).end - 1][face % 2];
            let is_here = block.to_global(axis, index) == face % 2 * (block.global[axis] - 1);
            // A thin wall before a slip face cuts the link to it.
            let is_slip = matches!(problem.case.faces[face], crate::case::faces::Condition::Slip);
            let reaches = |&[x, y, z]: &[usize; 3]| {
                let pattern = geometry.pattern([y, z]);
                let is_cut =
                    || pattern.edge(x).is_some_and(|edge| edge.cut >> arriving(axis, face % 2) & 1 == 1);
                is_here && pattern.is_fluid(x) && !(is_slip && is_cut())
            };
            owned
                .with_range(axis, index..index + 1)
                .iter()
                .filter(reaches)
                .map(|cell| half_way(cell, face))
                .collect()
        }
        Place::Body(body) => {
            let faces = Vec::from_iter(
                problem
                    .lattice()
                    .axes()
                    .iter()
                    .flat_map(|&axis| [0, 1].map(|side| (2 * axis + side, arriving(axis, side)))),
            );
            let mut crossings = Vec::new();
            for contact in &geometry.contacts[body] {
                let cut = faces.iter().filter(|(_, q)| contact.links >> q & 1 == 1);
                crossings
                    .extend(cut.map(|&(face, _)| half_way(contact.cell.map(|index| index as usize), face)));
            }
            let solid = &problem.case.bodies[body].solid;
            if solid.is_smooth() {
                crossings.par_iter_mut().for_each(|crossing| fit(problem, solid, crossing));
            }
            crossings
        }
    }
}

impl<T: Float> Walls<T> {
    /// Those of a problem, whose first so many samples are gauged too.
    pub fn new(problem: &Problem, heat: &Heat, samples: usize) -> Self {
        let (layout, [diffusivity, _]) = (Layout::new(problem), problem.case.diffusivities(heat));
        let surfaces = heat.surfaces.iter().enumerate();
        let mut crossings =
            Vec::from_iter(surfaces.flat_map(|(number, it)| crossings_of(problem, number, it.place)));
        crossings.sort_by_key(|crossing| layout.place(crossing.cell));
        let mut walls = Self {
            words: words(problem, &layout),
            gauged: Vec::new(),
            cells: Vec::new(),
            links: Vec::new(),
            crossings: Vec::new(),
            slots: Vec::new(),
        };
        // A surface that has one value all over needs only one slot.
        let mut uniform = vec![None; heat.surfaces.len()];
        for of_cell in crossings.chunk_by(|a, b| a.cell == b.cell) {
            let (cell, first) = (of_cell[0].cell, walls.links.len() as u32);
            let word = &mut walls.words[layout.place(cell)];
            *word |= AT_WALL;
            let mut stiffness = diffusivity * f64::from((*word & 0x666).count_ones());
            for crossing in of_cell {
                let surface = &heat.surfaces[crossing.surface];
                let mut add_slot = || {
                    let mut position = [0, 1, 2].map(|axis| problem.block.to_global(axis, cell[axis]) as f64);
                    position[crossing.axis] -= crossing.inward * crossing.distance;
                    walls.slots.push((crossing.surface, position));
                    walls.slots.len() as u32 - 1
                };
                let varies = (0..3).any(|axis| surface.value.varies_along(axis));
                let slot =
                    if varies { add_slot() } else { *uniform[crossing.surface].get_or_insert_with(add_slot) };
                let inward = if surface.is_permeable { crossing.inward } else { 0.0 };
                let numbers = match surface.kind {
                    Kind::Value => [diffusivity / crossing.distance, 0.0, inward],
                    Kind::Flux(_) => [0.0, crossing.area, 0.0],
                    Kind::Inflow => [0.0, 0.0, inward],
                };
                stiffness += numbers[0];
                let component =
                    problem.lattice().axes().iter().position(|&axis| axis == crossing.axis).unwrap_or(0);
                walls.links.push(HeatLink {
                    slot,
                    component: component as u32,
                    numbers: numbers.map(T::from_f64),
                });
            }
            walls.cells.push(HeatCell {
                first,
                count: of_cell.len() as u32,
                stiffness: T::from_f64(stiffness),
            });
            walls.gauged.push(cell);
        }
        walls.gauged.extend(&problem.samples[..samples]);
        Self { crossings, ..walls }
    }

    /// The places of a cell's links.
    pub fn links_of(cell: &HeatCell<T>) -> std::ops::Range<usize> {
        cell.first as usize..(cell.first + cell.count) as usize
    }

    /// Works out the slots' values at two times: all of them, or those that change.
    pub fn evaluate(&self, case: &Case, heat: &Heat, times: [f64; 2], all: bool, values: &mut [[T; 2]]) {
        values.par_iter_mut().zip(&self.slots).with_min_len(1024).for_each(
            |(values, &(surface, position))| {
                let surface = &heat.surfaces[surface];
                let factor =
                    if let Kind::Flux(factor) = surface.kind { factor / case.units.velocity() } else { 1.0 };
                let at = |time: f64| T::from_f64(factor * surface.value.at(position, time));
                if surface.is_timed() {
                    *values = times.map(at);
                } else if all {
                    *values = [at(0.0); 2];
                }
            },
        );
    }
}
