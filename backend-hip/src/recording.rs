//! A recorded batch: graphs that a replay launches one after another.

use std::cell::Cell;

use anyroc_core::{Command, Recording, Result, downcast};
use anyroc_support::amdgpu::ScratchDemand;

use crate::context::Context;
use crate::graph::Graph;
use crate::kernel::HipKernel;
use crate::room;
use crate::sys::Handle;

/// Where updates leak memory, the recording is made anew after this many, which frees it.
const UPDATES: usize = 4096;
/// A longer recording costs more to make, so it is allowed this many more for each command.
const UPDATES_PER_COMMAND: usize = 16;
/// HIP crashes if an update finds no memory for its arguments, but asking costs too much to do it
/// for each. So many updates take far less than the room that is asked for.
const UPDATES_PER_CHECK: usize = 64;

pub struct HipRecording {
    context: Context,
    graphs: Vec<Graph>,
    commands_per_graph: usize,
    updates: usize,
    most_updates: usize,
    /// Enough for each of its launches.
    pub scratch: ScratchDemand,
    /// Whether the last replay got as far as to launch a graph.
    pub has_started: Cell<bool>,
}

impl HipRecording {
    /// `None` if a loop of plain calls is to do the work.
    ///
    /// # Safety
    /// The terms of [`Device::record`](anyroc_core::Device::record).
    pub unsafe fn new(context: Context, commands: &[Command<'_>]) -> Result<Option<Self>> {
        let quirks = &context.api.quirks;
        if quirks.graphs_are_slow {
            return Ok(None);
        }
        let mut recording = Self {
            context,
            graphs: Vec::new(),
            commands_per_graph: quirks.longest_graph.unwrap_or(usize::MAX),
            updates: 0,
            most_updates: if quirks.graph_updates_leak {
                UPDATES + UPDATES_PER_COMMAND * commands.len()
            } else {
                usize::MAX
            },
            scratch: ScratchDemand::default(),
            has_started: Cell::new(false),
        };
        for part in commands.chunks(recording.commands_per_graph) {
            if context.require_room(room::FOR_ONE_CALL).is_err() {
                return Ok(None);
            }
            // SAFETY: the caller's terms are the same.
            let Some(graph) = (unsafe { Graph::new(context, part) })? else {
                return Ok(None);
            };
            recording.graphs.push(graph);
            part.iter()
                .try_for_each(|command| recording.note_scratch(command))?;
        }
        Ok(Some(recording))
    }

    fn note_scratch(&mut self, command: &Command<'_>) -> Result<()> {
        if let Command::Launch(launch) = command {
            let kernel = downcast::<HipKernel>(launch.kernel)?;
            self.scratch = self.scratch.max(kernel.scratch_demand(launch));
        }
        Ok(())
    }

    /// # Safety
    /// The terms of [`Queue::replay`](anyroc_core::Queue::replay), and the stream is alive.
    #[inline]
    pub unsafe fn launch(&self, stream: Handle) -> Result<()> {
        for graph in &self.graphs {
            // SAFETY: the caller's terms.
            self.context.call("replay the graph", |hip| unsafe {
                (hip.hipGraphLaunch)(graph.executable, stream)
            })?;
            self.has_started.set(true);
        }
        Ok(())
    }
}

// SAFETY: on both platforms an update leaves the replays that were started earlier as they were.
unsafe impl Recording for HipRecording {
    unsafe fn update(&mut self, index: usize, command: &Command<'_>) -> Result<bool> {
        let Command::Launch(launch) = command else {
            return Ok(false);
        };
        let is_short_of_memory = self.updates.is_multiple_of(UPDATES_PER_CHECK)
            && self.context.require_room(room::FOR_ONE_CALL).is_err();
        if self.updates == self.most_updates || is_short_of_memory {
            return Ok(false);
        }
        self.updates += 1;
        self.note_scratch(command)?;
        let graph = &mut self.graphs[index / self.commands_per_graph];
        // SAFETY: the caller vouches that the node launches this kernel.
        unsafe { graph.update(index % self.commands_per_graph, launch) }
    }

    fn has_started(&self) -> bool {
        self.has_started.get()
    }
}
