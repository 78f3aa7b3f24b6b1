//! The examples, which check their own results.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Need, Trial, case, output_within, succeed_within};

/// A `cargo test` that names no target builds the examples too.
fn built(name: &str) -> PathBuf {
    let this = env::current_exe().unwrap();
    this.parent()
        .unwrap()
        .with_file_name("examples")
        .join(name)
        .with_extension(env::consts::EXE_EXTENSION)
}

fn trial(name: &'static str, only_rust: bool) -> Trial {
    let title = format!(
        "examples::{name}{}",
        if only_rust { "_with_only_rust" } else { "" }
    );
    case(title, &[is_built(name)], move || {
        let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new(built(name)));
        if only_rust {
            let config = folder.path().join("config.toml");
            std::fs::write(
                &config,
                "hip.library = 'absent'\nhsa.library = 'absent'\ncompiler.providers = []",
            )
            .unwrap();
            command
                .env_clear()
                .env("ANYROC_CONFIG", config)
                .env("OCL_ICD_VENDORS", folder.path());
        }
        let output = output_within(300, command.current_dir(&folder));
        let (stdout, stderr) = (
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr),
        );
        assert!(
            output.status.success() && stdout.contains("right on"),
            "{stdout}{stderr}"
        );
        assert!(
            !only_rust || stdout.contains("(emu 0)") && stderr.contains("emulator"),
            "{stdout}{stderr}"
        );
        assert_eq!(
            folder.path().join("stencil.png").exists(),
            name == "stencil"
        );
    })
}

/// It has no prebuilt kernels, so it needs a compiler.
fn decode(backend: String) -> Trial {
    let has_compiler = match backend.as_str() {
        "opencl" => Need::new("opencl", "an OpenCL driver", has_opencl()),
        _ => Stack::V5_2.need(),
    };
    let needs = [is_built("decode"), has_compiler];
    case(format!("examples::decode::{backend}"), &needs, move || {
        let printed = succeed_within(
            300,
            Command::new(built("decode")).env("ANYROC_BACKEND", &backend),
        );
        assert!(
            printed.contains("right on") && printed.contains(&format!("({backend} ")),
            "{printed}"
        );
    })
}

/// A child asks, because some ICD loaders cut `OCL_ICD_FILENAMES` short in the process that loads them.
fn has_opencl() -> bool {
    let mut command = Command::new(env::current_exe().unwrap());
    output_within(120, command.args(["--discover", "opencl"]))
        .stdout
        .starts_with(b"device: ")
}

fn is_built(name: &str) -> Need {
    Need::new("", "cargo build --examples", built(name).is_file())
}

const SELF_CHECKING: [&str; 4] = ["saxpy", "matmul", "stencil", "server"];

/// They inherit the wish for the checker.
pub fn under_the_checker() -> Vec<Trial> {
    SELF_CHECKING.map(|name| trial(name, false)).into()
}

pub fn trials() -> Vec<Trial> {
    SELF_CHECKING
        .into_iter()
        .flat_map(|name| [trial(name, false), trial(name, true)])
        .collect()
}

/// These run on each backend of each stack.
pub fn on_each_backend() -> Vec<Trial> {
    let backends = env::var("ANYROC_BACKEND").unwrap_or_else(|_| "emu,opencl".into());
    backends
        .split(',')
        .map(|backend| decode(backend.into()))
        .collect()
}
