//! Splits C text into preprocessing tokens.

use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Word,
    Number,
    /// A string or a character.
    Quoted,
    Punctuation,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub(super) text: Rc<str>,
    pub(super) kind: Kind,
    pub(super) file: Rc<str>,
    pub(super) line: usize,
    /// Where it starts in its line. What a macro produced has no such place.
    pub(super) column: Option<usize>,
    pub(super) follows_space: bool,
    /// Whether it is in an `#if` that asks which compiler reads it. Such code may be C++.
    pub(super) is_native: bool,
    /// Whether it names a macro that was being expanded when it was met, and so never expands.
    pub(super) is_spent: bool,
}

impl Token {
    pub(super) fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    /// Another token in the same place.
    pub(super) fn with_text(&self, kind: Kind, text: impl Into<Rc<str>>) -> Self {
        Self {
            text: text.into(),
            kind,
            is_spent: false,
            ..self.clone()
        }
    }
}

/// Those of more than one character, longest first.
const PUNCTUATION: [&str; 28] = [
    "%:%:", "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", "::", "%:", "<%", "%>",
];

/// The tokens of each logical line that has any.
pub(super) fn lines(text: &str, file: &Rc<str>) -> Vec<Vec<Token>> {
    let (text, line_starts) = without_continuations(text);
    let (mut lines, mut tokens) = (Vec::new(), Vec::new());
    let (mut position, mut follows_space) = (0, false);
    while let Some(first) = text[position..].chars().next() {
        let rest = &text[position..];
        if let Some(length) = space_at(rest, first) {
            if first == '\n' && !tokens.is_empty() {
                lines.push(std::mem::take(&mut tokens));
            }
            (position, follows_space) = (position + length, true);
            continue;
        }
        let (kind, length) = token_at(rest, first);
        let line = line_starts.partition_point(|&start| start <= position);
        let spelling = match &rest[..length] {
            "%:" => "#",
            "%:%:" => "##",
            "<%" => "{",
            "%>" => "}",
            other => other,
        };
        tokens.push(Token {
            text: spelling.into(),
            kind,
            file: file.clone(),
            line,
            column: Some(position - line_starts[line - 1]),
            follows_space,
            is_native: false,
            is_spent: false,
        });
        (position, follows_space) = (position + length, false);
    }
    lines.extend((!tokens.is_empty()).then_some(tokens));
    lines
}

/// The kind of token that `text` is, unless it is none or several.
pub(super) fn kind_of(text: &str) -> Option<Kind> {
    let (kind, length) = token_at(text, text.chars().next()?);
    (length == text.len()).then_some(kind)
}

/// The tokens as text, with one space wherever they had any.
pub(super) fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text += &token.text;
    }
    text
}

/// Also gives where each line of the original starts in the result.
fn without_continuations(text: &str) -> (String, Vec<usize>) {
    let (mut joined, mut starts) = (String::with_capacity(text.len()), Vec::new());
    for line in text.split_inclusive('\n') {
        starts.push(joined.len());
        joined += line.trim_ascii_end().strip_suffix('\\').unwrap_or(line);
    }
    (joined, starts)
}

/// A comment that never ends is left for the compiler to complain of.
fn space_at(rest: &str, first: char) -> Option<usize> {
    if rest.starts_with("//") {
        Some(rest.find('\n').unwrap_or(rest.len()))
    } else if let Some(comment) = rest.strip_prefix("/*") {
        comment.find("*/").map(|end| end + 4)
    } else {
        first.is_whitespace().then(|| first.len_utf8())
    }
}

fn token_at(rest: &str, first: char) -> (Kind, usize) {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let digits = rest.strip_prefix('.').unwrap_or(rest);
    if digits.starts_with(|c: char| c.is_ascii_digit()) {
        let mut previous = ' ';
        let end = rest.find(|c: char| {
            let is_sign = "+-".contains(c) && "eEpP".contains(previous);
            previous = c;
            !(is_in_word(c) || c == '.' || is_sign)
        });
        (Kind::Number, end.unwrap_or(rest.len()))
    } else if is_in_word(first) {
        let end = rest.find(|c| !is_in_word(c));
        (Kind::Word, end.unwrap_or(rest.len()))
    } else if first == '"' || first == '\'' {
        let mut is_escaped = false;
        let end = rest[1..].find(|c: char| {
            let ends = c == '\n' || c == first && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            ends
        });
        match end.filter(|&end| rest[1 + end..].starts_with(first)) {
            Some(end) => (Kind::Quoted, end + 2),
            None => (Kind::Punctuation, 1),
        }
    } else if rest.starts_with("/*") {
        (Kind::Punctuation, rest.len())
    } else {
        let long = PUNCTUATION.iter().find(|mark| rest.starts_with(**mark));
        let length = long.map_or(first.len_utf8(), |mark| mark.len());
        (Kind::Punctuation, length)
    }
}
