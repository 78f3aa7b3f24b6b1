//! The flow of packets through one hardware queue: room in its rings, fences, and what has completed.
//!
//! **Order.** Every barrier packet has the barrier bit, so one that completes vouches for all before it.
//!
//! **Room.** Launches are admitted a window at a time, which is a quarter of either ring. Inside a
//! window a launch only compares two numbers. At its end comes a checkpoint, a barrier packet with a
//! signal, and then a wait for older checkpoints until the next window is free. One slot beyond the
//! window is always free, for that barrier. Events and copies are checkpoints too.
//!
//! **Visibility.** Kernels acquire and release at agent scope. An *edge* is a barrier that does both
//! at system scope. One stands wherever the host, a copy engine or another queue takes over or hands
//! back, and the first kernel after it acquires at system scope.

use std::collections::VecDeque;

use anyroc_code_object::TargetId;
use anyroc_core::Result;
use anyroc_support::Shape;

use crate::byte_ring::ByteRing;
use crate::gpu::Gpu;
use crate::hardware_queue::HardwareQueue;
use crate::host::{host_pointer, prefetch};
use crate::kernel::{Entry, MAX_ARGUMENT_BYTES};
use crate::memory::Block;
use crate::packet::{Packet, Scope, Start};
use crate::signal::Signal;

/// The size of the argument ring (kernarg memory) for each slot of the packet ring. A block with
/// all hidden arguments takes 384 bytes or more.
const ARGUMENT_BYTES_PER_PACKET: usize = 512;
/// How many checkpoints a loop of launches keeps in flight. Their signals are made with the queue,
/// so that no launch allocates.
const USUAL_CHECKPOINTS: usize = 8;

/// A barrier packet with a signal, and the positions in each ring up to which its completion frees
/// room.
struct Checkpoint {
    signal: Signal,
    /// Whether it only ends a window, so that nobody else has its signal.
    ends_window: bool,
    _dependency: Option<Signal>,
    packets: u64,
    arguments: u64,
}

pub struct Stream {
    // This field comes first, so that the queue is dropped before the memory that it uses.
    queue: HardwareQueue,
    arguments: ByteRing,
    argument_memory: Block,
    /// Where the window ends, in packets and in the argument ring.
    packet_limit: u64,
    argument_limit: u64,
    /// The scope of the next kernel's acquire fence, and that of the kernels after it.
    next_acquire: Scope,
    usual_acquire: Scope,
    completed: u64,
    checkpoints: VecDeque<Checkpoint>,
    /// Signals for the ends of windows, which copies and events must not use up.
    window_signals: Vec<Signal>,
}

impl Gpu {
    pub fn is_gfx12(&self) -> bool {
        let target = self.agent.limits.processor.parse().ok();
        let version = target.as_ref().and_then(TargetId::version);
        version.is_some_and(|version| version.major == 12)
    }
}

impl Stream {
    /// Unless it `may_create` a hardware queue, it takes a spare one even if that has another size.
    pub fn new(gpu: &'static Gpu, ring_size: u32, may_create: bool) -> Result<Self> {
        let argument_bytes =
            (ring_size as usize * ARGUMENT_BYTES_PER_PACKET).max(4 * MAX_ARGUMENT_BYTES);
        // Before the queue: a ROCr with assertions on aborts if that is what runs out of memory.
        let argument_memory = Block::for_arguments(gpu, argument_bytes)?;
        let (queue, arguments) = (
            HardwareQueue::new(gpu, ring_size, may_create)?,
            ByteRing::new(argument_bytes),
        );
        let window_signals = (0..USUAL_CHECKPOINTS)
            .map(|_| gpu.signals.take())
            .collect::<Result<Vec<_>>>()?;
        // HIP has every kernel on gfx12 acquire at system scope.
        let usual_acquire = if gpu.is_gfx12() {
            Scope::System
        } else {
            Scope::Agent
        };
        Ok(Self {
            packet_limit: queue.written() + queue.view.ring.size() / 4,
            completed: queue.written(),
            argument_limit: arguments.quarter(),
            queue,
            arguments,
            argument_memory,
            next_acquire: Scope::System,
            usual_acquire,
            checkpoints: VecDeque::with_capacity(USUAL_CHECKPOINTS),
            window_signals,
        })
    }

