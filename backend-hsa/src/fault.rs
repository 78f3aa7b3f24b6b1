//! Receives ROCr's reports of a fault, on ROCr's own thread.

use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;

use anyroc_support::library;

use crate::gpu::{self, Gpu};
use crate::sys;

/// HIP and AMD's OpenCL, which run their own queues on ROCr.
const OTHER_RUNTIMES: [&str; 2] = ["libamdhip64", "libamdocl"];

fn find_gpu(agent: sys::Agent) -> Option<&'static Gpu> {
    gpu::started().iter().find(|gpu| gpu.agent.handle == agent)
}

/// ROCr calls this when it has stopped a queue.
pub extern "C" fn on_queue_error(status: sys::Status, queue: *mut sys::Queue, agent: *mut c_void) {
    let Some(gpu) = find_gpu(agent.addr() as u64) else {
        return;
    };
    let cause = match status {
        sys::ERROR_EXCEPTION => "it trapped, as a failed assert does",
        sys::ERROR_OUT_OF_RESOURCES => "there is no memory for its scratch (private) segment",
        _ => "its queue was stopped",
    };
    gpu.health.lose(
        gpu.api,
        Some(queue.addr() as u64),
        &format!("{cause} ({})", gpu.api.describe(status)),
        status,
    );
}

/// Handles ROCr's report of a memory fault or a reset. ROCr aborts unless some handler accepts the
/// fault. A fault stops all of the process's queues on that GPU, so this accepts it only if they
/// are all ours, since another runtime would wait for ever. A runtime that can recover, as HIP 7
/// can, accepts the fault with a handler of its own.
///
/// # Safety
/// `event` is valid.
pub unsafe extern "C" fn on_system_event(
    event: *const sys::SystemEvent,
    _: *mut c_void,
) -> sys::Status {
    // SAFETY: every event has a kind, and these two go on with an agent. Only a fault has the rest.
    let (agent, what) = unsafe {
        match (*event).kind {
            sys::EVENT_MEMORY_FAULT => (
                (*event).agent,
                describe_memory_fault((*event).address, (*event).reasons),
            ),
            sys::EVENT_HARDWARE_EXCEPTION => (
                (*event).agent,
                "it was reset after a hang or an ECC error".into(),
            ),
            _ => return sys::ERROR,
        }
    };
    let Some(gpu) = find_gpu(agent) else {
        return sys::ERROR;
    };
    let in_use = gpu.users.load(SeqCst) > 0 || gpu.health.is_lost();
    gpu.health
        .lose(gpu.api, None, &what, sys::ERROR_MEMORY_FAULT);
    if in_use && !library::is_mapped(&OTHER_RUNTIMES) {
        sys::SUCCESS
    } else {
        sys::ERROR
    }
}

fn describe_memory_fault(address: u64, reasons: u32) -> String {
    const REASONS: [(u32, &str); 7] = [
        (1, ", which is not mapped"),
        (1 << 1, ", which is read-only"),
        (1 << 2, ", which is not executable"),
        (1 << 3, ", which only the host may use"),
        (1 << 4 | 1 << 6, ", with an ECC error"),
        (1 << 5, " (the address is not exact)"),
        (1 << 31, ", in a hang"),
    ];
    let reasons: String = REASONS
        .iter()
        .filter(|(bits, _)| reasons & bits != 0)
        .map(|&(_, text)| text)
        .collect();
    format!("a memory fault at the page {address:#x}{reasons}")
}
