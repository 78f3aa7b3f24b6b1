use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{anyhow, ensure};
use anyroc_conformance::{Case, Outcome, Worker};
use serde::Serialize;

use crate::child::this_program;
use crate::output::{Output, count, escape, escape_lines};
use crate::selection::SelectionArgs;
use crate::survey::{Device, Survey};

/// The starts of the variables that steer anyroc or a driver, and so belong in a bug report.
const VARIABLES: [&str; 11] = [
    "ANYROC_",
    "ROCM_PATH",
    "ROCR_",
    "HIP_",
    "HSA_",
    "AMD_LOG",
    "GPU_DEVICE_ORDINAL",
    "CUDA_VISIBLE",
    "OCL_ICD_",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
];

/// Check that each device works, and print a report to attach to a bug report
///
/// Each device is tested in a process of its own, so a driver that crashes or hangs fails one case.
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Run the whole conformance suite, not only its compact set
    #[arg(long)]
    all: bool,
    /// Fail a case that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    time_limit: u64,
    /// As a child process: run the cases that standard input names
    #[arg(long, hide = true)]
    serve: bool,
    #[command(flatten)]
    selection: SelectionArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    version: &'static str,
    system: String,
    environment: BTreeMap<String, String>,
    #[serde(flatten)]
    survey: &'a Survey,
    results: Vec<DeviceResult>,
}

#[derive(Serialize)]
struct DeviceResult {
    backend: String,
    index: usize,
    seconds: f64,
    cases: Vec<CaseResult>,
}

#[derive(Serialize)]
struct CaseResult {
    name: String,
    outcome: &'static str,
    detail: Option<String>,
}

impl CaseResult {
    fn new(name: &str, outcome: Outcome) -> Self {
        let (outcome, detail) = match outcome {
            Outcome::Passed => ("passed", None),
            Outcome::Skipped(why) | Outcome::NoCompiler(why) => ("skipped", Some(why)),
            Outcome::Failed(why) => ("failed", Some(why)),
            other => ("failed", Some(format!("{other:?}"))),
        };
        Self {
            name: name.into(),
            outcome,
            detail,
        }
    }
}

impl DeviceResult {
    fn count(&self, outcome: &str) -> usize {
        self.cases
            .iter()
            .filter(|case| case.outcome == outcome)
            .count()
    }
}

pub fn run(mut args: Args, out: &mut Output) -> anyhow::Result<()> {
    let mut cases = anyroc_conformance::cases();
    if args.serve {
        return Ok(anyroc_conformance::serve(
            args.selection.selector()?,
            &cases,
        )?);
    }
    cases.retain(|case| args.all || case.is_quick());
    narrow_by_environment(&mut args.selection)?;
    let survey = Survey::take(&args.selection)?;
    let mut report = Report {
        version: env!("CARGO_PKG_VERSION"),
        system: system(),
        environment: environment(),
        survey: &survey,
        results: Vec::new(),
    };
    if !args.json {
        print_header(&report, out)?;
    }
    for device in &survey.devices {
        out.flush()?;
        let result = test(device, &cases, &args)?;
        if !args.json {
            print_result(&result, out)?;
        }
        report.results.push(result);
    }
    if args.json {
        out.json(&report)?;
    }
    survey.check(&args.selection)?;
    let failed: usize = report
        .results
        .iter()
        .map(|result| result.count("failed"))
        .sum();
    ensure!(failed == 0, "{} failed", count(failed, "case"));
    Ok(())
}

fn narrow_by_environment(selection: &mut SelectionArgs) -> anyhow::Result<()> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(names) = variable("ANYROC_BACKEND").filter(|_| selection.backends.is_empty()) {
        selection.backends = names
            .split(',')
            .map(anyroc::backend_name)
            .collect::<Result<_, _>>()
            .map_err(|cause| anyhow!("ANYROC_BACKEND: {cause}"))?;
    }
    selection.device = selection
        .device
        .take()
        .or_else(|| variable("ANYROC_DEVICE"));
    Ok(())
}

