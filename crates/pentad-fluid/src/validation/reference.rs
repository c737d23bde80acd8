//! One step, as plainly as it can be written. It shares only the formulas and the geometry with the engines.

use crate::collision::{moments, unit};
use crate::engine::Problem;
use crate::geometry::timeline::{self, uniform_force};
use crate::lattice::{C, MOST, directions, opposite};
use crate::noise::fluctuate;
use crate::rules::{conserving, curved, dragged, moving, raised, wall_velocity};
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};

/// The populations of state `step`, from those of the state before.
pub fn step<S: Storage>(problem: &Problem, step: u64, old: &[S]) -> Vec<S> {
    let (case, geometry, lattice) = (&problem.case, &problem.geometry, problem.lattice());
    let ([nx, ny, _], velocities) = (geometry.size, lattice.velocities());
    let (constants, is_forced) = (case.collision_constants(), case.is_forced());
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
            let (cell, edge) = ([x, y, z], pattern.edge(x));
            let (mut own, mut f) = ([S::Float::default(); MOST], [S::Float::default(); MOST]);
            for q in 0..velocities {
                own[q] = old[place(cell) + q].widen();
                f[q] = old[place(geometry.neighbour(cell, C[opposite(q)])) + q].widen();
            }
            directions(edge.map_or(0, |edge| edge.cut)).for_each(|q| f[q] = own[opposite(q)]);
            let force = [0, 1, 2].map(|axis| force[axis][x]);
            if let Some(record) =
                edge.and_then(|edge| edge.record).map(|record| &geometry.records[record as usize])
            {
                let raise = |f: &mut [S::Float; MOST], density| {
                    directions(record.open).for_each(|q| f[q] = rounded(raised(lattice, q, f[q], density)));
                };
                for q in directions(record.open | record.reflected) {
                    let source = geometry.neighbour(cell, record.step(q).map(|step| -step));
                    f[q] = old[place(source) + record.sent_as(q)].widen();
                }
                record
                    .links(record.added)
                    .for_each(|(q, number)| f[q] = rounded(f[q] + S::Float::from_f64(number)));
                record
                    .links(record.timed)
                    .for_each(|(q, entry)| f[q] = rounded(f[q] + timed[entry as usize]));
                raise(&mut f, -moments(lattice, &own).0);
                for (q, coefficient) in record.links(record.curved) {
                    f[q] = rounded(curved(Float::from_f64(coefficient), f[q], own[q], f[opposite(q)]));
                    f[0] = rounded(conserving(f[0], own[opposite(q)], f[q]));
                }
                for body in &record.moving {
                    let twist = std::array::from_fn(|part| timed[body.place as usize + part]);
                    for q in directions(body.links) {
                        let mass = dragged(lattice, q, wall_velocity(twist, body.arm()));
                        let back = rounded(moving(record.coefficient(q), f[q], mass));
                        (f[0], f[q]) = (rounded(conserving(f[0], f[q] + mass, back)), back);
                    }
                }
                if let Some((face, gain)) = problem.absorber::<S::Float>(record) {
                    let gain = geometry.switch.map_or(gain, |place| gain * timed[place]);
                    let density = face.density(lattice, gain, face.wave(lattice, &own), &f, force);
                    raise(&mut f, density);
                }
            }
            case.collision.collide(lattice, unit::<S>(), &constants, is_forced.then_some(force), &mut f);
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
