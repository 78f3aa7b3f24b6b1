//! Preprocessed code with its brackets matched, and the edits that the translator makes to it.

use std::ops::Range;

use crate::preprocessor::{Kind, Token};

pub(super) struct Code {
    pub(super) tokens: Vec<Token>,
    /// For a bracket, the index of its partner. For any other token, its own.
    partners: Vec<usize>,
    /// For each token, the index of the innermost bracket that it is inside.
    parents: Vec<Option<usize>>,
    /// What to write for each token. Edits never move one, so every step reads the user's own code.
    pub(super) edits: Vec<Edit>,
}

#[derive(Clone, Default)]
pub(super) struct Edit {
    pub(super) before: String,
    pub(super) instead: Option<String>,
    pub(super) after: String,
}

/// A function that is declared or defined outside any other.
pub(super) struct Function {
    /// The index of its first token.
    pub(super) start: usize,
    /// The index of its name, which its `(` follows.
    pub(super) name: usize,
    /// The index of its `{`.
    pub(super) body: Option<usize>,
    pub(super) is_kernel: bool,
}

/// Words that are followed by parentheses in a declaration, and name no function.
const ATTRIBUTES: [&str; 7] = [
    "__attribute__",
    "MAX_GROUP_SIZE",
    "__launch_bounds__",
    "__align__",
    "alignas",
    "__typeof__",
    "typeof",
];

impl Code {
    pub(super) fn new(tokens: Vec<Token>) -> Self {
        let mut partners: Vec<_> = (0..tokens.len()).collect();
        let (mut parents, mut open) = (Vec::with_capacity(tokens.len()), Vec::new());
        for (index, token) in tokens.iter().enumerate() {
            if matches!(&*token.text, ")" | "]" | "}")
                && let Some(partner) = open.pop()
            {
                partners.swap(index, partner);
            }
            parents.push(open.last().copied());
            if matches!(&*token.text, "(" | "[" | "{") {
                open.push(index);
            }
        }
        Self {
            edits: vec![Edit::default(); tokens.len()],
            tokens,
            partners,
            parents,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.tokens.len()
    }

    /// The text of a token, or nothing outside the code.
    pub(super) fn text(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| &token.text)
    }

    pub(super) fn previous(&self, index: usize) -> &str {
        self.text(index.wrapping_sub(1))
    }

    pub(super) fn is_word(&self, index: usize) -> bool {
        self.tokens
            .get(index)
            .is_some_and(|token| token.kind == Kind::Word)
    }

    pub(super) fn is_member(&self, index: usize) -> bool {
        matches!(self.previous(index), "." | "->" | "::")
    }

    pub(super) fn is_attribute(&self, index: usize) -> bool {
        ATTRIBUTES.contains(&self.text(index))
    }

    pub(super) fn partner(&self, index: usize) -> usize {
        self.partners.get(index).copied().unwrap_or(index)
    }

    pub(super) fn parent(&self, index: usize) -> Option<usize> {
        self.parents.get(index).copied().flatten()
    }

    /// What the bracket at `open` holds.
    pub(super) fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.partner(open).max(open + 1)
    }

    /// The indices in `range` that are inside no bracket there. Of a pair, only the opening one is given.
    pub(super) fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |&index: &usize| Some(self.partner(index).max(index) + 1);
        std::iter::successors(Some(range.start), next).take_while(move |&index| index < range.end)
    }

    /// Splits `range` at its outermost commas.
    pub(super) fn list(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let commas = self
            .outermost(range.clone())
            .filter(|&index| self.text(index) == ",");
        let mut start = range.start;
        let part = |end: usize| std::mem::replace(&mut start, end + 1)..end;
        commas.chain([range.end]).map(part).collect()
    }

    pub(super) fn replace(&mut self, index: usize, text: impl Into<String>) {
        self.edits[index].instead = Some(text.into());
    }

    /// What is to be written for a token, without what goes around it.
    pub(super) fn edited(&self, index: usize) -> &str {
        self.edits[index]
            .instead
            .as_deref()
            .unwrap_or(self.text(index))
    }

    pub(super) fn functions(&self) -> Vec<Function> {
        let (mut functions, mut start, mut name) = (Vec::new(), 0, None);
        let (mut is_kernel, mut may_be_function) = (false, true);
        for index in self.outermost(0..self.len()) {
            match self.text(index) {
                "__kernel" | "kernel" => is_kernel = true,
                "=" | "typedef" => may_be_function = false,
                end @ (";" | "{") if end == ";" || name.is_some() => {
                    functions.extend(name.take().map(|name| Function {
                        start,
                        name,
                        body: (end == "{").then_some(index),
                        is_kernel,
                    }));
                    (start, is_kernel, may_be_function) = (self.partner(index) + 1, false, true);
                }
                _ if may_be_function
                    && self.is_word(index)
                    && !self.is_attribute(index)
                    && self.text(index + 1) == "(" =>
                {
                    name = Some(index)
                }
                _ => {}
            }
        }
        functions
    }
}
