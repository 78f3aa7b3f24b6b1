//! Shows findings as a compiler shows its messages.

use std::fmt::{self, Display, Formatter};

use unicode_width::UnicodeWidthChar;

use crate::{Finding, Site, SourceLine};

const HOW_TO_GET_LINES: &str = "note: to see source lines, give anyroc the source, or compile with -g. \
    `anyroc disasm` shows the instruction at an address.";
/// Of a longer line, only the part around the caret is shown.
const MOST_CHARACTERS: usize = 160;
const TAB: &str = "    ";

/// Displays a list of findings, and says once how to get the lines that some of them lack.
pub struct Report<'a>(pub &'a [Finding]);

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, finding) in self.0.iter().enumerate() {
            write!(f, "{}{finding}", if index == 0 { "" } else { "\n" })?;
        }
        let mut sites = self.0.iter().flat_map(|finding| finding.sites.first());
        if sites.any(|site| site.instruction.is_some() && site.lines.is_empty()) {
            write!(f, "\n{HOW_TO_GET_LINES}")?;
        }
        Ok(())
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let heading = format!("error: {} [{}]", self.message, self.kind.name());
        let Some((first, others)) = self.sites.split_first() else {
            write!(f, "{}", Printable(&heading))?;
            return self.write_facts(f);
        };
        write_heading(f, first, &heading)?;
        write_fact(f, &describe(first))?;
        self.write_facts(f)?;
        write_callers(f, first)?;
        others.iter().try_for_each(|site| {
            writeln!(f)?;
            write_heading(f, site, &format!("note: {}", describe(site)))?;
            write_callers(f, site)
        })
    }
}

impl Finding {
    fn write_facts(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(argument) = &self.argument {
            let quote = match argument.parse::<u32>() {
                Ok(_) => "",
                Err(_) => "`",
            };
            let fact = format!("in the buffer of argument {quote}{argument}{quote}");
            write_fact(f, &fact)?;
        }
        match self.count {
            ..=1 => Ok(()),
            count => write_fact(f, &format!("this happened {count} times")),
        }
    }
}

