//! The host's side of `printf` in kernels.
//!
//! | An AMD kernel declares | It prints by | The backend |
//! |---|---|---|
//! | `hidden_printf_buffer` | appending records to a buffer (OpenCL C, and HIP with `-mprintf-kind=buffered`) | runs it inside [`PrintfBuffer::print_after`] |
//! | `hidden_hostcall_buffer` | sending requests and waiting for each answer (HIP, also for `assert`) | calls [`Hostcall::serve`] while it runs |
//!
//! All text leaves through [`Stream::write`]. Whatever cannot be printed is reported on
//! [`Stream::Error`].
//!
//! Everything that is read here was written by a kernel, which may have gone wrong: no content
//! makes these functions panic, hang or leave their buffer.

mod buffer;
mod float;
mod format;
mod hostcall;
mod literals;
mod loss;
mod records;
mod sink;

pub use buffer::{HostMemory, PrintfBuffer};
pub use hostcall::Hostcall;
pub use loss::Loss;
pub use records::Formats;
pub use sink::{Sink, Stream, set_sink};
