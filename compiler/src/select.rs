//! Chooses the compiler for a request, or says why each one cannot serve it.

use crate::cache::Cache;
use crate::hosted::Input;
use crate::portable::Dialect;
use crate::target::{GENERIC_VERSION, Vendor};
use crate::toolchain::{CudaHeaders, Support, Toolchain, absence};
use crate::{Error, ErrorKind, Language, Provider, Result, Settings, Target, ToolchainInfo};
use anyroc_code_object::TargetId;
use anyroc_support::suggest::nearest;
use std::sync::OnceLock;
use std::{fmt, ptr};

/// Version 6 adds only generic targets, and fewer tools read it.
const PREFERRED_VERSION: u32 = 5;

pub(crate) struct Request<'a> {
    pub(crate) target: &'a Target,
    /// The language of each unit. With none, the request is to disassemble.
    pub(crate) languages: Vec<Language>,
    /// The LLVM tools that a clang needs beside it.
    pub(crate) tools: &'a [&'a str],
}

/// How well a compiler suits a request, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Good,
    /// It works, but another compiler is quicker or better tested.
    Fair,
    /// It lacks headers or libraries, and compiles only what uses none.
    Bare,
}

/// What a compiler is without, so that it compiles only some sources.
pub(crate) enum Lack {
    HipHeaders,
    CudaHeaders,
    DeviceLibraries { processor: String },
}

impl Lack {
    /// Whether a failure with this log may be for the lack, and no mistake in the source.
    pub(crate) fn may_explain(&self, log: &str) -> bool {
        match self {
            Self::HipHeaders => true,
            Self::CudaHeaders => [
                "cuda_",
                "cooperative_groups",
                "cuda/",
                "nv/",
                "crt/",
                "mma.h",
            ]
            .iter()
            .any(|start| log.contains(&format!("open source file \"{start}"))),
            // The libraries are missed only by the linker.
            Self::DeviceLibraries { .. } => log.contains("error: undefined"),
        }
    }
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HipHeaders => {
                f.write_str("HIP's headers, and no hiprtc for this target was found")
            }
            Self::CudaHeaders => f.write_str(
                "CUDA's headers; install the nvidia-cuda-runtime and nvidia-cuda-cccl wheels beside it, or set CUDA_PATH to a toolkit",
            ),
            Self::DeviceLibraries { processor } => write!(
                f,
                "ROCm's device libraries for {processor}; set ROCM_PATH to a ROCm that has them"
            ),
        }
    }
}

pub(crate) struct Choice<'a> {
    pub(crate) toolchain: &'a Toolchain,
    pub(crate) info: &'a ToolchainInfo,
    /// The target as this compiler is to be told it.
    pub(crate) target: String,
    /// The code object version to write, and the highest that will load.
    pub(crate) versions: Option<(u32, u32)>,
    pub(crate) support: Option<Support>,
    pub(crate) cuda_headers: Option<CudaHeaders>,
    /// Whether a HIP source is given anyroc's standard headers, and not the system's.
    pub(crate) gets_supplied_headers: bool,
    /// What it lacks, to explain a failure.
    pub(crate) lacks: Option<Lack>,
    fit: Fit,
}

impl Choice<'_> {
    pub(crate) fn is_bare(&self) -> bool {
        self.fit == Fit::Bare
    }

    pub(crate) fn dialect(&self, input: Input) -> Dialect {
        match input {
            Input::Hip if self.info.provider == Provider::Nvrtc => Dialect::Cuda,
            Input::Hip => Dialect::Hip,
            _ => Dialect::OpenCl,
        }
    }

    pub(crate) fn input(&self, language: Language) -> Input {
        match language {
            Language::Assembly => Input::Assembly,
            Language::LlvmIr => Input::LlvmIr,
            Language::Hip => Input::Hip,
            _ if matches!(self.info.provider, Provider::Hiprtc | Provider::Nvrtc) => Input::Hip,
            _ => Input::OpenCl,
        }
    }
}

