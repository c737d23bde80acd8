//! Particles in XYZ, with the keys and properties that ASE and OVITO use.

use super::columns::{Column, write_rows};
use super::listing::{Listing, Setting, natural};
use super::types::{TYPE_LIMIT, Types, are_elements, are_numbered, as_words};
use super::{Format, Frame, tilted};
use crate::text::{Cursor, Line, Text};
use crate::xyz::{Block, GIVE_A_THIRD_EDGE, Property};
use pentad_core::Result;
use pentad_core::particles::{Bounds, Configuration, Span};
use std::io::{self, Write};

/// The lines before the rows of a frame.
pub(super) const HEAD_LINES: usize = 2;

/// ASE's unit of velocity, √(eV/amu), in Å/ps.
pub const ASE_VELOCITY: f64 = 98.226_947_884_640_64;

/// Reads the frame after the cursor.
pub(super) fn read(text: &Text, cursor: &mut Cursor, types: &mut Types) -> Result<Frame> {
    let block = Block::read(text, cursor)?;
    let mut columns: Vec<String> = Vec::new();
    let properties = block.properties("species:S:1:pos:R:3")?;
    let first = block.atoms[0].row();
    let named = properties.last().map_or(0, |property| property.columns.end);
    let is_plain = block.value("properties").is_none();
    // Checked before the columns are named, since the comment could promise any number of them.
    first.require_width(if is_plain { named.max(first.fields.len()) } else { named })?;
    columns.extend(properties.iter().flat_map(column_names));
    columns.extend((named..first.fields.len()).map(|column| (column + 1).to_string()));

    if let Some(names) = block.list("type_names").filter(|names| names.len() <= TYPE_LIMIT) {
        *types = Types::declared(names.into_iter().map(Into::into).collect());
    }
    let (bounds, is_plane) = bounds(&block)?;
    let dimensions = whole(&block, block.value("dimensions"), "the number of dimensions")?;
    let dimensions = dimensions.map(|count| count as usize).or(is_plane.then_some(2));
    // LAMMPS's own XYZ has the comment `Atoms. Timestep: 100`.
    let after_colon = || block.comment.text.split_once("Timestep:")?.1.split_whitespace().next();
    let step = whole(&block, block.value("step").or_else(after_colon), "the step").ok().flatten();
    let setting =
        Setting { format: Format::Xyz, line: block.comment, step: step.unwrap_or(0), bounds, dimensions };
    let listing = Listing::new(&columns, block.comment)?;
    let frame = listing.read(block.atoms.iter().map(|line| line.row()), &setting, types);
    let mut frame = frame.map_err(|error| match is_plane && error.message().contains("in 2 dimensions") {
        true => block
            .comment
            .error("the cell has no third edge, but the particles are not all in the plane z = 0")
            .with_remedy(GIVE_A_THIRD_EDGE),
        false => error,
    })?;
    frame.unstated.boundary |= block.value("pbc").is_none();
    if let Some(mask) = properties.iter().find(|property| property.name == "move_mask") {
        let is_fixed = |line: &&Line<'_>| {
            mask.columns.clone().any(|column| line.row().field(column).starts_with(['F', 'f', '0']))
        };
        frame.first_fixed = block.atoms.iter().find(is_fixed).map(|line| line.number);
    }
    if !listing.momenta {
        return Ok(frame.in_units(block.value("lammps_units").map(str::to_lowercase)));
    }
    frame
        .configuration
        .velocities
        .as_flattened_mut()
        .iter_mut()
        .for_each(|velocity| *velocity *= ASE_VELOCITY);
    frame.unstated.units_of_momenta = true;
    Ok(frame.in_units(Some("metal".into())))
}

fn whole(block: &Block<'_>, word: Option<&str>, what: &str) -> Result<Option<u64>> {
    word.map(|word| natural(&block.comment.with_text(word).row(), 0, what)).transpose()
}

