//! What each OpenCL driver offers beyond the specification, gets wrong or lacks.
//!
//! `docs/internals/quirks.md` gives the evidence for each entry, and its workaround.

use crate::describe::Driver;

/// The particulars of one device's driver. The default describes a driver that has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Quirks {
    /// Its binaries are AMD code objects.
    pub(crate) loads_code_objects: bool,
    /// It answers `CL_DEVICE_GLOBAL_FREE_MEMORY_AMD`.
    pub(crate) reports_free_memory: bool,
    /// It runs on ROCr, and may report success for work that ROCr has stopped.
    pub(crate) hides_faults: bool,
    /// It lets a command overtake earlier ones unless they name a common buffer.
    pub(crate) overlaps_commands: bool,
    /// Waiting for an event uses the event's queue, which the event does not keep alive.
    pub(crate) event_needs_its_queue: bool,
    /// Releasing a queue frees the signal of a barrier packet that the GPU may not have reached.
    pub(crate) frees_busy_signal_with_queue: bool,
    /// It aborts or hangs if it finds no memory for code, a queue, scratch or a copy engine.
    pub(crate) mishandles_failed_allocations: bool,
    /// It finds memory for a buffer only when the buffer is first used.
    pub(crate) allocates_on_first_use: bool,
    /// All its memory is the host's, and only `CL_MEM_ALLOC_HOST_PTR` makes it allocate at once.
    pub(crate) has_only_host_memory: bool,
    /// Its kernels use a `CL_MEM_USE_HOST_PTR` buffer in place, atomics included. Others may keep a copy.
    pub(crate) uses_host_memory_in_place: bool,
    /// It reports a largest group of 256 for every kernel.
    pub(crate) understates_group_size: bool,
    /// Its compiler overflows its own stack on a kernel that is recursive.
    pub(crate) crashes_on_recursion: bool,
    /// Its `printf` reads a vector that is wider than the CPU's registers from the wrong place.
    pub(crate) misprints_wide_vectors: bool,
    /// It keeps the private memory of a whole group on one thread's stack, and never checks that it fits.
    pub(crate) overflows_thread_stack: bool,
    /// Its kernels are native code in this process, which writes its own text to standard output
    /// and raises `SIGFPE` on a division by zero.
    pub(crate) runs_kernels_in_process: bool,
}

impl Quirks {
    /// `version` is the text of `CL_DRIVER_VERSION`.
    pub(crate) fn of(driver: Driver, version: &str) -> Self {
        let major = version.split('.').next().and_then(|text| text.parse().ok());
        let is_old_pocl = driver == Driver::Pocl && major.is_none_or(|major: u32| major < 7);
        let is_amd = driver == Driver::Amd;
        Self {
            loads_code_objects: is_amd,
            reports_free_memory: is_amd,
            // Build numbers do not tell the releases apart, and watching an older one does no harm.
            hides_faults: is_amd && version.contains("(HSA"),
            overlaps_commands: is_amd,
            event_needs_its_queue: is_amd,
            frees_busy_signal_with_queue: is_amd,
            mishandles_failed_allocations: is_amd,
            allocates_on_first_use: matches!(driver, Driver::Nvidia | Driver::Other),
            has_only_host_memory: driver == Driver::Pocl,
            uses_host_memory_in_place: is_amd || driver == Driver::Pocl,
            understates_group_size: driver == Driver::Nvidia,
            crashes_on_recursion: is_old_pocl,
            misprints_wide_vectors: is_old_pocl,
            overflows_thread_stack: is_old_pocl,
            runs_kernels_in_process: driver == Driver::Pocl,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_decide_where_releases_differ() {
        assert!(Quirks::of(Driver::Pocl, "3.1+debian").crashes_on_recursion);
        assert!(!Quirks::of(Driver::Pocl, "10.0").crashes_on_recursion);
        assert!(Quirks::of(Driver::Amd, "3581.0 (HSA1.1,LC)").hides_faults);
        assert!(!Quirks::of(Driver::Amd, "3652.0 (PAL,LC)").hides_faults);
    }

    #[test]
    fn nvidia_gets_none_of_the_workarounds_for_others() {
        let expected = Quirks {
            allocates_on_first_use: true,
            understates_group_size: true,
            ..Quirks::default()
        };
        assert_eq!(Quirks::of(Driver::Nvidia, "580.65.06"), expected);
    }
}
