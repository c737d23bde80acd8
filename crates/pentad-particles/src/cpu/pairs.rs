//! The pair forces on the particles of one task, a particle to a lane.

use super::list::NOT_NEAREST;
use super::sites::{Coordinate, PAGE};
use super::task::{ForceBuffer, Job};
use crate::model::Model;
use crate::potential::{CUTOFF_SQUARED, Form, Lookup, Pairs, lennard_jones, shift};
use crate::space::axes;
use crate::sums::{TENSOR, energy::PAIRS};
use fearless_simd::Simd;
use pentad_core::expression::{Column, Expression, powers_of_distance};
use pentad_core::number::{Lanes, Real};
use pentad_core::with_simd;

/// The pairs that the general path takes at once: enough to hide an expression's interpreter.
const BATCH: usize = 512;

/// The pair forces of a model in some precision.
pub trait PairKernel: Send + Sync {
    /// Begins the buffer from the job's list.
    fn apply(&self, job: &Job<'_>, buffer: &mut ForceBuffer);

    /// Adds to the buffer what acts on the first particle of each of some pairs.
    fn add(&self, job: &Job<'_>, entries: &[[u32; 2]], buffer: &mut ForceBuffer);
}

struct Kernel<T> {
    pairs: Pairs,
    /// For each term and each half of its coefficients, a record for each pair of types.
    coefficients: Vec<[Vec<[T; 4]>; 2]>,
    shifts_force: Vec<bool>,
    knots: Vec<[T; 4]>,
    has_types: bool,
    is_plain: bool,
}

/// The kernel of some of a model's potentials.
pub fn pair_kernel(model: &Model, pairs: &Pairs) -> Box<dyn PairKernel> {
    if model.single { kernel_in::<f32>(model, pairs) } else { kernel_in::<f64>(model, pairs) }
}

fn kernel_in<T: Coordinate>(model: &Model, pairs: &Pairs) -> Box<dyn PairKernel> {
    let half = |all: &[[f64; 8]], first: usize| {
        all.iter().map(|c| std::array::from_fn(|slot| T::from_f64(c[first + slot]))).collect()
    };
    Box::new(Kernel::<T> {
        coefficients: pairs.terms.iter().map(|term| [0, 4].map(|at| half(&term.coefficients, at))).collect(),
        shifts_force: pairs.terms.iter().map(|term| term.shifts_force()).collect(),
        knots: pairs.knots.iter().map(|knot| knot.map(T::from_f64)).collect(),
        has_types: pairs.has_types(),
        is_plain: pairs.plain_lennard_jones().is_some() && !model.sums_in_id_order,
        pairs: pairs.clone(),
    })
}

impl<T: Coordinate> PairKernel for Kernel<T> {
    fn apply(&self, job: &Job<'_>, buffer: &mut ForceBuffer) {
        if self.is_plain && !job.measures && !job.encoding.space.is_small() {
            with_simd!(job.all.level, simd => self.plain(simd, job, buffer));
        } else {
            with_simd!(job.all.level, simd => self.general(simd, job, buffer));
        }
    }

    fn add(&self, job: &Job<'_>, entries: &[[u32; 2]], buffer: &mut ForceBuffer) {
        let (mut batch, kinds) = (Batch::<T>::new(), job.all.kind);
        for entries in entries.chunks(BATCH) {
            for (at, pair) in entries.iter().enumerate() {
                let [own, other] = pair.map(|index| index as usize);
                let d = job.encoding.separation(job.sites, own, other).map(|part| part * job.scale);
                (0..3).for_each(|axis| batch.separation[axis][at] = T::from_f64(d[axis]));
                batch.r2[at] = T::from_f64(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
                batch.pairs[at] = kinds[own] * self.pairs.types as u32 + kinds[other];
            }
            // The sums of the lanes beyond the last pair are not read.
            with_simd!(job.all.level, simd => self.evaluate(simd, &mut batch, entries.len().next_multiple_of(PAGE), job.measures));
            for (at, &[own, _]) in entries.iter().enumerate() {
                let (own, d) = (own as usize - job.first, axes(|axis| batch.separation[axis][at].to_f64()));
                let [force_over_r, energy] = [batch.sums[0][at].to_f64(), batch.sums[1][at].to_f64()];
                (0..3).for_each(|axis| buffer.force[axis][own] += force_over_r * d[axis]);
                if job.measures {
                    buffer.energy[PAIRS][own] += 0.5 * energy;
                    for (shares, (a, b)) in buffer.virial.iter_mut().zip(TENSOR) {
                        shares[own] += 0.5 * force_over_r * d[a] * d[b];
                    }
                }
            }
        }
    }
}

/// One vector of particles.
struct Own<'a, T: Coordinate, S: Simd> {
    simd: S,
    site: [Lanes<T, S>; 4],
    counts: Lanes<T, S>,
    /// Each one's type times the number of types.
    rows_of_types: [u32; PAGE],
    rows: &'a [[u16; PAGE]],
    staged: &'a [[T; 4]],
    metric: [[f64; 3]; 3],
}

impl<'a, T: Coordinate, S: Simd> Own<'a, T, S> {
    const LEN: usize = Lanes::<T, S>::LEN;

    #[inline(always)]
    fn new(simd: S, job: &Job<'a>, at: usize, types: usize) -> Self {
        let sites: &[[T; 4]] = bytemuck::cast_slice(job.sites);
        let own = &sites[job.first + at..][..Self::LEN];
        let (mut counts, mut rows_of_types, mut lanes) = ([T::default(); PAGE], [0; PAGE], [0_u32; PAGE]);
        for lane in 0..Self::LEN {
            counts[lane] = T::from_f64(job.list.counts[at + lane].into());
            rows_of_types[lane] = own[lane][3].kind() * types as u32;
            lanes[lane] = lane as u32;
        }
        let (start, end) = (job.list.starts[at / PAGE] as usize, job.list.starts[at / PAGE + 1] as usize);
        assert_eq!(size_of_val(job.staged), job.list.pages.len() * PAGE * size_of::<[T; 4]>());
        Self {
            simd,
            // SAFETY: `own` has a record for each lane.
            site: unsafe { Lanes::gather(simd, own, &lanes) },
            counts: Lanes::load(simd, &counts),
            rows_of_types,
            rows: &job.list.rows[start..end],
            staged: bytemuck::cast_slice(job.staged),
            metric: axes(|axis| T::metric(&job.encoding.space, axis, job.scale)),
        }
    }

    /// The separations from one neighbour each, and the bits of their types.
    ///
    /// # Safety
    ///
    /// The entries come from the list, without [`NOT_NEAREST`].
    #[inline(always)]
    unsafe fn separations(&self, entries: &[u16]) -> ([Lanes<T, S>; 3], Lanes<T, S>) {
        // SAFETY: every entry lies within the list's pages, all of which are staged.
        let [x, y, z, kinds] = unsafe { Lanes::gather(self.simd, self.staged, entries) };
        let ([mx, my, mz], site) = (&self.metric, &self.site);
        ([T::minus(site[0], x, mx), T::minus(site[1], y, my), T::minus(site[2], z, mz)], kinds)
    }

    /// The indices of the pairs of types.
    #[inline(always)]
    fn pairs_with(&self, kinds: Lanes<T, S>) -> [u32; PAGE] {
        let (mut stored, mut pairs) = ([T::default(); PAGE], self.rows_of_types);
        kinds.store(&mut stored);
        for lane in 0..Self::LEN {
            pairs[lane] += stored[lane].kind();
        }
        pairs
    }
}

#[inline(always)]
fn keep<T: Coordinate, S: Simd>(lanes: Lanes<T, S>, values: &mut [f64]) {
    let mut stored = [T::default(); PAGE];
    lanes.store(&mut stored);
    for (value, stored) in values[..Lanes::<T, S>::LEN].iter_mut().zip(stored) {
        *value = stored.to_f64();
    }
}

/// The lookups of one vector of pairs.
struct Fetch<'a, T, S> {
    simd: S,
    knots: &'a [[T; 4]],
    /// The values of the term's expressions.
    values: [&'a [T]; 2],
}

impl<T: Coordinate, S: Simd> Lookup<Lanes<T, S>> for Fetch<'_, T, S> {
    #[inline(always)]
    fn knots(&self, index: Lanes<T, S>) -> [Lanes<T, S>; 4] {
        let (mut stored, mut indices) = ([0.0; PAGE], [0; PAGE]);
        keep(index, &mut stored);
        let last = (self.knots.len().checked_sub(1)).expect("a table has knots") as u32;
        for lane in 0..Lanes::<T, S>::LEN {
            indices[lane] = (stored[lane] as u32).min(last);
        }
        // SAFETY: no index is beyond the last.
        unsafe { Lanes::gather(self.simd, self.knots, &indices) }
    }

    #[inline(always)]
    fn values(&self, _: &[Expression; 2], _: Lanes<T, S>) -> [Lanes<T, S>; 2] {
        [Lanes::load(self.simd, self.values[0]), Lanes::load(self.simd, self.values[1])]
    }
}

/// Pairs on their way through the general path, a vector after another.
struct Batch<T> {
    separation: [[T; BATCH]; 3],
    r2: [T; BATCH],
    pairs: [u32; BATCH],
    /// The force over r, and the energy.
    sums: [[T; BATCH]; 2],
    /// The powers of the distances, and an expression's values there.
    of_expression: [[T; BATCH]; 5],
}

impl<T: Coordinate> Kernel<T> {
    /// Half of a term's coefficients for a vector of pairs of types.
    #[inline(always)]
    fn fetch<S: Simd>(
        &self,
        simd: S,
        records: &[[T; 4]],
        pairs: &[u32],
        has_types: bool,
    ) -> [Lanes<T, S>; 4] {
        if has_types {
            // SAFETY: the indices are made of two sites' types, and there is a record for every such pair.
            return unsafe { Lanes::gather(simd, records, pairs) };
        }
        let [a, b, c, d] = records[0];
        [Lanes::splat(simd, a), Lanes::splat(simd, b), Lanes::splat(simd, c), Lanes::splat(simd, d)]
    }

