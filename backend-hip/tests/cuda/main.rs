//! The NVIDIA side against `driver.c`. This shows that names, constants and layouts are those of
//! NVIDIA's header and that calls are made in the right context. It shows nothing of the real driver.

mod overlap;

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::process::{Command as Process, ExitCode};
use std::slice;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::Duration;

use anyroc_core::{
    Backend, CodeFormat, Command, Device, ErrorKind, Image, Kernel, Launch, Memory, MemoryKind,
    ParamKind, Pitched, Program, Queue, RawHandle, Region, Settings, Slot, SlotKind,
};
use anyroc_hip::Hip;
use anyroc_test_support::{Need, case, downloads, run, succeed_within};

/// A copy of the stand-in with state of its own.
struct Stub {
    library: libloading::Library,
    settings: Settings,
    _folder: tempfile::TempDir,
}

impl Stub {
    fn build() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("libcuda.so.1");
        let mut compile = Process::new("cc");
        compile
            .args([
                "-shared",
                "-fPIC",
                "-Wall",
                "-Werror",
                "-Wno-misleading-indentation",
                "-o",
            ])
            .arg(&file);
        compile
            .arg("-I")
            .arg(downloads().join("files/nvidia-cuda-runtime"));
        succeed_within(
            60,
            compile.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cuda/driver.c")),
        );
        // SAFETY: it has no initialisers.
        let library = unsafe { libloading::Library::new(&file) }.unwrap();
        let mut settings = Settings::default();
        settings.library = Some(file);
        Self {
            library,
            settings,
            _folder: folder,
        }
    }

    fn open(&self, index: usize) -> Box<dyn Device> {
        self.try_open(index).unwrap()
    }

    fn try_open(&self, index: usize) -> anyroc_core::Result<Box<dyn Device>> {
        // SAFETY: the driver is a stub, which runs nothing and frees nothing.
        unsafe { Hip::default().open(index, &self.settings) }
    }

    fn variable(&self, name: &str) -> *mut c_int {
        // SAFETY: the stand-in's variables are integers.
        unsafe { *self.library.get(name).unwrap() }
    }

    fn count(&self, name: &str) -> c_int {
        // SAFETY: only this thread uses the stand-in.
        unsafe { *self.variable(name) }
    }

    fn set(&self, name: &str, value: c_int) {
        // SAFETY: the variable is an aligned integer.
        unsafe { AtomicI32::from_ptr(self.variable(name)) }.store(value, SeqCst);
    }

    fn current_device(&self) -> c_int {
        // SAFETY: this is its signature.
        unsafe {
            self.library
                .get::<extern "C" fn() -> c_int>("stub_current_device")
        }
        .unwrap()()
    }
}

fn at(memory: &dyn Memory, offset: usize) -> Region<'_> {
    Region { memory, offset }
}

fn read<const N: usize>(queue: &mut dyn Queue, memory: &dyn Memory) -> [u8; N] {
    let mut bytes = [MaybeUninit::new(0xee); N];
    // SAFETY: every caller's memory has `N` bytes, and the array starts out initialised.
    unsafe {
        queue.read(&mut bytes, at(memory, 0)).unwrap();
        bytes.map(|byte| byte.assume_init())
    }
}

fn load(device: &dyn Device) -> Box<dyn Program> {
    // SAFETY: the stand-in has no init kernels. What follows the slice must not be read.
    unsafe { device.load(Image::Native(&b".version 8.0 and more"[..12])) }.unwrap()
}

fn add_block(step: u8, out: &dyn Memory) -> Vec<u8> {
    [u64::from(step), out.handle()]
        .map(u64::to_ne_bytes)
        .concat()
}

/// Six work-items.
fn add<'a>(kernel: &'a dyn Kernel, block: &'a [u8]) -> Launch<'a> {
    let mut launch = Launch::new(kernel);
    (launch.groups, launch.group_size, launch.block) = ([1, 2, 1], [1, 1, 3], block);
    launch.slots = &const {
        [
            Slot::new(0, 1, SlotKind::Value),
            Slot::new(8, 8, SlotKind::Memory),
        ]
    };
    launch
}

