//! The force of the staples, as three passes for each direction μ and one to finish.
//!
//! With T_n the staple along n, and r and s the other two axes across μ, the fat link nests as
//!
//! ```text
//! F = (c0 − 6 c5) U + Σ_n T_n (c2 U + C_n),   A_n = T_n U,
//! C_n = c5 A_n + c3 (A_r + A_s) + c4 (T_r A_s + T_s A_r).
//! ```
//!
//! T is self-adjoint under Re tr(O† F), so the same nest of O gives all that multiplies a link: B_n = T_n O,
//! and D_n from B as C_n from A, plus c2 O. No coefficient divides another, so any may be zero.
//!
//! A term Re tr(Q† T W) pulls on four side links and two middle links. With P and R the halves of T W from ahead
//! and from behind, the side links that leave x feel the forces of P Q† at the foot and of P† Q at the head. Those
//! that arrive feel the forces of Q R† and Q† R, in the frame of their far end. Where the middle W is a link, it
//! feels that of P Q† or R Q† in the frame of x. The pairs (Q, W) are (C_n, O) and (D_n, U) for the outer side
//! links. For the intermediate side links of the 7-staples, the second of their three nested pairs, they are
//! (B_n, A_s) and (A_n, B_s), where the two orders of n and s turn the arriving side links of one into the leaving
//! ones of the other.

use crate::algebra::group::KICKED;
use crate::algebra::products::{PLUS_CARRIED_A, PLUS_CARRIED_N};
use crate::engine::{Engine, Pass, along, turned};
use crate::field::{FORCE, Field, Format, Links, MATRIX, MOMENTUM};
use crate::paths::{StapleSides, other_axes};
use crate::program::{FieldBinding, HERE, Program, Shift, Value};
use crate::settings::Storage;
use crate::storage::Group;
use pentad_core::Result;
use pentad_core::solver::Precision;

/// The forces on a link in the frames of its near and its far end.
const ENDS: usize = 2 * FORCE;

/// The numbers of scratch at a site.
pub const SCRATCH: usize = 6 * MATRIX + 7 * ENDS + 6 * FORCE;

/// The passes and their scratch.
pub struct StaplePasses {
    first: Pass,
    second: Pass,
    gather: Pass,
    finish: Pass,
    /// A and then B, along each axis across μ.
    staples: Vec<Field>,
    /// The forces on the side links at the head, along each axis.
    heads: Vec<Field>,
    /// The forces on the next middle link along each axis, and then on the previous one.
    middles: Vec<Field>,
    /// The forces so far on the links of each direction.
    totals: Links,
}

/// The formats that the programs share.
#[derive(Clone, Copy)]
struct Formats {
    precision: Precision,
    storage: Storage,
}

impl Formats {
    fn of(self, width: usize) -> Format {
        Format::whole(width, self.precision)
    }

