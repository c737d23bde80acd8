//! Finds a rank's solid cells and cut links.

use super::timeline::{self, FIELDS, FORCE, Timeline};
use super::{Contact, Edge, Geometry, Pattern, Record};
use crate::case::faces::{self, Condition};
use crate::case::quantity::{BATCH, in_batches};
use crate::case::scan::not_finite;
use crate::case::{Case, Forcing};
use crate::lattice::{C, directions, opposite};
use crate::rules;
use pentad_core::Result;
use pentad_core::expression::Column;
use pentad_core::grid::{Region, Subdomain};
use rayon::prelude::*;
use std::collections::HashMap;
use std::hash::Hash;

/// The cells whose rows are examined in parallel before they are merged.
const CELLS_AT_ONCE: usize = 1 << 20;

/// A wall that is nearer than this to the middle of its link needs no interpolation.
const HALF_WAY: f64 = 1e-8;

/// Numbers distinct values in the order of their first appearance.
struct Catalogue<T>(HashMap<T, u32>);

impl<T: Eq + Hash> Catalogue<T> {
    fn new() -> Self {
        Self(HashMap::new())
    }

    fn number(&mut self, value: T) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(value).or_insert(next)
    }

    fn into_vec(self) -> Vec<T> {
        let mut entries: Vec<_> = self.0.into_iter().collect();
        entries.sort_unstable_by_key(|(_, number)| *number);
        entries.into_iter().map(|(value, _)| value).collect()
    }
}

/// A cell with cut links, before its parts have numbers.
#[derive(Default)]
struct Draft {
    x: usize,
    record: Record,
    /// The face and the entry of each timed link.
    entries: Vec<(usize, [f64; FIELDS])>,
    /// The links to each body.
    contacts: Vec<(usize, u32)>,
}

struct Builder<'a> {
    case: &'a Case,
    block: &'a Subdomain,
    unit: f64,
    size: [usize; 3],
    wraps: [bool; 3],
    /// For each row that has a solid cell, one more than the number of each cell's body, or 0.
    owners: Vec<Option<Box<[u16]>>>,
}

/// What cuts a link.
enum Obstacle {
    Body(usize),
    Face(usize),
    RestingWall,
}

