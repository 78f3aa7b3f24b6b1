//! Runs one launch: it gives the kernel what a runtime and a command processor would.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use anyroc_code_object::{HiddenKind, HiddenValues};
use anyroc_core::{Error, ErrorKind, Result};
use anyroc_emulator::{
    Controls, Dispatch, Fault, FaultKind, MAX_GROUP_SIZE, PRIVATE_APERTURE, SHARED_APERTURE,
};
use anyroc_support::Shape;
use anyroc_support::lock;
use anyroc_support::printf::{HostMemory, Hostcall, PrintfBuffer};

use crate::block::Purpose;
use crate::checks::Trail;
use crate::context::Context;
use crate::kernel::{Code, MAX_ARGUMENT_BYTES};
use crate::space::{Allocation, View};
use crate::{fault, waves};

// The argument block holds an AQL packet, an `amd_queue_t`, and then the arguments.
const QUEUE_OFFSET: usize = 256;
const QUEUE_APERTURES_OFFSET: usize = QUEUE_OFFSET + 64;
const ARGUMENTS_OFFSET: usize = 4096;

const APERTURE_HIGH_HALVES: [u32; 2] = [
    (SHARED_APERTURE >> 32) as u32,
    (PRIVATE_APERTURE >> 32) as u32,
];

/// The device memory that one queue's launches use in turn. Each part is allocated when it is first needed.
#[derive(Default)]
pub(crate) struct Executor {
    arguments: Option<Allocation>,
    printf_buffer: PrintfBuffer,
    /// The service comes first, because it must be dropped before its memory.
    hostcall: Option<(Hostcall, Allocation)>,
    staging: Vec<u8>,
    launches: u64,
}

/// Why a kernel did not reach its end.
pub(crate) struct Stopped {
    pub(crate) fault: Fault,
    /// What it sent to standard error, as a failed `assert` does.
    pub(crate) complaint: String,
}

impl Stopped {
    pub(crate) fn error(&self, context: &Context, code: &Code, arguments: &[u8]) -> Error {
        let problem = || fault::explain(&self.fault, context, code, arguments, &self.complaint);
        let places = || waves::places(&self.fault, context);
        match self.fault.kind() {
            FaultKind::Cancelled => {
                let kernel = code.metadata.demangled();
                let message = format!("kernel {kernel:?} was interrupted:{}", places());
                Error::new(ErrorKind::DeviceLost, message)
            }
            FaultKind::InstructionLimit { .. } => loss(code, problem() + &places()),
            _ => loss(code, problem()),
        }
    }
}

/// Every error is [`ErrorKind::DeviceLost`], because later work may depend on this launch's results.
fn loss(code: &Code, problem: impl Display) -> Error {
    let kernel = code.metadata.demangled();
    let message = format!("kernel {kernel:?} stopped the device: {problem}");
    Error::new(ErrorKind::DeviceLost, message)
}

impl Executor {
    /// On a checked device only init and fini kernels come here. Their findings stay with their
    /// program, until work that uses it is observed.
    pub(crate) fn run(
        &mut self,
        context: &Context,
        code: &Code,
        shape: Shape,
        arguments: &[u8],
    ) -> Result<()> {
        if let Some(checks) = &context.checks {
            let work = checks.submit_now(code.image_address..code.image_address, true);
            let launch = (code, shape, arguments);
            return checks.launch(context, self, launch, work, &Trail::default());
        }
        let stopped = self.execute(
            context,
            code,
            shape,
            arguments,
            |view, dispatch, controls| context.emulator.run(view, dispatch, controls).err(),
        )?;
        stopped.map_or(Ok(()), |stopped| {
            Err(stopped.error(context, code, arguments))
        })
    }

