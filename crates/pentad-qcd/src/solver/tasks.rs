//! The work on fields, which every step does again: the force, the operator and the propagator.

use super::sample::Solved;
use crate::case::arrays::Vectors;
use crate::case::{Case, ForceCase};
use crate::engine::{Engine, Pass, along};
use crate::field::{Field, Format, Links, MOMENTUM, VECTOR};
use crate::force::{FermionForce, default_storage};
use crate::lattice::{Parity, Piece, index_of, volume};
use crate::program::Program;
use crate::quarks::Batch;
use crate::quarks::inverse::Inverse;
use crate::quarks::operator::Operator;
use crate::quarks::smearing::Smearing;
use pentad_core::array::{ArrayInfo, ElementType, Elements, Sink, Source};
use pentad_core::solver::Precision;
use pentad_core::{Error, Result};

const MOMENTA: &str = "momenta";
const DSLASH: &str = "dslash";
const PROPAGATOR: &str = "propagator";

struct ForceTask {
    force: FermionForce,
    vectors: Vec<Field>,
    momenta: Links,
    squares: Pass,
}

/// Something that maps batches of vectors to others.
struct Mapping<T> {
    map: T,
    count: usize,
    inputs: Vec<Batch>,
    outputs: Vec<Batch>,
}

/// The tasks of a case, with their fields.
pub struct Tasks {
    engine: Engine,
    precision: Precision,
    force: Option<ForceTask>,
    operator: Option<Mapping<Operator>>,
    propagator: Option<Mapping<Inverse>>,
    /// Whether the last [`map`](Self::map) was left half done.
    is_partial: bool,
}

impl ForceTask {
    fn new(engine: &Engine, case: &Case, table: &ForceCase) -> Result<Self> {
        let (extents, precision) = (engine.lattice.global, case.precision);
        let storage = case.settings.storage.unwrap_or(default_storage(engine.domain.gpu().is_some()));
        let mut vectors = engine.fields(table.vectors.count(), Format::whole(VECTOR, precision))?;
        engine.fill(&mut vectors, None, |site, numbers| {
            table.vectors.read(index_of(site, extents), 0, numbers)
        })?;
        let format = Format::whole(MOMENTUM, precision);
        let mut momenta = engine.links(format)?;
        if let Some(array) = &table.momenta {
            engine.fill(&mut momenta, None, |site, numbers| {
                array.read(index_of(site, extents) * numbers.len(), numbers)
            })?;
        }
        // −½ tr P², in which the entries off the diagonal count twice.
        let squares = Program::new("kinetic_energy", Precision::F64);
        let all = squares.inputs::<4>(format).map(|momenta| momenta.here());
        let energy = all.into_iter().fold(squares.zeros(1), |sum, p| {
            let (upper, diagonal) = (p.part(0, 6), p.part(6, 3));
            (upper.dot(upper) + sum).plus(squares.literal(0.5), diagonal.dot(diagonal))
        });
        squares.sum(energy);
        let force = FermionForce::new(engine, precision, storage, vectors.len())?;
        Ok(Self { force, vectors, momenta, squares: engine.pass(squares) })
    }
}

impl<T> Mapping<T> {
    fn new(engine: &Engine, map: T, vectors: &Vectors, (size, format): (usize, Format)) -> Result<Self> {
        let (count, extents) = (vectors.count(), engine.lattice.global);
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for first in (0..count).step_by(size) {
            let mut batch = Batch::new(engine, size, format)?;
            for (fields, parity) in batch.0.iter_mut().zip(Parity::BOTH) {
                engine.fill(fields, Some(parity), |site, numbers| {
                    vectors.read(index_of(site, extents), first, numbers)
                })?;
            }
            inputs.push(batch);
            outputs.push(Batch::new(engine, size, format)?);
        }
        Ok(Self { map, count, inputs, outputs })
    }

