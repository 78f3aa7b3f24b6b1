//! Buffers, sub-buffers and mapped host memory.

use std::ptr::{NonNull, null, null_mut};
use std::sync::OnceLock;

use anyroc_core::{Error, ErrorKind, HostAccess, Memory, MemoryKind, Ownership, RawHandle, Result};
use opencl3::error_codes::{CL_MAP_FAILURE, CL_OUT_OF_RESOURCES};
use opencl3::memory::*;
use opencl3::types::CL_BLOCKING;

use crate::address;
use crate::context::{Context, Reservation};
use crate::status::failure_of;
use crate::sys::{MemoryHandle, call, create};

pub(crate) struct OclMemory {
    context: &'static Context,
    handle: MemoryHandle,
    /// Pinned memory stays mapped, and commands name only this pointer, never the buffer.
    mapping: Option<NonNull<u8>>,
    address: OnceLock<u64>,
    _reservation: Option<Reservation>,
    /// Whether the bytes are the caller's, and so cannot be kept after this is dropped.
    is_lent: bool,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for OclMemory {}
// SAFETY: as above.
unsafe impl Sync for OclMemory {}

impl OclMemory {
    fn new(
        context: &'static Context,
        handle: MemoryHandle,
        reservation: Option<Reservation>,
    ) -> Self {
        Self {
            context,
            handle,
            mapping: None,
            address: OnceLock::new(),
            _reservation: reservation,
            is_lent: false,
        }
    }

    pub(crate) fn allocate(
        context: &'static Context,
        size: usize,
        kind: MemoryKind,
    ) -> Result<Self> {
        let limit = context.info.max_allocation;
        if size as u64 > limit {
            let message = format!("the device's largest allocation is {limit} bytes");
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        Self::commit(context, size, kind).map_err(|error| {
            let shortages = [CL_OUT_OF_RESOURCES, CL_MAP_FAILURE].map(i64::from);
            match error.vendor_code().filter(|code| shortages.contains(code)) {
                Some(code) => {
                    Error::new(ErrorKind::OutOfMemory, error.to_string()).with_vendor_code(code)
                }
                None => error,
            }
        })
    }

    /// Makes the driver find the memory now, which most drivers put off until its first use.
    fn commit(context: &'static Context, size: usize, kind: MemoryKind) -> Result<Self> {
        let on_host = kind != MemoryKind::Device || context.quirks.has_only_host_memory;
        let takes_device_memory = !on_host || context.info.shares_host_memory;
        let reservation = takes_device_memory
            .then(|| context.reserve(size as u64))
            .transpose()?;
        let flags = if on_host { CL_MEM_ALLOC_HOST_PTR } else { 0 };
        let mut memory = Self::new(context, context.new_buffer(flags, size)?, reservation);
        if takes_device_memory {
            context
                .scratch
                .note_allocation(|bytes| context.require_room(bytes))?;
        }
        if kind == MemoryKind::Pinned {
            memory.map(size)?;
        } else if context.quirks.allocates_on_first_use {
            memory.touch()?;
        }
        Ok(memory)
    }

    fn map(&mut self, size: usize) -> Result<()> {
        let queue = self.context.service_queue()?;
        let access = CL_MAP_READ | CL_MAP_WRITE;
        // SAFETY: the range is the whole buffer.
        let pointer = unsafe {
            create!(clEnqueueMapBuffer(
                queue,
                self.buffer(),
                CL_BLOCKING,
                access,
                0,
                size,
                0,
                null(),
                null_mut()
            ))
        }?;
        self.mapping = NonNull::new(pointer.cast());
        Ok(())
    }

    fn touch(&self) -> Result<()> {
        let queue = self.context.service_queue()?;
        let byte = 0u8;
        // SAFETY: a buffer has at least one byte, and the write blocks until it has read ours.
        unsafe {
            let from = (&raw const byte).cast();
            call!(clEnqueueWriteBuffer(
                queue,
                self.buffer(),
                CL_BLOCKING,
                0,
                1,
                from,
                0,
                null(),
                null_mut()
            ))
            .check()?;
            // The byte must land before another queue writes there.
            call!(clFinish(queue)).check()
        }
    }

    /// # Safety
    /// The terms of [`Device::register`](anyroc_core::Device::register).
    pub(crate) unsafe fn register(
        context: &'static Context,
        start: NonNull<u8>,
        size: usize,
        access: HostAccess,
    ) -> Result<Self> {
        if !context.quirks.uses_host_memory_in_place {
            return Err(Error::unsupported(
                "loans of host memory, since this OpenCL driver may copy it. Upload it instead",
            ));
        }
        let limit = context.info.max_allocation;
        if size as u64 > limit {
            let what = format_args!("a loan of {size} bytes, since its largest buffer has {limit}");
            return Err(Error::unsupported(what));
        }
        let flags = CL_MEM_USE_HOST_PTR
            | match access {
                HostAccess::ReadOnly => CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY,
                _ => CL_MEM_READ_WRITE,
            };
        // SAFETY: the caller keeps the bytes for as long as the buffer.
        let handle = unsafe {
            let start = start.as_ptr().cast();
            MemoryHandle::adopt(create!(clCreateBuffer(
                context.handle(),
                flags,
                size,
                start
            ))?)
        };
        let mut memory = Self::new(context, handle, None);
        memory.is_lent = true;
        Ok(memory)
    }

    /// # Safety
    /// `buffer` is a live `cl_mem`, and the caller has a reference to give if it is owned.
    pub(crate) unsafe fn import(
        context: &'static Context,
        buffer: cl_mem,
        size: usize,
        ownership: Ownership,
    ) -> Result<Self> {
        let refuse = |message: String| Err(Error::new(ErrorKind::InvalidArgument, message));
        if query(buffer, CL_MEM_CONTEXT)?.to_ptr() != context.handle() as isize {
            return refuse(
                "the cl_mem is of another context; create it in the device's own".into(),
            );
        }
        let actual = query(buffer, CL_MEM_SIZE)?.to_size();
        if actual < size {
            return refuse(format!("the cl_mem has {actual} bytes, not {size}"));
        }
        // SAFETY: the reference is the caller's, or the one that is taken here.
        let handle = unsafe {
            if ownership == Ownership::Borrowed {
                call!(clRetainMemObject(buffer)).check()?;
            }
            MemoryHandle::adopt(buffer)
        };
        Ok(Self::new(context, handle, None))
    }

    #[inline]
    pub(crate) fn buffer(&self) -> cl_mem {
        self.handle.get()
    }
}

fn query(buffer: cl_mem, what: cl_mem_info) -> Result<cl3::info_type::InfoType> {
    get_mem_object_info(buffer, what).map_err(failure_of("clGetMemObjectInfo"))
}

// SAFETY: the handle and the mapping live as long as the value.
unsafe impl Memory for OclMemory {
    #[inline]
    fn handle(&self) -> u64 {
        self.buffer() as u64
    }

