//! Memory whose device address we know without asking a kernel.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::{fs, mem};

use anyroc_core::{Error, ErrorKind, Result};
use opencl3::memory::{CL_MEM_READ_WRITE, CL_MEM_SVM_FINE_GRAIN_BUFFER};

use super::LIBRARY;
use crate::context::Context;
use crate::os;
use crate::sys::table;

/// A block of OpenCL's shared virtual memory, freed on drop.
pub(super) struct SharedMemory {
    context: &'static Context,
    pub(super) start: NonNull<u8>,
}

// SAFETY: the block belongs to no thread, and this type never touches its bytes.
unsafe impl Send for SharedMemory {}
// SAFETY: as above.
unsafe impl Sync for SharedMemory {}

impl SharedMemory {
    /// Host memory on which a kernel's atomics work. The host sees their results when it has ended.
    pub(super) fn on_host(context: &'static Context, size: usize) -> Result<Self> {
        Self::new(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, size)
    }

    pub(super) fn on_device(context: &'static Context, size: usize) -> Result<Self> {
        Self::new(context, 0, size)
    }

    fn new(context: &'static Context, flags: u64, size: usize) -> Result<Self> {
        let flags = CL_MEM_READ_WRITE | flags;
        // SAFETY: the context is live, and an alignment of 0 is the default.
        let start =
            unsafe { table() }.and_then(|cl| cl.clSVMAlloc(context.handle(), flags, size, 0));
        let start = start
            .and_then(NonNull::new)
            .ok_or_else(|| no_memory(size))?;
        Ok(Self {
            context,
            start: start.cast(),
        })
    }

    pub(super) fn address(&self) -> u64 {
        self.start.addr().get() as u64
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: the block is ours, and no kernel uses it any more.
        if let Some(cl) = unsafe { table() } {
            cl.clSVMFree(self.context.handle(), self.start.as_ptr().cast());
        }
    }
}

/// Zeroed host memory that the host and a running kernel share, and its device address. It is never
/// freed. AMD's OpenCL offers no such memory, so it comes from the ROCr on which the driver runs.
pub(super) fn leak_coherent(size: usize) -> Result<(NonNull<u8>, u64)> {
    type Lock = unsafe extern "C" fn(*mut u8, usize, *const u64, i32, *mut *mut c_void) -> u32;
    #[derive(Clone)]
    #[repr(C, align(4096))]
    struct Page([u8; 4096]);

    let lock = os::find_symbol(LIBRARY, c"hsa_amd_memory_lock").ok_or_else(|| {
        Error::unsupported("HIP's printf, assert and malloc through OpenCL. Use the hip backend")
    })?;
    let mut pages = vec![Page([0; 4096]); size.div_ceil(size_of::<Page>())];
    let mut address = ptr::null_mut();
    // SAFETY: this is ROCr's signature, the pages have that size, and no list means every GPU.
    let status = unsafe {
        let lock = mem::transmute::<NonNull<c_void>, Lock>(lock);
        lock(
            pages.as_mut_ptr().cast(),
            size,
            ptr::null(),
            0,
            &mut address,
        )
    };
    if status != 0 {
        return Err(no_memory(size).with_vendor_code(status));
    }
    Ok((NonNull::from(pages.leak()).cast(), address.addr() as u64))
}

/// Whether the kernel driver says that the GPU's atomics do not reach coherent host memory.
pub(super) fn lacks_host_atomics(context: &Context) -> bool {
    // A container may hide some nodes, so a missing one does not end the list.
    const MOST_NODES: u32 = 256;
    const NO_64_BIT_ATOMICS: u32 = 1 << 3;
    let property = |node: u32, file: &str, name: &str| {
        let path = format!("/sys/devices/virtual/kfd/kfd/topology/nodes/{node}/{file}");
        let text = fs::read_to_string(path).ok()?;
        let value = |line: &str| {
            line.strip_prefix(name)?
                .strip_prefix(' ')?
                .parse::<u32>()
                .ok()
        };
        text.lines().find_map(value)
    };
    let is_this_gpu = |location: u32| {
        let bus_and_slot = format!(":{:02x}:{:02x}.", location >> 8, location >> 3 & 0x1f);
        let address = context.info.pci_address.as_ref();
        address.is_some_and(|address| address.contains(&bus_and_slot))
    };
    // A GPU's first link is the one to its CPU.
    let nodes = (0..MOST_NODES)
        .filter_map(|node| Some((node, property(node, "io_links/0/properties", "flags")?)));
    nodes
        .filter(|(_, flags)| flags & NO_64_BIT_ATOMICS != 0)
        .any(|(node, _)| property(node, "properties", "location_id").is_some_and(is_this_gpu))
}

fn no_memory(size: usize) -> Error {
    let message = format!("cannot allocate {size} bytes for a kernel's printf, assert or malloc");
    Error::new(ErrorKind::OutOfMemory, message)
}
