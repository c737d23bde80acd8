//! The particles as the formats of other programs want them: gathered on rank 0, a piece at a time.

use super::ParticleSolver;
use super::arrays::PIECE;
use super::radial::Curves;
use crate::bonded::Family;
use crate::case::force_field::{self, ForceField};
use crate::case::{Start, along_chains};
use crate::space::{Space, axes};
use crate::store::Particle;
use crate::sums::energy;
use bytemuck::{Pod, Zeroable};
use pentad_core::particles::{Bounds, Configuration, PieceSink, Span};
use pentad_core::report::{Cell, Sheet};
use pentad_core::{Error, Result};
use pentad_io::particles::DataWriter;
use std::ops::Range;
use std::path::Path;

pub const LAST_STATE: &str = "particles.data";
pub const RADIAL_DISTRIBUTION: &str = "radial_distribution.csv";

/// What a snapshot holds of a particle.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SnapshotParticle {
    position: [f64; 3],
    velocity: [f64; 3],
    image: [i32; 3],
    id: u32,
}

impl SnapshotParticle {
    fn new(mut particle: Particle, velocity: [f64; 3], start: &Start, space: &Space, scale: f64) -> Self {
        particle.reset_reference_and_wrap(space, scale);
        let position = axes(|axis| start.origin[axis] + scale * particle.position[axis]);
        Self { position, velocity, image: particle.unwrapped_path.image, id: particle.id }
    }
}

/// Adds particles to a configuration, a column at a time.
fn append(all: &mut Configuration, piece: &[SnapshotParticle], start: &Start) {
    let ids = || piece.iter().map(|particle| particle.id);
    all.ids.extend(ids().map(|id| start.name(id)));
    all.types.extend(ids().map(|id| start.kind(id)));
    all.masses.extend(ids().map(|id| start.mass(id, start.kind(id))));
    all.positions.extend(piece.iter().map(|particle| particle.position));
    all.velocities.extend(piece.iter().map(|particle| particle.velocity));
    all.images.extend(piece.iter().map(|particle| particle.image));
    all.molecules.extend(ids().filter_map(|id| match start.given() {
        Some(given) => given.molecules.get(id as usize).copied(),
        None => start.chain_length().map(|length| u64::from(id / length) + 1),
    }));
}

impl ParticleSolver {
    /// All of a configuration but its particles, bonds and angles.
    fn heading(&self) -> Configuration {
        let (start, lengths) = (&self.case.start, self.lengths());
        let high = axes(|axis| start.origin[axis] + lengths[axis]);
        let mut bounds = Bounds { low: start.origin, high, periodic: start.periodic };
        if start.dimensions == 2 {
            bounds.flatten();
        }
        Configuration {
            step: self.step,
            dimensions: start.dimensions,
            units: Some(start.units.in_lammps().into()),
            bounds: Some(bounds),
            type_names: start.type_names.clone(),
            ..Configuration::default()
        }
    }

    /// On rank 0, all of a configuration but its particles.
    fn outline(&self) -> Option<Configuration> {
        if !self.exchange.ranks.is_root() {
            return None;
        }
        let (start, mut all) = (&self.case.start, self.heading());
        if let Some(given) = start.given() {
            (all.bonds, all.angles) = (given.bonds.clone(), given.angles.clone());
        } else if let Some(length) = start.chain_length() {
            all.bonds = along_chains(start.count, length);
            if self.case.model.most_bonded_terms[Family::Angle as usize] > 0 {
                all.angles = along_chains(start.count, length);
            }
        }
        Some(all)
    }

    /// All particles in the order of their ids, if the engine passes them without its store.
    fn passed_particles(&mut self) -> Result<Option<Vec<SnapshotParticle>>> {
        let (kick, parameters, mut all) = (self.shown_kick(), self.plain_parameters(), Vec::new());
        let (case, space, scale) = (&self.case, &self.space, self.state.scale);
        let mut place = |particles: &[Particle], forces: &[[f64; 3]]| {
            all.resize(case.start.count as usize, SnapshotParticle::zeroed());
            for (&particle, force) in particles.iter().zip(forces) {
                let velocity = axes(|axis| particle.velocity[axis] + kick / particle.mass() * force[axis]);
                all[particle.id as usize] =
                    SnapshotParticle::new(particle, velocity, &case.start, space, scale);
            }
        };
        // A search for a minimum has no velocities.
        let is_passed =
            case.dynamics.tolerance.is_none() && self.engine.pass_pieces(&parameters, &mut place)?;
        Ok(is_passed.then_some(all))
    }

