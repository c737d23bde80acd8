//! A start from arrays.

use super::start::MOST_TYPES;
use crate::checks::{blame, numbered, refusal};
use crate::settings::Arrays;
use crate::space::axes;
use pentad_core::Result;
use pentad_core::particles::{Configuration, Groups};
use pentad_io::value::ArraySource;
use std::path::Path;

/// The numbers of an array with a row of one of these widths for each of so many things, and that width.
fn rows(
    name: &str,
    source: &ArraySource,
    count: Option<usize>,
    widths: &[usize],
) -> Result<(Vec<f64>, usize)> {
    let key = format!("arrays.{name}");
    let array = source.open(Path::new("")).map_err(blame(&key))?;
    let (found, width) = match *array.shape() {
        [rows] => (rows, 1),
        [rows, width] => (rows, width),
        _ => (0, 0),
    };
    if !widths.contains(&width) || count.is_some_and(|count| count != found) {
        let count = count.map_or("n".into(), |count| count.to_string());
        let shapes: Vec<_> = widths.iter().map(|width| format!("({count}, {width})")).collect();
        return Err(refusal(
            key,
            format!("the array has the shape {:?}", array.shape()),
            format!("give {}", shapes.join(" or ")),
        ));
    }
    let mut values = vec![0.0; array.len()];
    array.read(0, &mut values);
    match values.iter().position(|value| !value.is_finite()) {
        Some(at) => {
            Err(refusal(key, format!("row {} holds {}", at / width + 1, values[at]), "give finite numbers"))
        }
        None => Ok((values, width)),
    }
}

/// A number from 1 as an index.
fn index(name: &str, row: usize, number: f64, most: usize) -> Result<u32> {
    if number.fract() == 0.0 && (1.0..=most as f64).contains(&number) {
        return Ok(number as u32 - 1);
    }
    let remedy = format!("give a whole number from 1 to {most} there");
    Err(refusal(format_args!("arrays.{name}"), format!("row {} holds {number}", row + 1), remedy))
}

fn names_for(types: &[u32]) -> Vec<String> {
    numbered(types.iter().max().map_or(0, |&last| last as usize + 1))
}

fn groups<const N: usize>(name: &str, source: &Option<ArraySource>, count: usize) -> Result<Groups<N>> {
    let mut groups = Groups { type_names: Vec::new(), types: Vec::new(), members: Vec::new() };
    let Some(source) = source else { return Ok(groups) };
    for (row, numbers) in rows(name, source, None, &[N + 1])?.0.chunks(N + 1).enumerate() {
        groups.types.push(index(name, row, numbers[0], 1 << 20)?);
        let mut members = [0; N];
        for (place, &id) in numbers[1..].iter().enumerate() {
            members[place] = index(name, row, id, count)?;
            if members[..place].contains(&members[place]) {
                let message = format!("row {} names particle {id} twice", row + 1);
                return Err(refusal(format_args!("arrays.{name}"), message, "give different ones"));
            }
        }
        groups.members.push(members);
    }
    groups.type_names = names_for(&groups.types);
    Ok(groups)
}

pub fn make_absolute(arrays: &mut Arrays, folder: &Path) {
    let Arrays { position, velocity, r#type, mass, bonds, angles } = arrays;
    let optional = [velocity, r#type, mass, bonds, angles].into_iter().flatten();
    optional.chain([position]).for_each(|source| source.make_absolute(folder));
}

/// The particles of arrays whose paths are absolute.
pub fn configuration(arrays: &Arrays) -> Result<Configuration> {
    let vectors = |(values, width): (Vec<f64>, usize)| -> Vec<[f64; 3]> {
        values.chunks(width).map(|row| axes(|axis| row.get(axis).copied().unwrap_or(0.0))).collect()
    };
    let position = rows("position", &arrays.position, None, &[2, 3])?;
    let (dimensions, positions) = (position.1, vectors(position));
    let count = positions.len();
    let optional = |name, source: &Option<ArraySource>, width| {
        source.as_ref().map_or(Ok((Vec::new(), width)), |source| rows(name, source, Some(count), &[width]))
    };
    let types = optional("type", &arrays.r#type, 1)?.0.into_iter().enumerate();
    let mut types =
        types.map(|(row, number)| index("type", row, number, MOST_TYPES)).collect::<Result<Vec<_>>>()?;
    types.resize(count, 0);
    Ok(Configuration {
        dimensions,
        type_names: names_for(&types),
        ids: (1..=count as u64).collect(),
        types,
        positions,
        velocities: vectors(optional("velocity", &arrays.velocity, dimensions)?),
        masses: optional("mass", &arrays.mass, 1)?.0,
        bonds: groups("bonds", &arrays.bonds, count)?,
        angles: groups("angles", &arrays.angles, count)?,
        ..Configuration::default()
    })
}
