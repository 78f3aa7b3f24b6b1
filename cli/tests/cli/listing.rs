//! `anyroc devices` and `anyroc selftest`.

use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Trial, cases};
use serde_json::{Value, json};

use crate::scratch::{ANYROC, Printed, Scratch, assert_has, exits_with};
use crate::sources::opencl;

pub fn trials() -> Vec<Trial> {
    let mut trials = cases!([];
        each_missing_backend_is_explained,
        flags_narrow_the_list,
        selftest_passes_on_the_emulator,
        selftest_reports_a_device_that_fails,
    );
    trials.extend(cases!([opencl(), Stack::V5_2.need()]; hip_and_pocl_are_both_listed));
    trials
}

fn parse(printed: Printed) -> Value {
    serde_json::from_str(&printed.stdout).unwrap()
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[key].clone())
        .collect()
}

fn each_missing_backend_is_explained() {
    let scratch = Scratch::new();
    let listing = parse(exits_with(0, &mut scratch.bare_command("devices --json")));
    assert_eq!(
        column(&listing["backends"], "name"),
        json!(["hip", "hsa", "opencl", "emu"])
    );
    assert_eq!(
        column(&listing["backends"], "available"),
        json!([false, false, false, true])
    );
    assert_has(
        listing["backends"][1]["detail"].as_str().unwrap(),
        &["anyroc/absent"],
    );
    assert_eq!(column(&listing["devices"], "backend"), json!(["emu"]));
    assert_has(
        listing["devices"][0]["target"].as_str().unwrap(),
        &["gfx900"],
    );
    let text = exits_with(0, &mut scratch.bare_command("devices")).stdout;
    assert_has(
        &text,
        &[
            "hsa: not available",
            "emu: 1 device",
            "Programs open no device",
        ],
    );
    assert_has(
        &exits_with(1, &mut scratch.bare_command("devices --backend hsa")).stderr,
        &["hsa"],
    );
}

fn flags_narrow_the_list() {
    let scratch = Scratch::new();
    scratch.write("new.toml", "[emu]\ntarget = 'gfx942'");
    let listing =
        parse(scratch.succeeds("devices --json --backend EMU --device gfx942 --config new.toml"));
    assert_eq!(column(&listing["backends"], "name"), json!(["emu"]));
    assert_has(
        listing["devices"][0]["target"].as_str().unwrap(),
        &["gfx942"],
    );
    assert_eq!(listing["default"], json!({"backend": "emu", "index": 0}));
    assert_has(
        &scratch
            .succeeds("devices --backend emu --device gfx942")
            .stdout,
        &["emulator (gfx942)"],
    );
    scratch.fails(
        1,
        "devices --backend emu --device mi300",
        &["no device matches"],
    );
    scratch.write("typo.toml", "backnd = 'emu'");
    scratch.fails(
        1,
        "devices --config typo.toml",
        &["typo.toml", "backnd", "backend"],
    );
}

/// On Debian 12 the two cannot share a process once there is a GPU.
fn hip_and_pocl_are_both_listed() {
    let sim = Sim::new(Stack::V5_2)
        .options(["--gpus", "2"])
        .command(ANYROC);
    let listing = parse(exits_with(
        0,
        &mut Scratch::new().prepare(sim, "devices --json"),
    ));
    assert_eq!(
        column(&listing["devices"], "backend"),
        json!(["hip", "hip", "hsa", "hsa", "opencl", "emu"])
    );
    assert_eq!(listing["default"], json!({"backend": "hip", "index": 0}));
}

fn selftest_passes_on_the_emulator() {
    let report = parse(exits_with(
        0,
        Scratch::new()
            .command("selftest --json")
            .env("ANYROC_BACKEND", "emu"),
    ));
    assert_eq!(report["environment"]["ANYROC_BACKEND"], "emu");
    assert_eq!(column(&report["results"], "backend"), json!(["emu"]));
    let cases = report["results"][0]["cases"].as_array().unwrap();
    assert!(
        cases
            .iter()
            .filter(|case| case["outcome"] == "passed")
            .count()
            >= 25,
        "{cases:?}"
    );
}

fn selftest_reports_a_device_that_fails() {
    let scratch = Scratch::new();
    scratch.write("feeble.toml", "emu.instruction_limit = 1");
    let printed = exits_with(
        1,
        &mut scratch.command("selftest --backend emu --config feeble.toml"),
    );
    assert_has(
        &printed.stdout,
        &["anyroc 0.", "failed launch::saxpy", "instruction"],
    );
    assert!(
        !printed
            .stdout
            .contains("failed memory::round_trips_any_size")
    );
    assert_has(&printed.stderr, &["cases failed"]);
}
