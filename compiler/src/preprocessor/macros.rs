//! Defines and expands C's macros.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Mistake;
use super::token::{self, Kind, Token, quoted};

const MAX_NESTING: usize = 256;

pub(super) struct Macro {
    /// `None` for a macro that takes no arguments.
    parameters: Option<Vec<Rc<str>>>,
    is_variadic: bool,
    body: Vec<Token>,
}

impl Macro {
    /// One that was defined or undefined in a branch that the compiler may not have taken.
    pub(super) fn uncertain(at: &Token) -> Rc<Self> {
        Rc::new(Self {
            parameters: None,
            is_variadic: false,
            body: vec![at.unknown()],
        })
    }

    pub(super) fn is_certain(&self) -> bool {
        self.body
            .first()
            .is_none_or(|first| first.kind != Kind::Unknown)
    }
}

enum Item {
    Token(Token),
    /// From here on, this macro can expand again.
    End(Rc<str>),
}

#[derive(Default)]
pub(super) struct Macros {
    pub(super) table: HashMap<Rc<str>, Rc<Macro>>,
    expanding: HashSet<Rc<str>>,
    counter: usize,
    produced: usize,
    max_produced: usize,
    nesting: usize,
    is_in_condition: bool,
}

impl Macros {
    pub(super) fn new(max_produced: usize) -> Self {
        Self {
            max_produced,
            ..Self::default()
        }
    }

    /// `rest` is what follows the name in a `#define`.
    pub(super) fn define(&mut self, name: &Token, mut rest: &[Token]) -> Result<(), Mistake> {
        let (mut parameters, mut is_variadic) = (None, false);
        if rest
            .first()
            .is_some_and(|open| open.is("(") && !open.follows_space)
        {
            let malformed = || Mistake::at(name, "this macro's list of parameters is malformed");
            let close = rest.iter().position(|token| token.is(")"));
            let list = &rest[1..close.ok_or_else(malformed)?];
            let names = parameters.insert(Vec::new());
            for parameter in list
                .split(|token| token.is(","))
                .filter(|_| !list.is_empty())
            {
                is_variadic = parameter.last().is_some_and(|last| last.is("..."));
                names.push(
                    match &parameter[..parameter.len() - usize::from(is_variadic)] {
                        [] if is_variadic => "__VA_ARGS__".into(),
                        [word] if word.kind == Kind::Word => word.text.clone(),
                        _ => return Err(malformed()),
                    },
                );
            }
            rest = &rest[list.len() + 2..];
        }
        let definition = Macro {
            parameters,
            is_variadic,
            body: rest.to_vec(),
        };
        self.table.insert(name.text.clone(), Rc::new(definition));
        Ok(())
    }

