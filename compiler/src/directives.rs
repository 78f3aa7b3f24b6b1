//! Finds the files that a source names, without preprocessing it.

use std::ops::Range;

#[derive(Debug, PartialEq)]
pub(crate) struct Reference {
    /// `None` where a macro computes the name.
    pub(crate) name: Option<String>,
    /// The whole directive, if it is an `#include`.
    pub(crate) include: Option<Range<usize>>,
}

/// Every `#include`, `#embed` and `__has_include`, in all branches of every condition.
pub(crate) fn in_c(text: &[u8]) -> Vec<Reference> {
    let mut lexer = Lexer { text, position: 0 };
    let (mut references, mut line) = (Vec::new(), Vec::new());
    while lexer.position < text.len() {
        let start = lexer.position;
        lexer.read_line(&mut line);
        let Some(directive) = line.trim_ascii().strip_prefix(b"#") else {
            continue;
        };
        let directive = String::from_utf8_lossy(directive.trim_ascii());
        let (word, rest) = split_word(&directive);
        if ["include", "include_next", "import", "embed"].contains(&word) {
            let include = (word == "include").then_some(start..lexer.position);
            references.push(Reference {
                name: delimited(rest),
                include,
            });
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
                references.push(Reference {
                    name: delimited(argument),
                    include: None,
                });
            }
        }
    }
    references
}

/// Whether `word` occurs outside comments.
pub(crate) fn names_in_code(text: &[u8], word: &[u8]) -> bool {
    let has_word = |text: &[u8]| text.windows(word.len()).any(|part| part == word);
    let (mut lexer, mut line) = (Lexer { text, position: 0 }, Vec::new());
    let lines = std::iter::from_fn(|| {
        lexer.peek()?;
        lexer.read_line(&mut line);
        Some(has_word(&line))
    });
    has_word(text) && { lines }.any(|found| found)
}

/// Every `.include` and `.incbin`.
pub(crate) fn in_assembly(text: &[u8]) -> Vec<Reference> {
    let text = String::from_utf8_lossy(text);
    let code = text.lines().filter_map(|line| line.split(';').next());
    code.filter_map(|line| {
        line.split_once(".include")
            .or_else(|| line.split_once(".incbin"))
    })
    .filter(|(_, rest)| rest.starts_with([' ', '\t', '"']))
    // A backslash is a macro's parameter.
    .map(|(_, rest)| delimited(rest).filter(|name| !name.contains('\\')))
    .map(|name| Reference {
        name,
        include: None,
    })
    .collect()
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

    /// Reads one logical line, without its comments and raw strings.
    fn read_line(&mut self, line: &mut Vec<u8>) {
        line.clear();
        while let Some(byte) = self.next_in_line() {
            match byte {
                b'/' if self.next_if(|next| next == b'/').is_some() => {
                    while self.next_in_line().is_some() {}
                }
                b'/' if self.next_if(|next| next == b'*').is_some() => {
                    self.skip_past(b"*/");
                    line.push(b' ');
                }
                b'"' if line.ends_with(b"R") && self.skip_raw_string() => {}
                // The apostrophe in 1'000 opens nothing.
                b'\'' if line.last().is_some_and(u8::is_ascii_hexdigit) => {}
                b'"' | b'\'' => self.read_literal(byte, line),
                _ => line.push(byte),
            }
        }
        self.next_if(|_| true);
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

    fn skip_raw_string(&mut self) -> bool {
        let rest = &self.text[self.position..];
        let may_delimit = |byte: &&u8| byte.is_ascii_graphic() && !b"()\"\\".contains(byte);
        let length = rest.iter().take(16).take_while(may_delimit).count();
        let is_raw = rest.get(length) == Some(&b'(');
        if is_raw {
            self.skip_past(&[b")", &rest[..length], b"\""].concat());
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
            "#include COMPUTED\n#include\"g.h\"",
        );
        assert_eq!(
            names(in_c(text.as_bytes())),
            ["a.h", "b c.h", "d.h", "e.h", "f.h", "?", "g.h"]
        );
    }

    #[test]
    fn finds_what_the_assembler_would() {
        let text =
            b".include \"a.s\"\ndata: .incbin \"b.bin\", 4\n; .include \"no\"\n.include \"\\x\"";
        assert_eq!(names(in_assembly(text)), ["a.s", "b.bin", "?"]);
    }
}
