//! A queue, which is one stream of HIP or CUDA.

use std::any::Any;
use std::ffi::{c_uint, c_void};
use std::mem::{self, MaybeUninit};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use anyroc_core::{
    Captured, Error, ErrorKind, Event, Launch, Memory, Pitched, Queue, RawHandle, Recording,
    Region, Result, downcast,
};
use anyroc_support::amdgpu::{self, ScratchCheck, ScratchDemand};
use anyroc_support::printf::{Formats, PrintfBuffer};
use anyroc_support::{Notices, Waiting, copy_row_by_row};

use crate::capture::HipCaptured;
use crate::context::Context;
use crate::event::{HipEvent, Marker};
use crate::kernel::{ArgumentPointers, HipKernel};
use crate::memory::{address_of, can_fill, fill_value};
use crate::printf;
use crate::recording::HipRecording;
use crate::room;
use crate::shared::Shared;
use crate::stream::Stream;
use crate::sys::{self, Address, Handle, Platform, Status, Table, amd, nvidia};

/// On NVIDIA a write from pageable memory need not wait for the stream. Up to this size, copying
/// the bytes to the stack, which is pageable, is cheaper than asking the driver what kind of memory
/// they are in.
const SMALL_WRITE: usize = 8 << 10;
/// A fill that the library cannot do is copied from the host, this much at a time.
const FILL_PIECE: usize = 1 << 20;

const WRITE: &str = "copy to the device";

/// A stream of HIP or CUDA.
pub struct HipQueue {
    // These two are copied from the stream, so that a launch need not follow the pointer to it.
    context: Context,
    handle: Handle,
    stream: Arc<Stream>,
    arguments: ArgumentPointers,
    printf_buffer: PrintfBuffer,
    /// Present on AMD.
    shared: Option<&'static Shared>,
    scratch: ScratchCheck,
    /// On NVIDIA, the stack limit that has been asked for so far.
    stack_limit: u32,
    /// Whether the device cannot reach ordinary host memory, so that the driver moves those bytes
    /// through its own buffers before a copy call returns.
    stages_pageable_memory: bool,
    notices: Notices,
}

impl HipQueue {
    pub(crate) fn new(
        stream: Stream,
        shared: Option<&'static Shared>,
        stages_pageable_memory: bool,
    ) -> Self {
        Self {
            context: stream.context,
            handle: stream.handle,
            stream: Arc::new(stream),
            arguments: ArgumentPointers::new(),
            printf_buffer: PrintfBuffer::default(),
            shared,
            scratch: ScratchCheck::default(),
            stack_limit: 0,
            stages_pageable_memory,
            notices: Notices::new(Waiting::Poll),
        }
    }

    /// # Safety
    /// The terms of [`Queue::launch`], and there is a buffer if and only if the kernel takes one.
    #[inline]
    unsafe fn start(
        &mut self,
        kernel: &HipKernel,
        launch: &Launch<'_>,
        printf_buffer: Option<&Address>,
    ) -> Result<()> {
        if kernel.scratch != 0 {
            self.provide_scratch(kernel.scratch_demand(launch))?;
        }
        let arguments = self
            .arguments
            .point_at(launch, kernel.takes_rank, printf_buffer);
        let (function, stream) = (kernel.function, self.handle);
        // SAFETY: the caller vouches for the launch, and there is a pointer for each parameter.
        let status = self.context.status(move |hip| unsafe {
            let ([x, y, z], [size_x, size_y, size_z]) = (launch.groups, launch.group_size);
            let (memory, extra) = (launch.dynamic_group_memory, ptr::null_mut());
            (hip.hipModuleLaunchKernel)(
                function, x, y, z, size_x, size_y, size_z, memory, stream, arguments, extra,
            )
        })?;
        match status {
            sys::SUCCESS => Ok(()),
            _ => Err(self.launch_error(status, kernel)),
        }
    }

