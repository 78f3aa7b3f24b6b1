//! Judges a compiler's reply.

use crate::diagnosis::{cause, complaints};
use crate::hosted::{Outcome, Reply};
use crate::select::Choice;
use crate::{Error, ErrorKind, Provider, Result, Stage, names};
use anyroc_code_object::CodeObject;

/// Turns a failure into an error, checks a code object's version, and lowers its names.
pub(crate) fn finish(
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
    match reply.outcome {
        Outcome::Done => Ok(reply),
        _ => Err(failure(reply.log, choice, work)),
    }
}

/// The message's first line ends with the cause, which may be far down in the log.
pub(crate) fn failure(log: String, choice: &Choice, work: &str) -> Error {
    let mut message = format!("cannot {work} for {} with {}", choice.target, choice.info);
    let mut kind = ErrorKind::Compile;
    if let Some(lack) = choice.lacks.as_ref().filter(|lack| lack.may_explain(&log)) {
        message += &format!(", which lacks {lack}");
        kind = ErrorKind::NoCompiler;
    }
    message.extend(cause(&log).map(|cause| format!(": {cause}")));
    if choice.gets_supplied_headers && is_about_host_code(&log) {
        message += match choice.info.provider {
            Provider::Nvrtc => {
                "\nnote: NVRTC compiles device code alone, so put the kernels in a file without host code"
            }
            _ => {
                "\nnote: hiprtc compiles device code alone. A file with host code needs clang, HIP's headers and a C++ library, as hipcc does; or put the kernels in a file of their own"
            }
        };
    }
    Error::new(kind, message).with_log(log)
}

fn is_about_host_code(log: &str) -> bool {
    let host_names = [
        "hipMalloc",
        "hipMemcpy",
        "hipError_t",
        "hipStream_t",
        "hipLaunchKernelGGL",
        "hipDeviceSynchronize",
        "cout",
        "cerr",
        "vector",
        "string",
        "chrono",
    ];
    complaints(log).any(|complaint| {
        let mut quoted = complaint.text.split(['\'', '"']).skip(1).step_by(2);
        quoted.any(|name| host_names.contains(&name))
    })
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
