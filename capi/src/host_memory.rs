//! Memory that the host uses in place: pinned, mapped and lent.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use anyroc::{Buffer, Pinned};

use self::anyroc_access::*;
use crate::boundary::{
    NewHandle, Numbered, Out, UserData, array, borrow, call, numbered, refuse, release,
};
use crate::buffer::{anyroc_buffer, anyroc_type, element_for};
use crate::device::anyroc_device;
use crate::queue::anyroc_queue;
use crate::status::anyroc_status;

/// Host memory that a device can copy from and to while the host goes on.
pub struct anyroc_pinned(Pinned<u8>);

/// The host's hold on a buffer in host memory, from anyroc_buffer_map.
pub struct anyroc_mapping(
    #[allow(dead_code, reason = "a guard, which is held until it is dropped")] Box<dyn Send + Sync>,
);

/// What may be done to some memory.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum anyroc_access {
    /// It is only read.
    ANYROC_ACCESS_READ,
    /// It is read and written.
    ANYROC_ACCESS_READ_WRITE,
}
numbered!(anyroc_access, ANYROC_ACCESS_READ_WRITE);

/// Told that lent memory is yours again. It may be called on any thread, and must not call anyroc.
pub type anyroc_return_callback = Option<unsafe extern "C" fn(user_data: *mut c_void)>;

/// Allocates `size` bytes of zeros in pinned host memory. `data` is set to their start, and stays
/// valid until `pinned` is released.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_pinned_create(
    device: *mut anyroc_device,
    size: usize,
    pinned: *mut *mut anyroc_pinned,
    data: *mut *mut c_void,
) -> anyroc_status {
    call(|| {
        let (out, data) = (NewHandle::at(pinned, "pinned")?, Out::at(data, "data")?);
        data.put(ptr::null_mut());
        let pinned = borrow(device, "device")?.inner.pinned::<u8>(size)?;
        data.put(pinned.start().as_ptr().cast());
        out.give(anyroc_pinned(pinned))
    })
}

/// Releases pinned memory. Copies that use it go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_pinned_release(pinned: *mut anyroc_pinned) -> anyroc_status {
    release(pinned, "pinned")
}

/// Starts to fill a buffer from pinned memory, from the byte at `offset` on. Leave those bytes as they
/// are until the queue is past the copy, which an event or anyroc_queue_finish tells.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_write_async(
    queue: *mut anyroc_queue,
    to: *mut anyroc_buffer,
    from: *const anyroc_pinned,
    offset: usize,
) -> anyroc_status {
    call(|| {
        let (queue, to) = (&borrow(queue, "queue")?.0, &borrow(to, "to")?.0);
        queue.write_pinned(to, &borrow(from, "from")?.0, offset)
    })
}

/// Starts to copy a buffer into pinned memory, from the byte at `offset` on. Do not use those bytes
/// until the queue is past the copy, which an event or anyroc_queue_finish tells.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_read_async(
    queue: *mut anyroc_queue,
    to: *mut anyroc_pinned,
    offset: usize,
    from: *const anyroc_buffer,
) -> anyroc_status {
    call(|| {
        let (queue, to) = (&borrow(queue, "queue")?.0, &borrow(to, "to")?.0);
        queue.read_pinned(to, offset, &borrow(from, "from")?.0)
    })
}

/// Lets the host use a buffer in place. The buffer is in host memory, so it comes from
/// anyroc_queue_host_zeros, anyroc_device_lend or anyroc_batch_read_back.
///
/// The call waits for the work that conflicts with `access`, on all queues, and sets `data` to the
/// buffer's start. Until `mapping` is released, `data` is valid and more such work is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_buffer_map(
    buffer: *mut anyroc_buffer,
    access: MaybeUninit<anyroc_access>,
    mapping: *mut *mut anyroc_mapping,
    data: *mut *mut c_void,
) -> anyroc_status {
    call(|| {
        let (out, data) = (NewHandle::at(mapping, "mapping")?, Out::at(data, "data")?);
        data.put(ptr::null_mut());
        let buffer = &borrow(buffer, "buffer")?.0;
        out.give(anyroc_mapping(match Numbered::check(access, "access")? {
            ANYROC_ACCESS_READ => {
                let guard = buffer.host_read()?;
                data.put(guard.as_ptr().cast_mut().cast());
                Box::new(guard)
            }
            ANYROC_ACCESS_READ_WRITE => {
                let mut guard = buffer.host_write()?;
                data.put(guard.as_mut_ptr().cast());
                Box::new(guard)
            }
        }))
    })
}

/// Ends the host's use of a buffer. Later work sees what the host has written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_mapping_release(mapping: *mut anyroc_mapping) -> anyroc_status {
    release(mapping, "mapping")
}

/// The caller's memory, as an owner that the facade can hold.
struct Lent {
    bytes: NonNull<[u8]>,
    on_return: anyroc_return_callback,
    user_data: UserData,
}

// SAFETY: the bytes are plain data, and the header lets any thread call back.
unsafe impl Send for Lent {}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the caller keeps them valid until this is dropped.
        unsafe { self.bytes.as_ref() }
    }
}

impl AsMut<[u8]> for Lent {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and this is called only if the caller has let them be written.
        unsafe { self.bytes.as_mut() }
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Some(on_return) = self.on_return {
            // SAFETY: the caller gave the two together.
            unsafe { on_return(self.user_data.get()) };
        }
    }
}

/// Makes a buffer of `size` bytes of your own memory, which kernels then use where it is. `access` is
/// what they may do. It returns ANYROC_ERROR_UNSUPPORTED if the driver cannot use these pages.
///
/// The memory stays valid, and you touch it only through anyroc_buffer_map, until it is returned.
/// That happens once all handles to the buffer are released and the device has finished with it, at the
/// latest in the next anyroc_device_finish. `on_return` is called then, unless this call has failed.
/// `on_return` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_lend(
    device: *mut anyroc_device,
    r#type: MaybeUninit<anyroc_type>,
    data: *const c_void,
    size: usize,
    access: MaybeUninit<anyroc_access>,
    on_return: anyroc_return_callback,
    user_data: *mut c_void,
    buffer: *mut *mut anyroc_buffer,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(buffer, "buffer")?;
        let (device, element) = (&borrow(device, "device")?.inner, element_for(r#type, size)?);
        array(data.cast::<u8>(), size, "data")?;
        let start =
            NonNull::new(data.cast_mut().cast()).unwrap_or(NonNull::<u64>::dangling().cast());
        if !start.addr().get().is_multiple_of(element.size() as usize) {
            return Err(refuse(format!("`data` is not aligned for {element}")));
        }
        let access = Numbered::check(access, "access")?;
        let owner = Lent {
            bytes: NonNull::slice_from_raw_parts(start, size),
            on_return,
            user_data: UserData::new(user_data),
        };
        let loan = match access {
            ANYROC_ACCESS_READ => device.lend(owner),
            ANYROC_ACCESS_READ_WRITE => device.lend_mut(owner),
        };
        let loan = loan.map_err(|refusal| {
            let error = refusal.error().clone();
            refusal.into_inner().on_return = None;
            error
        })?;
        out.give(anyroc_buffer(Buffer::with_element(&loan, element)?))
    })
}
