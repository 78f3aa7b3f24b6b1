//! Allocations, and the page table that leads to them.
//!
//! One sparse file stands for all device nodes and holds all memory that the driver hands out.
//! ROCm picks each device address and maps the file there, often without access; the device goes
//! through a second mapping of its own.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{RwLock, RwLockReadGuard};
use std::{io, ptr};

use anyroc_emulator::Atomics;

use crate::errno::Errno;
use crate::report::violation;
use crate::settings::{MAX_GPUS, Settings};

const FLAG_VRAM: u32 = 1;
const FLAG_USER_POINTER: u32 = 4;
const FLAG_FINE_GRAINED: u32 = 1 << 26;
const FLAG_EXECUTABLE: u32 = 1 << 30;
const FLAG_WRITABLE: u32 = 1 << 31;

pub const PAGE: u64 = 4096;
pub const ADDRESS_LIMIT: u64 = 1 << 47;
pub const DOORBELLS: u32 = 1024;
const FIRST_ALLOCATION_OFFSET: u64 = 1 << 40;
const FILE_SIZE: u64 = 1 << 60;

/// Where a GPU's doorbells lie in the file. ROCm 5.2 needs the low 32 bits to be zero.
pub fn doorbell_offset(gpu: usize) -> u64 {
    (gpu as u64 + 1) << 32
}

pub struct Request {
    pub address: u64,
    pub size: u64,
    /// For pinned memory: where the host has it.
    pub host_address: u64,
    pub gpu: usize,
    pub flags: u32,
}

pub struct Allocation {
    pub address: u64,
    pub size: u64,
    /// Where the device's threads reach it.
    pub host: usize,
    pub writable: bool,
    pub executable: bool,
    /// The atomics of a kernel that take effect on it.
    pub atomics: Atomics,
    /// The GPU whose memory it uses up, unless it is the host's.
    pub device: Option<usize>,
    /// Running kernels that have touched it.
    pub kernels: AtomicUsize,
    pub holds_code: AtomicBool,
    /// Its place in the file, unless it is pinned memory.
    offset: Option<u64>,
    mapped: [bool; MAX_GPUS],
}

impl Allocation {
    pub fn held_code(&self) -> bool {
        self.holds_code.load(SeqCst)
    }

    fn require_unused(&self) {
        if self.kernels.load(SeqCst) > 0 {
            let Self { size, address, .. } = self;
            violation!(
                "{size} bytes at {address:#x} were unmapped while a running kernel was using them"
            );
        }
    }
}

#[derive(Default)]
pub struct Table {
    allocations: HashMap<u64, Allocation>,
    handles_by_address: BTreeMap<u64, u64>,
    /// Bytes of the file that were ever handed out.
    extent: u64,
    device_bytes: [u64; MAX_GPUS],
    requests: u64,
    failing: Range<u64>,
    pub injected_failures: u64,
}

impl Table {
    /// The allocation that holds `address`, if it is mapped on `gpu`.
    pub fn find(&self, gpu: usize, address: u64) -> Option<&Allocation> {
        self.holding(address).filter(|found| found.mapped[gpu])
    }

    pub fn holding(&self, address: u64) -> Option<&Allocation> {
        let (_, handle) = self.handles_by_address.range(..=address).next_back()?;
        Some(&self.allocations[handle]).filter(|found| address - found.address < found.size)
    }

    pub fn live(&self) -> impl Iterator<Item = &Allocation> {
        self.allocations.values()
    }
}

pub struct Memory {
    file: File,
    identity: (u64, u64),
    capacity: u64,
    /// The atomics that reach fine-grained host memory. The GPU does all others in its own cache.
    link_atomics: Atomics,
    doorbells: Vec<&'static [AtomicU64]>,
    table: RwLock<Table>,
}

