//! `anyroc run` on prebuilt kernels and the emulator, which need nothing but Rust.

use anyroc_code_object::{CodeObject, Container};
use anyroc_test_support::{Trial, cases};

use crate::scratch::{Scratch, assert_has, exits_with, npy, npy_in_order};

pub fn trials() -> Vec<Trial> {
    let mut trials = cases!([];
        a_trace_has_host_and_device_times,
        saxpy_keeps_the_shape_and_the_inputs,
        fortran_order_and_big_endian_arrive_in_c_order,
        every_form_of_argument_arrives,
        grids_reach_the_kernel,
        repeats_build_on_each_other,
        a_dry_run_checks_and_writes_nothing,
        the_emulator_is_a_last_resort,
        wrong_usage_exits_with_2,
        failures_name_their_cause,
    );
    #[cfg(unix)]
    trials.extend(cases!([];
        links_neither_hide_an_input_nor_get_replaced,
        a_full_disk_leaves_every_output_as_it_was,
    ));
    trials
}

const RUN: &str = "run --backend emu common.hipfb";

fn with_x_and_y() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "x.npy",
        npy("<f4", "(6,)", &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0]),
    );
    scratch.write("y.npy", npy("<f4", "(2, 3)", &[10f32; 6]));
    scratch
}

fn a_trace_has_host_and_device_times() {
    let scratch = with_x_and_y();
    let line = "saxpy --global 8 f32:2 in:x.npy inout:y.npy,r.npy u32:6 --repeat 3 --trace";
    scratch.fails(2, &format!("{RUN} {line} x.npy"), &["also an input"]);
    scratch.fails(2, &format!("{RUN} {line} t.json --dry-run"), &["--dry-run"]);

    // JSON has to escape what a message makes of this name.
    scratch.write("größe's.hipfb", scratch.read("common.hipfb"));
    scratch.succeeds(&format!("run --backend emu größe's.hipfb {line} t.json"));
    let trace: serde_json::Value = serde_json::from_slice(&scratch.read("t.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let named = |name: &str| Vec::from_iter(events.iter().filter(|event| event["name"] == name));
    assert_eq!(named("load")[0]["args"]["code"], "\"größe's.hipfb\"");
    let (on_host, on_device) = (named("launch"), named("saxpy"));
    assert_eq!([on_host.len(), on_device.len()], [3, 3]);
    let time = |event: &serde_json::Value, key| event[key].as_f64().unwrap();
    for (launch, kernel) in on_host.into_iter().zip(on_device) {
        assert_ne!(launch["pid"], kernel["pid"]);
        let end = time(kernel, "ts") + time(kernel, "dur");
        assert!(time(launch, "ts") < end && end <= time(named("finish")[0], "ts"));
    }
}

fn saxpy_keeps_the_shape_and_the_inputs() {
    let scratch = with_x_and_y();
    let before = scratch.contents();
    let printed = scratch.succeeds(&format!(
        "{RUN} saxpy --global 8 f32:-0.5 in:x.npy inout:y.npy,r.npy u32:6"
    ));
    assert_eq!(
        scratch.read("r.npy"),
        npy("<f4", "(2, 3)", &[10f32, 9.5, 9.0, 8.5, 8.0, 7.5])
    );
    assert_has(&printed.stdout, &["saxpy on", "(emu 0)"]);
    assert_eq!(printed.stderr, "");
    assert!(
        scratch.contents().is_superset(&before) && scratch.contents().len() == before.len() + 1
    );
}

fn fortran_order_and_big_endian_arrive_in_c_order() {
    let scratch = Scratch::new();
    scratch.write(
        "f.npy",
        npy_in_order(
            ">u4",
            "True",
            "(2, 3)",
            &[0u32, 3, 1, 4, 2, 5].map(u32::to_be),
        ),
    );
    scratch.succeeds(&format!(
        "{RUN} advance --global 6 out:u32:2x3:r.npy in:f.npy u32:1"
    ));
    assert_eq!(
        scratch.read("r.npy"),
        npy("<u4", "(2, 3)", &[1u32, 4, 7, 10, 13, 16])
    );
}

fn every_form_of_argument_arrives() {
    let scratch = Scratch::new();
    let scalars = "i8:-7 i64:-9000000000 u8:200 i16:-300 u32:0xffffffff f16:1.5 u64:5 i32:-1";
    scratch.succeeds(&format!(
        "{RUN} scalars --global 1 {scalars} out:i64:9:r.npy bytes:0000803f"
    ));
    let expected = [
        -7i64,
        -9_000_000_000,
        200,
        -300,
        0xffff_ffff,
        0x3e00,
        5,
        -1,
        0x3f80_0000,
    ];
    assert_eq!(scratch.read("r.npy"), npy("<i8", "(9,)", &expected));

    scratch.succeeds(&format!(
        "{RUN} add_doubles --global 1 out:f64:1:r.npy f32:1 f64:1e-12"
    ));
    assert_eq!(scratch.read("r.npy"), npy("<f8", "(1,)", &[1.0 + 1e-12]));

    scratch.succeeds(&format!("{RUN} is_null --global 1 out:u32:2:r.npy null"));
    assert_eq!(scratch.read("r.npy"), npy("<u4", "(2,)", &[2u32, 0]));

    scratch.succeeds(&format!(
        "{RUN} mirror --global 64 --local 64 out:u64:64:r.npy local:64 local:512"
    ));
    let expected: Vec<u64> = (0..64)
        .rev()
        .map(|other| other * ((1 << 32) + 257))
        .collect();
    assert_eq!(scratch.read("r.npy"), npy("<u8", "(64,)", &expected));

    scratch.write("v.npy", npy("<i4", "(3,)", &[1, 2, 3]));
    scratch.succeeds(
        "run cpp.hipfb reverse --global 3 --local 3 --lds 12 inout:v.npy,r.npy --backend emu",
    );
    scratch.succeeds(
        "run cpp.hipfb maths::scale<int> --global 3 inout:r.npy,s.npy i32:-2 --backend emu",
    );
    assert_eq!(scratch.read("s.npy"), npy("<i4", "(3,)", &[-6, -4, -2]));
}

fn grids_reach_the_kernel() {
    let scratch = Scratch::new();
    for (flags, expected) in [
        ("--global 192,4,5 --local 64,2,1", [64u32, 2, 1, 3, 2, 5]),
        ("--global 128,3 --local 32", [32, 1, 1, 4, 3, 1]),
        ("--global 1000", [250, 1, 1, 4, 1, 1]),
        ("--global 0", [0; 6]),
    ] {
        scratch.succeeds(&format!("{RUN} shape {flags} out:u32:6:r.npy"));
        assert_eq!(
            scratch.read("r.npy"),
            npy("<u4", "(6,)", &expected),
            "{flags}"
        );
    }
}

fn repeats_build_on_each_other() {
    let scratch = Scratch::new();
    let printed = scratch.succeeds(&format!(
        "{RUN} visit --global 2 --repeat 100 out:u32:2:r.npy"
    ));
    assert_has(&printed.stdout, &["100 launches", "median"]);
    assert_eq!(scratch.read("r.npy"), npy("<u4", "(2,)", &[100u32; 2]));
}

fn a_dry_run_checks_and_writes_nothing() {
    let scratch = with_x_and_y();
    let (before, line) = (
        scratch.contents(),
        format!("{RUN} saxpy --dry-run --global 4096 f32:2 in:x.npy inout:y.npy,r.npy"),
    );
    // If this ran, it would read past the buffers.
    assert_has(
        &scratch.succeeds(&format!("{line} u32:4096")).stdout,
        &["not run", "f32 [2, 3] from y.npy to r.npy"],
    );
    assert!(scratch.contents() == before);
    scratch.fails(1, &format!("{line} u64:6"), &["argument 3", "4 bytes"]);
    scratch.fails(1, &format!("{line} u32:6 --local 2048"), &["2048"]);
}

fn the_emulator_is_a_last_resort() {
    let scratch = Scratch::new();
    let bundle = Container::open(scratch.path("common.hipfb")).unwrap();
    scratch.write(
        "new.co",
        bundle
            .select(&"gfx942".parse().unwrap(), CodeObject::MAX_VERSION)
            .unwrap()[0]
            .bytes(),
    );
    let prebuilt = anyroc_test_support::workspace().join("conformance/kernels/prebuilt");
    scratch.write(
        "rdna.hipfb",
        std::fs::read(prebuilt.join("common-v4-wave64.hipfb")).unwrap(),
    );
    let generic = Container::open(prebuilt.join("common-v6-generic.hipfb")).unwrap();
    let objects = generic.select(&"gfx1201".parse().unwrap(), CodeObject::MAX_VERSION);
    scratch.write("generic.co", objects.unwrap()[0].bytes());
    for (file, target) in [
        ("common.hipfb", "gfx900"),
        ("new.co", "gfx942"),
        ("rdna.hipfb", "gfx1030"),
        ("generic.co", "gfx1200"),
        ("common.hipfb --device gfx1151", "gfx1151"),
    ] {
        let printed = exits_with(
            0,
            &mut scratch.bare_command(&format!(
                "run {file} visit --global 1 out:u32:1:{target}.npy"
            )),
        );
        assert_has(&printed.stderr, &["emulator"]);
        assert_has(&printed.stdout, &[target]);
        assert_eq!(
            scratch.read(&format!("{target}.npy")),
            npy("<u4", "(1,)", &[1u32])
        );
    }
    for (flag, cause) in [("--backend hsa", "hsa"), ("--device gpu", "hip")] {
        assert_has(
            &exits_with(
                1,
                &mut scratch.bare_command(&format!("run common.hipfb nothing --global 1 {flag}")),
            )
            .stderr,
            &[cause],
        );
    }
    scratch.write("old.toml", "backend = 'emu'\nemu.target = 'gfx900'");
    scratch.fails(
        1,
        "run new.co nothing --global 1 --config old.toml",
        &["gfx900", "gfx942"],
    );
}

fn wrong_usage_exits_with_2() {
    let scratch = with_x_and_y();
    for (rest, word) in [
        ("visit out:u32:1:r.npy", "--global"),
        ("visit --global 1,2,3,4", "one to three"),
        ("visit --global 100 --local 64", "multiple"),
        ("visit --global 64 --local 0", "multiple"),
        ("visit --global 64 --local 8,8", "in y"),
        ("visit --global 1 --repeat 0", "--repeat"),
        ("visit --global 1 --backend cuda", "hip, hsa, opencl, emu"),
        ("visit --global 1 -D N=1", "sources"),
        ("visit --global 1 x.npy", "in:FILE"),
        ("visit --global 1 u8:256", "0 to 255"),
        ("visit --global 1 inout:x.npy,./x.npy", "also an input"),
        ("visit --global 1 out:u32:1:common.hipfb", "also an input"),
        (
            "advance --global 1 out:u32:1:r.npy out:u32:1:r.npy u32:0",
            "another output",
        ),
    ] {
        scratch.fails(2, &format!("{RUN} {rest}"), &[word]);
    }
}

fn failures_name_their_cause() {
    let scratch = with_x_and_y();
    scratch.write("r.npy", "an earlier result");
    scratch.write("doubles.npy", npy("<f8", "(6,)", &[0f64; 6]));
    scratch.write("bytes.npy", npy("|u1", "(24,)", &[0u8; 24]));
    scratch.write("bools.npy", npy("|b1", "(24,)", &[0u8; 24]));
    scratch.write("short.npy", &scratch.read("x.npy")[..140]);
    scratch.write("huge.npy", npy::<f32>("<f4", "(1000000000000,)", &[]));
    let cases: &[(&str, &[&str])] = &[
        ("saxpi --global 6", &["saxpy"]),
        (
            "saxpy --global 6 f32:2 in:x.npy",
            &["takes 4 arguments, but got 2", "float* y"],
        ),
        (
            "saxpy --global 6 i32:2 in:x.npy inout:y.npy,r.npy u32:6",
            &["argument 0", "expected f32, but got i32"],
        ),
        (
            "saxpy --global 6 f32:2 in:doubles.npy inout:y.npy,r.npy u32:6",
            &["argument 1", "f32", "f64"],
        ),
        (
            "saxpy --global 6 f32:2 in:bytes.npy inout:y.npy,r.npy u32:6",
            &["argument 1", "elements of f32", ".view"],
        ),
        (
            "saxpy --global 6 f32:2 in:bools.npy inout:y.npy,r.npy u32:6",
            &["argument 1", "elements of f32"],
        ),
        (
            "visit --global 1 out:f16:2:r.npy",
            &["elements of u32, but got f16"],
        ),
        (
            "saxpy --global 6 f32:2 in:absent.npy inout:y.npy,r.npy u32:6",
            &["absent.npy"],
        ),
        (
            "saxpy --global 6 f32:2 in:short.npy inout:y.npy,r.npy u32:6",
            &["short.npy", "cut short"],
        ),
        (
            "saxpy --global 6 f32:2 in:huge.npy inout:y.npy,r.npy u32:6",
            &["huge.npy", "largest buffer"],
        ),
        (
            "saxpy --global 7 f32:2 in:x.npy inout:y.npy,r.npy u32:7",
            &["saxpy", "work-item"],
        ),
        (
            "visit --global 1 out:u32:1000000000000:r.npy",
            &["argument 0", "4000000000000"],
        ),
        (
            "visit --global 1 out:u32:1:absent/r.npy",
            &["absent/r.npy", "folder"],
        ),
        ("visit --global 1 out:u32:1:.", &["not a plain file"]),
        (
            "visit --global 1 out:u32:1:r.npy --config absent.toml",
            &["absent.toml"],
        ),
    ];
    for (rest, words) in cases {
        scratch.fails(1, &format!("{RUN} {rest}"), words);
    }
    scratch.fails(
        1,
        "run x.npy saxpy --global 1",
        &["x.npy", "no device code", ".cl or .hip"],
    );
}

#[cfg(unix)]
fn links_neither_hide_an_input_nor_get_replaced() {
    let scratch = with_x_and_y();
    scratch.write("real.npy", "");
    for (target, link) in [("y.npy", "to-y.npy"), ("real.npy", "to-real.npy")] {
        std::os::unix::fs::symlink(target, scratch.path(link)).unwrap();
    }
    std::fs::hard_link(scratch.path("y.npy"), scratch.path("twin.npy")).unwrap();
    let saxpy =
        |output| format!("{RUN} saxpy --global 6 f32:2 in:x.npy inout:y.npy,{output} u32:6");
    scratch.fails(2, &saxpy("to-y.npy"), &["also an input"]);
    scratch.succeeds(&saxpy("to-real.npy"));
    scratch.succeeds(&saxpy("twin.npy"));
    assert_eq!(scratch.read("real.npy"), scratch.read("twin.npy"));
    assert_eq!(scratch.read("y.npy"), npy("<f4", "(2, 3)", &[10f32; 6]));
}

/// A limit on the size of files stands in for it: the first output fits, and the second does not.
#[cfg(unix)]
fn a_full_disk_leaves_every_output_as_it_was() {
    let scratch = Scratch::new();
    scratch.write("first.npy", "an earlier result");
    let before = scratch.contents();
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        r#"trap "" XFSZ; ulimit -f 8; exec "$0" "$@""#,
        crate::scratch::ANYROC,
    ]);
    let line =
        format!("{RUN} advance --global 1 out:u32:1:first.npy out:u32:100000:second.npy u32:1");
    assert_has(
        &exits_with(1, &mut scratch.prepare(shell, &line)).stderr,
        &["cannot write second.npy"],
    );
    assert!(scratch.contents() == before);
}
