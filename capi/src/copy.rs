//! Copies and fills.

use std::ffi::c_void;

use anyroc::{Buffer, ElementType, Error, ErrorKind, Result, Rows};

use crate::boundary::{borrow, bytes, bytes_mut, call, read_struct, refuse};
use crate::buffer::anyroc_buffer;
use crate::queue::anyroc_queue;
use crate::status::anyroc_status;

/// The rows of a rectangle. Each side's first row starts at its first byte, so slice a buffer to
/// start elsewhere.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_rows {
    /// The size of this struct.
    pub struct_size: usize,
    /// The bytes in a row.
    pub width: usize,
    /// The number of rows.
    pub count: usize,
    /// The bytes from the start of one row of the destination to the next, or 0 if it has no gaps.
    pub destination_pitch: usize,
    /// The same for the source.
    pub source_pitch: usize,
}

unsafe fn rows_of(given: *const anyroc_rows) -> Result<Rows> {
    let given = read_struct(given, "rows")?;
    let or_width = |pitch| if pitch == 0 { given.width } else { pitch };
    Ok(Rows::new(given.width, given.count)
        .destination_pitch(or_width(given.destination_pitch))
        .source_pitch(or_width(given.source_pitch)))
}

/// The facade's refusals speak of elements, which here are bytes.
fn in_bytes(error: Error) -> Error {
    match error.kind() {
        ErrorKind::InvalidArgument => error.context("counting in bytes"),
        _ => error,
    }
}

fn check_size(buffer: &Buffer<u8>, size: usize) -> Result<()> {
    match buffer.len() {
        whole if whole == size => Ok(()),
        whole => Err(refuse(format!(
            "expected a copy of the buffer's {whole} bytes, but the other side has {size}; use anyroc_buffer_slice to copy a part"
        ))),
    }
}

/// Both sides of a copy. Rust's compiler compares their types.
unsafe fn sides<'a>(
    to: *const anyroc_buffer,
    from: *const anyroc_buffer,
) -> Result<(&'a Buffer<u8>, &'a Buffer<u8>)> {
    let (to, from) = (&borrow(to, "to")?.0, &borrow(from, "from")?.0);
    if to.element().accepts(from.element()) {
        return Ok((to, from));
    }
    Err(refuse(format!(
        "a copy does not convert {} to {}; use anyroc_buffer_cast to copy the bits",
        from.element(),
        to.element()
    )))
}

/// Both sides of a copy of whole buffers.
pub(crate) unsafe fn whole_sides<'a>(
    to: *const anyroc_buffer,
    from: *const anyroc_buffer,
) -> Result<(&'a Buffer<u8>, &'a Buffer<u8>)> {
    let (to, from) = sides(to, from)?;
    check_size(to, from.len()).map(|()| (to, from))
}

/// A buffer and the value to fill it with. Rust's compiler checks that this is one element.
pub(crate) unsafe fn filling<'a>(
    buffer: *const anyroc_buffer,
    value: *const c_void,
    size: usize,
) -> Result<(&'a Buffer<u8>, &'a [u8])> {
    let (buffer, value) = (&borrow(buffer, "buffer")?.0, bytes(value, size, "value")?);
    let element = buffer.element();
    if element == ElementType::Untyped || size == element.size() as usize {
        return Ok((buffer, value));
    }
    Err(refuse(format!(
        "expected `value` to be one {element} of {} bytes, but it has {size}; cast the buffer to ANYROC_TYPE_BYTES for a longer pattern",
        element.size()
    )))
}

/// Copies `data` into a buffer, which has `size` bytes too. It is done with `data` when it returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_write(
    queue: *mut anyroc_queue,
    to: *mut anyroc_buffer,
    data: *const c_void,
    size: usize,
) -> anyroc_status {
    call(|| {
        let (queue, to) = (&borrow(queue, "queue")?.0, &borrow(to, "to")?.0);
        let data = bytes(data, size, "data")?;
        check_size(to, size).and_then(|()| queue.write(to, data))
    })
}

/// Waits for the work so far, and copies a buffer of `size` bytes into `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_read(
    queue: *mut anyroc_queue,
    data: *mut c_void,
    size: usize,
    from: *const anyroc_buffer,
) -> anyroc_status {
    call(|| {
        let (queue, from) = (&borrow(queue, "queue")?.0, &borrow(from, "from")?.0);
        let data = bytes_mut(data, size, "data")?;
        check_size(from, size).and_then(|()| queue.read(data, from))
    })
}

/// Starts a copy between two buffers of the same size and type, which do not overlap. `to` belongs to
/// the queue's device, and `from` can be of any device and backend.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_copy(
    queue: *mut anyroc_queue,
    to: *mut anyroc_buffer,
    from: *const anyroc_buffer,
) -> anyroc_status {
    call(|| {
        let (queue, (to, from)) = (&borrow(queue, "queue")?.0, whole_sides(to, from)?);
        queue.copy(to, from)
    })
}

/// Starts to set every element of a buffer to `value`, which has `size` bytes. For a buffer of
/// ANYROC_TYPE_BYTES that can be any size that divides the buffer's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_fill(
    queue: *mut anyroc_queue,
    buffer: *mut anyroc_buffer,
    value: *const c_void,
    size: usize,
) -> anyroc_status {
    call(|| {
        let queue = &borrow(queue, "queue")?.0;
        let (buffer, value) = filling(buffer, value, size)?;
        queue.fill_with(buffer, value)
    })
}

/// Copies a rectangle out of the `size` bytes at `data`. It is done with them when it returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_write_2d(
    queue: *mut anyroc_queue,
    to: *mut anyroc_buffer,
    data: *const c_void,
    size: usize,
    rows: *const anyroc_rows,
) -> anyroc_status {
    call(|| {
        let (queue, to) = (&borrow(queue, "queue")?.0, &borrow(to, "to")?.0);
        let (data, rows) = (bytes(data, size, "data")?, rows_of(rows)?);
        queue.write_2d(to, data, rows).map_err(in_bytes)
    })
}

/// Waits for the work so far, and copies a rectangle into the `size` bytes at `data`. The gaps
/// between its rows stay as they are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_read_2d(
    queue: *mut anyroc_queue,
    data: *mut c_void,
    size: usize,
    from: *const anyroc_buffer,
    rows: *const anyroc_rows,
) -> anyroc_status {
    call(|| {
        let (queue, from) = (&borrow(queue, "queue")?.0, &borrow(from, "from")?.0);
        let (data, rows) = (bytes_mut(data, size, "data")?, rows_of(rows)?);
        queue.read_2d(data, from, rows).map_err(in_bytes)
    })
}

/// Starts to copy a rectangle between two buffers of the queue's device. From their first to their
/// last bytes, the two sides must not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_copy_2d(
    queue: *mut anyroc_queue,
    to: *mut anyroc_buffer,
    from: *const anyroc_buffer,
    rows: *const anyroc_rows,
) -> anyroc_status {
    call(|| {
        let (queue, (to, from)) = (&borrow(queue, "queue")?.0, sides(to, from)?);
        queue.copy_2d(to, from, rows_of(rows)?).map_err(in_bytes)
    })
}
