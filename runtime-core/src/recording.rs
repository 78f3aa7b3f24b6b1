//! Commands that are prepared once and replayed.

use std::any::Any;

use crate::command::Command;
use crate::error::Result;

/// Commands that a backend has prepared for cheap replay, on any queue of the device.
///
/// # Safety
/// The facade's safe functions rely on these invariants:
/// - A replay has the effect of submitting the commands one by one, in the queue's order. Commands
///   of a graph that no path of edges connects may run in any order, or together.
/// - A replay that has been started keeps the arguments that it had then, whatever later updates do.
/// - An [`update`](Self::update) that returns `true` takes effect for every later replay, and from
///   then on no later replay touches what only the old command named.
/// - [`has_started`](Self::has_started) returns `false` only if the failed replay started nothing.
pub unsafe trait Recording: Any + Send {
    /// Gives the launch at `index` a new grid and new arguments. Replays that have been started keep
    /// the old ones, even if they have not run yet, and the edges of a graph stay as they are. Returns
    /// `false` if it cannot, and the facade then records anew.
    ///
    /// # Errors
    /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
    /// [`Vendor`](crate::ErrorKind::Vendor).
    ///
    /// # Safety
    /// The command at `index` is a launch of the same kernel, and `command` meets the terms of
    /// [`Device::record`](crate::Device::record).
    unsafe fn update(&mut self, index: usize, command: &Command<'_>) -> Result<bool> {
        let _ = (index, command);
        Ok(false)
    }

    /// Whether the replay that has just failed may have started any command. If it has not, the
    /// facade answers a lack of memory by emptying its pool and replaying again.
    fn has_started(&self) -> bool {
        true
    }
}
