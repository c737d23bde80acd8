//! Reads a mesh, and puts it on the grid.

use super::frame::{Frame, positive};
use super::quantity::{BATCH, Resolver, in_batches};
use crate::mesh::{Bounds, Findings, Mesh, Reading, Triangle, bounds_of};
use crate::settings;
use pentad_core::grid::AXIS_NAMES;
use pentad_core::report::{Notices, significant};
use pentad_core::{Assumption, Error, Result, Warning};
use rayon::prelude::*;

/// The most periods that a mesh may span along a periodic axis.
const MOST_PERIODS: f64 = 3.0;

/// A mesh that is so many times as long as the domain is likely to be in other units.
const OTHER_UNITS: f64 = 30.0;

/// The farthest from the origin that a corner may lie, in cells. Beyond it, positions lose the digits that place a wall.
const FARTHEST: f64 = 1e8;

/// A point turned by so many degrees about x, then about y, and then about z.
fn rotated(mut point: [f64; 3], turns: &[(f64, f64); 3]) -> [f64; 3] {
    for (axis, (sine, cosine)) in turns.iter().enumerate() {
        let (u, v) = ((axis + 1) % 3, (axis + 2) % 3);
        (point[u], point[v]) = (cosine * point[u] - sine * point[v], sine * point[u] + cosine * point[v]);
    }
    point
}

fn longest(bounds: &Bounds) -> f64 {
    bounds.sides().into_iter().fold(0.0, f64::max)
}

/// Scales, rotates and moves the triangles of a file to where the settings put them, in the case's units.
fn transform(key: &str, settings: &settings::Mesh, frame: &Frame, triangles: &mut [Triangle]) -> Result<()> {
    let either = |first: &str, second: &str| {
        Err(Error::input(format!("cannot be given together with {first}"))
            .at(format!("{key}.{second}"))
            .with_remedy("remove one of them"))
    };
    let vector = |name: &str, vector: &Option<Vec<f64>>| {
        vector.as_ref().map(|vector| frame.vector(&format!("{key}.{name}"), vector)).transpose()
    };
    let scale = match (settings.scale, settings.length) {
        (Some(_), Some(_)) => return either("scale", "length"),
        (scale, None) => positive(&format!("{key}.scale"), scale.unwrap_or(1.0))?,
        (None, Some(length)) => {
            positive(&format!("{key}.length"), length)?
                / longest(&Bounds::of_triangles(triangles)).max(f64::MIN_POSITIVE)
        }
    };
    // Quarter turns are exact.
    let exact = |part: f64| if part.abs() < 1e-15 { 0.0 } else { part };
    let turns = vector("rotate", &settings.rotate)?
        .unwrap_or_default()
        .map(|degrees| degrees.to_radians().sin_cos())
        .map(|(sine, cosine)| (exact(sine), exact(cosine)));
    triangles
        .as_flattened_mut()
        .iter_mut()
        .for_each(|point| *point = rotated(point.map(|x| scale * x), &turns));
    let to_center =
        |center: [f64; 3]| pentad_core::shape::difference(center, Bounds::of_triangles(triangles).center());
    let shift = match (vector("translate", &settings.translate)?, vector("center", &settings.center)?) {
        (Some(_), Some(_)) => return either("translate", "center"),
        (None, Some(center)) => to_center(center),
        (None, None) if settings.length.is_some() => {
            to_center(frame.cells.map(|side| side as f64 * frame.spacing / 2.0))
        }
        (shift, None) => shift.unwrap_or_default(),
    };
    triangles
        .as_flattened_mut()
        .iter_mut()
        .for_each(|point| *point = [0, 1, 2].map(|axis| point[axis] + shift[axis]));
    Ok(())
}

/// Whether a wall of the mesh stands between any two cells.
fn cuts_a_link(mesh: &Mesh, frame: &Frame) -> bool {
    let cuts = |row: usize| {
        let (row, mut is_found) = ([row % frame.cells[1], row / frame.cells[1]], false);
        for axis in 0..3 {
            let has_next = |index: usize| frame.periodic[axis] || index + 1 < frame.cells[axis];
            in_batches((0..frame.cells[0]).filter(|&x| has_next([x, row[0], row[1]][axis])), |_, xs| {
                let is_cut = &mut [false; BATCH][..xs.len()];
                mesh.cuts_in_row(axis, xs, row.map(|index| index as f64), is_cut);
                is_found |= is_cut.contains(&true);
            });
        }
        is_found
    };
    (0..frame.cells[1] * frame.cells[2]).into_par_iter().any(cuts)
}

