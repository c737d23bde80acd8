//! The action, the operator and the force as plain sums over paths. They share no arithmetic with the solver.

use crate::lattice::{Parity, Site, TIME, index_of, moved, site_at, volume};
use num_complex::Complex64;
use rayon::prelude::*;

/// A colour vector.
pub type Vector = [Complex64; 3];
/// A 3 × 3 matrix, as its rows.
pub type Matrix = [Vector; 3];

/// An axis, and +1 or −1.
type Step = (usize, isize);

const ZERO: Vector = [Complex64::ZERO; 3];

/// The slices on either side of a path's start that its links can lie in.
const REACH: usize = 2;

/// m v, or m† v.
pub fn applied(m: &Matrix, is_adjoint: bool, v: &Vector) -> Vector {
    let entry = |i: usize, k: usize| if is_adjoint { m[k][i].conj() } else { m[i][k] };
    [0, 1, 2].map(|i| entry(i, 0) * v[0] + entry(i, 1) * v[1] + entry(i, 2) * v[2])
}

/// a b.
pub fn product(a: &Matrix, b: &Matrix) -> Matrix {
    a.map(|row| [0, 1, 2].map(|j| row[0] * b[0][j] + row[1] * b[1][j] + row[2] * b[2][j]))
}

/// m†.
pub fn adjoint(m: &Matrix) -> Matrix {
    [0, 1, 2].map(|i| [0, 1, 2].map(|j| m[j][i].conj()))
}

/// The anti-Hermitian matrix of the ten numbers of a momentum.
pub fn momentum(p: &[f64]) -> Matrix {
    let ([a, b, c], diagonal) =
        ([0, 2, 4].map(|at| Complex64::new(p[at], p[at + 1])), |at| Complex64::new(0.0, p[at]));
    [[diagonal(6), a, b], [-a.conj(), diagonal(7), c], [-b.conj(), -c.conj(), diagonal(8)]]
}

/// The ten numbers of the traceless anti-Hermitian part.
pub fn packed(m: &Matrix) -> [f64; 10] {
    let [a, b, c] = [(0, 1), (0, 2), (1, 2)].map(|(i, j)| (m[i][j] - m[j][i].conj()) / 2.0);
    let mean = (m[0][0].im + m[1][1].im + m[2][2].im) / 3.0;
    [a.re, a.im, b.re, b.im, c.re, c.im, m[0][0].im - mean, m[1][1].im - mean, m[2][2].im - mean, 0.0]
}

/// Links with their phases, and the paths of an action.
pub struct Reference<'a> {
    extents: Site,
    links: &'a [Matrix],
    paths: Vec<(f64, Vec<Step>)>,
}

impl<'a> Reference<'a> {
    /// For the coefficients one-link, Naik, 3-staple, 5-staple, 7-staple and Lepage.
    pub fn new(extents: Site, links: &'a [f64], coefficients: [f64; 6]) -> Self {
        let mut paths = Vec::new();
        for mu in 0..4 {
            let mut add = |kind: usize, out: &[Step]| {
                let back = out.iter().rev().map(|&(axis, step)| (axis, -step));
                paths.push((coefficients[kind], out.iter().copied().chain([(mu, 1)]).chain(back).collect()));
            };
            let across = || (0..4).filter(move |&axis| axis != mu).flat_map(|axis| [(axis, 1), (axis, -1)]);
            add(0, &[]);
            for a in across() {
                add(2, &[a]);
                add(5, &[a, a]);
                for b in across().filter(|b| b.0 != a.0) {
                    add(3, &[a, b]);
                    across().filter(|c| c.0 != a.0 && c.0 != b.0).for_each(|c| add(4, &[a, b, c]));
                }
            }
            paths.push((coefficients[1], vec![(mu, 1); 3]));
        }
        Self { extents, links: bytemuck::cast_slice(links), paths }
    }

    /// The number of each link on a path, and that of its last site.
    fn walk(&self, mut site: Site, steps: &[Step], links: &mut Vec<usize>) -> usize {
        links.clear();
        for &(axis, step) in steps {
            let next = moved(site, axis, step, self.extents);
            links.push(4 * index_of(if step > 0 { site } else { next }, self.extents) + axis);
            site = next;
        }
        index_of(site, self.extents)
    }

