//! The snapshots of particles: one file in `fields/`, which OVITO opens as a time series.

use crate::case::TrajectoryFormat;
use pentad_core::particles::{Configuration, Span};
use pentad_core::solver::Precision;
use pentad_core::{Result, Warning};
use pentad_io::atomic;
use pentad_io::particles::{Format, Trajectory};
use std::path::{Path, PathBuf};

pub const FORMATS: [TrajectoryFormat; 3] =
    [TrajectoryFormat::Gsd, TrajectoryFormat::Dump, TrajectoryFormat::Xyz];

fn file_format(format: TrajectoryFormat) -> Format {
    match format {
        TrajectoryFormat::Gsd => Format::Gsd,
        TrajectoryFormat::Dump => Format::Dump,
        TrajectoryFormat::Xyz => Format::Xyz,
    }
}

pub fn file_name(format: TrajectoryFormat) -> String {
    format!("trajectory.{}", file_format(format).extension())
}

/// Removes the frames after step `last`. A file that does not begin with a frame as Pentad writes it is set aside.
pub fn cut_back(folder: &Path, format: TrajectoryFormat, last: Option<u64>) -> Result<Option<Warning>> {
    let path = folder.join(file_name(format));
    let has_frames = |last| Trajectory::resume(&path, file_format(format), last).map(|file| file.is_some());
    if last.map_or(Ok(false), has_frames)? || !path.exists() {
        return Ok(None);
    }
    if path.metadata().is_ok_and(|file| file.len() == 0) || has_frames(u64::MAX)? {
        return atomic::remove(&path).map(|()| None);
    }
    let message =
        format!("a trajectory that cannot be continued is now {}", atomic::set_aside(&path)?.display());
    Ok(Some(Warning::new("output.fields_every", message)))
}

/// A trajectory that is opened by its first frame.
pub struct Frames {
    folder: PathBuf,
    format: TrajectoryFormat,
    file: Option<Trajectory>,
}

impl Frames {
    /// Goes on with what [`cut_back`] has left.
    pub fn new(folder: PathBuf, format: TrajectoryFormat) -> Self {
        Self { folder, format, file: None }
    }

    pub fn push(&mut self, piece: &Configuration, span: Span) -> Result<()> {
        if let Some(file) = &mut self.file {
            return file.push_piece(piece, span);
        }
        atomic::create_folder(&self.folder)?;
        let (path, format) = (self.folder.join(file_name(self.format)), file_format(self.format));
        let file = match Trajectory::resume(&path, format, u64::MAX)? {
            Some(file) => file,
            None => Trajectory::create(&path, format, Precision::F32)?,
        };
        self.file.insert(file).push_piece(piece, span)
    }

    pub fn sync(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), Trajectory::sync)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use pentad_core::particles::Bounds;

    #[test]
    fn resuming_cuts_back_every_format_and_replacing_removes_them() {
        let out = tempfile::tempdir().unwrap();
        let folder = out.path().join("fields");
        let write = |format, steps: &[u64]| {
            let mut frames = Frames::new(folder.clone(), format);
            let mut all = Configuration {
                dimensions: 3,
                bounds: Some(Bounds { low: [0.0; 3], high: [4.0; 3], periodic: [true; 3] }),
                type_names: vec!["1".into()],
                ids: vec![1],
                types: vec![0],
                positions: vec![[1.0; 3]],
                ..Configuration::default()
            };
            for &step in steps {
                all.step = step;
                frames.push(&all, all.span()).unwrap();
            }
        };
        let path = |format| folder.join(file_name(format));
        let cut =
            |last| FORMATS.iter().filter_map(|&format| cut_back(&folder, format, last).unwrap()).count();
        let steps = |format| -> Vec<_> {
            let frames = pentad_io::particles::frames(&path(format)).unwrap();
            frames.map(|frame| frame.unwrap().configuration.step).collect()
        };
        write(TrajectoryFormat::Gsd, &[0, 10, 20]);
        write(TrajectoryFormat::Dump, &[0, 20]);
        write(TrajectoryFormat::Xyz, &[20]);
        assert_eq!(cut(Some(10)), 0);
        write(TrajectoryFormat::Gsd, &[15]);
        assert_eq!((steps(TrajectoryFormat::Gsd), steps(TrajectoryFormat::Dump)), (vec![0, 10, 15], vec![0]));
        assert!(!path(TrajectoryFormat::Xyz).exists());

        std::fs::write(path(TrajectoryFormat::Xyz), "1\nmine\nAr 0 0 0\n").unwrap();
        assert_eq!(cut(None), 1);
        assert_eq!(atomic::names_in(&folder).unwrap(), ["trajectory.1.xyz"]);
    }
}
