//! A place in a legacy VTK file, whose lines of text lie between runs of values in text or in binary.

use crate::array::Array;
use crate::encoding::{Encoding, element_count};
use crate::text::{Line, number};
use crate::volume::element::Element;
use crate::volume::numbers::{DeclaredNumbers, TextSize, is_name};
use pentad_core::Result;

/// How the values of an array are written.
#[derive(Clone, Copy)]
pub(super) enum Values {
    Numbers(Element),
    /// Bytes, which as text are fractions of 255.
    Colors,
}

impl Values {
    fn element(self) -> Element {
        if let Self::Numbers(element) = self { element } else { Element::Bytes(Encoding::U8) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    rest: &'a [u8],
    /// The line that was taken last.
    line: Line<'a>,
    /// That of the text, unless the values are binary.
    room: Option<TextSize>,
}

impl<'a> Scanner<'a> {
    /// The start of a file, whose name errors take from `named`.
    pub fn new(file: &'a [u8], mut named: Line<'a>, is_binary: bool) -> Self {
        let is_finished = file.iter().rfind(|byte| !b" \t".contains(byte)) == Some(&b'\n');
        let room = || TextSize { bytes: file.len(), unfinished: (!is_finished).then(|| endings(file) + 1) };
        named.number = 0;
        Self { rest: file, line: named, room: (!is_binary).then(room) }
    }

    /// The next line, if it passes a test.
    pub fn next_if(&mut self, test: impl FnOnce(&Line<'a>) -> bool) -> Option<Line<'a>> {
        let mut ahead = *self;
        ahead.next().filter(test).inspect(|_| *self = ahead)
    }

    /// The next line as it is.
    fn next_raw(&mut self) -> Option<&'a [u8]> {
        let end = memchr::memchr(b'\n', self.rest).map_or(self.rest.len(), |at| at + 1);
        self.line.number += usize::from(end > 0);
        self.rest.split_off(..end).filter(|line| !line.is_empty())
    }

    /// The lines of numbers that follow. That of an array in a field may begin with one, but ends in its type.
    fn lines_of_numbers(&mut self) -> impl Iterator<Item = Line<'a>> {
        let is_header = |line: &Line<'_>| {
            let mut words = line.text.split_ascii_whitespace();
            words.next().is_some_and(is_name) || words.next_back().is_some_and(is_name)
        };
        std::iter::from_fn(move || self.next_if(|line| !is_header(line)))
    }

    fn take_bytes(&mut self, header: Line<'_>, length: usize) -> Result<&'a [u8]> {
        let left = self.rest.len();
        let bytes = self.rest.split_off(..length).ok_or_else(|| {
            header
                .error(format_args!("the header promises {length} bytes of values, but only {left} follow"))
                .with_remedy("the file is truncated or damaged: write it again")
        })?;
        self.line.number += endings(bytes);
        Ok(bytes)
    }

    fn take_binary(&mut self, header: Line<'_>, values: Values, shape: &[usize]) -> Result<&'a [u8]> {
        self.take_bytes(header, values.element().stored_bytes(element_count(shape).unwrap_or(usize::MAX)))
    }

    /// Moves past the values of an array.
    pub fn skip(&mut self, header: Line<'_>, values: Values, shape: &[usize]) -> Result<()> {
        match self.room {
            Some(_) => self.lines_of_numbers().for_each(drop),
            None => drop(self.take_binary(header, values, shape)?),
        }
        Ok(())
    }

    /// Moves past so many strings: each is a line, or in binary it follows its length.
    pub fn skip_strings(&mut self, header: Line<'_>, count: usize, is_variant: bool) -> Result<()> {
        if self.room.is_some() || is_variant {
            std::iter::from_fn(|| self.next_raw()).take(count).for_each(drop);
            return Ok(());
        }
        for _ in 0..count {
            // The two highest bits tell whether the length has 8, 4, 2 or 1 bytes.
            let first = self.take_bytes(header, 1)?[0];
            let others = self.take_bytes(header, (8 >> (first >> 6)) - 1)?;
            let length =
                others.iter().fold(usize::from(first & 0x3f), |sum, &byte| sum << 8 | usize::from(byte));
            self.take_bytes(header, length)?;
        }
        Ok(())
    }

    /// Reads the values of an array.
    pub fn read(&mut self, header: Line<'a>, values: Values, shape: Vec<usize>) -> Result<Array> {
        let Some(room) = self.room else {
            let bytes = self.take_binary(header, values, &shape)?;
            return Ok(values.element().array(shape, bytes.into(), true));
        };
        let promise = DeclaredNumbers::new(header, &shape, room)?;
        let mut numbers = Vec::with_capacity(promise.total);
        promise.read(self.lines_of_numbers(), |value| numbers.push(value))?;
        let Values::Colors = values else { return Array::new(shape, numbers) };
        if let Some(value) = numbers.iter().find(|value| !(0.0..=1.0).contains(*value)) {
            return Err(header
                .error(format_args!("a colour is {value}"))
                .with_remedy("give colours from 0 to 1, and other numbers as SCALARS"));
        }
        Array::new(shape, numbers.into_iter().map(|value| (255.0 * value).round() as u8).collect())
    }

    /// Moves past the line that may name the colours of scalars. One that also has a size begins a table.
    pub fn skip_table_name(&mut self) {
        self.next_if(|line| {
            let mut words = line.words();
            words.next().is_some_and(|word| word.eq_ignore_ascii_case("LOOKUP_TABLE"))
                && words.nth(1).and_then(number).is_none()
        });
    }
}

/// The lines that hold something, without comments. A `#` inside a name begins none.
impl<'a> Iterator for Scanner<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        loop {
            let raw = self.next_raw()?;
            let mut marks = memchr::memchr_iter(b'#', raw);
            let comment = marks.find(|&at| at == 0 || raw[at - 1].is_ascii_whitespace());
            let text = str::from_utf8(&raw[..comment.unwrap_or(raw.len())]).map_or("\u{fffd}", str::trim);
            if !text.is_empty() {
                return Some(self.line.with_text(text));
            }
        }
    }
}

fn endings(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
