//! One program runs its GPU kernels on whichever ROCm stack the machine has: HIP, raw HSA or OpenCL.
//!
//! ```
//! use anyroc::{Code, Grid, Selector, Source};
//!
//! const SAXPY: &str = "KERNEL void saxpy(float a, GLOBAL const float *x, GLOBAL float *y, uint32_t n) {
//!     size_t i = get_global_id(0);
//!     if (i < n) y[i] += a * x[i];
//! }";
//! # const PREBUILT: &[u8] = include_bytes!("../examples/kernels/prebuilt/saxpy-v4.hipfb");
//!
//! let device = Selector::new().allow_emulator(true).open()?;
//! // `device.compile(source)` is enough wherever there is a compiler.
//! let program = device.load_first([Code::bytes(PREBUILT), Code::source(Source::portable(SAXPY))])?;
//! let saxpy = program.kernel("saxpy")?;
//! let queue = device.queue()?;
//! let (x, y) = (queue.upload(&[1.0f32; 1000])?, queue.upload(&[2.0f32; 1000])?);
//! // SAFETY: the kernel stays inside its two buffers of 1000 elements.
//! unsafe { queue.launch(&saxpy, Grid::cover(1000, 256), (2.0f32, &x, &y, 1000u32))? };
//! assert_eq!(queue.download(&y)?, [4.0; 1000]);
//! # Ok::<(), anyroc::Error>(())
//! ```
//!
//! - **Handles are shared.** [`Device`], [`Queue`], [`Program`], [`Kernel`], [`Buffer`] and
//!   [`Event`] are cheap to clone, `Send` and `Sync`, and keep alive what they need. Two handles
//!   are equal, and hash alike, if they name the same object.
//! - **A buffer orders its own uses.** Using it on a second queue waits, on the device, for the uses
//!   on the first that it conflicts with. Reads, and uses of different slices, run side by side.
//! - **Dropping never stalls.** Memory and programs are released once every queue is past them.
//! - **Every launch is checked** against the kernel's metadata before it reaches a driver. What
//!   the kernel then does cannot be checked on a GPU, which is why launching is `unsafe`. Test it
//!   under the [checker](Selector::check).
//! - **Errors are values**, with an [`ErrorKind`] to act on.

mod batch;
mod check;
mod config;
mod device;
#[doc(hidden)]
pub mod dynamic;
mod foreign;
mod identity;
mod launch;
mod library;
mod locks;
mod memory;
mod order;
mod printf;
mod program;
mod queue;
mod refusal;
mod select;
mod trace;

#[doc(no_inline)]
pub use anyroc_code_object as code_object;
pub use anyroc_compiler::{DefineValue, Math, Source};
pub use anyroc_core::{
    CodeFormat, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Finding, FindingKind,
    KernelProperties, Language, Ownership, Param, ParamKind, RawHandle, Result, Site, SourceLine,
};
pub use batch::{Batch, Commands, Step};
pub use bytemuck::{self, Pod};
pub use config::{Config, DeviceChoice};
pub use device::{Device, PoolStats};
pub use half::{bf16, f16};
pub use launch::{
    AddressOf, ArgList, Argument, Arguments, ByValue, Extent, Grid, GroupMemory, Null, PackedArgs,
    Reaching, Variable,
};
pub use library::{Invocation, Library, PassedOver, Timing};
#[doc(hidden)]
pub use memory::ElementType;
pub use memory::{AnyBuffer, Buffer, Loan, LoanError, Pinned};
pub use printf::{PrintStream, reset_printf_sink, set_printf_sink};
pub use program::{Code, Kernel, Program};
pub use queue::{
    Event, EventFuture, HostRead, HostWrite, Queue, Rows, Transfer, TransferError, TransferFuture,
};
pub use select::{BackendReport, Selector, backend_name, backend_names, register_backend};
pub use trace::Trace;

/// The traits that a backend implements, for [`register_backend`].
pub mod backend {
    pub use anyroc_core::{
        Backend, CodeObject, Command, Device, Event, Image, Kernel, Launch, Memory, MemoryKind,
        Pitched, Program, Queue, Recording, Region, Settings, Slot, SlotKind, downcast,
    };
}

/// Opens the device that the environment and the configuration file ask for, or else the first
/// GPU that probing finds, or else a CPU. Use a [`Selector`] to choose in code.
///
/// # Errors
/// Those of [`Selector::open`].
pub fn open() -> Result<Device> {
    Selector::new().open()
}

#[cfg(doctest)]
mod misuse;
