//! The table of `scripts/bench emu`: matrix products, each as a whole process with a warm cache.
//!
//! All contenders use all cores, and must give the right product.

mod checked;

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use anyroc_test_support::bench::{Report, interleaved, time};
use anyroc_test_support::{downloads, succeed_within};
use bytemuck::Pod;
use half::f16;

const CLI: &str = "ANYROC_BENCH_CLI";
const KERNELS: [&str; 2] = ["matmul", "matmul_tiled"];
const GROUP: usize = 16;

fn main() {
    if env::var_os(CLI).is_none() {
        eprintln!("skipped: run this as `scripts/bench emu`");
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    env::set_current_dir(&folder).unwrap();
    for (name, text) in [
        ("matmul.cl", include_str!("../matmul.cl")),
        ("matrix_product.cl", include_str!("../matrix_product.cl")),
        ("scale.cl", include_str!("../scale.cl")),
        ("numpy_product.py", include_str!("../numpy_product.py")),
    ] {
        fs::write(name, text).unwrap();
    }

    let cores = std::thread::available_parallelism().unwrap();
    let mut report = Report::new("emu", &format!("the emulator on {cores} CPU cores"));
    let small = Problem::write(128);
    beside_oclgrind(&mut report, &small);
    checked::beside_oclgrind(&mut report, &small);
    rdna_beside_gfx900(&mut report, &small);
    // At this size the start of the process no longer counts.
    rdna_beside_gfx900(&mut report, &Problem::write(384));
    matrix_instructions_beside_numpy(&mut report);
    checked::at_two_sizes(&mut report);
    report.save();
}

/// Square matrices of f32, of which the inputs are in `a.npy` and `b.npy`.
struct Problem {
    n: usize,
    inputs: [Vec<f32>; 2],
    product: Vec<f32>,
}

impl Problem {
    fn write(n: usize) -> Self {
        let [a, b] = write_inputs(n, "<f4", f32::from);
        let element = |index| {
            (0..n)
                .map(|k| a[index / n * n + k] * b[k * n + index % n])
                .sum()
        };
        Self {
            n,
            product: (0..n * n).map(element).collect(),
            inputs: [a, b],
        }
    }

    /// The command that runs one of `KERNELS`, which has given the right product once.
    fn on_emulator(&self, kernel: &str, gpu: &str) -> Command {
        let mut command = anyroc_run(["matmul.cl", kernel, gpu], self.n, [self.n; 2], [GROUP; 2]);
        check(&mut command, bytemuck::cast_slice(&self.product));
        command
    }
}

fn beside_oclgrind(report: &mut Report, problem: &Problem) {
    let (n, [a, b]) = (problem.n, &problem.inputs);
    for kernel in KERNELS {
        let dump = succeed_within(300, &mut oclgrind(kernel, a, b, "dump"));
        let dumped: Vec<f32> = dump
            .lines()
            .filter_map(|line| line.split_once("] = ")?.1.parse().ok())
            .collect();
        assert!(dumped == problem.product, "Oclgrind's product is wrong");

        let (mut ours, mut theirs) = (
            problem.on_emulator(kernel, "gfx900"),
            oclgrind(kernel, a, b, ""),
        );
        let [ours, theirs] = interleaved(3, [&mut || run(&mut ours), &mut || run(&mut theirs)]);
        report.row(
            &format!("{kernel} {n}x{n}, whole process"),
            ours,
            "oclgrind-kernel",
            theirs,
        );
    }
}

fn rdna_beside_gfx900(report: &mut Report, problem: &Problem) {
    const GPUS: [&str; 4] = ["gfx900", "gfx1030", "gfx1100", "gfx1201"];
    let n = problem.n;
    for kernel in KERNELS {
        let mut contenders = GPUS.map(|gpu| {
            let mut command = problem.on_emulator(kernel, gpu);
            move || run(&mut command)
        });
        let times = interleaved(9, contenders.each_mut().map(|run| run as _));
        for (gpu, ours) in GPUS.iter().zip(times).skip(1) {
            report.row(
                &format!("{kernel} {n}x{n} on {gpu}"),
                ours,
                "the same on gfx900",
                times[0],
            );
        }
    }
}

fn matrix_instructions_beside_numpy(report: &mut Report) {
    const N: usize = 1024;
    const TILES: usize = N / 128;
    write_inputs(N, "<f2", f16::from);
    let numpy = || {
        let mut python = Command::new("python3");
        python
            .env("PYTHONPATH", downloads().join("files/numpy"))
            .args(["numpy_product.py", "a.npy", "b.npy", "expected.npy"]);
        Duration::from_nanos(succeed_within(300, &mut python).trim().parse().unwrap())
    };
    numpy();
    let expected = fs::read("expected.npy").unwrap();
    let expected = &expected[expected.len() - N * N * size_of::<f32>()..];

    for (gpu, lanes) in [
        ("gfx90a", 64),
        ("gfx942", 64),
        ("gfx1100", 32),
        ("gfx1201", 32),
    ] {
        let names = ["matrix_product.cl", "product", gpu];
        let mut ours = anyroc_run(names, N, [TILES * 4 * lanes, TILES], [4 * lanes, 1]);
        check(&mut ours, expected);
        let [ours, theirs] = interleaved(3, [&mut || run(&mut ours), &mut || numpy()]);
        let case = format!("f16 product {N}x{N} on {gpu}");
        report.row(&case, ours, "NumPy in f32, the product alone", theirs);
    }
}

fn anyroc() -> Command {
    let mut command = Command::new(env::var_os(CLI).unwrap());
    let cache = env::current_dir().unwrap().join("cache");
    command.env("ANYROC_CACHE_DIR", cache);
    // The device libraries of Debian 12 know no processor after gfx1030.
    command.env("ROCM_PATH", downloads().join("stacks/6.3"));
    command
}

/// Multiplies the `n` by `n` matrices in `a.npy` and `b.npy` into `c.npy`.
fn anyroc_run(
    [source, kernel, gpu]: [&str; 3],
    n: usize,
    global: [usize; 2],
    local: [usize; 2],
) -> Command {
    let [global, local] = [global, local].map(|[x, y]| format!("{x},{y}"));
    let mut command = anyroc();
    command
        .args(["run", source, kernel, "--backend", "emu", "--device", gpu])
        .args([
            "--global", &global, "--local", &local, "in:a.npy", "in:b.npy",
        ])
        .args([format!("out:f32:{}:c.npy", n * n), format!("i32:{n}")]);
    command
}

fn check(command: &mut Command, product: &[u8]) {
    succeed_within(300, command);
    let found = fs::read("c.npy").unwrap();
    assert!(
        found.ends_with(product),
        "{command:?} gives a wrong product"
    );
}

fn run(command: &mut Command) -> Duration {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    time(|| assert!(command.status().unwrap().success()))
}

/// Fills `a.npy` and `b.npy` with small integers, whose sums are exact. `dtype` is NumPy's name for `T`.
fn write_inputs<T: Pod>(n: usize, dtype: &str, convert: fn(u8) -> T) -> [Vec<T>; 2] {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({n}, {n})}}");
    let header = format!("{header:<117}\n");
    let length = (header.len() as u16).to_le_bytes();
    [("a.npy", 7), ("b.npy", 5)].map(|(path, period)| {
        let values: Vec<_> = (0..n * n)
            .map(|index| convert((index % period) as u8))
            .collect();
        let parts = [
            b"\x93NUMPY\x01\x00",
            &length[..],
            header.as_bytes(),
            bytemuck::cast_slice(&values),
        ];
        fs::write(path, parts.concat()).unwrap();
        values
    })
}

/// Writes Oclgrind's description of the launch, and returns the command that runs it.
fn oclgrind(kernel: &str, a: &[f32], b: &[f32], output_option: &str) -> Command {
    let (size, n) = (size_of_val(a), a.len().isqrt());
    let [a, b] = [a, b].map(|values| {
        values
            .iter()
            .map(|value| format!("{value} "))
            .collect::<String>()
    });
    let launch = format!(
        "matmul.cl\n{kernel}\n{n} {n} 1\n{GROUP} {GROUP} 1\n<size={size}> {a}\n<size={size}> {b}\n<size={size} fill=0 {output_option}>\n<size=4> {n}\n"
    );
    fs::write("matmul.sim", launch).unwrap();
    let mut command = Command::new("oclgrind-kernel");
    command.arg("matmul.sim");
    command
}
