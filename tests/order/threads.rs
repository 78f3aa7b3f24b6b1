//! Threads that race, under schedules that the model checker picks. It finds a deadlock by itself, and
//! the world's judge finds a missing wait. A failure prints the schedule, for `shuttle::replay`.

use std::sync::Arc;

use anyroc_core::{ErrorKind, Result};
use fastrand::Rng;
use shuttle::rand::{RngCore, thread_rng};
use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler};
use shuttle::sync::mpsc;
use shuttle::thread;

use crate::fake::Clock;
use crate::history::Mode;
use crate::retire::Retired;
use crate::schedules::EverySchedule;
use crate::timeline::Poll;
use crate::timelines::QueueKind;
use crate::world::{SIZE, Slice, Stream, Uses, World, reads, writes};

fn is_long_run() -> bool {
    std::env::var_os("ANYROC_TEST_ALL").is_some_and(|value| value == "1")
}

/// Returns how many schedules it ran.
fn run(scheduler: impl Scheduler + 'static, test: fn(Arc<World>)) -> usize {
    let mut config = shuttle::Config::new();
    config.stack_size = 256 << 10;
    // The only relaxed atomics are the stamps, which their comment argues for.
    config.silence_warnings = true;
    shuttle::Runner::new(scheduler, config).run(move || test(Arc::new(World::new())))
}

/// Half of the schedules switch threads anywhere, and half at a few points, which finds other faults.
fn check(schedules: usize, test: fn(Arc<World>)) {
    let each = schedules / 2 * if is_long_run() { 20 } else { 1 };
    run(RandomScheduler::new_from_seed(1, each), test);
    run(PctScheduler::new_from_seed(2, 4, each), test);
}

type Job = Box<dyn FnOnce(&World) + Send>;

fn on_threads<const N: usize>(world: &Arc<World>, jobs: [Job; N]) {
    let start = |job: Job| {
        let world = world.clone();
        thread::spawn(move || job(&world))
    };
    for thread in jobs.map(start) {
        thread.join().unwrap();
    }
}

fn submitting(stream: Stream, uses: Uses, times: usize) -> Job {
    Box::new(move |world| (0..times).for_each(|_| drop(world.begin(stream, &uses).unwrap())))
}

/// Tries every schedule with up to two interruptions, or three in a long run.
fn check_every(test: fn(Arc<World>)) {
    let scheduler = EverySchedule::with_interruptions(if is_long_run() { 3 } else { 2 });
    let schedules = run(scheduler, test);
    assert!(schedules > 100, "only {schedules} schedules");
}

#[test]
fn a_queue_takes_a_range_from_one_that_is_in_its_loop() {
    check_every(|world| {
        let ([looping, other], x) = (world.streams(), Slice::allocate());
        world.submit(looping, [reads(&x)]);
        let jobs = [
            submitting(looping, vec![reads(&x)], 1),
            submitting(other, vec![writes(&x)], 1),
        ];
        on_threads(&world, jobs);
    });
}

#[test]
fn the_host_takes_a_range_from_a_queue_that_is_in_its_loop() {
    check_every(|world| {
        let ([looping], x) = (world.streams(), Slice::allocate());
        let uses = vec![writes(&x)];
        world.begin(looping, &uses).unwrap();
        let queue = move |world: &World| (0..2).for_each(|_| drop(world.begin(looping, &uses)));
        let host = move |world: &World| world.borrow(reads(&x), thread::yield_now).unwrap();
        on_threads(&world, [Box::new(queue), Box::new(host)]);
    });
}

#[test]
fn two_queues_that_want_each_others_ranges_neither_race_nor_deadlock() {
    check_every(|world| {
        let ([a, b], [x, y]) = (world.streams(), [(); 2].map(|()| Slice::allocate()));
        world.submit(a, [writes(&x)]);
        world.submit(b, [writes(&y)]);
        let jobs = [
            submitting(a, vec![writes(&y), writes(&x)], 1),
            submitting(b, vec![writes(&x), writes(&y)], 1),
        ];
        on_threads(&world, jobs);
    });
}

#[test]
fn a_writer_gets_between_readers_that_are_in_their_loops() {
    check(200, |world| {
        let ([a, b, writer], x) = (world.streams(), Slice::allocate());
        let jobs = [
            submitting(a, vec![reads(&x)], 4),
            submitting(b, vec![reads(&x.part(0..2))], 4),
            submitting(writer, vec![writes(&x)], 1),
            submitting(writer, vec![writes(&x.part(1..3))], 1),
        ];
        on_threads(&world, jobs);
    });
}

