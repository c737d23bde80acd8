//! What a pass over the lattice does at each site, as a list of loads, formulas, stores and sums.
//!
//! The physics is written once, as expressions in [`Value`]s. The CPU interprets the list on blocks of
//! sixteen sites, where one formula is long enough to hide the cost of that, and a GPU compiles it. A
//! program reads its inputs anywhere nearby and touches its outputs only at its own site, so sites can
//! run in any order.

use crate::algebra::products::{
    DOT, PLUS_FORCE_AN, PLUS_FORCE_NA, PLUS_FORCE_NN, PLUS_PRODUCT_NA, PLUS_PRODUCT_NN, PLUS_SCALED,
    PRODUCT_AN, PRODUCT_NA, PRODUCT_NN, SCALED,
};
use crate::algebra::{ANY, Formula};
use crate::field::Format;
use crate::lattice::{Parity, REACH};
use pentad_core::solver::{Precision, Zone};
use std::cell::RefCell;
use std::ops::{Add, Mul, Sub};

/// The way from a program's own site to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shift(pub [i8; 4]);

/// The program's own site.
pub const HERE: Shift = Shift([0; 4]);

impl Shift {
    /// So many steps further along an axis.
    #[must_use]
    pub fn by(mut self, axis: usize, steps: i8) -> Self {
        self.0[axis] += steps;
        self
    }
}

/// Some consecutive numbers of what an operation gave.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// The place of the operation in the list.
    pub source: usize,
    pub offset: usize,
    pub width: usize,
}

/// One entry of the list.
#[derive(Debug)]
pub enum Operation {
    /// The number with this index among those that are given at each run.
    Constant(usize),
    /// A number, as often as the width says.
    Literal(f64),
    Load(usize, Shift),
    Apply(&'static Formula, Vec<Operand>),
    /// Puts the operands one after another into a field.
    Store(usize, Vec<Operand>),
    /// Adds a number to the lattice's sum with this index.
    Sum(usize, Operand),
}

impl Operation {
    /// What it uses.
    pub fn operands(&self) -> &[Operand] {
        match self {
            Self::Apply(_, operands) | Self::Store(_, operands) => operands,
            Self::Sum(_, operand) => std::slice::from_ref(operand),
            _ => &[],
        }
    }
}

/// How a program uses a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Input,
    /// An input whose every number is read once, so that caches should not keep it.
    Stream,
    Output,
}

/// A finished program.
#[derive(Debug, Default)]
pub struct Listing {
    /// The fields, in the order in which a run names them.
    pub fields: Vec<(Format, Access)>,
    /// Each operation with the width of its result.
    pub operations: Vec<(Operation, usize)>,
    pub constants: usize,
    pub sums: usize,
}

/// The lattice's axis that each axis of a program stands for.
pub type Axes = [usize; 4];

/// What one run of a pass works on.
#[derive(Debug)]
pub struct Arguments {
    pub axes: Axes,
    /// The sites to visit, if not all.
    pub parity: Option<Parity>,
    /// Those of them to visit now. The sums of the interior wait for the boundary.
    pub zone: Zone,
    /// The address of each field.
    pub fields: Vec<u64>,
    pub constants: Vec<f64>,
}

/// A program that is being written.
pub struct Program {
    /// The name of its kernel.
    pub name: &'static str,
    /// The type of its arithmetic. Loads and stores convert.
    pub precision: Precision,
    pub listing: RefCell<Listing>,
}

/// A field of a program.
#[derive(Clone, Copy)]
pub struct FieldBinding<'p> {
    pub program: &'p Program,
    index: usize,
}

/// Numbers at a program's site: a real number, a vector, a force, or a matrix or its adjoint.
#[derive(Clone, Copy)]
pub struct Value<'p> {
    program: &'p Program,
    operand: Operand,
    is_adjoint: bool,
}

impl Program {
    pub fn new(name: &'static str, precision: Precision) -> Self {
        Self { name, precision, listing: RefCell::default() }
    }

    /// Declares the next field.
    pub fn field(&self, format: Format, access: Access) -> FieldBinding<'_> {
        let fields = &mut self.listing.borrow_mut().fields;
        fields.push((format, access));
        FieldBinding { program: self, index: fields.len() - 1 }
    }

    /// Declares the next fields as inputs.
    pub fn inputs<const N: usize>(&self, format: Format) -> [FieldBinding<'_>; N] {
        std::array::from_fn(|_| self.field(format, Access::Input))
    }

    /// Declares the next fields as outputs.
    pub fn outputs<const N: usize>(&self, format: Format) -> [FieldBinding<'_>; N] {
        std::array::from_fn(|_| self.field(format, Access::Output))
    }

    /// Declares a number of fields that is known only at run time.
    pub fn fields(&self, count: usize, format: Format, access: Access) -> Vec<FieldBinding<'_>> {
        (0..count).map(|_| self.field(format, access)).collect()
    }

    /// Declares the next numbers that each run gives.
    pub fn constants<const N: usize>(&self) -> [Value<'_>; N] {
        let first = self.listing.borrow().constants;
        self.listing.borrow_mut().constants += N;
        std::array::from_fn(|index| self.push(Operation::Constant(first + index), 1))
    }

    /// A fixed number.
    pub fn literal(&self, number: f64) -> Value<'_> {
        self.push(Operation::Literal(number), 1)
    }

    /// So many zeros.
    pub fn zeros(&self, width: usize) -> Value<'_> {
        self.push(Operation::Literal(0.0), width)
    }

    /// Makes the sum of a number over the lattice the next result of a run.
    pub fn sum(&self, value: Value<'_>) {
        assert_eq!(value.operand.width, 1, "only a single number can be summed");
        let index = self.listing.borrow().sums;
        self.listing.borrow_mut().sums += 1;
        self.push(Operation::Sum(index, value.operand), 0);
    }

    fn push(&self, operation: Operation, width: usize) -> Value<'_> {
        let operations = &mut self.listing.borrow_mut().operations;
        operations.push((operation, width));
        let operand = Operand { source: operations.len() - 1, offset: 0, width };
        Value { program: self, operand, is_adjoint: false }
    }
}

