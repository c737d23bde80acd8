//! Conjugate gradient for A = 4m² − D² on the even sites, on a batch of vectors and in one precision.
//!
//! An iteration is three passes and one round of sums: the squared residual after a step follows from
//! inner products before it. Systems with larger masses can ride along, as they share the Krylov space
//! (Jegerlehner, hep-lat/9612014).

use super::operator::{Operator, Shape};
use crate::engine::{Engine, Pass};
use crate::field::Field;
use crate::lattice::Parity::{Even, Odd};
use crate::program::{Access, Program};
use pentad_core::Result;

/// A batch of solutions with their search directions.
pub struct Search {
    pub solutions: Vec<Field>,
    pub directions: Vec<Field>,
}

impl Search {
    pub fn new(engine: &Engine, shape: Shape) -> Result<Self> {
        let batch = || engine.fields(shape.batch, shape.vector());
        Ok(Self { solutions: batch()?, directions: batch()? })
    }
}

/// What one iteration did for one vector. A vector that rests has α = β = 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stride {
    /// The step along the direction.
    pub alpha: f64,
    /// The share of the old direction in the new one.
    pub beta: f64,
    /// The squared residual after the step.
    pub squared: f64,
}

/// The passes of an iteration, and its vectors.
pub struct Iteration {
    normal: Pass,
    update: Pass,
    /// The update of a larger mass, if there are several.
    follow: Option<Pass>,
    pub search: Search,
    pub residuals: Vec<Field>,
    /// D of the directions, and A of them.
    halfway: Vec<Field>,
    images: Vec<Field>,
}

/// The vectors of an [`Iteration`] for each one of its batch.
pub const VECTORS: usize = 5;

impl Iteration {
    /// For solves with up to so many masses.
    pub fn new(engine: &Engine, shape: Shape, masses: usize) -> Result<Self> {
        let batch = || engine.fields(shape.batch, shape.vector());
        Ok(Self {
            normal: engine.pass(normal(shape)),
            update: engine.pass(update(shape, true)),
            follow: (masses > 1).then(|| engine.pass(update(shape, false))),
            search: Search::new(engine, shape)?,
            residuals: batch()?,
            halfway: batch()?,
            images: batch()?,
        })
    }

    /// Takes one step with each vector whose squared residual is above its goal.
    pub fn step(&mut self, operator: &Operator, mass: f64, goals: &[f64]) -> Result<Vec<Stride>> {
        let Search { solutions, directions } = &mut self.search;
        operator.apply(Odd, directions, &mut self.halfway)?;
        let run =
            operator.start(&self.normal, Even, &mut self.halfway).read(&*directions).read(&self.residuals);
        let sums = run.write(&mut self.images).with([4.0 * mass * mass]).sums()?;
        let stride = |(&[rr, pap, rap, apap], &goal): (&[f64; 4], &f64)| {
            if rr <= goal {
                return Stride { squared: rr, ..Stride::default() };
            }
            let alpha = rr / pap;
            // Only rounding can make this negative, and a NaN stays one.
            let squared = (rr + alpha * (alpha * apap - 2.0 * rap)).abs();
            Stride { alpha, beta: squared / rr, squared }
        };
        let strides: Vec<_> = sums.as_chunks().0.iter().zip(goals).map(stride).collect();
        (self.update.on(Even).read(&self.images))
            .write(self.residuals.iter_mut().chain(solutions).chain(directions))
            .with(strides.iter().flat_map(|stride| [stride.alpha, stride.beta, 1.0]))
            .go()?;
        Ok(strides)
    }

    /// Takes the last step with a system of a larger mass.
    pub fn follow(&self, search: &mut Search, shifts: &mut [Shifted], strides: &[Stride]) -> Result<()> {
        let follow = self.follow.as_ref().expect("the iteration was made for several masses");
        (follow
            .on(Even)
            .read(&self.residuals)
            .write(search.solutions.iter_mut().chain(&mut search.directions)))
        .with(shifts.iter_mut().zip(strides).flat_map(|(shifted, &stride)| shifted.advance(stride)))
        .go()
    }
}

/// The recurrence of a system A + σ, whose residual is ζ times that of A.
#[derive(Clone, Copy, Debug)]
pub struct Shifted {
    sigma: f64,
    pub zeta: f64,
    /// ζ over the one before.
    ratio: f64,
    /// β / α of the step before.
    memory: f64,
}

impl Shifted {
    pub fn new(sigma: f64) -> Self {
        Self { sigma, zeta: 1.0, ratio: 1.0, memory: 0.0 }
    }

    /// The system's own α, β and ζ for a stride of A.
    fn advance(&mut self, Stride { alpha, beta, .. }: Stride) -> [f64; 3] {
        if alpha == 0.0 {
            return [0.0; 3];
        }
        self.ratio = 1.0 / (1.0 + alpha * (self.sigma + self.memory * (1.0 - self.ratio)));
        (self.zeta, self.memory) = (self.zeta * self.ratio, beta / alpha);
        [alpha * self.ratio, beta * self.ratio * self.ratio, self.zeta]
    }
}

/// A p = 4m² p − D (D p), with the sums r·r, p·Ap, r·Ap and Ap·Ap of each vector.
fn normal(shape: Shape) -> Program {
    let program = Program::new("staggered_normal", shape.precision);
    let hops = shape.hops(&program);
    let [directions, residuals, images] = [Access::Input, Access::Input, Access::Output]
        .map(|access| program.fields(shape.batch, shape.vector(), access));
    let [diagonal] = program.constants();
    for (index, hop) in hops.into_iter().enumerate() {
        let (p, r) = (directions[index].here(), residuals[index].here());
        let image = diagonal * p - hop;
        images[index].store(&[image]);
        [(r, r), (p, image), (r, image), (image, image)].into_iter().for_each(|(a, b)| program.sum(a.dot(b)));
    }
    program
}

/// x ← x + α p and p ← ζ r + β p, after r ← r − α A p if the system is the one that `leads`.
fn update(shape: Shape, leads: bool) -> Program {
    let program = Program::new("search_update", shape.precision);
    let batch = |access| program.fields(shape.batch, shape.vector(), access);
    let (inputs, residuals) = (batch(Access::Input), leads.then(|| batch(Access::Output)));
    let (solutions, directions) = (batch(Access::Output), batch(Access::Output));
    for index in 0..shape.batch {
        let ([alpha, beta, zeta], p, x) =
            (program.constants(), directions[index].here(), solutions[index].here());
        let mut r = inputs[index].here();
        if let Some(residuals) = &residuals {
            r = residuals[index].here().plus(program.literal(-1.0) * alpha, r);
            residuals[index].store(&[r]);
        }
        solutions[index].store(&[x.plus(alpha, p)]);
        directions[index].store(&[(zeta * r).plus(beta, p)]);
    }
    program
}