    #[cold]
    fn launch_error(&self, status: Status, kernel: &HipKernel) -> Error {
        let Context { api, ordinal, .. } = self.context;
        let kind = match status {
            sys::INVALID_VALUE => ErrorKind::InvalidLaunch,
            _ => ErrorKind::Vendor,
        };
        let error = api.error(status, kind, "launch the kernel");
        // HIP has this one answer for a launch that it could not set up, whatever the cause.
        if !api.is_amd() || status != amd::ILLEGAL_STATE {
            return error;
        }
        match self.context.require_room(room::FOR_HOSTCALL) {
            Err(shortage) => shortage.with_vendor_code(status),
            Ok(()) if kernel.calls_the_host && !api.has_host_atomics(ordinal) => {
                amdgpu::no_host_atomics().with_vendor_code(status)
            }
            Ok(()) => error,
        }
    }

    #[inline]
    fn provide_scratch(&mut self, demand: ScratchDemand) -> Result<()> {
        match self.shared {
            Some(shared) => {
                let require_room = |bytes| self.context.require_room(bytes);
                self.scratch.admit(demand, &shared.scratch, require_room)
            }
            None if demand.per_item <= self.stack_limit => Ok(()),
            None => self.raise_cuda_stack(demand.per_item),
        }
    }

    /// Each change of the limit waits for the device, so it is raised in steps.
    #[cold]
    fn raise_cuda_stack(&mut self, bytes: u32) -> Result<()> {
        let bytes = bytes.next_multiple_of(256);
        match self.context.raise_stack_limit(bytes) {
            // The driver refuses a limit over its largest, and a frame near that leaves no room anyway.
            Err(error) if error.kind() != ErrorKind::Config => return Err(error),
            _ => self.stack_limit = bytes,
        }
        Ok(())
    }

    /// # Safety
    /// The terms of [`Queue::launch`], for a kernel that takes a `printf` buffer.
    #[cold]
    unsafe fn run_and_print(
        &mut self,
        kernel: &HipKernel,
        launch: &Launch<'_>,
        formats: &Formats,
    ) -> Result<()> {
        let (mut buffer, context) = (mem::take(&mut self.printf_buffer), self.context);
        let allocate = |size| printf::allocate(context, size);
        // SAFETY: the caller vouches for the launch, and the stream is alive.
        let run = |address| unsafe {
            self.start(kernel, launch, Some(&address))?;
            context.call("wait for a kernel that prints", |hip| {
                (hip.hipStreamSynchronize)(self.handle)
            })
        };
        // SAFETY: `run` waits for each kernel that gets the buffer.
        let outcome = unsafe { buffer.print_after(formats, allocate, run, drop) };
        self.printf_buffer = buffer;
        outcome
    }

    /// Starts a copy, and returns when it has finished with the memory at `host`.
    #[inline]
    fn transfer(
        &self,
        action: &str,
        host: *const c_void,
        start: impl FnOnce(&Table) -> Status,
    ) -> Result<()> {
        self.context.call(action, |hip| match start(hip) {
            // SAFETY: the stream is alive.
            sys::SUCCESS if !self.is_staged(host) => unsafe {
                (hip.hipStreamSynchronize)(self.handle)
            },
            status => status,
        })
    }

    /// Whether the driver copies the memory at `host` through its own buffers before the call
    /// returns. It does not if that memory is pinned or managed, which the device reads and writes
    /// later.
    fn is_staged(&self, host: *const c_void) -> bool {
        let (true, Platform::Nvidia(cuda)) =
            (self.stages_pageable_memory, &self.context.api.platform)
        else {
            return false;
        };
        let mut memory_type: c_uint = 0;
        let (mut attribute, mut value) =
            (nvidia::POINTER_MEMORY_TYPE, (&raw mut memory_type).cast());
        // SAFETY: it takes any address, and writes one integer: 0 for memory that it does not know.
        let status = unsafe {
            (cuda.cuPointerGetAttributes)(1, &mut attribute, &mut value, host as Address)
        };
        status == sys::SUCCESS && memory_type == 0
    }
}

