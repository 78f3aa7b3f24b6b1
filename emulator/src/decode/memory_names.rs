//! The meaning of a memory instruction, from the words of its mnemonic.
//!
//! AMD has renamed them all once, but each spelling is a verb and some modifiers:
//! `global_load_sbyte_d16_hi` and `global_load_d16_hi_i8` are the same.

use super::bits::Bits;
use super::{Decoding, Refusal};
use crate::AtomicOperation;
use crate::memory::atomic::{self, Updates};
use crate::memory::transfer::{Action, Half};

/// What a mnemonic says.
#[derive(Default)]
pub struct Meaning<'a> {
    verb: &'a str,
    /// `u`, `i`, `b` or `f`; or `h` and `B` for a pair of f16 and of bf16.
    kind: char,
    /// Bytes for each lane.
    pub size: u8,
    pub is_d16: bool,
    pub is_high: bool,
    ignores_nan: bool,
    /// An LDS atomic gives the old value.
    pub returns: bool,
    /// Two accesses, whose offsets count this many elements.
    pub pair_stride: Option<u32>,
    /// Each lane's address comes from its number.
    pub by_lane: bool,
    pub to_lds: bool,
    pub is_transposed: bool,
    pub is_block: bool,
    /// How many components a formatted access has.
    pub components: Option<u8>,
}

impl<'a> Meaning<'a> {
    /// `words` is a mnemonic without the words that name its encoding.
    pub fn of(words: &'a str) -> Decoding<Self> {
        let words = words.trim_start_matches("atomic_");
        let verb = ["cond_sub", "sub_clamp", "pk_add"]
            .into_iter()
            .find(|verb| words.starts_with(verb))
            .unwrap_or(words.split('_').next().unwrap_or(words));
        let mut meaning = Self {
            verb,
            size: 4,
            ..Self::default()
        };
        for (suffix, stride) in [("2st64", 64), ("2", 1)] {
            if let Some(verb @ ("read" | "write" | "wrxchg")) = verb.strip_suffix(suffix) {
                (meaning.verb, meaning.pair_stride) = (verb, Some(stride));
            }
        }
        words[verb.len()..]
            .split('_')
            .skip(1)
            .try_for_each(|word| meaning.add(word))?;
        Ok(meaning)
    }

    fn add(&mut self, word: &str) -> Decoding {
        match word {
            "d16" => self.is_d16 = true,
            "hi" => self.is_high = true,
            "num" => self.ignores_nan = true,
            "rtn" => self.returns = true,
            "2addr" => self.pair_stride = Some(1),
            "stride64" => self.pair_stride = Some(64),
            "addtid" => self.by_lane = true,
            "lds" => self.to_lds = true,
            "tr" => self.is_transposed = true,
            "block" => self.is_block = true,
            "format" => {}
            "x" | "xy" | "xyz" | "xyzw" => self.components = Some(word.len() as u8),
            _ => (self.kind, self.size) = element(word).ok_or(Refusal::default())?,
        }
        Ok(())
    }

    /// `returns` says whether an atomic operation gives the old value.
    pub fn action(&self, bits: &Bits, returns: bool) -> Decoding<Action> {
        Ok(match self.verb {
            "load" | "read" if self.components.is_some() => Action::Load {
                signed: false,
                half: None,
            },
            "store" if self.components.is_some() => Action::Store { high: false },
            "load" | "read" => Action::Load {
                signed: self.kind == 'i',
                half: self.is_d16.then_some(Half {
                    high: self.is_high,
                    keeps_other: !bits.dialect.processor.facts().has_sramecc,
                }),
            },
            "store" | "write" => Action::Store { high: self.is_high },
            _ => {
                let (updates, operation, operands) = self.atomic().ok_or(Refusal::default())?;
                let update = updates[usize::from(self.size == 8)];
                Action::Atomic {
                    update,
                    operation,
                    returns,
                    takes_two: operands == 2,
                }
            }
        })
    }

    /// The operation, its kind, and the number of its operands.
    fn atomic(&self) -> Option<(Updates, AtomicOperation, u8)> {
        use AtomicOperation::{Add, CompareSwap, Other, Swap};
        let other = |updates| (updates, Other, 1);
        Some(match (self.verb, self.kind) {
            ("swap" | "wrxchg" | "storexchg", _) => (atomic::SWAP, Swap, 1),
            ("fcmpswap", _) | ("cmpswap" | "cmpstore", 'f') => {
                (atomic::FLOAT_COMPARE_SWAP, Other, 2)
            }
            ("cmpswap" | "cmpstore", _) => (atomic::COMPARE_SWAP, CompareSwap, 2),
            ("cmpst", 'f') => (atomic::FLOAT_COMPARE_STORE, Other, 2),
            ("cmpst", _) => (atomic::COMPARE_STORE, CompareSwap, 2),
            ("mskor", _) => (atomic::MASK_OR, Other, 2),
            ("wrap", _) => (atomic::WRAP, Other, 2),
            ("add", 'f') => other(atomic::FLOAT_ADD),
            ("add", _) => (atomic::ADD, Add, 1),
            ("pk_add", 'h') => other(atomic::PACKED_F16_ADD),
            ("pk_add", 'B') => other(atomic::PACKED_BF16_ADD),
            ("sub", _) => other(atomic::SUBTRACT),
            ("rsub", _) => other(atomic::SUBTRACT_FROM),
            ("csub" | "sub_clamp", _) => other(atomic::SUBTRACT_TO_ZERO),
            ("cond_sub", _) => other(atomic::SUBTRACT_IF_ENOUGH),
            ("min", 'f') if self.ignores_nan => other(atomic::FLOAT_MIN_NUMBER),
            ("max", 'f') if self.ignores_nan => other(atomic::FLOAT_MAX_NUMBER),
            ("fmin", _) | ("min", 'f') => other(atomic::FLOAT_MIN),
            ("fmax", _) | ("max", 'f') => other(atomic::FLOAT_MAX),
            ("smin", _) | ("min", 'i') => other(atomic::SIGNED_MIN),
            ("smax", _) | ("max", 'i') => other(atomic::SIGNED_MAX),
            ("umin", _) | ("min", 'u') => other(atomic::UNSIGNED_MIN),
            ("umax", _) | ("max", 'u') => other(atomic::UNSIGNED_MAX),
            ("and", _) => other(atomic::AND),
            ("or", _) => other(atomic::OR),
            ("xor", _) => other(atomic::XOR),
            ("inc", _) => other(atomic::INCREMENT),
            ("dec", _) => other(atomic::DECREMENT),
            ("condxchg32", _) => other(atomic::SWAP_MARKED),
            _ => return None,
        })
    }
}

/// The kind and the size in bytes that a word stands for.
fn element(word: &str) -> Option<(char, u8)> {
    Some(match word {
        "byte" | "ubyte" => ('u', 1),
        "sbyte" => ('i', 1),
        "short" | "ushort" => ('u', 2),
        "sshort" => ('i', 2),
        "dword" => ('b', 4),
        "x2" => ('b', 8),
        "f16" => ('h', 4),
        "bf16" => ('B', 4),
        _ if word.starts_with("dwordx") => ('b', 4 * word["dwordx".len()..].parse::<u8>().ok()?),
        _ => {
            let kind = word.chars().next().filter(|kind| "uibf".contains(*kind))?;
            (kind, (word[1..].parse::<u16>().ok()? / 8) as u8)
        }
    })
}
