//! An emulated device, and the one launch that all these kernels take.

use anyroc::{Config, Device, Finding, Grid, GroupMemory, Program, Selector};
use anyroc_compiler::Provider;

/// The bytes of each argument in group memory, or of HIP's `extern __shared__` array.
const GROUP_BYTES: usize = 512;

pub fn open(target: &str, provider: Option<Provider>, is_checked: bool) -> Device {
    let config = match provider {
        Some(provider) => Config::default()
            .compiler_providers([provider.to_string()])
            .unwrap(),
        None => Config::default(),
    };
    let config = config.emu_instruction_limit(200_000);
    let selector = Selector::new().config(config).backend("emu");
    selector.device(target).check(is_checked).open().unwrap()
}

/// Runs 256 work-items in groups of 128, and gives what they leave in their first argument.
pub fn run(device: &Device, program: &Program, name: &str) -> anyroc::Result<Vec<i32>> {
    let (queue, kernel) = (device.queue()?, program.kernel(name)?);
    let out = queue.zeros::<i32>(256)?;
    let input = queue.upload(&Vec::from_iter(0..256))?;
    let (grid, local) = (Grid::cover(256, 128), GroupMemory(GROUP_BYTES));
    // SAFETY: no kernel can leave the emulator's memory.
    unsafe {
        if name.contains("local_argument") || name.ends_with("calls_one") {
            queue.launch(&kernel, grid, (&out, &input, local, local))
        } else if name.contains("dynamic") {
            queue.launch(&kernel, grid.group_memory(GROUP_BYTES), (&out, &input))
        } else {
            queue.launch(&kernel, grid, (&out, &input))
        }
    }?;
    queue.download(&out)
}

/// The one finding of the kernel `k`.
#[track_caller]
pub fn finding(device: &Device, program: &Program) -> Finding {
    let error = run(device, program, "k").unwrap_err();
    assert_eq!(error.findings().len(), 1, "{error}");
    error.findings()[0].clone()
}
