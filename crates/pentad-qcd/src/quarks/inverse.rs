//! Solves (2m + D) x = b through the system (4m² − D²) x_even = 2m b_even − D b_odd.
//!
//! The solution and its true residual are kept in `f64`. The iterations may use less: each time they have
//! shrunk their residual by a set factor, it is replaced by the true one, and the search goes on in the same
//! direction (reliable updates: Clark et al., arXiv:0911.3191). A solve ends only on a true residual.

use super::Batch;
use super::iteration::{self, Iteration, Search, Shifted};
use super::operator::{Operator, Shape};
use super::smearing::Smearing;
use super::vectors::Vectors;
use crate::engine::Engine;
use crate::field::Field;
use crate::lattice::Parity::{Even, Odd};
use crate::settings::Storage;
use pentad_core::report::significant;
use pentad_core::solver::Precision;
use pentad_core::{Error, Result};

/// The true residuals in a row that may fail to halve the best so far, before a solve is given up.
const PATIENCE: usize = 5;

/// When a solve ends.
#[derive(Clone, Copy, Debug)]
pub struct StoppingCriterion {
    /// The even system's residual, relative to its right-hand side.
    pub tolerance: f64,
    /// The most iterations.
    pub max_iterations: u64,
    /// The key of the tolerance.
    pub key: &'static str,
}

/// How the solve of a batch went.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The iterations, with those that were shared with other masses.
    pub iterations: u64,
    /// The largest true residual, relative to its right-hand side.
    pub residual: f64,
}

/// The operator in `f64`, given the one of the iterations.
pub fn exact_shape(shape: Shape) -> Shape {
    let storage = if shape.storage == Storage::SixteenBits { Storage::TwoRows } else { shape.storage };
    Shape { precision: Precision::F64, storage, ..shape }
}

/// The bytes for two sites of a solver, a batch of sources and one of solutions, given the bytes that a half
/// field has for each of its numbers there.
pub fn bytes(shape: Shape, masses: usize, half: usize) -> usize {
    let links = |shape: Shape| 8 * shape.formats().iter().map(|format| format.bytes()).sum::<usize>();
    let exact = exact_shape(shape);
    let vectors = 8 * exact.vector().bytes() + (iteration::VECTORS + 2 * masses) * shape.vector().bytes();
    links(exact) + if exact == shape { 0 } else { links(shape) } + half * shape.batch * vectors
}

/// The operators and the vectors of solves.
pub struct Inverse {
    engine: Engine,
    exact: Operator,
    /// The sloppy operator of the iterations, if it is another.
    sloppy: Option<Operator>,
    iteration: Iteration,
    /// For each mass of a multi-shift solve.
    shifted: Vec<Search>,
    pub vectors: Vectors,
    /// The right-hand sides of the even system, its residuals, and D of its solutions.
    right: Vec<Field>,
    residuals: Vec<Field>,
    halfway: Vec<Field>,
}

impl Inverse {
    /// A solver that iterates with an operator of this shape, on links smeared in the precision `source`,
    /// for up to so many masses at once.
    pub fn new(engine: &Engine, shape: Shape, source: Precision, masses: usize) -> Result<Self> {
        let exact = exact_shape(shape);
        let batch = || engine.fields(shape.batch, exact.vector());
        Ok(Self {
            engine: engine.clone(),
            exact: Operator::new(engine, exact, source)?,
            sloppy: (shape != exact).then(|| Operator::new(engine, shape, source)).transpose()?,
            iteration: Iteration::new(engine, shape, masses)?,
            shifted: Vec::new(),
            vectors: Vectors::new(engine, shape.precision.into()),
            right: batch()?,
            residuals: batch()?,
            halfway: batch()?,
        })
    }

    /// A batch of zeros, for sources or solutions.
    pub fn batch(&self) -> Result<Batch> {
        Batch::new(&self.engine, self.exact.shape.batch, self.exact.shape.vector())
    }

    /// Takes the links of a smearing, with a correction to the Naik term.
    pub fn set_links(&mut self, smearing: &Smearing, naik_correction: f64) -> Result<()> {
        self.sloppy
            .iter_mut()
            .chain([&mut self.exact])
            .try_for_each(|each| each.set_links(smearing, naik_correction))
    }

    /// The factor by which the iterations may shrink their residual before it is replaced by the true one,
    /// and the factor that they can reach at all.
    fn reliable_thresholds(&self) -> [f64; 2] {
        match self.sloppy.as_ref().map(|sloppy| sloppy.shape.storage) {
            None => [1e-14; 2],
            Some(Storage::SixteenBits) => [0.1, 1e-3],
            Some(_) => [0.03, 1e-6],
        }
    }

