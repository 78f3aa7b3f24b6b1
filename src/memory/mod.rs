//! Device memory: allocations, ranges of them, and typed handles.

mod allocation;
mod buffer;
mod element;
mod loan;
mod pinned;
mod view;

pub(crate) use allocation::{Allocation, Origin, byte_size};
pub use buffer::{AnyBuffer, Buffer};
pub(crate) use buffer::{BufferType, uses_among};
pub use element::ElementType;
pub use loan::{Loan, LoanError};
pub use pinned::Pinned;
pub(crate) use view::{NO_USES, OwnedUses, View};
