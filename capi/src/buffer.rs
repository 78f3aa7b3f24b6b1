//! Buffers: bytes that carry the type of their elements.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use anyroc::{Buffer, ElementType, Queue, Result};

use self::anyroc_type::*;
use crate::boundary::{
    NewHandle, Numbered, Out, OutStruct, borrow, bytes, call, numbered, refuse, release,
};
use crate::queue::anyroc_queue;
use crate::status::anyroc_status;

/// Memory that a device's kernels can reach. Slices, casts and read-only handles name the same
/// memory, which lives until the last of them is released and the device has finished with it.
pub struct anyroc_buffer(pub(crate) Buffer<u8>);

/// The type of a number, or of the numbers in a vector or a buffer. A launch compares it with the type
/// that the kernel declares, where that is known. Signedness is not compared.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum anyroc_type {
    /// Raw bytes, or structs. It matches every type.
    ANYROC_TYPE_BYTES,
    /// int8_t.
    ANYROC_TYPE_I8,
    /// uint8_t.
    ANYROC_TYPE_U8,
    /// int16_t.
    ANYROC_TYPE_I16,
    /// uint16_t.
    ANYROC_TYPE_U16,
    /// int32_t.
    ANYROC_TYPE_I32,
    /// uint32_t.
    ANYROC_TYPE_U32,
    /// int64_t.
    ANYROC_TYPE_I64,
    /// uint64_t.
    ANYROC_TYPE_U64,
    /// IEEE's 16-bit float.
    ANYROC_TYPE_F16,
    /// bfloat16.
    ANYROC_TYPE_BF16,
    /// float.
    ANYROC_TYPE_F32,
    /// double.
    ANYROC_TYPE_F64,
}
numbered!(anyroc_type, ANYROC_TYPE_F64);

macro_rules! same_types {
    ($($ours:ident = $rusts:ident),*) => {
        impl From<anyroc_type> for ElementType {
            #[inline(always)]
            fn from(given: anyroc_type) -> Self {
                match given { $($ours => Self::$rusts,)* }
            }
        }

        impl From<ElementType> for anyroc_type {
            fn from(element: ElementType) -> Self {
                match element { $(ElementType::$rusts => $ours,)* }
            }
        }
    };
}

same_types! {
    ANYROC_TYPE_BYTES = Untyped, ANYROC_TYPE_I8 = I8, ANYROC_TYPE_U8 = U8, ANYROC_TYPE_I16 = I16,
    ANYROC_TYPE_U16 = U16, ANYROC_TYPE_I32 = I32, ANYROC_TYPE_U32 = U32, ANYROC_TYPE_I64 = I64,
    ANYROC_TYPE_U64 = U64, ANYROC_TYPE_F16 = F16, ANYROC_TYPE_BF16 = Bf16, ANYROC_TYPE_F32 = F32,
    ANYROC_TYPE_F64 = F64
}

#[inline(always)]
pub(crate) unsafe fn element_of(given: MaybeUninit<anyroc_type>) -> Result<ElementType> {
    Numbered::check(given, "type").map(ElementType::from)
}

/// As [`element_of`], for memory of `size` bytes that is yet to be made a buffer.
pub(crate) unsafe fn element_for(
    given: MaybeUninit<anyroc_type>,
    size: usize,
) -> Result<ElementType> {
    let element = element_of(given)?;
    match element.size() as usize {
        each if size.is_multiple_of(each) => Ok(element),
        each => Err(refuse(format!(
            "expected `size` to be the bytes of whole elements of {element}, which have {each} each, but it is {size}"
        ))),
    }
}

/// What a handle to a buffer names.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_buffer_info {
    /// The size of this struct.
    pub struct_size: usize,
    /// The bytes in the buffer.
    pub size: usize,
    /// The type of its elements.
    pub r#type: anyroc_type,
    /// Whether this handle is read-only.
    pub is_read_only: u32,
}

unsafe fn allocate(
    queue: *mut anyroc_queue,
    r#type: MaybeUninit<anyroc_type>,
    size: usize,
    buffer: *mut *mut anyroc_buffer,
    make: impl FnOnce(&Queue) -> Result<Buffer<u8>>,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(buffer, "buffer")?;
        let (queue, element) = (&borrow(queue, "queue")?.0, element_for(r#type, size)?);
        out.give(anyroc_buffer(make(queue)?.with_element(element)?))
    })
}