    fn links<'p>(self, program: &'p Program) -> impl Fn(usize, Shift) -> Value<'p> {
        let stored = Format::whole(self.storage.width(Group::Special), self.storage.element(self.precision));
        let links = program.inputs::<4>(stored);
        move |axis, shift| self.storage.decode(links[axis].at(shift), Group::Special)
    }

    fn first(self) -> Program {
        let program = Program::new("first_staples", self.precision);
        let (link, [outer]) = (self.links(&program), program.inputs(self.of(MATRIX)));
        let staples = program.outputs::<6>(self.of(MATRIX));
        for n in 1..4 {
            let middle = |chain: usize, steps| link_or(&link, outer, chain, HERE.by(n, steps));
            let sides = StapleSides::new(&link, n, 0);
            let ahead = [0, 1].map(|chain| sides.ahead(middle(chain, 1)));
            let sides = StapleSides::new(&link, n, -1);
            for chain in 0..2 {
                staples[3 * chain + n - 1].store(&[sides.plus_behind(ahead[chain], middle(chain, -1))]);
            }
        }
        drop(link);
        program
    }

    fn second(self) -> Program {
        let program = Program::new("second_staples", self.precision);
        let (link, [outer]) = (self.links(&program), program.inputs(self.of(MATRIX)));
        let staples = program.inputs::<6>(self.of(MATRIX));
        let (totals, heads) = (program.outputs::<3>(self.of(ENDS)), program.outputs::<3>(self.of(ENDS)));
        let (middles, [c2, c3, c4, c5]) = (program.outputs::<6>(self.of(FORCE)), program.constants());
        let first = |chain: usize, axis: usize, shift| staples[3 * chain + axis - 1].at(shift);
        let zero = program.zeros(FORCE);

        // T_r A_s + T_s A_r and the same of B for each n, and the forces on the intermediate side links along each r.
        let (mut nested, mut intermediate) = ([[None; 2]; 4], [[zero; 2]; 4]);
        for (r, intermediate) in intermediate.iter_mut().enumerate().skip(1) {
            let (leaving, arriving) = (StapleSides::new(&link, r, 0), StapleSides::new(&link, r, -1));
            let [a, b] = other_axes(r);
            for (n, s, chain) in [(a, b, 0), (a, b, 1), (b, a, 0), (b, a, 1)] {
                let (ahead, other) =
                    (leaving.ahead(first(chain, s, HERE.by(r, 1))), first(1 - chain, n, HERE));
                let [foot, head] = *intermediate;
                *intermediate =
                    [foot.plus_force(ahead, other.adjoint()), head.plus_force(ahead.adjoint(), other)];
                let sum = nested[n][chain].map_or(ahead, |sum: Value<'_>| sum + ahead);
                nested[n][chain] = Some(arriving.plus_behind(sum, first(chain, s, HERE.by(r, -1))));
            }
        }
        for n in 1..4 {
            let (total, sides, [r, s]) = (totals[n - 1].here(), StapleSides::new(&link, n, 0), other_axes(n));
            let (mut near, mut far) =
                (total.part(0, FORCE).plus(c4, intermediate[n][0]), total.part(FORCE, FORCE));
            let (mut near_head, mut far_head) = (c4 * intermediate[n][1], zero);
            for (chain, sum) in nested[n].into_iter().enumerate() {
                let own = |axis| first(chain, axis, HERE);
                let sum = sum.expect("two axes have added to it");
                let mut second = (c4 * sum).plus(c5, own(n)).plus(c3, own(r)).plus(c3, own(s));
                if chain == 1 {
                    second = second.plus(c2, outer.here());
                }
                let ahead = sides.ahead(link_or(&link, outer, 1 - chain, HERE.by(n, 1)));
                let behind = first(1 - chain, n, HERE) - ahead;
                near_head = near_head.plus_force(ahead.adjoint(), second);
                far_head = far_head.plus_force(second.adjoint(), behind);
                if chain == 0 {
                    (near, far) =
                        (near.plus_force(ahead, second.adjoint()), far.plus_force(second, behind.adjoint()));
                } else {
                    let [next, previous] =
                        [ahead, behind].map(|half| zero.plus_force(half, second.adjoint()));
                    middles[n - 1].store(&[next]);
                    middles[n + 2].store(&[previous]);
                    (near, far) = (near + next, far - previous);
                }
            }
            totals[n - 1].store(&[near, far]);
            heads[n - 1].store(&[near_head, far_head]);
        }
        drop(link);
        program
    }

    /// Adds what the neighbours found to the totals.
    fn gather(self) -> Program {
        let program = Program::new("gather_staples", self.precision);
        let (link, heads) = (self.links(&program), program.inputs::<3>(self.of(ENDS)));
        let (middles, totals) = (program.inputs::<6>(self.of(FORCE)), program.outputs::<4>(self.of(ENDS)));
        let own = totals[0].here();
        let mut near = own.part(0, FORCE);
        for n in 1..4 {
            let behind = HERE.by(n, -1);
            near = PLUS_CARRIED_N.of([near, link(n, HERE), middles[n + 2].at(HERE.by(n, 1))]);
            near = PLUS_CARRIED_A.of([near, link(n, behind), middles[n - 1].at(behind)]);
            totals[n].store(&[totals[n].here() + heads[n - 1].at(HERE.by(0, -1))]);
        }
        totals[0].store(&[near, own.part(FORCE, FORCE)]);
        drop(link);
        program
    }

    fn finish(self) -> Program {
        let program = Program::new("finish_force", self.precision);
        let (link, [totals], [straight]) =
            (self.links(&program), program.inputs(self.of(ENDS)), program.inputs(self.of(FORCE)));
        let ([momenta], [step]) = (program.outputs(self.of(MOMENTUM)), program.constants());
        let (near, far) = (totals.here().part(0, FORCE), totals.at(HERE.by(0, 1)).part(FORCE, FORCE));
        let force = PLUS_CARRIED_N.of([near + straight.here(), link(0, HERE), far]);
        momenta.store(&[KICKED.of([momenta.here(), step, force])]);
        drop(link);
        program
    }
}

/// The middle link of chain 0, which is the link, or of chain 1, which is the outer product.
fn link_or<'p>(
    link: crate::paths::Link<'_, 'p>,
    outer: FieldBinding<'p>,
    chain: usize,
    shift: Shift,
) -> Value<'p> {
    if chain == 0 { link(0, shift) } else { outer.at(shift) }
}

impl StaplePasses {
    pub fn new(engine: &Engine, precision: Precision, storage: Storage) -> Result<Self> {
        let formats = Formats { precision, storage };
        Ok(Self {
            first: engine.pass(formats.first()),
            second: engine.pass(formats.second()),
            gather: engine.pass(formats.gather()),
            finish: engine.pass(formats.finish()),
            staples: engine.fields(6, formats.of(MATRIX))?,
            heads: engine.fields(3, formats.of(ENDS))?,
            middles: engine.fields(6, formats.of(FORCE))?,
            totals: engine.links(formats.of(ENDS))?,
        })
    }

    /// Adds the staples' forces to the straight paths', and updates the momenta. `numbers` are the
    /// coefficients c2 to c5 and the step.
    pub fn kick(&mut self, inputs: [&Links; 3], momenta: &mut Links, numbers: [f64; 5]) -> Result<()> {
        let ([links, outer, straight], [c2, c3, c4, c5, step]) = (inputs, numbers);
        self.totals.iter_mut().try_for_each(Field::clear)?;
        for (mu, outer) in outer.iter().enumerate() {
            let (axes, links) = (along(mu), turned(links, along(mu)));
            self.first.over(axes).read(links).read([outer]).write(&mut self.staples).go()?;
            (self.second.over(axes).read(links).read([outer]).read(&self.staples))
                .write(self.totals[1..].iter_mut().chain(&mut self.heads).chain(&mut self.middles))
                .with([c2, c3, c4, c5])
                .go()?;
            self.gather
                .over(axes)
                .read(links)
                .read(&self.heads)
                .read(&self.middles)
                .write(&mut self.totals)
                .go()?;
            // The totals turn with the axes, and are back in their order after the fourth direction.
            self.totals.rotate_left(1);
        }
        for (mu, momenta) in momenta.iter_mut().enumerate() {
            let run = self.finish.over(along(mu)).read(turned(links, along(mu)));
            run.read([&self.totals[mu], &straight[mu]]).write([momenta]).with([step]).go()?;
        }
        Ok(())
    }
}
