//! Ranges of values, and the round numbers that mark them.

use super::html::power_of_ten;

/// Axes end here, so that no difference of their values overflows.
const LARGEST: f64 = 1e300;
/// Values closer together than this cannot be told apart on an axis.
const SMALLEST: f64 = 1e-300;
/// Variation below this fraction of the values is taken for round-off.
const RESOLUTION: f64 = 1e-13;
/// Labels with more significant digits than this would crowd a narrow screen.
const MOST_DIGITS: u32 = 5;

/// A closed interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl Range {
    /// The smallest range that holds the finite ones of `values`, if there are any.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let finite = values.into_iter().filter(|value| value.is_finite());
        finite
            .map(|value| value.clamp(-LARGEST, LARGEST))
            .map(|value| Self { low: value, high: value })
            .reduce(|a, b| Self { low: a.low.min(b.low), high: a.high.max(b.high) })
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// The largest absolute value.
    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// The range with `margin` added at both ends.
    pub fn widened(self, margin: f64) -> Self {
        Self { low: self.low - margin, high: self.high + margin }
    }

    /// The part of the range that lies within `bounds`.
    pub fn within(self, bounds: Self) -> Self {
        Self { low: self.low.max(bounds.low), high: self.high.min(bounds.high) }
    }

    /// The range itself, or a neighbourhood of it where it is too narrow for an axis.
    fn opened(self) -> Self {
        let magnitude = self.magnitude();
        if self.width() > SMALLEST.max(RESOLUTION * magnitude) {
            self
        } else {
            self.widened(if magnitude > 10.0 * SMALLEST { 0.1 * magnitude } else { 1.0 })
        }
    }
}

/// A mark on an axis.
pub struct Tick {
    /// Its place, from 0 at the low end to 1 at the high end.
    pub position: f64,
    pub label: String,
}

/// A linear scale with its marks.
pub struct Axis {
    range: Range,
    /// The name of what the labels count. Any common offset and power of ten stand here, as in
    /// "(density − 1) / 10⁻⁶", which keeps the labels short.
    pub title: String,
    pub ticks: Vec<Tick>,
}

impl Axis {
    /// An axis over `range` with as many ticks as `most_ticks` allows, which must be at least 2.
    pub fn new(name: &str, range: Range, most_ticks: usize) -> Self {
        let range = range.opened();
        let (multiples, exponent) = round_numbers(range, most_ticks);
        let offset = common_offset(&multiples);
        let largest = multiples.iter().map(|multiple| (multiple - offset).abs()).max().unwrap_or(0);
        let leading = exponent + largest.max(1).ilog10() as i32;
        let power = if (-3..MOST_DIGITS as i32).contains(&leading) { 0 } else { leading };

        let mut title = name.to_owned();
        if offset != 0 {
            let sign = if offset > 0 { '−' } else { '+' };
            title = format!("{title} {sign} {}", exact(offset.abs(), exponent));
            if power != 0 {
                title = format!("({title})");
            }
        }
        if power != 0 {
            title = format!("{title} / {}", power_of_ten(&power.to_string()));
        }
        let unit = ten_to(exponent);
        let tick = |multiple: i64| Tick {
            position: (multiple as f64 * unit - range.low) / range.width(),
            label: decimal(multiple - offset, exponent - power),
        };
        Self { range, title, ticks: multiples.into_iter().map(tick).collect() }
    }

    /// The place of `value`, from 0 at the low end to 1 at the high end.
    pub fn position(&self, value: f64) -> f64 {
        (value - self.range.low) / self.range.width()
    }
}

/// The densest run of at most `most` multiples of 1, 2 or 5 times a power of ten within `range`.
/// They are whole numbers, to be multiplied by ten to the exponent that comes with them.
fn round_numbers(range: Range, most: usize) -> (Vec<i64>, i32) {
    // Keeps the tick of an end that is a round number but for round-off.
    const SLACK: f64 = 1e-6;
    let mut exponent = (range.width() / most as f64).log10().floor() as i32;
    loop {
        for stride in [1, 2, 5] {
            let step = stride as f64 * ten_to(exponent);
            let first = (range.low / step - SLACK).ceil() as i64;
            let last = (range.high / step + SLACK).floor() as i64;
            if last - first < most as i64 {
                return ((first..=last).map(|index| index * stride).collect(), exponent);
            }
        }
        exponent += 1;
    }
}

