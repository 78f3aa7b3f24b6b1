//! What is particular to the OpenCL backend, on PoCL and on AMD's driver.

mod amd;
mod discovery;
mod faults;
mod pocl;
mod private_memory;

use anyroc::{Arguments, Config, Device, Grid, Kernel, Queue, Selector};
use anyroc_test_support::{Need, Trial};

pub fn trials() -> Vec<Trial> {
    [
        discovery::trials(),
        pocl::trials(),
        private_memory::trials(),
        amd::trials(),
        faults::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub fn pocl_is_installed() -> Need {
    Need::new("opencl", "PoCL", std::path::Path::new(POCL_ENTRY).exists())
}

const POCL_ENTRY: &str = "/etc/OpenCL/vendors/pocl.icd";

fn selector(backend: &str) -> Selector {
    Selector::new().config(Config::default()).backend(backend)
}

fn open_pocl() -> Device {
    selector("opencl").device("cpu").open().unwrap()
}

fn launch(
    queue: &Queue,
    kernel: &Kernel,
    work_items: usize,
    args: impl Arguments,
) -> anyroc::Result<()> {
    // SAFETY: in these tests each work-item touches one element of buffers that have enough.
    unsafe { queue.launch(kernel, Grid::exact(work_items), args) }
}
