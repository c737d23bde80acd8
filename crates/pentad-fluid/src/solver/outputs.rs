//! The arrays and the results that a case asks for beyond the usual ones.

use super::selected::{Kind, emit};
use super::time_averages::STORED;
use super::{FluidSolver, arrays};
use crate::averages;
use crate::case::Case;
use crate::case::extract::Extract;
use crate::engine::View;
use crate::selection::Selection;
use crate::settings::DerivedField;
use pentad_core::array::{ArrayInfo, ElementType, Elements, Sink};
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use pentad_core::report::{Fact, Report, significant};
use pentad_core::solver::{Contents, Memory};
use pentad_core::{Error, Result};
use serde_json::json;
use std::sync::Arc;

const DERIVED: [DerivedField; 2] = [DerivedField::Vorticity, DerivedField::QCriterion];

/// The fields of the time averages.
const AVERAGED: [&str; 3] = ["velocity_mean", "pressure_mean", "reynolds_stress"];

/// The bytes on the host for the pieces of a derived or an averaged field.
const STAGING: u64 = 32 << 20;

/// The bytes on rank 0 for a cell that touches a body whose surface is written.
const SURFACE_BYTES: u64 = 700;

/// The most planes that get headlines.
const HEADLINED: usize = 3;

/// Whether an array includes a pressure at rest, and so has 64 bits.
fn has_rest_pressure(case: &Case, name: &str) -> bool {
    ["pressure", "pressure_mean"].contains(&name) && !case.rest_pressure.is_zero()
}

/// An array on the whole grid that has a [`Kind`].
fn info(case: &Case, name: &str, precision: ElementType) -> ArrayInfo {
    let components = Kind::named(case, name).map(|kind| kind.components(case)).filter(|&count| count > 1);
    let is_wide = has_rest_pressure(case, name) || name == STORED[1];
    ArrayInfo {
        name: name.into(),
        shape: case.frame.shape().into_iter().chain(components).collect(),
        element: if is_wide { ElementType::F64 } else { precision },
    }
}

/// All fields that an extract can have.
fn available<S: Storage>(case: &Case) -> Vec<ArrayInfo> {
    let averaged = AVERAGED.into_iter().filter(|_| case.outputs.average.is_some());
    let more = DERIVED.map(DerivedField::name).into_iter().chain(averaged);
    arrays::fields::<S>(case)
        .into_iter()
        .chain(more.map(|name| info(case, name, S::Float::ELEMENT)))
        .collect()
}

/// Fails if an extract names a field that the case does not have.
pub fn check_extracts(case: &Case) -> Result<()> {
    let names = Vec::from_iter(available::<f32>(case).into_iter().map(|field| field.name));
    for extract in &case.outputs.extracts {
        let Some(field) = extract.fields.iter().find(|field| !names.contains(field)) else { continue };
        let key = if extract.film.as_ref() == Some(field) { "film" } else { "fields" };
        let remedy = match AVERAGED.contains(&field.as_str()) {
            true => "add the table [fluid.average]".into(),
            false => format!("choose among {}", names.join(", ")),
        };
        return Err(Error::input(format!("the case has no field `{field}`"))
            .at(format!("fluid.extracts.{}.{key}", extract.name))
            .with_remedy(remedy));
    }
    Ok(())
}

/// What these outputs add to the memory of a rank with a block of this size.
pub fn output_memory(case: &Case, size: [usize; 3], on_gpu: bool) -> Memory {
    let outputs = &case.outputs;
    let moments = outputs
        .average
        .map_or(0, |_| averages::memory(case.frame.lattice, size, case.storage.bytes().max(4)));
    let has_fields = moments > 0 || !outputs.extracts.is_empty() || !case.settings.derived_fields.is_empty();
    let surface = outputs.surfaces.iter().map(|&body| case.bodies[body].touching * SURFACE_BYTES).max();
    let host = u64::from(has_fields) * STAGING.min(200 * case.frame.count()) + surface.unwrap_or(0);
    if on_gpu { Memory { host, gpu: moments } } else { Memory { host: host + moments, gpu: 0 } }
}

