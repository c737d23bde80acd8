//! Point charges, from PQR, extended XYZ or a table.

mod pqr;

use crate::array::Array;
use crate::text::{Cursor, Line, Table, Text};
use crate::volume::{LengthUnit, require_upright};
use crate::xyz::{Block, GIVE_A_THIRD_EDGE, is_xyz};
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

/// The columns of a table, in the order of one without a header.
const COLUMNS: [&[&str]; 4] = [&["x"], &["y"], &["z"], &["q", "charge"]];

/// What a comment may call them.
const MENTIONS: [&[&str]; 4] = [
    &["x", "rx", "pos_x", "xyz", "pos", "position", "positions", "coordinates"],
    &["y"],
    &["z"],
    &CHARGE_NAMES,
];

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
        if pqr::is_pqr(text) {
            match column {
                Some(_) => Err(text
                    .error("the columns of a PQR file have no names")
                    .with_remedy("leave out `column`")),
                None => pqr::read(text).map(Self::molecule),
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
        if vectors[2] == [0.0; 3] {
            return Err(block.comment.error("the cell has no third edge").with_remedy(GIVE_A_THIRD_EDGE));
        }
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

/// The columns of the coordinates, if the header names them from x on, and leaves none to a name such as `rz` or `z/nm`.
fn named_axes(table: &Table<'_>) -> Option<Vec<usize>> {
    let axes: Vec<_> = COLUMNS[..3].iter().map_while(|names| table.column(names)).collect();
    let lacks_axis = table.words_for(&['x', 'y', 'z'][axes.len()..]).next().is_some();
    (!axes.is_empty() && !lacks_axis).then_some(axes)
}

/// Columns named `x`, `y`, `z` and `charge`, or without a header the coordinates and then the charge.
fn table(text: &Text, wanted: Option<&str>) -> Result<Charges> {
    let table = text.table(&COLUMNS)?;
    let name = charge_name(text, |name| table.column(&[name]).is_some(), wanted)?;
    let columns = if table.header.is_empty() {
        table.require_order(&MENTIONS)?;
        if table.columns.len() < COLUMNS.len() {
            table.require_last_column()?;
        }
        let mut axes = Vec::from_iter(table.columns.clone());
        axes.pop().filter(|_| (1..=3).contains(&axes.len())).map(|charge| (axes, charge))
    } else {
        named_axes(&table).zip(name.and_then(|name| table.column(&[&name])))
    };
    let (axes, charge) = columns.ok_or_else(|| table.unknown_columns("x, y, z and charge"))?;
    let mut charges = Vec::new();
    table.each_row(|row| {
        let mut position = [0.0; 3];
        for (axis, &column) in axes.iter().enumerate() {
            position[axis] = row.real(column, COLUMNS[axis][0])?;
        }
        charges.push(Charge { position, charge: row.real(charge, "the charge")?, line: row.line.number });
        Ok(())
    })?;
    Ok(Charges { charges, dimensions: axes.len(), unit: None, bounds: None, periodic: None })
}
