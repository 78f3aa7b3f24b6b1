//! The arguments of a kernel.
//!
//! The facade reads the caller's array in place, so a launch allocates nothing.

use std::borrow::Cow;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::slice;

use anyroc::dynamic::{Arg, Args, Usual};
use anyroc::{Arguments, ElementType, Error, Result, Variable};

use self::anyroc_arg_kind::*;
use crate::boundary::{
    NewHandle, Numbered, array, borrow, bytes, call, is_handle, numbered, of_this_release, peek,
    read_struct, read_structs, refuse, release,
};
use crate::buffer::{anyroc_buffer, anyroc_type, element_of};
use crate::status::anyroc_status;

/// An argument that anyroc_batch_set_variable changes in all the steps that were given it.
pub struct anyroc_variable(pub(crate) Variable);

/// What an argument is, and which fields of an anyroc_arg it uses.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum anyroc_arg_kind {
    /// The first `size` bytes of `value.bits`, which are numbers of `type`.
    ANYROC_ARG_NUMBER,
    /// The buffer `value.buffer`, for a pointer.
    ANYROC_ARG_BUFFER,
    /// The `size` bytes at `value.data`, which are a vector of `type` or a struct.
    ANYROC_ARG_VALUE,
    /// A null pointer.
    ANYROC_ARG_NULL,
    /// `size` bytes of group memory, for OpenCL's `local` pointer or a portable LOCAL_ARG.
    ANYROC_ARG_GROUP_MEMORY,
    /// The address of `value.buffer`, for a parameter that is declared as an 8-byte number.
    ANYROC_ARG_ADDRESS,
    /// The variable `value.variable`.
    ANYROC_ARG_VARIABLE,
    /// No argument, but the buffer `value.buffer`, which the kernel gets to by other means.
    ANYROC_ARG_REACHED,
    /// All the arguments at once, as the block of `size` bytes at `value.data`.
    ANYROC_ARG_PACKED,
}
numbered!(anyroc_arg_kind, ANYROC_ARG_PACKED);

/// The contents of an anyroc_arg.
#[repr(C)]
#[derive(Clone, Copy)]
pub union anyroc_arg_contents {
    /// For ANYROC_ARG_NUMBER.
    pub bits: u64,
    /// For ANYROC_ARG_VALUE and ANYROC_ARG_PACKED.
    pub data: *const c_void,
    /// For ANYROC_ARG_BUFFER, ANYROC_ARG_ADDRESS and ANYROC_ARG_REACHED.
    pub buffer: *const anyroc_buffer,
    /// For ANYROC_ARG_VARIABLE.
    pub variable: *const anyroc_variable,
}

/// One argument of a kernel. Make it with anyroc_arg_f32, anyroc_arg_buffer or another of the
/// functions at the end of this header. It owns nothing, so it needs no release.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_arg {
    /// The size of this struct.
    pub struct_size: usize,
    /// What it is.
    pub kind: MaybeUninit<anyroc_arg_kind>,
    /// The type of the numbers in a number or a value. A buffer has its own.
    pub r#type: MaybeUninit<anyroc_type>,
    /// A number of bytes, as `kind` says.
    pub size: usize,
    /// Its contents, as `kind` says.
    pub value: anyroc_arg_contents,
}

impl anyroc_arg {
    /// Checks all that [`view`](Self::view) relies on, and returns its kind.
    #[inline(always)]
    unsafe fn check(&self) -> Result<anyroc_arg_kind> {
        let kind = Numbered::check(self.kind, "kind")?;
        match kind {
            ANYROC_ARG_NUMBER => self.check_numbers(size_of::<anyroc_arg_contents>())?,
            ANYROC_ARG_BUFFER | ANYROC_ARG_ADDRESS | ANYROC_ARG_REACHED => {
                borrow(self.value.buffer, "value.buffer")?;
            }
            ANYROC_ARG_VALUE => {
                self.check_numbers(isize::MAX as usize)?;
                bytes(self.value.data, self.size, "value.data")?;
            }
            ANYROC_ARG_PACKED => _ = bytes(self.value.data, self.size, "value.data")?,
            ANYROC_ARG_VARIABLE => _ = borrow(self.value.variable, "value.variable")?,
            ANYROC_ARG_NULL | ANYROC_ARG_GROUP_MEMORY => {}
        }
        Ok(kind)
    }

