//! Follows a source's directives, so that the translator sees the code that a compiler would.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::files::{Files, Place};
use super::macros::{Macro, Macros};
use super::questions::Answers;
use super::token::{self, Kind, Token};
use super::{Mistake, condition};
use crate::source::PORTABLE_HEADER_NAME;

const MAX_INCLUDE_DEPTH: usize = 200;
const MAX_INCLUDES: usize = 100_000;

/// A line that is left for the compiler.
pub(super) enum Passed {
    /// A directive, without its `#`.
    Directive(String),
    /// The `#include` of a header that is not the user's.
    Include(String),
}

/// A source with no macros or conditions left.
#[derive(Default)]
pub(super) struct Preprocessed {
    pub(super) tokens: Vec<Token>,
    /// Each with the number of tokens before it, and a token that gives its line.
    pub(super) passed: Vec<(usize, Token, Passed)>,
    /// What was assumed of the compiler, each with the number of its headers included by then.
    pub(super) questions: BTreeMap<String, usize>,
}

/// An open `#if`.
struct Branches {
    is_active: bool,
    was_taken: bool,
    is_native: bool,
}

pub(super) struct Preprocessor<'a> {
    files: &'a Files<'a>,
    answers: &'a Answers,
    macros: Macros,
    saved_macros: HashMap<String, Vec<Option<Rc<Macro>>>>,
    undefined: HashSet<Rc<str>>,
    read_once: HashSet<Place>,
    open: Vec<Branches>,
    /// Code whose macros are still to expand. A call can go on past an `#if`.
    pending: Vec<Token>,
    /// Whether the condition in hand asks which compiler reads the source.
    asks_compiler: bool,
    depth: usize,
    includes: usize,
    compilers_headers: usize,
    output: Preprocessed,
}

impl<'a> Preprocessor<'a> {
    pub(super) fn new(files: &'a Files<'a>, answers: &'a Answers) -> Self {
        Self {
            files,
            answers,
            macros: Macros::default(),
            saved_macros: HashMap::new(),
            undefined: HashSet::new(),
            read_once: HashSet::new(),
            open: Vec::new(),
            pending: Vec::new(),
            asks_compiler: false,
            depth: 0,
            includes: 0,
            compilers_headers: 0,
            output: Preprocessed::default(),
        }
    }

    /// A mistake becomes an `#error`, since it may rest on an assumption that the compiler corrects.
    pub(super) fn run(mut self, text: &str) -> Preprocessed {
        if let Err(mistake) = self.read(text, &Place::Memory("-".into())) {
            self.output.tokens.clear();
            self.output
                .passed
                .retain(|(.., line)| matches!(line, Passed::Include(_)));
            self.output.refuse(mistake);
        }
        self.output
    }

    fn read(&mut self, text: &str, place: &Place) -> Result<(), Mistake> {
        let (mut file, mut shift) = (Rc::from(place.shown()), 0);
        let (outer, mut last) = (self.open.len(), None);
        for mut line in token::lines(text, &file) {
            let is_native = self.open.last().is_some_and(|open| open.is_native);
            for token in &mut line {
                (token.file, token.is_native) = (file.clone(), is_native);
                token.line = token.line.wrapping_add(shift);
            }
            let is_active = self.open.last().is_none_or(|open| open.is_active);
            let [hash, rest @ ..] = &line[..] else {
                continue;
            };
            if !hash.is("#") {
                self.pending.extend(line.into_iter().filter(|_| is_active));
                continue;
            }
            let [word, rest @ ..] = rest else { continue };
            if word.text.starts_with("if") || word.text.starts_with("el") || word.is("endif") {
                self.branch(word, rest, outer)?;
                last = Some(word.clone());
            } else if is_active && word.is("line") {
                let rest = self.macros.expand(rest.to_vec())?;
                let number = rest
                    .first()
                    .and_then(|number| number.text.parse::<u32>().ok());
                let number = number.ok_or_else(|| Mistake::at(word, "#line needs a number"))?;
                shift = shift
                    .wrapping_add(number as usize)
                    .wrapping_sub(word.line.wrapping_add(1));
                file = rest.get(1).map_or(file, |name| unquoted(&name.text).into());
            } else if is_active {
                self.flush()?;
                self.directive(word, rest, place)?;
            }
        }
        match last.filter(|_| self.open.len() > outer) {
            Some(word) => Err(Mistake::at(&word, "an #if in this file has no #endif")),
            None => self.flush(),
        }
    }

