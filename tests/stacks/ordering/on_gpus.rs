//! What reaches the simulated GPUs: unordered packets, direct copies, captured calls and mapped files.

use std::ffi::{c_int, c_void};
use std::io::Write;
use std::path::Path;

use anyroc::{ErrorKind, Grid, RawHandle, Result};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack, log_bytes, read_log};
use serde_json::Value;

use super::{Bench, LEN, unless_stuck};

type Case = fn(&str) -> Result<()>;

pub fn trials() -> Vec<Trial> {
    let cases: [(&str, Case, &[&'static str]); 4] = [
        (
            "only_dependent_steps_wait",
            only_dependent_steps_wait,
            &["hsa"],
        ),
        (
            "a_copy_between_gpus_avoids_the_host",
            a_copy_between_gpus_avoids_the_host,
            &["hip", "hsa"],
        ),
        (
            "a_captured_call_is_a_step",
            a_captured_call_is_a_step,
            &["hip", "hsa"],
        ),
        (
            "kernels_read_a_mapped_file",
            kernels_read_a_mapped_file,
            &["hip", "hsa", "emu"],
        ),
    ];
    let mut trials = Vec::new();
    for (name, case, backends) in cases {
        for &backend in backends {
            let log = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{backend}.log"));
            let sim = Sim::new(Stack::V6_3).gpu("gfx942").options(["--gpus", "2"]);
            let (name, body) = (format!("ordering::{name}::{backend}"), move || {
                unless_stuck(|| case(backend))
            });
            trials.push(
                sim.options([Path::new("--log"), &log])
                    .case(name, &[], 120, body),
            );
        }
    }
    trials
}

/// The entries that `work` adds to the packet log.
fn logged(work: impl FnOnce() -> Result<()>) -> Result<Vec<Value>> {
    let log = || read_log(std::env::var_os("ANYROC_SIM_LOG").unwrap());
    let before = log().len();
    work().map(|()| log().split_off(before))
}

fn only_dependent_steps_wait(backend: &str) -> Result<()> {
    let bench = Bench::open(backend, 0)?;
    let ([queue], grid) = (bench.queues(), Grid::exact(LEN));
    for (mut batch, with_barrier) in [(bench.device.batch(), 12), (bench.device.graph(), 3)] {
        let data = queue.zeros::<u32>(4 * LEN)?;
        for chain in 0..4 {
            let part = data.slice(chain * LEN..(chain + 1) * LEN)?;
            for add in 1..=3u32 {
                batch.launch(&bench.advance, grid, (&part, &part, add))?;
            }
        }
        queue.finish()?;
        // SAFETY: each work-item touches its own element.
        let log = logged(|| unsafe { queue.replay(&mut batch) }.and_then(|()| queue.finish()))?;
        let launches = log.iter().filter(|entry| entry["kernel"] == "advance");
        let barriers: Vec<_> = launches
            .map(|entry| log_bytes(&entry["packet"])[1] & 1)
            .collect();
        assert_eq!(
            (barriers.len(), barriers.iter().sum::<u8>()),
            (12, with_barrier)
        );
        assert_eq!(queue.download(&data)?, [18; 4 * LEN]);
    }
    Ok(())
}

fn a_copy_between_gpus_avoids_the_host(backend: &str) -> Result<()> {
    const WORDS: usize = 1 << 16;
    let (here, there) = (Bench::open(backend, 0)?, Bench::open(backend, 1)?);
    let (([ours], [theirs]), driver) = ((here.queues(), there.queues()), Driver::find().unwrap());
    let (to, from) = (ours.zeros(WORDS)?, theirs.upload(&vec![1; WORDS])?);
    // The first copy connects the two.
    ours.copy(&to, &from)?;
    there.device.finish()?;
    let log = logged(|| {
        driver.pause();
        there.step(&theirs, &from, &from, 1)?;
        ours.copy(&to, &from)?;
        there.step(&theirs, &from, &from, 1)?;
        ours.wait_for(&theirs.event()?)?;
        driver.resume();
        ours.finish()
    })?;
    let moves_bytes = |entry: &&Value| entry["type"] == "copy" || entry["internal"] == true;
    let [copy] = log.iter().filter(moves_bytes).collect::<Vec<_>>()[..] else {
        panic!("expected one copy in {log:?}");
    };
    for (side, address) in [("destination", to.address()?), ("source", from.address()?)] {
        let is_argument = || {
            log_bytes(&copy["kernarg"])
                .as_chunks()
                .0
                .contains(&address.to_le_bytes())
        };
        assert!(copy[side] == address || is_argument(), "{copy}");
    }
    assert_eq!(ours.download(&to)?[LEN - 1..=LEN], [4, 1]);
    Ok(())
}

fn a_captured_call_is_a_step(backend: &str) -> Result<()> {
    type Copy = unsafe extern "C" fn(u64, u64, usize, c_int, *mut c_void) -> c_int;
    const ON_DEVICE: c_int = 3;
    let bench = Bench::open(backend, 0)?;
    let ([queue, other], mut graph) = (bench.queues(), bench.device.graph());
    let (first, second) = (queue.zeros::<u32>(LEN)?, queue.zeros::<u32>(LEN)?);
    let (to, from) = (second.address()?, first.address()?);
    graph.launch(&bench.advance, Grid::exact(LEN), (&first, &first, 1u32))?;
    // SAFETY: this is HIP's signature, and the copy stays inside the two buffers.
    let captured = unsafe {
        graph.capture(&[&second, &first.read_only()], |stream| {
            let RawHandle::HipStream(stream) = stream else {
                panic!("{stream:?} is no stream of HIP");
            };
            let hip = libloading::Library::new(Stack::V6_3.hip_library()).unwrap();
            hip.get::<Copy>("hipMemcpyAsync").unwrap()(to, from, 4 * LEN, ON_DEVICE, stream)
        })
    };
    if backend != "hip" {
        assert_eq!(captured.unwrap_err().kind(), ErrorKind::Unsupported);
        return Ok(());
    }
    assert_eq!(captured?, 0);
    graph.launch(&bench.advance, Grid::exact(LEN), (&second, &second, 2u32))?;
    assert_eq!(queue.download(&second)?, [0; LEN]);
    // SAFETY: each work-item touches its own element.
    (0..2).try_for_each(|_| unsafe { queue.replay(&mut graph) })?;
    drop((graph, first));
    assert_eq!(other.download(&second)?, [14; LEN]);
    Ok(())
}

fn kernels_read_a_mapped_file(backend: &str) -> Result<()> {
    let (bench, mut file) = (Bench::open(backend, 0)?, tempfile::tempfile().unwrap());
    let words = Vec::from_iter(0..10_000u32);
    file.write_all(bytemuck::cast_slice(&words)).unwrap();
    // SAFETY: nothing else has the file.
    let mapping = unsafe { memmap2::Mmap::map(&file) }.unwrap();
    let ([queue], start) = (bench.queues(), mapping.as_ptr());
    let (loan, seen) = (bench.device.lend(mapping)?, queue.zeros(LEN)?);
    queue.finish()?;
    let log = logged(|| {
        bench.step(&queue, &seen, &loan.cast()?.slice(5000..)?, 0)?;
        queue.finish()
    })?;
    assert!(log.iter().all(|entry| entry["type"] != "copy"), "{log:?}");
    assert_eq!(
        queue.download(&seen)?,
        Vec::from_iter((5000..).map(|it| 3 * it).take(LEN))
    );
    assert!(loan.slice(1..5)?.cast::<u32>().is_err());
    assert_eq!(loan.reclaim()?.as_ptr(), start);
    Ok(())
}
