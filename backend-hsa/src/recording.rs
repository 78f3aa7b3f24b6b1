//! A recorded batch: prebuilt packets, whose arguments are written once and never change.
//!
//! A launch that names its queue, or that has been updated, keeps its arguments on the heap instead,
//! and each replay writes them to the queue's ring. So an update never touches what the device reads.

use std::cell::Cell;

use anyroc_core::{Command, Launch, Recording, Result, downcast};
use anyroc_support::Shape;
use anyroc_support::amdgpu::ScratchDemand;

use crate::gpu::Gpu;
use crate::host::host_pointer;
use crate::kernel::{Entry, HsaKernel, QueueValues};
use crate::memory::{Block, Place};
use crate::packet::Packet;
use crate::stream::Stream;
use crate::transfer;

pub struct HsaRecording {
    gpu: &'static Gpu,
    /// One packet for each command. The packets of the commands in `others` are not used.
    packets: Vec<Packet>,
    /// The commands that are not a prebuilt packet, by ascending index.
    others: Vec<(usize, Step)>,
    _arguments: Block,
    /// Enough for each of its launches.
    pub scratch: ScratchDemand,
    /// Whether the last replay got as far as to write packets.
    pub has_started: Cell<bool>,
}

enum Step {
    Launch {
        entry: Box<Entry>,
        shape: Shape,
        visible: Vec<u8>,
    },
    Copy {
        to: Place,
        from: Place,
        size: usize,
    },
    Fill {
        to: Place,
        size: usize,
        pattern: Vec<u8>,
    },
}

fn entry<'a>(launch: &Launch<'a>) -> Result<&'a Entry> {
    Ok(&downcast::<HsaKernel>(launch.kernel)?.entry)
}

impl Step {
    fn launch(launch: &Launch<'_>) -> Result<Self> {
        Ok(Self::Launch {
            entry: Box::new(entry(launch)?.clone()),
            shape: Shape::of(launch),
            visible: launch.block.to_vec(),
        })
    }
}

impl HsaRecording {
    /// Records `commands`. The result is `None` if a kernel prints through a buffer, since the host
    /// has to read that after each launch.
    pub fn new(gpu: &'static Gpu, commands: &[Command<'_>]) -> Result<Option<Self>> {
        let (mut others, mut prebuilt, mut bytes) = (Vec::new(), Vec::new(), 0usize);
        let mut scratch = ScratchDemand::default();
        for (index, command) in commands.iter().enumerate() {
            if let Command::Launch(launch) = command {
                scratch = scratch.max(gpu.scratch_demand(entry(launch)?.scratch(), launch));
            }
            let step = match *command {
                Command::Launch(ref launch) => match entry(launch)? {
                    entry if entry.formats.is_some() => return Ok(None),
                    entry if entry.names_its_queue() => Step::launch(launch)?,
                    entry => {
                        let (size, align) = entry.block();
                        let offset = bytes.next_multiple_of(align);
                        prebuilt.push((index, launch, entry, offset));
                        bytes = offset + size;
                        continue;
                    }
                },
                Command::Copy { to, from, size } => Step::Copy {
                    to: Place::of(to)?,
                    from: Place::of(from)?,
                    size,
                },
                Command::Fill { to, size, pattern } => Step::Fill {
                    to: Place::of(to)?,
                    size,
                    pattern: pattern.to_vec(),
                },
                _ => return Ok(None),
            };
            others.push((index, step));
        }
        let (arguments, mut packets) = (
            Block::for_arguments(gpu, bytes)?,
            vec![Packet([0; 8]); commands.len()],
        );
        for (index, launch, entry, offset) in prebuilt {
            let start = host_pointer(arguments.address() + offset as u64);
            // SAFETY: the block lies in the new memory, which nothing else uses yet.
            let block = unsafe { std::slice::from_raw_parts_mut(start, entry.block().0) };
            packets[index] = entry.encode(
                block,
                Shape::of(launch),
                launch.block,
                &QueueValues::default(),
                0,
            );
        }
        Ok(Some(Self {
            gpu,
            packets,
            others,
            _arguments: arguments,
            scratch,
            has_started: Cell::new(false),
        }))
    }

    /// # Safety
    /// The terms of [`Queue::replay`](anyroc_core::Queue::replay).
    pub unsafe fn replay(&self, stream: &mut Stream) -> Result<()> {
        let mut next = 0;
        // SAFETY: the caller vouches for the commands, and keeps the recording until they are done.
        unsafe {
            for (index, step) in &self.others {
                stream.dispatch_prebuilt(&self.packets[next..*index])?;
                match step {
                    Step::Launch {
                        entry,
                        shape,
                        visible,
                    } => stream.dispatch(entry, *shape, visible, 0),
                    Step::Copy { to, from, size } => transfer::copy(stream, *to, *from, *size),
                    Step::Fill { to, size, pattern } => transfer::fill(stream, *to, *size, pattern),
                }?;
                next = index + 1;
            }
            stream.dispatch_prebuilt(&self.packets[next..])?;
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
        let demand = self.gpu.scratch_demand(entry(launch)?.scratch(), launch);
        self.scratch = self.scratch.max(demand);
        match self
            .others
            .binary_search_by_key(&index, |(index, _)| *index)
        {
            Err(place) => self.others.insert(place, (index, Step::launch(launch)?)),
            Ok(place) => {
                let Step::Launch { shape, visible, .. } = &mut self.others[place].1 else {
                    return Ok(false);
                };
                *shape = Shape::of(launch);
                launch.block.clone_into(visible);
            }
        }
        Ok(true)
    }

    fn has_started(&self) -> bool {
        self.has_started.get()
    }
}
