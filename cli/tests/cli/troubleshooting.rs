//! Provokes the messages that docs/troubleshooting.md quotes.

use std::fs;

use anyroc::{Code, Grid, Null, Selector, Source};
use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Trial, cases, workspace};

use crate::scratch::{Scratch, exits_with, npy};
use crate::sources::opencl;

/// Whether these can be provoked depends on what the machine has or lacks.
const NOT_PROVOKED: [&str; 10] = [
    "/dev/kfd does not exist",
    "no permission on /dev/kfd",
    "lacks ROCm's device libraries",
    "WSL",
    "cannot share a process with",
    // tests/stacks/guest provokes these four, on the simulated driver.
    "compiles kernels of its own",
    "a second copy would crash",
    "of another ROCm",
    "fork",
    // tests/check provokes this one, which is printed when a process ends.
    "in work that nothing waited for",
];

pub fn trials() -> Vec<Trial> {
    cases!([opencl(), Stack::V5_2.need()]; every_quoted_message_is_printed)
}

fn every_quoted_message_is_printed() {
    let page = fs::read_to_string(workspace().join("docs/troubleshooting.md")).unwrap();
    let (tables, _) = page.split_once("## Without a message").unwrap();
    let first_cells = tables.lines().filter_map(|row| row.split('|').nth(1));
    let quotes = Vec::from_iter(first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
    assert!(quotes.len() > NOT_PROVOKED.len());

    let printed = [from_the_command(), from_the_library()].concat().join("\n");
    let missing = quotes
        .iter()
        .filter(|quote| !printed.contains(*quote) && !NOT_PROVOKED.contains(quote));
    assert_eq!(Vec::from_iter(missing), [&""; 0], "in:\n{printed}");
}

fn from_the_command() -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("k.cl", "KERNEL void k(GLOBAL int *x) {}");
    scratch.write("doubles.npy", npy("<f8", "(1,)", &[0f64]));
    scratch.write("latin.cl", b"constant char name[] = \"caf\xe9\";");
    scratch.write("typo.toml", "backnd = 'emu'");
    scratch.write("cuda.toml", "backend = 'cuda'");
    scratch.write("absent.toml", "hsa.library = 'absent.so'");
    scratch.write("damaged.toml", "hsa.library = 'k.cl'");
    scratch.write(
        "other.toml",
        "hsa.library = '/usr/lib/x86_64-linux-gnu/libm.so.6'",
    );
    scratch.write(
        "no-compiler.toml",
        "compiler.providers = ['clang']\ncompiler.clang = 'absent'",
    );
    scratch.succeeds("extract common.hipfb --target gfx942 -o .");
    scratch.write("old.toml", "emu.target = 'gfx900'");
    let lines = [
        "common.hipfb visit --device no-such-name",
        "common.hipfb visit --backend hsa --config absent.toml",
        "common.hipfb visit --backend hsa --config damaged.toml",
        "common.hipfb visit --backend hsa --config other.toml",
        "common.hipfb visit --backend opencl --device cpu",
        "common.hipfb visit --backend hsa --check",
        "common.hipfb visit --config typo.toml",
        "common.hipfb visit --config cuda.toml",
        "k.cl k --backend emu --config no-compiler.toml",
        "k.cl k --backend emu",
        "latin.cl k --backend emu",
        "typo.toml k",
        "000-gfx942.co visit --backend emu --config old.toml",
        "common.hipfb visti --backend emu",
        "common.hipfb saxpy --backend emu f64:2 null null u32:0",
        "common.hipfb saxpy --backend emu f32:2 in:doubles.npy null u32:0",
        "common.hipfb visit --backend emu --local 4096 null",
        "common.hipfb visit --backend emu --lds 100000 null",
        "common.hipfb visit --backend emu out:u32:100000000000:r.npy",
        "common.hipfb visit --backend emu out:u32:1:r.npy",
    ];
    let fail = |line| {
        exits_with(
            1,
            &mut scratch.command(&format!("run --global 4096 {line}")),
        )
    };
    let mut hidden = scratch.command("run --global 64 common.hipfb visit --backend hsa");
    hidden.envs([
        ("HIP_VISIBLE_DEVICES", "-1"),
        ("HSA_OVERRIDE_GFX_VERSION", ""),
    ]);
    let mut messages = Vec::from(lines.map(|line| fail(line).stderr));
    messages.push(exits_with(1, &mut hidden).stderr);
    messages
}

fn from_the_library() -> Vec<String> {
    let prebuilt = |name| Code::file(workspace().join("conformance/kernels/prebuilt").join(name));
    let open = |backend| {
        Selector::new()
            .backend(backend)
            .device("cpu")
            .open()
            .unwrap()
    };
    let (emu, pocl) = (open("emu"), open("opencl"));
    let program = pocl.compile(Source::portable("KERNEL void k(GLOBAL int *x) {}"));
    let kernel = program.unwrap().kernel("k").unwrap();
    let [ours, theirs] = [&pocl, &emu].map(|on| on.queue().unwrap().zeros::<i32>(2).unwrap());
    let record = |buffer| {
        pocl.batch()
            .launch(&kernel, Grid::exact(1), (buffer,))
            .err()
    };
    let saxpy = emu
        .load_first([prebuilt("common-v4.hipfb")])
        .unwrap()
        .kernel("saxpy")
        .unwrap();
    let doubles = emu.queue().unwrap().upload(&[1.0]).unwrap();
    let errors = [
        a_finding(prebuilt("common-v4.hipfb")),
        emu.batch()
            .launch(&saxpy, Grid::exact(1), (2f32, &doubles, Null, 0))
            .err(),
        pocl.load_first([prebuilt("common-v4.hipfb")]).err(),
        emu.load_first([prebuilt("init-v4.hipfb")]).err(),
        record(&ours.slice(1..).unwrap()),
        record(&theirs),
        emu.batch()
            .launch(&saxpy, Grid::exact(1), (2, Null, Null, 0))
            .err(),
    ];
    errors.map(|error| error.unwrap().to_string()).into()
}

fn a_finding(code: Code<'_>) -> Option<anyroc::Error> {
    let device = Selector::new().backend("emu").check(true).open().unwrap();
    let visit = device.load_first([code]).unwrap().kernel("visit").unwrap();
    let queue = device.queue().unwrap();
    let odd_slice = queue.zeros::<u32>(2).unwrap().slice(1..).unwrap();
    // SAFETY: the one work-item counts its visit in the first element.
    unsafe { queue.launch(&visit, Grid::exact(1), (&odd_slice,)) }.unwrap();
    queue.finish().err()
}
