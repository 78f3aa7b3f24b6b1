//! Steps of the kernel `mix` over a few small buffers: through anyroc, through CUDA and on the host.

use std::ffi::c_void;

use anyroc::{Argument, Buffer, Commands, Device, Grid, Kernel, Queue, Source};

use crate::cuda::{self, Function, Stream, address};
use crate::hip::cubin;

pub const SOURCE: &str = include_str!("overlap.cu");
/// The GPU's clock is taken to run at 1.75 GHz. Only the names of cases depend on that.
pub const CYCLES_PER_MICROSECOND: u32 = 1750;
const GROUP: u32 = 256;
/// Every element of a buffer starts as the buffer's number.
const BUFFERS: usize = 8;

#[derive(Clone, Copy)]
pub struct Step {
    pub out: usize,
    pub inputs: [usize; 4],
    pub add: u32,
    pub cycles: u32,
}

/// What one element of each buffer holds.
pub struct Model(pub [u32; BUFFERS]);

impl Model {
    pub fn new() -> Self {
        Self(std::array::from_fn(|number| number as u32))
    }

    pub fn run(&mut self, step: &Step) {
        let terms = step.inputs.iter().zip([3, 5, 7, 2]);
        let products = terms.map(|(&input, factor)| self.0[input].wrapping_mul(factor));
        self.0[step.out] = products.fold(step.add, u32::wrapping_add);
    }
}

pub struct Ours {
    pub queue: Queue,
    kernel: Kernel,
    buffers: [Buffer<u32>; BUFFERS],
    inputs: [Buffer<u32>; BUFFERS],
}

impl Ours {
    pub fn new(device: &Device) -> Self {
        let (queue, program) = (
            device.queue().unwrap(),
            device.compile(Source::hip(SOURCE)).unwrap(),
        );
        let buffers = Model::new()
            .0
            .map(|value| queue.upload(&[value; GROUP as usize]).unwrap());
        queue.finish().unwrap();
        Self {
            kernel: program.kernel("mix").unwrap(),
            inputs: buffers.each_ref().map(Buffer::read_only),
            buffers,
            queue,
        }
    }

    /// Launches or records `step`, with `add` in place of its own.
    pub fn launch(&self, mut to: impl Commands, step: &Step, add: impl Argument) {
        let [a, b, c, d] = step.inputs.map(|input| &self.inputs[input]);
        let args = (&self.buffers[step.out], a, b, c, d, add, step.cycles);
        // SAFETY: one group touches `GROUP` elements, and writes only to its first argument.
        unsafe { to.launch(&self.kernel, Grid::groups(1, GROUP), args) }.unwrap();
    }

    pub fn assert_equals(&self, model: &Model) {
        let first = |buffer| self.queue.download(buffer).unwrap()[0];
        assert_eq!(
            self.buffers.each_ref().map(first),
            model.0,
            "anyroc's result is wrong"
        );
    }
}

pub struct Bare {
    pub stream: Stream,
    pub function: Function,
    buffers: [u64; BUFFERS],
}

impl Bare {
    pub fn new(device: &Device) -> Self {
        cuda::enter(device);
        let stream = Stream::new();
        Self {
            function: Function::new(&cubin(device, SOURCE), c"mix", 1, GROUP),
            buffers: Model::new()
                .0
                .map(|value| stream.filled(GROUP as usize, value)),
            stream,
        }
    }

    /// Pointers into `self` and `step`.
    pub fn arguments(&self, step: &Step) -> [*const c_void; 7] {
        let [a, b, c, d] = step.inputs.map(|input| address(&self.buffers[input]));
        let out = address(&self.buffers[step.out]);
        [out, a, b, c, d, address(&step.add), address(&step.cycles)]
    }

    pub fn assert_equals(&self, model: &Model) {
        let first = |buffer| self.stream.word_at(buffer);
        assert_eq!(
            self.buffers.map(first),
            model.0,
            "the baseline's result is wrong"
        );
    }
}
