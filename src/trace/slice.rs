//! One bar of a trace, and its JSON.

use std::fmt::{self, Write as _};

use tracing::field::{Field, Visit};

/// A named interval on one track. Times are in microseconds.
pub(super) struct Slice {
    pub name: String,
    /// The place of its device in the trace's list, or `None` for the host.
    pub device: Option<usize>,
    /// The host's thread, or the device's queue.
    pub track: u64,
    /// Counted from the start of the trace on the host, and from the first timestamp on a device.
    pub start: f64,
    pub length: f64,
    pub fields: Fields,
}

/// The members of a JSON object, without its braces.
#[derive(Default)]
pub(super) struct Fields(pub String);

impl Fields {
    fn add(&mut self, field: &Field, value: impl fmt::Display) {
        let comma = if self.0.is_empty() { "" } else { "," };
        self.0 += &format!("{comma}{}:{value}", JsonString(field.name()));
    }
}

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, JsonString(value));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

/// Displays text as a JSON string, with its quotes.
pub(super) struct JsonString<'a>(pub &'a str);

impl fmt::Display for JsonString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for letter in self.0.chars() {
            match letter {
                '"' | '\\' => write!(f, "\\{letter}")?,
                ..' ' => write!(f, "\\u{:04x}", letter as u32)?,
                _ => f.write_char(letter)?,
            }
        }
        f.write_char('"')
    }
}
