//! Lets several locks of the host's memory start at the same address.
//!
//! Above a kernel driver without shared virtual memory, such as this one, ROCr finds the range to
//! unlock by its start alone, and fails if two of different lengths have that start. HIP makes such
//! pairs by itself, since it rounds each range of a copy down to a page and unlocks it late. So
//! ROCr gets each length under another start in the same page, and unlocks them all with the last.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyroc_support::lock;

use super::{SUCCESS, Status, hooks, machine};
use crate::memory::PAGE;

/// By the start that the caller gave.
static LOCKED: Mutex<BTreeMap<u64, Locked>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Locked {
    /// The caller's locks, less its unlocks.
    count: usize,
    ranges: Vec<Range>,
}

/// A range as ROCr knows it.
#[derive(Clone, Copy)]
struct Range {
    start: u64,
    end: u64,
    /// How often ROCr has locked it.
    locks: usize,
    /// Where the GPU has the caller's start.
    on_device: u64,
}

hooks! {
    fn hsa_amd_memory_lock(host: u64, size: u64, agents: usize, count: i32, out: *mut u64) |next| {
        lock_range(host, size, out, |host, size| next(host, size, agents, count, out))
    }

    fn hsa_amd_memory_lock_to_pool(
        host: u64, size: u64, agents: usize, count: i32, pool: u64, flags: u32, out: *mut u64,
    ) |next| {
        lock_range(host, size, out, |host, size| next(host, size, agents, count, pool, flags, out))
    }

    fn hsa_amd_memory_unlock(host: u64) |next| {
        unlock(host, next)
    }
}

pub fn forget_all() {
    lock(&LOCKED).clear();
}

fn lock_range(host: u64, size: u64, out: *mut u64, next: impl Fn(u64, u64) -> Status) -> Status {
    let mut all = lock(&LOCKED);
    let page = host & !(PAGE - 1);
    let Some(end) = host.checked_add(size).filter(|_| size > 0 && page > 0) else {
        return next(host, size);
    };
    let own = all.get(&host).map_or(&[][..], |locked| &locked.ranges);
    let same = own.iter().position(|range| range.end == end);
    let is_free = |start: &u64| {
        let mut neighbours = all.range(page..page + PAGE).flat_map(|(_, it)| &it.ranges);
        neighbours.all(|range| range.start != *start)
    };
    let mut starts = (host..end.min(page + PAGE)).chain(page..host);
    let start = match same {
        Some(index) => own[index].start,
        None => starts.find(is_free).unwrap_or(host),
    };
    let status = next(start, end - start);
    if status != SUCCESS {
        return status;
    }
    // SAFETY: ROCr has just stored the GPU's address of `start` there.
    let on_device = unsafe { out.read_unaligned() } + host - start;
    // SAFETY: as above.
    unsafe { out.write_unaligned(on_device) };
    let locked = all.entry(host).or_default();
    locked.count += 1;
    match same {
        Some(index) => locked.ranges[index].locks += 1,
        None => {
            locked.ranges.push(Range {
                start,
                end,
                locks: 1,
                on_device,
            });
            if let Some(check) = &machine().check {
                check.allocated(&machine().memory, on_device..on_device + size);
            }
        }
    }
    status
}

fn unlock(host: u64, next: extern "C" fn(u64) -> Status) -> Status {
    let mut all = lock(&LOCKED);
    let Some(locked) = all.get_mut(&host) else {
        return next(host);
    };
    locked.count -= 1;
    if locked.count > 0 {
        return SUCCESS;
    }
    let unlock_range = |range: Range| {
        let release = || (0..range.locks).map(|_| next(range.start)).max();
        match &machine().check {
            Some(check) => check.free(range.on_device, release),
            None => release(),
        }
    };
    let ranges = all.remove(&host).into_iter().flat_map(|it| it.ranges);
    ranges.filter_map(unlock_range).max().unwrap_or(SUCCESS)
}
