//! The copy engine, with the commands that ROCr gives it.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use crate::card::RectangleFields;
use crate::clock::gpu_clock;
use crate::fields::{Fields, bits};
use crate::queue::{Engine, Inbox, Queue, Stopped};
use crate::report::violation;

const ATOMIC_ADD_64: u32 = 47;
const POLL_EQUAL: u32 = 3;
const LONGEST_COMMAND: usize = 13;
const CHUNK: u64 = 64 * 1024;

#[derive(Clone, Copy)]
enum Command {
    Nop,
    Copy,
    CopyRectangle,
    Fence,
    Interrupt,
    Poll,
    Atomic,
    Fill,
    Timestamp,
}

/// The command that `header` starts, and its length in dwords.
fn decode(header: u32) -> Option<(Command, u64)> {
    Some(match (bits(header, 0, 8), bits(header, 8, 8)) {
        (0, 0) => (Command::Nop, 1 + u64::from(bits(header, 16, 14))),
        (1, 0) => (Command::Copy, 7),
        (1, 4) => (Command::CopyRectangle, 13),
        (5, 0) => (Command::Fence, 4),
        (6, 0) => (Command::Interrupt, 2),
        (8, 0) if header >> 31 == 0 || bits(header, 28, 3) == POLL_EQUAL => (Command::Poll, 6),
        (10, 0) if header >> 25 == ATOMIC_ADD_64 => (Command::Atomic, 8),
        (11, 0) if header >> 30 == 2 => (Command::Fill, 5),
        (13, 2) => (Command::Timestamp, 3),
        // From gfx10 on, this flushes or invalidates caches, of which the simulated device has none.
        (17, 1) => (Command::Nop, 5),
        _ => return None,
    })
}

pub const ENGINE: Engine = Engine { fetch, step };

/// The doorbell holds the total number of bytes that have been submitted.
fn fetch(_: &Queue, inbox: &mut Inbox, doorbell: Option<u64>) -> bool {
    doorbell.inspect(|&bytes| inbox.submitted = bytes).is_some()
}

/// Waits for a command and carries it out.
fn step(queue: &Queue) -> Result<(), Stopped> {
    let (start, submitted) = queue
        .next(|inbox| (inbox.taken < inbox.submitted).then_some((inbox.taken, inbox.submitted)))?;
    let dword = |index: u64| {
        queue.view.load_u32(
            queue.ring.base + (start + 4 * index) % queue.ring.bytes,
            "an SDMA ring",
        )
    };
    let header = dword(0);
    let Some((command, dwords)) =
        decode(header).filter(|(_, dwords)| start + 4 * dwords <= submitted)
    else {
        violation!(
            "malformed SDMA command {header:#010x} at byte {start} of queue {}",
            queue.id
        );
    };
    let mut fields = [0; 4 * LONGEST_COMMAND];
    for index in 0..LONGEST_COMMAND.min(dwords as usize) {
        fields.set_u32(4 * index, dword(index as u64));
    }
    execute(queue, command, &fields)?;
    queue.inbox.lock().unwrap().taken = start + 4 * dwords;
    queue.set_read_index(start + 4 * dwords);
    Ok(())
}

fn execute(queue: &Queue, command: Command, fields: &[u8]) -> Result<(), Stopped> {
    let view = queue.view;
    let address = fields.u64_at(4);
    match command {
        Command::Nop => {}
        Command::Copy => {
            let (source, destination) = (fields.u64_at(12), fields.u64_at(20));
            let bytes = u64::from(bits(fields.u32_at(4), 0, 30)) + 1;
            queue
                .machine
                .log
                .copy(queue.origin(), source, destination, bytes);
            copy(queue, source, destination, bytes);
        }
        Command::CopyRectangle => {
            let widths = &queue.machine.settings.card.generation.rectangle;
            copy_rectangle(queue, fields, widths)
        }
        Command::Fill => {
            let dwords = bits(fields.u32_at(16), 2, 28) as usize + 1;
            if let Some(check) = &queue.machine.check {
                check.write(address..address + 4 * dwords as u64);
            }
            view.write(
                address,
                &fields[12..16].repeat(dwords),
                "the destination of a fill",
            );
        }
        Command::Fence => {
            view.atomic(address, true, "an SDMA fence", |value: &AtomicU32| {
                value.store(fields.u32_at(12), SeqCst)
            });
            queue.machine.wake_stalled();
        }
        Command::Atomic => {
            view.atomic(address, true, "a copy's signal", |value: &AtomicU64| {
                value.fetch_add(fields.u64_at(12), SeqCst)
            });
            queue.machine.wake_stalled();
        }
        Command::Interrupt => _ = queue.machine.events.set(bits(fields.u32_at(4), 0, 28)),
        Command::Timestamp => view.store_u64(address, gpu_clock(), "an SDMA timestamp"),
        // Polling a register is how ROCr flushes a cache. The simulated device has no caches.
        Command::Poll if fields.u32_at(0) >> 31 == 0 => {}
        Command::Poll => {
            let (expected, mask) = (fields.u32_at(12), fields.u32_at(16));
            queue.stall_until(|| {
                view.load_u32(address, "a signal that a copy waits for") & mask == expected
            })?;
        }
    }
    Ok(())
}

fn copy(queue: &Queue, source: u64, destination: u64, bytes: u64) {
    let view = queue.view;
    if let Some(check) = &queue.machine.check {
        check.copy(view.memory, destination, source..source + bytes);
    }
    let mut buffer = vec![0; bytes.min(CHUNK) as usize];
    for done in (0..bytes).step_by(CHUNK as usize) {
        let chunk = &mut buffer[..CHUNK.min(bytes - done) as usize];
        view.read_into(source + done, chunk, "the source of a copy");
        view.write(destination + done, chunk, "the destination of a copy");
    }
}

fn copy_rectangle(queue: &Queue, fields: &[u8], widths: &RectangleFields) {
    let field = |at, low, width| u64::from(bits(fields.u32_at(at), low, width));
    let element = 1 << field(0, 29, 3);
    // Each side has an address, an origin and two pitches, which count elements.
    let row = |side: usize, y: u64, z: u64| {
        let origin = [
            field(side + 8, 0, widths.x_and_y),
            field(side + 8, 16, widths.x_and_y),
            field(side + 12, 0, widths.z),
        ];
        let pitch = field(side + 12, 32 - widths.pitch, widths.pitch) + 1;
        let slice_pitch = field(side + 16, 0, widths.slice_pitch) + 1;
        fields.u64_at(side)
            + element * (origin[0] + (origin[1] + y) * pitch + (origin[2] + z) * slice_pitch)
    };
    for z in 0..=field(48, 0, widths.z) {
        for y in 0..=field(44, 16, widths.x_and_y) {
            copy(
                queue,
                row(4, y, z),
                row(24, y, z),
                element * (field(44, 0, widths.x_and_y) + 1),
            );
        }
    }
}
