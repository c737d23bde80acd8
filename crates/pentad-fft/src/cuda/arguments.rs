//! Tables on the GPU, and the structs of `common.cuh` as the words that a launch passes.

use crate::Multiplier;
use crate::line::Line;
use crate::schedule::{Addresses, Pass, View};
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::gpu::{Buffer, Gpu};
use pentad_core::number::Float;

/// Arrays on the GPU, and their addresses as the fields of a struct.
pub struct Pointers<const N: usize> {
    _buffers: Vec<Buffer<u8>>,
    /// The struct.
    pub words: [u64; N],
}

fn bytes<E: Pod>(values: &[E]) -> &[u8] {
    bytemuck::cast_slice(values)
}

impl<const N: usize> Pointers<N> {
    fn upload(gpu: &Gpu, arrays: [&[u8]; N]) -> Result<Self> {
        let buffers = arrays.iter().map(|array| gpu.upload(array)).collect::<Result<Vec<_>>>()?;
        Ok(Self { words: std::array::from_fn(|index| buffers[index].address()), _buffers: buffers })
    }
}

/// A `Tables`.
pub type Tables = Pointers<10>;

/// A line's tables, with the roots that its kernel wants.
pub fn tables<T: Float>(gpu: &Gpu, line: &Line<T>, roots: &[[T; 2]]) -> Result<Tables> {
    let Line { enter, leave, filter, sites, analyse, synthesise, .. } = line;
    let shifts = line.shifts();
    let [roots, shifts, enter, leave, filter] = [roots, &shifts, enter, leave, filter].map(bytes);
    let [out, back] = [analyse, synthesise].map(|mix| [bytes(&mix.from), bytes(&mix.weights)]);
    Pointers::upload(
        gpu,
        [roots, shifts, enter, leave, filter, bytes(sites), out[0], out[1], back[0], back[1]],
    )
}

/// A `Multiplier`.
pub type Factors = Pointers<5>;

/// The multiplier.
pub fn factors<T: Float>(gpu: &Gpu, multiplier: &Multiplier<T>) -> Result<Factors> {
    match multiplier {
        Multiplier::Inverse { levels: [x, y, z], scale } => {
            Pointers::upload(gpu, [bytes(x), bytes(y), bytes(z), &[], bytes(&[*scale])])
        }
        Multiplier::Table { offsets: [x, y, z], values } => {
            Pointers::upload(gpu, [bytes(x), bytes(y), bytes(z), bytes(values), &[]])
        }
    }
}

/// The words of a `Pass`.
pub const PASS_WORDS: usize = 21;

/// A `Pass`.
pub fn pass<T>(pass: &Pass, tables: &Tables, addresses: &Addresses) -> [u64; PASS_WORDS] {
    let view =
        |view: View| [view.address::<T>(addresses), view.along as u64, view.line as u64, view.layer as u64];
    let mut words = [0; PASS_WORDS];
    words[..4].copy_from_slice(&view(pass.from));
    words[4..8].copy_from_slice(&view(pass.to));
    words[8..18].copy_from_slice(&tables.words);
    words[18..].copy_from_slice(&[pass.lines, pass.layers, pass.column].map(|count| count as u64));
    words
}
