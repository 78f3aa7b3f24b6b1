//! The table of `scripts/bench emu`: a matrix product as a whole process, against Oclgrind.
//!
//! Both read the same source and numbers from files, use all cores, and must give the right product.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyroc_test_support::bench::{Report, interleaved, time};
use anyroc_test_support::succeed_within;

const N: usize = 128;
const GROUP: usize = 16;

fn main() {
    let Some(anyroc) = env::var_os("ANYROC_BENCH_CLI") else {
        eprintln!("skipped: run this as `scripts/bench emu`");
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    env::set_current_dir(&folder).unwrap();
    fs::write("matmul.cl", include_str!("matmul.cl")).unwrap();
    // Small integers, whose sums are exact.
    let [a, b] = [7, 5].map(|period| {
        (0..N * N)
            .map(|index| (index % period) as f32)
            .collect::<Vec<_>>()
    });
    let product: Vec<f32> = (0..N * N)
        .map(|index| {
            (0..N)
                .map(|k| a[index / N * N + k] * b[k * N + index % N])
                .sum()
        })
        .collect();
    write_npy("a.npy", &a);
    write_npy("b.npy", &b);

    let cores = std::thread::available_parallelism().unwrap();
    let mut report = Report::new(
        "emu",
        &format!("the emulator (gfx900) on {cores} CPU cores"),
    );
    for kernel in ["matmul", "matmul_tiled"] {
        let mut ours = Command::new(&anyroc);
        ours.env("ANYROC_CACHE_DIR", folder.path().join("cache"))
            .args(["run", "matmul.cl", kernel, "--backend", "emu"]);
        ours.args([
            "--global",
            &format!("{N},{N}"),
            "--local",
            &format!("{GROUP},{GROUP}"),
            "in:a.npy",
            "in:b.npy",
        ]);
        ours.args([format!("out:f32:{}:c.npy", N * N), format!("i32:{N}")]);
        succeed_within(300, &mut ours);
        assert!(
            fs::read("c.npy")
                .unwrap()
                .ends_with(bytemuck::cast_slice(&product)),
            "our product is wrong"
        );

        let dump = succeed_within(300, &mut oclgrind(kernel, &a, &b, "dump"));
        let dumped: Vec<f32> = dump
            .lines()
            .filter_map(|line| line.split_once("] = ")?.1.parse().ok())
            .collect();
        assert!(dumped == product, "Oclgrind's product is wrong");

        let mut theirs = oclgrind(kernel, &a, &b, "");
        let run = |command: &mut Command| {
            time(|| {
                assert!(
                    command
                        .stdout(Stdio::null())
                        .stderr(Stdio::null())
                        .status()
                        .unwrap()
                        .success()
                )
            })
        };
        let [ours, theirs] = interleaved(3, [&mut || run(&mut ours), &mut || run(&mut theirs)]);
        report.row(
            &format!("{kernel} {N}x{N}, whole process"),
            ours,
            "oclgrind-kernel",
            theirs,
        );
    }
    report.save();
}

fn write_npy(path: impl AsRef<Path>, values: &[f32]) {
    let header = format!(
        "{:<117}\n",
        format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({N}, {N})}}")
    );
    let length = (header.len() as u16).to_le_bytes();
    fs::write(
        path,
        [
            b"\x93NUMPY\x01\x00",
            &length[..],
            header.as_bytes(),
            bytemuck::cast_slice(values),
        ]
        .concat(),
    )
    .unwrap();
}

/// Writes Oclgrind's description of the launch, and returns the command that runs it.
fn oclgrind(kernel: &str, a: &[f32], b: &[f32], output_option: &str) -> Command {
    let size = size_of_val(a);
    let [a, b] = [a, b].map(|values| {
        values
            .iter()
            .map(|value| format!("{value} "))
            .collect::<String>()
    });
    let launch = format!(
        "matmul.cl\n{kernel}\n{N} {N} 1\n{GROUP} {GROUP} 1\n<size={size}> {a}\n<size={size}> {b}\n<size={size} fill=0 {output_option}>\n<size=4> {N}\n"
    );
    fs::write("matmul.sim", launch).unwrap();
    let mut command = Command::new("oclgrind-kernel");
    command.arg("matmul.sim");
    command
}
