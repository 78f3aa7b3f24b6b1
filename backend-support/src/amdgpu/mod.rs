//! What the backends that load AMD code objects share.

mod dispatch;
mod kernel;
mod occupancy;
mod scratch;
mod segments;

pub use dispatch::{family_of, max_groups};
pub use kernel::{
    any_declares, check_hostcall_protocol, declares, kernel, kernel_names, kernels_of_kind,
    no_host_atomics,
};
pub use occupancy::{Occupancy, compute_units};
pub use scratch::{ScratchBudget, ScratchCheck, ScratchDemand, ScratchSlots};
pub use segments::{Segments, with_fixed_stacks};

/// A symbol that anyroc's compiler leaves in an object which reads the grid's rank from the dispatch packet.
pub const READS_RANK_FROM_PACKET: &str = "anyroc_reads_rank_from_packet";
