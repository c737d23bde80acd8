//! Converts particles, a frame at a time.

use super::Arguments;
use super::grid::triple;
use pentad_core::particles::{Bounds, Configuration};
use pentad_core::solver::Precision;
use pentad_core::{Error, Result};
use pentad_io::console::note;
use pentad_io::particles::{self, Format, Frame, Writer};
use std::collections::BTreeSet;

/// The frames that the options and the format call for.
fn chosen(arguments: &Arguments, format: Format) -> Result<Box<dyn Iterator<Item = Result<Frame>>>> {
    let input = &arguments.input;
    let frame = match arguments.frame {
        None if format.has_frames() => return Ok(Box::new(particles::frames(input)?)),
        None | Some(-1) => particles::open(input)?,
        Some(number @ ..-1) => numbered(arguments, particles::open(input)?.index as i64 + 1 + number)?,
        Some(number) => numbered(arguments, number)?,
    };
    if arguments.frame.is_none() && frame.index > 0 {
        let count = frame.index + 1;
        note(format_args!(
            "warning: {format} holds one frame, so the last of {count} is taken; --frame takes another"
        ));
    }
    Ok(Box::new([Ok(frame)].into_iter()))
}

fn numbered(arguments: &Arguments, index: i64) -> Result<Frame> {
    let mut count = 0;
    for frame in particles::frames(&arguments.input)? {
        let frame = frame?;
        if count == index {
            return Ok(frame);
        }
        count += 1;
    }
    Err(Error::input(format!("{} has {count} frames", arguments.input.display())).with_remedy(format!(
        "give a --frame from {} to {}",
        -count,
        count - 1
    )))
}

/// The box of `--box` and `--origin`, if they are given.
fn given_box(arguments: &Arguments) -> Result<Option<Bounds>> {
    let low = triple("--origin", &arguments.origin, f64::NEG_INFINITY)?.unwrap_or_default();
    let bounds = |sides: [f64; 3]| Bounds {
        low,
        high: [0, 1, 2].map(|axis| low[axis] + sides[axis]),
        periodic: [true; 3],
    };
    Ok(triple("--box", &arguments.sides, 0.0)?.map(bounds))
}

/// A box with walls, whose faces lie at whole numbers at least 1 from every particle.
fn box_around(all: &Configuration) -> Bounds {
    let along = |axis: usize| all.positions.iter().map(move |position| position[axis]);
    Bounds {
        low: [0, 1, 2].map(|axis| along(axis).fold(f64::INFINITY, f64::min).floor() - 1.0),
        high: [0, 1, 2].map(|axis| along(axis).fold(f64::NEG_INFINITY, f64::max).ceil() + 1.0),
        periodic: [false; 3],
    }
}

pub fn convert(arguments: &Arguments, format: Format) -> Result<()> {
    let (given, input) = (given_box(arguments)?, arguments.input.display());
    let frames = chosen(arguments, format)?;
    let mut writer =
        Writer::create(&arguments.output, format, arguments.precision.unwrap_or(Precision::F32))?;
    let (mut warnings, mut summary) = (BTreeSet::new(), String::new());
    for (count, frame) in (1u64..).zip(frames) {
        let mut frame = frame?;
        let in_file = |error: Error, remedy: Option<&str>| {
            Error::input(format!("{input}: {}", error.message()))
                .with_remedy(remedy.or(error.remedy()).unwrap_or_default())
        };
        frame.require_atom_style().map_err(|error| in_file(error, None))?;
        let remedy = "end a data file's first line in `, dimension = 2` or `, dimension = 3`";
        // A dump has no place to say it, so a sheet at rest stays as it is there.
        if let (Err(error), Format::Data) = (frame.infer_dimensions(), frame.format) {
            return Err(in_file(error, Some(remedy)));
        }
        let all = &mut frame.configuration;
        match (all.bounds, given) {
            (Some(_), Some(_)) => {
                return Err(
                    Error::input(format!("{input} has a box of its own")).with_remedy("leave --box out")
                );
            }
            (None, None) if format.needs_box() => {
                warnings.insert(
                    "it has no box, so walls are put round the particles; --box gives a periodic one".into(),
                );
                all.bounds = Some(box_around(all));
            }
            (own, given) => all.bounds = own.or(given),
        }
        if let (2, Some(bounds)) = (all.dimensions, &mut all.bounds) {
            bounds.flatten();
        }
        let frames = if count == 1 { String::new() } else { format!(" in {count} frames") };
        summary = format!("{} particles{frames}, from {} to {format}", all.len(), frame.format);
        writer.push(&frame)?;
        warnings.extend(frame.warnings);
    }
    let losses = writer.finish()?;

    note(summary);
    warnings.iter().for_each(|warning| note(format_args!("warning: {input}: {warning}")));
    if !losses.is_empty() {
        note(format_args!("warning: {format} cannot hold {}", losses.join(", nor ")));
    }
    Ok(())
}
