//! `anyroc compile`, `disasm` and `cache`, which need a compiler.

use std::process::Command;

use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Trial, cases};

use crate::scratch::{Scratch, assert_has, exits_with};

pub fn trials() -> Vec<Trial> {
    cases!([Stack::V5_2.need()];
        a_bundle_is_compiled_cached_and_disassembled,
        earlier_stages_can_be_written,
        a_dash_is_standard_output,
        a_failure_is_explained_and_damages_nothing,
        the_configuration_chooses_the_compiler_and_the_cache,
    )
}

const KERNELS: &str = "#include \"anyroc.h\"\n#include <value.h>\n\
    KERNEL void fill(GLOBAL int *x) { x[get_global_id(0)] = VALUE + sizeof(TEXT); }\n\
    KERNEL void other(GLOBAL int *x) { *x = FLAG; }\n";

struct Project(Scratch);

impl Project {
    fn new() -> Self {
        let scratch = Scratch::new();
        scratch.write("my $(headers)/value.h", "#define VALUE 0x12340");
        scratch.write("k.cl", KERNELS);
        Self(scratch)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.command("");
        command.args(arguments).env("ANYROC_CACHE_DIR", "cache");
        command
    }

    fn compile(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&[
            "compile",
            "k.cl",
            "-I",
            "my $(headers)",
            "-DTEXT=\"a 'b\"",
            "-DFLAG",
        ]);
        command.args(arguments);
        command
    }
}

/// Checks the exit status and what the output mentions, and gives the output.
#[track_caller]
fn expect(status: i32, mut command: Command, parts: &[&str]) -> String {
    let printed = exits_with(status, &mut command);
    let printed = printed.stdout + &printed.stderr;
    assert_has(&printed, parts);
    printed
}

fn a_bundle_is_compiled_cached_and_disassembled() {
    let project = Project::new();
    let compile = || {
        project.compile(&[
            "--target",
            "gfx900",
            "--target",
            "gfx90a:xnack-",
            "--compress",
            "-o",
            "k.hipfb",
        ])
    };
    expect(
        0,
        compile(),
        &["[2/2]", "gfx900: compiled", "gfx90a:xnack-: compiled"],
    );
    assert!(project.0.read("k.hipfb").starts_with(b"CCOB"));

    // The loader reports every library that this process opens.
    let mut traced = compile();
    traced.env("LD_DEBUG", "files");
    let printed = expect(0, traced, &["gfx900: cached", "libc.so"]);
    assert!(
        ["comgr", "LLVM", "hip64"]
            .iter()
            .all(|library| !printed.contains(library)),
        "{printed}"
    );

    expect(
        0,
        project.command(&["disasm", "k.hipfb"]),
        &["// gfx900", "// gfx90a:xnack-", "fill:", "other:"],
    );
    let one = expect(
        0,
        project.command(&["disasm", "k.hipfb", "fill", "--target", "gfx900"]),
        &["0x12345"],
    );
    assert!(!one.contains("gfx90a") && !one.contains("other:"), "{one}");
    expect(
        1,
        project.command(&["disasm", "k.hipfb", "fil"]),
        &["nearest are [\"fill\""],
    );

    expect(
        0,
        project.command(&["cache", "info"]),
        &["entries: 3", "limit:   1024.00 MiB"],
    );
    expect(
        0,
        project.command(&["cache", "clear"]),
        &["removed 3 entries"],
    );
    expect(0, project.command(&["cache", "info"]), &["entries: 0"]);
}

fn earlier_stages_can_be_written() {
    let project = Project::new();
    for (emit, start) in [
        ("object", &b"\x7fELF"[..]),
        ("bitcode", b"BC"),
        ("assembly", b"\t.text"),
    ] {
        expect(
            0,
            project.compile(&["--target", "gfx900", "--emit", emit, "-o", "out"]),
            &[],
        );
        assert!(project.0.read("out").starts_with(start), "{emit}");
    }
}

fn a_dash_is_standard_output() {
    let project = Project::new();
    let compile = |to| project.compile(&["--target", "gfx900", "--emit", "assembly", "-o", to]);
    expect(0, compile("k.s"), &[]);
    let printed = exits_with(0, &mut compile("-"));
    assert_eq!(printed.stdout.as_bytes(), project.0.read("k.s"));
    assert!(!project.0.path("-").exists());
}

fn a_failure_is_explained_and_damages_nothing() {
    let project = Project::new();
    project.0.write("out", "earlier");
    let compile = |arguments: &[&str]| project.compile(&[&["-o", "out"], arguments].concat());
    expect(
        1,
        compile(&["--target", "gfx900", "-DFLAG=oops"]),
        &["k.cl:4:", "oops"],
    );
    expect(
        1,
        compile(&["--target", "gfx900", "--", "-fno-such-flag"]),
        &["-fno-such-flag"],
    );
    expect(2, compile(&["--target", "gfx900,gfx9O6"]), &["gfx906"]);
    expect(2, compile(&["--target", "gfx900,sm_90"]), &["NVIDIA"]);
    expect(
        2,
        compile(&["--target", "gfx900,gfx906", "--emit", "assembly"]),
        &["one target"],
    );
    expect(
        2,
        project.compile(&["--target", "gfx900", "-o", "./k.cl"]),
        &["also an input"],
    );
    expect(
        1,
        project.compile(&["--target", "gfx900", "-o", "none/out"]),
        &["cannot write none/out"],
    );
    assert_eq!(
        (project.0.read("out"), project.0.read("k.cl")),
        (b"earlier".into(), KERNELS.into())
    );
}

fn the_configuration_chooses_the_compiler_and_the_cache() {
    let project = Project::new();
    let keys =
        "compiler.providers = ['clang']\ncompiler.clang = 'no-such-clang'\ncache.limit_mib = 7";
    project.0.write("my.toml", keys);
    let compile = ["--config", "my.toml", "--target", "gfx900", "-o", "out"];
    expect(1, project.compile(&compile), &["no-such-clang"]);
    expect(
        0,
        project.compile(&[&compile[..], &["--compiler", "comgr"]].concat()),
        &[],
    );
    expect(
        0,
        project.command(&["cache", "info", "--config", "my.toml"]),
        &["7.00 MiB"],
    );
}
