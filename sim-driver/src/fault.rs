//! Tells the user why a kernel stopped, and then the program, as hardware would.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{process, thread};

use anyroc_core::{Finding, FindingKind, Report};
use anyroc_emulator::{Fault, FaultKind, Segment, UnfinishedWaves};

use crate::events::PageFault;
use crate::interrupt;
use crate::kernel::Name;
use crate::memory::{ADDRESS_LIMIT, PAGE};
use crate::queue::{Queue, Stopped};
use crate::report::{note, violation};
use crate::topology::gpu_id;

// What ROCm's trap handler stores in a queue's inactive signal.
const ERROR_MEMORY_VIOLATION: u64 = 0x2000_0000;
const ERROR_ILLEGAL_INSTRUCTION: u64 = 0x4000_0000;
const ERROR_TRAP: u64 = 0x8000_0000;

pub fn report(queue: &Queue, index: u64, name: &Name, fault: &Fault) {
    let (machine, gpu) = (queue.machine, queue.view.gpu);
    match *fault.kind() {
        FaultKind::Cancelled if interrupt::is_pending() && !name.is_rocms_own => {
            show_waves(queue, name, fault, "the kernel was still running")
        }
        FaultKind::Cancelled => {}
        FaultKind::InvalidDispatch { .. } => {
            violation!("malformed {} for {name}: {fault}", queue.place(index))
        }
        FaultKind::DroppedAtomic { address } => violation!(
            "dropped atomic: {name} has one at {address:#x}, in fine-grained host memory, which PCIe does not carry"
        ),
        FaultKind::BadAddress { .. } if name.is_rocms_own => {
            violation!("stray address: {name}: {fault}")
        }
        // It is one of the checker's findings.
        _ if machine.check.is_some() && !name.is_rocms_own => {}
        FaultKind::InstructionLimit { .. } => {
            show_waves(queue, name, fault, &fault.kind().to_string())
        }
        _ => {
            let place = (fault.location()).and_then(|at| machine.code.debug_info.place(at.pc));
            let place = place.map_or(String::new(), |place| place + ": ");
            note(format_args!("{place}{name} faulted on GPU {gpu}: {fault}"));
        }
    }
}

fn show_waves(queue: &Queue, name: &Name, fault: &Fault, why: &str) {
    let site = |waves: &UnfinishedWaves| {
        let mut site = queue.machine.code.debug_info.site(waves.first.pc);
        site.action = match (waves.count, waves.at_barrier) {
            (1, false) => "1 wave was here".into(),
            (1, true) => "1 wave waited at this barrier".into(),
            (count, false) => format!("{count} waves were here"),
            (count, true) => format!("{count} waves waited at this barrier"),
        };
        site.kernel = Some(name.demangled());
        (site.work_item, site.group) = (Some(waves.first.global_id), Some(waves.first.group));
        site
    };
    let mut waves = fault.unfinished_waves().to_vec();
    // Those at a barrier only wait for the others.
    waves.sort_by_key(|waves| waves.at_barrier);
    let finding = Finding::new(FindingKind::Fault, why, waves.iter().map(site).collect());
    let gpu = queue.view.gpu;
    note(format_args!(
        "stopped {name} on GPU {gpu}\n{}",
        Report(&[finding])
    ));
}

pub fn deliver(queue: &Queue, fault: &Fault) -> Stopped {
    let (machine, gpu) = (queue.machine, queue.view.gpu);
    match *fault.kind() {
        FaultKind::Cancelled => return Stopped,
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
            abort_unless_noticed(queue);
        }
        FaultKind::Trap { .. } | FaultKind::InstructionLimit { .. } | FaultKind::Endless => {
            queue.inactive_signal().store(ERROR_TRAP)
        }
        FaultKind::UnsupportedInstruction { .. } => {
            queue.inactive_signal().store(ERROR_ILLEGAL_INSTRUCTION)
        }
        _ => queue.inactive_signal().store(ERROR_MEMORY_VIOLATION),
    }
    queue.halt()
}

/// ROCr learns of a page fault only by asking the driver. At times its thread for events spins on
/// signals instead, which the fault has stopped for good, and the program would hang.
fn abort_unless_noticed(queue: &Queue) {
    const PATIENCE: Duration = Duration::from_secs(10);
    let since = Instant::now();
    while !queue.machine.events.has_told_of_fault.load(SeqCst) && !queue.stopping.load(SeqCst) {
        if since.elapsed() > PATIENCE {
            note(format_args!(
                "ROCr has not noticed the memory fault, so the process ends here"
            ));
            process::abort();
        }
        thread::park_timeout(Duration::from_millis(10));
    }
}
