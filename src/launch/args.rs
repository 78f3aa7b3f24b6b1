//! What can be passed to a kernel.
//!
//! The traits are sealed by [`RawArgument`] and [`Sealed`], which cannot be named outside this crate.

use std::sync::Arc;

use bytemuck::Pod;
use half::{bf16, f16};

use crate::memory::{AnyBuffer, Buffer, BufferType, ElementType, Loan, View};
use crate::order::Mode;

/// One thing that a launch was given, in the form that the packer reads.
#[derive(Clone, Copy)]
pub enum RawArgument<'a> {
    Value(&'a [u8], ElementType),
    Buffer(&'a Arc<View>, BufferType),
    Address(&'a Arc<View>, BufferType),
    Null,
    GroupMemory(usize),
    /// All the arguments at once, as a kernarg block that the caller has packed.
    Block(&'a [u8]),
    /// Not an argument: a buffer that the kernel gets to by other means.
    Reached(&'a Arc<View>, Mode),
}

impl<'a> RawArgument<'a> {
    /// Its buffer, and what the caller lets the kernel do to it.
    #[inline(always)]
    pub(crate) fn buffer(self) -> Option<(&'a Arc<View>, Mode)> {
        match self {
            Self::Buffer(view, of) | Self::Address(view, of) => Some((view, of.mode)),
            Self::Reached(view, mode) => Some((view, mode)),
            _ => None,
        }
    }
}

/// One argument of a kernel: a number (`f16` and `bf16` too), a `bool`, an array of numbers for a
/// vector, a [`Buffer`] or an `Option<&Buffer>`, [`ByValue`], [`Null`], [`GroupMemory`], [`AddressOf`] or a
/// [`Variable`](crate::Variable), or a reference to one.
#[diagnostic::on_unimplemented(
    note = "wrap a struct in `anyroc::ByValue`, and upload a slice or `Vec` first",
    note = "a type parameter needs the bound `anyroc::Argument`"
)]
pub trait Argument {
    #[doc(hidden)]
    fn to_raw(&self) -> RawArgument<'_>;

    /// The ID of the [`Variable`](crate::Variable) that it is.
    #[doc(hidden)]
    #[inline]
    fn variable(&self) -> Option<u64> {
        None
    }
}

impl Argument for RawArgument<'_> {
    #[inline]
    fn to_raw(&self) -> RawArgument<'_> {
        *self
    }
}

/// A struct, or any other plain data, passed by value. Only its size is checked, so it also passes
/// the bits of an integer as a float.
#[derive(Clone, Copy, Debug)]
pub struct ByValue<T>(pub T);

/// A null pointer.
#[derive(Clone, Copy, Debug)]
pub struct Null;

/// This many bytes of group memory, for an OpenCL `local` pointer or a portable `LOCAL_ARG`.
#[derive(Clone, Copy, Debug)]
pub struct GroupMemory(pub usize);

/// A buffer's address, for a parameter that is declared as an 8-byte value and used as a pointer.
#[derive(Clone, Copy, Debug)]
pub struct AddressOf<'a>(pub &'a dyn AnyBuffer);

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Argument for $number {
            #[inline]
            fn to_raw(&self) -> RawArgument<'_> {
                RawArgument::Value(bytemuck::bytes_of(self), ElementType::of::<$number>())
            }
        }

        impl<const N: usize> Argument for [$number; N] {
            #[inline]
            fn to_raw(&self) -> RawArgument<'_> {
                RawArgument::Value(bytemuck::cast_slice(self), ElementType::of::<$number>())
            }
        }
    )*};
}
numbers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize f16 bf16 f32 f64);

impl Argument for bool {
    #[inline]
    fn to_raw(&self) -> RawArgument<'_> {
        RawArgument::Value(bytemuck::bytes_of(self), ElementType::Untyped)
    }
}

impl<T: Pod> Argument for ByValue<T> {
    #[inline]
    fn to_raw(&self) -> RawArgument<'_> {
        RawArgument::Value(bytemuck::bytes_of(&self.0), ElementType::Untyped)
    }
}

impl<T> Argument for Buffer<T> {
    #[inline]
    fn to_raw(&self) -> RawArgument<'_> {
        RawArgument::Buffer(&self.view, self.of)
    }
}

impl<T, O> Argument for Loan<T, O> {
    #[inline]
    fn to_raw(&self) -> RawArgument<'_> {
        Buffer::to_raw(self)
    }
}

impl<T> Argument for Option<&Buffer<T>> {
    #[inline]
    fn to_raw(&self) -> RawArgument<'_> {
        self.map_or(RawArgument::Null, Argument::to_raw)
    }
}

impl Argument for AddressOf<'_> {
    #[inline]
    fn to_raw(&self) -> RawArgument<'_> {
        RawArgument::Address(self.0.view(), self.0.buffer_type())
    }
}

impl Argument for Null {
    #[inline]
    fn to_raw(&self) -> RawArgument<'_> {
        RawArgument::Null
    }
}