    /// The numbers of all results at some sites.
    fn read(&self, engine: &Engine, sites: &[u32]) -> Result<Vec<f64>> {
        let (width, size) = (self.count * VECTOR, self.outputs[0].0[0].len() * VECTOR);
        let mut values = vec![0.0; sites.len() * width];
        for parity in Parity::BOTH {
            let has_parity =
                |&(_, site): &(usize, u32)| Parity::of(engine.lattice.global_site(site)) == parity;
            let (places, own): (Vec<_>, Vec<_>) =
                sites.iter().copied().enumerate().filter(has_parity).unzip();
            for (first, batch) in (0..width).step_by(size).zip(&self.outputs) {
                let used = size.min(width - first);
                for (place, numbers) in
                    places.iter().zip(engine.read(&batch.0[parity as usize], &own)?.chunks(size))
                {
                    values[place * width + first..][..used].copy_from_slice(&numbers[..used]);
                }
            }
        }
        Ok(values)
    }
}

impl Tasks {
    pub fn new(engine: &Engine, case: &Case) -> Result<Self> {
        let operator = case.operator.as_ref().map(|vectors| {
            let shape = case.shape(vectors.count());
            Mapping::new(
                engine,
                Operator::new(engine, shape, case.precision)?,
                vectors,
                (shape.batch, shape.vector()),
            )
        });
        let propagator = case.propagator.as_ref().map(|(vectors, solves)| {
            let (shape, format) = (case.iteration_shape(solves), Format::half(VECTOR, Precision::F64));
            Mapping::new(
                engine,
                Inverse::new(engine, shape, case.precision, 1)?,
                vectors,
                (shape.batch, format),
            )
        });
        Ok(Self {
            engine: engine.clone(),
            precision: case.precision,
            force: case.force.as_ref().map(|table| ForceTask::new(engine, case, table)).transpose()?,
            operator: operator.transpose()?,
            propagator: propagator.transpose()?,
            is_partial: false,
        })
    }

    /// Takes a configuration's links, and their smearing if the case has quarks.
    pub fn set_links(&mut self, case: &Case, links: &Links, smearing: Option<&Smearing>) -> Result<()> {
        self.force.iter_mut().try_for_each(|task| task.force.set_links(links))?;
        let Some(smearing) = smearing else { return Ok(()) };
        self.operator.iter_mut().try_for_each(|task| task.map.set_links(smearing, 0.0))?;
        let mut propagator = self.propagator.iter_mut().zip(&case.propagator);
        propagator.try_for_each(|(task, (_, solves))| task.map.set_links(smearing, solves.masses[0].1))
    }

    /// Updates the momenta.
    pub fn kick(&mut self, case: &Case) -> Result<()> {
        self.force.iter_mut().zip(&case.force).try_for_each(|(task, table)| {
            task.force.kick(
                &mut task.momenta,
                (&task.vectors, &table.weights),
                table.coefficients,
                table.step,
            )
        })
    }

    /// Applies the operator and its inverse, and tells how any solves went.
    pub fn map(&mut self, case: &Case) -> Result<Option<Solved>> {
        let outcome = self.map_all(case);
        self.is_partial = outcome.is_err();
        outcome
    }

    fn map_all(&mut self, case: &Case) -> Result<Option<Solved>> {
        if let Some((task, table)) = self.operator.as_mut().zip(case.settings.operator.as_ref()) {
            for (Batch(inputs), Batch(outputs)) in task.inputs.iter_mut().zip(&mut task.outputs) {
                for (side, parity) in
                    Parity::BOTH.into_iter().enumerate().take(if table.even_only { 1 } else { 2 })
                {
                    task.map.apply(parity, &mut inputs[1 - side], &mut outputs[side])?;
                }
            }
        }
        let Some((task, (_, solves))) = self.propagator.as_mut().zip(case.propagator.as_ref()) else {
            return Ok(None);
        };
        let mut solved = Solved::new(PROPAGATOR, 0);
        for batches in task.inputs.iter_mut().zip(&mut task.outputs) {
            task.map.solve(batches, &[solves.masses[0].0], solves.goal, |_, _, outcome, _| {
                solved.include(outcome);
                Ok(())
            })?;
        }
        Ok(Some(solved))
    }

