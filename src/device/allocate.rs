//! Getting memory from the pool or the driver, and giving it back.

use std::env;
use std::sync::LazyLock;

use anyroc_core::{Error, ErrorKind, Memory, MemoryKind, Result};

use super::context::{Context, DeferredRelease};
use super::pool::{Block, capacity_for};
use crate::order::{Position, Timeline};

/// `anyroc sim --check` sees only the driver's blocks, so each buffer must be exactly one of them.
static IS_CHECKED_FROM_BELOW: LazyLock<bool> =
    LazyLock::new(|| env::var_os("ANYROC_SIM_CHECK").is_some_and(|value| value == "1"));

impl Context {
    /// Returns a block of at least `size` bytes that `timeline` may use from now on.
    pub fn take_block(&self, timeline: &Timeline, size: usize) -> Result<Block> {
        self.timelines.check_alive()?;
        let capacity = match *IS_CHECKED_FROM_BELOW {
            true => size.max(1),
            false => capacity_for(size, &self.info),
        };
        let from_pool =
            || (self.pool).take(capacity, timeline.id, |end| self.timelines.is_past(end));
        let pooled = from_pool().or_else(|| {
            self.timelines.poll();
            self.release(false);
            from_pool()
        });
        match pooled {
            Some(block) if self.checks.is_some() || *IS_CHECKED_FROM_BELOW => {
                return self.renew(block);
            }
            Some(block) => return Ok(block),
            None => {}
        }
        let memory = self.allocate(capacity, MemoryKind::Device)?;
        self.pool.note_miss(capacity);
        Ok(Block {
            memory,
            capacity,
            last_use: Position::new(timeline.id, 0),
        })
    }

    /// Under the checker a reused block gets other memory, so that it counts as unwritten, and a stale
    /// address never leads to it.
    #[cold]
    fn renew(&self, block: Block) -> Result<Block> {
        let (capacity, last_use) = (block.capacity, block.last_use);
        self.retire(DeferredRelease::free(block));
        let memory = (self.allocate(capacity, MemoryKind::Device))
            .inspect_err(|_| self.pool.note_unused(capacity))?;
        Ok(Block {
            memory,
            capacity,
            last_use,
        })
    }

    /// Takes a block back from its buffer, whose uses end at `ends`.
    #[inline]
    pub fn give_back(
        &self,
        memory: Box<dyn Memory>,
        capacity: usize,
        ends: impl Iterator<Item = Position>,
    ) {
        if self.timelines.is_inherited() {
            return std::mem::forget(memory);
        }
        // The pool remembers one use of a block. If several queues are still using it, or an unordered
        // queue may be, then it is reused only after every queue has finished the work that it has now.
        let (mut last_use, mut may_shelve) = (Position::default(), !self.timelines.has_unordered());
        for end in ends.filter(|&end| !self.timelines.is_past(end)) {
            may_shelve &= last_use == Position::default() || last_use.timeline() == end.timeline();
            if end.serial() > last_use.serial() {
                last_use = end;
            }
        }
        let block = Block {
            memory,
            capacity,
            last_use,
        };
        if let Some(block) = self.pool.give_back(block, may_shelve) {
            self.retire(DeferredRelease::Block(block));
        }
    }

    /// Takes a block back from its buffer, and frees it once the queues have finished with it.
    pub fn give_to_driver(&self, memory: Box<dyn Memory>, capacity: usize) {
        if self.timelines.is_inherited() {
            return std::mem::forget(memory);
        }
        let block = Block {
            memory,
            capacity,
            last_use: Position::default(),
        };
        if let Some(block) = self.pool.give_back(block, false) {
            self.retire(DeferredRelease::free(block));
        }
    }

    /// Allocates from the driver. If that runs out of memory, it frees what the pool holds and tries again.
    pub fn allocate(&self, size: usize, kind: MemoryKind) -> Result<Box<dyn Memory>> {
        let _span = tracing::debug_span!("allocate", size, ?kind).entered();
        self.timelines.check_alive()?;
        let largest = self.info.max_allocation;
        if kind == MemoryKind::Device && size as u64 > largest {
            let message = format!(
                "out of memory: {size} bytes were asked for, and the device's largest allocation is {largest}"
            );
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        self.with_room(|| self.backend.allocate(size, kind))
    }

    pub(super) fn trim(&self) -> Result<()> {
        self.timelines.check_process()?;
        for memory in self.bounce.take_all() {
            self.retired
                .push(&self.timelines, DeferredRelease::Memory(memory, 0));
        }
        // Twice, because what the first round releases can land in the pool.
        for _ in 0..2 {
            for block in self.pool.empty() {
                self.retired
                    .push(&self.timelines, DeferredRelease::free(block));
            }
            self.timelines.finish()?;
            self.release(true);
        }
        Ok(())
    }
}
