//! Memory as one GPU sees it. Every access is checked against the page table.

use std::collections::BTreeSet;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

use anyroc_emulator::{AddressSpace, Region};

use crate::memory::{Memory, Table};
use crate::report::violation;

/// Accesses memory for the command processor. If an address is not mapped, `what` names the object
/// in the report.
#[derive(Clone, Copy)]
pub struct View {
    pub memory: &'static Memory,
    pub gpu: usize,
}

impl View {
    /// The host pointer for `address`, and how many of `len` bytes follow it in one allocation.
    fn locate(
        self,
        table: &Table,
        address: u64,
        len: u64,
        write: bool,
        what: &str,
    ) -> (*mut u8, u64) {
        let gpu = self.gpu;
        let Some(allocation) = table.find(gpu, address) else {
            violation!("stray address: {what} at {address:#x} is not mapped on GPU {gpu}");
        };
        if write && !allocation.writable {
            violation!("stray address: {what} at {address:#x} is read-only");
        }
        let offset = address - allocation.address;
        (
            (allocation.host as u64 + offset) as *mut u8,
            len.min(allocation.size - offset),
        )
    }

    /// Calls `visit` with the offset, pointer and length of each contiguous piece of a range.
    fn pieces(
        self,
        address: u64,
        len: usize,
        write: bool,
        what: &str,
        mut visit: impl FnMut(usize, *mut u8, usize),
    ) {
        let table = self.memory.table();
        let mut done = 0;
        while done < len {
            let (host, count) = self.locate(
                &table,
                address + done as u64,
                (len - done) as u64,
                write,
                what,
            );
            visit(done, host, count as usize);
            done += count as usize;
        }
    }

    pub fn read_into(self, address: u64, bytes: &mut [u8], what: &str) {
        self.pieces(address, bytes.len(), false, what, |done, host, count| {
            // SAFETY: the piece is mapped, and `bytes` has room for it.
            unsafe { ptr::copy_nonoverlapping(host, bytes[done..].as_mut_ptr(), count) }
        });
    }

    pub fn read<const N: usize>(self, address: u64, what: &str) -> [u8; N] {
        let mut bytes = [0; N];
        self.read_into(address, &mut bytes, what);
        bytes
    }

    pub fn write(self, address: u64, bytes: &[u8], what: &str) {
        self.pieces(address, bytes.len(), true, what, |done, host, count| {
            // SAFETY: the piece is mapped and writable, and `bytes` holds that many.
            unsafe { ptr::copy_nonoverlapping(bytes[done..].as_ptr(), host, count) }
        });
    }

    /// Calls `access` with the atomic integer `A` at `address`.
    pub fn atomic<A: Atomic, T>(
        self,
        address: u64,
        write: bool,
        what: &str,
        access: impl FnOnce(&A) -> T,
    ) -> T {
        let size = size_of::<A>() as u64;
        if !address.is_multiple_of(size) {
            violation!("stray address: {what} at {address:#x} is not aligned to {size} bytes");
        }
        let table = self.memory.table();
        let (host, _) = self.locate(&table, address, size, write, what);
        // SAFETY: allocations are whole pages, so an aligned integer lies inside one, which stays
        // mapped while `table` is held.
        access(unsafe { &*host.cast() })
    }

    pub fn load_u32(self, address: u64, what: &str) -> u32 {
        self.atomic(address, false, what, |value: &AtomicU32| value.load(SeqCst))
    }

    pub fn load_u64(self, address: u64, what: &str) -> u64 {
        self.atomic(address, false, what, |value: &AtomicU64| value.load(SeqCst))
    }

    pub fn store_u64(self, address: u64, new: u64, what: &str) {
        self.atomic(address, true, what, |value: &AtomicU64| {
            value.store(new, SeqCst)
        });
    }
}

/// An atomic integer, which any bytes may be read as.
pub trait Atomic {}
impl Atomic for AtomicU16 {}
impl Atomic for AtomicU32 {}
impl Atomic for AtomicU64 {}

/// Accesses memory for a kernel. Unmapping anything that it has touched is a violation until this
/// is dropped.
pub struct KernelView {
    view: View,
    touched: Mutex<BTreeSet<u64>>,
}

impl KernelView {
    pub fn new(view: View) -> Self {
        Self {
            view,
            touched: Mutex::default(),
        }
    }
}

// SAFETY: an allocation that was handed out counts this kernel, and to free it then ends the
// process before anything is unmapped.
unsafe impl AddressSpace for KernelView {
    fn region(&self, address: u64) -> Option<Region> {
        let table = self.view.memory.table();
        let allocation = table.find(self.view.gpu, address)?;
        if self.touched.lock().unwrap().insert(allocation.address) {
            allocation.kernels.fetch_add(1, SeqCst);
        }
        Some(
            Region::new(
                allocation.address,
                allocation.size,
                allocation.host as _,
                allocation.writable,
            )
            .with_atomics(allocation.atomics),
        )
    }
}

impl Drop for KernelView {
    fn drop(&mut self) {
        let table = self.view.memory.table();
        for &address in self.touched.get_mut().unwrap().iter() {
            let gpu = self.view.gpu;
            match table.find(gpu, address) {
                Some(allocation) => allocation.kernels.fetch_sub(1, SeqCst),
                None => violation!(
                    "memory at {address:#x} was unmapped from GPU {gpu} while a running kernel was using it"
                ),
            };
        }
    }
}
