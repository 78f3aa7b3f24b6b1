//! Executes AMD gfx900 and gfx942 compute kernels on the CPU.
//!
//! The emulator plays the GPU's command processor and compute units, and nothing above them: the
//! caller loads the code, owns the memory ([`AddressSpace`]) and describes a launch as an AQL
//! packet does ([`Dispatch`]). LDS and scratch memory are the emulator's own.
//!
//! ```
//! use std::sync::atomic::{AtomicU32, Ordering};
//!
//! use anyroc_emulator::{AddressSpace, Controls, Dispatch, Emulator, Processor, Region};
//!
//! /// One block of memory at device address 0x1000.
//! struct Memory([AtomicU32; 32]);
//!
//! // SAFETY: the block holds only atomics, and outlives every dispatch that borrows it.
//! unsafe impl AddressSpace for Memory {
//!     fn region(&self, _address: u64) -> Option<Region> {
//!         Some(Region::new(0x1000, 128, self.0.as_ptr().cast_mut().cast(), true))
//!     }
//! }
//!
//! let mut words = [0; 32];
//! words[4] = 64; // The descriptor: the code follows it,
//! words[13] = 2 << 1; // and starts with two scalar registers,
//! words[14] = 1 << 3; // which point to the arguments.
//! words[16..20].copy_from_slice(&[
//!     0x7e02_0280, // v_mov_b32 v1, 0
//!     0xdd08_8000, 0x0000_0001, // global_atomic_add v1, v0, s[0:1]
//!     0xbf81_0000, // s_endpgm
//! ]);
//! let memory = Memory(words.map(AtomicU32::new));
//!
//! let dispatch = Dispatch::new(0x1000, 0x1000 + 4 * 31, [100, 1, 1], [100, 1, 1]);
//! Emulator::new(Processor::Gfx900).run(&memory, &dispatch, &Controls::default())?;
//! assert_eq!(memory.0[31].load(Ordering::Relaxed), (0..100).sum());
//! # Ok::<(), anyroc_emulator::Fault>(())
//! ```
//!
//! # Design
//!
//! - Code is decoded once for each thread, a block at a time, when execution first reaches it.
//! - A wavefront is the unit of execution: an instruction is a loop over 64 lanes, vectorised with
//!   AVX2 where the host has it. Groups are spread over threads, and a group's wavefronts take turns.
//! - Each arithmetic instruction is one line of a table: its opcode, its mnemonic and what it does
//!   in one lane. Modifiers, masks and modes are applied around that in one place.
//! - Every access is checked against the caller's regions, so no machine code can harm the host.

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
