//! The measurements that need quark propagators.

use super::sample::{Quantity, Sample, Solved};
use crate::case::{Case, Solves};
use crate::engine::{Engine, Pass};
use crate::field::{Field, Format, VECTOR};
use crate::lattice::{Parity, Site, TIME, index_of, volume};
use crate::noise;
use crate::program::{Access, Program};
use crate::quarks::Batch;
use crate::quarks::inverse::Inverse;
use crate::quarks::smearing::Smearing;
use crate::quarks::vectors::Vectors;
use crate::settings::{Pion, PionSource};
use pentad_core::Result;
use pentad_core::random::{Key, Purpose};
use pentad_core::solver::Precision;
use std::slice;

/// A solver, with one batch of sources and solutions.
pub struct Propagators {
    engine: Engine,
    inverse: Inverse,
    sources: Batch,
    solutions: Batch,
    /// Sums the squares of a batch at each site.
    squares: Pass,
    density: Field,
}

/// Sets the owned sites of one parity, given the first vector's index and a global site, and zeros elsewhere.
type Source<'a> = &'a (dyn Fn(usize, Site, &mut [f64]) + Sync);

/// Takes the index of a mass, the number of vectors that are not padding, and the sources and solutions.
type Observer<'a> = &'a mut dyn FnMut(usize, usize, (&Batch, &Batch), Tools<'_>) -> Result<()>;

struct Tools<'a> {
    vectors: &'a Vectors,
    squares: &'a Pass,
    density: &'a mut Field,
}

impl Propagators {
    pub fn new(engine: &Engine, case: &Case, solves: &Solves) -> Result<Self> {
        let shape = case.iteration_shape(solves);
        let (inverse, program) = (
            Inverse::new(engine, shape, case.precision, solves.masses.len())?,
            Program::new("squares", Precision::F64),
        );
        let vectors = program.fields(shape.batch, Format::half(VECTOR, Precision::F64), Access::Input);
        let (format, zero) = (Format::half(1, Precision::F64), program.zeros(1));
        let squares = vectors
            .into_iter()
            .map(|vector| vector.here())
            .fold(zero, |sum, vector| sum + vector.dot(vector));
        program.field(format, Access::Output).store(&[squares]);
        Ok(Self {
            engine: engine.clone(),
            sources: inverse.batch()?,
            solutions: inverse.batch()?,
            inverse,
            squares: engine.pass(program),
            density: engine.field(format)?,
        })
    }

    /// Solves for every source and mass. Masses with the same Naik correction share an operator.
    fn solve(
        &mut self,
        name: &str,
        smearing: &Smearing,
        solves: &Solves,
        source: Source<'_>,
        observe: Observer<'_>,
    ) -> Result<Vec<Solved>> {
        let (masses, batch) = (&solves.masses, self.sources.0[0].len());
        let mut solved: Vec<_> = (0..masses.len()).map(|index| Solved::new(name, index)).collect();
        for (place, &(_, naik)) in masses.iter().enumerate() {
            let group: Vec<_> = (0..masses.len()).filter(|&index| masses[index].1 == naik).collect();
            if group[0] != place {
                continue;
            }
            self.inverse.set_links(smearing, naik)?;
            for first in (0..solves.vectors).step_by(batch) {
                let count = batch.min(solves.vectors - first);
                self.sources.clear()?;
                for (fields, parity) in self.sources.0.iter_mut().zip(Parity::BOTH) {
                    self.engine.fill(&mut fields[..count], Some(parity), |site, numbers| {
                        source(first, site, numbers)
                    })?;
                }
                let values: Vec<_> = group.iter().map(|&index| masses[index].0).collect();
                self.inverse.solve(
                    (&mut self.sources, &mut self.solutions),
                    &values,
                    solves.goal,
                    |index, batches, outcome, vectors| {
                        solved[group[index]].include(outcome);
                        observe(
                            group[index],
                            count,
                            batches,
                            Tools { vectors, squares: &self.squares, density: &mut self.density },
                        )
                    },
                )?;
            }
        }
        Ok(solved)
    }

