//! `--trace`: the runtime's spans and the device's times, in the Trace Event format that Perfetto opens.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyroc::{Event, Queue};
use serde_json::{Map, Value, json};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Metadata, Subscriber};

use crate::output::diagnose;

/// Bounds the memory of a long `--repeat`.
const MOST_SLICES: usize = 500_000;
/// The format calls them processes.
const HOST: u32 = 1;
const DEVICE: u32 = 2;

pub struct Trace {
    began: Instant,
    last_span: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The runtime enters each span once, as it makes it.
    open: HashMap<Id, Slice>,
    slices: Vec<Slice>,
    left_out: u64,
    device: String,
    /// When the device's clock began, on the host's. Nothing ends after the host has seen it end,
    /// so each sighting is an upper bound, and this is the least.
    device_origin: Duration,
}

struct Slice {
    name: String,
    process: u32,
    thread: u64,
    start: Duration,
    length: Duration,
    fields: Fields,
}

#[derive(Default)]
struct Fields(Vec<(&'static str, Value)>);

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.push((field.name(), value.into()));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.push((field.name(), value.into()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl Trace {
    /// Records the spans of every thread from now on.
    pub fn start() -> anyhow::Result<Arc<Self>> {
        let trace = Arc::new(Self {
            began: Instant::now(),
            last_span: AtomicU64::new(0),
            state: Mutex::default(),
        });
        tracing::subscriber::set_global_default(trace.clone())?;
        Ok(trace)
    }

    /// Starts the device's clock.
    pub fn track<'a>(&'a self, queue: &Queue, kernel: &'a str) -> anyroc::Result<DeviceTrack<'a>> {
        let origin = queue.timestamp()?;
        origin.wait()?;
        let mut state = self.state();
        (state.device, state.device_origin) = (queue.device().to_string(), self.began.elapsed());
        Ok(DeviceTrack {
            trace: self,
            kernel,
            origin,
        })
    }

    pub fn write(&self, to: impl Write) -> io::Result<()> {
        let (state, mut to) = (self.state(), BufWriter::new(to));
        let title = |process, name: &str| json!({"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}});
        write!(
            to,
            "{{\"traceEvents\": [\n{},\n{}",
            title(HOST, "host"),
            title(DEVICE, &state.device)
        )?;
        for slice in &state.slices {
            let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
            let fields: Map<_, _> = slice
                .fields
                .0
                .iter()
                .map(|(key, value)| ((*key).to_owned(), value.clone()))
                .collect();
            let origin = if slice.process == DEVICE {
                state.device_origin
            } else {
                Duration::ZERO
            };
            let entry = json!({
                "ph": "X", "name": slice.name, "pid": slice.process, "tid": slice.thread,
                "ts": micros(origin + slice.start), "dur": micros(slice.length), "args": fields,
            });
            write!(to, ",\n{entry}")?;
        }
        writeln!(to, "\n]}}")?;
        if state.left_out > 0 {
            diagnose(&format!(
                "note: the trace has the first {MOST_SLICES} slices, and leaves out {}",
                state.left_out
            ));
        }
        to.flush()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, slice: Slice) {
        let mut state = self.state();
        if state.slices.len() < MOST_SLICES {
            state.slices.push(slice);
        } else {
            state.left_out += 1;
        }
    }

    fn slice_from_now(&self, name: &str, record: impl FnOnce(&mut Fields)) -> Slice {
        static LAST_THREAD: AtomicU64 = AtomicU64::new(DEVICE as u64);
        thread_local!(static THREAD: u64 = LAST_THREAD.fetch_add(1, Ordering::Relaxed) + 1);
        let mut fields = Fields::default();
        record(&mut fields);
        let thread = THREAD.try_with(|thread| *thread).unwrap_or(HOST.into());
        Slice {
            name: name.to_owned(),
            process: HOST,
            thread,
            start: self.began.elapsed(),
            length: Duration::ZERO,
            fields,
        }
    }
}

pub struct DeviceTrack<'a> {
    trace: &'a Trace,
    kernel: &'a str,
    origin: Event,
}

impl DeviceTrack<'_> {
    /// Notes a launch that has just been seen to end.
    pub fn add(&self, start: &Event, length: Duration) -> anyroc::Result<()> {
        let seen = self.trace.began.elapsed();
        let start = start.elapsed_since(&self.origin)?;
        let mut state = self.trace.state();
        state.device_origin = state.device_origin.min(seen.saturating_sub(start + length));
        drop(state);
        self.trace.keep(Slice {
            name: self.kernel.to_owned(),
            process: DEVICE,
            thread: DEVICE.into(),
            start,
            length,
            fields: Fields::default(),
        });
        Ok(())
    }
}

impl Subscriber for Trace {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let id = Id::from_u64(self.last_span.fetch_add(1, Ordering::Relaxed) + 1);
        let slice = self.slice_from_now(span.metadata().name(), |visitor| span.record(visitor));
        self.state().open.insert(id.clone(), slice);
        id
    }

    fn exit(&self, id: &Id) {
        let ended = self.began.elapsed();
        let slice = self.state().open.remove(id);
        if let Some(slice) = slice {
            self.keep(Slice {
                length: ended.saturating_sub(slice.start),
                ..slice
            });
        }
    }

    fn event(&self, event: &tracing::Event<'_>) {
        self.keep(self.slice_from_now("note", |visitor| event.record(visitor)));
    }

    fn enter(&self, _: &Id) {}

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}
}