    /// −½ tr P² for each link, if there are momenta. Fails unless it is finite.
    pub fn kinetic_energy(&self) -> Result<Option<f64>> {
        let Some(task) = &self.force else { return Ok(None) };
        let sum = task.squares.over(along(0)).read(&task.momenta).sums()?[0];
        if !sum.is_finite() {
            return Err(Error::failure("the momenta are no longer finite")
                .at("qcd.force")
                .with_remedy("use smaller vectors, weights or steps, or run.precision = \"f64\""));
        }
        Ok(Some(sum / (4 * volume(self.engine.lattice.global)) as f64))
    }

    fn info(&self, name: &str, precision: Precision, components: &[usize]) -> ArrayInfo {
        let shape = self.engine.lattice.global.iter().rev().chain(components).copied().collect();
        ArrayInfo {
            name: name.into(),
            shape,
            element: if precision == Precision::F32 { ElementType::F32 } else { ElementType::F64 },
        }
    }

    /// The arrays of a checkpoint.
    pub fn state(&self) -> Vec<ArrayInfo> {
        self.force.iter().map(|_| self.info(MOMENTA, self.precision, &[4, MOMENTUM])).collect()
    }

    /// The results.
    pub fn fields(&self) -> Vec<ArrayInfo> {
        let dslash = self.operator.iter().map(|task| self.info(DSLASH, self.precision, &[task.count, 3, 2]));
        let propagator =
            self.propagator.iter().map(|task| self.info(PROPAGATOR, Precision::F64, &[task.count, 3, 2]));
        self.state().into_iter().chain(dslash).chain(propagator).collect()
    }

    /// Hands this rank's part of a result to `sink`.
    pub fn read(&self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        if self.is_partial && name != MOMENTA {
            return Err(Error::input(format!("the step that computes {name} did not end"))
                .with_remedy("take the step again"));
        }
        for Piece { sites, runs } in self.engine.lattice.pieces() {
            let values = match (name, &self.force, &self.operator, &self.propagator) {
                (MOMENTA, Some(task), ..) => self.engine.read(&task.momenta, &sites)?,
                (DSLASH, _, Some(task), _) => task.read(&self.engine, &sites)?,
                (PROPAGATOR, .., Some(task)) => task.read(&self.engine, &sites)?,
                _ => return Err(Error::failure(format!("there is no field `{name}`"))),
            };
            let (width, mut rest) = (values.len() / sites.len(), &values[..]);
            for run in runs {
                let (own, offset) =
                    (rest.split_off(..run.len() * width).unwrap_or_default(), (run.start * width) as u64);
                if self.precision == Precision::F32 && name != PROPAGATOR {
                    sink(offset, Elements::F32(&own.iter().map(|&value| value as f32).collect::<Vec<_>>()))?;
                } else {
                    sink(offset, Elements::F64(own))?;
                }
            }
        }
        Ok(())
    }

    /// Takes the momenta of a checkpoint.
    pub fn restore(&mut self, arrays: &mut dyn Source) -> Result<()> {
        let (wanted, width) = (self.state().pop().map(|info| info.shape), 4 * MOMENTUM);
        let Some(task) = &mut self.force else { return Ok(()) };
        if arrays.info(MOMENTA).map(|info| info.shape) != wanted {
            return Err(Error::input("the checkpoint has no momenta of this lattice")
                .with_remedy("name a run of qcd.force with these extents"));
        }
        for Piece { sites, runs } in self.engine.lattice.pieces() {
            let (mut values, mut filled) = (vec![0.0; sites.len() * width], 0);
            for run in runs {
                arrays.read(
                    MOMENTA,
                    (run.start * width) as u64,
                    &mut values[filled..][..run.len() * width],
                )?;
                filled += run.len() * width;
            }
            self.engine.write(&mut task.momenta, &sites, &values)?;
        }
        Ok(())
    }
}