impl Builder<'_> {
    fn position(&self, cell: [usize; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.block.to_global(axis, cell[axis]) as f64)
    }

    fn find_owners(&self, bounds: &[Region], [y, z]: [usize; 2]) -> Option<Box<[u16]>> {
        let [_, global_y, global_z] = self.position([0, y, z]);
        let mut owners: Option<Box<[u16]>> = None;
        for (index, (body, bounds)) in self.case.bodies.iter().zip(bounds).enumerate().rev() {
            if !bounds.contains([bounds.start[0], global_y as usize, global_z as usize]) {
                continue;
            }
            let cells = (0..self.size[0]).filter(|&x| bounds.range(0).contains(&self.block.to_global(0, x)));
            in_batches(cells, |_, xs| {
                let (global, inside) = (&mut [0.0; BATCH][..xs.len()], &mut [false; BATCH][..xs.len()]);
                global
                    .iter_mut()
                    .zip(xs)
                    .for_each(|(global, &x)| *global = self.block.to_global(0, x as usize) as f64);
                body.solid.contains_many(
                    [Column::Each(global), Column::Same(global_y), Column::Same(global_z)],
                    inside,
                );
                for (&x, _) in xs.iter().zip(inside).filter(|(_, inside)| **inside) {
                    owners.get_or_insert_with(|| vec![0; self.size[0]].into())[x as usize] = index as u16 + 1;
                }
            });
        }
        owners
    }

    /// The index that lies `step` back along an axis, unless that is beyond the end.
    fn upstream(&self, axis: usize, index: usize, step: i32) -> Option<usize> {
        match index.checked_add_signed(-step as isize) {
            Some(index) if index < self.size[axis] => Some(index),
            beyond => self.wraps[axis].then(|| beyond.map_or(self.size[axis] - 1, |_| 0)),
        }
    }

    fn owners_of(&self, y: usize, z: usize) -> Option<&[u16]> {
        self.owners.get(z * self.size[1] + y)?.as_deref()
    }

    fn obstacle(&self, cell: [usize; 3], q: usize) -> Option<Obstacle> {
        let from = [0, 1, 2].map(|axis| self.upstream(axis, cell[axis], C[q][axis]));
        if let [Some(x), Some(y), Some(z)] = from {
            return usize::from(self.owners_of(y, z)?[x]).checked_sub(1).map(Obstacle::Body);
        }
        let (mut crossed, mut count) = ([0; 3], 0);
        for axis in (0..3).filter(|&axis| from[axis].is_none()) {
            let side = usize::from(C[q][axis] < 0);
            if self.block.neighbours[axis][side].is_some() {
                return Some(Obstacle::RestingWall);
            }
            (crossed[count], count) = (2 * axis + side, count + 1);
        }
        Some(faces::owner(&self.case.faces, &crossed[..count]).map_or(Obstacle::RestingWall, Obstacle::Face))
    }

    fn face_link(&self, draft: &mut Draft, face: usize, q: usize, position: [f64; 3]) -> Result<()> {
        let (frame, units, condition) = (&self.case.frame, &self.case.units, &self.case.faces[face]);
        let factors = if let Condition::Pressure(_) = condition {
            draft.record.open |= 1 << q;
            [rules::pressure_factor(frame.lattice, q) * self.unit / units.pressure(), 0.0, 0.0]
        } else {
            rules::velocity_factors(frame.lattice, q).map(|factor| factor * self.unit / units.velocity())
        };
        let crossing = [0, 1, 2].map(|axis| position[axis] - f64::from(C[q][axis]) / 2.0);
        let entry = timeline::entry(condition.values(), crossing, factors);
        let offset = entry[FIELDS - 1];
        if !offset.is_finite() {
            let key = crate::case::limits::vector_key(condition.values());
            return Err(not_finite(key, offset, &format!(" at {}", frame.describe(crossing))));
        }
        if timeline::is_timed(&entry) {
            draft.record.timed |= 1 << q;
            draft.record.numbers.push(0);
            draft.entries.push((face, entry));
        } else if offset != 0.0 {
            draft.record.added |= 1 << q;
            draft.record.numbers.push(offset.to_bits());
        }
        Ok(())
    }

    fn examine(&self, cell: [usize; 3]) -> Result<Draft> {
        let mut draft = Draft { x: cell[0], ..Draft::default() };
        let links = 1..self.case.frame.lattice.velocities();
        draft.record.cut = links.filter(|&q| self.obstacle(cell, q).is_some()).map(|q| 1 << q).sum();
        for q in directions(draft.record.cut) {
            match self.obstacle(cell, q) {
                Some(Obstacle::Face(face)) => self.face_link(&mut draft, face, q, self.position(cell))?,
                Some(Obstacle::Body(body)) => {
                    match draft.contacts.iter_mut().find(|(other, _)| *other == body) {
                        Some((_, links)) => *links |= 1 << q,
                        None => draft.contacts.push((body, 1 << q)),
                    }
                }
                _ => {}
            }
        }
        Ok(draft)
    }

    /// Finds where the walls of smooth bodies cut the links of a row's cells.
    fn interpolate(&self, drafts: &mut [Draft], [y, z]: [usize; 2]) {
        let mut cuts = Vec::new();
        for (index, draft) in drafts.iter().enumerate() {
            for &(body, links) in
                draft.contacts.iter().filter(|(body, _)| self.case.bodies[*body].solid.is_smooth())
            {
                // In a gap of one cell there is nothing to interpolate from.
                cuts.extend(
                    directions(links)
                        .filter(|&q| draft.record.cut >> opposite(q) & 1 == 0)
                        .map(|q| (body, index, q)),
                );
            }
        }
        cuts.sort_unstable();
        for batch in cuts.chunk_by(|a, b| a.0 == b.0).flat_map(|cuts| cuts.chunks(BATCH)) {
            let link = |&(_, index, q): &(usize, usize, usize)| {
                [self.position([drafts[index].x, y, z]), C[opposite(q)].map(f64::from)]
            };
            let (links, fractions): (Vec<_>, _) =
                (batch.iter().map(link).collect(), &mut [0.0; BATCH][..batch.len()]);
            self.case.bodies[batch[0].0].solid.wall_fractions(&links, fractions);
            for (&(_, index, q), &fraction) in
                batch.iter().zip(&*fractions).filter(|(_, fraction)| (*fraction - 0.5).abs() > HALF_WAY)
            {
                let record = &mut drafts[index].record;
                record.numbers.insert(record.place(q), rules::curved_coefficient(fraction).to_bits());
                record.curved |= 1 << q;
            }
        }
    }

    /// A row's runs of fluid, and its cells with cut links.
    fn examine_row(&self, [y, z]: [usize; 2]) -> Result<(Pattern, Vec<Draft>)> {
        let nx = self.size[0];
        let around = (0..9).map(|n| Some((self.upstream(1, y, n % 3 - 1)?, self.upstream(2, z, n / 3 - 1)?)));
        let at_face = around.clone().any(|row| row.is_none());
        let solids: Vec<_> = around.flatten().filter_map(|(y, z)| self.owners_of(y, z)).collect();
        let own = self.owners_of(y, z);
        let is_fluid = |x: usize| own.is_none_or(|owners| owners[x] == 0);

        let mut pattern = Pattern::default();
        let mut start = 0;
        for run in own.into_iter().flat_map(|owners| owners.chunk_by(|a, b| (*a == 0) == (*b == 0))) {
            pattern.fluid.extend((run[0] == 0).then_some(start..start + run.len()));
            start += run.len();
        }
        pattern.fluid.extend(own.is_none().then_some(0..nx));

        let stride = if at_face || !solids.is_empty() { 1 } else { (nx - 1).max(1) };
        let near = |x: usize| {
            at_face || x == 0 || x == nx - 1 || solids.iter().any(|owners| owners[x - 1..x + 2] != [0; 3])
        };
        let drafts =
            (0..nx).step_by(stride).filter(|&x| is_fluid(x) && near(x)).map(|x| self.examine([x, y, z]));
        let drafts = drafts.filter(|draft| !draft.as_ref().is_ok_and(|draft| draft.record.cut == 0));
        let mut drafts = drafts.collect::<Result<Vec<_>>>()?;
        self.interpolate(&mut drafts, [y, z]);
        Ok((pattern, drafts))
    }

    fn contact(&self, body: usize, cell: [usize; 3], links: u32, record: Option<u32>) -> Contact {
        let body = &self.case.bodies[body];
        let arm = body.arm(&self.case.frame, self.position(cell));
        let arm = [0, 1, 2].map(|a| (arm[a] + body.pivot[a] - body.pivot[a].round()).round() as i32);
        Contact { cell: cell.map(|index| index as u32), links, arm, record: record.unwrap_or(u32::MAX) }
    }
}

