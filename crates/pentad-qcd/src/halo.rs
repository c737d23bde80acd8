//! Which sites the ranks send to each other.

use crate::lattice::{Lattice, Parity, Site, index_of, site_at, volume};

/// The furthest that the staggered operator hops.
const HOP: usize = 3;

/// What one rank exchanges with another, as its own local numbers.
#[derive(Debug)]
pub struct HaloRegion {
    /// The other rank, which is this one where a margin wraps round onto its own sites.
    pub rank: usize,
    /// Owned sites that lie in the other's margins.
    pub send: Vec<u32>,
    /// Sites of the margins that the other owns.
    pub receive: Vec<u32>,
}

/// Those for fields on even sites, on odd sites, and on all.
pub type HaloRegions = [Vec<HaloRegion>; 3];

/// The halo regions that fill all of the margins or, given a parity, its sites that a hop can reach.
pub fn regions(lattice: &Lattice, ranks: usize, parity: Option<Parity>) -> Vec<HaloRegion> {
    let region = |rank| {
        let other = lattice.of_rank(rank);
        let send = borrowed(&other, lattice, parity).map(|[_, own]| own).collect();
        HaloRegion { rank, send, receive: borrowed(lattice, &other, parity).map(|[own, _]| own).collect() }
    };
    let all = (0..ranks).filter(|_| lattice.is_split()).map(region);
    all.filter(|region| !region.send.is_empty() || !region.receive.is_empty()).collect()
}

/// The sites in the margins of `user` that `owner` owns, by their local numbers in the two.
fn borrowed<'a>(
    user: &'a Lattice,
    owner: &'a Lattice,
    parity: Option<Parity>,
) -> impl Iterator<Item = [u32; 2]> + 'a {
    let shared: [Vec<[usize; 2]>; 4] = [0, 1, 2, 3].map(|axis| {
        let pair = |local| Some([local, owner.local_coordinate(axis, user.global_coordinate(axis, local))?]);
        (0..user.local[axis]).filter_map(pair).collect()
    });
    let size = shared.each_ref().map(Vec::len);
    (0..volume(size)).filter_map(move |index| {
        let place = site_at(index, size);
        let [used, owned]: [Site; 2] =
            [0, 1].map(|side| [0, 1, 2, 3].map(|axis| shared[axis][place[axis]][side]));
        let depths = [0, 1, 2, 3].map(|axis| {
            let inside = user.owned(axis);
            inside.start.saturating_sub(used[axis]) + (used[axis] + 1).saturating_sub(inside.end)
        });
        let depth: usize = depths.iter().sum();
        let is_needed =
            parity.is_none_or(|parity| Parity::of(used) == parity && depth <= HOP && depths.contains(&depth));
        (depth > 0 && is_needed)
            .then(|| [index_of(used, user.local) as u32, index_of(owned, owner.local) as u32])
    })
}
