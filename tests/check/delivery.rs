//! A finding reaches whoever first relies on the work, once, and nobody else.

use std::pin::pin;
use std::process::{Command, ExitCode};
use std::sync::{OnceLock, mpsc};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use anyroc::FindingKind::OutOfBounds;
use anyroc::{Buffer, Grid};
use anyroc_test_support::{Trial, cases, output_within};

use crate::rig::{LEN, Rig, compiler, found, grid};

/// The variable that makes this program a [`child`].
pub const CHILD: &str = "ANYROC_CHECK_TEST_CHILD";

pub fn trials() -> Vec<Trial> {
    cases!(compiler();
        whatever_observes_the_work_reports_it_once,
        it_follows_the_results_to_other_queues_and_devices,
        other_users_of_the_device_do_not_get_it,
        calls_that_show_no_result_leave_it,
        repeats_are_folded,
        the_same_program_gets_the_same_report,
        what_nothing_waited_for_is_printed,
    )
}

fn block_on<T>(future: impl IntoFuture<Output = T>) -> T {
    let mut future = pin!(future.into_future());
    loop {
        match future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(outcome) => return outcome,
            Poll::Pending => std::thread::yield_now(),
        }
    }
}

fn whatever_observes_the_work_reports_it_once() {
    let rig = Rig::new();
    let (queue, data) = (&rig.queue, rig.queue.host_zeros(2 * LEN).unwrap());
    let start = queue.timestamp().unwrap();
    let pinned = || rig.device.pinned(2 * LEN);
    let observers: [&dyn Fn() -> anyroc::Result<()>; 12] = [
        &|| queue.finish(),
        &|| rig.device.finish(),
        &|| queue.download(&data).map(drop),
        &|| queue.read(&mut [0; 2 * LEN], &data),
        &|| data.host_read().map(drop),
        &|| {
            queue
                .event()?
                .wait_timeout(Duration::from_secs(600))
                .map(drop)
        },
        &|| queue.timestamp()?.elapsed_since(&start).map(drop),
        &|| queue.read_async(pinned()?, &data)?.wait().map(drop),
        &|| block_on(queue.read_async(pinned()?, &data)?).map(drop),
        &|| block_on(queue.event()?),
        &|| {
            let event = queue.event()?;
            while !event.is_done()? {}
            Ok(())
        },
        &|| {
            let (sender, receiver) = mpsc::channel();
            (queue.event()?).on_done(move |outcome| drop(sender.send(outcome)))?;
            receiver.recv().unwrap()
        },
    ];
    for observe in observers {
        rig.start_overrun(queue, &data);
        found(observe(), OutOfBounds);
        observe().unwrap();
    }
    let lent = rig.device.lend_mut(vec![0; 2 * LEN]).unwrap();
    rig.start_overrun(queue, &lent);
    found(lent.reclaim().map_err(Into::into), OutOfBounds);
}

/// Waits for the work so far, in a way that reports nothing.
fn settle(rig: &Rig) {
    rig.device.trim_pool().unwrap();
}

fn it_follows_the_results_to_other_queues_and_devices() {
    let (rig, other) = (Rig::new(), Rig::new());
    let [second, third] = [(); 2].map(|()| rig.device.queue().unwrap());
    let (data, derived) = (rig.zeros(2 * LEN), rig.zeros(LEN));
    rig.start_overrun(&rig.queue, &data);
    settle(&rig);
    rig.start_on(&second, "get", grid(), (&derived, data.read_only()));
    settle(&rig);
    found(third.download(&derived), OutOfBounds);

    rig.start_overrun(&rig.queue, &data);
    second.wait_for(&rig.queue.event().unwrap()).unwrap();
    found(second.finish(), OutOfBounds);

    rig.start_overrun(&rig.queue, &data);
    found(other.queue.copy(&other.zeros(2 * LEN), &data), OutOfBounds);
    rig.device.finish().unwrap();
}

fn other_users_of_the_device_do_not_get_it() {
    let rig = Rig::new();
    let shared: Buffer<i32> = rig.zeros(LEN).read_only();
    let earlier = rig.queue.event().unwrap();
    let (guilty, short) = (rig.device.queue().unwrap(), rig.zeros(LEN - 1));
    rig.start_on(&guilty, "get", grid(), (&short, &shared));
    settle(&rig);
    earlier.wait().unwrap();
    rig.run("get", (rig.zeros(LEN), &shared)).unwrap();
    drop(guilty);
    // It takes the place of the one that was dropped.
    rig.device.queue().unwrap().finish().unwrap();
    found(rig.device.finish(), OutOfBounds);
}

fn calls_that_show_no_result_leave_it() {
    let rig = Rig::new();
    let (data, flag) = (rig.zeros(2 * LEN), rig.queue.host_zeros::<i32>(1).unwrap());
    let other = rig.device.queue().unwrap();
    rig.start("wait_for", (&flag,));
    rig.start_overrun(&rig.queue, &data);
    let mut future = Box::pin(rig.queue.event().unwrap().into_future());
    let polled = future
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()));
    assert!(polled.is_pending());
    drop(future);
    rig.start_on(
        &other,
        "put_at",
        Grid::exact(1),
        (flag.address().unwrap(), 0),
    );
    for len in [LEN, 1 << 18] {
        rig.queue.upload(&vec![0; len]).unwrap();
    }
    settle(&rig);
    found(rig.queue.finish(), OutOfBounds);
}

fn repeats_are_folded() {
    let rig = Rig::new();
    let data = rig.zeros(2 * LEN);
    rig.start_overrun(&rig.queue, &data);
    let first = rig.queue.event().unwrap();
    (0..200).for_each(|_| rig.start_overrun(&rig.queue, &data));
    settle(&rig);
    assert_eq!(found(first.wait(), OutOfBounds).count, 1);
    assert_eq!(found(rig.queue.finish(), OutOfBounds).count, 200);
}

fn the_same_program_gets_the_same_report() {
    let report = || {
        let rig = Rig::new();
        let (data, stale) = (rig.zeros(2 * LEN), rig.zeros(LEN).address().unwrap());
        rig.start_overrun(&rig.queue, &data);
        rig.start("get", (&data, rig.uninit(LEN)));
        rig.start_on(
            &rig.queue,
            "put_through",
            Grid::cover([LEN, 8], [LEN, 1]),
            (rig.queue.upload(&[data.address().unwrap()]).unwrap(),),
        );
        let error = rig.run("put_at", (stale, 0)).unwrap_err();
        assert_eq!(error.findings().len(), 4, "{error}");
        error.to_string()
    };
    let first = report();
    (0..4).for_each(|_| assert_eq!(report(), first));
}

/// Starts a wrong launch, and then ends as `part` says.
pub fn child(part: &str) -> ExitCode {
    static KEPT: OnceLock<Rig> = OnceLock::new();
    let rig = Rig::new();
    rig.start_overrun(&rig.queue, &rig.zeros(2 * LEN));
    match part {
        "keeps" => drop(KEPT.set(rig)),
        "settles" => settle(&rig),
        "waits" => drop(rig.queue.finish()),
        _ => {}
    }
    ExitCode::SUCCESS
}

fn what_nothing_waited_for_is_printed() {
    for (part, times) in [("drops", 1), ("keeps", 1), ("settles", 1), ("waits", 0)] {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = output_within(300, command.env(CHILD, part));
        let printed = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{printed}");
        assert_eq!(
            printed.matches("[out-of-bounds]").count(),
            times,
            "{part}: {printed}"
        );
    }
}
