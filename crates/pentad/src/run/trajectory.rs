//! The snapshots of particles: one file in `fields/`, which OVITO opens as a time series.

use crate::case::TrajectoryFormat;
use pentad_core::particles::{Configuration, Span};
use pentad_core::solver::Precision;
use pentad_core::{Result, Warning};
use pentad_io::atomic;
use pentad_io::particles::{Format, Trajectory};
use std::path::{Path, PathBuf};

const FORMATS: [Format; 3] = [Format::Gsd, Format::Dump, Format::Xyz];

fn path(folder: &Path, format: Format) -> PathBuf {
    folder.join(format!("trajectory.{}", format.extension()))
}

/// Saves from [`cut_back`] the files that do not begin with a frame as Pentad writes it.
pub fn set_aside_unreadable(folder: &Path, last: Option<u64>) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for (format, path) in FORMATS.map(|format| (format, path(folder, format))) {
        let has_frames = |last| Trajectory::resume(&path, format, last).map(|file| file.is_some());
        if path.metadata().is_ok_and(|file| file.len() > 0)
            && !last.map_or(Ok(false), has_frames)?
            && !has_frames(u64::MAX)?
        {
            let aside = atomic::set_aside(&path)?;
            let message = format!("a trajectory that cannot be continued is now {}", aside.display());
            warnings.push(Warning::new("output.fields_every", message));
        }
    }
    Ok(warnings)
}

/// Removes the frames after step `last`. That goes for every format, since a resumed run may choose another.
pub fn cut_back(folder: &Path, last: Option<u64>) -> Result<()> {
    for format in FORMATS {
        let path = path(folder, format);
        if last.map_or(Ok(None), |last| Trajectory::resume(&path, format, last))?.is_none() && path.exists() {
            atomic::remove(&path)?;
        }
    }
    Ok(())
}

/// A trajectory that is opened by its first frame.
pub struct Frames {
    folder: PathBuf,
    format: Format,
    file: Option<Trajectory>,
}

impl Frames {
    /// Goes on with what [`cut_back`] has left.
    pub fn new(folder: PathBuf, format: TrajectoryFormat) -> Self {
        let format = match format {
            TrajectoryFormat::Gsd => Format::Gsd,
            TrajectoryFormat::Dump => Format::Dump,
            TrajectoryFormat::Xyz => Format::Xyz,
        };
        Self { folder, format, file: None }
    }

    pub fn push(&mut self, piece: &Configuration, span: Span) -> Result<()> {
        if let Some(file) = &mut self.file {
            return file.push_piece(piece, span);
        }
        atomic::create_folder(&self.folder)?;
        let path = path(&self.folder, self.format);
        let file = match Trajectory::resume(&path, self.format, u64::MAX)? {
            Some(file) => file,
            None => Trajectory::create(&path, self.format, Precision::F32)?,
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
        let steps = |format| -> Vec<_> {
            let frames = pentad_io::particles::frames(&path(&folder, format)).unwrap();
            frames.map(|frame| frame.unwrap().configuration.step).collect()
        };
        write(TrajectoryFormat::Gsd, &[0, 10, 20]);
        write(TrajectoryFormat::Dump, &[0, 20]);
        write(TrajectoryFormat::Xyz, &[20]);
        cut_back(&folder, Some(10)).unwrap();
        write(TrajectoryFormat::Gsd, &[15]);
        assert_eq!((steps(Format::Gsd), steps(Format::Dump)), (vec![0, 10, 15], vec![0]));
        assert!(!path(&folder, Format::Xyz).exists());

        std::fs::write(path(&folder, Format::Xyz), "1\nmine\nAr 0 0 0\n").unwrap();
        assert_eq!(set_aside_unreadable(&folder, Some(10)).unwrap().len(), 1);
        std::fs::remove_file(folder.join("trajectory.1.xyz")).unwrap();

        super::super::snapshots::cut_back(&folder, None).unwrap();
        assert!(!folder.exists());
    }
}
