//! The flags of the commands that compile a source.

use std::path::{Path, PathBuf};

use anyroc::{Config, ErrorKind, Language, Math, Source};
use anyroc_compiler::Provider;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::usage::UsageError;

#[derive(clap::Args)]
pub struct SourceArgs {
    /// Define a macro; without a value it is 1
    #[arg(short = 'D', value_name = "NAME[=V]")]
    defines: Vec<String>,
    /// Search this folder for includes
    #[arg(short = 'I', value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    include_dirs: Vec<PathBuf>,
    /// Instantiate a C++ template kernel, such as 'scale<float>'
    #[arg(long = "instantiate", value_name = "EXPR")]
    name_expressions: Vec<String>,
    /// Use only this compiler: hiprtc, comgr, clang or nvrtc; several, with commas, are tried in turn
    #[arg(long = "compiler", value_name = "NAME", value_delimiter = ',')]
    providers: Vec<Provider>,
    /// How much freedom floating-point arithmetic has [default: standard]
    #[arg(long, value_enum, ignore_case = true)]
    math: Option<MathChoice>,
    /// Compile for waves of this many lanes; RDNA has both sizes [default: the device's]
    #[arg(long, value_name = "LANES", value_parser = PossibleValuesParser::new(["32", "64"]).try_map(|lanes| lanes.parse::<u32>()))]
    wave_size: Option<u32>,
    /// Options for the compiler itself
    #[arg(last = true, value_name = "OPTION")]
    options: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MathChoice {
    /// Round every operation by itself, for the same bits on every device
    Strict,
    /// Round division and square root correctly, and allow fused multiply-adds
    Standard,
    /// Allow approximations, and assume that no value is infinite or NaN
    Fast,
}

impl SourceArgs {
    /// Refuses these flags for a file that is a binary.
    pub fn check_unused(&self, binary: &Path) -> Result<(), UsageError> {
        let flags = [
            ("-D", self.defines.len()),
            ("-I", self.include_dirs.len()),
            ("--instantiate", self.name_expressions.len()),
            ("--compiler", self.providers.len()),
            ("--math", usize::from(self.math.is_some())),
            ("--wave-size", usize::from(self.wave_size.is_some())),
            ("what follows --", self.options.len()),
        ];
        match flags.into_iter().find(|(_, count)| *count > 0) {
            Some((flag, _)) => Err(UsageError(format!(
                "{flag} is for sources, and {} is not named like one",
                binary.display()
            ))),
            None => Ok(()),
        }
    }

    pub fn names_a_compiler(&self) -> bool {
        !self.providers.is_empty()
    }

    /// `config` with `--compiler` in place of its own list.
    pub fn over(&self, config: Config) -> anyroc::Result<Config> {
        if !self.names_a_compiler() {
            return Ok(config);
        }
        let names: Vec<_> = self.providers.iter().map(Provider::to_string).collect();
        Ok(Config::from_toml(&format!("compiler.providers = {names:?}"))?.or(config))
    }

    pub fn read(&self, path: &Path) -> anyroc::Result<Source> {
        let mut source = Source::from_file(path)?.math(match self.math {
            Some(MathChoice::Strict) => Math::Strict,
            Some(MathChoice::Standard) | None => Math::Standard,
            Some(MathChoice::Fast) => Math::Fast,
        });
        for define in &self.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            source = source.define(name, value);
        }
        source = self.wave_size.into_iter().fold(source, Source::wave_size);
        source = self.include_dirs.iter().fold(source, Source::include_dir);
        source = self.options.iter().fold(source, Source::option);
        Ok(self
            .name_expressions
            .iter()
            .fold(source, Source::name_expression))
    }
}

/// Runs `find` on the source. If it finds no `kernel`, and that names an instance of a template,
/// it is run again with the instance built.
pub fn instantiating<T>(
    source: &Source,
    kernel: &str,
    find: impl Fn(&Source) -> anyroc::Result<T>,
) -> anyroc::Result<T> {
    let is_instance = source.language() == Language::Hip && kernel.ends_with('>');
    match find(source) {
        Err(error) if is_instance && error.kind() == ErrorKind::NotFound => {
            find(&source.clone().name_expression(kernel))
        }
        found => found,
    }
}
