//! Point charges, from PQR, extended XYZ or a table.

use crate::array::Array;
use crate::text::{Cursor, Line, Text, number};
use crate::volume::{LengthUnit, require_upright};
use crate::xyz::{Block, is_xyz};
use pentad_core::{Error, Result};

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
    /// The lowest corner of the box and its sides, if the file gives them.
    pub bounds: Option<[[f64; 3]; 2]>,
    /// Which axes are periodic, if the file says.
    pub periodic: Option<[bool; 3]>,
}

/// What a column of charges is called.
pub(crate) const CHARGE_NAMES: [&str; 5] = ["q", "charge", "charges", "initial_charges", "partial_charge"];

/// The records of the PDB format that hold no charge.
const OTHER_RECORDS: &str = "ANISOU AUTHOR CAVEAT CISPEP COMPND CONECT CRYST DBREF END ENDMDL EXPDTA FORMUL HEADER \
    HELIX HET HETNAM HETSYN JRNL KEYWDS LINK MASTER MDLTYP MODEL MODRES MTRIX NUMMDL OBSLTE ORIGX REMARK REVDAT SCALE \
    SEQADV SEQRES SHEET SIGATM SIGUIJ SITE SOURCE SPLIT SPRSDE SSBOND TER TITLE TURN USER";

impl Charges {
    /// The charges of an array with a row for each: one to three coordinates, and then the charge.
    pub fn from_array(array: &Array) -> Result<Self> {
        let remedy = "give a row for each charge, with its one to three coordinates and then its charge";
        let &[count @ (1..), width @ 2..=4] = array.shape() else {
            return Err(
                Error::input(format!("the array has the shape {:?}", array.shape())).with_remedy(remedy)
            );
        };
        let charge = |row: usize| {
            let mut numbers = [0.0; 4];
            array.read(row * width, &mut numbers[..width]);
            if !numbers.iter().all(|number| number.is_finite()) {
                return Err(Error::input(format!("row {row} is {:?}", &numbers[..width])).with_remedy(remedy));
            }
            let charge = std::mem::take(&mut numbers[width - 1]);
            Ok(Charge { position: [numbers[0], numbers[1], numbers[2]], charge, line: 0 })
        };
        Ok(Self {
            charges: (0..count).map(charge).collect::<Result<_>>()?,
            dimensions: width - 1,
            unit: None,
            bounds: None,
            periodic: None,
        })
    }

    /// Reads PQR, XYZ or a table, whichever the text is.
    pub fn parse(text: &Text) -> Result<Self> {
        Self::parse_column(text, None)
    }

    /// The same, with the charges from the column of this name.
    pub fn parse_column(text: &Text, column: Option<&str>) -> Result<Self> {
        if text.lines().any(|line| is_atom(&line) && !line.text.contains([',', ';'])) {
            match column {
                Some(_) => Err(text
                    .error("the columns of a PQR file have no names")
                    .with_remedy("leave out `column`")),
                None => pqr(text),
            }
        } else if is_xyz(text) {
            xyz(text, column)
        } else {
            table(text, column)
        }
    }

    fn molecule(charges: Vec<Charge>) -> Self {
        Self { charges, dimensions: 3, unit: Some(LengthUnit::Angstrom), bounds: None, periodic: None }
    }
}

/// The name of the column of charges, if there is one. Computed charges come before ASE's `initial_charges`,
/// which are only a calculation's input.
fn charge_name(text: &Text, has: impl Fn(&str) -> bool, wanted: Option<&str>) -> Result<Option<String>> {
    if let Some(wanted) = wanted.map(str::to_lowercase) {
        if !has(&wanted) {
            let error = text.error(format_args!("it has no column `{wanted:.80}`"));
            return Err(error.with_remedy("set `column` to the name of the column of charges"));
        }
        return Ok(Some(wanted));
    }
    let present = CHARGE_NAMES.into_iter().filter(|name| has(name));
    let (initial, computed): (Vec<_>, Vec<_>) = present.partition(|&name| name == "initial_charges");
    if let [first, second, ..] = computed[..] {
        let error = text.error(format_args!("both `{first}` and `{second}` are columns of charges"));
        return Err(error.with_remedy("choose one with poisson.charges.column"));
    }
    Ok(computed.first().or(initial.first()).map(|&name| name.into()))
}

