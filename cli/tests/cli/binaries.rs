//! `inspect` and `extract`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyroc_test_support::{Trial, cases};
use serde_json::{Value, json};

use crate::scratch::{ANYROC, exits_with};

pub fn trials() -> Vec<Trial> {
    cases!([];
        the_summary_has_a_line_for_each_target,
        kernels_are_listed_with_resources_and_arguments,
        json_has_the_device_objects_in_file_order,
        failures_name_the_file_and_the_cause,
        names_cannot_steer_the_terminal,
        a_pipe_is_read_like_a_file,
        extract_writes_each_object_and_replaces_nothing,
        a_wrong_id_does_not_hide_an_object,
        ids_cannot_steer_a_path,
    )
}

fn anyroc() -> Command {
    Command::new(ANYROC)
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    exits_with(0, command).stdout
}

/// The standard error of a command that must exit with `status` and print no result.
#[track_caller]
fn fail(status: i32, command: &mut Command) -> String {
    let printed = exits_with(status, command);
    assert_eq!(printed.stdout, "");
    printed.stderr
}

fn fixture(name: &str) -> PathBuf {
    anyroc_test_support::workspace()
        .join("code-object/tests/fixtures")
        .join(name)
}

fn on(subcommand: &str, name: &str) -> Command {
    let mut command = anyroc();
    command.current_dir(fixture("")).args([subcommand, name]);
    command
}

