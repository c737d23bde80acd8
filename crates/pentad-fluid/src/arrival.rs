//! What arrives at one cell under all the rules of its links, as plainly as it can be written. The engines do not use it.

use crate::collision::moments;
use crate::engine::Problem;
use crate::lattice::{C, MOST, directions, opposite};
use crate::rules::{conserving, curved, dragged, moving, raised, wall_velocity};
use pentad_core::number::{Float, Storage};

/// The populations that a fluid cell is about to collide, in a step with this row of the timeline and this force.
/// `sent(cell, q)` is what the step before left.
pub fn arriving<S: Storage>(
    problem: &Problem,
    cell: [usize; 3],
    timed: &[S::Float],
    force: [S::Float; 3],
    sent: impl Fn([usize; 3], usize) -> S::Float,
) -> [S::Float; MOST] {
    let (geometry, lattice) = (&problem.geometry, problem.lattice());
    let (edge, rounded) =
        (geometry.pattern([cell[1], cell[2]]).edge(cell[0]), |value| S::narrow(value).widen());
    let (mut own, mut f) = ([S::Float::default(); MOST], [S::Float::default(); MOST]);
    for q in 0..lattice.velocities() {
        (own[q], f[q]) = (sent(cell, q), sent(geometry.neighbour(cell, C[opposite(q)]), q));
    }
    directions(edge.map_or(0, |edge| edge.cut)).for_each(|q| f[q] = own[opposite(q)]);
    let Some(record) = edge.and_then(|edge| edge.record).map(|record| &geometry.records[record as usize])
    else {
        return f;
    };
    let raise = |f: &mut [S::Float; MOST], density| {
        directions(record.open).for_each(|q| f[q] = rounded(raised(lattice, q, f[q], density)));
    };
    for q in directions(record.open | record.reflected) {
        let source = geometry.neighbour(cell, record.step(q).map(|step| -step));
        f[q] = sent(source, record.sent_as(q));
    }
    record.links(record.added).for_each(|(q, number)| f[q] = rounded(f[q] + S::Float::from_f64(number)));
    record.links(record.timed).for_each(|(q, entry)| f[q] = rounded(f[q] + timed[entry as usize]));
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
    f
}
