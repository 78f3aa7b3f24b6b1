//! Missing waits in assembly, and in the inline assembly of OpenCL C and HIP.

use anyroc_core::{Finding, FindingKind};
use anyroc_test_support::Trial;

use crate::gpu::Gpu;
use crate::tools::{GFX900, GFX942, GFX1030, GFX1201, Target, WAVE_SIZES, on_each};

const KERNELS: &str = include_str!("../kernels/waits.txt");

pub fn cases() -> Vec<Trial> {
    let targets = [GFX900, GFX942, GFX1030, crate::tools::GFX1100, GFX1201];
    let mut cases = on_each("waits::assembly", &targets, assembly);
    cases.extend(on_each(
        "waits::inline_assembly",
        WAVE_SIZES,
        inline_assembly,
    ));
    cases
}

/// The wait with its count, which is its last number, one higher.
fn loosened(wait: &str) -> String {
    let (rest, end) = wait.split_at(wait.trim_end_matches(')').len());
    let start = rest.trim_end_matches(|c: char| c.is_ascii_digit());
    format!(
        "{start}{}{end}",
        rest[start.len()..].parse::<u32>().unwrap() + 1
    )
}

/// All of `bodies` as one kernel, whose second argument picks one.
fn program(target: Target, bodies: &[String]) -> String {
    let (lanes, is_wave64) = (target.lanes, target.lanes == 64);
    let mut code = format!(
        "s_load_dwordx4 s[4:7], s[0:1], 0; s_waitcnt lgkmcnt(0); v_lshlrev_b32 v1, 2, v0; \
         v_or_b32 v2, s4, v1; v_mov_b32 v3, s5; s_mov_b64 s[8:9], src_shared_base; v_mov_b32 v4, v1; \
         v_mov_b32 v5, s9; v_xor_b32 v6, 4 * {lanes}, v1; v_and_b32 v7, 1, v0; v_readfirstlane_b32 s16, v1; \
         s_mov_b32 m0, s16; s_mov_b64 s[12:13], s[4:5]; s_mov_b32 s14, 512; s_mov_b32 s15, {};",
        if is_wave64 { "0x27fac" } else { "0x31016fac" }
    );
    for (index, body) in bodies.iter().enumerate() {
        let expand = |line: &str| match line.trim().split_once(' ').unwrap_or((line.trim(), "")) {
            ("LOAD", register) => format!("global_load_dword {register}, v1, s[4:5]"),
            ("READ", register) => format!("ds_read_b32 {register}, v1"),
            ("USE", register) => format!("v_mov_b32 v30, {register}"),
            ("FILL", _) => "buffer_load_dword v1, s[12:15], 0 offen lds".into(),
            ("HIGH_OFF", _) => "s_mov_b32 exec_hi, 0".into(),
            _ => line.into(),
        };
        let body = body.split(';').map(expand).collect::<Vec<_>>().join(";");
        code += &format!("s_cmp_lg_u32 s6, {index}; s_cbranch_scc1 1f; {body}; s_endpgm; 1:;");
    }
    code
}

fn assembly(target: Target) {
    let (mut applies, mut bodies, mut cures) = (false, Vec::new(), Vec::new());
    for line in KERNELS
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(names) = line.strip_prefix("on ") {
            applies = names
                .split(' ')
                .any(|name| target.processor.name().starts_with(name));
            continue;
        }
        let variants = match line
            .split_once("; [")
            .map(|(a, b)| (a, b.split_once(']').unwrap()))
        {
            None => vec![(line.to_owned(), None)],
            Some((before, (wait, after))) => [
                (String::new(), Some(wait)),
                (loosened(wait), Some(wait)),
                (wait.to_owned(), None),
            ]
            .map(|(middle, cure)| (format!("{before}; {middle}{after}"), cure))
            .into(),
        };
        for (body, cure) in variants.into_iter().filter(|_| applies) {
            bodies.push(body);
            cures.push(cure);
        }
    }
    let mut gpu = Gpu::new(target);
    let module = gpu.load(target.assembly(&program(target, &bodies)));
    let mut failures = Vec::new();
    for (index, (body, cure)) in bodies.iter().zip(cures).enumerate() {
        let (items, arguments) = (2 * target.lanes, [gpu.zeros(128), index as u64]);
        let findings = gpu.launch(&module, "kernel", (items, items as u16), &arguments);
        let asks_for = |finding: &Finding, cure| {
            finding.kind == FindingKind::MissingWait
                && finding.message.contains(&format!("`{cure}`"))
        };
        let is_right = match (&findings[..], cure) {
            ([finding], Some(cure)) => asks_for(finding, cure) && finding.sites.len() >= 2,
            (findings, cure) => findings.is_empty() && cure.is_none(),
        };
        if !is_right {
            let messages: Vec<_> = findings.iter().map(|finding| &finding.message).collect();
            failures.push(format!("{body}\n  {messages:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

const INLINE: &str = r#"KERNEL void copy(GLOBAL int *o) {
    int x, i = __builtin_amdgcn_workitem_id_x();
    __asm__ volatile("global_load_dword %0, %1, off" : "=v"(x) : "v"(o + i));
    __asm__ volatile(WAIT : "+v"(x));
    o[64 + i] = x;
}"#;

fn inline_assembly(target: Target) {
    let mut gpu = Gpu::new(target);
    let waits = [
        (r#"-DWAIT="""#, true),
        (r#"-DWAIT="s_waitcnt vmcnt(0)""#, false),
    ];
    for (wait, is_missing) in waits {
        for object in [
            target.opencl(INLINE, &[wait, "-DKERNEL=kernel", "-DGLOBAL=global"]),
            target.hip(INLINE, &[wait, "-DKERNEL=__global__", "-DGLOBAL="]),
        ] {
            let (module, buffer) = (gpu.load(object), gpu.zeros(128));
            let findings = gpu.launch(&module, "copy", (64, 64), &[buffer]);
            let lines = |finding: &Finding| {
                let lines = finding.sites.iter().map(|site| site.lines[0].line);
                (finding.kind, lines.collect::<Vec<_>>())
            };
            let expected = is_missing.then(|| (FindingKind::MissingWait, vec![5, 3]));
            let found: Vec<_> = findings.iter().map(lines).collect();
            assert_eq!(found, Vec::from_iter(expected));
        }
    }
}
