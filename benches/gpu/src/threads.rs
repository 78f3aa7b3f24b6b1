//! Four threads, each with a queue and a buffer of its own, that all read one more buffer.

use std::thread;

use anyroc::Device;
use anyroc_test_support::bench::{Report, interleaved, time};

use crate::cuda::{self, Stream};
use crate::mix::{Bare, CYCLES_PER_MICROSECOND, Model, Ours, Step};

const THREADS: usize = 4;
const SHARED: usize = 7;
const LAUNCHES: u32 = 1000;
const ROUNDS: usize = 21;

fn steps(thread: usize, cycles: u32) -> impl Iterator<Item = Step> {
    let (out, inputs) = (thread, [thread, SHARED, SHARED, SHARED]);
    (0..LAUNCHES).map(move |add| Step {
        out,
        inputs,
        add,
        cycles,
    })
}

fn on_each_thread(work: impl Fn(usize) + Sync) {
    let work = &work;
    thread::scope(|scope| (0..THREADS).for_each(|number| _ = scope.spawn(move || work(number))));
}

pub fn shared_reads(device: &Device, report: &mut Report) {
    for (kernel, cycles) in [("20 us", 19 * CYCLES_PER_MICROSECOND), ("empty", 0)] {
        let (ours, bare, serial) = (Ours::new(device), Bare::new(device), Bare::new(device));
        let queues = [(); THREADS].map(|()| device.queue().unwrap());
        let streams = [(); THREADS].map(|()| Stream::new());
        let with_a_queue = |thread: usize| {
            steps(thread, cycles).for_each(|step| ours.launch(&queues[thread], &step, step.add));
            queues[thread].finish().unwrap();
        };
        let with_a_stream = |bare: &Bare, stream: &Stream, thread: usize| {
            cuda::enter(device);
            steps(thread, cycles)
                .for_each(|step| stream.launch(&bare.function, &bare.arguments(&step)));
            stream.finish();
        };
        let times = interleaved(
            ROUNDS,
            [
                &mut || time(|| on_each_thread(with_a_queue)),
                &mut || {
                    time(|| on_each_thread(|thread| with_a_stream(&bare, &streams[thread], thread)))
                },
                &mut || {
                    time(|| {
                        (0..THREADS)
                            .for_each(|thread| with_a_stream(&serial, &serial.stream, thread))
                    })
                },
            ],
        );
        let [ours_ns, bare_ns, serial_ns] =
            times.map(|ns| ns / f64::from(THREADS as u32 * LAUNCHES));
        let mut model = Model::new();
        for thread in (0..=ROUNDS).flat_map(|_| 0..THREADS) {
            steps(thread, cycles).for_each(|step| model.run(&step));
        }
        ours.assert_equals(&model);
        bare.assert_equals(&model);
        let case = format!("hip 4 threads, shared read, {kernel} kernel");
        report.row(&case, ours_ns, "4 bare streams", bare_ns);
        report.row(&case, ours_ns, "1 bare stream", serial_ns);
    }
}
