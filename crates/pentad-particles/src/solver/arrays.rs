//! The particles as arrays in the order of their ids: fields and checkpoints.

use super::{ParticleSolver, State};
use crate::columns::{OPEN_VELOCITY, SAVED, Saved};
use crate::space::axes;
use crate::store::Particle;
use pentad_core::array::{ArrayInfo, ElementType, Elements, Sink, Source};
use pentad_core::solver::Restart;
use pentad_core::statistics::History;
use pentad_core::{Error, Result};
use serde_json::Value as Json;

pub const FIELDS: [&str; 3] = ["position", "velocity", "force"];

/// The most particles of a piece.
pub const PIECE: usize = 1 << 14;

/// The arrays of a checkpoint. The field `velocity` serves a new run.
pub fn state() -> impl Iterator<Item = &'static str> {
    SAVED.iter().map(|column| column.name).chain(["velocity"])
}

fn saved(name: &str) -> Option<&'static Saved> {
    SAVED.iter().find(|column| column.name == name)
}

impl ParticleSolver {
    pub(super) fn info(&self, name: &str) -> ArrayInfo {
        let count = self.case.start.count as usize;
        let is_vector = saved(name).is_none_or(|column| column.is_vector);
        let shape = if is_vector { vec![count, self.space.dimensions] } else { vec![count] };
        ArrayInfo { name: name.into(), shape, element: ElementType::F64 }
    }

    /// The velocities after their [`shown_kick`](Self::shown_kick), in the order of the store.
    pub(super) fn velocities(&mut self) -> Result<Vec<[f64; 3]>> {
        if self.case.dynamics.tolerance.is_some() {
            return Ok(vec![[0.0; 3]; self.engine.store()?.len()]);
        }
        let kick = self.shown_kick();
        let (mut velocities, store) = (self.engine.forces(&self.plain_parameters())?, self.engine.store()?);
        for (index, force) in velocities.iter_mut().enumerate() {
            *force = axes(|axis| store.velocity[index][axis] + kick / store.mass()[index] * force[axis]);
        }
        Ok(velocities)
    }

    /// What gives a particle's position with every crossing of the box undone.
    ///
    /// Under a barostat a lone particle follows its path, to which each crossing adds the side of that moment. That
    /// would tear molecules, so with bonds the image counts take the present sides, as in a trajectory.
    fn unwrapping(&self) -> impl Fn(&Particle) -> [f64; 3] + Copy + use<> {
        let (scale, sides, has_molecules) =
            (self.state.scale, self.lengths(), !self.case.topology.is_empty());
        move |particle| match has_molecules {
            true => axes(|a| {
                scale * particle.position[a] + f64::from(particle.unwrapped_path.image[a]) * sides[a]
            }),
            false => particle.unwrapped(scale),
        }
    }

    pub(super) fn read_array(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        // A list that is due is built now, so that no array depends on which was read before.
        self.sums()?;
        let computed = match name {
            "velocity" => self.velocities()?,
            "force" => self.engine.forces(&self.plain_parameters())?,
            _ => Vec::new(),
        };
        let (unwrapped, origin) = (self.unwrapping(), self.case.start.origin);
        let width = self.info(name).shape.get(1).copied().unwrap_or(1);
        let store = &*self.engine.store()?;
        let value: &dyn Fn(usize) -> [f64; 3] = match name {
            "velocity" | "force" => &|index| computed[index],
            "position" => &|index| {
                let unwrapped = unwrapped(&store.get(index));
                axes(|axis| origin[axis] + unwrapped[axis])
            },
            _ => {
                let column = saved(name)
                    .ok_or_else(|| Error::failure(format!("the particles have no array {name}")))?;
                &move |index| (column.get)(store, index)
            }
        };
        let (order, mut values) = (store.in_order(), Vec::new());
        let runs = order.chunk_by(|&a, &b| store.id[a as usize] + 1 == store.id[b as usize]);
        for run in runs.flat_map(|run| run.chunks(PIECE)) {
            values.clear();
            run.iter().for_each(|&index| values.extend_from_slice(&value(index as usize)[..width]));
            sink(u64::from(store.id[run[0] as usize]) * width as u64, Elements::F64(&values))?;
        }
        Ok(())
    }

