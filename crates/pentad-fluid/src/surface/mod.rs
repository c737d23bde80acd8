//! A body's surface as the lattice has it, with the pressure and the shear stress on it.
//!
//! Each cut link along an axis gives a facet, whose corners are the means of the points at which the wall cuts the links around
//! them: Gibson's surface net (MICCAI 1998). So any shape has one, and a sheet has a facet on each side.
//!
//! The stress comes from the momentum that the links exchange, as the body's force does, and so needs no viscosity. On a wall with
//! the normal n, the pressure p and the shear stress τ, a link with the velocity c and the weight w exerts 6 w c (3 (c·τ) (c·n) − p).
//! A facet gets the p and τ for which that sums to the force on the links around it.

mod links;

use crate::case::Case;
use crate::lattice::{Lattice, shell};
pub use links::Link;
use links::Links;
use pentad_core::grid::Region;
use pentad_core::shape::{cross, dot};
use pentad_io::vtp::Polygons;
use rayon::prelude::*;
use std::collections::HashMap;

/// The distance in cells at which a link's weight in a facet's stress has fallen to 0. It is close to a Gaussian of 0.9 cells.
const RADIUS: f64 = 3.0;

/// The share of a facet's area that is added to the fit along the wall, so that a direction without links gets no stress.
const RIDGE: f64 = 1e-6;

/// The cells along an axis within which such links are sought.
const REACH: usize = 3;

/// A small flat part of a surface, in the case's units and on its axes.
#[derive(Clone, Debug, PartialEq)]
pub struct Facet {
    /// The numbers of its points, anticlockwise as the fluid sees them. In 2D only the first two count.
    pub corners: [usize; 4],
    /// Its area, which is a length in 2D.
    pub area: f64,
    /// The direction from it into the fluid.
    pub normal: [f64; 3],
    pub pressure: f64,
    /// The force along it on a unit of its area.
    pub shear_stress: [f64; 3],
}

/// The facets of a body.
#[derive(Clone, Debug, PartialEq)]
pub struct Surface {
    /// The number of corners of a facet.
    pub corners: usize,
    pub points: Vec<[f64; 3]>,
    pub facets: Vec<Facet>,
}

impl Surface {
    /// Its facets as they are written, with or without the shear stress.
    pub fn polygons(&self, has_shear: bool) -> Polygons<'_> {
        let facets = || self.facets.iter();
        let mut fields = vec![
            ("pressure", 1, facets().map(|facet| facet.pressure).collect()),
            ("area", 1, facets().map(|facet| facet.area).collect()),
            ("normal", 3, facets().flat_map(|facet| facet.normal).collect()),
        ];
        fields.extend(
            has_shear.then(|| ("shear_stress", 3, facets().flat_map(|facet| facet.shear_stress).collect())),
        );
        let connectivity = facets().flat_map(|facet| facet.corners.into_iter().take(self.corners)).collect();
        Polygons { points: &self.points, corners: self.corners, connectivity, fields }
    }
}

/// The lowest cells of the four cubes of eight cells that share a link along an axis, anticlockwise as its cell sees them.
fn cubes(link: &Link) -> [[i32; 3]; 4] {
    let c = link.velocity();
    let axis = (0..3).find(|&axis| c[axis] != 0).unwrap_or(0);
    let [b, d] = if c[axis] > 0 { [1, 2] } else { [2, 1] }.map(|turn| (axis + turn) % 3);
    [[-1, -1], [0, -1], [0, 0], [-1, 0]].map(|[first, second]| {
        let mut cube = link.cell;
        (cube[axis], cube[b], cube[d]) = (cube[axis] - c[axis].max(0), cube[b] + first, cube[d] + second);
        cube
    })
}

/// The position of the surface in a cube. A box keeps its sharp edges: each of its sides fixes one coordinate alone.
/// The rim of a sheet lies in the middle of its cubes.
fn corner(links: &Links<'_>, cube: [i32; 3], is_box: bool) -> [f64; 3] {
    let (mut sums, mut counts) = ([[0.0; 3]; 3], [0.0; 3]);
    for offset in Region::whole([2; 3]).iter() {
        let cell = [0, 1, 2].map(|a| cube[a] + offset[a] as i32);
        for link in links.at(cell).iter().filter(|link| shell(link.q as usize) == 1) {
            let inwards = |&axis: &usize| link.velocity()[axis] == 2 * offset[axis] as i32 - 1;
            if let Some(axis) = (0..3).find(inwards).filter(|&axis| links.has_layer(axis, cell[axis])) {
                sums[axis] = [0, 1, 2].map(|a| sums[axis][a] + link.wall(cell)[a]);
                counts[axis] += 1.0;
            }
        }
    }
    [0, 1, 2].map(|a| match is_box {
        _ if counts[a] == 0.0 => f64::from(cube[a]) + 0.5,
        true => sums[a][a] / counts[a],
        false => sums.iter().map(|sum| sum[a]).sum::<f64>() / counts.iter().sum::<f64>(),
    })
}

