//! Picks a few of the million cases in the data file of rocBLAS's or hipBLASLt's test program.
//!
//! Such a file is a header, and then a C struct for each case. The header has the same size as a
//! case, between two marks, and lets the program check that it has the same struct.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// One case.
pub struct Record<'a>(pub &'a [u8]);

impl<'a> Record<'a> {
    pub fn text(&self, offset: usize) -> &'a str {
        let text = std::ffi::CStr::from_bytes_until_nul(&self.0[offset..]);
        text.unwrap().to_str().unwrap()
    }

    pub fn value<T: bytemuck::Pod>(&self, offset: usize) -> T {
        bytemuck::pod_read_unaligned(&self.0[offset..][..size_of::<T>()])
    }
}

pub struct DataFile {
    /// What the header ends with.
    pub mark: &'static [u8],
    pub record_size: usize,
}

impl DataFile {
    /// The header, and `count` cases of each kind. `classify` gives the kind of a case that may be
    /// chosen, and a rank: lower ranks come first. `ANYROC_TEST_SPREAD` shuffles equal ranks anew.
    pub fn choose<Kind: Ord>(
        &self,
        path: &Path,
        count: usize,
        classify: impl Fn(&Record) -> Option<(Kind, u32)>,
    ) -> Spread<Kind> {
        let mut file = BufReader::with_capacity(1 << 20, File::open(path).unwrap());
        let mut header = vec![0; self.record_size + 2 * self.mark.len()];
        file.read_exact(&mut header).unwrap();
        assert!(header.ends_with(self.mark), "{path:?} has another format");

        let seed = std::env::var_os("ANYROC_TEST_SPREAD");
        let mut kinds = BTreeMap::<Kind, BTreeMap<(u32, u64), Vec<u8>>>::new();
        let mut record = vec![0; self.record_size];
        while !file.fill_buf().unwrap().is_empty() {
            file.read_exact(&mut record).unwrap();
            let Some((kind, rank)) = classify(&Record(&record)) else {
                continue;
            };
            let mut hasher = DefaultHasher::new();
            (&seed, &record).hash(&mut hasher);
            let chosen = kinds.entry(kind).or_default();
            chosen.insert((rank, hasher.finish()), record.clone());
            if chosen.len() > count {
                chosen.pop_last();
            }
        }
        let records =
            |(kind, chosen): (Kind, BTreeMap<_, _>)| (kind, chosen.into_values().collect());
        Spread {
            header,
            kinds: kinds.into_iter().map(records).collect(),
        }
    }
}

pub struct Spread<Kind> {
    header: Vec<u8>,
    kinds: Vec<(Kind, Vec<Vec<u8>>)>,
}

impl<Kind> Spread<Kind> {
    /// Writes a data file with the cases of the `wanted` kinds, and returns their number.
    pub fn write(&self, path: &Path, wanted: impl Fn(&Kind) -> bool) -> usize {
        let kinds = self.kinds.iter().filter(|(kind, _)| wanted(kind));
        let records: Vec<_> = kinds.flat_map(|(_, records)| records.clone()).collect();
        fs::write(path, [self.header.clone(), records.concat()].concat()).unwrap();
        records.len()
    }
}
