//! Computes the expression of an `#if`, after its macros have been replaced.

use super::token::{Kind, Token};

const MAX_NESTING: usize = 256;
/// Binary operators, from the one that binds least.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

#[derive(Clone, Copy)]
struct Value {
    /// `None` if it is unknown or divides by zero. Neither matters where the rest decides.
    bits: Option<u64>,
    is_unsigned: bool,
}

impl Value {
    fn truth(holds: Option<bool>) -> Self {
        Self {
            bits: holds.map(u64::from),
            is_unsigned: false,
        }
    }

    fn holds(self) -> Option<bool> {
        self.bits.map(|bits| bits != 0)
    }
}

/// Whether the expression is true, or `None` if that is unknown or it is no integer expression.
pub(crate) fn holds(tokens: &[Token]) -> Option<bool> {
    let mut parser = Parser { rest: tokens };
    let value = parser.choice(0)?;
    value.holds().filter(|_| parser.rest.is_empty())
}

struct Parser<'a> {
    rest: &'a [Token],
}

impl Parser<'_> {
    fn takes(&mut self, text: &str) -> bool {
        let is_next = self.rest.first().is_some_and(|next| next.is(text));
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn choice(&mut self, nesting: usize) -> Option<Value> {
        let condition = self.binary(0, nesting)?;
        if !self.takes("?") {
            return Some(condition);
        }
        let first = self.choice(nesting + 1)?;
        let second = self.takes(":").then(|| self.choice(nesting + 1))??;
        let chosen = |holds| if holds { first.bits } else { second.bits };
        Some(Value {
            bits: condition.holds().and_then(chosen),
            is_unsigned: first.is_unsigned || second.is_unsigned,
        })
    }

    fn binary(&mut self, lowest: usize, nesting: usize) -> Option<Value> {
        let mut left = self.unary(nesting)?;
        while let Some((operator, rest)) = self.rest.split_first()
            && let Some(level) = LEVELS.iter().position(|all| all.contains(&&*operator.text))
            && level >= lowest
        {
            self.rest = rest;
            left = combine(left, &operator.text, self.binary(level + 1, nesting + 1)?);
        }
        Some(left)
    }

    fn unary(&mut self, nesting: usize) -> Option<Value> {
        let (token, rest) = self.rest.split_first().filter(|_| nesting < MAX_NESTING)?;
        self.rest = rest;
        let change: fn(u64) -> u64 = match (token.kind, &*token.text) {
            (Kind::Number, text) => return number(text),
            (Kind::Quoted, text) => return character(text),
            (Kind::Word, text) => return Some(Value::truth(Some(text == "true"))),
            (Kind::Unknown, _) => return Some(Value::truth(None)),
            (_, "(") => return self.choice(nesting + 1).filter(|_| self.takes(")")),
            (_, "!") => return Some(Value::truth(self.unary(nesting + 1)?.holds().map(|is| !is))),
            (_, "+") => |bits| bits,
            (_, "-") => u64::wrapping_neg,
            (_, "~") => |bits| !bits,
            _ => return None,
        };
        let operand = self.unary(nesting + 1)?;
        Some(Value {
            bits: operand.bits.map(change),
            ..operand
        })
    }
}

fn combine(left: Value, operator: &str, right: Value) -> Value {
    let is_shift = matches!(operator, "<<" | ">>");
    let is_unsigned = left.is_unsigned || right.is_unsigned && !is_shift;
    let wide = |bits: u64| match is_unsigned {
        true => i128::from(bits),
        false => i128::from(bits as i64),
    };
    let both = left.bits.map(wide).zip(right.bits.map(wide));
    let compare = |test: fn(&i128, &i128) -> bool| Value::truth(both.map(|(a, b)| test(&a, &b)));
    let compute = |work: fn(i128, i128) -> Option<i128>| Value {
        bits: both.and_then(|(a, b)| work(a, b)).map(|wide| wide as u64),
        is_unsigned,
    };
    let either = |decisive: bool| match [left.holds(), right.holds()] {
        sides if sides.contains(&Some(decisive)) => Value::truth(Some(decisive)),
        _ => Value::truth(both.map(|_| !decisive)),
    };
    match operator {
        "&&" => either(false),
        "||" => either(true),
        "==" => compare(i128::eq),
        "!=" => compare(i128::ne),
        "<" => compare(i128::lt),
        ">" => compare(i128::gt),
        "<=" => compare(i128::le),
        ">=" => compare(i128::ge),
        "|" => compute(|a, b| Some(a | b)),
        "^" => compute(|a, b| Some(a ^ b)),
        "&" => compute(|a, b| Some(a & b)),
        "<<" => compute(|a, b| a.checked_shl(b.try_into().ok()?)),
        ">>" => compute(|a, b| a.checked_shr(b.try_into().ok()?)),
        "+" => compute(i128::checked_add),
        "-" => compute(i128::checked_sub),
        "*" => compute(|a, b| Some(a.wrapping_mul(b))),
        "/" => compute(i128::checked_div),
        _ => compute(i128::checked_rem),
    }
}

fn number(text: &str) -> Option<Value> {
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (rest, 16),
        Some(("0b", rest)) => (rest, 2),
        _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let bits = u64::from_str_radix(digits, radix).ok()?;
    Some(Value {
        bits: Some(bits),
        is_unsigned: text.contains('u') || i64::try_from(bits).is_err(),
    })
}

fn character(text: &str) -> Option<Value> {
    let inside = text.strip_prefix('\'')?.strip_suffix('\'')?;
    let code = match inside.as_bytes() {
        [plain] | [b'\\', plain @ (b'\\' | b'\'' | b'"' | b'?')] => *plain,
        [b'\\', b'x', ..] => u8::from_str_radix(&inside[2..], 16).ok()?,
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&inside[1..], 8).ok()?,
        [b'\\', letter] => 7 + b"abtnvfr".iter().position(|known| known == letter)? as u8,
        _ => return None,
    };
    Some(Value {
        bits: Some(code as i8 as u64),
        is_unsigned: false,
    })
}
