//! The metadata of code object v3 and later.

use rmp::{Marker, decode};

use super::document::{Document, Token};
use crate::{Error, Result};

pub(super) struct MessagePack<'a> {
    rest: &'a [u8],
    bytes: &'a [u8],
}

impl<'a> MessagePack<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, bytes }
    }
}

impl<'a> Document<'a> for MessagePack<'a> {
    #[inline(always)]
    fn token(&mut self) -> Result<Token<'a>> {
        // Most tokens are short strings.
        if let [marker @ 0xa0..=0xbf, rest @ ..] = self.rest
            && let Some((text, rest)) = rest.split_at_checked(usize::from(marker - 0xa0))
        {
            self.rest = rest;
            return Ok(Token::Text(text));
        }
        let offset = self.offset();
        read_token(&mut self.rest).ok_or_else(|| {
            Error::malformed(
                offset,
                "metadata",
                "a MessagePack value is invalid or cut short",
            )
        })
    }

    fn offset(&self) -> u64 {
        (self.bytes.len() - self.rest.len()) as u64
    }

    fn encoding_since(&self, offset: u64) -> Option<&'a [u8]> {
        self.bytes.get(offset as usize..self.offset() as usize)
    }

    fn skip_if_next(&mut self, encoding: &[u8]) -> bool {
        self.rest
            .strip_prefix(encoding)
            .map(|rest| self.rest = rest)
            .is_some()
    }
}

fn read_token<'a>(rest: &mut &'a [u8]) -> Option<Token<'a>> {
    use Marker::*;
    let take = |rest: &mut &'a [u8], len: u32| rest.split_off(..len as usize);
    Some(match Marker::from_u8(*rest.first()?) {
        FixStr(_) | Str8 | Str16 | Str32 => Token::Text(
            decode::read_str_len(rest)
                .ok()
                .and_then(|len| take(rest, len))?,
        ),
        Bin8 | Bin16 | Bin32 => Token::Text(
            decode::read_bin_len(rest)
                .ok()
                .and_then(|len| take(rest, len))?,
        ),
        FixMap(_) | Map16 | Map32 => Token::Map(decode::read_map_len(rest).ok()?),
        FixArray(_) | Array16 | Array32 => Token::List(decode::read_array_len(rest).ok()?),
        FixPos(_) | U8 | U16 | U32 | U64 => Token::Uint(decode::read_int(rest).ok()?),
        FixNeg(_) | I8 | I16 | I32 | I64 => {
            u64::try_from(decode::read_int::<i64, _>(rest).ok()?).map_or(Token::Other, Token::Uint)
        }
        True | False => Token::Uint(decode::read_bool(rest).ok()?.into()),
        Null => take(rest, 1).map(|_| Token::Null)?,
        F32 => take(rest, 5).map(|_| Token::Other)?,
        F64 => take(rest, 9).map(|_| Token::Other)?,
        FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
            let size = decode::read_ext_meta(rest).ok()?.size;
            take(rest, size).map(|_| Token::Other)?
        }
        Reserved => return None,
    })
}
