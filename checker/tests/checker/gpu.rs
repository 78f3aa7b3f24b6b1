//! The least that a runtime must do to launch under the checker.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyroc_checker::{Checker, Contents, DebugInfo, Launch, Outcome, Reach, Turn};
use anyroc_code_object::{ArgLayout, CodeObject, HiddenValues};
use anyroc_core::{Finding, FindingKind};
use anyroc_emulator::{AddressSpace, Controls, Dispatch, Emulator, Region};
use bytemuck::Pod;

use crate::tools::Target;

const INSTRUCTION_LIMIT: u64 = 20_000_000;

/// Allocation `n` starts at `(n + 1) << 32`.
pub struct Gpu {
    pub emulator: Emulator,
    pub checker: Checker,
    pub debug_info: DebugInfo,
    /// Bytes after each later buffer that the emulator lets a kernel use, as a driver's pages do.
    pub slack: usize,
    allocations: Vec<(Box<[AtomicU64]>, usize)>,
}

// SAFETY: allocations are atomics, and none is freed while `self` is borrowed.
unsafe impl AddressSpace for Gpu {
    fn region(&self, address: u64) -> Option<Region> {
        let index = ((address >> 32) as usize).checked_sub(1)?;
        let (words, len) = self.allocations.get(index)?;
        let host = words.as_ptr().cast_mut().cast();
        Some(Region::new(address >> 32 << 32, *len as u64, host, true))
    }
}

pub struct Module {
    pub object: CodeObject,
    pub base: u64,
}

/// A launch that is ready to run.
pub struct Prepared {
    pub kernel: String,
    pub dispatch: Dispatch,
    pub pointers: Vec<(String, u64)>,
    pub reaches: Vec<Reach>,
}

impl Gpu {
    pub fn new(target: Target) -> Self {
        Self {
            emulator: Emulator::new(target.processor),
            checker: Checker::default(),
            debug_info: DebugInfo::default(),
            slack: 0,
            allocations: Vec::new(),
        }
    }

    fn next_address(&self) -> u64 {
        (self.allocations.len() as u64 + 1) << 32
    }