    /// Lennard-Jones forces alone, in one pass through registers.
    #[inline(always)]
    fn plain<S: Simd>(&self, simd: S, job: &Job<'_>, buffer: &mut ForceBuffer) {
        for at in (0..job.position.len()).step_by(Lanes::<T, S>::LEN) {
            let own = Own::<T, S>::new(simd, job, at, self.pairs.types);
            let force = match (self.has_types, self.pairs.types) {
                (false, _) => self.plain_rows::<S, 1>(&own, at % PAGE),
                (true, 2) => self.plain_rows::<S, 2>(&own, at % PAGE),
                (true, _) => self.plain_rows::<S, { usize::MAX }>(&own, at % PAGE),
            };
            for (force, kept) in force.into_iter().zip(&mut buffer.force) {
                keep(force, &mut kept[at..]);
            }
        }
    }

    #[inline(always)]
    fn plain_rows<S: Simd, const TYPES: usize>(&self, own: &Own<'_, T, S>, lane: usize) -> [Lanes<T, S>; 3] {
        let zero = own.counts.lit(0.0);
        let (mut force, mut left, records) = ([zero; 3], own.counts, &self.coefficients[0][0][..]);
        // Between two types it is quicker to choose than to fetch.
        let with_first = self.fetch(own.simd, records, &own.rows_of_types, TYPES == 2);
        let with_second = self.fetch(own.simd, records, &own.rows_of_types.map(|row| row + 1), TYPES == 2);
        for row in own.rows {
            // SAFETY: the box is not small, so no entry is marked.
            let (d, kinds) = unsafe { own.separations(&row[lane..]) };
            let mut chosen = with_first;
            if TYPES == 2 {
                for slot in 0..4 {
                    chosen[slot] = Real::select(kinds.equal(zero), with_first[slot], with_second[slot]);
                }
            } else if TYPES > 2 {
                chosen = self.fetch(own.simd, records, &own.pairs_with(kinds), true);
            }
            let [cutoff_squared, a, b, c] = chosen;
            let r2 = crate::bonded::dot(d, d);
            let acts = r2.less(cutoff_squared) & zero.less(left);
            let force_over_r = Real::select(acts, lennard_jones(r2, a, b, c)[0], zero);
            for axis in 0..3 {
                force[axis] = force_over_r.mul_add(d[axis], force[axis]);
            }
            left = left - zero.lit(1.0);
        }
        force
    }

