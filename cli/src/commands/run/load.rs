//! Finds a device that can run a file, and loads the file on it.

use anyhow::anyhow;
use anyroc::{
    Code, CodeFormat, Config, Device, ErrorKind, Feature, Kernel, Language, Program, Selector,
    Source,
};
use anyroc_code_object::{Error, ForeignFormat, TargetId};

use super::Args;
use crate::binary::BinaryArgs;
use crate::output::diagnose;
use crate::source::instantiating;

pub fn load(args: &Args) -> anyhow::Result<(Program, Kernel)> {
    let (program, kernel) = if Source::is_source_path(&args.file) {
        load_source(args)?
    } else {
        args.source_flags.check_unused(&args.file)?;
        with_kernel(load_binary(args)?, &args.kernel)?
    };
    // The compiler's warnings are hints at bugs too, and one says if the checker sees less than usual.
    if program.device().is_checked() && !program.log().trim().is_empty() {
        crate::output::diagnose(program.log().trim());
    }
    if program.device().is_last_resort() {
        diagnose(
            "note: no device here can run this, so it runs on the emulator; `anyroc devices` lists the devices",
        );
    }
    Ok((program, kernel))
}

fn with_kernel(program: Program, name: &str) -> anyroc::Result<(Program, Kernel)> {
    program.kernel(name).map(|kernel| (program, kernel))
}

fn load_source(args: &Args) -> anyroc::Result<(Program, Kernel)> {
    let mut source = args.source_flags.read(&args.file)?;
    let language = source.language();
    if language == Language::Hip {
        // So that a variable is found by its name in the source, whatever its symbol is.
        let addresses = args
            .variables
            .iter()
            .map(|variable| format!("&{}", variable.name));
        source = addresses.fold(source, Source::name_expression);
    }
    let config = args.source_flags.over(args.selection.config.read()?)?;
    let selector = args.selector(config)?;
    let selector = selector.require(Feature::Language(language));
    let is_opencl_c = matches!(language, Language::OpenCl | Language::Portable);
    let obeys_flags = |device: &Device| {
        let has_own_compiler = is_opencl_c && device.info().formats.contains(&CodeFormat::OpenCl);
        if has_own_compiler && args.source_flags.names_a_compiler() {
            let message =
                format!("{device} compiles {language} with its driver, so --compiler cannot apply");
            return Err(anyroc::Error::new(ErrorKind::NoCompiler, message));
        }
        Ok(())
    };
    instantiating(&source, &args.kernel, |source| {
        with_kernel(
            load_anywhere(selector.clone(), source.into(), obeys_flags)?,
            &args.kernel,
        )
    })
}

fn load_binary(args: &Args) -> anyhow::Result<Program> {
    use ForeignFormat::{Cubin, Fatbin, OpenClBinary, Ptx};
    let selector = args.selector(args.selection.config.read()?)?;
    let selector = match targets(args) {
        Ok(targets) => for_amd_targets(selector, args, &targets)?,
        Err(error) => match error.downcast_ref() {
            Some(Error::Unsupported(Cubin | Fatbin | Ptx | OpenClBinary)) => selector,
            Some(Error::NoDeviceCode) => {
                return Err(anyhow!(
                    "{}; if it is a source, give it an extension such as .cl or .hip",
                    crate::output::with_causes(&error)
                ));
            }
            _ => return Err(error),
        },
    };
    Ok(load_anywhere(selector, Code::file(&args.file), |_| Ok(()))?)
}

fn for_amd_targets(
    selector: Selector,
    args: &Args,
    targets: &[TargetId],
) -> anyroc::Result<Selector> {
    let selector = match emulated_processor_for(targets) {
        Some(name) => {
            let unless_set = Config::default().emu_target(name);
            args.selector(args.selection.config.read()?.or(unless_set))?
        }
        None => selector,
    };
    Ok(selector.require(Feature::CodeObjects))
}

/// The oldest processor that the emulator plays and that runs code for one of `targets`.
fn emulated_processor_for(targets: &[TargetId]) -> Option<&'static str> {
    let has_code = |device: &str| {
        device
            .parse()
            .is_ok_and(|device| targets.iter().any(|target| target.runs_on(&device)))
    };
    // The full ID, since code can ask for a feature that the emulator has off.
    let as_played = |name: &str| {
        let emulator = Selector::new().backend("emu").config(Config::default());
        emulator
            .device(name)
            .survey()
            .ok()?
            .pop()?
            .devices
            .ok()?
            .pop()?
            .target
    };
    TargetId::known_processors()
        .find(|name| has_code(name) && as_played(name).is_some_and(|target| has_code(&target)))
}

fn targets(args: &Args) -> anyhow::Result<Vec<TargetId>> {
    let mut targets = Vec::new();
    BinaryArgs {
        file: args.file.clone(),
        target: None,
    }
    .for_each_object(|found| {
        if !targets.contains(&found.target) {
            targets.push(found.target);
        }
        Ok(())
    })?;
    Ok(targets)
}

/// Tries each device that `suits`, and last the emulator.
fn load_anywhere(
    selector: Selector,
    code: Code,
    suits: impl Fn(&Device) -> anyroc::Result<()>,
) -> anyroc::Result<Program> {
    selector.allow_emulator(true).open_for(|device| {
        suits(device)?;
        // SAFETY: the user vouches for the program's kernels by asking to run it.
        unsafe { device.load_with_init([code.clone()]) }
    })
}
