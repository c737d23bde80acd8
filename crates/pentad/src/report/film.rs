//! Films, whose frames are the snapshots of a slice.

use pentad_core::grid::{AXIS_NAMES, Region};
use pentad_core::report::{Picture, significant};
use pentad_fluid::Extract;
use pentad_io::array::Array;
use pentad_io::volume::Volume;
use std::path::{Path, PathBuf};

/// The most pixels along a side of a frame, the most frames, and the most pixels in all of them.
const PIXELS: usize = 640;
const FRAMES: usize = 150;
const ALL_PIXELS: usize = 12 << 20;

/// Pictures that follow each other.
pub struct Film {
    /// The values of all frames, one after the other.
    pub picture: Picture,
    /// The time of each.
    pub times: Vec<f64>,
}

/// An array of a snapshot, if the file has it on the extract's cells. A resumed run may have changed either.
fn read(extract: &Extract, path: &Path, name: &str) -> Option<Array> {
    let Volume { values, placement, .. } = Volume::open_array(path, Some(name)).ok()?;
    let (placement, mesh) = (placement?, &extract.mesh);
    let is_alike = extract.first().iter().zip(&mesh.spacing).enumerate().all(|(axis, (first, width))| {
        (placement.first[axis] - first).abs().max((placement.spacing()[axis] - width).abs()) < 1e-6 * width
    });
    let cells = values.shape().iter().take(3).rev();
    (is_alike && cells.zip(&mesh.cells).all(|(a, b)| a == b)).then_some(values)
}

impl Film {
    /// The film that an extract asks for, from the time and the file of each of its snapshots, if there are any.
    pub fn of(extract: &Extract, snapshots: &[(f64, PathBuf)]) -> Option<Self> {
        let (field, mesh, axes) =
            (extract.film.as_deref()?, &extract.mesh, [extract.axes[0], extract.axes[1]]);
        let (cells, across) = (axes.map(|axis| mesh.cells[axis]), 3 - axes[0] - axes[1]);
        let stride = cells[0].max(cells[1]).div_ceil(PIXELS);
        let pixels = cells.map(|side| side.div_ceil(stride));
        let frame = Region::whole([pixels[0], pixels[1], 1]);
        let most = FRAMES.min(ALL_PIXELS / frame.cells());
        let (mut values, mut times, mut shown) = (Vec::new(), Vec::new(), String::new());
        for (time, path) in snapshots.iter().rev().step_by(snapshots.len().div_ceil(most).max(1)).rev() {
            let Some(array) = read(extract, path, field) else { continue };
            let (solid, each) = (read(extract, path, "solid"), array.len() / (cells[0] * cells[1]));
            let is_component = field == "vorticity" && each > 1;
            let value = |cell: usize| match &solid {
                Some(solid) if solid.get(cell) != 0.0 => f64::NAN,
                _ if each == 1 => array.get(cell),
                _ if is_component => array.get(cell * each + across),
                _ => (0..each).map(|part| array.get(cell * each + part).powi(2)).sum::<f64>().sqrt(),
            };
            values.extend(frame.iter().map(|[x, y, _]| value(stride * (y * cells[0] + x)) as f32));
            times.push(*time);
            shown = match each {
                1 => field.into(),
                _ if is_component => format!("{} {field}", AXIS_NAMES[across]),
                _ => format!("|{field}|"),
            };
        }
        let place = extract
            .first()
            .get(across)
            .map(|&at| format!(" at {} = {}", AXIS_NAMES[across], significant(at, 4)));
        let picture = Picture {
            title: format!("{}: {shown}{}", extract.name, place.unwrap_or_default()),
            pixels,
            signed: values.iter().any(|&value| value < 0.0) && values.iter().any(|&value| value > 0.0),
            values,
            axes: axes.map(|axis| AXIS_NAMES[axis].into()),
            extent: axes.map(|axis| mesh.cells[axis] as f64 * mesh.spacing[axis]),
            corner: axes.map(|axis| mesh.corner[axis]),
        };
        (!times.is_empty()).then_some(Self { picture, times })
    }
}
