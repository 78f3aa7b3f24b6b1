//! An in-order command queue.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull, null, null_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyroc_core::{
    Error, ErrorKind, Event, HostAccess, Launch, Memory, Ownership, Pitched, Queue, RawHandle,
    Region, Result, downcast,
};
use anyroc_support::amdgpu::ScratchCheck;
use anyroc_support::printf::PrintfBuffer;
use anyroc_support::{Notices, Waiting, Worker, copy_row_by_row};
use opencl3::command_queue::{
    CL_QUEUE_CONTEXT, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROPERTIES,
    get_command_queue_info,
};
use opencl3::error_codes::{CL_INVALID_VALUE, CL_MEM_COPY_OVERLAP};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_command_queue, cl_mem};

use crate::amd::services::Services;
use crate::clock::Clock;
use crate::context::Context;
use crate::event::OclEvent;
use crate::kernel::OclKernel;
use crate::memory::OclMemory;
use crate::status::{Status, failure_of};
use crate::sys::{QueueHandle, call};

/// A queue of the OpenCL backend.
pub struct OclQueue {
    context: &'static Context,
    handle: QueueHandle,
    /// Whether other code has the handle, so that it cannot be exchanged.
    shared: Cell<bool>,
    clock: Option<Box<Clock>>,
    scratch: ScratchCheck,
    printf_buffer: PrintfBuffer,
    notices: Notices,
    /// Waits for the events of other devices.
    gatekeeper: Worker,
}

/// One side of a copy.
#[derive(Clone, Copy)]
enum Side {
    Buffer(cl_mem, usize),
    Host(*mut c_void),
}

impl Side {
    fn of(region: Region<'_>) -> Result<Self> {
        let memory = downcast::<OclMemory>(region.memory)?;
        Ok(match memory.host_pointer() {
            Some(start) => Self::Host(start.as_ptr().wrapping_add(region.offset).cast()),
            None => Self::Buffer(memory.buffer(), region.offset),
        })
    }
}

fn buffer(region: Region<'_>) -> Result<cl_mem> {
    downcast::<OclMemory>(region.memory).map(OclMemory::buffer)
}

fn both_pinned() -> Error {
    Error::unsupported("a copy between two pinned buffers")
}

impl OclQueue {
    pub(crate) fn new(context: &'static Context) -> Result<Self> {
        Ok(Self::wrap(context, context.new_queue(0)?, false))
    }

    fn wrap(context: &'static Context, handle: QueueHandle, shared: bool) -> Self {
        Self {
            context,
            handle,
            shared: Cell::new(shared),
            clock: None,
            scratch: ScratchCheck::default(),
            printf_buffer: PrintfBuffer::default(),
            notices: Notices::new(Waiting::Poll),
            gatekeeper: Worker::new("anyroc-cl-wait"),
        }
    }

    /// # Safety
    /// `queue` is live, and the caller has a reference to give if it is owned.
    pub(crate) unsafe fn import(
        context: &'static Context,
        queue: cl_command_queue,
        ownership: Ownership,
    ) -> Result<Self> {
        let ask =
            |what| get_command_queue_info(queue, what).map_err(failure_of("clGetCommandQueueInfo"));
        let refuse = |message| Err(Error::new(ErrorKind::InvalidArgument, message));
        if ask(CL_QUEUE_CONTEXT)?.to_ptr() != context.handle() as isize {
            return refuse(
                "the cl_command_queue is of another context; create it in the device's own",
            );
        }
        if ask(CL_QUEUE_PROPERTIES)?.to_ulong() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return refuse("the cl_command_queue is out of order, and an in-order one is needed");
        }
        // SAFETY: the reference is the caller's, or the one that is taken here.
        let handle = unsafe {
            if ownership == Ownership::Borrowed {
                call!(clRetainCommandQueue(queue)).check()?;
            }
            QueueHandle::adopt(queue)
        };
        Ok(Self::wrap(context, handle, true))
    }

    /// Checks the status of a call that has waited for all earlier work.
    fn check_wait(&self, status: Status) -> Result<()> {
        self.context.check_for_hidden_fault()?;
        status.check_completion()
    }

    /// # Safety
    /// The terms of [`Queue::launch`], and `services` are those of `kernel`.
    #[cold]
    unsafe fn launch_and_serve(
        &mut self,
        kernel: &OclKernel,
        services: &Services,
        launch: &Launch<'_>,
    ) -> Result<()> {
        let (context, queue, ticket) = (self.context, &self.handle, self.notices.ticket());
        let start = |service_arguments: &[u64]| {
            // The kernel may reach buffers by address, so it must not overlap earlier ones.
            queue.flush()?;
            // SAFETY: the caller's terms are the same.
            unsafe { kernel.enqueue(queue.get(), launch, service_arguments) }?;
            let end = queue
                .marker()
                .and_then(|end| OclEvent::new(context, end, ticket.clone()));
            // SAFETY: the queue is live.
            end.inspect_err(|_| _ = unsafe { call!(clFinish(queue.get())) })
        };
        // SAFETY: the buffer is this queue's own, and `start` waits before it fails.
        unsafe { services.run(&mut self.printf_buffer, start) }
    }
}

