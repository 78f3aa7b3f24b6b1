//! The copies that ROCr has been given for one GPU, by all of its queues.

use std::collections::VecDeque;
use std::ptr;
use std::sync::Mutex;

use anyroc_core::Result;
use anyroc_support::lock;

use crate::signal::{Signal, SignalPool};

/// ROCr's queue for copy kernels holds 32 copies. When it is full ROCr spins, even after a fault.
const MOST_COPIES_IN_FLIGHT: usize = 28;

/// Each copy's completion signal, and the signal that it waits for.
#[derive(Default)]
pub struct Engines(Mutex<VecDeque<(Signal, Option<Signal>)>>);

impl Engines {
    /// Has `submit` start a copy from a count of dependencies, their list and a completion signal.
    /// Both signals are kept until the copy is done.
    pub fn start(
        &self,
        signals: &'static SignalPool,
        after: Option<&Signal>,
        submit: impl FnOnce(u32, *const u64, u64) -> Result<()>,
    ) -> Result<Signal> {
        let mut in_flight = lock(&self.0);
        loop {
            in_flight.retain(|(done, _)| !done.is_done());
            if in_flight.len() < MOST_COPIES_IN_FLIGHT {
                break;
            }
            in_flight[0].0.wait()?;
        }
        let (after, done) = (after.filter(|signal| !signal.is_done()), signals.take()?);
        match after {
            Some(after) => submit(1, &after.handle(), done.handle()),
            None => submit(0, ptr::null(), done.handle()),
        }?;
        in_flight.push_back((done.clone(), after.cloned()));
        Ok(done)
    }
}
