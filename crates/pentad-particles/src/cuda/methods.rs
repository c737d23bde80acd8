//! Traces the formulas of a case's methods into the function `apply_methods`.

use crate::case::Case;
use crate::methods::barostat::PROBE_STRETCH;
use crate::methods::{self, Formula, Measured, Variables};
use pentad_core::number::{Sym, Tape};
use std::cell::RefCell;

const PARAMETERS: &str =
    "const World& w, const Stop& stop, const Sums& sums, const Sums& stretched, Variables& variables";

/// Defines `inputs` and `outputs`, which read and write the members of `variables`.
macro_rules! variables {
    ($($array:ident)*; $($number:ident)*) => {
        fn inputs(tape: &Tape<f64>) -> Variables<Sym<'_, f64>> {
            Variables {
                $($array: tape.inputs(concat!("variables.", stringify!($array)), usize::MAX),)*
                $($number: tape.number(concat!("variables.", stringify!($number))),)*
            }
        }

        fn outputs(tape: &Tape<f64>, variables: Variables<Sym<'_, f64>>) {
            $(tape.outputs(concat!("variables.", stringify!($array)), &variables.$array);)*
            $(tape.statement(format_args!("variables.{} = {}", stringify!($number), variables.$number));)*
        }
    };
}

variables! {
    rescale shift group_rescale group_shift stiffness fire;
    opening time_step scale thermal_factor group_factor pressure strain
}

/// The source, and the numbers that it expects in the world's `constants`. The function applies the methods of a stop,
/// and tells whether one needs the host.
pub fn trace(case: &Case) -> (String, Vec<f64>) {
    let (constants, mut source, mut calls) = (RefCell::new(Vec::new()), String::new(), "false".to_owned());
    for (index, method) in methods::list(&case.dynamics).iter().enumerate() {
        source += &Tape::traced(&format!("bool method_{index}({PARAMETERS})"), |tape| {
            let constant = |number| {
                constants.borrow_mut().push(number);
                tape.number(format_args!("w.constants[{}]", constants.borrow().len() - 1))
            };
            let [sums, stretched] = ["sums", "stretched"]
                .map(|name| move |index| tape.number(format_args!("{name}.at[{index}]")));
            let is_probed = tape.condition("stop.tasks & PROBE");
            let now =
                Measured::new(case, &constant, tape.inputs("w.lengths", 3), &sums, (is_probed, &stretched));
            let (mut variables, given) = (inputs(tape), tape.inputs(&format!("stop.inputs[{index}]"), 3));
            let needs_host = Formula::<Sym<'_, f64>>::act(&**method, &now, given, &mut variables);
            outputs(tape, variables);
            tape.statement(format_args!("return {needs_host}"));
        });
        calls += &format!(
            " || (stop.tasks >> {index} & 1 && method_{index}(w, stop, sums, stretched, variables))"
        );
    }
    source += &format!("constexpr double PROBE_STRETCH = {PROBE_STRETCH:e};\n");
    source += &format!("__device__ __forceinline__ bool apply_methods({PARAMETERS}) {{ return {calls}; }}\n");
    (source, constants.into_inner())
}
