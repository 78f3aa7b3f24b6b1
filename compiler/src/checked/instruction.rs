//! What the marks need to know about one instruction.

use super::syntax::{Pointer, after, alignment, from, inside, items, name_and_list, words};
use super::types::Types;

#[derive(Clone)]
pub(super) struct Instruction<'a> {
    pub(super) result: Option<&'a str>,
    pub(super) opcode: &'a str,
    /// What follows the opcode, split at commas.
    pub(super) operands: Vec<&'a str>,
}

pub(super) struct Call<'a> {
    /// `@name`, or `%name` for a call through a pointer.
    pub(super) callee: &'a str,
    pub(super) arguments: Vec<&'a str>,
    /// The callee and its arguments, as the line has them.
    pub(super) text: &'a str,
}

pub(super) struct Access<'a> {
    /// `read`, `write` or `update`.
    pub(super) kind: &'static str,
    pub(super) pointer: Pointer<'a>,
    pub(super) size: Size<'a>,
    pub(super) align: u64,
    pub(super) is_atomic: bool,
    /// It is atomic only among the work-items of one group, or fewer.
    pub(super) is_narrow: bool,
    pub(super) is_volatile: bool,
    /// What a `store` writes, with its type.
    pub(super) stored: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub(super) enum Size<'a> {
    Bytes(u64),
    /// An integer's type and its name.
    Variable(&'a str, &'a str),
}

impl<'a> Instruction<'a> {
    pub(super) fn read(line: &'a str) -> Option<Self> {
        let mut text = line.strip_prefix("  ")?;
        let mut result = None;
        if text.starts_with('%') {
            let (name, rest) = text.split_once(" = ")?;
            (result, text) = (Some(name), rest);
        }
        let text = after(text, &["tail", "notail"]);
        let (opcode, rest) = text.split_once(' ').unwrap_or((text, ""));
        Some(Self {
            result,
            opcode,
            operands: items(rest),
        })
    }

    /// Its `!dbg` attachment.
    pub(super) fn location(&self) -> Option<&'a str> {
        (self.operands.iter().copied()).find(|operand| operand.starts_with("!dbg "))
    }

    /// Inline assembly does not count as a call.
    pub(super) fn call(&self) -> Option<Call<'a>> {
        let first = self.operands.first().filter(|_| self.opcode == "call")?;
        words(first).into_iter().find_map(|text| {
            let (callee, arguments) = name_and_list(text)?;
            Some(Call {
                callee,
                arguments,
                text,
            })
        })
    }

    /// Each pointer that a `phi` may give, with the label of the block that it comes from.
    pub(super) fn incoming_pointers(&self) -> Vec<(Pointer<'a>, &'a str)> {
        let first = self.operands.first().filter(|_| self.opcode == "phi");
        let Some((space, _)) = first.and_then(|first| Pointer::read_type(first)) else {
            return Vec::new();
        };
        let pair = |operand: &&'a str| match items(inside(words(operand).last()?)?)[..] {
            [value, label] => Some((Pointer { space, value }, label.strip_prefix('%')?)),
            _ => None,
        };
        self.operands.iter().filter_map(pair).collect()
    }

    pub(super) fn accesses(&self, types: &Types<'a>) -> Vec<Access<'a>> {
        match self.call() {
            Some(call) => call.block_accesses(),
            None => Vec::from_iter(self.single_access(types)),
        }
    }

    fn single_access(&self, types: &Types<'a>) -> Option<Access<'a>> {
        let (&first, &second) = (self.operands.first()?, self.operands.get(1)?);
        let plain = after(first, &["atomic", "weak", "volatile"]);
        let keywords = &first[..first.len() - plain.len()];
        let (kind, value, pointer) = match self.opcode {
            "load" => ("read", plain, second),
            "store" => ("write", plain, second),
            "cmpxchg" => ("update", second, plain),
            "atomicrmw" => ("update", second, from(plain, words(plain).get(1)?)),
            _ => return None,
        };
        Some(Access {
            kind,
            pointer: Pointer::read(pointer)?,
            size: Size::Bytes(types.read(value)?.stored),
            align: (self.operands.iter().skip(2)).find_map(|operand| alignment(operand))?,
            is_atomic: kind == "update" || keywords.contains("atomic"),
            is_narrow: self.operands.iter().any(|it| has_narrow_scope(it)),
            is_volatile: keywords.contains("volatile"),
            stored: (kind == "write").then_some(value),
        })
    }
}

/// Whether an atomic or a fence names a scope that leaves out the other groups.
pub(super) fn has_narrow_scope(text: &str) -> bool {
    let scope = text.split_once("syncscope(\"").map_or("", |parts| parts.1);
    (["workgroup", "wavefront", "singlethread"].iter()).any(|name| scope.starts_with(name))
}

impl<'a> Call<'a> {
    fn block_accesses(&self) -> Vec<Access<'a>> {
        let kinds: &[_] = match self.callee.split('.').collect::<Vec<_>>()[..] {
            ["@llvm", "memcpy" | "memmove", ..] => &["write", "read"],
            ["@llvm", "memset", ..] => &["write"],
            _ => return Vec::new(),
        };
        let access = |(&kind, &argument): (&&'static str, &&'a str)| {
            let length = words(self.arguments.get(2)?);
            let (integer, value) = (*length.first()?, *length.last()?);
            Some(Access {
                kind,
                pointer: Pointer::read(argument)?,
                size: match value.starts_with('%') {
                    true => Size::Variable(integer, value),
                    false => Size::Bytes(value.parse().ok()?),
                },
                align: alignment(argument).unwrap_or(1),
                is_atomic: false,
                is_narrow: false,
                is_volatile: self.arguments.get(3) == Some(&"i1 true"),
                stored: None,
            })
        };
        (kinds.iter().zip(&self.arguments).filter_map(access)).collect()
    }
}
