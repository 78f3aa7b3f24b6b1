//! hiprtc and NVRTC, which share one interface under two prefixes.

use super::ffi::{Lookup, append_log, c_string, c_strings, check, pointers, with_prefix};
use super::job::{Job, Reply, Stage, USE_BUNDLED_HEADERS};
use super::role::Role;
use anyroc_support::function_table;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

type Program = *mut c_void;
type Strings = *const *const c_char;

function_table! {
    struct Functions {
        required {
            fn version(*mut c_int, *mut c_int) -> c_int = "Version";
            fn create(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int = "CreateProgram";
            fn destroy(*mut Program) -> c_int = "DestroyProgram";
            fn add_name(Program, *const c_char) -> c_int = "AddNameExpression";
            fn lowered_name(Program, *const c_char, *mut *const c_char) -> c_int = "GetLoweredName";
            fn compile(Program, c_int, Strings) -> c_int = "CompileProgram";
        }
    }
}

// One of a program's outputs. The prefix is its name, such as `nvrtcGetCUBIN`.
function_table! {
    struct Output {
        required {
            fn size(Program, *mut usize) -> c_int = "Size";
            fn read(Program, *mut u8) -> c_int = "";
        }
    }
}

function_table! {
    struct Architectures {
        required {
            fn count(*mut c_int) -> c_int = "NumSupportedArchs";
            fn read(*mut c_int) -> c_int = "SupportedArchs";
        }
    }
}

pub struct Rtc {
    role: Role,
    functions: Functions,
    log: Output,
    binary: Output,
    /// Bitcode from hiprtc, PTX from NVRTC.
    intermediate: Option<Output>,
    architectures: Option<Architectures>,
}

impl Rtc {
    /// # Safety
    /// `lookup` searches the library that `role` names, which stays loaded.
    pub unsafe fn bind(role: Role, lookup: Lookup) -> Result<Self, String> {
        let prefix = role.name();
        let (binary, intermediate) = if role == Role::Nvrtc {
            ("CUBIN", "PTX")
        } else {
            ("Code", "Bitcode")
        };
        // SAFETY: the tables follow hiprtc.h and nvrtc.h.
        unsafe {
            let output =
                |name: &str| Output::load(&with_prefix(&format!("{prefix}Get{name}"), lookup));
            Ok(Self {
                role,
                functions: Functions::load(&with_prefix(prefix, lookup))?,
                log: output("ProgramLog")?,
                binary: output(binary)?,
                intermediate: output(intermediate).ok(),
                architectures: Architectures::load(&with_prefix("nvrtcGet", lookup)).ok(),
            })
        }
    }

    pub fn describe(&self, reply: &mut Reply) -> Result<(), String> {
        let architectures = self
            .architectures
            .as_ref()
            .ok_or("NVRTC 11.2 or later is needed")?;
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: each call writes the numbers that it is given room for.
        let numbers = unsafe {
            check(
                "nvrtcVersion",
                (self.functions.version)(&mut major, &mut minor),
            )?;
            check(
                "nvrtcGetNumSupportedArchs",
                (architectures.count)(&mut count),
            )?;
            let mut numbers = vec![0; count.max(0) as usize];
            check(
                "nvrtcGetSupportedArchs",
                (architectures.read)(numbers.as_mut_ptr()),
            )?;
            numbers
        };
        reply.log = format!("{major}.{minor}");
        reply.names = numbers
            .iter()
            .map(|number| format!("sm_{number}"))
            .collect();
        Ok(())
    }

    pub fn compile(&self, job: &Job, folder: &Path, reply: &mut Reply) -> Result<(), String> {
        let text = c_string(job.inputs[0].as_slice())?;
        let name = c_string(job.input.file_name(0, &[]))?;
        let (mut program, none) = (ptr::null_mut(), ptr::null());
        // SAFETY: both strings outlive the program, which is destroyed once, after its last use.
        unsafe {
            let create = self.functions.create;
            check(
                "CreateProgram",
                create(&mut program, text.as_ptr(), name.as_ptr(), 0, none, none),
            )?;
            let result = self.build(program, job, folder, reply);
            (self.functions.destroy)(&mut program);
            result
        }
    }

    /// # Safety
    /// `program` is live and has not been compiled.
    unsafe fn build(
        &self,
        program: Program,
        job: &Job,
        folder: &Path,
        reply: &mut Reply,
    ) -> Result<(), String> {
        let functions = &self.functions;
        let options = c_strings(&self.options(job, folder))?;
        let options = pointers(&options);
        let expressions = c_strings(&job.name_expressions)?;
        let output = match job.stage {
            Stage::Binary if !job.target.starts_with("compute_") => &self.binary,
            _ => self
                .intermediate
                .as_ref()
                .ok_or("this library cannot stop before the binary")?,
        };
        // SAFETY: the program is live, the C strings outlive the calls, and a lowered name lives
        // as long as the program.
        unsafe {
            for expression in &expressions {
                check(
                    "AddNameExpression",
                    (functions.add_name)(program, expression.as_ptr()),
                )?;
            }
            let status = (functions.compile)(program, options.len() as c_int, options.as_ptr());
            append_log(&mut reply.log, &self.log.get(program).unwrap_or_default());
            if status != 0 && !reply.log.trim().is_empty() {
                return Err(String::new());
            }
            check(&format!("{}CompileProgram", self.role.name()), status)?;
            reply.bytes = output.get(program)?;
            for expression in &expressions {
                let mut name = ptr::null();
                let status = (functions.lowered_name)(program, expression.as_ptr(), &mut name);
                check("GetLoweredName", status)?;
                reply
                    .names
                    .push(CStr::from_ptr(name).to_string_lossy().into_owned());
            }
        }
        // PTX for the driver keeps its terminator; PTX to read does not.
        if job.stage == Stage::Assembly && self.role == Role::Nvrtc {
            reply.bytes.pop_if(|last| *last == 0);
        }
        Ok(())
    }

    fn options(&self, job: &Job, folder: &Path) -> Vec<String> {
        let mut options = job.options.clone();
        if let Some(option) = options
            .iter_mut()
            .find(|option| *option == USE_BUNDLED_HEADERS)
        {
            *option += &format!("={}", folder.join("cuda").display());
        }
        let names_architecture = |option: &String| {
            option.starts_with("-arch") || option.starts_with("--gpu-architecture")
        };
        if self.role == Role::Hiprtc {
            options.push(format!("--offload-arch={}", job.target));
        } else if !options.iter().any(names_architecture) {
            options.push(format!("--gpu-architecture={}", job.target));
        }
        let stop: &[&str] = match (self.role, job.stage) {
            (Role::Hiprtc, Stage::Bitcode) => &["-fgpu-rdc"],
            // hiprtc sees the first and stops at bitcode. clang obeys the second, and so makes the
            // code of a whole program.
            (Role::Hiprtc, Stage::Assembly) => &["-fgpu-rdc", "-fno-gpu-rdc"],
            _ => &[],
        };
        options.extend(stop.iter().map(ToString::to_string));
        options
    }
}

impl Output {
    /// # Safety
    /// `program` is live.
    unsafe fn get(&self, program: Program) -> Result<Vec<u8>, String> {
        let mut size = 0;
        // SAFETY: the buffer has the reported size, and room for a terminator that some
        // versions write without counting it.
        unsafe {
            check("reading an output's size", (self.size)(program, &mut size))?;
            let mut bytes = vec![0; size + 1];
            check(
                "reading an output",
                (self.read)(program, bytes.as_mut_ptr()),
            )?;
            bytes.truncate(size);
            Ok(bytes)
        }
    }
}