impl Argument for GroupMemory {
    #[inline]
    fn to_raw(&self) -> RawArgument<'_> {
        RawArgument::GroupMemory(self.0)
    }
}

/// Seals [`Arguments`]. Without it another crate could implement `each` with a looser bound, which
/// would not have to name [`RawArgument`].
pub trait Sealed {}

/// All the arguments of a launch: a tuple of up to 24 [`Argument`]s, an [`ArgList`](crate::ArgList),
/// [`PackedArgs`], any of those inside [`Reaching`], or a reference to one.
#[diagnostic::on_unimplemented(note = "a single argument is written as a tuple too: `(&buffer,)`")]
pub trait Arguments: Sealed {
    #[doc(hidden)]
    fn each<'a>(&'a self, visit: impl FnMut(RawArgument<'a>));

    /// The index and the ID of each argument that is a [`Variable`](crate::Variable).
    #[doc(hidden)]
    fn variables(&self) -> Vec<(usize, u64)> {
        Vec::new()
    }
}

fn variables_among(arguments: &[Option<u64>]) -> Vec<(usize, u64)> {
    let numbered = arguments.iter().enumerate();
    numbered
        .filter_map(|(index, id)| Some((index, (*id)?)))
        .collect()
}

macro_rules! tuples {
    () => {
        impl Sealed for () {}

        impl Arguments for () {
            #[inline]
            fn each<'a>(&'a self, _: impl FnMut(RawArgument<'a>)) {}
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> Sealed for ($first, $($rest,)*) {}

        #[allow(non_snake_case)]
        impl<$first: Argument, $($rest: Argument),*> Arguments for ($first, $($rest,)*) {
            #[inline(always)]
            fn each<'a>(&'a self, mut visit: impl FnMut(RawArgument<'a>)) {
                let ($first, $($rest,)*) = self;
                visit($first.to_raw());
                $(visit($rest.to_raw());)*
            }

            fn variables(&self) -> Vec<(usize, u64)> {
                let ($first, $($rest,)*) = self;
                variables_among(&[$first.variable(), $($rest.variable()),*])
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X);

impl Sealed for PackedArgs<'_> {}
impl<A> Sealed for Reaching<'_, A> {}

macro_rules! references {
    ($($reference:ty),*) => {$(
        impl<A: Argument + ?Sized> Argument for $reference {
            #[inline]
            fn to_raw(&self) -> RawArgument<'_> {
                (**self).to_raw()
            }

            #[inline]
            fn variable(&self) -> Option<u64> {
                (**self).variable()
            }
        }

        impl<A> Sealed for $reference {}

        impl<A: Arguments> Arguments for $reference {
            #[inline(always)]
            fn each<'a>(&'a self, visit: impl FnMut(RawArgument<'a>)) {
                (**self).each(visit);
            }

            fn variables(&self) -> Vec<(usize, u64)> {
                (**self).variables()
            }
        }
    )*};
}
references!(&A, &mut A);

/// All the arguments as one kernarg block, each at the offset that the kernel's metadata gives. Name the
/// buffers whose addresses it holds with [`Reaching`].
#[derive(Clone, Copy, Debug)]
pub struct PackedArgs<'a>(pub &'a [u8]);

impl Arguments for PackedArgs<'_> {
    #[inline]
    fn each<'a>(&'a self, mut visit: impl FnMut(RawArgument<'a>)) {
        visit(RawArgument::Block(self.0));
    }
}

/// Arguments, and further buffers that the kernel reaches through addresses in structs, tables or
/// a packed block. The launch orders them and keeps them alive as it does its arguments.
///
/// ```
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// # let queue = device.queue()?;
/// # const PREBUILT: &[u8] = include_bytes!("../../examples/kernels/prebuilt/saxpy-v4.hipfb");
/// # let saxpy = device.load(PREBUILT)?.kernel("saxpy")?;
/// use anyroc::{Grid, PackedArgs, Reaching, bytemuck};
///
/// let (x, y) = (queue.upload(&[1.0f32; 64])?, queue.zeros::<f32>(64)?);
/// let block = [2.0f32.to_bits().into(), x.address()?, y.address()?, 64];
/// let args = PackedArgs(bytemuck::bytes_of(&block));
/// // SAFETY: the kernel stays inside the two buffers, which are named.
/// unsafe { queue.launch(&saxpy, Grid::exact(64), Reaching(args, &[&x, &y]))? };
/// assert_eq!(queue.download(&y)?, [2.0; 64]);
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Reaching<'a, A>(pub A, pub &'a [&'a dyn AnyBuffer]);

impl<A: Arguments> Arguments for Reaching<'_, A> {
    #[inline]
    fn each<'a>(&'a self, mut visit: impl FnMut(RawArgument<'a>)) {
        self.0.each(&mut visit);
        for buffer in self.1 {
            visit(RawArgument::Reached(
                buffer.view(),
                buffer.buffer_type().mode,
            ));
        }
    }

    fn variables(&self) -> Vec<(usize, u64)> {
        self.0.variables()
    }
}
