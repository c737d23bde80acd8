//! Structs that Rust and CUDA share. Each is declared once, by [`cuda_struct`](crate::cuda_struct).

use super::Buffer;
use crate::number::Storage;
use bytemuck::{Pod, Zeroable};
use std::marker::PhantomData;

/// A type that has a name in CUDA C++.
pub trait CudaType {
    /// The declaration of a member of this type, such as `int size[3]`.
    fn member(name: &str) -> String;
}

/// A struct whose declaration in CUDA C++ is generated.
pub trait CudaStruct: Pod {
    /// That declaration, with an assertion of its size. Those of its members' structs must come before it.
    fn declaration() -> String;
}

impl<S: Storage> CudaType for S {
    fn member(name: &str) -> String {
        format!("{} {name}", S::CUDA)
    }
}

impl<T: CudaType, const N: usize> CudaType for [T; N] {
    fn member(name: &str) -> String {
        T::member(&format!("{name}[{N}]"))
    }
}

/// Gives Rust types their names in CUDA C++. For a type that only the kernels know, declare an empty enum.
#[macro_export]
macro_rules! cuda_names {
    ($($rust:ty => $cuda:expr),* $(,)?) => {$(
        impl $crate::gpu::CudaType for $rust {
            fn member(name: &str) -> String {
                format!("{} {name}", $cuda)
            }
        }
    )*};
}

cuda_names!(
    u8 => "unsigned char",
    u16 => "unsigned short",
    i16 => "short",
    u32 => "unsigned",
    i32 => "int",
    u64 => "unsigned long long",
    i64 => "long long",
);

/// The address of elements on a GPU, which kernels may write to if `WRITES`.
#[repr(transparent)]
pub struct Address<T, const WRITES: bool>(u64, PhantomData<fn() -> T>);

/// CUDA's `T*`.
pub type Pointer<T> = Address<T, true>;

/// CUDA's `const T*`.
pub type ConstPointer<T> = Address<T, false>;

impl<T, const WRITES: bool> Address<T, WRITES> {
    /// The first element of a buffer.
    pub fn to(buffer: &Buffer<T>) -> Self {
        Self::at(buffer.address())
    }

    /// An address inside a buffer, or in one of another type. 0 is null.
    pub const fn at(address: u64) -> Self {
        Self(address, PhantomData)
    }
}

impl<T, const WRITES: bool> Clone for Address<T, WRITES> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const WRITES: bool> Copy for Address<T, WRITES> {}

impl<T, const WRITES: bool> std::fmt::Debug for Address<T, WRITES> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

// SAFETY: it is one `u64`.
unsafe impl<T, const WRITES: bool> Zeroable for Address<T, WRITES> {}
// SAFETY: as above.
unsafe impl<T: 'static, const WRITES: bool> Pod for Address<T, WRITES> {}

impl<T: CudaType, const WRITES: bool> CudaType for Address<T, WRITES> {
    fn member(name: &str) -> String {
        let pointer = T::member(&format!("(*{name})"));
        if WRITES { pointer } else { format!("const {pointer}") }
    }
}

/// Declares a struct for both Rust and CUDA, where it has the same name and members. It may take one type parameter,
/// which is a [`Float`](crate::number::Float). It must have no padding, and does not compile otherwise.
#[macro_export]
macro_rules! cuda_struct {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident $(<$float:ident>)? {
            $($(#[$note:meta])* $access:vis $member:ident: $kind:ty),* $(,)?
        }
    ) => {
        #[derive(Clone, Copy, Debug)]
        #[repr(C)]
        $(#[$attribute])*
        $visibility struct $name $(<$float>)? {
            $($(#[$note])* $access $member: $kind),*
        }

        const _: () = {
            const fn has_no_padding $(<$float: $crate::number::Float>)? () -> bool {
                const fn size<Member: bytemuck::Pod>() -> usize {
                    size_of::<Member>()
                }
                size_of::<$name $(<$float>)?>() == 0 $(+ size::<$kind>())*
            }
            {
                $(type $float = f32;)?
                assert!(has_no_padding $(::<$float>)? ());
            }
            {
                $(type $float = f64;)?
                assert!(has_no_padding $(::<$float>)? ());
            }
        };

        // SAFETY: its members are plain data, and it has no padding, as asserted above.
        unsafe impl $(<$float: $crate::number::Float>)? bytemuck::Zeroable for $name $(<$float>)? {}
        // SAFETY: as above.
        unsafe impl $(<$float: $crate::number::Float>)? bytemuck::Pod for $name $(<$float>)? {}

        impl $(<$float: $crate::number::Float>)? $crate::gpu::CudaType for $name $(<$float>)? {
            fn member(name: &str) -> String {
                format!("{} {name}", stringify!($name))
            }
        }

        impl $(<$float: $crate::number::Float>)? $crate::gpu::CudaStruct for $name $(<$float>)? {
            fn declaration() -> String {
                let members = [$(<$kind as $crate::gpu::CudaType>::member(stringify!($member))),*].join("; ");
                let (name, size, alignment) = (stringify!($name), size_of::<Self>(), align_of::<Self>());
                format!("struct alignas({alignment}) {name} {{ {members}; }};\nstatic_assert(sizeof({name}) == {size});\n")
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    cuda_struct! {
        struct Rows<T> {
            values: ConstPointer<T>,
            ends: [Pointer<u32>; 2],
            weights: [[T; 2]; 3],
        }
    }

    #[test]
    fn a_declaration_has_c_s_order_of_extents_and_pointers() {
        let members = "const float (*values); unsigned (*ends[2]); float weights[3][2];";
        let expected =
            format!("struct alignas(8) Rows {{ {members} }};\nstatic_assert(sizeof(Rows) == 48);\n");
        assert_eq!(Rows::<f32>::declaration(), expected);
    }
}
