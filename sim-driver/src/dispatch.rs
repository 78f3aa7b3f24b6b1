//! Runs a kernel, checks that the host has not changed its packet or arguments meanwhile, and
//! delivers faults.

use std::sync::atomic::Ordering::SeqCst;

use anyroc_emulator::{Controls, Dispatch, Fault, FaultKind, Segment};

use crate::events::PageFault;
use crate::fetched::{Fetched, Prepared};
use crate::kernel::{Descriptor, Name};
use crate::memory::{ADDRESS_LIMIT, PAGE};
use crate::packet::{Launch, PACKET_SIZE};
use crate::queue::{Queue, Stopped};
use crate::report::{note, violation};
use crate::topology::gpu_id;
use crate::view::KernelView;

// What ROCm's trap handler stores in a queue's inactive signal.
const ERROR_MEMORY_VIOLATION: u64 = 0x2000_0000;
const ERROR_ILLEGAL_INSTRUCTION: u64 = 0x4000_0000;
const ERROR_TRAP: u64 = 0x8000_0000;

pub fn prepare(queue: &Queue, index: u64, launch: &Launch) -> Prepared {
    let descriptor = Descriptor::read(queue.view, launch.descriptor);
    let name = queue.machine.names.find(queue.view, launch.descriptor);
    for (memory, given, needed) in [
        ("LDS", launch.group_segment, descriptor.group_segment),
        (
            "scratch",
            launch.private_segment,
            descriptor.private_segment,
        ),
    ] {
        if given < needed {
            violation!(
                "malformed {}: it gives {given} bytes of {memory}, but {name} needs {needed}",
                queue.place(index)
            );
        }
    }
    let processor = queue.machine.settings.card.processor.facts();
    if !processor.family.wave_sizes.contains(&descriptor.wave_size) {
        violation!(
            "malformed {}: {name} is for waves of {} lanes, which {} lacks",
            queue.place(index),
            descriptor.wave_size,
            processor.name
        );
    }
    if descriptor.kernarg_size > MAX_KERNARG_SIZE {
        violation!(
            "stray address: the kernel object of {} is no kernel descriptor",
            queue.place(index)
        );
    }
    let arguments = read_arguments(queue, launch, descriptor.kernarg_size as usize);
    Prepared {
        name,
        arguments,
        descriptor,
    }
}

/// Far more than a compiler allows.
const MAX_KERNARG_SIZE: u32 = 1 << 20;

fn read_arguments(queue: &Queue, launch: &Launch, size: usize) -> Vec<u8> {
    let mut arguments = vec![0; size];
    queue.view.read_into(
        launch.kernarg,
        &mut arguments,
        "a block of kernel arguments",
    );
    arguments
}

pub fn run(
    queue: &Queue,
    fetched: &Fetched,
    launch: &Launch,
    prepared: &Prepared,
) -> Result<(), Stopped> {
    let machine = queue.machine;
    // Even a null device must copy, or no code would ever be loaded.
    if prepared.name.is_rocms_own || !machine.settings.null {
        require_unchanged(queue, fetched, launch, prepared);
        let dispatch = Dispatch::new(launch.descriptor, launch.kernarg, launch.grid, launch.group)
            .group_segment_size(launch.group_segment)
            .private_segment_size(launch.private_segment)
            .packet_address(queue.slot(fetched.index))
            .queue_address(queue.descriptor())
            .id(fetched.index);
        let interrupt = |id| machine.events.interrupt(id);
        let controls = Controls::default()
            .cancel_flag(&queue.stopping)
            .on_interrupt(&interrupt);
        let result = machine
            .emulator
            .run(&KernelView::new(queue.view), &dispatch, &controls);
        if let Err(fault) = result {
            return Err(deliver(queue, fetched.index, &prepared.name, &fault));
        }
    }
    require_unchanged(queue, fetched, launch, prepared);
    if !prepared.name.is_rocms_own {
        machine.gpus[queue.view.gpu]
            .completed_dispatches
            .fetch_add(1, SeqCst);
    }
    Ok(())
}

fn require_unchanged(queue: &Queue, fetched: &Fetched, launch: &Launch, prepared: &Prepared) {
    let Prepared {
        name,
        arguments,
        descriptor,
    } = prepared;
    let place = || queue.place(fetched.index);
    if Descriptor::read(queue.view, launch.descriptor) != *descriptor {
        violation!(
            "the code of {name} was replaced before it had finished ({})",
            place()
        );
    }
    let now = read_arguments(queue, launch, arguments.len());
    if now != *arguments {
        let offset = now
            .iter()
            .zip(arguments)
            .take_while(|(now, before)| now == before)
            .count();
        violation!(
            "the arguments of {name} changed at byte {offset} before it had finished ({})",
            place()
        );
    }
    if descriptor.reads_packet {
        let slot: [u8; PACKET_SIZE] = queue.view.read(queue.slot(fetched.index), "a packet");
        if slot[4..] != fetched.packet.bytes[4..] {
            violation!(
                "{} was overwritten before {name}, which reads it, had finished",
                place()
            );
        }
    }
}

fn deliver(queue: &Queue, index: u64, name: &Name, fault: &Fault) -> Stopped {
    let (machine, gpu) = (queue.machine, queue.view.gpu);
    match *fault.kind() {
        FaultKind::Cancelled => return Stopped,
        FaultKind::InvalidDispatch { .. } => {
            violation!("malformed {} for {name}: {fault}", queue.place(index))
        }
        FaultKind::DroppedAtomic { address } => violation!(
            "dropped atomic: {name} has one at {address:#x}, in fine-grained host memory, which PCIe does not carry"
        ),
        FaultKind::BadAddress { .. } if name.is_rocms_own => {
            violation!("stray address: {name}: {fault}")
        }
        _ => note(format_args!("{name} faulted on GPU {gpu}: {fault}")),
    }
    match *fault.kind() {
        FaultKind::BadAddress {
            address,
            size,
            segment: Segment::Global,
            ..
        } if address < ADDRESS_LIMIT => {
            let table = machine.memory.table();
            let hole =
                (address..address + u64::from(size)).find(|&byte| table.find(gpu, byte).is_none());
            drop(table);
            machine.gpus[gpu].evicted.store(true, SeqCst);
            let address = hole.unwrap_or(address) & !(PAGE - 1);
            machine.events.page_fault(PageFault {
                address,
                gpu_id: gpu_id(gpu),
                read_only: hole.is_none(),
            });
        }
        FaultKind::Trap { .. } => queue.inactive_signal().store(ERROR_TRAP),
        FaultKind::UnsupportedInstruction { .. } => {
            queue.inactive_signal().store(ERROR_ILLEGAL_INSTRUCTION)
        }
        _ => queue.inactive_signal().store(ERROR_MEMORY_VIOLATION),
    }
    queue.halt()
}
