//! The structs that the transform kernels take, and the tables on the GPU that they point to.

use crate::line::{self, Line};
use crate::multiplier;
use crate::schedule::{self, Addresses};
use bytemuck::Pod;
use pentad_core::gpu::{Buffer, ConstPointer, CudaStruct, Gpu, Pointer};
use pentad_core::number::Float;
use pentad_core::{Result, cuda_names, cuda_struct};

/// The kernels' number type.
pub enum Real {}

/// CUDA's vector of two of them.
pub enum Complex {}

enum IndexPair {}

enum Void {}

cuda_names!(Real => "Real", Complex => "Complex", IndexPair => "uint2", Void => "void");

cuda_struct! {
    /// A [`schedule::View`].
    struct View {
        first: Pointer<Real>,
        along: i64,
        line: i64,
        layer: i64,
    }
}

cuda_struct! {
    /// A [`line::Mix`].
    struct Mix {
        from: ConstPointer<IndexPair>,
        weights: ConstPointer<[Complex; 2]>,
    }
}

cuda_struct! {
    /// The tables of a [`Line`], with the roots that its kernel wants.
    pub struct Tables {
        roots: ConstPointer<Complex>,
        shifts: ConstPointer<Complex>,
        enter: ConstPointer<Complex>,
        leave: ConstPointer<Complex>,
        filter: ConstPointer<Complex>,
        /// [`line::NO_SITE`] reads as −1.
        sites: ConstPointer<i32>,
        analyse: Mix,
        synthesise: Mix,
    }
}

cuda_struct! {
    /// A [`schedule::Pass`].
    pub struct Pass {
        from: View,
        to: View,
        tables: Tables,
        lines: i64,
        layers: i64,
        column: i64,
    }
}

cuda_struct! {
    /// A [`multiplier::Multiplier`].
    pub struct Multiplier {
        /// Levels, or offsets into the table if there is one.
        along: [ConstPointer<Void>; 3],
        table: ConstPointer<Real>,
        scale: ConstPointer<Real>,
    }
}

/// The declarations of these structs. `Real` and `Complex` must be defined before them.
pub fn declarations() -> String {
    [View::declaration, Mix::declaration, Tables::declaration, Pass::declaration, Multiplier::declaration]
        .map(|declaration| declaration())
        .concat()
}

/// A kernel's argument, with the arrays that it points to.
pub struct Uploaded<A> {
    /// The struct.
    pub argument: A,
    _buffers: Vec<Buffer<u8>>,
}

/// Uploads arrays, and keeps them.
struct Uploader<'a> {
    gpu: &'a Gpu,
    buffers: Vec<Buffer<u8>>,
}

impl<'a> Uploader<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, buffers: Vec::new() }
    }

    /// The address of a copy of these values, which the kernels read as `C`.
    fn upload<C>(&mut self, values: &[impl Pod]) -> Result<ConstPointer<C>> {
        let buffer = self.gpu.upload(bytemuck::cast_slice(values))?;
        let pointer = ConstPointer::at(buffer.address());
        self.buffers.push(buffer);
        Ok(pointer)
    }

    fn mix<T: Float>(&mut self, mix: &line::Mix<T>) -> Result<Mix> {
        Ok(Mix { from: self.upload(&mix.from)?, weights: self.upload(&mix.weights)? })
    }

    fn finish<A>(self, argument: A) -> Uploaded<A> {
        Uploaded { argument, _buffers: self.buffers }
    }
}

impl Tables {
    /// Uploads a line's tables and these roots.
    pub fn upload<T: Float>(gpu: &Gpu, line: &Line<T>, roots: &[[T; 2]]) -> Result<Uploaded<Self>> {
        let mut arrays = Uploader::new(gpu);
        let tables = Self {
            roots: arrays.upload(roots)?,
            shifts: arrays.upload(&line.shifts())?,
            enter: arrays.upload(&line.enter)?,
            leave: arrays.upload(&line.leave)?,
            filter: arrays.upload(&line.filter)?,
            sites: arrays.upload(&line.sites)?,
            analyse: arrays.mix(&line.analyse)?,
            synthesise: arrays.mix(&line.synthesise)?,
        };
        Ok(arrays.finish(tables))
    }
}

impl Multiplier {
    /// Uploads a multiplier.
    pub fn upload<T: Float>(gpu: &Gpu, multiplier: &multiplier::Multiplier<T>) -> Result<Uploaded<Self>> {
        let (mut arrays, null) = (Uploader::new(gpu), ConstPointer::at(0));
        let argument = match multiplier {
            multiplier::Multiplier::Inverse { levels: [x, y, z], scale } => Self {
                along: [arrays.upload(x)?, arrays.upload(y)?, arrays.upload(z)?],
                table: null,
                scale: arrays.upload(&[*scale])?,
            },
            multiplier::Multiplier::Table { offsets: [x, y, z], values } => Self {
                along: [arrays.upload(x)?, arrays.upload(y)?, arrays.upload(z)?],
                table: arrays.upload(values)?,
                scale: null,
            },
        };
        Ok(arrays.finish(argument))
    }
}

impl Pass {
    /// A pass over arrays of `T` at these addresses.
    pub fn new<T>(pass: &schedule::Pass, tables: &Uploaded<Tables>, addresses: &Addresses) -> Self {
        let [from, to] = [pass.from, pass.to].map(|view| View {
            first: Pointer::at(view.address::<T>(addresses)),
            along: view.along as i64,
            line: view.line as i64,
            layer: view.layer as i64,
        });
        let [lines, layers, column] = [pass.lines, pass.layers, pass.column].map(|count| count as i64);
        Self { from, to, tables: tables.argument, lines, layers, column }
    }
}
