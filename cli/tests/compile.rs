//! `anyroc compile`, `disasm` and `cache`, run as a user does. These need a compiler.

use std::fs;
use std::process::{Command, ExitCode};

use anyroc_test_support::sim::Stack;
use anyroc_test_support::{case, output_within, run};
use tempfile::TempDir;

const KERNELS: &str = "#include \"anyroc.h\"\n#include <value.h>\n\
    KERNEL void fill(GLOBAL int *x) { x[get_global_id(0)] = VALUE + sizeof(TEXT); }\n\
    KERNEL void other(GLOBAL int *x) { *x = FLAG; }\n";

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("my $(headers)")).unwrap();
        fs::write(
            folder.path().join("my $(headers)/value.h"),
            "#define VALUE 0x12340",
        )
        .unwrap();
        fs::write(folder.path().join("k.cl"), KERNELS).unwrap();
        Self(folder)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_anyroc"));
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env("ANYROC_CACHE_DIR", "cache");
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

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

/// Checks the exit status and what the output mentions, and gives the output.
#[track_caller]
fn expect(status: i32, mut command: Command, parts: &[&str]) -> String {
    let output = output_within(120, &mut command);
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{printed}");
    assert!(
        parts.iter().all(|part| printed.contains(part)),
        "expected {parts:?} in:\n{printed}"
    );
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
    assert!(project.read("k.hipfb").starts_with(b"CCOB"));

    // The loader reports every library that this process or any child of it opens.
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
        assert!(project.read("out").starts_with(start), "{emit}");
    }
}

fn a_failure_is_explained_and_damages_nothing() {
    let project = Project::new();
    fs::write(project.0.path().join("out"), "earlier").unwrap();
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
        &["replace the source"],
    );
    expect(
        1,
        project.compile(&["--target", "gfx900", "-o", "none/out"]),
        &["cannot write none/out"],
    );
    assert_eq!(
        (project.read("out"), project.read("k.cl")),
        (b"earlier".into(), KERNELS.into())
    );
}

fn the_configuration_chooses_the_compiler_and_the_cache() {
    let project = Project::new();
    let keys =
        "compiler.providers = ['clang']\ncompiler.clang = 'no-such-clang'\ncache.limit_mib = 7";
    fs::write(project.0.path().join("my.toml"), keys).unwrap();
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

fn main() -> ExitCode {
    let needs = [Stack::V5_2.need()];
    run(vec![
        case(
            "the_configuration_chooses_the_compiler_and_the_cache",
            &needs,
            the_configuration_chooses_the_compiler_and_the_cache,
        ),
        case(
            "a_bundle_is_compiled_cached_and_disassembled",
            &needs,
            a_bundle_is_compiled_cached_and_disassembled,
        ),
        case(
            "earlier_stages_can_be_written",
            &needs,
            earlier_stages_can_be_written,
        ),
        case(
            "a_failure_is_explained_and_damages_nothing",
            &needs,
            a_failure_is_explained_and_damages_nothing,
        ),
    ])
}
