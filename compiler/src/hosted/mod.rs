//! Calls into the vendors' compiler libraries.
//!
//! This folder is compiled twice: into the library, for in-process compiles, and into the worker.
//! So it uses only `std` and `function_table!`, and no `crate::` paths.

mod comgr;
mod comgr_disassembly;
mod ffi;
mod job;
mod role;
mod rtc;
pub mod wire;

pub use ffi::Lookup;
pub use job::*;
pub use role::Role;

/// The loaded libraries of one toolchain. hiprtc comes with its comgr.
#[derive(Default)]
pub struct Host {
    comgr: Option<(comgr::Comgr, comgr_disassembly::Disassembler)>,
    rtc: Option<rtc::Rtc>,
}

impl Host {
    /// # Safety
    /// `lookup` searches the library that `role` names, which stays loaded.
    pub unsafe fn bind(&mut self, role: Role, lookup: Lookup) -> Result<(), String> {
        // SAFETY: passed on from the caller.
        unsafe {
            if role == Role::Comgr {
                let disassembler = comgr_disassembly::Disassembler::bind(lookup)?;
                self.comgr = Some((comgr::Comgr::bind(lookup)?, disassembler));
            } else {
                self.rtc = Some(rtc::Rtc::bind(role, lookup)?);
            }
        }
        Ok(())
    }

    pub fn run(&self, job: &Job) -> Reply {
        let mut reply = Reply::default();
        if let Err(reason) = self.answer(job, &mut reply) {
            reply.fail(&reason);
        }
        reply
    }

    fn answer(&self, job: &Job, reply: &mut Reply) -> Result<(), String> {
        match (job.input, &self.comgr, &self.rtc) {
            (Input::Nothing, Some((comgr, _)), rtc) => {
                reply.bytes.extend(match rtc {
                    Some(hiprtc) => (!hiprtc.writes_bitcode()).then_some(Defect::NoBitcode as u8),
                    None => comgr
                        .lacks_opencl_header()
                        .then_some(Defect::NoOpenCl as u8),
                });
                comgr.describe(reply)
            }
            (Input::Nothing, None, Some(nvrtc)) => nvrtc.describe(reply),
            (Input::Hip, Some((comgr, _)), Some(hiprtc)) if job.stage == Stage::Assembly => {
                hiprtc.compile(
                    &Job {
                        stage: Stage::Bitcode,
                        ..job.clone()
                    },
                    reply,
                )?;
                let inputs = vec![std::mem::take(&mut reply.bytes)];
                comgr.compile(
                    &Job {
                        input: Input::LlvmIr,
                        inputs,
                        ..job.clone()
                    },
                    reply,
                )
            }
            (Input::Hip, _, Some(rtc)) => rtc.compile(job, reply),
            (Input::MachineCode, Some((_, disassembler)), _) => disassembler.run(job, reply),
            (_, Some((comgr, _)), _) => comgr.compile(job, reply),
            _ => Err("no loaded library can do this job".into()),
        }
    }
}

/// What a library cannot do that others of its kind can. A description lists these as its bytes.
#[derive(Clone, Copy)]
pub enum Defect {
    /// The hiprtc of ROCm 5.2 cannot stop before the binary.
    NoBitcode,
    /// See [`Reply::lacks_opencl_header`].
    NoOpenCl,
}
