//! Carries commands from a queue's user to its thread, without allocating.
//!
//! There are two batches of fixed capacity. The user fills one, and waits if it is full; the thread
//! works through the other, and then exchanges them.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use anyroc_support::lock;

use crate::kernel::MAX_ARGUMENT_BYTES;

const BATCH_COMMANDS: usize = 4096;
const BATCH_BYTES: usize = 4 * MAX_ARGUMENT_BYTES;

/// A list of commands, each with the number of the batch's bytes that belong to it.
struct Batch<C> {
    commands: Vec<(C, usize)>,
    bytes: Vec<u8>,
}

impl<C> Batch<C> {
    fn new() -> Self {
        Self {
            commands: Vec::with_capacity(BATCH_COMMANDS),
            bytes: Vec::with_capacity(BATCH_BYTES),
        }
    }
}

struct State<C> {
    waiting: Batch<C>,
    is_working: bool,
    is_closed: bool,
}

pub(crate) struct Inbox<C> {
    state: Mutex<State<C>>,
    /// One condition variable is enough, since there are only two threads and they never both wait.
    changed: Condvar,
}

impl<C> Inbox<C> {
    pub(crate) fn new() -> Self {
        Self {
            state: Mutex::new(State {
                waiting: Batch::new(),
                is_working: false,
                is_closed: false,
            }),
            changed: Condvar::new(),
        }
    }

    fn wait_until(&self, is_met: impl Fn(&State<C>) -> bool) -> MutexGuard<'_, State<C>> {
        let state = self
            .changed
            .wait_while(lock(&self.state), |state| !is_met(state));
        state.unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a command. `bytes` must be no longer than [`MAX_ARGUMENT_BYTES`].
    pub(crate) fn send(&self, command: C, bytes: &[u8]) {
        let mut state = self.wait_until(|State { waiting, .. }| {
            waiting.commands.len() < BATCH_COMMANDS
                && waiting.bytes.len() + bytes.len() <= BATCH_BYTES
        });
        state.waiting.commands.push((command, bytes.len()));
        state.waiting.bytes.extend_from_slice(bytes);
        if !state.is_working {
            drop(state);
            self.changed.notify_all();
        }
    }

    /// Whether a command without bytes could be added at once.
    pub(crate) fn has_room(&self) -> bool {
        lock(&self.state).waiting.commands.len() < BATCH_COMMANDS
    }

    /// Waits until every command has been carried out.
    pub(crate) fn drain(&self) {
        drop(self.wait_until(|state| !state.is_working && state.waiting.commands.is_empty()));
    }

    pub(crate) fn close(&self) {
        lock(&self.state).is_closed = true;
        self.changed.notify_all();
    }

    /// Hands each command to `carry_out`, until the inbox is closed and empty.
    pub(crate) fn serve(&self, mut carry_out: impl FnMut(C, &[u8])) {
        let mut batch = Batch::new();
        loop {
            let mut state =
                self.wait_until(|state| state.is_closed || !state.waiting.commands.is_empty());
            if state.waiting.commands.is_empty() {
                return;
            }
            std::mem::swap(&mut state.waiting, &mut batch);
            state.is_working = true;
            drop(state);
            self.changed.notify_all();

            let mut start = 0;
            for (command, length) in batch.commands.drain(..) {
                carry_out(command, &batch.bytes[start..][..length]);
                start += length;
            }
            batch.bytes.clear();
            lock(&self.state).is_working = false;
            self.changed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_fits_arrives_whole_and_in_order() {
        let inbox = Inbox::new();
        let bytes_of = |number: usize| vec![number as u8; number % 700];
        let received = Mutex::new(Vec::new());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                inbox.serve(|number, bytes| {
                    lock(&received).push((number, bytes == bytes_of(number)))
                })
            });
            (0..5 * BATCH_COMMANDS).for_each(|number| inbox.send(number, &bytes_of(number)));
            inbox.drain();
            let count_when_drained = lock(&received).len();
            inbox.close();
            assert_eq!(count_when_drained, 5 * BATCH_COMMANDS);
        });
        assert!(
            lock(&received)
                .iter()
                .enumerate()
                .all(|(index, &entry)| entry == (index, true))
        );
        assert_eq!(lock(&inbox.state).waiting.bytes.capacity(), BATCH_BYTES);
    }
}
