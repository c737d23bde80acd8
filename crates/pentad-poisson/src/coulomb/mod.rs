//! The Coulomb energy of point charges and their images, by Ewald's sum.
//!
//! The Green's function is the integral over time of exp(−κ² t) times the heat kernel. Times before a cut
//! give a short range, which `pairs` sums. Later ones give the energy of Gaussian clouds, which the spectral
//! kernel finds on a `mesh` (Lindbo and Tornberg's spectral Ewald method). That mesh is chosen for the
//! charges alone, so the result does not depend on the case's grid.

mod mesh;
mod pairs;
mod short;

use crate::case::charges::extremes;
use crate::problem::{Ends, Problem};
use mesh::Mesh;
use pairs::Infinite;
use pentad_core::domain::Domain;
use pentad_core::report::significant;
use pentad_core::{Result, Warning};
use pentad_io::charges::Charge;
use short::ShortRange;

/// The range of the pairs, in standard deviations of a cloud. It leaves out erfc(4.1) = 7e-9 of a pair's energy.
const CUTOFF: f64 = 8.2;

/// The cost of a point of the padded mesh, and of a pair with no cut, in that of a pair with one.
const POINT_COST: f64 = 0.7;
const BARE_COST: f64 = 0.2;

/// The most points of the padded mesh: for each charge, and in any case.
const MOST_POINTS: [f64; 2] = [16.0, (1 << 24) as f64];

/// The most images within the range: for each charge, and in any case.
const MOST_IMAGES: [f64; 2] = [30.0, 1e7];

/// The most spacings that are tried. Around a lone charge in open space, a finer mesh has no more points.
const SPACINGS: i32 = 100;

/// The charges from which the number of pairs is estimated.
const SAMPLE: usize = 4096;

/// The bytes of a charge or an image, while they are sorted.
const SITE_BYTES: f64 = 80.0;

/// The images of a charge within a range of the box, itself included, on average.
fn images(problem: &Problem, cutoff: f64) -> f64 {
    let closed = problem.axes[..problem.dimensions].iter().filter(|axis| axis.ends != Ends::Open);
    closed.map(|axis| 1.0 + 2.0 * cutoff / axis.length(problem.centering)).product()
}

/// The number of so many charges and their images within a range, unless they are too many to sum.
fn sites(problem: &Problem, count: usize, cutoff: f64) -> Option<f64> {
    let most = MOST_IMAGES[1].max(MOST_IMAGES[0] * count as f64);
    Some(count as f64 * images(problem, cutoff)).filter(|&sites| sites <= most)
}

/// About the number of pairs within a range, from how many of a sample share a cube of that side.
fn count_pairs(problem: &Problem, charges: &[Charge], cutoff: f64) -> f64 {
    // A prime stride does not fall in step with the rows of a crystal.
    let pick = |index: usize| charges[index * 2_654_435_761 % charges.len()].position;
    let cube = |index| pick(index).map(|x| (x / cutoff) as i64);
    let mut cubes = Vec::from_iter((0..charges.len().min(SAMPLE)).map(cube));
    cubes.sort_unstable();
    let shared: usize = cubes.chunk_by(|a, b| a == b).map(|cube| cube.len() * (cube.len() - 1)).sum();
    let count = charges.len() as f64;
    (count + shared as f64 * (count / cubes.len() as f64).powi(2)) * images(problem, cutoff)
}

