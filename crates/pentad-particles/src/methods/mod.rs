//! Integration methods: they make thermostats, the barostat and the minimiser out of the engines' one step.
//!
//! A method has two parts. The host prepares what does not depend on the particles, such as targets and random
//! numbers, and can do so far ahead. A formula then turns those and a measurement into the parameters of the next
//! step. It gives the same bits on the host and on a GPU, so no result depends on which of them applies it.

pub mod barostat;
mod bussi;
mod draws;
mod fire;
pub mod langevin;

pub use barostat::Stiffness;
pub use draws::Draws;
pub use fire::FireState;

use crate::case::{Case, Dynamics};
use crate::space::axes;
use crate::step::StepParameters;
use crate::sums::Sums;
use crate::thermal::{Constant, Thermal};
use bytemuck::Zeroable;
use pentad_core::number::{Real, Sym};
use pentad_core::{Result, cuda_struct};
use std::mem::offset_of;
use std::sync::Arc;

/// The most methods of a case.
pub const MOST_METHODS: usize = 2;

/// What the host prepares for one action of a method.
pub type Inputs<R = f64> = [R; 3];

/// The formula of a method.
pub trait Formula<R: Real> {
    /// Changes the variables, and tells whether the host is needed. A GPU then stops without changing them.
    fn act(&self, now: &Measured<'_, R>, inputs: Inputs<R>, variables: &mut Variables<R>) -> R::Mask;
}

/// One part of the integrator. What it remembers belongs in the [`Variables`], and in the solver's checkpoints.
pub trait Method: Formula<f64> + for<'t> Formula<Sym<'t, f64>> + Send + Sync {
    /// It acts before the steps whose numbers are multiples of this.
    fn every(&self) -> u64;

    /// The inputs of its action at a step, whose random numbers are those of `counter`.
    fn prepare(&self, case: &Case, step: u64, counter: u64) -> Result<Inputs>;

    /// Whether that action also needs the virial of a box that is stretched by [`barostat::PROBE_STRETCH`].
    fn probes(&self, _step: u64) -> bool {
        false
    }
}

/// The methods of a case, in the order in which they act. Without any, or [`langevin`], the energy is constant.
pub fn list(dynamics: &Dynamics) -> Arc<[Box<dyn Method>]> {
    fn boxed(method: impl Method + 'static) -> Box<dyn Method> {
        Box::new(method)
    }
    let all = [
        dynamics.bussi.clone().map(bussi::Bussi).map(boxed),
        dynamics.barostat.clone().map(barostat::Barostat).map(boxed),
        dynamics.tolerance.map(fire::Fire).map(boxed),
    ];
    all.into_iter().flatten().collect()
}

/// The thermostat's kT at a step.
pub fn thermal_energy(case: &Case, step: u64) -> Result<f64> {
    let Dynamics { langevin, bussi, time_step, .. } = &case.dynamics;
    let thermostat = langevin.as_ref().or(bussi.as_ref());
    let temperature =
        thermostat.map_or(Ok(0.0), |thermostat| thermostat.target.at(step as f64 * time_step))?;
    Ok(temperature * case.constants.boltzmann)
}

/// What methods see of the particles. The names are those of [`Sums`].
pub struct Measured<'a, R: Real> {
    case: &'a Case,
    constant: Constant<'a, R>,
    /// The sides of the box in the particles' coordinates.
    lengths: [R; 3],
    virial: [R; 6],
    kinetic: [R; 6],
    thermal: Thermal<R>,
    /// That of the thermostat's group, if it has one.
    group: Option<Thermal<R>>,
    power: R,
    force_squared: R,
    largest: [R; 3],
    /// Whether a stretched box was measured too, and its virial.
    probe: (R::Mask, [R; 6]),
}