    /// Adds one piece after another to rank 0's configuration, and calls `visit` after each.
    fn add_particles(
        &mut self,
        mut all: Option<&mut Configuration>,
        mut visit: impl FnMut(&mut Configuration) -> Result<()>,
    ) -> Result<()> {
        self.sums()?;
        if let Some((particles, all)) = self.passed_particles()?.zip(all.as_deref_mut()) {
            return particles.chunks(PIECE).try_for_each(|piece| {
                append(all, piece, &self.case.start);
                visit(all)
            });
        }
        let velocities = self.velocities()?;
        let (start, space, scale, ranks) =
            (&self.case.start, &self.space, self.state.scale, &self.exchange.ranks);
        let store = &*self.engine.store()?;
        let show = |index: u32| {
            SnapshotParticle::new(store.get(index as usize), velocities[index as usize], start, space, scale)
        };
        let mut order = store.in_order().into_iter().peekable();
        for first in (0..start.count).step_by(PIECE) {
            let ids: Range<u32> = first..start.count.min(first.saturating_add(PIECE as u32));
            let own = std::iter::from_fn(|| order.next_if(|&index| store.id[index as usize] < ids.end));
            if let Some((mut piece, all)) = ranks.gather(own.map(show).collect())?.zip(all.as_deref_mut()) {
                piece.sort_unstable_by_key(|particle| particle.id);
                append(all, &piece, start);
                visit(all)?;
            }
            // No rank runs ahead, whose pieces would pile up on rank 0.
            ranks.barrier()?;
        }
        Ok(())
    }

    /// Passes the particles to rank 0's sink, one piece after another.
    pub(super) fn stream_particles(&mut self, sink: &mut PieceSink<'_>) -> Result<()> {
        let mut span = Span { before: 0, total: self.case.start.count as usize };
        let heading = self.heading();
        self.add_particles(self.outline().as_mut(), |piece| {
            let (place, piece) = (span, std::mem::replace(piece, heading.clone()));
            span.before += piece.len();
            sink(piece, place)
        })
    }

    /// All particles at once, on rank 0.
    pub(crate) fn configuration(&mut self) -> Result<Option<Configuration>> {
        let mut all = self.outline();
        self.add_particles(all.as_mut(), |_| Ok(())).map(|()| all)
    }

    fn write_last_state(&mut self, path: &Path, field: &ForceField) -> Result<()> {
        let (case, mut piece) = (self.case.clone(), self.outline());
        let start = &case.start;
        let masses = || (0..start.count).map(|id| (start.kind(id), start.mass(id, start.kind(id))));
        let notes = [&field.notes[..], &field.closing_notes];
        let create = |outline| DataWriter::create(path, outline, masses(), &field.sections, notes);
        let mut writer = piece.as_ref().map(create).transpose()?;
        for pass in 0..self.exchange.ranks.broadcast(writer.as_ref().map_or(0, DataWriter::passes))? {
            self.add_particles(piece.as_mut(), |piece| {
                writer.as_mut().map_or(Ok(()), |writer| writer.add(pass, piece))?;
                piece.clear_particles();
                Ok(())
            })?;
        }
        writer.zip(piece).map_or(Ok(()), |(writer, outline)| writer.finish(&outline, |id| start.name(id)))
    }

    pub(super) fn write_files(&mut self, folder: &Path) -> Result<()> {
        let bond_energy = self.sums()?.energy[energy::of(Family::Bond)];
        let field = ForceField::new(&self.case, bond_energy);
        self.write_last_state(&folder.join(LAST_STATE), &field)?;
        if !self.exchange.ranks.is_root() {
            return Ok(());
        }
        if force_field::has_tables(&self.case) {
            let (path, mut text) = (folder.join(force_field::TABLES), Vec::new());
            field.write_tables(&self.case, &mut text).map_err(|cause| Error::file("write", &path, &cause))?;
            pentad_io::atomic::write(&path, text)?;
        }
        for (name, sheet) in force_field::pair_tables(&self.case) {
            pentad_io::sheet::write(&folder.join(name), &sheet())?;
        }
        let Some(Curves { distances, curves, .. }) = self.curves() else { return Ok(()) };
        let header =
            ["r".to_owned()].into_iter().chain(curves.iter().map(|(name, _)| name.clone())).collect();
        let row = |(bin, r): (usize, f64)| {
            [r].into_iter().chain(curves.iter().map(|(_, g)| g[bin])).map(Cell::Real).collect()
        };
        let rows = distances.into_iter().enumerate().map(row).collect();
        pentad_io::sheet::write(&folder.join(RADIAL_DISTRIBUTION), &Sheet { header, rows })
    }
}
