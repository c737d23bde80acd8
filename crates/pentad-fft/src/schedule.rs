//! The passes over memory that make a convolution, and the arrays that they go between.
//!
//! Rows are transformed along x, then y. One pass goes out along z, multiplies and comes back, and
//! y and x return. Zero padding is never stored or read: a padded pass takes fewer values than it gives.
//!
//! Ranks hold whole rows. Before y they may exchange them for some of the columns, and before z for all
//! layers of fewer lines. Pencils need both transposes, and slabs one.
//!
//! On a CPU, ranks with equal parts make the second transpose in place: what comes from a rank takes the place of what
//! went to it. That spares an array and the copy of the rank's own part, and leaves the ranks' layers in turn along z.
//! Where they can [sweep](crate::Sweep) along z, they make no second transpose.

use crate::modes::Modes;
use pentad_core::decomposition::Decomposition;
use pentad_core::grid::{Region, share};
use pentad_core::halo::Message;
use std::ops::Range;

/// The parts in which columns go through a padded y, which bounds the memory that they take.
const PARTS: usize = 4;

/// The elements of a round of a transpose, and the most rounds. On a CPU they stay in the cache until they are sent, and on
/// a GPU they take far longer than the launches do.
const CPU_ROUNDS: [usize; 2] = [1 << 16, 512];
const GPU_ROUNDS: [usize; 2] = [1 << 24, 16];

/// The numbers in `f64` that a rank sends for each line of a sweep.
pub const SWEEP_NUMBERS: usize = 4;

/// An array that passes read or write. Its number indexes a list of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// The input.
    Input,
    /// The output, which also serves for the work where it is large enough.
    Output,
    /// The slab with padded rows.
    Rows,
    /// This rank's columns, with all of y.
    Block,
    /// Some columns with a padded y.
    Padded,
    /// This rank's lines along z, if other ranks have other places along y.
    Pencils,
}

/// The address of each [`Store`].
pub type Addresses = [u64; 6];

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
    /// To modes, times the multiplier, and back.
    Convolve,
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

/// One step of a convolution.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// A pass.
    Pass(Pass),
    /// Two passes of which the second needs only the same layer of the first, while that is in the cache.
    Planes([Pass; 2]),
    /// The transfer with this number goes to other ranks.
    Send(usize),
    /// It comes from them.
    Receive(usize),
    /// The ranks sweep along z, and leave this pass the first line, which is the whole of its array.
    Sweep(Pass),
}

impl Step {
    /// Its passes.
    pub fn passes(&self) -> &[Pass] {
        match self {
            Self::Pass(pass) | Self::Sweep(pass) => std::slice::from_ref(pass),
            Self::Planes(passes) => passes,
            Self::Send(_) | Self::Receive(_) => &[],
        }
    }
}

/// The places along x that a rank takes through y and z. Pairs of modes stay together.
fn columns(places: usize, ranks: usize, rank: usize) -> Range<usize> {
    let pairs = share(places.div_ceil(2), ranks, rank);
    places.min(2 * pairs.start)..places.min(2 * pairs.end)
}

/// What a rank gives and takes in one round of a transpose.
#[derive(Clone, Debug)]
pub struct Transfer {
    /// The array that gives and the one that takes, each with the box that it holds.
    pub arrays: [(Store, Region); 2],
    /// The part that goes from one straight to the other.
    pub own: Option<Region>,
    /// The parts that go to other ranks, and those that come from them.
    pub messages: [Vec<Message<Region>>; 2],
}

impl Transfer {
    /// The elements that leave the first array (0), or enter the second (1), in messages.
    pub fn elements(&self, side: usize) -> usize {
        self.messages[side].iter().map(|message| message.len).sum()
    }
}

/// One rank's convolution.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// What it does, in order.
    pub steps: Vec<Step>,
    /// What its transposes move.
    pub transfers: Vec<Transfer>,
    /// The elements of each [`Store`] from `Rows` on.
    pub work: [usize; 4],
    /// The places along x and y of the lines that it multiplies.
    pub places: [Range<usize>; 2],
    /// The ranks whose layers take turns along those lines. With 1, they lie in order.
    pub interleaved: usize,
    /// What it sweeps, if it does.
    pub swept: Option<Swept>,
}