    #[inline(always)]
    unsafe fn check_numbers(&self, most: usize) -> Result<()> {
        let element = element_of(self.r#type)?;
        // An element's size is a power of two.
        if (1..=most).contains(&self.size) && self.size & (element.size() as usize - 1) == 0 {
            return Ok(());
        }
        Err(refuse_size(self.size, element, most))
    }

    /// # Safety
    /// It has passed [`check`](Self::check).
    #[inline(always)]
    unsafe fn view(&self) -> Arg<'_> {
        let element = || self.r#type.assume_init().into();
        let buffer = || &peek(self.value.buffer).0;
        let data = || match self.size {
            0 => &[],
            size => slice::from_raw_parts(self.value.data.cast::<u8>(), size),
        };
        match self.kind.assume_init() {
            ANYROC_ARG_NUMBER => Arg::value(self.number(), element()),
            ANYROC_ARG_BUFFER => Arg::of(buffer()),
            ANYROC_ARG_VALUE => Arg::value(data(), element()),
            ANYROC_ARG_NULL => Arg::NULL,
            ANYROC_ARG_GROUP_MEMORY => Arg::group_memory(self.size),
            ANYROC_ARG_ADDRESS => Arg::address(buffer()),
            ANYROC_ARG_VARIABLE => Arg::of(&peek(self.value.variable).0),
            ANYROC_ARG_REACHED => Arg::reached(buffer()),
            ANYROC_ARG_PACKED => Arg::packed(data()),
        }
    }

    #[inline(always)]
    unsafe fn number(&self) -> &[u8] {
        slice::from_raw_parts((&raw const self.value).cast(), self.size)
    }
}

/// The argument at this aligned address, if it is one number or a buffer, of this release, that would
/// pass its check.
#[inline(always)]
pub(crate) unsafe fn usual<'a>(arg: *const anyroc_arg) -> Option<Usual<'a>> {
    let arg = of_this_release(arg)?;
    match Numbered::from_number(arg.kind)? {
        ANYROC_ARG_NUMBER => {
            let element = ElementType::from(anyroc_type::from_number(arg.r#type)?);
            (arg.size == element.size() as usize).then(|| Usual::Value(arg.number(), element))
        }
        ANYROC_ARG_BUFFER if is_handle(arg.value.buffer) => {
            Some(Usual::Buffer(&peek(arg.value.buffer).0))
        }
        _ => None,
    }
}

#[cold]
fn refuse_size(size: usize, element: ElementType, most: usize) -> Error {
    refuse(format!(
        "expected `size` to be a multiple of {}, from 1 to {most}, but it is {size}",
        element.size()
    ))
}

/// An array of arguments that has passed its checks. It is copied only if it is of another release.
pub(crate) struct CheckedArgs<'a>(Cow<'a, [anyroc_arg]>);

impl CheckedArgs<'_> {
    pub unsafe fn of(first: *const anyroc_arg, count: usize) -> Result<Self> {
        let start = array(first, count, "args")?.as_ptr();
        let args = if (0..count).all(|index| of_this_release(start.add(index)).is_some()) {
            Cow::Borrowed(slice::from_raw_parts(start, count))
        } else {
            Cow::Owned(read_structs(first, count, "args")?)
        };
        for (index, arg) in args.iter().enumerate() {
            let in_context = |error: Error| error.context(format_args!("`args[{index}]`"));
            if arg.check().map_err(in_context)? == ANYROC_ARG_PACKED && index > 0 {
                return Err(in_context(refuse("a packed block must come first")));
            }
        }
        Ok(Self(args))
    }

    pub fn get(&self) -> impl Arguments {
        // SAFETY: they have been checked.
        Args(self.0.iter().map(|arg| unsafe { arg.view() }))
    }
}

/// One argument that has passed its checks.
pub(crate) struct CheckedArg(anyroc_arg);

/// What one argument adds to a launch.
pub(crate) enum Part<'a> {
    Argument(Arg<'a>),
    Reached(&'a anyroc::Buffer<u8>),
    Packed(&'a [u8]),
}

impl CheckedArg {
    pub unsafe fn of(given: *const anyroc_arg, name: &str) -> Result<Self> {
        let arg = read_struct(given, name)?;
        let in_context = |error: Error| error.context(format_args!("`{name}`"));
        arg.check().map(|_| Self(arg)).map_err(in_context)
    }

    pub fn part(&self) -> Result<Part<'_>> {
        let arg = &self.0;
        // SAFETY: it has been checked.
        Ok(unsafe {
            match arg.kind.assume_init() {
                ANYROC_ARG_REACHED => Part::Reached(&peek(arg.value.buffer).0),
                ANYROC_ARG_PACKED => Part::Packed(bytes(arg.value.data, arg.size, "value.data")?),
                _ => Part::Argument(arg.view()),
            }
        })
    }

    /// The argument, if it is the value of one parameter.
    pub fn single(&self) -> Result<Arg<'_>> {
        match self.part()? {
            Part::Argument(arg) => Ok(arg),
            _ => Err(refuse(
                "expected the value of one parameter, but got a packed block or a reached buffer",
            )),
        }
    }
}

/// Creates a variable. A launch on a queue gets `first_value` for it, and so does a batch until it
/// sets another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_variable_create(
    first_value: *const anyroc_arg,
    variable: *mut *mut anyroc_variable,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(variable, "variable")?;
        let value = CheckedArg::of(first_value, "first_value")?;
        out.give(anyroc_variable(Variable::new(value.single()?)))
    })
}

/// Releases a variable. The steps that have it keep its value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_variable_release(variable: *mut anyroc_variable) -> anyroc_status {
    release(variable, "variable")
}