fn listing_devices_makes_no_context(stub: Stub) {
    let devices = Hip::default().devices(&stub.settings).unwrap();
    assert_eq!((devices.len(), stub.count("stub_contexts")), (2, 0));
    let info = &devices[1];
    assert_eq!(
        (&*info.name, info.target.as_deref()),
        ("Stand-in", Some("sm_89"))
    );
    assert_eq!(info.formats, [CodeFormat::Cuda { sm: 89 }]);
    assert_eq!(
        (info.pci_address.as_deref(), info.uuid),
        (Some("0000:3b:00.0"), Some([1; 16]))
    );
    assert_eq!(info.driver_version.as_deref(), Some("CUDA 12.4"));
    assert_eq!(
        (info.compute_units, info.wave_size, info.total_memory),
        (132, Some(32), 80 << 30)
    );
    assert_eq!(
        (info.max_group_size, info.max_group_dims),
        (1024, [1023, 1022, 64])
    );
    assert_eq!(
        (info.max_groups, info.max_group_memory),
        ([1 << 30, 65535, 65534], 232_448)
    );
    assert_eq!(stub.try_open(2).err().unwrap().kind(), ErrorKind::NoDevice);
}

fn the_threads_context_is_restored(stub: Stub) {
    let second = stub.open(1);
    let mut queue = second.queue().unwrap();
    assert_eq!(stub.current_device(), -1);
    let _first = stub.open(0).queue().unwrap();
    queue.event(false).unwrap().wait().unwrap();
    assert_eq!(stub.current_device(), 0);
    assert!(matches!(second.raw(), Some(RawHandle::CudaContext(_))));
}

fn the_stack_is_raised_and_never_lowered(mut stub: Stub) {
    // The stand-in reports its stack size as its free memory.
    for (asked, expected) in [(4096, 4096), (2048, 4096)] {
        stub.settings.stack_size = asked;
        assert_eq!(stub.open(1).free_memory().unwrap(), Some(expected));
    }

    // Its kernels have a frame of 16 bytes, which must not come out of the stack.
    stub.settings.stack_size = 4096;
    let device = stub.open(1);
    let (program, mut queue) = (load(&*device), device.queue().unwrap());
    let out = device.allocate(8, MemoryKind::Device).unwrap();
    let (kernel, block) = (program.kernel("add").unwrap(), add_block(1, &*out));
    // SAFETY: the block fits the kernel.
    unsafe { queue.launch(&add(&*kernel, &block)) }.unwrap();
    assert_eq!(device.free_memory().unwrap(), Some(4096 + 256));

    stub.settings.stack_size = 1 << 20;
    assert_eq!(stub.try_open(1).err().unwrap().kind(), ErrorKind::Config);
}

fn kernels_are_described_and_launched(stub: Stub) {
    let device = stub.open(1);
    let (program, mut queue) = (load(&*device), device.queue().unwrap());
    assert_eq!(program.kernel_names().unwrap(), ["add", "none"]);
    assert_eq!(
        program.kernel("absent").err().unwrap().kind(),
        ErrorKind::NotFound
    );
    assert!(program.global("absent").unwrap().is_none());

    let (kernel, none) = (
        program.kernel("add").unwrap(),
        program.kernel("none").unwrap(),
    );
    let properties = kernel.properties();
    let params = properties
        .params
        .iter()
        .map(|param| (param.kind, param.offset, param.size));
    assert!(params.eq([(0, 1), (8, 8)].map(|(at, size)| (
        ParamKind::Untyped,
        Some(at),
        Some(size)
    ))));
    assert_eq!(
        (properties.max_group_size, properties.group_memory),
        (512, 448)
    );
    assert_eq!(
        (properties.registers, properties.scratch),
        (Some(24), Some(16))
    );
    assert_eq!(kernel.occupancy(256, 0).unwrap(), Some(8));

    let (counter, size) = program.global("counter").unwrap().unwrap();
    let block = add_block(5, &*counter);
    let mut launch = add(&*kernel, &block);
    launch.dynamic_group_memory = 232_000;
    // SAFETY: `add` writes one integer, and `none` nothing.
    unsafe {
        queue.launch(&launch).unwrap();
        queue.launch(&Launch::new(&*none)).unwrap();
    }
    assert_eq!((read(&mut *queue, &*counter), size), ([7 + 30, 0, 0, 0], 4));
}

