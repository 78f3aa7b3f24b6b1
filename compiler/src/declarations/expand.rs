//! The expansion of macros.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::token::{Token, TopLevel, UNKNOWN, split};

/// Macros can expand exponentially, so the reader gives up after it has made this many tokens.
const MAX_EXPANDED_TOKENS: usize = 1_000_000;
/// The deepest nesting of macro calls in each other's arguments.
const MAX_NESTING: usize = 100;

pub(super) enum Macro {
    Known {
        parameters: Option<Vec<Token>>,
        is_variadic: bool,
        body: Vec<Token>,
    },
    /// It was defined or undefined in a branch that the compiler may not have taken.
    Uncertain,
}

impl Macro {
    /// Reads what follows a macro's name in its `#define`.
    pub fn parse(text: &str) -> Self {
        let (list, body) = text
            .strip_prefix('(')
            .and_then(|rest| rest.split_once(')'))
            .unzip();
        let name = |parameter: &str| match parameter.trim() {
            "..." => "__VA_ARGS__".into(),
            name => name.trim_end_matches('.').into(),
        };
        let mut top_level = TopLevel::default();
        split(body.unwrap_or(text)).for_each(|token| top_level.push(token));
        Self::Known {
            parameters: list.map(|list| list.split(',').map(name).collect()),
            is_variadic: list.is_some_and(|list| list.contains("...")),
            body: top_level.tokens,
        }
    }
}

#[derive(Default)]
pub(super) struct Macros {
    pub defined: HashMap<Token, Rc<Macro>>,
    /// The macros that are being expanded, which do not expand again.
    active: HashSet<Token>,
    expanded_tokens: usize,
}

enum Pending {
    Token(Token),
    EndOf(Token),
}

impl Macros {
    /// `None` if that is past a limit.
    pub fn expand(&mut self, tokens: &[Token]) -> Option<Vec<Token>> {
        self.expand_nested(tokens, 0)
    }

    fn expand_nested(&mut self, tokens: &[Token], nesting: usize) -> Option<Vec<Token>> {
        let mut pending: Vec<_> = tokens.iter().rev().cloned().map(Pending::Token).collect();
        let mut output = Vec::new();
        while let Some(token) = self.next(&mut pending) {
            let found = self
                .defined
                .get(&token)
                .filter(|_| !self.active.contains(&token))
                .cloned();
            let replacement = match found.as_deref() {
                Some(Macro::Known {
                    parameters: None,
                    body,
                    ..
                }) => self.substitute(body, &[], &[], nesting)?,
                Some(Macro::Known {
                    parameters: Some(parameters),
                    is_variadic,
                    body,
                }) if starts_a_call(&pending) => {
                    let most = if *is_variadic {
                        parameters.len()
                    } else {
                        usize::MAX
                    };
                    let arguments = self.take_arguments(&mut pending, most);
                    self.substitute(body, parameters, &arguments, nesting)?
                }
                Some(Macro::Uncertain) => {
                    output.push(UNKNOWN.into());
                    continue;
                }
                _ => {
                    output.push(token);
                    continue;
                }
            };
            self.active.insert(token.clone());
            pending.push(Pending::EndOf(token));
            pending.extend(replacement.into_iter().rev().map(Pending::Token));
        }
        Some(output)
    }

    fn next(&mut self, pending: &mut Vec<Pending>) -> Option<Token> {
        loop {
            match pending.pop()? {
                Pending::Token(token) => return Some(token),
                Pending::EndOf(name) => drop(self.active.remove(&name)),
            }
        }
    }

    /// Takes a list in parentheses, and splits it into at most `most` arguments.
    fn take_arguments(&mut self, pending: &mut Vec<Pending>, most: usize) -> Vec<Vec<Token>> {
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        self.next(pending);
        while let Some(token) = self.next(pending) {
            match &*token {
                ")" if depth == 0 => break,
                "," if depth == 0 && arguments.len() + 1 < most => {
                    arguments.push(std::mem::take(&mut current))
                }
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    current.push(token);
                }
            }
        }
        arguments.push(current);
        arguments
    }

    fn substitute(
        &mut self,
        body: &[Token],
        parameters: &[Token],
        arguments: &[Vec<Token>],
        nesting: usize,
    ) -> Option<Vec<Token>> {
        let is = |index: usize, text: &str| body.get(index).is_some_and(|token| **token == *text);
        let (mut output, mut has_left_side) = (Vec::<Token>::new(), false);
        for (index, token) in body
            .iter()
            .enumerate()
            .filter(|(_, token)| !token.starts_with('#'))
        {
            let before = index.wrapping_sub(1);
            let argument = parameters
                .iter()
                .position(|name| name == token)
                .map(|place| arguments.get(place).map_or(&[][..], Vec::as_slice));
            let mut piece = match argument {
                None => vec![token.clone()],
                Some(_) if is(before, "#") => vec!["\"\"".into()],
                Some(argument) if is(before, "##") || is(index + 1, "##") => argument.to_vec(),
                Some(argument) if nesting < MAX_NESTING => {
                    self.expand_nested(argument, nesting + 1)?
                }
                Some(_) => return None,
            };
            let is_pasted = is(before, "##") && has_left_side;
            has_left_side = is_pasted || !piece.is_empty();
            if is_pasted && let Some(left) = output.pop() {
                match piece.first_mut() {
                    // GNU's `, ## __VA_ARGS__` keeps the comma only if arguments follow.
                    None if &*left == "," => {}
                    Some(right) if &*left != "," => *right = format!("{left}{right}").into(),
                    _ => output.push(left),
                }
            }
            self.expanded_tokens += 1 + piece
                .iter()
                .map(|token| token.len().div_ceil(64))
                .sum::<usize>();
            if self.expanded_tokens > MAX_EXPANDED_TOKENS {
                return None;
            }
            output.append(&mut piece);
        }
        Some(output)
    }
}

fn starts_a_call(pending: &[Pending]) -> bool {
    let next = pending.iter().rev().find_map(|item| match item {
        Pending::Token(token) => Some(&**token),
        Pending::EndOf(_) => None,
    });
    next == Some("(")
}
