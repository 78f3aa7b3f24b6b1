//! Runs a kernel, and checks that the host has not changed its packet or arguments meanwhile.

use std::sync::atomic::Ordering::SeqCst;

use anyroc_emulator::{Controls, Dispatch};

use crate::fault;
use crate::fetched::{Fetched, Prepared};
use crate::interrupt::Running;
use crate::kernel::Descriptor;
use crate::packet::{Launch, PACKET_SIZE};
use crate::queue::{Queue, Stopped};
use crate::report::violation;
use crate::view::KernelView;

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
        execute(queue, fetched.index, launch, prepared)?;
    }
    require_unchanged(queue, fetched, launch, prepared);
    if !prepared.name.is_rocms_own {
        machine.gpus[queue.view.gpu]
            .completed_dispatches
            .fetch_add(1, SeqCst);
    }
    Ok(())
}

fn execute(queue: &Queue, index: u64, launch: &Launch, prepared: &Prepared) -> Result<(), Stopped> {
    let (machine, name) = (queue.machine, &prepared.name);
    let dispatch = Dispatch::new(launch.descriptor, launch.kernarg, launch.grid, launch.group)
        .group_segment_size(launch.group_segment)
        .private_segment_size(launch.private_segment)
        .packet_address(queue.slot(index))
        .queue_address(queue.descriptor())
        .id(index);
    let interrupt = |id| machine.events.interrupt(id);
    let limit = (machine.settings.instruction_limit).filter(|_| !name.is_rocms_own);
    let controls = Controls::default()
        .cancel_flag(&queue.stopping)
        .on_interrupt(&interrupt);
    let controls = limit
        .into_iter()
        .fold(controls, Controls::instruction_limit);

    let running = (!name.is_rocms_own).then(Running::new);
    let fault = match &machine.check {
        Some(check) => check.run(queue, launch, prepared, &dispatch, &controls),
        None => (machine.emulator)
            .run(&KernelView::new(queue.view), &dispatch, &controls)
            .err(),
    };
    let Some(fault) = fault else {
        return Ok(());
    };
    fault::report(queue, index, name, &fault);
    drop(running);
    Err(fault::deliver(queue, &fault))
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
