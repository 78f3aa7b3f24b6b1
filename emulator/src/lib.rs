//! Executes AMD gfx900 and gfx942 compute kernels on the CPU.
//!
//! The emulator plays the GPU's command processor and compute units, and nothing above them: the
//! caller loads the code, owns the memory ([`AddressSpace`]) and describes a launch as an AQL
//! packet does ([`Dispatch`]). LDS and scratch memory are the emulator's own.

mod address_space;
mod code;
mod decode;
mod dispatch;
mod emulator;
mod fault;
mod float;
mod interpreter;
mod job;
mod lanes;
mod launch;
mod listing;
mod memory;
mod mode;
mod operand;
mod processor;
mod rounding;
mod scalar;
mod vector;
mod wave;
mod worker;

pub use address_space::{AddressSpace, PRIVATE_APERTURE, Region, SHARED_APERTURE};
pub use dispatch::{Controls, Dispatch, MAX_GROUP_SEGMENT, MAX_GROUP_SIZE, MAX_PRIVATE_SEGMENT};
pub use emulator::Emulator;
pub use fault::{Access, Fault, FaultKind, Location, Segment};
#[doc(hidden)]
pub use listing::Listing;
pub use processor::Processor;
