//! What the chosen compiler is given for a source.

use crate::cache::KeyBuilder;
use crate::hosted::{Input, Job, USE_BUNDLED_HEADERS};
use crate::includes::Includes;
use crate::portable::Dialect;
use crate::select::Choice;
use crate::toolchain::CudaHeaders;
use crate::unit::{Unit, line_marker};
use crate::{
    Error, ErrorKind, Language, Provider, Result, Source, Stage, names, supplied, system_headers,
};
use anyroc_code_object::TargetId;
use anyroc_support::amdgpu::READS_RANK_FROM_PACKET;
use std::path::Path;

const HIP_RUNTIME: &str = include_str!("../include/hip_runtime_stand_in.h");

/// clang and NVRTC have `assert` with no `#include`. hiprtc has only the function behind it.
const HIPRTC_ASSERT: &str = "#if !defined(assert) && defined(NDEBUG)\n#define assert(c) ((void)0)\n\
    #elif !defined(assert)\n\
    #define assert(c) ((c) ? (void)0 : __assert_fail(#c, __FILE__, __LINE__, __func__))\n#endif\n";

/// In hiprtc 5.2 and 5.7, `malloc` and `free` only trap, although the device library has a heap. These
/// options rename them in hiprtc's built-in header, and the text then defines working ones.
const HIPRTC_HEAP_OPTIONS: [&str; 2] = ["-Dmalloc=anyroc_old_malloc", "-Dfree=anyroc_old_free"];
const HIPRTC_HEAP: &str = r#"#undef malloc
#undef free
extern "C" {
__device__ unsigned long long __ockl_dm_alloc(unsigned long long);
__device__ void __ockl_dm_dealloc(unsigned long long);
inline __device__ void *malloc(__SIZE_TYPE__ __size) { return (void *)__ockl_dm_alloc(__size); }
inline __device__ void free(void *__block) { __ockl_dm_dealloc((unsigned long long)__block); }
}
"#;

pub(crate) fn unit_for(source: &Source, choice: &Choice) -> Unit {
    let mut unit = Unit::new(source, choice.input(source.language));
    let is_supplied = choice.gets_supplied_headers && source.language == Language::Hip;
    let implied = if is_supplied {
        supplied::INCLUDE_IMPLIED
    } else {
        ""
    };
    let runtime = [HIP_RUNTIME, implied].concat();
    // The run-time compilers have these built in, and would fail to find them, or find another version's.
    let stand_ins: &[_] = match choice.info.provider {
        Provider::Hiprtc => &[("hip/hip_runtime.h", &*runtime), ("hip/hip_fp16.h", "")],
        Provider::Nvrtc => &[
            ("hip/hip_runtime.h", &*runtime),
            ("cuda_runtime.h", implied),
        ],
        _ => &[],
    };
    for (name, text) in stand_ins {
        unit.headers
            .entry(name.into())
            .or_insert_with(|| text.as_bytes().into());
    }
    if is_supplied {
        unit.supplied = &supplied::ALL;
        let prelude = line_marker("<anyroc>/prelude.h") + supplied::PRELUDE;
        unit.text.splice(..0, prelude.bytes());
    } else if unit.input == Input::Hip && choice.info.provider == Provider::Clang {
        unit.supplied = supplied::BFLOAT16;
    }
    if unit.input == Input::OpenCl && choice.info.provider == Provider::Comgr {
        unit.text
            .splice(..0, processor_macros(choice, source).bytes());
    }
    if unit.input == Input::OpenCl && choice.versions.is_some_and(|(version, _)| version < 5) {
        // HIP always writes 3 there, so its backend has to know.
        let marker = format!(
            "#define get_work_dim() ({{ __asm volatile(\".set {READS_RANK_FROM_PACKET}, 1\"); get_work_dim(); }})\n"
        );
        unit.text.splice(..0, marker.bytes());
    }
    if choice.info.provider == Provider::Hiprtc {
        unit.text.splice(..0, HIPRTC_ASSERT.bytes());
        if choice.info.llvm() < 18 {
            unit.options.extend(HIPRTC_HEAP_OPTIONS.map(String::from));
            unit.text.splice(..0, HIPRTC_HEAP.bytes());
        }
    }
    if let Some([option, text]) = source.shuffle_mend(&choice.target) {
        unit.options.push(option.into());
        unit.text.splice(..0, text.bytes());
    }
    if choice.info.provider != Provider::Nvrtc {
        unit.text
            .extend(names::declarations(&source.name_expressions).bytes());
    }
    unit
}

/// comgr takes its macros from a header that was precompiled for no processor, so it would tell a
/// 32-lane kernel that it has 64.
fn processor_macros(choice: &Choice, source: &Source) -> String {
    let Ok(target) = choice.target.parse::<TargetId>() else {
        return String::new();
    };
    let default = target
        .family()
        .map_or(64, |family| family.default_wave_size());
    let lanes = if source.asks_for_wave64() {
        64
    } else {
        default
    };
    let correct = |name| format!("#ifdef {name}\n#undef {name}\n#define {name} {lanes}\n#endif\n");
    let processor = format!("__{}__", target.processor().replace('-', "_"));
    let sizes = ["__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"].map(correct);
    format!(
        "{}#ifndef {processor}\n#define {processor} 1\n#endif\n",
        sizes.concat()
    )
}