impl Memory {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        // SAFETY: the name is a C string, and a new descriptor has no other owner.
        let file = unsafe {
            match libc::memfd_create(c"anyroc-sim".as_ptr(), libc::MFD_CLOEXEC) {
                -1 => return Err(io::Error::last_os_error()),
                descriptor => File::from_raw_fd(descriptor),
            }
        };
        file.set_len(FILE_SIZE)?;
        let doorbells = (0..settings.gpus).map(|gpu| {
            let page = map(&file, doorbell_offset(gpu), u64::from(DOORBELLS) * 8)?;
            // SAFETY: the mapping is that long, aligned, and never removed.
            Ok(unsafe { std::slice::from_raw_parts(page as *const AtomicU64, DOORBELLS as usize) })
        });
        let metadata = file.metadata()?;
        Ok(Self {
            doorbells: doorbells.collect::<io::Result<_>>()?,
            identity: (metadata.dev(), metadata.ino()),
            file,
            capacity: settings.card.memory,
            link_atomics: if settings.pcie_atomics {
                Atomics::Pcie
            } else {
                Atomics::None
            },
            table: RwLock::new(Table {
                failing: settings.failing_allocations.clone(),
                ..Table::default()
            }),
        })
    }

    /// A path that opens the file.
    pub fn path(&self) -> String {
        format!("/proc/self/fd/{}", self.file.as_raw_fd())
    }

    pub fn is_behind(&self, descriptor: RawFd) -> bool {
        let mut status = MaybeUninit::<libc::stat>::uninit();
        // SAFETY: `fstat` fills `status` when it succeeds.
        let status = unsafe {
            (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init())
        };
        status.is_some_and(|status| (status.st_dev, status.st_ino) == self.identity)
    }

    pub fn doorbell(&self, gpu: usize, queue: u32) -> &'static AtomicU64 {
        &self.doorbells[gpu][queue as usize]
    }

    /// While the guard lives nothing is unmapped. Never take it twice on one thread.
    pub fn table(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read().unwrap()
    }

    pub fn available(&self, gpu: usize) -> u64 {
        self.capacity - self.table().device_bytes[gpu]
    }

    /// Fails `count` requests, starting with the `nth` from now.
    pub fn fail_allocations(&self, nth: u64, count: u64) {
        let mut table = self.table.write().unwrap();
        let first = table.requests.saturating_add(nth);
        table.failing = first..first.saturating_add(count);
    }

    /// Returns the handle, and the offset at which the caller can map the memory.
    pub fn allocate(&self, request: Request) -> Result<(u64, u64), Errno> {
        let Request {
            address,
            size,
            host_address,
            gpu,
            flags,
        } = request;
        let size = size
            .checked_next_multiple_of(PAGE)
            .filter(|&size| size > 0)
            .ok_or(Errno(libc::EINVAL))?;
        let device = (flags & FLAG_VRAM != 0).then_some(gpu);
        let mut table = self.table.write().unwrap();
        table.requests += 1;
        if table.failing.contains(&table.requests) {
            table.injected_failures += 1;
            return Err(Errno(libc::ENOMEM));
        }
        if device.is_some() && size > self.capacity - table.device_bytes[gpu] {
            return Err(Errno(libc::ENOMEM));
        }
        let (host, offset) = if flags & FLAG_USER_POINTER != 0 {
            // SAFETY: this changes nothing, and fails if part of the range is not mapped.
            if unsafe { libc::msync(host_address as _, size as usize, libc::MS_ASYNC) } != 0 {
                return Err(Errno(libc::EFAULT));
            }
            (host_address as usize, None)
        } else {
            let offset = FIRST_ALLOCATION_OFFSET + table.extent;
            let host = map(&self.file, offset, size).map_err(|_| Errno(libc::ENOMEM))?;
            table.extent += size;
            (host, Some(offset))
        };
        if device.is_some() {
            table.device_bytes[gpu] += size;
        }
        let handle = table.requests;
        table.handles_by_address.insert(address, handle);
        table.allocations.insert(
            handle,
            Allocation {
                address,
                size,
                host,
                writable: flags & FLAG_WRITABLE != 0,
                executable: flags & FLAG_EXECUTABLE != 0,
                atomics: if device.is_none() && flags & FLAG_FINE_GRAINED != 0 {
                    self.link_atomics
                } else {
                    Atomics::All
                },
                device,
                kernels: AtomicUsize::new(0),
                holds_code: AtomicBool::new(false),
                offset,
                mapped: [false; _],
            },
        );
        Ok((handle, offset.unwrap_or(host_address)))
    }

    pub fn set_mapped(&self, handle: u64, gpu: usize, mapped: bool) -> Result<(), Errno> {
        let mut table = self.table.write().unwrap();
        let allocation = table
            .allocations
            .get_mut(&handle)
            .ok_or(Errno(libc::EINVAL))?;
        allocation.mapped[gpu] = mapped;
        if !allocation.mapped.contains(&true) {
            allocation.require_unused();
        }
        Ok(())
    }

    pub fn free(&self, handle: u64) -> Result<Allocation, Errno> {
        let mut table = self.table.write().unwrap();
        let allocation = table
            .allocations
            .remove(&handle)
            .ok_or(Errno(libc::EINVAL))?;
        allocation.require_unused();
        if table.handles_by_address.get(&allocation.address) == Some(&handle) {
            table.handles_by_address.remove(&allocation.address);
        }
        if let Some(gpu) = allocation.device {
            table.device_bytes[gpu] -= allocation.size;
        }
        if let Some(offset) = allocation.offset {
            let punch_hole = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
            // SAFETY: the mapping is ours. No kernel uses it, and all else needs the table's lock.
            unsafe {
                libc::munmap(allocation.host as _, allocation.size as usize);
                libc::fallocate(
                    self.file.as_raw_fd(),
                    punch_hole,
                    offset as i64,
                    allocation.size as i64,
                );
            }
        }
        Ok(allocation)
    }
}

fn map(file: &File, offset: u64, size: u64) -> io::Result<usize> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
    match unsafe {
        libc::mmap(
            ptr::null_mut(),
            size as usize,
            access,
            libc::MAP_SHARED,
            file.as_raw_fd(),
            offset as i64,
        )
    } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        address => Ok(address as usize),
    }
}
