//! Gives each of a rank's cut links its rule.

use super::contact_line::{self, ContactLineCell};
use super::faces::FaceLinks;
use super::leg::Leg;
use super::obstacles::{Obstacle, Obstacles};
use super::timeline::{self, FIELDS, FORCE, STEP, SWITCH, Timeline};
use super::{Edge, Geometry, LinkRules, MovingLinks, Pattern, WallCell, crossed_axes};
use crate::case::quantity::BATCH;
use crate::case::{Case, Forcing};
use crate::lattice::{C, MOST, directions, opposite};
use crate::rules;
use pentad_core::Result;
use pentad_core::grid::{Region, Subdomain};
use rayon::prelude::*;
use std::collections::HashMap;
use std::hash::Hash;

/// The cells whose rows are examined in parallel before they are merged.
const CELLS_AT_ONCE: usize = 1 << 17;

/// A wall that is nearer than this to the middle of its link needs no interpolation.
const HALF_WAY: f64 = 1e-8;

/// The least fraction of a link to a wall, in the cells of a face that absorbs sound. Interpolation hardly damps
/// at a wall through a cell's centre, and below 0.1 the face's response can grow without bound.
const NEAREST_AT_ABSORBER: f64 = 0.2;

/// Numbers distinct values in the order of their first appearance.
struct Interner<T>(HashMap<T, u32>);

impl<T: Eq + Hash> Interner<T> {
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
struct CutCell {
    x: usize,
    record: LinkRules,
    /// The face and the entry of each timed link.
    entries: Vec<(usize, [f64; FIELDS])>,
    /// The links to each body.
    contacts: Vec<(usize, u32)>,
    /// Where a body meets a face.
    contact_line: Vec<ContactLineCell>,
    /// The links that a smooth body cuts.
    smooth: Vec<Cut>,
}

/// A link whose wall is to be found.
struct Cut {
    body: usize,
    q: usize,
    leg: Leg,
}

struct Builder<'a> {
    case: &'a Case,
    obstacles: Obstacles<'a>,
    faces: FaceLinks<'a>,
    /// The place of each body's twist in the timeline's row.
    twists: Vec<usize>,
}

