//! What waits for what, and what that costs, on queues whose work finishes only when a test says so.

use anyroc_core::ErrorKind;

use crate::lock::{Lock, Rank};
use crate::retire::Retired;
use crate::timeline::Poll;
use crate::timelines::QueueKind;
use crate::usage::FENCES_AFTER_HANDOVER;
use crate::world::{Slice, World, alone, reads, writes};

fn allocations<const N: usize>() -> [std::sync::Arc<Slice>; N] {
    [(); N].map(|()| Slice::allocate())
}

/// How many locks and atomics `work` uses.
fn cost(work: impl FnOnce()) -> usize {
    let before = shuttle::current::context_switches();
    work();
    shuttle::current::context_switches() - before
}

#[test]
fn a_loop_on_one_queue_needs_no_fence_and_no_wait() {
    alone(|world| {
        let ([stream], [x, y]) = (world.streams(), allocations());
        let half = y.part(0..4);
        (0..10).for_each(|_| world.submit(stream, [writes(&x), reads(&half), reads(&x)]));
        assert_eq!((world.events(stream), world.waits(stream)), (0, 0));
        assert!(!world.devices[0].is_idle(Poll::Fences));
    });
}

#[test]
fn a_hazard_between_queues_costs_one_wait_for_the_earliest_fence() {
    alone(|world| {
        let ([first, second], [x, y, z]) = (world.streams(), allocations());
        world.submit(first, [writes(&x), writes(&y)]);
        world.fence(first);
        world.submit(first, [writes(&z)]);
        world.submit(second, [writes(&x)]);
        world.submit(second, [reads(&y)]);
        let seen = || (world.comes_after(second, first), world.waits(second));
        assert_eq!(seen(), (1, 1));
        world.submit(second, [writes(&z)]);
        assert_eq!(seen(), (2, 2));
    });
}

#[test]
fn readers_wait_only_for_the_writer_and_the_next_writer_for_them_all() {
    alone(|world| {
        let ([writer, readers @ ..], [x]) = (world.streams::<11>(), allocations());
        world.submit(writer, [writes(&x)]);
        for _ in 0..100 {
            (readers.iter()).for_each(|&reader| world.submit(reader, [reads(&x)]));
        }
        for reader in readers {
            assert_eq!(world.waits(reader), 1);
            assert!(world.events(reader) <= FENCES_AFTER_HANDOVER.into());
        }
        world.submit(writer, [writes(&x)]);
        assert_eq!(readers.map(|it| world.comes_after(writer, it)), [100; 10]);
    });
}

#[test]
fn queues_that_share_a_read_only_range_take_no_lock_but_their_own() {
    alone(|world| {
        let (streams, [shared, private]) = (world.streams::<4>(), allocations());
        let round = || (streams.iter()).for_each(|&it| world.submit(it, [reads(&shared)]));
        round();
        world.submit(streams[0], [reads(&private)]);
        let alone = cost(|| world.submit(streams[0], [reads(&private)]));
        assert_eq!(cost(round), 4 * alone);
    });
}

#[test]
fn slices_that_do_not_overlap_do_not_wait() {
    alone(|world| {
        let ([first, second], [x]) = (world.streams(), allocations());
        for byte in 0..8 {
            let stream = [first, second][byte % 2];
            world.submit(stream, [writes(&x.part(byte..byte + 1))]);
        }
        world.submit(first, [writes(&x.part(3..3))]);
        assert_eq!((world.waits(first), world.waits(second)), (0, 0));
        world.submit(first, [reads(&x.part(0..2))]);
        assert_eq!(world.waits(first), 1);
    });
}

#[test]
fn with_two_buffers_an_upload_never_waits_for_the_kernels_of_the_other() {
    for (kernels, are_halves, is_known_done) in [1, 10]
        .into_iter()
        .flat_map(|kernels| [(kernels, false), (kernels, true)])
        .flat_map(|(kernels, halves)| [(kernels, halves, false), (kernels, halves, true)])
    {
        alone(move |world| {
            let ([compute, copy], [x, y, result]) = (world.streams(), allocations());
            let buffers = match are_halves {
                true => [x.part(0..4), x.part(4..8)],
                false => [x, y],
            };
            world.submit(copy, [writes(&buffers[0])]);
            for round in 0..10 {
                let (current, next) = (&buffers[round % 2], &buffers[1 - round % 2]);
                (0..kernels).for_each(|_| world.submit(compute, [reads(current), writes(&result)]));
                world.submit(copy, [writes(next)]);
                world.fence(copy);
                assert_eq!(world.comes_after(copy, compute), round * kernels);
                if is_known_done {
                    world.devices[0].finish_queue(copy.timeline).unwrap();
                }
            }
        });
    }
}

