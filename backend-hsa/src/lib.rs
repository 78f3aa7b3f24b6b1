//! anyroc's backend on ROCr (`libhsa-runtime64`) alone. Applications use the `anyroc` crate instead.
//!
//! - **A launch is one packet**, written into the queue's ring, with its arguments in a second ring
//!   in host memory. It takes no lock and makes no allocation or system call.
//! - **Every packet has the barrier bit.** Kernels fence at agent scope, and barrier packets at
//!   system scope wherever the host, another queue or a copy engine takes over.
//! - **Room is reclaimed on completion**, which one barrier packet for each quarter of a ring reports.
//! - **Copies and fills are ROCr's**, tied into the queue by signals, so this crate holds no machine
//!   code and works on processors that it has never heard of.
//! - **A fault loses the GPU** for the life of the process. Calls then fail, and nothing that the
//!   device may still use is freed.

mod agent;
mod backend;
mod byte_ring;
mod context;
mod describe;
mod device;
mod engines;
mod event;
mod fault;
mod gpu;
mod hardware_queue;
mod health;
mod host;
mod hostcall;
mod kernel;
mod memory;
mod packet;
mod packet_ring;
mod printf;
mod program;
mod query;
mod queue;
mod quirks;
mod recording;
mod signal;
mod status;
mod stream;
mod sys;
mod transfer;

pub use backend::Hsa;
#[doc(hidden)]
pub use queue::HsaQueue;
