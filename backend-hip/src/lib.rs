//! anyroc's backend for HIP's module API. Applications use the `anyroc` crate instead.
//!
//! - **One table, two platforms.** On AMD the functions come from `libamdhip64` (ROCm 5.2 to 7.x).
//!   On NVIDIA, HIP is only a header over CUDA, so the same table is filled from the CUDA driver
//!   (12.4 or later). `HIP_PLATFORM` chooses; without it, AMD is tried first.
//! - **The current device belongs to the caller.** Each call makes its own device current and puts
//!   the thread's choice back.
//! - **Nothing is torn down.** The library stays loaded and a primary context stays retained, as
//!   under the vendors' own runtimes, so that handles can be dropped at any point of a process's exit.
//!
//! The `linked` feature fills the AMD table at link time, through `hip-sys`.

mod backend;
mod bounce;
mod capture;
mod context;
mod describe;
mod device;
mod event;
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod exit;
mod exit_gate;
mod graph;
mod image;
mod kernel;
mod memory;
mod metadata;
mod peer;
mod plan;
mod printf;
mod program;
mod queue;
mod quirks;
mod recording;
mod room;
mod shared;
mod stack;
mod status;
mod stream;
mod sys;
mod thread_end;

pub use backend::Hip;
#[doc(hidden)]
pub use queue::HipQueue;
