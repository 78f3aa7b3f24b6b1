//! [`Event::notify`] for all the events of one queue, on one thread.
//!
//! A queue's events complete in order, so the thread need only wait for the earliest one that has a
//! notice. Drivers' own callbacks would not do: they may not call the driver, and some never come
//! after a fault.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyroc_core::{Event, Notice, Result};

use crate::lock;
use crate::worker::Worker;

/// How long the thread sleeps in one wait before it looks for a notice of an earlier event.
const LONGEST_SLEEP: Duration = Duration::from_millis(5);
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// How the thread waits for an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// In the event's own [`wait_timeout`](Event::wait_timeout), which sleeps until it is woken.
    Sleep,
    /// By asking, with naps that grow with the wait. This is for drivers whose own wait spins.
    Poll,
}

/// Numbers the events of one queue.
pub struct Notices {
    board: Arc<Board>,
    events: u64,
}

/// An event's place in its queue.
#[derive(Clone)]
pub struct Ticket {
    board: Arc<Board>,
    place: u64,
}

struct Board {
    waiting: Waiting,
    worker: Worker,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    /// Ordered by the event's place, and then by arrival.
    notices: BTreeMap<(u64, u64), (Arc<dyn Event>, Notice)>,
    arrivals: u64,
}

impl Notices {
    /// It starts no thread until there is a notice.
    pub fn new(waiting: Waiting) -> Self {
        let board = Board {
            waiting,
            worker: Worker::new("anyroc-notice"),
            pending: Mutex::default(),
        };
        Self {
            board: Arc::new(board),
            events: 0,
        }
    }

    /// The ticket for the queue's next event.
    pub fn ticket(&mut self) -> Ticket {
        self.events += 1;
        Ticket {
            board: Arc::clone(&self.board),
            place: self.events,
        }
    }
}

impl Ticket {
    /// Implements [`Event::notify`] for the event that has this ticket.
    ///
    /// # Errors
    /// Those of [`Event::notify`].
    pub fn notify(self, event: Arc<dyn Event>, notice: Notice) -> Result<()> {
        let (board, mut pending) = (Arc::clone(&self.board), lock(&self.board.pending));
        self.board.worker.run(move || board.deliver_earliest())?;
        pending.arrivals += 1;
        let key = (self.place, pending.arrivals);
        pending.notices.insert(key, (event, notice));
        Ok(())
    }
}

impl Board {
    /// Runs once for each notice, but perhaps delivers another one than that for which it was started.
    fn deliver_earliest(&self) {
        let start = Instant::now();
        while let Some((key, event)) = self.earliest() {
            let is_done = match self.waiting {
                Waiting::Sleep => event.wait_timeout(LONGEST_SLEEP),
                Waiting::Poll => event.is_done(),
            };
            if let Ok(false) = is_done {
                if self.waiting == Waiting::Poll {
                    thread::sleep((start.elapsed() / 8).min(LONGEST_NAP));
                }
                continue;
            }
            let entry = lock(&self.pending).notices.remove(&key);
            if let Some((kept, notice)) = entry {
                // The notice may drop the device, which must outlive its events.
                drop((event, kept));
                return notice(is_done.map(drop));
            }
        }
    }

    fn earliest(&self) -> Option<((u64, u64), Arc<dyn Event>)> {
        let pending = lock(&self.pending);
        let (key, (event, _)) = pending.notices.first_key_value()?;
        Some((*key, Arc::clone(event)))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::sync::mpsc;

    use anyroc_core::{Error, ErrorKind};

    use super::*;

    const LOST: u64 = u64::MAX;

    /// It is done once the shared count has reached its number.
    struct Numbered(u64, Arc<AtomicU64>);

    // SAFETY: it stands for no work.
    unsafe impl Event for Numbered {
        fn is_done(&self) -> Result<bool> {
            match self.1.load(SeqCst) {
                LOST => Err(Error::new(ErrorKind::DeviceLost, "lost")),
                reached => Ok(reached >= self.0),
            }
        }

        fn wait(&self) -> Result<()> {
            unreachable!()
        }

        fn elapsed_since(&self, _: &dyn Event) -> Result<Duration> {
            unreachable!()
        }
    }

    #[test]
    fn an_early_event_does_not_wait_for_a_later_one_that_was_given_first() {
        for waiting in [Waiting::Sleep, Waiting::Poll] {
            let (mut notices, reached) = (Notices::new(waiting), Arc::new(AtomicU64::new(0)));
            let (send, received) = mpsc::channel();
            let tickets = [1, 2, 3].map(|number| (number, notices.ticket()));
            drop(notices);
            for (number, ticket) in tickets.into_iter().rev() {
                let event = Arc::new(Numbered(number, reached.clone()));
                let (send, handle) = (send.clone(), Arc::downgrade(&event));
                let notice = move |outcome: Result<()>| {
                    let report = (number, outcome.is_ok(), handle.strong_count());
                    send.send(report).unwrap();
                };
                ticket.notify(event, Box::new(notice)).unwrap();
                thread::sleep(Duration::from_millis(2));
            }
            assert!(received.try_recv().is_err());
            for (count, expected) in [(1, (1, true, 0)), (2, (2, true, 0)), (LOST, (3, false, 0))] {
                reached.store(count, SeqCst);
                let report = received.recv_timeout(Duration::from_secs(60));
                assert_eq!(report, Ok(expected), "{waiting:?}");
            }
        }
    }
}
