//! Turns ROCr's reports of a fault into the error that all later calls return.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, OnceLock};

use anyroc_core::{Error, ErrorKind, Result};

use crate::gpu::{self, Gpu};
use crate::hardware_queue::QueueView;
use crate::{lock, sys};

/// Whether a GPU is lost, and what it takes to say why.
#[derive(Default)]
pub struct Health {
    loss: OnceLock<Error>,
    queues: Mutex<Vec<QueueView>>,
    /// Names, by the code address that packets hold.
    kernels: Mutex<BTreeMap<u64, Box<str>>>,
    last_words: Mutex<Option<String>>,
}

impl Health {
    #[inline]
    pub fn is_lost(&self) -> bool {
        self.loss.get().is_some()
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        self.loss
            .get()
            .map_or(Ok(()), |loss| Err(self.explain(loss)))
    }

    #[cold]
    fn explain(&self, loss: &Error) -> Error {
        match lock(&self.last_words).as_deref() {
            Some(text) => loss.clone().with_log(text),
            None => loss.clone(),
        }
    }

    /// Keeps what a kernel wrote to standard error, as a failed `assert` does just before it traps.
    pub fn note_last_words(&self, text: String) {
        *lock(&self.last_words) = Some(text);
    }

    pub fn watch(&self, queue: QueueView) {
        lock(&self.queues).push(queue);
    }

    pub fn forget(&self, queue: QueueView) {
        lock(&self.queues).retain(|other| other.address != queue.address);
    }

    pub fn register_kernel(&self, code_address: u64, name: &str) {
        lock(&self.kernels).insert(code_address, name.into());
    }

    pub fn unregister_kernels(&self, code_addresses: &BTreeSet<u64>) {
        let mut kernels = lock(&self.kernels);
        for address in code_addresses {
            kernels.remove(address);
        }
    }
}

/// The kernels that may be running on `queue`, or on any. The read index passes a packet at some
/// time between its start and its end, so the packets on both sides of it count.
fn suspects(gpu: &Gpu, queue: Option<u64>) -> Vec<String> {
    let (queues, kernels) = (lock(&gpu.health.queues), lock(&gpu.health.kernels));
    let mut names = Vec::new();
    for view in queues
        .iter()
        .filter(|view| queue.is_none_or(|address| address == view.address))
    {
        let read = view.read_index(gpu.api);
        for index in read.saturating_sub(1)..view.write_index(gpu.api).min(read + 1) {
            let name = kernels
                .get(&view.ring.peek(index).kernel_object())
                .map(|name| format!("{name:?}"));
            names.extend(name.filter(|name| !names.contains(name)));
        }
    }
    names
}

fn lose(gpu: &Gpu, queue: Option<u64>, what: &str, status: sys::Status) {
    let place = match suspects(gpu, queue).join(" or ") {
        names if names.is_empty() => names,
        names => format!(" in kernel {names}"),
    };
    let message = format!("the GPU faulted{place}: {what}. This process cannot use that GPU again");
    let _ = gpu
        .health
        .loss
        .set(Error::new(ErrorKind::DeviceLost, message).with_vendor_code(status));
}

fn find_gpu(agent: sys::Agent) -> Option<&'static Gpu> {
    gpu::started().iter().find(|gpu| gpu.agent.handle == agent)
}

/// ROCr calls this on its own thread when it has stopped a queue.
pub extern "C" fn on_queue_error(status: sys::Status, queue: *mut sys::Queue, agent: *mut c_void) {
    let Some(gpu) = find_gpu(agent.addr() as u64) else {
        return;
    };
    let cause = match status {
        sys::ERROR_EXCEPTION => "it trapped, as a failed assert does",
        sys::ERROR_OUT_OF_RESOURCES => "there is no memory for its scratch (private) segment",
        _ => "its queue was stopped",
    };
    lose(
        gpu,
        Some(queue.addr() as u64),
        &format!("{cause} ({})", gpu.api.describe(status)),
        status,
    );
}

/// Unless a handler accepts a fault, ROCr aborts. One on a GPU that we do not have open is declined,
/// since its owner would otherwise wait for ever.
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
    let ours = gpu.users.load(SeqCst) > 0 || gpu.health.is_lost();
    lose(gpu, None, &what, sys::ERROR_MEMORY_FAULT);
    if ours { sys::SUCCESS } else { sys::ERROR }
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
