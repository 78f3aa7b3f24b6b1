//! The hostcall buffer, through which a running wave asks the host for a service.
//!
//! A wave pops a packet off the free stack, fills in 8 words for each active lane, pushes the packet
//! on the ready stack with release order, adds 1 to the doorbell signal, and spins until the host
//! clears the packet's ready flag. It then reads the answer and frees the packet itself.
//!
//! The device changes the buffer at any time, so the host sees it only as atomic words.

use std::collections::{BTreeSet, HashMap};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::format::{Arguments, Words, format, little_endian};
use super::{Loss, Stream};
use crate::{Heap, lock};

// The start of the buffer, in words.
const HEADERS_ADDRESS: usize = 0;
const PAYLOADS_ADDRESS: usize = 1;
const DOORBELL: usize = 2;
const FREE_STACK: usize = 3;
const READY_STACK: usize = 4;
const INDEX_MASK: usize = 5;
/// An `amd_signal_t` and its mailbox, for a backend that has no signals.
const OWN_SIGNAL: usize = 8;
const OWN_MAILBOX: usize = 16;
const HEADERS: usize = 24;

// A packet's header, in words.
const NEXT: usize = 0;
const ACTIVE_LANES: usize = 1;
/// The service in the low half, and the ready flag in the lowest bit of the high half.
const CONTROL: usize = 2;
const HEADER_WORDS: usize = 3;

const LANES: usize = 64;
const LANE_WORDS: usize = 8;
const SERVICE_PRINTF: u32 = 2;
const SERVICE_DEVICE_MEMORY: u32 = 3;

// The first word of a lane's request to print: these flags, a length in bits 5 to 7, and an ID.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;

/// A kernel can build its formats, so there could be no end of different losses.
const MOST_LOSSES_REMEMBERED: usize = 256;
/// What a call sends beyond this many bytes is dropped, and reported.
const LONGEST_MESSAGE: usize = 1 << 20;

/// Serves one hostcall buffer, which any number of kernels may use at once.
///
/// It offers printing and memory for `malloc`. Every other service answers with zeros.
pub struct Hostcall {
    words: NonNull<[AtomicU64]>,
    packets: usize,
    messages: Mutex<Messages>,
}

// SAFETY: the pointer leads only to atomics, which `new`'s caller keeps alive.
unsafe impl Send for Hostcall {}
// SAFETY: as above.
unsafe impl Sync for Hostcall {}

/// A call to `printf` arrives in pieces of up to 7 words.
#[derive(Default)]
struct Messages {
    unfinished: HashMap<u64, Vec<u8>>,
    last_id: u64,
    /// Each is reported only once.
    losses: BTreeSet<Loss>,
}

impl Hostcall {
    /// Bytes in the buffer for a device that runs up to `waves` waves at once.
    pub fn size(waves: usize) -> usize {
        8 * (HEADERS + waves.max(2) * (HEADER_WORDS + LANES * LANE_WORDS))
    }

    /// Sets up the buffer that the host sees at `host` and kernels at `address`.
    ///
    /// `doorbell` is the handle of the HSA signal that a wave adds to after each request. With `None`
    /// the buffer holds a signal of its own, and the wave then raises an interrupt (`s_sendmsg`).
    ///
    /// # Safety
    /// `host` points to [`size(waves)`](Self::size) initialised bytes, aligned to 8, that outlive
    /// the result and that no other code on the host touches, except as a device would.
    pub unsafe fn new(
        host: NonNull<u8>,
        address: u64,
        waves: usize,
        doorbell: Option<u64>,
    ) -> Self {
        let packets = waves.max(2);
        let words = NonNull::slice_from_raw_parts(host.cast(), Self::size(waves) / 8);
        let hostcall = Self {
            words,
            packets,
            messages: Mutex::default(),
        };
        let set = |word: usize, value: u64| hostcall.words()[word].store(value, Relaxed);
        let address_of = |word: usize| address + 8 * word as u64;
        (0..hostcall.payload(0)).for_each(|word| set(word, 0));
        set(HEADERS_ADDRESS, address_of(HEADERS));
        set(PAYLOADS_ADDRESS, address_of(hostcall.payload(0)));
        set(DOORBELL, doorbell.unwrap_or(address_of(OWN_SIGNAL)));
        set(OWN_SIGNAL + 2, address_of(OWN_MAILBOX));
        // A link is a packet's index below a tag that counts its uses. Tags start at 1, as 0 is null.
        let tag = packets.next_power_of_two() as u64;
        set(INDEX_MASK, tag - 1);
        for packet in 1..packets {
            set(
                HEADERS + packet * HEADER_WORDS + NEXT,
                tag | (packet as u64 - 1),
            );
        }
        set(FREE_STACK, tag | (packets as u64 - 1));
        hostcall
    }