    /// Memory that the checker is not told of.
    pub fn map(&mut self, bytes: &[u8], slack: usize) -> u64 {
        let (address, len) = (self.next_address(), bytes.len() + slack);
        let mut words = vec![0u64; len.div_ceil(8)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        let words = words.into_iter().map(AtomicU64::new).collect();
        self.allocations.push((words, len));
        address
    }

    /// A buffer that nothing has written.
    pub fn allocate(&mut self, bytes: usize) -> u64 {
        let address = self.map(&[], bytes + self.slack);
        (self.checker).allocated(address..address + bytes as u64, Contents::Undefined);
        address
    }

    pub fn upload<T: Pod>(&mut self, values: &[T]) -> u64 {
        let address = self.map(bytemuck::cast_slice(values), self.slack);
        let range = address..address + size_of_val(values) as u64;
        self.checker.allocated(range.clone(), Contents::Undefined);
        assert_eq!(self.checker.write(Turn::InOrder, range), []);
        address
    }

    /// A buffer of `count` dwords.
    pub fn zeros(&mut self, count: usize) -> u64 {
        self.upload(&vec![0u32; count])
    }

    pub fn words(&self, address: u64) -> &[AtomicU64] {
        &self.allocations[(address >> 32) as usize - 1].0
    }

    pub fn download<T: Pod>(&self, address: u64) -> Vec<T> {
        let (words, len) = &self.allocations[(address >> 32) as usize - 1];
        let words: Vec<u64> = words.iter().map(|word| word.load(Relaxed)).collect();
        bytemuck::cast_slice(&bytemuck::cast_slice::<u64, u8>(&words)[..*len]).to_vec()
    }

    pub fn load(&mut self, file: Vec<u8>) -> Module {
        let object = CodeObject::parse(file.clone()).unwrap();
        let base = self.map(&object.load_image(self.next_address()).unwrap(), 0);
        self.debug_info.loaded(base, file.to_vec());
        Module { object, base }
    }

    /// Each of `arguments` is cut to its parameter's size, and is named by its number. `grid` counts
    /// work-items.
    pub fn prepare(
        &mut self,
        module: &Module,
        name: &str,
        (grid, group): ([u32; 3], [u16; 3]),
        arguments: &[u64],
    ) -> Prepared {
        let kernel = (module.object.kernel(name)).unwrap_or_else(|| panic!("no kernel {name}"));
        let mut block = vec![0; ArgLayout::new(kernel).size().max(8 * arguments.len())];
        let mut pointers = Vec::new();
        for (index, value) in arguments.iter().enumerate() {
            let parameter = kernel.args().get(index);
            let (offset, size) = parameter.map_or((8 * index, 8), |parameter| {
                (parameter.offset() as usize, parameter.size() as usize)
            });
            block[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
            pointers.extend((size == 8).then(|| (index.to_string(), *value)));
        }
        let mut prepared = self.prepare_block(module, name, (grid, group), block);
        prepared.pointers = pointers;
        prepared
    }

    /// The same for arguments that are already laid out.
    pub fn prepare_block(
        &mut self,
        module: &Module,
        name: &str,
        (grid, group): ([u32; 3], [u16; 3]),
        mut block: Vec<u8>,
    ) -> Prepared {
        let kernel = module.object.kernel(name).unwrap();
        let layout = ArgLayout::new(kernel);
        block.resize(layout.size().max(block.len()), 0);
        let groups = [0, 1, 2].map(|axis| grid[axis] / u32::from(group[axis]));
        layout.write_hidden(&mut block, &HiddenValues::new(groups, group, 3));

        let [x, y, z] = group.map(u32::from);
        let packet = [3 << 16 | 2, x | y << 16, z, grid[0], grid[1], grid[2]];
        let descriptor = module.base + kernel.descriptor_address().unwrap();
        let dispatch = Dispatch::new(descriptor, self.map(&block, 0), grid, group)
            .group_segment_size(kernel.group_bytes())
            .private_segment_size(kernel.private_bytes())
            .packet_address(self.map(bytemuck::cast_slice(&packet), 40));
        Prepared {
            kernel: name.into(),
            dispatch,
            pointers: Vec::new(),
            reaches: Vec::new(),
        }
    }

    pub fn run(&self, prepared: &Prepared, turn: Turn<'_>) -> Outcome {
        let controls = Controls::default().instruction_limit(INSTRUCTION_LIMIT);
        self.run_with(prepared, turn, &controls)
    }

    pub fn run_with(
        &self,
        prepared: &Prepared,
        turn: Turn<'_>,
        controls: &Controls<'_>,
    ) -> Outcome {
        let launch = Launch {
            kernel: &prepared.kernel,
            turn,
            pointers: &prepared.pointers,
            reaches: &prepared.reaches,
        };
        let (emulator, dispatch) = (&self.emulator, &prepared.dispatch);
        (self.checker).run(
            emulator,
            self,
            dispatch,
            controls,
            &launch,
            &self.debug_info,
        )
    }

    /// Runs a one-dimensional launch of `grid` work-items.
    pub fn launch(
        &mut self,
        module: &Module,
        name: &str,
        (grid, group): (u32, u16),
        arguments: &[u64],
    ) -> Vec<Finding> {
        let prepared = self.prepare(module, name, ([grid, 1, 1], [group, 1, 1]), arguments);
        self.run(&prepared, Turn::InOrder).findings
    }
}

/// The kinds among `findings`, sorted and without repeats.
pub fn kinds(findings: &[Finding]) -> Vec<FindingKind> {
    let mut kinds: Vec<_> = findings.iter().map(|finding| finding.kind).collect();
    kinds.sort();
    kinds.dedup();
    kinds
}
