//! The packet log: one JSON object on a line for each packet, written before it is carried out.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value, json};

use crate::fetched::Fetched;
use crate::packet::Body;
use crate::report;

pub struct Log(Option<File>);

/// The queue that an entry is about.
#[derive(Clone, Copy)]
pub struct Origin {
    pub gpu: usize,
    pub queue: u32,
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Log {
    pub fn open(path: Option<&Path>) -> io::Result<Self> {
        path.map(|path| File::options().append(true).create(true).open(path))
            .transpose()
            .map(Self)
    }

    pub fn packet(&self, origin: Origin, fetched: &Fetched) {
        let Fetched {
            index,
            packet,
            prepared,
        } = fetched;
        self.write(origin, || {
            let mut parts = vec![json!({
                "index": index,
                "packet": hex(&packet.bytes),
                "barrier": packet.barrier,
                "acquire": packet.acquire,
                "release": packet.release,
                "completion_signal": packet.completion,
            })];
            parts.push(match &packet.body {
                Body::Dispatch(launch) => json!({
                    "type": "dispatch",
                    "dimensions": launch.dimensions,
                    "grid": launch.grid,
                    "group": launch.group,
                    "group_segment": launch.group_segment,
                    "private_segment": launch.private_segment,
                }),
                Body::Barrier { all: true, .. } => json!({ "type": "barrier_and" }),
                Body::Barrier { all: false, .. } => json!({ "type": "barrier_or" }),
                Body::BarrierValue { .. } => json!({ "type": "barrier_value" }),
                Body::Pm4 { .. } => json!({ "type": "pm4" }),
            });
            parts.extend(prepared.iter().map(|prepared| {
                json!({
                    "kernel": prepared.name.symbol,
                    "internal": prepared.name.is_rocms_own,
                    "kernarg": hex(&prepared.arguments),
                })
            }));
            parts
        });
    }

    pub fn copy(&self, origin: Origin, source: u64, destination: u64, bytes: u64) {
        self.write(origin, || vec![json!({ "type": "copy", "source": source, "destination": destination, "bytes": bytes })]);
    }

    /// Joins the objects that `parts` makes into one line.
    fn write(&self, origin: Origin, parts: impl FnOnce() -> Vec<Value>) {
        let Some(mut file) = self.0.as_ref() else {
            return;
        };
        let mut entry =
            json!({ "process": std::process::id(), "gpu": origin.gpu, "queue": origin.queue });
        for (key, value) in parts().iter().filter_map(Value::as_object).flatten() {
            entry[key] = value.clone();
        }
        // One write to a file that appends, so that threads and processes can share it.
        if let Err(error) = file.write_all(format!("{entry}\n").as_bytes()) {
            report::fail(format_args!("cannot write the packet log: {error}"));
        }
    }
}
