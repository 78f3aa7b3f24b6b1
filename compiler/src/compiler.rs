//! From a source to a job, through the cache, to a checked result.

use crate::cache::{Cache, KeyBuilder};
use crate::hosted::{Input, Job, Outcome, Reply};
use crate::includes::{self, Includes};
use crate::select::{Choice, Request};
use crate::staging::{Reader, Staging};
use crate::toolchain::Toolchain;
use crate::unit::Unit;
use crate::{
    CacheUsage, Compiled, Error, ErrorKind, Language, Provider, Result, Settings, Source, Stage,
};
use crate::{Target, ToolchainInfo, lock, names};
use anyroc_code_object::{CodeObject, TargetId};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::{fmt, thread};

const HIP_RUNTIME: &str = include_str!("../include/hip_runtime_stand_in.h");

/// clang and NVRTC have `assert` with no `#include`. hiprtc has only the function behind it.
const HIPRTC_ASSERT: &str = "#if !defined(assert) && defined(NDEBUG)\n#define assert(c) ((void)0)\n\
    #elif !defined(assert)\n\
    #define assert(c) ((c) ? (void)0 : __assert_fail(#c, __FILE__, __LINE__, __func__))\n#endif\n";

/// Compiles sources, from any number of threads. Making one costs nothing: compilers are looked
/// for on first use, and started only on a cache miss.
pub struct Compiler {
    pub(crate) settings: Settings,
    pub(crate) cache: Cache,
    toolchains: [OnceLock<Vec<Toolchain>>; Provider::ALL.len()],
    running: Mutex<usize>,
    one_finished: Condvar,
}

/// A place among the compiles that may run at once.
struct Slot<'a>(&'a Compiler);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        *lock(&self.0.running) -= 1;
        self.0.one_finished.notify_one();
    }
}

impl Compiler {
    /// A compiler with these settings.
    pub fn new(settings: Settings) -> Self {
        let (toolchains, running, one_finished) = Default::default();
        Self {
            cache: Cache::new(&settings),
            settings,
            toolchains,
            running,
            one_finished,
        }
    }

    /// Compiles a source to a code object, or on NVIDIA to a cubin (PTX, if the GPU is newer
    /// than NVRTC).
    ///
    /// # Errors
    /// [`ErrorKind::Compile`] for a mistake in the source, and [`ErrorKind::NoCompiler`] if this
    /// machine has no compiler that is up to it.
    pub fn compile(&self, source: &Source, target: &Target) -> Result<Compiled> {
        self.compile_to(source, target, Stage::Binary)
    }

