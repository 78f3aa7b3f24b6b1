//! Planted bugs in OpenCL C and HIP, their fixed twins, and correct code that handles undefined bytes.

use anyroc_core::{Finding, FindingKind};
use anyroc_test_support::{Need, Trial, case};

use crate::gpu::{Gpu, Module};
use crate::tools::{GENERATIONS, GFX900, GFX942, GFX1100, GFX1201, Target, needs};

const SOURCE: &str = include_str!("../kernels/uninitialised.cl");

type Compile = fn(Target, &str, &[&str]) -> Vec<u8>;

pub fn cases() -> Vec<Trial> {
    let usual = [
        ("opencl", GFX900, "-O2"),
        ("opencl", GFX1100, "-O0"),
        ("opencl", GFX1201, "-O3"),
        ("hip", GFX900, "-O0"),
        ("hip", GFX942, "-O3"),
        ("hip", GFX1100, "-O2"),
    ];
    let mut cases = Vec::new();
    for (language, compile) in [("opencl", Target::opencl as Compile), ("hip", Target::hip)] {
        for (&target, level) in GENERATIONS
            .iter()
            .flat_map(|t| ["-O0", "-O1", "-O2", "-O3"].map(|l| (t, l)))
        {
            let mut needs = needs().to_vec();
            needs.extend((!usual.contains(&(language, target, level))).then(Need::long_run));
            let name = format!("values::planted::{language}_{target}{level}");
            cases.push(case(name, &needs, move || check(target, compile, level)));
        }
    }
    cases
}

/// The number of the kernel's line that ends with this comment.
fn marked_line(kernel: &str, mark: &str) -> Option<u32> {
    let lines = (1..).zip(SOURCE.lines());
    let lines = lines.skip_while(|(_, line)| *line != format!("KERNEL({kernel}) {{"));
    let mut body = lines.take_while(|(_, line)| *line != "}");
    Some(body.find(|(_, line)| line.ends_with(mark))?.0)
}

fn launch(gpu: &mut Gpu, module: &Module, kernel: &str) -> Vec<Finding> {
    let arguments = [gpu.zeros(4096), gpu.allocate(4096), 3];
    gpu.launch(module, kernel, (128, 128), &arguments)
}

fn check(target: Target, compile: Compile, level: &str) {
    let mut gpu = Gpu::new(target);
    let [buggy, fixed] = ["-DFIXED=0", "-DFIXED=1"]
        .map(|define| gpu.load(compile(target, SOURCE, &[level, define])));
    let (mut failures, mut bugs) = (Vec::new(), 0);
    for kernel in fixed.object.kernels().iter().map(|kernel| kernel.name()) {
        let alarms = launch(&mut gpu, &fixed, kernel);
        failures.extend(
            alarms
                .iter()
                .map(|alarm| format!("{kernel}, fixed: {alarm}")),
        );
        if kernel.starts_with("correct_") {
            continue;
        }
        bugs += 1;
        let findings = launch(&mut gpu, &buggy, kernel);
        let memory = kernel.split('_').next().unwrap();
        let names = |site: usize, mark| {
            let lines = || &findings[0].sites[site].lines;
            marked_line(kernel, mark).is_none_or(|line| lines().iter().any(|at| at.line == line))
        };
        let is_right = findings.len() == 1
            && findings[0].kind == FindingKind::Uninitialised
            && findings[0]
                .message
                .ends_with(&format!("uninitialised {memory} memory"))
            && findings[0].argument.as_deref() == (memory == "global").then_some("1")
            && names(0, "// use")
            && names(1, "// load");
        if !is_right {
            let shown: Vec<_> = findings.iter().map(Finding::to_string).collect();
            failures.push(format!("{kernel}: {}", shown.join("\n")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert_eq!(bugs, SOURCE.matches("// use\n").count());
}
