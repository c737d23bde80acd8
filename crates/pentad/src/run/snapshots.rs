//! The snapshots of `fields/`, which a thread writes while the stepping goes on.

use super::trajectory::Frames;
use crate::simulation::Simulation;
use pentad_core::array::ArrayInfo;
use pentad_core::communicator::Communicator;
use pentad_core::particles::{Configuration, Span};
use pentad_core::solver::{Contents, Mesh, SnapshotKind};
use pentad_core::{Error, ErrorKind, Result};
use pentad_io::atomic::{self, DRAFT_SUFFIX, Draft};
use pentad_io::vtk::{self, ImageWriter};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

pub const INDEX: &str = "fields.pvd";

/// The size of the chunks in which fields travel to the thread.
const CHUNK_BYTES: usize = 1 << 20;

/// The most memory that waiting chunks take. When the disk lags by more, the stepping waits for it.
const QUEUE_BYTES: u64 = 1 << 30;

/// The most pieces of particles that wait, which hold two million of them.
const QUEUE_PIECES: usize = 128;

pub fn file_name(step: u64) -> String {
    format!("step_{step:09}.vti")
}

fn step_of(name: &str) -> Option<u64> {
    let step = name.strip_prefix("step_")?.strip_suffix(".vti")?.parse().ok()?;
    (file_name(step) == name).then_some(step)
}

/// The images in a folder.
pub fn images(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(atomic::names_in(folder)?
        .iter()
        .filter(|name| step_of(name).is_some())
        .map(|name| folder.join(name))
        .collect())
}

/// Removes the images after step `last`, and returns the steps of those that stay.
pub fn cut_back(folder: &Path, last: Option<u64>) -> Result<Vec<u64>> {
    let mut kept = Vec::new();
    for name in atomic::names_in(folder)? {
        let name = name.strip_suffix(DRAFT_SUFFIX).unwrap_or(&name);
        match step_of(name) {
            Some(step) if Some(step) <= last && folder.join(name).exists() => kept.push(step),
            Some(_) => atomic::remove(&folder.join(name))?,
            None => {}
        }
    }
    if kept.is_empty() {
        atomic::remove(&folder.join(INDEX))?;
        // This fails, as it should, if a trajectory or the user's files are there.
        let _ = std::fs::remove_dir(folder);
    }
    kept.sort_unstable();
    kept.dedup();
    Ok(kept)
}

/// Starts the image of a step and its time.
pub fn begin(
    folder: &Path,
    ranks: &Communicator,
    mesh: Option<&Mesh>,
    fields: &[ArrayInfo],
    (step, time): (u64, f64),
) -> Result<ImageWriter> {
    let mesh = mesh.ok_or_else(|| Error::failure("the solver's fields lie on no mesh"))?;
    if ranks.is_root() && !folder.is_dir() {
        atomic::create_folder(folder)?;
    }
    ImageWriter::create(Draft::shared(&folder.join(file_name(step)), ranks)?, mesh, fields, time)
}

enum Message {
    /// A snapshot of this step starts.
    Begin(u64),
    Chunk(Chunk),
    End,
    /// The ranks have written the image of this step themselves.
    Written(u64),
    /// A piece of a snapshot of particles.
    Particles(Box<Configuration>, Span),
    /// Asks for an answer once all that came before is on the disk.
    Sync(SyncSender<()>),
}

/// Consecutive elements of the field with this number.
struct Chunk {
    field: usize,
    offset: u64,
    bytes: Vec<u8>,
}

