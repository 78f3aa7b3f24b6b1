//! Asks the compiler about its own macros, such as `__CUDA_ARCH__` or `cl_khr_fp64`.
//!
//! Our preprocessor assumes that a name it does not know is undefined, and leaves a check in its output.
//! If the compiler does define the name, the check fails the compile with the macro's value in the log,
//! and the source is translated again. So no list of any compiler's macros has to be kept.

use std::collections::BTreeMap;

const START: &str = "anyroc-macro<<";
const END: &str = ">>anyroc-macro";

/// The text of each macro, and 1 for each test such as `__has_builtin(x)`, that the compiler has shown.
#[derive(Default)]
pub(super) struct Answers(pub(super) BTreeMap<String, String>);

impl Answers {
    /// Takes the answers from a compiler's log, and says whether any was new.
    pub(super) fn learn(&mut self, log: &str) -> bool {
        let known = self.0.len();
        for rest in log.split(START).skip(1) {
            if let Some((answer, _)) = rest.split_once(END)
                && let Some((question, value)) = answer.split_once('=')
            {
                self.0.insert(question.into(), value.into());
            }
        }
        self.0.len() > known
    }
}

/// Lines that fail to compile if `question`, a macro's name or a test, is not what we assumed.
pub(super) fn check(question: &str, assert: &str) -> String {
    let (condition, value) = match question.split_once('(') {
        Some((test, _)) => (format!("#ifdef {test}\n#if {question}"), "1"),
        None => (format!("#if 1\n#ifdef {question}"), question),
    };
    // The log also quotes this line, in which the marker must therefore be split.
    let (start, rest) = START.split_at(6);
    let question = crate::preprocessor::quoted(question);
    format!(
        "{condition}\n{assert}(0, \"{start}\" \"{rest}\" {question} \"=\" ANYROC_TEXT({value}) \"{END}\");\n\
         #define ANYROC_MISTAKEN\n#endif\n#endif\n"
    )
}

/// Opens code that is compiled only if the checks so far hold. An `#error` in it could hide their answers.
pub(super) const IF_RIGHT: &str = "#ifndef ANYROC_MISTAKEN\n";

/// What every [`check`] needs before it.
pub(super) const PRELUDE: &str =
    "#define ANYROC_QUOTE(...) #__VA_ARGS__\n#define ANYROC_TEXT(x) ANYROC_QUOTE(x)\n";
