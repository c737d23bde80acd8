//! Point charges, from PQR, extended XYZ or a table.

use crate::text::{Line, Text, number};
use crate::volume::{LengthUnit, require_upright};
use pentad_core::Result;

/// A point charge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charge {
    /// Where it is. Axes that a table lacks are 0.
    pub position: [f64; 3],
    /// How large it is.
    pub charge: f64,
    /// The line of the file that gives it.
    pub line: usize,
}

/// The content of a file of charges.
#[derive(Clone, Debug, PartialEq)]
pub struct Charges {
    /// At least one.
    pub charges: Vec<Charge>,
    /// The number of coordinates that each has in the file.
    pub dimensions: usize,
    /// The unit of the lengths, if the format has one.
    pub unit: Option<LengthUnit>,
    /// The sides of the box, if the file gives them.
    pub size: Option<[f64; 3]>,
}

/// What a column of charges is called.
const CHARGE_NAMES: [&str; 5] = ["q", "charge", "charges", "initial_charges", "partial_charge"];

impl Charges {
    /// Reads PQR, XYZ or a table, whichever the text is.
    pub fn parse(text: &Text) -> Result<Self> {
        let mut lines = text.lines();
        let is_count = |line: Line<'_>| line.text.parse::<u64>().is_ok();
        let is_xyz = lines.next().is_some_and(is_count)
            && lines.nth(1).is_none_or(|line| !line.text.contains([',', ';']));
        if text.lines().any(|line| is_atom(&line) && !line.text.contains([',', ';'])) {
            pqr(text)
        } else if is_xyz {
            xyz(text)
        } else {
            table(text)
        }
    }

    fn molecule(charges: Vec<Charge>, size: Option<[f64; 3]>) -> Self {
        Self { charges, dimensions: 3, unit: Some(LengthUnit::Angstrom), size }
    }
}

fn is_atom(line: &Line<'_>) -> bool {
    let word = line.words().next().unwrap_or_default().trim_end_matches(|mark: char| mark.is_ascii_digit());
    (word.eq_ignore_ascii_case("ATOM") || word.eq_ignore_ascii_case("HETATM"))
        && line.text.contains(|mark: char| mark.is_ascii_digit())
}

/// The words of a PQR line, cut also where a minus sign touches the number before it.
fn pqr_words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for mut word in text.split_whitespace() {
        while let Some(end) =
            word.as_bytes().windows(2).position(|pair| pair[0].is_ascii_digit() && pair[1] == b'-')
        {
            words.push(&word[..=end]);
            word = &word[end + 1..];
        }
        words.push(word);
    }
    words
}

/// The last five numbers of each `ATOM` or `HETATM` line are x, y, z, the charge and the radius.
fn pqr(text: &Text) -> Result<Charges> {
    if let Some(line) = text.lines().filter(|line| line.text.starts_with("MODEL")).nth(1) {
        return Err(line.error("a second model begins").with_remedy("keep one model in the file"));
    }
    let atom = |line: Line<'_>| {
        let mut words = pqr_words(line.text);
        // Where positive coordinates touch, only the columns of the PDB format part them.
        if words.iter().any(|word| word.matches('.').count() > 1) {
            let columns = [0..30, 30..38, 38..46, 46..54, 54..line.text.len()];
            words = columns
                .into_iter()
                .flat_map(|part| pqr_words(line.text.get(part).unwrap_or_default()))
                .collect();
        }
        words.pop_if(|symbol| symbol.len() <= 2 && symbol.chars().all(char::is_alphabetic));
        match words[..] {
            // A whole number before real ones is the residue's, which means that a field is missing.
            [_, .., x, y, z, charge, radius]
                if number(x).is_some() && (x.contains('.') || !(y.contains('.') && z.contains('.'))) =>
            {
                line.real(radius, "the radius")?;
                let position = [line.real(x, "x")?, line.real(y, "y")?, line.real(z, "z")?];
                Ok(Charge { position, charge: line.real(charge, "the charge")?, line: line.number })
            }
            _ => Err(line.error("the atom lacks a field").with_remedy("end the line in x y z charge radius")),
        }
    };
    Ok(Charges::molecule(text.lines().filter(is_atom).map(atom).collect::<Result<_>>()?, None))
}

