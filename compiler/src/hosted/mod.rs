//! Calls into the vendors' compiler libraries.
//!
//! This folder is compiled twice: into the library, for in-process compiles, and into the worker.
//! So it uses `std` alone and no `crate::` paths.

/// Declares a table of C functions that return a status, filled through a [`Lookup`].
macro_rules! functions {
    ($table:ident { $($field:ident = $name:literal($($argument:ty),*);)* }) => {
        struct $table { $($field: unsafe extern "C" fn($($argument),*) -> ::std::ffi::c_int,)* }

        impl $table {
            /// # Safety
            /// The symbols that `lookup` finds have the declared signatures and stay loaded.
            unsafe fn bind(prefix: &str, lookup: super::Lookup) -> Result<Self, String> {
                Ok(Self { $($field: {
                    let address = super::symbol(&format!("{prefix}{}", $name), lookup)?;
                    // SAFETY: the caller vouches for the signature.
                    unsafe {
                        ::std::mem::transmute::<
                            *mut ::std::ffi::c_void,
                            unsafe extern "C" fn($($argument),*) -> ::std::ffi::c_int,
                        >(address)
                    }
                },)* })
            }
        }
    };
}

mod comgr;
mod comgr_disassembly;
mod job;
mod rtc;
pub mod wire;

pub use job::*;
use std::ffi::{CStr, CString, c_char, c_int, c_void};

/// Gives a symbol's address, or null.
pub type Lookup<'a> = &'a dyn Fn(&CStr) -> *mut c_void;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Comgr,
    Hiprtc,
    Nvrtc,
}

impl Role {
    #[allow(dead_code, reason = "the worker's half of the protocol")]
    pub const ALL: [Self; 3] = [Self::Comgr, Self::Hiprtc, Self::Nvrtc];

    pub fn name(self) -> &'static str {
        match self {
            Self::Comgr => "comgr",
            Self::Hiprtc => "hiprtc",
            Self::Nvrtc => "nvrtc",
        }
    }
}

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

fn symbol(name: &str, lookup: Lookup) -> Result<*mut c_void, String> {
    let address = lookup(&c_string(name)?);
    if address.is_null() {
        Err(format!("it lacks the symbol {name}"))
    } else {
        Ok(address)
    }
}

fn c_string(text: impl Into<Vec<u8>>) -> Result<CString, String> {
    CString::new(text).map_err(|_| "the input holds a NUL byte".to_owned())
}

fn c_strings(texts: &[String]) -> Result<Vec<CString>, String> {
    texts.iter().map(|text| c_string(text.as_str())).collect()
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).collect()
}

fn check(call: &str, status: c_int) -> Result<(), String> {
    if status == 0 {
        Ok(())
    } else {
        Err(format!("{call} failed with status {status}"))
    }
}

fn isa_name(target: &str) -> Result<CString, String> {
    c_string(format!("amdgcn-amd-amdhsa--{target}"))
}

fn append_log(log: &mut String, bytes: &[u8]) {
    log.push_str(String::from_utf8_lossy(bytes).trim_end_matches('\0'));
}

/// A vendor's handle, released on drop.
struct Owned(u64, unsafe extern "C" fn(u64) -> c_int);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle is made together with the function that releases it, and is ours.
        unsafe { (self.1)(self.0) };
    }
}
