//! The steps that the interpreter runs, for a checker that follows values through them.
//!
//! These are the interpreter's own types, so what a checker reads cannot drift from what is executed.

pub use crate::decode::{Instruction, Matrix};
pub use crate::lanes::{LANES, active};
pub use crate::matrix::{Dependencies, Field, Sum};
pub use crate::memory::Memory;
pub use crate::memory::addressing::Address;
pub use crate::memory::forms::Form;
pub use crate::memory::scalar::ScalarMemory;
pub use crate::memory::transfer::{Action, Half, Transfer};
pub use crate::operand::{Operand, Type};
pub use crate::scalar::Scalar;
pub use crate::scalar::control::Control;
pub use crate::scalar::table::Form as ScalarForm;
pub use crate::vector::Vector;
pub use crate::vector::cross_lane::{CrossLane, Inactive, Partner};
pub use crate::vector::modifiers::{Destination, Part, Rest, Source};
pub use crate::wave::{EXEC, FIRST_AGPR, M0, SPARE_SGPR, SPARE_VGPR, TTMP0, VCC, VGPR_ROWS, Wave};
