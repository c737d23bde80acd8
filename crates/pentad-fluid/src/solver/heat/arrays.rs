//! The temperature's field and its state on their way in and out, a bounded piece at a time.

use super::super::FluidSolver;
use super::super::arrays::{PIECE, stretches};
use super::results::HeatObservers;
use super::{HeatSolver, heat_of};
use crate::case::Case;
use crate::case::heat::Heat;
use crate::heat::walls::FLUID;
use pentad_core::array::{ArrayInfo, ElementType, Elements, Sink, Source};
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use pentad_core::solver::{Given, Restart};
use pentad_core::{Error, Result};
use serde_json::{Value as Json, json};
use std::ops::{Range, RangeInclusive};

/// The name of the field.
pub const FIELD: &str = "temperature";

/// The name of the checkpoint's array, which holds each cell's temperature less the reference, and its remainder.
pub const STATE: &str = "heat";

/// Whether the field has 64 bits, which keep its differences beside the reference.
fn is_wide<T: Float>(heat: &Heat) -> bool {
    heat.reference != 0.0 || T::ELEMENT == ElementType::F64
}

/// The field of a case that has a temperature.
pub fn field<T: Float>(case: &Case) -> Option<ArrayInfo> {
    let element = if is_wide::<T>(case.heat.as_ref()?) { ElementType::F64 } else { T::ELEMENT };
    Some(ArrayInfo { name: FIELD.into(), shape: case.frame.shape(), element })
}

/// Its state.
pub fn state<T: Float>(case: &Case) -> Option<ArrayInfo> {
    let shape = [case.frame.shape(), vec![2]].concat();
    case.heat.as_ref().map(|_| ArrayInfo { name: STATE.into(), shape, element: T::ELEMENT })
}

/// The values that may be written to the field with this name, if it is the temperature.
pub fn range(name: &str) -> Option<RangeInclusive<f64>> {
    (name == FIELD).then_some(-1e30..=1e30)
}

impl<T: Float> HeatSolver<T> {
    /// The places from a piece's first cell to its last, and those of its own cells among them.
    fn places(&self, piece: Region) -> (Range<usize>, impl Iterator<Item = usize> + use<T>) {
        let whole = Region::whole(self.problem.geometry.size);
        let (first, last) = (whole.index(piece.start), whole.index(piece.cell(piece.cells() - 1)));
        (first..last + 1, whole.rows_of(piece).flatten().map(move |place| place - first))
    }

    /// One of the state's two arrays on a piece of owned cells, with nothing for the solid ones.
    pub(super) fn read_piece(&self, part: usize, piece: Region) -> Result<Vec<Option<T>>> {
        let (span, places) = self.places(piece);
        let mut values = vec![T::default(); span.len()];
        self.arrays.state[part].read(span.start, &mut values)?;
        Ok(places
            .map(|place| (self.walls.words[span.start + place] & FLUID != 0).then_some(values[place]))
            .collect())
    }

    /// Replaces the state in the owned cells. `give` fills the two numbers of the cells from the one with a global number on.
    fn replace(&mut self, mut give: impl FnMut(u64, &mut [[f64; 2]]) -> Result<()>) -> Result<()> {
        for piece in self.problem.block.interior().pieces(PIECE) {
            let mut given = vec![[0.0; 2]; piece.cells()];
            stretches(&self.problem.block, piece)
                .into_iter()
                .try_for_each(|(first, cells)| give(first, &mut given[cells]))?;
            for part in 0..2 {
                let (span, places) = self.places(piece);
                let mut values = vec![T::default(); span.len()];
                places.zip(&given).for_each(|(place, given)| values[place] = T::from_f64(given[part]));
                self.arrays.state[part].write(span.start, &values)?;
            }
        }
        Ok(())
    }

    /// What a checkpoint holds beside its array.
    pub fn stored(&self) -> Json {
        let (step, reference) = (self.saved.unwrap_or(self.step), heat_of(&self.problem).reference);
        json!({ "step": step, "speed": self.speed, "reference": reference, "observers": self.observers })
    }
}

