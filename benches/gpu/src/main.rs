//! anyroc beside the bare drivers and cudarc, on a real GPU. Every case checks what it computed.
//!
//! Arguments narrow it to the groups whose names they start: `hip`, `opencl copies`, and so on.
//! `--cpu` tries the OpenCL cases on a CPU.

mod bare_cuda;
mod bare_opencl;
mod copies;
mod decode;
mod hip;
mod launches;
mod opencl;

use anyroc::{Device, Selector};
use anyroc_test_support::bench::Report;

type Group = fn(&Device, &mut Report);

fn main() -> anyroc::Result<()> {
    let (flags, wanted): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word == "--cpu");
    let groups: [(&str, &str, Group); 9] = [
        ("hip", "launch", hip::launch),
        ("hip", "replay", hip::replay),
        ("hip", "allocate", hip::allocate),
        ("hip", "copies", hip::copies),
        ("hip", "link", hip::link),
        ("hip", "job", hip::job),
        ("hip", "decode", decode::kernels),
        ("opencl", "launch", opencl::launch),
        ("opencl", "copies", opencl::copies),
    ];
    let mut report = None;
    for (backend, name, run) in groups {
        if !wanted.is_empty()
            && !wanted
                .iter()
                .any(|start| format!("{backend} {name}").starts_with(start))
        {
            continue;
        }
        let opened = Selector::new()
            .backend(backend)
            .device(if flags.is_empty() { "gpu" } else { "cpu" })
            .open();
        match opened {
            Ok(device) if backend == "hip" && hip::sm(&device).is_none() => {
                eprintln!(
                    "skipped {backend} {name}: its baselines are CUDA's, and {device} is no NVIDIA GPU"
                );
            }
            Ok(device) => run(
                &device,
                report.get_or_insert_with(|| Report::new("gpu", &device.info().name)),
            ),
            Err(error) => eprintln!("skipped {backend} {name}: {error}"),
        }
    }
    report
        .map(Report::save)
        .ok_or_else(|| anyroc::Error::new(anyroc::ErrorKind::NoDevice, "nothing was measured"))
}