/// One thread is stuck in the driver with its queue locked, and a second needs a fence from that queue.
/// The first goes on only when a third, which shares nothing with them, has done all kinds of things.
#[test]
fn nobody_waits_for_a_stranger_who_is_stuck_in_the_driver() {
    check(100, |world| {
        let [stuck, dependent, c, d] = world.streams();
        let [x, y, fenced] = [(); 3].map(|()| Slice::allocate());
        world.submit(stuck, [writes(&fenced)]);
        world.fence(stuck);
        let ((done, is_done), uses) = (mpsc::channel(), vec![writes(&x)]);
        let in_driver = move |world: &World| {
            let _submission = world.begin(stuck, &uses).unwrap();
            is_done.recv().unwrap()
        };
        let stranger = move |world: &World| {
            let device = &world.devices[0];
            (([c, d, c]).into_iter()).for_each(|stream| world.submit(stream, [writes(&y)]));
            world.submit(d, [reads(&fenced)]);
            world.borrow(writes(&y), || ()).unwrap();
            device.abandon(c.timeline);
            world.streams::<1>();
            device.poll();
            device.close_abandoned();
            done.send(()).unwrap();
        };
        let needy = submitting(dependent, vec![writes(&x)], 1);
        on_threads(&world, [Box::new(in_driver), needy, Box::new(stranger)]);
    });
}

/// What the threads of a random program share.
struct Program {
    slices: Vec<Arc<Slice>>,
    shared: Stream,
    /// Each holds the work of the first device at the time that it was retired.
    retired: Retired<Clock>,
}

impl Program {
    fn pick(&self, random: &mut Rng) -> (Arc<Slice>, Mode) {
        let slice = &self.slices[random.usize(..self.slices.len())];
        [reads, writes][random.usize(..2)](slice)
    }

    fn act(&self, world: &World, random: &mut Rng, own: &mut Stream) -> Result<()> {
        let stream = if random.u8(..4) == 0 {
            self.shared
        } else {
            *own
        };
        let (device, first) = (&world.devices[stream.device], &world.devices[0]);
        match random.u8(..16) {
            0 => drop(device.fence(stream.timeline, false)?),
            1 => world.borrow(self.pick(random), thread::yield_now)?,
            2 => {
                let before = world.submitted(stream.device);
                device.finish()?;
                world.assert_finished(&before);
            }
            3 => {
                let before = world.submitted(stream.device);
                if device.is_idle(Poll::AllWork) {
                    world.assert_finished(&before);
                }
            }
            4 => {
                self.retired.push(first, world.submitted(0));
                first.poll();
                let check = |work| world.assert_finished(&work);
                self.retired.release(first, random.bool(), |_| true, check);
            }
            5 => {
                let device = &world.devices[own.device];
                device.abandon(own.timeline);
                if random.bool() {
                    device.poll();
                    device.close_abandoned();
                }
                *own = world.open(random.usize(..2), QueueKind::Ordered);
            }
            _ => {
                let uses = (0..random.u8(1..4)).map(|_| self.pick(random)).collect();
                (0..random.u8(1..3)).try_for_each(|_| world.begin(stream, &uses).map(drop))?;
            }
        }
        Ok(())
    }
}

/// Each schedule gets another program, whose work finishes at random.
fn random_program(world: Arc<World>, fail_one_in: Option<u32>) {
    let mut random = Rng::with_seed(thread_rng().next_u64());
    let [x, y] = [(); 2].map(|()| Slice::allocate());
    let program = Arc::new(Program {
        slices: vec![
            x.part(0..SIZE / 2),
            x.part(SIZE / 2..SIZE),
            x.part(3..5),
            x,
            y,
        ],
        shared: world.open(0, QueueKind::Ordered),
        retired: Retired::new(),
    });
    let jobs = [0, 0, 1].map(|device| {
        let (program, mut random) = (program.clone(), random.fork());
        let mut own = world.open(device, QueueKind::Ordered);
        Box::new(move |world: &World| {
            for _ in 0..5 {
                if let Err(error) = program.act(world, &mut random, &mut own) {
                    let is_injected = fail_one_in.is_some() && error.kind() == ErrorKind::Vendor;
                    assert!(is_injected || error.to_string().contains("the host is"));
                }
            }
        }) as Job
    });
    let mut hardware = world.hardware();
    (hardware.chance, hardware.fail_one_in) = (Some(random), fail_one_in);
    drop(hardware);
    on_threads(&world, jobs);
}

#[test]
fn random_programs_on_two_devices_leave_all_conflicts_ordered() {
    check(300, |world| random_program(world, None));
}

#[test]
fn a_call_that_the_driver_fails_leaves_all_conflicts_ordered() {
    check(300, |world| random_program(world, Some(4)));
}
