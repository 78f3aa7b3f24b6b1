//! Copies between GPUs, waits for another device, and notices of events.

use std::sync::mpsc;
use std::time::Duration;

use anyroc_core::{ErrorKind, MemoryKind};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack, log_bytes};
use serde_json::Value;

use super::rig::{Call, Rig, word};
use super::{log, logged, on_sim};

pub fn trials() -> Vec<Trial> {
    let two = |stack| Sim::new(stack).gpu("gfx942").options(["--gpus", "2"]);
    let mut trials = Vec::new();
    for backend in ["hip", "hsa"] {
        for stack in [Stack::V6_3, Stack::V7_2] {
            let sim = logged(two(stack), &format!("peers-{backend}"));
            trials.push(on_sim(
                "a_peer_copy_avoids_the_host",
                backend,
                sim,
                a_peer_copy_avoids_the_host,
            ));
        }
        let unlinked = Sim::new(Stack::V6_3).options(["--gpus", "2"]);
        trials.push(on_sim(
            "unlinked_gpus_are_no_peers",
            backend,
            unlinked,
            unlinked_gpus_are_no_peers,
        ));
    }
    for backend in ["hip", "hsa", "opencl"] {
        let sim = Sim::new(Stack::V7_2).options(["--gpus", "2"]);
        trials.push(on_sim(
            "waits_and_notices_never_block",
            backend,
            sim,
            waits_and_notices_never_block,
        ));
    }
    trials.push(on_sim(
        "a_lost_peer_hangs_nobody",
        "hsa",
        two(Stack::V6_3),
        a_lost_peer_hangs_nobody,
    ));
    trials
}

/// Whether a log's entry is a copy of the DMA engine, or of one of ROCm's kernels, from `from` to `to`.
fn copies(entry: &Value, to: u64, from: u64) -> bool {
    if entry["type"] == "copy" {
        return entry["destination"] == to && entry["source"] == from;
    }
    let arguments = log_bytes(&entry["kernarg"]);
    let names = |address: u64| arguments.as_chunks().0.contains(&address.to_le_bytes());
    names(to) && names(from)
}

fn a_peer_copy_avoids_the_host(backend: &str) {
    const WORDS: usize = 1 << 16;
    let [mut here, mut there] = [0, 1].map(|index| Rig::open(backend, index));
    let mut words: Vec<u32> = (0..WORDS as u32).collect();
    let to = here.upload(&vec![0; WORDS], MemoryKind::Device);
    let from = there.upload(&words, MemoryKind::Device);
    assert!(here.device.reach_peer(&*there.device).unwrap());

    let (driver, before) = (Driver::find().unwrap(), log().len());
    let call = Call::new(word(&*from, 0), word(&*from, 1), 4);
    // None of these calls may wait for a device.
    driver.pause();
    // SAFETY: the launch touches two words, and both blocks have the size of the copy.
    unsafe {
        there.queue.launch(&call.of(&*there.advance)).unwrap();
        assert!(here.queue.wait_for_peer(&there.event()).unwrap());
        here.queue
            .copy_from_peer(word(&*to, 0), word(&*from, 0), 4 * WORDS)
            .unwrap();
    }
    driver.resume();
    here.finish();

    let moves_bytes = |entry: &Value| entry["type"] == "copy" || entry["internal"] == true;
    let moves: Vec<_> = log()
        .split_off(before)
        .into_iter()
        .filter(moves_bytes)
        .collect();
    let is_one_direct_copy =
        matches!(&moves[..], [only] if copies(only, to.handle(), from.handle()));
    assert!(is_one_direct_copy, "{moves:?}");
    words[0] = 3 + 4;
    assert!(here.download(&*to, WORDS) == words);
}

/// Without a large BAR, neither card can map the other's memory.
fn unlinked_gpus_are_no_peers(backend: &str) {
    let [here, there, again] = [0, 1, 0].map(|index| Rig::open(backend, index));
    assert!(!here.device.reach_peer(&*there.device).unwrap());
    assert!(here.device.reach_peer(&*again.device).unwrap());
}

fn waits_and_notices_never_block(backend: &str) {
    let [mut first, mut second] = [0, 1].map(|index| Rig::open(backend, index));
    let mut emulated = Rig::open("emu", 0);
    let memory = first.upload(&[0], MemoryKind::Device);
    let call = Call::new(word(&*memory, 0), word(&*memory, 0), 1);
    let driver = Driver::find().unwrap();
    driver.pause();
    // SAFETY: it touches the one word.
    unsafe { first.queue.launch(&call.of(&*first.advance)) }.unwrap();
    // The emulator is not paused, so only its wait can hold it back.
    assert!(second.queue.wait_for_peer(&first.event()).unwrap());
    assert!(emulated.queue.wait_for_peer(&second.event()).unwrap());
    let is_taken = second.queue.wait_for_peer(&emulated.event()).unwrap();
    assert_eq!(is_taken, backend != "hip");

    let (send, received) = mpsc::channel();
    for event in [first.event(), emulated.event(), second.event()] {
        let send = send.clone();
        let notice = move |outcome: anyroc::Result<()>| {
            send.send((outcome.is_ok(), driver.completed_dispatches(0)))
                .unwrap();
        };
        event.notify(Box::new(notice)).unwrap();
    }
    assert!(received.recv_timeout(Duration::from_millis(50)).is_err());
    drop(send);
    driver.resume();
    assert_eq!(received.iter().collect::<Vec<_>>(), [(true, 1); 3]);
}

/// A wait for a lost GPU ends. A copy from it would give wrong bytes, so that is an error.
fn a_lost_peer_hangs_nobody(backend: &str) {
    let [mut here, mut there] = [0, 1].map(|index| Rig::open(backend, index));
    let [to, from] = [&mut here, &mut there].map(|rig| rig.upload(&[1], MemoryKind::Device));
    assert!(here.device.reach_peer(&*there.device).unwrap());
    let mut bystander = here.device.queue().unwrap();
    let driver = Driver::find().unwrap();
    driver.pause();
    let stray = Call::new(word(&*from, 1 << 40), word(&*from, 0), 0);
    // SAFETY: the simulated driver stops the stray access.
    unsafe { there.queue.launch(&stray.of(&*there.advance)) }.unwrap();
    let (event, (send, received)) = (there.event(), mpsc::channel());
    assert!(bystander.wait_for_peer(&event).unwrap());
    event
        .notify(Box::new(move |outcome| send.send(outcome).unwrap()))
        .unwrap();
    driver.resume();
    assert_eq!(
        received.recv().unwrap().unwrap_err().kind(),
        ErrorKind::DeviceLost
    );
    bystander.event(false).unwrap().wait().unwrap();
    // SAFETY: both blocks have one word.
    let copied = unsafe { here.queue.copy_from_peer(word(&*to, 0), word(&*from, 0), 4) };
    assert_eq!(copied.unwrap_err().kind(), ErrorKind::DeviceLost);
    assert_eq!(here.download(&*to, 1), [1]);
}
