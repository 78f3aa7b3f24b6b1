//! Executes compute kernels for AMD's Vega, CDNA and RDNA processors on the CPU.
//!
//! **This crate has no public API.** It is published because anyroc's `emu` backend is built on it.
//! Use it through that backend: `anyroc::Selector::new().backend("emu")`. What it exports is for
//! anyroc's own crates, which pin its version, and can change in any release.
//!
//! It plays the GPU's command processor and compute units, and nothing above them: the caller loads
//! the code, owns the memory and describes a launch as an AQL packet does. LDS and scratch memory
//! are the emulator's own.
//!
//! # Design
//!
//! - Code is decoded once for each thread, a block at a time, when execution first reaches it.
//! - A wavefront is the unit of execution: an instruction is a loop over its lanes, vectorised with
//!   AVX2 where the host has it. Groups are spread over threads, and a group's wavefronts take turns.
//! - Opcodes, fields and features are data, in `isa`. One decoder reads them for every processor,
//!   and finds an instruction's meaning by its mnemonic.
//! - Each arithmetic instruction is one line of a table: its mnemonics and what it does in one
//!   lane. Modifiers, masks and modes are applied around that in one place.
//! - Every access is checked against the caller's regions, so no machine code can harm the host.

#![allow(
    missing_docs,
    clippy::missing_errors_doc,
    reason = "`decoded` shows the interpreter's types to the checker, and to no user"
)]

mod address_space;
mod byte_float;
mod code;
mod decode;
#[doc(hidden)]
pub mod decoded;
mod dispatch;
mod emulator;
mod fault;
mod float;
mod interpreter;
mod isa;
mod job;
mod lanes;
mod launch;
mod listing;
mod matrix;
mod memory;
mod min_max;
mod mode;
mod observer;
mod operand;
mod processor;
mod rounding;
mod scalar;
mod scheduler;
mod sync;
mod turns;
mod vector;
mod wave;
mod worker;

#[doc(hidden)]
pub use {
    address_space::{AddressSpace, Atomics, PRIVATE_APERTURE, Region, SHARED_APERTURE, read_words},
    dispatch::{Controls, Dispatch, MAX_GROUP_SEGMENT, MAX_GROUP_SIZE, MAX_PRIVATE_SEGMENT},
    emulator::{Emulator, RESIDENT_GROUPS},
    fault::{Access, Fault, FaultKind, Location, Segment, UnfinishedWaves},
    listing::{Listing, Register},
    observer::{AccessKind, AtomicOperation, GroupObserver, MemoryAccess, Observer, WaveView},
    processor::Processor,
    sync::{Counter, Scope, Synchronisation, Wait, WaitRules},
    wave::Start,
};
