//! A module of LLVM IR, as far as the marks need it.

use std::collections::{HashMap, HashSet};

use anyroc_code_object::demangle;

use super::instruction::Instruction;
use super::marker::{COPY, Marker};
use super::origin::Variable;
use super::syntax::{Pointer, address_space, from, items, name_and_list, plain_name, words};
use super::types::Types;
use crate::{Language, Source};

/// gfx12 has the second in place of the first.
pub(super) const BARRIERS: [&str; 2] = ["@llvm.amdgcn.s.barrier", "@llvm.amdgcn.s.barrier.signal"];

pub(super) struct Function<'a> {
    pub(super) name: &'a str,
    pub(super) parameters: Vec<&'a str>,
    pub(super) is_kernel: bool,
    /// The device libraries have no lines.
    pub(super) has_lines: bool,
    /// From its `define` to its closing brace.
    pub(super) lines: Vec<&'a str>,
}

enum Part<'a> {
    Line(&'a str),
    Function(Function<'a>),
}

#[derive(Default)]
pub(super) struct Module<'a> {
    parts: Vec<Part<'a>>,
    pub(super) types: Types<'a>,
    pub(super) globals: HashMap<&'a str, Variable<'a>>,
    /// The functions whose accesses get marks.
    pub(super) followed: HashSet<&'a str>,
    pub(super) with_lines: HashSet<&'a str>,
    pub(super) callers: HashMap<&'a str, Vec<&'a str>>,
    /// The functions that may reach a barrier.
    pub(super) synchronising: HashSet<&'a str>,
    /// A portable source keeps OpenCL's rules, even where it is compiled as C++.
    pub(super) has_opencls_rules: bool,
    users_words: HashSet<&'a str>,
}

impl<'a> Module<'a> {
    pub(super) fn read(text: &'a str, source: &'a Source) -> Self {
        let mut module = Self {
            has_opencls_rules: source.language != Language::Hip,
            ..Self::default()
        };
        let texts = source.headers.values().chain([&source.text]);
        let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
        module.users_words = (texts.filter_map(|text| str::from_utf8(text).ok()))
            .flat_map(|text| text.split(is_separator))
            .collect();
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let Some(mut function) = Function::begin(line) else {
                module.add_line(line);
                continue;
            };
            (function.lines).extend(lines.by_ref().take_while(|line| *line != "}"));
            function.lines.push("}");
            module.add_function(function);
        }
        let mut pending = Vec::from(BARRIERS);
        while let Some(name) = pending.pop() {
            if module.synchronising.insert(name) {
                pending.extend(module.callers.get(name).into_iter().flatten());
            }
        }
        module
    }

    fn add_line(&mut self, line: &'a str) {
        self.parts.push(Part::Line(line));
        let Some((name, rest)) = line.split_once(" = ") else {
            return;
        };
        if let Some(definition) = rest.strip_prefix("type ") {
            self.types.named.insert(name, definition);
        } else if name.starts_with("@_Z") && words(rest).contains(&"alias") {
            // The libraries keep one body for built-in functions that are alike.
            let body = items(rest).get(1).and_then(|body| Pointer::read(body));
            (self.followed).extend(body.into_iter().flat_map(|body| [name, body.value]));
        } else if name.starts_with('@')
            && let Some(global) = self.global(name, rest)
        {
            self.globals.insert(name, global);
        }
    }

    fn global(&self, name: &'a str, definition: &'a str) -> Option<Variable<'a>> {
        let head = *items(definition).first()?;
        let words = words(head);
        let keyword = (words.iter()).position(|word| ["global", "constant"].contains(word))?;
        let typed_value = from(head, words.get(keyword + 1)?);
        let space = words[..keyword].iter().find_map(|word| address_space(word));
        Some(Variable {
            pointer: Pointer {
                space: space.unwrap_or(0),
                value: name,
            },
            kind: self.types.read(typed_value)?,
            is_constant: words[keyword] == "constant",
            is_external: words[..keyword]
                .iter()
                .any(|word| word.starts_with("extern") && !word.ends_with("initialized")),
            initialiser: typed_value,
        })
    }

    fn add_function(&mut self, function: Function<'a>) {
        // OpenCL's built-in functions have mangled names, and the libraries' inner ones have not.
        if function.has_lines || function.name.starts_with("@_Z") {
            self.followed.insert(function.name);
        }
        (self.with_lines).extend(function.has_lines.then_some(function.name));
        let calls = function.lines.iter().filter(|line| line.contains("call "));
        for call in calls.filter_map(|line| Instruction::read(line)?.call()) {
            let callers = self.callers.entry(call.callee).or_default();
            callers.push(function.name);
        }
        self.parts.push(Part::Function(function));
    }

    fn functions(&self) -> impl Iterator<Item = &Function<'a>> {
        self.parts.iter().filter_map(|part| match part {
            Part::Function(function) => Some(function),
            Part::Line(_) => None,
        })
    }

    pub(super) fn has_typed_pointers(&self) -> bool {
        let mut parameters = self.functions().flat_map(|function| &function.parameters);
        parameters.any(|parameter| words(parameter).iter().any(|word| word.ends_with('*')))
    }

    /// The user's name for a variable. LLVM adds the function's name to some, and numbers to others.
    pub(super) fn users_name(&self, value: &str) -> String {
        let name = plain_name(value);
        let name = demangle(&name).unwrap_or(name);
        let is_name = |part: &&str| {
            part.starts_with(|c: char| !c.is_ascii_digit()) && !part.starts_with("addr")
        };
        let last = name.rsplit(['.', ':']).find(is_name).unwrap_or(&name);
        let mut stems = std::iter::successors(Some(last), |stem| {
            stem.strip_suffix(|c: char| c.is_ascii_digit())
        });
        let stem = stems.find(|stem| self.users_words.contains(stem));
        (stem.unwrap_or(last)).replace(|c: char| !c.is_alphanumeric() && c != '_', "")
    }

    pub(super) fn marked(&self) -> String {
        let (mut text, mut serial) = (String::new(), 0);
        for part in &self.parts {
            match part {
                Part::Line(line) => text.extend([line, "\n"]),
                Part::Function(function) => text += &Marker::new(self, function, &mut serial).run(),
            }
        }
        if !self.callers.contains_key(COPY) {
            text += &format!("declare void {COPY}(ptr addrspace(5), ptr addrspace(5), i32, i1)\n");
        }
        text
    }
}

impl<'a> Function<'a> {
    fn begin(line: &'a str) -> Option<Self> {
        let words = words(line.strip_prefix("define ")?.strip_suffix('{')?);
        let (name, parameters) = words.iter().find_map(|word| name_and_list(word))?;
        Some(Self {
            name,
            parameters,
            is_kernel: words.contains(&"amdgpu_kernel"),
            has_lines: words.contains(&"!dbg"),
            lines: vec![line],
        })
    }
}
