//! The life of a printf buffer: it is allocated on first need, emptied before each launch, and
//! printed after it.
//!
//! The buffer holds a `u32` of bytes used, a `u32` of bytes available, and then a record per call.

use std::ptr::{self, NonNull};

use anyroc_core::{ErrorKind, Result};

use super::format::little_endian;
use super::records::UNWRITTEN;
use super::{Formats, Loss, Stream};

/// Bytes in a printf buffer, as in ROCm. In a launch that fills it, further calls return -1.
const SIZE: usize = 4 << 20;
const HEADER: usize = 8;
const AVAILABLE: usize = SIZE - HEADER;

/// Host memory on which a device's atomics work.
pub struct HostMemory {
    /// Where the host sees it.
    pub host: NonNull<u8>,
    /// Where kernels see it.
    pub address: u64,
    /// Frees the memory when dropped.
    pub owner: Box<dyn Send>,
}

// SAFETY: the memory belongs to `owner`, which is `Send`.
unsafe impl Send for HostMemory {}

/// The printf buffer of one queue.
#[derive(Default)]
pub struct PrintfBuffer(Option<Box<HostMemory>>);

impl PrintfBuffer {
    /// Gives `run` the address of the emptied buffer, and then prints what the kernel wrote there.
    /// That includes what it wrote before a fault.
    ///
    /// The first call gets the memory from `allocate`. Text that the kernel sent to standard error,
    /// as a failed `assert` does, also goes to `note_error`.
    ///
    /// # Safety
    /// `allocate` returns as many bytes as it is asked for. No kernel uses the buffer when this is
    /// called, nor once `run` has succeeded or failed with [`ErrorKind::DeviceLost`].
    #[cold]
    pub unsafe fn print_after(
        &mut self,
        formats: &Formats,
        allocate: impl FnOnce(usize) -> Result<HostMemory>,
        run: impl FnOnce(u64) -> Result<()>,
        note_error: impl FnOnce(String),
    ) -> Result<()> {
        let memory = match &mut self.0 {
            Some(memory) => memory,
            none => {
                let memory = allocate(SIZE)?;
                // SAFETY: the memory is new, and has this size.
                unsafe {
                    memory.host.write_bytes(0, SIZE);
                    erase(
                        NonNull::slice_from_raw_parts(memory.host, SIZE).as_mut(),
                        SIZE,
                    );
                }
                none.insert(Box::new(memory))
            }
        };
        let bytes = ptr::slice_from_raw_parts_mut(memory.host.as_ptr(), SIZE);
        // SAFETY: no kernel has the buffer yet.
        empty(unsafe { &mut *bytes });
        let outcome = run(memory.address);
        if matches!(&outcome, Err(error) if error.kind() != ErrorKind::DeviceLost) {
            return outcome;
        }
        // SAFETY: the kernel has finished, or a fault has stopped it.
        let records = records(unsafe { &*bytes });
        let mut text = formats.decode(records);
        // The device library keeps no count of the calls that it refuses, and subtracts the header twice.
        if records.len() + HEADER + text.longest_record > AVAILABLE {
            text.losses.insert(Loss::BufferFull(SIZE));
        }
        Stream::Output.write(&text.output);
        Stream::Error.write(&text.error);
        text.losses.iter().for_each(Loss::report);
        if !text.error.is_empty() {
            note_error(String::from_utf8_lossy(&text.error).into_owned());
        }
        outcome
    }
}

fn records(buffer: &[u8]) -> &[u8] {
    let used = little_endian(&buffer[..4]) as usize;
    &buffer[HEADER..][..used.min(AVAILABLE)]
}

fn empty(buffer: &mut [u8]) {
    erase(buffer, HEADER + records(buffer).len());
}

/// Marks the words before `end` as unwritten, so that the reader knows those that a call leaves out.
fn erase(buffer: &mut [u8], end: usize) {
    let (words, _) = buffer[HEADER..end.next_multiple_of(4)].as_chunks_mut();
    words.fill(UNWRITTEN);
    buffer[..4].fill(0);
    buffer[4..HEADER].copy_from_slice(&(AVAILABLE as u32).to_le_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_emptied_buffer_states_its_room_and_keeps_no_record() {
        let mut buffer = vec![0xff; SIZE];
        assert_eq!(records(&buffer).len(), AVAILABLE);
        empty(&mut buffer);
        assert_eq!(buffer[..HEADER], [0, 0, 0, 0, 0xf8, 0xff, 0x3f, 0]);
        assert!(buffer[HEADER..] == UNWRITTEN.repeat(AVAILABLE / 4));
    }
}
