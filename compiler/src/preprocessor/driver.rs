//! Follows a source's directives.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::blocks::Blocks;
use super::files::{Files, Place};
use super::macros::{Macro, Macros};
use super::token::{self, BRANCH, Kind, Lexer, Token, UNKNOWN};
use super::{Answer, Mistake, Reader};
use crate::source::PORTABLE_HEADER_NAME;

const MAX_INCLUDE_DEPTH: usize = 200;

/// A line that is left for the compiler.
pub(crate) enum Passed {
    /// A directive, without its `#`.
    Directive(String),
    /// The `#include` of a header that is not the user's.
    Include(String),
}

/// An open `#if`. `None` stands for "only the compiler knows".
struct Branches {
    /// Whether the branch in hand is taken, and so are all those around it.
    is_active: Option<bool>,
    was_taken: Option<bool>,
    is_native: bool,
    /// Each branch starts at this depth of braces, whatever the one before it opened.
    depth: usize,
}

pub(crate) struct Preprocessor<'a, R> {
    pub(crate) reader: R,
    /// The code so far, with no macros or conditions left.
    pub(crate) tokens: Vec<Token>,
    /// Each with the number of tokens before it, and a token that gives its line.
    pub(crate) passed: Vec<(usize, Token, Passed)>,
    files: &'a Files<'a>,
    macros: Macros,
    saved_macros: HashMap<String, Vec<Option<Rc<Macro>>>>,
    read_once: HashSet<Place>,
    open: Vec<Branches>,
    blocks: Blocks,
    /// Code whose macros are still to expand. A call can go on past an `#if`.
    pending: Vec<Token>,
    /// Whether the condition in hand asks which compiler reads the source.
    asks_compiler: bool,
    depth: usize,
    includes: usize,
}

impl<'a, R: Reader> Preprocessor<'a, R> {
    pub(crate) fn new(files: &'a Files<'a>, reader: R) -> Self {
        Self {
            reader,
            tokens: Vec::new(),
            passed: Vec::new(),
            files,
            macros: Macros::new(R::MAX_TOKENS),
            saved_macros: HashMap::new(),
            read_once: HashSet::new(),
            open: Vec::new(),
            blocks: Blocks::default(),
            pending: Vec::new(),
            asks_compiler: false,
            depth: 0,
            includes: 0,
        }
    }

    /// Reads a text that is no header, after those that were read before.
    pub(crate) fn run(&mut self, text: &str) -> Result<(), Mistake> {
        self.read(text, &Place::Memory("-".into()))
    }

    /// From here on, only the compiler knows whether this is a macro, and what it means.
    pub(crate) fn doubt(&mut self, name: &Token) {
        self.macros
            .table
            .insert(name.text.clone(), Macro::uncertain(name));
    }

    fn is_active(&self) -> Option<bool> {
        self.open.last().map_or(Some(true), |open| open.is_active)
    }

