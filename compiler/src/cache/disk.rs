//! The cache folder, shared by any number of processes and machines.
//!
//! An entry is one checksummed file, published by rename and read without a lock. Every failure
//! here is a miss or a skipped write, never an error.

use super::Key;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

const MAGIC: &[u8; 8] = b"anyroc\0c";
const FORMAT_VERSION: u32 = 2;
/// Sizes are counted in blocks, as a file system spends them.
const BLOCK: u64 = 4096;
/// A file whose length is the number of blocks in use. Appending to it needs no lock.
const LEDGER: &str = "anyroc.ledger";
/// A hit renews an entry's time, which orders eviction, at most this often.
const RENEWAL: Duration = Duration::from_secs(60);
/// Locks and half-written files this old were left by a process that was killed.
const ABANDONED: Duration = Duration::from_secs(3600);

pub(crate) struct Disk {
    pub(crate) folder: PathBuf,
    pub(crate) limit: u64,
}

/// The right to compile one entry. The system takes it from a process that dies.
pub(super) struct Claim(File, PathBuf);

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.1);
        // Closing is not enough while a forked child shares the descriptor.
        let _ = self.0.unlock();
    }
}

struct StoredFile {
    path: PathBuf,
    is_entry: bool,
    blocks: u64,
    modified: SystemTime,
}

impl Disk {
    fn path(&self, key: &Key, extension: &str) -> PathBuf {
        let name = key.to_hex();
        self.folder
            .join(&name[..2])
            .join(format!("{name}.{extension}"))
    }

    pub(super) fn read(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key, "entry")).ok()?;
        let mut found = [0; HEADER_BYTES];
        let mut payload = Vec::new();
        file.read_exact(&mut found)
            .and_then(|()| file.read_to_end(&mut payload))
            .ok()?;
        if found[..] != header(key, &payload) {
            tracing::debug!(%key, "cache entry is damaged or of another format");
            return None;
        }
        if file
            .metadata()
            .and_then(|meta| meta.modified())
            .is_ok_and(|time| age(time) > RENEWAL)
        {
            let _ = file.set_modified(SystemTime::now());
        }
        Some(payload)
    }

    pub(super) fn write(&self, key: &Key, payload: &[u8]) -> io::Result<()> {
        let blocks = ((HEADER_BYTES + payload.len()) as u64).div_ceil(BLOCK);
        if blocks * BLOCK > self.limit {
            return Ok(());
        }
        let path = self.path(key, "entry");
        let shard = path.parent().unwrap_or(&self.folder);
        fs::create_dir_all(shard)?;
        // Made with the usual permissions, so that the umask decides who shares the cache.
        let mut file = tempfile::Builder::new()
            .prefix(&format!("{key}."))
            .suffix(".part")
            .make_in(shard, |path| File::create_new(path))?;
        file.write_all(&header(key, payload))?;
        file.write_all(payload)?;
        file.persist(&path)?;
        self.account(blocks, &path)
    }

    pub(super) fn remove(&self, key: &Key) {
        let _ = fs::remove_file(self.path(key, "entry"));
    }

    /// Waits until no other process is compiling this entry. Gives `None` where there are no
    /// locks, or after `patience`, so that a stopped process cannot stop the others.
    pub(super) fn claim(&self, key: &Key, patience: Duration) -> Option<Claim> {
        let (path, start) = (self.path(key, "lock"), Instant::now());
        fs::create_dir_all(path.parent()?).ok()?;
        let mut pause = Duration::from_millis(1);
        loop {
            // Opened anew each time, since a holder removes the file as it lets go.
            let file = File::options().append(true).create(true).open(&path).ok()?;
            match file.try_lock() {
                Ok(()) => return Some(Claim(file, path)),
                Err(TryLockError::WouldBlock) if start.elapsed() < patience => thread::sleep(pause),
                Err(_) => return None,
            }
            pause = (pause * 2).min(Duration::from_millis(25));
        }
    }

    fn account(&self, blocks: u64, newest: &Path) -> io::Result<()> {
        let mut ledger = File::options()
            .append(true)
            .create(true)
            .open(self.folder.join(LEDGER))?;
        ledger.write_all(&vec![0; blocks as usize])?;
        let counted = ledger.metadata()?.len();
        // A new ledger knows nothing of what the folder holds already.
        if counted * BLOCK > self.limit || counted == blocks {
            let kept = self.evict(newest)?;
            let added_meanwhile = ledger.metadata()?.len().saturating_sub(counted);
            ledger.set_len(kept + added_meanwhile)?;
        }
        Ok(())
    }

    /// Removes the least recently used entries, and gives the number of blocks left.
    fn evict(&self, newest: &Path) -> io::Result<u64> {
        let (mut entries, litter): (Vec<_>, _) =
            self.files()?.into_iter().partition(|file| file.is_entry);
        for file in litter.iter().filter(|file| age(file.modified) > ABANDONED) {
            let _ = fs::remove_file(&file.path);
        }
        let mut total: u64 = entries.iter().map(|entry| entry.blocks).sum();
        // Going well below the limit keeps these scans rare.
        let goal = self.limit / BLOCK * 4 / 5;
        entries.sort_by_key(|entry| entry.modified);
        for entry in entries.iter().filter(|entry| entry.path != newest) {
            if total > goal && remove_if_present(&entry.path).is_ok() {
                total -= entry.blocks;
            }
        }
        Ok(total)
    }

    /// The number of entries, and the bytes that they take.
    pub(crate) fn usage(&self) -> io::Result<(u64, u64)> {
        let entries = self.files()?.into_iter().filter(|file| file.is_entry);
        Ok(entries.fold((0, 0), |(count, bytes), file| {
            (count + 1, bytes + file.blocks * BLOCK)
        }))
    }

    pub(crate) fn clear(&self) -> io::Result<()> {
        for file in self.files()? {
            if file.is_entry || age(file.modified) > ABANDONED {
                remove_if_present(&file.path)?;
            }
        }
        remove_if_present(&self.folder.join(LEDGER))
    }

    /// Our files alone, since the folder may be one that holds other things.
    fn files(&self) -> io::Result<Vec<StoredFile>> {
        let is_hex = |name: &str, length| {
            name.len() == length && name.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let shards = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other?,
        };
        let shards = shards
            .flatten()
            .filter(|shard| is_hex(&shard.file_name().to_string_lossy(), 2));
        let files = shards
            .filter_map(|shard| fs::read_dir(shard.path()).ok())
            .flatten()
            .flatten();
        let describe = |file: fs::DirEntry| {
            let name = file.file_name().into_string().ok()?;
            let (key, kind) = (name.split('.').next()?, name.rsplit('.').next()?);
            let ours = is_hex(key, 64) && ["entry", "lock", "part"].contains(&kind);
            let metadata = file.metadata().ok().filter(|_| ours)?;
            Some(StoredFile {
                path: file.path(),
                is_entry: kind == "entry",
                blocks: metadata.len().div_ceil(BLOCK),
                modified: metadata.modified().ok()?,
            })
        };
        Ok(files.filter_map(describe).collect())
    }
}

const HEADER_BYTES: usize = MAGIC.len() + 4 + blake3::OUT_LEN;

/// The checksum is keyed, so that a whole entry under the wrong name is refused too.
fn header(key: &Key, payload: &[u8]) -> Vec<u8> {
    let checksum = blake3::keyed_hash(key.as_bytes(), payload);
    [
        &MAGIC[..],
        &FORMAT_VERSION.to_le_bytes(),
        checksum.as_bytes(),
    ]
    .concat()
}

fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
