//! Sources as people write and save them, on every compiler.

use crate::toolchains::{Toolchain, for_each};
use crate::{assert_mentions, cases};
use anyroc_code_object::{ArgKind, CodeObject};
use anyroc_compiler::{Compiler, ErrorKind, Language, Settings, Source};
use anyroc_test_support::Trial;
use std::fs;
use tempfile::TempDir;

pub const EVERY_FEATURE: &str = include_str!("every_feature.cl");
pub const AWKWARD_TEXT: &str = "a 'b' \\ $(touch x) -DZ=1";

pub fn all() -> Vec<Trial> {
    let mut all = cases!(&[]; a_file_gets_its_language, mistakes_are_refused_before_any_compiler);
    all.extend(for_each(
        Language::Portable,
        "sources::the_header_compiles_cleanly",
        the_header_compiles_cleanly,
    ));
    all.extend(for_each(
        Language::Portable,
        "sources::awkward_text_stays_text",
        awkward_text_stays_text,
    ));
    all.extend(for_each(
        Language::Portable,
        "sources::errors_show_file_and_line",
        errors_show_file_and_line,
    ));
    all.extend(for_each(
        Language::Hip,
        "sources::name_expressions_are_lowered",
        name_expressions_are_lowered,
    ));
    all.extend(for_each(Language::Assembly, "sources::assembly", assembly));
    all.extend(for_each(
        Language::Portable,
        "sources::printf_is_never_lost",
        printf_is_never_lost,
    ));
    all.extend(for_each(
        Language::Hip,
        "sources::assert_needs_no_header",
        assert_needs_no_header,
    ));
    all
}

fn printf_is_never_lost(
    Toolchain {
        name,
        compiler,
        target,
        ..
    }: &Toolchain,
) {
    let source =
        Source::portable("#include <say.h>\nKERNEL void k(GLOBAL float *x) { SAY(sin(*x)); }");
    let compiled = compiler.compile(
        &source.header("say.h", "#define SAY(x) printf(\"value %f\", x)"),
        target,
    );
    if *name == "clang-15" {
        assert_mentions(compiled.unwrap_err(), &["would drop its printf"]);
        compiler
            .compile(&Source::portable("// printf"), target)
            .unwrap();
    } else {
        assert_mentions(
            String::from_utf8_lossy(compiled.unwrap().bytes()),
            &["value %f"],
        );
    }
}

fn assert_needs_no_header(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    let compiled = compiler.compile(
        &Source::hip("__global__ void k(int *x) { assert(*x > 41); }"),
        target,
    );
    assert_mentions(
        String::from_utf8_lossy(compiled.unwrap().bytes()),
        &["*x > 41"],
    );
}

fn the_header_compiles_cleanly(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    // The header's own parameter names must not be captured.
    let mut source = Source::portable(EVERY_FEATURE)
        .define("T", "float")
        .define("value", 1);
    if target.amd_id().is_some() {
        source = source.options("-Wall -Wextra -Wno-comma");
    }
    let compiled = compiler.compile(&source, target).unwrap();
    assert_eq!(compiled.log().trim(), "");
    if let Some(id) = target.amd_id() {
        let object = CodeObject::parse(compiled.bytes()).unwrap();
        let kernel = object.kernel("every_feature").unwrap();
        assert_eq!((object.target(), kernel.max_group_size()), (id, 512));
        let kinds: Vec<_> = kernel.args().iter().map(|arg| arg.kind()).collect();
        assert_eq!(
            kinds[2..],
            [
                ArgKind::GlobalBuffer,
                ArgKind::DynamicSharedPointer,
                ArgKind::DynamicSharedPointer
            ]
        );
    }
}

/// A source that compiles only if its defines, folders and headers all arrive whole.
pub fn awkward_source() -> (TempDir, Source) {
    let folder = tempfile::Builder::new()
        .prefix("it's \"a\" $(folder) é")
        .tempdir()
        .unwrap();
    let write = |name: &str, text: &[u8]| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(path, text))
            .unwrap();
    };
    let main = format!(
        "\u{feff}#include \"anyroc.h\" // größe 大小\r\n#include \"beside.h\"\r\n#include <far.h>\r\n#include \"mem/a.h\"\r\n\
         typedef char arrived[sizeof(TEXT) == {} && BESIDE + FAR + NESTED + TWICE(RAW) == 16 ? 1 : -1];\r\n\
         KERNEL void k(GLOBAL int *x) {{ \\\r\n *x = sizeof(arrived); }} // no line end",
        AWKWARD_TEXT.len() + 1
    );
    write("my kernel.cl", main.as_bytes());
    write(
        "beside.h",
        b"\xef\xbb\xbf#define BESIDE 1 /* Latin-1: \xe9 */\r\n",
    );
    write("other dir/far.h", b"#define FAR 2");
    let source = Source::from_file(folder.path().join("my kernel.cl")).unwrap();
    let source = source
        .include_dir(folder.path().join("other dir"))
        .options("-D 'RAW=2 + 3'");
    let source = source
        .header("mem/a.h", "\u{feff}#include \"b.h\"")
        .header("mem/b.h", "#define NESTED 3");
    (
        folder,
        source
            .define("TEXT", format!("{AWKWARD_TEXT:?}"))
            .define("TWICE(x)", "(2 * (x))"),
    )
}

fn awkward_text_stays_text(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    let (_folder, source) = awkward_source();
    compiler.compile(&source, target).unwrap();
}

