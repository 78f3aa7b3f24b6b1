//! Follows a pointer back through its arithmetic, to the variable or the value that it came from.

use std::collections::HashMap;
use std::rc::Rc;

use super::instruction::Instruction;
use super::module::Module;
use super::syntax::{PRIVATE, Pointer, after, inside, items, words};
use super::types::{Form, Type};

/// A global variable, one on the stack, or an array that is a member of a struct.
#[derive(Clone)]
pub(super) struct Variable<'a> {
    pub(super) pointer: Pointer<'a>,
    pub(super) kind: Rc<Type>,
    pub(super) is_constant: bool,
    /// Its size is not known, as that of `extern __shared__ float tile[]` is not.
    pub(super) is_external: bool,
    /// A global's type and first value.
    pub(super) initialiser: &'a str,
}

impl<'a> Variable<'a> {
    fn new(pointer: Pointer<'a>, kind: Rc<Type>) -> Self {
        Self {
            pointer,
            kind,
            is_constant: false,
            is_external: false,
            initialiser: "",
        }
    }
}

pub(super) struct Origin<'a> {
    /// A variable's address, or a pointer that was loaded, passed or returned.
    pub(super) root: Pointer<'a>,
    pub(super) variable: Option<Variable<'a>>,
    /// From the root, if it is constant.
    pub(super) offset: Option<i64>,
    /// The member of a struct that the pointer subscripts.
    pub(super) member: Option<Variable<'a>>,
    /// Whether a constant subscript is outside that member.
    pub(super) leaves_member: bool,
    /// Whether the pointer is the address of a member.
    is_member: bool,
}

/// The values of one function.
pub(super) struct Values<'m, 'a> {
    pub(super) module: &'m Module<'a>,
    pub(super) definitions: HashMap<&'a str, Instruction<'a>>,
    pub(super) parameters: &'m [&'a str],
}

impl<'a> Values<'_, 'a> {
    pub(super) fn origin(&self, pointer: Pointer<'a>) -> Origin<'a> {
        self.derived(pointer).unwrap_or_else(|| Origin {
            root: pointer,
            variable: self.variable(pointer.value),
            offset: Some(0),
            member: None,
            leaves_member: false,
            is_member: false,
        })
    }

    pub(super) fn variable(&self, value: &'a str) -> Option<Variable<'a>> {
        let (kind, is_counted) = match self.definitions.get(value) {
            Some(alloca) if alloca.opcode == "alloca" => {
                // Any other second operand is a count.
                let is_counted = !alloca.operands.get(1)?.starts_with("align ");
                (alloca.operands[0], is_counted)
            }
            Some(_) => return None,
            None if value.starts_with('@') => return self.module.globals.get(value).cloned(),
            None => (self.type_of_copy(value)?, false),
        };
        let (types, space) = (&self.module.types, PRIVATE);
        let kind = types.read(kind).filter(|_| !is_counted);
        Some(Variable {
            is_external: kind.is_none(),
            ..Variable::new(Pointer { space, value }, kind.or_else(|| types.read("i8"))?)
        })
    }

    /// A `byval` parameter points to a copy that the call itself makes.
    fn type_of_copy(&self, value: &str) -> Option<&'a str> {
        let copies = self
            .parameters
            .iter()
            .filter(|text| text.contains(" byval("));
        let mut parameters = copies.map(|text| words(text));
        let words = parameters.find(|words| words.last() == Some(&value))?;
        (words.into_iter()).find_map(|word| inside(word.strip_prefix("byval")?))
    }

    fn derived(&self, pointer: Pointer<'a>) -> Option<Origin<'a>> {
        let (opcode, operands) = match self.definitions.get(pointer.value) {
            Some(definition) => (definition.opcode, definition.operands.clone()),
            None => {
                let words = words(pointer.value);
                (*words.first()?, items(inside(words.last()?)?))
            }
        };
        match opcode {
            // A `bitcast` is left over where comgr 2.4 has compiled with typed pointers.
            "addrspacecast" | "bitcast" => Some(self.origin(Pointer::read(operands.first()?)?)),
            "getelementptr" => self.element(&operands),
            _ => None,
        }
    }

    fn element(&self, operands: &[&'a str]) -> Option<Origin<'a>> {
        let base = Pointer::read(operands.get(1)?)?;
        let mut origin = self.origin(base);
        let kind = after(operands[0], &["inbounds", "nuw", "nusw"]);
        let kind = self.module.types.read(kind);
        let indices = operands[2..].iter().filter(|text| !text.starts_with('!'));
        let indices = Vec::from_iter(indices.map(|text| words(text).last()?.parse::<i64>().ok()));
        let step = kind.as_ref().and_then(|kind| offset_of(kind, &indices));
        if let (Some(kind), [Some(0), index]) = (&kind, &indices[..])
            // An array of one element may stand for any number at the end of a struct.
            && let Form::Array(length @ 2.., _) = kind.form
            && origin.is_member_of_type(kind)
        {
            origin.member = Some(Variable::new(base, kind.clone()));
            origin.leaves_member = index.is_some_and(|index| index as u64 >= length);
        }
        origin.is_member =
            indices.len() == 2 && kind.is_some_and(|kind| matches!(kind.form, Form::Struct(_)));
        origin.offset = (origin.offset.zip(step)).and_then(|(start, step)| start.checked_add(step));
        Some(origin)
    }
}

impl Origin<'_> {
    fn is_member_of_type(&self, kind: &Type) -> bool {
        // The address of a global's member is folded into a constant, which no longer names it.
        let offset = self.offset.and_then(|offset| u64::try_from(offset).ok());
        self.is_member
            || (self.variable.as_ref().zip(offset))
                .is_some_and(|(variable, offset)| variable.kind.has_member(offset, kind))
    }
}

fn offset_of(mut kind: &Type, indices: &[Option<i64>]) -> Option<i64> {
    let (first, inner) = indices.split_first()?;
    let mut offset = (*first)?.checked_mul(kind.size() as i64)?;
    for &index in inner {
        let step;
        (step, kind) = match &kind.form {
            Form::Struct(fields) => {
                let (start, field) = fields.get(usize::try_from(index?).ok()?)?;
                (*start as i64, &**field)
            }
            Form::Array(_, element) | Form::Vector(element) => {
                (index?.checked_mul(element.size() as i64)?, &**element)
            }
            Form::Simple => return None,
        };
        offset = offset.checked_add(step)?;
    }
    Some(offset)
}
