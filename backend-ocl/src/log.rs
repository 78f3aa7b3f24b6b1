//! Gives a build log the file names and line numbers of `#line`, which some drivers ignore there.

/// What NVIDIA's compiler and Oclgrind's call the text that they were given.
const INPUT_NAMES: [&str; 2] = ["<kernel>", "input.cl"];

/// A `#line NUMBER "NAME"` directive, and the line of the text on which it stands, from 1.
struct Marker<'a> {
    position: usize,
    number: usize,
    name: &'a str,
}

pub(crate) fn with_marked_lines(log: &str, source: &str) -> String {
    let markers: Vec<_> = (1..).zip(source.lines()).filter_map(marker).collect();
    let relocate = |message: &str| {
        let place = message
            .strip_prefix("In file included from ")
            .unwrap_or(message);
        let lead = &message[..message.len() - place.len()];
        let (input, rest) = place.split_once(':')?;
        let (line, rest) = rest.split_once(':')?;
        if !INPUT_NAMES.contains(&input) || markers.iter().any(|marker| marker.name == input) {
            return None;
        }
        let line: usize = line.parse().ok()?;
        let marker = markers.iter().rfind(|marker| marker.position < line)?;
        let number = marker.number.saturating_add(line - marker.position - 1);
        Some(format!("{lead}{}:{number}:{rest}", marker.name))
    };
    log.split_inclusive('\n')
        .map(|message| relocate(message).unwrap_or_else(|| message.into()))
        .collect()
}

fn marker((position, line): (usize, &str)) -> Option<Marker<'_>> {
    let (number, name) = line.strip_prefix("#line ")?.split_once(" \"")?;
    Some(Marker {
        position,
        number: number.parse().ok()?,
        name: name.strip_suffix('"')?,
    })
}

#[cfg(test)]
mod tests {
    use super::with_marked_lines;

    #[test]
    fn lines_count_from_the_last_marker_before_them() {
        let source = "#line 1 \"anyroc.h\"\na\n#line 1 \"my file.cl\"\r\nb\r\nc\r\n";
        let log = "<kernel>:5:1: error: c\n<kernel>:2:1: note: a\nother.h:5:1: note: x\n";
        let expected = "my file.cl:2:1: error: c\nanyroc.h:1:1: note: a\nother.h:5:1: note: x\n";
        assert_eq!(with_marked_lines(log, source), expected);

        let already_right = "input.cl:2:1: error: c";
        assert_eq!(
            with_marked_lines(already_right, "#line 1 \"input.cl\"\nb\nc"),
            already_right
        );
    }
}
