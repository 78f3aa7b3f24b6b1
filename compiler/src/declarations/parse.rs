//! Finds typedefs and functions among a source's top-level tokens.

use std::collections::HashMap;

use super::Parameter;
use crate::preprocessor::{BRANCH, Token, UNKNOWN};

/// All that is left of a block in braces.
const BLOCK: &str = "}";
/// Words that do not change which numbers a type holds.
const QUALIFIERS: &[&str] = &[
    "const",
    "volatile",
    "restrict",
    "__restrict",
    "__restrict__",
    "RESTRICT",
    "global",
    "__global",
    "GLOBAL",
    "constant",
    "__constant",
    "CONSTANT",
    "private",
    "__private",
    "__grid_constant__",
];
/// Words that are dropped together with the parentheses after them.
const ATTRIBUTES: &[&str] = &[
    "__attribute__",
    "__attribute",
    "__launch_bounds__",
    "MAX_GROUP_SIZE",
    "__align__",
    "alignas",
    "__declspec",
];
/// Words that can end a type of several words, and so are not taken for a parameter's name.
const KEYWORDS: &[&str] = &[
    "char", "short", "int", "long", "signed", "unsigned", "float", "double",
];

/// Each typedef's type, or `None` if that is not certain.
type Typedefs<'a> = HashMap<&'a str, Option<String>>;

pub(super) fn functions(tokens: &[Token]) -> HashMap<String, Vec<Parameter>> {
    let (mut typedefs, mut functions) = (Typedefs::new(), HashMap::new());
    let tokens = without_attributes(tokens);
    // The only `{` that is left opens an `extern "C"`.
    for statement in tokens.split(|&token| token == ";" || token == "{") {
        // No semicolon ends a function's body, so functions can come before the statement proper.
        let start = statement
            .iter()
            .position(|&token| token == "typedef" || token == "using");
        let (others, alias) = statement.split_at(start.unwrap_or(statement.len()));
        for (name, list) in others
            .split(|&token| token == BLOCK)
            .flat_map(void_functions)
        {
            let parameters = parameters(list, &typedefs);
            // Overloads and the branches of a condition can declare one name in several ways.
            let known: &mut Vec<_> = functions
                .entry(name.to_owned())
                .or_insert_with(|| parameters.clone());
            keep_common(known, &parameters);
        }
        let Parameter { type_name, .. } = match alias {
            ["using", _, "=", meaning @ ..] | ["typedef", meaning @ ..] => {
                declarator(meaning, &typedefs)
            }
            _ => continue,
        };
        let name = match alias {
            ["using", name, ..] => Some(name),
            _ => alias
                .split(|&token| token == "[")
                .next()
                .and_then(<[_]>::last),
        };
        if let Some(name) = name {
            // A typedef of an array would need to know whether a pointer to it is declared.
            let type_name = type_name.filter(|_| !alias.contains(&"["));
            let known = typedefs.entry(name).or_insert_with(|| type_name.clone());
            known.take_if(|known| Some(&*known) != type_name.as_ref());
        }
    }
    functions
}

fn is_identifier(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

fn keep_common(known: &mut Vec<Parameter>, other: &[Parameter]) {
    if known.len() != other.len() {
        known.clear();
    }
    for (known, other) in known.iter_mut().zip(other) {
        known
            .name
            .take_if(|name| Some(&*name) != other.name.as_ref());
        known
            .type_name
            .take_if(|name| Some(&*name) != other.type_name.as_ref());
    }
}

fn without_attributes(tokens: &[Token]) -> Vec<&str> {
    let all: Vec<&str> = tokens.iter().map(|token| &*token.text).collect();
    let (mut rest, mut kept) = (&all[..], Vec::new());
    while let Some(&token) = rest.split_off_first() {
        if ATTRIBUTES.contains(&token) {
            take_parentheses(&mut rest);
        } else {
            kept.push(token);
        }
    }
    kept
}

/// If `tokens` start with a parenthesis, takes the whole group and returns what is inside.
fn take_parentheses<'t, 'a>(tokens: &mut &'t [&'a str]) -> Option<&'t [&'a str]> {
    let (inside, mut depth) = (tokens.strip_prefix(&["("])?, 1);
    let end = inside.iter().position(|&token| {
        depth += i32::from(token == "(") - i32::from(token == ")");
        depth == 0
    });
    *tokens = end.map_or(&[], |end| &inside[end + 1..]);
    Some(&inside[..end?])
}

/// Each `void name(list)`. The branches of a condition can put several ahead of one body.
fn void_functions<'t, 'a>(mut tokens: &'t [&'a str]) -> Vec<(&'a str, &'t [&'a str])> {
    let (mut found, mut has_void) = (Vec::new(), false);
    while let Some(&token) = tokens.split_off_first() {
        has_void |= token == "void";
        if let Some(list) =
            take_parentheses(&mut tokens).filter(|_| has_void && is_identifier(token))
        {
            found.push((token, list));
        }
    }
    found
}

fn parameters(list: &[&str], typedefs: &Typedefs<'_>) -> Vec<Parameter> {
    if list.contains(&BRANCH) || matches!(list, [] | ["void"]) {
        return Vec::new();
    }
    let mut depth = 0;
    let is_separator = |&token: &&str| {
        depth += match token {
            "(" | "<" => 1,
            ")" | ">" => -1,
            ">>" => -2,
            _ => 0,
        };
        token == "," && depth == 0
    };
    list.split(is_separator)
        .map(|tokens| declarator(tokens, typedefs))
        .collect()
}

/// Reads one declaration such as `GLOBAL const real *x` or `float x[]`.
fn declarator(tokens: &[&str], typedefs: &Typedefs<'_>) -> Parameter {
    let end = tokens
        .iter()
        .position(|&token| token == "=" || token == "[");
    let is_array = end.is_some_and(|end| tokens[end] == "[");
    let mut words = tokens[..end.unwrap_or(tokens.len())].to_vec();
    let is_certain = !words
        .iter()
        .any(|word| [UNKNOWN, BRANCH, BLOCK, ","].contains(word));
    // In HIP C++, `global` and `constant` can be names.
    let is_name = |word: &str| {
        is_identifier(word)
            && !KEYWORDS.contains(&word)
            && !word.contains("restrict")
            && word != "const"
    };
    let has_type = words
        .iter()
        .rev()
        .skip(1)
        .any(|word| !QUALIFIERS.contains(word) && *word != "struct");
    let has_name = has_type && words.iter().rev().nth(1) != Some(&"::");
    let name = words
        .pop_if(|last| has_name && is_name(last))
        .map(str::to_owned);
    words.retain(|word| !QUALIFIERS.contains(word));
    words.extend(is_array.then_some("*"));
    Parameter {
        name,
        type_name: spell(&words, typedefs).filter(|_| is_certain),
    }
}

/// The type that these words name, with a typedef replaced by its meaning.
fn spell(words: &[&str], typedefs: &Typedefs<'_>) -> Option<String> {
    let (first, rest) = words.split_first()?;
    let mut text = typedefs
        .get(first)
        .map_or(Some((*first).to_owned()), Clone::clone)?;
    for word in rest {
        if is_identifier(word) && !text.ends_with(['(', '<', ':']) {
            text.push(' ');
        }
        text += word;
    }
    Some(text)
}