#[test]
fn a_wait_for_a_range_that_has_changed_queues_covers_no_later_work() {
    alone(|world| {
        let ([copy, compute], [input, work]) = (world.streams(), allocations());
        world.submit(copy, [writes(&input)]);
        world.submit(compute, [reads(&input), writes(&work)]);
        (0..100).for_each(|_| world.submit(compute, [writes(&work)]));
        world.submit(copy, [writes(&input)]);
        assert_eq!(
            (world.comes_after(copy, compute), world.events(compute)),
            (1, 1)
        );
    });
}

#[test]
fn a_range_that_goes_round_many_queues_costs_one_wait_for_each_step() {
    alone(|world| {
        let (streams, [x]) = (world.streams::<20>(), allocations());
        (streams.iter().cycle().take(40)).for_each(|&stream| world.submit(stream, [writes(&x)]));
        assert_eq!(streams.map(|it| world.waits(it)).iter().sum::<usize>(), 39);
    });
}

#[test]
fn finished_work_and_unordered_queues_cause_no_wait() {
    alone(|world| {
        let ([first, second], [x]) = (world.streams(), allocations());
        let unordered = world.open(0, QueueKind::Unordered);
        world.submit(first, [writes(&x)]);
        let device = &world.devices[0];
        device.begin(unordered.timeline, &vec![writes(&x)]).unwrap();
        world.finish_up_to(first, 1);
        world.submit(second, [writes(&x)]);
        assert_eq!((world.waits(unordered), world.waits(second)), (0, 0));
        assert!(device.has_unordered());
        (device.begin_tracked(unordered.timeline, &vec![reads(&x)])).unwrap();
        assert_eq!(world.waits(unordered), 1);
    });
}

#[test]
fn only_a_submission_with_nothing_to_wait_for_may_block() {
    alone(|world| {
        let ([first, second], [x]) = (world.streams(), allocations());
        let begin = |stream| world.begin(stream, &vec![writes(&x)]).unwrap();
        let is_alone = |stream| begin(stream).is_alone();
        begin(first).end_copy();
        assert!(is_alone(first), "it follows only a copy from the host");
        assert!(!is_alone(first) && !is_alone(second));
        world.devices[0].finish().unwrap();
        assert!(is_alone(first));
    });
}

#[test]
fn progress_is_seen_behind_any_number_of_fences() {
    alone(|world| {
        let [stream] = world.streams();
        for _ in 0..100 {
            world.submit(stream, []);
            world.fence(stream);
        }
        let past = || (1..=100).filter(|&it| stream.timeline.is_past(it)).count();
        world.finish_up_to(stream, 50);
        assert!((1..=50).contains(&past()), "{}", past());
        world.finish_up_to(stream, 100);
        assert_eq!(past(), 100);
    });
}

#[test]
fn neither_a_drop_nor_a_stranger_puts_a_fence_into_a_full_queue() {
    alone(|world| {
        let ([stream], device) = (world.streams(), &world.devices[0]);
        world.submit(stream, []);
        assert!(!device.is_idle(Poll::Fences));
        world.hardware().queues[stream.name].is_full = true;
        device.poll();
        assert_eq!(world.events(stream), 0);
        world.hardware().queues[stream.name].is_full = false;
        world.finish_up_to(stream, 1);
        assert!(device.is_idle(Poll::Fences));
    });
}

#[test]
fn a_dropped_queue_is_reused_or_closed_only_when_idle_and_its_serials_keep_counting() {
    alone(|world| {
        let ([first], [x], device) = (world.streams(), allocations(), &world.devices[0]);
        world.submit(first, [writes(&x)]);
        device.abandon(first.timeline);
        device.close_abandoned();
        let [second] = world.streams();
        assert!(second.name != first.name && !world.hardware().queues[first.name].is_closed);
        world.finish_up_to(first, 1);
        let [reused] = world.streams();
        assert_eq!(reused.name, first.name);

        device.abandon(reused.timeline);
        device.close_abandoned();
        assert!(world.hardware().queues[first.name].is_closed && first.timeline.is_closed(1));
        let elsewhere = world.open(1, QueueKind::Ordered);
        assert_eq!(elsewhere.timeline.id, first.timeline.id);
        world.submit(elsewhere, []);
        world.submit(second, [writes(&x)]);
        assert!(world.waits(second) == 0 && !elsewhere.timeline.is_past(2));
    });
}

