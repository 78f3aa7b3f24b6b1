//! AMD's code object manager, 2.x and 3.x.

use super::ffi::{Lookup, Owned, append_log, c_string, c_strings, check, with_prefix};
use super::ffi::{isa_name, pointers, symbol};
use super::job::{Input, Job, Reply, Stage};
use anyroc_support::function_table;
use std::ffi::{CStr, c_char, c_int};
use std::ptr;

// Handles are structs of one u64, which C passes like a u64.
function_table! {
    struct Functions {
        required {
            fn isa_count(*mut usize) -> c_int = "get_isa_count";
            fn isa_name(usize, *mut *const c_char) -> c_int = "get_isa_name";
            fn create_data(c_int, *mut u64) -> c_int;
            fn release_data(u64) -> c_int;
            fn set_data(u64, usize, *const u8) -> c_int;
            fn set_data_name(u64, *const c_char) -> c_int;
            fn get_data(u64, *mut usize, *mut u8) -> c_int;
            fn create_set(*mut u64) -> c_int = "create_data_set";
            fn destroy_set(u64) -> c_int = "destroy_data_set";
            fn set_add(u64, u64) -> c_int = "data_set_add";
            fn set_count(u64, c_int, *mut usize) -> c_int = "action_data_count";
            fn set_get(u64, c_int, usize, *mut u64) -> c_int = "action_data_get_data";
            fn create_info(*mut u64) -> c_int = "create_action_info";
            fn destroy_info(u64) -> c_int = "destroy_action_info";
            fn set_isa(u64, *const c_char) -> c_int = "action_info_set_isa_name";
            fn set_language(u64, c_int) -> c_int = "action_info_set_language";
            fn set_options(u64, *const *const c_char, usize) -> c_int = "action_info_set_option_list";
            fn set_logging(u64, bool) -> c_int = "action_info_set_logging";
            fn do_action(c_int, u64, u64, u64) -> c_int;
        }
    }
}

const SOURCE: c_int = 1;
const LOG: c_int = 5;
const BITCODE: c_int = 6;
const EXECUTABLE: c_int = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    AddHeaders,
    Compile,
    CompileAlone,
    AddLibraries,
    LinkBitcode,
    GenerateObject,
    GenerateAssembly,
    Assemble,
    LinkExecutable,
}

impl Action {
    /// comgr 3 dropped some actions and renumbered the rest.
    fn number(self, major: usize) -> c_int {
        let (in_2, in_3) = match self {
            Self::AddHeaders => (1, 1),
            Self::Compile => (15, 12),
            Self::CompileAlone => (2, 2),
            Self::AddLibraries => (3, -1),
            Self::LinkBitcode => (4, 3),
            Self::GenerateObject => (6, 4),
            Self::GenerateAssembly => (7, 5),
            Self::Assemble => (10, 8),
            Self::LinkExecutable => (9, 7),
        };
        if major == 2 { in_2 } else { in_3 }
    }

    fn options(self, job: &Job, version: (usize, usize)) -> Vec<String> {
        let minor = version.1;
        let has = |flags: &[&str]| {
            job.options
                .iter()
                .any(|option| flags.contains(&option.as_str()))
        };
        let libraries = [
            (
                "wavefrontsize64",
                !job.defaults_to_wave32 || has(&["-mwavefrontsize64"]),
            ),
            (
                "correctly_rounded_sqrt",
                has(&["-cl-fp32-correctly-rounded-divide-sqrt"])
                    || job.input == Input::Hip
                        && !has(&["-fno-hip-fp32-correctly-rounded-divide-sqrt"]),
            ),
            (
                "daz_opt",
                has(&["-cl-denorms-are-zero", "-fgpu-flush-denormals-to-zero"]),
            ),
            (
                "finite_only",
                has(&[
                    "-cl-finite-math-only",
                    "-cl-fast-relaxed-math",
                    "-ffast-math",
                ]),
            ),
            (
                "unsafe_math",
                has(&[
                    "-cl-unsafe-math-optimizations",
                    "-cl-fast-relaxed-math",
                    "-ffast-math",
                ]),
            ),
            ("code_object_v5", has(&["-mcode-object-version=5"])),
            (
                "code_object_v4",
                minor >= 6 && !has(&["-mcode-object-version=5"]),
            ),
        ];
        match self {
            Self::AddLibraries => libraries
                .iter()
                .filter(|(_, on)| *on)
                .map(|(name, _)| name.to_string())
                .collect(),
            Self::LinkBitcode | Self::LinkExecutable => Vec::new(),
            // LLVM 15 finds a format string only behind a typed pointer, and else drops the call.
            Self::CompileAlone if minor == 4 && job.input == Input::OpenCl => [
                &job.options[..],
                &["-Xclang".into(), "-no-opaque-pointers".into()],
            ]
            .concat(),
            // Otherwise clang insists on finding a HIP installation.
            Self::CompileAlone if job.input == Input::Hip => {
                [&job.options[..], &["-nogpuinc".into()]].concat()
            }
            // Libraries that are linked in a step of their own would leave unused functions behind.
            Self::GenerateObject | Self::GenerateAssembly
                if job.input == Input::Hip && version <= (2, 6) =>
            {
                [
                    &job.options[..],
                    &["-mllvm".into(), "-amdgpu-internalize-symbols".into()],
                ]
                .concat()
            }
            _ => job.options.clone(),
        }
    }
}