impl<S: Storage> FluidSolver<S> {
    /// Hands out the [`FIELD`] or the [`STATE`].
    pub(in super::super) fn read_heat(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        if name == FIELD {
            self.look_ahead()?;
        }
        let Some(heat) = &mut self.heat else { return Ok(()) };
        if name == STATE {
            heat.rewind();
        }
        let (block, reference) = (&self.problem.block, heat_of(&self.problem).reference);
        for piece in block.interior().pieces(PIECE) {
            let read = |part| {
                Ok::<_, Error>(Vec::from_iter(
                    heat.read_piece(part, piece)?.into_iter().map(Option::unwrap_or_default),
                ))
            };
            let (values, remainders) = (read(0)?, if name == STATE { read(1)? } else { Vec::new() });
            for (first, cells) in stretches(block, piece) {
                if name == STATE {
                    let pairs = Vec::from_iter(cells.flat_map(|cell| [values[cell], remainders[cell]]));
                    sink(2 * first, Float::elements(&pairs))?;
                } else if is_wide::<S::Float>(heat_of(&self.problem)) {
                    sink(
                        first,
                        Elements::F64(&Vec::from_iter(
                            values[cells].iter().map(|value| reference + value.to_f64()),
                        )),
                    )?;
                } else {
                    sink(first, Float::elements(&values[cells]))?;
                }
            }
        }
        Ok(())
    }

    /// Replaces the temperature.
    pub(in super::super) fn write_temperature(&mut self, given: Given<'_>) -> Result<()> {
        let Some(heat) = &mut self.heat else { return Err(Error::input(format!("{FIELD} cannot be set"))) };
        let bytes = match given {
            Given::Host(values) => values.bytes().to_vec(),
            Given::Gpu(values) => values.to_vec()?,
        };
        let (is_wide, reference) =
            (is_wide::<S::Float>(heat_of(&self.problem)), heat_of(&self.problem).reference);
        let value = |cell: usize| match is_wide {
            true => f64::from_ne_bytes(bytes.as_chunks().0[cell]),
            false => f32::from_ne_bytes(bytes.as_chunks().0[cell]).into(),
        };
        heat.replace(|first, cells| {
            (first as usize..).zip(cells).for_each(|(cell, out)| *out = [value(cell) - reference, 0.0]);
            Ok(())
        })?;
        (heat.step, heat.saved, self.measured) = (self.step, None, None);
        heat.exchange(&self.halos, true)?;
        self.renew_buoyancy()
    }

    /// Takes up the temperature of a checkpoint. A new run from a state without one keeps its initial temperature.
    pub(in super::super) fn restore_heat(
        &mut self,
        arrays: &mut dyn Source,
        restart: &Restart<'_>,
    ) -> Result<()> {
        let Some(heat) = &mut self.heat else { return Ok(()) };
        let (case, given) = (&self.problem.case, heat_of(&self.problem));
        let (Restart::Resume { observers, .. } | Restart::Anew { observers, .. }) = restart;
        let (stored, fresh) = (&observers[STATE], HeatObservers::new(case, &heat.observables));
        let is_stored =
            arrays.info(STATE).is_some_and(|info| info.shape == [case.frame.shape(), vec![2]].concat());
        (heat.step, heat.speed, heat.observers) = match *restart {
            Restart::Anew { .. } => (0, case.expected_speed(given), fresh),
            Restart::Resume { step, .. } => {
                let own_step = stored["step"].as_u64().filter(|own| {
                    is_stored && step.checked_sub(*own).is_some_and(|lag| lag < given.step_every)
                });
                let speed = stored["speed"].as_f64().filter(|speed| (0.0..=1.0).contains(speed));
                let found = own_step.zip(speed).zip(fresh.resumed(&stored["observers"]));
                found.map(|((step, speed), observers)| (step, speed, observers)).ok_or_else(|| {
                    Error::input("the checkpoint's temperature does not belong to this case")
                        .with_remedy("start a new run from its state with run.from")
                })?
            }
        };
        heat.saved = None;
        if !is_stored {
            return Ok(());
        }
        let shift = stored["reference"].as_f64().map_or(0.0, |reference| reference - given.reference);
        heat.replace(|first, cells| {
            arrays.read(STATE, 2 * first, cells.as_flattened_mut())?;
            cells.iter_mut().filter(|_| shift != 0.0).for_each(|[value, _]| *value += shift);
            Ok(())
        })?;
        heat.exchange(&self.halos, true)?;
        self.renew_buoyancy()
    }
}
