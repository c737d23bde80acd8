//! Points at which the flow is recorded.

use super::bodies::Body;
use super::frame::Frame;
use pentad_core::{Error, Result};

/// A point, as the fluid cells around it.
#[derive(Clone, Debug)]
pub struct Probe {
    /// Its name in the case.
    pub name: String,
    /// The cells, with weights that sum to 1.
    pub cells: Vec<([usize; 3], f64)>,
}

impl Probe {
    /// The probe that a setting describes.
    pub fn new(name: &str, point: &[f64], frame: &Frame, bodies: &[Body]) -> Result<Self> {
        let key = format!("fluid.probes.{name}");
        let position = frame.position(&key, point)?;
        if (0..3).any(|a| position[a] < -0.5 - 1e-9 || position[a] > frame.cells[a] as f64 - 0.5 + 1e-9) {
            return Err(Error::input(format!("is {point:?}, outside the domain"))
                .at(key)
                .with_remedy(format!("move it inside, where the domain has {}", frame.describe_domain())));
        }
        let is_fluid =
            |cell: [usize; 3]| !bodies.iter().any(|body| body.solid.contains(cell.map(|index| index as f64)));
        let mut cells: Vec<_> = frame.surrounding(position).filter(|(cell, _)| is_fluid(*cell)).collect();
        let total: f64 = cells.iter().map(|(_, weight)| weight).sum();
        if cells.is_empty() {
            return Err(Error::input(format!("is {point:?}, inside a body"))
                .at(key)
                .with_remedy("move it into the fluid"));
        }
        cells.iter_mut().for_each(|(_, weight)| *weight /= total);
        Ok(Self { name: name.into(), cells })
    }
}
