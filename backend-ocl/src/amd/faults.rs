//! Learns of the faults that AMD's driver hides.
//!
//! When a kernel traps, or runs an illegal instruction, ROCr stops its queue and tells the driver.
//! Older drivers then abort. ROCm 7 sets a private flag instead, after which every wait on every
//! device gives up early and reports success. No OpenCL call reveals that flag.
//!
//! So we listen to what passes between the driver and ROCr. That costs a launch nothing, and we know
//! of a fault before the driver does, so before any wait can end because of it.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};
use std::{env, mem, ptr};

use anyroc_core::{Error, ErrorKind, Result};
use anyroc_support::lock;

use super::LIBRARY;
use crate::os;

type Status = u32;
type Pointer = *mut c_void;
type OnQueueError = unsafe extern "C" fn(Status, Pointer, Pointer);
type CreateQueue =
    unsafe extern "C" fn(u64, u32, u32, Option<OnQueueError>, Pointer, u32, u32, Pointer) -> Status;
type DescribeStatus = unsafe extern "C" fn(Status, *mut *const c_char) -> Status;

const FIRST_ERROR: Status = 0x1000;
const OUT_OF_RESOURCES: Status = 0x1008;
/// The statuses that only a faulting kernel causes.
const FAULTS: [(Status, &str); 4] = [
    (0x1016, "a kernel trapped, as a failed assert does"),
    (
        41,
        "a kernel used an address outside its group memory, its scratch memory or the address space",
    ),
    (42, "a kernel ran an illegal instruction"),
    (43, "a kernel touched memory outside its buffers"),
];

static CREATE_QUEUE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static DESCRIBE_STATUS: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
/// The driver gives the same function to all its queues.
static DRIVERS_CALLBACK: OnceLock<OnQueueError> = OnceLock::new();
static FIRST_FAULT: OnceLock<Status> = OnceLock::new();
static LAST_WORDS: Mutex<String> = Mutex::new(String::new());

/// Starts listening. If that is impossible the device is refused, unless the driver is set to abort.
pub(crate) fn watch() -> Result<()> {
    const SETTING: &str = "HIP_SKIP_ABORT_ON_GPU_ERROR";
    // SAFETY: each replacement has the signature of ROCr's function, and passes its call on.
    let redirect = |name: &CStr, replacement, original| unsafe {
        os::redirect_import(LIBRARY, name, replacement, original)
    };
    let sees_new_queues = redirect(
        c"hsa_queue_create",
        create_queue as CreateQueue as _,
        &CREATE_QUEUE,
    );
    let sees_old_queues = redirect(
        c"hsa_status_string",
        describe_status as DescribeStatus as _,
        &DESCRIBE_STATUS,
    );
    if sees_new_queues || sees_old_queues || env::var_os(SETTING).is_some_and(|value| value == "0")
    {
        return Ok(());
    }
    let message = format!(
        "this build of AMD's OpenCL could report success for a kernel that has faulted. Use the hip or hsa backend, or set {SETTING}=0 to make a fault abort the process"
    );
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// Fails if a kernel on any of the driver's devices has faulted. Call it after each wait.
pub(crate) fn check() -> Result<()> {
    let Some(&status) = FIRST_FAULT.get() else {
        return Ok(());
    };
    let cause = match FAULTS.iter().find(|(fault, _)| *fault == status) {
        Some((_, cause)) => cause,
        None if status == OUT_OF_RESOURCES => {
            "there is no memory for a kernel's scratch (private) segment"
        }
        None => "ROCr stopped one of its queues",
    };
    let mut message = format!("the device has stopped: {cause} (HSA status {status:#x})");
    let words = lock(&LAST_WORDS);
    if !words.is_empty() {
        message += &format!(". {}", words.trim());
    }
    Err(Error::new(ErrorKind::DeviceLost, message).with_vendor_code(status))
}

/// Keeps what a kernel sent to standard error, since a failed `assert` says there why it will trap.
pub(super) fn note_last_words(text: String) {
    *lock(&LAST_WORDS) = text;
}

unsafe extern "C" fn create_queue(
    agent: u64,
    size: u32,
    kind: u32,
    callback: Option<OnQueueError>,
    data: Pointer,
    private_bytes: u32,
    group_bytes: u32,
    queue: Pointer,
) -> Status {
    let callback = callback.map(|callback| {
        let is_usual = ptr::fn_addr_eq(*DRIVERS_CALLBACK.get_or_init(|| callback), callback);
        if is_usual { on_queue_error } else { callback }
    });
    // SAFETY: this is ROCr's function, with the driver's arguments.
    unsafe {
        let create = mem::transmute::<Pointer, CreateQueue>(CREATE_QUEUE.load(SeqCst));
        create(
            agent,
            size,
            kind,
            callback,
            data,
            private_bytes,
            group_bytes,
            queue,
        )
    }
}

unsafe extern "C" fn on_queue_error(status: Status, queue: Pointer, data: Pointer) {
    if status >= FIRST_ERROR || is_fault(status) {
        FIRST_FAULT.get_or_init(|| status);
    }
    if let Some(callback) = DRIVERS_CALLBACK.get() {
        // SAFETY: these are the arguments that ROCr would have given it.
        unsafe { callback(status, queue, data) };
    }
}

/// The driver reuses queues, also those that the application made before we listened. Their faults
/// show here, when the driver asks for the text of its message.
unsafe extern "C" fn describe_status(status: Status, text: *mut *const c_char) -> Status {
    if is_fault(status) {
        FIRST_FAULT.get_or_init(|| status);
    }
    // SAFETY: this is ROCr's function, with the driver's arguments.
    unsafe { mem::transmute::<Pointer, DescribeStatus>(DESCRIBE_STATUS.load(SeqCst))(status, text) }
}

fn is_fault(status: Status) -> bool {
    FAULTS.iter().any(|(fault, _)| *fault == status)
}
