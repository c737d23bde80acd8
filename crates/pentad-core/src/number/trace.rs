//! Numbers that write down what is done to them, as CUDA statements.

use super::{Float, Real};
use crate::array::ElementType;
use std::cell::RefCell;
use std::fmt::{self, Display, Write};
use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

/// The body of a CUDA function in precision `T`, in the order in which a formula ran.
#[derive(Default)]
pub struct Tape<T> {
    lines: RefCell<(String, usize)>,
    precision: PhantomData<T>,
}

/// A variable on a [`Tape`]: a number, or a `bool` if `V` is.
pub struct Sym<'t, T, V = T> {
    tape: &'t Tape<T>,
    index: usize,
    value: PhantomData<V>,
}

impl<T, V> Clone for Sym<'_, T, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, V> Copy for Sym<'_, T, V> {}

impl<T, V> Display for Sym<'_, T, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.index)
    }
}

impl<T: Float> Tape<T> {
    fn define<V>(&self, kind: &str, expression: impl Display) -> Sym<'_, T, V> {
        self.declare("const ", kind, expression)
    }

    fn declare<V>(&self, qualifier: &str, kind: &str, expression: impl Display) -> Sym<'_, T, V> {
        let (text, count) = &mut *self.lines.borrow_mut();
        let _ = writeln!(text, "  {qualifier}{kind} v{count} = {expression};");
        *count += 1;
        Sym { tape: self, index: *count - 1, value: PhantomData }
    }

    /// The value of a CUDA expression, such as an argument.
    pub fn number(&self, expression: impl Display) -> Sym<'_, T> {
        self.define(T::CUDA, expression)
    }

    /// The value of a CUDA condition.
    pub fn condition(&self, expression: impl Display) -> Sym<'_, T, bool> {
        self.define("bool", expression)
    }

    /// A constant, written exactly.
    pub fn constant(&self, value: f64) -> Sym<'_, T> {
        match (T::ELEMENT, T::from_f64(value).to_f64()) {
            (ElementType::F32, value) if value.is_finite() => {
                self.number(format_args!("{:e}f", value as f32))
            }
            (_, value) if value.is_finite() => self.number(format_args!("{value:e}")),
            (_, value) => self.number(format_args!("__longlong_as_double({:#x}ull)", value.to_bits())),
        }
    }

    /// Adds a statement, such as the assignment of a result.
    pub fn statement(&self, statement: impl Display) {
        self.line(format_args!("{statement};"));
    }

    fn line(&self, line: impl Display) {
        let _ = writeln!(self.lines.borrow_mut().0, "  {line}");
    }

    /// The first `len` elements of a CUDA array, padded with zeros.
    pub fn inputs<const N: usize>(&self, name: &str, len: usize) -> [Sym<'_, T>; N] {
        let zero = self.constant(0.0);
        std::array::from_fn(
            |index| if index < len { self.number(format_args!("{name}[{index}]")) } else { zero },
        )
    }

    /// Assigns values to the first elements of a CUDA array.
    pub fn outputs(&self, name: &str, values: &[impl Display]) {
        for (index, value) in values.iter().enumerate() {
            self.statement(format_args!("{name}[{index}] = {value}"));
        }
    }

    /// What a formula writes on a fresh tape, as a [`function`](Self::function).
    pub fn traced(signature: &str, formula: impl FnOnce(&Self)) -> String {
        let tape = Self { lines: RefCell::default(), precision: PhantomData };
        formula(&tape);
        tape.function(signature)
    }

    /// The statements so far as an inlined device function with this `signature`.
    pub fn function(&self, signature: &str) -> String {
        format!("__device__ __forceinline__ {signature} {{\n{}}}\n", self.lines.borrow().0)
    }
}

impl<'t, T: Float> Real for Sym<'t, T> {
    type Scalar = T;
    type Mask = Sym<'t, T, bool>;

    fn lit(self, value: f64) -> Self {
        self.tape.constant(value)
    }

    fn mul_add(self, a: Self, b: Self) -> Self {
        self.tape.number(format_args!("fma({self}, {a}, {b})"))
    }

    fn reciprocal(self) -> Self {
        self.tape.number(format_args!("reciprocal({self})"))
    }

    fn sqrt(self) -> Self {
        self.tape.number(format_args!("sqrt({self})"))
    }

    fn abs(self) -> Self {
        self.tape.number(format_args!("fabs({self})"))
    }

    fn floor(self) -> Self {
        self.tape.number(format_args!("floor({self})"))
    }

    fn round_even(self) -> Self {
        self.tape.number(format_args!("rint({self})"))
    }

    fn copysign(self, sign: Self) -> Self {
        self.tape.number(format_args!("copysign({self}, {sign})"))
    }

    fn power_of_two(self) -> Self {
        let biased = self + self.lit(T::EXPONENT_CARRIER);
        self.tape.number(match T::ELEMENT {
            ElementType::F32 => format!("__uint_as_float(__float_as_uint({biased}) << 23)"),
            _ => format!(
                "__longlong_as_double((long long)((unsigned long long)__double_as_longlong({biased}) << 52))"
            ),
        })
    }

    fn exponent(self) -> Self {
        self.tape.number(match T::ELEMENT {
            ElementType::F32 => format!("(float)((int)(__float_as_uint({self}) >> 23) - 127)"),
            _ => format!("(double)((int)((unsigned long long)__double_as_longlong({self}) >> 52) - 1023)"),
        })
    }

    fn less(self, other: Self) -> Self::Mask {
        self.tape.condition(format_args!("{self} < {other}"))
    }

    fn equal(self, other: Self) -> Self::Mask {
        self.tape.condition(format_args!("{self} == {other}"))
    }

    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        mask.tape.number(format_args!("{mask} ? {yes} : {no}"))
    }

    fn select_rare<const N: usize>(
        mask: Self::Mask,
        rare: impl FnOnce() -> [Self; N],
        usual: [Self; N],
    ) -> [Self; N] {
        let tape = mask.tape;
        let results: [Self; N] = usual.map(|value| tape.declare("", T::CUDA, value));
        tape.line(format_args!("if ({mask}) {{"));
        for (result, value) in results.iter().zip(rare()) {
            tape.statement(format_args!("{result} = {value}"));
        }
        tape.line("}");
        results
    }
}

macro_rules! operators {
    ($value:ty, $define:ident: $($operator:ident $method:ident $sign:literal),*; $unary:ident $unary_method:ident $unary_sign:literal) => {
        $(impl<T: Float> $operator for Sym<'_, T, $value> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.tape.$define(format_args!("{self} {} {other}", $sign))
            }
        })*

        impl<T: Float> $unary for Sym<'_, T, $value> {
            type Output = Self;

            fn $unary_method(self) -> Self {
                self.tape.$define(format_args!("{}{self}", $unary_sign))
            }
        }
    };
}

operators!(T, number: Add add "+", Sub sub "-", Mul mul "*", Div div "/"; Neg neg "-");
operators!(bool, condition: BitAnd bitand "&&", BitOr bitor "||"; Not not "!");