impl<'p> FieldBinding<'p> {
    /// The field's numbers at a site nearby.
    pub fn at(self, shift: Shift) -> Value<'p> {
        let (format, access) = self.program.listing.borrow().fields[self.index];
        assert!(shift == HERE || access != Access::Output, "another site may be writing there");
        assert!(shift.0.iter().all(|steps| steps.abs() <= REACH), "{shift:?} is out of reach");
        self.program.push(Operation::Load(self.index, shift), format.width)
    }

    /// The field's numbers at the program's own site.
    pub fn here(self) -> Value<'p> {
        self.at(HERE)
    }

    /// Sets the field at the program's own site to these values, one after another.
    pub fn store(self, values: &[Value<'p>]) {
        let (format, access) = self.program.listing.borrow().fields[self.index];
        let operands: Vec<_> = values.iter().map(|value| value.plain()).collect();
        let width: usize = operands.iter().map(|operand| operand.width).sum();
        assert!(access == Access::Output && width == format.width, "the field cannot take these values");
        self.program.push(Operation::Store(self.index, operands), 0);
    }
}

impl Formula {
    /// The formula's result for these operands.
    pub fn of<'p, const N: usize>(&'static self, values: [Value<'p>; N]) -> Value<'p> {
        let operands = values.map(Value::plain);
        let resolved = |&width: &usize| if width == ANY { operands[N - 1].width } else { width };
        let fits = self.operands.iter().map(resolved).eq(operands.iter().map(|operand| operand.width));
        assert!(fits, "{} cannot take {operands:?}", self.name);
        values[0].program.push(Operation::Apply(self, operands.into()), resolved(&self.result))
    }
}

impl Value<'_> {
    fn plain(self) -> Operand {
        assert!(!self.is_adjoint, "an adjoint can only be a factor");
        self.operand
    }

    /// The matrix as it is stored.
    fn stored(self) -> Self {
        Self { is_adjoint: false, ..self }
    }

    /// The conjugate transpose, to be used as a factor.
    pub fn adjoint(self) -> Self {
        Self { is_adjoint: !self.is_adjoint, ..self }
    }

    /// `width` of the numbers, from `offset` on.
    pub fn part(self, offset: usize, width: usize) -> Self {
        let whole = self.plain();
        assert!(offset + width <= whole.width, "the part lies outside the value");
        Self { operand: Operand { offset: whole.offset + offset, width, ..whole }, ..self }
    }

    /// `self + a * b`, where `a` is a real number or both are matrices.
    pub fn plus(self, a: Self, b: Self) -> Self {
        match (a.operand.width, b.is_adjoint) {
            (1, _) => PLUS_SCALED.of([self, a, b]),
            (_, false) => PLUS_PRODUCT_NN.of([self, a, b]),
            (_, true) => PLUS_PRODUCT_NA.of([self, a, b.stored()]),
        }
    }

    /// This force plus that of `a * b`.
    pub fn plus_force(self, a: Self, b: Self) -> Self {
        match (a.is_adjoint, b.is_adjoint) {
            (false, false) => PLUS_FORCE_NN.of([self, a, b]),
            (false, true) => PLUS_FORCE_NA.of([self, a, b.stored()]),
            (true, _) => PLUS_FORCE_AN.of([self, a.stored(), b]),
        }
    }

    /// The real inner product.
    pub fn dot(self, other: Self) -> Self {
        DOT.of([self, other])
    }
}

impl Mul for Value<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let factors = [self.stored(), other.stored()];
        match (self.is_adjoint, other.is_adjoint) {
            _ if self.operand.width == 1 => SCALED.of([self, other]),
            (false, false) => PRODUCT_NN.of(factors),
            (false, true) => PRODUCT_NA.of(factors),
            (true, false) => PRODUCT_AN.of(factors),
            (true, true) => PRODUCT_NN.of([factors[1], factors[0]]).adjoint(),
        }
    }
}

impl Add for Value<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.plus(self.program.literal(1.0), other)
    }
}

impl Sub for Value<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.plus(self.program.literal(-1.0), other)
    }
}
