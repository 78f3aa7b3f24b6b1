//! The checker of one device.

use std::ops::Range;
use std::sync::Mutex;

use anyroc_core::Finding;
use anyroc_emulator::{AddressSpace, Controls, Dispatch, Emulator, Fault};
use anyroc_support::lock;

use crate::barriers::Barriers;
use crate::bounds::Bounds;
use crate::buffers::{Buffer, Buffers};
use crate::endless::{Activity, Endless};
use crate::marks::MarkCheck;
use crate::observer::Driver;
use crate::races::{Races, Replays};
use crate::scene::{self, Scene};
use crate::values::{self, Definedness, Values};
use crate::waits::Waits;
use crate::{Contents, DebugInfo, Launch, Turn, faults};

/// Follows all that happens to one device's memory. Any thread may call it.
///
/// Memory that it has not been told of, such as code and kernel arguments, counts as initialised.
#[derive(Default)]
pub struct Checker {
    buffers: Mutex<Buffers>,
    activity: Activity,
    replays: Replays,
}

/// What a checked launch came to.
#[derive(Debug)]
pub struct Outcome {
    /// In a fixed order, with repeats folded. They include the fault, unless it is a cancellation.
    pub findings: Vec<Finding>,
    /// What stopped the kernel early.
    pub fault: Option<Fault>,
}

impl Checker {
    /// A buffer begins its life, which may be on the addresses of one that was freed.
    pub fn allocated(&self, range: Range<u64>, contents: Contents) {
        let definedness =
            (contents == Contents::Undefined).then(|| Definedness::new(range.clone()));
        lock(&self.buffers).insert(Buffer {
            range,
            contents,
            definedness,
        });
    }

    /// Whether the buffer at `address` still has a byte that nothing has written.
    pub fn has_undefined_bytes(&self, address: u64) -> bool {
        let buffers = lock(&self.buffers);
        let definedness = buffers.at(address).and_then(|it| it.definedness.as_ref());
        definedness.is_some_and(|definedness| !definedness.is_whole())
    }

    /// Kernels print what they store in `range`, until it is [`freed`](Self::freed).
    pub fn prints_through(&self, range: Range<u64>) {
        lock(&self.buffers).printed.insert(range.start, range.end);
    }

    /// The buffer at `address` ends its life.
    pub fn freed(&self, address: u64) {
        lock(&self.buffers).free(address);
    }

    /// Something other than a kernel writes values: an upload or a fill.
    pub fn write(&self, turn: Turn<'_>, range: Range<u64>) -> Vec<Finding> {
        self.activity.note();
        values::written(&self.buffers, &range);
        self.replays.transfer(turn, range, None)
    }

    /// A copy within the device. Bytes that are not initialised stay so in their new place.
    pub fn copy(&self, turn: Turn<'_>, to: u64, from: Range<u64>) -> Vec<Finding> {
        self.activity.note();
        values::copied(&self.buffers, to, &from);
        let end = to.saturating_add(from.end.saturating_sub(from.start));
        self.replays.transfer(turn, to..end, Some(from))
    }

    /// Where a download of `range` would show the host bytes that nothing has written.
    pub fn first_unwritten(&self, range: Range<u64>) -> Option<u64> {
        values::first_unwritten(&self.buffers, range)
    }

    /// No more steps of this replay will come, so what they used can be forgotten.
    pub fn replay_ended(&self, replay: u64) {
        self.replays.end(replay);
    }

    /// Runs a launch as [`Emulator::run`] does. `debug_info` has the code objects that are loaded.
    pub fn run(
        &self,
        emulator: &Emulator,
        memory: &dyn AddressSpace,
        dispatch: &Dispatch,
        controls: &Controls<'_>,
        launch: &Launch<'_>,
        debug_info: &DebugInfo,
    ) -> Outcome {
        let scene = Scene {
            launch,
            dispatch,
            processor: emulator.processor(),
            memory,
            arguments: scene::arguments(memory, dispatch),
            facts: Default::default(),
            debug_info,
            buffers: &self.buffers,
            recent: Default::default(),
            has_given_up: false.into(),
        };
        let first = (MarkCheck::default(), Bounds::new(&scene));
        let ordering = (Barriers, Races::new(&scene, &self.replays));
        let values = (Waits::new(&scene), Values::default());
        let checks = (first, ((ordering, values), Endless::new(&self.activity)));
        let driver = Driver::new(&scene, checks);
        let fault = emulator.observe(memory, dispatch, controls, &driver).err();
        let (((marks, bounds), _), mut findings) = driver.finish();
        if let Some(fault) = &fault {
            faults::report(fault, bounds.latest, &scene, &mut findings);
        }
        let mut findings = findings.finish();
        marks.drop_consequences(&mut findings);
        Outcome { findings, fault }
    }
}