    /// Replaces a single rank's positions or velocities. Displacements go on counting from the same places.
    pub(super) fn replace(&mut self, name: &str, values: &[f64]) -> Result<()> {
        let (space, scale, origin, width) =
            (self.space, self.state.scale, self.case.start.origin, self.space.dimensions);
        let given =
            |id: u32| axes(|axis| if axis < width { values[id as usize * width + axis] } else { 0.0 });
        let mut velocities = vec![[0.0; 3]; values.len() / width];
        if name == "position" {
            let is_outside = |at: usize, x: f64| {
                !space.periodic[at % width]
                    && !(0.0..=space.lengths[at % width]).contains(&(x - origin[at % width]))
            };
            if let Some((at, _)) = values.iter().enumerate().find(|&(at, &x)| is_outside(at, x)) {
                let message =
                    format!("particle {} would lie beyond a wall", self.case.start.name((at / width) as u32));
                return Err(Error::input(message).with_remedy("keep every position within the box"));
            }
            let body_at =
                |id: u32| Some((id, self.case.body_at(axes(|axis| given(id)[axis] - origin[axis]))?));
            if let Some((id, body)) = (0..self.case.start.count).find_map(body_at) {
                let message =
                    format!("particle {} would lie in a cell of the body {body}", self.case.start.name(id));
                return Err(Error::input(message).with_remedy("keep every position in the fluid"));
            }
            self.sums()?;
            let kicked = self.velocities()?;
            self.engine
                .store()?
                .id
                .iter()
                .zip(kicked)
                .for_each(|(&id, velocity)| velocities[id as usize] = velocity);
        }
        let unwrapped = self.unwrapping();
        (self.state.pending_kick, self.state.fire) =
            (self.state.pending_kick - self.shown_kick(), Default::default());
        self.reload(|particle| {
            if name != "position" {
                return particle.velocity = given(particle.id);
            }
            let (wanted, present) = (given(particle.id), unwrapped(particle));
            for axis in 0..width {
                let moved = particle.position[axis] + (wanted[axis] - origin[axis] - present[axis]) / scale;
                particle.position[axis] =
                    if space.periodic[axis] { moved } else { moved.clamp(0.0, space.lengths[axis]) };
            }
            particle.velocity = velocities[particle.id as usize];
        })
    }

    /// This rank's share of the stored particles.
    pub(super) fn stored(&self, arrays: &mut dyn Source, velocity: &str) -> Result<Vec<Particle>> {
        let share = self.exchange.share(self.case.start.count);
        let (mut particles, mut values) =
            (Vec::from_iter(share.clone().map(self.first_state()?)), Vec::new());
        for (first, piece) in share.step_by(PIECE).zip(particles.chunks_mut(PIECE)) {
            for column in &SAVED {
                let name = if column.name == OPEN_VELOCITY { velocity } else { column.name };
                let width = if column.is_vector { self.space.dimensions } else { 1 };
                values.resize(piece.len() * width, 0.0);
                arrays.read(name, u64::from(first) * width as u64, &mut values)?;
                if !values.iter().all(|value| value.is_finite()) {
                    return Err(Error::input(format!("the checkpoint's {name} is not finite")));
                }
                for (particle, row) in piece.iter_mut().zip(values.chunks(width)) {
                    (column.set)(particle, axes(|axis| row.get(axis).copied().unwrap_or(0.0)));
                }
            }
        }
        Ok(particles)
    }

    pub(super) fn restore_state(&mut self, arrays: &mut dyn Source, restart: Restart<'_>) -> Result<()> {
        let (Restart::Resume { observers, .. } | Restart::Anew { observers, .. }) = restart;
        let mut observers = observers.clone();
        if let Some(averages) = observers.get_mut("averages").filter(|averages| averages.is_array()) {
            let history = History::from_format_1(averages).filter(|history| history.count() > 0);
            *averages = serde_json::to_value(history).unwrap_or(Json::Null);
        }
        let saved: State = serde_json::from_value(observers).map_err(|cause| {
            Error::input(format!("the checkpoint's record of the particles cannot be read: {cause}"))
        })?;
        let (found, wanted) = (
            arrays.info("coordinate").map(|info| info.shape).unwrap_or_default(),
            self.info("coordinate").shape,
        );
        if found != wanted {
            let [found, wanted] = [found, wanted].map(|shape| match shape[..] {
                [count, dimensions] => format!("{count} particles in {dimensions} dimensions"),
                _ => "no particles".into(),
            });
            return Err(Error::input(format!("the checkpoint holds {found}, and the case {wanted}"))
                .with_remedy("give the same file or lattice as the earlier run, for the types and bonds"));
        }
        (self.sums, self.failure) = (None, None);
        // The first state makes room for the stored one.
        drop(std::mem::take(self.engine.store()?));
        match restart {
            Restart::Anew { physics, .. } => self.start_from(arrays, &saved, physics),
            Restart::Resume { step, .. } => {
                if saved.averages.as_ref().is_some_and(|sums| sums.quantities() != self.averaged().count()) {
                    return Err(Error::input(
                        "the checkpoint holds the averages of other observables than the case's",
                    )
                    .with_remedy("start a new run from it with run.from"));
                }
                let particles = self.stored(arrays, OPEN_VELOCITY)?;
                self.space = self.case.space(saved.lengths)?;
                self.engine.set_traversal(saved.traversal);
                (self.step, self.state) = (step, saved);
                self.place(particles.into_iter())
            }
        }
    }
}
