//! The files of `kernels/`, with each compiler. `kernels/common.h` says how they are written.

use anyroc::{Finding, Language, Source};
use anyroc_compiler::Provider;
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, case};

use crate::rig::{open, run};

type File = (&'static str, &'static str);

macro_rules! files {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("kernels/", $name)))),+] };
}

const COMMON: [File; 1] = files!["common.h"];
const PORTABLE: [File; 4] = files!["bounds.cl", "values.cl", "order.cl", "valid.cl"];
const OPENCL: [File; 4] = files!["bounds.cl", "values.cl", "order.cl", "opencl.cl"];
const HIP: [File; 1] = files!["cpp.hip"];

pub fn trials() -> Vec<Trial> {
    use {Language::*, Provider::*, Stack::*};
    let usual = [
        (V5_2, Comgr, OpenCl, "gfx900"),
        (V5_2, Clang, OpenCl, "gfx1030"),
        (V5_2, Comgr, Portable, "gfx1030"),
        (V5_2, Hiprtc, Portable, "gfx90a"),
        (V5_2, Hiprtc, Hip, "gfx900"),
        (V6_3, Hiprtc, Hip, "gfx1100"),
    ];
    let more = [
        (V5_2, Clang, Hip, "gfx1030"),
        (V5_7, Hiprtc, Hip, "gfx1030"),
        (V5_7, Comgr, OpenCl, "gfx90a"),
        (V6_3, Clang, Hip, "gfx942"),
        (V6_3, Clang, Portable, "gfx1100"),
        (V6_3, Hiprtc, Portable, "gfx1201"),
        (V7_2, Comgr, OpenCl, "gfx1201"),
        (V7_2, Comgr, Portable, "gfx942"),
        (V7_2, Hiprtc, Hip, "gfx1151"),
        (V7_2, Hiprtc, Portable, "gfx1100"),
    ];
    let usual = usual.into_iter().map(|route| (route, None));
    let more = (more.into_iter()).map(|route| (route, Some(Need::long_run())));
    let trial = |((stack, provider, language, target), need): ((Stack, _, _, _), Option<Need>)| {
        let name = format!("kernels::{language:?}_{target}_{provider}_{}", stack.name());
        let body = move || every_bug_is_found_and_no_twin(provider, language, target);
        let needs = Vec::from_iter(need.into_iter().chain([stack.need()]));
        match stack {
            V5_2 => case(name, &needs, body),
            _ => Sim::new(stack).case(name, &needs, 600, body),
        }
    };
    usual.chain(more).map(trial).collect()
}

struct Planted {
    kernel: &'static str,
    bug: Option<Bug>,
}

struct Bug {
    file: &'static str,
    line: u32,
    kind: &'static str,
    text: &'static str,
}

/// A comment in a helper belongs to the kernel that follows it.
fn planted_in((file, text): File) -> Vec<Planted> {
    let (mut all, mut kernel, mut bug) = (Vec::new(), None, None);
    for (line, code) in (1..).zip(text.lines()) {
        if let Some(rest) = code.strip_prefix("TEST(") {
            kernel = rest.split(')').next();
        } else if let Some((head, _)) = code.split_once("(global int *out, global const int *in,") {
            kernel = head.split(' ').next_back();
        } else if let Some((_, comment)) = code.split_once(" // ") {
            let (kind, text) = comment.split_once(": ").unwrap_or((comment, ""));
            bug = Some(Bug {
                file,
                line,
                kind,
                text,
            });
        } else if let Some(kernel) = kernel.take_if(|_| code == "}") {
            let bug = bug.take();
            all.push(Planted { kernel, bug });
        }
    }
    all
}

impl Bug {
    fn is(&self, finding: &Finding) -> bool {
        let mut lines = finding.sites.iter().flat_map(|site| site.lines.first());
        // Our ROCm 7.2 declares and defines `async_work_group_copy` with different types, so
        // the compiler cannot inline it, and its accesses have no line.
        let lacks_line = Stack::current() == Some(Stack::V7_2) && self.text.contains("staged");
        finding.kind.name() == self.kind
            && finding.message.contains(self.text)
            && (lacks_line || lines.any(|at| (&*at.file, at.line) == (self.file, self.line)))
    }
}

fn every_bug_is_found_and_no_twin(provider: Provider, language: Language, target: &str) {
    let files: &[File] = match language {
        Language::Hip => &HIP,
        Language::OpenCl => &OPENCL,
        _ => &PORTABLE,
    };
    let all = || COMMON.iter().chain(files);
    let includes = all().map(|(name, _)| format!("#include \"{name}\"\n"));
    let mut source = Source::new(language, String::from_iter(includes)).option("-w");
    source = all().fold(source, |source, (name, text)| source.header(*name, text));
    if language == Language::Hip {
        source = source.define("IS_HIP", true);
    }
    let [checked, plain] = [true, false].map(|check| open(target, Some(provider), check));
    let [wrong, right, ordinary] = [(&checked, false), (&checked, true), (&plain, true)]
        .map(|(device, is_fixed)| device.compile(source.clone().define("FIXED", is_fixed)))
        .map(|program| program.unwrap_or_else(|error| panic!("{error}")));
    assert_eq!([wrong.log(), right.log()], ["", ""]);

    let planted = Vec::from_iter(files.iter().copied().flat_map(planted_in));
    assert!(planted.len() > 20);
    let mut failures = Vec::new();
    for Planted { kernel, bug } in planted {
        let expected = run(&plain, &ordinary, kernel).unwrap_or_else(|e| panic!("{kernel}: {e}"));
        match run(&checked, &right, kernel) {
            Ok(numbers) if numbers == expected => {}
            Ok(_) => failures.push(format!("{kernel}: the checked build gives other numbers")),
            Err(error) => failures.push(format!("{kernel}: a false alarm: {error}")),
        }
        let Some(bug) = bug else { continue };
        let problem = format!("{kernel}: expected {} at line {}", bug.kind, bug.line);
        match run(&checked, &wrong, kernel) {
            Err(error) if error.findings().iter().any(|finding| bug.is(finding)) => {
                println!("{kernel}: {error}")
            }
            Err(error) => failures.push(format!("{problem}, but {error}")),
            Ok(_) => failures.push(format!("{problem}, but found nothing")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
