//! The checker: beside Oclgrind with its checks on, and beside the emulator alone at two sizes.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyroc_test_support::bench::{Report, interleaved, time};
use anyroc_test_support::succeed_within;

use crate::{GROUP, KERNELS, Problem, anyroc, anyroc_run, check, oclgrind, run};

/// A kernel of `scale.cl`, its work-items at the usual size, and those of a group.
const SCALED: [(&str, usize, usize); 4] = [
    ("stream", 1 << 22, 256),
    ("histogram", 1 << 20, 256),
    ("last_group", 100_000, 1),
    ("lock", 64 * 10_000, 64),
];

pub fn beside_oclgrind(report: &mut Report, problem: &Problem) {
    let (n, [a, b]) = (problem.n, &problem.inputs);
    let compile = [
        "compile",
        "matmul.cl",
        "--target",
        "gfx900",
        "-o",
        "matmul.co",
    ];
    succeed_within(300, anyroc().args(compile));
    for kernel in KERNELS {
        let [mut source, mut binary] = ["matmul.cl", "matmul.co"].map(|file| {
            let mut command = anyroc_run([file, kernel, "gfx900"], n, [n; 2], [GROUP; 2]);
            check(
                command.arg("--check"),
                bytemuck::cast_slice(&problem.product),
            );
            command
        });
        let mut theirs = oclgrind(kernel, a, b, "");
        theirs.args(["--data-races", "--uninitialized"]);
        let [source, binary, theirs] = interleaved(
            3,
            [
                &mut || run(&mut source),
                &mut || run(&mut binary),
                &mut || run(&mut theirs),
            ],
        );
        for (what, ours) in [("source", source), ("binary", binary)] {
            let case = format!("{kernel} {n}x{n}, checked {what}");
            report.row(&case, ours, "oclgrind-kernel, races and values", theirs);
        }
    }
}

pub fn at_two_sizes(report: &mut Report) {
    let mut memory = Vec::new();
    for (kernel, usual, group) in SCALED {
        for n in [usual, 10 * usual] {
            let words = match kernel {
                "histogram" => 1 << 16,
                "lock" => 2,
                _ => n + 2,
            };
            let [mut checked, mut plain] = [&["--check"][..], &[]].map(|flags| {
                let mut command = anyroc();
                command.args([
                    "run",
                    "scale.cl",
                    kernel,
                    "--backend",
                    "emu",
                    "--device",
                    "gfx900",
                ]);
                command.args(["--global", &n.to_string(), "--local", &group.to_string()]);
                command.args([format!("out:u32:{words}:out.npy"), format!("u32:{n}")]);
                command.args(flags).args(["--", "-cl-std=CL2.0"]);
                command
            });
            let [mut with, mut without] = [0; 2];
            let [ours, theirs] = interleaved(
                1,
                [&mut || measure(&mut checked, &mut with), &mut || {
                    measure(&mut plain, &mut without)
                }],
            );
            let case = format!("{kernel}, {} groups, checked", n / group);
            report.row(&case, ours, "the same without checks", theirs);
            let mib = |bytes: usize| bytes as f64 / f64::from(1 << 20);
            let (touched, shadow) = (mib(4 * words), mib(with.saturating_sub(without)));
            memory.push(format!(
                "{case:<40} {touched:>8.1} MiB touched {shadow:>8.1} MiB more at the peak"
            ));
        }
    }
    println!("\nthe checker's memory\n{}", memory.join("\n"));
}

/// Runs a command that must succeed, and notes the most bytes of memory that it held.
#[expect(clippy::zombie_processes, reason = "wait4 waits for it")]
fn measure(command: &mut Command, peak: &mut usize) -> Duration {
    time(|| {
        let child = command.stdout(Stdio::null()).spawn().unwrap();
        // SAFETY: zeros are a valid `rusage`, and both pointers outlive the call.
        let (status, usage) = unsafe {
            let (mut status, mut usage) = (-1, std::mem::zeroed::<libc::rusage>());
            libc::wait4(child.id() as _, &mut status, 0, &mut usage);
            (status, usage)
        };
        assert_eq!(status, 0, "{command:?}");
        *peak = usage.ru_maxrss as usize * 1024;
    })
}
