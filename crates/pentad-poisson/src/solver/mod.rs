//! A case under way: its plan and arrays, and the results that follow from the potential.

mod export;
mod report;
mod stencil;
mod survey;

use crate::case::{Balance, Case};
use crate::memory::{DeviceArray, PIECE};
use crate::reusable::Plan;
use crate::settings::Kernel;
use crate::transform::Transform;
use pentad_core::array::{ArrayInfo, Sink, Source};
use pentad_core::backend::Backend;
use pentad_core::communicator::Communicator;
use pentad_core::number::Float;
use pentad_core::report::{Fact, Section, significant};
use pentad_core::solver::{Mesh, Restart, Solver};
use pentad_core::{Error, Result};
use rayon::prelude::*;
use serde_json::{Map, Value as Json, json};
use std::path::Path;
use std::sync::Arc;
use stencil::Stencil;
use survey::{Summary, Survey};

/// The Poisson solver in the precision `T`. It solves when it is advanced or first asked for a result,
/// and each step solves again.
pub struct PoissonSolver<T> {
    case: Arc<Case>,
    balance: Balance,
    backend: Backend,
    ranks: Communicator,
    plan: Plan<T>,
    source: DeviceArray<T>,
    potential: DeviceArray<T>,
    steps: u64,
    is_solved: bool,
    summary: Option<Summary>,
}

impl<T: Float> PoissonSolver<T> {
    /// Plans the solve, and puts the source on the device.
    pub fn new(case: Arc<Case>, balance: Balance, backend: &Backend, ranks: Communicator) -> Result<Self> {
        let layers = case.problem.axes[case.problem.last_axis()].points;
        if ranks.size() > 1 && layers < 2 * ranks.size() {
            return Err(Error::input(format!(
                "{layers} layers leave fewer than 2 for each of {} ranks",
                ranks.size()
            ))
            .at("poisson.cells")
            .with_remedy("use fewer ranks"));
        }
        let plan = Plan::for_case(&case, backend, &ranks)?;
        let (mut source, potential) = (plan.array()?, plan.array()?);
        source.fill(case.problem.slab(&ranks), |piece, values| case.density(&backend.cpu, piece, values))?;
        let backend = backend.clone();
        Ok(Self {
            case,
            balance,
            backend,
            ranks,
            plan,
            source,
            potential,
            steps: 0,
            is_solved: false,
            summary: None,
        })
    }

    /// The uniform density that makes the source neutral, where it has to be.
    fn background(&self) -> f64 {
        let problem = &self.case.problem;
        let cells: f64 = problem.axes.iter().map(|axis| axis.intervals(problem.centering) as f64).product();
        let net = self.balance.charge + self.balance.on_walls;
        if problem.needs_neutrality() { net / (cells * problem.cell_volume()) } else { 0.0 }
    }

    fn survey<R>(&mut self, look: impl FnOnce(&Survey<'_, T>, &Backend) -> Result<R>) -> Result<R> {
        self.advance(0)?;
        let (source, potential) = (self.source.on_host()?, self.potential.on_host()?);
        let potential = Stencil::new(&self.backend.cpu, &self.case, &self.ranks, &potential)?;
        let (problem, background) = (&self.case.problem, self.background());
        look(&Survey { problem, ranks: &self.ranks, potential, source: &source, background }, &self.backend)
    }

    fn summary(&mut self) -> Result<Summary> {
        let summary =
            self.summary.map_or_else(|| self.survey(|survey, backend| survey.summary(&backend.cpu)), Ok)?;
        Ok(*self.summary.insert(summary))
    }

    /// The spectral field of the source along an axis: the same solve, coming back by the derivatives of the modes.
    fn spectral_field(&self, axis: usize) -> Result<Vec<T>> {
        let mut component = self.plan.array()?;
        if !self.case.problem.axes[axis].is_trivial() {
            let mut transform = Transform::new(&self.backend, &self.case.problem, Some(axis), &self.ranks)?;
            // SAFETY: the plan made both arrays, for the same problem on the same device.
            unsafe { transform.run(Some(&self.source), &mut component)? };
        }
        component.to_vec()
    }

    /// Hands out this rank's part of the field, in order.
    fn field(&self, mut sink: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        let (problem, cpu) = (&self.case.problem, &self.backend.cpu);
        let (spectral, by_differences) = match problem.kernel {
            Kernel::Fd2 => (Vec::new(), Some(&self.potential)),
            Kernel::Spectral => {
                let components = (0..problem.dimensions).map(|axis| self.spectral_field(axis));
                (components.collect::<Result<_>>()?, self.plan.walls_part())
            }
        };
        let values = by_differences.map(DeviceArray::on_host).transpose()?;
        let stencil =
            values.as_ref().map(|values| Stencil::new(cpu, &self.case, &self.ranks, values)).transpose()?;
        let mut done = 0;
        for piece in problem.slab(&self.ranks).pieces(PIECE / 8) {
            let mut field = vec![T::default(); piece.cells() * problem.dimensions];
            let vector = |(index, vector): (usize, &mut [T])| {
                let [y, z] = piece.row(index / piece.size[0]);
                let point = [piece.start[0] + index % piece.size[0], y, z];
                for (axis, component) in vector.iter_mut().enumerate() {
                    let smooth =
                        spectral.get(axis).map_or(0.0, |values: &Vec<T>| values[done + index].to_f64());
                    *component = T::from_f64(
                        smooth + stencil.as_ref().map_or(0.0, |stencil| stencil.field(point, axis)),
                    );
                }
            };
            cpu.pool.install(|| field.par_chunks_mut(problem.dimensions).enumerate().for_each(vector));
            sink(&field)?;
            done += piece.cells();
        }
        Ok(())
    }
}

impl<T: Float> Solver for PoissonSolver<T> {
    fn step(&self) -> u64 {
        self.steps
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        (0..steps.max((!self.is_solved).into()))
            .try_for_each(|_| self.plan.solve(&self.source, &mut self.potential))?;
        (self.steps, self.is_solved) = (self.steps + steps, true);
        self.plan.wait()
    }

