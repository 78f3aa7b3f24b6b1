//! Turns an error or a panic into a status, and keeps it for its thread.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyroc::{Error, ErrorKind, Result};

use super::text::Texts;
use crate::status::anyroc_status;

pub(crate) struct Failure {
    pub status: anyroc_status,
    pub error: Error,
    pub texts: Texts,
}

thread_local! {
    static LAST_FAILURE: RefCell<Option<Arc<Failure>>> = const { RefCell::new(None) };
}

/// Runs the body of an exported function.
#[inline(always)]
pub(crate) fn call(body: impl FnOnce() -> Result<()>) -> anyroc_status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(outcome) => report(outcome),
        Err(panic) => report_panic(panic),
    }
}

#[inline(always)]
pub(crate) fn report(outcome: Result<()>) -> anyroc_status {
    match outcome {
        Ok(()) => anyroc_status::ANYROC_OK,
        Err(error) => keep(error.kind().into(), error),
    }
}

#[cold]
fn report_panic(panic: Box<dyn Any + Send>) -> anyroc_status {
    let words = (panic.downcast_ref::<String>().map(String::as_str))
        .or(panic.downcast_ref::<&str>().copied())
        .unwrap_or("no message");
    let message = format!("this is a bug in anyroc, please report it: {words}");
    let error = Error::new(ErrorKind::Vendor, message);
    keep(anyroc_status::ANYROC_ERROR_INTERNAL, error)
}

#[cold]
fn keep(status: anyroc_status, error: Error) -> anyroc_status {
    let failure = Arc::new(Failure {
        status,
        error,
        texts: Texts::default(),
    });
    // A thread that is exiting has nowhere to keep it.
    let _ = LAST_FAILURE.try_with(|last| last.replace(Some(failure)));
    status
}

pub(crate) fn with_last_failure<T>(read: impl FnOnce(&Arc<Failure>) -> T) -> Option<T> {
    let found = LAST_FAILURE.try_with(|last| last.borrow().as_ref().map(read));
    found.ok().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_its_words() {
        let status = call(|| panic!("index {} is wrong", 7));
        assert_eq!(status, anyroc_status::ANYROC_ERROR_INTERNAL);
        let message = with_last_failure(|failure| failure.error.to_string()).unwrap();
        assert!(message.ends_with("index 7 is wrong"), "{message}");
    }
}
