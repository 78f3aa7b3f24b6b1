//! What the facade tells a device that checks its kernels, beyond what any backend is told.

use std::ops::Range;

use crate::error::Result;
use crate::event::Event;
use crate::finding::Finding;
use crate::memory::Memory;

/// The checker of an open device. A finding fails none of the backend's own calls: it waits here
/// until the application observes work that it concerns.
pub trait Checks: Send + Sync {
    /// The application's last handle to `memory` is gone, so no work that is submitted from now on
    /// may use it.
    fn dropped(&self, memory: &dyn Memory);

    /// Hands over the findings that `observed` depends on, unless an earlier call has.
    ///
    /// # Errors
    /// [`Finding`](crate::ErrorKind::Finding), if there are any.
    fn report(&self, observed: Observed<'_>) -> Result<()>;
}

/// Finished work that the application is about to rely on.
#[derive(Clone, Copy)]
pub enum Observed<'a> {
    /// All that comes before this event.
    Event(&'a dyn Event),
    /// All that has written to this memory.
    Memory(&'a dyn Memory),
    /// All of the device's.
    Device,
}

/// What a queue is told between two pieces of work.
#[derive(Debug)]
pub enum Announcement {
    /// The queue now stands for a new one, which follows none of its earlier work.
    NewOwner,
    /// The next launch, copy or fill is meant like this.
    Next(Intent),
}

/// What the application has said about one launch, copy or fill.
#[derive(Debug, Default)]
pub struct Intent {
    /// The device addresses that it names, each with whether it may write there.
    pub ranges: Vec<(Range<u64>, bool)>,
    /// Its place in a batch.
    pub step: Option<StepOfReplay>,
    /// What the facade has found wrong with it.
    pub findings: Vec<Finding>,
}

/// A step's place in one replay of a batch.
#[derive(Debug)]
pub struct StepOfReplay {
    /// The same for the steps between two timestamps of one replay, and for no others.
    pub replay: u64,
    /// The step as the application counts it. The commands of one long fill share it.
    pub index: usize,
    /// The steps that it follows directly.
    pub after: Vec<usize>,
    /// Whether an earlier command has begun this step.
    pub is_continued: bool,
}