/// What there is to say of a mesh.
fn notices(
    key: &str,
    settings: &settings::Mesh,
    Findings { open_edges, flipped, has_sheets }: Findings,
) -> Notices {
    let mut notices = Notices::default();
    if open_edges > 0 && settings.sheet != Some(true) {
        let message = format!(
            "the mesh is not watertight: {open_edges} edges belong to one triangle alone; look at final/solid.npy, which shows the cells that count as inside"
        );
        notices.warnings.push(Warning::new(format!("{key}.file"), message));
    }
    let is_centred = settings.length.is_some() && settings.center.is_none() && settings.translate.is_none();
    let assumed = [
        (flipped > 0, "file", format!("{flipped} triangles are turned to face as their neighbours do")),
        (
            has_sheets && settings.sheet.is_none(),
            "sheet",
            "the parts that enclose nothing are walls without a thickness".into(),
        ),
        (is_centred, "center", "the mesh lies in the middle of the domain".into()),
    ];
    let assumed = assumed.into_iter().filter(|&(is_assumed, ..)| is_assumed);
    notices
        .assumptions
        .extend(assumed.map(|(_, name, message)| Assumption::new(format!("{key}.{name}"), message)));
    notices
}

/// The mesh of a setting on the grid, with what there is to say of it.
pub fn place(key: &str, settings: &settings::Mesh, resolver: Resolver<'_>) -> Result<(Mesh, Notices)> {
    let (frame, at_file) = (resolver.frame, |error: Error| error.at(format!("{key}.file")));
    let mut triangles = settings
        .file
        .open_mesh(resolver.folder)
        .and_then(|array| pentad_io::mesh::triangles(&array))
        .map_err(at_file)?;
    transform(key, settings, &frame, &mut triangles)?;
    let placed = Bounds::of_triangles(&triangles);
    triangles.as_flattened_mut().iter_mut().for_each(|point| *point = point.map(|x| x / frame.spacing - 0.5));
    let (bounds, domain) = (Bounds::of_triangles(&triangles), bounds_of(&frame.space()));

    let spans = (0..3).map(|a| {
        format!(
            "{} from {} to {}",
            AXIS_NAMES[a],
            significant(placed.low[a], 5),
            significant(placed.high[a], 5)
        )
    });
    let extent = format!(
        "it has {}, and the domain has {}",
        spans.collect::<Vec<_>>().join(", "),
        frame.describe_domain()
    );
    let ratio = longest(&bounds) / longest(&domain);
    let remedy = match ratio {
        OTHER_UNITS.. => {
            "a mesh file has no units, and this one may be in millimetres: give scale = 0.001, or a length for its longest side"
        }
        _ if longest(&bounds) < 2.0 => {
            "it is too small for the cells: give a scale, or a length for its longest side"
        }
        _ => "give a center for it within the domain, and a scale or a length that fits",
    };
    let refusal = |cause: &str| Err(Error::input(format!("{cause}: {extent}")).at(key).with_remedy(remedy));
    if !bounds.overlaps(&domain) {
        return refusal("misses the domain");
    }
    if ratio >= OTHER_UNITS && settings.scale.is_none() && settings.length.is_none() {
        return refusal("is far larger than the domain, and has no scale");
    }
    let is_near = triangles.as_flattened().as_flattened().iter().all(|x| x.abs() < FARTHEST);
    if !is_near {
        return refusal("reaches too far beyond the domain");
    }
    if (0..3).any(|a| frame.periodic[a] && bounds.sides()[a] > MOST_PERIODS * domain.sides()[a] + 2.0) {
        return refusal("spans more than three periods of a periodic axis");
    }
    let mesh = Mesh::new(
        triangles,
        &frame.space(),
        Reading { is_vessel: settings.invert, are_sheets: settings.sheet },
    );
    if !cuts_a_link(&mesh, &frame) {
        return refusal("has no wall between any two cells");
    }
    let notices = notices(key, settings, mesh.findings);
    Ok((mesh, notices))
}
