//! What a coupling knows of a fluid before it runs, on the case's axes.

use crate::case::faces::Condition;
use crate::case::{Case, Forcing, decomposition, units};
use crate::coupled::CoupledFluid;
use crate::engine::with_storage;
use crate::settings::Storage;
use crate::solver::FluidSolver;
use pentad_core::Result;
use pentad_core::domain::Domain;
use std::sync::Arc;

/// What a face of the domain does to the flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaceKind {
    /// The axis wraps.
    Periodic,
    /// It holds the fluid, and may slide.
    Wall,
    /// It lets the fluid through at a given velocity.
    Inlet,
    /// It lets through whatever arrives.
    Open,
}

/// A checked fluid, as a coupling sees it before it runs.
#[derive(Clone, Debug)]
pub struct Medium(pub(crate) Arc<Case>);

impl Medium {
    fn on_case_axes<T: Copy>(&self, vector: [T; 3], unused: T) -> [T; 3] {
        self.0.frame.lattice.on_case_axes(vector, unused)
    }

    fn condition(&self, face: usize) -> &Condition {
        let axis = self.0.frame.lattice.axes().get(face / 2);
        axis.map_or(&Condition::Periodic, |axis| &self.0.faces[2 * axis + face % 2])
    }

    /// 2 or 3.
    pub fn dimensions(&self) -> usize {
        self.0.frame.lattice.dimensions()
    }

    /// The cells along each axis.
    pub fn cells(&self) -> [usize; 3] {
        self.on_case_axes(self.0.frame.cells, 1)
    }

    /// The side of a cell, the time step and the mass of a cell, which are the lattice's units.
    pub fn units(&self) -> [f64; 3] {
        [self.0.units.length, self.0.units.time, self.0.units.mass()]
    }

    /// kT in lattice units, or 0.
    pub fn temperature(&self) -> f64 {
        self.0.noise.map_or(0.0, |noise| noise.temperature)
    }

    /// The kinematic viscosity in lattice units.
    pub fn viscosity(&self) -> f64 {
        units::lattice_viscosity(self.0.rates[0])
    }

    /// Whether the collision is TRT with its usual magic parameter, which sets the flow within a cell of a force.
    pub fn has_default_magic(&self) -> bool {
        self.0.magic == Some(units::DEFAULT_MAGIC)
    }

    /// Whether the populations are stored in 16 bits.
    pub fn has_narrow_storage(&self) -> bool {
        self.0.storage == Storage::F16
    }

    /// The bytes that a GPU keeps for each cell whose flow is read.
    pub fn gpu_bytes_per_entry(&self) -> usize {
        with_storage!(self.0.storage, S => crate::cuda::listed_bytes::<S>())
    }

    /// The kind of face `2 × axis + side`.
    pub fn face(&self, face: usize) -> FaceKind {
        match self.condition(face) {
            Condition::Periodic => FaceKind::Periodic,
            Condition::Wall | Condition::MovingWall(_) | Condition::Slip => FaceKind::Wall,
            Condition::Velocity(_) => FaceKind::Inlet,
            Condition::Pressure(_) | Condition::Outflow => FaceKind::Open,
        }
    }

    /// Whether a face's velocity varies along each axis, and whether it does in time.
    pub fn face_variation(&self, face: usize) -> ([bool; 3], bool) {
        let (Condition::MovingWall(velocity) | Condition::Velocity(velocity)) = self.condition(face) else {
            return Default::default();
        };
        let along = self
            .on_case_axes([0, 1, 2].map(|axis| velocity.iter().any(|part| part.varies_along(axis))), false);
        (
            [0, 1, 2].map(|axis| along[axis] && axis != face / 2),
            velocity.iter().any(|part| part.timed().is_some()),
        )
    }

    /// A face's velocity in lattice units, beside a cell and at a step.
    pub fn face_velocity(&self, face: usize, cell: [usize; 3], step: u64) -> [f64; 3] {
        let (Condition::MovingWall(velocity) | Condition::Velocity(velocity)) = self.condition(face) else {
            return [0.0; 3];
        };
        let mut position = cell.map(|index| index as f64);
        position[face / 2] = (face % 2 * self.cells()[face / 2]) as f64 - 0.5;
        let (position, time) = (self.0.frame.lattice.embed(&position, 0.0), self.0.time(step));
        self.on_case_axes(
            velocity.each_ref().map(|part| part.at(position, time) / self.0.units.velocity()),
            0.0,
        )
    }

    /// Whether there are bodies.
    pub fn has_bodies(&self) -> bool {
        !self.0.bodies.is_empty()
    }

    /// The name of the body that a cell belongs to, if it is solid.
    pub fn body_at(&self, cell: [usize; 3]) -> Option<&str> {
        let position = self.0.frame.lattice.embed(&cell.map(|index| index as f64), 0.0);
        self.0.bodies.iter().find(|body| body.solid.contains(position)).map(|body| &*body.name)
    }

    /// The axes along which faces or the force may keep up a flow. A flow stays along them only if nothing turns it.
    pub fn driven_axes(&self) -> [bool; 3] {
        let case = &*self.0;
        let walls = case.faces.iter().filter_map(|face| match face {
            Condition::MovingWall(velocity) => Some(velocity),
            _ => None,
        });
        let drives = || walls.clone().chain((case.forcing() != Forcing::None).then_some(&case.force));
        let driven = [0, 1, 2].map(|axis| drives().any(|drive| !drive[axis].is_zero()));
        let turns = |axis: usize| {
            let varies = drives().flatten().any(|part| part.varies_along(axis));
            driven[axis] && (varies || !case.frame.periodic[axis] || self.has_bodies())
        };
        let is_passed = (0..6).any(|face| matches!(self.face(face), FaceKind::Inlet | FaceKind::Open));
        self.on_case_axes(if is_passed || (0..3).any(turns) { [true; 3] } else { driven }, false)
    }

    /// Whether the case gives it an initial velocity.
    pub fn starts_in_motion(&self) -> bool {
        self.0.initial_velocity.iter().any(|part| !part.is_zero())
    }

    /// With a temperature, an estimate of the flow's speed in lattice units.
    pub fn sustained_speed(&self) -> Option<f64> {
        self.0.sustained_speed.map(|speed| speed / self.0.units.velocity())
    }

    /// The ranks along each axis.
    pub fn parts(&self, ranks: usize) -> Result<[usize; 3]> {
        Ok(self.on_case_axes(decomposition::parts(&self.0, ranks)?, 1))
    }

    /// Allocates this rank's part, and puts it in the initial state.
    pub fn build(&self, domain: &Domain) -> Result<Box<dyn CoupledFluid>> {
        self.solver(domain, false)
    }

    /// The same without the thermal noise, but with the same walls.
    pub fn build_quiet(&self, domain: &Domain) -> Result<Box<dyn CoupledFluid>> {
        self.solver(domain, true)
    }

    fn solver(&self, domain: &Domain, is_quiet: bool) -> Result<Box<dyn CoupledFluid>> {
        Ok(
            with_storage!(self.0.storage, S => Box::new(FluidSolver::<S>::new(Arc::clone(&self.0), domain, is_quiet)?)),
        )
    }
}
