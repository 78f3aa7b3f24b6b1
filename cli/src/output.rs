//! Standard output and standard error, and text from files made safe for a terminal.

use std::borrow::Cow;
use std::io::{self, BufWriter, Stdout, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Buffered standard output. Once its reader has gone, as after `| head`, it discards what it is
/// given, so that a command still finishes its work and exits with its own status.
pub struct Output(BufWriter<Pipe>);

struct Pipe {
    stdout: Stdout,
    closed: bool,
}

impl Pipe {
    fn unless_closed<T>(
        &mut self,
        discarded: T,
        operation: impl FnOnce(&mut Stdout) -> io::Result<T>,
    ) -> io::Result<T> {
        if !self.closed {
            match operation(&mut self.stdout) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.closed = true,
                Err(error) => {
                    return Err(io::Error::new(
                        error.kind(),
                        format!("cannot write to standard output: {error}"),
                    ));
                }
                done => return done,
            }
        }
        Ok(discarded)
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_closed(bytes.len(), |stdout| stdout.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unless_closed((), Stdout::flush)
    }
}

impl Output {
    pub fn new() -> Self {
        Self(BufWriter::with_capacity(
            1 << 16,
            Pipe {
                stdout: io::stdout(),
                closed: false,
            },
        ))
    }

    /// Whether the reader has gone, so that a command that only prints can stop early.
    pub fn is_closed(&self) -> bool {
        self.0.get_ref().closed
    }

    /// Writes `value` as one line of JSON.
    pub fn json(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        value.serialize(&mut Serializer::with_formatter(
            &mut *self,
            TerminalSafeJson,
        ))?;
        Ok(writeln!(self)?)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// An error and its causes, without those whose words the text already has.
pub fn with_causes(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| {
        if text.contains(cause.trim_end()) {
            text
        } else {
            format!("{text}: {cause}")
        }
    })
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn diagnose(lines: &str) {
    let _ = writeln!(io::stderr(), "{}", escape_lines(lines));
}

/// JSON itself escapes only the control characters below U+0020.
struct TerminalSafeJson;

impl Formatter for TerminalSafeJson {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        text: &str,
    ) -> io::Result<()> {
        writer
            .write_all(replace_unsafe(text, &[], |c| format!("\\u{:04x}", u32::from(c))).as_bytes())
    }
}

/// `text` with everything that could steer a terminal, line breaks included, written as an escape.
pub fn escape(text: &str) -> Cow<'_, str> {
    replace_unsafe(text, &[], |c| c.escape_default().to_string())
}

/// Like [`escape`], for text that is meant to have several lines.
pub fn escape_lines(text: &str) -> Cow<'_, str> {
    replace_unsafe(text, &['\n', '\t'], |c| c.escape_default().to_string())
}

fn replace_unsafe<'t>(
    text: &'t str,
    keep: &[char],
    replacement: fn(char) -> String,
) -> Cow<'t, str> {
    // A fold, unlike `all`, is vectorised.
    if text
        .bytes()
        .fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
    {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders_text = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() || reorders_text) && !keep.contains(&c) {
            safe.push_str(&replacement(c));
        } else {
            safe.push(c);
        }
    }
    Cow::Owned(safe)
}

/// `1 kernel`, `2 kernels`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
