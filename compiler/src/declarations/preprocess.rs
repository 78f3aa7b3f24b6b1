//! Preprocesses a source without asking a compiler, so that whatever depends on one stays unknown.

use std::collections::BTreeSet;
use std::env;
use std::sync::LazyLock;

use crate::includes::{self, FILE_FLAGS, OPAQUE_FLAGS, OPTION_VARIABLES};
use crate::preprocessor::{
    self, Answer, Files, Kind, Mistake, Preprocessor, Reader, Token, condition,
};
use crate::{PORTABLE_HEADER, Source, options};

/// The source's tokens outside braces, with macros expanded. `None` if they cannot be known.
pub(super) fn top_level_tokens(source: &Source) -> Option<Vec<Token>> {
    let is_opaque = |option: &String| {
        FILE_FLAGS
            .iter()
            .chain(OPAQUE_FLAGS)
            .any(|flag| option.starts_with(flag))
    };
    let adds_macros = |text: String| {
        ["-D", "-U", "-I", "-i"]
            .iter()
            .any(|flag| text.contains(flag))
    };
    if source.options.iter().any(is_opaque)
        || OPTION_VARIABLES
            .iter()
            .filter_map(|name| env::var(name).ok())
            .any(adds_macros)
    {
        return None;
    }
    let folders = includes::folders(&source.include_dirs, &source.options);
    let files = Files::new(source, &folders);
    let mut preprocessor = Preprocessor::new(&files, Doubter::default());
    // These count what is not read here.
    let mut doubted = vec!["__COUNTER__", "__LINE__", "__FILE__"];
    let in_options = options::defines(&source.options);
    let mut defines = Vec::new();
    for &(name, value) in &in_options {
        match value {
            Some(value) => defines.push((name, value)),
            None => doubted.push(name),
        }
    }
    for (name, value) in &source.defines {
        // Which definition wins differs between compilers.
        let is_contested =
            |(other, _): &(&str, _)| other.split('(').next() == name.split('(').next();
        doubted.extend(in_options.iter().any(is_contested).then_some(name.as_str()));
        defines.push((name, value));
    }
    for (name, value) in defines {
        preprocessor.run(&format!("#define {name} {value}")).ok()?;
    }
    for name in doubted {
        preprocessor.doubt(&preprocessor::tokens(name, &"".into()).next()?);
    }
    preprocessor
        .run(&String::from_utf8_lossy(&source.text))
        .ok()?;
    Some(preprocessor.tokens)
}

#[derive(Default)]
struct Doubter {
    /// A header of the user's was not found, so any name may be a macro.
    has_missed_a_header: bool,
}

impl Reader for Doubter {
    const TRANSLATES: bool = false;
    const MAX_TOKENS: usize = 1_000_000;
    const MAX_INCLUDES: usize = 20_000;

    fn ask(&mut self, question: &str) -> Answer {
        match self.has_missed_a_header || may_be_predefined(question) {
            true => Answer::Unknown,
            false => Answer::Undefined,
        }
    }

    fn decide(&self, _: &Token, mut expression: Vec<Token>) -> Result<Option<bool>, Mistake> {
        // Compilers differ in the width of unsigned numbers and in the sign of characters, and the
        // sign of a `?:` can come from an unknown side that is not taken.
        for token in &mut expression {
            let is_unsigned = token.kind == Kind::Number && token.text.contains(['u', 'U']);
            if is_unsigned || token.kind == Kind::Quoted || token.is("?") {
                *token = token.unknown();
            }
        }
        Ok(condition::holds(&expression))
    }

    fn misses_header(&mut self, name: &str, is_quoted: bool) {
        self.has_missed_a_header |=
            is_quoted && !name.starts_with("hip/") && !name.starts_with("cuda");
    }
}

/// Whether a compiler, one of its headers or `anyroc.h` may define this name.
fn may_be_predefined(name: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "_", "cl_", "cles_", "CL_", "CLK_", "CLANG_", "LLVM_", "POCL_", "ANYROC_", "HIP", "ROCM_",
        "CUDA", "NV_", "FP_", "FLT_", "DBL_", "HALF_", "M_", "HUGE_",
    ];
    const NAMES: &[&str] = &[
        "true", "defined", "linux", "unix", "NULL", "NDEBUG", "MAXFLOAT", "CHAR_BIT", "assert",
    ];
    static IN_HEADER: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
        let definitions = PORTABLE_HEADER.split("#define ").skip(1);
        definitions
            .filter_map(|rest| rest.split([' ', '(', '\r', '\n']).next())
            .collect()
    });
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.ends_with("_MAX")
        || name.ends_with("_MIN")
        || NAMES.contains(&name)
        || IN_HEADER.contains(name)
}
