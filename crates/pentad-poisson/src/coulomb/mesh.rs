//! The long-ranged part of Ewald's sum: the energy of Gaussian clouds in the charges' places.

use crate::problem::{Axis, Ends, Problem};
use crate::settings::{Centering, Kernel};
use crate::transform;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::decomposition::Decomposition;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_fft::modes::next_smooth;
use pentad_io::charges::Charge;
use std::f64::consts::PI;

/// A cloud's standard deviation in spacings. The waves that the mesh lacks hold erfc(1.3π) = 8e-9 of its energy.
const WIDTH: f64 = 1.3;

/// The standard deviations at which a cloud is cut off.
const REACH: f64 = 6.15;

/// A grid of cells with the faces of a case. Along an open axis it covers just the clouds.
pub struct Mesh {
    /// Its origin counts from the corner of the case's box.
    problem: Problem,
    /// The standard deviation of a cloud.
    pub width: f64,
}

impl Mesh {
    /// A mesh of at most this spacing. Along each axis, `spans` has the box's faces or the outermost charges.
    pub fn new(case: &Problem, spans: [[f64; 2]; 3], spacing: f64) -> Self {
        let (centering, kernel) = (Centering::Cell, Kernel::Spectral);
        let mut problem = Problem { centering, kernel, permittivity: 1.0, origin: [0.0; 3], ..*case };
        for (axis, [low, high]) in spans.into_iter().enumerate().take(case.dimensions) {
            let ends = case.axes[axis].ends;
            let margin = if ends == Ends::Open { WIDTH * REACH * spacing } else { 0.0 };
            let length = high - low + 2.0 * margin;
            let points = next_smooth((length / spacing).ceil() as usize);
            (problem.axes[axis], problem.origin[axis]) =
                (Axis { points, spacing: length / points as f64, ends }, low - margin);
        }
        Self { problem, width: WIDTH * spacing }
    }

    /// The points that its transforms work on.
    pub fn padded_points(&self) -> f64 {
        self.problem
            .axes
            .iter()
            .map(|axis| axis.points as f64 * if axis.ends == Ends::Open { 2.0 } else { 1.0 })
            .product()
    }

    /// The memory that its energy takes.
    pub fn bytes(&self) -> u64 {
        let arrays = 2 * size_of::<f64>() * self.problem.count();
        arrays as u64 + transform::memory(&self.problem, size_of::<f64>(), false, Decomposition([1; 3])).host
    }

    /// A unit cloud's density along an axis, with its images, at the points that it reaches. They ascend.
    fn profile(&self, axis: usize, position: f64, profile: &mut Vec<(usize, f64)>) {
        profile.clear();
        if axis >= self.problem.dimensions {
            return profile.push((0, 1.0));
        }
        let along = self.problem.axes[axis];
        let (centre, width) =
            ((position - self.problem.origin[axis]) / along.spacing - 0.5, self.width / along.spacing);
        let peak = 1.0 / ((2.0 * PI).sqrt() * self.width);
        profile.extend(
            ((centre - REACH * width).ceil() as i64..=(centre + REACH * width).floor() as i64).map(|index| {
                let (point, sign) = along.fold(Centering::Cell, index);
                (point, sign * peak * (-0.5 * ((index as f64 - centre) / width).powi(2)).exp())
            }),
        );
        profile.sort_by_key(|&(point, _)| point);
        profile.dedup_by(|image, first| (image.0 == first.0).then(|| first.1 += image.1).is_some());
    }

    fn spread(&self, charges: &[Charge], density: &mut [f64]) {
        let ([nx, ny, _], mut profiles, mut row) =
            (self.problem.points(), <[Vec<_>; 3]>::default(), Vec::new());
        for charge in charges {
            (0..3).for_each(|axis| self.profile(axis, charge.position[axis], &mut profiles[axis]));
            let [xs, ys, zs] = &profiles;
            // A cloud that wraps round has two runs of points.
            for run in xs.chunk_by(|a, b| a.0 + 1 == b.0) {
                row.clear();
                row.extend(run.iter().map(|(_, in_x)| charge.charge * in_x));
                for &(z, in_z) in zs {
                    for &(y, in_y) in ys {
                        let (values, factor) =
                            (&mut density[(z * ny + y) * nx + run[0].0..][..row.len()], in_z * in_y);
                        values.iter_mut().zip(&row).for_each(|(value, part)| *value += factor * part);
                    }
                }
            }
        }
    }

    /// The energy of the clouds, for unit permittivity. It is found on the host in `f64`, whatever the case uses.
    pub fn energy(&self, charges: &[Charge], backend: &Backend) -> Result<f64> {
        let host = Domain::alone(&Backend { gpu: None, ..backend.clone() })?;
        let mut transform = transform::plan::<f64>(&host, &self.problem, None)?;
        let array = || DeviceArray::zeros(&host.backend, self.problem.count());
        let (mut density, mut potential) = (array()?, array()?);
        self.spread(charges, density.as_mut_slice().unwrap_or_default());
        // SAFETY: both arrays have the size of the mesh, and lie on the host.
        unsafe { transform.run(Some(&density), &mut potential)? };
        let sum: f64 = density.on_host()?.iter().zip(&*potential.on_host()?).map(|(a, b)| a * b).sum();
        Ok(0.5 * self.problem.cell_volume() * sum)
    }
}
