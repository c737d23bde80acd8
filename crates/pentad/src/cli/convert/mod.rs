//! `pentad convert`, between the formats of one kind of data.

mod gauge;
mod grid;
mod particles;
mod rank;

use super::Exit;
use pentad_core::solver::Precision;
use pentad_core::{Error, Result};
use pentad_io::gauge::GaugeFile;
use pentad_io::volume::{self, LengthUnit, Volume};
use std::path::{Path, PathBuf};

#[derive(Clone, clap::Args)]
pub struct Arguments {
    /// A grid, particles or a gauge field, whose format is known by its content
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write. Grids: .npy, .vti, .vtk, .cube, .dx. Particles: .data, .dump, .xyz, .gsd, .csv.
    /// Gauge fields: .milc, .nersc, .ildg, .npy
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The format to write, such as milc or data, if the name of OUT does not end in it
    #[arg(long, value_name = "FORMAT")]
    to: Option<String>,
    /// Replace the output if it exists
    #[arg(long)]
    force: bool,
    /// The first point of a grid, or the lowest corner of --box
    #[arg(long, value_name = "X,Y,Z", value_delimiter = ',', allow_hyphen_values = true)]
    origin: Vec<f64>,
    /// The numbers of a gauge field or a GSD file: f32 or f64
    #[arg(long, value_parser = parse_precision)]
    precision: Option<Precision>,
    /// The array to take from a VTK or .npz file of several, or the orbital from a cube file
    #[arg(long, value_name = "NAME")]
    array: Option<String>,

    /// The distance between points, or three of them, in place of the input's
    #[arg(
        long,
        value_name = "H[,H,H]",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Grids"
    )]
    spacing: Vec<f64>,
    /// The unit of the input's lengths, if its format has none: angstrom, bohr or nanometer
    #[arg(long, value_parser = grid::parse_unit, help_heading = "Grids")]
    unit: Option<LengthUnit>,
    /// The values are per volume: convert them with the lengths, so that their integral stays
    #[arg(long, help_heading = "Grids")]
    density: bool,
    /// The values are per length, as a field's are: convert them with the lengths
    #[arg(long, conflicts_with = "density", help_heading = "Grids")]
    field: bool,

    /// Take only this frame, counted from 0; -1 is the last
    #[arg(long, value_name = "N", allow_hyphen_values = true, help_heading = "Particles")]
    frame: Option<i64>,
    /// The side of a periodic box, or three of them, for an input that has no box
    #[arg(
        long = "box",
        value_name = "L[,L,L]",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Particles"
    )]
    sides: Vec<f64>,

    /// The rows of each link that a NERSC file stores: 2, or the default 3
    #[arg(long, help_heading = "Gauge fields")]
    rows: Option<usize>,
    /// The order of a number's bytes, in place of the format's usual one
    #[arg(long, value_parser = ["big", "little"], help_heading = "Gauge fields")]
    byte_order: Option<String>,
}

fn parse_precision(text: &str) -> Result<Precision, &'static str> {
    serde_json::from_value(text.to_lowercase().into()).map_err(|_| "choose f32 or f64")
}

/// A kind of data.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Grid,
    Particles,
    Gauge,
}

impl Kind {
    /// What the input holds, if it can be read at all.
    fn of(Arguments { input: path, array, .. }: &Arguments) -> Option<Self> {
        // A pipe cannot be read again.
        if !path.is_file() {
            return None;
        }
        let has_particles = || {
            pentad_io::particles::frames(path).is_ok_and(|mut frames| matches!(frames.next(), Some(Ok(_))))
        };
        (GaugeFile::recognises(path, array.as_deref()).then_some(Self::Gauge))
            .or_else(|| (!Volume::recognises(path) && has_particles()).then_some(Self::Particles))
            .or_else(|| Volume::open_any(path).is_ok().then_some(Self::Grid))
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Grid => "a grid",
            Self::Particles => "particles",
            Self::Gauge => "a gauge field",
        }
    }

    fn endings(self) -> &'static str {
        match self {
            Self::Grid => ".npy, .vti, .vtk, .cube or .dx",
            Self::Particles => ".data, .dump, .xyz, .gsd or .csv",
            Self::Gauge => ".milc, .nersc, .ildg or .npy",
        }
    }
}

/// The format to write.
#[derive(Clone, Copy)]
enum Target {
    Grid(volume::Format),
    Particles(pentad_io::particles::Format),
    Gauge(pentad_io::gauge::Format),
}

