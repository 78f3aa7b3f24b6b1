//! Splits C into tokens, and drops what is between braces.

use std::rc::Rc;

pub(super) type Token = Rc<str>;

/// Stands for a block in braces.
pub(super) const BLOCK: &str = "{}";
/// Stands for a macro whose definition depends on the compiler.
pub(super) const UNKNOWN: &str = "<unknown>";
/// Marks the edge of a branch that only the compiler can decide on.
pub(super) const BRANCH: &str = "<branch>";

fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub(super) fn is_identifier(token: &str) -> bool {
    token.starts_with(|first: char| is_word_letter(first) && !first.is_ascii_digit())
}

/// The tokens of one logical line, which has no comments.
pub(super) fn split(mut line: &str) -> impl Iterator<Item = &str> {
    const LONG: [&str; 11] = [
        "...", "##", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "::",
    ];
    std::iter::from_fn(move || {
        line = line.trim_start();
        let first = line.chars().next()?;
        let len = match first {
            '"' | '\'' => {
                let mut is_escaped = false;
                let closes = |letter| {
                    let closes = letter == first && !is_escaped;
                    is_escaped = letter == '\\' && !is_escaped;
                    closes
                };
                line[1..].find(closes).map_or(line.len(), |end| end + 2)
            }
            _ if is_word_letter(first) => line
                .find(|letter| !is_word_letter(letter))
                .unwrap_or(line.len()),
            _ => LONG
                .iter()
                .find(|long| line.starts_with(**long))
                .map_or(first.len_utf8(), |long| long.len()),
        };
        let token;
        (token, line) = line.split_at(len);
        Some(token)
    })
}

/// Collects the tokens outside braces. Dropping bodies before macros are expanded keeps the work small.
#[derive(Default)]
pub(super) struct TopLevel {
    pub tokens: Vec<Token>,
    pub depth: usize,
}

impl TopLevel {
    pub fn push(&mut self, token: &str) {
        match (token, self.depth) {
            // The declarations inside `extern "C" { ... }` are at the top level.
            ("{", 0)
                if self
                    .tokens
                    .last()
                    .is_some_and(|last| last.starts_with("\"C")) =>
            {
                self.tokens.push(";".into());
            }
            ("{", _) => self.depth += 1,
            ("}", 0 | 1) => {
                self.depth = 0;
                self.tokens.push(BLOCK.into());
            }
            ("}", _) => self.depth -= 1,
            (_, 0) => self.tokens.push(token.into()),
            _ => {}
        }
    }
}
