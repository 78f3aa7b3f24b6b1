//! Makes a device current around each call. The current device (on AMD) or context (on NVIDIA)
//! belongs to the thread, and other code relies on it, so it is put back afterwards.

use std::ffi::c_int;

use anyroc_core::Result;

use crate::sys::{Api, Handle, Platform, Status, Table, amd, nvidia};
use crate::thread_end::on_live_thread;

const ACTION: &str = "make the device current";

/// One device of a started library. It owns nothing.
#[derive(Clone, Copy)]
pub struct Context {
    pub api: &'static Api,
    pub ordinal: c_int,
    /// The primary context on NVIDIA; null on AMD.
    pub primary: Handle,
    /// Whether there is no other device, in which case HIP's current device is always the right
    /// one.
    is_only_device: bool,
}

/// Restores the thread's previous device or context when it is dropped.
enum Current {
    Unchanged,
    Amd(&'static amd::Table, c_int),
    Nvidia(&'static nvidia::Table),
}

impl Context {
    pub fn new(api: &'static Api, ordinal: c_int, device_count: c_int) -> Result<Self> {
        let mut primary = Handle::NULL;
        if let Platform::Nvidia(cuda) = &api.platform {
            // SAFETY: it writes one handle.
            let status =
                unsafe { (cuda.cuDevicePrimaryCtxRetain)(&mut primary, api.device(ordinal)?) };
            api.check(status, "open the device")?;
        }
        Ok(Self {
            api,
            ordinal,
            primary,
            is_only_device: device_count == 1,
        })
    }

    /// Makes this device current until the result is dropped.
    #[inline]
    fn enter(&self) -> Result<Current> {
        let api = self.api;
        match &api.platform {
            Platform::Amd(..) if self.is_only_device => Ok(Current::Unchanged),
            // SAFETY: the calls take integers, and this device exists.
            Platform::Amd(hip, _) => unsafe {
                let mut previous = 0;
                api.check((hip.hipGetDevice)(&mut previous), ACTION)?;
                if previous == self.ordinal {
                    return Ok(Current::Unchanged);
                }
                api.check((hip.hipSetDevice)(self.ordinal), ACTION)?;
                Ok(Current::Amd(hip, previous))
            },
            // SAFETY: the primary context is never released.
            Platform::Nvidia(cuda) => unsafe {
                let mut previous = Handle::NULL;
                api.check((cuda.cuCtxGetCurrent)(&mut previous), ACTION)?;
                if previous == self.primary {
                    return Ok(Current::Unchanged);
                }
                // The CUDA runtime also gives device 0's context to a thread that has none, so this
                // one can stay current.
                if previous == Handle::NULL && self.ordinal == 0 {
                    api.check((cuda.cuCtxSetCurrent)(self.primary), ACTION)?;
                    return Ok(Current::Unchanged);
                }
                api.check((cuda.cuCtxPushCurrent)(self.primary), ACTION)?;
                Ok(Current::Nvidia(cuda))
            },
        }
    }

    /// Does `work` with this device current. It may only call the library, since it is moved to
    /// another thread if this one is ending.
    #[inline]
    pub fn with<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let entered = || {
            let _current = self.enter()?;
            work()
        };
        if !self.api.is_amd() {
            return entered();
        }
        // SAFETY: the library takes its handles on any thread, once the device is current there.
        unsafe { on_live_thread(entered) }
    }

    /// Makes one call with this device current, and returns its status.
    #[inline]
    pub fn status(&self, call: impl FnOnce(&Table) -> Status) -> Result<Status> {
        self.with(|| Ok(call(&self.api.table)))
    }

    /// Makes one call with this device current. `action` completes "cannot ...".
    #[inline]
    pub fn call(&self, action: &str, call: impl FnOnce(&Table) -> Status) -> Result<()> {
        self.api.check(self.status(call)?, action)
    }

    /// Makes a call that releases something, and ignores its status. Such a call fails only once
    /// the device or the library is gone, and then the object is gone too.
    pub fn release(&self, call: impl FnOnce(&Table) -> Status) {
        let _ = self.status(call);
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this undoes what `enter` did, on the same thread.
        unsafe {
            match *self {
                Self::Unchanged => {}
                Self::Amd(hip, previous) => _ = (hip.hipSetDevice)(previous),
                Self::Nvidia(cuda) => _ = (cuda.cuCtxPopCurrent)(&mut { Handle::NULL }),
            }
        }
    }
}
