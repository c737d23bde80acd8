//! Prints formulas and programs as CUDA.

use super::arguments::{Job, LocalBox};
use crate::algebra::{ANY, Formula};
use crate::field::Element;
use crate::program::{HERE, Listing, Operand, Operation, Shift};
use pentad_core::gpu::CudaStruct;
use pentad_core::solver::Precision;
use std::collections::BTreeMap;
use std::fmt::Write;

/// A formula as a function of its name in small letters. Those for different widths overload it.
pub fn function(formula: &Formula, width: usize, precision: Precision) -> String {
    let resolved = |given: usize| if given == ANY { width } else { given };
    let parameter =
        |(index, &given): (usize, &usize)| format!("const Numbers<{}>& x{index}", resolved(given));
    let parameters: Vec<_> = formula.operands.iter().enumerate().map(parameter).collect();
    let (result, name) = (resolved(formula.result), formula.name.to_lowercase());
    let signature = format!("Numbers<{result}> {name}({})", parameters.join(", "));
    formula.as_cuda[usize::from(precision != Precision::F32)](&signature, width)
}

fn type_name(element: Element) -> &'static str {
    match element {
        Element::F64 => "double",
        Element::F32 => "float",
        Element::Fixed => "short",
    }
}

/// What every source starts with.
pub fn preamble(precision: Precision) -> String {
    format!("using real = {};\n{}", type_name(precision.into()), include_str!("numbers.cuh"))
}

/// The source of a program's kernel, which takes a [`Job`].
pub fn kernel(name: &str, listing: &Listing, precision: Precision, threads: usize) -> String {
    let (mut functions, mut body) = (BTreeMap::new(), String::new());
    let value = |operand: &Operand| match *operand {
        Operand { source, width, .. } if width == listing.operations[source].1 => format!("s{source}"),
        Operand { source, offset, width } => format!("part<{offset}, {width}>(s{source})"),
    };
    let field = |index: usize| {
        let (format, _) = listing.fields[index];
        format!("Field<{}, {}>{{job.fields[{index}]}}", type_name(format.element), format.width)
    };
    let slot = |index: usize, Shift([a, b, c, d])| {
        format!("slot<{}, {a}, {b}, {c}, {d}>(job.box, place)", listing.fields[index].0.is_half)
    };
    for (index, (operation, width)) in listing.operations.iter().enumerate() {
        let operands: Vec<_> = operation.operands().iter().map(value).collect();
        let expression = match *operation {
            Operation::Constant(constant) => format!("filled<1>(job.constants[{constant}])"),
            Operation::Literal(number) => format!("filled<{width}>({number:e})"),
            Operation::Load(from, shift) => {
                let access = format!("{:?}", listing.fields[from].1).to_uppercase();
                format!("{}.load<{access}>({})", field(from), slot(from, shift))
            }
            Operation::Apply(formula, ref given) => {
                let last = given[given.len() - 1].width;
                functions.entry((formula.name, last)).or_insert_with(|| function(formula, last, precision));
                format!("{}({})", formula.name.to_lowercase(), operands.join(", "))
            }
            Operation::Store(to, _) => {
                let whole = operands.iter().cloned().reduce(|a, b| format!("joined({a}, {b})"));
                format!("{}.store({}, {})", field(to), slot(to, HERE), whole.unwrap_or_default())
            }
            Operation::Sum(sum, _) => format!("terms.v[{sum}] = {}.v[0]", operands[0]),
        };
        let declaration = if *width > 0 { format!("const auto s{index} = ") } else { String::new() };
        let _ = writeln!(body, "    {declaration}{expression};");
    }
    let (job, sums) = (Job::declaration(listing.fields.len(), listing.constants, precision), listing.sums);
    let (before, after) = match sums {
        0 => Default::default(),
        _ => (
            format!("Numbers<{sums}> terms = {{}};"),
            "share_sums(terms, place.is_owned, job.box.zone == BOUNDARY, job.shares);",
        ),
    };
    format!(
        "{}{}{}{}
{job}
extern \"C\" __global__ void __launch_bounds__({threads}) {name}(const Job job) {{
  const Place place = locate(job.box);
  {before}
  if (place.is_visited) {{
{body}  }}
  {after}
}}
",
        preamble(precision),
        LocalBox::declaration(),
        include_str!("sites.cuh"),
        functions.into_values().collect::<String>(),
    )
}
