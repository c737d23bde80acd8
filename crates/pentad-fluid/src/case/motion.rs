//! Bodies that turn or slide within their own outlines.

use super::frame::{Frame, one_per_axis};
use super::outline::Outline;
use super::quantity::{Quantity, Resolver};
use super::scan::{Finding, Scan};
use super::shapes::Solid;
use super::survey::{ValueProfile, all_times};
use crate::settings::{self, AngularVelocity};
use pentad_core::report::significant;
use pentad_core::shape::{cross, dot};
use pentad_core::{Error, Result};
use pentad_io::value::Value;

/// The numbers of a rigid motion: the velocity, then the angular velocity.
pub const TWIST: usize = 6;

/// The distances in cells and the angles by which a body is displaced, to see whether it keeps its outline. None is a multiple
/// of another, so that teeth and blades do not all meet their neighbours.
const DISTANCES: [f64; 4] = [0.77, 2.7, 11.3, 47.9];
const ANGLES: [f64; 4] = [0.047, 0.37, 1.0, 2.4];

/// The most points of the wall among which the fastest is sought.
const FASTEST_AMONG: usize = 1024;

/// The times of a run at which it is sought.
const TIMES: usize = 1025;

/// The motion of a body, on the solver's axes.
#[derive(Clone, Debug)]
pub struct Motion {
    /// The setting that it came from.
    pub key: String,
    /// The velocity and the angular velocity as they were given.
    pub values: [[Quantity; 3]; 2],
    /// What turns those into a velocity in the case's units, and into one for each cell of an arm. In 2D the case's x and y are
    /// the solver's axes 0 and 2, so its z is against axis 1.
    pub factors: [f64; 2],
    /// The position that it turns about.
    center: [f64; 3],
    frame: Frame,
    /// The arms of points all over its wall.
    arms: Vec<[f64; 3]>,
}

/// A value that may depend on the time alone.
fn uniform(key: &str, value: &Value, resolver: Resolver<'_>) -> Result<Quantity> {
    let quantity =
        (!matches!(value, Value::Array { .. })).then(|| resolver.scalar(key, value)).transpose()?;
    quantity.filter(|quantity| !(0..3).any(|axis| quantity.varies_along(axis))).ok_or_else(|| {
        Error::input("varies in space, but a body is rigid")
            .at(key)
            .with_remedy("give a number, or a formula in t alone")
    })
}

fn vector(key: &str, components: Option<&Vec<Value>>, resolver: Resolver<'_>) -> Result<[Quantity; 3]> {
    let (mut vector, lattice) = (resolver.vector(key, None)?, resolver.frame.lattice);
    let Some(components) = components else { return Ok(vector) };
    one_per_axis(key, lattice, components.len())?;
    for (index, (value, &axis)) in components.iter().zip(lattice.axes()).enumerate() {
        vector[axis] = uniform(&format!("{key}.{index}"), value, resolver)?;
    }
    Ok(vector)
}

fn angular_velocity(
    key: &str,
    given: Option<&AngularVelocity>,
    resolver: Resolver<'_>,
) -> Result<[Quantity; 3]> {
    let (mut rates, is_planar) = (resolver.vector(key, None)?, resolver.frame.lattice.dimensions() == 2);
    let refusal = |cause: &str, remedy: &str| Err(Error::input(cause).at(key).with_remedy(remedy));
    match given {
        None => {}
        Some(AngularVelocity::Planar(rate)) if is_planar => rates[1] = uniform(key, rate, resolver)?,
        Some(AngularVelocity::Planar(_)) => {
            return refusal(
                "is one value, which in 3D names no axis",
                "give a vector along the axis, such as [0, 0, 1.5]",
            );
        }
        Some(AngularVelocity::Components(_)) if is_planar => {
            return refusal(
                "is a list, but in 2D a body turns about z alone",
                "give one value, which is positive anticlockwise",
            );
        }
        Some(AngularVelocity::Components(components)) => rates = vector(key, Some(components), resolver)?,
    }
    Ok(rates)
}