/// The names that a dump would give the columns of a property.
fn column_names(property: &Property) -> Vec<String> {
    let before = match &*property.name {
        "pos" | "position" | "positions" => Some(""),
        "velo" | "vel" | "velocity" | "velocities" => Some("v"),
        "momenta" => Some("p"),
        "image" | "images" | "periodic_image" | "periodicimage" => Some("i"),
        _ => None,
    };
    match (before, &*property.name, property.columns.len()) {
        (Some(before), _, width @ (2 | 3)) => {
            ["x", "y", "z"][..width].iter().map(|axis| format!("{before}{axis}")).collect()
        }
        // `Z` is the atomic number.
        (_, "z", 1) => vec!["symbol".into()],
        (_, name, 1) => vec![name.into()],
        (_, name, width) => (1..=width).map(|component| format!("{name:.40}[{component}]")).collect(),
    }
}

/// The box, and whether it has no third edge, which is how ASE writes two dimensions.
fn bounds(block: &Block<'_>) -> Result<(Option<Bounds>, bool)> {
    let Some(mut edges) = block.lattice()? else { return Ok((None, false)) };
    if edges == [[0.0; 3]; 3] {
        return Ok((None, false));
    }
    let is_plane = edges[2] == [0.0; 3];
    if is_plane {
        edges[2][2] = 1.0;
    }
    crate::volume::require_upright(
        &edges,
        block.comment.error("the box is tilted or empty, as its lattice").message(),
    )
    .map_err(tilted)?;
    let low = block.numbers("origin")?.unwrap_or([0.0; 3]);
    let high = [0, 1, 2].map(|axis| low[axis] + edges[axis][axis]);
    Ok((Some(Bounds { low, high, periodic: block.pbc()?.unwrap_or([true; 3]) }), is_plane))
}

pub(super) fn write(out: &mut dyn Write, all: &Configuration, span: Span) -> io::Result<()> {
    use Column::{Id, Image, Mass, Molecule, Momentum, Name, Position, Type, Velocity};
    // Readers of plain XYZ take the first column for the type, and the next three for the position.
    let has_species = are_elements(&all.type_names);
    let first = if has_species { Name("species") } else { Type };
    let columns = [first, Position, Velocity, Id].into_iter().chain(has_species.then_some(Type));
    // ASE takes its velocities from the momenta alone.
    let momentum = match all.units.as_deref() {
        Some("metal") => Some(Momentum(ASE_VELOCITY)),
        Some("real") => Some(Momentum(ASE_VELOCITY / 1000.0)),
        _ => None,
    };
    let columns = Column::present(columns.chain([Image, Mass, Molecule]).chain(momentum), all);
    if span.before > 0 {
        return write_rows(out, all, &columns, 3, ' ');
    }
    let property = |column: &Column| match column {
        Name(_) => "species:S:1",
        Type => "type:I:1",
        Position => "pos:R:3",
        Velocity => "velo:R:3",
        Momentum(_) => "momenta:R:3",
        Id => "id:I:1",
        Image => "periodic_image:I:3",
        Mass => "masses:R:1",
        Molecule => "molecule:I:1",
    };
    writeln!(out, "{}", span.total)?;
    if let Some(bounds) = all.bounds {
        let ([x, y, z], [x0, y0, z0]) = (bounds.size(), bounds.low);
        let flags =
            [0, 1, 2].map(|axis| if bounds.periodic[axis] && axis < all.dimensions { "T" } else { "F" });
        write!(
            out,
            "Lattice=\"{x:?} 0.0 0.0 0.0 {y:?} 0.0 0.0 0.0 {z:?}\" Origin=\"{x0:?} {y0:?} {z0:?}\" "
        )?;
        write!(out, "pbc=\"{}\" ", flags.join(" "))?;
    }
    write!(out, "Properties={}", columns.iter().map(property).collect::<Vec<_>>().join(":"))?;
    if !are_numbered(&all.type_names) {
        write!(out, " type_names=\"{}\"", as_words(&all.type_names).join(" "))?;
    }
    if let Some(units) = &all.units {
        write!(out, " lammps_units={}", as_words(&[units.into()])[0])?;
    }
    writeln!(out, " dimensions={} step={}", all.dimensions, all.step)?;
    write_rows(out, all, &columns, 3, ' ')
}

/// The step and the number of rows in the head of a frame that Pentad wrote.
pub(super) fn step_and_count(head: &[&str]) -> Option<(u64, u64)> {
    Some((head.get(1)?.rsplit_once(" step=")?.1.parse().ok()?, head.first()?.parse().ok()?))
}