    #[inline]
    fn gpu(&self) -> &'static Gpu {
        self.queue.gpu
    }

    /// Writes a launch and its arguments, without ringing the doorbell.
    ///
    /// # Safety
    /// The kernel is sound to run with these arguments, which it and they outlive.
    #[inline]
    pub unsafe fn dispatch(
        &mut self,
        entry: &Entry,
        shape: Shape,
        visible: &[u8],
        printf_buffer: u64,
        start: Start,
    ) -> Result<()> {
        let (size, align) = entry.block();
        let block = self.arguments.place(size, align);
        if self.queue.written() >= self.packet_limit || block.end > self.argument_limit {
            self.open_window(block.end)?;
        }
        let address = self.argument_memory.address() + self.arguments.claim(block);
        // This is where the arguments of the launch after next will go, if it is like this one.
        prefetch(
            address + 2 * ((size + align - 1) & !(align - 1)) as u64,
            size.min(ARGUMENT_BYTES_PER_PACKET),
        );
        // SAFETY: the block lies in the window, so the device has finished with these bytes.
        let block = unsafe { std::slice::from_raw_parts_mut(host_pointer(address), size) };
        let packet = entry.encode(block, shape, visible, &self.queue.values, printf_buffer);
        let acquire = std::mem::replace(&mut self.next_acquire, self.usual_acquire);
        // SAFETY: the slot lies in the window. The rest is the caller's terms.
        unsafe {
            self.queue
                .append(std::iter::once(packet.starting(start).acquiring(acquire)))
        };
        Ok(())
    }

    /// Writes launches whose arguments lie elsewhere. The doorbell rings only between windows.
    ///
    /// # Safety
    /// What the packets name is sound to run, and outlives them.
    pub unsafe fn dispatch_prebuilt(&mut self, mut packets: &[Packet]) -> Result<()> {
        while !packets.is_empty() {
            let room = self.packet_room()?.min(packets.len());
            let (mut next, usual) = (self.next_acquire, self.usual_acquire);
            let run = packets[..room]
                .iter()
                .map(|packet| packet.acquiring(std::mem::replace(&mut next, usual)));
            // SAFETY: the slots lie in the window. The rest is the caller's terms.
            unsafe { self.queue.append(run) };
            (self.next_acquire, packets) = (usual, &packets[room..]);
        }
        Ok(())
    }

    /// Tells the device about the packets so far. Call it after one or more dispatches.
    #[inline]
    pub fn ring_doorbell(&mut self) {
        self.queue.ring_doorbell();
    }

    /// Does all that can fail for the next packet, which must be an edge, and returns a signal for it.
    pub fn prepare_edge(&mut self) -> Result<Signal> {
        self.packet_room()?;
        self.retire();
        self.gpu().signals.take()
    }

    /// Appends an edge that also waits for `dependency`, after [`prepare_edge`](Self::prepare_edge).
    pub fn push_prepared_edge(&mut self, signal: Signal, dependency: Option<Signal>) {
        assert!(
            self.queue.written() < self.packet_limit,
            "no slot was prepared"
        );
        self.push_checkpoint(Scope::System, signal, dependency);
        self.next_acquire = Scope::System;
    }

    /// Whether two edges, as a copy needs, could be appended without waiting for the device.
    pub fn has_room(&self) -> bool {
        let (view, written) = (self.queue.view, self.queue.written() + 2);
        if written <= self.packet_limit {
            return true;
        }
        let passed = self.checkpoints.iter();
        let newest = passed.take_while(|next| next.signal.is_done()).last();
        let completed = newest.map_or(self.completed, |newest| newest.packets);
        let arguments_free_below = newest.map_or(self.arguments.free_below(), |newest| {
            newest.arguments + 4 * self.arguments.quarter()
        });
        let read_index = view.read_index(self.gpu().api);
        written + view.ring.size() / 4 < view.ring.free_below(completed, read_index)
            && self.arguments.head() + self.arguments.quarter() <= arguments_free_below
    }

    /// How many slots are left in the window. If there are none, it opens the next window first.
    fn packet_room(&mut self) -> Result<usize> {
        if self.queue.written() >= self.packet_limit {
            self.open_window(0)?;
        }
        Ok((self.packet_limit - self.queue.written()) as usize)
    }

    /// Ends the window, and waits for room for another that reaches at least to `argument_end`.
    #[cold]
    fn open_window(&mut self, argument_end: u64) -> Result<()> {
        self.retire();
        let covered = self
            .checkpoints
            .back()
            .map_or(self.completed, |last| last.packets);
        if covered < self.queue.written() {
            let signal = match self.window_signals.pop() {
                Some(signal) => signal,
                None => self.gpu().signals.take()?,
            };
            self.push_checkpoint(Scope::None, signal, None);
        }
        let view = self.queue.view;
        let packet_limit = self.queue.written() + view.ring.size() / 4;
        let argument_limit = argument_end.max(self.arguments.head() + self.arguments.quarter());
        while packet_limit
            >= view
                .ring
                .free_below(self.completed, view.read_index(self.gpu().api))
            || argument_limit > self.arguments.free_below()
        {
            self.wait_for_oldest()?;
        }
        (self.packet_limit, self.argument_limit) = (packet_limit, argument_limit);
        Ok(())
    }

    /// Appends a barrier packet that is a checkpoint. It takes a slot of the window, or the spare
    /// slot beyond it.
    fn push_checkpoint(&mut self, scope: Scope, signal: Signal, dependency: Option<Signal>) {
        let packet = Packet::barrier(
            scope,
            dependency.as_ref().map_or(0, Signal::handle),
            signal.handle(),
        );
        self.checkpoints.push_back(Checkpoint {
            signal,
            ends_window: scope == Scope::None,
            _dependency: dependency,
            packets: self.queue.written() + 1,
            arguments: self.arguments.head(),
        });
        // SAFETY: the slot is free, and the checkpoint keeps both signals until the packet has completed.
        unsafe { self.queue.append(std::iter::once(packet)) };
        self.queue.ring_doorbell();
    }

    fn wait_for_oldest(&mut self) -> Result<()> {
        match self.checkpoints.front() {
            Some(oldest) => oldest.signal.wait()?,
            // Every packet has completed, but the read index has not caught up yet.
            None => self
                .gpu()
                .health
                .check()
                .map(|()| std::thread::yield_now())?,
        }
        self.retire();
        Ok(())
    }

    fn retire(&mut self) {
        while let Some(oldest) = self
            .checkpoints
            .front()
            .filter(|oldest| oldest.signal.is_done())
        {
            self.completed = oldest.packets;
            self.arguments.release(oldest.arguments);
            let passed = self.checkpoints.pop_front();
            if let Some(Checkpoint { signal, .. }) = passed.filter(|passed| passed.ends_window) {
                signal.rearm();
                self.window_signals.push(signal);
            }
        }
    }
}

impl Drop for Stream {
    /// Each of its users has waited for its own work, so at most a checkpoint is still on its way.
    fn drop(&mut self) {
        if let Some(last) = self.checkpoints.back() {
            let _ = last.signal.wait();
        }
    }
}
