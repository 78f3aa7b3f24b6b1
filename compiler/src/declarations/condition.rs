//! The value of an `#if` condition whose macros have been expanded.

use super::token::Token;

/// The binary operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 10] = [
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
/// Longer conditions stay undecided, which bounds the recursion.
const MAX_TOKENS: usize = 256;

/// `None` if it depends on a token that is no number, or uses syntax that is not read here.
pub(super) fn evaluate(mut tokens: &[Token]) -> Option<bool> {
    if tokens.len() > MAX_TOKENS {
        return None;
    }
    let value = binary(&mut tokens, 0)?;
    tokens.is_empty().then_some(value != 0)
}

fn binary(tokens: &mut &[Token], loosest: usize) -> Option<i64> {
    let mut left = operand(tokens);
    while let Some((operator, rest)) = tokens.split_first()
        && let Some(level) =
            (loosest..PRECEDENCE.len()).find(|&level| PRECEDENCE[level].contains(&&**operator))
    {
        *tokens = rest;
        left = apply(operator, left, binary(tokens, level + 1));
    }
    left
}

fn operand(tokens: &mut &[Token]) -> Option<i64> {
    match &**tokens.split_off_first()? {
        "!" => operand(tokens).map(|value| (value == 0).into()),
        "-" => operand(tokens)?.checked_neg(),
        "(" => {
            let value = binary(tokens, 0);
            if tokens.first().is_some_and(|token| &**token == ")") {
                tokens.split_off_first();
            }
            value
        }
        // An unsigned number would change how negative ones compare, so `1u` stays undecided.
        number => match number.trim_end_matches(['l', 'L']) {
            hex if hex.starts_with("0x") => i64::from_str_radix(&hex[2..], 16).ok(),
            octal if octal.starts_with('0') => i64::from_str_radix(octal, 8).ok(),
            decimal => decimal.parse().ok(),
        },
    }
}

fn apply(operator: &str, left: Option<i64>, right: Option<i64>) -> Option<i64> {
    let either_is = |truth: bool| {
        [left, right]
            .iter()
            .flatten()
            .any(|&side| (side != 0) == truth)
    };
    match operator {
        "||" if either_is(true) => return Some(1),
        "&&" if either_is(false) => return Some(0),
        _ => {}
    }
    let (left, right) = (left?, right?);
    Some(match operator {
        "||" => 0,
        "&&" => 1,
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" => left.checked_shr(right.try_into().ok()?)?,
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    })
}