    fn address(&self) -> Result<u64> {
        if let Some(&address) = self.address.get() {
            return Ok(address);
        }
        let address = address::find(self.context, &self.handle)?;
        Ok(*self.address.get_or_init(|| address))
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        self.mapping
    }

    unsafe fn sub_range(&self, offset: usize, size: usize) -> Result<Option<Box<dyn Memory>>> {
        // An imported buffer may be a sub-buffer itself, and those do not nest.
        let (whole, start) = match query(self.buffer(), CL_MEM_ASSOCIATED_MEMOBJECT)?.to_ptr() {
            0 => (self.buffer(), 0),
            parent => (
                parent as cl_mem,
                query(self.buffer(), CL_MEM_OFFSET)?.to_size(),
            ),
        };
        let region = cl_buffer_region {
            origin: start + offset,
            size,
        };
        // SAFETY: the region is what this kind of sub-buffer takes; no flags means the parent's.
        let handle = unsafe {
            let region = (&raw const region).cast();
            MemoryHandle::adopt(create!(clCreateSubBuffer(
                whole,
                0,
                CL_BUFFER_CREATE_TYPE_REGION,
                region
            ))?)
        };
        Ok(Some(Box::new(Self::new(self.context, handle, None))))
    }

    fn raw(&self) -> RawHandle {
        RawHandle::ClMem(self.buffer())
    }
}

impl Drop for OclMemory {
    fn drop(&mut self) {
        self.context.end_handle_epoch();
        if !self.is_lent && self.context.check_for_hidden_fault().is_err() {
            // The driver's waits now end early, while its other queues go on. So we keep their memory.
            // SAFETY: the buffer is live.
            let _ = unsafe { call!(clRetainMemObject(self.buffer())) };
            return;
        }
        if let Some(pointer) = self.mapping
            && let Ok(queue) = self.context.service_queue()
        {
            // SAFETY: this is the buffer's mapping, and nothing uses it any more.
            unsafe {
                let pointer = pointer.as_ptr().cast();
                let _ = call!(clEnqueueUnmapMemObject(
                    queue,
                    self.buffer(),
                    pointer,
                    0,
                    null(),
                    null_mut()
                ));
                let _ = call!(clFlush(queue));
            }
        }
    }
}
