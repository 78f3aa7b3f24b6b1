//! The assertions and data that cases share.

use std::fmt::Debug;
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake};

use anyroc::{Batch, Buffer, ErrorKind, Queue};

use crate::Check;

/// Panics unless `result` is an error of this kind whose message has all of `words`.
#[track_caller]
pub(crate) fn assert_fails<T>(result: anyroc::Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else {
        panic!("expected an error of the kind {kind:?} with {words:?}, but the call succeeded");
    };
    let message = error.to_string();
    assert!(
        error.kind() == kind && words.iter().all(|word| message.contains(word)),
        "expected {kind:?} with {words:?}, found {error:?}"
    );
}

/// As `assert_eq!`, but shows only the first element that differs.
#[track_caller]
pub(crate) fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len(), "the lengths differ");
    if found != expected {
        let index = found
            .iter()
            .zip(expected)
            .take_while(|(a, b)| a == b)
            .count();
        panic!(
            "element {index} of {}: expected {:?}, found {:?}",
            found.len(),
            expected[index],
            found[index]
        );
    }
}

/// Bytes with no short period, so that a copy from the wrong place shows.
pub(crate) fn noise(len: usize, seed: u32) -> Vec<u8> {
    let mut words = Vec::with_capacity(len / 4 + 1);
    let mut state = seed;
    while words.len() * 4 < len {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        words.push(state ^ state >> 15);
    }
    anyroc::bytemuck::cast_slice(&words)[..len].to_vec()
}

/// Runs a future on this thread. It sleeps until it is woken, so a lost wake-up shows as a time-out.
pub(crate) fn block_on<F: IntoFuture>(future: F) -> F::Output {
    struct Signal(mpsc::Sender<()>);
    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }
    let ((sender, woken), mut future) = (mpsc::channel(), pin!(future.into_future()));
    let waker = Arc::new(Signal(sender)).into();
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => woken.recv().expect("the waker is alive"),
        }
    }
}

/// Panics unless every element of `buffer` is `value`.
#[track_caller]
pub(crate) fn assert_all(queue: &Queue, buffer: &Buffer<u32>, value: u32) -> Check {
    assert_same(&queue.download(buffer)?, &vec![value; buffer.len()]);
    Ok(())
}

/// Replays a batch of the suite's, whose launches stay inside their buffers and keep their promises.
pub(crate) fn replay(queue: &Queue, batch: &mut Batch) -> Check {
    // SAFETY: see above.
    Ok(unsafe { queue.replay(batch) }?)
}
