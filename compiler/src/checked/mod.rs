//! Builds for the emulator: with source lines, and for the checker with marks too.
//!
//! A checked build stops the compiler at unoptimised LLVM IR, adds marks to that text, and has the same
//! compiler finish it. `docs/internals/checked-builds.md` describes the marks.

mod instruction;
mod mark;
mod marker;
mod module;
mod ordering;
mod origin;
mod printf;
mod sources;
mod syntax;
#[cfg(test)]
mod tests;
mod types;

use anyroc_code_object::CodeObject;

use crate::diagnosis::cause;
use crate::hosted::{Input, Job, Outcome, Reply, Stage};
use crate::select::Choice;
use crate::{Compiler, Provider, Result, Source};
use module::Module;
pub(crate) use sources::add_sources;

/// How much a build tells the emulator about its source.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Insight {
    /// Nothing.
    #[default]
    None,
    /// Its lines and their text. The machine code stays the same.
    Lines,
    /// Also its arrays, variables, accesses and barriers.
    Marks,
}

/// It is a part of the cache's key. Change it with the marks.
pub(crate) const FORMAT: &str = "marks 14";
const LINE_OPTIONS: [&str; 2] = ["-gline-tables-only", "-fdebug-compilation-dir=."];
const TEXT_OPTIONS: [&str; 5] = [
    // A missing `return` then gives an uninitialised value, and is not taken to be out of reach.
    "-fno-strict-return",
    "-emit-llvm",
    "-fno-discard-value-names",
    "-Xclang",
    "-disable-llvm-passes",
];

impl Source {
    /// Asks for a build that only the emulator needs. It is cached apart from the ordinary one.
    #[doc(hidden)]
    pub fn with_insight(mut self, insight: Insight) -> Self {
        self.insight = insight;
        self
    }

    /// They follow the user's options, so that `-g0` does not undo them.
    pub(crate) fn line_options(&self, input: Input) -> Vec<String> {
        let options: &[_] = match input {
            _ if self.insight == Insight::None => &[],
            Input::OpenCl | Input::Hip => &LINE_OPTIONS,
            // Assembly that a compiler wrote may have lines of its own, which would clash.
            Input::Assembly if !String::from_utf8_lossy(&self.text).contains(".file") => &["-g"],
            _ => &[],
        };
        options.iter().map(ToString::to_string).collect()
    }
}

impl Compiler {
    /// Runs a job with the marks that its source asks for. If that fails, the job runs as it is, which
    /// also gives the ordinary message for a mistake in the source.
    pub(crate) fn run_marked(&self, source: &Source, choice: &Choice, job: &Job) -> Result<Reply> {
        let takes_marks = matches!(job.input, Input::OpenCl | Input::Hip);
        if source.insight != Insight::Marks || !takes_marks || job.stage != Stage::Binary {
            return self.run(choice, job);
        }
        let reason = match self.try_marks(source, choice, job)? {
            Ok(reply) => return Ok(reply),
            Err(reason) => reason,
        };
        let mut reply = self.run(choice, job)?;
        if reply.outcome == Outcome::Done {
            reply.log += &format!(
                "\n{}: warning: the checker sees only this source's machine code, since {} could not build it with marks: {reason}",
                source.name, choice.info
            );
        }
        Ok(reply)
    }

    fn try_marks(
        &self,
        source: &Source,
        choice: &Choice,
        job: &Job,
    ) -> Result<Result<Reply, String>> {
        let reason = |reply: &Reply| cause(&reply.log).unwrap_or("it gave no reason").to_owned();
        let mut first = job.clone();
        first.stage = Stage::Assembly;
        first.options.extend(TEXT_OPTIONS.map(String::from));
        if job.calls_printf {
            first.inputs[0].extend(printf::KEEP_ALLOCATOR.bytes());
        }
        let unmarked = self.run(choice, &first)?;
        if unmarked.outcome != Outcome::Done {
            return Ok(Err(reason(&unmarked)));
        }
        let mut text = String::from_utf8_lossy(&unmarked.bytes);
        let prints = job.calls_printf && printf::is_called(&text);
        if prints {
            text = printf::ready_for_lowering(&text, choice.info.llvm()).into();
        }
        let module = Module::read(&text, source);
        if module.has_typed_pointers() {
            return Ok(Err("its LLVM is older than version 15".into()));
        }
        let mut second = job.clone();
        (second.input, second.inputs) = (Input::LlvmIr, vec![module.marked().into()]);
        // The mark of a new variable can move, and must not reach the place of another that is alive.
        (second.options).extend(["-mllvm", "-no-stack-coloring"].map(String::from));
        // As in the ordinary build, which would otherwise be the only one to drop unused functions.
        if job.input == Input::Hip
            && (choice.info.provider == Provider::Clang || choice.info.llvm() < 18)
        {
            (second.options).extend(["-mllvm", "-amdgpu-internalize-symbols"].map(String::from));
        }
        let marked = self.run(choice, &second)?;
        Ok(match CodeObject::parse(&marked.bytes[..]) {
            Err(_) => Err(reason(&marked)),
            Ok(object) if prints && object.printf_formats().is_empty() => {
                Err("it dropped the printf calls".into())
            }
            Ok(_) => Ok(Reply {
                bytes: marked.bytes,
                ..unmarked
            }),
        })
    }
}
