use std::io::Write;

use anyhow::Context;
use anyroc::{Feature, Selector};
use anyroc_compiler::{CodeObject, Compiler, ErrorKind, Source, Target};

use crate::binary::BinaryArgs;
use crate::config::ConfigArg;
use crate::output::{Output, diagnose, escape_lines};
use crate::source::{SourceArgs, instantiating};
use crate::usage::UsageError;

/// Print the machine code in a binary, or that a source compiles to
///
/// FILE can be a source, as for `run`. It is compiled for --target, or else for this machine's AMD GPU or the emulator.
/// Needs comgr, or clang with its llvm-objdump, in a version that knows the target.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    binary: BinaryArgs,
    /// Print only this kernel, by its plain or demangled name
    kernel: Option<String>,
    #[command(flatten)]
    source_flags: SourceArgs,
    #[command(flatten)]
    config: ConfigArg,
}

pub fn run(args: Args, out: &mut Output) -> anyhow::Result<()> {
    let disassembler = Compiler::new(args.config.read()?.compiler_settings()?);
    if Source::is_source_path(&args.binary.file) {
        return print_source(&args, &disassembler, out);
    }
    args.source_flags.check_unused(&args.binary.file)?;
    print_binary(&args, &disassembler, out)
}

fn print_source(args: &Args, disassembler: &Compiler, out: &mut Output) -> anyhow::Result<()> {
    let source = args.source_flags.read(&args.binary.file)?;
    let config = args.source_flags.over(args.config.read()?)?;
    let (compiler, target) = (Compiler::new(config.compiler_settings()?), target(args)?);
    let kernel = args.kernel.as_deref();
    let (listing, compiled) = instantiating(&source, kernel.unwrap_or_default(), |source| {
        let compiled = compiler.compile(source, &target)?;
        let symbol = kernel.map(|name| compiled.lowered_name(name).unwrap_or(name));
        let listing = disassembler.disassemble(&CodeObject::parse(compiled.bytes())?, symbol)?;
        Ok((listing, compiled))
    })?;
    if !compiled.log().trim().is_empty() {
        diagnose(compiled.log().trim_end());
    }
    Ok(write!(out, "// {target}\n{}", escape_lines(&listing))?)
}

fn target(args: &Args) -> anyhow::Result<Target> {
    if let Some(id) = &args.binary.target {
        let unknown = |error: anyroc::Error| UsageError(error.to_string());
        return Ok(id.to_string().parse().map_err(unknown)?);
    }
    let selector = Selector::new().config(args.config.read()?);
    let device = selector
        .require(Feature::CodeObjects)
        .allow_emulator(true)
        .open();
    let device = device.context("found no AMD device to compile for, so give --target")?;
    let info = device.info();
    let (id, version) = (info.target.as_ref().zip(info.max_code_object_version()))
        .context("the device names no target, so give --target")?;
    Ok(Target::amd(id.parse()?, version))
}

fn print_binary(args: &Args, disassembler: &Compiler, out: &mut Output) -> anyhow::Result<()> {
    let (mut printed, mut not_found, mut undecoded) = (false, None, None);
    args.binary.for_each_object(|found| {
        if out.is_closed() {
            return Ok(());
        }
        match disassembler.disassemble(&found.entry.load()?, args.kernel.as_deref()) {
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