    /// Any potentials and images, with energies and virials if asked for. Nothing is fused.
    #[inline(always)]
    fn general<S: Simd>(&self, simd: S, job: &Job<'_>, buffer: &mut ForceBuffer) {
        let (lanes, mut batch) = (Lanes::<T, S>::LEN, Batch::new());
        for at in (0..job.position.len()).step_by(lanes) {
            let own = Own::<T, S>::new(simd, job, at, self.pairs.types);
            let zero = own.counts.lit(0.0);
            let (mut force, mut shares) = ([zero; 3], [zero; 7]);
            for image in job.encoding.space.offsets() {
                for first in (0..own.rows.len()).step_by(BATCH / lanes) {
                    let len = batch.fill(&own, job, first, at % PAGE, image);
                    self.evaluate(simd, &mut batch, len, job.measures);
                    for pair in (0..len).step_by(lanes) {
                        let force_over_r = Lanes::load(simd, &batch.sums[0][pair..]);
                        let mut d = [zero; 3];
                        for axis in 0..3 {
                            d[axis] = Lanes::load(simd, &batch.separation[axis][pair..]);
                            force[axis] = force[axis] + force_over_r * d[axis];
                        }
                        if job.measures {
                            shares[0] = shares[0] + Lanes::load(simd, &batch.sums[1][pair..]);
                            for (share, (a, b)) in shares[1..].iter_mut().zip(TENSOR) {
                                *share = *share + force_over_r * d[a] * d[b];
                            }
                        }
                    }
                }
            }
            for (force, kept) in force.into_iter().zip(&mut buffer.force) {
                keep(force, &mut kept[at..]);
            }
            for (share, kept) in
                shares.into_iter().zip([&mut buffer.energy[PAIRS]].into_iter().chain(&mut buffer.virial))
            {
                keep(share * zero.lit(0.5), &mut kept[at..]);
            }
        }
    }

