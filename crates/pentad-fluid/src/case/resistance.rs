//! A rough measure of the way that the fluid takes through the domain, from a sample of each cross-section.

use super::faces::{Condition, Faces};
use super::frame::Frame;
use super::shapes::Solid;
use rayon::prelude::*;

/// The cells that are looked at in all, and the fewest and the most in one cross-section.
const BUDGET: usize = 1 << 18;
const PER_SECTION: [usize; 2] = [256, 4096];

/// The pressure falls by this times μU/r² along a passage of hydraulic radius r: 2 in a pipe, 3 in a slit, and
/// Kozeny's 5 in a packed bed.
const FRICTION: f64 = 4.0;

/// It falls by this times μU/r more at the narrowest place, as in Sampson's flow through a hole.
const ENTRANCE: f64 = 5.0;

/// Whether a position lies in any of these solids.
pub fn is_solid(solids: &[&Solid], position: [f64; 3]) -> bool {
    solids.iter().any(|solid| solid.contains(position))
}

/// The solids that may reach a layer of cells across an axis.
pub fn in_layer<'a>(solids: &[&'a Solid], axis: usize, layer: usize) -> Vec<&'a Solid> {
    solids.iter().copied().filter(|solid| solid.bounds().range(axis).contains(&layer)).collect()
}

/// The cell with this number in a layer across an axis.
pub fn cell_in_layer(frame: &Frame, axis: usize, layer: usize, number: usize) -> [usize; 3] {
    let (mut cell, width) = ([layer; 3], frame.cells[(axis + 1) % 3]);
    (cell[(axis + 1) % 3], cell[(axis + 2) % 3]) = (number % width, number / width);
    cell
}

/// Whether no fluid can go round an axis: it has faces, or a solid layer where it wraps.
pub fn is_closed(frame: &Frame, solids: &[&Solid], axis: usize) -> bool {
    let is_sealed = |layer: usize| {
        let (solids, cells) = (in_layer(solids, axis, layer), frame.count() as usize / frame.cells[axis]);
        (0..cells)
            .all(|number| is_solid(&solids, cell_in_layer(frame, axis, layer, number).map(|i| i as f64)))
    };
    !frame.periodic[axis] || is_sealed(0) || is_sealed(frame.cells[axis] - 1)
}

/// One cross-section, in cells.
#[derive(Clone, Copy, Default)]
struct Section {
    area: f64,
    /// The length of its walls.
    perimeter: f64,
    /// The part of its area that faces a solid in the next layer.
    blocked: f64,
}

impl Section {
    fn new(frame: &Frame, faces: &Faces, solids: &[&Solid], axis: usize, layer: usize) -> Self {
        let cells = frame.count() as usize / frame.cells[axis];
        let samples = (BUDGET / frame.cells[axis]).clamp(PER_SECTION[0], PER_SECTION[1]).min(cells);
        let next = (layer + 1).min(frame.cells[axis] - 1);
        let [here, ahead] = [layer, next].map(|layer| in_layer(solids, axis, layer));
        let (mut section, weight) = (Self::default(), cells as f64 / samples as f64);
        for share in 0..samples {
            let number = super::quantity::scattered(cells as u64, samples as u64, share as u64);
            let cell = cell_in_layer(frame, axis, layer, number as usize);
            let moved = |along: usize, index: usize| {
                [0, 1, 2].map(|a| if a == along { index } else { cell[a] } as f64)
            };
            let is_fluid = !is_solid(&here, moved(axis, layer));
            for &across in frame.lattice.axes().iter().filter(|&&across| across != axis) {
                let last = frame.cells[across] - 1;
                let at_wall = |side: usize| {
                    let is_wall =
                        matches!(faces[2 * across + side], Condition::Wall | Condition::MovingWall(_));
                    is_fluid && is_wall && cell[across] == side * last
                };
                let at_body = is_solid(&here, moved(across, (cell[across] + 1).min(last))) == is_fluid;
                section.perimeter +=
                    weight * (f64::from(at_wall(0)) + f64::from(at_wall(1)) + f64::from(at_body));
            }
            section.area += weight * f64::from(is_fluid);
            section.blocked += weight * f64::from(is_fluid && is_solid(&ahead, moved(axis, next)));
        }
        section
    }
}

/// The area of a face that no solid covers, in the case's units.
pub fn open_area(frame: &Frame, faces: &Faces, solids: &[&Solid], face: usize) -> f64 {
    let layer = face % 2 * (frame.cells[face / 2] - 1);
    Section::new(frame, faces, solids, face / 2, layer).area * area_of_cell(frame)
}

