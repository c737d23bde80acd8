//! The structs that the kernels take.

use crate::algebra::compression::ROWS;
use crate::field::{FORCE, MATRIX};
use bytemuck::{Pod, Zeroable};
use pentad_core::gpu::{ConstPointer, CudaType, Pointer};
use pentad_core::solver::Precision;
use pentad_core::{cuda_names, cuda_struct};
use std::fmt::Display;

/// A byte of an array whose element type the kernel learns elsewhere.
pub enum Byte {}

cuda_names!(Byte => "char");

cuda_struct! {
    /// A rank's box, with its axes in the order in which the program names them.
    pub struct LocalBox {
        pub extent: [i32; 4],
        pub stride: [i32; 4],
        /// 1 along y, where two sites share a pair.
        pub shift: [i32; 4],
        /// With `end`, the owned coordinates.
        pub begin: [i32; 4],
        pub end: [i32; 4],
        /// With `interior_end`, the coordinates from which no program reaches a margin.
        pub interior_begin: [i32; 4],
        pub interior_end: [i32; 4],
        pub pairs: u32,
        /// That of the sites to visit, or −1 for all.
        pub parity: i32,
        pub is_split: i32,
        pub zone: i32,
    }
}

/// The argument of a program's kernel. The lengths of its arrays depend on the program, so it is laid out at run time.
#[derive(Default)]
pub struct Job {
    pub bytes: Vec<u8>,
    /// The members in CUDA, if they are asked for.
    members: Option<String>,
}

impl Job {
    /// The declaration in CUDA for a program with so many fields and constants.
    pub fn declaration(fields: usize, constants: usize, precision: Precision) -> String {
        let empty = Self { bytes: Vec::new(), members: Some(String::new()) };
        let job = empty.with(LocalBox::zeroed(), 0, &vec![0; fields], &vec![0.0; constants], precision);
        let (members, size) = (job.members.unwrap_or_default(), job.bytes.len());
        format!("struct Job {{ {members}}};\nstatic_assert(sizeof(Job) == {size});\n")
    }

    /// Gives an empty job its box, the address for the shares of its sums, those of its fields, and its constants.
    pub fn with(
        mut self,
        local: LocalBox,
        shares: u64,
        fields: &[u64],
        constants: &[f64],
        precision: Precision,
    ) -> Self {
        self.push("box", [local]);
        self.push("shares", [Pointer::<f64>::at(shares)]);
        self.push(format_args!("fields[{}]", fields.len()), fields.iter().copied().map(Pointer::<Byte>::at));
        // C++ has no empty arrays.
        let constants = if constants.is_empty() { &[0.0] } else { constants };
        let name = format_args!("constants[{}]", constants.len());
        match precision {
            Precision::F32 => self.push(name, constants.iter().map(|&number| number as f32)),
            _ => self.push(name, constants.iter().copied()),
        }
        self.bytes.resize(self.bytes.len().next_multiple_of(align_of::<u64>()), 0);
        self
    }

    fn push<T: CudaType + Pod>(&mut self, name: impl Display, values: impl IntoIterator<Item = T>) {
        self.members.iter_mut().for_each(|members| *members += &(T::member(&name.to_string()) + "; "));
        self.bytes.resize(self.bytes.len().next_multiple_of(align_of::<T>()), 0);
        values.into_iter().for_each(|value| self.bytes.extend_from_slice(bytemuck::bytes_of(&value)));
    }
}

cuda_struct! {
    /// A copy of the numbers of a list of sites into a field or out of it.
    pub struct Transfer {
        pub field: Pointer<Byte>,
        pub sites: ConstPointer<u32>,
        pub values: Pointer<Byte>,
        pub extent: [i32; 4],
        /// The number of sites.
        pub count: i32,
        /// The numbers from one site's values to the next site's.
        pub stride: i32,
        /// The numbers of a site.
        pub width: i32,
        /// The size of one in the field.
        pub bytes: i32,
        pub is_half: i32,
        pub is_writing: i32,
        /// Its size among the values: 8, or `bytes`.
        pub value_bytes: i32,
        pub unused: i32,
    }
}

/// A `Field` of numbers.cuh with `WIDTH` numbers for each slot, in the groups of eight slots that `Slabs` has.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct SlabField<const WIDTH: usize>(pub Pointer<Byte>);

impl<const WIDTH: usize> CudaType for SlabField<WIDTH> {
    fn member(name: &str) -> String {
        format!("Field<real, {WIDTH}, 8> {name}")
    }
}

cuda_struct! {
    /// A vector of the fermion force, and its weight.
    pub struct Quark {
        pub vector: Pointer<Byte>,
        pub weight: f64,
    }
}

cuda_struct! {
    /// The fields, scratch and coefficients of the kernels of staples.cu.
    pub struct StapleJob<T> {
        pub links: [Pointer<Byte>; 4],
        pub signs: [Pointer<Byte>; 4],
        pub momenta: [Pointer<Byte>; 4],
        pub quarks: ConstPointer<Quark>,
        /// Two rows of all links, in both orders of `Slabs`.
        pub rows: SlabField<ROWS>,
        /// The outer products.
        pub sources: SlabField<MATRIX>,
        pub parts: SlabField<FORCE>,
        pub seams: SlabField<FORCE>,
        pub extent: [i32; 4],
        pub volume: u32,
        /// The slots for one seam of every march.
        pub seam_size: u32,
        /// The coefficients of the link itself and of the Naik term, and then those of the staples.
        pub c0: T,
        pub c1: T,
        pub c2: T,
        pub c3: T,
        pub c4: T,
        pub c5: T,
        pub step: T,
        pub unused: T,
    }
}
