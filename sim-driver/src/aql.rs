//! The packet processor of a compute queue.
//!
//! A packet and its arguments are copied as soon as its doorbell is noticed, so that a later change
//! to either is caught. Most slots are handed back when their kernel starts, as hardware may do, so
//! the read index says nothing about what has finished.

use std::sync::atomic::{AtomicU16, Ordering::SeqCst};

use crate::amd_queue::PROPERTY_PROFILING;
use crate::clock::gpu_clock;
use crate::dispatch;
use crate::fetched::Fetched;
use crate::fields::{Fields, bits};
use crate::log::hex;
use crate::overlap;
use crate::packet::{Body, PACKET_SIZE, Packet, TYPE_INVALID};
use crate::queue::{Engine, Inbox, Queue, Stopped};
use crate::report::violation;
use crate::signal::Signal;

const PM4_NOP: u32 = 0x10;
const PM4_ACQUIRE_MEM: u32 = 0x58;

pub const ENGINE: Engine = Engine { fetch, step };

/// Moves newly published packets to the inbox. Returns whether there were any.
fn fetch(queue: &Queue, inbox: &mut Inbox, doorbell: Option<u64>) -> bool {
    if let Some(rung) = doorbell {
        // If the doorbell is rung twice between polls, only the later value is seen, and with
        // several producers that may be the lower one. So any ring counts for every packet that has
        // been reserved.
        inbox.submitted = queue
            .view
            .load_u64(queue.ring.write_index, "a queue's write index");
        if rung >= inbox.submitted {
            violation!(
                "the doorbell was rung for {}, but the write index is only {}",
                queue.place(rung),
                inbox.submitted
            );
        }
    }
    let first = inbox.taken;
    if first >= inbox.submitted {
        return false;
    }
    let read_index = queue
        .view
        .load_u64(queue.ring.read_index, "a queue's read index");
    while inbox.taken
        < inbox
            .submitted
            .min(read_index + queue.ring.bytes / PACKET_SIZE as u64)
    {
        let index = inbox.taken;
        if queue.view.load_u32(queue.slot(index), "a packet") as u8 == TYPE_INVALID {
            break;
        }
        let bytes = queue.view.read(queue.slot(index), "a packet");
        let packet = Packet::decode(bytes).unwrap_or_else(|reason| {
            violation!(
                "malformed {}: {reason} ({})",
                queue.place(index),
                hex(&bytes)
            )
        });
        let prepared = match &packet.body {
            Body::Dispatch(launch) => Some(dispatch::prepare(queue, index, launch)),
            _ => None,
        };
        inbox.packets.push_back(Fetched {
            index,
            packet,
            prepared,
        });
        inbox.taken += 1;
    }
    inbox.taken > first
}

/// Waits for a packet and carries it out.
fn step(queue: &Queue) -> Result<(), Stopped> {
    let fetched = queue.next(|inbox| overlap::take_next(&mut inbox.packets))?;
    let Fetched {
        index, ref packet, ..
    } = fetched;
    if queue.view.read(queue.slot(index), "a packet") != packet.bytes {
        violation!(
            "{} was overwritten before the device had read it",
            queue.place(index)
        );
    }
    let completion = Signal::new(queue, packet.completion, "a completion signal");
    queue.machine.log.packet(queue.origin(), &fetched);

    let mut start = gpu_clock();
    match (&packet.body, &fetched.prepared) {
        (Body::Dispatch(launch), Some(prepared)) => {
            queue.acquire_scratch(launch.private_segment, prepared.descriptor.wave_size)?;
            // If a kernel reads its own packet, the slot is not handed back until it ends, because
            // HIP 7 reuses a slot as soon as it can.
            let keeps_slot = prepared.descriptor.reads_packet;
            if !keeps_slot {
                release_slot(queue, index);
            }
            start = gpu_clock();
            dispatch::run(queue, &fetched, launch, prepared)?;
            if keeps_slot {
                release_slot(queue, index);
            }
            queue.return_scratch()?;
        }
        (body, _) => {
            synchronize(queue, index, body)?;
            release_slot(queue, index);
        }
    }
    if let Some(signal) = completion {
        if queue.has_property(PROPERTY_PROFILING) {
            signal.set_timestamps(start, gpu_clock());
        }
        signal.decrement();
    }
    Ok(())
}

/// Slots go back in order, so that of a packet which has overtaken others waits for theirs.
fn release_slot(queue: &Queue, index: u64) {
    let inbox = queue.inbox.lock().unwrap();
    let oldest_waiting = inbox.packets.front().map_or(inbox.taken, |next| next.index);
    drop(inbox);
    let invalidate = |header: &AtomicU16| header.store(TYPE_INVALID.into(), SeqCst);
    for index in index..oldest_waiting {
        queue
            .view
            .atomic(queue.slot(index), true, "a packet", invalidate);
    }
    queue.set_read_index(oldest_waiting);
}

fn synchronize(queue: &Queue, index: u64, body: &Body) -> Result<(), Stopped> {
    let dependency = |handle| Signal::new(queue, handle, "a barrier's signal");
    match *body {
        Body::Barrier { signals, all } => {
            // Each signal need only be seen at zero once.
            let mut waiting: Vec<_> = signals.into_iter().filter_map(dependency).collect();
            let count = waiting.len();
            queue.stall_until(|| {
                waiting.retain(|signal| signal.value() != 0);
                if all {
                    waiting.is_empty()
                } else {
                    waiting.len() < count
                }
            })
        }
        Body::BarrierValue {
            signal,
            mask,
            value,
            condition,
        } => {
            let signal = dependency(signal);
            queue.stall_until(|| {
                signal.is_none_or(|signal| condition(&(signal.value() & mask), &value))
            })
        }
        Body::Pm4 { address, dwords } => {
            let mut commands = vec![0; dwords as usize * 4];
            queue
                .view
                .read_into(address, &mut commands, "a buffer of PM4 commands");
            let mut at = 0;
            while at < commands.len() {
                let header = commands.u32_at(at);
                match bits(header, 8, 8) {
                    PM4_NOP => {}
                    PM4_ACQUIRE_MEM => queue.machine.forget_code(),
                    opcode => violation!(
                        "{} has the PM4 command {opcode:#x}, which is not simulated",
                        queue.place(index)
                    ),
                }
                at += (bits(header, 16, 14) as usize + 2) * 4;
            }
            Ok(())
        }
        Body::Dispatch(_) => Ok(()),
    }
}
