//! Runs a kernel under the checker.

use std::sync::atomic::Ordering::SeqCst;

use anyroc_checker::{Outcome, Turn};
use anyroc_code_object::{ArgKind, HiddenKind, KernelInfo};
use anyroc_emulator::{Controls, Dispatch, Fault};

use super::Check;
use crate::fetched::Prepared;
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
        let ends = (name.is_rocms_own).then(|| self.blocks_of_a_copy(queue, launch, prepared));
        // Most often ROCr's kernel loads code, which is large and is in no block.
        if name.symbol.is_none() && ends.as_ref().is_some_and(Vec::is_empty) {
            return machine.emulator.run(&view, dispatch, controls).err();
        }
        if !self.is_watching.load(SeqCst) {
            report::refuse(format_args!(
                "cannot check {name}: ROCr has not loaded the simulated driver as a tool. The program must keep HSA_TOOLS_LIB, and cannot run under a profiler"
            ));
        }
        if let Some(host_writes) = &self.host_writes {
            let collect_at = |start| host_writes.collect_at(&self.checker, &machine.memory, start);
            match ends {
                Some(ends) => ends.into_iter().for_each(collect_at),
                // A user's kernel can follow pointers to any block.
                None => host_writes.collect(&self.checker, &machine.memory),
            }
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

    /// The starts of the blocks that the arguments of one of ROCm's own kernels point into.
    fn blocks_of_a_copy(&self, queue: &Queue, launch: &Launch, prepared: &Prepared) -> Vec<u64> {
        // ROCr's declare no arguments. Their first two are the ends of a copy or a fill.
        let first_two: [u8; 16];
        let arguments = match prepared.name.symbol {
            Some(_) => &prepared.arguments[..],
            None => {
                first_two = (queue.view).read(launch.kernarg, "a block of kernel arguments");
                &first_two
            }
        };
        let words = arguments.as_chunks().0.iter();
        let blocks = words.filter_map(|word| self.block_at(u64::from_le_bytes(*word)));
        Vec::from_iter(blocks.map(|block| block.start))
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
