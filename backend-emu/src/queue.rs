//! An in-order queue, carried out by a thread of its own.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyroc_core::{
    Announcement, Error, ErrorKind, Event, Intent, Launch, Queue, Recording, Region, Result,
    downcast,
};
use anyroc_support::{Notices, Shape, Waiting};

use crate::checks::{Replay, Submitted, Trail};
use crate::context::Context;
use crate::event::EmuEvent;
use crate::executor::Executor;
use crate::inbox::Inbox;
use crate::kernel::{Code, EmuKernel};
use crate::memory::{EmuMemory, Place};
use crate::recording::EmuRecording;
use crate::space::Space;

/// What a recording can hold. A launch's arguments and a fill's pattern are kept beside it.
#[derive(Clone)]
pub(crate) enum Work {
    Launch(Arc<Code>, Shape),
    Copy { to: Place, from: Place, size: usize },
    Fill { to: Place, size: usize },
}

impl Work {
    /// The addresses that it is known to use, each with whether it writes them.
    fn ranges(&self) -> Vec<(Range<u64>, bool)> {
        match self {
            Self::Launch(..) => Vec::new(),
            Self::Copy { to, from, size } => {
                vec![(to.range(*size), true), (from.range(*size), false)]
            }
            Self::Fill { to, size } => vec![(to.range(*size), true)],
        }
    }
}

enum Command {
    Run(Work),
    Check(Work, Box<Submitted>),
    Complete(EmuEvent),
    WaitFor(EmuEvent),
    WaitForPeer(Arc<dyn Event>),
    /// Loses this device if the one that has this memory is lost.
    RequireSource(Arc<Space>),
}

/// A queue of the emulator backend.
pub struct EmuQueue {
    context: Arc<Context>,
    inbox: Arc<Inbox<Command>>,
    thread: Option<JoinHandle<()>>,
    notices: Notices,
    /// Under the checker, what the next work is meant to do, and the findings of all so far.
    announced: Option<Intent>,
    trail: Arc<Trail>,
    replay: Option<Arc<Replay>>,
}

impl EmuQueue {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let (inbox, trail) = (Arc::new(Inbox::new()), Arc::<Trail>::default());
        let serve = {
            let (context, inbox, trail) = (context.clone(), inbox.clone(), trail.clone());
            let mut executor = Executor::default();
            move || {
                inbox.serve(|command, bytes| {
                    carry_out(&context, &mut executor, &trail, command, bytes)
                })
            }
        };
        let thread = thread::Builder::new()
            .name("anyroc-emu-queue".into())
            .spawn(serve)
            .map_err(|cause| {
                Error::new(
                    ErrorKind::OutOfMemory,
                    format!("cannot start a thread for the queue: {cause}"),
                )
            })?;
        Ok(Self {
            context: context.clone(),
            inbox,
            thread: Some(thread),
            notices: Notices::new(Waiting::Sleep),
            announced: None,
            replay: None,
            trail,
        })
    }

    fn send(&self, command: Command, bytes: &[u8]) -> Result<()> {
        self.context.check()?;
        self.inbox.send(command, bytes);
        Ok(())
    }

    fn start(&mut self, work: Work, bytes: &[u8]) -> Result<()> {
        let Some(checks) = &self.context.checks else {
            return self.send(Command::Run(work), bytes);
        };
        let unannounced = || Intent {
            ranges: work.ranges(),
            ..Intent::default()
        };
        let intent = self.announced.take().unwrap_or_else(unannounced);
        let submitted = checks.submit(intent, &mut self.replay);
        self.send(Command::Check(work, Box::new(submitted)), bytes)
    }

    /// Waits for all earlier commands, and then has `copy` move `range` to or from the host.
    fn in_turn(&self, range: Range<u64>, is_write: bool, copy: impl FnOnce()) -> Result<()> {
        self.inbox.drain();
        self.context.perform(|| {
            if let Some(checks) = &self.context.checks {
                let work = checks.submit_now(range.clone(), is_write);
                match is_write {
                    true => checks.write(&work, &self.trail),
                    false => checks.read(range, &work, &self.trail),
                }
            }
            copy();
            Ok(())
        })
    }
}

fn run(context: &Context, executor: &mut Executor, work: Work, bytes: &[u8]) -> Result<()> {
    match work {
        Work::Launch(code, shape) => return executor.run(context, &code, shape, bytes),
        // SAFETY: the terms of `Queue::copy`.
        Work::Copy { to, from, size } => unsafe { to.pointer().copy_from(from.pointer(), size) },
        // SAFETY: the terms of `Queue::fill`.
        Work::Fill { to, size } => unsafe { to.fill(size, bytes) },
    }
    Ok(())
}