/// Directions of length 1 that span all those which a vector ever has.
fn directions(vector: &[Quantity; 3]) -> Vec<[f64; 3]> {
    let mut basis = Vec::<[f64; 3]>::new();
    let times =
        all_times().take(if vector.iter().any(|part| part.timed().is_some()) { usize::MAX } else { 1 });
    for value in times.map(|time| vector.each_ref().map(|part| part.at([0.0; 3], time))) {
        let new = basis.iter().fold(value, |new, &old| [0, 1, 2].map(|a| new[a] - dot(new, old) * old[a]));
        let square = dot(new, new);
        basis.extend(
            (square.is_normal() && square > 1e-12 * dot(value, value))
                .then(|| new.map(|part| part / square.sqrt())),
        );
    }
    basis
}

impl Motion {
    /// The motion that a setting gives the body with this number, unless that is rest.
    pub fn new(
        key: String,
        settings: &settings::Motion,
        solids: &[&Solid],
        number: usize,
        resolver: Resolver<'_>,
    ) -> Result<Option<Self>> {
        let frame = resolver.frame;
        let values = [
            vector(&format!("{key}.velocity"), settings.velocity.as_ref(), resolver)?,
            angular_velocity(
                &format!("{key}.angular_velocity"),
                settings.angular_velocity.as_ref(),
                resolver,
            )?,
        ];
        let given = settings
            .center
            .as_ref()
            .map(|point| frame.position(&format!("{key}.center"), point))
            .transpose()?;
        let [slides, turns] = values.each_ref().map(|vector| !vector.iter().all(Quantity::is_zero));
        if !slides && !turns {
            return Ok(None);
        }
        let Some(center) = given.or(solids[number].center()).or((!turns).then_some([0.0; 3])) else {
            return Err(Error::input("needs a center, since the body's shape has none")
                .at(key)
                .with_remedy("give center, a point on the axis that it turns about"));
        };
        let factors = [1.0, if frame.lattice.dimensions() == 2 { -frame.spacing } else { frame.spacing }];
        let mut motion = Self { key, values, factors, center, frame, arms: Vec::new() };
        motion.check_finite(0.0)?;
        let outline = Outline::new(&frame, solids, number);
        motion.check_outline(&outline)?;
        let points = outline.points.iter().step_by(outline.points.len().div_ceil(FASTEST_AMONG) | 1);
        motion.arms = points.map(|&point| motion.arm(point)).collect();
        Ok(Some(motion))
    }

    fn check_finite(&self, until: f64) -> Result<()> {
        let scan = Scan { frame: self.frame, face: None, until };
        self.values.iter().try_for_each(|vector| scan.longest(&self.key, vector).map(drop))
    }

    /// Refuses a motion that would move the wall.
    fn check_outline(&self, outline: &Outline<'_>) -> Result<()> {
        let refusal = |setting: &str, point: [f64; 3], remedy: &str| {
            let place = self.frame.describe(point);
            Err(Error::input(format!(
                "would move the body's outline, as at {place}, but a body can only move within its own"
            ))
            .at(format!("{}.{setting}", self.key))
            .with_remedy(remedy))
        };
        for (along, distance) in
            directions(&self.values[0]).into_iter().flat_map(|along| DISTANCES.map(|d| (along, d)))
        {
            if let Some(point) = outline.leaves(|point| [0, 1, 2].map(|a| point[a] + distance * along[a])) {
                let remedy = "hold a travelling body at rest, and give the inlet, the walls and the start the opposite velocity; \
                              a belt must reach from face to face";
                return refusal("velocity", point, remedy);
            }
        }
        for (axis, angle) in
            directions(&self.values[1]).into_iter().flat_map(|axis| ANGLES.map(|angle| (axis, angle)))
        {
            // Rodrigues's formula.
            let turned = |point: [f64; 3]| {
                let across = cross(axis, self.arm(point));
                let inward = cross(axis, across);
                [0, 1, 2].map(|a| point[a] + angle.sin() * across[a] + (1.0 - angle.cos()) * inward[a])
            };
            if let Some(point) = outline.leaves(turned) {
                let remedy = "turn only a body of revolution, such as a wheel or a shaft, and give a center on its axis";
                return refusal("angular_velocity", point, remedy);
            }
        }
        Ok(())
    }

