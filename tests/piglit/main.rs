//! piglit's OpenCL program tests, which others wrote with their expected results, on every device.
//!
//! A sample runs by default, and all with `ANYROC_TEST_ALL=1`. Every device gets the same sample, so
//! backends with the same target share what is in the compile cache.

mod exclusions;
#[path = "../harness/mod.rs"]
mod harness;
mod spec;
mod values;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, thread};

use anyroc::{
    ArgList, Feature, FindingKind, Grid, GroupMemory, Language, Null, ParamKind, Program, Queue,
    Source,
};
use anyroc_conformance::{Case, Check, Stop, Subject};
use anyroc_test_support::{Need, case, downloads, test_all};
use exclusions::{EXCLUSIONS, Exclusion, OVERRUN_THEIR_BUFFERS, has_own_compiler};
use spec::{Arg, Launch, Spec};

const FOLDER: &str = "piglit/usr/lib/x86_64-linux-gnu/piglit/tests/cl/program/execute";

fn main() -> ExitCode {
    let root = downloads().join("files").join(FOLDER);
    let mut names = test_names(&root, Path::new(""));
    names.sort();
    let found = names.len();
    let mut others = vec![
        case(
            "comparisons_find_what_differs",
            &[],
            values::comparisons_find_what_differs,
        ),
        case("the_tests_are_there", &[Need::file(FOLDER)], move || {
            assert!(found > 190, "only {found} were found")
        }),
    ];
    let (chosen, left_out): (Vec<_>, Vec<_>) = names
        .into_iter()
        .enumerate()
        .partition(|(index, name)| is_chosen(*index, name));
    if !left_out.is_empty() {
        others.push(case(
            format!("{}_files_beyond_the_sample", left_out.len()),
            &[Need::long_run()],
            || unreachable!(),
        ));
    }
    let cases = chosen
        .iter()
        .flat_map(|(_, name)| cases_of(&root, name))
        .collect();
    harness::main(
        cases,
        thread::available_parallelism().map_or(1, |cores| cores.get().min(4)),
        || others,
    )
}

/// Half of the files test atomics, and differ little.
fn is_chosen(index: usize, name: &str) -> bool {
    let has_finding = OVERRUN_THEIR_BUFFERS.iter().any(|(file, _)| *file == name);
    test_all()
        || has_finding && std::env::var_os("ANYROC_CHECK").is_some()
        || index.is_multiple_of(if name.starts_with("builtin/atomic/") {
            20
        } else {
            5
        })
}

fn test_names(root: &Path, folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(root.join(folder))
        .into_iter()
        .flatten()
        .flatten();
    let names_at = |path: PathBuf| match path.extension().and_then(|extension| extension.to_str()) {
        Some("cl" | "program_test") => vec![path.to_string_lossy().into_owned()],
        _ => test_names(root, &path),
    };
    entries
        .flat_map(|entry| names_at(folder.join(entry.file_name())))
        .collect()
}

/// One case for the file, and one for each launch that some device leaves out, so that its skip shows.
fn cases_of(root: &Path, name: &str) -> Vec<Case> {
    let exclusions: Vec<_> = EXCLUSIONS
        .iter()
        .filter(|exclusion| name.starts_with(exclusion.file))
        .collect();
    let apart: Vec<_> = exclusions
        .iter()
        .filter_map(|exclusion| exclusion.launch)
        .collect();
    let overruns = (OVERRUN_THEIR_BUFFERS.iter())
        .find_map(|(file, kernels)| (*file == name).then_some(*kernels))
        .unwrap_or_default();
    let case_of = |part: Option<&'static str>| {
        let (path, exclusions, apart) = (root.join(name), exclusions.clone(), apart.clone());
        let run = move |subject: &Subject| {
            let applies = |exclusion: &&&Exclusion| {
                (exclusion.launch.is_none() || exclusion.launch == part)
                    && (exclusion.applies)(subject.device())
            };
            if let Some(exclusion) = exclusions.iter().find(applies) {
                return Err(Stop::skip(exclusion.reason));
            }
            let mut spec = Spec::read(&path).map_err(Stop::fail)?;
            spec.launches
                .retain(|launch| apart.iter().copied().find(|name| *name == launch.name) == part);
            run_file(subject, &spec, overruns)
        };
        let name = part.map_or(name.to_owned(), |launch| format!("{name}::{launch}"));
        Case::new(name, run).needs(anyroc_conformance::Need::Compiler(Language::OpenCl))
    };
    apart
        .iter()
        .copied()
        .map(Some)
        .chain([None])
        .map(case_of)
        .collect()
}

