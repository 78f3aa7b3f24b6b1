//! Asks a compiler that is built on clang which files it read.

use std::fs;
use std::path::Path;

const LIST: &str = "reads.d";

/// The options that make it write its list in `folder`.
pub fn options(folder: &Path) -> impl Iterator<Item = String> {
    let list = folder.join(LIST).to_string_lossy().into_owned();
    let flags = ["-sys-header-deps", "-MT", "output", "-dependency-file"].map(String::from);
    let flags = flags.into_iter().chain([list]);
    flags.flat_map(|flag| ["-Xclang".into(), flag])
}

/// Takes the list from `folder`, without the files that were made there for this compile.
pub fn take(folder: &Path) -> Vec<String> {
    let list = folder.join(LIST);
    let rule = fs::read(&list).unwrap_or_default();
    let _ = fs::remove_file(list);
    let mut files = prerequisites(&String::from_utf8_lossy(&rule));
    files.retain(|file| Path::new(file).is_file() && !Path::new(file).starts_with(folder));
    files
}

/// The files after the colon of a rule for `make`.
fn prerequisites(rule: &str) -> Vec<String> {
    let after_target = rule.split_once(':').map_or("", |(_, rest)| rest);
    let (mut files, mut characters) = (vec![String::new()], after_target.chars().peekable());
    while let Some(character) = characters.next() {
        let literal = match character {
            '\\' if characters.next_if_eq(&'\n').is_some() => None,
            '\\' => characters
                .next_if(|next| " #".contains(*next))
                .or(Some('\\')),
            '$' => characters.next_if_eq(&'$').or(Some('$')),
            ' ' | '\n' => None,
            _ => Some(character),
        };
        match (literal, files.last_mut()) {
            (Some(literal), Some(file)) => file.push(literal),
            _ => files.push(String::new()),
        }
    }
    files.retain(|file| !file.is_empty());
    files
}

#[cfg(test)]
mod tests {
    #[test]
    fn undoes_the_quoting_of_make() {
        assert_eq!(
            super::prerequisites("output: a.h /b\\ c/$$d\\#.h \\\n  e:f.h\n"),
            ["a.h", "/b c/$d#.h", "e:f.h"]
        );
    }
}
