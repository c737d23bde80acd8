//! A rank's particles on the host.

use crate::bonded::{FAMILIES, Family, PARTNERS};
use crate::property::{PROPERTIES, Property};
use crate::space::{Space, axes};
use pentad_core::cuda_struct;

cuda_struct! {
    /// What unwraps a particle's path through the periodic boundaries. Its unwrapped position is `scale × position + offset
    /// + origin`, which a barostat moves no further than it moves the position in the box.
    #[derive(Default)]
    pub struct UnwrappedPath {
        /// What to add to the position to get the displacement from the origin.
        pub offset: [f64; 3],
        /// The unwrapped position from which displacements count.
        pub origin: [f64; 3],
        /// The image flags: the times that it has left the box on the high side, less those on the low side.
        pub image: [i32; 3],
        pub unused: u32,
    }
}

impl UnwrappedPath {
    /// Notes that a coordinate was reduced by so many sides of this length.
    #[inline(always)]
    pub fn record_crossing(&mut self, axis: usize, crossings: i32, length: f64) {
        self.image[axis] = self.image[axis].wrapping_add(crossings);
        self.offset[axis] += f64::from(crossings) * length;
    }
}

cuda_struct! {
    /// All about one particle, as it passes between ranks and to a GPU.
    #[derive(Default)]
    pub struct Particle {
        pub position: [f64; 3],
        /// The position at which the neighbour list was built. With the id it fixes the order of all sums.
        pub reference_position: [f64; 3],
        /// The velocity, without its pending kick.
        pub velocity: [f64; 3],
        pub unwrapped_path: UnwrappedPath,
        /// By [`Property`].
        pub properties: [f64; PROPERTIES],
        /// An upper bound on the distance from the reference position.
        pub path_length: f64,
        /// The place in the order of the file's ids.
        pub id: u32,
        /// The type, from 0.
        pub kind: u32,
    }
}

impl Particle {
    pub fn mass(&self) -> f64 {
        self.properties[Property::Mass as usize]
    }

    /// Wraps the reference position into the box, and shifts the position with it.
    pub fn wrap(&mut self, space: &Space, scale: f64) {
        for axis in 0..3 {
            let offset = self.position[axis] - self.reference_position[axis];
            let before = self.reference_position[axis];
            self.unwrapped_path.record_crossing(
                axis,
                space.wrap(axis, &mut self.reference_position[axis]),
                scale * space.lengths[axis],
            );
            if self.reference_position[axis] != before {
                self.position[axis] = self.reference_position[axis] + offset;
            }
        }
    }

    /// Makes the present position the reference position of the next neighbour list.
    pub fn reset_reference(&mut self) {
        (self.reference_position, self.path_length) = (self.position, 0.0);
    }

    /// Resets the reference position, and wraps the particle into the box.
    pub fn reset_reference_and_wrap(&mut self, space: &Space, scale: f64) {
        self.reset_reference();
        self.wrap(space, scale);
    }

    /// The position with every crossing of the box undone.
    pub fn unwrapped(&self, scale: f64) -> [f64; 3] {
        axes(|a| (scale * self.position[a] + self.unwrapped_path.offset[a]) + self.unwrapped_path.origin[a])
    }

    /// Makes displacements count from the present position.
    pub fn reset_displacement(&mut self, scale: f64) {
        self.unwrapped_path.origin = self.unwrapped(scale);
        self.unwrapped_path.offset = self.position.map(|coordinate| -(scale * coordinate));
    }
}

cuda_struct! {
    /// One particle's part in a bond, an angle or another bonded term, or in an exclusion.
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    pub struct BondedTerm {
        /// The number of its family times [`PLACES`](Self::PLACES), and the particle's place among the members.
        pub role: u32,
        /// The other members, in their order. The last is repeated to fill the array.
        pub others: [u32; PARTNERS],
        /// Its type within the family.
        pub kind: u32,
    }
}

impl BondedTerm {
    /// The places that a particle can have. One in the second half of a term lists the members in reverse.
    pub const PLACES: usize = PARTNERS / 2 + 1;
    pub const BOND: u32 = (Family::Bond as usize * Self::PLACES) as u32;
    /// The pair potential skips the nearest image of the other.
    pub const EXCLUSION: u32 = (FAMILIES * Self::PLACES) as u32;

