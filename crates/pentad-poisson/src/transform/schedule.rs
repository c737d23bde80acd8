//! The passes over memory that make a solve, and the arrays that they go between.
//!
//! Rows are transformed along x, then y. One pass goes out along z, multiplies and comes back, and
//! y and x return. Zero padding is never stored or read: a padded pass takes fewer values than it gives.

use super::modes::Modes;
use pentad_core::grid::share;
use std::ops::Range;

/// The parts in which columns go through a padded y, which bounds the memory that they take.
const PARTS: usize = 4;

/// An array that passes read or write. Its number indexes a list of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// The source.
    Source,
    /// The potential, which also serves for the work where it is large enough.
    Potential,
    /// The slab with padded rows.
    Rows,
    /// This rank's columns from every rank's slab.
    Block,
    /// Some columns with a padded y.
    Padded,
}

/// The address of each [`Store`].
pub type Addresses = [u64; 5];

/// Lines in an array. Distances count elements.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// The array.
    pub store: Store,
    /// Where the first line starts.
    pub offset: usize,
    /// From a value to the next along its line.
    pub along: usize,
    /// From a line to the next in its layer.
    pub line: usize,
    /// From a layer to the next.
    pub layer: usize,
}

impl View {
    /// The address of the first line, for elements of type `T`.
    pub fn address<T>(&self, addresses: &Addresses) -> u64 {
        addresses[self.store as usize] + (self.offset * size_of::<T>()) as u64
    }
}

/// What a pass does to each line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    /// From points to modes.
    Forward,
    /// To modes, times the Green's function, and back.
    Solve,
    /// From modes to points.
    Backward,
}

/// One job on every line along an axis.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// The axis.
    pub axis: usize,
    /// The job.
    pub job: Job,
    /// What it reads.
    pub from: View,
    /// What it writes. Each line is either its own input, or apart from all the input.
    pub to: View,
    /// The lines of a layer.
    pub lines: usize,
    /// The number of layers.
    pub layers: usize,
    /// The place along x of a layer's first line, unless the lines are rows.
    pub column: usize,
}

/// One step of a solve.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// A pass.
    Pass(Pass),
    /// Two passes of which the second needs only the same layer of the first, while that is in the cache.
    Planes([Pass; 2]),
    /// Ranks trade their slabs in this store for columns.
    Scatter(Store),
    /// Ranks trade their columns back, into this store.
    Collect(Store),
}

impl Step {
    /// Its passes.
    pub fn passes(&self) -> &[Pass] {
        match self {
            Self::Pass(pass) => std::slice::from_ref(pass),
            Self::Planes(passes) => passes,
            Self::Scatter(_) | Self::Collect(_) => &[],
        }
    }
}

/// The places along x that a rank takes through y and z. Pairs of modes stay together.
pub fn columns(places: usize, ranks: usize, rank: usize) -> Range<usize> {
    let pairs = share(places.div_ceil(2), ranks, rank);
    places.min(2 * pairs.start)..places.min(2 * pairs.end)
}

/// One rank's solve.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// What it does, in order.
    pub steps: Vec<Step>,
    /// The elements of [`Store::Rows`], [`Store::Block`] and [`Store::Padded`].
    pub work: [usize; 3],
}

impl Schedule {
    /// The solve of one of so many ranks.
    pub fn new(modes: &[Modes; 3], ranks: usize, rank: usize) -> Self {
        let ([nx, ny, nz], [mx, my, _]) =
            (modes.map(|modes| modes.axis.points), modes.map(|modes| modes.places()));
        let [has_x, has_y] = [0, 1].map(|axis| !modes[axis].axis.is_trivial());
        let (slab, own) = (share(nz, ranks, rank).len(), columns(mx, ranks, rank));
        let rows = if mx == nx { Store::Potential } else { Store::Rows };
        let (home, pitch) = if ranks > 1 { (Store::Block, own.len()) } else { (rows, mx) };
        let part =
            if my == ny { own.len() } else { own.len().div_ceil(PARTS).next_multiple_of(32).min(own.len()) };

        let along_x = |job, [from, to]: [(Store, usize); 2]| {
            let view = |(store, line)| View { store, offset: 0, along: 1, line, layer: line * ny };
            let (lines, layers) = if has_y { (ny, slab) } else { (slab, 1) };
            Step::Pass(Pass { axis: 0, job, from: view(from), to: view(to), lines, layers, column: 0 })
        };
        let first = if has_x { rows } else { Store::Source };
        let mut steps =
            Vec::from_iter(has_x.then(|| along_x(Job::Forward, [(Store::Source, nx), (rows, mx)])));
        steps.extend((ranks > 1).then_some(Step::Scatter(first)));
        for offset in (0..own.len()).step_by(part.max(1)) {
            let (lines, column) = (part.min(own.len() - offset), own.start + offset);
            let points = View { store: home, offset, along: pitch, line: 1, layer: pitch * ny };
            let padded = View { store: Store::Padded, offset: 0, along: part, line: 1, layer: part * my };
            let waves = if my == ny { points } else { padded };
            let along_y =
                |job, from, to| Step::Pass(Pass { axis: 1, job, from, to, lines, layers: nz, column });
            let to = View { along: waves.layer, layer: waves.along, ..waves };
            let from = if has_x || ranks > 1 { to } else { View { store: first, ..to } };
            steps.extend(has_y.then(|| along_y(Job::Forward, points, waves)));
            steps.push(Step::Pass(Pass { axis: 2, job: Job::Solve, from, to, lines, layers: my, column }));
            steps.extend(has_y.then(|| along_y(Job::Backward, waves, points)));
        }
        steps.extend((ranks > 1).then_some(Step::Collect(rows)));
        steps.extend(has_x.then(|| along_x(Job::Backward, [(rows, mx), (Store::Potential, nx)])));

        if let [Step::Pass(a), Step::Pass(b), solve, Step::Pass(c), Step::Pass(d)] = steps[..] {
            steps = vec![Step::Planes([a, b]), solve, Step::Planes([c, d])];
        }
        let needs = [(mx > nx, mx * ny * slab), (ranks > 1, pitch * ny * nz), (my > ny, part * my * nz)];
        Self { steps, work: needs.map(|(needed, elements)| if needed { elements } else { 0 }) }
    }
}
