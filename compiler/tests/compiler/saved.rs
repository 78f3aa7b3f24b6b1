//! Files in the forms in which editors and Windows save them.

use crate::assert_mentions;
use crate::toolchains::{Toolchain, for_each};
use anyroc::{Device, Grid};
use anyroc_compiler::{CodeObject, ErrorKind, Language, Source};
use anyroc_test_support::Trial;
use std::fs;
use std::os::unix::fs::symlink;
use tempfile::TempDir;

pub fn all() -> Vec<Trial> {
    [
        for_each(Language::Portable, "saved::c", c),
        for_each(Language::Assembly, "saved::assembly", assembly),
        for_each(Language::LlvmIr, "saved::llvm_ir", llvm_ir),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Notepad's "Unicode".
fn utf16(text: &str) -> Vec<u8> {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn folder_of(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::Builder::new()
        .prefix("Meine Größen ")
        .tempdir()
        .unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

/// Each header is saved in another way, and sets one digit of `DIGITS`.
fn project() -> (TempDir, Source) {
    let main = r#"#include "anyroc.h"
        #include "..\common\wide.h"
        #include "linked/mac.h"
        #include <dos.h>
        #define DIGITS (WIDE * 1000 + JAPANESE * 100 + MAC * 10 + DOS)
        typedef char arrived[DIGITS == 1234 && sizeof("大é") == 6 ? 1 : -1];
        KERNEL void k(GLOBAL int *x) { x[0] = DIGITS; x[1] = (uchar)"大é"[x[1]]; }"#;
    let folder = folder_of(&[
        ("src/MAIN.CL", &utf16(main)),
        (
            "common/wide.h",
            &utf16("#pragma once\n#include \"sub\\japanese.h\"\n#define WIDE 1"),
        ),
        // In Shift-JIS, the comment's last character ends in the byte of a backslash.
        (
            "common/sub/japanese.h",
            b"// \x95\x5c\r\n#define JAPANESE 2\r\n",
        ),
        ("elsewhere/mac.h", b"// caf\x8e\r#define MAC \\\r 3\r"),
        (
            "given/dos.h",
            b"#if 0\r\n\"\xe9\"\r\n#endif\r\n#define DOS 4\r\n\x1a",
        ),
    ]);
    symlink("../elsewhere", folder.path().join("src/linked")).unwrap();
    let source = Source::from_file(folder.path().join("src/MAIN.CL")).unwrap();
    let source = source.option(format!("-I{}/given", folder.path().display()));
    (folder, source)
}

/// Its header has a string in Windows-1252, whose characters cannot be known.
fn project_with_legacy_string() -> (TempDir, Source) {
    let folder = folder_of(&[("text.h", b"// caf\xe9\r\n#define TEXT \"caf\xe9\"\r\n")]);
    let source = Source::portable("#include \"text.h\"").include_dir(folder.path());
    (folder, source)
}

fn assert_names_the_line(error: anyroc::Error, folder: &TempDir) {
    assert_eq!(error.kind(), ErrorKind::Compile);
    let place = format!("{}/text.h:2", folder.path().display());
    assert_mentions(
        error.to_string().replace('(', ":"),
        &[&place, "save the file as UTF-8"],
    );
}

pub fn give_the_same_values(device: &Device) {
    let (_folder, source) = project();
    let kernel = device.compile(source).unwrap().kernel("k").unwrap();
    let queue = device.queue().unwrap();
    let values = queue.upload(&[0, 4]).unwrap();
    // SAFETY: one work-item uses both elements, and reads byte 4 of a string of 6.
    unsafe { queue.launch(&kernel, Grid::exact(1), (&values,)) }.unwrap();
    assert_eq!(queue.download(&values).unwrap(), [1234, 0xa9]);

    let (folder, source) = project_with_legacy_string();
    assert_names_the_line(device.compile(source).unwrap_err(), &folder);
}

/// In a process of its own, since it changes the working folder.
pub fn compile_from_other_folders(device: &Device) {
    let folder = folder_of(&[
        (
            "src/k.cl",
            b"#include \"a.h\"\nkernel void k(global int *x) { *x = A + B; }",
        ),
        ("src/a.h", &utf16("#include <b.h>\n#define A 40")),
        ("src/b.h", b"#define B 2"),
        ("other/a.h", b"#define A 1000\n#define B 0"),
        ("other/b.h", b"#define B 2000"),
    ]);
    let queue = device.queue().unwrap();
    for working_folder in ["src", "other"] {
        std::env::set_current_dir(folder.path().join(working_folder)).unwrap();
        let kernel = device
            .load_file("../src/k.cl")
            .unwrap()
            .kernel("k")
            .unwrap();
        let value = queue.zeros::<i32>(1).unwrap();
        // SAFETY: one work-item writes the one element.
        unsafe { queue.launch(&kernel, Grid::exact(1), (&value,)) }.unwrap();
        assert_eq!(queue.download(&value).unwrap(), [42], "in {working_folder}");
    }
}

fn c(toolchain: &Toolchain) {
    let compile = |source| toolchain.compiler.compile(&source, &toolchain.target);
    let (_folder, source) = project();
    compile(source).unwrap();
    let (folder, source) = project_with_legacy_string();
    assert_names_the_line(compile(source).unwrap_err(), &folder);
}

fn assembly(toolchain: &Toolchain) {
    const DATA: &[u8] = b"\xef\xbb\xbfraw\r\xe9\x1a";
    let main = ".include \"macros.inc\"\n.text\n.globl f\n.type f,@function\nf: ; 大\n load 42\n\
                .rodata\n.incbin \"data.bin\"";
    let folder = folder_of(&[
        ("MAIN.S", &utf16(main)),
        (
            "macros.inc",
            b"\xef\xbb\xbf.macro load value ; \"\xe9\"\r v_mov_b32 v0, \\value\r.endm\x1a",
        ),
        ("data.bin", DATA),
        ("string.s", b"\r\n.ascii \"\xe9\""),
    ]);
    let compile = |name| {
        let source = Source::from_file(folder.path().join(name)).unwrap();
        toolchain.compiler.compile(&source, &toolchain.target)
    };
    let object = CodeObject::parse(compile("MAIN.S").unwrap().bytes()).unwrap();
    let listing = toolchain.compiler.disassemble(&object, Some("f")).unwrap();
    assert_mentions(listing, &["v_mov_b32_e32 v0, 42"]);
    assert!(object.bytes().windows(DATA.len()).any(|part| part == DATA));
    assert_mentions(
        compile("string.s").unwrap_err(),
        &["string.s:2", "save the file as UTF-8"],
    );
}

fn llvm_ir(toolchain: &Toolchain) {
    let compile = |bytes: &[u8]| {
        toolchain
            .compiler
            .compile(&Source::llvm_ir(bytes), &toolchain.target)
    };
    let text =
        "target triple = \"amdgcn-amd-amdhsa\" ; é\ndefine amdgpu_kernel void @k() { ret void }";
    let object = CodeObject::parse(compile(&utf16(text)).unwrap().bytes()).unwrap();
    assert!(object.kernel("k").is_some());
    let error = compile(b"@s = constant [1 x i8] c\"\xe9\"").unwrap_err();
    assert_mentions(error, &["save the file as UTF-8"]);
}
