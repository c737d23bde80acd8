//! An operator's constants have names in its formula, and travel to the kernels as a flat array.

/// A number, an array of them, or a struct of such.
pub trait Packed<R> {
    /// The numbers in it.
    const LEN: usize;

    /// Appends them in the order of their declaration.
    fn pack(self, numbers: &mut Vec<R>);

    /// Takes them off the front.
    fn unpack(numbers: &mut &[R]) -> Self;
}

impl<R: Copy> Packed<R> for R {
    const LEN: usize = 1;

    fn pack(self, numbers: &mut Vec<R>) {
        numbers.push(self);
    }

    #[inline(always)]
    fn unpack(numbers: &mut &[R]) -> Self {
        <[R; 1] as Packed<R>>::unpack(numbers)[0]
    }
}

impl<R: Copy, const N: usize> Packed<R> for [R; N] {
    const LEN: usize = N;

    fn pack(self, numbers: &mut Vec<R>) {
        numbers.extend(self);
    }

    #[inline(always)]
    fn unpack(numbers: &mut &[R]) -> Self {
        let (first, rest) = numbers.split_first_chunk().expect("the array has room for any operator");
        *numbers = rest;
        *first
    }
}

/// Declares a struct over the number type `R`, and makes it [`Packed`].
macro_rules! constants {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident<R> {
            $($(#[$note:meta])* $access:vis $member:ident: $kind:ty,)*
        }
    ) => {
        $(#[$attribute])*
        pub struct $name<R> {
            $($(#[$note])* $access $member: $kind,)*
        }

        impl<R: Copy> $crate::collision::Packed<R> for $name<R> {
            const LEN: usize = 0 $(+ <$kind as $crate::collision::Packed<R>>::LEN)*;

            fn pack(self, numbers: &mut Vec<R>) {
                $($crate::collision::Packed::<R>::pack(self.$member, numbers);)*
            }

            #[inline(always)]
            fn unpack(numbers: &mut &[R]) -> Self {
                Self { $($member: $crate::collision::Packed::<R>::unpack(numbers),)* }
            }
        }
    };
}
pub(super) use constants;
