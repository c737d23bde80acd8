//! The paths of improved staggered quarks, and products of links along paths.

use crate::program::{FieldBinding, HERE, Shift, Value};

/// The weight of each kind of path, with the signs for links that hold the staggered phases.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Coefficients {
    /// The link itself.
    pub one_link: f64,
    /// Three links in a line.
    pub naik: f64,
    /// A staple.
    pub three: f64,
    /// A staple of a staple along another axis.
    pub five: f64,
    /// A staple along each of the three other axes.
    pub seven: f64,
    /// A staple that is two links deep.
    pub lepage: f64,
}

impl From<[f64; 6]> for Coefficients {
    fn from([one_link, naik, three, five, seven, lepage]: [f64; 6]) -> Self {
        Self { one_link, naik, three, five, seven, lepage }
    }
}

impl From<Coefficients> for [f64; 6] {
    fn from(Coefficients { one_link, naik, three, five, seven, lepage }: Coefficients) -> Self {
        [one_link, naik, three, five, seven, lepage]
    }
}

impl Coefficients {
    /// The link alone.
    pub const NAIVE: Self = Self { one_link: 1.0, naik: 0.0, three: 0.0, five: 0.0, seven: 0.0, lepage: 0.0 };

    /// The first level of HISQ (Follana et al., Phys. Rev. D 75 (2007) 054502).
    pub const FAT7: Self =
        Self { one_link: 0.125, three: -1.0 / 16.0, five: 1.0 / 64.0, seven: -1.0 / 384.0, ..Self::NAIVE };

    /// The second level of HISQ.
    pub const HISQ: Self = Self { one_link: 1.0, naik: -1.0 / 24.0, lepage: -0.125, ..Self::FAT7 };

    /// Asqtad with this tadpole factor (Lepage, Phys. Rev. D 59 (1999) 074502).
    pub fn asqtad(u0: f64) -> Self {
        let tadpole = u0.powi(-2);
        Self {
            one_link: 0.625,
            naik: -tadpole / 24.0,
            three: -tadpole / 16.0,
            five: tadpole.powi(2) / 64.0,
            seven: -tadpole.powi(3) / 384.0,
            lepage: -tadpole.powi(2) / 16.0,
        }
    }

    /// With a heavy quark's correction ε to the Naik term, which leaves the continuum limit alone.
    #[must_use]
    pub fn with_naik_correction(self, epsilon: f64) -> Self {
        Self { one_link: self.one_link + epsilon / 8.0, naik: self.naik * (1.0 + epsilon), ..self }
    }

    /// The weight of the link itself once the Lepage paths are written as a staple of a staple along the
    /// same axis, which for unitary links also gives the link twice for each axis.
    pub fn net_one_link(self) -> f64 {
        self.one_link - 6.0 * self.lepage
    }

    /// What no entry of a fat link can exceed.
    pub fn bound(self) -> f64 {
        let staples = 6.0 * self.three.abs() + 24.0 * self.five.abs() + 48.0 * self.seven.abs();
        self.one_link.abs() + staples + 6.0 * self.lepage.abs()
    }
}

/// A program's way to the link at a site along an axis.
pub type Link<'a, 'p> = &'a dyn Fn(usize, Shift) -> Value<'p>;

/// The way to links that are stored whole.
pub fn whole<'p>(links: [FieldBinding<'p>; 4]) -> impl Fn(usize, Shift) -> Value<'p> {
    move |axis, shift| links[axis].at(shift)
}

/// The product of the links along some steps from a program's site, each an axis and +1 or −1.
pub fn path<'p>(link: Link<'_, 'p>, steps: &[(usize, i8)]) -> Value<'p> {
    let mut at = HERE;
    let factors = steps.iter().map(|&(axis, step)| {
        let from = at;
        at = at.by(axis, step);
        if step > 0 { link(axis, from) } else { link(axis, at).adjoint() }
    });
    factors.reduce(|product, factor| product * factor).expect("a path has a step")
}

/// The two side links along an axis of a staple round a link of axis 0: at its foot and at its head.
///
/// With a field W as its middle link, the staple is T W = foot W(x + n) head† + foot† W(x − n) head.
#[derive(Clone, Copy)]
pub struct StapleSides<'p> {
    foot: Value<'p>,
    head: Value<'p>,
}

impl<'p> StapleSides<'p> {
    /// Those that start so many steps along the axis: 0 for the staple ahead, and −1 for the one behind.
    pub fn new(link: Link<'_, 'p>, axis: usize, steps: i8) -> Self {
        let foot = HERE.by(axis, steps);
        Self { foot: link(axis, foot), head: link(axis, foot.by(0, 1)) }
    }

    /// The first term of T W.
    pub fn ahead(self, middle: Value<'p>) -> Value<'p> {
        self.foot * middle * self.head.adjoint()
    }

    /// A sum plus the second term.
    pub fn plus_behind(self, sum: Value<'p>, middle: Value<'p>) -> Value<'p> {
        sum.plus(self.foot.adjoint() * middle, self.head)
    }
}

/// T W along an axis, for the field whose value at each site `middle` gives.
pub fn staple<'p>(link: Link<'_, 'p>, axis: usize, middle: impl Fn(Shift) -> Value<'p>) -> Value<'p> {
    let ahead = StapleSides::new(link, axis, 0).ahead(middle(HERE.by(axis, 1)));
    StapleSides::new(link, axis, -1).plus_behind(ahead, middle(HERE.by(axis, -1)))
}

/// The two axes other than 0 and `axis`.
pub fn other_axes(axis: usize) -> [usize; 2] {
    [axis % 3 + 1, (axis + 1) % 3 + 1]
}
