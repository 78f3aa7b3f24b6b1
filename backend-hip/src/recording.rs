//! A recorded batch or graph: the library's graphs, which a replay launches one after another.

use std::cell::Cell;

use anyroc_core::{Command, Recording, Result, downcast};
use anyroc_support::amdgpu::ScratchDemand;

use crate::capture::HipCaptured;
use crate::context::Context;
use crate::graph::Graph;
use crate::kernel::HipKernel;
use crate::plan::{Part, Rules};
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
    pieces: Vec<Piece>,
    /// For each command, its piece and its node in that.
    places: Vec<(usize, usize)>,
    updates: usize,
    most_updates: usize,
    /// Enough for each of its launches.
    pub scratch: ScratchDemand,
    /// Whether the last replay got as far as to launch a graph.
    pub has_started: Cell<bool>,
}

enum Piece {
    Graph(Graph),
    Captured(HipCaptured),
}

impl HipRecording {
    /// Records `commands`, in their order unless `after` has a graph's edges. The result is `None` if
    /// a loop of plain calls is to do the work.
    ///
    /// # Safety
    /// The terms of [`Device::record_graph`](anyroc_core::Device::record_graph).
    pub unsafe fn new(
        context: Context,
        commands: &[Command<'_>],
        after: Option<&[Vec<usize>]>,
    ) -> Result<Option<Self>> {
        let quirks = &context.api.quirks;
        if quirks.graphs_are_slow {
            return Ok(None);
        }
        let is_captured = |index: usize| matches!(commands[index], Command::Captured(_));
        let record = |stands_alone: &dyn Fn(usize) -> bool| {
            let rules = Rules {
                longest_graph: quirks.longest_graph.unwrap_or(usize::MAX),
                has_only_chains: quirks.drops_edges_between_branches,
                stands_alone,
            };
            // SAFETY: the caller's terms are the same.
            unsafe { Self::of_parts(context, commands, &rules.plan(commands.len(), after)) }
        };
        // Captured work is best as a child graph, but CUDA refuses a child that allocates memory.
        if !quirks.drops_edges_between_branches
            && (0..commands.len()).any(is_captured)
            && let Some(recording) = record(&|_| false)?
        {
            return Ok(Some(recording));
        }
        record(&is_captured)
    }

    /// # Safety
    /// As for [`new`](Self::new).
    unsafe fn of_parts(
        context: Context,
        commands: &[Command<'_>],
        parts: &[Part],
    ) -> Result<Option<Self>> {
        let quirks = &context.api.quirks;
        let mut recording = Self {
            context,
            pieces: Vec::with_capacity(parts.len()),
            places: vec![(0, 0); commands.len()],
            updates: 0,
            most_updates: if quirks.graph_updates_leak {
                UPDATES + UPDATES_PER_COMMAND * commands.len()
            } else {
                usize::MAX
            },
            scratch: ScratchDemand::default(),
            has_started: Cell::new(false),
        };
        for (index, part) in parts.iter().enumerate() {
            let piece = match *part {
                Part::Alone(command) => match commands[command] {
                    Command::Captured(work) => {
                        Piece::Captured(downcast::<HipCaptured>(work)?.clone())
                    }
                    _ => return Ok(None),
                },
                Part::Graph(_) if context.require_room(room::FOR_ONE_CALL).is_err() => {
                    return Ok(None);
                }
                Part::Graph(ref nodes) => {
                    for (place, node) in nodes.iter().enumerate() {
                        recording.places[node.command] = (index, place);
                        recording.note_scratch(&commands[node.command])?;
                    }
                    // SAFETY: the caller's terms are the same.
                    match unsafe { Graph::new(context, commands, nodes) }? {
                        Some(graph) => Piece::Graph(graph),
                        None => return Ok(None),
                    }
                }
            };
            recording.pieces.push(piece);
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
        for piece in &self.pieces {
            // SAFETY: the caller's terms.
            unsafe {
                match piece {
                    Piece::Graph(graph) => graph.launch(stream),
                    Piece::Captured(work) => work.launch(stream),
                }
            }?;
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
        let (piece, place) = self.places[index];
        match &mut self.pieces[piece] {
            // SAFETY: the caller vouches that the node launches this kernel.
            Piece::Graph(graph) => unsafe { graph.update(place, launch) },
            Piece::Captured(_) => Ok(false),
        }
    }

    fn has_started(&self) -> bool {
        self.has_started.get()
    }
}
