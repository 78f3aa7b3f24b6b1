use std::io::Write;
use std::thread;

use serde::{Deserialize, Serialize};

use crate::child::ask_child;
use crate::output::{Output, escape};
use crate::selection::SelectionArgs;
use crate::survey::Survey;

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
        return out.json(&match selection.selector()?.open() {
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
            error: crate::output::with_causes(&error),
        }),
    );
    if args.json {
        out.json(&Listing {
            survey: &survey,
            default,
        })?;
    } else {
        survey.print(out)?;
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