// SAFETY: a stream runs in order, and `write` and `read` return only when done with their slice.
unsafe impl Queue for HipQueue {
    #[inline]
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let kernel = downcast::<HipKernel>(launch.kernel)?;
        if kernel.needs_rank_3 && launch.rank != 3 {
            return Err(wrong_rank(launch.rank));
        }
        // SAFETY: the caller's terms are the same.
        unsafe {
            match &kernel.printf {
                None => self.start(kernel, launch, None),
                Some(formats) => self.run_and_print(kernel, launch, formats),
            }
        }
    }

    unsafe fn write(&mut self, to: Region<'_>, from: &[u8]) -> Result<()> {
        if let Some(shared) = self.shared {
            // SAFETY: the caller vouches for `to`.
            return unsafe {
                shared
                    .bounce_buffers
                    .write(&self.stream, address_of(to), from)
            };
        }
        // SAFETY: the caller's terms are the same.
        if unsafe { self.try_write(to, from) }? {
            return Ok(());
        }
        let host = from.as_ptr().cast();
        // SAFETY: `host` has that many bytes, and the caller vouches for `to`.
        self.transfer(WRITE, host, |hip| unsafe {
            (hip.hipMemcpyHtoDAsync)(address_of(to), host, from.len(), self.handle)
        })
    }

    #[inline]
    unsafe fn try_write(&mut self, to: Region<'_>, from: &[u8]) -> Result<bool> {
        if !self.stages_pageable_memory || from.len() > SMALL_WRITE {
            return Ok(false);
        }
        let mut pageable = MaybeUninit::<[u8; SMALL_WRITE]>::uninit();
        // SAFETY: the bytes fit, and the driver has taken them when it returns. The caller vouches for `to`.
        self.context.call(WRITE, |hip| unsafe {
            let (host, size) = (pageable.as_mut_ptr().cast::<u8>(), from.len());
            ptr::copy_nonoverlapping(from.as_ptr(), host, size);
            (hip.hipMemcpyHtoDAsync)(address_of(to), host.cast(), size, self.handle)
        })?;
        Ok(true)
    }

    unsafe fn read(&mut self, to: &mut [MaybeUninit<u8>], from: Region<'_>) -> Result<()> {
        if let Some(shared) = self.shared {
            // SAFETY: the caller vouches for `from`.
            return unsafe {
                shared
                    .bounce_buffers
                    .read(&self.stream, to, address_of(from))
            };
        }
        let (host, size) = (to.as_mut_ptr().cast::<c_void>(), to.len());
        // SAFETY: `host` has `size` bytes, and the caller vouches for `from`.
        self.transfer("copy from the device", host, |hip| unsafe {
            (hip.hipMemcpyDtoHAsync)(host, address_of(from), size, self.handle)
        })
    }

    unsafe fn copy(&mut self, to: Region<'_>, from: Region<'_>, size: usize) -> Result<()> {
        let (to, from) = (address_of(to), address_of(from));
        // SAFETY: the caller vouches for both ranges.
        self.context.call("start a copy", |_| unsafe {
            match &self.context.api.platform {
                Platform::Amd(hip, _) => {
                    (hip.hipMemcpyAsync)(to, from, size, amd::COPY_BY_ADDRESS, self.handle)
                }
                Platform::Nvidia(cuda) => (cuda.cuMemcpyAsync)(to, from, size, self.handle),
            }
        })
    }

    unsafe fn copy_2d(
        &mut self,
        to: Pitched<'_>,
        from: Pitched<'_>,
        width: usize,
        rows: usize,
    ) -> Result<()> {
        let api = self.context.api;
        let (target, source) = (address_of(to.start), address_of(from.start));
        // SAFETY: the caller vouches for every row.
        let status = self.context.status(|_| unsafe {
            match &api.platform {
                Platform::Amd(hip, _) => {
                    let kind = amd::COPY_ON_DEVICE;
                    (hip.hipMemcpy2DAsync)(
                        target,
                        to.pitch,
                        source,
                        from.pitch,
                        width,
                        rows,
                        kind,
                        self.handle,
                    )
                }
                Platform::Nvidia(cuda) => {
                    let copy = nvidia::Copy2d {
                        from: nvidia::Side2d::new(source, from.pitch),
                        to: nvidia::Side2d::new(target, to.pitch),
                        width,
                        rows,
                    };
                    (cuda.cuMemcpy2DAsync)(&copy, self.handle)
                }
            }
        })?;
        // Both libraries may refuse a pitch, or a last row with less than a pitch of memory left.
        const INVALID_PITCH: Status = 12;
        if !matches!(status, sys::INVALID_VALUE | INVALID_PITCH) {
            return api.check(status, "start a 2D copy");
        }
        api.clear_last_error();
        // SAFETY: as above.
        unsafe { copy_row_by_row(self, to, from, width, rows) }
    }

    unsafe fn fill(&mut self, to: Region<'_>, size: usize, pattern: &[u8]) -> Result<()> {
        if !can_fill(self.context.api, address_of(to), size, pattern) {
            let piece = pattern.repeat(size.min(FILL_PIECE) / pattern.len());
            return (0..size).step_by(FILL_PIECE).try_for_each(|start| {
                // SAFETY: the piece lies in the caller's range.
                unsafe { self.write(to.skip(start), &piece[..FILL_PIECE.min(size - start)]) }
            });
        }
        let (to, value, count) = (address_of(to), fill_value(pattern), size / pattern.len());
        // SAFETY: the caller vouches for the range and its alignment.
        self.context.call("start a fill", |hip| unsafe {
            match pattern.len() {
                1 => (hip.hipMemsetD8Async)(to, value as u8, count, self.handle),
                2 => (hip.hipMemsetD16Async)(to, value as u16, count, self.handle),
                _ => (hip.hipMemsetD32Async)(to, value, count, self.handle),
            }
        })
    }

    #[inline]
    unsafe fn replay(&mut self, recording: &mut dyn Recording) -> Result<()> {
        let recording = downcast::<HipRecording>(recording as &dyn Any)?;
        recording.has_started.set(false);
        if recording.scratch.per_item != 0 {
            self.provide_scratch(recording.scratch)?;
        }
        // SAFETY: the caller vouches for its commands.
        unsafe { recording.launch(self.handle) }
    }

    unsafe fn run_captured(&mut self, work: &dyn Captured) -> Result<()> {
        // SAFETY: the caller's terms are the same.
        unsafe { downcast::<HipCaptured>(work)?.launch(self.handle) }
    }

    unsafe fn copy_from_peer(
        &mut self,
        to: Region<'_>,
        from: Region<'_>,
        size: usize,
    ) -> Result<()> {
        // SAFETY: the caller's terms, and all devices of a library share one address space.
        unsafe { self.copy(to, from, size) }
    }

    unsafe fn unmap(&mut self, _: &dyn Memory, _: NonNull<u8>) -> Result<()> {
        // An AMD GPU's caches may hold what the host has overwritten, and an event's fence empties them.
        if self.context.api.is_amd() {
            Marker::record(&self.stream, false)?;
        }
        Ok(())
    }

    fn event(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        let event = HipEvent {
            marker: Marker::record(&self.stream, timed)?,
            ticket: self.notices.ticket(),
        };
        // Only Windows' drivers hold work back.
        if cfg!(windows) {
            self.flush()?;
        }
        Ok(Box::new(event))
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event = downcast::<HipEvent>(event)?.marker.handle;
        // SAFETY: both handles are alive.
        self.context
            .call("make one stream wait for another", |hip| unsafe {
                (hip.hipStreamWaitEvent)(self.handle, event, 0)
            })
    }

    fn wait_for_peer(&mut self, event: &Arc<dyn Event>) -> Result<bool> {
        match (&**event as &dyn Any).downcast_ref::<HipEvent>() {
            Some(event) if ptr::eq(event.marker.stream.context.api, self.context.api) => {
                self.wait_for(event).map(|()| true)
            }
            _ => Ok(false),
        }
    }

    fn flush(&mut self) -> Result<()> {
        // SAFETY: the stream is alive.
        let status = self
            .context
            .status(|hip| unsafe { (hip.hipStreamQuery)(self.handle) })?;
        self.context
            .api
            .check_ready(status, "flush the stream")
            .map(drop)
    }

    fn raw(&self) -> Option<RawHandle> {
        Some(self.stream.raw())
    }
}

#[cold]
fn wrong_rank(rank: u8) -> Error {
    let message = format!(
        "this program calls get_work_dim(), which HIP would answer with 3 for this grid of {rank} dimensions, \
         since the code object is older than version 5. Compile it for version 5, use the hsa backend, \
         or give the grid three dimensions"
    );
    Error::new(ErrorKind::Unsupported, message)
}
