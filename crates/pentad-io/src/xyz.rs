//! The frames of an XYZ file, plain or extended: a count, a comment, and a line for each atom.

use crate::text::{Cursor, Line, Text, number};
use pentad_core::Result;
use std::ops::Range;

/// The cure for a slab as ASE builds it without a vacuum.
pub(crate) const GIVE_A_THIRD_EDGE: &str =
    "give Lattice a third edge that holds the atoms, as ASE's atoms.center(vacuum=10, axis=2) does";

/// Whether the text begins with a count, and is not a table under a title that is a number.
pub(crate) fn is_xyz(text: &Text) -> bool {
    let mut lines = text.lines();
    lines.next().is_some_and(|line| line.text.parse::<u64>().is_ok())
        && lines.nth(1).is_none_or(|line| !line.text.contains([',', ';']))
}

/// The lines of one frame.
pub(crate) struct Block<'a> {
    pub comment: Line<'a>,
    /// At least one.
    pub atoms: Vec<Line<'a>>,
}

/// A group of columns.
pub(crate) struct Property {
    /// In lower case.
    pub name: String,
    pub columns: Range<usize>,
}

impl<'a> Block<'a> {
    /// The frame after the cursor, which moves past it.
    pub fn read(text: &'a Text, cursor: &mut Cursor) -> Result<Self> {
        let (Some(first), Some(mut comment)) = (text.next(cursor), text.next_raw(cursor)) else {
            return Err(text.error("it is truncated after a count of atoms").with_remedy("write it again"));
        };
        let promised = first.whole(first.text, "the number of atoms")?;
        // Blank lines or comments may have come between the count and the keys or the title.
        let mut ahead = *cursor;
        let is_title =
            |line: &Line<'_>| comment.text.trim().is_empty() && line.words().filter_map(number).count() < 2;
        if let Some(keys) = text.next(&mut ahead).filter(|line| line.text.contains('=') || is_title(line)) {
            (comment, *cursor) = (keys, ahead);
        }
        let atoms: Vec<_> = (0..promised).map_while(|_| text.next(cursor)).collect();
        if atoms.len() as i64 != promised || promised == 0 {
            return Err(first
                .error(format_args!("it promises {promised} atoms, but {} lines follow", atoms.len()))
                .with_remedy("give whole frames of at least one atom; the file may be truncated"));
        }
        Ok(Self { comment, atoms })
    }

    /// The value of `key=value` in the comment, without its quotes. The key is in lower case.
    pub fn value(&self, key: &str) -> Option<&'a str> {
        let mut rest = self.comment.text;
        while let Some((before, after)) = rest.split_once('=') {
            let after = after.trim_start();
            let split = match after.as_bytes() {
                [quote @ (b'"' | b'\''), ..] => after[1..].split_once(char::from(*quote)),
                [b'[', b'[', ..] => after.split_once("]]"),
                [b'[', ..] => after.split_once(']'),
                [b'{', ..] => after.split_once('}'),
                _ => after.split_once(char::is_whitespace),
            };
            let (value, next) = split.unwrap_or((after, ""));
            if before.split_whitespace().next_back().is_some_and(|name| name.eq_ignore_ascii_case(key)) {
                return Some(value);
            }
            rest = next;
        }
        None
    }

    /// The entries of a value that is a list.
    pub fn list(&self, key: &str) -> Option<Vec<&'a str>> {
        let parts = self.value(key)?.split([' ', '\t', ',', '[', ']', '{', '"']);
        Some(parts.filter(|part| !part.is_empty()).collect())
    }

    /// A value that is a list of `N` numbers.
    pub fn numbers<const N: usize>(&self, key: &str) -> Result<Option<[f64; N]>> {
        let Some(words) = self.list(key) else { return Ok(None) };
        let (mut numbers, what) = ([0.0; N], format!("an entry of the {key}"));
        for (index, number) in numbers.iter_mut().enumerate() {
            *number = self.comment.real(words.get(index).unwrap_or(&""), &what)?;
        }
        Ok(Some(numbers))
    }

    /// The three edges of the box.
    pub fn lattice(&self) -> Result<Option<[[f64; 3]; 3]>> {
        Ok(self.numbers::<9>("lattice")?.map(bytemuck::cast))
    }

    /// Which axes are periodic, if the comment says.
    pub fn pbc(&self) -> Result<Option<[bool; 3]>> {
        let Some(words) = self.list("pbc") else { return Ok(None) };
        let flag = |word: &&str| match &*word.to_lowercase() {
            "t" | "true" | "1" => Some(true),
            "f" | "false" | "0" => Some(false),
            _ => None,
        };
        match words.iter().map(flag).collect::<Vec<_>>()[..] {
            [Some(all)] => Ok(Some([all; 3])),
            [Some(x), Some(y), Some(z)] => Ok(Some([x, y, z])),
            _ => Err(self.comment.error("pbc is not three flags").with_remedy("write it as pbc=\"T T F\"")),
        }
    }

    /// The groups of columns, which are those of `plain` unless the comment names them.
    pub fn properties(&self, plain: &str) -> Result<Vec<Property>> {
        let text = self.value("properties").unwrap_or(plain);
        let mut end = 0;
        let property = |parts: &[&str]| {
            let [name, _, width] = parts else { return None };
            let start = end;
            end += usize::from(width.parse::<u16>().ok().filter(|&width| width > 0)?);
            Some(Property { name: name.to_lowercase(), columns: start..end })
        };
        let parts: Vec<_> = text.trim_end_matches(':').split(':').collect();
        parts.chunks(3).map(property).collect::<Option<_>>().ok_or_else(|| {
            let error = self.comment.error(format_args!("the properties are `{text:.80}`"));
            error.with_remedy("give a name, a type and a width for each, as in species:S:1:pos:R:3")
        })
    }
}
