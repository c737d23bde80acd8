//! The box as the engines see it, and the bins in which they look for neighbours.
//!
//! Coordinates start at the box's lowest corner. Under a barostat they keep the size that the box had when
//! it was loaded, and a scale factor turns them into lengths.

use pentad_core::cuda_struct;
use rayon::slice::ParallelSliceMut;

/// The bits that a fixed-point coordinate has below [`Range::resolved`].
const FRACTION_BITS: i32 = 25;

/// Slack for the roundings in a search, as a fraction of the list cutoff.
pub const MARGIN: f64 = 1e-5;

/// How far apart particles matter.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    /// No pair that is further apart interacts.
    pub cutoff: f64,
    /// What a neighbour list takes in beyond the cutoff.
    pub skin: f64,
    /// The length that sets the resolution of `f32` coordinates, which is 2⁻²⁵ of it or finer. Differences of
    /// up to 32 such lengths can be told.
    pub resolved: f64,
}

/// An orthorhombic box. In two dimensions z has walls and every z is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Space {
    pub dimensions: usize,
    pub lengths: [f64; 3],
    pub periodic: [bool; 3],
    /// The cutoff of the neighbour list: the potentials' cutoff plus the skin.
    pub list_cutoff: f64,
    /// Half the skin, which is how far a particle may move before the list could miss a pair.
    pub half_skin: f64,
    /// The length that differences are reduced by. Between walls it is too long ever to apply.
    pub period: [f64; 3],
    /// A period has 2 to this power fixed-point units, and at least 2³². The low 32 bits of a difference are
    /// then those of the nearest image.
    pub bits: [i32; 3],
    /// The length of a fixed-point unit.
    pub unit: [f64; 3],
    /// The images on each side of the nearest that can lie within the cutoff.
    pub images: [i32; 3],
}

impl Space {
    pub fn new(dimensions: usize, lengths: [f64; 3], periodic: [bool; 3], range: Range) -> Self {
        let list_cutoff = range.cutoff + range.skin;
        let period = axes(|a| if periodic[a] { lengths[a] } else { 4.0 * lengths[a].max(list_cutoff) });
        let bits = axes(|a| ((period[a] / range.resolved).log2().ceil() as i32 + FRACTION_BITS).max(32));
        let images = axes(|a| ((range.cutoff / period[a] - 0.5).ceil() as i32).max(0));
        let unit = axes(|a| period[a] / 2f64.powi(bits[a]));
        Self {
            dimensions,
            lengths,
            periodic,
            list_cutoff,
            half_skin: range.skin / 2.0,
            period,
            bits,
            unit,
            images,
        }
    }

    /// The same box with lists that have the same skin beyond a share of the cutoff.
    pub fn shortened(&self, share: f64) -> Self {
        let skin = 2.0 * self.half_skin;
        Self { list_cutoff: share * (self.list_cutoff - skin) + skin, ..*self }
    }

    pub fn volume(&self) -> f64 {
        self.lengths[..self.dimensions].iter().product()
    }

    /// The volume within the list cutoff of a particle.
    pub fn neighbourhood(&self) -> f64 {
        ball(self.dimensions, self.list_cutoff)
    }

    /// Whether a particle can meet several images of another.
    pub fn is_small(&self) -> bool {
        self.images != [0; 3]
    }

    /// The offset of every image that can matter from the nearest, in periods.
    pub fn offsets(&self) -> impl Iterator<Item = [i32; 3]> + use<> {
        let [x, y, z] = self.images;
        (-z..=z).flat_map(move |k| (-y..=y).flat_map(move |j| (-x..=x).map(move |i| [i, j, k])))
    }

    /// `a − b`, for the nearest image.
    #[inline(always)]
    pub fn separation(&self, a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
        axes(|axis| {
            let (difference, period) = (a[axis] - b[axis], self.period[axis]);
            if difference.abs() <= 0.5 * period {
                return difference;
            }
            difference - period * (difference / period).round_ties_even()
        })
    }