    /// Adds up the terms for the first `len` pairs. The energies are right only if it `measures`.
    #[inline(always)]
    fn evaluate<S: Simd>(&self, simd: S, batch: &mut Batch<T>, len: usize, measures: bool) {
        batch.sums.iter_mut().for_each(|sums| sums[..len].fill(T::default()));
        for (number, term) in self.pairs.terms.iter().enumerate() {
            let [distances, squares, inverse_squares, first, second] = &mut batch.of_expression;
            if let Form::Expression(expressions) = &term.form {
                let wanted = &expressions[..1 + usize::from(measures)];
                for (at, &r2) in batch.r2[..len].iter().enumerate() {
                    [_, squares[at], inverse_squares[at]] = powers_of_distance(r2);
                }
                for at in 0..if wanted.iter().any(|expression| expression.uses(0)) { len } else { 0 } {
                    [distances[at], ..] = powers_of_distance(squares[at]);
                }
                let powers = [Column::Each(distances), Column::Each(squares), Column::Each(inverse_squares)];
                for (expression, values) in wanted.iter().zip([&mut *first, &mut *second]) {
                    T::EVALUATE(expression, &powers, &mut values[..len]);
                }
            }
            let [low, high] = &self.coefficients[number];
            for pair in (0..len).step_by(Lanes::<T, S>::LEN) {
                let [c0, c1, c2, c3] = self.fetch(simd, low, &batch.pairs[pair..], self.has_types);
                let [c4, c5, c6, c7] = self.fetch(simd, high, &batch.pairs[pair..], self.has_types);
                let (c, r2) = ([c0, c1, c2, c3, c4, c5, c6, c7], Lanes::load(simd, &batch.r2[pair..]));
                let acts = r2.less(c[CUTOFF_SQUARED]);
                if acts.to_bits() == 0 {
                    continue;
                }
                let fetch = Fetch { simd, knots: &self.knots, values: [&first[pair..], &second[pair..]] };
                let parts = shift(term.form.evaluate(r2, &c, &fetch), r2, &c, self.shifts_force[number]);
                for (part, sums) in parts.into_iter().zip(&mut batch.sums) {
                    let sum = Lanes::load(simd, &sums[pair..]) + Real::select(acts, part, r2.lit(0.0));
                    sum.store(&mut sums[pair..]);
                }
            }
        }
    }
}

impl<T: Coordinate> Batch<T> {
    #[inline(always)]
    fn new() -> Self {
        let none = [T::default(); BATCH];
        Self { separation: [none; 3], r2: none, pairs: [0; BATCH], sums: [none; 2], of_expression: [none; 5] }
    }

    /// Takes in the rows from `first` on, for one image, and gives the number of pairs.
    #[inline(always)]
    fn fill<S: Simd>(
        &mut self,
        own: &Own<'_, T, S>,
        job: &Job<'_>,
        first: usize,
        lane: usize,
        image: [i32; 3],
    ) -> usize {
        let (lanes, like) = (Lanes::<T, S>::LEN, own.counts);
        let beyond = like.lit((job.encoding.space.list_cutoff * job.scale).powi(2));
        let mut offset = [like; 3];
        for axis in 0..3 {
            offset[axis] = like.lit(f64::from(image[axis]) * job.encoding.space.period[axis] * job.scale);
        }
        let rows = &own.rows[first..own.rows.len().min(first + BATCH / lanes)];
        for (number, row) in rows.iter().enumerate() {
            let (mut entries, mut skipped) = ([0; PAGE], [T::default(); PAGE]);
            for (index, &entry) in row[lane..][..lanes].iter().enumerate() {
                entries[index] = entry & !NOT_NEAREST;
                skipped[index] = T::from_f64(if entry >= NOT_NEAREST && image == [0; 3] { 1.0 } else { 0.0 });
            }
            // SAFETY: the marks have been taken off.
            let (mut d, kinds) = unsafe { own.separations(&entries) };
            let (at, mut r2) = (number * lanes, like.lit(0.0));
            for axis in 0..3 {
                d[axis] = d[axis] + offset[axis];
                d[axis].store(&mut self.separation[axis][at..]);
                r2 = r2 + d[axis] * d[axis];
            }
            let counts = like.lit((first + number) as f64).less(own.counts);
            let acts = counts & Lanes::load(own.simd, &skipped).equal(like.lit(0.0));
            Real::select(acts, r2, beyond).store(&mut self.r2[at..]);
            self.pairs[at..][..lanes].copy_from_slice(&own.pairs_with(kinds)[..lanes]);
        }
        rows.len() * lanes
    }
}
