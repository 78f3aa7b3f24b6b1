//! ROCr's status codes as results, and its queries as plain functions.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;

use anyroc_core::{Error, ErrorKind, Result};

use crate::sys::{self, Api, Attribute, Status};

/// Calls a function of the table, and names it in the error. It is as unsafe as that function.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $api.check(stringify!($function), ($api.$function)($($argument),*))
    };
}
pub(crate) use call;

/// Declares `fn $name(handle, attribute) -> Result<T>`, for handles that ROCr gave out.
macro_rules! queries {
    ($($name:ident($($handle:ident)?) = $function:ident;)*) => {
        $(pub fn $name<T>(&self, $($handle: u64,)? attribute: Attribute<T>) -> Result<T> {
            let mut value = MaybeUninit::<T>::zeroed();
            // SAFETY: the attribute's type is the one that ROCr writes, and consists of integers.
            unsafe {
                call!(self, $function($($handle,)? attribute.0, value.as_mut_ptr().cast()))?;
                Ok(value.assume_init())
            }
        })*
    };
}

impl Api {
    #[inline]
    pub fn check(&self, function: &str, status: Status) -> Result<()> {
        if status == sys::SUCCESS {
            Ok(())
        } else {
            Err(self.error(function, status))
        }
    }

    #[cold]
    fn error(&self, function: &str, status: Status) -> Error {
        let kind = match status {
            sys::ERROR_OUT_OF_RESOURCES | sys::ERROR_INVALID_ALLOCATION => ErrorKind::OutOfMemory,
            sys::ERROR_INVALID_CODE_OBJECT | sys::ERROR_VARIABLE_UNDEFINED => {
                ErrorKind::InvalidBinary
            }
            sys::ERROR_INCOMPATIBLE_ARGUMENTS
            | sys::ERROR_INVALID_ISA
            | sys::ERROR_INVALID_ISA_NAME => ErrorKind::NoCodeForDevice,
            _ => ErrorKind::Vendor,
        };
        Error::new(
            kind,
            format!("{function} failed: {}", self.describe(status)),
        )
        .with_vendor_code(status)
    }

    /// ROCr's words for a status.
    pub fn describe(&self, status: Status) -> String {
        let mut text = std::ptr::null();
        // SAFETY: on success ROCr points `text` at a static C string.
        unsafe {
            if (self.hsa_status_string)(status, &mut text) != sys::SUCCESS || text.is_null() {
                return format!("status {status:#x}");
            }
            CStr::from_ptr(text)
                .to_string_lossy()
                .trim_end_matches('.')
                .to_owned()
        }
    }

    queries! {
        system_info() = hsa_system_get_info;
        agent_info(agent) = hsa_agent_get_info;
        isa_info(isa) = hsa_isa_get_info_alt;
        pool_info(pool) = hsa_amd_memory_pool_get_info;
        symbol_info(symbol) = hsa_executable_symbol_get_info;
    }

    pub fn agents(&self) -> Result<Vec<sys::Agent>> {
        // SAFETY: `collect` supplies the data that `push` expects.
        collect(|data| unsafe { call!(self, hsa_iterate_agents(push, data)) })
    }

    pub fn isas(&self, agent: sys::Agent) -> Result<Vec<u64>> {
        // SAFETY: as above.
        collect(|data| unsafe { call!(self, hsa_agent_iterate_isas(agent, push, data)) })
    }

    pub fn pools(&self, agent: sys::Agent) -> Result<Vec<sys::Pool>> {
        // SAFETY: as above.
        collect(|data| unsafe {
            call!(self, hsa_amd_agent_iterate_memory_pools(agent, push, data))
        })
    }

    /// The hops from `agent` to the memory of `pool`.
    pub fn links(&self, agent: sys::Agent, pool: sys::Pool) -> Result<Vec<sys::Link>> {
        let mut hops = 0u32;
        // SAFETY: ROCr writes one `u32`, and then a link for each hop.
        unsafe {
            call!(
                self,
                hsa_amd_agent_memory_pool_get_info(
                    agent,
                    pool,
                    sys::LINK_HOPS,
                    (&raw mut hops).cast()
                )
            )?;
            let mut links = vec![sys::Link::default(); hops as usize];
            if hops > 0 {
                call!(
                    self,
                    hsa_amd_agent_memory_pool_get_info(
                        agent,
                        pool,
                        sys::LINK_INFO,
                        links.as_mut_ptr().cast()
                    )
                )?;
            }
            Ok(links)
        }
    }
}

fn collect(iterate: impl FnOnce(*mut c_void) -> Result<()>) -> Result<Vec<u64>> {
    let mut handles = Vec::new();
    iterate((&raw mut handles).cast())?;
    Ok(handles)
}

/// # Safety
/// `handles` is the pointer that [`collect`] passes.
unsafe extern "C" fn push(handle: u64, handles: *mut c_void) -> Status {
    // SAFETY: the caller's terms.
    unsafe { (*handles.cast::<Vec<u64>>()).push(handle) };
    sys::SUCCESS
}
