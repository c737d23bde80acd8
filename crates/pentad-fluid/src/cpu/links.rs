//! The work on a row's cut links, which the SIMD kernels leave out.
//!
//! As soon as a row has collided, what its cut links will bring back is put where the next step reads
//! it. Rules that need a neighbour's population or the time are finished just before that step. What they
//! need of the cell's own populations waits in a solid cell's slot or, where there is none, in the row's [`Scratch`].

use super::kernels::{Force, Span, spans};
use super::layout::Row;
use crate::collision::moments;
use crate::engine::Problem;
use crate::geometry::{LinkRules, Pattern};
use crate::lattice::{C, MOST, directions, mirrored, opposite};
use crate::rules::{Absorber, conserving, curved, dragged, moving, raised, wall_velocity};
use crate::settings::Lattice;
use pentad_core::number::{Float, Storage};
use std::cell::UnsafeCell;
use std::ops::Range;

/// Numbers that each row keeps from one step to the next. They follow from its populations.
pub struct Scratch<T> {
    values: Box<[UnsafeCell<T>]>,
    /// Where each row's numbers start, and where the last end. It is empty if no row has any.
    starts: Vec<usize>,
}

// SAFETY: the numbers are reached only through `row`, whose callers answer for races.
unsafe impl<T: Send> Sync for Scratch<T> {}

impl<T: Default> Scratch<T> {
    /// Room for so many numbers in each row.
    pub fn new(lengths: impl Iterator<Item = usize> + Clone) -> Self {
        let total = lengths.clone().sum();
        let mut starts = Vec::new();
        if total > 0 {
            starts.push(0);
            lengths.for_each(|length| starts.push(starts[starts.len() - 1] + length));
        }
        Self { values: (0..total).map(|_| UnsafeCell::default()).collect(), starts }
    }

    /// Where the numbers of a row start.
    #[inline(always)]
    pub fn row(&self, number: usize) -> *mut T {
        UnsafeCell::raw_get(self.values.as_ptr().wrapping_add(self.starts.get(number).copied().unwrap_or(0)))
    }
}

/// A cell with open links.
struct OpenCell<T> {
    x: usize,
    links: u32,
    /// The face that absorbs sound here, with the cell's gain.
    absorber: Option<(Absorber, T)>,
}

/// A population that an open or a reflected link takes from the cell at `x` to the one that lies `step` along the face.
struct OpenLinkCopy {
    x: u32,
    /// The direction in which it arrives, and the opposite of that in which it was sent.
    q: u8,
    source: u8,
    step: [i32; 3],
}

/// A cell at a body that moves.
struct MovingCell<T> {
    x: usize,
    /// The place of the body's twist among the timed numbers.
    place: usize,
    arm: [T; 3],
    /// Each link to the body, with its coefficient.
    links: Box<[(usize, T)]>,
}

/// Link `q` of consecutive cells, with a number that they share.
#[derive(Clone, Copy)]
struct Run<N> {
    q: u8,
    /// Whether it leads through a thin wall.
    is_thin: bool,
    len: u16,
    x: u32,
    number: N,
}

impl<N> Run<N> {
    #[inline(always)]
    fn cells(&self) -> Range<usize> {
        self.x as usize..self.x as usize + usize::from(self.len)
    }
}

/// Joins links, given as direction, cell, number and whether they are thin, into runs in the order of the directions.
fn runs<N: Copy + PartialEq>(links: impl Iterator<Item = (usize, u32, N, bool)>) -> Box<[Run<N>]> {
    let mut links: Vec<_> = links.collect();
    links.sort_by_key(|&(q, ..)| q);
    let mut runs: Vec<Run<N>> = Vec::new();
    for (q, x, number, is_thin) in links {
        match runs.last_mut() {
            Some(run)
                if (usize::from(run.q), run.cells().end, run.is_thin) == (q, x as usize, is_thin)
                    && run.number == number
                    && run.len < u16::MAX =>
            {
                run.len += 1;
            }
            _ => runs.push(Run { q: q as u8, is_thin, len: 1, x, number }),
        }
    }
    runs.into()
}

