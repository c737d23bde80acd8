//! One task's share of a step or of a measurement: all forces, and what follows from them.

use super::TASK;
use super::list::{List, SearchScratch};
use super::pairs::PairKernel;
use super::sites::{Encoding, Line, PAGE};
use crate::bonded::dot;
use crate::coupled::Kinematics;
use crate::force::ForceTerm;
use crate::model::Model;
use crate::motion;
use crate::property::{PROPERTIES, Property};
use crate::space::axes;
use crate::step::StepParameters;
use crate::store::{BondedTerms, Store};
use crate::sums::{Sums, TENSOR, energy};
use fearless_simd::{Level, Simd};
use pentad_core::number::{Word, Words};
use pentad_core::random::{self, Key};
use pentad_core::with_simd;

/// What acts on each particle of a task.
pub struct ForceBuffer {
    pub force: [[f64; TASK]; 3],
    /// Only when measuring: its share of each part of the energy, and of the six components of the virial.
    pub energy: [[f64; TASK]; energy::PARTS],
    pub virial: [[f64; TASK]; 6],
}

/// One task's work on forces.
pub struct Job<'a> {
    pub all: &'a Shared<'a>,
    pub encoding: &'a Encoding,
    pub scale: f64,
    /// All sites.
    pub sites: &'a [Line],
    /// The sites of the list's pages.
    pub staged: &'a [Line],
    pub list: &'a List,
    /// The task's first particle, and the position of each.
    pub first: usize,
    pub position: &'a [[f64; 3]],
    pub measures: bool,
}

/// A thread's scratch space.
pub struct Scratch {
    pub search: SearchScratch,
    staged: Vec<Line>,
    pub buffer: ForceBuffer,
    normals: [[f32; TASK]; 3],
}

impl Default for Scratch {
    fn default() -> Self {
        let buffer = ForceBuffer { force: [[0.0; _]; _], energy: [[0.0; _]; _], virial: [[0.0; _]; _] };
        Self { search: SearchScratch::default(), staged: Vec::new(), buffer, normals: [[0.0; TASK]; 3] }
    }
}

/// What all tasks read.
pub struct Shared<'a> {
    pub level: Level,
    pub model: &'a Model,
    pub kernel: &'a dyn PairKernel,
    pub terms: &'a [Box<dyn ForceTerm>],
    pub encoding: &'a Encoding,
    pub parameters: StepParameters<'a>,
    pub sites: &'a [Line],
    pub sorted_index: &'a [u32],
    pub bonded_terms: &'a BondedTerms,
    pub reference_position: &'a [[f64; 3]],
    pub properties: &'a [Vec<f64>; PROPERTIES],
    pub id: &'a [u32],
    pub kind: &'a [u32],
    pub local_index: &'a [u32],
    pub owned: u32,
}

/// The positions and the velocities of a task.
pub type Motions<'a> = (&'a mut [[f64; 3]], &'a mut [[f64; 3]]);

/// What came of moving some particles.
#[derive(Clone, Copy, Default)]
pub struct StepOutcome {
    pub is_stale: bool,
    /// The largest id at fault.
    pub fault: Option<u32>,
}