    /// The part of the member at a place. `member` gives the particle at each.
    pub fn new(family: Family, place: usize, member: impl Fn(usize) -> u32, kind: u32) -> Self {
        let last = family.members() - 1;
        let listed = |at: usize| if 2 * place > last { last - at } else { at };
        let other = |at: usize| member(listed(at + usize::from(at >= listed(place))));
        let role = (family as usize * Self::PLACES + listed(place)) as u32;
        Self { role, others: std::array::from_fn(|at| other(at.min(last - 1))), kind }
    }

    pub fn exclusion(other: u32) -> Self {
        Self { role: Self::EXCLUSION, others: [other; PARTNERS], kind: 0 }
    }

    /// The number of its family, or [`FAMILIES`] for an exclusion.
    #[inline(always)]
    pub fn family(&self) -> usize {
        self.role as usize / Self::PLACES
    }
}

/// The bonded terms of each particle, in ascending order.
#[derive(Clone, Debug, Default)]
pub struct BondedTerms {
    /// Where each particle's bonded terms start, and the last end. It is empty if there are none.
    pub starts: Vec<u32>,
    pub entries: Vec<BondedTerm>,
}

impl BondedTerms {
    /// Builds the table from terms in any order, each with the particle that has it.
    pub fn new(particles: usize, mut terms: Vec<(u32, BondedTerm)>) -> Self {
        if terms.is_empty() {
            return Self::default();
        }
        terms.sort_unstable();
        let mut starts = vec![0; particles + 1];
        terms.iter().for_each(|&(particle, _)| starts[particle as usize + 1] += 1);
        (0..particles).for_each(|particle| starts[particle + 1] += starts[particle]);
        Self { starts, entries: terms.into_iter().map(|(_, term)| term).collect() }
    }

    #[inline(always)]
    pub fn of(&self, particle: u32) -> &[BondedTerm] {
        match self.starts.get(particle as usize..particle as usize + 2) {
            Some(&[start, end]) => &self.entries[start as usize..end as usize],
            _ => &[],
        }
    }

    /// The most terms of each family that a particle has, and the most exclusions.
    pub fn most(&self) -> [usize; FAMILIES + 1] {
        std::array::from_fn(|family| {
            let count = |particle| self.of(particle).iter().filter(|term| term.family() == family).count();
            (0..self.starts.len() as u32).map(count).max().unwrap_or(0)
        })
    }
}

/// Particles in columns, which the CPU engine sorts and steps in place.
///
/// A particle has two indices. Its *local index* is the order in which it was added, and sorting does not change it. A
/// plain `index` is its place in the sorted columns. Local indices below `owned` are the rank's own particles, and the
/// rest are ghosts: copies of other ranks' particles, which exert forces but are not integrated.
#[derive(Clone, Debug, Default)]
pub struct Store {
    pub position: Vec<[f64; 3]>,
    pub reference_position: Vec<[f64; 3]>,
    pub velocity: Vec<[f64; 3]>,
    /// By [`Property`].
    pub properties: [Vec<f64>; PROPERTIES],
    pub id: Vec<u32>,
    pub kind: Vec<u32>,
    pub local_index: Vec<u32>,
    /// Indexed by local index. Only a GPU adds up path lengths.
    pub path_length: Vec<f32>,
    /// Indexed by local index.
    pub unwrapped_path: Vec<UnwrappedPath>,
    /// Indexed by local index. The terms refer to their partners by local index too.
    pub bonded_terms: BondedTerms,
    pub owned: usize,
}

macro_rules! for_columns {
    ($store:ident.$method:ident($($argument:expr)?)) => {
        for_columns!($store.$method($($argument)?): position reference_position velocity id kind local_index path_length unwrapped_path)
    };
    ($store:ident.$method:ident $arguments:tt: $($column:ident)*) => {{
        $($store.$column.$method $arguments;)*
        $store.properties.iter_mut().for_each(|column| column.$method $arguments);
    }};
}

impl Store {
    /// The bytes of a particle without bonded terms.
    pub const BYTES: usize = 3 * 24 + 8 * PROPERTIES + 4 * 4 + size_of::<UnwrappedPath>();

    pub fn len(&self) -> usize {
        self.id.len()
    }

    pub fn capacity(&self) -> usize {
        self.properties[0].capacity()
    }

    pub fn mass(&self) -> &[f64] {
        &self.properties[Property::Mass as usize]
    }

    pub fn reserve(&mut self, more: usize) {
        for_columns!(self.reserve_exact(more));
    }

