//! A rank's particles on the host.

use crate::space::{Space, axes};
use bytemuck::{Pod, Zeroable};

/// Where a particle has been. Its unwrapped position is `scale × position + travel + origin`, which a
/// barostat moves no further than it moves the position in the box.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Journey {
    /// What to add to the position to get the displacement from the origin.
    pub travel: [f64; 3],
    /// The unwrapped position from which displacements count.
    pub origin: [f64; 3],
    /// The times that it has left the box on the high side, less those on the low side.
    pub image: [i32; 3],
    pub unused: u32,
}

impl Journey {
    /// Notes that a coordinate was reduced by so many sides of this length.
    #[inline(always)]
    pub fn cross(&mut self, axis: usize, turns: i32, length: f64) {
        self.image[axis] = self.image[axis].wrapping_add(turns);
        self.travel[axis] += f64::from(turns) * length;
    }
}

/// All about one particle, as it passes between ranks and to a GPU. It mirrors `Particle` in `transfer.cu`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Particle {
    pub position: [f64; 3],
    /// The position at which the neighbour list was built. With the id it fixes the order of all sums.
    pub anchor: [f64; 3],
    /// The velocity, without the kick that it is owed.
    pub velocity: [f64; 3],
    pub journey: Journey,
    /// The mass in units of energy × (time/length)².
    pub mass: f64,
    /// At least the distance from the anchor.
    pub path: f64,
    /// The place in the order of the file's ids.
    pub id: u32,
    /// The type, from 0.
    pub kind: u32,
}

impl Particle {
    /// Brings the anchor into the box, and the position with it.
    pub fn wrap(&mut self, space: &Space, scale: f64) {
        for axis in 0..3 {
            let offset = self.position[axis] - self.anchor[axis];
            let before = self.anchor[axis];
            self.journey.cross(axis, space.wrap(axis, &mut self.anchor[axis]), scale * space.lengths[axis]);
            if self.anchor[axis] != before {
                self.position[axis] = self.anchor[axis] + offset;
            }
        }
    }

    /// Makes the next list start from the present position.
    pub fn drop_anchor(&mut self) {
        (self.anchor, self.path) = (self.position, 0.0);
    }

    /// The same, within the box.
    pub fn renew_anchor(&mut self, space: &Space, scale: f64) {
        self.drop_anchor();
        self.wrap(space, scale);
    }

    /// The position with every crossing of the box undone.
    pub fn unwrapped(&self, scale: f64) -> [f64; 3] {
        axes(|a| (scale * self.position[a] + self.journey.travel[a]) + self.journey.origin[a])
    }

    /// Makes displacements count from the present position.
    pub fn set_out(&mut self, scale: f64) {
        self.journey.origin = self.unwrapped(scale);
        self.journey.travel = self.position.map(|coordinate| -(scale * coordinate));
    }
}

/// What ties one particle to one or two others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Link {
    /// One of the constants.
    pub role: u32,
    /// The others. A bond and an exclusion name theirs twice.
    pub others: [u32; 2],
    /// The type of the bond or the angle.
    pub kind: u32,
}

impl Link {
    pub const BOND: u32 = 0;
    /// The others are the vertex and the far end of an angle.
    pub const END: u32 = 1;
    /// The others are the ends of an angle.
    pub const VERTEX: u32 = 2;
    /// The pair potential skips the nearest image of the other.
    pub const EXCLUSION: u32 = 3;
}

/// The links of each particle, in ascending order.
#[derive(Clone, Debug, Default)]
pub struct Links {
    /// Where each particle's links start, and the last end. It is empty if there are none.
    pub starts: Vec<u32>,
    pub links: Vec<Link>,
}

impl Links {
    /// From links in any order, each with the particle that has it.
    pub fn new(particles: usize, mut links: Vec<(u32, Link)>) -> Self {
        if links.is_empty() {
            return Self::default();
        }
        links.sort_unstable();
        let mut starts = vec![0; particles + 1];
        links.iter().for_each(|&(particle, _)| starts[particle as usize + 1] += 1);
        (0..particles).for_each(|particle| starts[particle + 1] += starts[particle]);
        Self { starts, links: links.into_iter().map(|(_, link)| link).collect() }
    }

    #[inline(always)]
    pub fn of(&self, particle: u32) -> &[Link] {
        match self.starts.get(particle as usize..particle as usize + 2) {
            Some(&[start, end]) => &self.links[start as usize..end as usize],
            _ => &[],
        }
    }

    /// The most links in these roles that a particle has.
    pub fn most(&self, roles: &[u32]) -> usize {
        let count = |particle| self.of(particle).iter().filter(|link| roles.contains(&link.role)).count();
        (0..self.starts.len() as u32).map(count).max().unwrap_or(0)
    }
}

/// Particles in columns, which the CPU engine sorts and steps in place.
///
/// A particle's *home* is the place at which it was pushed. Homes below `owned` are the rank's own particles,
/// and the rest are ghosts: copies of other ranks', which act but do not move.
#[derive(Clone, Debug, Default)]
pub struct Store {
    pub position: Vec<[f64; 3]>,
    pub anchor: Vec<[f64; 3]>,
    pub velocity: Vec<[f64; 3]>,
    pub mass: Vec<f64>,
    pub id: Vec<u32>,
    pub kind: Vec<u32>,
    pub home: Vec<u32>,
    /// By home. Only a GPU adds up paths.
    pub path: Vec<f32>,
    /// By home.
    pub journey: Vec<Journey>,
    /// By home, and naming homes.
    pub links: Links,
    pub owned: usize,
}

