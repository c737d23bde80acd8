//! The external force, a formula for each axis. A GPU fuses it into the step.

use super::{ForceTerm, Setup, Source};
use crate::cpu::{ForceBuffer, Job, TASK};
use crate::cuda::Tables;
use pentad_core::expression::{Column, Expression};
use pentad_core::number::Tape;

struct External {
    setup: Setup,
    components: Vec<Expression>,
}

pub fn term(setup: &Setup) -> Option<Box<dyn ForceTerm>> {
    Some(Box::new(External { components: setup.case.model.external.clone()?, setup: setup.clone() }))
}

impl ForceTerm for External {
    fn add(&self, &Job { all, first, position, scale, .. }: &Job<'_>, buffer: &mut ForceBuffer) {
        let (mut columns, mut values) = ([[0.0; TASK]; 5], [0.0; TASK]);
        for (at, &position) in position.iter().enumerate() {
            [columns[0][at], columns[1][at], columns[2][at]] = self.setup.in_box(position, scale);
            columns[3][at] = f64::from(all.kind[first + at] + 1);
            columns[4][at] = all.mass(first + at) / all.model.mass_unit;
        }
        let [x, y, z, kind, mass] = columns.each_ref().map(|column| Column::Each(column));
        let time = Column::Same(all.parameters.step as f64 * all.parameters.time_step);
        for (expression, force) in self.components.iter().zip(&mut buffer.force) {
            expression.evaluate_many(&[x, y, z, time, kind, mass], &mut values[..position.len()]);
            force.iter_mut().zip(values).for_each(|(force, value)| *force += value);
        }
    }

    fn cuda(&self, _: &mut Tables) -> Source {
        let formula = Tape::<f64>::traced("void external(const double* variables, double* force)", |tape| {
            let variables = tape.inputs::<6>("variables", 6);
            tape.outputs("force", &Vec::from_iter(self.components.iter().map(|f| f.evaluate(&variables))));
        });
        let text = format!("namespace formula {{\n{formula}}}\n{}", include_str!("external.cu"));
        Source { name: "external", text, ..Source::default() }
    }
}
