//! While one queue is held, all that does not depend on it goes on.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyroc::{Grid, Queue, Result, Source};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial};

use super::gate::{Gate, QUEUES_MADE, open_device};
use super::{Bench, LEN, unless_stuck};
use crate::fresh::fresh_case;
use crate::opencl::pocl_is_installed;

type Case = fn(Bench) -> Result<()>;

pub fn trials() -> Vec<Trial> {
    let everywhere: [(&str, Case); 3] = [
        (
            "readers_and_slices_run_side_by_side",
            readers_and_slices_run_side_by_side,
        ),
        (
            "a_blocking_copy_locks_nobody_out",
            a_blocking_copy_locks_nobody_out,
        ),
        (
            "every_upload_overlaps_a_kernel",
            every_upload_overlaps_a_kernel,
        ),
    ];
    let on_emu: [(&str, Case); 4] = [
        (
            "a_shared_queue_cannot_starve_a_long_copy",
            a_shared_queue_cannot_starve_a_long_copy,
        ),
        (
            "a_thread_runs_only_while_something_is_awaited",
            a_thread_runs_only_while_something_is_awaited,
        ),
        (
            "copies_through_the_host_share_one_queue",
            copies_through_the_host_share_one_queue,
        ),
        (
            "a_busy_device_reuses_its_dropped_queues",
            a_busy_device_reuses_its_dropped_queues,
        ),
    ];
    let run =
        |backend: &'static str, case: Case| move || unless_stuck(|| case(Bench::open(backend, 0)?));
    let on_host = |backend, needs: &[Need], (name, case)| {
        let name = format!("ordering::{name}::{backend}");
        fresh_case(&name, needs, &[], run(backend, case), |_| ())
    };
    let on_hsa = |(name, case)| {
        let name = format!("ordering::{name}::hsa");
        Sim::new(Stack::V6_3).case(name, &[], 120, run("hsa", case))
    };
    let mut trials = Vec::from(everywhere.map(on_hsa));
    trials.push(on_hsa((
        "proved_readers_run_side_by_side",
        proved_readers_run_side_by_side,
    )));
    trials.extend(everywhere.map(|case| on_host("opencl", &[pocl_is_installed()], case)));
    trials.extend((everywhere.into_iter().chain(on_emu)).map(|case| on_host("emu", &[], case)));
    trials
}

/// A wrong answer could be missed on a busy machine, but a right one never fails.
fn assert_held(queue: &Queue) -> Result<()> {
    assert!(!queue.event()?.wait_timeout(Duration::from_millis(50))?);
    Ok(())
}

fn readers_and_slices_run_side_by_side(bench: Bench) -> Result<()> {
    let [held, free] = bench.queues();
    let (weights, results) = (free.upload(&[1; LEN])?, free.zeros(2048)?);
    let (first, second) = (results.slice(..LEN)?, results.slice(1024..1024 + LEN)?);
    let gate = Gate::hold(&held)?;
    held.copy(&first, &weights)?;
    bench.step(&held, &first, &weights.read_only(), 1)?;
    free.copy(&second, &weights)?;
    bench.step(&free, &second, &weights.read_only(), 2)?;
    assert_eq!(
        (free.download(&second)?, free.download(&weights)?),
        (vec![5; LEN], vec![1; LEN])
    );
    // The kernel could write to a plain buffer.
    bench.step(&free, &second, &weights, 3)?;
    assert_held(&free)?;
    drop(gate);
    assert_eq!(free.download(&first)?, [4; LEN]);
    Ok(())
}

fn proved_readers_run_side_by_side(bench: Bench) -> Result<()> {
    let program = bench.device.compile(Source::hip(
        "extern \"C\" __global__ void twice(unsigned *__restrict__ to, const unsigned *__restrict__ from) {
            to[threadIdx.x] = 2 * from[threadIdx.x];
        }",
    ))?;
    let (twice, [held, free]) = (program.kernel("twice")?, bench.queues());
    let (weights, results) = (
        free.upload(&[1u32; LEN])?,
        [free.zeros::<u32>(LEN)?, free.zeros(LEN)?],
    );
    let gate = Gate::hold(&held)?;
    for (queue, to) in [&held, &free].into_iter().zip(&results) {
        // SAFETY: each work-item touches its own element.
        unsafe { queue.launch(&twice, Grid::groups(1, LEN), (to, &weights)) }?;
    }
    assert_eq!(free.download(&results[1])?, [2; LEN]);
    free.fill(&weights, 50)?;
    assert_held(&free)?;
    drop(gate);
    assert_eq!(free.download(&results[0])?, [2; LEN]);
    Ok(())
}

