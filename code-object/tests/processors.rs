//! The table of processors against LLVM's code generator and assembler.

use std::fmt::Write;
use std::fs;
use std::process::{Command, ExitCode};

use anyroc_code_object::{MatrixInstructions, Processor};
use anyroc_test_support::{Need, case, on_path, output_within};

/// Counts that fall on both sides of each register file's steps.
const VGPRS: [u32; 9] = [1, 25, 65, 73, 97, 121, 129, 169, 256];

fn main() -> ExitCode {
    let newest = Need::new("", "llc-22", on_path("llc-22").is_some());
    let versions = [(19, vec![]), (22, vec![Need::long_run(), newest])];
    let make = |(llvm, mut needs): (u32, Vec<Need>)| {
        needs.extend(["llc", "llvm-mc"].map(|tool| Need::tool(&format!("{tool}-{llvm}"))));
        case(format!("agree_with_llvm_{llvm}"), &needs, move || {
            let names = processors_of(llvm);
            assert!(names.len() >= 50, "llc lists only {names:?}");
            for name in names {
                let row = Processor::by_name(&name).unwrap_or_else(|| panic!("no row for {name}"));
                check_instructions(llvm, row);
                for &wave_size in row.family.wave_sizes {
                    check_kernels(llvm, row, wave_size);
                }
            }
        })
    };
    anyroc_test_support::run(versions.map(make).into())
}

/// Both output streams. Some inputs hold errors on purpose, so the status is ignored.
fn run(tool: &str, llvm: u32, options: &[&str], input: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, input).unwrap();
    let mut command = Command::new(format!("{tool}-{llvm}"));
    command.args(options).args(["-o", "-"]).arg(file.path());
    let output = output_within(120, command.arg("--amdhsa-code-object-version=6"));
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()
}

fn processors_of(llvm: u32) -> Vec<String> {
    let help = run("llc", llvm, &["-march=amdgcn", "-mcpu=help"], "");
    help.lines()
        .filter(|line| line.contains("- Select the gfx"))
        .filter_map(|line| Some(line.split_whitespace().next()?.into()))
        .collect()
}

fn check_instructions(llvm: u32, row: &Processor) {
    // WMMA takes operands of other sizes in each generation.
    let source = r#"
        .long .amdgcn.gfx_generation_number, .amdgcn.gfx_generation_minor, .amdgcn.gfx_generation_stepping
        v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]
        v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]
        v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[16:19], v[0:7]
        v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]
    "#;
    let cpu = format!("-mcpu={}", row.name);
    let options = ["-triple=amdgcn-amd-amdhsa", "-show-encoding", &cpu];
    let text = run("llvm-mc", llvm, &options, source);
    let encodes = |prefix| {
        text.lines()
            .any(|line| line.contains(prefix) && line.contains("encoding:"))
    };
    let found = [
        ("v_mfma", MatrixInstructions::Mfma),
        ("v_wmma", MatrixInstructions::Wmma),
    ]
    .into_iter()
    .find_map(|(prefix, kind)| encodes(prefix).then_some(kind));
    assert_eq!(row.family.matrix_instructions, found, "{}", row.name);
    if !row.name.ends_with("-generic") {
        let version = [row.version.major, row.version.minor, row.version.stepping];
        assert_eq!(version[..], numbers_after(&text, ".long"), "{}", row.name);
    }
}

fn numbers_after(text: &str, label: &str) -> Vec<u32> {
    text.lines()
        .filter_map(|line| {
            line.split_once(label)?
                .1
                .split([' ', '\t', ')'])
                .find(|word| !word.is_empty())?
                .parse()
                .ok()
        })
        .collect()
}

/// A kernel for each of `VGPRS`, one with many SGPRs, one that reads its IDs, and one with too much LDS.
fn kernels() -> String {
    let mut source = String::new();
    let last_registers = VGPRS.map(|count| format!("v{}", count - 1));
    for register in last_registers.iter().map(String::as_str).chain(["s89"]) {
        let body = format!(r#"call void asm sideeffect "", "~{{{register}}}"()"#);
        writeln!(
            source,
            "define amdgpu_kernel void @uses_{register}() #0 {{ {body} ret void }}"
        )
        .unwrap();
    }
    source
        + r#"
        define amdgpu_kernel void @ids() #0 {
            %item = call i32 @llvm.amdgcn.workitem.id.y()
            %group = call i32 @llvm.amdgcn.workgroup.id.z()
            call void asm sideeffect "", "v,s"(i32 %item, i32 %group)
            ret void
        }
        @lds = addrspace(3) global [1000000 x i8] poison
        define amdgpu_kernel void @too_large() #0 {
            call void asm sideeffect "", "v"(ptr addrspace(3) @lds)
            ret void
        }
        attributes #0 = { "amdgpu-flat-work-group-size"="1,256" }
    "#
}

fn check_kernels(llvm: u32, row: &Processor, wave_size: u32) {
    let (family, name) = (row.family, row.name);
    let (cpu, wave) = (
        format!("-mcpu={name}"),
        format!("-mattr=+wavefrontsize{wave_size}"),
    );
    let mut options = vec!["-mtriple=amdgcn-amd-amdhsa", &cpu];
    options.extend((wave_size != family.default_wave_size()).then_some(wave.as_str()));
    let text = run("llc", llvm, &options, &kernels());

    assert_eq!(
        numbers_after(&text, ".wavefront_size:").first(),
        Some(&wave_size),
        "{name}"
    );
    assert_eq!(
        numbers_after(&text, "exceeds limit (").first(),
        Some(&family.max_lds_bytes),
        "{name}"
    );
    for (fact, sign) in [
        (family.packs_work_item_ids, "v0, 10, 10"),
        (family.packs_group_ids, "ttmp7, 16"),
        (
            family.has_architected_scratch,
            ".amdhsa_enable_private_segment",
        ),
        (family.preloads_kernargs, "kernarg_preload_length"),
    ] {
        assert_eq!(fact, text.contains(sign), "{name}: {sign}");
    }

    // To avoid a hardware fault, every wave of these two is given 96 SGPRs.
    if ["gfx802", "gfx805"].contains(&name) {
        return;
    }
    let by_vgprs = VGPRS.map(|count| row.vgprs(wave_size).unwrap().waves(count));
    let by_sgprs = family.shared_sgprs.map_or(u32::MAX, |file| file.waves(96));
    let expected: Vec<_> = (by_vgprs.into_iter().chain([by_sgprs]))
        .map(|waves| waves.min(family.max_waves_per_simd))
        .collect();
    let found = numbers_after(&text, "; Occupancy:");
    assert_eq!(expected, found[..expected.len()], "{name}, wave{wave_size}");
}
