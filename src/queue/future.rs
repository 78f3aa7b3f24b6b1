//! Events and transfers as futures, and callbacks for when they are done.

use std::fmt;
use std::future::{Future, IntoFuture};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use anyroc_core::Result;

use super::event::Event;
use super::transfer::Transfer;
use crate::locks::lock;
use crate::memory::Pinned;

impl Event {
    /// Has `callback` called once, with what [`wait`](Self::wait) would return, and returns at once.
    ///
    /// The call comes from a thread of anyroc's, and may use and drop any handle. It should not block,
    /// because the other callbacks and futures of this event's queue wait for it. A panic in it ends
    /// only that call.
    ///
    /// ```
    /// # let device = anyroc::Selector::new().backend("emu").open()?;
    /// # let queue = device.queue()?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// queue.event()?.on_done(move |outcome| drop(sender.send(outcome)))?;
    /// receiver.recv().unwrap()?;
    /// # Ok::<(), anyroc::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if no thread can be started, and
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device is already known to have faulted or
    /// stopped. The callback is then dropped without a call.
    pub fn on_done(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.notify(Self::report, callback)
    }

    /// `then` is called once it is done, and gives the callback's argument.
    fn notify(
        &self,
        then: fn(&Self) -> Result<()>,
        callback: impl FnOnce(Result<()>) + Send + 'static,
    ) -> Result<()> {
        self.device().context().timelines.check_alive()?;
        let event = self.clone();
        let notice = move |outcome: Result<()>| {
            let outcome = (event.observe(|| outcome.map(|()| true))).and_then(|_| then(&event));
            // If it is the device's last handle, the caller must not find that still open.
            drop(event);
            callback(outcome);
        };
        self.fence.event.clone().notify(Box::new(notice))
    }
}

impl<T: Send + 'static> Transfer<T> {
    /// Has `callback` called once, with what [`wait`](Self::wait) would return, as [`Event::on_done`] does.
    ///
    /// # Errors
    /// Those of [`Event::on_done`].
    pub fn on_done(self, callback: impl FnOnce(Result<Pinned<T>>) + Send + 'static) -> Result<()> {
        let Self { event, pinned } = self;
        event.on_done(move |outcome| callback(outcome.map(|()| pinned)))
    }
}

/// What `.await` makes of an [`Event`]. It works under any executor, and dropping it does not affect
/// the device's work.
#[must_use = "a future does nothing unless it is awaited"]
pub struct EventFuture {
    event: Event,
    /// It is made by the first poll that finds the event pending.
    watch: Option<Arc<Mutex<Watch>>>,
}

enum Watch {
    Pending(Waker),
    Done(Result<()>),
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.event.device().context().timelines.check_process()?;
        if let Some(watch) = &self.watch {
            return match &mut *lock(watch) {
                Watch::Done(outcome) => {
                    Poll::Ready(outcome.clone().and_then(|()| self.event.report()))
                }
                Watch::Pending(waker) => {
                    waker.clone_from(context.waker());
                    Poll::Pending
                }
            };
        }
        if self.event.is_done()? {
            return Poll::Ready(Ok(()));
        }
        let watch = Arc::new(Mutex::new(Watch::Pending(context.waker().clone())));
        // A future that has been dropped does not keep its task alive.
        let weak = Arc::downgrade(&watch);
        // Nor does it take a finding with it.
        let leave_findings = |_: &Event| Ok(());
        self.event.notify(leave_findings, move |outcome| {
            let finish =
                |watch: Arc<_>| std::mem::replace(&mut *lock(&watch), Watch::Done(outcome));
            if let Some(Watch::Pending(waker)) = weak.upgrade().map(finish) {
                waker.wake();
            }
        })?;
        self.watch = Some(watch);
        Poll::Pending
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture {
            event: self,
            watch: None,
        }
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        self.clone().into_future()
    }
}

impl fmt::Debug for EventFuture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EventFuture").field(&self.event).finish()
    }
}

/// What `.await` makes of a [`Transfer`]. Dropping it is like dropping the transfer.
#[must_use = "only waiting for it gives the pinned memory back"]
#[derive(Debug)]
pub struct TransferFuture<T> {
    event: EventFuture,
    pinned: Option<Pinned<T>>,
}

// The elements are not stored in it, so nothing in it minds being moved.
impl<T> Unpin for TransferFuture<T> {}

impl<T> Future for TransferFuture<T> {
    type Output = Result<Pinned<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(Pin::new(&mut self.event).poll(context))?;
        let finished =
            || crate::refusal::invalid_argument("this transfer has already been awaited");
        Poll::Ready(self.pinned.take().ok_or_else(finished))
    }
}

impl<T> IntoFuture for Transfer<T> {
    type Output = Result<Pinned<T>>;
    type IntoFuture = TransferFuture<T>;

    fn into_future(self) -> TransferFuture<T> {
        TransferFuture {
            event: self.event.into_future(),
            pinned: Some(self.pinned),
        }
    }
}
