//! A program as the CPU runs it: its steps, and where their values go.

use super::block::{self, Transfer};
use crate::algebra::MOST_OPERANDS;
use crate::algebra::lanes::{BlockFunction, LANES};
use crate::field::{Element, Format};
use crate::program::{HERE, Listing, Operand, Operation, Shift};
use pentad_core::solver::Precision;

/// So many bytes into the value of the operation with this index, or into the block of the binding with it.
#[derive(Clone, Copy)]
pub struct Place {
    pub index: usize,
    pub offset: usize,
}

pub enum Step {
    /// Without a `copy`, the value is used where it lies unless its lanes need swapping.
    Load {
        value: usize,
        binding: usize,
        width: usize,
        copy: Option<Transfer>,
    },
    /// With a `target`, the result goes straight into a field.
    Apply {
        value: usize,
        function: BlockFunction,
        operands: [Place; MOST_OPERANDS],
        width: usize,
        target: Option<Place>,
    },
    Store {
        source: Place,
        target: Place,
        width: usize,
        copy: Transfer,
    },
    Sum {
        source: Place,
        index: usize,
    },
}

/// A value that is the same at every site.
pub enum Uniform {
    Constant(usize),
    Literal(f64),
}

pub struct Bytecode {
    pub steps: Vec<Step>,
    /// The first byte of each operation's value in a workspace, and the size of that.
    pub homes: Vec<usize>,
    pub bytes: usize,
    /// Each with the index of its operation and its width.
    pub uniforms: Vec<(usize, usize, Uniform)>,
    pub formats: Vec<Format>,
    /// Each shift that is used.
    pub shifts: Vec<Shift>,
    /// Each field with the index of a shift at which it is used, in the order of their first uses.
    pub bindings: Vec<(usize, usize)>,
    pub element: Element,
    pub swaps: [Transfer; 4],
    pub sums: usize,
}

/// The place of an item in a list, which gets it if it lacks it.
fn place_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

impl Bytecode {
    pub fn new(listing: &Listing, precision: Precision) -> Self {
        let (element, operations) = (Element::from(precision), &listing.operations);
        let mut last_use: Vec<_> = (0..operations.len()).collect();
        for (index, (operation, _)) in operations.iter().enumerate() {
            operation.operands().iter().for_each(|operand| last_use[operand.source] = index);
        }
        let mut bytecode = Self {
            steps: Vec::new(),
            homes: vec![0; operations.len()],
            bytes: 0,
            uniforms: Vec::new(),
            formats: listing.fields.iter().map(|&(format, _)| format).collect(),
            shifts: vec![HERE],
            bindings: Vec::new(),
            element,
            swaps: if element == Element::F64 { block::swaps::<f64>() } else { block::swaps::<f32>() },
            sums: listing.sums,
        };
        (0..operations.len()).for_each(|value| bytecode.translate(listing, &last_use, value));
        bytecode.house_values(listing, &last_use);
        bytecode
    }

    fn binding(&mut self, field: usize, shift: Shift) -> usize {
        place_in(&mut self.bindings, (field, place_in(&mut self.shifts, shift)))
    }

    fn source(&self, operand: &Operand) -> Place {
        Place { index: operand.source, offset: operand.offset * LANES * self.element.bytes() }
    }

    fn translate(&mut self, listing: &Listing, last_use: &[usize], value: usize) {
        let (operation, width) = (&listing.operations[value].0, listing.operations[value].1);
        match *operation {
            Operation::Constant(index) => self.uniforms.push((value, width, Uniform::Constant(index))),
            Operation::Literal(number) => self.uniforms.push((value, width, Uniform::Literal(number))),
            Operation::Load(field, shift) => {
                let is_overwritten = (listing.operations[value..=last_use[value]].iter())
                    .any(|(later, _)| matches!(later, Operation::Store(stored, _) if *stored == field));
                let (stored, binding) = (self.formats[field].element, self.binding(field, shift));
                let copy = (is_overwritten || stored != self.element)
                    .then(|| block::conversion(stored, self.element));
                self.steps.push(Step::Load { value, binding, width, copy });
            }
            Operation::Apply(formula, ref given) => {
                let operands = std::array::from_fn(|index| self.source(&given[index.min(given.len() - 1)]));
                let (function, width) = (
                    formula.on_block[usize::from(self.element == Element::F64)],
                    given[given.len() - 1].width,
                );
                self.steps.push(Step::Apply { value, function, operands, width, target: None });
            }
            Operation::Store(field, ref given) => {
                let (stored, mut target) =
                    (self.formats[field].element, Place { index: self.binding(field, HERE), offset: 0 });
                // The field's old numbers are needed up to this operation.
                let loads =
                    listing.operations.iter().enumerate().filter(
                        |(_, (load, _))| matches!(*load, Operation::Load(loaded, _) if loaded == field),
                    );
                let needed = loads.map(|(load, _)| last_use[load]).max();
                for operand in given {
                    let is_ready = stored == self.element && needed < Some(operand.source);
                    let is_whole = operand.width == listing.operations[operand.source].1;
                    if !(is_ready && is_whole && self.redirect(operand.source, target)) {
                        let (copy, width) = (block::conversion(self.element, stored), operand.width);
                        self.steps.push(Step::Store { source: self.source(operand), target, width, copy });
                    }
                    target.offset += operand.width * LANES * stored.bytes();
                }
            }
            Operation::Sum(index, ref operand) => {
                self.steps.push(Step::Sum { source: self.source(operand), index })
            }
        }
    }

    /// Sends a value straight into a field, if a formula makes it and it goes into no other.
    fn redirect(&mut self, wanted: usize, place: Place) -> bool {
        self.steps.iter_mut().any(|step| match step {
            Step::Apply { value, target: target @ None, .. } if *value == wanted => {
                *target = Some(place);
                true
            }
            _ => false,
        })
    }

    /// Gives each value the home that was vacated last, so that the workspace stays in the first cache.
    fn house_values(&mut self, listing: &Listing, last_use: &[usize]) {
        let (operations, line) = (&listing.operations, LANES * self.element.bytes());
        let is_uniform =
            |value: usize| matches!(operations[value].0, Operation::Constant(_) | Operation::Literal(_));
        // Loads seldom touch their homes, and would push those of results out of use.
        let is_load = |value: usize| matches!(operations[value].0, Operation::Load(..));
        let mut vacant: Vec<usize> = Vec::new();
        for (value, (operation, width)) in operations.iter().enumerate() {
            let fitting = vacant
                .iter()
                .rposition(|&earlier| operations[earlier].1 == *width && is_load(earlier) == is_load(value));
            self.homes[value] = match fitting.filter(|_| !is_uniform(value)) {
                Some(place) => self.homes[vacant.remove(place)],
                None => {
                    self.bytes += width * line;
                    self.bytes - width * line
                }
            };
            for &Operand { source, .. } in operation.operands() {
                if last_use[source] == value && !is_uniform(source) && !vacant.contains(&source) {
                    vacant.push(source);
                }
            }
        }
    }
}
