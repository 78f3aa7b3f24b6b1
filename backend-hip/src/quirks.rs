//! What each release of HIP gets wrong or lacks. No other file compares version numbers.
//!
//! `docs/internals/quirks.md` gives the evidence for each entry, and its workaround.

use std::ffi::c_int;
use std::ops::RangeInclusive;

/// The defects and limits of one loaded library. The CUDA driver has the default, which is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    /// The versions of AMD's code objects that it loads, or `None` if it loads none that we can use.
    pub code_object_versions: Option<RangeInclusive<u32>>,
    /// It replays a graph no faster than a loop of launches.
    pub graphs_are_slow: bool,
    /// The most nodes that one graph may have. HIP walks a graph by recursion, which overflows the
    /// stack at a few thousand, and 7.2 is reported to replay stale arguments from about 200 on.
    pub longest_graph: Option<usize>,
    /// It spreads a graph over streams, and can leave out the wait at a fork, a join or a child graph.
    pub drops_edges_between_branches: bool,
    /// Of a graph's nodes that follow no other, only one waits for the earlier work of the stream.
    pub starts_branches_early: bool,
    /// It runs a module's kernel at once, although its stream is being captured.
    pub capture_misses_launches: bool,
    /// It registers host memory only as fine-grained, on which many cards ignore most atomics.
    pub registers_only_fine_grained: bool,
    /// If an allocation of its own fails, it drops the command and reports success, or crashes.
    pub ignores_failed_allocations: bool,
    /// While one thread waits for an event, no other can query it or make a stream wait for it.
    pub wait_locks_event: bool,
    /// Each update of a graph's node takes new argument memory, which is freed only with the graph.
    pub graph_updates_leak: bool,
    /// A fill that lies strictly inside one 8-byte word writes far past its end.
    pub small_fills_overrun: bool,
    /// Destroying a stream frees the signal of a barrier packet that the GPU may not have reached.
    pub frees_busy_signal_with_stream: bool,
    /// At exit it deletes the exiting thread's record twice, unless that thread loaded the library.
    pub deletes_thread_twice_at_exit: bool,
    /// It crashes on a kernel that declares the hidden arguments of device-side enqueue.
    pub crashes_on_enqueue_arguments: bool,
    /// It drops all the arguments of a kernel that declares `hidden_dynamic_lds_size`, or crashes.
    pub mishandles_dynamic_lds_size: bool,
    /// It knows no kind of hidden argument that anyroc does not, and mishandles any other.
    pub knows_no_newer_hidden_arguments: bool,
    /// It cannot answer a kernel that was linked with the newer protocol for calling the host.
    pub has_only_the_first_hostcall_protocol: bool,
}

impl Quirks {
    /// The quirks of HIP on AMD with this major and minor version.
    pub fn of_hip(version: (c_int, c_int)) -> Self {
        Self {
            code_object_versions: match version {
                (..5, _) => None,
                (5, ..7) => Some(3..=4),
                (5, _) | (6, ..3) => Some(3..=5),
                (6, _) => Some(3..=6),
                _ => Some(4..=6),
            },
            graphs_are_slow: version < (5, 6),
            longest_graph: Some(128),
            drops_edges_between_branches: true,
            starts_branches_early: true,
            capture_misses_launches: version < (5, 6),
            registers_only_fine_grained: true,
            ignores_failed_allocations: true,
            wait_locks_event: true,
            graph_updates_leak: true,
            small_fills_overrun: version < (5, 6),
            frees_busy_signal_with_stream: version > (6, 3),
            // The workaround writes to HIP's private state, so it is kept to the release on which
            // the crash has been seen.
            deletes_thread_twice_at_exit: version == (6, 3),
            crashes_on_enqueue_arguments: version < (5, 7),
            mishandles_dynamic_lds_size: version < (6, 1),
            knows_no_newer_hidden_arguments: version <= (7, 2),
            has_only_the_first_hostcall_protocol: version <= (7, 2),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_6_3_has_its_thread_locals_reset() {
        let versions = [(5, 7), (6, 2), (6, 3), (6, 4), (7, 0), (7, 3)];
        let is_reset = |version: &_| Quirks::of_hip(*version).deletes_thread_twice_at_exit;
        assert!(versions.into_iter().filter(is_reset).eq([(6, 3)]));
    }

    #[test]
    fn hip_4_is_refused_since_its_attributes_have_other_numbers() {
        assert_eq!(Quirks::of_hip((4, 5)).code_object_versions, None);
    }
}
