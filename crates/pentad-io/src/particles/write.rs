//! Writes frames: to a file that appears once it is whole, or to a trajectory that grows.

use super::check::check_piece;
use super::types::{are_numbered, as_words};
use super::{Coefficients, Format, Frame, csv, data, dump, gsd, physical_units, xyz};
use crate::atomic::{self, Draft};
use pentad_core::particles::{Configuration, Span};
use pentad_core::solver::Precision;
use pentad_core::{Error, Result};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// A file that grows by a frame at a time, and that other programs can read meanwhile.
pub struct Trajectory {
    file: File,
    path: PathBuf,
    format: Format,
    gsd: gsd::Appender,
    /// The frame that is not whole yet: where it starts in the file, and the place of its next piece.
    unfinished: Option<(u64, Span)>,
}

impl Trajectory {
    fn new(file: File, path: &Path, format: Format, gsd: gsd::Appender) -> Self {
        Self { file, path: path.into(), format, gsd, unfinished: None }
    }

    /// Starts a file, in place of any that is there. The precision is that of GSD; text keeps every digit.
    pub fn create(path: &Path, format: Format, precision: Precision) -> Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(true).open(path);
        let file = file.map_err(|cause| Error::file("write", path, &cause))?;
        atomic::sync_name(path);
        Ok(Self::new(file, path, format, gsd::Appender::new(precision)))
    }

    /// Goes on with a trajectory that Pentad wrote, after its frames up to step `last`, and drops the others.
    ///
    /// Returns `None`, and changes nothing, if the file is missing or has no such frame.
    pub fn resume(path: &Path, format: Format, last: u64) -> Result<Option<Self>> {
        let resume = || {
            let file = File::options().read(true).write(true).open(path)?;
            let gsd = match format {
                Format::Gsd => gsd::cut_back(&file, path, last)?,
                _ => cut_text_back(&file, format, last)?.then(|| gsd::Appender::new(Precision::F64)),
            };
            io::Result::Ok(gsd.map(|gsd| Self::new(file, path, format, gsd)))
        };
        match resume() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            trajectory => trajectory.map_err(|cause| Error::file("go on with", path, &cause)),
        }
    }

    /// Adds a frame.
    pub fn push(&mut self, configuration: &Configuration) -> Result<()> {
        self.push_piece(configuration, configuration.span())
    }

    /// Adds the next piece of a frame. A frame that lacks pieces when the trajectory is dropped is removed.
    pub fn push_piece(&mut self, piece: &Configuration, span: Span) -> Result<()> {
        self.write(piece, span, (&[], &[]))
    }

    /// Waits until all frames are on the disk.
    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().map_err(|cause| Error::file("write", &self.path, &cause))
    }

    fn write(
        &mut self,
        all: &Configuration,
        span: Span,
        force_field: (&[Coefficients], &[String]),
    ) -> Result<()> {
        check_piece(all, span.total)?;
        let failure = |cause| Error::file("write", &self.path, &cause);
        let (start, expected) = match self.unfinished {
            Some(unfinished) => unfinished,
            None => (self.file.stream_position().map_err(failure)?, Span { before: 0, ..span }),
        };
        let next = Span { before: span.before + all.len(), ..span };
        if span != expected || next.before > span.total || !self.format.has_frames() && span != all.span() {
            return Err(Error::failure(format!(
                "{} cannot take {} particles at {span:?}",
                self.path.display(),
                all.len()
            )));
        }
        let mut out = BufWriter::with_capacity(1 << 18, &self.file);
        let written = match (self.format, &all.bounds) {
            (Format::Xyz, _) => xyz::write(&mut out, all, span),
            (Format::Csv, _) => csv::write(&mut out, all),
            (Format::Data, _) if all.ids[0] == 0 => {
                return Err(Error::input("a particle has the id 0, which LAMMPS refuses")
                    .with_remedy("count ids from 1"));
            }
            (Format::Data, Some(bounds)) => data::write(&mut out, all, bounds, force_field),
            (Format::Dump, Some(bounds)) => dump::write(&mut out, all, span, bounds),
            (Format::Gsd, Some(bounds)) => self.gsd.push(&self.file, all, span, bounds),
            (format, None) => {
                return Err(
                    Error::input(format!("{format} needs a box")).with_remedy("give one, or write XYZ")
                );
            }
        };
        let written = written.and_then(|()| out.flush()).map_err(failure);
        self.unfinished = (written.is_err() || next.before < span.total).then_some((start, next));
        written
    }
}

