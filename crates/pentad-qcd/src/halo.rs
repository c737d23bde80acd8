//! Which sites the ranks send to each other.

use crate::lattice::{Lattice, Parity, Site, index_of, site_at, volume};
use pentad_core::Result;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::halo::{HaloExchange, Message};

/// The furthest that the staggered operator hops.
const HOP: usize = 3;

/// The local numbers of some sites, on the device.
pub type Sites = DeviceArray<u32>;

/// What fills all of the margins or, given a parity, its sites that a hop can reach.
pub struct Halos {
    /// The messages between this rank and the others.
    pub exchange: HaloExchange<Sites>,
    /// Where a margin wraps round onto the rank's own sites, those and the margin's.
    pub wrapped: Option<[Sites; 2]>,
}

impl Halos {
    pub fn new(domain: &Domain, lattice: &Lattice, parity: Option<Parity>) -> Result<Self> {
        let (mut sent, mut received, mut wrapped) = (Vec::new(), Vec::new(), None);
        for (rank, lists) in regions(lattice, parity) {
            let [owned, margin] = lists.map(|sites| {
                let mut part = Sites::zeros(&domain.backend, sites.len())?;
                part.write(0, &sites).map(|()| Message { rank, len: sites.len(), part })
            });
            if rank == domain.ranks.rank() {
                wrapped = Some([owned?.part, margin?.part]);
            } else {
                sent.push(owned?);
                received.push(margin?);
            }
        }
        Ok(Self { exchange: HaloExchange::new(domain, sent, received), wrapped })
    }
}

/// Each rank that a box shares sites with: the owned sites in that rank's margins, and the margins' sites that it owns.
pub fn regions(lattice: &Lattice, parity: Option<Parity>) -> impl Iterator<Item = (usize, [Vec<u32>; 2])> {
    let region = move |rank| {
        let other = Lattice::new(lattice.global, lattice.parts, rank);
        let sent: Vec<_> = borrowed(&other, lattice, parity).map(|[_, own]| own).collect();
        (rank, [sent, borrowed(lattice, &other, parity).map(|[own, _]| own).collect()])
    };
    let all = (0..lattice.parts.size()).filter(|_| lattice.is_split()).map(region);
    all.filter(|(_, lists)| lists.iter().any(|sites| !sites.is_empty()))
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