impl Builder<'_> {
    fn examine(&self, cell: [usize; 3]) -> Result<CutCell> {
        let (mut draft, mut found) = (CutCell { x: cell[0], ..CutCell::default() }, [None; MOST]);
        let position = self.obstacles.position(cell);
        for (q, found) in found.iter_mut().enumerate().take(self.case.frame.lattice.velocities()).skip(1) {
            *found = self.obstacles.on_link(cell, q);
            match *found {
                Some(Obstacle::Open { faces, mirrors }) => {
                    draft.record.open |= u32::from(faces != 0) << q;
                    draft.record.faces |= faces;
                    draft.record.reflected |= u32::from(mirrors != 0) << q;
                    draft.record.mirrors |= mirrors;
                }
                Some(_) => draft.record.cut |= 1 << q,
                None => {}
            }
        }
        for q in directions(draft.record.cut) {
            let Some(Obstacle::Body { body, step, ends_inside, leaves, mirrors }) = found[q] else {
                continue;
            };
            match draft.contacts.iter_mut().find(|(other, _)| *other == body) {
                Some((_, links)) => *links |= 1 << q,
                None => draft.contacts.push((body, 1 << q)),
            }
            draft.record.thin |= u32::from(!ends_inside && !leaves) << q;
            // In a gap of one cell there is nothing to interpolate from.
            let solid = &self.case.bodies[body].solid;
            if self.case.interpolates(solid) && draft.record.cut >> opposite(q) & 1 == 0 {
                let leg = Leg::to_wall(solid, position, q, step, crossed_axes(mirrors, q), ends_inside);
                draft.smooth.extend(leg.map(|leg| Cut { body, q, leg }));
            }
        }
        for &(body, links) in &draft.contacts {
            let Some(motion) = &self.case.bodies[body].motion else { continue };
            let (place, arm) = (self.twists[body] as u32, motion.arm(position).map(f64::to_bits));
            draft.record.moving.push(MovingLinks { links, place, arm });
        }
        draft.contact_line = self.contact_line(cell, &found);
        for (q, face, entry) in self.faces.entries(position, &found)? {
            if timeline::is_timed(&entry) {
                draft.record.timed |= 1 << q;
                draft.record.numbers.push(0);
                draft.entries.push((face, entry));
            } else if entry[FIELDS - 1] != 0.0 {
                draft.record.added |= 1 << q;
                draft.record.numbers.push(entry[FIELDS - 1].to_bits());
            }
        }
        Ok(draft)
    }

    /// What a cell adds to the contact lines of bodies, from what stands on its links.
    fn contact_line(&self, cell: [usize; 3], found: &[Option<Obstacle>]) -> Vec<ContactLineCell> {
        let mut contact_line = Vec::<ContactLineCell>::new();
        for (q, obstacle) in found.iter().enumerate() {
            let (body, step, is_counted) = match *obstacle {
                Some(Obstacle::Body { body, step, leaves: true, .. }) => (body, step, true),
                Some(Obstacle::Closed { body: Some(body), step, .. }) => (body, step, false),
                _ => continue,
            };
            let load = contact_line::load(
                q,
                self.case.frame.lattice.weight(q),
                step,
                is_counted,
                self.arm(body, cell),
            );
            // The pressure on the face is extrapolated from the next cell inwards, if the fluid reaches that.
            let inner = self.obstacles.reached(cell, [0, 1, 2].map(|a| step[a] - C[q][a])).unwrap_or(cell);
            for (cell, share) in [(cell, 1.5), (inner, -0.5)] {
                let load = load.map(|part| share * part);
                match contact_line.iter_mut().find(|contact| (contact.body, contact.cell) == (body, cell)) {
                    Some(contact) => {
                        contact.load = std::array::from_fn(|part| contact.load[part] + load[part])
                    }
                    None => contact_line.push(ContactLineCell { body, cell, load }),
                }
            }
        }
        contact_line
    }

    /// Finds where the walls of smooth bodies cut the links of a row's cells.
    fn interpolate(&self, drafts: &mut [CutCell]) {
        let mut cuts = Vec::new();
        for (index, draft) in drafts.iter_mut().enumerate() {
            cuts.extend(std::mem::take(&mut draft.smooth).into_iter().map(|cut| (index, cut)));
        }
        cuts.sort_by_key(|(_, cut)| cut.body);
        for batch in cuts.chunk_by(|a, b| a.1.body == b.1.body).flat_map(|cuts| cuts.chunks(BATCH)) {
            let link = |(_, cut): &(usize, Cut)| [cut.leg.from, cut.leg.way];
            let (links, fractions): (Vec<_>, _) =
                (batch.iter().map(link).collect(), &mut [0.0; BATCH][..batch.len()]);
            self.case.bodies[batch[0].1.body].solid.wall_fractions(&links, fractions);
            for (&(index, Cut { q, leg, .. }), fraction) in batch.iter().zip(&*fractions) {
                let (record, fraction) = (&mut drafts[index].record, leg.share_of_link(*fraction));
                let absorbs =
                    record.only_face().is_some_and(|face| self.case.absorption.faces[face].is_some());
                let fraction = if absorbs { fraction.max(NEAREST_AT_ABSORBER) } else { fraction };
                if (fraction - 0.5).abs() > HALF_WAY {
                    record.numbers.insert(record.place(q), rules::curved_coefficient(fraction).to_bits());
                    record.curved |= 1 << q;
                }
            }
        }
    }

    /// A row's runs of fluid, and its cells with cut links.
    fn examine_row(&self, [y, z]: [usize; 2]) -> Result<(Pattern, Vec<CutCell>)> {
        let nx = self.obstacles.size[0];
        let ((at_face, solids), own) = (self.obstacles.around([y, z]), self.obstacles.owners_of([y, z]));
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
        let is_plain = |draft: &CutCell| draft.record.cut == 0 && !draft.record.has_rules();
        let drafts = drafts.filter(|draft| !draft.as_ref().is_ok_and(is_plain));
        let mut drafts = drafts.collect::<Result<Vec<_>>>()?;
        self.interpolate(&mut drafts);
        Ok((pattern, drafts))
    }

    /// The way to a cell from the one nearest to a body's pivot.
    fn arm(&self, body: usize, cell: [usize; 3]) -> [i32; 3] {
        let body = &self.case.bodies[body];
        let arm = body.arm(&self.case.frame, self.obstacles.position(cell));
        [0, 1, 2].map(|a| (arm[a] + body.pivot[a] - body.pivot[a].round()).round() as i32)
    }

    fn contact(&self, body: usize, cell: [usize; 3], links: u32, record: Option<u32>) -> WallCell {
        let arm = self.arm(body, cell);
        WallCell { cell: cell.map(|index| index as i32), links, arm, record: record.unwrap_or(u32::MAX) }
    }
}

/// The places in [`LinkRules::numbers`] of a record's timed links.
fn timed_places(record: &LinkRules) -> Vec<usize> {
    directions(record.timed).map(|q| record.place(q)).collect()
}

impl Geometry {
    /// The geometry of a rank's block, for populations whose unit of density is `unit`.
    pub fn new(case: &Case, block: &Subdomain, unit: f64) -> Result<Self> {
        let (size, interior) = (block.size(), block.interior());
        let mut timeline = Timeline::default();
        if case.forcing() == Forcing::Timed {
            timeline.push(FORCE, &timeline::force_entries(case, unit));
        }
        let (faces, twists) = (FaceLinks::new(case, unit), timeline.push_motions(case, unit));
        let builder = Builder { case, obstacles: Obstacles::new(case, block), faces, twists };
        let (wraps, whole) = (builder.obstacles.wraps, Region::whole(size));

        let (mut patterns, mut records) = (Interner::new(), Interner::new());
        let mut entries = [(); FORCE].map(|()| Interner::new());
        let (mut rows, mut contacts, mut fluid_cells) = (Vec::new(), vec![Vec::new(); case.bodies.len()], 0);
        let mut contact_line = Vec::new();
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
                    let record = draft.record.has_rules().then(|| records.number(draft.record));
                    pattern.edges.push(Edge { x: draft.x as u32, cut, record });
                    let cell = [draft.x, y, z];
                    contact_line.extend(draft.contact_line.into_iter().filter(|_| interior.contains(cell)));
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

        let switch = case.absorption.switch.is_some().then(|| {
            let entry = timeline::entry(timeline::values(case, SWITCH), [0.0; 3], [1.0, 0.0, 0.0]);
            timeline.push(SWITCH, &[entry])
        });
        let step = case.noise.map(|_| timeline.push(STEP, &timeline::step_entries()));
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
            has_thin_walls: records.iter().any(|record| record.thin != 0),
            records,
            timeline,
            step,
            switch,
            contacts,
            contact_line,
            fluid_cells,
        })
    }
}