/// `powi` errs by several units in the last place, which would shift the ticks of a narrow range.
fn ten_to(exponent: i32) -> f64 {
    10f64.powf(f64::from(exponent))
}

/// The leading digits that long labels share, or 0 for short ones.
fn common_offset(multiples: &[i64]) -> i64 {
    // The ticks span at most a few tens, so what is left of them has two digits.
    let middle = multiples.get(multiples.len() / 2).copied().unwrap_or(0);
    if middle.abs() < 10i64.pow(MOST_DIGITS) { 0 } else { (middle + 50).div_euclid(100) * 100 }
}

/// `multiple` × 10^`exponent` with a fixed number of decimals, so that an axis's labels align.
fn decimal(multiple: i64, exponent: i32) -> String {
    if multiple == 0 {
        return "0".into();
    }
    let decimals = (-exponent).max(0) as usize;
    format!("{:.decimals$}", multiple as f64 * ten_to(exponent)).replace('-', "−")
}

/// A positive `multiple` × 10^`exponent` with all its digits and no trailing zeros.
fn exact(mut multiple: i64, mut exponent: i32) -> String {
    while multiple % 10 == 0 {
        multiple /= 10;
        exponent += 1;
    }
    let places = multiple.ilog10() as i32;
    let leading = exponent + places;
    if (-3..7).contains(&leading) {
        decimal(multiple, exponent)
    } else {
        format!("{} × {}", decimal(multiple, -places), power_of_ten(&leading.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn marks(low: f64, high: f64) -> String {
        let axis = Axis::new("q", Range { low, high }, 6);
        let labels: Vec<_> = axis.ticks.iter().map(|tick| tick.label.as_str()).collect();
        format!("{}: {}", axis.title, labels.join(" "))
    }

    #[test]
    fn labels_are_short_and_exact() {
        assert_eq!(marks(0.0, 0.3), "q: 0 0.1 0.2 0.3");
        assert_eq!(marks(-1.1, 1.1), "q: −1.0 −0.5 0 0.5 1.0");
        assert_eq!(marks(0.0, 8192.0), "q: 0 2000 4000 6000 8000");
        assert_eq!(marks(0.0, 1e6), "q / 10⁶: 0 0.2 0.4 0.6 0.8 1.0");
        assert_eq!(marks(1e-30, 4e-30), "q / 10⁻³⁰: 1 2 3 4");
        assert_eq!(marks(1.0 - 2.1e-7, 1.0 + 2.1e-7), "(q − 1) / 10⁻⁷: −2 −1 0 1 2");
        assert_eq!(marks(-101_325.4, -101_324.9), "q + 101330: 4.6 4.7 4.8 4.9 5.0 5.1");
    }

    #[test]
    fn a_constant_lies_in_the_middle() {
        for value in [0.0, 5.58, -1e200, 1e-200, 5e-324] {
            let axis = Axis::new("q", Range { low: value, high: value }, 6);
            assert!((axis.position(value) - 0.5).abs() < 1e-9, "{value}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_range_has_distinct_ticks_on_the_axis(a: f64, b: f64, nearness in 0..17, near: bool) {
            let b = if near { a * (1.0 + 0.1f64.powi(nearness)) } else { b };
            let axis = Axis::new("q", Range::of([a, b]).unwrap(), 6);
            prop_assert!((2..=6).contains(&axis.ticks.len()));
            prop_assert!(axis.ticks.windows(2).all(|pair| pair[0].label != pair[1].label));
            for tick in &axis.ticks {
                prop_assert!((-0.02..1.02).contains(&tick.position), "{}", tick.position);
                prop_assert!(tick.label.chars().count() <= 10, "{}", tick.label);
            }
        }
    }
}
