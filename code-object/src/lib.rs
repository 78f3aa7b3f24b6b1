//! Reads and writes AMD GPU binaries in safe Rust, with no ROCm installed.
//!
//! - A [`Container`] is any file that holds device code. It is read by ranges, so choosing the
//!   objects for one device leaves the bytes of the others alone.
//! - A [`CodeObject`] is one parsed ELF file, cheap to clone, with a [`KernelInfo`] per kernel.
//! - A [`TargetId`] names a device, or what an object was built for.
//! - An [`ArgLayout`] fills in a kernel's hidden arguments at launch.
//!
//! The ELF header is the truth about an object; the ID that a bundle gives it is a hint. Bad input
//! gives an [`Error`] with the offset and the field, and [`limits`] bounds what a file can ask for.
//!
//! ```no_run
//! use anyroc_code_object::{CodeObject, Container, TargetId};
//!
//! let device: TargetId = "gfx90a:sramecc+:xnack-".parse()?;
//! for object in Container::open("librocrand.so")?.select(&device, CodeObject::MAX_VERSION)? {
//!     for kernel in object.kernels() {
//!         println!("{} takes {} arguments", kernel.demangled(), kernel.args().len());
//!     }
//! }
//! # Ok::<(), anyroc_code_object::Error>(())
//! ```
#![forbid(unsafe_code)]

mod code_object;
mod container;
mod descriptor;
mod elf;
mod error;
mod kernel;
mod layout;
pub mod limits;
mod metadata;
mod source;
mod target;

pub use code_object::CodeObject;
pub use container::{
    Bundle, BundleFormat, BundleWriter, Compression, Container, Entry, Miss, NoFit, Offer, Payload,
};
pub use descriptor::KernelDescriptor;
pub use elf::{Header, Relocation, Segment, Symbol, SymbolKind};
pub use error::{Error, ForeignFormat, Result};
#[doc(hidden)]
pub use kernel::demangle;
pub use kernel::{Arg, ArgKind, HiddenArg, HiddenKind, KernelInfo, KernelKind};
pub use layout::{ArgLayout, HiddenValues};
pub use target::{Mismatch, TargetId};
