//! Finds the files that a source names, without preprocessing it.

use std::ops::Range;

#[derive(Debug, PartialEq)]
pub(crate) struct Reference {
    /// `None` where a macro computes the name.
    pub(crate) name: Option<String>,
    pub(crate) kind: Kind,
    /// The whole directive, in C.
    pub(crate) line: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// A plain `#include`.
    Include,
    /// Any other mention of source text.
    OtherText,
    /// A file whose bytes are taken as they are.
    Data,
}

/// A logical line of C, which continuations, comments and raw strings can spread over several.
pub(crate) struct Line {
    pub(crate) range: Range<usize>,
    /// What is outside its comments.
    pub(crate) code: Vec<u8>,
}

/// The ranges cover the whole text.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = Line> {
    let mut lexer = Lexer { text, position: 0 };
    std::iter::from_fn(move || {
        let start = lexer.position;
        let code = (start < text.len()).then(|| lexer.read_line())?;
        Some(Line {
            range: start..lexer.position,
            code,
        })
    })
}

/// Every `#include`, `#embed` and `__has_include`, in all branches of every condition.
pub(crate) fn in_c(text: &[u8]) -> Vec<Reference> {
    let mut references = Vec::new();
    for Line { range, code } in lines(text) {
        let spellings: [&[u8]; 3] = [b"#", b"%:", b"??="];
        let after_mark = |mark| code.trim_ascii().strip_prefix(mark);
        let Some(directive) = spellings.into_iter().find_map(after_mark) else {
            continue;
        };
        let directive = String::from_utf8_lossy(directive.trim_ascii());
        let (word, rest) = split_word(&directive);
        let mut note = |text: &str, word: &str| {
            let kind = match word {
                "include" => Kind::Include,
                "embed" | "__has_embed" => Kind::Data,
                _ => Kind::OtherText,
            };
            references.push(Reference {
                name: delimited(text),
                kind,
                line: range.clone(),
            });
        };
        if ["include", "include_next", "import", "embed"].contains(&word) {
            note(rest, word);
            continue;
        }
        for (index, _) in directive.match_indices("__has_") {
            let (test, rest) = split_word(&directive[index..]);
            let argument = rest.trim_start().strip_prefix('(');
            if let Some(argument) = argument
                && (test.starts_with("__has_include") || test == "__has_embed")
                // `#define __has_include(x) 0` is a stand-in for old compilers, and names nothing.
                && directive[..index].trim_end() != "define"
            {
                note(argument, test);
            }
        }
    }
    references
}

/// The file names that macros are defined as, any of which a computed `#include` may mean.
pub(crate) fn names_in_macros(text: &[u8]) -> impl Iterator<Item = String> {
    lines(text).filter_map(|line| {
        let code = String::from_utf8_lossy(&line.code);
        let definition = code
            .trim_start()
            .strip_prefix('#')?
            .trim_start()
            .strip_prefix("define")?;
        delimited(split_word(definition.trim_start()).1)
    })
}

/// Whether `word` occurs outside comments.
pub(crate) fn names_in_code(text: &[u8], word: &[u8]) -> bool {
    let has_word = |text: &[u8]| text.windows(word.len()).any(|part| part == word);
    has_word(text) && lines(text).any(|line| has_word(&line.code))
}

/// Every `.include` and `.incbin`.
pub(crate) fn in_assembly(text: &[u8]) -> Vec<Reference> {
    let text = String::from_utf8_lossy(text);
    let code = text.lines().filter_map(|line| line.split(';').next());
    let reference = |line: &str| {
        let directives = [(".include", Kind::OtherText), (".incbin", Kind::Data)];
        let (rest, kind) = directives
            .into_iter()
            .find_map(|(word, kind)| Some((line.split_once(word)?.1, kind)))?;
        rest.starts_with([' ', '\t', '"']).then(|| Reference {
            // A backslash is a macro's parameter.
            name: delimited(rest).filter(|name| !name.contains('\\')),
            kind,
            line: 0..0,
        })
    };
    code.filter_map(reference).collect()
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(
        text.find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(text.len()),
    )
}

fn delimited(text: &str) -> Option<String> {
    let text = text.trim_start();
    let name = text.strip_prefix('"').and_then(|rest| rest.split_once('"'));
    name.or_else(|| text.strip_prefix('<')?.split_once('>'))
        .map(|(name, _)| name.to_owned())
}

