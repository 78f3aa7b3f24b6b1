//! Hands findings to `anyroc sim`, which prints them and folds them across launches and processes.
//!
//! They go to a file at once, so they survive a program that captures its children's output, or
//! that aborts. Each line has a `key` and a `count`. A process's first with a key also has the `text`,
//! the `advice` that would follow it in a report, and the `finding` as JSON.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::slice;
use std::sync::Mutex;

use anyroc_core::{Finding, Report};
use anyroc_support::lock;
use serde_json::json;

use crate::report;

pub struct Findings {
    records: File,
    /// It grows by a byte for each checked launch.
    launches: File,
    sent: Mutex<HashSet<String>>,
}

impl Findings {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let open = |name| (File::options().append(true).create(true)).open(folder.join(name));
        Ok(Self {
            records: open("findings")?,
            launches: open("launches")?,
            sent: Mutex::default(),
        })
    }

    pub fn count_launch(&self) {
        append(&self.launches, ".");
    }

    /// Takes all the findings of one launch or copy.
    pub fn add(&self, findings: Vec<Finding>) {
        let mut alike = HashMap::<String, usize>::new();
        for finding in findings {
            let place = place_of(&finding);
            let number = alike.entry(place.clone()).or_default();
            *number += 1;
            let key = format!("{place} {number}");
            let mut record = json!({ "key": key, "count": finding.count });
            // Held, so that no repeat is written before the first.
            let mut sent = lock(&self.sent);
            if sent.insert(key) {
                let (text, one) = (finding.to_string(), slice::from_ref(&finding));
                let report = Report(one).to_string();
                record["advice"] = report.strip_prefix(&text).map(str::trim).into();
                record["finding"] = json!(anyroc_checker::json(one)[0]);
                record["text"] = text.into();
            }
            append(&self.records, &format!("{record}\n"));
        }
    }
}

/// What stays the same when a bug shows again, on other buffers or in another process.
fn place_of(finding: &Finding) -> String {
    let sites = finding.sites.iter().map(|site| {
        let line = site.lines.first().map(ToString::to_string);
        (&site.kernel, site.instruction, line)
    });
    format!("{:?} {:?}", finding.kind, Vec::from_iter(sites))
}

/// One write to a file that appends, so that threads and processes can share it.
fn append(mut file: &File, text: &str) {
    if let Err(error) = file.write_all(text.as_bytes()) {
        report::fail(format_args!(
            "cannot record what the checker found: {error}"
        ));
    }
}
