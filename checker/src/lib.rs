//! Finds a kernel's bugs while anyroc's emulator runs its machine code.
//!
//! **This crate has no public API.** It is published because anyroc's `emu` backend is built on it.
//! What it exports is for anyroc's own crates, which pin its version, and can change in any release.
//!
//! Its caller owns the device's memory, and tells a [`Checker`] of everything that happens to it.

mod barriers;
mod bounds;
mod buffers;
mod checker;
mod debug_info;
mod endless;
mod faults;
mod findings;
mod json;
mod lookahead;
mod marks;
mod observer;
mod operands;
mod races;
mod scene;
mod values;
mod waits;
mod work;

#[doc(hidden)]
pub use {
    checker::{Checker, Outcome},
    debug_info::DebugInfo,
    json::json,
    work::{Contents, Launch, Reach, Turn},
};