#[test]
fn four_times_the_queues_cost_four_times_as_much() {
    let life_of = |world: &World, count: usize| {
        cost(|| {
            let device = &world.devices[0];
            let open = |index| {
                let [stream] = world.streams();
                if index % 2 == 0 {
                    world.submit(stream, []);
                }
                stream
            };
            for stream in (0..count).map(open).collect::<Vec<_>>() {
                device.abandon(stream.timeline);
                if device.is_idle(Poll::Fences) {
                    device.close_abandoned();
                }
            }
            (0..count).for_each(|_| _ = world.streams::<1>());
        })
    };
    alone(move |world| {
        let (small, large) = (life_of(world, 50), life_of(&World::new(), 200));
        assert!(large < 5 * small, "{small} and {large}");
    });
}

#[test]
fn retired_things_leave_in_order_once_every_queue_is_past_them() {
    alone(|world| {
        let (device, retired) = (&world.devices[0], Retired::<&str>::new());
        let ([first, second], guest) = (world.streams(), world.open(1, QueueKind::Ordered));
        let released = || {
            let mut names = Vec::new();
            retired.release(device, true, |_| true, |name| names.push(name));
            names
        };
        world.submit(first, []);
        retired.push(device, "recording");
        world.submit(second, []);
        retired.push(device, "program");
        world.finish_up_to(second, 1);
        assert_eq!(released(), [""; 0]);
        world.finish_up_to(first, 1);
        assert_eq!(released(), ["recording", "program"]);

        device.note_guest(world.begin(guest, &Vec::new()).unwrap().position());
        retired.push(device, "what another device reads");
        assert!(released().is_empty() && !device.is_idle(Poll::AllWork));
        device.finish().unwrap();
        assert_eq!(released(), ["what another device reads"]);

        world.submit(first, []);
        retired.push(device, "memory");
        world.hardware().lost_device = Some(0);
        assert_eq!(device.finish().unwrap_err().kind(), ErrorKind::DeviceLost);
        assert_eq!(released(), ["memory"]);
        let refusal = world.begin(first, &Vec::new()).err();
        assert_eq!(refusal.map(|it| it.kind()), Some(ErrorKind::DeviceLost));
    });
}

#[test]
fn a_range_is_ordered_across_devices_and_outlasts_the_loss_of_its_reader() {
    alone(|world| {
        let ([owner], [x], peer) = (
            world.streams(),
            allocations(),
            world.open(1, QueueKind::Ordered),
        );
        world.submit(owner, [writes(&x)]);
        world.submit(peer, [reads(&x)]);
        world.submit(owner, [writes(&x)]);
        assert_eq!(
            (
                world.comes_after(peer, owner),
                world.comes_after(owner, peer)
            ),
            (1, 1)
        );
        world.submit(peer, [reads(&x)]);
        world.hardware().lost_device = Some(1);
        world.submit(owner, [writes(&x)]);
        world.devices[0].finish().unwrap();
        assert!(world.devices[1].check_alive().is_err());
    });
}

#[test]
fn the_host_waits_for_its_own_hazards_and_then_keeps_conflicting_work_out() {
    alone(|world| {
        let ([writer, reader], [x]) = (world.streams(), allocations());
        let (low, high) = (x.part(0..4), x.part(4..8));
        world.submit(writer, [writes(&low)]);
        world.submit(reader, [writes(&high)]);
        let meanwhile = || {
            assert!(!reader.timeline.is_past(1));
            world.submit(reader, [reads(&low), writes(&high)]);
            world.borrow(reads(&low), || ()).unwrap();
            assert!(world.borrow(writes(&x), || ()).is_err());
            for _ in 0..2 {
                let refusal = world.begin(writer, &vec![writes(&low)]).err().unwrap();
                assert!(refusal.to_string().contains("reading bytes 0..4"));
            }
        };
        world.borrow(reads(&low), meanwhile).unwrap();
        world.submit(writer, [writes(&low)]);
    });
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only debug builds check")]
#[should_panic(expected = "Queue is locked after")]
fn taking_locks_out_of_order_is_caught() {
    alone(|world| {
        let ([stream], leaf) = (world.streams(), Lock::new(Rank::Leaf, ()));
        let _held = leaf.lock();
        world.submit(stream, []);
    });
}
