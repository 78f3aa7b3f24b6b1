//! Prints what the checker finds in any of the command's processes, each bug once.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::output::{count, diagnose};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A line of the file that the driver writes. Only a process's first with a key has all the fields.
#[derive(serde::Deserialize)]
struct Record {
    key: String,
    count: u64,
    #[serde(default)]
    text: String,
    advice: Option<String>,
    #[serde(default)]
    finding: Value,
}

struct Folded {
    first: Record,
    launches: usize,
    count: u64,
}

pub struct Findings {
    launches: PathBuf,
    records: BufReader<File>,
    /// The part of a line that has been written so far.
    line: Vec<u8>,
    all: Vec<Folded>,
    indices: HashMap<String, usize>,
}

impl Findings {
    pub fn new(folder: &Path) -> io::Result<Self> {
        let [records, launches] = ["findings", "launches"].map(|name| folder.join(name));
        File::create(&launches)?;
        File::create(&records)?;
        Ok(Self {
            launches,
            records: BufReader::new(File::open(records)?),
            line: Vec::new(),
            all: Vec::new(),
            indices: HashMap::new(),
        })
    }

    /// Prints new findings as they come, until `wait` returns.
    pub fn follow<T>(&mut self, wait: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let reader = scope.spawn(move || {
                while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    self.read()?;
                }
                self.read()
            });
            let result = wait();
            drop(running);
            reader.join().expect("reading does not panic").and(result)
        })
    }

    fn read(&mut self) -> io::Result<()> {
        while self.records.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            let record: Record = serde_json::from_slice(&self.line)?;
            self.line.clear();
            let count = record.count;
            let index = *self.indices.entry(record.key.clone()).or_insert_with(|| {
                diagnose(&record.text);
                self.all.push(Folded {
                    first: record,
                    launches: 0,
                    count: 0,
                });
                self.all.len() - 1
            });
            self.all[index].launches += 1;
            self.all[index].count += count;
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    fn launches(&self) -> io::Result<u64> {
        Ok(fs::metadata(&self.launches)?.len())
    }

    pub fn print_summary(&self) -> io::Result<()> {
        for folded in self.all.iter().filter(|folded| folded.launches > 1) {
            let heading = folded.first.text.lines().next().unwrap_or_default();
            let place = heading.split("error: ").next().unwrap_or_default();
            let (kind, launches) = (&folded.first.finding["kind"], folded.launches);
            let kind = kind.as_str().unwrap_or_default();
            diagnose(&format!(
                "{place}note: this finding came in {launches} launches [{kind}]"
            ));
        }
        let advice = self.all.iter().filter_map(|it| it.first.advice.as_deref());
        let advice = BTreeSet::from_iter(advice.filter(|advice| !advice.is_empty()));
        advice.into_iter().for_each(diagnose);
        let findings = match self.all.len() {
            0 => "no findings".into(),
            number => count(number, "finding"),
        };
        diagnose(&match self.launches()? {
            0 if self.is_empty() => "anyroc-sim: no kernel ran, so nothing was checked".into(),
            1 => format!("anyroc-sim: {findings} in 1 launch"),
            launches => format!("anyroc-sim: {findings} in {launches} launches"),
        });
        Ok(())
    }

    pub fn json(&self) -> io::Result<Value> {
        let with_totals = |folded: &Folded| {
            let mut finding = folded.first.finding.clone();
            finding["count"] = folded.count.into();
            finding["launches"] = folded.launches.into();
            finding
        };
        let findings = Vec::from_iter(self.all.iter().map(with_totals));
        Ok(json!({ "launches": self.launches()?, "findings": findings }))
    }
}
