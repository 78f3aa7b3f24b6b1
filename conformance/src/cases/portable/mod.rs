//! The portable language gives OpenCL C's answers, whichever compiler takes it.

mod atomics;
mod conversions;
mod floats;
mod groups;
mod integers;
mod names;
mod number;
mod operation;
mod rounding;

use anyroc::{CodeFormat, Device, Grid, GroupMemory, Language, Program, Source};

use crate::subject::unless_no_compiler;
use crate::{Case, Check, Need, Stop, Subject};

type Body = fn(&Device) -> Check;

const SEAMS: &str = include_str!("../../../kernels/portable/seams.cl");
const BODIES: [(&str, Body); 5] = [
    ("seams", seams),
    ("rounding", rounding::check),
    ("atomics", atomics::check),
    ("groups", |device| groups::check(device, is_whole())),
    ("names", |device| names::check(device, is_whole())),
];

pub(super) fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (name, body) in BODIES {
        let case = Case::new(format!("portable::{name}"), move |subject| {
            body(subject.device())
        });
        let case = case.needs(Need::Compiler(Language::Portable));
        cases.push(if ["seams", "rounding"].contains(&name) {
            case.quick()
        } else {
            case
        });
        // The first compiler that suits would hide the others.
        for compiler in ["hiprtc", "clang"]
            .into_iter()
            .filter(|&other| other == "hiprtc" || is_whole())
        {
            let case = move |subject: &Subject| body(&compiling_with(subject, compiler)?);
            cases.push(Case::new(format!("portable::{name}_with_{compiler}"), case));
        }
    }
    cases
}

/// The sources that these cases compile, for a compiler whose device is not at hand.
#[doc(hidden)]
pub fn portable_texts(is_whole: bool) -> Vec<String> {
    let instances = names::instances(is_whole, true);
    let generated = instances
        .chunks(names::PER_PROGRAM)
        .map(names::text)
        .chain([groups::text(is_whole, true)]);
    generated
        .chain([SEAMS, rounding::TEXT, atomics::TEXT].map(String::from))
        .collect()
}

fn is_whole() -> bool {
    std::env::var_os("ANYROC_TEST_ALL").is_some_and(|value| value == "1")
}

fn compiling_with(subject: &Subject, compiler: &str) -> Check<Device> {
    let info = subject.device().info();
    if info.max_code_object_version().is_none() || info.formats.contains(&CodeFormat::OpenCl) {
        return Err(Stop::skip(format!(
            "{compiler} does not compile portable sources for this device"
        )));
    }
    let device = subject.open_with(&format!("compiler.providers = ['{compiler}']"))?;
    match unless_no_compiler(device.compile(crate::kernels::answer_source(Language::Portable))) {
        Err(Stop(crate::Outcome::NoCompiler(why))) => Err(Stop::skip(why)),
        compiled => compiled.map(|_| device),
    }
}

fn compile(device: &Device, name: &str, text: &str) -> Check<Program> {
    unless_no_compiler(device.compile(Source::portable(text).named(name)))
}

fn seams(device: &Device) -> Check {
    let (program, queue) = (compile(device, "seams.cl", SEAMS)?, device.queue()?);
    let numbers = queue.upload(&std::array::from_fn::<i32, 64, _>(|index| index as i32))?;
    let names = "group_memory group_memory_in_helper group_parameters vectors integers floats helpers step exp normcdf rotate vendors";
    for name in names.split(' ') {
        assert!(
            program.kernel_names().iter().any(|known| known == name),
            "{:?}",
            program.kernel_names()
        );
        let (kernel, wrong, grid) = (
            program.kernel(name)?,
            queue.zeros::<i32>(1)?,
            Grid::groups(1, 64),
        );
        let share = GroupMemory(256);
        // SAFETY: the kernels read 64 numbers, write one, and keep 64 in each share of group memory.
        unsafe {
            match name {
                "group_parameters" => {
                    queue.launch(&kernel, grid, (&wrong, &numbers, share, share, share))
                }
                _ => queue.launch(&kernel, grid, (&wrong, &numbers)),
            }
        }?;
        assert_eq!(
            queue.download(&wrong)?,
            [0],
            "{name} is wrong at this line of seams.cl"
        );
    }
    Ok(())
}
