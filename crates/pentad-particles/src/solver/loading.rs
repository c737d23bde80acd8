//! Loads particles into the engine: at the start, and whenever the host has changed them.

use super::ParticleSolver;
use crate::case::{DEFINITIONS, Start};
use crate::exchange::bonded_terms::{self, MigratingTerms};
use crate::property::PROPERTIES;
use crate::space::axes;
use crate::store::{Particle, Store, UnwrappedPath};
use bytemuck::{Pod, Zeroable};
use pentad_core::Result;
use pentad_core::random::{self, Key, Purpose};

/// What the start says of a particle.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct InitialState {
    position: [f64; 3],
    velocity: [f64; 3],
    properties: [f64; PROPERTIES],
    image: [i32; 3],
    kind: u32,
}

impl InitialState {
    fn new(start: &Start, id: u32, kind: u32) -> Self {
        let (position, velocity, image) = (start.position(id), start.velocity(id), start.image(id));
        let properties = DEFINITIONS.map(|property| (property.initial)(start, id, kind));
        Self { position, velocity, properties, image, kind }
    }
}

impl ParticleSolver {
    /// The first state of each particle of this rank's share, by id. All ranks ask for it at once.
    pub(super) fn first_state(&self) -> Result<impl Fn(u32) -> Particle + use<>> {
        let (case, exchange) = (self.case.clone(), &self.exchange);
        let (start, share) = (&case.start, exchange.share(case.start.count));
        let (mut scattered, mut kinds) = (Vec::new(), Vec::new());
        if start.given().is_some() && !exchange.is_alone() {
            let states = |rank| {
                exchange.share_of(rank, start.count).map(|id| InitialState::new(start, id, start.kind(id)))
            };
            scattered = exchange.ranks.scatter(|rank| states(rank).collect())?;
        } else {
            // A crystal's types are costly to work out.
            kinds.extend(share.clone().map(|id| start.kind(id)));
        }
        Ok(move |id: u32| {
            let (start, place) = (&case.start, (id - share.start) as usize);
            let InitialState { position, velocity, properties, image, kind } =
                scattered.get(place).copied().unwrap_or_else(|| InitialState::new(start, id, kinds[place]));
            let offset = axes(|axis| f64::from(image[axis]) * start.lengths[axis]);
            let unwrapped_path = UnwrappedPath { offset, image, ..UnwrappedPath::default() };
            let mut particle = Particle {
                position,
                reference_position: position,
                velocity,
                unwrapped_path,
                properties,
                path_length: 0.0,
                id,
                kind,
            };
            particle.reset_displacement(1.0);
            particle
        })
    }

    /// Puts the particles in the case's first state.
    pub(super) fn start(&mut self) -> Result<()> {
        let (share, particle) = (self.exchange.share(self.case.start.count), self.first_state()?);
        self.state.counter = self.case.start.census().map_or(0, |census| census.first_counter);
        self.set_velocities_and_load(|| share.clone().map(&particle), true)
    }