impl Request<'_> {
    pub(crate) fn has(&self, language: Language) -> bool {
        self.languages.contains(&language)
    }

    /// The best that a provider can be, known without looking for it.
    fn best_fit(&self, provider: Provider) -> Option<Fit> {
        let is_cpp = |language: &Language| matches!(language, Language::Hip | Language::Portable);
        let is_cpp_or_ir = |language| is_cpp(language) || *language == Language::LlvmIr;
        match (provider, &self.target.0) {
            (Provider::Nvrtc, Vendor::Nvidia { .. }) => {
                self.languages.iter().all(is_cpp).then_some(Fit::Good)
            }
            (Provider::Nvrtc, _) | (_, Vendor::Nvidia { .. }) => None,
            (Provider::Hiprtc, _) if !self.languages.iter().all(is_cpp_or_ir) => None,
            (Provider::Hiprtc, _) if self.has(Language::Hip) => Some(Fit::Good),
            // As OpenCL C, a portable source compiles in a third of the time.
            (Provider::Hiprtc, _) => self.has(Language::Portable).then_some(Fit::Fair),
            (Provider::Comgr, _) if self.has(Language::Hip) => Some(Fit::Bare),
            _ => Some(Fit::Good),
        }
    }
}

/// The compilers of each provider, looked for on first use.
pub(crate) type Installed = [OnceLock<Vec<Toolchain>>; Provider::ALL.len()];

pub(crate) struct Chooser<'a> {
    pub(crate) installed: &'a Installed,
    pub(crate) settings: &'a Settings,
    /// It also holds what each compiler knows.
    pub(crate) cache: &'a Cache,
}

impl<'a> Chooser<'a> {
    pub(crate) fn toolchains_of(&self, provider: Provider) -> &'a [Toolchain] {
        self.installed[provider as usize]
            .get_or_init(|| Toolchain::find_all(provider, self.settings))
    }

    /// Runs `work` with the best compiler, or the next if that one turns out not to start.
    pub(crate) fn with_choice<T>(
        &self,
        request: &Request,
        work: impl Fn(&Choice) -> Result<T>,
    ) -> Result<T> {
        loop {
            match work(&self.choose(request)?) {
                Err(error) if error.kind() == ErrorKind::NotInstalled => {}
                result => return result,
            }
        }
    }

    pub(crate) fn choose(&self, request: &Request) -> Result<Choice<'a>> {
        self.choose_except(request, &[])
    }

    pub(crate) fn choose_except(
        &self,
        request: &Request,
        tried: &[&Toolchain],
    ) -> Result<Choice<'a>> {
        let fit_of = |&provider| Some((request.best_fit(provider)?, provider));
        let mut providers: Vec<_> = self.settings.providers.iter().filter_map(fit_of).collect();
        providers.sort_by_key(|(fit, _)| *fit);
        let (mut best, mut refusals, mut known) = (None::<Choice>, Vec::new(), Vec::new());
        for &(best_fit, provider) in &providers {
            let is_settled =
                |best: &Option<Choice>| best.as_ref().is_some_and(|best| best.fit <= best_fit);
            if is_settled(&best) {
                break;
            }
            if self.toolchains_of(provider).is_empty() {
                refusals.push(format!("{provider}: {}", absence(provider, self.settings)));
            }
            let is_new =
                |toolchain: &&Toolchain| !tried.iter().any(|old| ptr::eq(*old, *toolchain));
            for toolchain in self.toolchains_of(provider).iter().filter(is_new) {
                let info = match toolchain.info(self.cache, self.settings) {
                    Err(error) if error.kind() == ErrorKind::NotInstalled => {
                        refusals.push(format!(
                            "{provider} ({}): {error}",
                            toolchain.path.display()
                        ));
                        continue;
                    }
                    info => info?,
                };
                known.push(info);
                match self.consider(request, toolchain, info, best_fit) {
                    Ok(choice) if best.as_ref().is_none_or(|best| choice.fit < best.fit) => {
                        best = Some(choice)
                    }
                    Ok(_) => {}
                    Err(reason) => refusals.push(format!("{info}: {reason}")),
                }
                if is_settled(&best) {
                    break;
                }
            }
        }
        best.ok_or_else(|| refusal(request, &refusals, &known))
    }

    fn consider(
        &self,
        request: &Request,
        toolchain: &'a Toolchain,
        info: &'a ToolchainInfo,
        fit: Fit,
    ) -> Result<Choice<'a>, String> {
        let target = request.target.to_string();
        let mut choice = Choice {
            toolchain,
            info,
            target,
            versions: None,
            support: None,
            cuda_headers: None,
            gets_supplied_headers: request.has(Language::Hip)
                && matches!(info.provider, Provider::Hiprtc | Provider::Nvrtc),
            lacks: None,
            fit,
        };
        if info.provider == Provider::Nvrtc {
            choice.cuda_headers = CudaHeaders::find(info);
            choice.lacks = Some(Lack::CudaHeaders);
        }
        let processor = request.target.processor();
        let is_known = info.targets.contains(&processor);
        let max_version = match request.target.0 {
            Vendor::Nvidia { .. } if is_known => return Ok(choice),
            Vendor::Nvidia { sm } => {
                // The driver finishes the job, from PTX for an older GPU.
                let numbers = info
                    .targets
                    .iter()
                    .filter_map(|name| name.strip_prefix("sm_")?.parse::<u32>().ok());
                let newest = numbers.max().filter(|newest| *newest < sm);
                choice.target = format!(
                    "compute_{}",
                    newest.ok_or(format!("does not know {processor}"))?
                );
                return Ok(choice);
            }
            Vendor::Amd { .. } if !is_known => return Err(format!("does not know {processor}")),
            Vendor::Amd { max_version, .. } => max_version,
        };
        if let Some(tool) = toolchain.missing_tool(request.tools) {
            return Err(format!("lacks {tool}"));
        }
        if request.languages.is_empty() {
            return Ok(choice);
        }
        let has_opencl = request.has(Language::OpenCl) || request.has(Language::Portable);
        if has_opencl && toolchain.lacks_opencl_header() {
            return Err(
                "lacks the opencl-c-base.h of the clang that it was built with (Debian: libclang-common-N-dev)".into(),
            );
        }
        let versions = info.code_object_versions();
        let (version, lowest) = match request.target.amd_id().is_some_and(TargetId::is_generic) {
            true => (GENERIC_VERSION, GENERIC_VERSION),
            false => (
                max_version.min(PREFERRED_VERSION).min(*versions.end()),
                *versions.start(),
            ),
        };
        if max_version < lowest {
            return Err(format!(
                "writes code object version {lowest} or later, but {max_version} is the highest wanted"
            ));
        }
        choice.versions = Some((version, max_version));
        if [Language::Portable, Language::OpenCl, Language::Hip]
            .into_iter()
            .any(|language| request.has(language))
        {
            choice.support = toolchain.support(&processor, version, self.settings);
        }
        (choice.fit, choice.lacks) = match &choice.support {
            Some(Support { hip_root: None, .. }) if request.has(Language::Hip) => {
                (Fit::Bare, Some(Lack::HipHeaders))
            }
            Some(Support {
                libraries: None, ..
            }) => (Fit::Bare, Some(Lack::DeviceLibraries { processor })),
            Some(Support {
                libraries_are_older: true,
                ..
            }) => (Fit::Fair, None),
            None if fit == Fit::Bare => (Fit::Bare, Some(Lack::HipHeaders)),
            _ => (fit, None),
        };
        Ok(choice)
    }
}