/// Passes on those of a piece of a whole field, with so many components, that a selection takes.
fn pick(
    case: &Case,
    (selection, each): (&Selection, usize),
    (offset, piece): (u64, Elements<'_>),
    sink: &mut Sink<'_>,
) -> Result<()> {
    let (grid, first) = (Region::whole(case.frame.cells), offset as usize / each);
    let part = |cell: usize| match piece {
        Elements::U8(values) => values.get(cell * each..(cell + 1) * each).map(Elements::U8),
        Elements::F32(values) => values.get(cell * each..(cell + 1) * each).map(Elements::F32),
        Elements::F64(values) => values.get(cell * each..(cell + 1) * each).map(Elements::F64),
    };
    (first..).zip((0..).map_while(part)).try_for_each(|(cell, values)| {
        selection.place_of(grid.cell(cell)).map_or(Ok(()), |place| sink((place * each) as u64, values))
    })
}

impl<S: Storage> FluidSolver<S> {
    /// The usual arrays, and those that the case asks for. Snapshots leave out the averages.
    pub(super) fn with_outputs(&self, mut contents: Contents) -> Contents {
        let case = self.case();
        let whole = |name: &str| info(case, name, S::Float::ELEMENT);
        let derived = DERIVED.iter().filter(|field| case.settings.derived_fields.contains(field));
        for field in derived.map(|field| whole(field.name())) {
            contents.images.push(field.clone());
            contents.fields.push(field);
        }
        contents.fields.extend(self.sampling().iter().flat_map(|_| AVERAGED.map(whole)));
        contents.checkpoint.extend(STORED.into_iter().filter(|_| self.samples() > 0).map(whole));
        for extract in &case.outputs.extracts {
            let fields =
                available::<S>(case).into_iter().filter(|field| extract.fields.contains(&field.name));
            contents.fields.extend(fields.map(|field| ArrayInfo {
                name: format!("{}.{}", extract.name, field.name),
                shape: [&extract.shape(), &field.shape[case.frame.lattice.dimensions()..]].concat(),
                element: field.element,
            }));
        }
        contents
    }

    fn read_selected(&mut self, name: &str, selection: Selection, sink: &mut Sink<'_>) -> Result<()> {
        let problem = Arc::clone(&self.problem);
        let (case, block) = (&*problem.case, &problem.block);
        let field = available::<S>(case).into_iter().find(|field| field.name == name);
        let field = field.unwrap_or_else(|| info(case, name, S::Float::ELEMENT));
        let Some(kind) = Kind::named(case, name) else {
            let each = (field.elements() / case.frame.count()) as usize;
            return self.read_array(name, &mut |offset, piece| {
                pick(case, (&selection, each), (offset, piece), sink)
            });
        };
        // Such a pressure is made from the density's excess, as that of the whole grid is, which gives the same bits.
        let (kind, adds_rest) = match (kind, has_rest_pressure(case, name)) {
            (Kind::Flow(view), true) => (Kind::Flow(View { scale: 1.0, ..view }), true),
            (Kind::Mean(view), true) => (Kind::Mean(View { scale: 1.0, ..view }), true),
            other => other,
        };
        self.for_selected(kind, selection, &mut |piece, values| {
            let cells = (0..piece.place.rows()).flat_map(|row| piece.row(row)).take_while(|_| adds_rest);
            for (cell, value) in cells.zip(&mut *values) {
                let position = [0, 1, 2].map(|axis| block.to_global(axis, cell[axis]) as f64);
                *value = *value / 3.0 * case.units.pressure() + case.rest_pressure.at(&case.frame, position);
            }
            emit(&selection, piece, values, field.element, sink)
        })
    }

    /// Reads any array.
    pub(super) fn read_any(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        let case = Arc::clone(&self.problem.case);
        for extract in &case.outputs.extracts {
            if let Some((_, field)) = name.split_once('.').filter(|(owner, _)| *owner == extract.name) {
                return self.read_selected(field, extract.selection, sink);
            }
        }
        match Kind::named(&case, name) {
            None | Some(Kind::Flow(_) | Kind::Solid) => self.read_array(name, sink),
            Some(_) => self.read_selected(name, Selection::new(Region::whole(case.frame.cells), 1), sink),
        }
    }

    /// Adds the fluxes through planes, and what there is to know of the averages and the extracts. All ranks must call it.
    pub(super) fn report_outputs(&mut self, report: &mut Report) -> Result<()> {
        let case = Arc::clone(&self.problem.case);
        for (number, plane) in case.outputs.planes.iter().enumerate() {
            let flux = self.flux_through(plane)?;
            report.results.entry("planes").or_insert(json!({}))[&plane.name] = json!({ "flux": flux });
            let headline = Fact::new(format!("last flux through {}", plane.name), significant(flux, 5));
            report.headlines.extend((number < HEADLINED).then_some(headline));
        }
        for extract @ Extract { name, mesh, .. } in &case.outputs.extracts {
            report.results.entry("extracts").or_insert(json!({}))[name] =
                json!({ "cells": mesh.cells, "first": extract.first(), "spacing": mesh.spacing });
        }
        if let Some(sampling) = self.sampling() {
            let times = (self.samples() > 0).then(|| {
                [sampling.next_after(0), self.step - self.step % sampling.every].map(|step| case.time(step))
            });
            report.results.insert("average".into(), json!({ "samples": self.samples(), "times": times }));
            let warning = times.is_none().then(|| sampling.too_late());
            report.notices.warnings.extend(warning.filter(|warning| !case.warnings.contains(warning)));
        }
        Ok(())
    }
}
