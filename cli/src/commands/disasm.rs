use std::io::Write;

use anyroc_compiler::{Compiler, ErrorKind};

use crate::binary::BinaryArgs;
use crate::config::ConfigArg;
use crate::output::{Output, escape_lines};

/// Print the machine code in a binary
///
/// Needs comgr, or clang with its llvm-objdump, in a version that knows the target.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    binary: BinaryArgs,
    /// Print only this kernel, by its plain or demangled name
    kernel: Option<String>,
    #[command(flatten)]
    config: ConfigArg,
}

pub fn run(args: Args, out: &mut Output) -> anyhow::Result<()> {
    let compiler = Compiler::new(args.config.read()?.compiler_settings()?);
    let (mut printed, mut not_found, mut undecoded) = (false, None, None);
    args.binary.for_each_object(|found| {
        if out.is_closed() {
            return Ok(());
        }
        match compiler.disassemble(&found.entry.load()?, args.kernel.as_deref()) {
            Ok(listing) => {
                let gap = if std::mem::replace(&mut printed, true) {
                    "\n"
                } else {
                    ""
                };
                writeln!(out, "{gap}// {}, bundle {}", found.target, found.bundle)?;
                write!(out, "{}", escape_lines(&listing))?;
            }
            // In a library, each kernel is in a few of the objects.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                not_found.get_or_insert(error);
            }
            // The objects for other targets are still worth printing.
            Err(error) => {
                undecoded.get_or_insert(error);
            }
        }
        Ok(())
    })?;
    undecoded
        .or(not_found.filter(|_| !printed))
        .map_or(Ok(()), |error| Err(error.into()))
}