    /// The way from the centre to a position. Parts that never add to the velocity are cleared, so that equal cells look equal.
    pub fn arm(&self, position: [f64; 3]) -> [f64; 3] {
        let (arm, turns) =
            (self.frame.separation(self.center, position), |a: usize| !self.values[1][a % 3].is_zero());
        [0, 1, 2].map(|a| if turns(a + 1) || turns(a + 2) { arm[a] } else { 0.0 })
    }

    /// Its numbers at a time, as velocities in the case's units.
    pub fn twist(&self, time: f64) -> [f64; TWIST] {
        std::array::from_fn(|part| {
            self.factors[part / 3] * self.values[part / 3][part % 3].at([0.0; 3], time)
        })
    }

    /// The highest speed of its wall at a time.
    pub fn speed(&self, time: f64) -> f64 {
        let twist = self.twist(time);
        let velocities = self.arms.iter().map(|&arm| crate::rules::wall_velocity(twist, arm));
        velocities.map(|velocity| dot(velocity, velocity)).fold(0.0, f64::max).sqrt()
    }

    /// Whether it changes in time.
    pub fn is_timed(&self) -> bool {
        self.values.as_flattened().iter().any(|value| value.timed().is_some())
    }

    /// The speed of its wall over all time, for a run that ends at the time `end`. The mean is that of its velocity.
    pub fn profile(&self, end: Option<f64>) -> Result<ValueProfile> {
        let [sliding, turning] =
            self.values.each_ref().map(|vector| ValueProfile::new(&self.frame, None, vector, end));
        let sliding = sliding?;
        let is_unbounded = sliding.is_unbounded || turning?.is_unbounded;
        let last = if is_unbounded {
            end.unwrap_or(0.0)
        } else if self.is_timed() {
            f64::INFINITY
        } else {
            0.0
        };
        let peak =
            all_times().take_while(|&time| time <= last).map(|time| self.speed(time)).fold(0.0, f64::max);
        Ok(ValueProfile {
            mean: sliding.mean,
            peak,
            peak_along_mean: peak,
            is_unbounded,
            ..ValueProfile::default()
        })
    }

    /// The highest speed of its wall up to a time.
    pub fn fastest(&self, until: f64) -> Result<Finding> {
        self.check_finite(until)?;
        let times = (0..if self.is_timed() { TIMES } else { 1 })
            .map(|index| until * index as f64 / (TIMES - 1) as f64);
        let faster = |best: (f64, f64), next: (f64, f64)| if next.1 > best.1 { next } else { best };
        let (time, value) = times.map(|time| (time, self.speed(time))).fold((0.0, 0.0), faster);
        let when =
            if self.is_timed() { format!(" when t = {}", significant(time, 5)) } else { String::new() };
        Ok(Finding { key: self.key.clone(), value, place: format!(" at the body's wall{when}") })
    }
}

/// The motion of each body.
pub fn resolve(
    fluid: &settings::Fluid,
    solids: &[&Solid],
    resolver: Resolver<'_>,
) -> Result<Vec<Option<Motion>>> {
    let of_body = |(number, (name, body)): (usize, (&String, &settings::Body))| match &body.motion {
        Some(motion) => Motion::new(format!("fluid.bodies.{name}.motion"), motion, solids, number, resolver),
        None => Ok(None),
    };
    fluid.bodies.iter().enumerate().map(of_body).collect()
}
