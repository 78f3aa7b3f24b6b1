//! Chunks that are uploaded, transformed and downloaded, with one queue for each of the three stages.

use std::collections::VecDeque;

use anyroc::{Buffer, Device, Grid, Kernel, Pinned, Queue, Source, Transfer};
use anyroc_test_support::bench::{Report, interleaved, time};

use crate::cuda::{self, Event, Function, Stream, address};
use crate::hip::cubin;
use crate::mix::{CYCLES_PER_MICROSECOND, SOURCE};

/// Words in a chunk, which makes 32 MiB.
const LEN: usize = 8 << 20;
const CHUNKS: u32 = 64;
/// How many chunks are under way at once. Chunk `n` uses slot `n % SLOTS`, whose input holds that number.
const SLOTS: usize = 4;
const GROUPS: u32 = 64;
const GROUP: u32 = 1024;
const ROUNDS: usize = 9;

fn expected(chunk: u32) -> u32 {
    chunk % SLOTS as u32 + chunk
}

/// No call here orders the queues. anyroc does that from the buffers.
struct Ours {
    queues: [Queue; 3],
    kernel: Kernel,
    on_device: [[Buffer<u32>; 2]; SLOTS],
    idle: VecDeque<[Pinned<u32>; 2]>,
}

impl Ours {
    fn new(device: &Device) -> Self {
        let queues = [(); 3].map(|()| device.queue().unwrap());
        let pinned = |value| {
            let mut words = device.pinned(LEN).unwrap();
            words.fill(value);
            words
        };
        let on_device = [(); SLOTS].map(|()| [(); 2].map(|()| queues[0].zeros(LEN).unwrap()));
        device.finish().unwrap();
        Self {
            kernel: device
                .compile(Source::hip(SOURCE))
                .unwrap()
                .kernel("transform")
                .unwrap(),
            idle: (0..SLOTS as u32)
                .map(|slot| [slot, 0].map(pinned))
                .collect(),
            on_device,
            queues,
        }
    }

    fn run(&mut self, cycles: u32) {
        let [uploads, kernels, downloads] = &self.queues;
        let mut under_way = VecDeque::new();
        let finish = |(chunk, transfers): (u32, [Transfer<u32>; 2])| {
            let pinned = transfers.map(|transfer| transfer.wait().unwrap());
            assert_eq!(
                pinned[1][LEN - 1],
                expected(chunk),
                "anyroc's result is wrong"
            );
            pinned
        };
        for chunk in 0..CHUNKS {
            let idle = self.idle.pop_front();
            let [source, result] = idle.unwrap_or_else(|| finish(under_way.pop_front().unwrap()));
            let [input, output] = &self.on_device[chunk as usize % SLOTS];
            let upload = uploads.write_async(input, source).unwrap();
            let args = (output, input.read_only(), LEN as u32, chunk, cycles);
            // SAFETY: the kernel reads the input and writes the output, both of `LEN` words.
            unsafe { kernels.launch(&self.kernel, Grid::groups(GROUPS, GROUP), args) }.unwrap();
            let download = downloads.read_async(result, output).unwrap();
            under_way.push_back((chunk, [upload, download]));
        }
        self.idle.extend(under_way.into_iter().map(finish));
    }
}

struct Slot {
    on_host: [cuda::Pinned; 2],
    on_device: [u64; 2],
    /// The end of each stage.
    events: [Event; 3],
}

struct Bare {
    streams: [Stream; 3],
    function: Function,
    slots: [Slot; SLOTS],
}

impl Bare {
    fn new(device: &Device) -> Self {
        cuda::enter(device);
        let streams = [(); 3].map(|()| Stream::new());
        let slot = |number| Slot {
            on_host: [number as u32, 0].map(|value| cuda::Pinned::filled(LEN, value)),
            on_device: [(); 2].map(|()| streams[0].filled(LEN, 0)),
            events: [(); 3].map(|()| Event::new()),
        };
        Self {
            function: Function::new(&cubin(device, SOURCE), c"transform", GROUPS, GROUP),
            slots: std::array::from_fn(slot),
            streams,
        }
    }

    fn start(&self, stage: usize, chunk: u32, cycles: u32) {
        let (stream, slot) = (&self.streams[stage], &self.slots[chunk as usize % SLOTS]);
        let ([input, output], len) = (&slot.on_device, LEN as u32);
        let arguments = [
            address(output),
            address(input),
            address(&len),
            address(&chunk),
            address(&cycles),
        ];
        match stage {
            0 => stream.upload(*input, &slot.on_host[0]),
            1 => stream.launch(&self.function, &arguments),
            _ => stream.download(&slot.on_host[1], *output),
        }
    }

    /// Runs some of the stages, with nothing to order them.
    fn run_only(&self, stages: &[usize], cycles: u32) {
        for chunk in 0..CHUNKS {
            stages
                .iter()
                .for_each(|&stage| self.start(stage, chunk, cycles));
        }
        self.streams.iter().for_each(Stream::finish);
    }

    fn run(&self, cycles: u32) {
        for chunk in 0..CHUNKS + SLOTS as u32 {
            let slot = &self.slots[chunk as usize % SLOTS];
            if let Some(earlier) = chunk.checked_sub(SLOTS as u32) {
                slot.events[2].wait();
                assert_eq!(
                    slot.on_host[1].last_word(),
                    expected(earlier),
                    "the baseline's result is wrong"
                );
            }
            for (stage, stream) in self.streams.iter().enumerate().filter(|_| chunk < CHUNKS) {
                if stage > 0 {
                    stream.wait_for(&slot.events[stage - 1]);
                }
                self.start(stage, chunk, cycles);
                stream.record(&slot.events[stage]);
            }
        }
    }
}

/// A chunk crosses PCIe 5 in about 0.6 ms, and takes longer while another goes the other way. So the link
/// is slowest in the first case, and the kernel in the last.
pub fn three_stages(device: &Device, report: &mut Report) {
    let (mut ours, bare) = (Ours::new(device), Bare::new(device));
    for microseconds in [400, 1000, 2000] {
        let cycles = microseconds * CYCLES_PER_MICROSECOND;
        let times = interleaved(
            ROUNDS,
            [
                &mut || time(|| ours.run(cycles)),
                &mut || time(|| bare.run(cycles)),
                &mut || time(|| bare.run_only(&[0, 2], cycles)),
                &mut || time(|| bare.run_only(&[0], cycles)),
                &mut || time(|| bare.run_only(&[1], cycles)),
                &mut || time(|| bare.run_only(&[2], cycles)),
            ],
        );
        let [ours_ns, bare_ns, link_ns, stages @ ..] = times.map(|ns| ns / f64::from(CHUNKS));
        let named = ["upload", "kernel", "download"].into_iter().zip(stages);
        let (slowest, slowest_ns) = named.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        let case = format!("hip pipeline, {microseconds} us kernel, per 32 MiB");
        report.row(
            &case,
            ours_ns,
            &format!("its slowest stage ({slowest})"),
            slowest_ns,
        );
        report.row(&case, ours_ns, "3 bare streams and events", bare_ns);
        report.row(&case, ours_ns, "bare copies both ways at once", link_ns);
        report.row(
            &case,
            ours_ns,
            "its stages one after another",
            stages.iter().sum(),
        );
    }
}