    /// Solves for each mass in turn, and hands its index, its solutions and the outcome to `each`.
    ///
    /// Several masses share their first iterations, unless there are sources on odd sites, which give each
    /// mass another right-hand side.
    pub fn solve(
        &mut self,
        (sources, solutions): (&mut Batch, &mut Batch),
        masses: &[f64],
        goal: StoppingCriterion,
        mut each: impl FnMut(usize, (&Batch, &Batch), Outcome, &Vectors) -> Result<()>,
    ) -> Result<()> {
        let mut is_shared = masses.len() > 1;
        for source in &sources.0[1] {
            is_shared = is_shared && self.vectors.dot(Odd, source, source)? == 0.0;
        }
        let (sizes, shared) =
            if is_shared { self.multi_shift(&sources.0[0], masses, goal)? } else { Default::default() };
        for (index, &mass) in masses.iter().enumerate() {
            let (Batch([even_sources, odd_sources]), Batch([even, odd])) = (&mut *sources, &mut *solutions);
            self.exact.apply(Even, odd_sources, &mut self.right)?;
            for (k, (right, solution)) in self.right.iter_mut().zip(&mut *even).enumerate() {
                self.vectors.combine(Even, (-1.0, right), &[(2.0 * mass, &even_sources[k])])?;
                solution.clear()?;
                if is_shared {
                    let guess = (2.0 * mass * sizes[k], &self.shifted[index].solutions[k]);
                    self.vectors.combine(Even, (1.0, solution), &[guess])?;
                }
            }
            let outcome = self.refine(even, mass, goal, shared)?;
            self.exact.apply(Odd, even, odd)?;
            for (solution, source) in odd.iter_mut().zip(&*odd_sources) {
                self.vectors.combine(Odd, (-0.5 / mass, solution), &[(0.5 / mass, source)])?;
            }
            each(index, (sources, solutions), outcome, &self.vectors)?;
        }
        Ok(())
    }

