//! The traits that an anyroc backend implements. Applications use the `anyroc` crate instead.
//!
//! - **Backends are thin.** The facade validates every request, orders queues, pools memory and
//!   decides when things are released. A backend reports only what a caller cannot foresee, such as
//!   running out of memory or losing the device.
//! - **Objects are released in a known order.** The facade drops a [`Memory`], [`Program`],
//!   [`Recording`] or [`Queue`] only once the device has finished with it, a [`Kernel`] before its
//!   program, and the [`Device`] last. Only an [`Event`] may be dropped while still pending.
//! - **A queue has one user at a time**, so its methods take `&mut self` and need no lock.
//! - **A backend only meets its own objects**, from the same device, and gets them back to their
//!   concrete type with [`downcast()`]. The methods with `peer` in their names are the exception.
//! - **Traits grow by methods with defaults**, and plain types are `#[non_exhaustive]`. Where a
//!   backend could not safely ignore a new field, as in a [`Region`] or a [`Command::Copy`], there
//!   will be a new method or variant instead.

mod backend;
mod check;
mod command;
mod device;
mod device_info;
mod downcast;
mod error;
mod event;
mod finding;
mod kernel;
mod kernel_info;
mod memory;
mod program;
mod queue;
mod raw;
mod recording;
mod report;
mod settings;

pub use anyroc_code_object::CodeObject;
pub use backend::Backend;
#[doc(hidden)]
pub use check::{Announcement, Checks, Intent, Observed, StepOfReplay};
pub use command::{Captured, Command};
pub use device::Device;
pub use device_info::{CodeFormat, DeviceInfo, DeviceKind, Feature, Language};
pub use downcast::downcast;
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, Notice};
pub use finding::{Finding, FindingKind, Site, SourceLine};
pub use kernel::{Kernel, Launch, Slot, SlotKind};
pub use kernel_info::{KernelProperties, Param, ParamKind};
pub use memory::{HostAccess, Memory, MemoryKind, Pitched, Region};
pub use program::{Image, Program};
pub use queue::Queue;
pub use raw::{Ownership, RawHandle};
pub use recording::Recording;
#[doc(hidden)]
pub use report::Report;
pub use settings::Settings;
