//! Lets an application take the text that kernels print.

use std::sync::Arc;

use anyroc_support::printf::{Stream, set_sink};

/// The stream for which a kernel's text is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PrintStream {
    /// The text of `printf`.
    Stdout,
    /// The message of a failed `assert`, or a line that says which text was lost and why.
    Stderr,
}

/// Sends what kernels print to `sink`, in place of the process's standard output and standard error.
///
/// There is one sink for the whole process, and this replaces the previous one. A kernel's text has
/// reached the sink by the time that a wait for that kernel returns. It comes in pieces that need
/// not be whole lines or valid UTF-8.
///
/// The sink may be called on any thread, on several at once, and while a queue is locked. It must
/// therefore neither call anyroc nor wait for a thread that is inside anyroc. If it panics, that
/// text goes to the process's own stream.
///
/// Two vendors' libraries print by themselves and do not reach the sink: NVIDIA's, and HIP for
/// kernels that were compiled as HIP C++ on the `hip` backend. Compile those with
/// `-mprintf-kind=buffered`, or use `hsa`.
///
/// ```
/// use std::sync::mpsc;
///
/// let (sender, printed) = mpsc::channel();
/// anyroc::set_printf_sink(move |stream, text| {
///     let _ = sender.send((stream, String::from_utf8_lossy(text).into_owned()));
/// });
/// // Launch kernels and wait for them here.
/// anyroc::reset_printf_sink();
/// for (stream, text) in printed {
///     print!("{stream:?}: {text}");
/// }
/// ```
pub fn set_printf_sink(sink: impl Fn(PrintStream, &[u8]) + Send + Sync + 'static) {
    set_sink(Some(Arc::new(move |stream, text| match stream {
        Stream::Output => sink(PrintStream::Stdout, text),
        Stream::Error => sink(PrintStream::Stderr, text),
    })));
}

/// Drops the sink that [`set_printf_sink`] set, so that kernels print to the process's streams again.
pub fn reset_printf_sink() {
    set_sink(None);
}
