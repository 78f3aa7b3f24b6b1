//! A pull reader over MessagePack or YAML. No tree is built, and nothing recurses on the input.

use crate::error::check_limit;
use crate::source::text;
use crate::{Error, Result, limits};

#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    /// The start of a map with this many key-value pairs.
    Map(u32),
    /// The start of a list with this many values.
    List(u32),
    Text(&'a [u8]),
    Uint(u64),
    Null,
    Other,
}

pub(super) trait Document<'a>: Sized {
    fn token(&mut self) -> Result<Token<'a>>;

    /// Where the next token is, from the start of the note's contents.
    fn offset(&self) -> u64;

    /// The encoded bytes from `offset` to the current position. It is `None` in a format where
    /// equal bytes can mean different values.
    fn encoding_since(&self, _offset: u64) -> Option<&'a [u8]> {
        None
    }

    /// Consumes the next value if it has this encoding.
    fn skip_if_next(&mut self, _encoding: &[u8]) -> bool {
        false
    }

    /// Calls `visit` with each key; it must consume the value.
    fn map(
        &mut self,
        field: &'static str,
        mut visit: impl FnMut(&mut Self, &'a [u8]) -> Result<()>,
    ) -> Result<()> {
        let offset = self.offset();
        match self.token()? {
            Token::Map(pairs) => (0..pairs).try_for_each(|_| {
                let key = self.text()?.unwrap_or_default();
                visit(self, key)
            }),
            Token::Null => Ok(()),
            _ => Err(Error::malformed(offset, field, "expected a map")),
        }
    }

    /// Calls `visit` for each value; it must consume it.
    fn list(
        &mut self,
        field: &'static str,
        mut visit: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let offset = self.offset();
        match self.token()? {
            Token::List(len) => (0..len).try_for_each(|_| visit(self)),
            Token::Null => Ok(()),
            _ => Err(Error::malformed(offset, field, "expected a list")),
        }
    }

    /// Consumes any value. The assembler stores a name such as `N` as a boolean, so one that is
    /// not text counts as absent.
    #[inline(always)]
    fn text(&mut self) -> Result<Option<&'a [u8]>> {
        match self.token()? {
            Token::Text(text) => Ok(Some(text)),
            Token::Uint(_) => Ok(None),
            other => self.skip_children(other).map(|()| None),
        }
    }

    fn string(&mut self) -> Result<Option<Box<str>>> {
        Ok(self.text()?.map(|bytes| text(bytes).into()))
    }

    /// A number, or a boolean as 0 or 1.
    fn uint(&mut self, field: &'static str) -> Result<u32> {
        let offset = self.offset();
        match self.token()? {
            Token::Uint(value) => u32::try_from(value).ok(),
            Token::Text(b"true") => Some(1),
            Token::Text(b"false") => Some(0),
            Token::Text(text) => {
                str::from_utf8(text)
                    .ok()
                    .and_then(|text| match text.strip_prefix("0x") {
                        Some(hex) => u32::from_str_radix(hex, 16).ok(),
                        None => text.parse().ok(),
                    })
            }
            _ => None,
        }
        .ok_or_else(|| Error::malformed(offset, field, "expected a number from 0 to 4294967295"))
    }

    fn skip(&mut self) -> Result<()> {
        self.text().map(drop)
    }

    fn skip_children(&mut self, mut token: Token<'a>) -> Result<()> {
        let mut unread: Vec<u64> = Vec::new();
        loop {
            match token {
                Token::Map(pairs) => unread.push(2 * u64::from(pairs)),
                Token::List(len) => unread.push(len.into()),
                _ => {}
            }
            check_limit(
                self.offset(),
                "metadata nesting",
                unread.len() as u64,
                limits::METADATA_DEPTH,
            )?;
            while unread.pop_if(|left| *left == 0).is_some() {}
            let Some(left) = unread.last_mut() else {
                return Ok(());
            };
            *left -= 1;
            token = self.token()?;
        }
    }
}
