//! The least that a runtime must do: memory, loading and launching.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyroc_code_object::{ArgLayout, CodeObject, HiddenValues};
use anyroc_emulator::{AddressSpace, Controls, Dispatch, Emulator, Fault, Processor, Region};
use bytemuck::Pod;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Allocation `n` starts at `(n + 1) << 32`, so that no device address is also the host's.
pub struct Gpu {
    pub emulator: Emulator,
    allocations: Vec<Allocation>,
}

struct Allocation {
    words: Box<[AtomicU64]>,
    len: usize,
    writable: bool,
}

// SAFETY: allocations are atomics, and none is freed while `self` is borrowed.
unsafe impl AddressSpace for Gpu {
    fn region(&self, address: u64) -> Option<Region> {
        let allocation = self
            .allocations
            .get(((address >> 32) as usize).checked_sub(1)?)?;
        let host = allocation.words.as_ptr().cast_mut().cast();
        Some(Region::new(
            address >> 32 << 32,
            allocation.len as u64,
            host,
            allocation.writable,
        ))
    }
}

pub struct Module {
    pub object: CodeObject,
    pub base: u64,
}

impl Gpu {
    pub fn new(processor: Processor) -> Self {
        Self {
            emulator: Emulator::new(processor),
            allocations: Vec::new(),
        }
    }

    fn next_address(&self) -> u64 {
        (self.allocations.len() as u64 + 1) << 32
    }

    pub fn upload<T: Pod>(&mut self, values: &[T]) -> u64 {
        let (address, bytes) = (self.next_address(), bytemuck::cast_slice::<T, u8>(values));
        let word = |chunk: &[u8]| {
            chunk
                .iter()
                .rev()
                .fold(0, |word, byte| word << 8 | u64::from(*byte))
                .into()
        };
        self.allocations.push(Allocation {
            words: bytes.chunks(8).map(word).collect(),
            len: bytes.len(),
            writable: true,
        });
        address
    }

    pub fn upload_read_only<T: Pod>(&mut self, values: &[T]) -> u64 {
        let address = self.upload(values);
        self.allocations.last_mut().unwrap().writable = false;
        address
    }

    pub fn words(&self, address: u64) -> &[AtomicU64] {
        &self.allocations[(address >> 32) as usize - 1].words
    }

    pub fn download<T: Pod>(&self, address: u64) -> Vec<T> {
        let words: Vec<u64> = self
            .words(address)
            .iter()
            .map(|word| word.load(Ordering::Relaxed))
            .collect();
        let len = self.allocations[(address >> 32) as usize - 1].len;
        bytemuck::cast_slice(&bytemuck::cast_slice::<u64, u8>(&words)[..len]).to_vec()
    }

    pub fn load(&mut self, object: CodeObject) -> Module {
        let base = self.upload(&object.load_image(self.next_address()).unwrap());
        Module { object, base }
    }

    /// The dispatch of a kernel whose visible arguments are `arguments`.
    pub fn prepare<T: Pod>(
        &mut self,
        module: &Module,
        name: &str,
        grid: [u32; 3],
        group: [u16; 3],
        arguments: &[T],
    ) -> Dispatch {
        let kernel = module
            .object
            .kernel(name)
            .unwrap_or_else(|| panic!("no kernel {name}"));
        let layout = ArgLayout::new(kernel);
        let mut block = bytemuck::cast_slice(arguments).to_vec();
        block.resize(layout.size().max(block.len()), 0);
        let groups = [0, 1, 2].map(|axis| grid[axis] / u32::from(group[axis]));
        layout.write_hidden(&mut block, &HiddenValues::new(groups, group, 3));

        let mut packet = [0; 16];
        packet[..3].copy_from_slice(&[
            3 << 16 | 2,
            u32::from(group[0]) | u32::from(group[1]) << 16,
            group[2].into(),
        ]);
        packet[3..6].copy_from_slice(&grid);
        Dispatch::new(
            module.base + kernel.descriptor_address().unwrap(),
            self.upload_read_only(&block),
            grid,
            group,
        )
        .group_segment_size(kernel.group_bytes())
        .private_segment_size(kernel.private_bytes())
        .packet_address(self.upload_read_only(&packet))
    }

    /// Runs a one-dimensional launch that must succeed.
    #[track_caller]
    pub fn launch(
        &mut self,
        module: &Module,
        name: &str,
        grid: usize,
        group: u16,
        arguments: &[u64],
    ) {
        let dispatch = self.prepare(module, name, [grid as u32, 1, 1], [group, 1, 1], arguments);
        self.run(&dispatch)
            .unwrap_or_else(|fault| panic!("{name}: {fault}"));
    }

    pub fn run(&self, dispatch: &Dispatch) -> Result<(), Fault> {
        self.run_with(dispatch, Controls::default())
    }

    /// Cancels the dispatch if it passes the time limit.
    pub fn run_with(&self, dispatch: &Dispatch, controls: Controls<'_>) -> Result<(), Fault> {
        let late = &AtomicBool::new(false);
        thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                late.store(ended.recv_timeout(TIME_LIMIT).is_err(), Ordering::Relaxed)
            });
            self.emulator
                .run(self, dispatch, &controls.cancel_flag(late))
        })
    }
}
