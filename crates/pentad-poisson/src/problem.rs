//! The equation on its grid, apart from the source and the values on the faces.

use crate::settings::{Centering, Kernel};
use pentad_core::decomposition::Decomposition;
use pentad_core::domain::Domain;
use pentad_core::grid::{Region, Subdomain};
use pentad_core::solver::Tuning;
use pentad_core::{Error, Result};
pub use pentad_fft::axis::{Axis, Ends, Wall};

/// ε (κ² − ∇²) φ = ρ on a box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Problem {
    /// x, y and z.
    pub axes: [Axis; 3],
    /// How many of them the case has.
    pub dimensions: usize,
    /// The position of the lowest corner.
    pub origin: [f64; 3],
    /// Where the values lie.
    pub centering: Centering,
    /// The discrete Laplacian.
    pub kernel: Kernel,
    /// ε.
    pub permittivity: f64,
    /// κ², the inverse square of the screening length.
    pub screening: f64,
}

impl Problem {
    /// The points along each axis.
    pub fn points(&self) -> [usize; 3] {
        self.axes.map(|axis| axis.points)
    }

    /// The point whose equation reaches a wall, and the charge density that a unit value on the wall adds to it.
    pub fn lifting(&self, axis: usize, side: usize, wall: Wall) -> (usize, f64) {
        let (h, last) = (self.axes[axis].spacing, self.axes[axis].points - 1);
        let (depth, density) = match (self.centering, wall) {
            (Centering::Cell, Wall::Value) => (0, 2.0 / (h * h)),
            (Centering::Cell, Wall::Gradient) => (0, 1.0 / h),
            // On nodes. Of only two, the one on a gradient's wall sees the other twice, by its mirror image.
            (_, Wall::Value) => (1, if last == 1 { 2.0 } else { 1.0 } / (h * h)),
            (_, Wall::Gradient) => (0, 2.0 / h),
        };
        (if side == 0 { depth } else { last - depth }, self.permittivity * density)
    }

    /// The number of points.
    pub fn count(&self) -> usize {
        self.points().iter().product()
    }

    /// The shape of an array of the grid, slowest axis first.
    pub fn shape(&self) -> Vec<usize> {
        self.points()[..self.dimensions].iter().rev().copied().collect()
    }

    /// The length, area or volume of a cell.
    pub fn cell_volume(&self) -> f64 {
        self.axes.iter().map(|axis| axis.spacing).product()
    }

    /// The position of a point along an axis.
    pub fn coordinate(&self, axis: usize, index: usize) -> f64 {
        self.origin[axis] + (index as f64 + self.centering.offset()) * self.axes[axis].spacing
    }

    /// The faces that are walls, as their axis, side and kind.
    pub fn walls(&self) -> impl Iterator<Item = (usize, usize, Wall)> + use<> {
        let axes = self.axes;
        (0..6).filter_map(move |face| Some((face / 2, face % 2, axes[face / 2].wall(face % 2)?)))
    }

    /// Whether the kernel is spectral between walls, so that `fd2` has a share in the solve.
    pub fn is_spectral_with_walls(&self) -> bool {
        self.kernel == Kernel::Spectral && self.walls().next().is_some()
    }

    /// The area of a face across an axis that a point stands for.
    pub fn area(&self, across: usize, point: [usize; 3]) -> f64 {
        let side =
            |axis: usize| self.axes[axis].spacing * self.axes[axis].weight(self.centering, point[axis]);
        (0..3).filter(|&axis| axis != across).map(side).product()
    }

    /// The length, area or volume of the box.
    pub fn volume(&self) -> f64 {
        self.axes.iter().map(|axis| axis.length(self.centering)).product()
    }

    /// Whether every axis wraps.
    pub fn is_periodic(&self) -> bool {
        self.axes.iter().all(|axis| axis.ends == Ends::Periodic)
    }

    /// Whether some axis is open.
    pub fn is_open(&self) -> bool {
        self.axes.iter().any(|axis| axis.ends == Ends::Open)
    }