impl Shared<'_> {
    #[inline(always)]
    pub fn mass(&self, index: usize) -> f64 {
        self.properties[Property::Mass as usize][index]
    }

    /// Leaves the force on each particle of a task in the scratch's buffer.
    pub fn forces(
        &self,
        first: usize,
        list: &List,
        position: &[[f64; 3]],
        measures: bool,
        scratch: &mut Scratch,
    ) {
        let lines = self.encoding.lines();
        let size = list.pages.len() * lines;
        if scratch.staged.len() < size {
            scratch.staged.resize(size, Line([0; PAGE]));
        }
        let staged = &mut scratch.staged[..size];
        with_simd!(self.level, _ => for (to, &page) in staged.chunks_exact_mut(lines).zip(&list.pages) {
            let from = self.sites[page as usize * lines..][..lines].as_chunks::<4>().0;
            to.as_chunks_mut::<4>().0.iter_mut().zip(from).for_each(|(to, from)| *to = *from);
        });
        let (encoding, scale, sites) = (self.encoding, self.parameters.scale, self.sites);
        let job = Job { all: self, encoding, scale, sites, staged, list, first, position, measures };
        if measures {
            scratch.buffer.energy[energy::PAIRS + 1..].fill([0.0; TASK]);
        }
        self.kernel.apply(&job, &mut scratch.buffer);
        self.terms.iter().for_each(|term| term.add(&job, &mut scratch.buffer));
    }

    #[inline(always)]
    fn draw<S: Simd>(&self, simd: S, key: &Key, ids: &[u32], normals: &mut [[f32; TASK]; 3]) {
        let (mut padded, [_, low, high, zero]) = ([0; TASK], random::counter(0, self.parameters.counter));
        padded[..ids.len()].copy_from_slice(ids);
        for at in (0..ids.len()).step_by(Words::<S>::LEN) {
            let id = Words::load(simd, &padded[at..]);
            let drawn =
                random::normal_lanes(simd, key.draw([id, id.word(low), id.word(high), id.word(zero)]));
            for axis in 0..3 {
                drawn[axis].store(&mut normals[axis][at..]);
            }
        }
    }

    /// Kicks and drifts a task's particles under the forces in the scratch, and writes their next sites.
    pub fn advance(
        &self,
        first: usize,
        motion: Motions<'_>,
        next: &mut [Line],
        scratch: &mut Scratch,
    ) -> StepOutcome {
        with_simd!(self.level, simd => {
            if let Some(key) = &self.model.langevin_key {
                self.draw(simd, key, &self.id[first..][..motion.0.len()], &mut scratch.normals);
            }
            self.move_all(first, motion, next, #[inline(always)] |at, x, v| self.move_one(first + at, at, x, v, scratch))
        })
    }

    /// Lets `move_one` move each of the rank's own particles in a task.
    #[inline(always)]
    fn move_all(
        &self,
        first: usize,
        (position, velocity): Motions<'_>,
        next: &mut [Line],
        move_one: impl Fn(usize, &mut [f64; 3], &mut [f64; 3]) -> bool,
    ) -> StepOutcome {
        let mut outcome = StepOutcome::default();
        for (at, (position, velocity)) in position.iter_mut().zip(velocity).enumerate() {
            let index = first + at;
            if self.local_index[index] < self.owned {
                if !move_one(at, position, velocity) {
                    outcome.fault = outcome.fault.max(Some(self.id[index]));
                }
                let offset = axes(|axis| position[axis] - self.reference_position[index][axis]);
                outcome.is_stale |= dot(offset, offset) > self.encoding.space.half_skin.powi(2);
            }
            self.encoding.write(next, at, *position, self.kind[index]);
        }
        outcome
    }

    /// Leaves the particle as it is, and gives `false`, if its move is too long or not a number.
    #[inline(always)]
    fn move_one(
        &self,
        index: usize,
        at: usize,
        x: &mut [f64; 3],
        v: &mut [f64; 3],
        scratch: &Scratch,
    ) -> bool {
        let (parameters, space, inverse_mass) =
            (&self.parameters, &self.encoding.space, self.mass(index).recip());
        let (closing, opening) = (parameters.pending_kick * inverse_mass, parameters.opening * inverse_mass);
        let is_member = self.model.is_in_group(self.kind[index]);
        let (rescale, shift) = match is_member {
            true => (&parameters.group_rescale, &parameters.group_shift),
            false => (&parameters.rescale, &parameters.shift),
        };
        let mut velocity =
            axes(|a| motion::kick(v[a], scratch.buffer.force[a][at], closing, rescale[a], opening));
        if self.model.external.is_some() {
            velocity = axes(|axis| velocity[axis] + shift[axis]);
        }
        let mut mean = velocity;
        if self.model.langevin_key.is_some() && (is_member || self.model.group.is_none()) {
            let deviation = parameters.noise[0] * inverse_mass.sqrt();
            for axis in 0..space.dimensions {
                let noise = deviation * f64::from(scratch.normals[axis][at]);
                [velocity[axis], mean[axis]] =
                    motion::langevin_step(velocity[axis], parameters.damping, noise);
            }
        }
        let drift = parameters.time_step / parameters.scale;
        let step = axes(|axis| mean[axis] * drift);
        self.displace(step, velocity, x, v)
    }

    /// Gives a particle a new velocity and moves it by a step, on the same terms.
    #[inline(always)]
    fn displace(&self, step: [f64; 3], mut velocity: [f64; 3], x: &mut [f64; 3], v: &mut [f64; 3]) -> bool {
        let (space, is_sound) = (&self.encoding.space, dot(step, step) < self.model.longest_move.powi(2));
        if is_sound {
            for axis in 0..3 {
                let (mut coordinate, length) = (x[axis] + step[axis], space.lengths[axis]);
                while !space.periodic[axis] && !(0.0..=length).contains(&coordinate) {
                    coordinate = if coordinate < 0.0 { -coordinate } else { 2.0 * length - coordinate };
                    velocity[axis] = -velocity[axis];
                }
                x[axis] = coordinate;
            }
            *v = velocity;
        }
        is_sound
    }

    /// Fills the records of a task's particles, which the forces in the scratch have kicked.
    pub fn kick(
        &self,
        first: usize,
        (position, velocity): (&[[f64; 3]], &[[f64; 3]]),
        records: &mut [Kinematics],
        scratch: &Scratch,
    ) {
        let StepParameters { pending_kick, opening, .. } = self.parameters;
        for (at, (&position, velocity)) in position.iter().zip(velocity).enumerate() {
            let (index, mass) = (first + at, self.mass(first + at));
            let kicked = |a: usize| {
                motion::kick(
                    velocity[a],
                    scratch.buffer.force[a][at],
                    pending_kick / mass,
                    1.0,
                    opening / mass,
                )
            };
            let id = if self.local_index[index] < self.owned { self.id[index] } else { Kinematics::GHOST };
            records[at] = Kinematics { position, velocity: axes(kicked), mass, id, kind: self.kind[index] };
        }
    }

    /// Moves a task's particles as their records say, and writes their next sites.
    pub fn drift(
        &self,
        first: usize,
        motion: Motions<'_>,
        next: &mut [Line],
        records: &[Kinematics],
    ) -> StepOutcome {
        with_simd!(self.level, _ => self.move_all(first, motion, next, #[inline(always)] |at, x, v| {
            self.displace(records[at].position, records[at].velocity, x, v)
        }))
    }

    /// The sums over a task's own particles, whose forces are in the scratch.
    pub fn sums(&self, first: usize, count: usize, store: &Store, scratch: &Scratch) -> Sums {
        let mut total = Sums::default();
        for at in (0..count).filter(|at| store.is_owned(first + at)) {
            let (index, buffer) = (first + at, &scratch.buffer);
            let (mass, offset) =
                (self.mass(index), store.unwrapped_path[self.local_index[index] as usize].offset);
            let force = axes(|axis| buffer.force[axis][at]);
            let v =
                axes(|axis| store.velocity[index][axis] + self.parameters.pending_kick / mass * force[axis]);
            let displacement =
                axes(|axis| self.parameters.scale * store.position[index][axis] + offset[axis]);
            let plain_dot = |a: [f64; 3], b: [f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
            let f2 = plain_dot(force, force);
            let is_finite = (f2 + buffer.energy[energy::PAIRS][at]).is_finite();
            let ([x, y, z], in_group) =
                (v, if self.model.is_in_group(self.kind[index]) { mass } else { 0.0 });
            total.absorb(Sums {
                energy: std::array::from_fn(|part| buffer.energy[part][at]),
                virial: std::array::from_fn(|component| buffer.virial[component][at]),
                kinetic: TENSOR.map(|(i, j)| mass * v[i] * v[j]),
                momentum: axes(|axis| mass * v[axis]),
                displacement,
                mass_displacement: axes(|axis| mass * displacement[axis]),
                displacement_squared: plain_dot(displacement, displacement),
                power: plain_dot(force, v),
                force_squared: f2 / mass,
                group: [x * x, y * y, z * z, x, y, z, 1.0].map(|part| in_group * part),
                largest: [f2, plain_dot(v, v), f2 / (mass * mass)],
                fault: if is_finite { 0.0 } else { f64::from(self.id[index]) + 1.0 },
            });
        }
        total
    }
}
