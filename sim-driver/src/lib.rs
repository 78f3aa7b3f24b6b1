//! A stand-in for the amdgpu kernel driver, so that unmodified ROCm libraries run on the emulator.
//!
//! **This crate has no public API.** It is published because the `anyroc` command carries it.
//!
//! `anyroc sim` preloads this library. It answers for `/dev/kfd`, the render nodes and the
//! topology in sysfs (`hooks`), serves their ioctls (`kfd`, `drm`), and plays the command
//! processor with one thread for each queue (`queue`, `aql`, `sdma`). `card` describes the GPUs.
//! `rocr` watches the program's calls of ROCr, and `check` runs its kernels under the checker.
//!
//! Its purpose is to find mistakes in the code that drives it, so it is stricter than hardware: a
//! mistake in a packet ends the process (`report`). A fault inside a user's kernel is delivered as
//! hardware delivers it.

#![cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]

mod amd_queue;
mod aql;
mod card;
mod check;
mod choice;
mod clock;
mod code;
mod control;
mod dispatch;
mod driver;
mod drm;
mod errno;
mod events;
mod fault;
mod fetched;
mod fields;
mod hooks;
mod interrupt;
mod kernel;
mod kfd;
mod log;
mod machine;
mod memory;
mod overlap;
mod packet;
mod preflight;
mod process;
mod queue;
mod report;
mod rocr;
mod scheduler;
mod scratch;
mod sdma;
mod settings;
mod signal;
mod topology;
mod view;
