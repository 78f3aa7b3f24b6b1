//! Translates the expressions and names that C++ would read in another way than OpenCL C.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::code::{Code, Function};
use super::{Dialect, Mistake, vocabulary};
use crate::preprocessor::{Kind, Token};

pub(super) fn translate(
    code: &mut Code,
    functions: &[Function],
    dialect: Dialect,
) -> Result<(), Mistake> {
    let own_names = OwnNames::of(code, functions);
    let mut vector_types = HashSet::new();
    for index in 0..code.len() {
        let token = code.tokens[index].clone();
        let word = &*token.text;
        if word == "typedef" {
            vector_types.extend(vector_typedefs(code, index, &vector_types));
        } else if word == "(" {
            vector_literal(code, index, &vector_types);
        } else if dialect == Dialect::Cuda && is_designator(code, index) {
            let advice = "a designated initialiser is not portable: give the values in order";
            return Err(Mistake::at(&token, advice));
        } else if token.kind == Kind::Quoted && word.starts_with('\'') && !token.is_native {
            // A character is an int in C.
            code.replace(index, format!("(+{word})"));
        } else if prints_a_vector(&token) {
            let advice = "printf's %v is not portable: print the components one by one";
            return Err(Mistake::at(&token, advice));
        } else if token.kind != Kind::Word {
        } else if own_names.keywords.contains(word) && !token.is_native {
            code.replace(index, format!("anyroc_{word}"));
        } else if code.previous(index) == "." && !own_names.declared.contains(word) {
            swizzle(code, index)?;
        } else if !code.is_member(index) {
            refuse_if_missing(code, index, &own_names)?;
            promote_arguments(code, index);
            // The kernel's name would hide the function.
            if own_names
                .kernels
                .get(word)
                .is_some_and(|names| !names.contains(&index))
                && code.text(index + 1) == "("
                && vocabulary::is_function(word)
            {
                code.replace(index, format!("anyroc::{word}"));
            }
        }
    }
    Ok(())
}

/// Names that the source gives to things of its own.
#[derive(Default)]
struct OwnNames {
    declared: HashSet<Rc<str>>,
    /// Those among them that C++ reserves, such as `new`.
    keywords: HashSet<Rc<str>>,
    /// Where each kernel is declared.
    kernels: HashMap<Rc<str>, Vec<usize>>,
}

impl OwnNames {
    fn of(code: &Code, functions: &[Function]) -> Self {
        let mut names = Self::default();
        for (index, token) in code.tokens.iter().enumerate() {
            let follows_type = code.is_word(index.wrapping_sub(1))
                && code.previous(index) != "return"
                || matches!(code.previous(index), "*" | "," | "}");
            let is_declared = token.kind == Kind::Word
                && follows_type
                && matches!(code.text(index + 1), "=" | "," | ";" | ")" | "[" | "{");
            if is_declared {
                names.declared.insert(token.text.clone());
                if !token.is_native && vocabulary::is_cpp_keyword(&token.text) {
                    names.keywords.insert(token.text.clone());
                }
            }
        }
        for function in functions {
            let name = &code.tokens[function.name];
            names.declared.insert(name.text.clone());
            if function.is_kernel {
                names
                    .kernels
                    .entry(name.text.clone())
                    .or_default()
                    .push(function.name);
            } else if !name.is_native && vocabulary::is_cpp_keyword(&name.text) {
                names.keywords.insert(name.text.clone());
            }
        }
        names
    }
}

fn is_vector(word: &str, typedefs: &HashSet<Rc<str>>) -> bool {
    vocabulary::vector_length(word).is_some() || typedefs.contains(word)
}

/// The names that the typedef at `start` gives to a vector type.
fn vector_typedefs(code: &Code, start: usize, known: &HashSet<Rc<str>>) -> Vec<Rc<str>> {
    let statement = code
        .outermost(start..code.len())
        .take_while(|&index| code.text(index) != ";");
    let after_type = statement.skip_while(|&index| !is_vector(code.text(index), known));
    let names = after_type.filter(|&index| {
        code.is_word(index)
            && (matches!(code.text(index + 1), "," | ";") || code.is_attribute(index + 1))
    });
    names.map(|index| code.tokens[index].text.clone()).collect()
}

