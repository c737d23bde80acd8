//! How the force and the staggered operator keep their unitary links.

use crate::algebra::compression::{
    CHART, CHARTED, COMPLETED, COMPLETED_WITH_PHASE, DETERMINANT, ROWS, UNCHARTED,
};
use crate::field::{Element, MATRIX};
use crate::program::Value;
use crate::settings::Storage;
use pentad_core::solver::Precision;

/// The group that links belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// SU(3).
    Special,
    /// U(3), which takes the determinant as two more numbers. It also carries the staggered phase.
    Unitary,
}

impl Storage {
    /// Every storage.
    pub const ALL: [Self; 4] = [Self::Whole, Self::TwoRows, Self::Eight, Self::SixteenBits];

    /// The type of the numbers, where the arithmetic has this precision.
    pub(crate) fn element(self, precision: Precision) -> Element {
        if self == Self::SixteenBits { Element::Fixed } else { precision.into() }
    }

    /// The numbers of one link.
    pub(crate) fn width(self, group: Group) -> usize {
        let phase = if group == Group::Unitary { 2 } else { 0 };
        match self {
            Self::Whole => MATRIX,
            Self::TwoRows | Self::SixteenBits => ROWS + phase,
            Self::Eight => CHART + phase,
        }
    }

    /// What to store for a link. The program must have the precision of the field.
    pub(crate) fn encode(self, link: Value<'_>, group: Group) -> Vec<Value<'_>> {
        let rows = match self {
            Self::Whole => return vec![link],
            Self::TwoRows | Self::SixteenBits => link.part(0, ROWS),
            Self::Eight => CHARTED.of([link.part(0, ROWS)]),
        };
        [rows].into_iter().chain((group == Group::Unitary).then(|| DETERMINANT.of([link]))).collect()
    }

    /// The link that was stored as these numbers.
    pub(crate) fn decode(self, stored: Value<'_>, group: Group) -> Value<'_> {
        let rows = match self {
            Self::Whole => return stored,
            Self::TwoRows | Self::SixteenBits => stored.part(0, ROWS),
            Self::Eight => UNCHARTED.of([stored.part(0, CHART)]),
        };
        match group {
            Group::Special => COMPLETED.of([rows]),
            Group::Unitary => COMPLETED_WITH_PHASE.of([rows, stored.part(self.width(Group::Special), 2)]),
        }
    }
}
