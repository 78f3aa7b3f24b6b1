//! Splits C text into preprocessing tokens.

use std::rc::Rc;

/// The text of a token that stands for whatever the compiler makes of a macro.
pub(crate) const UNKNOWN: &str = "<unknown>";
/// The text of a token at the edge of a branch that only the compiler can decide on.
pub(crate) const BRANCH: &str = "<branch>";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Word,
    Number,
    /// A string or a character.
    Quoted,
    Punctuation,
    /// [`UNKNOWN`] or [`BRANCH`].
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub(crate) text: Rc<str>,
    pub(crate) kind: Kind,
    pub(crate) file: Rc<str>,
    pub(crate) line: usize,
    /// Where it starts in its line. What a macro produced has no such place.
    pub(crate) column: Option<usize>,
    /// The column of the macro that produced it.
    pub(crate) macro_column: Option<usize>,
    pub(crate) follows_space: bool,
    /// Whether it is in an `#if` that asks which compiler reads it. Such code may be C++.
    pub(crate) is_native: bool,
    /// Whether it names a macro that was being expanded when it was met, and so never expands.
    pub(crate) is_spent: bool,
}

impl Token {
    pub(crate) fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    /// Another token in the same place.
    pub(crate) fn with_text(&self, kind: Kind, text: impl Into<Rc<str>>) -> Self {
        Self {
            text: text.into(),
            kind,
            is_spent: false,
            ..self.clone()
        }
    }

    pub(crate) fn unknown(&self) -> Self {
        self.with_text(Kind::Unknown, UNKNOWN)
    }
}

/// Those of more than one character, longest first.
const PUNCTUATION: [&str; 28] = [
    "%:%:", "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", "::", "%:", "<%", "%>",
];

/// Reads a text one logical line at a time.
pub(super) struct Lexer {
    /// Without its line continuations.
    text: String,
    /// Where each line of the original starts in `text`.
    line_starts: Vec<usize>,
    position: usize,
    pub(super) file: Rc<str>,
    /// What `#line` has added to the numbers of lines, with wrapping.
    pub(super) shift: usize,
}

impl Lexer {
    pub(super) fn new(original: &str, file: Rc<str>) -> Self {
        let (mut text, mut line_starts) = (String::with_capacity(original.len()), Vec::new());
        for line in original.split_inclusive('\n') {
            line_starts.push(text.len());
            text += line.trim_ascii_end().strip_suffix('\\').unwrap_or(line);
        }
        Self {
            text,
            line_starts,
            position: 0,
            file,
            shift: 0,
        }
    }

    /// The next line that is not blank: a whole directive, or the tokens of code that are wanted.
    /// The others cost no memory.
    pub(super) fn line(&mut self, mut wants: impl FnMut(&str) -> bool) -> Option<Line> {
        let (mut tokens, mut is_directive, mut follows_space) =
            (Vec::new(), None, self.position > 0);
        while let Some(first) = self.text[self.position..].chars().next() {
            let (start, rest) = (self.position, &self.text[self.position..]);
            if first == '\n' && is_directive.is_some() {
                break;
            }
            if let Some(length) = space_at(rest, first) {
                (self.position, follows_space) = (start + length, true);
                continue;
            }
            let (kind, length) = token_at(rest, first);
            let spelling = match &rest.as_bytes()[..length] {
                b"%:" => "#",
                b"%:%:" => "##",
                b"<%" => "{",
                b"%>" => "}",
                _ => &rest[..length],
            };
            if *is_directive.get_or_insert_with(|| spelling == "#") || wants(spelling) {
                let line = self.line_starts.partition_point(|&line| line <= start);
                tokens.push(Token {
                    text: spelling.into(),
                    kind,
                    file: self.file.clone(),
                    line: line.wrapping_add(self.shift),
                    column: Some(start - self.line_starts[line - 1]),
                    macro_column: None,
                    follows_space,
                    is_native: false,
                    is_spent: false,
                });
            }
            (self.position, follows_space) = (start + length, false);
        }
        is_directive.map(|is_directive| Line {
            tokens,
            is_directive,
        })
    }

    /// Whether the next line is the directive with these tokens.
    pub(super) fn is_next(&mut self, directive: &[&str]) -> bool {
        let start = self.position;
        let line = self.line(|_| false);
        self.position = start;
        line.is_some_and(|line| {
            line.tokens
                .iter()
                .map(|token| &*token.text)
                .eq(directive.iter().copied())
        })
    }
}

pub(super) struct Line {
    pub(super) tokens: Vec<Token>,
    pub(super) is_directive: bool,
}

/// All the tokens of a text, with no regard to its directives.
pub(crate) fn tokens(text: &str, file: &Rc<str>) -> impl Iterator<Item = Token> + use<> {
    let mut lexer = Lexer::new(text, file.clone());
    std::iter::from_fn(move || lexer.line(|_| true)).flat_map(|line| line.tokens)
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

pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// A comment that never ends is left for the compiler to complain of.
fn space_at(rest: &str, first: char) -> Option<usize> {
    if first != '/' {
        first.is_whitespace().then(|| first.len_utf8())
    } else if rest.starts_with("//") {
        Some(rest.find('\n').unwrap_or(rest.len()))
    } else {
        rest.strip_prefix("/*")?.find("*/").map(|end| end + 4)
    }
}

/// The length of C++'s `"x(...)x"`, which follows an `R`.
fn raw_string_at(rest: &str) -> Option<usize> {
    let inside = rest.strip_prefix('"')?;
    let is_delimiter = |byte: &u8| byte.is_ascii_graphic() && !b"()\"\\".contains(byte);
    let (delimiter, text) =
        inside.split_at(inside.bytes().take(16).take_while(is_delimiter).count());
    let end = text.strip_prefix('(')?.find(&format!("){delimiter}\""));
    Some(end.map_or(rest.len(), |end| end + 2 * delimiter.len() + 4))
}

fn token_at(rest: &str, first: char) -> (Kind, usize) {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let second = rest.as_bytes().get(1).copied().unwrap_or_default();
    if first.is_ascii_digit() || first == '.' && second.is_ascii_digit() {
        let mut previous = ' ';
        let end = rest.char_indices().find(|&(index, c)| {
            let is_sign = matches!((previous, c), ('e' | 'E' | 'p' | 'P', '+' | '-'));
            // As in C++'s 1'000.
            let is_separator = c == '\'' && rest[index + 1..].starts_with(is_in_word);
            previous = c;
            !(is_in_word(c) || c == '.' || is_sign || is_separator)
        });
        (Kind::Number, end.map_or(rest.len(), |(index, _)| index))
    } else if is_in_word(first) {
        let end = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
        let is_raw = matches!(
            &rest.as_bytes()[..end],
            b"R" | b"LR" | b"uR" | b"UR" | b"u8R"
        );
        match is_raw.then(|| raw_string_at(&rest[end..])).flatten() {
            Some(length) => (Kind::Quoted, end + length),
            None => (Kind::Word, end),
        }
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
    } else if !second.is_ascii_punctuation() || matches!(first, '(' | ')' | '[' | ']' | ',' | ';') {
        (Kind::Punctuation, first.len_utf8())
    } else if rest.starts_with("/*") {
        (Kind::Punctuation, rest.len())
    } else {
        let long = PUNCTUATION.iter().find(|mark| rest.starts_with(**mark));
        let length = long.map_or(first.len_utf8(), |mark| mark.len());
        (Kind::Punctuation, length)
    }
}
