//! A backend's device with a queue and two kernels, and no facade around it.

use std::mem::MaybeUninit;
use std::sync::Arc;

use anyroc::{Config, Selector, Source};
use anyroc_core::{
    Backend, CodeObject, Device, Event, Image, Kernel, Launch, Memory, MemoryKind, Program, Queue,
    Region, Settings, Slot, SlotKind,
};
use anyroc_test_support::sim::Stack;

/// Steps of `advance` do not commute. PCIe does not carry the atomic of `mark`.
const SOURCE: &str = "
KERNEL void advance(GLOBAL uint *to, GLOBAL const uint *from, uint add) { *to = *to * 5 + *from * 3 + add; }
KERNEL void mark(GLOBAL uint *to, GLOBAL const uint *from, uint bits) { atomic_or(to, *from | bits); }";

pub fn advanced(to: u32, from: u32, add: u32) -> u32 {
    (to.wrapping_mul(5))
        .wrapping_add(from.wrapping_mul(3))
        .wrapping_add(add)
}

/// The fields are in the order in which they must be dropped.
pub struct Rig {
    pub queue: Box<dyn Queue>,
    pub advance: Box<dyn Kernel>,
    pub mark: Box<dyn Kernel>,
    _program: Box<dyn Program>,
    pub device: Box<dyn Device>,
}

impl Rig {
    /// Under the simulated driver this opens the GPU at `index`, and elsewhere a CPU.
    pub fn open(name: &str, index: usize) -> Self {
        let backend: Box<dyn Backend> = match name {
            "hip" => Box::new(anyroc_hip::Hip::default()),
            "hsa" => Box::new(anyroc_hsa::Hsa::default()),
            "opencl" => Box::new(anyroc_ocl::OpenCl::default()),
            _ => Box::new(anyroc_emu::Emu::default()),
        };
        let selector = Selector::new().config(Config::default()).backend(name);
        let is_pocl = name == "opencl" && Stack::current().is_none();
        let compiling = if is_pocl {
            selector.device("cpu")
        } else {
            selector
        };
        let compiling = compiling.open().unwrap();
        let compiled = compiling.compile(Source::portable(SOURCE)).unwrap();
        let binary = compiled.binary().unwrap();
        let object = (!is_pocl).then(|| CodeObject::parse(binary.to_vec()).unwrap());
        let image = object
            .as_ref()
            .map_or(Image::Native(binary), Image::CodeObject);
        // SAFETY: the code has no init kernels, and the tests drop what they made before the rig.
        let (program, device) = unsafe {
            let device = backend.open(compiling.index() + index, &Settings::default());
            let device = device.unwrap();
            (device.load(image).unwrap(), device)
        };
        Self {
            queue: device.queue().unwrap(),
            advance: program.kernel("advance").unwrap(),
            mark: program.kernel("mark").unwrap(),
            _program: program,
            device,
        }
    }

    pub fn upload(&mut self, words: &[u32], kind: MemoryKind) -> Box<dyn Memory> {
        let memory = self.device.allocate(size_of_val(words), kind).unwrap();
        // SAFETY: the block has that size.
        unsafe {
            self.queue
                .write(word(&*memory, 0), bytemuck::cast_slice(words))
        }
        .unwrap();
        self.finish();
        memory
    }

    /// The first `len` words of `memory`, which has at least that many.
    pub fn download(&mut self, memory: &dyn Memory, len: usize) -> Vec<u32> {
        let mut bytes = vec![MaybeUninit::uninit(); 4 * len];
        // SAFETY: the range is inside the block, and a read that succeeds writes every byte.
        unsafe {
            self.queue.read(&mut bytes, word(memory, 0)).unwrap();
            let words = bytes.as_chunks().0.iter();
            let word = |bytes: &[MaybeUninit<u8>; 4]| bytes.map(|byte| byte.assume_init());
            words.map(word).map(u32::from_ne_bytes).collect()
        }
    }

    pub fn event(&mut self) -> Arc<dyn Event> {
        self.queue.event(false).unwrap().into()
    }

    pub fn finish(&mut self) {
        self.event().wait().unwrap();
    }
}

pub fn word(memory: &dyn Memory, index: usize) -> Region<'_> {
    let offset = 4 * index;
    Region { memory, offset }
}

/// The arguments of either kernel. On OpenCL, both places must be the start of a block.
pub struct Call([u8; 20]);

impl Call {
    pub fn new(to: Region<'_>, from: Region<'_>, value: u32) -> Self {
        let [to, from] = [to, from].map(|at| (at.memory.handle() + at.offset as u64).to_ne_bytes());
        Self(
            [&to[..], &from, &value.to_ne_bytes()]
                .concat()
                .try_into()
                .unwrap(),
        )
    }

    /// A launch of one work-item.
    pub fn of<'a>(&'a self, kernel: &'a dyn Kernel) -> Launch<'a> {
        const SLOTS: [Slot; 3] = [
            Slot::new(0, 8, SlotKind::Memory),
            Slot::new(8, 8, SlotKind::Memory),
            Slot::new(16, 4, SlotKind::Value),
        ];
        let mut launch = Launch::new(kernel);
        (launch.block, launch.slots) = (&self.0, &SLOTS);
        launch
    }
}
