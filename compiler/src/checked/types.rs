//! The sizes and the layout of LLVM's types on AMDGPU.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::syntax::{address_space, inside, items, words};

#[derive(Debug, PartialEq)]
pub(super) struct Type {
    /// The bytes that a load or a store touches.
    pub(super) stored: u64,
    pub(super) align: u64,
    pub(super) form: Form,
}

#[derive(Debug, PartialEq)]
pub(super) enum Form {
    Simple,
    Vector(Rc<Type>),
    Array(u64, Rc<Type>),
    /// Each field with its offset.
    Struct(Vec<(u64, Rc<Type>)>),
}

impl Type {
    fn simple(stored: u64) -> Self {
        Self {
            stored,
            align: stored.next_power_of_two().min(8),
            form: Form::Simple,
        }
    }

    /// The distance between two of them in an array.
    pub(super) fn size(&self) -> u64 {
        self.stored.next_multiple_of(self.align)
    }

    /// The length of each dimension, if it is an array or only wraps one, as `std::array` does.
    pub(super) fn shape(&self) -> Vec<u64> {
        match &self.form {
            Form::Array(length, element) => [vec![*length], element.shape()].concat(),
            Form::Struct(fields) if fields.len() == 1 => fields[0].1.shape(),
            _ => Vec::new(),
        }
    }

    /// How C++ lays out a class with no members, such as that of `threadIdx`.
    pub(super) fn is_empty_class(&self) -> bool {
        matches!(self.form, Form::Struct(_)) && self.stored <= 1
    }

    /// Whether a struct's member of the type `wanted` starts at `offset`.
    pub(super) fn has_member(&self, offset: u64, wanted: &Self) -> bool {
        match &self.form {
            Form::Struct(fields) => (fields.iter().rfind(|(start, _)| *start <= offset))
                .is_some_and(|(start, field)| {
                    *start == offset && **field == *wanted
                        || field.has_member(offset - start, wanted)
                }),
            Form::Array(_, element) => (offset.checked_rem(element.size()))
                .is_some_and(|offset| element.has_member(offset, wanted)),
            _ => false,
        }
    }
}

#[derive(Default)]
pub(super) struct Types<'a> {
    pub(super) named: HashMap<&'a str, &'a str>,
    known: RefCell<HashMap<&'a str, Option<Rc<Type>>>>,
}

impl<'a> Types<'a> {
    /// The type that `text` starts with.
    pub(super) fn read(&self, text: &'a str) -> Option<Rc<Type>> {
        let words = words(text);
        let word = *words.first()?;
        if word == "ptr" {
            return match words.get(1).and_then(|word| address_space(word)) {
                None | Some(1 | 4) => Some(Type::simple(8).into()),
                Some(2 | 3 | 5 | 6) => Some(Type::simple(4).into()),
                Some(_) => None,
            };
        }
        if let Some(known) = self.known.borrow().get(word) {
            return known.clone();
        }
        let found = match self.named.get(word) {
            Some(definition) => self.read(definition),
            None => self.lay_out(word).map(Rc::new),
        };
        self.known.borrow_mut().insert(word, found.clone());
        found
    }

    fn lay_out(&self, word: &'a str) -> Option<Type> {
        if word.starts_with("<{") {
            return self.lay_out_struct(inside(inside(word)?)?, true);
        } else if word.starts_with('{') {
            return self.lay_out_struct(inside(word)?, false);
        }
        let Some((length, element)) = inside(word).and_then(|text| text.split_once(" x ")) else {
            return Some(Type::simple(match word {
                "half" | "bfloat" => 2,
                "float" => 4,
                "double" => 8,
                _ => word.strip_prefix('i')?.parse::<u64>().ok()?.div_ceil(8),
            }));
        };
        // A vector of bits is packed, which nothing here needs to follow.
        let element = self.read(element).filter(|_| element != "i1")?;
        let length = length.parse::<u64>().ok()?;
        let stored = (element.size().checked_mul(length)).filter(|&bytes| bytes < 1 << 48)?;
        let (align, form) = match word.starts_with('<') {
            true => (stored.next_power_of_two(), Form::Vector(element)),
            false => (element.align, Form::Array(length, element)),
        };
        Some(Type {
            stored,
            align,
            form,
        })
    }

    fn lay_out_struct(&self, list: &'a str, is_packed: bool) -> Option<Type> {
        let (mut fields, mut end, mut align) = (Vec::new(), 0u64, 1);
        for field in items(list) {
            let field = self.read(field)?;
            if !is_packed {
                (end, align) = (end.next_multiple_of(field.align), align.max(field.align));
            }
            fields.push((end, field.clone()));
            end += field.size();
        }
        Some(Type {
            stored: end.next_multiple_of(align),
            align,
            form: Form::Struct(fields),
        })
    }
}
