//! Translates OpenCL's address spaces and kernels to C++.
//!
//! In OpenCL C an address space is part of a type, so the same word says where a variable is and where
//! a pointer points. In HIP and CUDA pointers are generic, and only a variable's own place is written.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::code::{Code, Function};
use super::{Mistake, vocabulary};

#[derive(Clone, Copy, PartialEq)]
enum Space {
    Local,
    Constant,
    /// Global or private, for which C++ needs no word.
    Other,
}

/// Where a declared thing is, and where it points.
#[derive(Clone, Copy, Default)]
struct Places {
    own: Option<Space>,
    target: Option<Space>,
}

struct Spaces<'a> {
    code: &'a mut Code,
    typedefs: HashMap<Rc<str>, Places>,
}

fn space_named(word: &str) -> Option<Space> {
    match word.strip_prefix("__").unwrap_or(word) {
        "local" => Some(Space::Local),
        "constant" => Some(Space::Constant),
        "global" | "private" => Some(Space::Other),
        _ => None,
    }
}

pub(super) fn translate(code: &mut Code, functions: &[Function]) -> Result<(), Mistake> {
    let mut spaces = Spaces {
        code,
        typedefs: HashMap::new(),
    };
    (0..spaces.code.len()).for_each(|index| spaces.keyword(index));
    let mut start = 0;
    while start < spaces.code.len() {
        let end = spaces.statement_end(start);
        spaces.declaration(start..end)?;
        start = end + 1;
    }
    let kernels = functions.iter().filter(|function| function.is_kernel);
    kernels.for_each(|kernel| spaces.kernel(kernel));
    Ok(())
}