    /// Leaves the operand of a `defined` that a macro produces as it is.
    pub(super) fn expand_condition(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>, Mistake> {
        self.is_in_condition = true;
        let expanded = self.expand(tokens);
        self.is_in_condition = false;
        expanded
    }

    pub(super) fn expand(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>, Mistake> {
        let mut output = Vec::<Token>::with_capacity(tokens.len());
        let mut input: Vec<_> = tokens.into_iter().rev().map(Item::Token).collect();
        while let Some(mut name) = self.next(&mut input) {
            if self.is_in_condition {
                let before = output.iter().rev().take(2).find(|token| !token.is("("));
                name.is_spent |= before.is_some_and(|word| word.is("defined"));
            }
            let is_called = || {
                let mut ahead = input.iter().rev().filter_map(|item| match item {
                    Item::Token(token) => Some(token),
                    Item::End(_) => None,
                });
                ahead.next().is_some_and(|next| next.is("("))
            };
            let definition = match self.table.get(&name.text) {
                Some(found) if !name.is_spent && (found.parameters.is_none() || is_called()) => {
                    found.clone()
                }
                _ => {
                    output.push(self.built_in(name));
                    continue;
                }
            };
            let arguments = self.arguments(&name, &definition, &mut input)?;
            let mut replacement = self.replacement(&name, &definition, &arguments)?;
            self.count(&name, std::slice::from_ref(&name))?;
            if let Some(first) = replacement.first_mut() {
                first.follows_space = name.follows_space;
            }
            self.expanding.insert(name.text.clone());
            input.push(Item::End(name.text));
            input.extend(replacement.into_iter().rev().map(Item::Token));
        }
        Ok(output)
    }

    fn count(&mut self, name: &Token, tokens: &[Token]) -> Result<(), Mistake> {
        // `#` and `##` can double the length of one token too.
        self.produced += tokens
            .iter()
            .map(|token| 1 + token.text.len() / 64)
            .sum::<usize>();
        let most = self.max_produced;
        if self.produced <= most && self.nesting <= MAX_NESTING {
            return Ok(());
        }
        let limits = format!("{most} tokens, or {MAX_NESTING} calls inside one another");
        Err(Mistake::at(
            name,
            format!("macros pass the limit of {limits}"),
        ))
    }

    fn next(&mut self, input: &mut Vec<Item>) -> Option<Token> {
        loop {
            match input.pop()? {
                Item::End(name) => drop(self.expanding.remove(&name)),
                Item::Token(mut token) => {
                    token.is_spent |= self.expanding.contains(&token.text);
                    return Some(token);
                }
            }
        }
    }

    fn built_in(&mut self, token: Token) -> Token {
        match &*token.text {
            "__LINE__" => token.with_text(Kind::Number, token.line.to_string()),
            "__FILE__" => token.with_text(Kind::Quoted, quoted(&token.file)),
            "__COUNTER__" => {
                self.counter += 1;
                token.with_text(Kind::Number, (self.counter - 1).to_string())
            }
            _ => token,
        }
    }

    fn arguments(
        &mut self,
        name: &Token,
        definition: &Macro,
        input: &mut Vec<Item>,
    ) -> Result<Vec<Vec<Token>>, Mistake> {
        let Some(wanted) = definition.parameters.as_ref().map(Vec::len) else {
            return Ok(Vec::new());
        };
        self.next(input);
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let unclosed = || Mistake::at(name, format!("the call of {} has no `)`", name.text));
            let token = self.next(input).ok_or_else(unclosed)?;
            let takes_rest = definition.is_variadic && arguments.len() + 1 == wanted;
            match &*token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && !takes_rest => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            current.push(token);
        }
        if wanted > 0 || !current.is_empty() || !arguments.is_empty() {
            arguments.push(current);
        }
        if definition.is_variadic && arguments.len() + 1 == wanted {
            arguments.push(Vec::new());
        }
        if arguments.len() != wanted {
            let (text, given) = (&name.text, arguments.len());
            let message = format!("the macro {text} takes {wanted} arguments, not {given}");
            return Err(Mistake::at(name, message));
        }
        Ok(arguments)
    }

    /// The macro's body with the arguments in it, all on the line of the call.
    fn replacement(
        &mut self,
        name: &Token,
        definition: &Macro,
        arguments: &[Vec<Token>],
    ) -> Result<Vec<Token>, Mistake> {
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        let place_of = |token: &Token| parameters.iter().position(|name| *name == token.text);
        let is_rest = |place| definition.is_variadic && place == Some(parameters.len() - 1);
        let has_rest = arguments.last().is_some_and(|rest| !rest.is_empty());
        let body = with_optional_parts(&definition.body, has_rest);
        let mut expanded = vec![None; arguments.len()];
        // An empty argument beside `##` leaves a token with no text, which is dropped at the end.
        let mut output = Vec::<Token>::new();
        let (mut body, mut pastes) = (body.into_iter().peekable(), false);
        while let Some(token) = body.next() {
            if token.is("##") {
                pastes = true;
                continue;
            }
            let operand = body.next_if(|next| token.is("#") && place_of(next).is_some());
            let mut part = match (operand.and_then(place_of), place_of(token)) {
                (Some(place), _) => {
                    vec![token.with_text(Kind::Quoted, quoted(&token::spell(&arguments[place])))]
                }
                (_, Some(place)) if pastes || body.peek().is_some_and(|next| next.is("##")) => {
                    let mut raw = arguments[place].clone();
                    raw.extend(raw.is_empty().then(|| token.with_text(Kind::Word, "")));
                    raw
                }
                (_, Some(place)) => match &expanded[place] {
                    Some(known) => Vec::clone(known),
                    None => {
                        self.nesting += 1;
                        self.count(name, &arguments[place])?;
                        let argument = self.expand(arguments[place].clone())?;
                        self.nesting -= 1;
                        expanded[place].insert(argument).clone()
                    }
                },
                _ => vec![token.clone()],
            };
            if let Some(first) = part.first_mut() {
                first.follows_space = token.follows_space;
            }
            if std::mem::take(&mut pastes)
                && let Some(left) = output.pop()
            {
                // `, ## __VA_ARGS__` keeps the comma only if something follows it.
                if left.is(",") && is_rest(place_of(token)) {
                    output.extend(has_rest.then_some(left));
                } else {
                    part[0] = pasted(name, &left, &part[0])?;
                }
            }
            self.count(name, &part)?;
            output.extend(part);
        }
        output.retain(|token| !token.text.is_empty());
        for token in &mut output {
            (token.file, token.line, token.column) = (name.file.clone(), name.line, None);
            token.macro_column = name.column.or(name.macro_column);
            token.is_native |= name.is_native;
        }
        Ok(output)
    }
}

/// Resolves each `__VA_OPT__(...)`.
fn with_optional_parts(body: &[Token], are_kept: bool) -> Vec<&Token> {
    let (mut kept, mut tokens) = (Vec::new(), body.iter());
    while let Some(token) = tokens.next() {
        if !token.is("__VA_OPT__") {
            kept.push(token);
            continue;
        }
        let mut depth = 0;
        let is_inside = |token: &&Token| {
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            depth > 0
        };
        let inside = tokens.by_ref().take_while(is_inside).skip(1);
        kept.extend(inside.filter(|_| are_kept));
    }
    kept
}

fn pasted(name: &Token, left: &Token, right: &Token) -> Result<Token, Mistake> {
    let text = format!("{}{}", left.text, right.text);
    match token::kind_of(&text) {
        _ if [left.kind, right.kind].contains(&Kind::Unknown) => Ok(left.unknown()),
        Some(kind) => Ok(left.with_text(kind, text)),
        None if text.is_empty() => Ok(left.clone()),
        None => Err(Mistake::at(
            name,
            format!("## makes {text}, which is not one token"),
        )),
    }
}