/// The mesh that makes the least work, or none if it is less to sum all pairs in open space.
fn cheapest_mesh(problem: &Problem, charges: &[Charge]) -> Option<Mesh> {
    let (axes, count) = (&problem.axes[..problem.dimensions], charges.len() as f64);
    let spans = [0, 1, 2].map(|axis| match problem.axes[axis].ends {
        Ends::Open => extremes(charges, axis),
        _ => [0.0, problem.axes[axis].length(problem.centering)],
    });
    let longest = spans[..axes.len()].iter().map(|[low, high]| high - low).fold(problem.unit(), f64::max);
    let is_space = axes.len() == 3 && axes.iter().all(|axis| axis.ends == Ends::Open);
    let (mut best, mut least) =
        (None, if is_space { BARE_COST * count * count / 2.0 } else { f64::INFINITY });
    // Most of an open axis's padding is never stored.
    let most = MOST_POINTS[1].max(MOST_POINTS[0] * count * if problem.is_open() { 4.0 } else { 1.0 });
    for step in 0..SPACINGS {
        let mesh = Mesh::new(problem, spans, longest / 8.0 * 0.8f64.powi(step));
        let points = mesh.padded_points();
        if POINT_COST * points > least || points > most {
            break;
        }
        let cost = POINT_COST * points + count_pairs(problem, charges, CUTOFF * mesh.width);
        if cost < least {
            (best, least) = (Some(mesh), cost);
        }
    }
    best
}

/// The most memory that [`energy`] takes.
pub fn bytes(problem: &Problem, charges: &[Charge]) -> u64 {
    let Some(mesh) = (!charges.is_empty()).then(|| cheapest_mesh(problem, charges)).flatten() else {
        return 0;
    };
    let sites = sites(problem, charges.len(), CUTOFF * mesh.width).unwrap_or(0.0);
    size_of_val(charges) as u64 + mesh.bytes().max((SITE_BYTES * sites) as u64)
}

/// The energy of charges whose positions count from the corner of a box, with 0 on its walls, or why there is
/// none. In 2D and 3D it leaves out the infinite energy that each would have alone in endless space.
///
/// All ranks must call it.
pub fn energy(problem: &Problem, charges: &[Charge], domain: &Domain) -> Result<Result<f64, Warning>> {
    let mut charges = Vec::from_iter(charges.iter().copied().filter(|charge| charge.charge != 0.0));
    if charges.is_empty() {
        return Ok(Ok(0.0));
    }
    let refusal = |reason: String| Ok(Err(Warning::new("poisson.charges", reason)));
    let mesh = cheapest_mesh(problem, &charges);
    let width = mesh.as_ref().map_or(f64::INFINITY, |mesh| mesh.width);
    let cutoff = CUTOFF * width;
    if sites(problem, charges.len(), cutoff).is_none() {
        return refusal(
            "the box is too thin to sum the charges' images, so the energy is null; leave out its thin axis"
                .into(),
        );
    }
    // Neighbours in space become neighbours in memory.
    charges.sort_by_cached_key(|charge| [2, 1, 0].map(|axis| (2.0 * charge.position[axis] / cutoff) as i64));

    // Two clouds differ from two points by this much time in the heat equation.
    let short =
        ShortRange { dimensions: problem.dimensions, kappa: problem.screening.sqrt(), time: width * width };
    let near = match pairs::energy(problem, &charges, (&short, cutoff), domain)? {
        Ok(near) => near,
        Err(Infinite { position, is_on_wall }) => {
            let place =
                (0..problem.dimensions).map(|axis| significant(problem.origin[axis] + position[axis], 6));
            let (place, other) =
                (Vec::from_iter(place).join(", "), if is_on_wall { "a wall" } else { "another" });
            return refusal(format!(
                "the charge at {place} lies on {other}, so the energy is infinite, and given as null"
            ));
        }
    };
    let (net, squares) = charges
        .iter()
        .fold((0.0, 0.0), |(net, squares), point| (net + point.charge, squares + point.charge.powi(2)));
    // The mesh leaves out the mean of the late times, and this is that of the early ones.
    let background =
        if problem.needs_neutrality() { -net * net * short.time / problem.volume() } else { 0.0 };
    let far = match mesh {
        Some(mesh) => {
            (-problem.screening * short.time).exp() * mesh.energy(&charges, &domain.backend)?
                + (squares * short.own() + background) / 2.0
        }
        None => 0.0,
    };
    Ok(Ok((near + far) / problem.permittivity))
}
