//! One installed compiler: who it is, what it knows, and how a job reaches it.

mod clang;
mod clang_support;
mod cuda_headers;
mod find;
mod identity;
mod in_process;
mod info;
mod loader;
mod subprocess;
#[cfg(target_os = "linux")]
mod worker;

pub(crate) use clang_support::Support;
pub(crate) use cuda_headers::CudaHeaders;
pub(crate) use find::absence;
pub use info::ToolchainInfo;

use crate::cache::{Cache, Key, KeyBuilder};
use crate::hosted::{Defect, Input, Job, Outcome, Reply, Role, Stage};
use crate::temporary::temporary_folder;
use crate::{Error, ErrorKind, Provider, Result, Settings};
use anyroc_support::lock;
use clang::Clang;
use find::Libraries;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

enum Kind {
    Hosted(Libraries),
    Clang(Clang),
}

pub(crate) struct Toolchain {
    pub(crate) provider: Provider,
    pub(crate) path: PathBuf,
    kind: Kind,
    identity: OnceLock<Key>,
    info: OnceLock<ToolchainInfo>,
    /// Why it did not start, once that is known.
    breakage: Mutex<Option<String>>,
    failed_on_opencl: AtomicBool,
    #[cfg(target_os = "linux")]
    workers: worker::Pool,
}

impl Toolchain {
    pub(crate) fn find_all(provider: Provider, settings: &Settings) -> Vec<Self> {
        let alone = |role| move |path: PathBuf| (path.clone(), Kind::Hosted(vec![(role, path)]));
        let found: Vec<_> = match provider {
            Provider::Comgr => find::comgr(settings)
                .into_iter()
                .map(alone(Role::Comgr))
                .collect(),
            Provider::Nvrtc => find::nvrtc(settings)
                .into_iter()
                .map(alone(Role::Nvrtc))
                .collect(),
            Provider::Hiprtc => (find::hiprtc(settings).into_iter())
                .map(|(path, comgr)| {
                    (
                        path.clone(),
                        Kind::Hosted(vec![(Role::Comgr, comgr), (Role::Hiprtc, path)]),
                    )
                })
                .collect(),
            Provider::Clang => find::clang(settings)
                .into_iter()
                .map(|path| (path.clone(), Kind::Clang(Clang(path))))
                .collect(),
        };
        let toolchain = |(path, kind)| Self {
            provider,
            path,
            kind,
            identity: OnceLock::new(),
            info: OnceLock::new(),
            breakage: Mutex::default(),
            failed_on_opencl: AtomicBool::new(false),
            #[cfg(target_os = "linux")]
            workers: worker::Pool::default(),
        };
        found.into_iter().map(toolchain).collect()
    }

    /// Starts a cache key with this compiler's identity.
    pub(crate) fn key(&self, purpose: &str) -> KeyBuilder {
        let identity = self.identity.get_or_init(|| {
            let mut key = KeyBuilder::new(&self.provider.to_string());
            match &self.kind {
                Kind::Hosted(libraries) => libraries
                    .iter()
                    .for_each(|(_, path)| identity::add_binary(&mut key, path)),
                Kind::Clang(_) => identity::add_binary(&mut key, &self.path),
            }
            key.finish()
        });
        let mut key = KeyBuilder::new(purpose);
        key.add(identity.as_bytes());
        key
    }

    /// What it knows. That is cached too, so that choosing a compiler starts none.
    pub(crate) fn info(&self, cache: &Cache, settings: &Settings) -> Result<&ToolchainInfo> {
        if let Some(reason) = lock(&self.breakage).clone() {
            return Err(Error::new(ErrorKind::NotInstalled, reason));
        }
        if let Some(info) = self.info.get() {
            return Ok(info);
        }
        let describe = || {
            let reply = self.run(
                &Job::new(Input::Nothing, Stage::Binary, String::new()),
                settings,
            )?;
            if reply.outcome == Outcome::Done {
                Ok(reply)
            } else {
                Err(self.mark_broken(&reply.log))
            }
        };
        let reply = cache
            .get_or_make(Some(self.key("description").finish()), describe, || true)?
            .reply;
        Ok(self.info.get_or_init(|| ToolchainInfo {
            provider: self.provider,
            path: self.path.clone(),
            // Whatever the library printed as it loaded comes first.
            version: reply.log.lines().last().unwrap_or_default().into(),
            targets: reply.names.clone(),
            defects: reply.bytes.clone(),
        }))
    }

    pub(crate) fn lacks_opencl_header(&self) -> bool {
        self.failed_on_opencl.load(Ordering::Relaxed)
            || self
                .info
                .get()
                .is_some_and(|info| info.has(Defect::NoOpenCl))
    }

    /// For when the cached description came from a machine, or a time, that had the header.
    pub(crate) fn mark_without_opencl(&self, cache: &Cache) -> Error {
        self.failed_on_opencl.store(true, Ordering::Relaxed);
        cache.remove(&self.key("description").finish());
        Error::new(ErrorKind::NotInstalled, "comgr lacks its OpenCL header")
    }

    fn mark_broken(&self, log: &str) -> Error {
        let reason = format!("it does not start: {}", log.trim());
        *lock(&self.breakage) = Some(reason.clone());
        Error::new(ErrorKind::NotInstalled, reason)
    }

    /// A compiler that does not start gives `NotInstalled`, and is passed over from then on.
    pub(crate) fn run(&self, job: &Job, settings: &Settings) -> Result<Reply> {
        let reply = match &self.kind {
            Kind::Clang(clang) => clang.run(job, settings)?,
            #[cfg(target_os = "linux")]
            Kind::Hosted(libraries) if !settings.in_process => {
                self.workers.run(libraries, job, settings)?
            }
            Kind::Hosted(libraries) => {
                let folder = temporary_folder(&std::env::temp_dir(), false)?;
                in_process::run(libraries, job, folder.path())
            }
        };
        if reply.outcome == Outcome::Unavailable {
            Err(self.mark_broken(&reply.log))
        } else {
            Ok(reply)
        }
    }

    /// The first of these LLVM tools that a clang lacks.
    pub(crate) fn missing_tool<'a>(&self, tools: &[&'a str]) -> Option<&'a str> {
        let Kind::Clang(clang) = &self.kind else {
            return None;
        };
        tools
            .iter()
            .copied()
            .find(|tool| clang.tool(tool).is_none())
    }

    /// The device libraries and headers for a clang. The other compilers carry their own.
    pub(crate) fn support(
        &self,
        processor: &str,
        version: u32,
        settings: &Settings,
    ) -> Option<Support> {
        let (Kind::Clang(clang), Some(info)) = (&self.kind, self.info.get()) else {
            return None;
        };
        let prefix = clang.prefix();
        let mut roots = find::rocm_roots(settings);
        if settings.rocm_path.is_none() {
            // A ROCm keeps its clang in `llvm` or `lib/llvm`, and a distribution under `/usr`.
            roots.extend(
                prefix
                    .ancestors()
                    .take(3)
                    .map(Path::to_owned)
                    .chain(["/usr".into()]),
            );
        }
        Some(Support::find(
            &prefix,
            info.llvm(),
            &roots,
            processor,
            version,
        ))
    }
}
