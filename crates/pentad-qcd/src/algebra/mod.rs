//! The algebra of SU(3), written once over [`Real`].
//!
//! A formula reads the numbers of a few operands and writes those of one result. The CPU runs it on
//! sixteen sites at a time, and for a GPU it prints itself as a CUDA function.

pub mod complex;
pub mod compression;
pub mod group;
pub mod lanes;
pub mod products;
mod trace;

use complex::{Complex, Row};
use lanes::BlockFunction;
use pentad_core::number::Real;
use trace::trace;

/// The width of an operand or a result that is whatever the last operand's is.
pub const ANY: usize = 0;

/// The most operands of a formula.
pub const MOST_OPERANDS: usize = 3;

/// The numbers that a formula reads and writes. Reading them only where they are used keeps a CPU's
/// registers from spilling.
pub trait Operands<R: Real> {
    /// The width of the last operand.
    fn width(&self) -> usize;

    /// One number of an operand.
    fn get(&self, operand: usize, index: usize) -> R;

    /// Sets one number of the result.
    fn put(&mut self, index: usize, value: R);

    /// The numbers 2 · `index` and 2 · `index` + 1 of an operand.
    #[inline(always)]
    fn complex(&self, operand: usize, index: usize) -> Complex<R> {
        Complex { re: self.get(operand, 2 * index), im: self.get(operand, 2 * index + 1) }
    }

    /// An entry of a matrix, or of its adjoint.
    #[inline(always)]
    fn entry(&self, operand: usize, is_adjoint: bool, i: usize, j: usize) -> Complex<R> {
        if is_adjoint { self.complex(operand, 3 * j + i).conj() } else { self.complex(operand, 3 * i + j) }
    }

    /// A row of a matrix. A vector is its own row 0.
    #[inline(always)]
    fn row(&self, operand: usize, i: usize) -> Row<R> {
        [self.complex(operand, 3 * i), self.complex(operand, 3 * i + 1), self.complex(operand, 3 * i + 2)]
    }

    /// Sets two numbers of the result.
    #[inline(always)]
    fn put_complex(&mut self, index: usize, value: Complex<R>) {
        self.put(2 * index, value.re);
        self.put(2 * index + 1, value.im);
    }

    /// Sets a row of the result.
    #[inline(always)]
    fn put_row(&mut self, i: usize, row: Row<R>) {
        self.put_complex(3 * i, row[0]);
        self.put_complex(3 * i + 1, row[1]);
        self.put_complex(3 * i + 2, row[2]);
    }
}

/// A function that is generic over the number type, as a type.
pub trait Generic {
    /// Runs the function.
    fn evaluate<R: Real>(io: &mut impl Operands<R>);
}

/// A formula, ready for every device.
#[derive(Debug)]
pub struct Formula {
    /// Its name in capitals. CUDA knows it in small letters.
    pub name: &'static str,
    /// The widths of its operands.
    pub operands: &'static [usize],
    /// The width of its result.
    pub result: usize,
    /// For the CPU, in `f32` and in `f64`.
    pub(crate) on_block: [BlockFunction; 2],
    /// Its CUDA source with this signature and width, in `f32` and in `f64`.
    pub(crate) as_cuda: [fn(&str, usize) -> String; 2],
}

impl Formula {
    const fn new<G: Generic>(name: &'static str, operands: &'static [usize], result: usize) -> Self {
        let on_block = [lanes::apply::<G, f32>, lanes::apply::<G, f64>];
        Self { name, operands, result, on_block, as_cuda: [trace::<G, f32>, trace::<G, f64>] }
    }
}

/// Declares each `NAME: [widths of the operands] -> width of the result = function;` as a [`Formula`].
macro_rules! formulas {
    ($($(#[$doc:meta])* $name:ident: $operands:tt -> $result:tt = $function:expr;)*) => {$(
        $(#[$doc])*
        pub static $name: $crate::algebra::Formula = {
            struct Function;
            impl $crate::algebra::Generic for Function {
                #[inline(always)]
                fn evaluate<R: Real>(io: &mut impl $crate::algebra::Operands<R>) {
                    $function(io);
                }
            }
            $crate::algebra::Formula::new::<Function>(stringify!($name), &$operands, $result)
        };
    )*};
}

use formulas;