/// A job with our options. The user's come after them, and so win.
pub(crate) fn job_for(choice: &Choice, input: Input, stage: Stage) -> Job {
    let mut job = Job::new(input, stage, choice.target.clone());
    let family = choice
        .target
        .parse()
        .ok()
        .and_then(|id: TargetId| id.family());
    job.defaults_to_wave32 = family.is_some_and(|family| family.default_wave_size() == 32);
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

/// The options that follow the user's, so that the user's folders are searched first.
/// `supplied` is the folder that holds the unit's supplied headers.
pub(crate) fn last_options(
    choice: &Choice,
    unit: &Unit,
    includes: &Includes,
    supplied: Option<&Path>,
) -> Vec<String> {
    let provider = choice.info.provider;
    let flag = if provider == Provider::Clang {
        "-idirafter"
    } else {
        "-I"
    };
    let search = |folder: &Path| format!("{flag}{}", folder.display());
    let mut options: Vec<_> = supplied.map(search).into_iter().collect();
    let has = |word| unit.options.iter().any(|option| option.contains(word));
    match provider {
        _ if unit.supplied.is_empty() => {}
        // The system's C++ library would mix with ours, and fail at length.
        Provider::Hiprtc => options.push("-nostdinc++".into()),
        // To clang, a `constexpr` function is also a device function. NVRTC has to be told.
        Provider::Nvrtc if !has("default-device") && !has("default-execution-space") => {
            options.push("-default-device".into());
        }
        _ => {}
    }
    match cuda_headers(choice, includes) {
        Some(CudaHeaders::In(folders)) => {
            options.extend(folders.iter().map(|folder| search(folder)))
        }
        Some(CudaHeaders::Bundled) if !has(USE_BUNDLED_HEADERS) => {
            options.push(USE_BUNDLED_HEADERS.into())
        }
        _ => {}
    }
    options
}

fn cuda_headers<'a>(choice: &'a Choice, includes: &Includes) -> Option<&'a CudaHeaders> {
    let are_needed = |name: &String| supplied::needs_cuda_headers(name);
    let needed = includes.digest.is_none() || includes.elsewhere.iter().any(are_needed);
    choice.cuda_headers.as_ref().filter(|_| needed)
}

/// What a result depends on beyond the compiler's list. NVRTC gives none, and the others do not
/// say where they looked in vain.
pub(crate) fn unlisted_reads(choice: &Choice, unit: &Unit, includes: &Includes) -> Vec<String> {
    let names = &includes.elsewhere;
    match cuda_headers(choice, includes) {
        Some(CudaHeaders::In(folders)) => {
            system_headers::reached_from(names, unit.supplied, folders)
        }
        _ if choice.info.provider == Provider::Nvrtc => Vec::new(),
        _ => system_headers::places(names, &system_headers::usual_folders()),
    }
}

/// The options that give a source its meaning with this compiler.
pub(crate) fn meaning_options(source: &Source, choice: &Choice, job: &Job) -> Vec<String> {
    if !matches!(job.input, Input::OpenCl | Input::Hip) {
        return Vec::new();
    }
    let dialect = choice.dialect(job.input);
    let of_language: &[&str] = match (dialect, source.language) {
        // Each unit of a link would otherwise define the same `inline` function.
        (Dialect::OpenCl, _) if job.stage == Stage::Bitcode => &["-Dinline=inline"],
        (Dialect::Hip, Language::Portable) => &[
            // As in OpenCL C: contract only inside an expression, read any memory as a vector,
            // leave out a `return`, and put an int in a list of floats.
            "-ffp-contract=on",
            "-fno-strict-aliasing",
            "-fno-strict-return",
            "-Wno-c++11-narrowing",
            "-fsigned-char",
        ],
        (Dialect::Cuda, Language::Portable) => &["--device-as-default-execution-space"],
        _ => &[],
    };
    let all = of_language.iter().chain(source.math.options(dialect));
    all.map(ToString::to_string).collect()
}

/// OpenCL's `printf` must be lowered before the device libraries are linked in.
pub(crate) fn printf_options(choice: &Choice, source: &Source) -> Result<[String; 2]> {
    if choice.info.llvm() >= 19 {
        return Ok(["-Xclang", "-mlink-builtin-bitcode-postopt"].map(String::from));
    }
    let message = format!(
        "{} would drop its printf calls; use comgr, or clang 19 or later",
        choice.info
    );
    Err(Error::new(ErrorKind::NoCompiler, message).context(&source.name))
}

pub(crate) fn key_for(choice: &Choice, job: &Job) -> KeyBuilder {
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
    if let Some(CudaHeaders::In(folders)) = &choice.cuda_headers {
        folders
            .iter()
            .fold(&mut key, |key, folder| key.add_path(folder));
    }
    choice
        .support
        .iter()
        .for_each(|support| support.add_identity(&mut key));
    key
}

/// The assembler wants exactly the target that the source names. `gfx900` will do for a device
/// that is `gfx900:xnack-`.
pub(crate) fn assembler_target(text: &[u8], device: &str) -> String {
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
