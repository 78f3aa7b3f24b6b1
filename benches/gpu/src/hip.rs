//! The `hip` backend on NVIDIA, beside the bare CUDA driver and cudarc.

use std::hint::black_box;
use std::sync::{Arc, mpsc};

use anyroc::{CodeFormat, Device, Grid, RawHandle, Source};
use anyroc_compiler::{Compiler, Settings, Target};
use anyroc_test_support::bench::{Report, interleaved, time};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::Ptx;

use crate::bare_cuda::BareCuda;
use crate::copies::{BareBuffer, GIB, curve, noise};
use crate::cuda;
use crate::launches::{BURST, GROUP, Ours, ROUNDS, SOURCE, assert_counts, scalars, swapped};

const KERNELS: u32 = 1000;

pub fn sm(device: &Device) -> Option<u32> {
    device
        .info()
        .formats
        .iter()
        .find_map(|format| match format {
            CodeFormat::Cuda { sm } => Some(*sm),
            _ => None,
        })
}

pub fn cubin(device: &Device, source: &str) -> Vec<u8> {
    let target = Target::nvidia(sm(device).unwrap());
    let compiled = Compiler::new(Settings::default()).compile(&Source::hip(source), &target);
    compiled.unwrap().bytes().to_vec()
}

/// cudarc at its fastest: a stream of its own, and no tracking of events.
struct Peer {
    stream: Arc<CudaStream>,
    function: CudaFunction,
    cubin: Vec<u8>,
}

impl Peer {
    /// It also makes the device's primary context current, which all three contenders share.
    fn new(device: &Device) -> Self {
        let cubin = cubin(device, SOURCE);
        let context = CudaContext::new(device.index()).unwrap();
        // SAFETY: each of its buffers is used on one stream only.
        unsafe { context.disable_event_tracking() };
        let function = context
            .load_module(Ptx::from_binary(cubin.clone()))
            .unwrap()
            .load_function("bump")
            .unwrap();
        Self {
            stream: context.new_stream().unwrap(),
            function,
            cubin,
        }
    }

    fn launch(&self, [counts, unused]: [&CudaSlice<u32>; 2], turn: u32) {
        let config = LaunchConfig {
            grid_dim: (1, 1, 1),
            block_dim: (GROUP, 1, 1),
            shared_mem_bytes: 0,
        };
        let [a, b, n] = scalars(turn);
        let mut builder = self.stream.launch_builder(&self.function);
        // SAFETY: one group touches `GROUP` elements.
        unsafe {
            builder
                .arg(counts)
                .arg(unused)
                .arg(&a)
                .arg(&b)
                .arg(&n)
                .launch(config)
        }
        .unwrap();
    }
}

pub fn launch(device: &Device, report: &mut Report) {
    let (ours, peer) = (Ours::new(device, Source::hip(SOURCE)), Peer::new(device));
    let bare = BareCuda::new(&peer.cubin, 0);
    let counts = [(); 2].map(|()| peer.stream.alloc_zeros::<u32>(GROUP as usize).unwrap());
    let bare_burst = || {
        bare.launch(BURST);
        bare.finish();
    };
    let peer_burst = || {
        (0..BURST).for_each(|turn| peer.launch(swapped(&counts, turn), turn));
        peer.stream.synchronize().unwrap();
    };
    let times = interleaved(
        ROUNDS,
        [
            &mut || time(|| ours.burst()),
            &mut || time(bare_burst),
            &mut || time(peer_burst),
        ],
    );
    let [ours_ns, bare_ns, peer_ns] = times.map(|ns| ns / f64::from(BURST));
    let launches = (ROUNDS + 1) * BURST as usize;
    ours.assert_counts(launches);
    bare.assert_counts(launches);
    assert_counts(
        counts.map(|counts| peer.stream.clone_dtoh(&counts).unwrap()),
        launches,
    );
    report.row("hip launch", ours_ns, "cuLaunchKernel", bare_ns);
    report.row("hip launch", ours_ns, "cudarc", peer_ns);
}

