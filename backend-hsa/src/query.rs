//! ROCr's queries and iterations as plain functions. Every handle is one that ROCr gave out.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use anyroc_core::Result;

use crate::status::call;
use crate::sys::{self, Api, Attribute, Status};

/// Declares `fn $name(handle, attribute) -> Result<T>`.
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
