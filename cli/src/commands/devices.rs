use std::io::{self, Write};
use std::thread;

use serde::{Deserialize, Serialize};

use crate::output::{Output, escape, escape_lines};
use crate::selection::SelectionArgs;
use crate::survey::{self, Survey, ask_child};

/// List the devices of every backend, and say why a backend has none
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON, with more about each device
    #[arg(long)]
    json: bool,
    /// As a child process: list one backend
    #[arg(long, hide = true)]
    probe: bool,
    /// As a child process: open a device as a program would
    #[arg(long, hide = true)]
    pick: bool,
    #[command(flatten)]
    selection: SelectionArgs,
}

/// What `anyroc::open` gives, or why it gives nothing.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Pick {
    Device { backend: String, index: usize },
    Nothing { error: String },
}

#[derive(Serialize)]
struct Listing<'a> {
    #[serde(flatten)]
    survey: &'a Survey,
    default: Pick,
}

pub fn run(args: Args, out: &mut Output) -> anyhow::Result<()> {
    let selection = &args.selection;
    if args.probe {
        return out.json(&Survey::in_this_process(selection)?);
    }
    if args.pick {
        return out.json(&match selection.selector(selection.read_config()?).open() {
            Ok(device) => Pick::Device {
                backend: device.backend().into(),
                index: device.index(),
            },
            Err(error) => Pick::Nothing {
                error: error.to_string(),
            },
        });
    }
    let (survey, default) = thread::scope(|scope| {
        let pick = scope.spawn(|| ask_child("--pick", selection));
        (
            Survey::take(selection),
            pick.join().expect("asking does not panic"),
        )
    });
    let (survey, default) = (
        survey?,
        default.unwrap_or_else(|error| Pick::Nothing {
            error: format!("{error:#}"),
        }),
    );
    if args.json {
        out.json(&Listing {
            survey: &survey,
            default,
        })?;
    } else {
        print_survey(&survey, out)?;
        match default {
            Pick::Device { backend, index } => writeln!(out, "\nPrograms open {backend} {index}.")?,
            // Further lines repeat what the backends have said above.
            Pick::Nothing { error } => {
                writeln!(
                    out,
                    "\nPrograms open no device: {}",
                    escape(
                        error
                            .lines()
                            .next()
                            .unwrap_or_default()
                            .trim_end_matches(':')
                    )
                )?;
            }
        }
    }
    survey.check(selection)
}

pub fn print_survey(survey: &Survey, out: &mut Output) -> io::Result<()> {
    for backend in &survey.backends {
        let verdict = if backend.available {
            ""
        } else {
            "not available: "
        };
        writeln!(
            out,
            "{}: {verdict}{}",
            backend.name,
            escape_lines(&backend.detail).replace('\n', "\n    ")
        )?;
        for device in survey
            .devices
            .iter()
            .filter(|device| device.backend == backend.name)
        {
            writeln!(
                out,
                "  {}  {}\n     {}",
                device.index,
                escape(&device.name),
                escape(&describe(device))
            )?;
        }
    }
    Ok(())
}

fn describe(device: &survey::Device) -> String {
    let facts = [
        Some(device.kind.to_uppercase()),
        device.target.clone(),
        Some(crate::output::count(
            device.compute_units as usize,
            "compute unit",
        )),
        Some(format!(
            "{:.1} GiB",
            device.total_memory as f64 / f64::from(1 << 30)
        )),
        device
            .pci_address
            .as_ref()
            .map(|address| format!("PCI {address}")),
        device
            .driver_version
            .as_ref()
            .map(|version| format!("driver {version}")),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