pub fn replay(device: &Device, report: &mut Report) {
    const REPLAYS: u32 = 4;
    let (ours, peer) = (Ours::new(device, Source::hip(SOURCE)), Peer::new(device));
    let bare = BareCuda::new(&peer.cubin, 0);
    let (mut batch, graph) = (device.batch(), bare.graph(KERNELS));
    ours.launch(&mut batch, KERNELS);
    let mut ours_replays = || {
        // SAFETY: each launch touches `GROUP` elements.
        (0..REPLAYS).for_each(|_| unsafe { ours.queue.replay(&mut batch) }.unwrap());
        ours.queue.finish().unwrap();
    };
    let bare_replays = || {
        (0..REPLAYS).for_each(|_| graph());
        bare.finish();
    };
    let bare_loop = || {
        bare.launch(REPLAYS * KERNELS);
        bare.finish();
    };
    let times = interleaved(
        ROUNDS,
        [
            &mut || time(&mut ours_replays),
            &mut || time(bare_replays),
            &mut || time(bare_loop),
        ],
    );
    let [ours_ns, graph_ns, loop_ns] = times.map(|ns| ns / f64::from(REPLAYS * KERNELS));
    let launches = (ROUNDS + 1) * (REPLAYS * KERNELS) as usize;
    ours.assert_counts(launches);
    bare.assert_counts(2 * launches);
    report.row("hip replay, per kernel", ours_ns, "cuGraphLaunch", graph_ns);
    report.row(
        "hip replay, per kernel",
        ours_ns,
        "cuLaunchKernel loop",
        loop_ns,
    );
}

/// A batch in which another library's launches, taken by stream capture, alternate with our own.
pub fn capture(device: &Device, report: &mut Report) {
    const RUN: u32 = 10;
    cuda::enter(device);
    let ours = Ours::new(device, Source::hip(SOURCE));
    let [library, bare] = [(); 2].map(|()| BareCuda::new(&cubin(device, SOURCE), 0));
    library.finish();
    let (mut batch, graph) = (device.batch(), bare.graph(KERNELS));
    let submit = |stream| match stream {
        RawHandle::CudaStream(stream) => library.launch_on(stream, RUN),
        other => panic!("{other:?} is no stream of CUDA"),
    };
    for _ in 0..KERNELS / RUN / 2 {
        ours.launch(&mut batch, RUN);
        // SAFETY: the library's launches use only its own buffers.
        unsafe { batch.capture(&[], submit) }.unwrap();
    }
    let mut ours_replay = || {
        // SAFETY: each launch touches `GROUP` elements.
        unsafe { ours.queue.replay(&mut batch) }.unwrap();
        ours.queue.finish().unwrap();
    };
    let bare_replay = || {
        graph();
        bare.finish();
    };
    let times = interleaved(
        ROUNDS,
        [&mut || time(&mut ours_replay), &mut || time(bare_replay)],
    );
    let [ours_ns, bare_ns] = times.map(|ns| ns / f64::from(KERNELS));
    let launches = (ROUNDS + 1) * KERNELS as usize;
    ours.assert_counts(launches / 2);
    library.assert_counts(launches / 2);
    bare.assert_counts(launches);
    report.row(
        "hip replay, half captured, per kernel",
        ours_ns,
        "cuGraphLaunch",
        bare_ns,
    );
}

/// From the first of 100 launches to the host's knowing that they have ended.
pub fn callback(device: &Device, report: &mut Report) {
    const LAUNCHES: u32 = 100;
    let ours = Ours::new(device, Source::hip(SOURCE));
    cuda::enter(device);
    let bare = BareCuda::new(&cubin(device, SOURCE), 0);
    let called_back = || {
        ours.launch(&ours.queue, LAUNCHES);
        let (send, received) = mpsc::channel();
        let event = ours.queue.event().unwrap();
        event
            .on_done(move |outcome| send.send(outcome).unwrap())
            .unwrap();
        received.recv().unwrap().unwrap();
    };
    let waited = || {
        bare.launch(LAUNCHES);
        bare.finish();
    };
    let [ours_ns, bare_ns] = interleaved(ROUNDS, [&mut || time(called_back), &mut || time(waited)]);
    ours.assert_counts((ROUNDS + 1) * LAUNCHES as usize);
    report.row(
        "hip 100 launches and a callback",
        ours_ns,
        "cuStreamSynchronize",
        bare_ns,
    );
}

pub fn allocate(device: &Device, report: &mut Report) {
    const SIZE: usize = 16 << 20;
    const REPEATS: u32 = 2000;
    let (queue, peer) = (device.queue().unwrap(), Peer::new(device));
    // SAFETY: nothing reads the memory.
    let ours =
        || (0..REPEATS).for_each(|_| drop(black_box(unsafe { queue.uninit::<u8>(SIZE) }.unwrap())));
    // SAFETY: as above.
    let allocate = || unsafe { peer.stream.alloc::<u8>(SIZE) }.unwrap();
    let theirs = || (0..REPEATS).for_each(|_| drop(black_box(allocate())));
    let [ours_ns, peer_ns] = interleaved(ROUNDS, [&mut || time(ours), &mut || time(theirs)])
        .map(|ns| ns / f64::from(REPEATS));
    report.row("hip allocate and free 16 MiB", ours_ns, "cudarc", peer_ns);
}