/// `FILE:LINE:COLUMN`, as editors read it.
impl Display for SourceLine {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", Printable(&self.file), self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}

fn describe(site: &Site) -> String {
    let triple = |[x, y, z]: [u32; 3]| format!("({x}, {y}, {z})");
    let who = match (site.work_item.map(triple), site.group.map(triple)) {
        (Some(item), Some(group)) => Some(format!("work-item {item} of group {group}")),
        (Some(item), None) => Some(format!("work-item {item}")),
        (None, group) => group.map(|group| format!("group {group}")),
    };
    let parts = [
        Some(site.action.clone()).filter(|action| !action.is_empty()),
        who.map(|who| format!("in {who}")),
        site.kernel.as_ref().map(|name| format!("kernel `{name}`")),
        site.step.map(|step| format!("step {step} of the batch")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

fn write_fact(f: &mut Formatter<'_>, fact: &str) -> fmt::Result {
    match fact {
        "" => Ok(()),
        _ => write!(f, "\n      = {}", Printable(fact)),
    }
}

fn write_heading(f: &mut Formatter<'_>, site: &Site, heading: &str) -> fmt::Result {
    match (site.lines.first(), site.instruction) {
        (Some(line), _) => write_line(f, line, heading),
        (None, Some(address)) => write!(f, "instruction {address:#x}: {}", Printable(heading)),
        (None, None) => write!(f, "{}", Printable(heading)),
    }
}

fn write_callers(f: &mut Formatter<'_>, site: &Site) -> fmt::Result {
    for (callee, caller) in site.lines.iter().zip(site.lines.iter().skip(1)) {
        let heading = match &callee.function {
            Some(name) => format!("note: `{name}` is called here"),
            None => "note: it is called here".into(),
        };
        writeln!(f)?;
        write_line(f, caller, &heading)?;
    }
    Ok(())
}

fn write_line(f: &mut Formatter<'_>, line: &SourceLine, heading: &str) -> fmt::Result {
    write!(f, "{line}: {}", Printable(heading))?;
    let Some(text) = &line.text else {
        return Ok(());
    };
    let caret = (line.column)
        .and_then(|column| (column as usize).checked_sub(1))
        .filter(|&at| text.is_char_boundary(at));
    let (before, after) = text.split_at(caret.unwrap_or(0));
    let (lead, rest) = (before.chars().count(), after.chars().count());
    let kept = lead.min(MOST_CHARACTERS - rest.min(MOST_CHARACTERS / 2));
    let before = shown(before.chars().skip(lead - kept));
    let after = shown(after.chars().take(MOST_CHARACTERS - kept));
    let dots = |is_cut| if is_cut { "..." } else { "" };
    let (start, end) = (dots(kept < lead), dots(kept + rest > MOST_CHARACTERS));
    let number = format!("{:5}", line.line);
    write!(f, "\n{number} | {start}{before}{after}{end}")?;
    if caret.is_some() {
        let widths = before.chars().filter_map(UnicodeWidthChar::width);
        let (margin, indent) = (number.len(), start.len() + widths.sum::<usize>());
        write!(f, "\n{:margin$} | {:indent$}^", "", "")?;
    }
    Ok(())
}

fn shown(characters: impl Iterator<Item = char>) -> String {
    Printable(&String::from_iter(characters).replace('\t', TAB)).to_string()
}

/// Text from a file or a binary, without the control characters that would steer a terminal.
struct Printable<'a>(&'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.replace(char::is_control, "?"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FindingKind;

    fn at(text: &str, column: usize) -> Site {
        let line = SourceLine {
            file: "a.cl".into(),
            line: 7,
            column: Some(column as u32),
            function: Some("helper".into()),
            text: Some(text.into()),
        };
        Site {
            lines: vec![line],
            ..Site::default()
        }
    }

    fn race(sites: Vec<Site>) -> Finding {
        Finding::new(FindingKind::Race, "a race", sites)
    }

    #[test]
    fn shows_both_sides_and_the_calls() {
        let mut write = at("t[l] = 1;", 6);
        write.lines.extend(at("helper(t);", 1).lines);
        (write.action, write.kernel) = ("write".into(), Some("k".into()));
        (write.work_item, write.group) = (Some([65, 0, 0]), Some([1, 0, 0]));
        let copy = Site {
            action: "copy".into(),
            step: Some(2),
            ..Site::default()
        };
        let mut finding = race(vec![write, copy]);
        (finding.argument, finding.count) = (Some("t".into()), 3);
        assert_eq!(
            finding.to_string(),
            "a.cl:7:6: error: a race [race]
    7 | t[l] = 1;
      |      ^
      = write, in work-item (65, 0, 0) of group (1, 0, 0), kernel `k`
      = in the buffer of argument `t`
      = this happened 3 times
a.cl:7:1: note: `helper` is called here
    7 | helper(t);
      | ^
note: copy, step 2 of the batch"
        );
    }

    #[test]
    fn the_caret_stays_under_its_character() {
        let long = format!("{}@{}", "a".repeat(300), "b".repeat(300));
        for (text, indent) in [("\t/* é日本 */ @\x1b", 16), (&long, 83)] {
            let shown = race(vec![at(text, text.find('@').unwrap() + 1)]).to_string();
            let lines: Vec<_> = shown.lines().map(|line| &line[8..]).collect();
            assert_eq!(lines[2].find('^'), Some(indent), "{shown}");
            let (before, _) = lines[1].split_once('@').unwrap();
            let widths = before.chars().filter_map(UnicodeWidthChar::width);
            assert_eq!(widths.sum::<usize>(), indent);
            assert!(lines[1].len() < 170 && !shown.contains('\x1b'));
        }
        for column in [0, 2, 99] {
            assert!(!race(vec![at("é", column)]).to_string().contains('^'));
        }
    }

    #[test]
    fn says_once_how_to_get_lines() {
        let bare = race(vec![Site {
            instruction: Some(0x17d8),
            ..Site::default()
        }]);
        let report = Report(&[bare.clone(), bare]).to_string();
        assert!(report.starts_with("instruction 0x17d8: error: a race"));
        assert_eq!(report.matches("-g").count(), 1);
        assert!(!Report(&[race(vec![at("", 1)])]).to_string().contains("-g"));
    }
}