/// Fails on a line that is no record of the PDB format, since it may be a damaged atom.
fn check_record(line: Line<'_>) -> Result<()> {
    let word = line.words().next().unwrap_or_default();
    let name = word.trim_end_matches(|mark: char| mark.is_ascii_digit());
    if is_atom(&line) || OTHER_RECORDS.split(' ').any(|record| record.eq_ignore_ascii_case(name)) {
        return Ok(());
    }
    let error = line.error(format_args!("`{:.40}` is neither an atom nor another record of PQR", line.text));
    Err(error.with_remedy("start an atom with ATOM or HETATM, and a note with REMARK"))
}

fn is_atom(line: &Line<'_>) -> bool {
    let word = line.words().next().unwrap_or_default();
    // The serial number may touch the longer name, and has letters beyond 99,999.
    let is_record = word.trim_end_matches(|mark: char| mark.is_ascii_digit()).eq_ignore_ascii_case("ATOM")
        || word.get(..6).is_some_and(|name| name.eq_ignore_ascii_case("HETATM"));
    is_record && line.text.contains(|mark: char| mark.is_ascii_digit())
}

/// Whether an atom has the PDB format's full occupancy, temperature factor and element in their columns.
fn is_pdb(atom: &Line<'_>) -> bool {
    let columns = |range| atom.text.get(range).unwrap_or_default();
    columns(54..60) == "  1.00" && columns(63..64) == "." && columns(77..78).contains(char::is_alphabetic)
}

/// The words of an atom. Where positive coordinates touch, only the columns of the PDB format part them.
fn pqr_words(atom: Line<'_>) -> Result<Vec<&str>> {
    let touches = |word: &&str| word.matches('.').count() > 1;
    let Some(touching) = atom.columns().find(touches) else { return Ok(atom.columns().collect()) };
    if [34, 42, 50].iter().any(|&point| atom.text.as_bytes().get(point) != Some(&b'.')) {
        let error = atom.error(format_args!("`{touching:.40}` is not one number, nor in PDB's columns"));
        return Err(error.with_remedy("put blanks between the numbers"));
    }
    let parts = [0..30, 30..38, 38..46, 46..54, 54..atom.text.len()].map(|part| atom.text.get(part));
    Ok(parts.into_iter().flat_map(|part| atom.with_text(part.unwrap_or_default()).columns()).collect())
}

/// The last five numbers of each `ATOM` or `HETATM` line are x, y, z, the charge and the radius.
fn pqr(text: &Text) -> Result<Charges> {
    let is_model =
        |line: &Line<'_>| line.words().next().is_some_and(|word| word.eq_ignore_ascii_case("MODEL"));
    if let Some(line) = text.lines().filter(is_model).nth(1) {
        return Err(line.error("a second model begins").with_remedy("keep one model in the file"));
    }
    if let Some(line) = text.lines().find(is_atom).filter(is_pdb) {
        let error = line.error("it is a PDB file, with an occupancy where the charge would be");
        return Err(error.with_remedy("make a PQR file of it, as with pdb2pqr"));
    }
    text.lines().try_for_each(check_record)?;
    let atom = |line: Line<'_>| {
        let mut words = pqr_words(line)?;
        words.pop_if(|symbol| symbol.len() <= 2 && symbol.chars().all(char::is_alphabetic));
        // With a number too many, or two atoms on a line, the last five would be other ones.
        let is_real = |word: &&str| word.contains('.') && number(word).is_some();
        if words.iter().rev().skip(5).any(is_real) {
            let error = line.error("the atom has more than five real numbers");
            return Err(error.with_remedy("give each atom a line that ends in x y z charge radius"));
        }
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
    Ok(Charges::molecule(text.lines().filter(is_atom).map(atom).collect::<Result<_>>()?))
}

