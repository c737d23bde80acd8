//! What Pentad chose for a fluid, in words.

use super::Case;
use super::bodies::AreaKind;
use super::drives::Origin;
use super::faces::Condition;
use crate::settings::Fluid;
use pentad_core::Assumption;
use pentad_core::grid::AXIS_NAMES;
use pentad_core::report::significant;

/// The most bodies whose scales are listed.
const LISTED: usize = 3;

fn number(value: f64) -> String {
    significant(value, 5)
}

impl Case {
    /// A vector on the solver's axes, as the case would write it.
    pub fn show_vector(&self, vector: [f64; 3]) -> String {
        format!("({})", self.frame.lattice.project(vector).map(number).collect::<Vec<_>>().join(", "))
    }

    /// The choices for the keys that the `given` settings leave out. `origin` is that of the reference velocity.
    pub(super) fn list_assumptions(
        &self,
        given: &Fluid,
        origin: Option<Origin>,
        is_unbalanced: bool,
    ) -> Vec<Assumption> {
        let (mut list, units, frame) = (Vec::new(), &self.units, &self.frame);
        let mut add = |key: &str, is_chosen: bool, message: String| {
            list.extend(is_chosen.then(|| Assumption::new(format!("fluid.{key}"), message)));
        };
        add(
            "size",
            given.size.is_none(),
            "lattice units, in which a cell's side and the time step are 1".into(),
        );
        add("density", given.size.is_some() && given.density.is_none(), "a density of 1".into());
        let unsaid =
            |&index: &usize| given.boundary.all.is_none() && given.boundary.key_along(index).is_none();
        let axes: Vec<_> =
            (0..frame.lattice.dimensions()).filter(unsaid).map(|index| AXIS_NAMES[index]).collect();
        add("boundary", !axes.is_empty(), format!("periodic faces along {}", axes.join(", ")));
        let reason = if self.has_default_step {
            "which keeps the error of compressibility under 1%"
        } else {
            "as stored"
        };
        add(
            "mach",
            given.size.is_some() && given.mach.is_none() && given.omega.is_none(),
            format!("a time step of {}, {reason}", number(units.time)),
        );

        let source = match origin {
            Some(Origin::Inflow) => ", the inflow's highest",
            Some(Origin::Wall) => ", that of the fastest wall",
            Some(Origin::Start) => ", the highest at the start",
            Some(Origin::Buoyancy) => ", the free-fall velocity of the buoyancy",
            None => "",
        };
        let speed = self.reference_velocity.map_or("the mean velocity over the whole box".into(), |speed| {
            format!("a speed of {}{source}", number(speed))
        });
        let has_scale = self.reference_velocity.is_some() || self.settling_time().is_some();
        add(
            "reference_velocity",
            given.reference_velocity.is_none() && has_scale,
            format!("coefficients use {speed}"),
        );
        let owner =
            self.bodies.first().map_or("the shortest side".into(), |body| format!("that of {}", body.name));
        add(
            "reference_length",
            given.reference_length.is_none(),
            format!("the Reynolds number uses a length of {}, {owner}", number(self.reference_length)),
        );
        for (body, given) in self.bodies.iter().zip(given.bodies.values()).take(LISTED) {
            let key = |key: &str| format!("bodies.{}.{key}", body.name);
            let area = number(body.area * units.area());
            let which = match body.area_kind {
                AreaKind::Frontal | AreaKind::Given => "the frontal area",
                AreaKind::Planform => "the planform area",
                AreaKind::Length => "the reference length",
            };
            add(
                &key("reference_area"),
                given.reference_area.is_none(),
                format!("cd and cl use {area}, {which}"),
            );
            let [drag, lift] = [body.drag, body.lift].map(|along| self.show_vector(along));
            add(
                &key("drag_direction"),
                given.drag_direction.is_none(),
                format!("drag along {drag}, lift along {lift}"),
            );
        }

        add("initial.pressure", is_unbalanced, "the pressure that balances the start".into());
        add(
            "temperature",
            self.noise.is_some() && self.bodies.iter().any(|body| body.solid.is_smooth()),
            "the bodies' walls lie half-way between cells, where they keep the temperature".into(),
        );
        let rest = &self.rest_pressure;
        add(
            "reference_pressure",
            given.reference_pressure.is_none() && rest.level != 0.0,
            format!("the fluid has its reference density at a pressure of {}", significant(rest.level, 8)),
        );
        let is_level = |(face, condition): (usize, &Condition)| {
            let is_flat = |axis: usize| !condition.values().iter().any(|value| value.varies_along(axis));
            condition.is_open()
                && (0..3).any(|axis| axis != face / 2 && rest.gradient[axis] != 0.0 && is_flat(axis))
        };
        let faces = if self.faces.iter().enumerate().any(is_level) {
            "; an open face has its pressure at half its height, and is hydrostatic above and below"
        } else {
            ""
        };
        add(
            "hydrostatic",
            given.hydrostatic.is_none() && rest.gradient != [0.0; 3],
            format!("a force of {} changes only the pressure{faces}", self.show_vector(rest.gradient)),
        );
        list
    }
}
