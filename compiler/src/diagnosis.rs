//! Reads a failed compiler's log, in clang's form or NVRTC's.

/// A line that reports an error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Complaint<'a> {
    pub(crate) line: &'a str,
    /// Such as `k.hip:3:5`, `k.hip(3)` or `ld.lld`. It can be empty.
    pub(crate) place: &'a str,
    pub(crate) text: &'a str,
    /// Whether the compiler stopped there, so that later mistakes went unseen.
    pub(crate) is_fatal: bool,
}

impl<'a> Complaint<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let marks = ["error: ", "error #", "ERROR: ", "error   : "];
        let split = |mark| line.split_once(mark);
        let (before, text) = marks.into_iter().find_map(split)?;
        let fatal = ["fatal ", "catastrophic ", "LLVM "]
            .into_iter()
            .find_map(|word| before.strip_suffix(word));
        let place = fatal.unwrap_or(before);
        // Anything else is a line of the source, or a warning that quotes one.
        let is_place = place.is_empty() || place.ends_with(": ") || place.starts_with("ptxas");
        let is_quoted = [" | ", "warning: ", "note: "].map(|mark| place.contains(mark));
        (is_place && !is_quoted.contains(&true)).then(|| Self {
            line: line.trim(),
            place: place.trim_end_matches([':', ' ']),
            text,
            is_fatal: fatal.is_some(),
        })
    }

    /// Whether it is at a line of a file, and not from the linker or the code generator.
    pub(crate) fn is_in_source(&self) -> bool {
        self.place
            .ends_with(|last: char| last.is_ascii_digit() || last == ')')
            && !self.place.starts_with("<unknown>")
            && self.place.contains([':', '('])
    }
}

pub(crate) fn complaints(log: &str) -> impl Iterator<Item = Complaint<'_>> {
    log.lines().filter_map(Complaint::parse)
}

/// The line that best says why a compile failed.
pub(crate) fn cause(log: &str) -> Option<&str> {
    const MAX_CHARACTERS: usize = 400;
    let first = complaints(log).next().map(|complaint| complaint.line);
    let line = first.or_else(|| log.trim().lines().last())?;
    let end = line.char_indices().nth(MAX_CHARACTERS);
    Some(end.map_or(line, |(end, _)| &line[..end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_first_error_past_warnings_and_quoted_source() {
        let log = "k.hip:1:2: warning: say error: here\n    1 | puts(\"k: error: no\");\n\
                   In file included from k.hip:2:\na.h:3:4: fatal error: 'b.h' file not found\n\
                   k.hip(7): error: expected a \";\"\nld.lld: error: undefined symbol: f\n";
        let seen = |c: Complaint<'static>| (c.place, c.is_fatal, c.is_in_source());
        assert_eq!(
            complaints(log).map(seen).collect::<Vec<_>>(),
            [
                ("a.h:3:4", true, true),
                ("k.hip(7)", false, true),
                ("ld.lld", false, false)
            ]
        );
        assert_eq!(
            cause(log),
            Some("a.h:3:4: fatal error: 'b.h' file not found")
        );
        assert_eq!(
            cause("noise\nthe compiler crashed\n"),
            Some("the compiler crashed")
        );
    }
}