    /// Solves (4m² − D²) y = b / |b| for all masses, as far as the iterations' precision goes. Returns each
    /// |b|, and the number of iterations.
    fn multi_shift(
        &mut self,
        sources: &[Field],
        masses: &[f64],
        goal: StoppingCriterion,
    ) -> Result<(Vec<f64>, u64)> {
        let squared_goal = goal.tolerance.max(self.reliable_thresholds()[1]).powi(2);
        let operator = self.sloppy.as_ref().unwrap_or(&self.exact);
        while self.shifted.len() < masses.len() {
            self.shifted.push(Search::new(&self.engine, operator.shape)?);
        }
        let mut sizes = Vec::new();
        for (k, source) in sources.iter().enumerate() {
            sizes.push(self.vectors.dot(Even, source, source)?.sqrt());
            let unit = [(reciprocal(sizes[k]), source)];
            self.vectors.combine(Even, (0.0, &mut self.iteration.residuals[k]), &unit)?;
            for search in self.shifted.iter_mut().chain([&mut self.iteration.search]) {
                self.vectors.combine(Even, (0.0, &mut search.directions[k]), &unit)?;
                search.solutions[k].clear()?;
            }
        }
        let (leader, &lightest) =
            masses.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1)).expect("there are masses");
        let followers = (0..masses.len()).filter(|&index| index != leader);
        let shifts = |index: usize| {
            vec![Shifted::new(4.0 * (masses[index].powi(2) - lightest.powi(2))); sources.len()]
        };
        let mut followers: Vec<_> = followers.map(|index| (index, shifts(index))).collect();
        let (goals, mut iterations) = (vec![squared_goal; sources.len()], 0);
        while iterations < goal.max_iterations {
            let strides = self.iteration.step(operator, lightest, &goals)?;
            iterations += 1;
            for (index, shifts) in &mut followers {
                self.iteration.follow(&mut self.shifted[*index], shifts, &strides)?;
            }
            followers.retain(|(_, shifts)| {
                shifts
                    .iter()
                    .zip(&strides)
                    .any(|(shifted, stride)| shifted.zeta.powi(2) * stride.squared > squared_goal)
            });
            if !strides.iter().any(|stride| stride.squared > squared_goal) {
                break;
            }
        }
        std::mem::swap(&mut self.iteration.search, &mut self.shifted[leader]);
        Ok((sizes, iterations))
    }

    /// Sets the true residuals of some solutions, and returns their lengths.
    fn true_residuals(&mut self, solutions: &mut [Field], mass: f64) -> Result<Vec<f64>> {
        self.exact.apply(Odd, solutions, &mut self.halfway)?;
        self.exact.apply(Even, &mut self.halfway, &mut self.residuals)?;
        let each = self.residuals.iter_mut().zip(&self.right).zip(&*solutions).map(
            |((residual, right), solution)| {
                self.vectors.combine(
                    Even,
                    (1.0, residual),
                    &[(1.0, right), (-4.0 * mass * mass, solution)],
                )?;
                Ok(self.vectors.dot(Even, residual, residual)?.sqrt())
            },
        );
        each.collect()
    }

    /// Improves the even solutions until they meet the goal.
    fn refine(
        &mut self,
        solutions: &mut [Field],
        mass: f64,
        goal: StoppingCriterion,
        mut iterations: u64,
    ) -> Result<Outcome> {
        let sizes = self.right.iter().map(|right| Ok(self.vectors.dot(Even, right, right)?.sqrt()));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        // The iterations count each vector in units of its last true residual, and expect it to have shrunk to this.
        let (mut units, mut expected) = (vec![0.0; sizes.len()], vec![0.0; sizes.len()]);
        let (mut best, mut setbacks, [threshold, _]) = (f64::INFINITY, 0, self.reliable_thresholds());
        loop {
            let lengths = self.true_residuals(solutions, mass)?;
            let relative = lengths.iter().zip(&sizes).map(|(length, &size)| length * reciprocal(size));
            let residual = relative.fold(0.0, pentad_core::number::elementary::max);
            if residual <= goal.tolerance {
                return Ok(Outcome { iterations, residual });
            }
            (best, setbacks) = if residual < 0.5 * best { (residual, 0) } else { (best, setbacks + 1) };
            if setbacks == PATIENCE || iterations >= goal.max_iterations || !residual.is_finite() {
                return Err(not_converged(mass, goal, Outcome { iterations, residual }));
            }
            for (k, &length) in lengths.iter().enumerate() {
                // A direction is of no use once the residual that it was made for proves far from the truth.
                let is_sound = length > 0.0 && length < 2.0 * expected[k];
                self.restart(k, length, if is_sound { units[k] / length } else { 0.0 })?;
            }
            units = lengths;
            // The iterations aim a little lower, so that rounding seldom calls for another round.
            let goals: Vec<_> = (sizes.iter().zip(&units))
                .map(|(size, &unit)| {
                    (0.95 * goal.tolerance * size * reciprocal(unit)).max(1e-2 * threshold).powi(2)
                })
                .collect();
            let operator = self.sloppy.as_ref().unwrap_or(&self.exact);
            let strides = loop {
                let strides = self.iteration.step(operator, mass, &goals)?;
                iterations += 1;
                let goes_on = strides
                    .iter()
                    .zip(&goals)
                    .any(|(stride, goal)| stride.squared > goal.max(threshold * threshold));
                if !goes_on || iterations >= goal.max_iterations {
                    break strides;
                }
            };
            for (k, solution) in solutions.iter_mut().enumerate() {
                self.vectors.combine(
                    Even,
                    (1.0, solution),
                    &[(units[k], &self.iteration.search.solutions[k])],
                )?;
                expected[k] = units[k] * strides[k].squared.sqrt();
            }
        }
    }

    /// Gives vector `k` of the iterations its true residual, of this length, as a unit vector. What its
    /// direction has beyond the old residual is kept, times `carried` and at right angles to the new one.
    fn restart(&mut self, k: usize, length: f64, carried: f64) -> Result<()> {
        let (vectors, truth) = (&self.vectors, &self.residuals[k]);
        let (residual, direction) =
            (&mut self.iteration.residuals[k], &mut self.iteration.search.directions[k]);
        if carried == 0.0 {
            direction.clear()?;
        } else {
            vectors.combine(Even, (carried, direction), &[(-carried, residual)])?;
        }
        vectors.combine(Even, (0.0, residual), &[(reciprocal(length), truth)])?;
        let overlap = vectors.dot(Even, residual, direction)?;
        vectors.combine(Even, (1.0, direction), &[(1.0 - overlap, residual)])?;
        self.iteration.search.solutions[k].clear()
    }
}

/// 1 / x, or 0 for the length of a vector of zeros.
fn reciprocal(length: f64) -> f64 {
    if length == 0.0 { 0.0 } else { 1.0 / length }
}

fn not_converged(mass: f64, goal: StoppingCriterion, Outcome { iterations, residual }: Outcome) -> Error {
    let remedy = match () {
        () if !residual.is_finite() => "the links or the sources are singular or too large: check them",
        () if iterations >= goal.max_iterations => {
            "raise qcd.solver.max_iterations, the tolerance or the mass"
        }
        () => "rounding keeps it from falling further: raise the tolerance, or try qcd.solver.mixed = false",
    };
    Error::failure(format!(
        "the solve for the mass {mass} did not converge: after {iterations} iterations its true residual is {}, \
         and not below {:e}",
        significant(residual, 3),
        goal.tolerance
    ))
    .at(goal.key)
    .with_remedy(remedy)
}