    fn is_steady(&self) -> bool {
        false
    }

    fn columns(&self) -> Vec<String> {
        vec!["energy".into(), "residual".into()]
    }

    fn observe(&mut self) -> Result<Vec<f64>> {
        self.summary().map(|summary| vec![summary.energy, summary.residual])
    }

    fn mesh(&self) -> Mesh {
        let axes = &self.case.problem.axes[..self.case.problem.dimensions];
        Mesh {
            cells: axes.iter().map(|axis| axis.points).collect(),
            spacing: axes.iter().map(|axis| axis.spacing).collect(),
        }
    }

    fn fields(&self) -> Vec<ArrayInfo> {
        let (shape, dimensions) = (self.case.problem.shape(), self.case.problem.dimensions);
        let info = |name: &str, components: &[usize]| ArrayInfo {
            name: name.into(),
            shape: [&shape, components].concat(),
            element: T::ELEMENT,
        };
        vec![info("potential", &[]), info("field", &[dimensions]), info("source", &[])]
    }

    fn exports(&self) -> Vec<String> {
        export::list(&self.case).into_iter().map(|export| export.name).collect()
    }

    fn export(&mut self, folder: &Path) -> Result<()> {
        if self.case.settings.formats.is_empty() {
            return Ok(());
        }
        self.advance(0)?;
        let mut field = Vec::new();
        self.field(|piece| {
            field.extend_from_slice(piece);
            Ok(())
        })?;
        export::write(&self.case, folder, &self.potential.on_host()?, &field)
    }

    fn state(&self) -> Vec<ArrayInfo> {
        Vec::new()
    }

    fn read(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        self.advance(0)?;
        let (problem, [x, y, z]) = (&self.case.problem, self.case.problem.slab(&self.ranks).start);
        let components = if name == "field" { problem.dimensions } else { 1 };
        let mut offset = ((z * problem.axes[1].points + y) * problem.axes[0].points + x) * components;
        let mut hand_out = |piece: &[T]| {
            offset += piece.len();
            sink((offset - piece.len()) as u64, T::elements(piece))
        };
        match name {
            "potential" => self.potential.on_host()?.chunks(PIECE).try_for_each(hand_out),
            "source" => self.source.on_host()?.chunks(PIECE).try_for_each(hand_out),
            "field" => self.field(&mut hand_out),
            _ => Err(Error::failure(format!("the Poisson solver has no array `{name}`"))),
        }
    }

    fn observers(&self) -> Json {
        Json::Null
    }

    fn restore(&mut self, _: &mut dyn Source, restart: Restart<'_>) -> Result<()> {
        if let Restart::Resume { step, .. } = restart {
            self.steps = step;
        }
        Ok(())
    }

    fn results(&mut self) -> Result<Map<String, Json>> {
        let (Summary { energy, range, residual, backward_error }, mesh) = (self.summary()?, self.mesh());
        let results = json!({
            "energy": energy,
            "charge": self.balance.charge,
            "background_density": 0.0 - self.background(),
            "potential_min": range[0],
            "potential_max": range[1],
            "residual": residual,
            "backward_error": backward_error,
            "cells": mesh.cells,
            "spacing": mesh.spacing,
            "origin": self.case.origin[..self.case.problem.dimensions],
            "transforms": self.plan.method(),
        });
        Ok(results.as_object().cloned().unwrap_or_default())
    }

    fn headlines(&mut self) -> Result<Vec<Fact>> {
        let (summary, Balance { charge, magnitude, .. }) = (self.summary()?, self.balance);
        let [low, high] = summary.range.map(|value| significant(value, 5));
        Ok(vec![
            Fact::new("energy", significant(summary.energy, 8)),
            Fact::new("charge", significant(if charge.abs() > 1e-12 * magnitude { charge } else { 0.0 }, 6)),
            Fact::new("potential", format!("{low} to {high}")),
            Fact::new("seven-point residual", significant(summary.residual, 2)),
        ])
    }

    fn report(&mut self) -> Result<Vec<Section>> {
        let summary = self.summary()?;
        self.survey(|survey, _| report::sections(survey, &summary))
    }
}
