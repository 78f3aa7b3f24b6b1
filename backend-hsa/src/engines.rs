//! The copies that ROCr has been given for one GPU, by all of its queues.

use std::collections::VecDeque;
use std::ptr;
use std::sync::Mutex;

use anyroc_core::Result;
use anyroc_support::lock;

use crate::signal::{Signal, SignalPool};

/// ROCr's queue for copy kernels holds 32 copies. When it is full ROCr spins, even after a fault.
const MOST_COPIES_IN_FLIGHT: usize = 28;

#[derive(Default)]
pub struct Engines {
    /// Each copy's completion signal, and the signal that it waits for.
    in_flight: Mutex<VecDeque<(Signal, Option<Signal>)>>,
    are_set_up: Mutex<bool>,
}

impl Engines {
    /// Runs `set_up`, unless an earlier call has succeeded.
    pub fn set_up_once(&self, set_up: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut are_set_up = lock(&self.are_set_up);
        if !*are_set_up {
            set_up()?;
            *are_set_up = true;
        }
        Ok(())
    }

    /// Has `submit` start a copy from a count of dependencies, their list and a completion signal.
    /// Both signals are kept until the copy is done.
    pub fn start(
        &self,
        signals: &'static SignalPool,
        after: Option<&Signal>,
        submit: impl FnOnce(u32, *const u64, u64) -> Result<()>,
    ) -> Result<Signal> {
        let mut in_flight = lock(&self.in_flight);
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
