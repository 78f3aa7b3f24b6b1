//! A finding's place and text are those of the user's own file, however it was saved or built.

use std::fs;
use std::process::Command;

use anyroc::{ErrorKind, Language, Source, SourceLine};
use anyroc_compiler::Provider;
use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Need, Trial, cases};

use crate::rig::{finding, open, run};

const ACCESS: &str =
    "\t/* größe 大 */ GLOBAL int *to = out; long long i = get_global_id(0); to[i + 1] = 1;";
const PLAIN: &str =
    "kernel void k(global int *out, global const int *in) {\n    out[256] = 1;\n}\n";

pub fn trials() -> Vec<Trial> {
    let of_sources = cases!([Stack::V5_2.need()];
        a_translated_source_keeps_its_columns,
        a_file_may_be_saved_in_any_way,
        a_helper_in_a_header_is_shown_with_its_caller,
        an_ordinary_fault_has_its_line,
        assembly_has_its_lines,
    );
    let of_binaries = cases!([Need::tool("clang-19")];
        a_binary_has_the_lines_of_its_debug_information,
        damaged_debug_information_still_gives_the_finding,
    );
    of_sources.into_iter().chain(of_binaries).collect()
}

fn portable_text() -> String {
    let head = "KERNEL void k(GLOBAL int *out, GLOBAL const int *in) {";
    format!("#include \"anyroc.h\"\n{head}\n{ACCESS}\n}}\n")
}

#[track_caller]
fn assert_is_the_access(at: &SourceLine, file: &str) {
    let column = ACCESS.rfind('=').unwrap() as u32 + 1;
    assert_eq!(
        (&*at.file, at.line, at.column, at.text.as_deref()),
        (file, 3, Some(column), Some(ACCESS))
    );
}

fn a_translated_source_keeps_its_columns() {
    for provider in [Provider::Comgr, Provider::Hiprtc] {
        let device = open("gfx900", Some(provider), true);
        let program = device.compile(Source::portable(portable_text())).unwrap();
        let lines = &finding(&device, &program).sites[0].lines;
        assert_is_the_access(&lines[0], "source.cl");
        assert_eq!(lines.len(), 1);
    }
}

fn a_file_may_be_saved_in_any_way() {
    let (text, device) = (portable_text(), open("gfx900", None, true));
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [
        ("windows.cl", marked.as_bytes()),
        ("wide.cl", &utf16),
        (
            "-it's \"ä\" $HOME \\n;.cl",
            text.replace('\n', "\r").as_bytes(),
        ),
    ] {
        let path = folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        let program = device.load_file(&path).unwrap();
        fs::remove_file(&path).unwrap();
        let at = &finding(&device, &program).sites[0].lines[0];
        assert_is_the_access(at, path.to_str().unwrap());
    }
}

fn a_helper_in_a_header_is_shown_with_its_caller() {
    let helper = "__device__ void count(int *bin) { atomicAdd(bin, 1); }";
    let folder = tempfile::tempdir().unwrap();
    let header = folder.path().join("count.h");
    let text =
        "#include \"count.h\"\n__global__ void k(int *out, const int *) { count(out + 256); }";
    let device = open("gfx900", None, true);
    for saved in [format!("\n{helper}\n"), format!("\u{feff}\r{helper}\r")] {
        fs::write(&header, saved).unwrap();
        let source = Source::hip(text).include_dir(folder.path());
        let found = finding(&device, &device.compile(source).unwrap());
        let lines = found.sites[0].lines.iter();
        let shown = lines.map(|at| {
            (
                &*at.file,
                at.line,
                at.function.as_deref(),
                at.text.as_deref(),
            )
        });
        let expected = [
            (header.to_str().unwrap(), 2, Some("count"), Some(helper)),
            ("source.hip", 2, Some("k"), text.lines().nth(1)),
        ];
        assert_eq!(Vec::from_iter(shown), expected);
    }
}