    /// The same for a store whose size fluctuates, so that it seldom moves.
    pub fn reserve_with_slack(&mut self, more: usize) {
        if self.capacity() < self.len() + more {
            self.reserve(more + self.len() / 4);
        }
    }

    /// Drops the ghosts, and the particles for which `keep` returns `false`. `keep` may change the particle. It is also
    /// passed the old local index, and the new one, which is the new sorted index as well.
    pub fn retain_owned(&mut self, mut keep: impl FnMut(&mut Particle, u32, usize) -> bool) {
        // The columns in local order are first permuted into sorted order, a cycle at a time, so nothing is held twice.
        let former = self.local_index.clone();
        for first in 0..self.len() {
            let (last, mut index) = ((self.unwrapped_path[first], self.path_length[first]), first);
            while self.local_index[index] as usize != index {
                let local_index = std::mem::replace(&mut self.local_index[index], index as u32) as usize;
                (self.unwrapped_path[index], self.path_length[index]) = if local_index == first {
                    last
                } else {
                    (self.unwrapped_path[local_index], self.path_length[local_index])
                };
                index = local_index;
            }
        }
        let owned = std::mem::take(&mut self.owned);
        for (index, &local_index) in
            former.iter().enumerate().filter(|&(_, &local_index)| (local_index as usize) < owned)
        {
            let mut particle = self.get(index);
            if keep(&mut particle, local_index, self.owned) {
                self.put(self.owned, particle);
                self.owned += 1;
            }
        }
        self.truncate(self.owned);
    }

    /// Keeps the first particles, whose local indices must be the first too.
    pub fn truncate(&mut self, kept: usize) {
        for_columns!(self.truncate(kept));
    }

    /// Stores another particle at a sorted index, under the local index that is there.
    pub fn put(&mut self, index: usize, particle: Particle) {
        (self.id[index], self.kind[index]) = (particle.id, particle.kind);
        self.properties.iter_mut().zip(particle.properties).for_each(|(column, value)| column[index] = value);
        self.set(index, &particle);
    }

    pub fn push(&mut self, particle: Particle) {
        self.local_index.push(self.len() as u32);
        self.position.push(particle.position);
        self.reference_position.push(particle.reference_position);
        self.velocity.push(particle.velocity);
        self.properties.iter_mut().zip(particle.properties).for_each(|(column, value)| column.push(value));
        self.id.push(particle.id);
        self.kind.push(particle.kind);
        self.path_length.push(particle.path_length as f32);
        self.unwrapped_path.push(particle.unwrapped_path);
    }

    #[inline]
    pub fn get(&self, index: usize) -> Particle {
        let local_index = self.local_index[index] as usize;
        let (position, reference_position) = (self.position[index], self.reference_position[index]);
        Particle {
            position,
            reference_position,
            velocity: self.velocity[index],
            unwrapped_path: self.unwrapped_path[local_index],
            properties: std::array::from_fn(|column| self.properties[column][index]),
            path_length: self.path_length[local_index].into(),
            id: self.id[index],
            kind: self.kind[index],
        }
    }

    /// Replaces what can change about a particle.
    pub fn set(&mut self, index: usize, particle: &Particle) {
        let local_index = self.local_index[index] as usize;
        (self.position[index], self.reference_position[index]) =
            (particle.position, particle.reference_position);
        self.velocity[index] = particle.velocity;
        (self.unwrapped_path[local_index], self.path_length[local_index]) =
            (particle.unwrapped_path, particle.path_length as f32);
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
        (self.local_index[index] as usize) < self.owned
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
    fn retain_owned_keeps_each_unwrapped_path_with_its_particle() {
        let mut store = Store { owned: 6, ..Store::default() };
        for id in 0..8 {
            let unwrapped_path = UnwrappedPath { image: [id as i32; 3], ..UnwrappedPath::default() };
            store.push(Particle { id, unwrapped_path, path_length: id.into(), ..Particle::default() });
        }
        // As after a sort, with cycles of length one, two and five.
        store.local_index = vec![3, 1, 6, 7, 0, 4, 2, 5];
        store.id.clone_from(&store.local_index);
        store.retain_owned(|_, local_index, _| local_index != 4);
        assert_eq!((&store.id[..], store.owned), (&[3, 1, 0, 2, 5][..], 5));
        for Particle { id, unwrapped_path, path_length, .. } in (0..5).map(|index| store.get(index)) {
            assert_eq!((unwrapped_path.image, path_length), ([id as i32; 3], id.into()));
        }
    }
}
