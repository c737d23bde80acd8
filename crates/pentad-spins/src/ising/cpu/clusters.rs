//! Swendsen and Wang's update and Wolff's, on a copy of the spins with a byte for each.
//!
//! Sites are numbered x + (side along x) (y + (side along y) z). In Swendsen and Wang's update, a site's
//! call 0 gives the numbers of its bonds along x, y and z and, for a cluster's lowest site, its coin.

use super::rows::System;
use super::tile::lanes;
use crate::ensemble::address;
use crate::ising::engine::Coupling;
use crate::settings::Update;
use pentad_core::number::{Word, Words};
use pentad_core::random::Key;
use pentad_core::with_simd;

/// The bit of a site's byte that holds its spin. The three below it hold its bonds.
const UP: u8 = 8;

/// The bit that holds its coin, and later whether it flips.
const FLIP: u8 = 16;

/// One thread's work arrays for cluster updates.
#[derive(Default)]
pub struct Clusters {
    sites: Vec<u8>,
    /// Each site's parent in its tree, or Wolff's stack.
    links: Vec<u32>,
}

/// The root of a site's tree. Parents have lower numbers, and the way up is halved.
#[inline(always)]
fn root(parents: &mut [u32], mut site: u32) -> u32 {
    while parents[site as usize] != site {
        let above = parents[parents[site as usize] as usize];
        parents[site as usize] = above;
        site = above;
    }
    site
}

/// One system's random words of one sweep, in order.
struct Stream<'a> {
    key: &'a Key,
    address: [u32; 3],
    taken: u64,
    words: [u32; 4],
}

impl Stream<'_> {
    #[inline(always)]
    fn next(&mut self) -> u32 {
        if self.taken.is_multiple_of(4) {
            let (call, [high, sweep, replica_id]) = (self.taken / 4, self.address);
            self.words = self.key.draw([call as u32, high + (call >> 32) as u32, sweep, replica_id]);
        }
        self.taken += 1;
        self.words[(self.taken - 1) as usize % 4]
    }
}

impl Clusters {
    /// Takes a sweep, and returns the number of flips.
    ///
    /// # Safety
    /// No other thread touches the system.
    pub unsafe fn sweep(&mut self, system: &System<'_>, sweep: u64, threshold: u32) -> i64 {
        let (design, layout) = (&system.constants.design, &system.constants.design.layout);
        // SAFETY: the caller's promise.
        let words = unsafe { system.spins.write(0, layout.words()) };
        // An antiferromagnet on even sides is a ferromagnet with the odd sites turned over.
        let turned = u32::from(design.coupling == Coupling::Antiferro);
        self.sites.resize(layout.sites(), 0);
        self.links.reserve_exact(layout.sites().saturating_sub(self.links.len()));
        for (line, sites) in self.sites.chunks_mut(layout.sides[0]).enumerate() {
            let (row, bit) = layout.line(line);
            let starts = [0, 1].map(|x| layout.word(x, row));
            for (x, site) in sites.iter_mut().enumerate() {
                *site = UP
                    * ((words[starts[x % 2] + x / 2] >> bit ^ turned & (x + row[0] + row[1]) as u32) & 1)
                        as u8;
            }
        }
        let address = address(sweep, system.temperature_index, system.replica_id);
        let sides = [layout.sides[0], layout.sides[1], layout.sides.get(2).copied().unwrap_or(1)];
        let flips = if design.update == Update::Wolff {
            let mut stream = Stream { key: &system.constants.key, address, taken: 0, words: [0; 4] };
            (0..design.clusters).map(|_| self.grow(sides, threshold, &mut stream)).sum()
        } else {
            self.draw(system, address, threshold);
            self.label(sides)
        };
        for (line, sites) in self.sites.chunks(layout.sides[0]).enumerate() {
            let (row, bit) = layout.line(line);
            let starts = [0, 1].map(|x| layout.word(x, row));
            for (x, site) in sites.iter().enumerate() {
                words[starts[x % 2] + x / 2] ^= u32::from(site & FLIP != 0) << bit;
            }
        }
        flips
    }

    /// Marks the bonds that would hold if they are satisfied, and tosses each site's coin.
    fn draw(&mut self, system: &System<'_>, address: [u32; 3], threshold: u32) {
        let mut numbers: [u32; 16] = std::array::from_fn(|lane| lane as u32);
        with_simd!(system.constants.cpu.level, simd => for sites in self.sites.chunks_mut(16) {
            let mut marks = [0; 16];
            for lane in (0..16).step_by(lanes(simd)) {
                let site = Words::load(simd, &numbers[lane..]);
                let counter = [site, site.word(address[0]), site.word(address[1]), site.word(address[2])];
                let ([x, y, z, coin], limit) = (system.constants.key.draw(counter), site.word(threshold));
                let bonds = x.if_below(limit, site.word(1)) | y.if_below(limit, site.word(2)) | z.if_below(limit, site.word(4));
                (bonds | coin.if_below(site.word(1 << 31), site.word(FLIP.into()))).store(&mut marks[lane..]);
            }
            sites.iter_mut().zip(marks).for_each(|(site, marks)| *site |= marks as u8);
            numbers.iter_mut().for_each(|number| *number = number.wrapping_add(16));
        });
    }

    /// Joins the clusters, and gives every site the coin of its cluster's lowest.
    fn label(&mut self, sides: [usize; 3]) -> i64 {
        let Self { sites, links: parents } = self;
        parents.clear();
        parents.extend(0..sites.len() as u32);
        let mut stride = 1;
        for (axis, side) in sides.into_iter().enumerate().filter(|&(_, side)| side > 1) {
            for start in (0..sites.len()).step_by(stride * side) {
                for site in start..start + stride * side {
                    let next = if site + stride < start + stride * side {
                        site + stride
                    } else {
                        site + stride - stride * side
                    };
                    if (sites[site] >> axis & 1 == 1) & ((sites[site] ^ sites[next]) & UP == 0) {
                        let (a, b) = (root(parents, site as u32), root(parents, next as u32));
                        parents[a.max(b) as usize] = a.min(b);
                    }
                }
            }
            stride *= side;
        }
        let mut flips = 0;
        for site in 0..sites.len() {
            sites[site] = sites[parents[site] as usize] & FLIP;
            flips += i64::from(sites[site] != 0);
        }
        flips
    }

    /// Grows and flips one cluster from a random site, and returns its size.
    fn grow(&mut self, sides: [usize; 3], threshold: u32, stream: &mut Stream<'_>) -> i64 {
        let Self { sites, links: stack } = self;
        let random = u64::from(stream.next()) << 32 | u64::from(stream.next());
        let seed = ((u128::from(random) * sites.len() as u128) >> 64) as usize;
        let (spin, mut size) = (sites[seed] & UP, 0);
        sites[seed] ^= UP | FLIP;
        stack.push(seed as u32);
        while let Some(site) = stack.pop() {
            size += 1;
            let (mut rest, mut stride) = (site, 1);
            for side in sides.into_iter().filter(|&side| side > 1).map(|side| side as u32) {
                let (place, around) = (rest % side, (side - 1) * stride);
                let next = if place + 1 < side { site + stride } else { site - around };
                let previous = if place > 0 { site - stride } else { site + around };
                for neighbour in [next, previous] {
                    if sites[neighbour as usize] & UP == spin && stream.next() < threshold {
                        sites[neighbour as usize] ^= UP | FLIP;
                        stack.push(neighbour);
                    }
                }
                (rest, stride) = (rest / side, stride * side);
            }
        }
        size
    }
}