/// The stepping thread's end of the queue.
pub struct Snapshots {
    folder: PathBuf,
    kind: Option<SnapshotKind>,
    queue: Option<SyncSender<Message>>,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Snapshots {
    /// Goes on with the time series in `folder` after its snapshot of step `last`, or starts one.
    pub fn open(folder: PathBuf, simulation: &Simulation, last: Option<u64>) -> Result<Self> {
        let Contents { mesh, images, .. } = simulation.solver.contents();
        let writer = Writer {
            steps: if simulation.job.ranks.is_root() { cut_back(&folder, last)? } else { Vec::new() },
            frames: Frames::new(
                folder.clone(),
                simulation.job.settings.output.trajectory_format.unwrap_or_default(),
            ),
            folder: folder.clone(),
            mesh,
            fields: images,
            time_step: simulation.job.outline.time_step,
        };
        let room = QUEUE_BYTES.min(simulation.backend.free_memory()?.host / 4);
        let kind = simulation.job.outline.snapshots;
        let (queue, inbox) = sync_channel(match kind {
            Some(kind) if kind.has_particles() => QUEUE_PIECES,
            _ => (room as usize / CHUNK_BYTES).max(1),
        });
        let thread = std::thread::Builder::new().name("snapshots".into()).spawn(move || writer.serve(&inbox));
        let thread = thread.map_err(|cause| Error::failure(format!("cannot start a thread: {cause}")))?;
        Ok(Self { folder, kind, queue: Some(queue), thread: Some(thread) })
    }

    /// Copies the particles and the fields into the queue.
    pub fn take(&mut self, simulation: &mut Simulation) -> Result<()> {
        if self.kind.is_some_and(SnapshotKind::has_particles) {
            simulation
                .solver
                .particles(&mut |piece, span| self.send(Message::Particles(Box::new(piece), span)))?;
        }
        if !self.kind.is_some_and(SnapshotKind::has_images) {
            return Ok(());
        }
        if simulation.job.ranks.size() > 1 {
            return self.write_together(simulation);
        }
        let solver = &mut simulation.solver;
        self.send(Message::Begin(solver.step()))?;
        for (field, info) in solver.contents().images.iter().enumerate() {
            let width = info.element.bytes();
            let empty = |offset| Chunk { field, offset, bytes: Vec::new() };
            let mut chunk = empty(0);
            solver.read(&info.name, &mut |mut offset, piece| {
                for bytes in piece.bytes().chunks(CHUNK_BYTES) {
                    let follows = offset == chunk.offset + (chunk.bytes.len() / width) as u64;
                    if !follows || chunk.bytes.len() + bytes.len() > CHUNK_BYTES {
                        self.send(Message::Chunk(std::mem::replace(&mut chunk, empty(offset))))?;
                    }
                    if chunk.bytes.is_empty() {
                        chunk.bytes.reserve_exact(CHUNK_BYTES.min(info.bytes() as usize));
                    }
                    chunk.bytes.extend_from_slice(bytes);
                    offset += (bytes.len() / width) as u64;
                }
                Ok(())
            })?;
            self.send(Message::Chunk(chunk))?;
        }
        self.send(Message::End)
    }

    /// Lets each rank write its part of an image. That cannot be left to the threads, which do not talk.
    fn write_together(&mut self, simulation: &mut Simulation) -> Result<()> {
        let (step, time) = (simulation.steps(), simulation.time());
        let (ranks, solver) = (&simulation.job.ranks, &mut simulation.solver);
        let Contents { mesh, images: fields, .. } = solver.contents();
        let mut image = begin(&self.folder, ranks, mesh.as_ref(), &fields, (step, time))?;
        for (field, info) in fields.iter().enumerate() {
            solver.read(&info.name, &mut |offset, piece| image.write(field, offset, piece.bytes()))?;
        }
        image.finish()?;
        if ranks.is_root() { self.send(Message::Written(step)) } else { Ok(()) }
    }

    /// Waits until every snapshot so far, and the index, is on the disk.
    pub fn sync(&mut self) -> Result<()> {
        let (answer, answered) = sync_channel(1);
        self.send(Message::Sync(answer))?;
        answered.recv().map_err(|_| self.failure())
    }

    /// Fails if the thread has failed.
    pub fn check(&mut self) -> Result<()> {
        if self.thread.as_ref().is_none_or(JoinHandle::is_finished) { Err(self.failure()) } else { Ok(()) }
    }

    fn send(&mut self, message: Message) -> Result<()> {
        let sent = self.queue.as_ref().is_some_and(|queue| queue.send(message).is_ok());
        if sent { Ok(()) } else { Err(self.failure()) }
    }

    /// The error that ended the thread.
    fn failure(&mut self) -> Error {
        self.close().unwrap_or_else(|| Error::failure("the thread that writes snapshots has ended"))
    }

    fn close(&mut self) -> Option<Error> {
        self.queue = None;
        self.thread.take()?.join().ok()?.err()
    }
}

impl Drop for Snapshots {
    /// Lets the thread finish, so that a run which fails keeps the snapshots that lead up to the failure.
    fn drop(&mut self) {
        self.close();
    }
}

/// The writing thread's end of the queue.
struct Writer {
    folder: PathBuf,
    frames: Frames,
    mesh: Option<Mesh>,
    fields: Vec<ArrayInfo>,
    time_step: f64,
    steps: Vec<u64>,
}

impl Writer {
    fn serve(mut self, inbox: &Receiver<Message>) -> Result<()> {
        let mut image = None;
        let mut indexed = 0;
        loop {
            // The index is written whole, so it waits while there are snapshots to catch up with.
            let waiting = inbox.try_recv().ok();
            if matches!(waiting, None | Some(Message::Sync(_))) && indexed < self.steps.len() {
                let images = self.steps.iter().map(|&step| (self.time(step), file_name(step)));
                vtk::write_index(&self.folder.join(INDEX), images)?;
                indexed = self.steps.len();
            }
            match waiting.or_else(|| inbox.recv().ok()) {
                Some(Message::Begin(step)) => {
                    let (alone, moment) = (Communicator::default(), (step, self.time(step)));
                    image =
                        Some((step, begin(&self.folder, &alone, self.mesh.as_ref(), &self.fields, moment)?));
                }
                Some(Message::Written(step)) => self.steps.push(step),
                Some(Message::Chunk(Chunk { field, offset, bytes })) => {
                    if let Some((_, image)) = &mut image {
                        image.write(field, offset, &bytes)?;
                    }
                }
                Some(Message::End) => {
                    if let Some((step, image)) = image.take() {
                        image.finish()?;
                        self.steps.push(step);
                    }
                }
                Some(Message::Particles(piece, span)) => {
                    // Particles that cannot be written are the run's failure, not the input's.
                    self.frames.push(&piece, span).map_err(|error| error.with_kind(ErrorKind::Failure))?;
                }
                Some(Message::Sync(answer)) => {
                    self.frames.sync()?;
                    let _ = answer.send(());
                }
                None => return Ok(()),
            }
        }
    }

    fn time(&self, step: u64) -> f64 {
        step as f64 * self.time_step
    }
}
