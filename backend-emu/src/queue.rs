//! An in-order queue, carried out by a thread of its own.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyroc_core::{Error, ErrorKind, Event, Launch, Queue, Recording, Region, Result, downcast};
use anyroc_support::{Notices, Shape, Waiting};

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

enum Command {
    Run(Work),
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
}

impl EmuQueue {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let inbox = Arc::new(Inbox::new());
        let serve = {
            let (context, inbox, mut executor) =
                (context.clone(), inbox.clone(), Executor::default());
            move || inbox.serve(|command, bytes| carry_out(&context, &mut executor, command, bytes))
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
        })
    }

    fn send(&self, command: Command, bytes: &[u8]) -> Result<()> {
        self.context.check()?;
        self.inbox.send(command, bytes);
        Ok(())
    }

    /// Waits for all earlier commands, and then does `work` on the calling thread.
    fn in_turn(&self, work: impl FnOnce()) -> Result<()> {
        self.inbox.drain();
        self.context.perform(|| {
            work();
            Ok(())
        })
    }
}

fn carry_out(context: &Context, executor: &mut Executor, command: Command, bytes: &[u8]) {
    // The context keeps any error, and the next event or call returns it.
    let _ = match command {
        Command::Run(Work::Launch(code, shape)) => {
            context.perform(|| executor.run(context, &code, shape, bytes))
        }
        Command::Run(Work::Copy { to, from, size }) => context.perform(|| {
            // SAFETY: the terms of `Queue::copy`.
            unsafe { to.pointer().copy_from(from.pointer(), size) };
            Ok(())
        }),
        Command::Run(Work::Fill { to, size }) => context.perform(|| {
            // SAFETY: the terms of `Queue::fill`.
            unsafe { to.fill(size, bytes) };
            Ok(())
        }),
        Command::Complete(event) => return event.complete(context.check()),
        Command::WaitFor(event) => event.wait(),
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
        self.send(
            Command::Run(Work::Launch(code, Shape::of(launch))),
            launch.block,
        )
    }

    unsafe fn write(&mut self, to: Region<'_>, from: &[u8]) -> Result<()> {
        let to = Place::of(to)?;
        // SAFETY: the caller vouches for the range.
        self.in_turn(|| unsafe { to.pointer().copy_from(from.as_ptr(), from.len()) })
    }

    unsafe fn read(&mut self, to: &mut [MaybeUninit<u8>], from: Region<'_>) -> Result<()> {
        let from = Place::of(from)?;
        // SAFETY: the caller vouches for the range.
        self.in_turn(|| unsafe { from.pointer().copy_to(to.as_mut_ptr().cast(), to.len()) })
    }

    unsafe fn copy(&mut self, to: Region<'_>, from: Region<'_>, size: usize) -> Result<()> {
        let (to, from) = (Place::of(to)?, Place::of(from)?);
        self.send(Command::Run(Work::Copy { to, from, size }), &[])
    }

    unsafe fn fill(&mut self, to: Region<'_>, size: usize, pattern: &[u8]) -> Result<()> {
        let to = Place::of(to)?;
        self.send(Command::Run(Work::Fill { to, size }), pattern)
    }

    unsafe fn replay(&mut self, recording: &mut dyn Recording) -> Result<()> {
        let recording = (recording as &mut dyn Any).downcast_mut::<EmuRecording>();
        let recording =
            recording.ok_or_else(|| Error::unsupported("another backend's recording"))?;
        recording.play(|work, bytes| self.send(Command::Run(work), bytes))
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

    fn has_room(&self) -> bool {
        self.inbox.has_room()
    }

    fn wait_for_peer(&mut self, event: &Arc<dyn Event>) -> Result<bool> {
        self.send(Command::WaitForPeer(Arc::clone(event)), &[])
            .map(|()| true)
    }

    fn event(&mut self, _timed: bool) -> Result<Box<dyn Event>> {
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