    /// Gives particles the velocities that the case asks for, and places them. `particles` can be gone through
    /// several times, so that no copy of them all is needed.
    pub(super) fn set_velocities_and_load<P>(
        &mut self,
        particles: impl Fn() -> P,
        may_draw: bool,
    ) -> Result<()>
    where
        P: ExactSizeIterator<Item = Particle>,
    {
        let case = self.case.clone();
        let (dynamics, dimensions) = (&case.dynamics, case.start.dimensions);
        let mut temperature = case.settings.initial_temperature.filter(|_| may_draw);
        // Bussi's thermostat only scales, so from rest it would magnify rounding errors.
        if let Some(thermostat) =
            dynamics.bussi.as_ref().filter(|_| temperature.is_none_or(|given| given == 0.0))
        {
            let mut moving = [f64::from(
                temperature.is_none() && particles().any(|particle| particle.velocity != [0.0; 3]),
            )];
            self.exchange.ranks.sum(&mut moving)?;
            if moving == [0.0] && case.start.count > 1 {
                temperature = Some(thermostat.target.at(0.0)?);
            }
        }
        let (key, counter) = (Key::new(case.seed, Purpose::ParticleStart, [0; 3]), self.state.counter);
        let squared =
            |v: [f64; 3]| (0..3).filter(|&a| !dynamics.flow.stirred[a]).map(|a| v[a] * v[a]).sum::<f64>();
        // The mass, the momentum, and twice the kinetic energy along the axes that give the temperature.
        let mut sums = [0.0; 5];
        let velocity = |particle: Particle| {
            let (id, mass, mut v) = (particle.id, particle.mass(), particle.velocity);
            if temperature.is_some() {
                let normals = random::normals(key.draw(random::counter(id, counter)).map(f64::from));
                v = axes(|axis| if axis < dimensions { normals[axis] / mass.sqrt() } else { 0.0 });
            }
            let parts = [1.0, v[0], v[1], v[2], squared(v)];
            sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += mass * part);
            v
        };
        let mut velocities: Vec<_> = particles().map(velocity).collect();
        self.exchange.ranks.sum(&mut sums)?;
        // Bussi's thermostat would take a drift of the whole for heat.
        let stops = |axis: usize| {
            (temperature.is_some() && case.start.count > 1)
                || (dynamics.bussi.is_some() && dynamics.conserved[axis])
        };
        let drift = axes(|axis| if stops(axis) { sums[1 + axis] / sums[0] } else { 0.0 });
        let doubled = sums[4] - sums[0] * squared(drift);
        let factor = match temperature {
            _ if dynamics.tolerance.is_some() => 0.0,
            Some(temperature) => {
                (temperature * case.constants.boltzmann * dynamics.degrees_of_freedom / doubled).sqrt()
            }
            None => 1.0,
        };
        velocities.iter_mut().for_each(|v| *v = axes(|axis| factor * (v[axis] - drift[axis])));
        self.place(particles().zip(velocities).map(|(particle, velocity)| Particle { velocity, ..particle }))
    }

    /// Loads the engine with this rank's part of the particles that all ranks bring: each its share, in the order
    /// of the ids.
    pub(super) fn place(&mut self, particles: impl ExactSizeIterator<Item = Particle>) -> Result<()> {
        let (space, scale) = (self.space, self.state.scale);
        let particles = particles.map(|mut particle| {
            particle.wrap(&space, scale);
            particle
        });
        let mut store = Store { owned: particles.len(), ..Store::default() };
        // Room for ghosts and arrivals takes no memory until it is used.
        store.reserve(particles.len() + if self.exchange.is_alone() { 0 } else { particles.len() / 3 });
        particles.for_each(|particle| store.push(particle));
        let (topology, count) = (&self.case.topology, self.case.start.count);
        if !self.exchange.is_alone() {
            return self.distribute_and_load(
                store,
                self.exchange.initial_bonded_terms(topology, count)?,
                |_| (),
            );
        }
        if !topology.is_empty() {
            bonded_terms::append(
                &mut store.bonded_terms,
                0..count,
                bonded_terms::global_terms(topology, 0..count),
            );
        }
        self.engine.load(&space, store, &[])
    }

    fn distribute_and_load(
        &mut self,
        mut store: Store,
        bonded_terms: Option<MigratingTerms>,
        change: impl Fn(&mut Particle),
    ) -> Result<()> {
        let shared = self.exchange.distribute(&self.space, &mut store, bonded_terms, change)?;
        self.engine.load(&self.space, store, &shared)
    }

    /// Changes every particle on the host, and loads them again into the present box.
    pub(crate) fn reload(&mut self, change: impl Fn(&mut Particle)) -> Result<()> {
        let (mut store, space, scale) = (std::mem::take(self.engine.store()?), self.space, self.state.scale);
        let change = |particle: &mut Particle| {
            change(particle);
            particle.reset_reference_and_wrap(&space, scale);
        };
        self.sums = None;
        if !self.exchange.is_alone() {
            let bonded_terms = (!self.case.topology.is_empty()).then(|| MigratingTerms::out_of(&mut store));
            return self.distribute_and_load(store, bonded_terms, change);
        }
        store.update(change);
        self.engine.load(&space, store, &[])
    }
}