/// A rank's part of the lines along z.
#[derive(Clone, Debug)]
pub struct Swept {
    /// The array.
    pub store: Store,
    /// The box that it holds.
    pub held: Region,
    /// The ranks with the same lines.
    pub ranks: Vec<usize>,
}

/// An array, and the box that each rank holds in it.
type Side<'a> = (Store, &'a dyn Fn(usize) -> Region);

/// The steps and the transfers so far.
type Lists<'a> = (&'a mut Vec<Step>, &'a mut Vec<Transfer>);

/// A turn from boxes that are shared along z to others.
#[derive(Clone)]
struct Transpose {
    /// For each round: the rank's layers on the first side, counted from its first, and its transfer on the way there.
    rounds: Vec<(Range<usize>, Transfer)>,
    /// Whether a round's messages travel only while they are waited for, behind the passes that have been queued.
    on_gpu: bool,
}

impl Transpose {
    /// If both sides are one array, the boxes that two ranks give each other are of one shape.
    fn new([near, far]: [Side<'_>; 2], [rank, ranks]: [usize; 2], on_gpu: bool) -> Self {
        let [elements, most] = if on_gpu { GPU_ROUNDS } else { CPU_ROUNDS };
        let count =
            (near.1(0).size[2] * near.1(ranks - 1).with_range(2, 0..1).cells() / elements).clamp(2, most);
        let round = |round: usize| {
            let layers = |rank: usize| share(near.1(rank).size[2], count, round);
            let moved = |from: usize, to: usize| {
                let (held, layers) = (near.1(from), layers(from));
                held.with_range(2, held.start[2] + layers.start..held.start[2] + layers.end)
                    .overlap(&far.1(to))
            };
            let messages = |part: &dyn Fn(usize) -> Option<Region>| {
                let message = |rank| part(rank).map(|part| Message { rank, len: part.cells(), part });
                Vec::from_iter((0..ranks).filter(|&other| other != rank).filter_map(message))
            };
            let (sent, [giver, taker]) =
                (messages(&|other| moved(rank, other)), [near, far].map(|(store, held)| (store, held(rank))));
            let transfer = if near.0 == far.0 {
                Transfer { arrays: [giver; 2], own: None, messages: [sent.clone(), sent] }
            } else {
                let messages = [sent, messages(&|other| moved(other, rank))];
                Transfer { arrays: [giver, taker], own: moved(rank, rank), messages }
            };
            (layers(rank), transfer)
        };
        Self { rounds: (0..count).map(round).collect(), on_gpu }
    }

    /// Adds the way there. `prepare` gives what some layers must go through before they leave.
    fn there(self, (steps, transfers): Lists<'_>, prepare: impl Fn(Range<usize>) -> Option<Step>) {
        let mut awaited = None;
        for (layers, transfer) in self.rounds {
            let (work, send) = (prepare(layers), Some(Step::Send(transfers.len())));
            steps.extend(
                if self.on_gpu { [work, awaited, send] } else { [work, send, awaited] }.into_iter().flatten(),
            );
            awaited = Some(Step::Receive(transfers.len()));
            transfers.push(transfer);
        }
        steps.extend(awaited);
    }

    /// Adds the way back, on which layers go through `finish` as they arrive.
    fn back(self, (steps, transfers): Lists<'_>, finish: impl Fn(Range<usize>) -> Option<Step>) {
        let (mut awaited, mut work) = (None, None);
        for (layers, Transfer { arrays: [near, far], own, messages: [sent, received] }) in self.rounds {
            let (send, receive) = (Some(Step::Send(transfers.len())), Some(Step::Receive(transfers.len())));
            transfers.push(Transfer { arrays: [far, near], own, messages: [received, sent] });
            steps.extend(
                if self.on_gpu { [send, work, receive] } else { [send, awaited, work] }.into_iter().flatten(),
            );
            (awaited, work) = (receive.filter(|_| !self.on_gpu), finish(layers));
        }
        steps.extend(awaited.into_iter().chain(work));
    }
}

/// The step of one pass or two, unless they have no lines.
fn step(passes: impl IntoIterator<Item = Option<Pass>>) -> Option<Step> {
    let mut passes = passes.into_iter().flatten().filter(|pass| pass.lines * pass.layers > 0);
    let first = passes.next()?;
    Some(passes.next().map_or(Step::Pass(first), |second| Step::Planes([first, second])))
}

impl Schedule {
    /// The part of one rank, of so many along y and along z. `may_sweep` tells whether a [`Sweep`](crate::Sweep) suits
    /// so many ranks along z.
    pub fn new(
        modes: &[Modes; 3],
        parts: Decomposition<2>,
        rank: usize,
        on_gpu: bool,
        may_sweep: impl FnOnce(usize) -> bool,
    ) -> Self {
        let ([nx, ny, nz], [mx, my, _]) =
            (modes.map(|modes| modes.axis.points), modes.map(|modes| modes.places()));
        let [has_x, has_y] = [0, 1].map(|axis| !modes[axis].axis.is_trivial());
        let ([py, pz], ranks) = (parts.0, parts.size());
        // The ranks along x and z while y is transformed. Slabs that grow along y are transposed before they do.
        let [qx, qz] = if py == 1 && (!has_y || my > ny || my < pz) { [ranks, 1] } else { [py, pz] };
        let (turned, sweeps) = (Decomposition([qx, qz]), !on_gpu && may_sweep(qz));
        let boxed = |ranges: [Range<usize>; 3]| Region {
            start: ranges.clone().map(|range| range.start),
            size: ranges.map(|range| range.len()),
        };
        let of_rows = |rank: usize| {
            let [y, z] = parts.coordinates(rank);
            boxed([0..mx, share(ny, py, y), share(nz, pz, z)])
        };
        let of_points = |rank: usize| {
            let [x, z] = turned.coordinates(rank);
            boxed([columns(mx, qx, x), 0..ny, share(nz, qz, z)])
        };
        let of_waves = |rank: usize| of_points(rank).with_range(1, 0..my);
        let of_pencils = |rank: usize| {
            of_points(rank).with_range(1, share(my, qz, turned.coordinates(rank)[1])).with_range(2, 0..nz)
        };
        let ([_, height, slab], own) = (of_rows(rank).size, of_pencils(rank));
        let ([pitch, depth, _], layers) = (own.size, of_points(rank).size[2]);

        let rows = if mx == nx { Store::Output } else { Store::Rows };
        let first = if has_x { rows } else { Store::Input };
        let home = if qx > 1 { Store::Block } else { rows };
        let part =
            if my == ny || qz > 1 { pitch } else { pitch.div_ceil(PARTS).next_multiple_of(32).min(pitch) };
        let in_place = !on_gpu && !sweeps && nz.is_multiple_of(qz) && my.is_multiple_of(qz);
        let pencils = match (in_place, my == ny) {
            (false, _) => Store::Pencils,
            (true, true) => home,
            (true, false) => Store::Padded,
        };
        let along_x = |job, layers: Range<usize>| {
            let view = |store, line| View {
                store,
                offset: layers.start * line * height,
                along: 1,
                line,
                layer: line * height,
            };
            let (from, to) = match job {
                Job::Forward => (view(Store::Input, nx), view(rows, mx)),
                _ => (view(rows, mx), view(Store::Output, nx)),
            };
            let (lines, layers) = if has_y { (height, layers.len()) } else { (layers.len(), 1) };
            has_x.then_some(Pass { axis: 0, job, from, to, lines, layers, column: 0 })
        };
        // The columns from `offset` on, from layer `start` on, before and after y.
        let views = |offset: usize, start: usize| {
            let points = View {
                store: home,
                offset: offset + start * pitch * ny,
                along: pitch,
                line: 1,
                layer: pitch * ny,
            };
            let padded = View {
                store: Store::Padded,
                offset: start * part * my,
                along: part,
                line: 1,
                layer: part * my,
            };
            [points, if my == ny { points } else { padded }]
        };
        let pass = |axis, job, [from, to]: [View; 2], offset: usize, layers| Pass {
            axis,
            job,
            from,
            to,
            lines: part.min(pitch - offset),
            layers,
            column: own.start[0] + offset,
        };
        let along_y = |job, offset: usize, layers: Range<usize>| {
            let [points, waves] = views(offset, layers.start);
            let ends = if job == Job::Forward { [points, waves] } else { [waves, points] };
            has_y.then(|| pass(1, job, ends, offset, layers.len()))
        };
        let along_z = |offset: usize| {
            let [_, waves] = views(offset, 0);
            let to = match qz {
                1 => View { along: waves.layer, layer: waves.along, ..waves },
                _ => View { store: pencils, offset: 0, along: pitch * depth, line: 1, layer: pitch },
            };
            let from = if has_x || ranks > 1 { to } else { View { store: first, ..to } };
            Some(pass(2, Job::Convolve, [from, to], offset, depth))
        };

        let (mut steps, mut transfers) = (Vec::new(), Vec::new());
        let transpose = |near: Side<'_>, far: Side<'_>| Transpose::new([near, far], [rank, ranks], on_gpu);
        let turn = |store| (qx > 1).then(|| transpose((store, &of_rows), (home, &of_points)));
        let lift =
            (qz > 1 && !sweeps).then(|| transpose((views(0, 0)[1].store, &of_waves), (pencils, &of_pencils)));
        // Unless a transpose stands between them, x and y take each plane together.
        let joins = qx == 1 && part == pitch;
        let planes = |job, offset, layers: Range<usize>| {
            let (x, y) = (along_x(job, layers.clone()).filter(|_| joins), along_y(job, offset, layers));
            step(if job == Job::Forward { [x, y] } else { [y, x] })
        };
        match turn(first) {
            Some(turn) => {
                turn.there((&mut steps, &mut transfers), |layers| step([along_x(Job::Forward, layers)]))
            }
            None => steps.extend(step([along_x(Job::Forward, 0..slab).filter(|_| !joins)])),
        }
        if let Some(lift) = lift {
            lift.clone().there((&mut steps, &mut transfers), |layers| planes(Job::Forward, 0, layers));
            steps.extend(step([along_z(0)]));
            lift.back((&mut steps, &mut transfers), |layers| planes(Job::Backward, 0, layers));
        } else if sweeps {
            let line = View { store: Store::Pencils, offset: 0, along: 1, line: 1, layer: nz };
            let first =
                Pass { axis: 2, job: Job::Convolve, from: line, to: line, lines: 1, layers: 1, column: 0 };
            let [out, back] = [Job::Forward, Job::Backward].map(|job| planes(job, 0, 0..layers));
            steps.extend([out, Some(Step::Sweep(first)), back].into_iter().flatten());
        } else {
            for offset in (0..pitch).step_by(part.max(1)) {
                let [out, back] = [Job::Forward, Job::Backward].map(|job| planes(job, offset, 0..nz));
                steps.extend([out, step([along_z(offset)]), back].into_iter().flatten());
            }
        }
        match turn(rows) {
            Some(turn) => {
                turn.back((&mut steps, &mut transfers), |layers| step([along_x(Job::Backward, layers)]))
            }
            None => steps.extend(step([along_x(Job::Backward, 0..slab).filter(|_| !joins)])),
        }

        let needs = [
            (mx > nx, of_rows(rank).cells()),
            (qx > 1, of_points(rank).cells()),
            (my > ny, part * my * layers),
            (qz > 1 && !in_place && !sweeps, own.cells()),
        ];
        let work = needs.map(|(needed, elements)| if needed { elements } else { 0 });
        Self {
            steps,
            transfers,
            work,
            places: [own.range(0), if sweeps { 0..my } else { own.range(1) }],
            interleaved: if in_place { qz } else { 1 },
            swept: sweeps.then(|| Swept {
                store: home,
                held: of_points(rank),
                ranks: turned.ranks_along(rank, 1).collect(),
            }),
        }
    }

    /// The bytes that the rank sends to others in a convolution, with elements of this size.
    pub fn sent(&self, element: usize) -> usize {
        let swept = self.swept.as_ref().map_or(0, |swept| swept.lines() - swept.lines() / swept.ranks.len());
        element * self.transfers.iter().map(|transfer| transfer.elements(0)).sum::<usize>()
            + SWEEP_NUMBERS * size_of::<f64>() * swept
    }
}

impl Swept {
    /// The number of lines.
    pub fn lines(&self) -> usize {
        self.held.size[0] * self.held.size[1]
    }
}
