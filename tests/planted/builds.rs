//! What a device compiles for the checker, and what it does where marks cannot be had.

use anyroc::{Code, ErrorKind, Source};
use anyroc_compiler::Provider;
use anyroc_compiler::{CodeObject, Compiler, Insight};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, cases};

use crate::rig::{finding, open, run};

/// Only a checked build shows this bug.
const OVERRUN: &str = "kernel void k(global int *out, global const int *in) {
    int pair[2] = {1, 2};
    PRINT;
    out[get_global_id(0)] = pair[in[2]];
}";
const LONG: &str = "a string of more than 64 characters, which no vector type of OpenCL C holds";

pub fn trials() -> Vec<Trial> {
    let mut trials = cases!([Stack::V5_2.need()];
        lines_leave_the_machine_code_as_it_is,
        a_source_is_preferred_to_a_binary,
        a_source_that_cannot_take_marks_is_built_without,
        a_mistake_reads_as_it_does_without_the_checker,
        a_group_of_one_wave_keeps_its_barriers,
    );
    for stack in [Stack::V5_2, Stack::V5_7, Stack::V6_3, Stack::V7_2] {
        let name = format!("builds::printf_prints_{}", stack.name());
        let needs = Vec::from_iter(matches!(stack, Stack::V5_7 | Stack::V7_2).then(Need::long_run));
        let judge = |output: std::process::Output| {
            let text = String::from_utf8_lossy(&output.stdout);
            assert!(output.status.success(), "{output:?}");
            assert_eq!(
                text.matches(&format!("<7, a\\b, {LONG} 0.50>")).count(),
                2,
                "{text}"
            );
        };
        trials.push(Sim::new(stack).checked_case(name, &needs, 300, printf_prints, judge));
    }
    trials
}

fn overrun() -> Source {
    Source::opencl(OVERRUN).define("PRINT", "")
}

fn ordinary_binary(source: &Source) -> Vec<u8> {
    let compiled = Compiler::default().compile(source, &"gfx900".parse().unwrap());
    compiled.unwrap().bytes().into()
}

fn lines_leave_the_machine_code_as_it_is() {
    let code = |source: Source| {
        let object = CodeObject::parse(ordinary_binary(&source)).unwrap();
        let mut segments = object.segments().into_iter();
        let code = segments.find(|segment| segment.is_executable());
        code.unwrap().bytes().to_vec()
    };
    let source = Source::opencl(include_str!("../../emulator/benches/matmul.cl"));
    let lines = source.clone().with_insight(Insight::Lines);
    assert_ne!(ordinary_binary(&source), ordinary_binary(&lines));
    assert_eq!(code(source), code(lines));
}

fn a_source_is_preferred_to_a_binary() {
    let (binary, device) = (ordinary_binary(&overrun()), open("gfx900", None, true));
    let load = |source| device.load_first([Code::bytes(&binary), Code::source(source)]);
    let found = finding(&device, &load(overrun()).unwrap());
    assert!(found.message.contains("`pair[2]`"), "{found}");
    let despite_mistake = load(Source::opencl("mistake")).unwrap();
    assert!(despite_mistake.compiler().is_none());
}

fn a_source_that_cannot_take_marks_is_built_without() {
    // An array stays in memory under the checker, so its element is no constant there.
    let text = "kernel void k(global int *out, global const int *in) {
        int values[1] = {5}, value;
        __asm(\"v_mov_b32 %0, %1\" : \"=v\"(value) : \"n\"(values[get_global_id(0) * 0]));
        out[get_global_id(0) + 1] = value;
    }";
    let device = open("gfx900", None, true);
    let program = device.compile(Source::opencl(text)).unwrap();
    assert!(
        program
            .log()
            .contains("sees only this source's machine code")
    );
    assert_eq!(finding(&device, &program).sites[0].lines[0].line, 4);
}

fn a_mistake_reads_as_it_does_without_the_checker() {
    let line = "KERNEL void k(GLOBAL int *out) { long long wide = 1; *out = missing; }";
    for provider in [Provider::Comgr, Provider::Hiprtc] {
        let [checked, plain] = [true, false].map(|is_checked| {
            let device = open("gfx900", Some(provider), is_checked);
            device.compile(Source::portable(line)).unwrap_err()
        });
        assert_eq!(checked.kind(), ErrorKind::Compile);
        assert_eq!(checked.to_string(), plain.to_string());
        assert!(checked.to_string().contains("wide = 1;"), "{checked}");
    }
}

/// The compiler leaves out the instruction of such a barrier.
fn a_group_of_one_wave_keeps_its_barriers() {
    let text = "kernel __attribute__((reqd_work_group_size(32, 1, 1))) void k(global int *out, int count) {
        local int tile[32];
        int id = get_local_id(0);
        tile[id] = id;
        if (id < count) barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = tile[31 - id];
    }";
    let device = open("gfx900", None, true);
    let kernel = device.compile(Source::opencl(text)).unwrap().kernel("k");
    let (kernel, queue) = (kernel.unwrap(), device.queue().unwrap());
    let out = queue.zeros::<i32>(32).unwrap();
    let kinds = [32, 16, 0].map(|count| {
        // SAFETY: no kernel can leave the emulator's memory.
        unsafe { queue.launch(&kernel, anyroc::Grid::cover(32, 32), (&out, count)) }.unwrap();
        let error = queue.finish().err();
        Vec::from_iter(
            error
                .iter()
                .flat_map(|e| e.findings())
                .map(|f| f.kind.name()),
        )
    });
    assert!(kinds[0].is_empty(), "{kinds:?}");
    assert!(kinds[1].contains(&"divergent-barrier"), "{kinds:?}");
    assert!(kinds[2].contains(&"race"), "{kinds:?}");
}

fn printf_prints() {
    let print = format!(
        r#"if (get_global_id(0) == 7) printf("<%d, %s, %s %.2f>\n", in[7], "a\\b", "{LONG}", 0.5f)"#
    );
    for provider in [None, Some(Provider::Hiprtc)] {
        let device = open("gfx900", provider, true);
        let source = Source::portable(OVERRUN.replace("pair[in[2]]", "pair[in[2] - 1]"));
        let program = device.compile(source.define("PRINT", &*print)).unwrap();
        assert!(!program.log().contains("machine code"), "{}", program.log());
        assert_eq!(run(&device, &program, "k").unwrap(), [2; 256]);
    }
}
