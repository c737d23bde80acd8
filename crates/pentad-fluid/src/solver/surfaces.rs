//! Collects the cut links of a body from all ranks, and writes its surface.

use super::FluidSolver;
use super::window::Window;
use crate::arrival::arriving;
use crate::collision::unit;
use crate::geometry::WallCell;
use crate::lattice::{C, directions, opposite};
use crate::surface::{Link, Surface};
use crate::walls::Walls;
use pentad_core::Result;
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use pentad_core::shape::dot;
use pentad_io::vtp;
use std::path::Path;

/// The sides along x and y of the boxes in which populations are read.
const TILE: [i32; 2] = [512, 16];

/// The smallest box around some cells.
fn bounds(contacts: &[WallCell]) -> Region {
    (0..3).fold(Region::whole([1; 3]), |region, axis| {
        let indices = contacts.iter().map(|contact| contact.cell[axis] as usize);
        region.with_range(axis, indices.clone().min().unwrap_or(0)..indices.max().unwrap_or(0) + 1)
    })
}

impl<S: Storage> FluidSolver<S> {
    /// This rank's links to a body, with what they carry in the coming step.
    fn links_to(&mut self, body: usize) -> Result<Vec<Link>> {
        let (problem, mut links) = (&*self.problem, Vec::new());
        let (lattice, geometry, walls) =
            (problem.lattice(), &problem.geometry, Walls::new(problem, self.step, unit::<S>()));
        let mut timed = vec![S::Float::default(); geometry.timeline.len()];
        geometry.timeline.fill(&problem.case, self.step + 1, &mut timed);
        let tile = |&WallCell { cell: [x, y, z], .. }: &WallCell| [z, y / TILE[1], x / TILE[0]];
        let mut contacts = geometry.contacts[body].clone();
        contacts.sort_by_key(tile);
        for contacts in contacts.chunk_by(|a, b| tile(a) == tile(b)) {
            let window = Window::new(geometry, bounds(contacts), lattice.velocities(), |part, values| {
                self.engine.read(part, values)
            })?;
            let sent = |cell, q| window.get(cell, q).widen();
            for contact in contacts {
                let cell = contact.cell.map(|index| index as usize);
                let Some(edge) = walls.edge(cell) else { continue };
                // The force changes only what open links bring.
                let back = arriving::<S>(problem, cell, &timed, Default::default(), sent);
                links.extend(directions(contact.links).map(|q| {
                    let wall = walls.on_link(cell, edge, q);
                    // The momentum that a sliding wall's own velocity carries passes along it, and is no stress.
                    let (u, weight) = (wall.velocity, lattice.weight(q));
                    let carried = weight * (9.0 * dot(C[q].map(f64::from), u).powi(2) - 3.0 * dot(u, u));
                    Link {
                        cell: walls.position(cell).map(|index| index as i32),
                        q: q as u32,
                        fraction: wall.fraction,
                        momentum: (sent(cell, opposite(q)).to_f64() + back[q].to_f64()) / unit::<S>()
                            - carried,
                    }
                }));
            }
        }
        Ok(links)
    }

    /// The surface of a body, on rank 0. All ranks must call it.
    pub fn surface(&mut self, body: usize) -> Result<Option<Surface>> {
        self.refresh_halos()?;
        let own = self.links_to(body)?;
        let (links, case) = (self.ranks.gather(own)?, self.case());
        Ok(links.map(|links| self.pool.install(|| Surface::new(case, body, links))))
    }

    /// The name of the file of each surface that the case asks for.
    pub(super) fn surface_files(&self) -> Vec<String> {
        let case = self.case();
        case.outputs.surfaces.iter().map(|&body| format!("{}.vtp", case.bodies[body].name)).collect()
    }

    /// Writes those files into a folder. A body without a force has no shear stress either. All ranks must call it.
    pub(super) fn write_surfaces(&mut self, folder: &Path) -> Result<()> {
        let case = std::sync::Arc::clone(&self.problem.case);
        for (&body, name) in case.outputs.surfaces.iter().zip(self.surface_files()) {
            self.measure()?;
            let is_unresolved = case.unresolved_bodies(case.top_speed.max(self.observables.speed)).0[body];
            let surface = self.surface(body)?;
            self.ranks.on_root(|| {
                surface.as_ref().map_or(Ok(()), |surface| {
                    vtp::write(&folder.join(&name), &surface.polygons(!is_unresolved))
                })
            })?;
        }
        Ok(())
    }
}