struct Lexer<'a> {
    text: &'a [u8],
    position: usize,
}

impl Lexer<'_> {
    /// The next byte, past any line continuations.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match &self.text[self.position..] {
                [b'\\', b'\n', ..] => self.position += 2,
                [b'\\', b'\r', b'\n', ..] => self.position += 3,
                rest => return rest.first().copied(),
            }
        }
    }

    fn next_if(&mut self, wanted: impl FnOnce(u8) -> bool) -> Option<u8> {
        let byte = self.peek().filter(|&byte| wanted(byte))?;
        self.position += 1;
        Some(byte)
    }

    fn next_in_line(&mut self) -> Option<u8> {
        self.next_if(|byte| byte != b'\n' && byte != b'\r')
    }

    fn skip_past(&mut self, end: &[u8]) {
        let found = self.text[self.position..]
            .windows(end.len())
            .position(|part| part == end);
        self.position = found.map_or(self.text.len(), |index| self.position + index + end.len());
    }

    /// Reads one logical line, without its comments.
    fn read_line(&mut self) -> Vec<u8> {
        let mut line = Vec::new();
        while let Some(byte) = self.next_in_line() {
            match byte {
                b'/' if self.next_if(|next| next == b'/').is_some() => {
                    while self.next_in_line().is_some() {}
                }
                b'/' if self.next_if(|next| next == b'*').is_some() => {
                    self.skip_past(b"*/");
                    line.push(b' ');
                }
                b'"' if line.ends_with(b"R") && self.read_raw_string(&mut line) => {}
                // The apostrophe in 1'000 opens nothing.
                b'\'' if line.last().is_some_and(u8::is_ascii_hexdigit) => {}
                b'"' | b'\'' => self.read_literal(byte, &mut line),
                _ => line.push(byte),
            }
        }
        self.next_if(|_| true);
        line
    }

    fn read_literal(&mut self, quote: u8, line: &mut Vec<u8>) {
        line.push(quote);
        while let Some(byte) = self.next_in_line() {
            line.push(byte);
            if byte == quote {
                return;
            }
            if byte == b'\\' {
                line.extend(self.next_in_line());
            }
        }
    }

    fn read_raw_string(&mut self, line: &mut Vec<u8>) -> bool {
        let (start, rest) = (self.position, &self.text[self.position..]);
        let may_delimit = |byte: &&u8| byte.is_ascii_graphic() && !b"()\"\\".contains(byte);
        let length = rest.iter().take(16).take_while(may_delimit).count();
        let is_raw = rest.get(length) == Some(&b'(');
        if is_raw {
            self.skip_past(&[b")", &rest[..length], b"\""].concat());
            line.extend_from_slice(&self.text[start..self.position]);
        }
        is_raw
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(references: Vec<Reference>) -> Vec<String> {
        references
            .into_iter()
            .map(|found| found.name.unwrap_or("?".into()))
            .collect()
    }

    #[test]
    fn finds_what_the_preprocessor_would() {
        let text = concat!(
            "#include <a.h>\r\n  # /* why */ include \"b c.h\" // \"no.h\"\n",
            "#inc\\\nlude \"d.h\"\n// #include NO\n/* \n#include NO\n*/\n",
            "char *s = \"/*\", c = '\"'; int n = 1'000;\n#include_next <e.h>\n",
            "auto r = R\"x(/* )\"\n#include NO\n)x\";\n",
            "#if defined(__has_include) && __has_include ( <f.h> )\n#define __has_include(x) 0\n",
            "%:include <digraph.h>\n??= include <trigraph.h>\n",
            "#include COMPUTED\n#include\"g.h\"",
        );
        assert_eq!(
            names(in_c(text.as_bytes())),
            [
                "a.h",
                "b c.h",
                "d.h",
                "e.h",
                "f.h",
                "digraph.h",
                "trigraph.h",
                "?",
                "g.h"
            ]
        );
    }

    #[test]
    fn finds_what_the_assembler_would() {
        let text =
            b".include \"a.s\"\ndata: .incbin \"b.bin\", 4\n; .include \"no\"\n.include \"\\x\"";
        assert_eq!(names(in_assembly(text)), ["a.s", "b.bin", "?"]);
    }
}
