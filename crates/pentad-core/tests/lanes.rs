//! SIMD vectors against scalars, bit for bit, at every level that this machine has.

use fearless_simd::{Level, Simd, dispatch};
use half::f16;
use pentad_core::number::{Float, LaneMask, Lanes, Real, Storage, elementary as e};

fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let levels = [
        best.as_sse2().map(Level::Sse2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_avx2().map(Level::Avx2),
        best.as_avx512().map(Level::Avx512),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let levels = [Some(best)];
    levels.into_iter().flatten().collect()
}

const FORMULAS: usize = 24;

/// Every primitive, and a function from each family of the elementary ones.
#[inline(always)]
fn formula<R: Real>(number: usize, a: R, b: R) -> R {
    match number {
        0 => a + b,
        1 => a - b,
        2 => a * b,
        3 => a / b,
        4 => -a,
        // The rounding error of the product, which is zero unless the operation is fused.
        5 => a.mul_add(b, -(a * b)),
        6 => a.mul_add(a.lit(0.1), b),
        7 => a.reciprocal(),
        8 => a.sqrt(),
        9 => a.abs(),
        10 => a.floor(),
        11 => a.round_even(),
        12 => a.copysign(b),
        13 => R::select(a.less(b) | a.equal(-b), a, b),
        14 => R::select(!a.less(b) & !a.equal(a.floor()), a, b),
        15 => e::exp(a),
        16 => e::ln(a),
        17 => e::pow(a, b),
        18 => e::tan(a),
        19 => e::atan2(a, b),
        20 => e::tanh(a),
        21 => e::erf(a),
        22 => e::hypot(a, b),
        _ => e::modulo(a, b),
    }
}

#[inline(always)]
fn sweep<T: Float, S: Simd>(simd: S, number: usize, a: &[T], b: &[T], out: &mut [T]) {
    for start in (0..out.len()).step_by(Lanes::<T, S>::LEN) {
        formula(number, Lanes::load(simd, &a[start..]), Lanes::load(simd, &b[start..]))
            .store(&mut out[start..]);
    }
}

fn same<T: Float>(a: T, b: T) -> bool {
    let (a, b) = (a.to_f64(), b.to_f64());
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

fn formulas_match<T: Float>() {
    let special =
        [0.0, 1e-310, 1e-40, 0.5, 1.0, 2.5, 3.0, 1e5, 8388609.0, 1e13, 1e30, 1e300, f64::INFINITY, f64::NAN];
    let ordinary = (0..50).map(|n| (0.37 * f64::from(n) - 9.0).exp());
    let values: Vec<T> = special.into_iter().chain(ordinary).flat_map(|x| [x, -x]).map(T::from_f64).collect();
    let (a, b): (Vec<T>, Vec<T>) = values.iter().flat_map(|&b| values.iter().map(move |&a| (a, b))).unzip();
    let mut out = a.clone();
    for level in levels() {
        for number in 0..FORMULAS {
            dispatch!(level, simd => sweep(simd, number, &a, &b, &mut out));
            for ((&a, &b), &value) in a.iter().zip(&b).zip(&out) {
                let scalar = formula(number, a, b);
                assert!(
                    same(value, scalar),
                    "formula {number} of {a:e}, {b:e} at {level:?}: {value:e}, not {scalar:e}"
                );
            }
        }
    }
}

#[test]
fn f32_lanes_match_scalars() {
    formulas_match::<f32>();
}

#[test]
fn f64_lanes_match_scalars() {
    formulas_match::<f64>();
}

#[test]
fn bit_n_of_a_mask_is_lane_n() {
    fn check<T: Float, S: Simd>(simd: S) {
        let lanes = Lanes::<T, S>::LEN;
        let bits = 0x4d2d & ((1 << lanes) - 1);
        let (mask, one) = (LaneMask::<T, S>::from_bits(simd, bits), Lanes::splat(simd, T::from_f64(1.0)));
        let mut out = vec![T::default(); lanes];
        Lanes::select(mask, one, one.lit(0.0)).store(&mut out);
        assert_eq!(out.iter().rev().fold(0, |bits, lane| 2 * bits + lane.to_f64() as u64), bits);
        assert_eq!(mask.to_bits(), bits);
    }
    for level in levels() {
        dispatch!(level, simd => { check::<f32, _>(simd); check::<f64, _>(simd) });
    }
}

#[test]
fn half_precision_lanes_match_scalars() {
    fn check<S: Simd>(simd: S, narrow: &[f16], wide: &[f32]) {
        let lanes = Lanes::<f32, S>::LEN;
        let (mut widened, mut narrowed) = (vec![0.0; lanes], vec![f16::ZERO; lanes]);
        for values in narrow.chunks(lanes) {
            f16::widen_lanes(simd, values).store(&mut widened);
            assert!(values.iter().zip(&widened).all(|(x, &y)| same(x.widen(), y)), "{values:?}");
        }
        for values in wide.chunks(lanes) {
            f16::narrow_lanes(Lanes::load(simd, values), &mut narrowed);
            assert!(
                values.iter().zip(&narrowed).all(|(&x, y)| same(f16::narrow(x).widen(), y.widen())),
                "{values:?}"
            );
        }
    }
    // Every half-precision number, every tie between two neighbours, and the numbers either side of it.
    let narrow: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
    let wide: Vec<f32> = narrow
        .iter()
        .flat_map(|x| {
            let tie = x.widen().midpoint(f16::from_bits(x.to_bits().wrapping_add(1)).widen());
            [x.widen(), tie.next_down(), tie, tie.next_up()]
        })
        .chain([65519.0, 65520.0, 1e9, 1e-30].repeat(4))
        .collect();
    for level in levels() {
        dispatch!(level, simd => check(simd, &narrow, &wide));
    }
}