fn actions(job: &Job, version: (usize, usize)) -> Vec<Action> {
    use Action::*;
    let front: &[Action] = match job.input {
        Input::Assembly => return vec![Assemble, LinkExecutable],
        // LLVM lowers printf only if it has no body, and these libraries give it an empty one.
        Input::OpenCl if job.calls_printf && version <= (2, 6) => {
            &[AddHeaders, CompileAlone, AddLibraries, LinkBitcode]
        }
        Input::OpenCl => &[AddHeaders, Compile],
        // For HIP, the action that should link the libraries leaves them out or takes the wrong ones.
        Input::Hip if version <= (2, 6) => &[CompileAlone, AddLibraries, LinkBitcode],
        Input::Hip => &[Compile, LinkBitcode],
        _ if job.inputs.len() > 1 || job.stage == Stage::Bitcode => &[LinkBitcode],
        _ => &[],
    };
    let back: &[Action] = match job.stage {
        Stage::Bitcode => &[],
        Stage::Assembly => &[GenerateAssembly],
        Stage::Binary => &[GenerateObject, LinkExecutable],
    };
    [front, back].concat()
}

pub struct Comgr {
    functions: Functions,
    major: usize,
    minor: usize,
}

impl Comgr {
    /// # Safety
    /// `lookup` searches a comgr library that stays loaded.
    pub unsafe fn bind(lookup: Lookup) -> Result<Self, String> {
        type GetVersion = unsafe extern "C" fn(*mut usize, *mut usize);
        let (mut major, mut minor) = (0, 0);
        let address = symbol("amd_comgr_get_version", lookup)?;
        // SAFETY: this signature is the same in every comgr.
        unsafe {
            std::mem::transmute::<*mut _, GetVersion>(address.as_ptr())(&mut major, &mut minor)
        };
        if !(2..=3).contains(&major) {
            return Err(format!(
                "it is comgr {major}.{minor}; versions 2 and 3 are supported"
            ));
        }
        // SAFETY: the table follows amd_comgr.h, in which 2.x and 3.x agree on these functions.
        let functions = unsafe { Functions::load(&with_prefix("amd_comgr_", lookup))? };
        Ok(Self {
            functions,
            major,
            minor,
        })
    }

    pub fn version(&self) -> (usize, usize) {
        (self.major, self.minor)
    }

    pub fn describe(&self, reply: &mut Reply) -> Result<(), String> {
        reply.log = format!("{}.{}", self.major, self.minor);
        let mut count = 0;
        // SAFETY: writes one number.
        check("get_isa_count", unsafe {
            (self.functions.isa_count)(&mut count)
        })?;
        for index in 0..count {
            let mut name = ptr::null();
            // SAFETY: the index is in range, and on success `name` is a static C string.
            let name = unsafe {
                check("get_isa_name", (self.functions.isa_name)(index, &mut name))?;
                CStr::from_ptr(name).to_string_lossy()
            };
            reply
                .names
                .extend(name.strip_prefix("amdgcn-amd-amdhsa--").map(String::from));
        }
        Ok(())
    }

    pub fn lacks_opencl_header(&self) -> bool {
        let mut job = Job::new(Input::OpenCl, Stage::Bitcode, "gfx900".into());
        // The file is opened only once a macro's text is needed.
        job.inputs
            .push(b"int f(void) { return CLK_LOCAL_MEM_FENCE; }".into());
        job.options.push("-O0".into());
        let mut reply = Reply::default();
        self.compile(&job, &mut reply).is_err() && reply.lacks_opencl_header()
    }

