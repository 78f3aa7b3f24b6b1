//! The flags for the checker, and what `run` prints with them.

use std::io::{self, Write};

use anyhow::bail;
use anyroc::{Config, Device, ErrorKind, Kernel, Selector};
use anyroc_core::Report;

use crate::output::{Output, count, diagnose};
use crate::usage::UsageError;

#[derive(clap::Args)]
#[command(next_help_heading = "Finding bugs")]
pub struct CheckArgs {
    /// Run on the emulator, and report races, bad accesses and uninitialised values
    #[arg(long, conflicts_with = "dry_run")]
    check: bool,
    /// Also print the findings as JSON, and send what the kernel prints to standard error
    #[arg(long, requires = "check")]
    json: bool,
    /// Stop the kernel when one wave has run this many instructions on the emulator
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    instruction_limit: Option<u64>,
}

impl CheckArgs {
    pub fn select(&self, selector: Selector, config: Config) -> Selector {
        let config =
            (self.instruction_limit.into_iter()).fold(config, Config::emu_instruction_limit);
        match self.check {
            true => selector.config(config).check(true),
            false => selector.config(config),
        }
    }

    /// Keeps standard output for the JSON alone.
    pub fn redirect_printf(&self) {
        if self.json {
            anyroc::set_printf_sink(|_, text| drop(io::stderr().write_all(text)));
        }
    }

    pub fn suits(&self, device: &Device) -> Result<(), UsageError> {
        if self.instruction_limit.is_some() && device.backend() != "emu" {
            return Err(UsageError(format!(
                "only the emulator counts instructions, but this would run on {device}; add --check or --backend emu"
            )));
        }
        Ok(())
    }

    /// Prints the findings that `outcome` holds, and fails if there are any.
    pub fn report<T>(
        &self,
        outcome: anyroc::Result<T>,
        kernel: &Kernel,
        title: &str,
        out: &mut Output,
    ) -> anyhow::Result<T> {
        match outcome {
            Err(error) if error.kind() == ErrorKind::Finding => {
                let findings = error.findings();
                diagnose(&Report(findings).to_string());
                self.write_json(kernel, findings, out)?;
                bail!("{title}: {}", count(findings.len(), "finding"))
            }
            other => Ok(other?),
        }
    }

    pub fn report_none(
        &self,
        kernel: &Kernel,
        title: &str,
        out: &mut Output,
    ) -> anyhow::Result<()> {
        if !self.json {
            writeln!(out, "{title}: no findings")?;
        }
        self.write_json(kernel, &[], out)
    }

    fn write_json(
        &self,
        kernel: &Kernel,
        findings: &[anyroc::Finding],
        out: &mut Output,
    ) -> anyhow::Result<()> {
        if !self.json {
            return Ok(());
        }
        #[derive(serde::Serialize)]
        struct Document<'a, F> {
            kernel: &'a str,
            target: Option<&'a str>,
            findings: F,
        }
        out.json(&Document {
            kernel: kernel.name(),
            target: kernel.device().info().target.as_deref(),
            findings: anyroc_checker::json(findings),
        })
    }
}
