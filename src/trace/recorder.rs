//! The `tracing` subscriber that collects the runtime's spans.
//!
//! A process can set its global subscriber only once. This one therefore stays for good, and is
//! switched off between traces, so that launches then cost what they did before.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use anyroc_core::{Error, ErrorKind, Result};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Metadata, Subscriber};

use super::slice::{Fields, Slice};
use crate::locks::lock;

/// Bounds the memory that a long trace takes.
const MAX_SLICES: usize = 500_000;

/// The trace that is running. No span is opened or closed while this lock is held.
static RUNNING: Mutex<Option<Recording>> = Mutex::new(None);

pub(super) struct Recording {
    began: Instant,
    /// The runtime enters each span once, when it makes it.
    open: HashMap<Id, Slice>,
    pub slices: Vec<Slice>,
    pub left_out: u64,
}

impl Recording {
    /// Microseconds since the trace began.
    pub fn now(&self) -> f64 {
        self.began.elapsed().as_secs_f64() * 1e6
    }

    pub fn keep(&mut self, slice: Slice) {
        if self.slices.len() < MAX_SLICES {
            self.slices.push(slice);
        } else {
            self.left_out += 1;
        }
    }

    fn host_slice(&self, name: &str, fields: Fields) -> Slice {
        static LAST_THREAD: AtomicU64 = AtomicU64::new(0);
        thread_local!(static THREAD: u64 = LAST_THREAD.fetch_add(1, Ordering::Relaxed) + 1);
        Slice {
            name: name.to_owned(),
            device: None,
            track: THREAD.try_with(|thread| *thread).unwrap_or(0),
            start: self.now(),
            length: 0.0,
            fields,
        }
    }
}

pub(super) fn start() -> Result<()> {
    static IS_INSTALLED: OnceLock<bool> = OnceLock::new();
    let refuse = |reason| {
        Err(Error::new(
            ErrorKind::Unsupported,
            format!("cannot start a trace: {reason}"),
        ))
    };
    if !IS_INSTALLED.get_or_init(|| tracing::subscriber::set_global_default(Recorder).is_ok()) {
        return refuse(
            "the process has a `tracing` subscriber of its own, which already gets anyroc's spans",
        );
    }
    match &mut *lock(&RUNNING) {
        Some(_) => return refuse("another is running; finish or drop it first"),
        idle => {
            *idle = Some(Recording {
                began: Instant::now(),
                open: HashMap::new(),
                slices: Vec::new(),
                left_out: 0,
            })
        }
    }
    tracing::callsite::rebuild_interest_cache();
    Ok(())
}

pub(super) fn stop() -> Option<Recording> {
    let recording = lock(&RUNNING).take();
    tracing::callsite::rebuild_interest_cache();
    recording
}

/// Runs `work` on the running trace, if there is one.
pub(super) fn with_recording<T>(work: impl FnOnce(&mut Recording) -> T) -> Option<T> {
    lock(&RUNNING).as_mut().map(work)
}

struct Recorder;

impl Subscriber for Recorder {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if self.enabled(metadata) {
            Interest::always()
        } else {
            Interest::never()
        }
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("anyroc")
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        with_recording(|_| LevelFilter::TRACE).or(Some(LevelFilter::OFF))
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        static LAST_SPAN: AtomicU64 = AtomicU64::new(0);
        let id = Id::from_u64(LAST_SPAN.fetch_add(1, Ordering::Relaxed) + 1);
        let mut fields = Fields::default();
        span.record(&mut fields);
        with_recording(|recording| {
            let slice = recording.host_slice(span.metadata().name(), fields);
            recording.open.insert(id.clone(), slice);
        });
        id
    }

    fn exit(&self, id: &Id) {
        with_recording(|recording| {
            if let Some(slice) = recording.open.remove(id) {
                recording.keep(Slice {
                    length: recording.now() - slice.start,
                    ..slice
                });
            }
        });
    }

    fn event(&self, event: &tracing::Event<'_>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        with_recording(|recording| recording.keep(recording.host_slice("note", fields)));
    }

    fn enter(&self, _: &Id) {}

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}
}