    /// Stops waves from raising an interrupt after each request, for a host that polls instead. The
    /// buffer must have been set up without a doorbell.
    #[must_use]
    pub fn without_interrupts(self) -> Self {
        self.words()[OWN_SIGNAL + 2].store(0, Relaxed);
        self
    }

    /// Answers the requests that are waiting, and returns whether there were any.
    ///
    /// Text is written before its wave goes on. Text for standard error, which is how `assert` says
    /// what failed, also goes to `note_error` before the wave traps.
    pub fn serve(&self, heap: &Heap, note_error: &mut dyn FnMut(String)) -> bool {
        let is_needed = self.words()[READY_STACK].load(Relaxed) != 0;
        let mut print = |stream: Stream, text: &[u8]| {
            stream.write(text);
            if stream == Stream::Error {
                note_error(String::from_utf8_lossy(text).into_owned());
            }
        };
        if is_needed {
            self.serve_to(heap, &mut print);
        }
        is_needed
    }

    fn serve_to(&self, heap: &Heap, print: &mut dyn FnMut(Stream, &[u8])) {
        let (words, mut messages) = (self.words(), lock(&self.messages));
        let mut link = words[READY_STACK].swap(0, Acquire);
        for _ in 0..self.packets {
            let packet = link as usize & (self.packets.next_power_of_two() - 1);
            if link == 0 || packet >= self.packets {
                return;
            }
            let header = &words[HEADERS + packet * HEADER_WORDS..];
            link = header[NEXT].load(Relaxed);
            let (service, active) = (
                header[CONTROL].load(Relaxed) as u32,
                header[ACTIVE_LANES].load(Relaxed),
            );
            for lane in (0..LANES).filter(|lane| active >> lane & 1 != 0) {
                let request = &words[self.payload(packet) + lane * LANE_WORDS..][..LANE_WORDS];
                let answer = match service {
                    SERVICE_PRINTF => messages.receive(request, print),
                    SERVICE_DEVICE_MEMORY => {
                        heap.serve(request[0].load(Relaxed), request[1].load(Relaxed))
                    }
                    _ => 0,
                };
                request[0].store(answer, Relaxed);
                request[1].store(0, Relaxed);
            }
            header[CONTROL].store(service.into(), Release);
        }
    }

    fn payload(&self, packet: usize) -> usize {
        HEADERS + self.packets * HEADER_WORDS + packet * LANES * LANE_WORDS
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the terms of `new`.
        unsafe { self.words.as_ref() }
    }
}

