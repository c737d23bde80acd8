//! What some patches enclose: the points at which their generalised winding number is above one half in size (Jacobson, Kavan
//! and Sorkine-Hornung, ACM Trans. Graph. 32 (2013) 33).
//!
//! For closed patches that number is the count of entries along a line. For open ones it differs from the count by a function
//! that is smooth away from their rims, so few points of a line need the whole sum.

use super::patches::Patch;
use super::tree::{Bounds, Tree};
use super::triangle::{self, Point};

/// What the error of the sum and its change between three points of a line may add to it.
const UNSEEN: f64 = 0.05;

#[derive(Debug)]
pub struct Volume {
    closed: Tree,
    open: Tree,
    /// The edges of the open patches, as flat triangles.
    rims: Tree,
}

/// The places at which a line along x crosses some triangles, each with the count of entries after it.
struct Entries(Vec<(f64, i32)>);

impl Entries {
    /// Those up to a point.
    fn new(tree: &Tree, end: Point) -> Self {
        let mut crossings = Vec::new();
        let line = Bounds { low: [f64::NEG_INFINITY, end[1], end[2]], high: end };
        tree.near(&line, |corners| crossings.extend(triangle::crossing(corners, 0, end)));
        crossings.sort_by(|a, b| a.0.total_cmp(&b.0));
        (1..crossings.len()).for_each(|index| crossings[index].1 += crossings[index - 1].1);
        Self(crossings)
    }

    fn before(&self, x: f64) -> f64 {
        self.0[..self.0.partition_point(|crossing| crossing.0 < x)]
            .last()
            .map_or(0.0, |crossing| crossing.1.into())
    }
}

impl Volume {
    pub fn new<'a>(patches: impl Iterator<Item = &'a Patch>) -> Self {
        let (mut closed, mut open, mut rims) = (Vec::new(), Vec::new(), Vec::new());
        for Patch { triangles, rim, .. } in patches {
            if rim.is_empty() { &mut closed } else { &mut open }.extend_from_slice(triangles);
            rims.extend(rim.iter().map(|&[from, to]| [from, to, to]));
        }
        Self { closed: Tree::new(closed), open: Tree::new(open), rims: Tree::new(rims) }
    }

    /// Its triangles.
    pub fn surfaces(&self) -> [&Tree; 2] {
        [&self.closed, &self.open]
    }

    pub fn winding(&self, point: Point) -> f64 {
        Entries::new(&self.closed, point).before(point[0]) + self.open.winding(point)
    }

    pub fn contains(&self, point: Point) -> bool {
        self.winding(point).abs() > 0.5
    }

    /// The same for some points of a line along x.
    pub fn contains_in_row(&self, xs: &[f64], [y, z]: [f64; 2], inside: &mut [bool]) {
        let end = [xs.iter().copied().fold(f64::NEG_INFINITY, f64::max), y, z];
        let (closed, open) = (Entries::new(&self.closed, end), Entries::new(&self.open, end));
        let excess = |x: f64| self.open.winding([x, y, z]) - open.before(x);
        let mut pieces = vec![(xs, inside)];
        while let Some((xs, inside)) = pieces.pop() {
            let line = Bounds::of(xs.iter().map(|&x| [x, y, z]));
            let mut settled = self.open.triangles().is_empty().then_some(0.0);
            if settled.is_none() && xs.len() > 3 && !self.rims.touches(&line.widened(line.sides()[0] / 2.0)) {
                let [a, b, c] = [line.low, line.center(), line.high].map(|point| excess(point[0]));
                let spread = a.max(b).max(c) - a.min(b).min(c);
                settled = ((b - b.round()).abs() + 2.0 * spread + UNSEEN < 0.5).then_some(b);
            }
            if settled.is_some() || xs.len() <= 3 {
                for (inside, &x) in inside.iter_mut().zip(xs) {
                    *inside = (closed.before(x) + open.before(x) + settled.unwrap_or_else(|| excess(x)))
                        .abs()
                        > 0.5;
                }
            } else {
                let ((lower, upper), (below, above)) =
                    (xs.split_at(xs.len() / 2), inside.split_at_mut(xs.len() / 2));
                pieces.extend([(lower, below), (upper, above)]);
            }
        }
    }
}