    /// Brings a coordinate into the box, and gives the lengths that were taken off.
    #[inline(always)]
    pub fn wrap(&self, axis: usize, coordinate: &mut f64) -> i32 {
        let length = self.lengths[axis];
        if !self.periodic[axis] || (0.0..length).contains(coordinate) {
            return 0;
        }
        let crossings = (*coordinate / length).floor();
        let inside = *coordinate - crossings * length;
        // Either edge can be reached by rounding alone.
        *coordinate = if inside < length { inside.max(0.0) } else { 0.0 };
        crossings as i32 + i32::from(inside >= length)
    }
}

#[inline(always)]
pub fn axes<T>(mut value: impl FnMut(usize) -> T) -> [T; 3] {
    [value(0), value(1), value(2)]
}

/// The volume within a radius.
pub fn ball(dimensions: usize, radius: f64) -> f64 {
    std::f64::consts::PI * radius.powi(dimensions as i32) * if dimensions == 3 { 4.0 / 3.0 } else { 1.0 }
}

cuda_struct! {
    /// Pencils along x that are as wide as the list cutoff, cut into finer bins.
    ///
    /// Where bins would far outnumber particles, they are cubes that share a hash table, so that memory and time do
    /// not depend on the volume.
    #[derive(PartialEq)]
    pub struct Grid {
        /// Bins in a unit of length.
        pub density: [f64; 3],
        /// The list cutoff with its margin.
        pub list_cutoff: f64,
        pub bins: [i32; 3],
        pub periodic: [u32; 3],
        /// The bins in all, or the size of the hash table.
        pub slots: u32,
        pub hashed: u32,
    }
}

/// Consecutive slots in which neighbours may lie.
pub struct Run {
    pub first: u32,
    pub end: u32,
    /// In a hash table: the bin that is meant, since others may share its slot.
    pub bin: [i32; 3],
}

impl Grid {
    /// The most bins for each particle before they are hashed.
    pub const BINS_PER_PARTICLE: f64 = 12.0;

    /// A grid for so many particles, with at most `fine` bins to the list cutoff along x.
    pub fn new(space: &Space, particles: usize, fine: u32) -> Self {
        let list_cutoff = space.list_cutoff * (1.0 + MARGIN);
        let mut bins = axes(|axis| match (space.lengths[axis] / list_cutoff).floor() {
            // A stencil of three would meet a bin twice.
            few if axis >= space.dimensions || (few < 3.0 && space.periodic[axis]) => 1.0,
            bins => bins.max(1.0),
        });
        let budget = (Self::BINS_PER_PARTICLE * particles as f64 + 4096.0).min(f64::from(1 << 30));
        let hashed = bins.iter().product::<f64>() > budget;
        if !hashed && bins[0] > 1.0 {
            let wanted = (f64::from(fine) * space.lengths[0] / list_cutoff).floor();
            bins[0] = wanted.min((budget / (bins[1] * bins[2])).floor());
        }
        let table = (2 * particles).next_power_of_two().clamp(4096, 1 << 30) as u32;
        Self {
            density: axes(|axis| bins[axis] / space.lengths[axis]),
            list_cutoff,
            bins: bins.map(|bins| bins as i32),
            periodic: space.periodic.map(u32::from),
            slots: if hashed { table } else { bins.iter().product::<f64>() as u32 },
            hashed: hashed.into(),
        }
    }

    /// The bin of a position in the box.
    #[inline(always)]
    pub fn bin(&self, position: [f64; 3]) -> [i32; 3] {
        axes(|axis| ((position[axis] * self.density[axis]) as i32).clamp(0, self.bins[axis] - 1))
    }