    /// Prepares a launch, and has `emulate` run it.
    pub(crate) fn execute(
        &mut self,
        context: &Context,
        code: &Code,
        shape: Shape,
        arguments: &[u8],
        emulate: impl FnMut(&View<'_>, &Dispatch, &Controls<'_>) -> Option<Fault>,
    ) -> Result<Option<Stopped>> {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            self.try_execute(context, code, shape, arguments, emulate)
        }));
        let outcome =
            outcome.map_err(|_| loss(code, "the emulator panicked; please report this"))?;
        outcome.map_err(|error| loss(code, error))
    }

    fn try_execute(
        &mut self,
        context: &Context,
        code: &Code,
        shape: Shape,
        arguments: &[u8],
        mut emulate: impl FnMut(&View<'_>, &Dispatch, &Controls<'_>) -> Option<Fault>,
    ) -> Result<Option<Stopped>> {
        let mut hidden = shape.hidden_values();
        if code.layout.declares(HiddenKind::HostcallBuffer) {
            hidden.hostcall_buffer = self.hostcall_buffer(context)?;
        }
        if code.layout.declares(HiddenKind::Heap) {
            hidden.heap = context.heap_table()?;
        }
        let formats = code
            .formats
            .as_ref()
            .filter(|_| code.layout.declares(HiddenKind::PrintfBuffer));
        let mut printf_buffer = std::mem::take(&mut self.printf_buffer);

        let complaint = Mutex::new(String::new());
        let note_error = |text| *lock(&complaint) = text;
        let mut fault = None;
        let mut run = |printf_address| {
            hidden.printf_buffer = printf_address;
            let dispatch = self.prepare(context, code, shape, arguments, hidden)?;
            let hostcall = self.hostcall.as_ref().map(|(service, _)| service);
            let serve = |_| {
                if let Some(service) = hostcall {
                    service.serve(&context.heap, &mut &note_error);
                }
            };
            let controls = context.controls().on_interrupt(&serve);
            let memory = View::new(&context.space);
            fault = emulate(&memory, &dispatch, &controls);
            Ok(())
        };
        let allocate = |size| printf_memory(context, size);
        let started = match formats {
            // SAFETY: `run` returns only when the kernel has ended.
            Some(formats) => unsafe {
                printf_buffer.print_after(formats, allocate, run, note_error)
            },
            None => run(0),
        };
        self.printf_buffer = printf_buffer;
        started?;
        let complaint = std::mem::take(&mut *lock(&complaint));
        Ok(fault.map(|fault| Stopped { fault, complaint }))
    }

    /// Writes the packet, the queue and the arguments to the device.
    fn prepare(
        &mut self,
        context: &Context,
        code: &Code,
        shape: Shape,
        arguments: &[u8],
        mut hidden: HiddenValues,
    ) -> Result<Dispatch> {
        let size = ARGUMENTS_OFFSET + MAX_ARGUMENT_BYTES;
        let block = match &mut self.arguments {
            Some(block) => block,
            none => none.insert(context.space.allocate(size as u64, Purpose::Arguments)?),
        };
        let packet_address = block.span.address;
        let arguments_address = packet_address + ARGUMENTS_OFFSET as u64;

        hidden.queue = packet_address + QUEUE_OFFSET as u64;
        [hidden.shared_base, hidden.private_base] = APERTURE_HIGH_HALVES;
        self.staging.clear();
        self.staging.extend_from_slice(arguments);
        self.staging.resize(code.layout.size(), 0);
        code.layout.write_hidden(&mut self.staging, &hidden);

        // Code objects before v5 read the shape of their launch from the packet.
        let packet = shape.packet(code.segments, code.descriptor_address, arguments_address);
        let packet = packet.map(u64::to_le_bytes);
        let apertures = APERTURE_HIGH_HALVES.map(u32::to_le_bytes);
        for (offset, bytes) in [
            (0, packet.as_flattened()),
            (QUEUE_APERTURES_OFFSET, apertures.as_flattened()),
            (ARGUMENTS_OFFSET, &self.staging),
        ] {
            // SAFETY: each part fits its place, `Code` limits the last, and kernels cannot write here.
            unsafe {
                block
                    .at(offset)
                    .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
            };
        }
        self.launches += 1;
        Ok(Dispatch::new(
            code.descriptor_address,
            arguments_address,
            shape.work_items(),
            hidden.group_size,
        )
        .group_segment_size(shape.group_bytes(code.segments))
        .exact_group_segment()
        .private_segment_size(code.segments.private_bytes)
        .packet_address(packet_address)
        .queue_address(hidden.queue)
        .id(self.launches - 1))
    }

    fn hostcall_buffer(&mut self, context: &Context) -> Result<u64> {
        if let Some((_, buffer)) = &self.hostcall {
            return Ok(buffer.span.address);
        }
        // A wave does not check that it got a packet, so there is one for each that can run at once.
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let waves = threads.max(anyroc_emulator::RESIDENT_GROUPS) * MAX_GROUP_SIZE as usize / 32;
        let buffer = context
            .space
            .allocate(Hostcall::size(waves) as u64, Purpose::Printing)?;
        let address = buffer.span.address;
        // SAFETY: the block is zeroed, aligned, of that size, and kept beside the service.
        let service = unsafe { Hostcall::new(buffer.host(), address, waves, None) };
        self.hostcall = Some((service, buffer));
        Ok(address)
    }
}

fn printf_memory(context: &Context, size: usize) -> Result<HostMemory> {
    let block = context.space.allocate(size as u64, Purpose::Printing)?;
    Ok(HostMemory {
        host: block.host(),
        address: block.span.address,
        owner: Box::new(block),
    })
}