    /// `outer` is the number of conditions that were open when this file began.
    fn branch(&mut self, word: &Token, rest: &[Token], outer: usize) -> Result<(), Mistake> {
        let mut branches = match word.text.starts_with("if") {
            true => Branches {
                is_active: false,
                was_taken: self.open.last().is_some_and(|open| !open.is_active),
                is_native: word.is_native,
            },
            false => (self.open.len() > outer)
                .then(|| self.open.pop())
                .flatten()
                .ok_or_else(|| Mistake::at(word, format!("#{} has no #if", word.text)))?,
        };
        self.asks_compiler = false;
        branches.is_active = match (word.text.trim_start_matches("el"), rest) {
            ("endif", _) => return Ok(()),
            _ if branches.was_taken => false,
            ("se", _) => true,
            ("ifdef", [name, ..]) => self.is_defined(name),
            ("ifndef", [name, ..]) => !self.is_defined(name),
            _ => self.holds(word, rest)?,
        };
        branches.was_taken |= branches.is_active;
        branches.is_native |= self.asks_compiler;
        self.open.push(branches);
        Ok(())
    }

    /// What the compiler has for a macro or test that the source does not define.
    fn ask(&mut self, question: &str) -> Option<&'a str> {
        let answer = self.answers.0.get(question).map(String::as_str);
        // A header's guard has such a name too, but the compiler does not define it.
        self.asks_compiler |= answer.is_some() && question.starts_with("__");
        if answer.is_none() && !question.starts_with("ANYROC_") {
            let questions = &mut self.output.questions;
            questions
                .entry(question.into())
                .or_insert(self.compilers_headers);
        }
        answer
    }

    fn is_defined(&mut self, name: &Token) -> bool {
        self.asks_compiler |= name.text.starts_with("ANYROC_");
        self.macros.table.contains_key(&name.text)
            || name.kind == Kind::Word
                && !self.undefined.contains(&name.text)
                && self.ask(&name.text).is_some()
    }

    fn holds(&mut self, word: &Token, expression: &[Token]) -> Result<bool, Mistake> {
        self.asks_compiler |= expression
            .iter()
            .any(|token| token.text.starts_with("ANYROC_"));
        let tested = self.with_tests_answered(expression);
        let expanded = self.macros.expand(tested)?;
        let mut numbers = Vec::new();
        for token in self.with_tests_answered(&expanded) {
            let is_unknown = token.kind == Kind::Word && !self.undefined.contains(&token.text);
            match is_unknown.then(|| self.ask(&token.text)).flatten() {
                Some(value) => numbers.extend(token::lines(value, &token.file).concat()),
                None => numbers.push(token),
            }
        }
        condition::holds(&numbers)
            .ok_or_else(|| Mistake::at(word, "this condition is not an integer expression"))
    }

    /// Replaces each `defined NAME` and `__has_something(...)` by 0 or 1.
    fn with_tests_answered(&mut self, mut rest: &[Token]) -> Vec<Token> {
        let mut answered = Vec::new();
        while let Some(first) = rest.first() {
            let call = first.text.starts_with("__has_").then(|| {
                let is_called = rest.get(1).is_some_and(|open| open.is("("));
                rest.iter()
                    .position(|token| token.is(")"))
                    .filter(|_| is_called)
            });
            let (length, holds) = match (rest, call.flatten()) {
                ([_, open, name, _, ..], _) if first.is("defined") && open.is("(") => {
                    (4, Some(self.is_defined(name)))
                }
                ([_, name, ..], _) if first.is("defined") => (2, Some(self.is_defined(name))),
                (_, Some(close)) => {
                    let header = header_name(&rest[2..close]).filter(|_| first.is("__has_include"));
                    let is_users = header.is_some_and(|name| {
                        name == PORTABLE_HEADER_NAME || !self.files.find(&name, None).is_empty()
                    });
                    let question = format!("{}({})", first.text, token::spell(&rest[2..close]));
                    (close + 1, Some(is_users || self.ask(&question).is_some()))
                }
                _ => (1, None),
            };
            answered.push(holds.map_or(first.clone(), |holds| {
                first.with_text(Kind::Number, u8::from(holds).to_string())
            }));
            rest = &rest[length..];
        }
        answered
    }

    fn directive(&mut self, word: &Token, rest: &[Token], place: &Place) -> Result<(), Mistake> {
        match (&*word.text, rest) {
            ("define", [name, rest @ ..]) if name.kind == Kind::Word => {
                return self.macros.define(name, rest);
            }
            ("undef", [name, ..]) => {
                self.macros.table.remove(&name.text);
                self.undefined.insert(name.text.clone());
            }
            ("include" | "include_next", _) => return self.include(word, rest, place),
            ("pragma", [once]) if once.is("once") => {
                self.read_once.insert(place.identity());
                return Ok(());
            }
            ("pragma", _) => return self.pragma(word, rest),
            _ => {}
        }
        let line = format!("{} {}", word.text, token::spell(rest));
        self.output.pass(word, Passed::Directive(line));
        Ok(())
    }

    fn pragma(&mut self, word: &Token, rest: &[Token]) -> Result<(), Mistake> {
        match rest {
            [push, _, name, _] if push.is("push_macro") => {
                let name = unquoted(&name.text);
                let current = self.macros.table.get(name.as_str()).cloned();
                self.saved_macros.entry(name).or_default().push(current);
            }
            [pop, _, name, _] if pop.is("pop_macro") => {
                let name = unquoted(&name.text);
                match self.saved_macros.get_mut(&name).and_then(Vec::pop) {
                    Some(Some(saved)) => drop(self.macros.table.insert(name.into(), saved)),
                    Some(None) => drop(self.macros.table.remove(name.as_str())),
                    None => {}
                }
            }
            [first, ..] => {
                // The count in `#pragma unroll N` can be a macro.
                let line = match first.is("OPENCL") || first.is("STDC") {
                    true => token::spell(rest),
                    false => format!(
                        "{} {}",
                        first.text,
                        token::spell(&self.macros.expand(rest[1..].to_vec())?)
                    ),
                };
                self.output
                    .pass(word, Passed::Directive(format!("pragma {line}")));
            }
            [] => {}
        }
        Ok(())
    }

    fn include(&mut self, word: &Token, rest: &[Token], includer: &Place) -> Result<(), Mistake> {
        let rest = match header_name(rest) {
            Some(_) => rest.to_vec(),
            None => self.macros.expand(rest.to_vec())?,
        };
        let name = header_name(&rest)
            .ok_or_else(|| Mistake::at(word, "#include needs \"FILE\" or <FILE>"))?;
        if name == PORTABLE_HEADER_NAME {
            return Ok(());
        }
        let is_quoted = rest[0].kind == Kind::Quoted;
        let mut places = self.files.find(&name, is_quoted.then_some(includer));
        if word.is("include_next") {
            let own = places.iter().rposition(|place| place == includer);
            places.drain(..own.map_or(0, |own| own + 1));
        }
        // Code for one vendor may name the vendor's folder for its headers, which are not ours to translate.
        let is_users =
            |place: &&Place| is_quoted || !word.is_native || matches!(place, Place::Memory(_));
        let Some(place) = places.first().filter(is_users) else {
            self.compilers_headers += 1;
            self.output.pass(word, Passed::Include(token::spell(&rest)));
            return Ok(());
        };
        if self.read_once.contains(&place.identity()) {
            return Ok(());
        }
        (self.depth, self.includes) = (self.depth + 1, self.includes + 1);
        if self.depth > MAX_INCLUDE_DEPTH || self.includes > MAX_INCLUDES {
            let limits =
                format!("{MAX_INCLUDE_DEPTH} inside one another, or {MAX_INCLUDES} in all");
            return Err(Mistake::at(
                word,
                format!("includes pass the limit of {limits}"),
            ));
        }
        let unreadable = |error| Mistake::at(word, format!("cannot read {name}: {error}"));
        self.read(&self.files.read(place).map_err(unreadable)?, place)?;
        self.depth -= 1;
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Mistake> {
        let expanded = self.macros.expand(std::mem::take(&mut self.pending))?;
        let mut rest = &expanded[..];
        loop {
            match rest {
                [word, _, text, _, after @ ..] if word.is("_Pragma") => {
                    self.pragma(
                        word,
                        &token::lines(&unquoted(&text.text), &word.file).concat(),
                    )?;
                    rest = after;
                }
                [token, after @ ..] => {
                    self.output.tokens.push(token.clone());
                    rest = after;
                }
                [] => return Ok(()),
            }
        }
    }
}

impl Preprocessed {
    fn pass(&mut self, at: &Token, line: Passed) {
        self.passed.push((self.tokens.len(), at.clone(), line));
    }

    /// Has the compiler report a mistake, before anything else that it may say of the code.
    pub(super) fn refuse(&mut self, Mistake { at, message }: Mistake) {
        let line = format!("error {}", super::macros::quoted(&message));
        self.passed.insert(0, (0, at, Passed::Directive(line)));
    }
}

fn header_name(tokens: &[Token]) -> Option<String> {
    match tokens.split_first()? {
        (name, _) if name.kind == Kind::Quoted => Some(name.text.trim_matches('"').into()),
        (open, rest) if open.is("<") => Some(token::spell(
            &rest[..rest.iter().position(|token| token.is(">"))?],
        )),
        _ => None,
    }
}

fn unquoted(literal: &str) -> String {
    let inside = literal
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    let parts = inside.unwrap_or(literal).split("\\\\");
    parts
        .map(|part| part.replace("\\\"", "\""))
        .collect::<Vec<_>>()
        .join("\\")
}