fn a_slice_is_waited_for_only_if_the_device_can_reach_it(stub: Stub) {
    // Longer than the writes that go through the stack.
    const SIZE: usize = 16 << 10;
    let device = stub.open(0);
    let mut queue = device.queue().unwrap();
    let [memory, pinned] =
        [MemoryKind::Device, MemoryKind::Pinned].map(|kind| device.allocate(SIZE, kind).unwrap());
    // SAFETY: all ranges are `SIZE` bytes at most, and only `host` refers to the pinned memory.
    unsafe {
        queue.write(at(&*memory, 0), &[1; SIZE]).unwrap();
        assert_eq!(
            (read(&mut *queue, &*memory), stub.count("stub_waits")),
            ([1; SIZE], 0)
        );

        let host = slice::from_raw_parts_mut(pinned.host_pointer().unwrap().as_ptr(), SIZE);
        for (value, size) in [(2, SIZE), (3, 4)] {
            host.fill(value);
            queue.write(at(&*memory, 0), &host[..size]).unwrap();
            assert_eq!(read(&mut *queue, &*memory), [value; 4]);
        }
        queue
            .read(
                slice::from_raw_parts_mut(host.as_mut_ptr().cast(), 5),
                at(&*memory, 0),
            )
            .unwrap();
        assert_eq!((host[4], stub.count("stub_waits")), (2, 2));

        // Device 1 shares the host's page tables, so it reaches ordinary memory too.
        stub.open(1)
            .queue()
            .unwrap()
            .write(at(&*memory, 0), &[1])
            .unwrap();
        assert_eq!(stub.count("stub_waits"), 3);
    }
}

fn fills_and_rows(stub: Stub) {
    let device = stub.open(1);
    let mut queue = device.queue().unwrap();
    let [from, to] = [(); 2].map(|()| device.allocate(12, MemoryKind::Device).unwrap());
    let rows = |memory, offset, pitch| Pitched {
        start: at(memory, offset),
        pitch,
    };
    // SAFETY: all ranges are inside the 12 bytes.
    unsafe {
        queue.fill(at(&*from, 0), 12, &[1, 2, 3, 4]).unwrap();
        queue.fill(at(&*from, 4), 4, &[5, 6]).unwrap();
        queue.fill(at(&*from, 7), 2, &[7]).unwrap();
        assert_eq!(
            read(&mut *queue, &*from),
            [1, 2, 3, 4, 5, 6, 5, 7, 7, 2, 3, 4]
        );
        queue
            .copy_2d(rows(&*to, 0, 2), rows(&*from, 1, 4), 2, 3)
            .unwrap();
        // The stand-in refuses an odd pitch.
        queue
            .copy_2d(rows(&*to, 7, 3), rows(&*from, 0, 4), 2, 2)
            .unwrap();
    }
    assert_eq!(
        read(&mut *queue, &*to),
        [2, 3, 6, 5, 2, 3, 0, 1, 2, 0, 5, 6]
    );
}

