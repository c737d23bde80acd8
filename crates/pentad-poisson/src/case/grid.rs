//! The grid, from the settings, the source's file or the charges.

use super::charges::{extremes, open_margin};
use super::files::Files;
use super::{faces, positive};
use crate::problem::{Axis, Ends, Problem};
use crate::settings::{Poisson, Spacing};
use pentad_core::grid::AXIS_NAMES;
use pentad_core::report::significant;
use pentad_core::{Assumption, Error, Result};
use pentad_fft::modes::next_smooth;
use pentad_io::charges::Charge;
use pentad_io::volume::{Placement, Volume};

/// The most points along an axis, and in all.
const LIMITS: [usize; 2] = [1 << 26, 1 << 40];

/// The most that two lengths may differ by, relatively, and still be the same in a file of six digits.
pub const SAME_LENGTH: f64 = 1e-4;

/// One number for each axis, padded to three.
fn per_axis(key: &str, values: Option<&[f64]>, dimensions: usize) -> Result<Option<[f64; 3]>> {
    let Some(values) = values else { return Ok(None) };
    if values.len() != dimensions || values.iter().any(|value| !value.is_finite()) {
        return Err(Error::input(format!("is {values:?}, but the grid has {dimensions} axes"))
            .at(format!("poisson.{key}"))
            .with_remedy("give one finite number for each, x first"));
    }
    Ok(Some([0, 1, 2].map(|axis| values.get(axis).copied().unwrap_or(1.0))))
}

/// What the case says of its grid, in the order of x, y and z.
struct Given {
    cells: Option<Vec<usize>>,
    size: Option<[f64; 3]>,
    spacing: Option<[f64; 3]>,
    origin: Option<[f64; 3]>,
}

impl Given {
    fn new(settings: &Poisson, cells: Option<Vec<usize>>, dimensions: usize) -> Result<Self> {
        let spacing = settings.spacing.as_ref().map(|spacing| match spacing {
            Spacing::Same(spacing) => vec![*spacing; dimensions],
            Spacing::Each(each) => each.clone(),
        });
        for (key, lengths) in [("size", &settings.size), ("spacing", &spacing)] {
            lengths.iter().flatten().try_for_each(|&length| positive(key, Some(length)).map(drop))?;
        }
        Ok(Self {
            cells,
            size: per_axis("size", settings.size.as_deref(), dimensions)?,
            spacing: per_axis("spacing", spacing.as_deref(), dimensions)?,
            origin: per_axis("origin", settings.origin.as_deref(), dimensions)?,
        })
    }

    /// Puts the box around the charges, except along the axes that keep a lattice's `periods`, which are
    /// a corner and a length. Gives its middle.
    fn enclose(
        &mut self,
        charges: &[Charge],
        padding: f64,
        periods: [Option<[f64; 2]>; 3],
    ) -> Result<[f64; 3]> {
        let error =
            if self.size.is_some() || self.origin.is_some() || self.cells.is_some() && self.spacing.is_some()
            {
                Error::input("the box is fixed already, by size, origin, or both cells and spacing")
                    .with_remedy("beside it, give only spacing or only cells")
            } else if periods.iter().all(Option::is_some) {
                Error::input("the box is fixed already, by the periodic lattice of the charges' file")
                    .with_remedy("leave it out, or for a lone molecule set boundary.all = \"open\"")
            } else {
                let spans = [0, 1, 2].map(|axis| match (periods[axis], extremes(charges, axis)) {
                    (Some([corner, length]), _) => [corner + length / 2.0, length],
                    (None, [low, high]) => [(low + high) / 2.0, high - low + 2.0 * padding],
                });
                self.size = Some(spans.map(|[_, length]| length));
                return Ok(spans.map(|[middle, _]| middle));
            };
        Err(error.at("poisson.charges.padding"))
    }

    /// Adds whole cells at both ends of an axis, until the charges lie this many spacings inside.
    fn make_room(&mut self, charges: &[Charge], axis: usize, reach: f64) {
        if let (None, Some(size), Some(origin), Some(spacing)) =
            (&self.cells, &mut self.size, &mut self.origin, self.spacing)
        {
            let ([low, high], spacing) = (extremes(charges, axis), spacing[axis]);
            let [below, above] = [origin[axis] - low, high - origin[axis] - size[axis]]
                .map(|beyond| (beyond / spacing + reach).ceil().max(0.0) * spacing);
            (origin[axis], size[axis]) = (origin[axis] - below, size[axis] + below + above);
        }
    }
}

fn check_cells(cells: &[usize]) -> Result<()> {
    let count = cells.iter().fold(1usize, |count, &points| count.saturating_mul(points));
    let error = if !(1..=3).contains(&cells.len()) || count == 0 {
        Error::input(format!("the grid would be {cells:?}"))
            .with_remedy("give one to three axes, each of at least 1")
    } else if count > LIMITS[1] || cells.iter().any(|&points| points > LIMITS[0]) {
        Error::input(format!(
            "the grid would be {cells:?}, above the limit of 2^26 along an axis or 2^40 in all"
        ))
        .with_remedy("use fewer cells")
    } else {
        return Ok(());
    };
    Err(error.at("poisson.cells"))
}

