//! Device memory, pinned host memory and the caller's own. Both platforms have one address space for all.

use std::ffi::{c_uint, c_void};
use std::mem;
use std::ptr::{self, NonNull};

use anyroc_core::{Error, ErrorKind, HostAccess, Memory, Ownership, Region, Result};
use anyroc_support::Registration;

use crate::context::Context;
use crate::sys::{self, Address, Api, Handle, Status, nvidia};

pub struct HipMemory {
    context: Context,
    address: Address,
    origin: Origin,
}

enum Origin {
    Device,
    Host(Handle),
    Registered(Handle, Registration),
    Borrowed,
}

impl HipMemory {
    pub fn on_device(context: Context, size: usize) -> Result<Self> {
        let mut address = 0;
        // SAFETY: it writes one address.
        let status = context.status(|hip| unsafe { (hip.hipMalloc)(&mut address, size) })?;
        check_allocated(context, status, address, size, "device")?;
        Ok(Self::wrap(context, address, Ownership::Owned))
    }

    /// Host memory on which all of a kernel's atomics work. The host and the GPU see each other's
    /// writes only once the stream has been waited for.
    pub fn on_host(context: Context, size: usize) -> Result<Self> {
        if !context.api.is_amd() {
            return Self::pinned(context, size);
        }
        // On fine-grained memory, many AMD cards ignore all atomics but add and the two swaps. AMD maps
        // all host memory, and on HIP 5.2 the flag that asks for that would make it fine-grained.
        Self::with_flags(
            context,
            size,
            sys::HOST_PORTABLE | sys::amd::HOST_NON_COHERENT,
        )
    }

    /// Host memory for copies.
    pub fn pinned(context: Context, size: usize) -> Result<Self> {
        Self::with_flags(context, size, sys::HOST_PORTABLE | sys::HOST_MAPPED)
    }

    fn with_flags(context: Context, size: usize, flags: c_uint) -> Result<Self> {
        let mut host = ptr::null_mut();
        // SAFETY: it writes one pointer.
        let status =
            context.status(|hip| unsafe { (hip.hipHostMalloc)(&mut host, size, flags) })?;
        check_allocated(context, status, host as Address, size, "pinned host")?;
        Self::mapped(context, host, Origin::Host(Handle(host)))
    }

    /// # Safety
    /// The terms of [`Device::register`](anyroc_core::Device::register).
    pub unsafe fn register(
        context: Context,
        start: NonNull<u8>,
        size: usize,
        access: HostAccess,
    ) -> Result<Self> {
        let (api, host) = (context.api, start.as_ptr().cast());
        let mut flags = sys::REGISTER_PORTABLE | sys::REGISTER_MAPPED;
        if access != HostAccess::ReadOnly && api.quirks.registers_only_fine_grained {
            return Err(Error::unsupported(
                "writable loans of host memory through HIP, where most atomics on them would do nothing. \
                 Lend it read-only, or use a host buffer, or the hsa or opencl backend",
            ));
        }
        // Without this flag the CUDA driver refuses pages that are not writable.
        if access == HostAccess::ReadOnly
            && !api.is_amd()
            && api.attribute(api.device(context.ordinal)?, nvidia::REGISTERS_READ_ONLY)? != 0
        {
            flags |= nvidia::REGISTER_READ_ONLY;
        }
        let (registration, _) = Registration::acquire(api, start, size, access, || {
            // SAFETY: the caller keeps the bytes until they are unregistered.
            match context.status(|hip| unsafe { (hip.hipHostRegister)(host, size, flags) })? {
                sys::SUCCESS => Ok(0),
                status => {
                    let action = format!(
                        "lock {size} bytes of host memory, which may be too many, read-only, or locked already"
                    );
                    Err(api.error(status, ErrorKind::Unsupported, &action))
                }
            }
        })?;
        Self::mapped(
            context,
            host,
            Origin::Registered(Handle(host), registration),
        )
    }

    fn mapped(context: Context, host: *mut c_void, origin: Origin) -> Result<Self> {
        let mut memory = Self {
            context,
            address: 0,
            origin,
        };
        // SAFETY: `host` is mapped memory of this library.
        context.call("map host memory", |hip| unsafe {
            (hip.hipHostGetDevicePointer)(&mut memory.address, host, 0)
        })?;
        Ok(memory)
    }

    pub fn wrap(context: Context, address: Address, ownership: Ownership) -> Self {
        let origin = match ownership {
            Ownership::Owned => Origin::Device,
            _ => Origin::Borrowed,
        };
        Self {
            context,
            address,
            origin,
        }
    }
}

/// Treats any failure to allocate as a lack of memory, since some versions report that as an
/// invalid value.
fn check_allocated(
    context: Context,
    status: Status,
    address: Address,
    size: usize,
    kind: &str,
) -> Result<()> {
    if status == sys::SUCCESS && address != 0 {
        return Ok(());
    }
    let action = format!("allocate {size} bytes of {kind} memory");
    Err(match status {
        sys::SUCCESS => Error::new(ErrorKind::OutOfMemory, format!("cannot {action}")),
        _ => context.api.error(status, ErrorKind::OutOfMemory, &action),
    })
}

#[inline]
pub fn address_of(region: Region<'_>) -> Address {
    region.memory.handle() + region.offset as Address
}

/// Whether the library's own fill is right for this range. It needs an aligned address, which a
/// global or imported memory may lack. Early HIP runs far past a range that lies strictly inside
/// an 8-byte word.
pub fn can_fill(api: &Api, address: Address, size: usize, pattern: &[u8]) -> bool {
    let inside_a_word = (size as u64) < address.wrapping_neg() % 8;
    let overruns = inside_a_word && api.quirks.small_fills_overrun;
    address.is_multiple_of(pattern.len() as u64) && !overruns
}

/// A fill's pattern of 1, 2 or 4 bytes as the integer that the library repeats.
pub fn fill_value(pattern: &[u8]) -> u32 {
    let mut bytes = [0; 4];
    bytes[..pattern.len()].copy_from_slice(pattern);
    u32::from_le_bytes(bytes)
}

// SAFETY: the address is fixed until the drop.
unsafe impl Memory for HipMemory {
    fn handle(&self) -> u64 {
        self.address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        match self.origin {
            Origin::Host(host) | Origin::Registered(host, _) => NonNull::new(host.0.cast()),
            Origin::Device | Origin::Borrowed => None,
        }
    }
}

impl Drop for HipMemory {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and the device has finished with it.
        unsafe {
            match mem::replace(&mut self.origin, Origin::Borrowed) {
                Origin::Registered(host, registration) => registration
                    .release(|| self.context.release(|hip| (hip.hipHostUnregister)(host.0))),
                Origin::Device => self.context.release(|hip| (hip.hipFree)(self.address)),
                Origin::Host(host) => self.context.release(|hip| (hip.hipHostFree)(host.0)),
                Origin::Borrowed => {}
            }
        }
    }
}