impl Target {
    fn of(arguments: &Arguments) -> Option<Self> {
        let extension = arguments.output.extension().unwrap_or_default().to_string_lossy();
        let name = arguments.to.as_deref().unwrap_or(&extension).trim_start_matches('.').to_lowercase();
        let Arguments { input, array, .. } = arguments;
        let is_gauge = name != "npy" || input.is_file() && GaugeFile::recognises(input, array.as_deref());
        (pentad_io::gauge::Format::named(&name).filter(|_| is_gauge).map(Self::Gauge))
            .or(pentad_io::particles::Format::named(&name).map(Self::Particles))
            .or(volume::Format::named(&name).map(Self::Grid))
    }

    fn kind(self) -> Kind {
        match self {
            Self::Grid(_) => Kind::Grid,
            Self::Particles(_) => Kind::Particles,
            Self::Gauge(_) => Kind::Gauge,
        }
    }
}

fn no_format(arguments: &Arguments) -> Error {
    let message = match &arguments.to {
        Some(name) => format!("--to is {name}, which is no format"),
        None => format!("the name {} does not tell which format to write", arguments.output.display()),
    };
    let kinds = Kind::of(arguments).map_or(vec![Kind::Grid, Kind::Particles, Kind::Gauge], |kind| vec![kind]);
    let choices: Vec<_> =
        kinds.iter().map(|kind| format!("{} for {}", kind.endings(), kind.noun())).collect();
    Error::input(message).with_remedy(format!("end it in, or give --to, {}", choices.join(", or ")))
}

/// Fails if an option is given that would do nothing.
fn check_options(arguments: &Arguments, target: Target) -> Result<()> {
    let Arguments {
        origin,
        precision,
        spacing,
        unit,
        density,
        field,
        array,
        frame,
        sides,
        rows,
        byte_order,
        ..
    } = arguments;
    let [grid, particles, gauge] =
        [Kind::Grid, Kind::Particles, Kind::Gauge].map(|kind| kind == target.kind());
    let is_gsd = matches!(target, Target::Particles(pentad_io::particles::Format::Gsd));
    let options = [
        ("--origin", !origin.is_empty(), grid || !sides.is_empty(), "grids, and particles with --box"),
        ("--precision", precision.is_some(), gauge || is_gsd, "gauge fields and GSD"),
        ("--spacing", !spacing.is_empty(), grid, "grids"),
        ("--unit", unit.is_some(), grid, "grids"),
        ("--density", *density, grid, "grids"),
        ("--field", *field, grid, "grids"),
        ("--array", array.is_some(), grid || gauge, "grids and gauge fields"),
        ("--frame", frame.is_some(), particles, "particles"),
        ("--box", !sides.is_empty(), particles, "particles"),
        ("--rows", rows.is_some(), gauge, "gauge fields"),
        ("--byte-order", byte_order.is_some(), gauge, "gauge fields"),
    ];
    match options.into_iter().find(|&(_, is_given, applies, _)| is_given && !applies) {
        Some((option, .., owner)) => {
            Err(Error::input(format!("{option} is only for {owner}")).with_remedy("leave it out"))
        }
        None => Ok(()),
    }
}

fn exists(output: &Path) -> Error {
    Error::input(format!("{} exists", output.display())).with_remedy("move it, or give --force to replace it")
}

/// Converts, alone or as one `rank` of a launch.
pub(super) fn convert(arguments: &Arguments, rank: Option<usize>) -> Result<Exit> {
    let target = Target::of(arguments).ok_or_else(|| no_format(arguments))?;
    let (input, output) = (arguments.input.display(), arguments.output.display());
    if arguments.output.exists() && !arguments.force && rank.is_none() {
        return Err(exists(&arguments.output));
    }
    let write = |arguments: &Arguments| match target {
        Target::Grid(format) => grid::convert(arguments, format),
        Target::Particles(format) => particles::convert(arguments, format),
        Target::Gauge(format) => gauge::convert(arguments, format),
    };
    let converted = check_options(arguments, target).and_then(|()| match rank {
        Some(rank) => rank::convert(arguments, rank, write),
        None => write(arguments),
    });
    // Finding the kind takes every reader's time, so it is done only to explain a failure.
    converted.map(|()| Exit::Done).map_err(|error| match Kind::of(arguments) {
        Some(kind) if kind != target.kind() => Error::input(format!(
            "{input} holds {}, but the format of {output} is for {}",
            kind.noun(),
            target.kind().noun()
        ))
        .with_remedy(format!("end it in {}", kind.endings())),
        _ => error,
    })
}
