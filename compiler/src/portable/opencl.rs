//! The few things that are translated for an OpenCL compiler too.

use std::collections::HashSet;

use super::code::{Code, Function};
use super::{as_long, scratch, vocabulary};
use crate::preprocessor::{self, Kind, Token};

/// Each has a stand-in in `opencl_mends.h`.
const MENDED: [&str; 3] = ["round", "sign", "mad_sat"];

pub(super) fn translate(code: &mut Code, functions: &[Function]) {
    // A source may have its own `dot` or `ctz`, which the compiler would take for a second declaration.
    let helpers = functions
        .iter()
        .filter(|function| !function.is_kernel && function.body.is_some());
    let names = helpers.map(|function| code.tokens[function.name].text.clone());
    let taken: HashSet<_> = names.filter(|name| vocabulary::is_function(name)).collect();
    for index in 0..code.len() {
        let word = code.text(index);
        let is_call = code.text(index + 1) == "(" && code.parent(index).is_some();
        if taken.contains(word) {
            code.replace(index, format!("anyroc_own_{word}"));
        } else if is_call && MENDED.contains(&word) {
            code.replace(index, format!("anyroc_{word}"));
        } else if is_call && is_saturating_conversion(word) {
            let close = code.partner(index + 1);
            code.edits[index + 1].after += "anyroc_nan_as_zero(";
            code.edits[close].before += ")";
        }
    }
    scratch::pass_down(code, functions);
}

fn is_saturating_conversion(word: &str) -> bool {
    word.starts_with("convert_") && word.contains("_sat")
}

/// Whether a file may have something that translation changes. Most do not, and go to the compiler as
/// they are.
pub(super) fn needs_translation(text: &str) -> bool {
    let declares_built_in = |before: &Token, name: &Token| {
        before.kind == Kind::Word
            && !matches!(&*before.text, "return" | "else" | "define")
            && vocabulary::is_function(&name.text)
    };
    let is_changed = |word: &str| {
        // A macro may paste `_sat` on.
        word.starts_with("work_group_")
            || MENDED.contains(&word)
            || is_saturating_conversion(word)
            || word.starts_with("_sat")
    };
    let mut last_two = [None, None];
    preprocessor::tokens(text, &"".into()).any(|token| {
        let is_found = match &last_two {
            [Some(before), Some(name)] if token.is("(") => declares_built_in(before, name),
            [_, Some(last)] if token.is("long") => last.is("long"),
            _ => is_changed(&token.text) || as_long(&token).is_some(),
        };
        last_two = [last_two[1].take(), Some(token)];
        is_found
    })
}