    /// Whether a constant solves the equation without a source, so that only a neutral source has a solution.
    pub fn needs_neutrality(&self) -> bool {
        self.screening == 0.0 && !self.is_open() && self.walls().all(|(.., wall)| wall == Wall::Gradient)
    }

    /// The slowest axis along which anything varies. Ranks share it.
    pub fn last_axis(&self) -> usize {
        self.axes.iter().rposition(|axis| !axis.is_trivial()).unwrap_or(0)
    }

    /// Whether all three axes matter, so that y can be shared too.
    fn is_solid(&self) -> bool {
        self.axes.iter().all(|axis| !axis.is_trivial())
    }

    /// The grid of so many ranks along y and along the last axis.
    fn decomposition(&self, [across, along]: [usize; 2]) -> Decomposition<3> {
        let mut parts = [1, across, 1];
        parts[self.last_axis()] *= along;
        Decomposition(parts)
    }

    /// The reverse, which is how the transforms count ranks.
    pub fn parts(&self, decomposition: Decomposition<3>) -> Decomposition<2> {
        let along = decomposition.0[self.last_axis()];
        Decomposition([decomposition.size() / along, along])
    }

    /// Slabs for so many ranks if there are layers enough, and otherwise pencils.
    pub fn default_split(&self, ranks: usize) -> Decomposition<3> {
        let across = (1..=ranks).filter(|&count| self.is_solid() && ranks.is_multiple_of(count));
        let fitting =
            across.map(|count| [count, ranks / count]).find(|parts| 2 * parts[1] <= self.axes[2].points);
        self.decomposition(fitting.unwrap_or([1, ranks]))
    }

    /// How so many ranks share the problem. Fails unless each gets a part that its differences can work on.
    pub fn split(&self, tuning: &Tuning, ranks: usize) -> Result<Decomposition<3>> {
        let mut split = self.default_split(ranks);
        if let Some(given) = tuning.parts(self.dimensions, ranks)? {
            split = self.decomposition([if self.is_solid() { given[1] } else { 1 }, given[self.last_axis()]]);
            if split.size() != ranks {
                return Err(Error::input(format!("{given:?} cuts the rows, which stay whole"))
                    .at("tuning.split")
                    .with_remedy("give slabs such as [1, 1, 4], or pencils such as [1, 2, 2]"));
            }
        }
        for (layers, parts) in self.points().into_iter().zip(split.0) {
            if parts > 1 && layers < 2 * parts {
                return Err(Error::input(format!(
                    "{layers} layers leave fewer than 2 for each of {parts} ranks"
                ))
                .at("poisson.cells")
                .with_remedy("use fewer ranks"));
            }
        }
        Ok(split)
    }

    /// The points that a rank holds, and its neighbours.
    pub fn block(&self, domain: &Domain) -> Subdomain {
        Subdomain::new(self.points(), [true; 3], domain.decomposition().0, domain.ranks.rank(), 0)
            .expect("no part is thinner than no halo")
    }

    /// The points that a rank holds: a slab or a pencil of whole rows.
    pub fn slab(&self, domain: &Domain) -> Region {
        self.block(domain).owned
    }

    /// The same problem on the same array, with its axes where the passes want them: the last one that
    /// matters in third place and any other first. Also gives where each axis has gone.
    pub fn arranged(&self) -> (Self, [Option<usize>; 3]) {
        let (mut axes, mut places, mut next) = ([Axis::ABSENT; 3], [None; 3], 0);
        for index in (0..3).filter(|&index| !self.axes[index].is_trivial()) {
            let place = if index == self.last_axis() { 2 } else { next };
            (axes[place], places[index], next) = (self.axes[index], Some(place), next + 1);
        }
        (Self { axes, dimensions: 3, ..*self }, places)
    }

    /// The finest spacing that matters. Eigenvalues are kept in its units, to stay within the range of `f32`.
    pub fn unit(&self) -> f64 {
        let spacings = self.axes.iter().filter(|axis| !axis.is_trivial()).map(|axis| axis.spacing);
        spacings.reduce(f64::min).unwrap_or(1.0)
    }
}