macro_rules! for_columns {
    ($store:ident.$method:ident($($argument:expr)?)) => {
        for_columns!($store.$method($($argument)?): position anchor velocity mass id kind home path journey)
    };
    ($store:ident.$method:ident $arguments:tt: $($column:ident)*) => {{ $($store.$column.$method $arguments;)* }};
}

impl Store {
    /// The bytes of a particle without links.
    pub const BYTES: usize = 3 * 24 + 8 + 4 * 4 + size_of::<Journey>();

    pub fn len(&self) -> usize {
        self.id.len()
    }

    pub fn capacity(&self) -> usize {
        self.mass.capacity()
    }

    pub fn reserve(&mut self, more: usize) {
        for_columns!(self.reserve_exact(more));
    }

    /// The same for a store whose size wavers, so that it seldom moves.
    pub fn make_room(&mut self, more: usize) {
        if self.capacity() < self.len() + more {
            self.reserve(more + self.len() / 4);
        }
    }

    /// Drops the ghosts, and the particles that `keep` refuses. It may change a particle, and is told the home
    /// that it had, and the index and home that it would get.
    pub fn sift(&mut self, mut keep: impl FnMut(&mut Particle, u32, usize) -> bool) {
        // What goes by home first moves to its particle's index, a cycle at a time, so nothing is held twice.
        let former = self.home.clone();
        for first in 0..self.len() {
            let (last, mut index) = ((self.journey[first], self.path[first]), first);
            while self.home[index] as usize != index {
                let home = std::mem::replace(&mut self.home[index], index as u32) as usize;
                (self.journey[index], self.path[index]) =
                    if home == first { last } else { (self.journey[home], self.path[home]) };
                index = home;
            }
        }
        let owned = std::mem::take(&mut self.owned);
        for (index, &home) in former.iter().enumerate().filter(|&(_, &home)| (home as usize) < owned) {
            let mut particle = self.get(index);
            if keep(&mut particle, home, self.owned) {
                self.put(self.owned, particle);
                self.owned += 1;
            }
        }
        self.truncate(self.owned);
    }

    /// Keeps the first particles, whose homes must be the first too.
    pub fn truncate(&mut self, kept: usize) {
        for_columns!(self.truncate(kept));
    }

    /// Gives an index and its home to another particle.
    pub fn put(&mut self, index: usize, particle: Particle) {
        (self.mass[index], self.id[index], self.kind[index]) = (particle.mass, particle.id, particle.kind);
        self.set(index, &particle);
    }

    pub fn push(&mut self, particle: Particle) {
        self.home.push(self.len() as u32);
        self.position.push(particle.position);
        self.anchor.push(particle.anchor);
        self.velocity.push(particle.velocity);
        self.mass.push(particle.mass);
        self.id.push(particle.id);
        self.kind.push(particle.kind);
        self.path.push(particle.path as f32);
        self.journey.push(particle.journey);
    }

    pub fn get(&self, index: usize) -> Particle {
        let home = self.home[index] as usize;
        let (position, anchor) = (self.position[index], self.anchor[index]);
        Particle {
            position,
            anchor,
            velocity: self.velocity[index],
            journey: self.journey[home],
            mass: self.mass[index],
            path: self.path[home].into(),
            id: self.id[index],
            kind: self.kind[index],
        }
    }

    /// Replaces what can change about a particle.
    pub fn set(&mut self, index: usize, particle: &Particle) {
        let home = self.home[index] as usize;
        (self.position[index], self.anchor[index]) = (particle.position, particle.anchor);
        self.velocity[index] = particle.velocity;
        (self.journey[home], self.path[home]) = (particle.journey, particle.path as f32);
    }

    /// Changes every particle.
    pub fn update(&mut self, mut change: impl FnMut(&mut Particle)) {
        for index in 0..self.len() {
            let mut particle = self.get(index);
            change(&mut particle);
            self.set(index, &particle);
        }
    }

    pub fn is_owned(&self, index: usize) -> bool {
        (self.home[index] as usize) < self.owned
    }

    /// The indices of the rank's own particles.
    pub fn own(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&index| self.is_owned(index))
    }

    /// The same in the order of the ids.
    pub fn in_order(&self) -> Vec<u32> {
        let mut order: Vec<u32> = self.own().map(|index| index as u32).collect();
        order.sort_unstable_by_key(|&index| self.id[index as usize]);
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sifting_keeps_each_journey_with_its_particle() {
        let mut store = Store { owned: 6, ..Store::default() };
        for id in 0..8 {
            let journey = Journey { image: [id as i32; 3], ..Journey::default() };
            store.push(Particle { id, journey, path: id.into(), ..Particle::default() });
        }
        // As after a sort, with cycles of one, two and five homes.
        store.home = vec![3, 1, 6, 7, 0, 4, 2, 5];
        store.id.clone_from(&store.home);
        store.sift(|_, home, _| home != 4);
        assert_eq!((&store.id[..], store.owned), (&[3, 1, 0, 2, 5][..], 5));
        for Particle { id, journey, path, .. } in (0..5).map(|index| store.get(index)) {
            assert_eq!((journey.image, path), ([id as i32; 3], id.into()));
        }
    }
}