    /// Compiles a source as far as `stage`.
    pub fn compile_to(&self, source: &Source, target: &Target, stage: Stage) -> Result<Compiled> {
        source.validate()?;
        let is_nvidia = target.amd_id().is_none();
        if is_nvidia && stage == Stage::Bitcode
            || source.language == Language::Assembly && stage != Stage::Binary
        {
            let message = format!("{} for {target} has no {stage:?} stage", source.language);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let tools: &[&str] = if stage == Stage::Binary {
            &["ld.lld"]
        } else {
            &[]
        };
        let request = Request {
            target,
            languages: vec![source.language],
            stage,
            tools,
        };
        self.with_choice(&request, |choice| self.compile_unit(source, choice, stage))
    }

    /// Compiles each source to bitcode, and links them into one code object. AMD only.
    pub fn link(&self, sources: &[Source], target: &Target) -> Result<Compiled> {
        sources.iter().try_for_each(Source::validate)?;
        let languages: Vec<_> = sources.iter().map(Source::language).collect();
        if sources.is_empty()
            || target.amd_id().is_none()
            || languages.contains(&Language::Assembly)
        {
            let message =
                "linking takes one or more sources, none of them assembly, and an AMD target";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let request = Request {
            target,
            languages,
            stage: Stage::Bitcode,
            tools: &["ld.lld", "llvm-link"],
        };
        self.with_choice(&request, |choice| self.link_units(sources, choice))
    }

    /// The compiler that [`compile`](Self::compile) would use.
    pub fn toolchain_for(&self, language: Language, target: &Target) -> Result<ToolchainInfo> {
        let request = Request {
            target,
            languages: vec![language],
            stage: Stage::Binary,
            tools: &["ld.lld"],
        };
        self.choose(&request).map(|choice| choice.info.clone())
    }

    /// Every installed compiler that starts, with its version and targets.
    pub fn toolchains(&self) -> Vec<ToolchainInfo> {
        let toolchains = self
            .settings
            .providers
            .iter()
            .flat_map(|&provider| self.toolchains_of(provider));
        toolchains
            .filter_map(|toolchain| toolchain.info(&self.cache, &self.settings).ok().cloned())
            .collect()
    }

    /// Drops a result from the cache.
    #[doc(hidden)]
    pub fn forget(&self, compiled: &Compiled) {
        compiled.key.iter().for_each(|key| self.cache.remove(key));
    }

    /// What the cache folder holds, or `None` if there is none.
    pub fn cache_usage(&self) -> Result<Option<CacheUsage>> {
        self.cache.usage()
    }

    /// Empties the cache. Files in its folder that are not entries stay.
    pub fn clear_cache(&self) -> Result<()> {
        self.cache.clear()
    }

    pub(crate) fn toolchains_of(&self, provider: Provider) -> &[Toolchain] {
        self.toolchains[provider as usize]
            .get_or_init(|| Toolchain::find_all(provider, &self.settings))
    }

    /// Each compile takes hundreds of megabytes, and more of them than processors gain nothing.
    pub(crate) fn run(&self, choice: &Choice, job: &Job) -> Result<Reply> {
        let most = thread::available_parallelism()
            .map_or(1, usize::from)
            .max(4);
        let waited = self
            .one_finished
            .wait_while(lock(&self.running), |running| *running >= most);
        *waited.unwrap_or_else(PoisonError::into_inner) += 1;
        let _slot = Slot(self);
        let _span =
            tracing::debug_span!("compile", compiler = %choice.info, target = job.target).entered();
        let reply = choice.toolchain.run(job, &self.settings)?;
        if job.input == Input::OpenCl
            && choice.info.provider == Provider::Comgr
            && reply.lacks_opencl_header()
        {
            return Err(choice.toolchain.mark_without_opencl(&self.cache));
        }
        Ok(reply)
    }

    fn compile_unit(&self, source: &Source, choice: &Choice, stage: Stage) -> Result<Compiled> {
        let unit = unit_for(source, choice);
        let includes = includes::scan(&unit);
        let mut job = job_for(choice, unit.input, stage);
        if unit.input == Input::Assembly {
            job.target = assembler_target(&source.text, &choice.target);
        }
        if choice.info.provider == Provider::Nvrtc {
            job.name_expressions.clone_from(&source.name_expressions);
        }
        job.calls_printf = includes.calls_printf;
        if job.calls_printf && choice.info.provider == Provider::Clang {
            job.options.extend(printf_options(choice, source)?);
        }
        let mut key = key_for(choice, &job);
        key.add([u8::from(job.calls_printf)]);
        key.add_list(&source.name_expressions);
        let make = || {
            let reply = self.run_unit(choice, job, &unit, &includes)?;
            finish(
                reply,
                choice,
                stage,
                &source.name_expressions,
                &format!("compile {}", source.name),
            )
        };
        let entry = self.cache.get_or_make(includes.key(key, &unit), make, || {
            includes.are_unchanged(&unit)
        })?;
        Ok(Compiled::new(
            entry,
            source.name_expressions.clone(),
            includes.files,
        ))
    }

    fn run_unit(
        &self,
        choice: &Choice,
        mut job: Job,
        unit: &Unit,
        includes: &Includes,
    ) -> Result<Reply> {
        let staging = Staging::new(
            unit,
            includes,
            Reader::Compiler,
            self.settings.keep_temporaries,
        )?;
        if let Some(folder) = staging.working_folder() {
            job.folder = folder.to_string_lossy().into_owned();
        }
        job.options
            .extend(staging.options().chain(unit.options.iter().cloned()));
        job.inputs.push(unit.text.clone());
        let mut reply = self.run(choice, &job)?;
        reply.log = unit.with_user_name(&staging.with_user_names(&reply.log));
        Ok(reply)
    }

    fn link_units(&self, sources: &[Source], choice: &Choice) -> Result<Compiled> {
        let mut job = job_for(choice, Input::LlvmIr, Stage::Binary);
        let (mut log, mut files) = (String::new(), Vec::new());
        for source in sources {
            let unit = self.compile_unit(source, choice, Stage::Bitcode)?;
            job.inputs.push(unit.bytes().to_vec());
            log += unit.log();
            files.extend(unit.files);
        }
        let expressions: Vec<_> = sources
            .iter()
            .flat_map(|source| source.name_expressions.clone())
            .collect();
        let key = key_for(choice, &job)
            .add_list(&job.inputs)
            .add_list(&expressions)
            .finish();
        let make = || {
            let mut reply = self.run(choice, &job)?;
            reply.log.insert_str(0, &log);
            let names: Vec<_> = sources.iter().map(Source::name).collect();
            finish(
                reply,
                choice,
                Stage::Binary,
                &expressions,
                &format!("link {}", names.join(", ")),
            )
        };
        let entry = self.cache.get_or_make(Some(key), make, || true)?;
        Ok(Compiled::new(entry, expressions, files))
    }
}

impl Default for Compiler {
    fn default() -> Self {
        Self::new(Settings::default())
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler")
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

fn unit_for(source: &Source, choice: &Choice) -> Unit {
    let mut unit = Unit::new(source, choice.input(source.language));
    // The run-time compilers have these built in, and would fail to find them, or find another version's.
    let stand_ins: &[_] = match choice.info.provider {
        Provider::Hiprtc => &[("hip/hip_runtime.h", HIP_RUNTIME), ("hip/hip_fp16.h", "")],
        Provider::Nvrtc => &[("hip/hip_runtime.h", HIP_RUNTIME), ("cuda_runtime.h", "")],
        _ => &[],
    };
    for (name, text) in stand_ins {
        unit.headers
            .entry(name.into())
            .or_insert_with(|| text.as_bytes().into());
    }
    if choice.info.provider == Provider::Hiprtc {
        unit.text.splice(..0, HIPRTC_ASSERT.bytes());
    }
    if choice.info.provider != Provider::Nvrtc {
        unit.text
            .extend(names::declarations(&source.name_expressions).bytes());
    }
    unit
}

/// A job with our options. The user's come after them, and so win.
fn job_for(choice: &Choice, input: Input, stage: Stage) -> Job {
    let mut job = Job::new(input, stage, choice.target.clone());
    let options: &[&str] = match input {
        _ if choice.info.provider == Provider::Nvrtc => &[],
        Input::OpenCl => &["-O3", "-cl-std=CL1.2", "-cl-kernel-arg-info"],
        Input::Hip => &["-O3", "-std=c++17"],
        Input::LlvmIr => &["-O3"],
        _ => &[],
    };
    if choice.info.provider != Provider::Nvrtc {
        // The code generation step gets the preprocessor's options too.
        job.options.push("-Qunused-arguments".into());
    }
    job.options.extend(options.iter().map(ToString::to_string));
    job.options.extend(
        choice
            .versions
            .map(|(version, _)| format!("-mcode-object-version={version}")),
    );
    if let (Some(support), Input::OpenCl | Input::Hip) = (&choice.support, input) {
        job.options.extend(support.options(input == Input::Hip));
    }
    job
}

/// OpenCL's `printf` must be lowered before the device libraries are linked in.
fn printf_options(choice: &Choice, source: &Source) -> Result<[String; 2]> {
    if choice.info.llvm() >= 19 {
        return Ok(["-Xclang", "-mlink-builtin-bitcode-postopt"].map(String::from));
    }
    let message = format!(
        "{} would drop its printf calls; use comgr, or clang 19 or later",
        choice.info
    );
    Err(Error::new(ErrorKind::NoCompiler, message).context(&source.name))
}

fn key_for(choice: &Choice, job: &Job) -> KeyBuilder {
    let mut key = choice.toolchain.key("compile");
    key.add(&job.target)
        .add([job.stage as u8])
        .add_list(&job.options);
    // A user's option can ask for a version that one runtime loads and another does not.
    key.add(
        choice
            .versions
            .map_or(0, |(_, highest)| highest)
            .to_le_bytes(),
    );
    choice
        .support
        .iter()
        .for_each(|support| support.add_identity(&mut key));
    key
}

/// The assembler wants exactly the target that the source names. `gfx900` will do for a device
/// that is `gfx900:xnack-`.
fn assembler_target(text: &[u8], device: &str) -> String {
    let text = String::from_utf8_lossy(text);
    let directive = text
        .lines()
        .find_map(|line| line.trim_start().strip_prefix(".amdgcn_target"));
    let named =
        directive.and_then(|rest| rest.split('"').nth(1)?.strip_prefix("amdgcn-amd-amdhsa--"));
    let runs_on_device =
        |named: &&str| match (named.parse::<TargetId>(), device.parse::<TargetId>()) {
            (Ok(named), Ok(device)) => {
                named.processor() == device.processor() && named.runs_on(&device)
            }
            _ => false,
        };
    named.filter(runs_on_device).unwrap_or(device).to_owned()
}

/// Turns a failure into an error, checks a code object's version, and lowers its names.
fn finish(
    mut reply: Reply,
    choice: &Choice,
    stage: Stage,
    expressions: &[String],
    work: &str,
) -> Result<Reply> {
    if let (Outcome::Done, Stage::Binary, Some((_, highest))) =
        (reply.outcome, stage, choice.versions)
    {
        match inspect(&reply.bytes, highest, expressions) {
            Ok(names) => reply.names = names,
            Err(reason) => reply.fail(&reason),
        }
    }
    if reply.outcome == Outcome::Done {
        return Ok(reply);
    }
    let mut message = format!("cannot {work} for {} with {}", choice.target, choice.info);
    let mut kind = ErrorKind::Compile;
    if let Some(lack) = choice
        .lacks
        .as_ref()
        .filter(|lack| lack.may_explain(&reply.log))
    {
        message += &format!(", which lacks {lack}");
        kind = ErrorKind::NoCompiler;
    }
    Err(Error::new(kind, message).with_log(reply.log))
}

/// Gives the lowered names of a code object whose version is low enough.
fn inspect(bytes: &[u8], highest: u32, expressions: &[String]) -> Result<Vec<String>, String> {
    let object = CodeObject::parse(bytes)
        .map_err(|error| format!("the output is no sound code object: {error}"))?;
    if object.version() > highest {
        return Err(format!(
            "the code object is version {}, but {highest} is the highest wanted",
            object.version()
        ));
    }
    let lower = |expression: &String| {
        names::lower(&object, expression)
            .ok_or_else(|| format!("{expression:?} names no kernel or device variable"))
    };
    expressions.iter().map(lower).collect()
}
