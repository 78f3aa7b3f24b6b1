//! Runs a kernel under the checker.

use std::sync::atomic::Ordering::SeqCst;

use anyroc_checker::{Outcome, Turn};
use anyroc_code_object::{ArgKind, HiddenKind, KernelInfo};
use anyroc_emulator::{Controls, Dispatch, Fault};

use super::Check;
use crate::fetched::Prepared;
use crate::fields::Fields;
use crate::packet::Launch;
use crate::queue::Queue;
use crate::report;
use crate::view::KernelView;

impl Check {
    /// ROCm's own kernels run under it too, so that it sees what they write, but are never blamed.
    pub fn run(
        &self,
        queue: &Queue,
        launch: &Launch,
        prepared: &Prepared,
        dispatch: &Dispatch,
        controls: &Controls<'_>,
    ) -> Option<Fault> {
        let (machine, name) = (queue.machine, &prepared.name);
        let view = KernelView::new(queue.view);
        if name.is_rocms_own && name.symbol.is_none() && !self.is_copy_of_a_block(queue, launch) {
            return machine.emulator.run(&view, dispatch, controls).err();
        }
        if !self.is_watching.load(SeqCst) {
            report::refuse(format_args!(
                "cannot check {name}: ROCr has not loaded the simulated driver as a tool. The program must keep HSA_TOOLS_LIB, and cannot run under a profiler"
            ));
        }
        if let Some(host_writes) = &self.host_writes {
            host_writes.collect(&self.checker, &machine.memory);
        }
        let symbol = name.symbol.as_deref().filter(|_| !name.is_rocms_own);
        let pointers = symbol.and_then(|symbol| {
            let object = machine.code.object_at(launch.descriptor)?;
            let kernel = object.kernel(symbol)?;
            self.note_printing(kernel, &prepared.arguments);
            Some(pointers(kernel, &prepared.arguments))
        });
        let work = anyroc_checker::Launch {
            kernel: &match name.is_rocms_own {
                // The checker lets a kernel with such a name copy uninitialised bytes.
                true => "__amd_rocclr_".into(),
                false => name.demangled(),
            },
            turn: Turn::InOrder,
            pointers: &pointers.unwrap_or_default(),
            reaches: &[],
        };
        let (emulator, lines) = (&machine.emulator, &machine.code.debug_info);
        let Outcome { findings, fault } =
            (self.checker).run(emulator, &view, dispatch, controls, &work, lines);
        if !name.is_rocms_own {
            self.findings.count_launch();
            self.findings.add(findings);
        }
        fault
    }

    /// To print an uninitialised value is to use it.
    fn note_printing(&self, kernel: &KernelInfo, arguments: &[u8]) {
        let printing = [HiddenKind::HostcallBuffer, HiddenKind::PrintfBuffer];
        (kernel.hidden_args().iter())
            .filter(|hidden| printing.contains(&hidden.kind()))
            .filter_map(|hidden| arguments.get(hidden.offset() as usize..)?.first_chunk())
            .filter_map(|address| self.block_at(u64::from_le_bytes(*address)))
            .for_each(|block| self.checker.prints_through(block));
    }

    /// The first two arguments of ROCr's copy and fill kernels include the destination. Most often
    /// they load code, which is large and is in no block.
    fn is_copy_of_a_block(&self, queue: &Queue, launch: &Launch) -> bool {
        let arguments: [u8; 16] = (queue.view).read(launch.kernarg, "a block of kernel arguments");
        [0, 8]
            .iter()
            .any(|&at| self.block_at(arguments.u64_at(at)).is_some())
    }
}

/// Each pointer, and each word of a struct that may be one, under its argument's name or number.
fn pointers(kernel: &KernelInfo, arguments: &[u8]) -> Vec<(String, u64)> {
    let mut plain = Vec::new();
    let mut in_structs = Vec::new();
    for (index, arg) in kernel.args().iter().enumerate() {
        let name = arg.name().map_or_else(|| index.to_string(), str::to_owned);
        let bytes = arguments.get(arg.offset() as usize..).unwrap_or_default();
        let words = bytes.as_chunks().0.iter().take(arg.size() as usize / 8);
        match arg.kind() {
            ArgKind::ByValue => &mut in_structs,
            _ => &mut plain,
        }
        .extend(words.map(|word| (name.clone(), u64::from_le_bytes(*word))));
    }
    [plain, in_structs].concat()
}
