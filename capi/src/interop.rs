//! The vendors' own handles, in and out.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use anyroc::{AnyBuffer, Error, Ownership, RawHandle, Result};

use self::anyroc_ownership::*;
use self::anyroc_raw_kind::*;
use crate::batch::anyroc_batch;
use crate::boundary::{
    NewHandle, Numbered, Out, borrow, borrow_all, call, numbered, refuse, refuse_null,
};
use crate::buffer::{anyroc_buffer, anyroc_type, element_for};
use crate::device::anyroc_device;
use crate::queue::anyroc_queue;
use crate::status::anyroc_status;

/// The type of a vendor's handle, which depends on the backend. To be sure of one, require
/// ANYROC_FEATURE_HIP_INTEROP or ANYROC_FEATURE_OPENCL_INTEROP of the device.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum anyroc_raw_kind {
    /// The ordinal that hipSetDevice takes.
    ANYROC_RAW_HIP_DEVICE,
    /// A hipStream_t of HIP on AMD.
    ANYROC_RAW_HIP_STREAM,
    /// A CUcontext, which is the device's primary context.
    ANYROC_RAW_CUDA_CONTEXT,
    /// A CUstream.
    ANYROC_RAW_CUDA_STREAM,
    /// A cl_context.
    ANYROC_RAW_CL_CONTEXT,
    /// An in-order cl_command_queue.
    ANYROC_RAW_CL_QUEUE,
    /// A cl_mem.
    ANYROC_RAW_CL_MEM,
    /// The `handle` of an hsa_agent_t.
    ANYROC_RAW_HSA_AGENT,
    /// An address in device memory, as hipMalloc gives it.
    ANYROC_RAW_DEVICE_POINTER,
}
numbered!(anyroc_raw_kind, ANYROC_RAW_DEVICE_POINTER);

/// Who releases a vendor's handle that is given to anyroc.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum anyroc_ownership {
    /// You do, once anyroc's handles to it are released and anyroc_device_finish has then returned.
    ANYROC_OWNERSHIP_BORROWED,
    /// anyroc does, with the vendor's usual call.
    ANYROC_OWNERSHIP_OWNED,
}
numbered!(anyroc_ownership, ANYROC_OWNERSHIP_OWNED);

/// Puts your own work into the vendor's stream or command queue, on the calling thread. It must not
/// release `stream`, nor give it work after it has returned.
pub type anyroc_submit_callback = Option<
    unsafe extern "C" fn(user_data: *mut c_void, kind: anyroc_raw_kind, stream: *mut c_void),
>;

fn split(handle: RawHandle) -> Result<(anyroc_raw_kind, *mut c_void)> {
    let number = |number: u64| ptr::with_exposed_provenance_mut(number as usize);
    Ok(match handle {
        RawHandle::HipDevice(ordinal) => (ANYROC_RAW_HIP_DEVICE, number(ordinal as u64)),
        RawHandle::HipStream(stream) => (ANYROC_RAW_HIP_STREAM, stream),
        RawHandle::CudaContext(context) => (ANYROC_RAW_CUDA_CONTEXT, context),
        RawHandle::CudaStream(stream) => (ANYROC_RAW_CUDA_STREAM, stream),
        RawHandle::ClContext(context) => (ANYROC_RAW_CL_CONTEXT, context),
        RawHandle::ClQueue(queue) => (ANYROC_RAW_CL_QUEUE, queue),
        RawHandle::ClMem(memory) => (ANYROC_RAW_CL_MEM, memory),
        RawHandle::HsaAgent(agent) => (ANYROC_RAW_HSA_AGENT, number(agent)),
        RawHandle::DevicePointer(address) => (ANYROC_RAW_DEVICE_POINTER, number(address)),
        other => return Err(Error::unsupported(format_args!("{other:?} to C"))),
    })
}

unsafe fn join(kind: MaybeUninit<anyroc_raw_kind>, raw: *mut c_void) -> Result<RawHandle> {
    match Numbered::check(kind, "kind")? {
        ANYROC_RAW_HIP_STREAM => Ok(RawHandle::HipStream(raw)),
        ANYROC_RAW_CUDA_STREAM => Ok(RawHandle::CudaStream(raw)),
        _ if raw.is_null() => Err(refuse_null("raw")),
        ANYROC_RAW_CL_QUEUE => Ok(RawHandle::ClQueue(raw)),
        ANYROC_RAW_CL_MEM => Ok(RawHandle::ClMem(raw)),
        ANYROC_RAW_DEVICE_POINTER => Ok(RawHandle::DevicePointer(raw.expose_provenance() as u64)),
        _ => Err(refuse(
            "expected `kind` to be that of a queue or of memory, but it is that of a device",
        )),
    }
}

unsafe fn ownership_of(given: MaybeUninit<anyroc_ownership>) -> Result<Ownership> {
    Ok(match Numbered::check(given, "ownership")? {
        ANYROC_OWNERSHIP_BORROWED => Ownership::Borrowed,
        ANYROC_OWNERSHIP_OWNED => Ownership::Owned,
    })
}

