//! The Poisson solver's part of the summary.

use super::PoissonSolver;
use super::survey::Summary;
use crate::balance::Balance;
use crate::problem::Wall;
use pentad_core::boundary::face_key;
use pentad_core::number::Float;
use pentad_core::report::{Fact, significant};
use pentad_core::solver::State;
use serde_json::{Map, Value as Json, json};

impl<T: Float> PoissonSolver<T> {
    pub(super) fn results(&self, summary: &Summary) -> Map<String, Json> {
        let (Summary { energy, grid_energy, wall_charges, range, residual, backward_error }, mesh) =
            (summary, self.contents().mesh);
        let wall = |(axis, side, _): (usize, usize, _)| {
            (face_key(axis, side).to_owned(), json!({ "charge": wall_charges[axis][side] }))
        };
        let results = json!({
            "energy": energy,
            "grid_energy": grid_energy,
            "charge": self.balance.charge,
            "walls": Map::from_iter(self.case.problem.walls().map(wall)),
            "background_density": 0.0 - self.background(),
            "potential_min": range[0],
            "potential_max": range[1],
            "residual": residual,
            "backward_error": backward_error,
            "cells": mesh.as_ref().map(|mesh| &mesh.cells),
            "spacing": mesh.as_ref().map(|mesh| &mesh.spacing),
            "origin": self.case.problem.origin[..self.case.problem.dimensions],
            "transforms": self.plan.method(),
        });
        results.as_object().cloned().unwrap_or_default()
    }

    pub(super) fn headlines(&self, summary: &Summary) -> Vec<Fact> {
        let Balance { charge, magnitude, .. } = self.balance;
        let [low, high] = summary.range.map(|value| significant(value, 5));
        let shown =
            |value: f64, digits| if value.is_nan() { "none".into() } else { significant(value, digits) };
        let mut facts = vec![
            Fact::new("energy", shown(summary.energy, 8)),
            Fact::new("charge", shown(if charge.abs() > 1e-12 * magnitude { charge } else { 0.0 }, 6)),
        ];
        let electrodes = self.case.problem.walls().filter(|&(.., wall)| wall == Wall::Value);
        facts.extend(electrodes.map(|(axis, side, _)| {
            Fact::new(
                format!("charge on {}", face_key(axis, side)),
                shown(summary.wall_charges[axis][side], 6),
            )
        }));
        facts.push(Fact::new("potential", format!("{low} to {high}")));
        facts.push(Fact::new("seven-point residual", significant(summary.residual, 2)));
        facts
    }
}
