//! A C preprocessor that holds no list of any compiler's own macros.
//!
//! Its [`Reader`] says what to make of a name that the source does not define. The translator of
//! portable sources asks the compiler, and so gets the exact code. The reader of declarations leaves
//! the matter open: then every branch is read, and whatever macro such a branch defines is uncertain.

mod blocks;
pub(crate) mod condition;
mod driver;
mod files;
mod macros;
mod token;

use std::rc::Rc;

pub(crate) use driver::{Passed, Preprocessor};
pub(crate) use files::{Files, Place};
pub(crate) use token::{BRANCH, Kind, Token, UNKNOWN, quoted, tokens};

pub(crate) struct Mistake {
    pub(crate) at: Token,
    pub(crate) message: String,
}

impl Mistake {
    pub(crate) fn at(token: &Token, message: impl Into<String>) -> Self {
        Self {
            at: token.clone(),
            message: message.into(),
        }
    }
}

/// What the compiler has for a macro, or for a test such as `__has_builtin(x)`.
pub(crate) enum Answer {
    Defined(String),
    Undefined,
    Unknown,
}

/// What a source is preprocessed for.
pub(crate) trait Reader {
    /// Whether the result is compiled. If not, what is between braces is dropped unexpanded.
    const TRANSLATES: bool;
    /// How many tokens macros may produce, so that one that doubles at each level ends quickly.
    const MAX_TOKENS: usize;
    const MAX_INCLUDES: usize;

    /// Asked about each name or test in a condition that the source does not define.
    fn ask(&mut self, question: &str) -> Answer;

    /// Whether the expression of an `#if` holds, or `None` if only the compiler knows.
    fn decide(&self, word: &Token, expression: Vec<Token>) -> Result<Option<bool>, Mistake>;

    /// The source includes a header that is not read here.
    fn misses_header(&mut self, name: &str, is_quoted: bool);

    fn undefines(&mut self, _name: &Rc<str>) {}
}