    pub fn compile(&self, job: &Job, reply: &mut Reply) -> Result<(), String> {
        let functions = &self.functions;
        let info = self.action_info(job)?;
        let mut set = self.input_set(job)?;
        for action in actions(job, self.version()) {
            let options = c_strings(&action.options(job, self.version()))?;
            let (options, count) = (pointers(&options), options.len());
            let output = self.new_set()?;
            // SAFETY: the handles are live, and `options` holds `count` C strings.
            let status = unsafe {
                check(
                    "set_option_list",
                    (functions.set_options)(info.0, options.as_ptr(), count),
                )?;
                (functions.do_action)(action.number(self.major), info.0, set.0, output.0)
            };
            let logged = reply.log.len();
            for log in self.contents(&output, LOG)? {
                append_log(&mut reply.log, &log);
            }
            if status != 0 && reply.log.len() > logged {
                return Err(String::new());
            }
            check(&format!("comgr's {action:?} action"), status)?;
            set = output;
            if action == Action::CompileAlone && self.minor == 4 && job.input == Input::OpenCl {
                set = self.behind_opaque_pointers(&set)?;
            }
        }
        let kind = match job.stage {
            Stage::Bitcode => BITCODE,
            Stage::Assembly => SOURCE,
            Stage::Binary => EXECUTABLE,
        };
        reply.bytes = self
            .contents(&set, kind)?
            .pop()
            .ok_or("comgr gave no output")?;
        Ok(())
    }

    /// LLVM 15 links in the pointer style of the first module, and only opaque can read both.
    fn behind_opaque_pointers(&self, bitcode: &Owned) -> Result<Owned, String> {
        let mut job = Job::new(Input::LlvmIr, Stage::Bitcode, String::new());
        job.inputs
            .push(b"declare void @anyroc.unused(ptr)\n".into());
        job.inputs.extend(self.contents(bitcode, BITCODE)?);
        self.input_set(&job)
    }

    fn action_info(&self, job: &Job) -> Result<Owned, String> {
        let functions = &self.functions;
        let standard = job
            .options
            .iter()
            .rev()
            .find_map(|option| option.strip_prefix("-cl-std="));
        let language = match job.input {
            Input::OpenCl if standard.is_none_or(|name| name.contains("1.")) => 1,
            Input::OpenCl => 2,
            Input::Hip if self.major == 2 => 4,
            Input::Hip => 3,
            _ => 0,
        };
        let mut handle = 0;
        // SAFETY: the handle is used only once made, and comgr copies the name.
        unsafe {
            check("create_action_info", (functions.create_info)(&mut handle))?;
            let info = Owned(handle, functions.destroy_info);
            if (functions.set_isa)(info.0, isa_name(&job.target)?.as_ptr()) != 0 {
                return Err(format!("comgr does not accept the target {}", job.target));
            }
            check("set_language", (functions.set_language)(info.0, language))?;
            check("set_logging", (functions.set_logging)(info.0, true))?;
            Ok(info)
        }
    }

    fn new_set(&self) -> Result<Owned, String> {
        let mut handle = 0;
        // SAFETY: writes one handle.
        check("create_data_set", unsafe {
            (self.functions.create_set)(&mut handle)
        })?;
        Ok(Owned(handle, self.functions.destroy_set))
    }

    fn input_set(&self, job: &Job) -> Result<Owned, String> {
        let functions = &self.functions;
        let set = self.new_set()?;
        let kind = if job.input == Input::LlvmIr {
            BITCODE
        } else {
            SOURCE
        };
        for (index, input) in job.inputs.iter().enumerate() {
            let name = c_string(job.input.file_name(index, input))?;
            let mut handle = 0;
            // SAFETY: the handles are live; comgr copies the bytes and the name, and the set
            // takes its own reference to the data.
            unsafe {
                check("create_data", (functions.create_data)(kind, &mut handle))?;
                let data = Owned(handle, functions.release_data);
                check(
                    "set_data",
                    (functions.set_data)(data.0, input.len(), input.as_ptr()),
                )?;
                check(
                    "set_data_name",
                    (functions.set_data_name)(data.0, name.as_ptr()),
                )?;
                check("data_set_add", (functions.set_add)(set.0, data.0))?;
            }
        }
        Ok(set)
    }

    fn contents(&self, set: &Owned, kind: c_int) -> Result<Vec<Vec<u8>>, String> {
        let functions = &self.functions;
        let mut count = 0;
        // SAFETY: the set is live.
        check("action_data_count", unsafe {
            (functions.set_count)(set.0, kind, &mut count)
        })?;
        let content = |index| {
            let (mut handle, mut size) = (0, 0);
            // SAFETY: the index is in range, and the buffer has the size that comgr asked for.
            unsafe {
                check(
                    "get_data",
                    (functions.set_get)(set.0, kind, index, &mut handle),
                )?;
                let data = Owned(handle, functions.release_data);
                // An empty log has no buffer, which comgr reports as an invalid argument.
                if (functions.get_data)(data.0, &mut size, ptr::null_mut()) != 0 && kind == LOG {
                    return Ok(Vec::new());
                }
                let mut bytes = vec![0; size];
                check(
                    "get_data",
                    (functions.get_data)(data.0, &mut size, bytes.as_mut_ptr()),
                )?;
                Ok(bytes)
            }
        };
        (0..count).map(content).collect()
    }
}