fn a_graph_is_replayed_and_updated(stub: Stub) {
    let device = stub.open(1);
    let (program, mut queue) = (load(&*device), device.queue().unwrap());
    let kernel = program.kernel("add").unwrap();
    let memory = device.allocate(8, MemoryKind::Device).unwrap();
    let [first, second] = [1, 10].map(|step| add_block(step, &*memory));
    let commands = [
        Command::Fill {
            to: at(&*memory, 0),
            size: 4,
            pattern: &[1, 2],
        },
        Command::Launch(add(&*kernel, &first)),
        Command::Copy {
            to: at(&*memory, 4),
            from: at(&*memory, 0),
            size: 3,
        },
    ];
    // SAFETY: all commands stay inside the 8 bytes.
    unsafe {
        let mut recording = device.record(&commands).unwrap().expect("a graph");
        queue.replay(&mut *recording).unwrap();
        assert_eq!(read(&mut *queue, &*memory), [7, 2, 1, 2, 7, 2, 1, 0]);
        assert!(
            recording
                .update(1, &Command::Launch(add(&*kernel, &second)))
                .unwrap()
        );
        queue.replay(&mut *recording).unwrap();
        assert_eq!(read(&mut *queue, &*memory), [61, 2, 1, 2, 61, 2, 1, 0]);
    }
}

fn events_are_reused_and_may_outlive_their_queue(stub: Stub) {
    let mut queue = stub.open(1).queue().unwrap();
    for _ in 0..100 {
        let event = queue.event(false).unwrap();
        queue.wait_for(&*event).unwrap();
        assert!(!event.is_done().unwrap());
    }
    queue.flush().unwrap();
    let [start, end] = [(); 2].map(|()| queue.event(true).unwrap());
    drop(queue);
    assert_eq!(
        end.elapsed_since(&*start).unwrap(),
        Duration::from_millis(2)
    );
    assert_eq!(stub.count("stub_events"), 3);
    drop((start, end));
    assert_eq!(stub.count("stub_events"), 0);
}

fn errors_have_a_kind_and_the_drivers_code(stub: Stub) {
    let device = stub.open(0);
    let error = device.allocate(1 << 40, MemoryKind::Device).err().unwrap();
    assert_eq!(
        (error.kind(), error.vendor_code()),
        (ErrorKind::OutOfMemory, Some(2))
    );
    // SAFETY: the stand-in has no init kernels.
    let error = unsafe { device.load(Image::Native(b".nonsense")) }
        .err()
        .unwrap();
    assert_eq!(
        (error.kind(), error.log()),
        (ErrorKind::InvalidBinary, Some("ptxas: line 1"))
    );

    let event = device.queue().unwrap().event(false).unwrap();
    stub.set("stub_fault", 700);
    let error = event.wait().unwrap_err();
    assert_eq!(
        (error.kind(), error.vendor_code()),
        (ErrorKind::DeviceLost, Some(700))
    );
    assert!(
        error.to_string().contains("CUDA_ERROR_ILLEGAL_ADDRESS"),
        "{error}"
    );
}

fn main() -> ExitCode {
    let needs = [Need::tool("cc"), Need::file("nvidia-cuda-runtime/cuda.h")];
    macro_rules! cases {
        ($($name:path),*) => { vec![$(case(stringify!($name), &needs, || $name(Stub::build()))),*] };
    }
    run(cases![
        listing_devices_makes_no_context,
        the_threads_context_is_restored,
        the_stack_is_raised_and_never_lowered,
        kernels_are_described_and_launched,
        a_slice_is_waited_for_only_if_the_device_can_reach_it,
        fills_and_rows,
        a_graph_is_replayed_and_updated,
        events_are_reused_and_may_outlive_their_queue,
        errors_have_a_kind_and_the_drivers_code,
        overlap::a_graph_has_its_edges_and_no_others,
        overlap::captured_work_is_a_child_or_else_a_graph_of_its_own,
        overlap::a_spoiled_capture_leaves_the_device_usable,
        overlap::peers_are_enabled_both_ways,
        overlap::devices_share_a_registration,
        overlap::a_notice_comes_when_the_event_is_done
    ])
}
