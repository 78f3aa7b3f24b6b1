//! Queues that run nothing, but know exactly which work comes after which.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyroc_core::{Error, ErrorKind, Event, Launch, Queue, Region, Result, downcast};
use anyroc_support::lock;

/// For each queue, how many of its pieces of work come before some point.
pub type Clock = BTreeMap<usize, usize>;

pub fn join(clock: &mut Clock, other: &Clock) {
    for (&queue, &count) in other {
        let known = clock.entry(queue).or_default();
        *known = count.max(*known);
    }
}

pub fn count(clock: &Clock, queue: usize) -> usize {
    clock.get(&queue).copied().unwrap_or(0)
}

/// What a queue has been told.
#[derive(Default)]
pub struct Log {
    pub device: usize,
    /// All that its next piece of work comes after.
    pub after: Clock,
    pub waits: usize,
    pub events: usize,
    pub is_full: bool,
    pub is_closed: bool,
}

/// The state of all queues. Its lock is the standard one, at which the model checker does not stop.
#[derive(Default)]
pub struct Hardware {
    pub queues: Vec<Log>,
    pub finished: Clock,
    pub lost_device: Option<usize>,
    /// If there is one, work finishes at random, and one call in `fail_one_in` fails.
    pub chance: Option<fastrand::Rng>,
    pub fail_one_in: Option<u32>,
}

impl Hardware {
    fn check(&self, queue: usize) -> Result<()> {
        if self.lost_device == Some(self.queues[queue].device) {
            return Err(Error::new(ErrorKind::DeviceLost, "it was unplugged"));
        }
        Ok(())
    }

    fn call(&mut self, queue: usize) -> Result<&mut Log> {
        self.check(queue)?;
        assert!(!self.queues[queue].is_closed);
        if let (Some(chance), Some(odds)) = (&mut self.chance, self.fail_one_in)
            && chance.u32(..odds) == 0
        {
            return Err(Error::new(ErrorKind::Vendor, "the driver refused"));
        }
        Ok(&mut self.queues[queue])
    }
}

pub struct FakeQueue {
    pub name: usize,
    hardware: Arc<Mutex<Hardware>>,
}

impl FakeQueue {
    pub fn new(hardware: &Arc<Mutex<Hardware>>, device: usize) -> Self {
        let queues = &mut lock(hardware).queues;
        queues.push(Log {
            device,
            ..Log::default()
        });
        Self {
            name: queues.len() - 1,
            hardware: hardware.clone(),
        }
    }

    fn follow(&self, event: &dyn Event, is_peer: bool) -> Result<()> {
        let (event, hardware) = (downcast::<FakeEvent>(event)?, &mut *lock(&self.hardware));
        let theirs = hardware.queues[event.queue].device;
        let log = hardware.call(self.name)?;
        assert_eq!(log.device != theirs, is_peer);
        log.waits += 1;
        join(&mut log.after, &event.after);
        Ok(())
    }
}

impl Drop for FakeQueue {
    fn drop(&mut self) {
        lock(&self.hardware).queues[self.name].is_closed = true;
    }
}

struct FakeEvent {
    queue: usize,
    after: Clock,
    hardware: Arc<Mutex<Hardware>>,
}

// SAFETY: it stands for no real work.
unsafe impl Event for FakeEvent {
    fn is_done(&self) -> Result<bool> {
        let hardware = &mut *lock(&self.hardware);
        hardware.check(self.queue)?;
        if hardware.chance.as_mut().is_some_and(fastrand::Rng::bool) {
            join(&mut hardware.finished, &self.after);
        }
        let has_finished = |(&queue, &work)| count(&hardware.finished, queue) >= work;
        Ok(self.after.iter().all(has_finished))
    }

    fn wait(&self) -> Result<()> {
        crate::lock::assert_unlocked();
        let hardware = &mut *lock(&self.hardware);
        hardware.check(self.queue)?;
        join(&mut hardware.finished, &self.after);
        Ok(())
    }

    fn elapsed_since(&self, _: &dyn Event) -> Result<Duration> {
        unreachable!()
    }
}

// SAFETY: it is never given memory or kernels.
unsafe impl Queue for FakeQueue {
    fn event(&mut self, _: bool) -> Result<Box<dyn Event>> {
        let hardware = &mut *lock(&self.hardware);
        let log = hardware.call(self.name)?;
        log.events += 1;
        Ok(Box::new(FakeEvent {
            queue: self.name,
            after: log.after.clone(),
            hardware: self.hardware.clone(),
        }))
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        self.follow(event, false)
    }

    fn wait_for_peer(&mut self, event: &Arc<dyn Event>) -> Result<bool> {
        self.follow(&**event, true).map(|()| true)
    }

    fn has_room(&self) -> bool {
        !lock(&self.hardware).queues[self.name].is_full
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
