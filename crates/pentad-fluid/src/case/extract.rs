//! Slices, lines, boxes and coarser copies of the fields.

use super::frame::Frame;
use crate::selection::Selection;
use crate::settings::{self, Fluid};
use pentad_core::grid::{AXIS_NAMES, Region};
use pentad_core::solver::{Length, Mesh};
use pentad_core::{Error, Result};

/// The share of a cell by which rounding may put a coordinate below where it was meant.
const ROUNDING: f64 = 1e-9;

/// The most cells of a slice with a film, whose frames one rank reads.
const FILMED: usize = 2048 * 2048;

/// The longest name that goes into the name of a file.
const LONGEST_NAME: usize = 100;

/// Some fields on some cells. The solver has each as the array `NAME.FIELD`.
#[derive(Clone, Debug)]
pub struct Extract {
    /// Its name in the case.
    pub name: String,
    /// Its cells, each as wide as the stride.
    pub mesh: Mesh,
    /// The case's axes that it extends along.
    pub axes: Vec<usize>,
    /// The names of its fields.
    pub fields: Vec<String>,
    /// The time between its snapshots, unless it has only one of the last step.
    pub every: Option<Length>,
    /// The field that the report shows as a film.
    pub film: Option<String>,
    pub(crate) selection: Selection,
}

/// Fails unless a name suits a file on any system.
pub(super) fn check_name(key: &str, name: &str) -> Result<()> {
    let is_plain = name.chars().all(|mark| mark.is_alphanumeric() || "_-".contains(mark));
    if is_plain && (1..=LONGEST_NAME).contains(&name.len()) {
        return Ok(());
    }
    Err(Error::input(format!("{name:?} cannot be a part of a file's name"))
        .at(key)
        .with_remedy(format!("use up to {LONGEST_NAME} letters, digits, _ and -")))
}

/// The cells whose centres lie between the corners.
fn bounds(key: &str, settings: &settings::Extract, frame: &Frame) -> Result<Region> {
    let corner = |name: &str, point: &Option<Vec<f64>>, default: f64| {
        point.as_ref().map_or(Ok([default; 3]), |point| frame.position(&format!("{key}.{name}"), point))
    };
    let (low, high) = (corner("min", &settings.min, 0.0)?, corner("max", &settings.max, f64::INFINITY)?);
    let region = (0..3).fold(Region::whole(frame.cells), |region, axis| {
        let end = ((high[axis] + 1.0 + ROUNDING) as usize).min(frame.cells[axis]);
        region.with_range(axis, (low[axis] - ROUNDING).ceil() as usize..end)
    });
    if region.cells() == 0 {
        return Err(Error::input("has no cell between its min and its max").at(key).with_remedy(format!(
            "give the lowest and the highest corner of a box in the domain, which has {}",
            frame.describe_domain()
        )));
    }
    Ok(region)
}

/// The index of the layer of cells that holds a coordinate along one of the case's axes.
fn layer(key: &str, frame: &Frame, axis: usize, coordinate: f64) -> Result<usize> {
    let key = format!("{key}.{}", AXIS_NAMES[axis]);
    let Some(side) = frame.lattice.project(frame.cells).nth(axis) else {
        return Err(Error::input(format!("{:?} has no z axis", frame.lattice))
            .at(key)
            .with_remedy("remove it"));
    };
    let index = coordinate / frame.spacing + ROUNDING;
    if !(0.0..=side as f64 + 2.0 * ROUNDING).contains(&index) {
        return Err(Error::input(format!("is {coordinate}, outside the domain"))
            .at(key)
            .with_remedy(format!("move it inside, where the domain has {}", frame.describe_domain())));
    }
    Ok((index as usize).min(side - 1))
}

impl Extract {
    /// Those that the settings describe. The names of their fields are checked by the plan.
    pub fn all(fluid: &Fluid) -> Result<Vec<Self>> {
        let frame = Frame::new(fluid, [false; 3])?;
        let of = |(name, settings): (&String, _)| Self::new(name, settings, &frame, !fluid.bodies.is_empty());
        fluid.extracts.iter().map(of).collect()
    }

    fn new(name: &str, settings: &settings::Extract, frame: &Frame, has_bodies: bool) -> Result<Self> {
        let (key, lattice) = (format!("fluid.extracts.{name}"), frame.lattice);
        check_name(&key, name)?;
        let (mut region, mut axes) =
            (bounds(&key, settings, frame)?, Vec::from_iter(0..lattice.dimensions()));
        for (axis, coordinate) in [settings.x, settings.y, settings.z].into_iter().enumerate() {
            let Some(coordinate) = coordinate else { continue };
            let index = layer(&key, frame, axis, coordinate)?;
            region = region.with_range(lattice.axes()[axis], index..index + 1);
            axes.retain(|&other| other != axis);
        }
        if axes.is_empty() {
            return Err(Error::input("is a single cell").at(key).with_remedy("use a probe"));
        }
        let (stride, longest) = (settings.stride.unwrap_or(1), frame.cells.into_iter().fold(1, usize::max));
        if !(1..=longest).contains(&stride) {
            return Err(Error::input(format!("is {stride}, but must be from 1 to {longest}"))
                .at(format!("{key}.stride"))
                .with_remedy("give the number of cells of which one is taken"));
        }

        let selection = Selection::new(region, stride);
        let width = |axis: usize| frame.spacing * if axes.contains(&axis) { stride as f64 } else { 1.0 };
        let centre = frame.point(selection.first.map(|index| index as f64));
        let mesh = Mesh {
            cells: lattice.project(selection.count).collect(),
            spacing: (0..centre.len()).map(width).collect(),
            corner: [0, 1, 2].map(|axis| centre.get(axis).map_or(0.0, |centre| centre - width(axis) / 2.0)),
        };

        let given = settings.fields.clone().unwrap_or_else(|| vec!["pressure".into(), "velocity".into()]);
        if given.is_empty() && settings.film.is_none() {
            return Err(Error::input("is empty").at(format!("{key}.fields")).with_remedy("name a field"));
        }
        let mut fields = Vec::new();
        for field in given.into_iter().chain(settings.film.clone()).chain(has_bodies.then(|| "solid".into()))
        {
            if !fields.contains(&field) {
                fields.push(field);
            }
        }
        let (every, film) = (settings.every, settings.film.clone());
        let extract = Self { name: name.into(), mesh, axes, fields, every, film, selection };
        extract.check_film().map_err(|error| error.at(format!("{key}.film"))).map(|()| extract)
    }

    fn check_film(&self) -> Result<()> {
        let (cause, remedy) = match self.film.as_deref() {
            Some(_) if self.axes.len() != 2 => {
                ("needs a slice", "give one of x, y and z in 3D, and none in 2D")
            }
            Some(_) if self.every.is_none() => ("needs snapshots", "give every, the time between its frames"),
            Some(_) if self.selection.cells() > FILMED => {
                ("needs a slice of at most 2048² cells", "give a stride")
            }
            Some("reynolds_stress") => ("cannot show a tensor", "name a scalar or a vector"),
            _ => return Ok(()),
        };
        Err(Error::input(cause).with_remedy(remedy))
    }

    /// The shape of an array with a value for each of its cells.
    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().rev().map(|&axis| self.mesh.cells[axis]).collect()
    }

    /// The centre of its first cell.
    pub fn first(&self) -> Vec<f64> {
        self.mesh.spacing.iter().zip(self.mesh.corner).map(|(width, corner)| corner + width / 2.0).collect()
    }
}
