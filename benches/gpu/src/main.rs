//! anyroc beside the bare drivers and cudarc, on a real GPU. Every case checks what it computed.
//!
//! Arguments narrow it to the groups whose names they start: `hip`, `opencl copies`, and so on.
//! `--cpu` tries the OpenCL cases on a CPU. Each group runs in a process of its own, with a time limit,
//! so that a fault or a hang costs only that group's rows.

mod bare_cuda;
mod bare_opencl;
mod copies;
mod cuda;
mod decode;
mod graphs;
mod hip;
mod launches;
mod mix;
mod opencl;
mod pipeline;
mod threads;

use std::env;
use std::io::{self, Write};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyroc::{Device, Selector};
use anyroc_support::child::{Stderr, run_within};
use anyroc_test_support::bench::Report;

use crate::copies::{LARGE, MEDIUM, SMALL};

/// Names the one group that a child process runs.
const GROUP_VARIABLE: &str = "ANYROC_BENCH_GROUP";
const TIME_LIMIT: Duration = Duration::from_secs(90);

type Group = fn(&Device, &mut Report);

/// Each name starts with its backend's.
const GROUPS: &[(&str, Group)] = &[
    ("hip launch", hip::launch),
    ("hip replay", hip::replay),
    ("hip graphs", graphs::branches),
    ("hip variable", graphs::shared_value),
    ("hip capture", hip::capture),
    ("hip callback", hip::callback),
    ("hip threads", threads::shared_reads),
    ("hip pipeline", pipeline::three_stages),
    ("hip allocate", hip::allocate),
    ("hip copies small", |on, to| hip::copies(on, to, SMALL)),
    ("hip copies medium", |on, to| hip::copies(on, to, MEDIUM)),
    ("hip copies large", |on, to| hip::copies(on, to, LARGE)),
    ("hip link", hip::link),
    ("hip job", hip::job),
    ("hip decode", decode::kernels),
    ("opencl launch", opencl::launch),
    ("opencl copies small", |on, to| {
        opencl::copies(on, to, SMALL)
    }),
    ("opencl copies medium", |on, to| {
        opencl::copies(on, to, MEDIUM)
    }),
    ("opencl copies large", |on, to| {
        opencl::copies(on, to, LARGE)
    }),
];

fn main() -> io::Result<ExitCode> {
    let (flags, wanted): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|word| word == "--cpu");
    let own = env::var(GROUP_VARIABLE).ok();
    if let Some(&(name, run)) = GROUPS.iter().find(|group| own.as_deref() == Some(group.0)) {
        measure(name, run, if flags.is_empty() { "gpu" } else { "cpu" });
        return Ok(ExitCode::SUCCESS);
    }
    let names: Vec<_> = GROUPS.iter().map(|group| group.0).collect();
    let starts_none = |start: &&String| !names.iter().any(|name| name.starts_with(*start));
    if let Some(unknown) = wanted.iter().find(starts_none) {
        eprintln!("no group's name starts with {unknown:?}; the groups are {names:?}");
        return Ok(ExitCode::from(2));
    }
    let is_wanted =
        |name: &&str| wanted.is_empty() || wanted.iter().any(|start| name.starts_with(start));
    let (mut report, mut failed) = (Report::of_parts("gpu"), Vec::new());
    for name in names.into_iter().filter(is_wanted) {
        let (folder, mut child) = (tempfile::tempdir()?, Command::new(env::current_exe()?));
        child
            .args(&flags)
            .env(GROUP_VARIABLE, name)
            .env("ANYROC_BENCH_DIR", folder.path());
        match run_within(Some(TIME_LIMIT), &mut child, Stderr::Merged)? {
            Some(finished) => {
                io::stdout().write_all(&finished.stdout)?;
                let failure = finished.status.filter(|status| !status.success());
                failed.extend(failure.map(|status| format!("{name} failed ({status})")));
            }
            None => failed.push(format!("{name} ran for more than {TIME_LIMIT:?}")),
        }
        report.add_part(folder.path());
    }
    if report.is_empty() {
        failed.push("nothing was measured".into());
    } else {
        report.save();
    }
    failed.iter().for_each(|failure| eprintln!("{failure}"));
    Ok(ExitCode::from(u8::from(!failed.is_empty())))
}

fn measure(name: &str, run: Group, kind: &str) {
    let backend = name.split(' ').next().unwrap_or_default();
    match Selector::new().backend(backend).device(kind).open() {
        Ok(device) if backend == "hip" && hip::sm(&device).is_none() => {
            eprintln!("skipped {name}: its baselines are CUDA's, and {device} is no NVIDIA GPU");
        }
        Ok(device) => {
            let mut report = Report::new("gpu", &format!("{}: {name}", device.info().name));
            run(&device, &mut report);
            report.save();
        }
        Err(error) => eprintln!("skipped {name}: {error}"),
    }
}
