//! Judges a compiler's reply.

use crate::hosted::{Outcome, Reply};
use crate::select::Choice;
use crate::{Error, ErrorKind, Result, Stage, names};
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