/// The cells of a source's grid. Formats that always have three axes pad fewer with axes of one point.
fn cells_of(volume: &Volume, settings: &Poisson) -> Vec<usize> {
    let mut cells = Vec::from_iter(volume.values.shape().iter().rev().copied());
    let spacing = if let Some(Spacing::Each(each)) = &settings.spacing { Some(each) } else { None };
    let stated = settings.size.as_ref().or(settings.origin.as_ref()).or(spacing).map_or(1, Vec::len);
    while volume.placement.is_some() && cells.len() > stated && cells.pop_if(|points| *points == 1).is_some()
    {
    }
    cells
}

/// The problem, and what was assumed of its grid.
pub fn resolve(settings: &Poisson, files: &Files, charges: &[Charge]) -> Result<(Problem, Vec<Assumption>)> {
    let source = settings.source.as_ref().and_then(|source| files.grid(source)).map(|(volume, _)| volume);
    let centering = settings.centering.unwrap_or_default();
    let cells = settings.cells.clone().or(source.map(|volume| cells_of(volume, settings)));
    cells.as_deref().map(check_cells).transpose()?;
    let listed = settings
        .charges
        .as_ref()
        .and_then(|charges| Some(charges.points.as_ref()?.first()?.len().max(2) - 1));
    let dimensions = (cells.as_ref().map(Vec::len).or(settings.size.as_ref().map(Vec::len)))
        .or(files.charges.as_ref().map(|file| file.dimensions).or(listed))
        .map_or(3, |dimensions| dimensions.clamp(1, 3));
    let (mut given, ends) =
        (Given::new(settings, cells, dimensions)?, faces::ends(&settings.boundary, dimensions)?);

    let padding = positive("charges.padding", settings.charges.as_ref().and_then(|charges| charges.padding))?;
    let placement = source.and_then(|volume| volume.placement);
    let lattice = files
        .charges
        .as_ref()
        .and_then(|file| file.bounds.zip(file.periodic))
        .filter(|_| placement.is_none());
    let periods = [0, 1, 2].map(|axis| {
        let ([corner, size], periodic) = lattice?;
        (periodic[axis] && ends[axis] == Ends::Periodic).then_some([corner[axis], size[axis]])
    });
    let middle = padding.map(|padding| given.enclose(charges, padding, periods)).transpose()?;
    // The axes whose length is the lattice's, to which the spacing gives way.
    let mut is_fixed = periods.map(|period| period.is_some() && middle.is_some());
    if let Some(([corner, size], _)) = lattice
        && given.size.is_none()
        && (given.spacing.is_none() || given.cells.is_none())
    {
        (given.size, given.origin, is_fixed) = (Some(size), given.origin.or(Some(corner)), [true; 3]);
        for axis in (0..3).filter(|&axis| ends[axis] == Ends::Open && settings.origin.is_none()) {
            given.make_room(charges, axis, open_margin(settings.charges.as_ref(), centering));
        }
    }
    // The points of an axis beyond its intervals.
    let extra = |axis: usize| 2 - Axis { points: 2, spacing: 1.0, ends: ends[axis] }.intervals(centering);
    let cells = match (given.cells.clone(), given.size.zip(given.spacing)) {
        (Some(cells), _) => cells,
        (None, Some((size, spacing))) => {
            let fitted = |axis: usize| {
                let intervals = (size[axis] / spacing[axis]).min(1e15);
                extra(axis)
                    + if is_fixed[axis] {
                        (intervals * (1.0 - 1e-9)).ceil() as usize
                    } else if middle.is_some() {
                        next_smooth(intervals.ceil() as usize)
                    } else {
                        intervals.round() as usize
                    }
            };
            (0..dimensions).map(fitted).collect()
        }
        (None, None) if given.size.is_some() => {
            return Err(Error::input("is missing, and nothing else tells how fine the grid is")
                .at("poisson.spacing")
                .with_remedy("give spacing or cells"));
        }
        (None, None) => {
            return Err(Error::input("nothing tells the size of the grid")
                .at("poisson.cells")
                .with_remedy("give cells, a source from a file, or spacing with size or charges.padding"));
        }
    };
    check_cells(&cells)?;

    let mut axes = [Axis::ABSENT; 3];
    for (axis, &points) in cells.iter().enumerate() {
        let stated = given.spacing.map(|spacing| spacing[axis]).filter(|_| !is_fixed[axis]);
        let size = given.size.map(|size| size[axis]).filter(|_| middle.is_none() || stated.is_none());
        let spacing = spacing([size, stated], placement, axis, points - extra(axis))?;
        axes[axis] = Axis { points, ends: ends[axis], spacing };
        if points == extra(axis) && ends[axis] != Ends::Open {
            return Err(Error::input(format!(
                "the one node along {} cannot lie on two walls",
                AXIS_NAMES[axis]
            ))
            .at("poisson.cells")
            .with_remedy("give at least 2, or use cell centering"));
        }
    }
    let corner = |axis: usize| match (given.origin, middle, placement) {
        _ if axis >= dimensions => 0.0,
        (Some(origin), ..) => origin[axis],
        (_, Some(middle), _) => middle[axis] - axes[axis].length(centering) / 2.0,
        (.., Some(placement)) => placement.first[axis] - centering.offset() * axes[axis].spacing,
        _ => 0.0,
    };
    let problem = Problem {
        axes,
        dimensions,
        origin: [0, 1, 2].map(corner),
        centering,
        kernel: settings.kernel,
        permittivity: positive("permittivity", settings.permittivity)?.unwrap_or(1.0),
        screening: positive("screening_length", settings.screening_length)?
            .map_or(0.0, |length| length.powi(-2)),
    };
    // Below this, the screening is lost in `f32`.
    if settings.screening_length.is_some() && problem.screening * problem.unit().powi(2) < 1e-30 {
        return Err(Error::input("is more than 10^15 cells, and screens nothing")
            .at("poisson.screening_length")
            .with_remedy("leave it out"));
    }
    let mut assumptions = assumptions(&problem, &given, [placement.is_some(), middle.is_some()]);
    let is_unplaced = settings.centering.is_none() && given.size.is_none() && given.origin.is_none();
    if let Some(volume) = source.filter(|volume| is_unplaced && placement.is_some() && !volume.is_on_cells) {
        assumptions.extend(walls_beside_points(&problem, volume)?);
    }
    Ok((problem, assumptions))
}

