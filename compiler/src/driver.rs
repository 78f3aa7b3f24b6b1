//! Cached builds by an OpenCL driver's own compiler.

use crate::cache::KeyBuilder;
use crate::diagnosis::cause;
use crate::hosted::{Input, Reply};
use crate::portable::{Dialect, Translator};
use crate::staging::{Reader, StagedHeaders};
use crate::unit::Unit;
use crate::{Compiled, Compiler, Error, ErrorKind, Language, Result, Source};
use crate::{includes, system_headers};

impl Compiler {
    /// Gives the binary that an OpenCL driver makes of a portable or OpenCL C source.
    ///
    /// `driver` names the device and the driver's version, and is part of the cache key. On a miss,
    /// `build` gets the text and the options to join with spaces. If the driver later refuses a
    /// cached binary, [`forget`](Self::forget) it and call this again.
    #[doc(hidden)]
    pub fn compile_with_driver(
        &self,
        source: &Source,
        driver: &str,
        mut build: impl FnMut(&str, &[String]) -> Result<Vec<u8>>,
    ) -> Result<Compiled> {
        if !matches!(source.language, Language::Portable | Language::OpenCl) {
            let message = format!(
                "{} is {}, which OpenCL does not compile",
                source.name, source.language
            );
            return Err(Error::new(ErrorKind::NoCodeForDevice, message));
        }
        let source = without_preprocessor_options(source)?;
        source.validate()?;
        let mut unit = Unit::new(&source, Input::OpenCl);
        unit.searches_working_folder = true;
        unit.options.splice(
            ..0,
            source
                .math
                .options(Dialect::OpenCl)
                .iter()
                .map(ToString::to_string),
        );
        let includes = includes::scan(&unit);
        let mut key = KeyBuilder::new("driver");
        key.add(driver);
        let make = || {
            let staging = StagedHeaders::new(
                &unit,
                &includes,
                Reader::OpenClDriver,
                self.settings.keep_temporaries,
            )?;
            let options: Vec<_> = staging
                .options()
                .chain(unit.options.iter().cloned())
                .collect();
            let mut translator = Translator::new(&source, &unit, &includes, Dialect::OpenCl);
            let built = loop {
                let mut text = staging.with_pinned_includes(&translator.text().bytes, None);
                if let Some(digest) = includes.digest.filter(|_| !includes.files.is_empty()) {
                    // NVIDIA's own cache looks at this text, and not at the headers.
                    text += &format!("#define ANYROC_HEADERS_{digest}\n");
                }
                match build(&text, &options) {
                    Err(error) if translator.learns_from(error.log().unwrap_or_default()) => {}
                    built => break built,
                }
            };
            let bytes = built.map_err(|error| {
                let log = error.log().map(|log| staging.with_user_names(log));
                let error = match (error.kind(), log.as_deref().and_then(cause)) {
                    (ErrorKind::Compile, Some(cause)) => {
                        error.context(format_args!("cannot compile {}: {cause}", source.name))
                    }
                    (ErrorKind::Compile, None) => {
                        error.context(format_args!("cannot compile {}", source.name))
                    }
                    _ => error,
                };
                match log {
                    Some(log) => {
                        error.with_log(log.clone() + &translator.advice(&log).unwrap_or_default())
                    }
                    None => error,
                }
            })?;
            Ok(Reply {
                bytes,
                reads: system_headers::reached_from(
                    &includes.elsewhere,
                    &[],
                    &system_headers::usual_folders(),
                ),
                ..Reply::default()
            })
        };
        let entry = self.cache.get_or_make(includes.key(key, &unit), make, || {
            includes.are_unchanged(&unit)
        })?;
        Ok(Compiled::new(entry, Vec::new(), includes.files))
    }
}

/// Drivers split their option string each in their own way, so `-D` and `-I` leave it.
fn without_preprocessor_options(source: &Source) -> Result<Source> {
    let mut plain = source.clone();
    let mut options = std::mem::take(&mut plain.options).into_iter();
    let invalid =
        |mistake: String| Error::new(ErrorKind::InvalidArgument, mistake).context(&source.name);
    while let Some(option) = options.next() {
        let Some((flag @ ("-D" | "-I" | "-U"), joined)) = option.split_at_checked(2) else {
            if option.contains(char::is_whitespace) {
                return Err(invalid(format!(
                    "an OpenCL driver would split the option {option:?}"
                )));
            }
            plain.options.push(option);
            continue;
        };
        let value = if joined.is_empty() {
            options.next()
        } else {
            Some(joined.to_owned())
        };
        let value = value.ok_or_else(|| invalid(format!("the option {flag} lacks its value")))?;
        match flag {
            "-I" => plain.include_dirs.push(value.into()),
            "-D" => {
                let (name, value) = value.split_once('=').unwrap_or((&value, "1"));
                plain.defines.push((name.into(), value.into()));
            }
            _ if plain.defines.iter().any(|(name, _)| *name == value) => {
                plain.defines.retain(|(name, _)| *name != value);
            }
            _ => plain.options.push(format!("-U{value}")),
        }
    }
    Ok(plain)
}
