//! Raw compiler options.

/// Splits at white space. Quotes group, and a backslash escapes a quote or a space. Nothing is
/// expanded. Gives `None` if a quote is left open.
pub(crate) fn split(text: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', None | Some('"')) => {
                let escaped = characters.next_if(|next| matches!(next, '"' | '\'' | ' ' | '\\'));
                word.get_or_insert_default().push(escaped.unwrap_or('\\'));
            }
            ('"' | '\'', None) => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            _ if quote == Some(character) => quote = None,
            (_, None) if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// The values of the options that start with one of `flags`, written joined, with `=`, or apart.
pub(crate) fn values<'a>(options: &'a [String], flags: &[&str]) -> Vec<&'a str> {
    let mut options = options
        .iter()
        .map(String::as_str)
        .filter(|option| *option != "-Xclang");
    let mut values = Vec::new();
    while let Some(option) = options.next() {
        match flags.iter().find_map(|flag| option.strip_prefix(flag)) {
            Some("") => values.extend(options.next()),
            Some(value) => values.push(value.strip_prefix('=').unwrap_or(value)),
            None => {}
        }
    }
    values
}

/// The macros that the options define, with their values, and those that they undefine, in order.
pub(crate) fn defines(options: &[String]) -> Vec<(&str, Option<&str>)> {
    let mut defines = Vec::new();
    for (index, option) in options.iter().enumerate() {
        let first = |flags| {
            values(&options[index..options.len().min(index + 2)], flags)
                .first()
                .copied()
        };
        if option.starts_with("-D") || option.starts_with("--define-macro") {
            let both = first(&["-D", "--define-macro"])
                .map(|text| text.split_once('=').unwrap_or((text, "1")));
            defines.extend(both.map(|(name, value)| (name, Some(value))));
        } else if option.starts_with("-U") || option.starts_with("--undefine-macro") {
            defines.extend(first(&["-U", "--undefine-macro"]).map(|name| (name, None)));
        }
    }
    defines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_without_expanding() {
        let words = split(r#" -O2  -DA="b c" '-DB="$(d)"' -Ie\ f "" -IC:\g "#).unwrap();
        assert_eq!(
            words,
            ["-O2", "-DA=b c", r#"-DB="$(d)""#, "-Ie f", "", r"-IC:\g"]
        );
        assert_eq!(split("-DA='b"), None);
    }

    #[test]
    fn finds_values_in_every_spelling() {
        let options = split("-Ia -O2 -I b --include-path=c -Xclang -I -Xclang d").unwrap();
        assert_eq!(
            values(&options, &["-I", "--include-path"]),
            ["a", "b", "c", "d"]
        );
    }
}