/// A file of points does not say whether walls pass through its outermost ones, or half a spacing beyond. Where
/// those carry charge, even the total depends on that, and the case must say.
fn walls_beside_points(problem: &Problem, source: &Volume) -> Result<Option<Assumption>> {
    let walled = Vec::from_iter((0..3).filter(|&axis| matches!(problem.axes[axis].ends, Ends::Walls(_))));
    if walled.is_empty() {
        return Ok(None);
    }
    let (points, mut largest) = (problem.axes.map(|axis| axis.points), [0.0_f64; 2]);
    for index in 0..source.values.len() {
        let point = [index % points[0], index / points[0] % points[1], index / points[0] / points[1]];
        let is_outermost = walled.iter().any(|&axis| point[axis] == 0 || point[axis] + 1 == points[axis]);
        let largest = &mut largest[usize::from(is_outermost)];
        *largest = largest.max(source.values.get(index).abs());
    }
    if largest[1] > 1e-3 * largest[0] {
        return Err(Error::input(
            "is missing, and the source's file has charge on its outermost points, beside the walls",
        )
        .at("poisson.centering")
        .with_remedy(
            "give \"node\" for walls through those points, or \"cell\" for walls half a spacing beyond",
        ));
    }
    Ok(Some(Assumption::new(
        "poisson.centering",
        "the walls lie half a spacing beyond the file's outermost points",
    )))
}

/// What neither the case nor a source's placement nor the padding said of the grid.
fn assumptions(problem: &Problem, given: &Given, [is_placed, is_padded]: [bool; 2]) -> Vec<Assumption> {
    let each = |value: &dyn Fn(usize) -> f64, between: &str| {
        Vec::from_iter((0..problem.dimensions).map(|axis| significant(value(axis), 7))).join(between)
    };
    let (size, corner) = (
        each(&|axis| problem.axes[axis].length(problem.centering), " × "),
        each(&|axis| problem.origin[axis], ", "),
    );
    let is_changed = |stated: [f64; 3]| {
        (0..problem.dimensions).any(|axis| (stated[axis] / problem.axes[axis].spacing - 1.0).abs() > 1e-9)
    };
    let mut assumptions = Vec::new();
    if given.spacing.is_some_and(is_changed) {
        let spacing = each(&|axis| problem.axes[axis].spacing, " × ");
        let message =
            format!("the spacing is {spacing}, so that whole cells fill the lattice of the charges' file");
        assumptions.push(Assumption::new("poisson.cells", message));
    }
    if given.size.is_none() && given.spacing.is_none() && !is_placed {
        assumptions
            .push(Assumption::new("poisson.spacing", format!("the spacing is 1, so the box is {size}")));
    }
    if is_padded {
        let message = format!("the box around the charges is {size}, with its corner at {corner}");
        assumptions.push(Assumption::new("poisson.size", message));
    } else if given.origin.is_none() && !is_placed {
        assumptions.push(Assumption::new("poisson.origin", format!("the box has its corner at {corner}")));
    }
    assumptions
}

fn spacing(
    [size, stated]: [Option<f64>; 2],
    placement: Option<Placement>,
    axis: usize,
    intervals: usize,
) -> Result<f64> {
    let name = AXIS_NAMES[axis];
    let Some(size) = size else {
        return Ok(stated.or(placement.map(|placement| placement.spacing()[axis])).unwrap_or(1.0));
    };
    let spacing = size / intervals.max(1) as f64;
    match stated {
        Some(stated) if (stated / spacing - 1.0).abs() > 1e-9 => Err(Error::input(format!(
            "{intervals} steps of {stated:?} do not make the size {size:?} along {name}"
        ))
        .at("poisson.spacing")
        .with_remedy("give cells and one of size and spacing")),
        _ => Ok(spacing),
    }
}