impl Drop for Trajectory {
    fn drop(&mut self) {
        // Readers of GSD go by its index, which lists whole frames only.
        if let Some((start, _)) = self.unfinished.filter(|_| self.format != Format::Gsd) {
            let _ = self.file.set_len(start);
        }
    }
}

/// Drops all after the whole frames up to step `last`, if there are any, and goes to the new end.
fn cut_text_back(mut file: &File, format: Format, last: u64) -> io::Result<bool> {
    let (head_lines, step_and_count): (_, fn(&[&str]) -> _) = match format {
        Format::Dump => (dump::HEAD_LINES, dump::step_and_count),
        _ => (xyz::HEAD_LINES, xyz::step_and_count),
    };
    let (mut reader, mut kept) = (BufReader::with_capacity(1 << 18, file), 0);
    'frames: loop {
        let mut lines = Vec::new();
        (0..head_lines).try_for_each(|_| reader.read_until(b'\n', &mut lines).map(drop))?;
        let head = String::from_utf8_lossy(&lines);
        let found = step_and_count(&head.lines().collect::<Vec<_>>());
        let Some((_, count)) = found.filter(|&(step, _)| step <= last) else { break };
        for _ in 0..count {
            lines.clear();
            reader.read_until(b'\n', &mut lines)?;
            if !lines.ends_with(b"\n") {
                break 'frames;
            }
        }
        kept = reader.stream_position()?;
    }
    if kept > 0 {
        file.set_len(kept)?;
        file.seek(SeekFrom::End(0))?;
    }
    Ok(kept > 0)
}

/// Frames on their way to a file, which appears once it is whole.
pub struct Writer {
    draft: Draft,
    frames: Trajectory,
    is_empty: bool,
    losses: Vec<&'static str>,
}

impl Writer {
    /// Starts a file. The precision is that of GSD; text keeps every digit.
    pub fn create(path: &Path, format: Format, precision: Precision) -> Result<Self> {
        let mut draft = Draft::create(path)?;
        let frames = Trajectory::new(draft.handle()?, path, format, gsd::Appender::new(precision));
        Ok(Self { draft, frames, is_empty: true, losses: Vec::new() })
    }

    /// Adds a frame.
    pub fn push(&mut self, frame: &Frame) -> Result<()> {
        self.write(&frame.configuration, &frame.coefficients, &frame.notes)
    }

    /// Puts the file in its place, and tells what its format cannot hold, such as "bonds".
    pub fn finish(self) -> Result<Vec<String>> {
        drop(self.frames);
        self.draft.commit()?;
        Ok(self.losses.into_iter().map(Into::into).collect())
    }

    fn write(&mut self, all: &Configuration, coefficients: &[Coefficients], notes: &[String]) -> Result<()> {
        use Format::{Csv, Data, Gsd};
        let format = self.frames.format;
        if !std::mem::take(&mut self.is_empty) && !format.has_frames() {
            return Err(Error::input(format!("{format} holds one frame")).with_remedy("choose one"));
        }
        self.frames.write(all, all.span(), (coefficients, notes))?;

        let mut names = [&all.type_names, &all.bonds.type_names, &all.angles.type_names].into_iter();
        let loses_names = match format {
            Gsd => false,
            Data => names.any(|names| !are_numbered(names) && data::labels(names).as_ref() != Some(names)),
            _ => as_words(&all.type_names) != all.type_names,
        };
        let has_groups = matches!(format, Data | Gsd);
        let mut reals = all.positions.iter().chain(&all.velocities).flatten().chain(&all.masses);
        let rounds = format == Gsd && self.frames.gsd.precision() == Precision::F32;
        let losses = [
            ("bonds", !has_groups && !all.bonds.members.is_empty()),
            ("angles", !has_groups && !all.angles.members.is_empty()),
            ("coefficients", format != Data && !coefficients.is_empty()),
            ("the units", format == Csv && physical_units(all).is_some()),
            ("the box", format == Csv && all.bounds.is_some()),
            ("the step", format == Csv && all.step > 0),
            ("the types' names as they are spelt", loses_names),
            (
                "digits beyond single precision",
                rounds && reals.any(|&value| f64::from(value as f32) != value),
            ),
        ];
        for (loss, _) in losses.into_iter().filter(|&(_, is_lost)| is_lost) {
            if !self.losses.contains(&loss) {
                self.losses.push(loss);
            }
        }
        Ok(())
    }
}
