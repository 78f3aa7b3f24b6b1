//! Finds each backend's devices in a process of its own, since some cannot share one.

use std::process::Command;
use std::sync::Barrier;
use std::{env, thread};

use anyroc::{ErrorKind, Selector};
use anyroc_test_support::{downloads, is_required, output_within};
use libtest_mimic::{Completion, Trial};

use super::this_program;

/// What `emu` plays, unless `ANYROC_DEVICE` names a processor.
const EMULATED_TARGETS: [&str; 2] = ["gfx900", "gfx942"];

pub struct Place {
    backend: String,
    /// An index, or the processor that `emu` plays.
    device: String,
    pub name: String,
}

impl Place {
    pub fn label(&self) -> String {
        format!("{}-{}", self.backend, self.device)
    }

    pub fn worker_command(&self) -> Command {
        let mut command = this_program();
        command.args(["--serve", &self.backend, &self.device]);
        // Debian 12's ROCm is older than most processors.
        let newer_stack = downloads().join("stacks/6.3");
        if self.needs_newer_compiler() && env::var_os("ROCM_PATH").is_none() && newer_stack.exists()
        {
            command.env("ROCM_PATH", newer_stack);
        }
        command
    }

    fn needs_newer_compiler(&self) -> bool {
        self.backend == "emu" && self.device != "gfx900"
    }

    /// Whether the lack of a compiler is a failure.
    pub fn must_compile(&self) -> bool {
        match self.backend.as_str() {
            _ if self.needs_newer_compiler() => is_required("rocm-6.3"),
            "emu" => is_required("tools"),
            backend => is_required("tools") || is_required(backend),
        }
    }
}

pub fn selector(backend: &str, device: &str) -> Selector {
    Selector::new().backend(backend).device(device)
}

/// The child's side. Some drivers hide their devices from all but one of several first queries.
pub fn print_devices(backend: &str) {
    let start = Barrier::new(8);
    let list = || {
        start.wait();
        let devices = Selector::new()
            .backend(backend)
            .survey()
            .unwrap()
            .remove(0)
            .devices;
        devices.map_err(|error| (error.kind(), error.to_string()))
    };
    let lists: Vec<_> = thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(list))
            .map(|thread| thread.join().unwrap())
            .into()
    });
    assert!(
        lists.iter().all(|list| *list == lists[0]),
        "eight threads found different devices: {lists:#?}"
    );
    match &lists[0] {
        Ok(devices) => devices
            .iter()
            .for_each(|device| println!("device: {}", device.name)),
        Err((ErrorKind::NotInstalled | ErrorKind::NoDevice | ErrorKind::NoPermission, why)) => {
            println!("absent: {why}")
        }
        Err(failure) => panic!("{failure:?}"),
    }
}

/// Adds a trial for each backend, which shows why it has no devices if it has none.
pub fn find(trials: &mut Vec<Trial>) -> Vec<Place> {
    let named = env::var("ANYROC_BACKEND")
        .ok()
        .filter(|names| !names.is_empty());
    let backends = match &named {
        Some(names) => names
            .split(',')
            .map(|name| anyroc::backend_name(name).unwrap())
            .collect(),
        None => anyroc::backend_names(),
    };
    let mut places = Vec::new();
    for backend in backends {
        let output = output_within(120, this_program().args(["--discover", &backend]));
        let (stdout, stderr) = (
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr),
        );
        for (index, name) in stdout
            .lines()
            .filter_map(|line| line.strip_prefix("device: "))
            .enumerate()
        {
            let place = |device: String, name: &str| Place {
                backend: backend.clone(),
                device,
                name: name.into(),
            };
            if backend == "emu" {
                let targets = match env::var("ANYROC_DEVICE") {
                    Ok(named) if named.starts_with("gfx") => vec![named],
                    _ => EMULATED_TARGETS.map(String::from).into(),
                };
                places.extend(
                    targets
                        .into_iter()
                        .map(|target| place(target, "the emulator")),
                );
            } else {
                places.push(place(index.to_string(), name));
            }
        }
        let result = match stdout.split_once("absent: ") {
            _ if !output.status.success() => Err(format!("{}\n{stderr}", output.status).into()),
            Some((_, why)) if named.is_some() || is_required(&backend) => Err(why.into()),
            Some((_, why)) => Ok(Completion::ignored_with(
                why.lines().next().unwrap_or_default(),
            )),
            None => Ok(Completion::Completed),
        };
        trials.push(Trial::ignorable_test(
            format!("{backend}::eight_threads_find_the_same_devices"),
            || result,
        ));
    }
    places
}
