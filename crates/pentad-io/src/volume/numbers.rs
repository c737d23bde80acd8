//! The numbers of the grids that are written as text.

use crate::encoding::element_count;
use crate::text::{self, Line, Text};
use pentad_core::{Error, Result};

/// The three numbers that follow the first `skip` words of a line.
pub(super) fn vector(line: Line<'_>, skip: usize, what: &str) -> Result<[f64; 3]> {
    let number = |axis| line.real(line.columns().nth(skip + axis).unwrap_or_default(), what);
    Ok([number(0)?, number(1)?, number(2)?])
}

/// A count of points, from 1.
pub(super) fn count(line: Line<'_>, value: f64) -> Result<usize> {
    if value < 1.0 || value.fract() != 0.0 {
        return Err(line
            .error(format_args!("an axis has {value} points"))
            .with_remedy("give a whole number from 1"));
    }
    Ok(value as usize)
}

/// Whether a word is a name, and no number.
pub(super) fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && text::number(word).is_none()
}

/// The places in C order of a grid's points, as nested loops over these axes meet them, the outermost first.
pub(super) fn places(points: [usize; 3], loops: [usize; 3]) -> impl Iterator<Item = usize> {
    let strides = [1, points[0], points[0] * points[1]];
    let along = move |level: usize, start: usize| {
        (0..points[loops[level]]).map(move |index| start + index * strides[loops[level]])
    };
    along(0, 0).flat_map(move |start| along(1, start)).flat_map(move |start| along(2, start))
}

/// What tells whether a text can hold the numbers that it promises.
#[derive(Clone, Copy)]
pub(super) struct TextSize {
    pub bytes: usize,
    /// The number of the last line, if that has no ending.
    pub unfinished: Option<usize>,
}

impl TextSize {
    pub fn of(text: &Text) -> Self {
        Self { bytes: text.bytes(), unfinished: text.ends_in_a_line().then(|| text.raw_lines().count()) }
    }
}

/// A run of numbers that a line of a header promises.
pub(super) struct DeclaredNumbers<'a> {
    header: Line<'a>,
    extents: &'a [usize],
    unfinished: Option<usize>,
    pub total: usize,
}

impl<'a> DeclaredNumbers<'a> {
    /// Fails unless the text has room for them.
    pub fn new(header: Line<'a>, extents: &'a [usize], room: TextSize) -> Result<Self> {
        let total = element_count(extents).unwrap_or(usize::MAX);
        let promise = Self { header, extents, unfinished: room.unfinished, total };
        if total > room.bytes / 2 + 1 {
            return Err(promise.broken("the file is far too short for them"));
        }
        Ok(promise)
    }

    fn broken(&self, found: &str) -> Error {
        self.header
            .error(format_args!("the header promises {:?} values, but {found}", self.extents))
            .with_remedy("the file is truncated or damaged: write it again")
    }

    /// Hands the numbers of these lines to `take`, and fails unless they are all there, and no more.
    pub fn read<'b>(&self, lines: impl Iterator<Item = Line<'b>>, mut take: impl FnMut(f64)) -> Result<()> {
        let (mut found, mut last_line, mut last_words) = (0, 0, Vec::new());
        let mut accept = |line: Line<'_>, word: &'b str, value: f64| {
            if found == self.total {
                return Err(self.broken(&format!("more follow on line {}", line.number)));
            }
            found += 1;
            if self.total - found <= COMPARED {
                last_words.push(word);
                last_line = line.number;
            }
            take(value);
            Ok(())
        };
        for line in lines {
            for word in line.text.split_ascii_whitespace() {
                // Nearly all words are plain numbers, which need not be searched for columns that touch.
                match word.parse::<f64>() {
                    Ok(value) if value.is_finite() => accept(line, word, value)?,
                    _ => (line.with_text(word).columns())
                        .try_for_each(|part| accept(line, part, line.real(part, "a value")?))?,
                }
            }
        }
        if found < self.total {
            return Err(self.broken(&format!("it ends after {found}")));
        }
        if self.unfinished == Some(last_line) && ends_short(&last_words) {
            return Err(self.broken("the last has fewer digits than those before it, and no line ending"));
        }
        Ok(())
    }
}

/// The numbers whose width the last one is held against.
const COMPARED: usize = 8;

/// Whether the last number is shorter than the fixed width of those before it, as `1.5E-1` is after `1.5E-12`.
fn ends_short(words: &[&str]) -> bool {
    let Some([before @ .., last]) = words.last_chunk::<{ COMPARED + 1 }>() else { return false };
    let width = |word: &str| word.trim_start_matches('-').len();
    let is_fixed = |word: &&str| word.contains(['e', 'E', 'd', 'D']) && width(word) == width(before[0]);
    before.iter().all(is_fixed) && width(last) < width(before[0])
}
