//! The kernels of these tests are correct, so they also show that the checker raises no false alarm.

use anyroc_checker::{Checker, DebugInfo, Launch, Turn};
use anyroc_emulator::{Controls, Dispatch};

use crate::gpu::{Gpu, Module};

impl Gpu {
    /// Runs a dispatch under the checker. The error is its first finding.
    pub fn run_checked(&self, dispatch: &Dispatch, controls: &Controls<'_>) -> Result<(), String> {
        let launch = Launch {
            kernel: "kernel",
            turn: Turn::InOrder,
            pointers: &[],
            reaches: &[],
        };
        let debug_info = DebugInfo::default();
        let outcome = Checker::default().run(
            &self.emulator,
            self,
            dispatch,
            controls,
            &launch,
            &debug_info,
        );
        let failure = (outcome.findings.first())
            .map(ToString::to_string)
            .or(outcome.fault.map(|x| x.to_string()));
        failure.map_or(Ok(()), Err)
    }

    /// The same for a one-dimensional launch that must pass.
    #[track_caller]
    pub fn launch_checked(
        &mut self,
        module: &Module,
        name: &str,
        (grid, group): (usize, u16),
        arguments: &[u64],
    ) {
        let dispatch = self.prepare(module, name, [grid as u32, 1, 1], [group, 1, 1], arguments);
        (self.run_checked(&dispatch, &Controls::default()))
            .unwrap_or_else(|failure| panic!("{name}: {failure}"));
    }
}
