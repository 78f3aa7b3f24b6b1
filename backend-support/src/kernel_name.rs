//! The ways in which people write the name of a C++ kernel.

use std::collections::HashMap;
use std::sync::OnceLock;

/// The ways to make spellings comparable, from the strictest on.
const NORMAL_FORMS: [fn(&str) -> String; 2] = [without_spaces, as_in_source];

/// Demangled names, indexed by every way to write them. `void ns::k<(unsigned int)16>(float*)` may be
/// written without its result, its parameters, its spaces, and the types of its numbers.
pub struct Spellings {
    names: Vec<String>,
    /// For each normal form, the places of the names that a text spells. It is built on first need.
    places: [OnceLock<HashMap<String, Vec<usize>>>; 2],
}

impl Spellings {
    pub fn new(names: Vec<String>) -> Self {
        let places = Default::default();
        Self { names, places }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The places of the names that `wanted` spells, in order.
    pub fn matching(&self, wanted: &str) -> &[usize] {
        let mut forms = NORMAL_FORMS.into_iter().zip(&self.places);
        let found = forms.find_map(|(normal, places)| {
            places
                .get_or_init(|| self.index(normal))
                .get(&normal(wanted))
        });
        found.map_or(&[], Vec::as_slice)
    }

    fn index(&self, normal: fn(&str) -> String) -> HashMap<String, Vec<usize>> {
        let mut index = HashMap::<_, Vec<_>>::new();
        for (place, name) in self.names.iter().enumerate() {
            let mut forms = vec![name, without_result(name), bare_name(name)];
            forms.dedup();
            for form in forms {
                let places = index.entry(normal(form)).or_default();
                if places.last() != Some(&place) {
                    places.push(place);
                }
            }
        }
        index
    }
}

/// The candidates whose demangled name `wanted` spells. For more than one search, keep [`Spellings`].
pub fn matching<'a, T: Copy>(
    wanted: &str,
    candidates: impl Iterator<Item = (T, &'a str)>,
) -> Vec<(T, &'a str)> {
    let candidates: Vec<_> = candidates.collect();
    let spellings = Spellings::new(candidates.iter().map(|&(_, name)| name.into()).collect());
    let places = spellings.matching(wanted).iter();
    places.map(|&place| candidates[place]).collect()
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Without its result and its parameters.
pub fn bare_name(demangled: &str) -> &str {
    let text = without_result(demangled);
    let mut depth = 0;
    let opening = text.char_indices().rev().find(|&(_, letter)| {
        depth += i32::from(letter == ')') - i32::from(letter == '(');
        depth == 0
    });
    opening
        .filter(|&(_, letter)| letter == '(')
        .map_or(text, |(index, _)| &text[..index])
}

fn without_result(demangled: &str) -> &str {
    demangled.strip_prefix("void ").unwrap_or(demangled)
}

/// One form for `(unsigned long)16`, `16ul` and `0x10`, and for `unsigned` and `unsigned int`.
fn as_in_source(text: &str) -> String {
    let text = text.replace("(anonymous namespace)::", "");
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut normal, mut rest) = (String::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|letter| !is_in_word(letter));
        let (token, after) = rest.split_at(length.unwrap_or(rest.len()).max(first.len_utf8()));
        rest = after.trim_start();
        let starts_number = first.is_ascii_digit() || first == '-';
        if starts_number && normal.ends_with(')') {
            normal.truncate(normal.rfind('(').unwrap_or(normal.len()));
        }
        let is_implied = token == "int"
            && ["unsigned", "short", "long"]
                .iter()
                .any(|word| normal.ends_with(word));
        match number(token) {
            Some(value) => normal += &value.to_string(),
            None if is_implied => {}
            None => normal += token,
        }
    }
    normal
}

fn number(token: &str) -> Option<u128> {
    match token.trim_end_matches(['u', 'U', 'l', 'L']) {
        hex if hex.starts_with("0x") => u128::from_str_radix(&hex[2..], 16).ok(),
        octal if octal.starts_with('0') => u128::from_str_radix(octal, 8).ok(),
        decimal => decimal.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use anyroc_code_object::demangle;

    #[test]
    fn template_arguments_are_written_as_in_the_source() {
        let symbols = [
            "_Z1kILj16EEvPf",
            "_Z1kILj160EEvPf",
            "_Z1mILln3EjLb1EEvv",
            "_ZN12_GLOBAL__N_11sILm8EEEvv",
            "_Z1aILj1EEvv",
            "_Z1aILl1EEvv",
        ];
        let names = symbols.map(|symbol| demangle(symbol).unwrap());
        for (wanted, expected) in [
            ("k<16>", &[0][..]),
            ("k<16u>(float *)", &[0]),
            ("void k<0xa0>(float*)", &[1]),
            ("k<(unsigned int)16>", &[0]),
            ("k<1>", &[]),
            ("m<-3, unsigned, true>", &[2]),
            ("m<3, unsigned, true>", &[]),
            ("s<8UL>", &[3]),
            ("a<1>", &[4, 5]),
            ("a<(long)1>", &[5]),
        ] {
            let found = super::matching(wanted, names.iter().map(String::as_str).enumerate());
            let found: Vec<_> = found.into_iter().map(|(index, _)| index).collect();
            assert_eq!(found, expected, "{wanted} in {names:?}");
        }
    }
}
