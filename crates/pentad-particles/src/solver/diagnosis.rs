//! Says why a particle could not be moved.

use crate::bonded::slot;
use crate::case::Case;
use crate::space::Space;
use crate::store::{BondedTerm, Store};
use pentad_core::report::significant;
use pentad_core::{Error, Result};

const SHORTER_STEP: &str = "shorten particles.time_step";
const MINIMISE: &str =
    "if the start is at fault, relax it first in a run of the particles alone with integrator = \"fire\"";

const MARK: char = '\u{1}';

/// A particle at fault, on the rank that owns it.
struct FaultyParticle<'a> {
    case: &'a Case,
    space: &'a Space,
    scale: f64,
    store: &'a Store,
    own: usize,
}

impl FaultyParticle<'_> {
    fn distance(&self, other: usize) -> f64 {
        let d = self.space.separation(self.store.position[self.own], self.store.position[other]);
        self.scale * d[0].hypot(d[1]).hypot(d[2])
    }

    /// Stands in for a particle's name, which only rank 0 may know.
    fn name(&self, index: usize) -> String {
        format!("{MARK}{}{MARK}", self.store.id[index])
    }

    fn both(&self, other: usize) -> String {
        let mut both = [self.own, other];
        both.sort_by_key(|&index| self.store.id[index]);
        format!("particles {} and {}", self.name(both[0]), self.name(both[1]))
    }

    fn partners(&self, role: u32) -> impl Iterator<Item = &BondedTerm> {
        self.store
            .bonded_terms
            .of(self.store.local_index[self.own])
            .iter()
            .filter(move |term| term.role == role)
    }

    fn overstretched(&self, bond: &BondedTerm) -> Option<[String; 2]> {
        let other = self.store.local_index.iter().position(|&local_index| local_index == bond.others[0])?;
        let c = self.case.model.bonded.bonds()[bond.kind as usize];
        let (length, longest) = (self.distance(other), c[slot::LONGEST_SQUARED].sqrt());
        let (kind, cure) = if c[slot::FENE_STIFFNESS] > 0.0 {
            ("FENE bond", "if the start is at fault, relax it first with harmonic bonds")
        } else {
            ("bond", "if it is meant to be so long, choose run.precision = \"f64\"")
        };
        let sizes =
            format!("it is {} long, and its limit is {}", significant(length, 4), significant(longest, 4));
        let cause = format!("the {kind} between {} is overstretched: {sizes}", self.both(other));
        (length >= 0.995 * longest).then(|| [cause, format!("{SHORTER_STEP}; {cure}")])
    }

    /// The largest pair force on the particle, and who exerts it.
    fn strongest(&self) -> Option<(f64, usize)> {
        let (store, own) = (self.store, self.own);
        let force = |other: usize| {
            let distance = self.distance(other);
            let [force_over_r, _] =
                self.case.model.pairs.between(store.kind[own], store.kind[other], distance * distance);
            if force_over_r.is_finite() { force_over_r.abs() * distance } else { f64::INFINITY }
        };
        let acts = |&other: &usize| {
            other != own
                && self.partners(BondedTerm::EXCLUSION).all(|term| term.others[0] != store.local_index[other])
        };
        let forces = (0..store.len()).filter(acts).map(|other| (force(other), other));
        forces.filter(|&(force, _)| force > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The cause and the cure.
    fn explain(&self) -> [String; 2] {
        if let Some(found) = self.partners(BondedTerm::BOND).find_map(|bond| self.overstretched(bond)) {
            return found;
        }
        let (name, time_step, model) = (self.name(self.own), self.case.dynamics.time_step, &self.case.model);
        let leap = time_step * self.store.velocity[self.own].iter().map(|v| v * v).sum::<f64>().sqrt();
        match self.strongest() {
            Some((force, other))
                if force / self.store.mass()[self.own] * time_step * time_step > 0.1 * model.longest_move =>
            {
                let (both, distance) = (self.both(other), significant(self.distance(other), 4));
                let size = if force.is_finite() { significant(force, 3) } else { "not finite".into() };
                let table = if model.pairs.knots.is_empty() {
                    ""
                } else {
                    "; a table must start below every distance"
                };
                let cure = if distance == "0" {
                    "remove or move one of them".into()
                } else {
                    format!("{SHORTER_STEP}; {MINIMISE}{table}")
                };
                let sizes = format!("they are {distance} apart, and their force is {size}");
                [format!("{both} overlap, or repel too strongly for the time step: {sizes}"), cure]
            }
            strongest if leap > 0.25 * model.longest_move => {
                let beside = strongest
                    .map_or(String::new(), |(_, other)| format!(", next to particle {}", self.name(other)));
                let cause = format!(
                    "particle {name} moves {} in a step{beside}, and is about to jump over others",
                    significant(leap, 3)
                );
                [cause, format!("particles may have overlapped: {SHORTER_STEP}; {MINIMISE}")]
            }
            _ => [
                format!("the force on particle {name} is not finite, or far too large for the step"),
                format!("check particles.force and the particle's bonds and angles, or {SHORTER_STEP}"),
            ],
        }
    }
}

impl super::ParticleSolver {
    /// The error for a particle at fault in the present step, the same on every rank.
    pub(super) fn diagnose(&mut self, id: u32) -> Result<Error> {
        let (case, space, scale, store) =
            (&*self.case, &self.space, self.state.scale, &*self.engine.store()?);
        let own = store.own().find(|&index| store.id[index] == id);
        let text = own.map(|own| FaultyParticle { case, space, scale, store, own }.explain().join("\n"));
        let mut bytes = text.unwrap_or_default().into_bytes();
        bytes.resize(1024, 0);
        self.exchange.ranks.reduce(&mut bytes, |_, a, b| a | b)?;
        let text: String = self.exchange.ranks.broadcast_with(|| {
            let named = |part: &str| part.parse().map_or(part.into(), |id| case.start.name(id).to_string());
            Ok(String::from_utf8_lossy(&bytes).split(MARK).map(named).collect())
        })?;
        let (cause, cure) =
            text.trim_end_matches('\0').split_once('\n').unwrap_or(("a force is not finite", SHORTER_STEP));
        let error = Error::failure(format!("at step {}, {cause}", self.step)).with_remedy(cure);
        Ok(self.failure.insert(error).clone())
    }
}
