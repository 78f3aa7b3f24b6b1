//! The entry point.

use crate::{AddressSpace, Controls, Dispatch, Fault, FaultKind, Processor};

/// One emulated GPU. It may run dispatches from several threads at once.
pub struct Emulator {
    processor: Processor,
}

impl Emulator {
    /// An emulator that runs large dispatches on all cores.
    pub fn new(processor: Processor) -> Self {
        Self { processor }
    }

    /// The processor that it emulates.
    pub fn processor(&self) -> Processor {
        self.processor
    }

    /// Forgets decoded code and descriptors. Call it when memory that held either is rewritten.
    pub fn invalidate_code(&self) {}

    /// Runs a dispatch to its end.
    pub fn run(
        &self,
        _memory: &dyn AddressSpace,
        _dispatch: &Dispatch,
        _controls: &Controls<'_>,
    ) -> Result<(), Fault> {
        let name = "(no instruction is implemented yet)".to_owned();
        Err(Fault {
            kind: FaultKind::UnsupportedInstruction { name },
            location: None,
        })
    }
}
