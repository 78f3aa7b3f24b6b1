//! The handle to a running trace.

use std::io::{self, BufWriter, Write};
use std::sync::Mutex;
use std::time::Duration;

use anyroc_core::{Error, ErrorKind, Result};

use super::recorder::{self, Recording};
use super::slice::{Fields, JsonString, Slice};
use crate::locks::lock;
use crate::queue::Event;

/// The format calls the host and each device a process. The devices' IDs follow this one.
const HOST_ID: usize = 1;

/// A profile that Perfetto and `chrome://tracing` open. It records every thread's calls into
/// anyroc (opening, compiling, allocating, copying, launching and waiting) until it is finished or
/// dropped, and the device's times that it is given.
///
/// ```
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// # let queue = device.queue()?;
/// let trace = anyroc::Trace::start()?;
/// let start = queue.timestamp()?;
/// let x = queue.zeros::<f32>(1 << 16)?;
/// trace.add_device_time("clear x", &start, &queue.timestamp()?)?;
/// let mut json = Vec::new(); // or a file
/// trace.finish(&mut json)?;
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping a trace discards it"]
pub struct Trace {
    clocks: Mutex<Vec<DeviceClock>>,
    is_running: bool,
}

#[derive(Debug)]
struct DeviceClock {
    /// The timestamp that the device's slices count from.
    origin: Event,
    /// When that was on the host's clock. No work ends after the host has seen it end, so each
    /// sighting gives an upper bound, and this is the least of them.
    origin_on_host: f64,
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

impl Trace {
    /// Starts to record. The first call makes anyroc the process's global `tracing` subscriber.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] if another trace is running, or if the process has a global
    /// subscriber of its own. That one receives the same spans.
    pub fn start() -> Result<Self> {
        recorder::start().map(|()| Self {
            clocks: Mutex::default(),
            is_running: true,
        })
    }

    /// Waits for two [timestamps](crate::Queue::timestamp), and shows the time between them under
    /// `name` on the track of their queue. The sooner after `end` one such call returns, the better
    /// the device's clock is aligned with the host's.
    ///
    /// # Errors
    /// Those of [`Event::elapsed_since`].
    pub fn add_device_time(&self, name: &str, start: &Event, end: &Event) -> Result<()> {
        let length = micros(end.elapsed_since(start)?);
        let seen = recorder::with_recording(|recording| recording.now()).unwrap_or_default();
        let mut clocks = lock(&self.clocks);
        let known = clocks
            .iter()
            .position(|clock| clock.origin.device() == start.device());
        let device = known.unwrap_or_else(|| {
            clocks.push(DeviceClock {
                origin: start.clone(),
                origin_on_host: seen,
            });
            clocks.len() - 1
        });
        let clock = &mut clocks[device];
        // One of the two is zero, whichever came first.
        let offset = micros(start.elapsed_since(&clock.origin)?)
            - micros(clock.origin.elapsed_since(start)?);
        clock.origin_on_host = clock.origin_on_host.min(seen - offset - length);
        let slice = Slice {
            name: name.to_owned(),
            device: Some(device),
            track: end.timeline_id() as u64,
            start: offset,
            length,
            fields: Fields::default(),
        };
        recorder::with_recording(|recording| recording.keep(slice));
        Ok(())
    }

    /// Stops recording and writes the trace as JSON. A trace keeps its first 500,000 slices; the
    /// result is the number of later ones that it left out.
    ///
    /// # Errors
    /// [`ErrorKind::Io`] if `to` fails.
    pub fn finish(mut self, to: impl Write) -> Result<u64> {
        self.is_running = false;
        let written = |recording: Recording| {
            self.write(&recording, BufWriter::new(to))
                .map(|()| recording.left_out)
        };
        recorder::stop().map_or(Ok(0), written).map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot write the trace: {cause}")).with_source(cause)
        })
    }

    fn write(&self, recording: &Recording, mut to: impl Write) -> io::Result<()> {
        let clocks = lock(&self.clocks);
        let title = |id: usize, name: &str| {
            format!(
                r#"{{"ph":"M","name":"process_name","pid":{id},"args":{{"name":{}}}}}"#,
                JsonString(name)
            )
        };
        write!(to, "{{\"traceEvents\": [\n{}", title(HOST_ID, "host"))?;
        for (clock, id) in clocks.iter().zip(HOST_ID + 1..) {
            write!(to, ",\n{}", title(id, &clock.origin.device().to_string()))?;
        }
        for slice in &recording.slices {
            let (id, origin) = slice.device.map_or((HOST_ID, 0.0), |index| {
                (HOST_ID + 1 + index, clocks[index].origin_on_host)
            });
            // Viewers take a thread's ID to be unique across processes.
            let track = (id as u64 - 1) * 1_000_000 + slice.track;
            write!(
                to,
                ",\n{{\"ph\":\"X\",\"name\":{},\"pid\":{id},\"tid\":{track},\"ts\":{:.3},\"dur\":{:.3},\"args\":{{{}}}}}",
                JsonString(&slice.name),
                origin + slice.start,
                slice.length,
                slice.fields.0
            )?;
        }
        writeln!(to, "\n]}}")?;
        to.flush()
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        if self.is_running {
            recorder::stop();
        }
    }
}
