//! anyroc's backend on ROCr (`libhsa-runtime64`) alone. Applications use the `anyroc` crate instead.
//!
//! - **A launch is one packet**, written into the queue's ring, with its arguments in a second ring
//!   in host memory. It makes no allocation or system call.
//! - **Queues share a few hardware queues.** One that has its hardware queue to itself pays nothing
//!   for that, and the others take a lock.
//! - **Packets run in order**, except within one level of a graph. Kernels fence at agent scope, and
//!   barrier packets at system scope wherever the host, another queue or a copy engine takes over.
//! - **Room is reclaimed on completion**, which one barrier packet for each quarter of a ring reports.
//! - **Copies and fills are ROCr's**, tied into the queue by signals, so this crate holds no machine
//!   code and works on processors that it has never heard of. ROCr gets each one only when it can
//!   start, so that it holds up no other queue's.
//! - **A fault loses the GPU** for the life of the process. Calls then fail, and nothing that the
//!   device may still use is freed.

mod agent;
mod backend;
mod biased_mutex;
mod byte_ring;
mod channel;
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
mod staging;
mod status;
mod stream;
mod stream_pool;
mod sys;

pub use backend::Hsa;
#[doc(hidden)]
pub use queue::HsaQueue;