/// Allocates a buffer of `size` bytes and copies `data` into it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_upload(
    queue: *mut anyroc_queue,
    r#type: MaybeUninit<anyroc_type>,
    data: *const c_void,
    size: usize,
    buffer: *mut *mut anyroc_buffer,
) -> anyroc_status {
    allocate(queue, r#type, size, buffer, |queue| {
        queue.upload(bytes(data, size, "data")?)
    })
}

/// Allocates a buffer of `size` bytes of zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_zeros(
    queue: *mut anyroc_queue,
    r#type: MaybeUninit<anyroc_type>,
    size: usize,
    buffer: *mut *mut anyroc_buffer,
) -> anyroc_status {
    allocate(queue, r#type, size, buffer, |queue| queue.zeros(size))
}

/// Allocates a buffer of `size` bytes without initialising them. Write each before you read it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_uninit(
    queue: *mut anyroc_queue,
    r#type: MaybeUninit<anyroc_type>,
    size: usize,
    buffer: *mut *mut anyroc_buffer,
) -> anyroc_status {
    allocate(queue, r#type, size, buffer, |queue| queue.uninit(size))
}

/// Allocates a buffer of `size` bytes of zeros in host memory. Kernels use it across the bus, and the
/// host in place, through anyroc_buffer_map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_host_zeros(
    queue: *mut anyroc_queue,
    r#type: MaybeUninit<anyroc_type>,
    size: usize,
    buffer: *mut *mut anyroc_buffer,
) -> anyroc_status {
    allocate(queue, r#type, size, buffer, |queue| queue.host_zeros(size))
}

/// Releases a handle to a buffer. It does not wait, and work that uses the buffer goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_buffer_release(buffer: *mut anyroc_buffer) -> anyroc_status {
    release(buffer, "buffer")
}

/// Describes a buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_buffer_get_info(
    buffer: *const anyroc_buffer,
    info: *mut anyroc_buffer_info,
) -> anyroc_status {
    call(|| {
        let (out, buffer) = (OutStruct::at(info, "info")?, &borrow(buffer, "buffer")?.0);
        out.give(anyroc_buffer_info {
            struct_size: 0,
            size: buffer.len(),
            r#type: buffer.element().into(),
            is_read_only: buffer.is_read_only().into(),
        })
    })
}

/// Gives the address at which kernels see the buffer, which never changes. A launch that gets to the
/// buffer through it should say so with anyroc_arg_reached. Some OpenCL devices have no addresses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_buffer_get_address(
    buffer: *const anyroc_buffer,
    address: *mut u64,
) -> anyroc_status {
    call(|| Out::at(address, "address")?.give(borrow(buffer, "buffer")?.0.address()?))
}

/// Gives a handle to `size` bytes of a buffer, from the byte at `offset` on. Both are multiples of
/// the size of its elements. Uses of slices that do not overlap run side by side.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_buffer_slice(
    buffer: *const anyroc_buffer,
    offset: usize,
    size: usize,
    slice: *mut *mut anyroc_buffer,
) -> anyroc_status {
    call(|| {
        let (out, buffer) = (NewHandle::at(slice, "slice")?, &borrow(buffer, "buffer")?.0);
        let part = (buffer.slice(offset..offset.saturating_add(size)))
            .map_err(|error| error.context("counting in bytes"))?;
        out.give(anyroc_buffer(part.with_element(buffer.element())?))
    })
}

/// Gives a handle to the same bytes as elements of another type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_buffer_cast(
    buffer: *const anyroc_buffer,
    r#type: MaybeUninit<anyroc_type>,
    cast: *mut *mut anyroc_buffer,
) -> anyroc_status {
    call(|| {
        let (out, buffer) = (NewHandle::at(cast, "cast")?, &borrow(buffer, "buffer")?.0);
        out.give(anyroc_buffer(buffer.with_element(element_of(r#type)?)?))
    })
}

/// Gives a handle to the same bytes through which they are only read. Work that gets it runs beside
/// other work that reads them, on other queues or in a graph. A copy or a fill into it is refused, and
/// a kernel must not write to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_buffer_read_only(
    buffer: *const anyroc_buffer,
    read_only: *mut *mut anyroc_buffer,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(read_only, "read_only")?;
        out.give(anyroc_buffer(borrow(buffer, "buffer")?.0.read_only()))
    })
}
