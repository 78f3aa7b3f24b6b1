//! anyroc for C and C++. It translates for the facade, and decides nothing.
//!
//! - **The header is the reference.** cbindgen writes it from the public items of this crate, in the
//!   order of the modules below, so their names and comments are in C's terms.
//! - **Every function has one shape.** Inside `call`, it first takes its outputs, then checks each
//!   input with `boundary`, and only then calls the facade. A wrong argument therefore does no work.
//! - **An enum that comes from C is a `MaybeUninit`,** which cbindgen shows as the enum itself,
//!   because it can hold any number.

#![allow(non_camel_case_types, reason = "these are the names in C")]
#![allow(
    unsafe_op_in_unsafe_fn,
    clippy::missing_safety_doc,
    reason = "every function has the same terms, which the top of the header states"
)]

mod boundary;

pub mod version;

pub mod status;

pub mod error;

pub mod select;

pub mod device;

pub mod code;

pub mod program;

pub mod kernel;

pub mod queue;

pub mod buffer;

pub mod copy;

pub mod host_memory;

pub mod argument;

pub mod launch;

pub mod event;

pub mod batch;

pub mod library;

pub mod invocation;

pub mod interop;

pub mod inspect;

pub mod observe;