    /// D of some vectors, which are the fastest index after the colour.
    pub fn operator(&self, quarks: &[f64]) -> Vec<f64> {
        let quarks: &[Vector] = bytemuck::cast_slice(quarks);
        let (count, mut images, mut links) =
            (quarks.len() / volume(self.extents), vec![ZERO; quarks.len()], Vec::new());
        for (start, (weight, steps)) in
            (0..volume(self.extents)).flat_map(|site| self.paths.iter().map(move |path| (site, path)))
        {
            let end = self.walk(site_at(start, self.extents), steps, &mut links);
            let factors = || links.iter().zip(steps).map(|(&link, step)| (&self.links[link], step.1 < 0));
            for k in 0..count {
                let ahead =
                    factors().rev().fold(quarks[end * count + k], |v, (link, back)| applied(link, back, &v));
                let behind =
                    factors().fold(quarks[start * count + k], |v, (link, back)| applied(link, !back, &v));
                for colour in 0..3 {
                    images[start * count + k][colour] += weight * ahead[colour];
                    images[end * count + k][colour] -= weight * behind[colour];
                }
            }
        }
        bytemuck::cast_vec(images)
    }

    /// Σₖ wₖ Re (Xₖ on even sites)† D (Xₖ on odd sites).
    pub fn action(&self, quarks: &[f64], weights: &[f64]) -> f64 {
        let terms = quarks.iter().zip(self.operator(quarks)).enumerate().map(|(at, (x, image))| {
            let (site, k) = (site_at(at / 6 / weights.len(), self.extents), at / 6 % weights.len());
            if Parity::of(site) == Parity::Even { weights[k] * x * image } else { 0.0 }
        });
        terms.sum()
    }

    /// What the paths that start in one time slice add to the derivative, on the slices within reach.
    fn slice_force(&self, time: usize, quarks: &[Vector], weights: &[f64]) -> Vec<Matrix> {
        let (length, slice) = (self.extents[TIME], volume(self.extents) / self.extents[TIME]);
        let first = (time + REACH * length - REACH) % length * 4 * slice;
        let (mut force, mut links) = (vec![[ZERO; 3]; (2 * REACH + 1) * 4 * slice], Vec::new());
        for (start, (coefficient, steps)) in (time * slice..(time + 1) * slice)
            .flat_map(|site| self.paths.iter().map(move |path| (site, path)))
        {
            let site = site_at(start, self.extents);
            let end = self.walk(site, steps, &mut links);
            for (k, weight) in weights.iter().enumerate() {
                // The vector at the end, carried back to each site of the path.
                let mut carried = [quarks[end * weights.len() + k]; 8];
                for at in (0..steps.len()).rev() {
                    carried[at] = applied(&self.links[links[at]], steps[at].1 < 0, &carried[at + 1]);
                }
                let mut left = quarks[start * weights.len() + k]
                    .map(|entry| entry * weight * coefficient * Parity::of(site).sign());
                for (at, (&link, &(_, step))) in links.iter().zip(steps).enumerate() {
                    let next = applied(&self.links[link], step > 0, &left);
                    let (column, row) = if step > 0 {
                        (carried[at], left)
                    } else {
                        (carried[at + 1].map(|entry| -entry), next)
                    };
                    let sum = &mut force
                        [if link >= first { link - first } else { link + self.links.len() - first }];
                    (0..3).for_each(|i| (0..3).for_each(|j| sum[i][j] += column[i] * row[j].conj()));
                    left = next;
                }
            }
        }
        force
    }

    /// TA(P) + 2 · step · G.
    pub fn kicked(&self, momenta: &[f64], quarks: &[f64], weights: &[f64], step: f64) -> Vec<f64> {
        let mut sums: Vec<Matrix> = momenta.chunks(10).map(momentum).collect();
        let (times, count): (Vec<_>, _) = ((0..self.extents[TIME]).collect(), sums.len());
        for group in times.chunks(rayon::current_num_threads()) {
            let forces: Vec<_> = group
                .par_iter()
                .map(|&time| self.slice_force(time, bytemuck::cast_slice(quarks), weights))
                .collect();
            for (time, force) in group.iter().zip(forces) {
                for (link, term) in ((time + REACH * times.len() - REACH) * count / times.len()..).zip(force)
                {
                    let entries = sums[link % count].as_flattened_mut().iter_mut().zip(term.as_flattened());
                    entries.for_each(|(sum, term)| *sum += 2.0 * step * term);
                }
            }
        }
        sums.iter().flat_map(packed).collect()
    }
}
