//! Uninitialised values in hand-written code, and what the host's copies do to them.

use anyroc_checker::{Contents, Turn};
use anyroc_core::Finding;
use anyroc_test_support::Trial;

use crate::gpu::Gpu;
use crate::tools::{GFX900, GFX1030, Target, on_each};

/// `s[4:5]` is a buffer for results, and `s[6:7]` one that nothing has written.
const START: &str =
    "s_load_dwordx4 s[4:7], s[0:1], 0; v_lshlrev_b32 v1, 2, v0; s_waitcnt lgkmcnt(0)";
const STORE: &str = "global_store_dword v1, v2, s[4:5]";
const BOTH: &[Target] = &[GFX900, GFX1030];

/// The line that fixes the bug, the rest of the kernel, and the finding without that line.
#[rustfmt::skip]
const BUGS: &[(&str, &str, &str)] = &[
    ("v_mov_b32 v2, 0", "v_add_f32 v2, v2, v0; STORE",
        "a stored value comes from an uninitialised variable: nothing has written v2"),
    ("s_mov_b32 s20, 3", "s_cmp_eq_u32 s20, 1; s_cbranch_scc1 0",
        "a branch depends on an uninitialised variable: nothing has written s20"),
    ("ds_write_b32 v1, v0", "ds_read_b32 v2, v1; WAIT; STORE",
        "a stored value comes from uninitialised group memory"),
    ("ds_write_b32 v1, v0", "ds_read_b32 v2, v1; WAIT; v_cmpx_lt_u32 CMPX 5, v2",
        "a branch depends on uninitialised group memory"),
    ("ds_write_b32 v1, v0", "ds_read_b32 v2, v1; WAIT; v_cmp_lt_u32 5, v2; s_cbranch_vccnz 0",
        "a branch depends on uninitialised group memory"),
    ("ds_write_b32 v1, v0", "ds_read_b32 v2, v1; WAIT; v_readfirstlane_b32 s8, v2; s_mov_b32 m0, s8; s_nop 0; s_movrels_b32 s9, s4",
        "an index depends on uninitialised group memory"),
    ("global_store_dword v1, v1, s[6:7]", "WAIT; global_load_dword v3, v1, s[6:7]; WAIT; v_and_b32 v3, 0x7c, v3; global_load_dword v2, v3, s[4:5]",
        "an address depends on uninitialised global memory"),
    ("global_store_dword v1, v1, s[6:7]",
        "s_mov_b64 s[8:9], s[6:7]; s_mov_b32 s10, 16; s_mov_b32 s11, FORMAT; s_mov_b32 m0, 0; WAIT; \
         buffer_load_dword v1, s[8:11], 0 offen lds; WAIT; ds_read_b32 v2, v1; WAIT; STORE",
        "a stored value comes from uninitialised global memory"),
    ("global_store_dword v1, v1, s[6:7]",
        "s_mov_b64 s[8:9], s[6:7]; s_mov_b32 s10, 16; s_mov_b32 s11, FORMAT; WAIT; \
         buffer_load_format_x v2, v1, s[8:11], 0 offen; WAIT; STORE",
        "a stored value comes from uninitialised global memory"),
];

pub fn cases() -> Vec<Trial> {
    let mut cases = on_each("values::assembly::bugs", BOTH, bugs);
    cases.extend(on_each("values::assembly::host", &[GFX900], host));
    cases
}

fn build(target: Target, body: &str) -> Vec<u8> {
    let (format, cmpx) = match target.lanes {
        64 => ("0x27fac", "vcc,"),
        _ => ("0x31016fac", ""),
    };
    let body = (format!("{START}; {body}").replace("STORE", STORE))
        .replace("WAIT", "s_waitcnt vmcnt(0) lgkmcnt(0)")
        .replace("FORMAT", format)
        .replace("CMPX", cmpx);
    target.assembly(&body)
}

fn messages(findings: Vec<Finding>) -> Vec<String> {
    findings.into_iter().map(|found| found.message).collect()
}

fn bugs(target: Target) {
    let mut gpu = Gpu::new(target);
    for (fix, rest, message) in BUGS {
        for (fix, expected) in [("", &[*message][..]), (fix, &[])] {
            let module = gpu.load(build(target, &format!("{fix}; {rest}")));
            let arguments = [gpu.zeros(32), gpu.allocate(128)];
            let findings = gpu.launch(&module, "kernel", (32, 32), &arguments);
            assert_eq!(messages(findings), expected, "{fix}; {rest}");
        }
    }
}

fn host(target: Target) {
    let mut gpu = Gpu::new(target);
    let body = "global_load_ubyte v2, v0, s[6:7]; WAIT; STORE";
    let module = gpu.load(build(target, body));
    let [results, first, second] = [gpu.zeros(64), gpu.allocate(64), gpu.allocate(64)];
    // The first byte that is uninitialised, and how many are.
    let probe = |gpu: &mut Gpu, buffer| {
        let findings = gpu.launch(&module, "kernel", (64, 64), &[results, buffer]);
        let finding = findings.first()?;
        let byte = finding.sites[0].work_item.unwrap()[0];
        let read = format!("read of byte {byte} of argument `1`, which nothing has written");
        assert_eq!(finding.sites[1].action, read);
        Some((byte, finding.count))
    };
    assert_eq!(probe(&mut gpu, first), Some((0, 64)));
    gpu.checker.write(Turn::InOrder, first..first + 41);
    assert_eq!(probe(&mut gpu, first), Some((41, 23)));
    gpu.checker.write(Turn::InOrder, second..second + 64);
    assert_eq!(probe(&mut gpu, second), None);
    gpu.checker
        .copy(Turn::InOrder, second + 3, first + 39..first + 44);
    assert_eq!(probe(&mut gpu, second), Some((5, 3)));

    // A block that comes from a pool is new, whatever it held.
    for (contents, expected) in [
        (Contents::Undefined, Some((0, 64))),
        (Contents::Defined, None),
    ] {
        gpu.checker.freed(second);
        gpu.checker.allocated(second..second + 64, contents);
        assert_eq!(probe(&mut gpu, second), expected);
    }
}