    fn read(&mut self, text: &str, place: &Place) -> Result<(), Mistake> {
        let mut lexer = Lexer::new(text, place.shown().into());
        let (outer, mut last) = (self.open.len(), None);
        loop {
            let is_read = self.is_active() != Some(false);
            let wants = |token: &str| is_read && (R::TRANSLATES || self.blocks.keeps(token));
            let Some(mut line) = lexer.line(wants) else {
                break;
            };
            if self.open.last().is_some_and(|open| open.is_native) {
                line.tokens
                    .iter_mut()
                    .for_each(|token| token.is_native = true);
            }
            if !line.is_directive {
                self.pending.append(&mut line.tokens);
                continue;
            }
            let [_, word, rest @ ..] = &line.tokens[..] else {
                continue;
            };
            if word.text.starts_with("if") || word.text.starts_with("el") || word.is("endif") {
                self.branch(word, rest, outer, &mut lexer)?;
                last = Some(word.clone());
            } else if is_read && word.is("line") {
                let rest = self.macros.expand(rest.to_vec())?;
                let number = rest
                    .first()
                    .and_then(|number| number.text.parse::<u32>().ok());
                let number = number.ok_or_else(|| Mistake::at(word, "#line needs a number"))?;
                let change = (number as usize).wrapping_sub(word.line.wrapping_add(1));
                lexer.shift = lexer.shift.wrapping_add(change);
                if let Some(name) = rest.get(1) {
                    lexer.file = unquoted(&name.text).into();
                }
            } else if is_read {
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
    fn branch(
        &mut self,
        word: &Token,
        rest: &[Token],
        outer: usize,
        lexer: &mut Lexer,
    ) -> Result<(), Mistake> {
        let opens = word.text.starts_with("if");
        if !opens && self.open.len() == outer {
            return Err(Mistake::at(word, format!("#{} has no #if", word.text)));
        }
        if !opens
            && self
                .open
                .last()
                .is_some_and(|open| open.was_taken.is_none())
        {
            self.mark_branch(word)?;
        }
        let mut branches = self.open.pop_if(|_| !opens).unwrap_or_else(|| Branches {
            is_active: Some(false),
            was_taken: Some(self.is_active() == Some(false)),
            is_native: word.is_native,
            depth: self.blocks.depth,
        });
        self.asks_compiler = false;
        let holds = match (word.text.trim_start_matches("el"), rest) {
            ("endif", _) => return Ok(()),
            _ if branches.was_taken == Some(true) => Some(false),
            ("se", _) => Some(true),
            ("ifdef", [name, ..]) => self.is_defined(name),
            ("ifndef", [name, ..]) => self.is_defined(name).map(|is| !is).or_else(|| {
                // An include guard often has a name that looks like one of the compiler's.
                let is_new = opens && !self.macros.table.contains_key(&name.text);
                (is_new && lexer.is_next(&["#", "define", &name.text])).then_some(true)
            }),
            _ => self.holds(word, rest)?,
        };
        let is_taken = holds.filter(|&holds| !holds || branches.was_taken.is_some());
        if is_taken.is_none() {
            self.mark_branch(word)?;
            self.blocks.depth = branches.depth;
        }
        if is_taken != Some(false) {
            branches.was_taken = is_taken;
        }
        branches.is_active = is_taken.filter(|&is| !is || self.is_active().is_some());
        branches.is_native |= self.asks_compiler && R::TRANSLATES;
        self.open.push(branches);
        Ok(())
    }

    fn mark_branch(&mut self, word: &Token) -> Result<(), Mistake> {
        self.flush()?;
        self.tokens.push(word.with_text(Kind::Unknown, BRANCH));
        Ok(())
    }

    fn ask(&mut self, question: &str) -> Answer {
        let answer = self.reader.ask(question);
        // A header's guard has such a name too, but the compiler does not define it.
        self.asks_compiler |= matches!(answer, Answer::Defined(_)) && question.starts_with("__");
        answer
    }

    fn compiler_has(&mut self, question: &str) -> Option<bool> {
        match self.ask(question) {
            Answer::Defined(_) => Some(true),
            Answer::Undefined => Some(false),
            Answer::Unknown => None,
        }
    }

    fn is_defined(&mut self, name: &Token) -> Option<bool> {
        self.asks_compiler |= name.text.starts_with("ANYROC_");
        match (self.macros.table.get(&name.text), name.kind) {
            (Some(definition), _) => definition.is_certain().then_some(true),
            (None, Kind::Word) => self.compiler_has(&name.text),
            (None, kind) => (kind != Kind::Unknown).then_some(false),
        }
    }

    fn holds(&mut self, word: &Token, expression: &[Token]) -> Result<Option<bool>, Mistake> {
        self.asks_compiler |= expression
            .iter()
            .any(|token| token.text.starts_with("ANYROC_"));
        let tested = self.with_tests_answered(expression);
        let expanded = self.macros.expand_condition(tested)?;
        let mut numbers = Vec::new();
        for token in self.with_tests_answered(&expanded) {
            match (token.kind == Kind::Word).then(|| self.ask(&token.text)) {
                Some(Answer::Defined(value)) => numbers.extend(token::tokens(&value, &token.file)),
                Some(Answer::Unknown) => numbers.push(token.unknown()),
                Some(Answer::Undefined) | None => numbers.push(token),
            }
        }
        self.reader.decide(word, numbers)
    }

    /// Replaces each `defined NAME` and `__has_something(...)` by its value.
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
                    (
                        close + 1,
                        Some(
                            is_users
                                .then_some(true)
                                .or_else(|| self.compiler_has(&question)),
                        ),
                    )
                }
                _ => (1, None),
            };
            answered.push(match holds {
                Some(Some(holds)) => first.with_text(Kind::Number, u8::from(holds).to_string()),
                Some(None) => first.unknown(),
                None => first.clone(),
            });
            rest = &rest[length..];
        }
        answered
    }

    fn directive(&mut self, word: &Token, rest: &[Token], place: &Place) -> Result<(), Mistake> {
        let is_certain = self.is_active().is_some();
        match (&*word.text, rest) {
            ("define" | "undef", [name, ..]) if !is_certain => self.doubt(name),
            ("define", [name, rest @ ..]) if name.kind == Kind::Word => {
                let mut blocks = Blocks::default();
                let wanted = rest
                    .iter()
                    .filter(|token| R::TRANSLATES || blocks.keeps(&token.text));
                self.macros
                    .define(name, &wanted.cloned().collect::<Vec<_>>())?;
            }
            ("include" | "include_next" | "import", _) => self.include(word, rest, place)?,
            ("pragma", [once]) if once.is("once") => {
                self.read_once.extend(is_certain.then(|| place.identity()));
            }
            ("pragma", _) => self.pragma(word, rest)?,
            _ => {
                if let Some(name) = rest.first().filter(|_| word.is("undef")) {
                    self.macros.table.remove(&name.text);
                    self.reader.undefines(&name.text);
                }
                let line = format!("{} {}", word.text, token::spell(rest));
                self.pass(word, Passed::Directive(line));
            }
        }
        Ok(())
    }

    fn pass(&mut self, at: &Token, line: Passed) {
        if R::TRANSLATES {
            self.passed.push((self.tokens.len(), at.clone(), line));
        }
    }

    fn pragma(&mut self, word: &Token, rest: &[Token]) -> Result<(), Mistake> {
        match rest {
            // After this, nobody here knows which definition a pop brings back.
            [action, _, name, _]
                if action.text.ends_with("_macro") && self.is_active().is_none() =>
            {
                let name = name.with_text(Kind::Word, unquoted(&name.text));
                let saved = self.saved_macros.entry(name.text.to_string()).or_default();
                *saved = vec![Some(Macro::uncertain(&name)); saved.len() + 1];
                if action.is("pop_macro") {
                    self.doubt(&name);
                }
            }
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
            [first, ..] if R::TRANSLATES => {
                // The count in `#pragma unroll N` can be a macro.
                let line = match first.is("OPENCL") || first.is("STDC") {
                    true => token::spell(rest),
                    false => format!(
                        "{} {}",
                        first.text,
                        token::spell(&self.macros.expand(rest[1..].to_vec())?)
                    ),
                };
                self.pass(word, Passed::Directive(format!("pragma {line}")));
            }
            _ => {}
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
            self.reader.misses_header(&name, is_quoted);
            self.pass(word, Passed::Include(token::spell(&rest)));
            return Ok(());
        };
        if self.read_once.contains(&place.identity()) {
            return Ok(());
        }
        if word.is("import") && self.is_active().is_some() {
            self.read_once.insert(place.identity());
        }
        (self.depth, self.includes) = (self.depth + 1, self.includes + 1);
        if self.depth > MAX_INCLUDE_DEPTH || self.includes > R::MAX_INCLUDES {
            let limits = format!(
                "{MAX_INCLUDE_DEPTH} inside one another, or {} in all",
                R::MAX_INCLUDES
            );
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
        let mut rest = self
            .macros
            .expand(std::mem::take(&mut self.pending))?
            .into_iter();
        while let Some(token) = rest.next() {
            match rest.as_slice() {
                [_, text, _, ..] if token.is("_Pragma") => {
                    let line: Vec<_> = token::tokens(&unquoted(&text.text), &token.file).collect();
                    self.pragma(&token, &line)?;
                    rest.nth(2);
                }
                _ => self.tokens.push(token),
            }
        }
        Ok(())
    }
}

fn header_name(tokens: &[Token]) -> Option<String> {
    match tokens.split_first()? {
        _ if tokens.iter().any(|token| token.text.contains(UNKNOWN)) => None,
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