/// The places in [`Record::numbers`] of a record's timed links.
fn timed_places(record: &Record) -> Vec<usize> {
    directions(record.timed).map(|q| record.place(q)).collect()
}

impl Geometry {
    /// The geometry of a rank's block, for populations whose unit of density is `unit`.
    pub fn new(case: &Case, block: &Subdomain, unit: f64) -> Result<Self> {
        let (size, interior) = (block.size(), block.interior());
        let wraps = [0, 1, 2].map(|axis| case.frame.periodic[axis] && !block.is_split(axis));
        let (mut builder, whole) =
            (Builder { case, block, unit, size, wraps, owners: Vec::new() }, Region::whole(size));
        if !case.bodies.is_empty() {
            let bounds: Vec<_> = case.bodies.iter().map(|body| body.solid.bounds()).collect();
            builder.owners = (0..whole.rows())
                .into_par_iter()
                .map(|row| builder.find_owners(&bounds, whole.row(row)))
                .collect();
        }

        let (mut patterns, mut records) = (Catalogue::new(), Catalogue::new());
        let mut entries = [(); FORCE].map(|()| Catalogue::new());
        let (mut rows, mut contacts, mut fluid_cells) = (Vec::new(), vec![Vec::new(); case.bodies.len()], 0);
        for piece in whole.pieces(CELLS_AT_ONCE) {
            let examined = (0..piece.rows()).into_par_iter().map(|row| builder.examine_row(piece.row(row)));
            for (row, examined) in examined.collect::<Vec<_>>().into_iter().enumerate() {
                let ([y, z], (mut pattern, drafts)) = (piece.row(row), examined?);
                for mut draft in drafts {
                    for (place, (face, entry)) in timed_places(&draft.record).into_iter().zip(draft.entries) {
                        draft.record.numbers[place] =
                            (face as u64) << 32 | u64::from(entries[face].number(entry.map(f64::to_bits)));
                    }
                    let cut = draft.record.cut;
                    let record = (draft.record.numbered() | draft.record.open != 0)
                        .then(|| records.number(draft.record));
                    pattern.edges.push(Edge { x: draft.x as u32, cut, record });
                    let cell = [draft.x, y, z];
                    for (body, links) in draft.contacts.into_iter().filter(|_| interior.contains(cell)) {
                        contacts[body].push(builder.contact(body, cell, links, record));
                    }
                }
                if interior.contains([interior.start[0], y, z]) {
                    fluid_cells +=
                        pattern.fluid_in(interior.range(0)).map(|run| run.len() as u64).sum::<u64>();
                }
                rows.push(patterns.number(pattern));
            }
        }

        let mut timeline = Timeline::default();
        if case.forcing() == Forcing::Timed {
            timeline.push(FORCE, &timeline::force_entries(case, unit));
        }
        let entries = entries.map(|entries| {
            entries.into_vec().into_iter().map(|bits| bits.map(f64::from_bits)).collect::<Vec<_>>()
        });
        let firsts: Vec<_> =
            entries.iter().enumerate().map(|(face, entries)| timeline.push(face, entries)).collect();
        let mut records = records.into_vec();
        for record in &mut records {
            for place in timed_places(record) {
                let (face, index) = (record.numbers[place] >> 32, record.numbers[place] as u32);
                record.numbers[place] = ((firsts[face as usize] + index as usize) as f64).to_bits();
            }
        }
        Ok(Self {
            size,
            wraps,
            rows,
            patterns: patterns.into_vec(),
            records,
            timeline,
            contacts,
            fluid_cells,
        })
    }
}
