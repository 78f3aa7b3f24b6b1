//! Makes a portable source mean to every compiler what it means as OpenCL C.
//!
//! Most of that is the work of `anyroc.h`. What no header can do is done here, on the source's tokens
//! after its macros have been expanded: C++ compilers always get a translation, and OpenCL compilers
//! get one only for the few things that they too would get wrong. Line numbers stay the user's.

mod code;
mod expressions;
mod opencl;
mod output;
mod preprocess;
mod questions;
mod scratch;
mod spaces;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::path::PathBuf;

use crate::includes::Includes;
use crate::preprocessor::{Files, Kind, Mistake, Passed, Place, Token, quoted};
use crate::source::PORTABLE_HEADER_NAME;
use crate::unit::Unit;
use crate::{Insight, Language, Math, Source, options};
use code::Code;
use preprocess::Preprocessed;
use questions::Answers;

/// Starts the symbol of a kernel whose own name a C++ compiler has taken, such as `exp` or `norm`.
#[doc(hidden)]
pub const KERNEL_PREFIX: &str = "anyroc_kernel_";
const QUALIFIERS: &str = include_str!("../../include/anyroc/qualifiers.h");

/// The language of the compiler that gets the text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dialect {
    OpenCl,
    Hip,
    Cuda,
}

/// What a compiler is given.
pub(crate) struct Text {
    pub(crate) bytes: Vec<u8>,
    /// What stands for a pragma that this compiler does not take.
    pub(crate) options: &'static [&'static str],
}

pub(crate) struct Translator<'a> {
    source: &'a Source,
    unit: &'a Unit,
    files: Files<'a>,
    /// The headers that the source may read, unless a macro hides their names.
    headers: Option<&'a [PathBuf]>,
    dialect: Dialect,
    answers: Answers,
    /// Whether each token keeps its column too, at the price of lines that messages quote in pieces.
    pub(crate) keeps_columns: bool,
}

impl<'a> Translator<'a> {
    pub(crate) fn new(
        source: &'a Source,
        unit: &'a Unit,
        includes: &'a Includes,
        dialect: Dialect,
    ) -> Self {
        Self {
            source,
            unit,
            files: Files::new(source, &includes.folders),
            headers: includes.digest.map(|_| &includes.files[..]),
            dialect,
            answers: Answers::default(),
            keeps_columns: source.language == Language::Portable && source.insight != Insight::None,
        }
    }

    /// The unit's text, translated if the source needs that.
    pub(crate) fn text(&self) -> Text {
        let mut text = Text {
            bytes: self.unit.text.clone(),
            options: &[],
        };
        match self.source.language {
            Language::Portable
                if self.dialect != Dialect::OpenCl || self.any_file(opencl::needs_translation) =>
            {
                let mut preprocessed = self.preprocess(QUALIFIERS);
                let forbids_contraction = preprocessed.passed.iter().any(|(.., line)| {
                    matches!(line, Passed::Directive(line) if line.ends_with("FP_CONTRACT OFF"))
                });
                if forbids_contraction
                    && self.source.math != Math::Strict
                    && self.dialect != Dialect::OpenCl
                {
                    text.options = Math::Strict.options(self.dialect);
                }
                let mut code = Code::new(std::mem::take(&mut preprocessed.tokens));
                if let Err(mistake) = translate(&mut code, self.dialect) {
                    preprocessed.refuse(mistake);
                }
                text.bytes
                    .truncate(self.unit.text.len() - self.unit.users_length);
                text.bytes.extend(
                    output::write(&code, &preprocessed, self.dialect, self.keeps_columns).bytes(),
                );
            }
            Language::Hip if self.any_file(|text| text.contains(PORTABLE_HEADER_NAME)) => {
                text.bytes
                    .extend(self.local_variable_refusal().unwrap_or_default().bytes());
            }
            _ => {}
        }
        text
    }

    /// Whether a failed compile's log corrects an assumption, so that [`text`](Self::text) has changed.
    pub(crate) fn learns_from(&mut self, log: &str) -> bool {
        self.answers.learn(log)
    }

    /// What to write instead of the portable code that a compiler refused, as a last line for its log.
    pub(crate) fn advice(&self, log: &str) -> Option<String> {
        let advice =
            vocabulary::advice_for(log).filter(|_| self.source.language == Language::Portable);
        advice.map(|advice| format!("\nnote: in a portable source, {advice}"))
    }

    fn users_text(&self) -> String {
        String::from_utf8_lossy(&self.unit.text[self.unit.text.len() - self.unit.users_length..])
            .into_owned()
    }

    fn any_file(&self, test: impl Fn(&str) -> bool) -> bool {
        let on_disk = |path: &PathBuf| {
            self.files
                .read(&Place::Disk(path.clone()))
                .is_ok_and(|text| test(&text))
        };
        test(&String::from_utf8_lossy(&self.source.text))
            || self.source.defines.iter().any(|(_, value)| test(value))
            || self
                .source
                .headers
                .values()
                .any(|text| test(&String::from_utf8_lossy(text)))
            || self
                .headers
                .is_none_or(|headers| headers.iter().any(on_disk))
    }

    fn preprocess(&self, qualifiers: &str) -> Preprocessed {
        let mut text = format!("{qualifiers}\n#define ANYROC_H\n");
        text += match self.dialect {
            Dialect::OpenCl => "#define ANYROC_OPENCL 1\n",
            Dialect::Hip => "#define ANYROC_HIP 1\n",
            Dialect::Cuda => "#define ANYROC_CUDA 1\n",
        };
        for (name, value) in options::defines(&self.unit.options) {
            text += &value.map_or(format!("#undef {name}\n"), |value| {
                format!("#define {name} {value}\n")
            });
        }
        Preprocessed::new(&(text + &self.users_text()), &self.files, &self.answers)
    }

    /// A C++ source is not translated, so there `LOCAL` would leave a variable in private memory.
    fn local_variable_refusal(&self) -> Option<String> {
        let mut code = Code::new(self.preprocess("#define LOCAL __local").tokens);
        spaces::translate(&mut code, &[]).ok()?;
        let is_shared = |edit: &code::Edit| {
            edit.before.contains("__shared__")
                || edit.instead.iter().any(|text| text.contains("__shared__"))
        };
        let at = &code.tokens[code.edits.iter().position(is_shared)?];
        Some(format!(
            "#line {} {}\n#error \"in HIP C++, LOCAL is only for pointers; declare a variable in group memory with SHARED\"\n",
            at.line,
            quoted(&at.file)
        ))
    }
}

fn translate(code: &mut Code, dialect: Dialect) -> Result<(), Mistake> {
    let functions = code.functions();
    for index in 0..code.len() {
        // In OpenCL C `long long` is reserved, and most compilers give it 128 bits.
        let token = &code.tokens[index];
        if token.is_native && dialect != Dialect::OpenCl {
        } else if let Some(literal) = as_long(token) {
            code.replace(index, literal);
        } else if token.is("long") && code.previous(index) == "long" {
            code.replace(index, "");
        }
    }
    if dialect == Dialect::OpenCl {
        opencl::translate(code, &functions);
        return Ok(());
    }
    expressions::translate(code, &functions, dialect)?;
    spaces::translate(code, &functions)
}

/// A `long long` constant as a `long` one.
fn as_long(token: &Token) -> Option<String> {
    let has_suffix =
        token.kind == Kind::Number && (token.text.contains("ll") || token.text.contains("LL"));
    has_suffix.then(|| token.text.replace("ll", "l").replace("LL", "L"))
}