fn test(device: &Device, cases: &[Case], args: &Args) -> anyhow::Result<DeviceResult> {
    // An index does not say which processor the emulator plays.
    let played = device.target.clone().filter(|_| device.backend == "emu");
    let selection = SelectionArgs {
        backends: vec![device.backend.clone()],
        device: Some(played.unwrap_or_else(|| device.index.to_string())),
        ..args.selection.clone()
    };
    let mut command = this_program()?;
    command
        .args(["selftest", "--serve"])
        .args(selection.to_flags());
    let time_limit = Duration::from_secs(args.time_limit);
    let (mut worker, start) = (Worker::new(command, time_limit), Instant::now());
    let mut hangs = 0;
    let mut run_case = |case: &Case| {
        if hangs >= 2 {
            return CaseResult::new(
                case.name(),
                Outcome::Skipped("two cases have hung already".into()),
            );
        }
        let (case_start, outcome) = (Instant::now(), worker.run(case));
        hangs += usize::from(case_start.elapsed() >= time_limit);
        CaseResult::new(case.name(), outcome)
    };
    let mut cases: Vec<_> = cases.iter().map(&mut run_case).collect();
    if let failure @ Outcome::Failed(_) = worker.finish() {
        cases.push(CaseResult::new("exit", failure));
    }
    Ok(DeviceResult {
        backend: device.backend.clone(),
        index: device.index,
        seconds: start.elapsed().as_secs_f64(),
        cases,
    })
}

fn system() -> String {
    let read = |path| {
        fs::read_to_string(path)
            .ok()
            .map(|text| text.trim().to_owned())
    };
    let release = read("/etc/os-release").unwrap_or_default();
    let facts = [
        Some(format!("{} {}", env::consts::OS, env::consts::ARCH)),
        release
            .lines()
            .find_map(|line| line.strip_prefix("PRETTY_NAME="))
            .map(|name| name.trim_matches('"').to_owned()),
        read("/proc/sys/kernel/osrelease").map(|version| format!("kernel {version}")),
        read("/sys/module/amdgpu/version").map(|version| format!("amdgpu {version}")),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn environment() -> BTreeMap<String, String> {
    let all = env::vars_os().map(|(name, value)| {
        (
            name.to_string_lossy().into_owned(),
            value.to_string_lossy().into_owned(),
        )
    });
    all.filter(|(name, _)| VARIABLES.iter().any(|start| name.starts_with(start)))
        .collect()
}

fn print_header(report: &Report, out: &mut Output) -> io::Result<()> {
    writeln!(
        out,
        "anyroc {} on {}",
        report.version,
        escape(&report.system)
    )?;
    for (name, value) in &report.environment {
        writeln!(out, "{}={}", escape(name), escape(value))?;
    }
    writeln!(out)?;
    report.survey.print(out)?;
    writeln!(out)
}

fn print_result(result: &DeviceResult, out: &mut Output) -> io::Result<()> {
    let counts = ["passed", "skipped", "failed"]
        .map(|outcome| format!("{} {outcome}", result.count(outcome)));
    writeln!(
        out,
        "{} {}: {}, in {:.1} s",
        result.backend,
        result.index,
        counts.join(", "),
        result.seconds
    )?;
    // One cause, such as a missing compiler, can be behind many cases, and is printed once.
    let mut names_by_cause = BTreeMap::<_, Vec<_>>::new();
    for case in &result.cases {
        if let Some(detail) = &case.detail {
            names_by_cause
                .entry((case.outcome, detail))
                .or_default()
                .push(&case.name);
        }
    }
    for ((outcome, detail), names) in names_by_cause {
        names
            .iter()
            .try_for_each(|name| writeln!(out, "  {outcome} {name}"))?;
        writeln!(
            out,
            "      {}",
            escape_lines(detail).replace('\n', "\n      ")
        )?;
    }
    Ok(())
}
