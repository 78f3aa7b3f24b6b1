//! An open device.

use std::any::Any;
use std::ffi::c_int;
use std::ptr::NonNull;

use anyroc_core::{
    Captured, Command, Device, DeviceInfo, Error, ErrorKind, HostAccess, Image, Memory, MemoryKind,
    Ownership, Program, Queue, RawHandle, Recording, Result, Settings,
};

use crate::capture::CaptureStreams;
use crate::context::Context;
use crate::describe::describe;
use crate::memory::HipMemory;
use crate::program::HipProgram;
use crate::queue::HipQueue;
use crate::recording::HipRecording;
use crate::shared::Shared;
use crate::stream::Stream;
use crate::sys::{self, Api, Handle, Platform, nvidia};

pub struct HipDevice {
    context: Context,
    info: DeviceInfo,
    /// Present on AMD.
    shared: Option<&'static Shared>,
    stages_pageable_memory: bool,
    stack_size: u32,
    uses_graphs: bool,
    capture_streams: CaptureStreams,
}

impl HipDevice {
    pub fn open(
        api: &'static Api,
        ordinal: c_int,
        count: c_int,
        settings: &Settings,
    ) -> Result<Self> {
        let info = describe(api, ordinal)?;
        let stages_pageable_memory = matches!(api.platform, Platform::Nvidia(_))
            && !info.shares_host_memory
            && api.attribute(api.device(ordinal)?, nvidia::USES_HOST_PAGE_TABLES)? == 0;
        let context = Context::new(api, ordinal, count)?;
        context.raise_stack_limit(settings.stack_size)?;
        Ok(Self {
            context,
            info,
            shared: api.is_amd().then(|| Shared::of(context)).transpose()?,
            stages_pageable_memory,
            stack_size: settings.stack_size,
            uses_graphs: settings.graphs,
            capture_streams: CaptureStreams::default(),
        })
    }

    fn queue_on(&self, stream: Stream) -> Box<dyn Queue> {
        Box::new(HipQueue::new(
            stream,
            self.shared,
            self.stages_pageable_memory,
        ))
    }

    /// # Safety
    /// The terms of [`Device::record_graph`].
    unsafe fn record_with(
        &self,
        commands: &[Command<'_>],
        after: Option<&[Vec<usize>]>,
    ) -> Result<Option<Box<dyn Recording>>> {
        if !self.uses_graphs {
            return Ok(None);
        }
        // SAFETY: the caller's terms are the same.
        let recording = unsafe { HipRecording::new(self.context, commands, after)? };
        Ok(recording.map(|recording| Box::new(recording) as _))
    }

    fn allocate_on_device(&self, size: usize) -> Result<HipMemory> {
        if let Some(shared) = self.shared {
            let free = || Some(self.context.surely_free_memory());
            shared.scratch.admit_allocation(size as u64, free)?;
        }
        let memory = HipMemory::on_device(self.context, size)?;
        if let Some(shared) = self.shared {
            // The check above has left the promised room, and a trial here could take it.
            shared.scratch.note_allocation(|_| Ok(()))?;
        }
        Ok(memory)
    }
}

// SAFETY: see `Hip`.
unsafe impl Device for HipDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn free_memory(&self) -> Result<Option<u64>> {
        // HIP on an APU can count system memory as free, beyond the device's total.
        Ok(Some(
            self.info.total_memory.min(self.context.free_memory()?),
        ))
    }

    fn allocate(&self, size: usize, kind: MemoryKind) -> Result<Box<dyn Memory>> {
        Ok(Box::new(match kind {
            MemoryKind::Device => self.allocate_on_device(size)?,
            MemoryKind::Host => HipMemory::on_host(self.context, size)?,
            MemoryKind::Pinned => HipMemory::pinned(self.context, size)?,
            other => return Err(Error::unsupported(format_args!("{other:?} memory"))),
        }))
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(self.queue_on(Stream::create(self.context)?))
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Program>> {
        // SAFETY: the caller's terms are the same.
        Ok(Box::new(unsafe {
            HipProgram::load(self.context, &self.info, self.stack_size, image)?
        }))
    }

    unsafe fn record(&self, commands: &[Command<'_>]) -> Result<Option<Box<dyn Recording>>> {
        // SAFETY: the caller's terms are the same.
        unsafe { self.record_with(commands, None) }
    }

    unsafe fn record_graph(
        &self,
        commands: &[Command<'_>],
        after: &[Vec<usize>],
    ) -> Result<Option<Box<dyn Recording>>> {
        // SAFETY: the caller's terms are the same.
        unsafe { self.record_with(commands, Some(after)) }
    }

    unsafe fn capture(&self, submit: &mut dyn FnMut(RawHandle)) -> Result<Box<dyn Captured>> {
        if !self.uses_graphs {
            return Err(Error::unsupported(
                "stream capture while the configuration turns graphs off",
            ));
        }
        // SAFETY: the caller's terms are the same.
        Ok(Box::new(unsafe {
            self.capture_streams.capture(self.context, submit)
        }?))
    }

    fn reach_peer(&self, peer: &dyn Device) -> Result<bool> {
        let peer = (peer as &dyn Any).downcast_ref::<Self>();
        peer.map_or(Ok(false), |peer| self.context.connect(&peer.context))
    }

    unsafe fn register(
        &self,
        start: NonNull<u8>,
        size: usize,
        access: HostAccess,
    ) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller's terms are the same.
        Ok(Box::new(unsafe {
            HipMemory::register(self.context, start, size, access)
        }?))
    }

    fn raw(&self) -> Option<RawHandle> {
        Some(match self.context.api.platform {
            Platform::Amd(..) => RawHandle::HipDevice(self.context.ordinal),
            Platform::Nvidia(_) => RawHandle::CudaContext(self.context.primary.0),
        })
    }

    unsafe fn import_memory(
        &self,
        handle: RawHandle,
        _: usize,
        ownership: Ownership,
    ) -> Result<Box<dyn Memory>> {
        match handle {
            RawHandle::DevicePointer(address @ 1..) => {
                Ok(Box::new(HipMemory::wrap(self.context, address, ownership)))
            }
            _ => Err(wrong_handle("a DevicePointer that is not null", handle)),
        }
    }

    unsafe fn import_queue(
        &self,
        handle: RawHandle,
        ownership: Ownership,
    ) -> Result<Box<dyn Queue>> {
        let stream = match (&self.context.api.platform, handle) {
            (Platform::Amd(..), RawHandle::HipStream(stream))
            | (Platform::Nvidia(_), RawHandle::CudaStream(stream)) => stream,
            (Platform::Amd(..), _) => return Err(wrong_handle("a HipStream", handle)),
            (Platform::Nvidia(_), _) => return Err(wrong_handle("a CudaStream", handle)),
        };
        let ownership = match stream.addr() {
            sys::STREAM_PER_THREAD => {
                return Err(wrong_handle(
                    "a stream that is the same on every thread",
                    handle,
                ));
            }
            // The default stream has no owner.
            ..sys::STREAM_PER_THREAD => Ownership::Borrowed,
            _ => ownership,
        };
        Ok(self.queue_on(Stream::wrap(self.context, Handle(stream), ownership)))
    }
}

fn wrong_handle(expected: &str, found: RawHandle) -> Error {
    let message = format!("this device takes {expected}, not {found:?}");
    Error::new(ErrorKind::InvalidArgument, message)
}
