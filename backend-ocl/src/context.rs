//! What all objects of one device share.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

use anyroc_core::{DeviceInfo, Error, ErrorKind, Result};
use anyroc_support::amdgpu::ScratchBudget;
use opencl3::device::Device;
use opencl3::memory::{CL_MEM_READ_WRITE, cl_mem_flags};
use opencl3::types::{cl_command_queue, cl_command_queue_properties, cl_context};

use crate::amd::{self, services::Server};
use crate::describe::{Description, Driver};
use crate::quirks::Quirks;
use crate::sys::{ContextHandle, KernelHandle, MemoryHandle, QueueHandle, create};
use crate::{os, pocl};

/// The OpenCL context of one device. It is never released: making one takes NVIDIA's driver a
/// good part of a second, and PoCL shuts its devices down with the last one.
pub(crate) struct Context {
    handle: ContextHandle,
    pub(crate) device: Device,
    pub(crate) driver: Driver,
    pub(crate) quirks: Quirks,
    pub(crate) info: DeviceInfo,
    pub(crate) max_parameter_size: usize,
    /// The kernel that reports a buffer's address, and the buffer for its answer.
    pub(crate) address_probe: Mutex<Option<(KernelHandle, MemoryHandle)>>,
    /// Whether kernels may be reaching buffers that the driver does not see among their arguments.
    pub(crate) addresses_are_known: AtomicBool,
    pub(crate) copy_engines_are_started: Mutex<bool>,
    /// Used on AMD alone.
    pub(crate) scratch: ScratchBudget,
    /// It is made for the first kernel that may call the host.
    pub(crate) hostcall_server: Mutex<Option<&'static Server>>,
    /// The stack size of the threads that run kernels, where we have to keep groups within it.
    pub(crate) thread_stack_size: Option<u64>,
    service_queue: OnceLock<QueueHandle>,
    reserved_bytes: AtomicU64,
    releases: AtomicU64,
}

/// A share of the device's memory, given back on drop.
pub(crate) struct Reservation {
    context: &'static Context,
    bytes: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.context
            .reserved_bytes
            .fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl Context {
    pub(crate) fn new(description: Description) -> Result<Self> {
        let (id, quirks) = (description.device.id(), description.quirks);
        if quirks.hides_faults {
            amd::faults::watch()?;
        }
        if quirks.runs_kernels_in_process {
            pocl::output::capture(description.device.printf_buffer_size().unwrap_or(0));
        }
        // SAFETY: one valid device, from which the loader takes the platform, and no callback.
        let handle = unsafe {
            ContextHandle::adopt(create!(clCreateContext(
                null(),
                1,
                &raw const id,
                None,
                null_mut()
            ))?)
        };
        let mut context = Self {
            handle,
            device: description.device,
            driver: description.driver,
            quirks,
            info: description.info,
            max_parameter_size: description.max_parameter_size,
            address_probe: Mutex::default(),
            addresses_are_known: AtomicBool::new(false),
            copy_engines_are_started: Mutex::new(false),
            scratch: ScratchBudget::default(),
            hostcall_server: Mutex::default(),
            thread_stack_size: None,
            service_queue: OnceLock::new(),
            reserved_bytes: AtomicU64::new(0),
            releases: AtomicU64::new(0),
        };
        if quirks.overflows_thread_stack {
            context.thread_stack_size = pocl::stack::measure(&context);
        }
        Ok(context)
    }

    /// Fails if the driver's word that some work has completed cannot be believed. Every wait must
    /// call this after the driver has returned.
    pub(crate) fn check_for_hidden_fault(&self) -> Result<()> {
        if self.quirks.hides_faults {
            return amd::faults::check();
        }
        Ok(())
    }

    /// Call this before any kernel can run.
    pub(crate) fn prepare_for_kernels(&self) {
        if self.quirks.runs_kernels_in_process {
            os::pass_kernels_divisions_to_pocl();
        }
    }

    pub(crate) fn handle(&self) -> cl_context {
        self.handle.get()
    }

    pub(crate) fn new_queue(&self, properties: cl_command_queue_properties) -> Result<QueueHandle> {
        self.require_room(0)
            .map_err(|error| error.context("cannot make a queue"))?;
        // SAFETY: the device is the context's.
        unsafe {
            create!(clCreateCommandQueue(
                self.handle(),
                self.device.id(),
                properties
            ))
            .map(|queue| QueueHandle::adopt(queue))
        }
    }

    pub(crate) fn new_buffer(&self, flags: cl_mem_flags, size: usize) -> Result<MemoryHandle> {
        let flags = CL_MEM_READ_WRITE | flags;
        // SAFETY: the driver refuses any flag that asks for a host pointer, as there is none.
        unsafe {
            create!(clCreateBuffer(self.handle(), flags, size, null_mut()))
                .map(|buffer| MemoryHandle::adopt(buffer))
        }
    }

    /// A queue for the backend's own small commands, which must not wait behind a user's work.
    pub(crate) fn service_queue(&self) -> Result<cl_command_queue> {
        if let Some(queue) = self.service_queue.get() {
            return Ok(queue.get());
        }
        let queue = self.new_queue(0)?;
        Ok(self.service_queue.get_or_init(|| queue).get())
    }

    /// Refuses to go past the device's memory. Drivers promise more than there is, and then fail
    /// a later launch, swap buffers out, or leave it to the system to kill the process.
    pub(crate) fn reserve(&'static self, bytes: u64) -> Result<Reservation> {
        let total = self.info.total_memory;
        let add = |used: u64| used.checked_add(bytes).filter(|&sum| sum <= total);
        match self
            .reserved_bytes
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, add)
        {
            Ok(_) => Ok(Reservation {
                context: self,
                bytes,
            }),
            Err(used) => Err(Error::new(
                ErrorKind::OutOfMemory,
                format!("{used} of the device's {total} bytes are in use"),
            )),
        }
    }

    /// A number that changes before any buffer is released, since the driver may then give the same
    /// handle to another buffer.
    #[inline]
    pub(crate) fn handle_epoch(&self) -> u64 {
        self.releases.load(Ordering::Acquire)
    }

    pub(crate) fn end_handle_epoch(&self) {
        self.releases.fetch_add(1, Ordering::AcqRel);
    }
}
