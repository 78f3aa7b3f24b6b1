//! What the whole process shares of one GPU. ROCr is never shut down, so it lives for good.

use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, OnceLock};

use anyroc_core::library::{Library, explain_no_amd_device};
use anyroc_core::{Error, ErrorKind, Result, Settings};

use crate::agent::{self, Agent};
use crate::fault::{self, Health};
use crate::signal::SignalPool;
use crate::status::call;
use crate::sys::{self, Api};
use crate::transfer::Engines;

pub struct Gpu {
    pub api: &'static Api,
    pub agent: Agent,
    /// The rate of ROCr's clock, in which it takes time limits and gives timestamps.
    pub ticks_per_second: u64,
    /// Devices that are open on it.
    pub users: AtomicUsize,
    pub health: Health,
    pub signals: SignalPool,
    pub engines: Engines,
}

static GPUS: OnceLock<Vec<Gpu>> = OnceLock::new();

/// The GPUs, once [`start`] has succeeded.
pub fn started() -> &'static [Gpu] {
    GPUS.get().map_or(&[], Vec::as_slice)
}

/// Starts ROCr if this is the first call, and lists one or more GPUs.
pub fn start(settings: &Settings) -> Result<&'static [Gpu]> {
    static STARTING: Mutex<()> = Mutex::new(());
    let library = Library::load(&sys::LIBRARY, settings)?;
    // SAFETY: the table follows ROCr's headers.
    let api = unsafe { Api::load(&library) }?;
    let _alone = crate::lock(&STARTING);
    match started().first() {
        None => initialize(api)?,
        Some(gpu) if std::ptr::fn_addr_eq(gpu.api.hsa_init, api.hsa_init) => {}
        Some(_) => {
            let message = format!(
                "cannot use {:?}: this process already runs another ROCr",
                library.path()
            );
            return Err(Error::new(ErrorKind::LibraryConflict, message));
        }
    }
    Ok(started())
}

fn initialize(api: Api) -> Result<()> {
    // SAFETY: it has no preconditions, and counts its calls.
    unsafe { call!(api, hsa_init()) }.map_err(|error| match error.kind() {
        ErrorKind::OutOfMemory => {
            explain_no_amd_device("ROCr").with_vendor_code(sys::ERROR_OUT_OF_RESOURCES)
        }
        _ => error,
    })?;
    let agents = agent::gpus(&api)?;
    if agents.is_empty() {
        return Err(explain_no_amd_device("ROCr"));
    }
    let ticks_per_second = api.system_info(sys::SYSTEM_TIMESTAMP_FREQUENCY)?.max(1);
    // SAFETY: the callback has ROCr's signature and ignores its data.
    unsafe {
        call!(
            api,
            hsa_amd_register_system_event_handler(fault::on_system_event, std::ptr::null_mut())
        )
    }?;
    let api = &*Box::leak(Box::new(api));
    let gpu = |agent| Gpu {
        api,
        agent,
        ticks_per_second,
        users: AtomicUsize::new(0),
        health: Health::default(),
        signals: SignalPool::default(),
        engines: Engines::default(),
    };
    GPUS.get_or_init(|| agents.into_iter().map(gpu).collect());
    Ok(())
}
