//! Calls into the vendors' compiler libraries.
//!
//! This folder is compiled twice: into the library, for in-process compiles, and into the worker.
//! So it uses only `std` and `function_table!`, and no `crate::` paths.

mod comgr;
mod comgr_disassembly;
mod early_hiprtc;
mod ffi;
mod job;
pub mod reads;
mod role;
mod rtc;
pub mod wire;

pub use ffi::Lookup;
pub use job::*;
pub use role::Role;

use early_hiprtc::EarlyHiprtc;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};

/// The loaded libraries of one toolchain. hiprtc comes with its comgr, which is bound first.
#[derive(Default)]
pub struct Host {
    comgr: Option<(comgr::Comgr, comgr_disassembly::Disassembler)>,
    rtc: Option<rtc::Rtc>,
    rtc_path: PathBuf,
    early_hiprtc: OnceCell<Result<EarlyHiprtc, String>>,
}

impl Host {
    /// # Safety
    /// `lookup` searches the library at `path`, which is the one that `role` names and stays loaded.
    pub unsafe fn bind(&mut self, role: Role, path: &Path, lookup: Lookup) -> Result<(), String> {
        // SAFETY: passed on from the caller.
        unsafe {
            if role == Role::Comgr {
                let disassembler = comgr_disassembly::Disassembler::bind(lookup)?;
                self.comgr = Some((comgr::Comgr::bind(lookup)?, disassembler));
                return Ok(());
            }
            self.rtc = Some(rtc::Rtc::bind(role, lookup)?);
        }
        self.rtc_path = path.into();
        Ok(())
    }

    /// `folder` is for temporary files, and is this host's alone.
    pub fn run(&self, job: &Job, folder: &Path) -> Reply {
        let mut job = job.clone();
        if self.comgr.is_some() && matches!(job.input, Input::OpenCl | Input::Hip) {
            job.options.extend(reads::options(folder));
        }
        let mut reply = Reply::default();
        if let Err(reason) = self.answer(&job, folder, &mut reply) {
            reply.fail(&reason);
        }
        reply.reads = reads::take(folder);
        reply
    }

    fn answer(&self, job: &Job, folder: &Path, reply: &mut Reply) -> Result<(), String> {
        match (job.input, &self.comgr, &self.rtc) {
            (Input::Nothing, Some((comgr, _)), rtc) => {
                if rtc.is_none() && comgr.lacks_opencl_header() {
                    reply.bytes.push(Defect::NoOpenCl as u8);
                }
                comgr.describe(reply)
            }
            (Input::Nothing, None, Some(nvrtc)) => nvrtc.describe(reply),
            (Input::Hip, Some((comgr, _)), Some(_))
                if early_hiprtc::gets_wrong(comgr.version(), job) =>
            {
                let early = self
                    .early_hiprtc
                    .get_or_init(|| EarlyHiprtc::find(&self.rtc_path));
                comgr.compile(&early.as_ref()?.job_for_comgr(job, folder)?, reply)
            }
            (Input::Hip, Some((comgr, _)), Some(hiprtc)) if job.stage == Stage::Assembly => {
                // hiprtc gives bitcode, which comgr takes on as hiprtc itself would.
                hiprtc.compile(job, folder, reply)?;
                let mut rest = Job::new(Input::LlvmIr, job.stage, job.target.clone());
                rest.inputs.push(std::mem::take(&mut reply.bytes));
                rest.options.clone_from(&job.options);
                comgr.compile(&rest, reply)
            }
            (Input::Hip, _, Some(rtc)) => rtc.compile(job, folder, reply),
            (Input::MachineCode, Some((_, disassembler)), _) => disassembler.run(job, reply),
            (_, Some((comgr, _)), _) => comgr.compile(job, reply),
            _ => Err("no loaded library can do this job".into()),
        }
    }
}

/// What a library cannot do that others of its kind can. A description lists these as its bytes.
#[derive(Clone, Copy)]
pub enum Defect {
    /// See [`Reply::lacks_opencl_header`].
    NoOpenCl,
}
