//! The metadata of code object v2.

use std::borrow::Cow;

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::document::{Document, Token};
use crate::error::check_limit;
use crate::{Error, Result, limits};

enum Value<'a> {
    Map,
    List,
    Scalar(Cow<'a, str>),
    Null,
}

pub(super) struct Node<'a> {
    value: Value<'a>,
    children: u32,
    offset: u64,
}

/// The first document of `text` in prefix order, with each collection's length filled in.
pub(super) fn flatten(text: &str) -> Result<Vec<Node<'_>>> {
    let mut nodes: Vec<Node> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            Error::malformed(error.marker().index() as u64, "YAML metadata", &error)
        })?;
        let offset = span.start.index() as u64;
        let value = match event {
            Event::MappingStart(..) => Value::Map,
            Event::SequenceStart(..) => Value::List,
            Event::Scalar(text, ScalarStyle::Plain, ..) if matches!(&*text, "" | "~") => {
                Value::Null
            }
            Event::Scalar(text, ..) => Value::Scalar(text),
            Event::MappingEnd | Event::SequenceEnd => {
                open.pop();
                continue;
            }
            // Aliases are refused: LLVM neither writes nor reads them, and they can expand
            // exponentially.
            Event::Alias(_) => {
                return Err(Error::malformed(
                    offset,
                    "YAML metadata",
                    "aliases are not allowed",
                ));
            }
            Event::DocumentEnd => break,
            _ => continue,
        };
        if let Some(&parent) = open.last() {
            nodes[parent].children += 1;
        }
        if matches!(value, Value::Map | Value::List) {
            open.push(nodes.len());
            check_limit(
                offset,
                "metadata nesting",
                open.len() as u64,
                limits::METADATA_DEPTH,
            )?;
        }
        nodes.push(Node {
            value,
            children: 0,
            offset,
        });
    }
    Ok(nodes)
}

pub(super) struct Yaml<'a>(pub(super) &'a [Node<'a>]);

impl<'a> Document<'a> for Yaml<'a> {
    fn token(&mut self) -> Result<Token<'a>> {
        let Some(node) = self.0.split_off_first() else {
            return Ok(Token::Null);
        };
        Ok(match &node.value {
            Value::Map => Token::Map(node.children / 2),
            Value::List => Token::List(node.children),
            Value::Scalar(text) => Token::Text(text.as_bytes()),
            Value::Null => Token::Null,
        })
    }

    fn offset(&self) -> u64 {
        self.0.first().map_or(0, |node| node.offset)
    }
}
