use std::io::Write;

use anyhow::Context;
use anyroc_compiler::Compiler;

use crate::config::ConfigArg;
use crate::output::{Output, escape};

/// Show or empty the cache of compiled programs
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    config: ConfigArg,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print its folder, its size and its limit
    Info,
    /// Remove every entry; other files in the folder stay
    Clear,
}

pub fn run(args: Args, out: &mut Output) -> anyhow::Result<()> {
    let compiler = Compiler::new(args.config.read()?.compiler_settings()?);
    let usage = compiler
        .cache_usage()?
        .context("there is no cache folder; set ANYROC_CACHE_DIR")?;
    let folder = usage.folder.to_string_lossy();
    let (folder, entries, size) = (escape(&folder), usage.entries, mebibytes(usage.bytes));
    match args.action {
        Action::Info => {
            writeln!(out, "folder:  {folder}\nentries: {entries}")?;
            writeln!(out, "size:    {size}\nlimit:   {}", mebibytes(usage.limit))?;
        }
        Action::Clear => {
            compiler.clear_cache()?;
            let noun = if entries == 1 { "entry" } else { "entries" };
            writeln!(out, "removed {entries} {noun} ({size}) from {folder}")?;
        }
    }
    Ok(())
}

fn mebibytes(bytes: u64) -> String {
    format!("{:.2} MiB", bytes as f64 / f64::from(1 << 20))
}