fn carry_out(
    context: &Context,
    executor: &mut Executor,
    trail: &Trail,
    command: Command,
    bytes: &[u8],
) {
    // The context keeps any error, and the next event or call returns it.
    let _ = match command {
        Command::Run(work) => context.perform(|| run(context, executor, work, bytes)),
        Command::Check(work, submitted) => context.perform(|| {
            match (&context.checks, &work) {
                (Some(checks), &Work::Launch(ref code, shape)) => {
                    return checks.launch(
                        context,
                        executor,
                        (code, shape, bytes),
                        *submitted,
                        trail,
                    );
                }
                (Some(checks), Work::Copy { to, from, size }) => {
                    checks.copy(to, from.range(*size), &submitted, trail);
                }
                (Some(checks), Work::Fill { .. }) => checks.write(&submitted, trail),
                (None, _) => {}
            }
            run(context, executor, work, bytes)
        }),
        Command::Complete(event) => {
            event.trail().inherit(trail);
            return event.complete(context.check());
        }
        Command::WaitFor(event) => event.wait().map(|()| trail.inherit(event.trail())),
        Command::WaitForPeer(event) => event.wait(),
        Command::RequireSource(source) => context.perform(|| {
            let message = "a copy's source is on another device, which is lost";
            let failure = source
                .is_lost()
                .then(|| Error::new(ErrorKind::DeviceLost, message));
            failure.map_or(Ok(()), Err)
        }),
    };
}

// SAFETY: one thread carries the commands out in order, and borrowed bytes are copied at once.
unsafe impl Queue for EmuQueue {
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let code = downcast::<EmuKernel>(launch.kernel)?.code.clone();
        self.start(Work::Launch(code, Shape::of(launch)), launch.block)
    }

    unsafe fn write(&mut self, to: Region<'_>, from: &[u8]) -> Result<()> {
        let to = Place::of(to)?;
        // SAFETY: the caller vouches for the range.
        self.in_turn(to.range(from.len()), true, || unsafe {
            to.pointer().copy_from(from.as_ptr(), from.len())
        })
    }

    unsafe fn read(&mut self, to: &mut [MaybeUninit<u8>], from: Region<'_>) -> Result<()> {
        let from = Place::of(from)?;
        // SAFETY: the caller vouches for the range.
        self.in_turn(from.range(to.len()), false, || unsafe {
            from.pointer().copy_to(to.as_mut_ptr().cast(), to.len())
        })
    }

    unsafe fn copy(&mut self, to: Region<'_>, from: Region<'_>, size: usize) -> Result<()> {
        let (to, from) = (Place::of(to)?, Place::of(from)?);
        self.start(Work::Copy { to, from, size }, &[])
    }

    unsafe fn fill(&mut self, to: Region<'_>, size: usize, pattern: &[u8]) -> Result<()> {
        let to = Place::of(to)?;
        self.start(Work::Fill { to, size }, pattern)
    }

    unsafe fn replay(&mut self, recording: &mut dyn Recording) -> Result<()> {
        let recording = (recording as &mut dyn Any).downcast_mut::<EmuRecording>();
        let recording =
            recording.ok_or_else(|| Error::unsupported("another backend's recording"))?;
        recording.play(|work, bytes| self.start(work, bytes))
    }

    unsafe fn copy_from_peer(
        &mut self,
        to: Region<'_>,
        from: Region<'_>,
        size: usize,
    ) -> Result<()> {
        let source = downcast::<EmuMemory>(from.memory)?.space();
        self.send(Command::RequireSource(source), &[])?;
        // SAFETY: the caller's terms, and all emulated devices have their memory in this process.
        unsafe { self.copy(to, from, size) }
    }

    fn announce(&mut self, announcement: Announcement) {
        match announcement {
            // Only an idle queue gets a new owner.
            Announcement::NewOwner => self.trail.forget(),
            Announcement::Next(intent) => self.announced = Some(intent),
        }
    }

    fn has_room(&self) -> bool {
        self.inbox.has_room()
    }

    fn wait_for_peer(&mut self, event: &Arc<dyn Event>) -> Result<bool> {
        self.send(Command::WaitForPeer(Arc::clone(event)), &[])
            .map(|()| true)
    }

    fn event(&mut self, _timed: bool) -> Result<Box<dyn Event>> {
        self.replay = None;
        let event = EmuEvent::new(self.notices.ticket());
        self.send(Command::Complete(event.clone()), &[])?;
        Ok(Box::new(event))
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        self.send(Command::WaitFor(downcast::<EmuEvent>(event)?.clone()), &[])
    }

    fn flush(&mut self) -> Result<()> {
        self.context.check()
    }
}

impl Drop for EmuQueue {
    fn drop(&mut self) {
        self.inbox.close();
        drop(self.thread.take().map(JoinHandle::join));
    }
}
