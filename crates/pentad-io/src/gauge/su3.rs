//! The little algebra of 3 × 3 complex matrices that checking a file takes.

use super::LINK;

/// Row by row, each number as its real and imaginary part.
pub type Link = [f64; LINK];

type Complex = [f64; 2];

fn entry(link: &Link, row: usize, column: usize) -> Complex {
    [link[6 * row + 2 * column], link[6 * row + 2 * column + 1]]
}

fn times([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

/// Σₖ term(k) over the three colours.
fn sum(term: impl Fn(usize) -> Complex) -> Complex {
    let [a, b, c] = [0, 1, 2].map(term);
    [a[0] + b[0] + c[0], a[1] + b[1] + c[1]]
}

/// The third row of a matrix in SU(3): the conjugate of the cross product of the first two.
pub fn third_row(link: &Link) -> [f64; 6] {
    bytemuck::cast([(1, 2), (2, 0), (0, 1)].map(|(i, j)| {
        let [plus, minus] = [(i, j), (j, i)].map(|(i, j)| times(entry(link, 0, i), entry(link, 1, j)));
        [plus[0] - minus[0], minus[1] - plus[1]]
    }))
}

fn product(a: &Link, b: &Link) -> [Complex; 9] {
    std::array::from_fn(|index| sum(|k| times(entry(a, index / 3, k), entry(b, k, index % 3))))
}

/// Re tr(a b (c d)†) / 3.
pub fn loop_trace([a, b]: [&Link; 2], [c, d]: [&Link; 2]) -> f64 {
    product(a, b).iter().zip(product(c, d)).map(|(x, y)| x[0] * y[0] + x[1] * y[1]).sum::<f64>() / 3.0
}

/// Re tr U / 3.
pub fn trace(link: &Link) -> f64 {
    (link[0] + link[8] + link[16]) / 3.0
}

/// The largest modulus among the entries of U U† − 1, or infinity if one is not a number.
pub fn unitarity(link: &Link) -> f64 {
    let squares = [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)].map(|(i, j)| {
        let conjugate = |[re, im]: Complex| [re, -im];
        let [re, im] = sum(|k| times(entry(link, i, k), conjugate(entry(link, j, k))));
        let square = (re - f64::from(i == j)).powi(2) + im * im;
        if square.is_nan() { f64::INFINITY } else { square }
    });
    squares.into_iter().fold(0.0, f64::max).sqrt()
}