    /// Adds the pion's correlator for each mass to a sample.
    pub fn pion(
        &mut self,
        smearing: &Smearing,
        (pion, solves): (&Pion, &Solves),
        key: Key,
        sample: &mut Sample,
    ) -> Result<()> {
        let engine = self.engine.clone();
        let (lattice, extents) = (&engine.lattice, engine.lattice.global);
        let source = |first: usize, site: Site, numbers: &mut [f64]| {
            for (index, vector) in
                (first..).zip(numbers.chunks_mut(VECTOR)).filter(|_| site[TIME] == pion.slice)
            {
                match pion.source {
                    PionSource::Point => vector[2 * index] = f64::from(site[..TIME] == [0; 3]),
                    PionSource::RandomWall => noise::phases(&key, index_of(site, extents), index, vector),
                }
            }
        };
        let (length, local_slice) = (extents[TIME], volume(lattice.local) / lattice.local[TIME]);
        let mut correlators = vec![0.0; solves.masses.len() * length];
        let solved =
            self.solve("pion", smearing, solves, &source, &mut |mass, _, (_, solutions), tools| {
                for (solutions, parity) in solutions.0.iter().zip(Parity::BOTH) {
                    tools.squares.on(parity).read(solutions).write([&mut *tools.density]).go()?;
                    for sites in engine.owned_sites(Some(parity)) {
                        for (&site, square) in
                            sites.iter().zip(engine.read(slice::from_ref(tools.density), &sites)?)
                        {
                            let time = lattice.global_coordinate(TIME, site as usize / local_slice);
                            correlators[mass * length + (time + length - pion.slice) % length] += square;
                        }
                    }
                }
                Ok(())
            })?;
        engine.domain.ranks.sum(&mut correlators)?;
        let points =
            if pion.source == PionSource::Point { 1 } else { solves.vectors * volume(extents) / length };
        correlators.iter_mut().for_each(|sum| *sum /= points as f64);
        let each = correlators.chunks(length).enumerate();
        sample.quantities.extend(each.map(|(mass, values)| Quantity::new("pion", Some(mass), values)));
        sample.solves.extend(solved);
        Ok(())
    }

    /// Adds the condensate for each mass to a sample. The even and the odd sites have equal shares of the
    /// trace, so noise on the even ones is enough.
    pub fn condensate(
        &mut self,
        smearing: &Smearing,
        solves: &Solves,
        key: Key,
        sample: &mut Sample,
    ) -> Result<()> {
        let extents = self.engine.lattice.global;
        let source = |first: usize, site: Site, numbers: &mut [f64]| {
            for (index, vector) in
                (first..).zip(numbers.chunks_mut(VECTOR)).filter(|_| Parity::of(site) == Parity::Even)
            {
                noise::phases(&key, index_of(site, extents), index, vector);
            }
        };
        let mut estimates = vec![Vec::new(); solves.masses.len()];
        let solved = self.solve(
            "condensate",
            smearing,
            solves,
            &source,
            &mut |mass, count, (sources, solutions), tools| {
                for (source, solution) in sources.0[0].iter().zip(&solutions.0[0]).take(count) {
                    estimates[mass].push(
                        2.0 * tools.vectors.dot(Parity::Even, source, solution)? / volume(extents) as f64,
                    );
                }
                Ok(())
            },
        )?;
        for (mut solved, estimates) in solved.into_iter().zip(estimates) {
            let count = estimates.len() as f64;
            let mean = estimates.iter().sum::<f64>() / count;
            let scatter: f64 = estimates.iter().map(|estimate| (estimate - mean).powi(2)).sum();
            solved.noise = (count > 1.0).then(|| (scatter / count / (count - 1.0)).sqrt());
            sample.quantities.push(Quantity::new("condensate", Some(solved.mass), [mean]));
            sample.solves.push(solved);
        }
        Ok(())
    }
}

/// The key of a measurement's noise on the configuration with this identity.
pub fn noise_key(seed: u64, purpose: Purpose, [first, second]: [u32; 2]) -> Key {
    Key::new(seed, purpose, [first, second, 0])
}
