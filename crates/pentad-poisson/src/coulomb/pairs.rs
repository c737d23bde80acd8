//! The short-ranged part of Ewald's sum, over the pairs that a cell list finds.

use super::short::ShortRange;
use crate::problem::{Ends, Problem};
use pentad_core::Result;
use pentad_core::domain::Domain;
use pentad_core::grid::{Region, share};
use pentad_io::charges::Charge;
use rayon::prelude::*;

/// The cells within the cutoff.
const REACH: usize = 2;

/// Charges that are nearer than this part of the box's longest side differ only by rounding.
const COINCIDENT: f64 = 1e-12;

/// A charge that makes the energy infinite.
pub struct Infinite {
    /// Where it is.
    pub position: [f64; 3],
    /// Whether it lies on its own image, and not on another charge.
    pub is_on_wall: bool,
}

/// A charge or an image of it.
#[derive(Clone, Copy)]
struct Site {
    position: [f64; 3],
    charge: f64,
    /// The index of the charge.
    owner: usize,
    is_image: bool,
}

/// The charges, and their images within the cutoff of the box.
fn with_images(problem: &Problem, charges: &[Charge], cutoff: f64) -> Vec<Site> {
    let site = |(owner, point): (usize, &Charge)| Site {
        position: point.position,
        charge: point.charge,
        owner,
        is_image: false,
    };
    let mut sites = Vec::from_iter(charges.iter().enumerate().map(site));
    for (axis, along) in
        problem.axes[..problem.dimensions].iter().enumerate().filter(|(_, along)| along.ends != Ends::Open)
    {
        let length = along.length(problem.centering);
        let boxes = (cutoff / length).ceil() as i64;
        for index in 0..sites.len() {
            for shift in (-boxes..=boxes).filter(|&shift| shift != 0) {
                let mut image = Site { is_image: true, ..sites[index] };
                let x = &mut image.position[axis];
                if let Ends::Walls(walls) = along.ends {
                    // On the way to its box, an image meets the nearer wall and the other in turn.
                    let (nearer, steps) = (usize::from(shift > 0), shift.unsigned_abs() as i32);
                    image.charge *= walls[nearer].parity().powi((steps + 1) / 2)
                        * walls[1 - nearer].parity().powi(steps / 2);
                    *x = if steps % 2 == 1 { length - *x } else { *x };
                }
                *x += shift as f64 * length;
                if (-cutoff..length + cutoff).contains(x) {
                    sites.push(image);
                }
            }
        }
    }
    sites
}

/// Sites in the order of their cells, with x fastest.
struct CellList {
    sites: Vec<Site>,
    /// For each cell and one more, its first site.
    starts: Vec<usize>,
    cells: Region,
    corner: [f64; 3],
    side: f64,
}

impl CellList {
    fn new(mut sites: Vec<Site>, cutoff: f64) -> Self {
        let bound = |pick: fn(f64, f64) -> f64| {
            [0, 1, 2].map(|axis| sites.iter().map(|site| site.position[axis]).reduce(pick).unwrap_or(0.0))
        };
        let (corner, far, side) = (bound(f64::min), bound(f64::max), cutoff / REACH as f64);
        let mut list =
            Self { sites: Vec::new(), starts: Vec::new(), cells: Region::whole([1; 3]), corner, side };
        list.cells = Region::whole(list.cell(far).map(|last| last + 1));
        let index = |site: &Site| list.cells.index(list.cell(site.position));
        sites.sort_by_cached_key(index);
        let mut starts = vec![0; list.cells.cells() + 1];
        sites.iter().for_each(|site| starts[index(site) + 1] += 1);
        (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
        Self { sites, starts, ..list }
    }

    fn cell(&self, position: [f64; 3]) -> [usize; 3] {
        [0, 1, 2].map(|axis| ((position[axis] - self.corner[axis]) / self.side) as usize)
    }

    /// Runs of sites that include all within the cutoff of a position.
    fn around(&self, position: [f64; 3]) -> impl Iterator<Item = &[Site]> {
        let cell = self.cell(position);
        let near = (0..3).fold(self.cells, |near, axis| {
            near.with_range(
                axis,
                cell[axis].saturating_sub(REACH)..self.cells.size[axis].min(cell[axis] + REACH + 1),
            )
        });
        self.cells.rows_of(near).map(|row| &self.sites[self.starts[row.start]..self.starts[row.end]])
    }
}

/// The energy of all pairs within the cutoff, for unit permittivity. All ranks must call it, and share the work.
pub fn energy(
    problem: &Problem,
    charges: &[Charge],
    (short, cutoff): (&ShortRange, f64),
    domain: &Domain,
) -> Result<Result<f64, Infinite>> {
    let list = CellList::new(with_images(problem, charges, cutoff), cutoff);
    let longest = problem.axes[..problem.dimensions]
        .iter()
        .map(|axis| axis.length(problem.centering))
        .fold(0.0, f64::max);
    // Sheets of charge may touch.
    let least = if problem.dimensions == 1 { -1.0 } else { (COINCIDENT * longest).powi(2) };
    // A charge takes its pairs with later ones and their images, and half of those with its own images.
    let of_charge = |index: usize| {
        let (Charge { position, charge, .. }, mut sum) = (charges[index], 0.0);
        for sites in list.around(position) {
            for site in sites.iter().filter(|site| site.owner > index || site.owner == index && site.is_image)
            {
                let square: f64 = (0..3).map(|axis| (site.position[axis] - position[axis]).powi(2)).sum();
                if square <= least {
                    return Err([index, site.owner]);
                } else if square < cutoff * cutoff {
                    sum +=
                        if site.owner == index { 0.5 } else { 1.0 } * site.charge * short.at(square.sqrt());
                }
            }
        }
        Ok(charge * sum)
    };
    let (cpu, ranks) = (&domain.backend.cpu, &domain.ranks);
    let own = share(charges.len(), ranks.size(), ranks.rank());
    let terms: Vec<_> = cpu.pool.install(|| own.into_par_iter().map(of_charge).collect());
    let (mut sum, mut first) = match terms.into_iter().sum::<Result<f64, [usize; 2]>>() {
        Ok(sum) => ([sum], [[usize::MAX; 2]]),
        Err(pair) => ([0.0], [pair]),
    };
    ranks.sum(&mut sum)?;
    ranks.reduce(&mut first, |_, a, b| a.min(b))?;
    let [[index, other]] = first;
    Ok(charges
        .get(index)
        .map_or(Ok(sum[0]), |charge| Err(Infinite { position: charge.position, is_on_wall: index == other })))
}