pub fn source_with_errors() -> Source {
    let text = "#include \"anyroc.h\"\n#include \"mine.h\"\nKERNEL void k(GLOBAL int *x) {\n  *x = missing;\n}";
    Source::portable(text)
        .named("dir/my file.cl")
        .define("A", 1)
        .header("mine.h", "\nno_such_type y;")
}

fn errors_show_file_and_line(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    let error = compiler.compile(&source_with_errors(), target).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compile);
    let log = error.log().unwrap().replace('(', ":");
    assert_mentions(&log, &["\ndir/my file.cl:4", "mine.h:2", "missing"]);
    assert!(!log.contains("anyroc-"), "{log}");
}

fn name_expressions_are_lowered(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    let text = "#include <hip/hip_runtime.h>\nnamespace n { __device__ int table[4];\n\
                template <class T, int N> __global__ void scale(T *x) { x[hipThreadIdx_x] *= N + table[1]; } }";
    let expected = [
        ("n::scale<float, 1 + 1>", "_ZN1n5scaleIfLi2EEEvPT_"),
        ("&n::scale<unsigned, 3>", "_ZN1n5scaleIjLi3EEEvPT_"),
        ("&n::table", "_ZN1n5tableE"),
    ];
    let source = expected
        .iter()
        .fold(Source::hip(text), |source, (expression, _)| {
            source.name_expression(*expression)
        });
    for _ in ["compiled", "cached"] {
        let compiled = compiler.compile(&source, target).unwrap();
        assert_eq!(compiled.lowered_names().collect::<Vec<_>>(), expected);
        assert_eq!(compiled.lowered_name("&n::table"), Some("_ZN1n5tableE"));
    }
}

fn assembly(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    let processor = target.amd_id().unwrap().processor();
    let text = format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{processor}\"\r\n.include \"macros.s\"\r\n\
         .text\r\n.globl f\r\n.type f,@function\r\nf: ; é\r\n  set_v0 VALUE\r\n  s_endpgm"
    );
    let macros = ".macro set_v0 value\n v_mov_b32 v0, \\value\n.endm";
    let source = Source::assembly(&text)
        .named("my.s")
        .header("macros.s", macros)
        .define("VALUE", "6 * 7");
    let object = CodeObject::parse(compiler.compile(&source, target).unwrap().bytes()).unwrap();
    let listing = compiler.disassemble(&object, Some("f")).unwrap();
    let instructions: Vec<_> = listing
        .lines()
        .map(|line| line.split("//").next().unwrap().trim())
        .collect();
    assert_eq!(instructions, ["f:", "v_mov_b32_e32 v0, 42", "s_endpgm"]);

    let wrong = Source::assembly(".text\ns_endpgm\ns_mistake")
        .named("my.s")
        .define("A", 1);
    assert_mentions(
        compiler.compile(&wrong, target).unwrap_err().log().unwrap(),
        &["my.s:3:"],
    );
}

fn a_file_gets_its_language() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name: &str, text: &[u8]| {
        fs::write(folder.path().join(name), text).unwrap();
        Source::from_file(folder.path().join(name))
    };
    for (name, text, language) in [
        ("a.cl", "// #include \"anyroc.h\"", Language::OpenCl),
        (
            "a.CL",
            "\u{feff}#include <anyroc.h>\r\n",
            Language::Portable,
        ),
        ("a.cu", "#include <anyroc.h>", Language::Hip),
        ("a.s", "", Language::Assembly),
        ("a.ll", "", Language::LlvmIr),
    ] {
        assert_eq!(
            read(name, text.as_bytes()).unwrap().language(),
            language,
            "{name}"
        );
    }
    for (name, text, cause) in [
        ("a.txt", &b""[..], ".cl, .hip"),
        ("a.hsail", b"", "HSAIL, which is retired"),
        (
            "b.s",
            b"module &m:1:0:$full:$large:$default;",
            "HSAIL, which is retired",
        ),
        ("b.cl", b"k\0e\0", "save it as UTF-8"),
        (
            "b.S",
            b"s_nop 0\n #ifdef A\n",
            "line 2 is for the C preprocessor",
        ),
        ("c.cl", b"\x7fELF\0", "NUL"),
    ] {
        assert_mentions(read(name, text).unwrap_err(), &[name, cause]);
    }
    assert_eq!(
        Source::from_file(folder.path().join("none.cl"))
            .unwrap_err()
            .kind(),
        ErrorKind::Io
    );
    fs::File::create(folder.path().join("huge.cl"))
        .unwrap()
        .set_len(1 << 40)
        .unwrap();
    assert_mentions(
        Source::from_file(folder.path().join("huge.cl")).unwrap_err(),
        &["256 MiB"],
    );
}

fn mistakes_are_refused_before_any_compiler() {
    let compiler = Compiler::new(Settings::default().without_disk_cache().providers([]));
    let empty = || Source::opencl("");
    for (source, cause) in [
        (empty().define("A B", 1), "identifier"),
        (empty().define("", 1), "identifier"),
        (empty().define("A", "1\n#include <x>"), "one line"),
        (empty().define("A", "1\\"), "one line"),
        (empty().header("../escape.h", ""), "relative path"),
        (empty().header("/etc/escape.h", ""), "relative path"),
        (empty().options("-DA='b"), "left open"),
        (empty().option("-\0"), "NUL"),
        (empty().name_expression("k"), "for HIP C++"),
        (Source::llvm_ir("").define("A", 1), "no preprocessor"),
    ] {
        let error = compiler
            .compile(&source, &"gfx900".parse().unwrap())
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert_mentions(error, &[cause]);
    }
}