/// C++ would take `(int4)(a, b, c, d)` for a cast of `d`, so it becomes `int4(a, b, c, d)`.
fn vector_literal(code: &mut Code, open: usize, typedefs: &HashSet<Rc<str>>) {
    let close = code.partner(open);
    let is_qualifier = |word: &str| matches!(word, "const" | "volatile" | "private" | "__private");
    let mut words = code
        .inside(open)
        .filter(|&index| !is_qualifier(code.text(index)));
    let (Some(name), None) = (words.next(), words.next()) else {
        return;
    };
    let is_literal = is_vector(code.text(name), typedefs)
        && code.previous(open) != "sizeof"
        && code.text(close + 1) == "("
        && code.list(code.inside(close + 1)).len() > 1;
    if is_literal {
        (open..=close)
            .filter(|&index| index != name)
            .for_each(|index| code.replace(index, ""));
    }
}

fn prints_a_vector(token: &Token) -> bool {
    let is_vector = |rest: &str| {
        let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "+-#.".contains(c));
        rest.strip_prefix('v')
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    token.kind == Kind::Quoted
        && token
            .text
            .replace("%%", "")
            .split('%')
            .skip(1)
            .any(is_vector)
}

fn is_designator(code: &Code, index: usize) -> bool {
    matches!(code.text(index), "." | "[")
        && matches!(code.previous(index), "{" | ",")
        && !code.tokens[index].is_native
}

fn swizzle(code: &mut Code, index: usize) -> Result<(), Mistake> {
    let Some(components) = vocabulary::swizzle(code.text(index)) else {
        return Ok(());
    };
    let next = code.text(index + 1);
    if next.ends_with('=') && !matches!(next, "==" | "!=" | "<=" | ">=") {
        let advice = "assigning to several components is not portable: assign one at a time";
        return Err(Mistake::at(&code.tokens[index], advice));
    }
    let list: Vec<_> = components.iter().map(usize::to_string).collect();
    code.replace(index, format!("swizzled<{}>()", list.join(", ")));
    Ok(())
}

/// In C, a comparison and a choice between small integers are `int`s. In C++ they are narrower, which
/// shows in `sizeof` and in the overload that a function such as `clz` takes.
fn promote_arguments(code: &mut Code, name: usize) {
    if code.text(name + 1) != "("
        || code.tokens[name].is_native
        || !vocabulary::sees_width(code.text(name))
    {
        return;
    }
    for argument in code.list(code.inside(name + 1)) {
        if is_narrower_in_cpp(code, argument.clone()) {
            code.edits[argument.start].before.insert_str(0, "+(");
            code.edits[argument.end - 1].after += ")";
        }
    }
}

fn is_narrower_in_cpp(code: &Code, mut expression: Range<usize>) -> bool {
    while code.text(expression.start) == "(" && code.partner(expression.start) + 1 == expression.end
    {
        expression = code.inside(expression.start);
    }
    let is_narrowing = |index| {
        matches!(
            code.text(index),
            "?" | "==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||"
        )
    };
    code.text(expression.start) == "!" || code.outermost(expression).any(is_narrowing)
}

fn refuse_if_missing(code: &Code, index: usize, own_names: &OwnNames) -> Result<(), Mistake> {
    let token = &code.tokens[index];
    let is_in_attribute = code
        .parent(index)
        .is_some_and(|open| code.text(open.wrapping_sub(2)) == "__attribute__");
    let advice = match is_in_attribute {
        true => vocabulary::instead_of_attribute(&token.text),
        false if own_names.declared.contains(&token.text) => None,
        false => vocabulary::instead_of(&token.text, code.text(index + 1)),
    };
    match advice.filter(|_| !token.is_native) {
        Some(advice) => Err(Mistake::at(
            token,
            format!("{} is not portable: {advice}", token.text),
        )),
        None => Ok(()),
    }
}
