//! The cache: memory in front of a folder, with one compile at a time for each entry.

mod disk;
mod key;
mod memory;
mod reads;

use crate::hosted::Reply;
use crate::{Error, Result, Settings};
use anyroc_support::lock;
use disk::Disk;
pub(crate) use key::{Key, KeyBuilder};
use memory::Memory;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

/// How long to wait for another process's compile when there is no time limit.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(600);

pub(crate) struct Entry {
    pub(crate) key: Option<Key>,
    pub(crate) reply: Arc<Reply>,
    pub(crate) was_cached: bool,
}

/// What the cache folder holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheUsage {
    /// The folder.
    pub folder: PathBuf,
    /// The number of entries.
    pub entries: u64,
    /// The bytes that they take, in whole blocks of 4 KiB.
    pub bytes: u64,
    /// The size past which the least recently used entries are removed.
    pub limit: u64,
}

pub(crate) struct Cache {
    disk: Option<Disk>,
    patience: Duration,
    /// A hit would leave no temporary files to look at.
    is_bypassed: bool,
    memory: Mutex<Memory>,
    being_made: Mutex<HashSet<Key>>,
    one_was_made: Condvar,
}

/// Holds other threads off one key.
struct Turn<'a>(&'a Cache, Key);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        lock(&self.0.being_made).remove(&self.1);
        self.0.one_was_made.notify_all();
    }
}

impl Cache {
    pub(crate) fn new(settings: &Settings) -> Self {
        let folder = settings
            .cache_dir
            .as_ref()
            .and_then(|folder| std::path::absolute(folder).ok());
        Self {
            disk: folder.map(|folder| Disk {
                folder,
                limit: settings.cache_limit,
            }),
            patience: settings.time_limit.unwrap_or(DEFAULT_PATIENCE),
            is_bypassed: settings.keep_temporaries,
            memory: Mutex::default(),
            being_made: Mutex::default(),
            one_was_made: Condvar::new(),
        }
    }

    /// Finds an entry, or makes it. The result is kept only if the key is `still_valid` afterwards.
    pub(crate) fn get_or_make(
        &self,
        key: Option<Key>,
        make: impl FnOnce() -> Result<Reply>,
        still_valid: impl FnOnce() -> bool,
    ) -> Result<Entry> {
        let Some(key) = key.filter(|_| !self.is_bypassed) else {
            return Ok(Entry {
                key: None,
                reply: Arc::new(make()?),
                was_cached: false,
            });
        };
        if let Some(entry) = self.get(&key) {
            return Ok(entry);
        }
        let _turn = self.wait_for_turn(key);
        let _claim = self
            .disk
            .as_ref()
            .and_then(|disk| disk.claim(&key, self.patience));
        if let Some(entry) = self.get(&key) {
            return Ok(entry);
        }
        let start = SystemTime::now();
        let mut reply = make()?;
        reads::seal(&mut reply, start);
        let reply = Arc::new(reply);
        if still_valid() {
            self.keep(key, &reply);
        }
        Ok(Entry {
            key: Some(key),
            reply,
            was_cached: false,
        })
    }

    pub(crate) fn keep_if_absent(&self, key: Key, reply: Reply) {
        if !self.is_bypassed && self.get(&key).is_none() {
            self.keep(key, &Arc::new(reply));
        }
    }

    fn keep(&self, key: Key, reply: &Arc<Reply>) {
        lock(&self.memory).insert(key, reply.clone());
        let written = self
            .disk
            .as_ref()
            .map(|disk| disk.write(&key, &reply.encode()));
        if let Some(Err(error)) = written {
            tracing::debug!(%error, "cannot write to the cache folder");
        }
    }

    fn get(&self, key: &Key) -> Option<Entry> {
        let in_memory = lock(&self.memory).get(key);
        let reply = in_memory
            .filter(|reply| reads::are_unchanged(reply))
            .or_else(|| {
                let reply =
                    Reply::decode(&self.disk.as_ref()?.read(key)?).filter(reads::are_unchanged);
                let reply = Arc::new(reply?);
                lock(&self.memory).insert(*key, reply.clone());
                Some(reply)
            })?;
        Some(Entry {
            key: Some(*key),
            reply,
            was_cached: true,
        })
    }

    fn wait_for_turn(&self, key: Key) -> Turn<'_> {
        let waited = self
            .one_was_made
            .wait_while(lock(&self.being_made), |keys| keys.contains(&key));
        waited.unwrap_or_else(PoisonError::into_inner).insert(key);
        Turn(self, key)
    }

    pub(crate) fn remove(&self, key: &Key) {
        lock(&self.memory).remove(key);
        if let Some(disk) = &self.disk {
            disk.remove(key);
        }
    }

    pub(crate) fn usage(&self) -> Result<Option<CacheUsage>> {
        let Some(disk) = &self.disk else {
            return Ok(None);
        };
        let (entries, bytes) = disk
            .usage()
            .map_err(|error| Error::file("read", &disk.folder, error))?;
        Ok(Some(CacheUsage {
            folder: disk.folder.clone(),
            entries,
            bytes,
            limit: disk.limit,
        }))
    }

    pub(crate) fn clear(&self) -> Result<()> {
        *lock(&self.memory) = Memory::default();
        let clear = |disk: &Disk| {
            disk.clear()
                .map_err(|error| Error::file("clear", &disk.folder, error))
        };
        self.disk.as_ref().map_or(Ok(()), clear)
    }
}