fn an_ordinary_fault_has_its_line() {
    let device = open("gfx900", None, false);
    let program = device.compile(Source::opencl(PLAIN).named("a.cl")).unwrap();
    let error = run(&device, &program, "k").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DeviceLost);
    assert!(error.to_string().contains(": a.cl:2:14: "), "{error}");
}

fn assembly_has_its_lines() {
    use anyroc_compiler::{Compiler, Stage};
    let target = "gfx900:xnack-".parse().unwrap();
    let compiled = Compiler::default().compile_to(&Source::opencl(PLAIN), &target, Stage::Assembly);
    let text = String::from_utf8(compiled.unwrap().bytes().into()).unwrap();
    let store = text.lines().position(|line| line.contains("global_store"));
    for provider in [Provider::Comgr, Provider::Clang] {
        let device = open("gfx900", Some(provider), true);
        let source = Source::new(Language::Assembly, &text).define("UNUSED", 1);
        let found = finding(&device, &device.compile(source.named("k.s")).unwrap());
        let at = &found.sites[0].lines[0];
        assert_eq!((&*at.file, Some(at.line as usize - 1)), ("k.s", store));
        assert_eq!(at.text.as_deref(), text.lines().nth(store.unwrap()));
    }
}

/// The source is left in the folder as `k.cl`.
fn built_by_hand(folder: &tempfile::TempDir, options: &[&str]) -> Vec<u8> {
    fs::write(folder.path().join("k.cl"), PLAIN).unwrap();
    let mut clang = Command::new("clang-19");
    clang.args("--target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O2 k.cl -o k.co".split(' '));
    let status = clang.args(options).current_dir(folder).status().unwrap();
    assert!(status.success());
    fs::read(folder.path().join("k.co")).unwrap()
}

fn a_binary_has_the_lines_of_its_debug_information() {
    let (folder, device) = (tempfile::tempdir().unwrap(), open("gfx900", None, true));
    let [bare, on_disk, embedded] = [&[][..], &["-g"], &["-gdwarf-5", "-gembed-source"]]
        .map(|options| built_by_hand(&folder, options));
    let path = folder.path().canonicalize().unwrap().join("k.cl");
    let text_of = |binary: &[u8]| {
        let at = finding(&device, &device.load(binary).unwrap()).sites[0].lines[0].clone();
        assert_eq!((&*at.file, at.line), (path.to_str().unwrap(), 2));
        at.text
    };
    assert_eq!(text_of(&on_disk).as_deref(), Some("    out[256] = 1;"));
    fs::remove_file(&path).unwrap();
    assert_eq!(text_of(&embedded).as_deref(), Some("    out[256] = 1;"));
    // Reading a pipe would never end.
    assert!(
        Command::new("mkfifo")
            .arg(&path)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(text_of(&on_disk), None);

    let error = run(&device, &device.load(&bare).unwrap(), "k").unwrap_err();
    let address = error.findings()[0].sites[0].instruction.unwrap();
    for part in [&format!("instruction {address:#x}: error"), "`k`", "-g"] {
        assert_eq!(error.to_string().matches(part).count(), 1, "{error}");
    }
}

fn damaged_debug_information_still_gives_the_finding() {
    use object::{Object, ObjectSection};
    let (folder, device) = (tempfile::tempdir().unwrap(), open("gfx900", None, true));
    let sound = built_by_hand(&folder, &["-gdwarf-5", "-gembed-source"]);
    let file = object::File::parse(&*sound).unwrap();
    let debug = (file.sections()).filter(|section| section.name().unwrap().starts_with(".debug"));
    let ranges = debug.filter_map(|section| section.file_range());
    let places = Vec::from_iter(ranges.flat_map(|(start, size)| start..start + size));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let mut damaged = sound.clone();
        for _ in 0..3 {
            damaged[*random.choice(&places).unwrap() as usize] = random.u8(..);
        }
        let found = finding(&device, &device.load(&damaged).unwrap());
        assert!(found.to_string().contains("[out-of-bounds]"));
    }
}