/// One thread waits in a copy. Another queue then needs that copy's buffer, and a stranger passes a
/// buffer back and forth.
fn a_blocking_copy_locks_nobody_out(bench: Bench) -> Result<()> {
    let [held, stranger, other] = bench.queues();
    for (len, is_upload) in [(1, false), (1, true), (1 << 18, false), (1 << 21, true)] {
        let (x, y) = (stranger.zeros::<u32>(len)?, stranger.zeros::<u32>(1)?);
        let gate = Gate::hold(&held)?;
        held.fill(&x, 1)?;
        thread::scope(|scope| {
            let copying = scope.spawn(|| match is_upload {
                true => held.write(&x, &vec![1; len]).map(|()| vec![1; len]),
                false => held.download(&x),
            });
            thread::sleep(Duration::from_millis(50));
            held.event()?;
            (stranger.fill(&y, 1).and_then(|()| other.fill(&y, 2)))?;
            assert_eq!(stranger.download(&y)?, [2]);
            other.fill(&x, 2)?;
            drop(gate);
            let seen = copying.join().unwrap()?;
            assert!(seen == vec![1; len] || seen == vec![2; len]);
            other.finish()
        })?;
    }
    Ok(())
}

fn every_upload_overlaps_a_kernel(bench: Bench) -> Result<()> {
    let ([compute, copy], mut pinned) = (bench.queues(), bench.device.pinned(LEN)?);
    for uploads_first in [false, true] {
        let (buffers, results) = ([copy.zeros(LEN)?, copy.zeros(LEN)?], compute.zeros(LEN)?);
        for round in 0..10 {
            let (current, next) = (&buffers[round % 2], &buffers[1 - round % 2]);
            let launch = || {
                let gate = Gate::hold(&compute)?;
                bench.step(&compute, &results, current, 0).map(|()| gate)
            };
            pinned.fill(round as u32 + 1);
            let (_gate, upload) = if uploads_first {
                let upload = copy.write_async(next, pinned)?;
                (launch()?, upload)
            } else {
                (launch()?, copy.write_async(next, pinned)?)
            };
            pinned = upload.wait()?;
        }
        assert_eq!(copy.download(&results)?, [27; LEN]);
    }
    Ok(())
}

/// Whenever the copy's turn comes, another thread has already held the queue again.
fn a_shared_queue_cannot_starve_a_long_copy(bench: Bench) -> Result<()> {
    let ([queue], words) = (bench.queues(), Vec::from_iter(0..(9 << 18) + 5u32));
    let buffer = queue.zeros(words.len())?;
    let mut gate = Gate::hold(&queue)?;
    thread::scope(|scope| {
        let copying = scope.spawn(|| {
            queue
                .write(&buffer, &words)
                .and_then(|()| queue.download(&buffer))
        });
        while !copying.is_finished() {
            thread::sleep(Duration::from_millis(5));
            gate = Gate::hold(&queue)?;
        }
        assert!(copying.join().unwrap()? == words);
        Ok(())
    })
}

fn a_thread_runs_only_while_something_is_awaited(bench: Bench) -> Result<()> {
    let watchers = || {
        let threads = std::fs::read_dir("/proc/self/task").unwrap();
        let names =
            threads.filter_map(|it| std::fs::read_to_string(it.ok()?.path().join("comm")).ok());
        names
            .filter(|name| name.starts_with("anyroc-notice"))
            .count()
    };
    let ([queue], (sender, calls)) = (bench.queues(), mpsc::channel());
    let buffer = queue.zeros::<u32>(LEN)?;
    let _unpolled = queue
        .read_async(bench.device.pinned(LEN)?, &buffer)?
        .into_future();
    assert_eq!(watchers(), 0);
    let gate = Gate::hold(&queue)?;
    queue
        .event()?
        .on_done(|_| std::panic::resume_unwind(Box::new(())))?;
    for _ in 0..100 {
        let sender = sender.clone();
        queue
            .event()?
            .on_done(move |outcome| sender.send(outcome).unwrap())?;
    }
    drop(sender);
    assert!(calls.recv_timeout(Duration::from_millis(50)).is_err());
    assert!(
        watchers() <= 2,
        "one for the gate, and one for all the callbacks"
    );
    drop(gate);
    assert_eq!(calls.iter().filter(Result::is_ok).count(), 100);
    while watchers() > 0 {
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

fn copies_through_the_host_share_one_queue(bench: Bench) -> Result<()> {
    let ([ours], theirs) = (bench.queues(), open_device()?.queue()?);
    let (to, from) = (ours.zeros::<u32>(LEN)?, theirs.zeros(LEN)?);
    for value in 0..20 {
        theirs.fill(&from, value)?;
        ours.copy(&to, &from)?;
        assert_eq!(ours.download(&to)?, [value; LEN]);
    }
    assert_eq!(QUEUES_MADE.load(SeqCst), 2);
    Ok(())
}

fn a_busy_device_reuses_its_dropped_queues(_: Bench) -> Result<()> {
    let device = open_device()?;
    let held = device.queue()?;
    let (_gate, before) = (Gate::hold(&held)?, QUEUES_MADE.load(SeqCst));
    for value in 0..20 {
        let queue = device.queue()?;
        assert_eq!(queue.download(&queue.upload(&[value])?)?, [value]);
    }
    assert_eq!(QUEUES_MADE.load(SeqCst), before + 1);
    Ok(())
}