/// Everything that the rows with one pattern need.
pub struct RowRules<S: Storage> {
    /// The fluid cells.
    pub spans: Box<[Span]>,
    /// The fluid cells that the rank owns.
    pub owned: Box<[Span]>,
    /// For a periodic row: the direction, an end cell that is fluid, and the way to the ghost beyond the other end.
    wrapped: Box<[(usize, usize, isize)]>,
    single: Box<[(u32, u32)]>,
    bounced: Box<[Run<()>]>,
    /// The links through thin walls that are not interpolated.
    thin: Box<[(u32, u32)]>,
    handed: Box<[OpenLinkCopy]>,
    open: Box<[OpenCell<S::Float>]>,
    /// The numbers that are added to cut links, and those added to open ones.
    added: [Box<[Run<S::Float>]>; 2],
    timed: Box<[Run<u32>]>,
    curved: Box<[Run<S::Float>]>,
    moving: Box<[MovingCell<S::Float>]>,
    /// The numbers that a row needs in the [`Scratch`]: two for each open cell, one for each of `thin`, and two for
    /// each thin link of `curved`.
    pub scratch: usize,
}

impl<S: Storage> RowRules<S> {
    /// The rules of a pattern, for vectors of `width` cells.
    pub fn new(problem: &Problem, pattern: &Pattern, width: usize) -> Self {
        let (lattice, geometry) = (problem.lattice(), &problem.geometry);
        let nx = geometry.size[0];
        let ruled = || {
            pattern.edges.iter().filter_map(|edge| Some((edge.x, &geometry.records[edge.record? as usize])))
        };
        let numbered = |mask: fn(&LinkRules) -> u32| {
            ruled().flat_map(move |(x, record)| {
                record.links(mask(record)).map(move |(q, number)| (q, x, number, record.thin >> q & 1 == 1))
            })
        };
        let constants =
            |mask| runs(numbered(mask).map(|(q, x, number, thin)| (q, x, Float::from_f64(number), thin)));
        let plain = pattern.edges.iter().flat_map(|edge| {
            let ruled =
                edge.record.map(|record| &geometry.records[record as usize]).map_or(0, |r| r.thin | r.curved);
            directions(edge.cut & !ruled).map(|q| (q, edge.x, (), false))
        });
        let (single, bounced): (Vec<_>, Vec<_>) = runs(plain).into_iter().partition(|run| run.len == 1);
        let leaving = (1..lattice.velocities()).filter(|&q| geometry.wraps[0] && C[q][0] != 0);
        let wrapped =
            leaving.map(|q| (q, if C[q][0] > 0 { 0 } else { nx - 1 }, C[q][0] as isize * nx as isize));
        let thin = ruled()
            .flat_map(|(x, record)| directions(record.thin & !record.curved).map(move |q| (q as u32, x)));
        // The cell that an open link comes from has the mirror image of that link, which comes from this cell.
        let handover = |x: u32, record: &LinkRules, link: usize| {
            let step = record.step(link).map(|step| -step);
            let along = (0..3).map(|axis| u32::from(step[axis] != 0) << axis).sum();
            let [q, sent] = [link, record.sent_as(link)].map(|q| mirrored(q, along));
            OpenLinkCopy { x, q: q as u8, source: opposite(sent) as u8, step }
        };
        let open = ruled().filter(|(_, record)| record.open != 0).map(|(x, record)| OpenCell {
            x: x as usize,
            links: record.open,
            absorber: problem.absorber::<S::Float>(record),
        });
        let moving = ruled().flat_map(|(x, record)| {
            record.moving.iter().map(move |body| MovingCell {
                x: x as usize,
                place: body.place as usize,
                arm: body.arm(),
                links: directions(body.links).map(|q| (q, record.coefficient(q))).collect(),
            })
        });
        let scratch = |record: &LinkRules| {
            2 * u32::from(record.open != 0)
                + record.thin.count_ones()
                + (record.thin & record.curved).count_ones()
        };
        Self {
            spans: spans(pattern, 0..nx, width).into(),
            owned: spans(pattern, problem.block.interior().range(0), width).into(),
            wrapped: wrapped.filter(|&(_, x, _)| pattern.is_fluid(x)).collect(),
            single: single.into_iter().map(|run| (run.q.into(), run.x)).collect(),
            bounced: bounced.into(),
            thin: thin.collect(),
            handed: ruled()
                .flat_map(|(x, record)| {
                    directions(record.open | record.reflected).map(move |link| handover(x, record, link))
                })
                .collect(),
            open: open.collect(),
            added: [constants(|r| r.added & !r.open), constants(|r| r.added & r.open)],
            timed: runs(
                numbered(|record| record.timed).map(|(q, x, number, _)| (q, x, number as u32, false)),
            ),
            curved: constants(|record| record.curved),
            moving: moving.collect(),
            scratch: ruled().map(|(_, record)| scratch(record) as usize).sum(),
        }
    }