fn run_file(subject: &Subject, spec: &Spec, overruns: &[&str]) -> Check {
    let (device, info) = (subject.device(), subject.device().info());
    if spec.amd_only && !info.has(Feature::CodeObjects) {
        return Err(Stop::skip("it is written for AMD GPUs"));
    }
    if spec.needs_opencl_2 && !info.has(Feature::CodeObjects) {
        return Err(Stop::skip(
            "it needs OpenCL C 2.0, which drivers need not have",
        ));
    }
    // clang has every extension for AMD GPUs that these tests ask for.
    if let Some(name) = spec
        .extensions
        .iter()
        .find(|name| has_own_compiler(device) && !info.extensions.contains(name))
    {
        return Err(Stop::skip(format!("the device lacks {name}")));
    }
    // One test mixes pointer types, which the newest clang makes an error.
    let lenient = "#pragma clang diagnostic ignored \"-Wincompatible-pointer-types\"\n#line 1\n";
    let text = [if spec.needs_opencl_2 { lenient } else { "" }, &spec.source].concat();
    let source = Source::opencl(text).options(&spec.build_options);
    let program = device.compile(if spec.needs_opencl_2 {
        source.option("-cl-std=CL2.0")
    } else {
        source
    })?;
    let queue = device.queue()?;
    assert!(!spec.launches.is_empty(), "it has no launches");
    if device.is_checked() && !overruns.is_empty() {
        assert_eq!(overrunning_kernels(&queue, &program, spec), overruns);
    }
    let slack = if overruns.is_empty() { 0 } else { 4096 };
    let failures = spec.launches.iter().filter_map(|launch| {
        let failure = run_launch(&queue, &program, launch, slack)
            .unwrap_or_else(|error| Some(error.to_string()));
        Some(format!("\n{:?}: {}", launch.name, failure?))
    });
    match failures.collect::<String>() {
        failures if failures.is_empty() => Ok(()),
        failures => Err(Stop::fail(failures)),
    }
}

/// The kernels that the checker finds to leave buffers of the declared sizes.
fn overrunning_kernels<'a>(queue: &Queue, program: &Program, spec: &'a Spec) -> Vec<&'a str> {
    let overruns = |launch: &&Launch| {
        run_launch(queue, program, launch, 0).is_err_and(|error| {
            let kinds = Vec::from_iter(error.findings().iter().map(|finding| finding.kind));
            assert_eq!(kinds, [FindingKind::OutOfBounds], "{error}");
            true
        })
    };
    let launches = spec.launches.iter().filter(overruns);
    launches.map(|launch| launch.kernel.as_str()).collect()
}

/// Describes the first wrong result.
fn run_launch(
    queue: &Queue,
    program: &Program,
    launch: &Launch,
    slack: usize,
) -> anyroc::Result<Option<String>> {
    let kernel = program.kernel(&launch.kernel)?;
    let (mut args, mut outputs) = (ArgList::new(), Vec::new());
    for (index, arg) in launch.args.iter().enumerate() {
        let kind = kernel
            .properties()
            .params
            .get(index)
            .map(|param| param.kind);
        match arg {
            Arg::Value(value) => args.push_bytes(&value.bytes),
            Arg::Null(size) if matches!(kind, Some(ParamKind::GroupMemory { .. })) => {
                args.push(GroupMemory(*size))
            }
            Arg::Null(_) => args.push(Null),
            Arg::Buffer { input, expected } => {
                // Not zeros, which a kernel that never ran would pass some tests with.
                let unwritten = vec![
                    0xa5;
                    expected
                        .as_ref()
                        .map_or(0, |(values, _)| values.bytes.len())
                ];
                let bytes = input.as_ref().map_or(&unwritten, |values| &values.bytes);
                let buffer = queue.upload(&[&bytes[..], &vec![0; slack]].concat())?;
                outputs.extend(
                    expected
                        .as_ref()
                        .map(|expected| (index, buffer.clone(), expected)),
                );
                args.push(buffer)
            }
        };
    }
    // SAFETY: with the slack, the buffers are large enough, as `emu` shows.
    unsafe { queue.launch(&kernel, grid(launch), &args) }?;
    queue.finish()?;
    for (index, buffer, (expected, tolerance)) in outputs {
        if let Some(mismatch) = expected.mismatch(&queue.download(&buffer)?, *tolerance) {
            return Ok(Some(format!("argument {index}, {mismatch}")));
        }
    }
    Ok(None)
}

fn grid(launch: &Launch) -> Grid {
    match (&launch.global[..], launch.local.as_deref()) {
        (&[x], None) => Grid::exact(x),
        (&[x, y], None) => Grid::exact([x, y]),
        (&[x, y, z], None) => Grid::exact([x, y, z]),
        (&[x], Some(&[a])) => Grid::cover(x, a),
        (&[x, y], Some(&[a, b])) => Grid::cover([x, y], [a, b]),
        (&[x, y, z], Some(&[a, b, c])) => Grid::cover([x, y, z], [a, b, c]),
        sizes => panic!("no grid has the sizes {sizes:?}"),
    }
}