fn xyz(text: &Text, wanted: Option<&str>) -> Result<Charges> {
    let mut cursor = Cursor::default();
    let block = Block::read(text, &mut cursor)?;
    let properties = block.properties("species:S:1:pos:R:3:charge:R:1")?;
    let column = |name: &str, width: usize| {
        properties.iter().find(|property| property.name == name && property.columns.len() == width)
    };
    let charge =
        charge_name(text, |name| column(name, 1).is_some(), wanted)?.and_then(|name| column(&name, 1));
    let (Some(position), Some(charge)) = (column("pos", 3), charge) else {
        return Err(block
            .comment
            .error("the properties lack the positions or the charges")
            .with_remedy("name them `pos:R:3` and `charge:R:1`"));
    };
    let mut bounds = None;
    if let Some(vectors) = block.lattice()? {
        require_upright(&vectors, block.comment.error("the lattice").message())?;
        bounds =
            Some([block.numbers("origin")?.unwrap_or([0.0; 3]), [0, 1, 2].map(|axis| vectors[axis][axis])]);
    }
    if let Some(line) = text.next(&mut cursor) {
        return Err(line
            .error(format_args!("more follows the {} atoms that the file promises", block.atoms.len()))
            .with_remedy("give one whole frame"));
    }
    let width = properties.last().map_or(0, |last| last.columns.end);
    let atom = |line: &Line<'_>| {
        let (row, x) = (line.row(), position.columns.start);
        // The fifth of more columns is as likely a velocity or a force.
        if row.fields.len() > width {
            let error = line.error(format_args!("it has {} fields, not {width}", row.fields.len()));
            return Err(error.with_remedy("name them all, as in Properties=species:S:1:pos:R:3:charge:R:1"));
        }
        let position = [row.real(x, "x")?, row.real(x + 1, "y")?, row.real(x + 2, "z")?];
        let charge = row.real(charge.columns.start, "the charge")?;
        row.require_width(width).map(|()| Charge { position, charge, line: line.number })
    };
    // A lattice is periodic unless the file says otherwise.
    let periodic = block.pbc()?.or(bounds.map(|_| [true; 3]));
    Ok(Charges {
        bounds,
        periodic,
        ..Charges::molecule(block.atoms.iter().map(atom).collect::<Result<_>>()?)
    })
}

/// Columns named `x`, `y`, `z` and `charge`, or without a header the coordinates and then the charge.
fn table(text: &Text, wanted: Option<&str>) -> Result<Charges> {
    let table = text.table()?;
    let width = table.rows[0].fields.len().max(table.header.len());
    let name = charge_name(text, |name| table.column(&[name]).is_some(), wanted)?;
    let (axes, charge): (Vec<_>, _) = match table.header.is_empty() {
        true => ((0..width - 1).collect(), (width <= 4).then_some(width - 1)),
        false => (
            ["x", "y", "z"].iter().map_while(|name| table.column(&[name])).collect(),
            name.and_then(|name| table.column(&[&name])),
        ),
    };
    let lacks_axis = axes.is_empty() || axes.len() < 3 && table.column(&["z"]).is_some();
    let Some(charge) = charge.filter(|_| !lacks_axis) else {
        let names = format!("{:?}", table.header);
        return Err(text
            .error(format_args!("it is not PQR or XYZ, and its {width} columns are named {names:.200}"))
            .with_remedy("give it a header with x, y, z and charge"));
    };
    let mut charges = Vec::new();
    for row in &table.rows {
        let mut position = [0.0; 3];
        for (axis, &column) in axes.iter().enumerate() {
            position[axis] = row.real(column, ["x", "y", "z"][axis])?;
        }
        charges.push(Charge { position, charge: row.real(charge, "the charge")?, line: row.line.number });
    }
    Ok(Charges { charges, dimensions: axes.len(), unit: None, bounds: None, periodic: None })
}