    /// Prepares the `next` step of a row from what its collision left at `now`. Doing so twice is harmless.
    /// `beside(q, x, step)` is where the cell at a step from `x` will read population `q`.
    ///
    /// # Safety
    /// Both must be the addresses of a row with this pattern, in successive turns, and `scratch` its own. No other
    /// thread may be stepping the row or its neighbours.
    #[inline]
    pub unsafe fn finish(
        &self,
        lattice: Lattice,
        [now, next]: [Row<'_, S>; 2],
        mut scratch: *mut S::Float,
        beside: impl Fn(usize, usize, [i32; 3]) -> *mut S,
    ) {
        // SAFETY: every cell is in the row. The addresses that are written belong to the solid or ghost cells at
        // the ends of cut and open links, and to the ghosts at the row's own ends. The scratch has room.
        unsafe {
            let mut keep = |value: S::Float| {
                *scratch = value;
                scratch = scratch.add(1);
            };
            for &(q, x, jump) in &self.wrapped {
                *now.address(q, x).offset(jump) = *now.address(q, x);
            }
            for &(q, x) in &self.single {
                *next.address(q as usize, x as usize) = *now.address(q as usize, x as usize);
            }
            for run in &self.bounced {
                let (q, x) = (run.q.into(), run.x as usize);
                next.address(q, x).copy_from_nonoverlapping(now.address(q, x), run.len.into());
            }
            self.added[0].iter().for_each(|run| add(next, run, run.number));
            for &OpenLinkCopy { x, q, source, step } in &self.handed {
                *beside(q.into(), x as usize, step) = *now.address(source.into(), x as usize);
            }
            for cell in &self.open {
                let own = left_at(lattice, now, cell.x);
                keep(moments(lattice, &own).0);
                keep(cell.absorber.map_or(Default::default(), |(face, _)| face.wave(lattice, &own)));
            }
            self.thin.iter().for_each(|&(q, x)| keep((*now.address(q as usize, x as usize)).widen()));
            // The population that left away from the wall is gone by the next step, so it waits.
            for run in &self.curved {
                let q = run.q.into();
                for x in run.cells() {
                    let away = *now.address(opposite(q), x);
                    if run.is_thin {
                        keep((*now.address(q, x)).widen());
                        keep(away.widen());
                    } else {
                        *next.address(q, x) = away;
                    }
                }
            }
        }
    }

    /// Completes the links of a row that is about to collide at `now`, with this step's timed numbers and force.
    /// `switch` is 1 if faces absorb sound in this step, and else 0.
    ///
    /// # Safety
    /// As for [`finish`](Self::finish), which must have run after the `last` step, for its neighbours too.
    #[inline]
    pub unsafe fn begin(
        &self,
        lattice: Lattice,
        [last, now]: [Row<'_, S>; 2],
        scratch: *const S::Float,
        (timed, switch): (&[S::Float], S::Float),
        force: Force<'_, S::Float>,
    ) {
        // `finish` will write to these lines of other rows, which no stream of this one brings in.
        self.single.iter().for_each(|&(q, x)| last.prefetch(q as usize, x as usize));
        // SAFETY: as in `finish`. The cell behind a thin wall has finished too, and has kept what is overwritten.
        unsafe {
            let mut place = scratch.add(2 * self.open.len());
            let mut kept = || {
                place = place.add(1);
                *place.sub(1)
            };
            let raise = |cell: &OpenCell<S::Float>, density| {
                for q in directions(cell.links) {
                    let population = now.address(q, cell.x);
                    *population = S::narrow(raised(lattice, q, (*population).widen(), density));
                }
            };
            self.added[1].iter().for_each(|run| add(now, run, run.number));
            self.timed.iter().for_each(|run| add(now, run, timed[run.number as usize]));
            self.open.iter().enumerate().for_each(|(index, cell)| raise(cell, -*scratch.add(2 * index)));
            self.thin.iter().for_each(|&(q, x)| *now.address(q as usize, x as usize) = S::narrow(kept()));
            for run in &self.curved {
                let q = run.q.into();
                for x in run.cells() {
                    let [link, rest] = [now.address(q, x), now.address(0, x)];
                    let [towards, away] = if run.is_thin {
                        [kept(), kept()]
                    } else {
                        [*last.address(q, x), *link].map(S::widen)
                    };
                    *link =
                        S::narrow(curved(run.number, towards, away, (*now.address(opposite(q), x)).widen()));
                    *rest = S::narrow(conserving((*rest).widen(), towards, (*link).widen()));
                }
            }
            for cell in &self.moving {
                let velocity = wall_velocity(std::array::from_fn(|part| timed[cell.place + part]), cell.arm);
                for &(q, coefficient) in &cell.links {
                    let [link, rest] = [now.address(q, cell.x), now.address(0, cell.x)];
                    let (resting, mass) = ((*link).widen(), dragged(lattice, q, velocity));
                    *link = S::narrow(moving(coefficient, resting, mass));
                    *rest = S::narrow(conserving((*rest).widen(), resting + mass, (*link).widen()));
                }
            }
            for (index, cell) in self.open.iter().enumerate() {
                let Some((face, gain)) = cell.absorber else { continue };
                let mut f = [S::Float::default(); MOST];
                (0..lattice.velocities()).for_each(|q| f[q] = (*now.address(q, cell.x)).widen());
                let sent = *scratch.add(2 * index + 1);
                raise(cell, face.density(lattice, gain * switch, sent, &f, force.at(cell.x)));
            }
        }
    }
}

/// # Safety
/// The run must lie in the row, and no other thread may use its addresses.
#[inline(always)]
unsafe fn add<S: Storage, N>(row: Row<'_, S>, run: &Run<N>, number: S::Float) {
    // SAFETY: the caller's promise.
    let values =
        unsafe { std::slice::from_raw_parts_mut(row.address(run.q.into(), run.x as usize), run.len.into()) };
    values.iter_mut().for_each(|value| *value = S::narrow(value.widen() + number));
}

/// The populations that the cell at `x` left when its row collided at these addresses.
///
/// # Safety
/// The cell must lie in the row, and no thread may be writing to its addresses.
#[inline(always)]
pub unsafe fn left_at<S: Storage>(lattice: Lattice, row: Row<'_, S>, x: usize) -> [S::Float; MOST] {
    let mut own = [S::Float::default(); MOST];
    for (q, own) in own[..lattice.velocities()].iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        *own = unsafe { *row.address(opposite(q), x) }.widen();
    }
    own
}
