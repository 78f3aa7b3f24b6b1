//! From a source to a job, through the cache, to a checked result.

use crate::cache::Cache;
use crate::checked::{self, Insight, add_sources};
use crate::fallback::Failure;
use crate::hosted::{Input, Job, Outcome, Reply};
use crate::includes::{self, Includes};
use crate::plan::{
    assembler_target, job_for, key_for, last_options, meaning_options, printf_options, unit_for,
    unlisted_reads,
};
use crate::portable::Translator;
use crate::select::{Choice, Chooser, Installed, Request};
use crate::staging::{Reader, StagedHeaders};
use crate::unit::Unit;
use crate::verdict::{failure, finish};
use crate::wave_size::WAVE64_OPTION;
use crate::{
    CacheUsage, Compiled, Error, ErrorKind, Language, Provider, Result, Settings, Source, Stage,
};
use crate::{Target, ToolchainInfo};
use anyroc_support::lock;
use std::path::Path;
use std::sync::{Condvar, Mutex, PoisonError};
use std::{fmt, thread};

/// Compiles sources, from any number of threads. Making one costs nothing: compilers are looked
/// for on first use, and started only on a cache miss.
pub struct Compiler {
    pub(crate) settings: Settings,
    pub(crate) cache: Cache,
    toolchains: Installed,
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
    ///
    /// # Errors
    /// Those of [`compile`](Self::compile), and [`Unsupported`](crate::ErrorKind::Unsupported) if the
    /// language or the target has no such stage.
    pub fn compile_to(&self, source: &Source, target: &Target, stage: Stage) -> Result<Compiled> {
        source.validate()?;
        let source = &*source.sized_for(target)?;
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
            tools,
        };
        self.chooser()
            .first_that_builds(&request, &[source.name()], |choice| {
                self.compile_unit(source, choice, stage)
            })
    }

    /// Compiles each source to bitcode, and links them into one code object. AMD only.
    ///
    /// # Errors
    /// Those of [`compile`](Self::compile), and [`Unsupported`](crate::ErrorKind::Unsupported) for no
    /// sources, for assembly, or for an NVIDIA target. [`InvalidArgument`](crate::ErrorKind::InvalidArgument)
    /// if the sources differ in their wave size.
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
        let sized = |source: &Source| Ok(source.sized_for(target)?.into_owned());
        let sources = &sources.iter().map(sized).collect::<Result<Vec<_>>>()?;
        let has_choice = (target.amd_id().and_then(|id| id.family()))
            .is_some_and(|family| family.wave_sizes.len() > 1);
        let is_source = |source: &&Source| source.language != Language::LlvmIr;
        if has_choice
            && sources.iter().any(Source::asks_for_wave64)
            && !sources
                .iter()
                .filter(is_source)
                .all(Source::asks_for_wave64)
        {
            let message = "sources that are linked must all have the same wave size";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let request = Request {
            target,
            languages,
            tools: &["ld.lld", "llvm-link"],
        };
        let names: Vec<_> = sources.iter().map(Source::name).collect();
        self.chooser()
            .first_that_builds(&request, &names, |choice| self.link_units(sources, choice))
    }

    /// The compiler that [`compile`](Self::compile) would try first.
    ///
    /// # Errors
    /// [`NoCompiler`](crate::ErrorKind::NoCompiler) if no installed compiler can build this language for
    /// this target.
    pub fn toolchain_for(&self, language: Language, target: &Target) -> Result<ToolchainInfo> {
        let request = Request {
            target,
            languages: vec![language],
            tools: &["ld.lld"],
        };
        self.chooser()
            .choose(&request)
            .map(|choice| choice.info.clone())
    }

    /// Every installed compiler that starts, with its version and targets.
    pub fn toolchains(&self) -> Vec<ToolchainInfo> {
        let toolchains = self
            .settings
            .providers
            .iter()
            .flat_map(|&provider| self.chooser().toolchains_of(provider));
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
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io) if the folder cannot be read.
    pub fn cache_usage(&self) -> Result<Option<CacheUsage>> {
        self.cache.usage()
    }

    /// Empties the cache. Files in its folder that are not entries stay.
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io) if an entry cannot be removed.
    pub fn clear_cache(&self) -> Result<()> {
        self.cache.clear()
    }

    pub(crate) fn chooser(&self) -> Chooser<'_> {
        Chooser {
            installed: &self.toolchains,
            settings: &self.settings,
            cache: &self.cache,
        }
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

    fn compile_unit(
        &self,
        source: &Source,
        choice: &Choice,
        stage: Stage,
    ) -> Result<Compiled, Failure> {
        let unit = unit_for(source, choice);
        let includes = includes::scan(&unit);
        let mut job = job_for(choice, unit.input, stage);
        if unit.input == Input::Assembly {
            job.target = assembler_target(&source.text, &choice.target);
        }
        if choice.info.provider == Provider::Nvrtc {
            job.name_expressions.clone_from(&source.name_expressions);
        }
        job.options.extend(meaning_options(source, choice, &job));
        job.calls_printf = includes.calls_printf;
        if job.calls_printf && choice.info.provider == Provider::Clang {
            job.options.extend(printf_options(choice, source)?);
        }
        let mut key = key_for(choice, &job);
        key.add([u8::from(job.calls_printf)]);
        key.add_list(&source.name_expressions);
        if source.insight != Insight::None {
            key.add([source.insight as u8]).add(checked::FORMAT);
        }
        let (key, work) = (includes.key(key, &unit), format!("compile {}", source.name));
        let make = || {
            let reply = self.run_unit(source, choice, job, &unit, &includes)?;
            finish(reply, choice, stage, &source.name_expressions, &work)
        };
        let entry = self
            .cache
            .get_or_make(key, make, || includes.are_unchanged(&unit));
        // A failure is cached when another compiler then succeeded.
        let entry = entry.and_then(|entry| match entry.reply.outcome {
            Outcome::Done => Ok(entry),
            _ => Err(failure(entry.reply.log.clone(), choice, &work)),
        });
        let entry = entry.map_err(|error| Failure { error, key })?;
        Ok(
            Compiled::new(entry, source.name_expressions.clone(), includes.files)
                .made_by(choice.info),
        )
    }

    fn run_unit(
        &self,
        source: &Source,
        choice: &Choice,
        mut job: Job,
        unit: &Unit,
        includes: &Includes,
    ) -> Result<Reply> {
        let staging = StagedHeaders::new(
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
        job.options
            .extend(last_options(choice, unit, includes, staging.supplied()));
        job.options.extend(source.line_options(unit.input));
        let mut translator = Translator::new(source, unit, includes, choice.dialect(unit.input));
        let mut reply = loop {
            let (text, mut job) = (translator.text(), job.clone());
            job.inputs.push(text.bytes);
            job.options
                .extend(text.options.iter().map(ToString::to_string));
            let mut reply = self.run_marked(source, choice, &job)?;
            if reply.outcome == Outcome::Done {
                if source.insight != Insight::None && unit.input != Input::LlvmIr {
                    add_sources(
                        &mut reply.bytes,
                        source,
                        unit,
                        includes,
                        choice.info.provider,
                    );
                }
                break reply;
            } else if !translator.learns_from(&reply.log)
                && !std::mem::take(&mut translator.keeps_columns)
            {
                reply.log.extend(translator.advice(&reply.log));
                break reply;
            }
        };
        let is_in_key = |file: &Path| staging.holds(file) || includes.routes.contains(file);
        reply.reads.retain(|file| !is_in_key(file.as_ref()));
        reply.reads.extend(unlisted_reads(choice, unit, includes));
        reply.log = unit.with_user_name(&staging.with_user_names(&reply.log));
        Ok(reply)
    }

    fn link_units(&self, sources: &[Source], choice: &Choice) -> Result<Compiled, Failure> {
        let mut job = job_for(choice, Input::LlvmIr, Stage::Binary);
        if sources.iter().any(Source::asks_for_wave64) {
            job.options.push(WAVE64_OPTION.into());
        }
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
        Ok(Compiled::new(entry, expressions, files).made_by(choice.info))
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
