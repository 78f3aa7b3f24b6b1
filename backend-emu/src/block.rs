//! Host memory that stands for a range of device addresses.

use std::alloc::{self, Layout};
use std::fmt;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;

use anyroc_core::HostAccess;
use anyroc_emulator::Region;

use crate::checks::Trail;

pub(crate) const HOST_ALIGNMENT: usize = 256;

/// What a block is used for. The message of a fault names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Buffer,
    /// A loaded code object, whose code and constants come before its variables.
    Program {
        read_only: u64,
    },
    Arguments,
    Printing,
    /// The table in which device `malloc` keeps its books.
    HeapTable,
}

/// The device addresses of a block, which may since have been freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) address: u64,
    pub(crate) size: u64,
    pub(crate) purpose: Purpose,
}

impl Span {
    pub(crate) fn end(&self) -> u64 {
        self.address + self.size
    }

    pub(crate) fn contains(&self, address: u64) -> bool {
        (self.address..self.end()).contains(&address)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.purpose {
            Purpose::Buffer => "buffer",
            Purpose::Program { .. } => "program",
            Purpose::Arguments => "argument block",
            Purpose::Printing => "printf buffer",
            Purpose::HeapTable => "heap table",
        };
        write!(
            f,
            "the {what} of {} bytes at {:#x}",
            self.size, self.address
        )
    }
}

/// Bytes that are reached only through raw pointers, since a kernel may write them at any time.
pub(crate) struct Block {
    pub(crate) span: Span,
    host: NonNull<u8>,
    origin: Origin,
    /// Under the checker, the findings that its contents depend on.
    pub(crate) trail: Trail,
    /// Under the checker, how often unfinished work names it.
    pub(crate) users: AtomicUsize,
}

enum Origin {
    Allocated(NonNull<u8>, Layout),
    Lent(HostAccess),
}

// SAFETY: the bytes belong to no thread, and those who use the pointers order their accesses.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// A block of zeros. Returns `None` if the host has too little memory.
    pub(crate) fn new(span: Span) -> Option<Self> {
        // We align the block ourselves, because the allocator leaves zeroed pages untouched only when
        // it is asked for a small alignment.
        let size = usize::try_from(span.size)
            .ok()?
            .checked_add(HOST_ALIGNMENT)?;
        let layout = Layout::array::<u8>(size).ok()?;
        // SAFETY: the size is not zero.
        let allocation = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        let padding = allocation.addr().get().wrapping_neg() % HOST_ALIGNMENT;
        // SAFETY: the allocation is longer than the block by more than the padding.
        let host = unsafe { allocation.add(padding) };
        Some(Self::over(
            span,
            host,
            Origin::Allocated(allocation, layout),
        ))
    }

    /// # Safety
    /// The span's bytes at `host` allow `access` for as long as work uses the block.
    pub(crate) unsafe fn lent(span: Span, host: NonNull<u8>, access: HostAccess) -> Self {
        Self::over(span, host, Origin::Lent(access))
    }

    fn over(span: Span, host: NonNull<u8>, origin: Origin) -> Self {
        Self {
            span,
            host,
            origin,
            trail: Trail::default(),
            users: AtomicUsize::new(0),
        }
    }

    pub(crate) fn host(&self) -> NonNull<u8> {
        self.host
    }

    pub(crate) fn at(&self, offset: usize) -> *mut u8 {
        self.host().as_ptr().wrapping_add(offset)
    }

    /// The part of the block around `address` that is either all writable or all read-only.
    pub(crate) fn region(&self, address: u64) -> Region {
        let Span {
            address: base,
            size,
            purpose,
        } = self.span;
        let read_only = match purpose {
            _ if matches!(self.origin, Origin::Lent(HostAccess::ReadOnly)) => size,
            Purpose::Program { read_only } => read_only,
            Purpose::Arguments => size,
            Purpose::Buffer | Purpose::Printing | Purpose::HeapTable => 0,
        };
        if address - base < read_only {
            Region::new(base, read_only, self.at(0), false)
        } else {
            Region::new(
                base + read_only,
                size - read_only,
                self.at(read_only as usize),
                true,
            )
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Origin::Allocated(allocation, layout) = self.origin {
            // SAFETY: this is the allocation, with its layout.
            unsafe { alloc::dealloc(allocation.as_ptr(), layout) }
        }
    }
}
