//! Writes translated code as text, with each token on the user's own line.

use std::rc::Rc;

use super::code::Code;
use super::preprocess::Preprocessed;
use super::{Dialect, questions};
use crate::preprocessor::{Passed, Token, quoted};

/// Inside these namespaces, the header's names hide the vendor's, and the user's hide both.
const OPEN: &str = "namespace anyroc { namespace source {\n\
    #ifdef __clang__\n#pragma clang force_cuda_host_device begin\n#endif\n";
const CLOSE: &str = "#ifdef __clang__\n#pragma clang force_cuda_host_device end\n#endif\n}}\n";
/// A gap of more lines than this takes a `#line`.
const MOST_BLANK_LINES: usize = 8;
/// Each token can take a line of its own, so the text would grow with the square of a line's length.
const LAST_KEPT_COLUMN: usize = 400;

#[derive(Default)]
struct Writer {
    text: String,
    /// The file and line that the compiler takes the end of the text for.
    place: Option<(Rc<str>, usize)>,
    line_start: usize,
    /// Whether the last token was written as the user wrote it, so that the next may touch it.
    may_join: bool,
    /// Whether a line is begun anew where edits have pushed a token past its column.
    keeps_columns: bool,
}

impl Writer {
    fn own_lines(&mut self, lines: &str) {
        self.text += "\n";
        self.text += lines;
        self.place = None;
    }

    fn go_to(&mut self, token: &Token) {
        let known = self.place.as_ref().filter(|(file, _)| *file == token.file);
        match known.and_then(|(_, line)| token.line.checked_sub(*line)) {
            Some(0) => return,
            Some(gap @ ..=MOST_BLANK_LINES) => self.text += &"\n".repeat(gap),
            _ => {
                let name = quoted(&token.file.replace(char::is_control, "?"));
                self.text += &format!("\n#line {} {name}\n", token.line.max(1));
            }
        }
        (self.place, self.line_start) = (Some((token.file.clone(), token.line)), self.text.len());
    }

    fn directive(&mut self, at: &Token, line: &str) {
        self.place = None;
        self.go_to(at);
        self.text += &format!("#{line}");
        self.place = None;
    }

    fn token(&mut self, token: &Token, text: &str) {
        self.go_to(token);
        let column = self.text.len() - self.line_start;
        let is_plain = token.column.is_some() && *token.text == *text;
        let touches = self.may_join && is_plain && !token.follows_space;
        let gap = (token.column.unwrap_or(0).saturating_sub(column)).max(usize::from(column > 0));
        let mut spaces = if touches { 0 } else { gap };
        if let Some(own @ ..=LAST_KEPT_COLUMN) = token.column.or(token.macro_column)
            && self.keeps_columns
            && !text.is_empty()
        {
            if column + spaces > own {
                self.place = None;
                self.go_to(token);
            }
            spaces = own - (self.text.len() - self.line_start);
        }
        self.text.extend(std::iter::repeat_n(' ', spaces));
        self.text += text;
        self.may_join = is_plain;
        // A raw string can span lines.
        self.place.take_if(|_| token.text.contains('\n'));
    }
}

pub(super) fn write(
    code: &Code,
    rest: &Preprocessed,
    dialect: Dialect,
    keeps_columns: bool,
) -> String {
    let (open, close, assert) = match dialect {
        Dialect::OpenCl => ("", "", "_Static_assert"),
        Dialect::Hip | Dialect::Cuda => (OPEN, CLOSE, "static_assert"),
    };
    let checks = |headers: usize| {
        let due = rest
            .questions
            .iter()
            .filter(|(_, after)| **after == headers);
        due.map(|(question, _)| questions::check(question, assert))
            .collect::<String>()
    };
    let (mut writer, mut headers) = (Writer::default(), 0);
    writer.keeps_columns = keeps_columns;
    writer.own_lines(&[questions::PRELUDE, &checks(0), questions::IF_RIGHT, open].concat());
    let mut passed = rest.passed.iter().peekable();
    for index in 0..=code.len() {
        let is_due = |line: &&(usize, Token, Passed)| line.0.min(code.len()) <= index;
        while let Some((_, at, line)) = passed.next_if(is_due) {
            match line {
                Passed::Directive(line)
                    if dialect != Dialect::OpenCl && line.starts_with("pragma OPENCL") => {}
                Passed::Directive(line) => writer.directive(at, line),
                Passed::Include(name) => {
                    let is_outermost = code.parent(index).is_none();
                    writer.own_lines(if is_outermost { close } else { "" });
                    writer.directive(at, &format!("include {name}"));
                    headers += 1;
                    writer.own_lines(&["#endif\n", &checks(headers), questions::IF_RIGHT].concat());
                    writer.own_lines(if is_outermost { open } else { "" });
                }
            }
        }
        if let (Some(token), Some(edit)) = (code.tokens.get(index), code.edits.get(index)) {
            writer.token(
                token,
                &[&edit.before, code.edited(index), &edit.after].concat(),
            );
        }
    }
    writer.own_lines(&[close, "#endif\n"].concat());
    writer.text
}