impl<'a, R: Real> Measured<'a, R> {
    /// `sums` and `stretched` give the numbers of [`Sums`] by their index.
    pub fn new(
        case: &'a Case,
        constant: Constant<'a, R>,
        lengths: [R; 3],
        sums: &dyn Fn(usize) -> R,
        (is_probed, stretched): (R::Mask, &dyn Fn(usize) -> R),
    ) -> Self {
        fn at<R, const N: usize>(sums: &dyn Fn(usize) -> R, offset: usize) -> [R; N] {
            std::array::from_fn(|k| sums(offset / size_of::<f64>() + k))
        }
        let kinetic = at(sums, offset_of!(Sums, kinetic));
        let ([power], [force_squared]) =
            (at(sums, offset_of!(Sums, power)), at(sums, offset_of!(Sums, force_squared)));
        Self {
            case,
            constant,
            lengths,
            virial: at(sums, offset_of!(Sums, virial)),
            kinetic,
            thermal: Thermal::of(case, constant, kinetic, at(sums, offset_of!(Sums, momentum))),
            group: Thermal::of_group(case, at(sums, offset_of!(Sums, group))),
            power,
            force_squared,
            largest: at(sums, offset_of!(Sums, largest)),
            probe: (is_probed, at(stretched, offset_of!(Sums, virial))),
        }
    }
}

cuda_struct! {
    /// What methods change: some of the [`StepParameters`], and what they remember.
    pub struct Variables<T> {
        pub rescale: [T; 3],
        pub shift: [T; 3],
        pub group_rescale: [T; 3],
        pub group_shift: [T; 3],
        pub opening: T,
        pub time_step: T,
        pub scale: T,
        /// The factor on the thermal velocities that the methods so far have asked for, and a further one on the group's.
        pub thermal_factor: T,
        pub group_factor: T,
        /// The pressure that the barostat has found, and its change of ln V.
        pub pressure: T,
        pub strain: T,
        /// The numbers of [`Stiffness`] and of [`FireState`].
        pub stiffness: [T; 12],
        pub fire: [T; 3],
    }
}

impl Variables<f64> {
    /// Those of steps with these parameters, with nothing remembered.
    pub fn of(parameters: &StepParameters<'_>) -> Self {
        let &StepParameters { rescale, shift, group_rescale, group_shift, opening, time_step, scale, .. } =
            parameters;
        Self {
            rescale,
            shift,
            group_rescale,
            group_shift,
            opening,
            time_step,
            scale,
            thermal_factor: 1.0,
            group_factor: 1.0,
            ..Self::zeroed()
        }
    }

    /// The parameters as methods have changed them.
    pub fn applied_to<'a>(&self, parameters: StepParameters<'a>) -> StepParameters<'a> {
        let &Self { rescale, shift, group_rescale, group_shift, opening, time_step, scale, .. } = self;
        StepParameters { rescale, shift, group_rescale, group_shift, opening, time_step, scale, ..parameters }
    }
}

impl<R: Real> Variables<R> {
    /// Sets the factor on the velocities about the mean flow in the next step. Stirred axes are left alone.
    fn set_thermal_factor(&mut self, now: &Measured<'_, R>, factor: R) {
        let one = factor.lit(1.0);
        self.thermal_factor = factor;
        let on_axes =
            |factor: R| now.case.dynamics.flow.stirred.map(|stirred| if stirred { one } else { factor });
        (self.rescale, self.shift) = (on_axes(factor), axes(|axis| (one - factor) * now.thermal.flow[axis]));
        if let Some(group) = &now.group {
            // The group is first scaled about its own flow, which leaves that of all as it is.
            let further = factor * (one - self.group_factor);
            self.group_rescale = on_axes(factor * self.group_factor);
            self.group_shift = axes(|axis| self.shift[axis] + further * group.flow[axis]);
        }
    }

    /// The factor by which the next step is about to multiply the thermal kinetic energy.
    fn heating(&self, now: &Measured<'_, R>) -> R {
        let (of_all, whole) = (self.thermal_factor * self.thermal_factor, now.thermal.energy);
        let Some(group) = &now.group else { return of_all };
        let (zero, one) = (whole.lit(0.0), whole.lit(1.0));
        let share = R::select(zero.less(whole), group.energy / whole, zero);
        of_all * (one + (self.group_factor * self.group_factor - one) * share)
    }
}

/// The smaller of two numbers, or `a` if `b` is NaN.
fn at_most<R: Real>(a: R, b: R) -> R {
    R::select(b.less(a), b, a)
}

/// The larger of two numbers, or `a` if `b` is NaN.
fn at_least<R: Real>(a: R, b: R) -> R {
    R::select(a.less(b), b, a)
}
