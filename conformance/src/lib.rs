//! The cases that every anyroc backend must pass.
//!
//! - **A case is written once**, against the public API, and declares what it [needs](Need).
//!   Absent means skipped, with the reason; broken means failed.
//! - **It needs no compiler** on the seven AMD processors for which the kernels are prebuilt. Other
//!   devices compile them, so one binary runs anywhere, with no files beside it.
//! - **A [`Worker`] runs cases in a child process**, so that a hang or an abort in a driver fails
//!   one case, and the rest go on.
//!
//! The types here are stable. The list of cases is not: a release can add, rename and tighten them.
//!
//! To check a backend of your own, register it and run the cases on it:
//!
//! ```
//! use anyroc::Selector;
//! use anyroc_conformance::{Outcome, Subject};
//!
//! let subject = Subject::open(Selector::new().backend("emu"))?;
//! for case in anyroc_conformance::cases().iter().filter(|case| case.is_quick()) {
//!     if let Outcome::Failed(why) = case.run(&subject) {
//!         panic!("{}: {why}", case.name());
//!     }
//! }
//! # Ok::<(), anyroc::Error>(())
//! ```

mod allocator;
mod case;
mod cases;
mod checks;
mod kernels;
mod need;
mod outcome;
mod subject;
mod worker;

pub use allocator::CountingAllocator;
pub use case::Case;
pub use cases::cases;
#[doc(hidden)]
pub use cases::portable_texts;
pub use need::Need;
pub use outcome::{Check, Outcome, Stop};
pub use subject::Subject;
pub use worker::{Worker, serve};
