//! Reads and writes AMD GPU binaries in safe Rust, with no ROCm installed.
//!
//! - A [`Container`] is any file that holds device code. It is read by ranges, so choosing the
//!   objects for one device leaves the bytes of the others alone.
//! - A [`CodeObject`] is one parsed ELF file, cheap to clone, with a [`KernelInfo`] per kernel.
//! - A [`TargetId`] names a device, or what an object was built for.
//! - An [`ArgLayout`] fills in a kernel's hidden arguments at launch.
//!
//! The ELF header is the truth about an object; the ID that a bundle gives it is a hint. Bad input
//! gives an [`Error`] with the offset and the field, and what a file can ask for is bounded.
//!
//! ```
//! use anyroc_code_object::{CodeObject, Container, TargetId};
//!
//! // A host library with two translation units, each built for gfx900 and gfx1030.
//! let library = Container::open("tests/fixtures/host.so")?;
//! let device: TargetId = "gfx900:xnack-".parse()?;
//! let objects = library.select(&device, CodeObject::MAX_VERSION)?;
//! assert_eq!(objects.len(), 2);
//! for kernel in objects.iter().flat_map(CodeObject::kernels) {
//!     println!("{} takes {} arguments", kernel.demangled(), kernel.args().len());
//! }
//! # Ok::<(), anyroc_code_object::Error>(())
//! ```
#![forbid(unsafe_code)]

mod code_object;
mod container;
mod descriptor;
mod elf;
mod error;
mod foreign;
mod kernel;
mod layout;
#[doc(hidden)]
pub mod limits;
mod metadata;
mod no_fit;
mod processor;
mod source;
mod target;
mod target_errors;

pub use code_object::CodeObject;
pub use container::{Bundle, BundleFormat, BundleWriter, Compression, Container, Entry, Payload};
pub use elf::{Symbol, SymbolKind};
pub use error::{Error, Result};
pub use foreign::ForeignFormat;
pub use kernel::{Arg, ArgKind, HiddenArg, HiddenKind, KernelInfo, KernelKind};
pub use layout::{ArgLayout, HiddenValues};
pub use no_fit::NoFit;
pub use target::TargetId;

// For anyroc's other crates, which pin this one's version. What is hidden can change in any release.
#[doc(hidden)]
pub use {
    descriptor::{KernelDescriptor, UserSgpr},
    elf::{Header, Relocation, Segment},
    kernel::demangle,
    metadata::MetadataEdit,
    no_fit::{Miss, Offer},
    processor::{Family, MatrixInstructions, Processor, RegisterFile, Version},
    target::Mismatch,
};

// A private field must not cost a public type these traits.
const _: () = {
    const fn is_shareable<T: Send + Sync + std::fmt::Debug>() {}
    is_shareable::<(Container, Bundle, Entry, BundleWriter, ArgLayout, Error)>();
    is_shareable::<(CodeObject, KernelInfo, Symbol, TargetId)>();
};