/// Makes a queue that puts its work into a stream or a command queue of your own, which belongs to
/// this device. For a stream, `raw` may be NULL, which is the default stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_from_raw(
    device: *mut anyroc_device,
    kind: MaybeUninit<anyroc_raw_kind>,
    raw: *mut c_void,
    ownership: MaybeUninit<anyroc_ownership>,
    queue: *mut *mut anyroc_queue,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(queue, "queue")?;
        let device = &borrow(device, "device")?.inner;
        let (raw, ownership) = (join(kind, raw)?, ownership_of(ownership)?);
        out.give(anyroc_queue(device.queue_from_raw(raw, ownership)?))
    })
}

/// Makes a buffer of `size` bytes that you have allocated on this device, given as a device pointer
/// or a cl_mem. No other buffer may name them. Your own work on them has finished, or comes earlier
/// in the stream that uses the buffer, or goes through anyroc_queue_with_raw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_buffer_from_raw(
    device: *mut anyroc_device,
    r#type: MaybeUninit<anyroc_type>,
    kind: MaybeUninit<anyroc_raw_kind>,
    raw: *mut c_void,
    size: usize,
    ownership: MaybeUninit<anyroc_ownership>,
    buffer: *mut *mut anyroc_buffer,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(buffer, "buffer")?;
        let (device, element) = (&borrow(device, "device")?.inner, element_for(r#type, size)?);
        let (raw, ownership) = (join(kind, raw)?, ownership_of(ownership)?);
        let bytes = device.buffer_from_raw::<u8>(raw, size, ownership)?;
        out.give(anyroc_buffer(bytes.with_element(element)?))
    })
}

/// Gives the vendor's handle to a device, as a number. Do not release or reset it. The emulator has
/// none. `kind` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_get_raw(
    device: *const anyroc_device,
    kind: *mut anyroc_raw_kind,
    raw: *mut usize,
) -> anyroc_status {
    call(|| {
        let (out, device) = (Out::at(raw, "raw")?, &borrow(device, "device")?.inner);
        let handle = device.raw();
        let (found, raw) = split(handle.ok_or_else(|| Error::unsupported("a raw handle"))?)?;
        out.put(raw.expose_provenance());
        Out::optional(kind).map_or(Ok(()), |out| out.give(found))
    })
}

/// Gives the device pointer or the cl_mem of a buffer. Use it inside anyroc_queue_with_raw, or while
/// the buffer is alive and idle, and do not free it. `kind` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_buffer_get_raw(
    buffer: *const anyroc_buffer,
    kind: *mut anyroc_raw_kind,
    raw: *mut *mut c_void,
) -> anyroc_status {
    call(|| {
        let out = Out::at(raw, "raw")?;
        let (found, raw) = split(borrow(buffer, "buffer")?.0.raw()?)?;
        out.put(raw);
        Out::optional(kind).map_or(Ok(()), |out| out.give(found))
    })
}

type Buffers<'a> = Vec<&'a dyn AnyBuffer>;

/// The buffers that the application's work uses, and the call that submits it.
unsafe fn outside_work<'a>(
    buffers: *const *mut anyroc_buffer,
    count: usize,
    submit: anyroc_submit_callback,
    user_data: *mut c_void,
) -> Result<(Buffers<'a>, impl FnOnce(RawHandle) -> Result<()>)> {
    let buffers = borrow_all(buffers, count, "buffers")?.into_iter();
    let submit = submit.ok_or_else(|| refuse_null("submit"))?;
    Ok(
        (buffers.map(|buffer| &buffer.0 as _).collect(), move |raw| {
            split(raw).map(|(kind, stream)| submit(user_data, kind, stream))
        }),
    )
}

/// Calls `submit` with the vendor's stream, so that a library such as rocBLAS can put work into it.
/// That work takes its place in the queue's order, and counts as a use of `buffers`: a read of those
/// that are read-only, and a write of the others. "hsa" and "emu" have no such stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_with_raw(
    queue: *mut anyroc_queue,
    buffers: *const *mut anyroc_buffer,
    count: usize,
    submit: anyroc_submit_callback,
    user_data: *mut c_void,
) -> anyroc_status {
    call(|| {
        let queue = &borrow(queue, "queue")?.0;
        let (buffers, submit) = outside_work(buffers, count, submit, user_data)?;
        queue.with_raw(&buffers, submit)?
    })
}

/// As anyroc_queue_with_raw, but the work is recorded as one step of a batch. `submit` keeps to HIP's
/// rules for stream capture, so it must not wait for the stream. Only "hip" can do this. Until the
/// call returns, any other use of the batch is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_capture(
    batch: *mut anyroc_batch,
    buffers: *const *mut anyroc_buffer,
    count: usize,
    submit: anyroc_submit_callback,
    user_data: *mut c_void,
) -> anyroc_status {
    call(|| {
        let batch = borrow(batch, "batch")?;
        let (buffers, submit) = outside_work(buffers, count, submit, user_data)?;
        batch.capturing(|batch| batch.capture(&buffers, submit)?)
    })
}
