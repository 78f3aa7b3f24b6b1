//! A backend that anyroc does not know, registered at run time.
//!
//! It has the required methods and no others, so the suite also runs on every default of the traits
//! and on what the facade makes up for: batches as a loop, and long fills from short ones. The
//! emulator does the work.

use std::mem::MaybeUninit;

use anyroc::backend::{
    Backend, Device, Event, Image, Launch, Memory, MemoryKind, Program, Queue, Region, Settings,
};
use anyroc::{DeviceInfo, Result};
use anyroc_emu::Emu;

use crate::faults::Fault;

pub struct Outside;

struct OutsideDevice {
    info: DeviceInfo,
    inner: Box<dyn Device>,
}

struct OutsideQueue(Box<dyn Queue>, Option<Fault>);

fn describe(mut info: DeviceInfo) -> DeviceInfo {
    info.name = "a backend registered at run time".into();
    (info.max_fill_pattern, info.sub_range_alignment) = (1, 64);
    // Lets the pool round sizes up and reuse blocks, as it does on a GPU.
    info.checks_bounds = false;
    info
}

// SAFETY: every method is forwarded to a backend that keeps the terms.
unsafe impl Backend for Outside {
    fn name(&self) -> &str {
        "outside"
    }

    fn devices(&self, settings: &Settings) -> Result<Vec<DeviceInfo>> {
        Ok(Emu::default()
            .devices(settings)?
            .into_iter()
            .map(describe)
            .collect())
    }

    unsafe fn open(&self, index: usize, settings: &Settings) -> Result<Box<dyn Device>> {
        // SAFETY: the caller's terms, and everything is forwarded.
        let inner = unsafe { Emu::default().open(index, settings)? };
        Ok(Box::new(OutsideDevice {
            info: describe(inner.info().clone()),
            inner,
        }))
    }
}

// SAFETY: as for the backend.
unsafe impl Device for OutsideDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, size: usize, kind: MemoryKind) -> Result<Box<dyn Memory>> {
        assert!((1..=self.info.max_allocation).contains(&(size as u64)));
        self.inner.allocate(size, kind)
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(OutsideQueue(self.inner.queue()?, Fault::chosen())))
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Program>> {
        // SAFETY: the caller's terms are the same.
        unsafe { self.inner.load(image) }
    }
}

// SAFETY: as for the backend, but for the faults, which stay within the emulator's own memory and
// a process that is meant to fail. The assertions hold the facade to its side of the terms.
unsafe impl Queue for OutsideQueue {
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        assert!(!launch.work_items().contains(&0));
        assert_eq!(launch.slots.len(), launch.kernel.properties().params.len());
        let mut launch = *launch;
        match self.1 {
            Some(Fault::AllocatesInLaunch) => drop(std::hint::black_box(launch.block.to_vec())),
            Some(Fault::IgnoresZ) => launch.groups[2] = 1,
            _ => {}
        }
        // SAFETY: the caller's terms are the same.
        unsafe { self.0.launch(&launch) }
    }

    unsafe fn write(&mut self, to: Region<'_>, from: &[u8]) -> Result<()> {
        assert!(!from.is_empty());
        // SAFETY: as above.
        unsafe { self.0.write(to, from) }
    }

    unsafe fn read(&mut self, to: &mut [MaybeUninit<u8>], from: Region<'_>) -> Result<()> {
        assert!(!to.is_empty());
        // SAFETY: as above.
        unsafe { self.0.read(to, from) }
    }

    unsafe fn copy(&mut self, to: Region<'_>, from: Region<'_>, size: usize) -> Result<()> {
        assert!(
            size > 0
                && (to.memory.handle() != from.memory.handle()
                    || to.offset.abs_diff(from.offset) >= size)
        );
        let offset = if self.1 == Some(Fault::AlignsCopies) {
            from.offset & !3
        } else {
            from.offset
        };
        // SAFETY: as above.
        unsafe { self.0.copy(to, Region { offset, ..from }, size) }
    }

    unsafe fn fill(&mut self, to: Region<'_>, size: usize, pattern: &[u8]) -> Result<()> {
        assert!(size > 0 && pattern.len() == 1);
        // SAFETY: as above.
        unsafe { self.0.fill(to, size, pattern) }
    }

    fn event(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        self.0.event(timed)
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        match self.1 {
            Some(Fault::IgnoresWaits) => Ok(()),
            _ => self.0.wait_for(event),
        }
    }
}