impl Drop for OclQueue {
    /// ROCm 7.2 follows a staged copy with a barrier packet that nothing waits for, and destroys its
    /// signal with the queue. Work on the GPU comes after that packet, and a marker does not.
    fn drop(&mut self) {
        if !self.context.quirks.frees_busy_signal_with_queue {
            return;
        }
        let Ok(scratch) = self.context.new_buffer(0, size_of::<u32>()) else {
            return;
        };
        let other = self.clock.as_ref().map(|clock| &clock.other);
        for queue in other.into_iter().chain([&self.handle]) {
            // The driver waits for it when the queue's last reference goes.
            let _ = queue.working_marker(&scratch);
        }
    }
}

// SAFETY: the queue is in order, and calls that borrow host memory block.
unsafe impl Queue for OclQueue {
    #[inline]
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let kernel = downcast::<OclKernel>(launch.kernel)?;
        if kernel.scratch != 0 {
            let (context, demand) = (self.context, kernel.scratch_demand(launch));
            self.scratch.admit(demand, &context.scratch, |bytes| {
                context.require_room(bytes)
            })?;
        }
        if let Some(services) = &kernel.services {
            // SAFETY: the caller's terms are the same.
            return unsafe { self.launch_and_serve(kernel, services, launch) };
        }
        // AMD's driver lets kernels overlap unless their arguments name a common buffer. It does
        // not see one that is reached by address, and only a flush stops it, not a barrier.
        let isolate =
            self.context.quirks.overlaps_commands && self.context.addresses_are_known.load(Relaxed);
        if isolate {
            self.handle.flush()?;
        }
        // SAFETY: the caller's terms are the same.
        unsafe { kernel.enqueue(self.handle.get(), launch, &[]) }?;
        if isolate {
            self.handle.flush()?;
        }
        Ok(())
    }

    unsafe fn write(&mut self, to: Region<'_>, from: &[u8]) -> Result<()> {
        let (queue, buffer, bytes) = (self.handle.get(), buffer(to)?, from.as_ptr().cast());
        // SAFETY: the caller vouches for the range, and the call blocks while it reads the slice.
        let status = unsafe {
            call!(clEnqueueWriteBuffer(
                queue,
                buffer,
                CL_BLOCKING,
                to.offset,
                from.len(),
                bytes,
                0,
                null(),
                null_mut()
            ))
        };
        self.check_wait(status)
    }

    unsafe fn read(&mut self, to: &mut [MaybeUninit<u8>], from: Region<'_>) -> Result<()> {
        let (queue, buffer, size) = (self.handle.get(), buffer(from)?, to.len());
        let bytes = to.as_mut_ptr().cast();
        // SAFETY: the caller vouches for the range, and the call blocks while it fills the slice.
        let status = unsafe {
            call!(clEnqueueReadBuffer(
                queue,
                buffer,
                CL_BLOCKING,
                from.offset,
                size,
                bytes,
                0,
                null(),
                null_mut()
            ))
        };
        self.check_wait(status)
    }

    unsafe fn copy(&mut self, to: Region<'_>, from: Region<'_>, size: usize) -> Result<()> {
        let queue = self.handle.get();
        // SAFETY: the caller vouches for both ranges, until the copy is done.
        let status = unsafe {
            match (Side::of(to)?, Side::of(from)?) {
                (Side::Buffer(to, at), Side::Buffer(from, start)) => {
                    call!(clEnqueueCopyBuffer(
                        queue,
                        from,
                        to,
                        start,
                        at,
                        size,
                        0,
                        null(),
                        null_mut()
                    ))
                }
                (Side::Buffer(to, at), Side::Host(from)) => {
                    call!(clEnqueueWriteBuffer(
                        queue,
                        to,
                        CL_NON_BLOCKING,
                        at,
                        size,
                        from,
                        0,
                        null(),
                        null_mut()
                    ))
                }
                (Side::Host(to), Side::Buffer(from, start)) => {
                    call!(clEnqueueReadBuffer(
                        queue,
                        from,
                        CL_NON_BLOCKING,
                        start,
                        size,
                        to,
                        0,
                        null(),
                        null_mut()
                    ))
                }
                (Side::Host(_), Side::Host(_)) => return Err(both_pinned()),
            }
        };
        status.check()
    }

    unsafe fn copy_2d(
        &mut self,
        to: Pitched<'_>,
        from: Pitched<'_>,
        width: usize,
        rows: usize,
    ) -> Result<()> {
        let queue = self.handle.get();
        let (extent, start) = ([width, rows, 1], [0; 3]);
        let [to_origin, from_origin] = [to, from].map(|side| [side.start.offset, 0, 0]);
        let [extent, start, to_origin, from_origin] =
            [&extent, &start, &to_origin, &from_origin].map(|triple| triple.as_ptr());
        // SAFETY: the caller vouches for all rows until the copy is done, and the triples are alive.
        let status = unsafe {
            match (Side::of(to.start)?, Side::of(from.start)?) {
                (Side::Buffer(target, _), Side::Buffer(source, _)) => {
                    call!(clEnqueueCopyBufferRect(
                        queue,
                        source,
                        target,
                        from_origin,
                        to_origin,
                        extent,
                        from.pitch,
                        0,
                        to.pitch,
                        0,
                        0,
                        null(),
                        null_mut()
                    ))
                }
                (Side::Buffer(target, _), Side::Host(source)) => call!(clEnqueueWriteBufferRect(
                    queue,
                    target,
                    CL_NON_BLOCKING,
                    to_origin,
                    start,
                    extent,
                    to.pitch,
                    0,
                    from.pitch,
                    0,
                    source,
                    0,
                    null(),
                    null_mut()
                )),
                (Side::Host(target), Side::Buffer(source, _)) => call!(clEnqueueReadBufferRect(
                    queue,
                    source,
                    CL_NON_BLOCKING,
                    from_origin,
                    start,
                    extent,
                    from.pitch,
                    0,
                    to.pitch,
                    0,
                    target,
                    0,
                    null(),
                    null_mut()
                )),
                (Side::Host(_), Side::Host(_)) => return Err(both_pinned()),
            }
        };
        if !matches!(status.code, CL_INVALID_VALUE | CL_MEM_COPY_OVERLAP) {
            return status.check();
        }
        // OpenCL refuses two pitches in one buffer, and drivers may want a whole pitch for the last row.
        // SAFETY: the caller's terms are the same.
        unsafe { copy_row_by_row(self, to, from, width, rows) }
    }

    unsafe fn fill(&mut self, to: Region<'_>, size: usize, pattern: &[u8]) -> Result<()> {
        let (queue, buffer, bytes) = (self.handle.get(), buffer(to)?, pattern.as_ptr().cast());
        // SAFETY: the caller vouches for the range, and the driver copies the pattern.
        unsafe {
            call!(clEnqueueFillBuffer(
                queue,
                buffer,
                bytes,
                pattern.len(),
                to.offset,
                size,
                0,
                null(),
                null_mut()
            ))
        }
        .check()
    }

    unsafe fn map(
        &mut self,
        from: Region<'_>,
        size: usize,
        access: HostAccess,
    ) -> Result<NonNull<u8>> {
        // SAFETY: the caller's terms are the same.
        unsafe { self.handle.map(buffer(from)?, from.offset, size, access) }
    }

    unsafe fn unmap(&mut self, memory: &dyn Memory, pointer: NonNull<u8>) -> Result<()> {
        // SAFETY: the caller's terms are the same.
        unsafe {
            self.handle
                .unmap(downcast::<OclMemory>(memory)?.buffer(), pointer)
        }
    }

    fn event(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        let handle = if timed {
            let clock = match &mut self.clock {
                Some(clock) => clock,
                none => none.insert(Box::new(Clock::new(self.context)?)),
            };
            clock.stamp(&mut self.handle, self.shared.get())?
        } else {
            self.handle.marker()?
        };
        Ok(Box::new(OclEvent::new(
            self.context,
            handle,
            self.notices.ticket(),
        )?))
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        self.handle.wait_for(&downcast::<OclEvent>(event)?.handle)
    }

    fn wait_for_peer(&mut self, event: &Arc<dyn Event>) -> Result<bool> {
        match (&**event as &dyn Any).downcast_ref::<OclEvent>() {
            Some(own) if ptr::eq(own.context, self.context) => self.handle.wait_for(&own.handle),
            _ => self
                .handle
                .wait_through_host(self.context, &self.gatekeeper, Arc::clone(event)),
        }
        .map(|()| true)
    }

    fn flush(&mut self) -> Result<()> {
        self.handle.flush()
    }

    fn raw(&self) -> Option<RawHandle> {
        self.shared.set(true);
        Some(RawHandle::ClQueue(self.handle.get()))
    }
}
