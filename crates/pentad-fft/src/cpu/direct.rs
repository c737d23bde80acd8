//! Plain transforms of whole groups of columns, which work on the values as they enter and leave the panel.
//!
//! Points come and go through the first stage of butterflies, and modes through Hartley's step.

use super::factors::Factors;
use super::lines::Along;
use super::panel::{Lines, move_entry};
use crate::Multiplier;
use crate::fourier::{Butterflies, Entry, hartley, of_radix, transform};
use crate::line::NO_SITE;
use crate::schedule::Job;
use fearless_simd::Simd;
use pentad_core::number::{Float, Lanes};

/// How many butterflies, and how many pairs of modes, their rows are fetched ahead.
const AHEAD: [usize; 2] = [2, 3];

/// Whether the columns along an axis can go this way.
pub fn is_direct<T: Float>(along: &Along<T>) -> bool {
    along.line.is_plain() && !along.stages.stages.is_empty()
}

/// The first stage from the points into the groups, or its transpose `OUT` of them.
#[inline(never)]
unsafe fn move_points<T: Float, S: Simd, const R: usize, const OUT: bool>(
    simd: S,
    columns: Lines<T>,
    along: &Along<T>,
    panel: &mut [Entry<T, S>],
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let (width, reach) = (2 * Lanes::<T, S>::LEN, along.sites.len() / R);
            let butterflies = Butterflies::<T, R>::new(reach, &along.stages.roots);
            let (zero, ahead) = (Entry::splat(simd, [T::default(); 2]), AHEAD[0] * columns.stride);
            let (groups, pitch) = (columns.count / width, R * reach + 1);
            let panel = &mut panel[..groups * pitch];
            for j in 0..reach {
                let sites: [u32; R] = std::array::from_fn(|q| along.sites[j + q * reach]);
                let rows = sites.map(|site| (site != NO_SITE).then(|| site as usize * columns.stride));
                for (index, group) in panel.chunks_exact_mut(pitch).enumerate() {
                    let (first, mut v) = (columns.first.wrapping_add(index * width), [zero; R]);
                    // SAFETY: j + q reach < pitch, and the caller vouches for a row at each site.
                    unsafe {
                        for (q, v) in v.iter_mut().enumerate() {
                            if OUT {
                                *v = *group.get_unchecked(j + q * reach);
                            } else if let Some(row) = rows[q] {
                                move_entry::<T, S, false>(simd, first.add(row), width, ahead, v);
                            }
                        }
                        butterflies.apply::<S, OUT>(simd, j, &mut v);
                        for (q, v) in v.iter_mut().enumerate() {
                            if !OUT {
                                *group.get_unchecked_mut(j + q * reach) = *v;
                            } else if let Some(row) = rows[q] {
                                move_entry::<T, S, true>(simd, first.add(row), width, ahead, v);
                            }
                        }
                    }
                }
            }
        },
    );
}

/// Hartley's step from the modes into the groups, or `OUT` of them.
#[inline(never)]
unsafe fn move_modes<T: Float, S: Simd, const OUT: bool>(
    simd: S,
    columns: Lines<T>,
    along: &Along<T>,
    panel: &mut [Entry<T, S>],
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let (width, length) = (2 * Lanes::<T, S>::LEN, along.places.len());
            let (ahead, panel) =
                (AHEAD[1] * columns.stride, &mut panel[..columns.count / width * (length + 1)]);
            for place in 0..=length / 2 {
                let places = [place, if place == 0 { 0 } else { length - place }];
                let [first, second] = places.map(|place| along.places[place] as usize);
                let [mut rising, mut falling] =
                    places.map(|place| columns.first.wrapping_add(place * columns.stride));
                assert!(first <= length && second <= length);
                for group in panel.chunks_exact_mut(length + 1) {
                    let mut pair = [group[first], group[second]];
                    if OUT {
                        pair = hartley(pair);
                    }
                    // SAFETY: the caller vouches for a row at each place.
                    unsafe {
                        move_entry::<T, S, OUT>(simd, rising, width, ahead, &mut pair[0]);
                        move_entry::<T, S, OUT>(simd, falling, width, ahead.wrapping_neg(), &mut pair[1]);
                    }
                    if !OUT {
                        [group[first], group[second]] = hartley(pair);
                    }
                    (rising, falling) = (rising.wrapping_add(width), falling.wrapping_add(width));
                }
            }
        },
    );
}

/// Does a job on whole groups of columns, of which the first lies at these places along x and y.
///
/// # Safety
///
/// The columns have the lengths of the job, and no other thread writes them or uses those of the result.
#[inline(always)]
pub unsafe fn through_directly<T: Float, S: Simd>(
    simd: S,
    (along, job): (&Along<T>, Job),
    (multiplier, [x, y]): (&Multiplier<T>, [usize; 2]),
    [from, to]: [Lines<T>; 2],
    panel: &mut [Entry<T, S>],
) {
    let (width, length, radix) = (2 * Lanes::<T, S>::LEN, along.places.len(), along.stages.stages[0].radix);
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match job {
            Job::Backward => move_modes::<T, S, false>(simd, from, along, panel),
            _ => of_radix!(radix, move_points::<T, S, _, false>)(simd, from, along, panel),
        }
    }
    for index in 0..from.count / width {
        let group = &mut panel[index * (length + 1)..][..length];
        if job != Job::Backward {
            transform::<T, S, false>(simd, &along.stages, 1, group);
        }
        if job == Job::Convolve {
            along.multiply_terms(&Factors::new(simd, multiplier, [x + index * width, y]), group);
        }
        if job != Job::Forward {
            transform::<T, S, true>(simd, &along.stages, 1, group);
        }
    }
    // SAFETY: as above.
    unsafe {
        match job {
            Job::Forward => move_modes::<T, S, true>(simd, to, along, panel),
            _ => of_radix!(radix, move_points::<T, S, _, true>)(simd, to, along, panel),
        }
    }
}