/// The pressure and the shear stress in lattice units on the facet of a link, which has this centre and normal.
fn stress(
    lattice: Lattice,
    links: &Links<'_>,
    own: &Link,
    centre: [f64; 3],
    normal: [f64; 3],
) -> (f64, [f64; 3]) {
    let (reach, mut force, mut area) = (lattice.embed(&[REACH; 3], 0), [0.0; 3], 0.0);
    // For each axis, the force that a unit of traction along it would make.
    let mut response = [[0.0; 3]; 3];
    for offset in Region::whole(reach.map(|reach| 2 * reach + 1)).iter() {
        let cell = [0, 1, 2].map(|a| own.cell[a] + offset[a] as i32 - reach[a] as i32);
        for link in links.at(cell) {
            let (c, wall) = (link.velocity().map(f64::from), link.wall(cell));
            let (way, across) = ([0, 1, 2].map(|a| wall[a] - centre[a]), dot(c, normal));
            // The other side of a sheet or of a gap has links that point the other way.
            if across > 1e-6 {
                let weight = (1.0 - dot(way, way) / (RADIUS * RADIUS)).max(0.0).powi(4);
                let share = 6.0 * weight * lattice.weight(link.q as usize);
                force = [0, 1, 2].map(|a| force[a] - weight * link.momentum * c[a]);
                area += share * across;
                for (axis, response) in response.iter_mut().enumerate() {
                    let size = share * (normal[axis] + 3.0 * across * (c[axis] - across * normal[axis]));
                    *response = [0, 1, 2].map(|a| response[a] + size * c[a]);
                }
            }
        }
    }
    for (axis, response) in response.iter_mut().enumerate() {
        *response =
            [0, 1, 2].map(|a| response[a] + RIDGE * area * (f64::from(a == axis) - normal[a] * normal[axis]));
    }
    // Cramer's rule.
    let cofactors = [0, 1, 2].map(|axis| cross(response[(axis + 1) % 3], response[(axis + 2) % 3]));
    let traction = cofactors.map(|cofactor| dot(cofactor, force) / dot(cofactors[0], response[0]));
    let pressure = -dot(traction, normal);
    (pressure, [0, 1, 2].map(|a| traction[a] + pressure * normal[a]))
}

impl Surface {
    /// The surface of the body with this number, from all its links in any order.
    pub fn new(case: &Case, body: usize, links: Vec<Link>) -> Self {
        let (frame, units, lattice) = (&case.frame, &case.units, case.frame.lattice);
        let (links, is_box) = (Links::new(frame, links), case.bodies[body].solid.is_box());
        let axial = Vec::from_iter(links.all.iter().filter(|link| shell(link.q as usize) == 1));
        let (mut numbers, mut positions) = (HashMap::new(), Vec::new());
        let mut number = |cube: [i32; 3]| {
            *numbers.entry(cube).or_insert_with(|| {
                positions.push(corner(&links, cube, is_box));
                positions.len() - 1
            })
        };
        let corners = Vec::from_iter(axial.iter().map(|link| cubes(link).map(&mut number)));

        let facet = |(link, corners): (&&Link, [usize; 4])| {
            let [a, b, c, d] = corners.map(|corner| positions[corner]);
            let diagonals = [[a, c], [b, d]].map(|[from, to]| [0, 1, 2].map(|i| to[i] - from[i]));
            let doubled = cross(diagonals[0], diagonals[1]);
            let area = dot(doubled, doubled).sqrt() / 2.0;
            // A facet that has no area, or lies along its link, faces as the link does. So that link always counts in its stress.
            let outwards = link.velocity().map(f64::from);
            let is_sound = dot(doubled, outwards) > 1e-3 * area + 1e-12;
            let normal = if is_sound { doubled.map(|part| part / area / 2.0) } else { outwards };
            let centre = [0, 1, 2].map(|i| (a[i] + b[i] + c[i] + d[i]) / 4.0);
            let (pressure, shear) = stress(lattice, &links, link, centre, normal);
            Facet {
                corners,
                area: area * units.area(),
                normal: lattice.on_case_axes(normal, 0.0),
                pressure: pressure * units.pressure() + case.rest_pressure.at(frame, centre),
                shear_stress: lattice.on_case_axes(shear.map(|part| part * units.pressure()), 0.0),
            }
        };
        let mut facets: Vec<_> = axial.par_iter().zip(corners).map(facet).collect();
        if lattice.dimensions() == 2 {
            positions = flatten(&positions, &mut facets);
        }
        let point = |position: &[f64; 3]| {
            lattice.on_case_axes(position.map(|index| (index + 0.5) * frame.spacing), 0.0)
        };
        Self { corners: 2 * lattice.dimensions() - 2, points: positions.iter().map(point).collect(), facets }
    }
}

/// In 2D the facets are a band one cell deep. This makes each the line of its upper side, and gives the points that remain.
fn flatten(positions: &[[f64; 3]], facets: &mut [Facet]) -> Vec<[f64; 3]> {
    let kept = Vec::from_iter((0..positions.len()).filter(|&point| positions[point][1] > 0.0));
    for facet in facets {
        let ends = facet.corners.into_iter().filter_map(|corner| kept.binary_search(&corner).ok());
        ends.enumerate().for_each(|(end, point)| facet.corners[end] = point);
    }
    kept.into_iter().map(|point| positions[point]).collect()
}
