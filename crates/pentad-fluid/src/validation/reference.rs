//! One step, as plainly as it can be written. It shares only the formulas and the geometry with the engines.

use crate::arrival::arriving;
use crate::collision::{sheared, unit};
use crate::engine::Problem;
use crate::geometry::timeline::{self, uniform_force};
use crate::noise::fluctuate;
use crate::sponge::{absorbed, stronger};
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};

/// The populations of state `step`, from those of the state before.
pub fn step<S: Storage>(problem: &Problem, step: u64, old: &[S]) -> Vec<S> {
    let (case, geometry, lattice) = (&problem.case, &problem.geometry, problem.lattice());
    let ([nx, ny, _], velocities) = (geometry.size, lattice.velocities());
    let (constants, is_forced) = (case.collision_constants(), case.is_forced());
    let viscosities: Vec<S::Float> = case.rheology.as_ref().map_or(Vec::new(), |it| it.table());
    let place = |[x, y, z]: [usize; 3]| ((z * ny + y) * nx + x) * velocities;
    let rounded = |value: S::Float| S::narrow(value).widen();
    let entries = geometry.timeline.groups.iter().flat_map(|group| {
        let entry = |index: usize| group.fields.each_ref().map(|field| field[index]);
        (0..group.fields[0].len())
            .map(move |index| timeline::value(case, group.source, entry(index), step as f64))
    });
    let timed: Vec<S::Float> = entries.map(Float::from_f64).collect();

    let (mut new, whole) = (vec![S::default(); old.len()], Region::whole(geometry.size));
    let mut force = uniform_force(case, unit::<S>(), step).map(|component| vec![component; nx]);
    for [y, z] in (0..whole.rows()).map(|row| whole.row(row)) {
        if case.forcing().is_field() {
            (0..3).for_each(|axis| problem.force_row::<S>(step, [y, z], axis, &mut force[axis]));
        }
        let pattern = geometry.pattern([y, z]);
        for x in pattern.fluid_in(0..nx).flatten() {
            let (cell, force) = ([x, y, z], [0, 1, 2].map(|axis| force[axis][x]));
            let mut f = arriving::<S>(problem, cell, &timed, force, |cell, q| old[place(cell) + q].widen());
            match case.sheared_magic() {
                Some(magic) => sheared::collide(
                    lattice,
                    unit::<S>(),
                    Float::from_f64(magic),
                    &viscosities[..],
                    force,
                    &mut f,
                ),
                None => case.collision.collide(
                    lattice,
                    unit::<S>(),
                    &constants,
                    is_forced.then_some(force),
                    &mut f,
                ),
            }
            if let Some(sponge) = case.sponge {
                let [x, y, z] =
                    [0, 1, 2].map(|axis| sponge.share(axis, S::Float::from_f64(cell[axis] as f64)));
                let (share, stream) = (stronger(x, stronger(y, z)), sponge.stream(lattice, unit::<S>()));
                (0..velocities)
                    .filter(|_| share.to_f64() > 0.0)
                    .for_each(|q| f[q] = absorbed(share, Float::from_f64(stream[q]), rounded(f[q])));
            }
            if let Some((noise, place)) = case.noise.zip(geometry.step) {
                let random = noise.numbers(cell, [timed[place], timed[place + 1]]);
                f = f.map(rounded);
                fluctuate(
                    lattice,
                    unit::<S>(),
                    &noise.amplitudes(lattice, case.rates, unit::<S>()),
                    &random,
                    &mut f,
                );
            }
            new[place(cell)..][..velocities]
                .iter_mut()
                .zip(f)
                .for_each(|(new, value)| *new = S::narrow(value));
        }
    }
    new
}
