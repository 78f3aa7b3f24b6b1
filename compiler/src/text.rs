//! Brings a file, as an editor saved it, to the one form that every compiler reads alike.

use crate::directives;
use std::borrow::Cow;

/// What the decoder puts for bytes that are not in the file's encoding.
const UNDECODED: char = char::REPLACEMENT_CHARACTER;
const ADVICE: &str =
    "\"this line has bytes that are not UTF-8 outside a comment; save the file as UTF-8\"";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    C,
    /// Also LLVM IR, which has the same comments and strings.
    Assembly,
}

/// Gives UTF-8 with no byte-order mark, lone CR or final Ctrl-Z, and with the same line numbers.
/// Borrows all of `bytes` if they are that already, or are not text.
///
/// A file in a legacy encoding does not say which, so its other bytes may only be in comments. Any
/// other line that has them becomes an error directive, which stops the compile if it is reached.
pub(crate) fn clean(bytes: &[u8], syntax: Syntax) -> Cow<'_, [u8]> {
    let (mut text, _, has_undecoded) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return bytes.into();
    }
    if text.contains('\r') && text.split('\r').skip(1).any(|rest| !rest.starts_with('\n')) {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if text.contains('\u{feff}') {
        // Joining files leaves their marks at the starts of lines.
        let lines = text.split_inclusive('\n');
        text = lines
            .map(|line| line.trim_start_matches('\u{feff}'))
            .collect();
    }
    if text.trim_ascii_end().ends_with('\x1a') {
        text = text
            .trim_ascii_end()
            .trim_end_matches('\x1a')
            .to_owned()
            .into();
    }
    if has_undecoded {
        text = match syntax {
            Syntax::C => refusing_undecoded_c(&without_false_continuations(&text)),
            Syntax::Assembly => refusing_undecoded_strings(&text),
        }
        .into();
    }
    let may_name_windows_path = |line: &str| line.contains('\\') && line.contains("include");
    if syntax == Syntax::C && text.lines().any(may_name_windows_path) {
        text = with_forward_slashes(&text).into();
    }
    match text {
        text if text.as_bytes() == bytes => bytes.into(),
        text => text.into_owned().into_bytes().into(),
    }
}

/// In Shift-JIS, GBK and Big5 the second byte of a character can be a backslash. At the end of a
/// `//` comment, it would make the next line part of the comment.
fn without_false_continuations(text: &str) -> String {
    let repair = |line: &str| match line.trim_ascii_end().strip_suffix('\\') {
        Some(start) if start.ends_with(|last: char| !last.is_ascii()) && start.contains("//") => {
            format!("{start}\n")
        }
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(repair).collect()
}

fn refusing_undecoded_c(text: &str) -> String {
    let refuse = |line: directives::Line| {
        let (code, whole) = (String::from_utf8_lossy(&line.code), &text[line.range]);
        // The title of an editor's folding region is a comment in all but form.
        if code.contains(UNDECODED) && !code.trim_start().starts_with("#pragma") {
            format!(
                "#error {ADVICE}{}",
                "\n".repeat(whole.matches('\n').count())
            )
        } else {
            whole.to_owned()
        }
    };
    directives::lines(text.as_bytes()).map(refuse).collect()
}

/// Anywhere else outside a comment, the assembler refuses the character by itself.
fn refusing_undecoded_strings(text: &str) -> String {
    let has_undecoded_string = |line: &str| {
        let line = line.replace("\\\\", "").replace("\\\"", "");
        let parts: Vec<_> = line.split('"').collect();
        let opens_comment = |code: &str| [";", "//", "/*"].iter().any(|mark| code.contains(mark));
        parts
            .chunks_exact(2)
            .take_while(|pair| !opens_comment(pair[0]))
            .any(|pair| pair[1].contains(UNDECODED))
    };
    let refuse = |line: &str| match has_undecoded_string(line) {
        true => format!(".error {ADVICE}\n"),
        false => line.to_owned(),
    };
    text.split_inclusive('\n').map(refuse).collect()
}

fn with_forward_slashes(text: &str) -> String {
    let mut text = text.to_owned();
    for reference in directives::in_c(text.as_bytes()) {
        if let Some(name) = reference.name.filter(|name| name.contains('\\')) {
            // The length stays the same, and so do the later ranges.
            let line = text[reference.line.clone()].replace(&name, &name.replace('\\', "/"));
            text.replace_range(reference.line, &line);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaned(bytes: &[u8], syntax: Syntax) -> String {
        let text = String::from_utf8(clean(bytes, syntax).into()).unwrap();
        text.replace(ADVICE, "!").replace(UNDECODED, "?")
    }

    #[test]
    fn c_keeps_its_meaning_and_its_line_numbers() {
        for (saved, expected) in [
            (&b"\xff\xfea\0\r\0\n\0\xe9\0"[..], "a\r\né"),
            (b"\xfe\xff\0a\x59\x27", "a大"),
            (b"\xef\xbb\xbfa\n\xef\xbb\xbfb", "a\nb"),
            (b"a\rb\r\nc\r", "a\nb\nc\n"),
            (b"a\r\n\x1a\x1a\r\n", "a\r\n"),
            (
                b"a; /* \xe9 */ \\\nb; // \xe9\n",
                "a; /* ? */ \\\nb; // ?\n",
            ),
            (b"a; // \x82\xcc\x95\\\r\nb;", "a; // ?\u{315}\nb;"),
            ("// 表\\\nb".as_bytes(), "// 表\\\nb"),
            (b"f(\"\xe9\", \\\n 1);\nb", "#error !\n\nb"),
            (b"a\nR\"(\n// \xe9\n)\"", "a\n#error !\n\n"),
            (b"int caf\xe9;", "#error !"),
            (b"#pragma region \xe9\n", "#pragma region ?\n"),
            ("\"\u{fffd}\"".as_bytes(), "\"?\""),
            (
                b"#include \"..\\a\\b.h\" // c\\d\n#if __has_include(<e\\f>)\n\"include\\n\"",
                "#include \"../a/b.h\" // c\\d\n#if __has_include(<e/f>)\n\"include\\n\"",
            ),
        ] {
            assert_eq!(cleaned(saved, Syntax::C), expected);
        }
    }

    #[test]
    fn assembly_refuses_undecoded_bytes_in_strings_alone() {
        let saved = b".ascii \"a\" ; \"\xe9\"\n.ascii \"\\\";\xe9\"\ns_nop 0 // \xe9";
        assert_eq!(
            cleaned(saved, Syntax::Assembly),
            ".ascii \"a\" ; \"?\"\n.error !\ns_nop 0 // ?"
        );
    }

    #[test]
    fn clean_text_and_binaries_are_left_alone() {
        for bytes in ["é \\\r\n".as_bytes(), b"BC\xc0\xde\0\r\x1a"] {
            assert!(matches!(clean(bytes, Syntax::C), Cow::Borrowed(same) if same == bytes));
        }
    }
}
