//! Records of four numbers, fetched by index into four vectors.
//!
//! Loading whole records and transposing them takes a third of the time of four gather instructions.

use super::lanes::WIDEST;
use super::{Float, Lanes};
use fearless_simd::Simd;

impl<T: Float, S: Simd> Lanes<T, S> {
    /// Vector `k` holds number `k` of the records at the first [`LEN`](Self::LEN) of `indices`.
    ///
    /// # Safety
    ///
    /// Each of those indices lies within `records`.
    #[inline(always)]
    pub unsafe fn gather<I: Copy + Into<u32>>(simd: S, records: &[[T; 4]], indices: &[I]) -> [Self; 4] {
        let indices = &indices[..Self::LEN];
        debug_assert!(indices.iter().all(|&index| (index.into() as usize) < records.len()));
        let mut columns = [[T::default(); WIDEST]; 4];
        match Self::LEN * size_of::<T>() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only AVX-512 has such vectors, and `simd` proves it present.
            64 => unsafe { x86::transpose_512(records, indices, &mut columns) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only AVX2 has such vectors, and `simd` proves it present.
            32 => unsafe { x86::transpose_256(records, indices, &mut columns) },
            _ => {
                for (lane, &index) in indices.iter().enumerate() {
                    // SAFETY: the caller vouches for the index.
                    let record = unsafe { records.get_unchecked(index.into() as usize) };
                    for k in 0..4 {
                        columns[k][lane] = record[k];
                    }
                }
            }
        }
        let [a, b, c, d] = &columns;
        [Self::load(simd, a), Self::load(simd, b), Self::load(simd, c), Self::load(simd, d)]
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::WIDEST;
    use std::arch::x86_64::*;

    /// The 128 bits at place `half` of a lane's record.
    #[inline(always)]
    unsafe fn block<T, I: Copy + Into<u32>>(records: &[[T; 4]], index: I, half: usize) -> __m128 {
        // SAFETY: the index lies within the records, and only those of 256 bits are asked for a second half.
        unsafe { _mm_loadu_ps(records.as_ptr().add(index.into() as usize).cast::<f32>().add(4 * half)) }
    }

    /// Defines the transposition for one width. Records are so joined that every shuffle stays within 128 bits.
    macro_rules! transpose {
        ($name:ident, $join:ident, $low:ident $high:ident $low_pairs:ident $high_pairs:ident,
         $as_pairs:ident $store:ident) => {
            #[inline(always)]
            pub unsafe fn $name<T, I: Copy + Into<u32>>(
                records: &[[T; 4]],
                indices: &[I],
                columns: &mut [[T; WIDEST]; 4],
            ) {
                // SAFETY: the caller vouches for the instructions and the indices, and a column holds a vector.
                unsafe {
                    let [a, b, c, d] = if size_of::<T>() == 4 {
                        let (r0, r1) = ($join(records, indices, 0, 4, 0), $join(records, indices, 1, 4, 0));
                        let (r2, r3) = ($join(records, indices, 2, 4, 0), $join(records, indices, 3, 4, 0));
                        [$low(r0, r1), $low(r2, r3), $high(r0, r1), $high(r2, r3)]
                    } else {
                        let (r0, r1) = ($join(records, indices, 0, 2, 0), $join(records, indices, 1, 2, 0));
                        [r0, r1, $join(records, indices, 0, 2, 1), $join(records, indices, 1, 2, 1)]
                    };
                    let (a, b, c, d) = ($as_pairs(a), $as_pairs(b), $as_pairs(c), $as_pairs(d));
                    $store(columns[0].as_mut_ptr().cast(), $low_pairs(a, b));
                    $store(columns[1].as_mut_ptr().cast(), $high_pairs(a, b));
                    $store(columns[2].as_mut_ptr().cast(), $low_pairs(c, d));
                    $store(columns[3].as_mut_ptr().cast(), $high_pairs(c, d));
                }
            }
        };
    }

    /// One half of the records of lanes `first` and `first + step`.
    #[inline(always)]
    unsafe fn join_two<T, I: Copy + Into<u32>>(
        records: &[[T; 4]],
        indices: &[I],
        first: usize,
        step: usize,
        half: usize,
    ) -> __m256 {
        // SAFETY: the caller vouches for the instructions and the indices.
        unsafe {
            _mm256_set_m128(block(records, indices[first + step], half), block(records, indices[first], half))
        }
    }

    /// One half of the records of four lanes, `step` apart.
    #[inline(always)]
    unsafe fn join_four<T, I: Copy + Into<u32>>(
        records: &[[T; 4]],
        indices: &[I],
        first: usize,
        step: usize,
        half: usize,
    ) -> __m512 {
        // SAFETY: the caller vouches for the instructions and the indices.
        unsafe {
            let low = _mm512_castps256_ps512(join_two(records, indices, first, step, half));
            _mm512_insertf32x8::<1>(low, join_two(records, indices, first + 2 * step, step, half))
        }
    }

    transpose!(transpose_256, join_two, _mm256_unpacklo_ps _mm256_unpackhi_ps _mm256_unpacklo_pd
        _mm256_unpackhi_pd, _mm256_castps_pd _mm256_storeu_pd);
    transpose!(transpose_512, join_four, _mm512_unpacklo_ps _mm512_unpackhi_ps _mm512_unpacklo_pd
        _mm512_unpackhi_pd, _mm512_castps_pd _mm512_storeu_pd);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::{Backend, Device};

    fn check<T: Float, S: Simd>(simd: S) {
        let records: Vec<[T; 4]> =
            (0..50).map(|n| [0, 1, 2, 3].map(|k| T::from_f64(f64::from(4 * n + k)))).collect();
        let indices: [u16; WIDEST] = std::array::from_fn(|lane| (7 * lane as u16 + 49) % 50);
        // SAFETY: the indices are below 50.
        for (k, column) in unsafe { Lanes::gather(simd, &records, &indices) }.into_iter().enumerate() {
            let mut found = [T::default(); WIDEST];
            column.store(&mut found);
            for lane in 0..Lanes::<T, S>::LEN {
                assert_eq!(found[lane], records[usize::from(indices[lane])][k]);
            }
        }
    }

    #[test]
    fn every_level_fetches_each_lane_its_record() {
        for cpu in Backend::open(Device::Cpu, Some(1)).unwrap().cpu.levels() {
            crate::with_simd!(cpu.level, simd => { check::<f32, _>(simd); check::<f64, _>(simd) });
        }
    }
}
