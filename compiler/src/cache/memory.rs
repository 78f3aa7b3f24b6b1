//! The most recently used entries of one process.

use super::Key;
use crate::hosted::Reply;
use std::collections::VecDeque;
use std::sync::Arc;

const MAX_ENTRIES: usize = 256;
const MAX_BYTES: usize = 64 << 20;

/// Oldest first. At this length a scan costs far less than hashing a source.
#[derive(Default)]
pub(super) struct Memory {
    entries: VecDeque<(Key, Arc<Reply>)>,
    bytes: usize,
}

fn size(reply: &Reply) -> usize {
    reply.bytes.len() + reply.log.len()
}

impl Memory {
    pub(super) fn get(&mut self, key: &Key) -> Option<Arc<Reply>> {
        let reply = self.remove(key)?;
        self.insert(*key, reply.clone());
        Some(reply)
    }

    pub(super) fn insert(&mut self, key: Key, reply: Arc<Reply>) {
        self.remove(&key);
        if size(&reply) > MAX_BYTES {
            return;
        }
        self.bytes += size(&reply);
        self.entries.push_back((key, reply));
        while self.entries.len() > MAX_ENTRIES || self.bytes > MAX_BYTES {
            let oldest = self.entries[0].0;
            self.remove(&oldest);
        }
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Arc<Reply>> {
        let index = self
            .entries
            .iter()
            .position(|(stored, _)| stored.as_bytes() == key.as_bytes())?;
        let (_, reply) = self.entries.remove(index)?;
        self.bytes -= size(&reply);
        Some(reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(number: usize) -> Key {
        blake3::hash(&number.to_le_bytes())
    }

    fn reply(bytes: usize) -> Arc<Reply> {
        Arc::new(Reply {
            bytes: vec![0; bytes],
            ..Reply::default()
        })
    }

    #[test]
    fn keeps_the_most_recently_used_within_both_bounds() {
        let mut memory = Memory::default();
        for number in 0..2 * MAX_ENTRIES {
            memory.insert(key(number), reply(1));
            assert!(memory.get(&key(0)).is_some());
        }
        assert_eq!(
            (memory.entries.len(), memory.bytes),
            (MAX_ENTRIES, MAX_ENTRIES)
        );
        assert!(memory.get(&key(1)).is_none());

        memory.insert(key(1), reply(MAX_BYTES + 1));
        assert_eq!(memory.entries.len(), MAX_ENTRIES);
        memory.insert(key(1), reply(MAX_BYTES));
        assert_eq!((memory.entries.len(), memory.bytes), (1, MAX_BYTES));
    }
}