pub fn copies(device: &Device, report: &mut Report, shifts: &[usize]) {
    curve(
        device,
        report,
        &BareCuda::new(&Peer::new(device).cubin, GIB),
        shifts,
    );
}

/// 1 GiB each way, beside cudarc and beside the link's own rate.
pub fn link(device: &Device, report: &mut Report) {
    const ROUNDS: usize = 7;
    let (queue, peer) = (device.queue().unwrap(), Peer::new(device));
    let bare = BareCuda::new(&peer.cubin, GIB);

    let (data, pinned) = (noise(GIB), bare.pinned(GIB));
    pinned.copy_from_slice(&data);
    let (buffer, mut peers) = (
        queue.zeros::<u8>(GIB).unwrap(),
        peer.stream.alloc_zeros::<u8>(GIB).unwrap(),
    );
    let mut ours = || {
        time(|| {
            queue
                .write(&buffer, &data)
                .and_then(|()| queue.finish())
                .unwrap()
        })
    };
    let mut theirs = || {
        time(|| {
            peer.stream
                .memcpy_htod(&data, &mut peers)
                .and_then(|()| peer.stream.synchronize())
                .unwrap()
        })
    };
    let mut link = || {
        time(|| {
            bare.write(pinned);
            bare.finish();
        })
    };
    let [ours_ns, peer_ns, link_ns] = interleaved(ROUNDS, [&mut ours, &mut theirs, &mut link]);
    report.row("hip upload a 1 GiB Vec", ours_ns, "cudarc", peer_ns);
    report.row("hip upload a 1 GiB Vec", ours_ns, "pinned memory", link_ns);

    let (mut ours_back, mut peer_back) = (vec![1; GIB], vec![1; GIB]);
    pinned.fill(1);
    let mut ours = || time(|| queue.read(&mut ours_back, &buffer).unwrap());
    let mut theirs = || {
        time(|| {
            peer.stream
                .memcpy_dtoh(&peers, &mut peer_back)
                .and_then(|()| peer.stream.synchronize())
                .unwrap()
        })
    };
    let [ours_ns, peer_ns, link_ns] = interleaved(
        ROUNDS,
        [&mut ours, &mut theirs, &mut || time(|| bare.read(pinned))],
    );
    assert!(
        ours_back == data && peer_back == data && *pinned == *data,
        "1 GiB came back changed"
    );
    report.row("hip download into a 1 GiB Vec", ours_ns, "cudarc", peer_ns);
    report.row(
        "hip download into a 1 GiB Vec",
        ours_ns,
        "pinned memory",
        link_ns,
    );
}

/// Allocates and uploads 1 GiB, runs 1,000 small kernels on it, and downloads it into a new `Vec`.
pub fn job(device: &Device, report: &mut Report) {
    let (Ours { queue, kernel, .. }, peer) =
        (Ours::new(device, Source::hip(SOURCE)), Peer::new(device));
    let data: Vec<u32> = noise(GIB)
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect();
    let mut expected = data.clone();
    expected[..GROUP as usize]
        .iter_mut()
        .for_each(|count| *count = count.wrapping_add(KERNELS));
    let checked = |job: &dyn Fn() -> Vec<u32>| {
        let mut result = Vec::new();
        let took = time(|| result = job());
        assert!(result == expected, "the job's result is wrong");
        took
    };
    let ours = || {
        let buffer = queue.upload(&data).unwrap();
        for [a, b, n] in (0..KERNELS).map(scalars) {
            // SAFETY: one group touches `GROUP` elements.
            unsafe { queue.launch(&kernel, Grid::groups(1, GROUP), (&buffer, &buffer, a, b, n)) }
                .unwrap();
        }
        queue.download(&buffer).unwrap()
    };
    let theirs = || {
        let buffer = peer.stream.clone_htod(&data).unwrap();
        (0..KERNELS).for_each(|turn| peer.launch([&buffer; 2], turn));
        peer.stream.clone_dtoh(&buffer).unwrap()
    };
    let [ours_ns, peer_ns] = interleaved(5, [&mut || checked(&ours), &mut || checked(&theirs)]);
    report.row("hip whole job", ours_ns, "cudarc", peer_ns);
}
