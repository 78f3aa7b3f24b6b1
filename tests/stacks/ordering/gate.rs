//! Holds one queue of any device for as long as a test likes, by making it wait for the event of a
//! backend of the test's own. Apart from that, the backend is the emulator, with its queues counted.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use anyroc::backend::{
    Backend, Device, Event, Image, Launch, Memory, MemoryKind, Program, Queue, Region, Settings,
};
use anyroc::{DeviceInfo, Result, Selector};
use anyroc_emu::Emu;

/// How many queues the backend has made.
pub static QUEUES_MADE: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// If it is set, the next queue is one whose events follow this latch.
    static NEXT_LATCH: Cell<Option<Latch>> = const { Cell::new(None) };
}

pub fn open_device() -> Result<anyroc::Device> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| anyroc::register_backend(GateBackend).unwrap());
    Selector::new().backend("gate").device(0).open()
}

/// A queue's later work does not start until this is dropped.
pub struct Gate(Latch);

impl Gate {
    pub fn hold(queue: &anyroc::Queue) -> Result<Self> {
        let (device, latch) = (open_device()?, Latch::default());
        NEXT_LATCH.set(Some(latch.clone()));
        queue.wait_for(&device.queue()?.event()?)?;
        Ok(Self(latch))
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.0.0.set(()).unwrap();
    }
}

#[derive(Clone, Default)]
struct Latch(Arc<OnceLock<()>>);

// SAFETY: it stands for no work.
unsafe impl Event for Latch {
    fn is_done(&self) -> Result<bool> {
        Ok(self.0.get().is_some())
    }

    fn wait(&self) -> Result<()> {
        self.0.wait();
        Ok(())
    }

    fn elapsed_since(&self, _: &dyn Event) -> Result<Duration> {
        unreachable!()
    }
}

// SAFETY: it is given no work.
unsafe impl Queue for Latch {
    fn event(&mut self, _: bool) -> Result<Box<dyn Event>> {
        Ok(Box::new(self.clone()))
    }

    fn wait_for(&mut self, _: &dyn Event) -> Result<()> {
        unreachable!()
    }

    unsafe fn launch(&mut self, _: &Launch<'_>) -> Result<()> {
        unreachable!()
    }

    unsafe fn write(&mut self, _: Region<'_>, _: &[u8]) -> Result<()> {
        unreachable!()
    }

    unsafe fn read(&mut self, _: &mut [MaybeUninit<u8>], _: Region<'_>) -> Result<()> {
        unreachable!()
    }

    unsafe fn copy(&mut self, _: Region<'_>, _: Region<'_>, _: usize) -> Result<()> {
        unreachable!()
    }

    unsafe fn fill(&mut self, _: Region<'_>, _: usize, _: &[u8]) -> Result<()> {
        unreachable!()
    }
}

struct GateBackend;

// SAFETY: all work is forwarded to a backend that keeps the terms.
unsafe impl Backend for GateBackend {
    fn name(&self) -> &str {
        "gate"
    }

    fn devices(&self, settings: &Settings) -> Result<Vec<DeviceInfo>> {
        Emu::default().devices(settings)
    }

    unsafe fn open(&self, index: usize, settings: &Settings) -> Result<Box<dyn Device>> {
        // SAFETY: the caller's terms are the same.
        Ok(Box::new(GateDevice(unsafe {
            Emu::default().open(index, settings)
        }?)))
    }
}

struct GateDevice(Box<dyn Device>);

// SAFETY: as for the backend.
unsafe impl Device for GateDevice {
    fn info(&self) -> &DeviceInfo {
        self.0.info()
    }

    fn allocate(&self, size: usize, kind: MemoryKind) -> Result<Box<dyn Memory>> {
        self.0.allocate(size, kind)
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        QUEUES_MADE.fetch_add(1, SeqCst);
        match NEXT_LATCH.take() {
            Some(latch) => Ok(Box::new(latch)),
            None => self.0.queue(),
        }
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Program>> {
        // SAFETY: the caller's terms are the same.
        unsafe { self.0.load(image) }
    }
}