fn refusal(request: &Request, refusals: &[String], known: &[&ToolchainInfo]) -> Error {
    let target = request.target.to_string();
    let work = request
        .languages
        .first()
        .map_or("machine code".into(), ToString::to_string);
    if refusals.is_empty() {
        let any = request
            .best_fit(Provider::Nvrtc)
            .or(request.best_fit(Provider::Clang));
        return match any {
            Some(_) => Error::new(
                ErrorKind::NoCompiler,
                format!("none of the configured compilers takes {work} for {target}"),
            ),
            None => Error::new(
                ErrorKind::NoCodeForDevice,
                format!(
                    "{work} cannot be compiled for {target}; NVRTC takes portable and HIP C++ sources"
                ),
            ),
        };
    }
    let processors = || {
        known
            .iter()
            .flat_map(|info| &info.targets)
            .map(String::as_str)
    };
    let processor = &request.target.processor();
    let mut message = if known.is_empty() || processors().any(|name| name == processor) {
        format!("no installed compiler takes {work} for {target}:")
    } else {
        let near = nearest(processor, processors()).join(", ");
        format!("no installed compiler knows {processor}; the nearest targets are {near}:")
    };
    refusals
        .iter()
        .for_each(|refusal| message += &format!("\n  {refusal}"));
    Error::new(ErrorKind::NoCompiler, message)
}
