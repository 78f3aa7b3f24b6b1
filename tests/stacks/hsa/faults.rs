//! A fault is an error that names the kernel, and every later call on that GPU fails at once.

use anyroc::{Arguments, Device, Error, ErrorKind, Selector};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial};

use super::{cases, driver, kernels, launch, one_item, open};

pub fn trials() -> Vec<Trial> {
    let faults: [(_, &[_], fn()); 3] = [
        ("a_memory_fault", &["--gpus", "2"], a_memory_fault),
        ("a_trap", &[], a_trap),
        (
            "a_fault_ahead_of_full_rings",
            &[],
            a_fault_ahead_of_full_rings,
        ),
    ];
    let scratch = cases("no_memory_for_scratch", &[], no_memory_for_scratch);
    faults
        .into_iter()
        .flat_map(|(name, options, body)| cases(name, options, body))
        .chain(scratch)
        .chain(beside_hip())
        .collect()
}

/// A fault stops HIP's queues too. HIP 7 reports it; before that, only ROCr's abort ends HIP's wait.
fn beside_hip() -> impl Iterator<Item = Trial> {
    let outcomes = [
        (Stack::V6_3, "Memory access fault"),
        (Stack::V7_2, "1 passed"),
    ];
    outcomes.into_iter().flat_map(|(stack, expected)| {
        ["hip", "hsa"].map(|culprit| {
            let sim = Sim::new(stack);
            let name = format!("hsa::a_fault_in_{culprit}_hangs_neither_backend::{sim}");
            let body = move || a_fault_beside_hip(culprit);
            sim.checked_case(name, &[Need::tool("clang-19")], 120, body, move |output| {
                let text = [output.stdout, output.stderr].concat();
                let text = String::from_utf8_lossy(&text);
                assert!(text.contains(expected), "{}\n{text}", output.status);
            })
        })
    })
}

fn a_fault_beside_hip(culprit: &str) {
    let [hip, hsa] = ["hip", "hsa"].map(|backend| {
        let device = Selector::new().backend(backend).open().unwrap();
        (kernels(&device), device.queue().unwrap())
    });
    let [(program, queue), (other_program, other)] = if culprit == "hip" {
        [hip, hsa]
    } else {
        [hsa, hip]
    };
    let (store_at, nothing) = (
        program.kernel("store_at").unwrap(),
        other_program.kernel("nothing").unwrap(),
    );
    // SAFETY: the address is not mapped, so nothing is written.
    let launched = unsafe { queue.launch(&store_at, one_item(), (0x1234_5678u64,)) };
    assert_lost(&launched.and_then(|()| queue.finish()).unwrap_err(), &[]);
    // SAFETY: the kernel does nothing.
    let later = unsafe { other.launch(&nothing, one_item(), ()) }.and_then(|()| other.finish());
    assert_lost(&later.unwrap_err(), &[]);
}

#[track_caller]
fn assert_lost(error: &Error, parts: &[&str]) {
    assert_eq!(error.kind(), ErrorKind::DeviceLost, "{error}");
    assert!(
        parts.iter().all(|part| error.to_string().contains(part)),
        "{error}"
    );
}

/// Runs the kernel after a harmless one, and returns the error.
fn run_to_fault(device: &Device, name: &str, args: impl Arguments) -> Error {
    let (program, queue) = (kernels(device), device.queue().unwrap());
    let (add, total) = (
        program.kernel("add").unwrap(),
        queue.zeros::<u32>(1).unwrap(),
    );
    // Opened apart, so that only the backend can tell them of the fault.
    let [launching, reading] = [(); 2].map(|()| open("").queue().unwrap());
    let nothing = kernels(launching.device()).kernel("nothing").unwrap();
    let unread = reading.upload(&[0u32]).unwrap();
    launch(&queue, &add, one_item(), (&total, 1u32));
    launch(&queue, &program.kernel(name).unwrap(), one_item(), args);
    let error = queue.finish().unwrap_err();
    // SAFETY: the kernel does nothing.
    let later = unsafe { launching.launch(&nothing, one_item(), ()) };
    assert_lost(&later.unwrap_err(), &[name]);
    assert_lost(&reading.download(&unread).unwrap_err(), &[name]);
    assert_lost(&device.queue().unwrap_err(), &[name]);
    error
}

fn a_memory_fault() {
    let error = run_to_fault(&open(""), "store_at", (0x1234_5678u64,));
    assert_lost(
        &error,
        &["in kernel \"store_at\":", "0x12345000", "not mapped"],
    );

    let reopen = |index: usize| Selector::new().backend("hsa").device(index).open();
    assert!(reopen(0).unwrap_err().to_string().contains("store_at"));
    let other = reopen(1).unwrap().queue().unwrap();
    assert_eq!(other.download(&other.upload(&[7u8]).unwrap()).unwrap(), [7]);
}

fn a_trap() {
    assert_lost(
        &run_to_fault(&open(""), "trap", ()),
        &["in kernel \"trap\":", "trapped"],
    );
}

/// The caller is waiting for room when the fault comes.
fn a_fault_ahead_of_full_rings() {
    let device = open("hsa.queue_size = 128");
    let (program, queue) = (kernels(&device), device.queue().unwrap());
    let (trap, [to, from]) = (
        program.kernel("trap").unwrap(),
        [(); 2].map(|()| queue.zeros::<u32>(1).unwrap()),
    );
    let (other, nothing) = (device.queue().unwrap(), program.kernel("nothing").unwrap());
    queue
        .copy(&to, &from)
        .and_then(|()| queue.finish())
        .unwrap();
    driver().pause();
    launch(&queue, &trap, one_item(), ());
    other.wait_for(&queue.event().unwrap()).unwrap();
    std::thread::scope(|scope| {
        let copies = scope.spawn(|| (0..1000).try_for_each(|_| queue.copy(&to, &from)));
        let launches = scope.spawn(|| {
            // SAFETY: the kernel does nothing.
            (0..1000).try_for_each(|_| unsafe { other.launch(&nothing, one_item(), ()) })
        });
        std::thread::sleep(std::time::Duration::from_millis(300));
        driver().resume();
        for waiter in [copies, launches] {
            assert_lost(&waiter.join().unwrap().unwrap_err(), &["\"trap\""]);
        }
    });
}

fn no_memory_for_scratch() {
    let device = open("");
    let (kernel, queue) = (
        kernels(&device).kernel("large_scratch").unwrap(),
        device.queue().unwrap(),
    );
    let total = queue.zeros::<u32>(1).unwrap();
    queue.finish().unwrap();
    driver().fail_allocations(1, u64::MAX / 2);
    // SAFETY: the kernel adds to one element.
    let error = unsafe { queue.launch(&kernel, one_item(), (&total, 1u32)) }.unwrap_err();
    crate::fresh::assert_error(
        &error,
        anyroc::ErrorKind::OutOfMemory,
        &["\"large_scratch\"", "of scratch"],
    );
    driver().fail_allocations(1, 0);
    launch(&queue, &kernel, one_item(), (&total, 1u32));
    assert_eq!(queue.download(&total).unwrap(), [1]);
}
