//! A recorded batch or graph: prebuilt packets, whose arguments are written once and never change.
//!
//! A launch that names its queue, or that has been updated, keeps its arguments on the heap instead,
//! and each replay writes them to the queue's ring. So an update never touches what the device reads.
//!
//! A graph is played level by level. Only the first launch of a level has the barrier bit, so the
//! others start without waiting for it to end. A level's copies and fills run before its launches.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;

use anyroc_core::{Command, Launch, Recording, Result, downcast};
use anyroc_support::amdgpu::ScratchDemand;
use anyroc_support::{Shape, levels};

use crate::channel::Channel;
use crate::engines::CopyJob;
use crate::gpu::Gpu;
use crate::host::host_pointer;
use crate::kernel::{Entry, HsaKernel, QueueValues};
use crate::memory::{Block, Place};
use crate::packet::{Packet, Start};
use crate::staging::Staging;

pub struct HsaRecording {
    gpu: &'static Gpu,
    /// One packet for each launch, in the order of a replay.
    packets: Vec<Packet>,
    /// For each command that is a launch, its place in `packets`.
    places: Vec<usize>,
    /// The launches that a replay writes afresh instead of their packet, by their place.
    rewritten: BTreeMap<usize, Rewritten>,
    /// The copies and fills, each with the number of packets before it.
    transfers: Vec<(usize, Transfer)>,
    _arguments: Block,
    /// Enough for each of its launches.
    pub scratch: ScratchDemand,
    /// Whether the last replay got as far as to write packets.
    pub has_started: Cell<bool>,
}

struct Rewritten {
    entry: Entry,
    shape: Shape,
    visible: Vec<u8>,
}

enum Transfer {
    Copy(CopyJob),
    Fill {
        to: Place,
        size: usize,
        pattern: Vec<u8>,
    },
}

fn entry<'a>(launch: &Launch<'a>) -> Result<&'a Entry> {
    Ok(&downcast::<HsaKernel>(launch.kernel)?.entry)
}

impl HsaRecording {
    /// Records `commands`, in their order unless `after` has a graph's edges. The result is `None` if a
    /// kernel prints through a buffer, since the host has to read that after each launch.
    pub fn new(
        gpu: &'static Gpu,
        commands: &[Command<'_>],
        after: Option<&[Vec<usize>]>,
    ) -> Result<Option<Self>> {
        let one_by_one = || (0..commands.len()).map(|index| vec![index]).collect();
        let (mut launches, mut transfers, mut bytes) = (Vec::new(), Vec::new(), 0usize);
        for level in after.map_or_else(one_by_one, levels) {
            let level_start = launches.len();
            for index in level {
                let transfer = match commands[index] {
                    Command::Launch(ref launch) => {
                        let entry = entry(launch)?;
                        if entry.formats.is_some() {
                            return Ok(None);
                        }
                        let start = if launches.len() == level_start {
                            Start::InOrder
                        } else {
                            Start::Overlapping
                        };
                        let (size, align) = entry.block();
                        let offset = bytes.next_multiple_of(align);
                        launches.push((index, launch, start, offset));
                        bytes = offset + size;
                        continue;
                    }
                    Command::Copy { to, from, size } => {
                        Transfer::Copy(CopyJob::linear(gpu, Place::of(to)?, Place::of(from)?, size))
                    }
                    Command::Fill { to, size, pattern } => Transfer::Fill {
                        to: Place::of(to)?,
                        size,
                        pattern: pattern.to_vec(),
                    },
                    _ => return Ok(None),
                };
                transfers.push((level_start, transfer));
            }
        }
        let arguments = Block::for_arguments(gpu, bytes)?;
        let base = arguments.address();
        let mut recording = Self {
            gpu,
            packets: Vec::with_capacity(launches.len()),
            places: vec![0; commands.len()],
            rewritten: BTreeMap::new(),
            transfers,
            _arguments: arguments,
            scratch: ScratchDemand::default(),
            has_started: Cell::new(false),
        };
        for (place, (index, launch, start, offset)) in launches.into_iter().enumerate() {
            let (entry, pointer) = (entry(launch)?, host_pointer(base + offset as u64));
            // SAFETY: the block lies in the new memory, which nothing else uses yet.
            let block = unsafe { std::slice::from_raw_parts_mut(pointer, entry.block().0) };
            let no_queue = QueueValues::default();
            let packet = entry.encode(block, Shape::of(launch), launch.block, &no_queue, 0);
            recording.packets.push(packet.starting(start));
            recording.places[index] = place;
            recording.note_scratch(entry, launch);
            if entry.names_its_queue() {
                recording.rewrite(place, entry, launch);
            }
        }
        Ok(Some(recording))
    }

    fn note_scratch(&mut self, entry: &Entry, launch: &Launch<'_>) {
        let demand = self.gpu.scratch_demand(entry.scratch(), launch);
        self.scratch = self.scratch.max(demand);
    }

    fn rewrite(&mut self, place: usize, entry: &Entry, launch: &Launch<'_>) {
        let rewritten = self.rewritten.entry(place).or_insert_with(|| Rewritten {
            entry: entry.clone(),
            shape: Shape::default(),
            visible: Vec::new(),
        });
        rewritten.shape = Shape::of(launch);
        launch.block.clone_into(&mut rewritten.visible);
    }

    /// # Safety
    /// The terms of [`Queue::replay`](anyroc_core::Queue::replay).
    pub unsafe fn replay(&self, channel: &mut Channel, staging: &mut Staging) -> Result<()> {
        let mut next = 0;
        // SAFETY: the caller vouches for the commands, and keeps the recording until they are done.
        unsafe {
            for (place, transfer) in &self.transfers {
                self.launch(channel, next..*place)?;
                match transfer {
                    Transfer::Copy(job) => drop(channel.copy(*job)?),
                    Transfer::Fill { to, size, pattern } => {
                        staging.fill(channel, *to, *size, pattern)?;
                    }
                }
                next = *place;
            }
            self.launch(channel, next..self.packets.len())
        }
    }

    /// Starts the launches at these places, which are whole levels.
    ///
    /// # Safety
    /// As for [`replay`](Self::replay).
    unsafe fn launch(&self, channel: &mut Channel, places: Range<usize>) -> Result<()> {
        if places.is_empty() {
            return Ok(());
        }
        let (mut stream, mut next) = (channel.for_kernels(), places.start);
        // SAFETY: the caller's terms.
        unsafe {
            for (&place, launch) in self.rewritten.range(places.clone()) {
                stream.dispatch_prebuilt(&self.packets[next..place])?;
                let start = self.packets[place].start();
                stream.dispatch(&launch.entry, launch.shape, &launch.visible, 0, start)?;
                next = place + 1;
            }
            stream.dispatch_prebuilt(&self.packets[next..places.end])?;
        }
        stream.ring_doorbell();
        Ok(())
    }
}

// SAFETY: see `Hsa`.
unsafe impl Recording for HsaRecording {
    unsafe fn update(&mut self, index: usize, command: &Command<'_>) -> Result<bool> {
        let Command::Launch(launch) = command else {
            return Ok(false);
        };
        let entry = entry(launch)?;
        self.note_scratch(entry, launch);
        self.rewrite(self.places[index], entry, launch);
        Ok(true)
    }

    fn has_started(&self) -> bool {
        self.has_started.get()
    }
}
