//! The elementary functions against the standard library's.

use pentad_core::number::{Float, elementary as e};

/// Zeros, infinities, NaN, the ends of both precisions, and the places where a method changes.
const SPECIAL: [f64; 34] = [
    0.0,
    5e-324,
    1e-310,
    f64::MIN_POSITIVE,
    1e-45,
    1e-40,
    f32::MIN_POSITIVE as f64,
    1e-9,
    0.3,
    0.49999999999999994,
    0.5,
    0.72,
    1.0,
    1.5,
    2.0,
    2.5,
    3.0,
    20.0,
    88.5,
    89.3,
    103.0,
    709.7,
    710.4,
    744.0,
    5e4,
    1e12,
    8388609.0,
    4503599627370497.0,
    1e22,
    f32::MAX as f64,
    1e300,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

fn special() -> impl Iterator<Item = f64> + Clone {
    SPECIAL.into_iter().flat_map(|x| [x, -x])
}

/// The n-th of a sequence that covers [−1, 1) evenly, with all digits in use.
fn spread(n: u64, step: u64) -> f64 {
    n.wrapping_mul(step) as i64 as f64 / -(i64::MIN as f64)
}

/// Numbers of either sign, by turns near 0, near 1, moderate, and of any size that `T` has.
fn sample<T: Float>(n: u64, step: u64) -> f64 {
    let (u, largest) = (spread(n, step), f64::from(T::MAX_EXPONENT));
    match n % 6 {
        0 => u,
        1 => 1.0 + u.powi(9),
        2 => 7.0 * u,
        3 => 0.75 * largest * u,
        4 => u * (45.0 * spread(n, 0xd1b5_4a32_d192_ed03)).exp2(),
        _ => u * (1.05 * largest * spread(n, 0xd1b5_4a32_d192_ed03)).exp2(),
    }
}

/// The distance in units of the last place of `T`. A wrong NaN, infinity or sign of zero is infinitely far.
fn ulps<T: Float>(value: T, exact: f64) -> f64 {
    let (value, rounded) = (value.to_f64(), T::from_f64(exact).to_f64());
    if !rounded.is_finite() || !value.is_finite() || exact == 0.0 {
        let same = value.to_bits() == rounded.to_bits() || (value.is_nan() && rounded.is_nan());
        return if same { 0.0 } else { f64::INFINITY };
    }
    let exponent = ((exact.abs().to_bits() >> 52) as f64 - 1023.0).max(1.0 - f64::from(T::MAX_EXPONENT));
    (value - exact).abs() / (exponent - f64::from(T::FRACTION_BITS)).exp2()
}

fn check<T: Float>(name: &str, ours: impl Fn(T, T) -> T, exact: impl Fn(f64, f64) -> f64, bound: f64) {
    let pairs = special().flat_map(|a| special().map(move |b| (a, b)));
    let samples = (0..200_000)
        .map(|n| (sample::<T>(n, 0x9e37_79b9_7f4a_7c15), sample::<T>(n / 6, 0xc13f_a9a9_02a6_328f)));
    let mut worst = (0.0, T::default(), T::default());
    for (a, b) in pairs.chain(samples).map(|(a, b)| (T::from_f64(a), T::from_f64(b))) {
        let error = ulps(ours(a, b), exact(a.to_f64(), b.to_f64()));
        if error > worst.0 {
            worst = (error, a, b);
        }
    }
    let (error, a, b) = worst;
    println!("{name} {}: {error:.2}", T::CUDA);
    assert!(error <= bound, "{name} of {a:e} (and {b:e}) is {error} ulp off in {}", T::CUDA);
}

/// One test for each function, with its bound in ulp. In `f64` the reference's own error counts too.
macro_rules! within {
    ($($name:ident($($x:ident),*) $exact:expr, $bound:literal;)*) => {$(
        #[test]
        fn $name() {
            within!(@both $name, $exact, $bound, ($($x),*), $($x,)* _b,);
        }
    )*};
    (@both $name:ident, $exact:expr, $bound:literal, $arguments:tt, $a:ident, $b:ident, $($spare:ident,)?) => {
        check::<f32>(stringify!($name), |$a, $b| e::$name $arguments, |$a, $b| $exact, $bound);
        check::<f64>(stringify!($name), |$a, $b| e::$name $arguments, |$a, $b| $exact, f64::ceil($bound));
    };
}

within! {
    exp(x) x.exp(), 1.0;
    ln(x) x.ln(), 1.0;
    log2(x) x.log2(), 1.0;
    log10(x) x.log10(), 2.0;
    cbrt(x) x.cbrt(), 1.0;
    sin(x) x.sin(), 2.0;
    cos(x) x.cos(), 2.0;
    tan(x) x.tan(), 4.0;
    asin(x) x.asin(), 2.5;
    acos(x) x.acos(), 2.0;
    atan(x) x.atan(), 2.0;
    sinh(x) x.sinh(), 2.5;
    cosh(x) x.cosh(), 2.0;
    tanh(x) x.tanh(), 3.0;
    ceil(x) x.ceil(), 0.0;
    round(x) x.round(), 0.0;
    sign(x) if x == 0.0 { x } else { x.signum() }, 0.0;
    pow(x, y) x.powf(y), 1.5;
    atan2(y, x) y.atan2(x), 2.0;
    hypot(x, y) x.hypot(y), 1.5;
}

#[test]
fn erf() {
    // SAFETY: this is the C library's `double erf(double)`, which takes any number.
    unsafe extern "C" {
        safe fn erf(x: f64) -> f64;
    }
    check::<f32>("erf", |x, _| e::erf(x), |x, _| erf(x), 2.0);
    check::<f64>("erf", |x, _| e::erf(x), |x, _| erf(x), 2.0);
}

#[test]
fn sine_and_cosine_keep_their_digits_near_their_zeros() {
    for n in (1..20_000).chain((0..60).map(|power| 3i64 << power)) {
        let x = n as f64 * std::f64::consts::FRAC_PI_2;
        let narrow = f64::from(x as f32);
        assert!(ulps(e::sin(x), x.sin()) <= 2.0 && ulps(e::cos(x), x.cos()) <= 2.0, "at {x}");
        assert!(ulps(e::sin(x as f32), narrow.sin()) <= 2.0, "at {narrow}");
        assert!(ulps(e::cos(x as f32), narrow.cos()) <= 2.0, "at {narrow}");
    }
    // No `f64` lies closer to a multiple of π/2 than this one.
    let hardest = 6381956970095103.0 * 797f64.exp2();
    assert!(ulps(e::cos(hardest), -4.687165924254628e-19) <= 2.0);
}

#[test]
fn results_that_are_whole_numbers_are_exact() {
    for n in 0..=22 {
        let power: f64 = format!("1e{n}").parse().unwrap();
        assert_eq!(e::pow(10.0, f64::from(n)), power);
        assert_eq!(e::log10(power), f64::from(n));
    }
    for n in (-1074..1024).map(f64::from) {
        assert_eq!(e::log2(n.exp2()), n);
    }
    for n in (-1000..1000).map(f64::from) {
        assert_eq!(e::cbrt(n * n * n), n);
        assert_eq!(e::pow(n, 3.0), n * n * n);
        assert_eq!(e::hypot(3.0 * n, 4.0 * n), 5.0 * n.abs());
    }
}

#[test]
fn the_remainder_has_the_sign_of_the_divisor() {
    for n in 0..10_000 {
        let (a, b) = (f64::from(n - 5000) * 0.1, [0.1, 0.3, 1.0, 7.0][n as usize % 4]);
        assert_eq!(e::modulo(a, b), a.rem_euclid(b), "{a} mod {b}");
        assert_eq!(e::modulo(-a, -b), -a.rem_euclid(b), "{} mod {}", -a, -b);
    }
    assert!(e::modulo(1.0f64, 0.0).is_nan());
}

#[test]
fn min_and_max_pass_nan_on() {
    assert_eq!(
        (e::min(1.0, 2.0), e::max(1.0, 2.0), e::min(2.0, 1.0), e::max(2.0, 1.0)),
        (1.0, 2.0, 1.0, 2.0)
    );
    for (a, b) in [(f64::NAN, 1.0), (1.0, f64::NAN)] {
        assert!(e::min(a, b).is_nan() && e::max(a, b).is_nan());
    }
}