/// The value of a key on the second line of an extended XYZ file, which is in lower case.
fn keyed<'a>(comment: &'a str, key: &str) -> Option<&'a str> {
    let mut after = comment.match_indices(key).map(|(start, _)| comment[start + key.len()..].trim_start());
    let value = after.find_map(|rest| rest.strip_prefix('='))?.trim_start();
    match value.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(['"', '\'']).next(),
        None => value.split_whitespace().next(),
    }
}

/// The first column of the property with one of these names.
fn property(properties: &str, names: &[&str]) -> Option<usize> {
    let (parts, mut column) = (properties.split(':').collect::<Vec<_>>(), 0);
    for [name, _, width] in parts.as_chunks().0 {
        if names.contains(name) {
            return Some(column);
        }
        column += usize::from(width.parse::<u16>().ok()?);
    }
    None
}

fn xyz(text: &Text) -> Result<Charges> {
    let mut lines = text.raw_lines().skip_while(|line| line.content().is_none());
    let (Some(first), Some(mut second)) = (lines.next().and_then(Line::content), lines.next()) else {
        return Err(text.error("it is truncated after its first line").with_remedy("write it again"));
    };
    let mut lines = lines.filter_map(Line::content).peekable();
    second = lines.next_if(|line| line.text.contains('=')).unwrap_or(second);
    let comment = second.text.to_lowercase();
    let properties = keyed(&comment, "properties").unwrap_or("species:s:1:pos:r:3:charge:r:1");
    let (Some(position), Some(charge)) =
        (property(properties, &["pos"]), property(properties, &CHARGE_NAMES))
    else {
        return Err(second
            .error(format_args!("the properties `{properties:.80}` lack the positions or the charges"))
            .with_remedy("name them `pos` and `charge`"));
    };
    let size = keyed(&comment, "lattice").map(|lattice| sides(second, lattice)).transpose()?;

    let (promised, lines) = (first.whole(first.text, "the number of atoms")?, lines.collect::<Vec<_>>());
    if lines.len() as i64 != promised || promised == 0 {
        return Err(first
            .error(format_args!("it promises {promised} atoms, but {} lines follow", lines.len()))
            .with_remedy("give one whole frame, of at least one atom"));
    }
    let atom = |line: Line<'_>| {
        let real = |column, what| line.real(line.words().nth(column).unwrap_or_default(), what);
        let position = [real(position, "x")?, real(position + 1, "y")?, real(position + 2, "z")?];
        Ok(Charge { position, charge: real(charge, "the charge")?, line: line.number })
    };
    Ok(Charges::molecule(lines.into_iter().map(atom).collect::<Result<_>>()?, size))
}

fn sides(line: Line<'_>, lattice: &str) -> Result<[f64; 3]> {
    let (mut words, mut vectors) = (lattice.split_whitespace(), [[0.0; 3]; 3]);
    for entry in vectors.as_flattened_mut() {
        *entry = line.real(words.next().unwrap_or_default(), "an entry of the lattice")?;
    }
    require_upright(&vectors, line.error("the lattice").message())?;
    Ok([0, 1, 2].map(|axis| vectors[axis][axis]))
}

/// Columns named `x`, `y`, `z` and `charge`, or without a header the coordinates and then the charge.
fn table(text: &Text) -> Result<Charges> {
    let table = text.table()?;
    let width = table.rows[0].fields.len();
    let (axes, charge): (Vec<_>, _) = match table.header.is_empty() {
        true => ((0..width - 1).collect(), (width <= 4).then_some(width - 1)),
        false => (
            ["x", "y", "z"].iter().map_while(|name| table.column(&[name])).collect(),
            table.column(&CHARGE_NAMES),
        ),
    };
    let Some(charge) = charge.filter(|_| !axes.is_empty()) else {
        return Err(text
            .error(format_args!("it is not PQR or XYZ, and its {width} columns are named {:?}", table.header))
            .with_remedy("give it a header with x, y, z and charge"));
    };
    let mut charges = Vec::new();
    for row in &table.rows {
        if table.header.is_empty() && row.fields.len() != width || row.fields.len() > width {
            let found = row.fields.len();
            return Err(row
                .line
                .error(format_args!("it has {found} fields, not {width}"))
                .with_remedy("mend the row"));
        }
        let mut position = [0.0; 3];
        for (axis, &column) in axes.iter().enumerate() {
            position[axis] = row.real(column, ["x", "y", "z"][axis])?;
        }
        charges.push(Charge { position, charge: row.real(charge, "the charge")?, line: row.line.number });
    }
    Ok(Charges { charges, dimensions: axes.len(), unit: None, size: None })
}