/// A copy of a fixture with some text replaced by other text of the same length.
fn edited(name: &str, from: &str, to: &str) -> tempfile::NamedTempFile {
    let mut bytes = fs::read(fixture(name)).unwrap();
    while let Some(at) = bytes
        .windows(from.len())
        .position(|window| window == from.as_bytes())
    {
        bytes[at..at + from.len()].copy_from_slice(to.as_bytes());
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

fn the_summary_has_a_line_for_each_target() {
    assert_eq!(
        succeed(&mut on("inspect", "host.so")),
        "host.so: 4 code objects in 2 bundles (compressed bundle v2, zstd)

TARGET   VERSION  OBJECTS  KERNELS        BYTES
gfx900         5        2        2         6016
gfx1030        5        2        2         6464

KERNEL
first
second
"
    );
}

fn kernels_are_listed_with_resources_and_arguments() {
    assert_eq!(
        succeed(on("inspect", "v4.co").arg("--kernels")),
        "gfx906:xnack-, code object v4, bundle 0: 1 kernel
  scale
    wave64, 8 SGPRs, 5 VGPRs, 128 B group, 0 B private, groups of 64x2x1
    args (80 B): buffer@0, value[4]@8, local@12, value[1]@16
"
    );
}

fn json_has_the_device_objects_in_file_order() {
    let json = |command: &mut Command| {
        serde_json::from_str::<Value>(&succeed(command.arg("--json"))).unwrap()
    };
    let targets = |json: Value| {
        json["objects"]
            .as_array()
            .unwrap()
            .iter()
            .map(|object| object["target"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        targets(json(&mut on("inspect", "host.dll"))),
        ["gfx1030", "gfx900", "gfx1030", "gfx900"]
    );
    assert_eq!(
        targets(json(
            on("inspect", "generic.hipfb").args(["--target", "gfx1100"])
        )),
        ["gfx11-generic", "gfx1100"]
    );

    let object = &json(&mut on("inspect", "features.co"))["objects"][0];
    let kernel = &object["kernels"][3];
    assert_eq!(object["version"], 5);
    assert_eq!(kernel["name"], "_ZN4demo4fillIfEEvPT_S1_");
    assert_eq!(kernel["demangled"], "void demo::fill<float>(float*, float)");
    assert_eq!(
        kernel["args"],
        json!([{"kind": "global_buffer", "offset": 0, "size": 8}, {"kind": "by_value", "offset": 8, "size": 4}])
    );
}

fn failures_name_the_file_and_the_cause() {
    assert_eq!(
        fail(1, &mut on("inspect", "host.debug")),
        "error: host.debug: no device code in this file\n"
    );
    assert!(fail(1, &mut on("inspect", "absent")).starts_with("error: absent: No such file"));
    assert!(fail(1, &mut on("inspect", "src")).contains("directory"));
    assert!(fail(1, on("inspect", "bitcode.hipfb").arg("--json")).contains("LLVM bitcode"));
    assert!(
        fail(1, on("inspect", "host.so").args(["--target", "gfx902"]))
            .contains("--offload-arch=gfx902")
    );
    assert!(
        fail(2, on("inspect", "host.so").args(["--target", "gfx10300"]))
            .contains("did you mean gfx1030")
    );
    assert!(
        fail(
            2,
            on("inspect", "host.so").args(["--target", "gfx900:xnack"])
        )
        .contains("xnack+")
    );
}

fn names_cannot_steer_the_terminal() {
    let name = "\x1b[\n\u{9b}\u{202e}\x7f";
    let file = edited("features.co", "recursive", name);
    for flags in [&[][..], &["--kernels"], &["--json"]] {
        let text = succeed(anyroc().arg("inspect").arg(file.path()).args(flags));
        assert!(
            text.bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~')) && text.contains(r"[\n\u"),
            "{text:?}"
        );
        if flags == ["--json"] {
            assert_eq!(
                serde_json::from_str::<Value>(&text).unwrap()["objects"][0]["kernels"][1]["name"],
                name
            );
        }
    }
    assert!(!fail(1, &mut on("inspect", "\x1b[2J")).contains('\x1b'));
}

fn a_pipe_is_read_like_a_file() {
    let mut child = anyroc()
        .args(["inspect", "--json", "/dev/stdin"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(&fs::read(fixture("v5.co")).unwrap())
        .unwrap();
    assert_eq!(
        child.wait_with_output().unwrap().stdout,
        succeed(on("inspect", "v5.co").arg("--json")).as_bytes()
    );
}

fn file_names(listing: &str) -> Vec<&str> {
    listing
        .lines()
        .map(|path| path.rsplit('/').next().unwrap())
        .collect()
}

fn extract_writes_each_object_and_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("new földer/deeper");
    let extract = |name| {
        let mut command = on("extract", name);
        command.arg("-o").arg(&out);
        command
    };
    let listing = succeed(extract("host.so").args(["--target", "gfx900:xnack-"]));
    assert_eq!(file_names(&listing), ["000-gfx900.co", "001-gfx900.co"]);
    assert!(succeed(anyroc().arg("inspect").arg(out.join("001-gfx900.co"))).ends_with("second\n"));

    for _ in 0..2 {
        assert_eq!(
            file_names(&succeed(&mut extract("v4.co"))),
            ["000-gfx906_xnack-.co"]
        );
    }
    assert!(fail(1, &mut extract("v5.co")).contains("exists and is different"));
    assert_eq!(
        fs::read(out.join("000-gfx906_xnack-.co")).unwrap(),
        fs::read(fixture("v4.co")).unwrap()
    );
}

fn a_wrong_id_does_not_hide_an_object() {
    let file = edited(
        "host.dll",
        "hipv4-amdgcn-amd-amdhsa--gfx900",
        "hipv4-amdgcn-amd-amdhsa--gfx906",
    );
    assert!(
        succeed(
            anyroc()
                .arg("inspect")
                .arg(file.path())
                .args(["--target", "gfx900"])
        )
        .contains("2 code objects")
    );
}

fn ids_cannot_steer_a_path() {
    let file = edited(
        "host.dll",
        "hipv4-amdgcn-amd-amdhsa--gfx900",
        "../../../../../escaped/././gfx9",
    );
    let folder = tempfile::tempdir().unwrap();
    let listing = succeed(
        anyroc()
            .arg("extract")
            .arg(file.path())
            .arg("-o")
            .arg(folder.path()),
    );
    assert_eq!(
        file_names(&listing),
        [
            "000-gfx1030.co",
            "000-gfx900.co",
            "001-gfx1030.co",
            "001-gfx900.co"
        ]
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 4);
}