fn area_of_cell(frame: &Frame) -> f64 {
    frame.spacing.powi(frame.lattice.dimensions() as i32 - 1)
}

/// The way along one axis, in the case's units. A flux Q costs the pressure ρ (ν `friction` Q + `form` Q²).
#[derive(Clone, Copy, Debug)]
pub struct FlowResistance {
    /// The least open area.
    pub narrowest: f64,
    friction: f64,
    form: f64,
    /// The square of the walls' area over the fluid's volume.
    wetted: f64,
    /// The range of the pressure over ρ ν U that a wall builds up by sliding along the way at the speed U.
    pub lubrication: f64,
}

/// Reynolds' equation, for the resistance of each section and the flux that a wall drags through it. The pressure
/// makes up the difference to the true flux, which is 0 unless the way goes through.
fn lubrication(sections: &[(f64, f64)], is_through: bool) -> f64 {
    let total: f64 = sections.iter().map(|(resistance, _)| resistance).sum();
    let mean = || sections.iter().map(|(resistance, flux)| resistance * flux).sum::<f64>() / total;
    let flux = if is_through && total > 0.0 { mean() } else { 0.0 };
    let [_, low, high] =
        sections.iter().fold([0.0_f64; 3], |[pressure, low, high], (resistance, dragged)| {
            let pressure = pressure + resistance * (dragged - flux);
            [pressure, low.min(pressure), high.max(pressure)]
        });
    high - low
}

impl FlowResistance {
    /// Measures the way along an axis. If the fluid turns off it, no section counts as narrower than the end `from`.
    pub fn new(frame: &Frame, faces: &Faces, solids: &[&Solid], axis: usize, from: Option<usize>) -> Self {
        let layers = if solids.is_empty() { 1 } else { frame.cells[axis] };
        let thickness = frame.cells[axis] as f64 / layers as f64;
        let sections: Vec<_> = (0..layers)
            .into_par_iter()
            .map(|layer| Section::new(frame, faces, solids, axis, layer))
            .collect();
        let ends = [sections[0].area, sections[layers - 1].area];
        let area = |section: &Section| section.area.max(from.map_or(0.0, |side| ends[side]));
        let (mut narrowest, mut friction, mut entrance, mut form) = (f64::INFINITY, 0.0, 0.0_f64, 0.0);
        let mut dragged = Vec::new();
        for (layer, section) in sections.iter().enumerate().filter(|(_, section)| section.area > 0.0) {
            let (open, next) = (area(section), area(&sections[(layer + 1).min(layers - 1)]));
            narrowest = narrowest.min(open);
            let resistance = FRICTION * thickness * section.perimeter.powi(2) / open.powi(3);
            friction += resistance;
            dragged.push((resistance, open / 2.0));
            entrance = entrance.max(ENTRANCE * section.perimeter / (open * open));
            // What blocks the way has a drag coefficient of 1, at the speed with which the fluid passes it.
            form += if next > 0.0 { 0.5 * section.blocked / (open * next * next) } else { 0.0 };
        }
        let (unit, total) =
            (area_of_cell(frame), |part: fn(&Section) -> f64| sections.iter().map(part).sum::<f64>());
        let walls = thickness * total(|section| section.perimeter) + 2.0 * total(|section| section.blocked);
        let is_wall = |side: usize| faces[2 * axis + side].is_impermeable();
        let is_through = !is_wall(0) && !is_wall(1) && dragged.len() == layers;
        Self {
            narrowest: narrowest * unit,
            lubrication: lubrication(&dragged, is_through) / frame.spacing,
            friction: (friction + if solids.is_empty() { 0.0 } else { entrance }) / (unit * frame.spacing),
            form: form / (unit * unit),
            wetted: walls * walls / (thickness * total(|section| section.area)) * unit / frame.spacing,
        }
    }

    /// The same, or else one winding channel of this cross-section through all of the fluid, if that resists more.
    /// Cross-sections alone would take the legs of a serpentine for parallel ways.
    pub fn or_winding(self, section: f64) -> Self {
        let friction = self.friction.max(FRICTION * self.wetted / (section * section));
        Self { narrowest: self.narrowest.min(section), friction, ..self }
    }

    /// The pressure over the density that drives a flux.
    pub fn pressure_drop(&self, viscosity: f64, flux: f64) -> f64 {
        (viscosity * self.friction + self.form * flux) * flux
    }

    /// The flux that a pressure over the density drives. It is infinite where nothing resists it.
    pub fn flux(&self, viscosity: f64, drop: f64) -> f64 {
        let linear = viscosity * self.friction;
        2.0 * drop / (linear + (linear * linear + 4.0 * self.form * drop).sqrt())
    }
}
