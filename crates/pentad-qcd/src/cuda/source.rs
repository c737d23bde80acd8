//! Prints formulas and programs as CUDA.

use super::arguments::{Job, LocalBox};
use crate::algebra::{ANY, Formula};
use crate::field::Element;
use crate::program::{Access, HERE, Listing, Operand, Operation, Program, Shift};
use pentad_core::gpu::CudaStruct;
use pentad_core::solver::Precision;
use std::collections::BTreeMap;
use std::fmt::Write;

/// A formula as a function of its name in small letters. Those for different widths overload it.
fn function(formula: &Formula, width: usize, precision: Precision) -> String {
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

/// The functions of the formulas that a source uses, by their names and widths.
#[derive(Default)]
pub struct Functions(BTreeMap<(&'static str, usize), String>);

impl Functions {
    /// Adds a formula whose last operand has this width, unless it is there.
    pub fn add(&mut self, formula: &Formula, width: usize, precision: Precision) {
        self.0.entry((formula.name, width)).or_insert_with(|| function(formula, width, precision));
    }

    /// Their source.
    pub fn text(self) -> String {
        self.0.into_values().collect()
    }
}

/// A statement for each of a program's operations. `load` and `store` print those of a field. If that `is_lazy`, its loads
/// stand where their values are used, so that those need registers for less long.
fn statements(
    listing: &Listing,
    (functions, precision): (&mut Functions, Precision),
    constants: &str,
    load: impl Fn(usize, Shift) -> String,
    store: impl Fn(usize, String) -> String,
    is_lazy: impl Fn(usize) -> bool,
) -> String {
    let in_place = |source: usize| match listing.operations[source].0 {
        Operation::Load(from, shift) if is_lazy(from) => Some(load(from, shift)),
        _ => None,
    };
    let value = |&Operand { source, offset, width }: &Operand| {
        let whole = in_place(source).unwrap_or_else(|| format!("s{source}"));
        if width == listing.operations[source].1 {
            whole
        } else {
            format!("part<{offset}, {width}>({whole})")
        }
    };
    let mut body = String::new();
    for (index, (operation, width)) in listing.operations.iter().enumerate() {
        let operands: Vec<_> = operation.operands().iter().map(value).collect();
        let expression = match *operation {
            Operation::Constant(constant) => format!("filled<1>({constants}[{constant}])"),
            Operation::Literal(number) => format!("filled<{width}>({number:e})"),
            Operation::Load(from, _) if is_lazy(from) => continue,
            Operation::Load(from, shift) => load(from, shift),
            Operation::Apply(formula, ref given) => {
                functions.add(formula, given[given.len() - 1].width, precision);
                format!("{}({})", formula.name.to_lowercase(), operands.join(", "))
            }
            Operation::Store(to, _) => {
                store(to, operands.into_iter().reduce(|a, b| format!("joined({a}, {b})")).unwrap_or_default())
            }
            Operation::Sum(sum, _) => format!("terms.v[{sum}] = {}.v[0]", operands[0]),
        };
        let declaration = if *width > 0 { format!("const auto s{index} = ") } else { String::new() };
        let _ = writeln!(body, "    {declaration}{expression};");
    }
    body
}

/// A program that stays on its axis 0, as a function of its constants and its fields for a kernel to call. An input is a
/// function of the steps along that axis, and an output is a variable.
pub fn line_function(program: &Program, functions: &mut Functions) -> String {
    let listing = &*program.listing.borrow();
    let is_output = |field: usize| listing.fields[field].1 == Access::Output;
    let load = |field: usize, Shift([steps, across @ ..])| {
        assert_eq!(across, [0; 3], "the program leaves its line");
        if is_output(field) { format!("f{field}") } else { format!("f{field}({steps})") }
    };
    let store = |field, value| format!("f{field} = {value}");
    let body = statements(listing, (functions, program.precision), "constants", load, store, |field| {
        !is_output(field)
    });
    let fields = 0..listing.fields.len();
    let types = Vec::from_iter(fields.clone().map(|field| format!("class F{field}"))).join(", ");
    let parameters: String = fields.map(|field| format!(", F{field}&& f{field}")).collect();
    format!(
        "template <{types}> INLINE void {}(const real* constants{parameters}) {{\n{body}}}\n",
        program.name
    )
}

/// The source of a program's kernel, which takes a [`Job`].
pub fn kernel(name: &str, listing: &Listing, precision: Precision, threads: usize) -> String {
    let field = |index: usize| {
        let (format, _) = listing.fields[index];
        format!("Field<{}, {}>{{job.fields[{index}]}}", type_name(format.element), format.width)
    };
    let slot = |index: usize, Shift([a, b, c, d])| {
        format!("slot<{}, {a}, {b}, {c}, {d}>(job.box, place)", listing.fields[index].0.is_half)
    };
    let load = |from: usize, shift| {
        let access = format!("{:?}", listing.fields[from].1).to_uppercase();
        format!("{}.load<{access}>({})", field(from), slot(from, shift))
    };
    let store = |to: usize, value| format!("{}.store({}, {value})", field(to), slot(to, HERE));
    let mut functions = Functions::default();
    let body = statements(listing, (&mut functions, precision), "job.constants", load, store, |_| false);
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
        functions.text(),
    )
}