    /// Where a bin's particles are kept. The hash keeps blocks of 4³ bins together.
    #[inline(always)]
    pub fn slot(&self, bin: [i32; 3]) -> u32 {
        let [x, y, z] = bin.map(i32::cast_unsigned);
        if self.hashed == 0 {
            return (z * self.bins[1] as u32 + y) * self.bins[0] as u32 + x;
        }
        let block = (x >> 2).wrapping_mul(0x9e37_79b1)
            ^ (y >> 2).wrapping_mul(0x85eb_ca77)
            ^ (z >> 2).wrapping_mul(0xc2b2_ae3d);
        let mixed = (block ^ block >> 15).wrapping_mul(0x2c1b_3c6d);
        (mixed ^ mixed >> 13).wrapping_add(x & 3 | (y & 3) << 2 | (z & 3) << 4) & (self.slots - 1)
    }

    /// The bin at an offset of up to one from another along an axis, if there is one.
    #[inline(always)]
    fn beside(&self, axis: usize, bin: i32, offset: i32) -> Option<i32> {
        let (next, bins) = (bin + offset, self.bins[axis]);
        if (0..bins).contains(&next) {
            Some(next)
        } else {
            (bins > 1 && self.periodic[axis] == 1).then_some(next - offset * bins)
        }
    }

    /// Replaces `runs` by those that hold, once each, every particle within the list cutoff of a stretch along x of the
    /// pencil that a bin lies in.
    #[inline(always)]
    pub fn runs(&self, bin: [i32; 3], [from, to]: [f64; 2], runs: &mut Vec<Run>) {
        runs.clear();
        let bins = self.bins[0];
        let mut low = ((from - self.list_cutoff) * self.density[0]).floor() as i32;
        let mut high = ((to + self.list_cutoff) * self.density[0]).floor() as i32;
        if self.periodic[0] == 0 || bins == 1 {
            (low, high) = (low.clamp(0, bins - 1), high.clamp(0, bins - 1));
        }
        high = high.min(low + bins - 1);
        for z in (-1..=1).filter_map(|offset| self.beside(2, bin[2], offset)) {
            for y in (-1..=1).filter_map(|offset| self.beside(1, bin[1], offset)) {
                let mut x = low;
                while x <= high {
                    let turn = if x < 0 { -bins } else { bins * i32::from(x >= bins) };
                    let last = if self.hashed == 1 { x } else { high.min(turn + bins - 1) };
                    let bin = [x - turn, y, z];
                    let first = self.slot(bin);
                    runs.push(Run { first, end: first + (last - x + 1) as u32, bin });
                    x = last + 1;
                }
            }
        }
    }

    /// Sorts by slot. `order` gets the indices, and `starts` the place in it of each slot and of the end.
    pub fn sort(&self, slots: &[u32], starts: &mut Vec<u32>, order: &mut Vec<u32>) {
        starts.clear();
        starts.resize(self.slots as usize + 1, 0);
        order.resize(slots.len(), 0);
        slots.iter().for_each(|&slot| starts[slot as usize] += 1);
        let mut total = 0;
        for start in starts.iter_mut() {
            total += *start;
            *start = total;
        }
        for (index, &slot) in slots.iter().enumerate().rev() {
            starts[slot as usize] -= 1;
            order[starts[slot as usize] as usize] = index as u32;
        }
    }
}

/// The density that a particle finds around itself, on average. For a droplet it is the liquid's.
pub fn local_density(space: &Space, positions: impl ExactSizeIterator<Item = [f64; 3]>) -> f64 {
    let (count, grid) = (positions.len() as f64, Grid::new(space, positions.len(), 1));
    let mut bins: Vec<_> = positions
        .map(|mut position| {
            (0..3).for_each(|axis| _ = space.wrap(axis, &mut position[axis]));
            grid.bin(position)
        })
        .collect();
    bins.par_sort_unstable();
    let pairs: f64 = bins.chunk_by(PartialEq::eq).map(|bin| (bin.len() * (bin.len() - 1)) as f64).sum();
    (pairs / count.max(1.0) * grid.density[..space.dimensions].iter().product::<f64>())
        .max(count / space.volume())
}
