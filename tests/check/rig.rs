//! A checked device with the kernels of `kernels.cl`.

use std::fmt::Debug;

use anyroc::{
    Arguments, Buffer, Config, Device, ErrorKind, Finding, FindingKind, Grid, Kernel, Program,
    Queue, Selector, Source,
};
use anyroc_test_support::Need;
use anyroc_test_support::sim::Stack;

const KERNELS: &str = include_str!("kernels.cl");

/// The work-items of a usual launch. That many elements are also a slice that every backend takes.
pub const LEN: usize = 64;

pub fn compiler() -> [Need; 1] {
    [Stack::V5_2.need()]
}

pub fn grid() -> Grid {
    Grid::cover(LEN, LEN)
}

pub struct Rig {
    pub device: Device,
    pub queue: Queue,
    pub program: Program,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(Config::default())
    }

    pub fn with(config: Config) -> Self {
        let selector = Selector::new().config(config).device("gfx900");
        let device = selector.check(true).open().unwrap();
        Self {
            queue: device.queue().unwrap(),
            program: device.compile(Source::opencl(KERNELS)).unwrap(),
            device,
        }
    }

    pub fn kernel(&self, name: &str) -> Kernel {
        self.program.kernel(name).unwrap()
    }

    pub fn zeros(&self, len: usize) -> Buffer<i32> {
        self.queue.zeros(len).unwrap()
    }

    pub fn uninit(&self, len: usize) -> Buffer<i32> {
        // SAFETY: the emulator's memory always has values, and the checker is to notice their use.
        unsafe { self.queue.uninit(len) }.unwrap()
    }

    pub fn start_on(&self, queue: &Queue, name: &str, grid: Grid, args: impl Arguments) {
        // SAFETY: no kernel can leave the emulator's memory.
        unsafe { queue.launch(&self.kernel(name), grid, args) }.unwrap();
    }

    pub fn start(&self, name: &str, args: impl Arguments) {
        self.start_on(&self.queue, name, grid(), args);
    }

    pub fn run(&self, name: &str, args: impl Arguments) -> anyroc::Result<()> {
        self.start(name, args);
        self.queue.finish()
    }

    /// Starts a launch that writes 7 to the first elements of `to`, and to one past those.
    pub fn start_overrun(&self, queue: &Queue, to: &Buffer<i32>) {
        self.start_on(queue, "put", grid(), (to.slice(..LEN).unwrap(), 1, 7));
    }
}

/// The one finding of `outcome`, which has to be of this kind.
#[track_caller]
pub fn found<T: Debug>(outcome: anyroc::Result<T>, kind: FindingKind) -> Finding {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Finding, "{error}");
    let kinds = Vec::from_iter(error.findings().iter().map(|finding| finding.kind));
    assert_eq!(kinds, [kind], "{error}");
    error.findings()[0].clone()
}

/// As [`found`], and it has to be on the line of `kernel` that is marked with its name.
#[track_caller]
pub fn found_in<T: Debug>(outcome: anyroc::Result<T>, kind: FindingKind, kernel: &str) -> Finding {
    let finding = found(outcome, kind);
    let marked = KERNELS
        .lines()
        .position(|line| line.ends_with(&format!("// {kernel}")));
    let site = &finding.sites[0];
    assert_eq!(site.kernel.as_deref(), Some(kernel), "{finding}");
    let line = site.lines.last().map(|at| at.line as usize - 1);
    assert_eq!(line, Some(marked.unwrap()), "{finding}");
    finding
}