impl Spaces<'_> {
    /// The address space that the token names. In code for one vendor, `local` is a name like any other.
    fn space(&self, index: usize) -> Option<Space> {
        let token = &self.code.tokens[index];
        space_named(&token.text).filter(|_| !token.is_native || token.text.starts_with("__"))
    }

    fn keyword(&mut self, index: usize) {
        let code = &*self.code;
        let is_const = |&near: &usize| code.text(near) == "const";
        let words_from = |near| (near..).take_while(|&near| code.is_word(near));
        let words_before = || (0..index).rev().take_while(|&near| code.is_word(near));
        let spelling = match (self.space(index), code.text(index)) {
            (Some(Space::Constant), _) => {
                let has_const = words_before()
                    .chain(words_from(index))
                    .any(|near| is_const(&near));
                if has_const { "" } else { "const" }
            }
            (Some(_), _) | (_, "register") => "",
            (_, "restrict") => "__restrict__",
            (_, "_Static_assert") => "static_assert",
            (_, "_Bool") => "bool",
            _ => return,
        };
        self.code.replace(index, spelling);
    }

    /// The `;`, or the bracket of a block, that ends what starts at `start`.
    fn statement_end(&self, start: usize) -> usize {
        let code = &*self.code;
        let is_tag = |index: usize| matches!(code.previous(index), "struct" | "union" | "enum");
        let (mut follows_tag, mut has_value) = (false, false);
        let ends = |&index: &usize| {
            follows_tag =
                is_tag(index) || follows_tag && !matches!(code.previous(index), "*" | ",");
            follows_tag &= code.text(index) != "(" || code.is_attribute(index.wrapping_sub(1));
            has_value |= code.text(index) == "=";
            match code.text(index) {
                "{" => !follows_tag && !has_value,
                text => text == ";" || text == "}",
            }
        };
        code.outermost(start..code.len())
            .find(ends)
            .unwrap_or(code.len())
    }

    /// Follows a declaration's words and stars from left to right, up to its array bounds or its value.
    fn places(&self, range: Range<usize>, mut places: Places) -> Places {
        let code = &*self.code;
        for index in code.outermost(range) {
            match code.text(index) {
                "=" | "[" => break,
                "*" => (places.target, places.own) = (places.own, None),
                "(" if code.is_attribute(index.wrapping_sub(1)) => {}
                "(" if code.text(index + 1) == "*" => {
                    (places.target, places.own) = (places.own, None)
                }
                word => match self.typedefs.get(word) {
                    Some(named) => {
                        (places.own, places.target) = (named.own.or(places.own), named.target)
                    }
                    None => places.own = self.space(index).or(places.own),
                },
            }
        }
        places
    }

    /// The index of the name that a declaration declares.
    fn name(&self, range: Range<usize>) -> Option<usize> {
        let code = &*self.code;
        let before_value = code
            .outermost(range)
            .take_while(|&index| !matches!(code.text(index), "=" | "["));
        let name = |index: usize| match code.text(index) {
            "(" if code.text(index + 1) == "*" => code
                .inside(index)
                .take_while(|&at| code.text(at) != "[")
                .last(),
            _ => Some(index).filter(|&index| code.is_word(index) && !code.is_attribute(index)),
        };
        before_value.filter_map(name).last()
    }

    fn declaration(&mut self, statement: Range<usize>) -> Result<(), Mistake> {
        let code = &*self.code;
        let mut declarators = code.list(statement.clone());
        let Some(first_name) = self.name(declarators[0].clone()) else {
            return Ok(());
        };
        let starts_declarator = |&index: &usize| {
            index >= first_name
                || code.text(index) == "*"
                || code.text(index) == "(" && code.text(index + 1) == "*"
        };
        let first = code
            .outermost(declarators[0].clone())
            .find(starts_declarator);
        let specifiers = statement.start..first.unwrap_or(first_name);
        declarators[0].start = specifiers.end;
        let base = self.places(specifiers.clone(), Places::default());
        let places: Vec<_> = declarators
            .iter()
            .map(|part| self.places(part.clone(), base))
            .collect();
        if specifiers
            .clone()
            .any(|index| code.text(index) == "typedef")
        {
            for (part, places) in declarators.into_iter().zip(places) {
                if let Some(name) = self.name(part) {
                    self.typedefs
                        .insert(self.code.tokens[name].text.clone(), places);
                }
            }
            return Ok(());
        }
        let is_outermost = code.parent(statement.start).is_none();
        let storage = |places: &Places| match places.own {
            _ if code.text(first_name + 1) == "(" => "",
            Some(Space::Local) => "__shared__ ",
            Some(Space::Constant) if is_outermost => "__constant__ ",
            _ => "",
        };
        let storages: Vec<_> = places.iter().map(storage).collect();
        let repeated: Vec<_> = specifiers.clone().map(|index| code.edited(index)).collect();
        let (has_body, repeated) = (repeated.contains(&"{"), repeated.join(" "));
        self.code.edits[statement.start].before += storages[0];
        for (pair, part) in storages.windows(2).zip(&declarators[1..]) {
            if pair[0] != pair[1] && has_body {
                let advice =
                    "declare the pointer and the variable in group memory in two statements";
                return Err(Mistake::at(&self.code.tokens[first_name], advice));
            } else if pair[0] != pair[1] {
                self.code
                    .replace(part.start - 1, format!("; {}{repeated}", pair[1]));
            }
        }
        Ok(())
    }

    fn kernel(&mut self, kernel: &Function) {
        for index in kernel.start..kernel.name {
            if matches!(self.code.text(index), "__kernel" | "kernel") {
                self.code.replace(index, "");
            }
        }
        self.code.edits[kernel.start].before += "extern \"C\" __global__ ";
        let name = self.code.text(kernel.name);
        if vocabulary::has_c_linkage(name) {
            let symbol = format!("{}{name}", super::KERNEL_PREFIX);
            self.code.replace(kernel.name, symbol);
        }
        for parameter in self.code.list(self.code.inside(kernel.name + 1)) {
            let places = self.places(parameter.clone(), Places::default());
            if [places.own, places.target].contains(&Some(Space::Local)) {
                self.group_memory_parameter(parameter, kernel.body);
            }
        }
    }

    /// The parameter becomes an `anyroc_local`, and the pointer a variable at the top of the kernel.
    fn group_memory_parameter(&mut self, parameter: Range<usize>, body: Option<usize>) {
        let words: Vec<_> = parameter
            .clone()
            .map(|index| self.code.edited(index))
            .collect();
        let (mut declaration, name) = (words.join(" "), self.name(parameter.clone()));
        let name = name.map_or("", |name| self.code.edited(name)).to_owned();
        // The type of `int tile[]` as a parameter is a pointer, which a function's type shows.
        declaration = format!("typename anyroc::parameter_of<void({declaration})>::type");
        parameter
            .clone()
            .for_each(|index| self.code.replace(index, ""));
        let packed = format!("anyroc_local<typename anyroc::target_of<{declaration}>::type>");
        match body {
            Some(body) => {
                self.code
                    .replace(parameter.start, format!("{packed} anyroc_{name}"));
                self.code.edits[body].after += &format!(" {declaration} {name} = anyroc_{name};");
            }
            None => self.code.replace(parameter.start, packed),
        }
    }
}
