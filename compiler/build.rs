//! Builds the worker, a small program that the library embeds and starts from memory, and
//! joins the parts of `anyroc.h`.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=worker");
    println!("cargo::rerun-if-changed=src/hosted");
    let variable = |name| env::var_os(name).unwrap_or_else(|| panic!("Cargo sets {name}"));
    println!("cargo::rerun-if-changed=include/anyroc.h");
    println!("cargo::rerun-if-changed=include/anyroc");
    let header = PathBuf::from(variable("OUT_DIR")).join("anyroc.h");
    fs::write(header, joined_header()).expect("OUT_DIR is writable");
    if variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }

    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args([
            "worker/main.rs",
            "--edition=2024",
            "--crate-name=anyroc_worker",
            "--cap-lints=allow",
        ])
        .args(["-Cpanic=abort", "-Cstrip=symbols", "--target"])
        .arg(variable("TARGET"))
        .arg("-o")
        .arg(PathBuf::from(variable("OUT_DIR")).join("worker"));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc.args(link_flags(
        &env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default(),
    ));
    let status = rustc.status().expect("rustc starts");
    assert!(status.success(), "building the compile worker failed");
}

/// One text, so that a compile needs no file on disk.
fn joined_header() -> String {
    let read =
        |name: &str| fs::read_to_string(format!("include/{name}")).expect("it is in the package");
    let with_parts = |line: &str| match line.strip_prefix("#include \"") {
        Some(name) => read(name.trim_end_matches('"')),
        None => format!("{line}\n"),
    };
    read("anyroc.h").lines().map(with_parts).collect()
}

/// The flags that a cross build needs. Others, such as sanitizers and coverage, stay out.
fn link_flags(encoded: &str) -> Vec<String> {
    let mut flags = encoded.split('\x1f');
    let mut kept = Vec::new();
    while let Some(flag) = flags.next() {
        let joined = match flag {
            "-C" | "-L" => format!("{flag}{}", flags.next().unwrap_or_default()),
            "--sysroot" => format!("{flag}={}", flags.next().unwrap_or_default()),
            _ => flag.to_owned(),
        };
        let wanted = [
            "-Clinker=",
            "-Clink-arg",
            "-Ctarget-feature=-crt-static",
            "-L",
            "--sysroot",
        ];
        if wanted.iter().any(|prefix| joined.starts_with(prefix)) {
            kept.push(joined);
        }
    }
    kept
}