impl Messages {
    /// The answer is the first word of the lane's next piece or, after the last, printf's result.
    fn receive(&mut self, request: &[AtomicU64], print: &mut dyn FnMut(Stream, &[u8])) -> u64 {
        let mut descriptor = request[0].load(Relaxed);
        if descriptor & BEGINS != 0 {
            self.last_id += 1;
            descriptor = self.last_id << 8 | descriptor & 0xff & !BEGINS;
        }
        let mut message = self
            .unfinished
            .remove(&(descriptor >> 8))
            .unwrap_or_default();
        if message.len() < LONGEST_MESSAGE {
            let piece = &request[1..][..descriptor as usize >> 5 & 7];
            message.extend(
                piece
                    .iter()
                    .flat_map(|word| word.load(Relaxed).to_le_bytes()),
            );
        }
        if descriptor & ENDS == 0 {
            self.unfinished.insert(descriptor >> 8, message);
            return descriptor;
        }
        let (mut words, mut text) = (Words(&message), Vec::new());
        let stream = Stream::from_control(words.number().map_or(0, little_endian));
        let mut loss = format(
            words.next_string().unwrap_or_default(),
            &mut words,
            &mut text,
        );
        print(stream, &text);
        if message.len() >= LONGEST_MESSAGE {
            loss = Some(Loss::CallCut(LONGEST_MESSAGE));
        }
        if let Some(loss) = loss.filter(|loss| !self.losses.contains(loss)) {
            loss.report();
            if self.losses.len() < MOST_LOSSES_REMEMBERED {
                self.losses.insert(loss);
            }
        }
        text.len() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays a wave, from the addresses in the buffer alone. The buffer is at address 0.
    struct Wave {
        hostcall: Hostcall,
        memory: Vec<AtomicU64>,
        printed: Vec<(Stream, String)>,
    }

    impl Wave {
        fn new() -> Self {
            let memory: Vec<_> = (0..Hostcall::size(3) / 8)
                .map(|_| AtomicU64::new(!0))
                .collect();
            // SAFETY: the memory has that size, and is dropped after the server.
            let hostcall = unsafe { Hostcall::new(NonNull::from(&memory[..]).cast(), 0, 3, None) };
            Self {
                hostcall,
                memory,
                printed: Vec::new(),
            }
        }

        fn get(&self, address: u64) -> u64 {
            self.memory[address as usize / 8].load(Relaxed)
        }

        fn set(&self, address: u64, value: u64) {
            self.memory[address as usize / 8].store(value, Relaxed);
        }

        fn serve(&mut self) {
            let heap = Heap::new(|size| Some((size << 8, Box::new(()))));
            self.hostcall.serve_to(&heap, &mut |stream, text| {
                self.printed
                    .push((stream, String::from_utf8_lossy(text).into()))
            });
        }

        /// Sends a request from lanes 1 and 63, and returns their answers.
        fn call(&mut self, service: u64, requests: [&[u64]; 2]) -> [u64; 2] {
            let link = self.get(24);
            let packet = link & self.get(40);
            let header = self.get(0) + 24 * packet;
            let lanes = [1, 63].map(|lane| self.get(8) + 4096 * packet + 64 * lane);
            for (lane, request) in lanes.into_iter().zip(requests) {
                (0..)
                    .zip(request)
                    .for_each(|(index, &word)| self.set(lane + 8 * index, word));
            }
            self.set(header, 0);
            self.set(header + 8, 1 << 63 | 1 << 1);
            self.set(header + 16, 1 << 32 | service);
            self.set(32, link);
            self.serve();
            assert_eq!(self.get(header + 16) >> 32, 0, "the wave is released");
            lanes.map(|lane| self.get(lane))
        }
    }

    #[test]
    fn every_packet_starts_on_the_free_stack() {
        let wave = Wave::new();
        let (mut link, mut packets) = (wave.get(24), Vec::new());
        while link != 0 {
            packets.push(link & wave.get(40));
            link = wave.get(wave.get(0) + 24 * (link & wave.get(40)));
        }
        assert_eq!(packets, [2, 1, 0]);
    }

    #[test]
    fn lanes_print_their_own_messages_from_pieces() {
        let mut wave = Wave::new();
        let ids = wave.call(2, [&[33, 0], &[33, 1]]);
        let [first, second] = ids.map(|id| id & !0xe0 | 2 << 5 | ENDS);
        let pattern = u64::from_le_bytes(*b"n=%d\n\0\0\0");
        assert_eq!(
            wave.call(2, [&[first, pattern, 7], &[second, pattern, 1234]]),
            [4, 7]
        );
        assert_eq!(
            wave.printed,
            [
                (Stream::Output, "n=7\n".into()),
                (Stream::Error, "n=1234\n".into())
            ]
        );
    }

    #[test]
    fn lanes_get_and_return_device_memory() {
        assert_eq!(Wave::new().call(3, [&[9, 0], &[0, 4096]]), [0, 4096 << 8]);
    }

    #[test]
    fn other_services_and_broken_links_hang_nothing() {
        let mut wave = Wave::new();
        assert_eq!(wave.call(1, [&[9, 9], &[0, 4096]]), [0, 0]);
        for link in [7, 4] {
            // Past the last packet, then a packet that leads to itself.
            wave.set(wave.get(0), 4);
            wave.set(32, link);
            wave.serve();
        }
        assert!(wave.printed.is_empty());
    }
}
