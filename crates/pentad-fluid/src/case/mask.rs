//! Bodies of whole cells, from an array, a picture or a scan.

use super::body_shape::BodyShape;
use super::frame::Frame;
use super::quantity::Resolver;
use super::segmentation;
use crate::settings;
use pentad_core::report::Notices;
use pentad_core::shape::{Cuboid, Shape, Space};
use pentad_core::{Assumption, Error, Result};
use pentad_io::array::Array;
use pentad_io::scan;
use pentad_io::value::ArraySource;

/// Whole cells: those that are not zero in an array, or dark in a picture.
#[derive(Debug)]
pub struct Mask {
    /// A value for each voxel of the sample.
    array: Array,
    /// Whether the other cells are the solid ones.
    invert: bool,
    /// The voxels along each axis. Any cells beyond them are their mirror image.
    voxels: [usize; 3],
    cells: [usize; 3],
}

/// The grid of the sample, which is half the domain along each mirrored axis.
fn sample_frame(key: &str, settings: &settings::Scan, frame: Frame) -> Result<Frame> {
    let mut sample = frame;
    for (place, &name) in settings.mirror.iter().enumerate() {
        let refuse = |fault: &str, remedy: &str| {
            let message = format!("has {}, {fault}", format!("{name:?}").to_lowercase());
            Err(Error::input(message).at(format!("{key}.mirror")).with_remedy(remedy))
        };
        match frame.lattice.axes().get(name as usize) {
            None => return refuse("but the fluid has two dimensions", "give \"x\", \"y\" or both"),
            Some(_) if settings.mirror[..place].contains(&name) => {
                return refuse("twice", "give each axis once");
            }
            Some(&axis) if frame.cells[axis] % 2 == 1 => {
                return refuse(
                    &format!("but the {} cells along it are an odd number", frame.cells[axis]),
                    "give twice as many cells as the sample has voxels along a mirrored axis",
                );
            }
            Some(&axis) => sample.cells[axis] /= 2,
        }
    }
    Ok(sample)
}

/// Fails unless a stack of images has the sample's voxels.
fn require_fit(stack: &Array, settings: &settings::Scan, sample: &Frame) -> Result<()> {
    let sides = Vec::from_iter(stack.shape().iter().rev().copied());
    if sides == sample.lattice.on_case_axes(sample.cells, 1) {
        return Ok(());
    }
    let mut cells = sides.clone();
    settings.mirror.iter().for_each(|&axis| cells[axis as usize] *= 2);
    let remedy = match sample.lattice.dimensions() {
        2 if sides[2] > 1 => format!("give lattice = \"D3Q19\" and cells = {cells:?}, or name one image"),
        dimensions => format!("give cells = {:?}", &cells[..dimensions]),
    };
    let message =
        format!("has {} × {} × {} voxels, which do not fit fluid.cells", sides[0], sides[1], sides[2]);
    Err(Error::input(message).with_remedy(remedy))
}

/// The sample's values, and whether they are a scan's, in which 0 need not be a pore.
fn read(key: &str, settings: &settings::Scan, resolver: Resolver<'_>) -> Result<(Array, bool)> {
    let at_file = |error: Error| error.at(key);
    let source = settings.file.clone().with_name(settings.array.clone()).map_err(at_file)?;
    let (sample, folder) = (&resolver.frame, resolver.folder);
    let path = if let ArraySource::Path(path) = &source { Some(folder.join(path)) } else { None };
    let has_rule = settings.threshold.is_some() || settings.label.is_some();
    let is_images =
        path.as_ref().is_some_and(|path| scan::is_stack(path) || has_rule && scan::is_picture(path));
    if let Some(voxel) = settings.raw {
        if is_images || matches!(source, ArraySource::Array(_)) {
            return Err(at_file(Error::input("is not a file of raw voxels").with_remedy("leave out `raw`")));
        }
        let shape = Vec::from_iter(sample.lattice.project(sample.cells).rev());
        return Ok((source.open_raw(folder, voxel, &shape).map_err(at_file)?, true));
    }
    if is_images {
        let stack = source.open_images(folder).map_err(at_file)?;
        require_fit(&stack, settings, sample).map_err(at_file)?;
        return Ok((stack, true));
    }
    let is_raw = path.is_some_and(|path| {
        path.is_file() && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("raw"))
    });
    let (array, _) = resolver.array(key, &source, None).map_err(|error| match error.remedy() {
        _ if is_raw => at_file(Error::input("holds raw voxels, whose type the file does not tell"))
            .with_remedy("give it, as in scan = { file = …, raw = \"u8\" }"),
        Some(remedy) if !settings.mirror.is_empty() => {
            let remedy = format!("{remedy}; along a mirrored axis the sample fills half of fluid.cells");
            error.with_remedy(remedy)
        }
        _ => error,
    })?;
    Ok((array, false))
}

impl Mask {
    /// The mask of a setting, with what there is to say of it.
    pub fn new(key: &str, settings: &settings::Scan, resolver: Resolver<'_>) -> Result<(Self, Notices)> {
        let (sample, file_key) = (sample_frame(key, settings, resolver.frame)?, format!("{key}.file"));
        let (mut array, is_scan) = read(&file_key, settings, Resolver { frame: sample, ..resolver })?;
        let mut notices = Notices::default();
        let is_segmented = is_scan || settings.threshold.is_some() || settings.label.is_some();
        if is_segmented {
            let assumption;
            (array, assumption) = segmentation::solid_voxels(key, settings, &array)?;
            notices.assumptions.extend(assumption);
        } else if array.is_picture() {
            if (0..array.len()).all(|index| array.get(index) > 0.5) {
                return Err(Error::input("is dark all over, as a segmented scan with the values 0 and 1 is")
                    .at(file_key)
                    .with_remedy("give the solid's value, as in scan = { file = …, label = 1 }"));
            }
            let solid = if settings.invert { "light" } else { "dark" };
            notices.assumptions.push(Assumption::new(&file_key, format!("the {solid} pixels are solid")));
        }
        let invert = settings.invert && !is_segmented;
        Ok((Self { array, invert, voxels: sample.cells, cells: resolver.frame.cells }, notices))
    }

    /// Its settings as a checkpoint records them: with the content in place of the file. A scan's content is its solid voxels.
    pub fn recorded(&self, settings: &settings::Scan) -> settings::Scan {
        let mut mirror = settings.mirror.clone();
        mirror.sort();
        settings::Scan::new(self.array.clone()).invert(self.invert).mirror(mirror)
    }
}

impl Shape for Mask {
    fn contains(&self, _: &Space, position: [f64; 3]) -> bool {
        let [x, y, z] = [0, 1, 2].map(|a| {
            let cell = (position[a].round() as usize).min(self.cells[a] - 1);
            if cell < self.voxels[a] { cell } else { self.cells[a] - 1 - cell }
        });
        let value = self.array.get((z * self.voxels[1] + y) * self.voxels[0] + x);
        self.invert != if self.array.is_picture() { value > 0.5 } else { value != 0.0 }
    }

    fn bounds(&self) -> Option<Cuboid> {
        None
    }
}

impl BodyShape for Mask {
    fn is_smooth(&self) -> bool {
        false
    }

    fn as_mask(&self) -> Option<&Mask> {
        Some(self)
    }

    fn between_cells(&self, _: usize, _: usize) -> Vec<f64> {
        Vec::new()
    }
}
