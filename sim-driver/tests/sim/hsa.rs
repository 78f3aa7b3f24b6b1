//! Just enough of ROCr to write packets by hand, wrong ones included.

use std::cell::Cell;
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI32, AtomicU16, AtomicU64, Ordering::SeqCst};
use std::time::Duration;
use std::{env, ptr, thread};

use anyroc_test_support::output_within;
use bytemuck::{Pod, Zeroable};
use libloading::Library;

pub const RING_PACKETS: u64 = 64;
/// A dispatch with the barrier bit, and fences of system scope.
pub const DISPATCH: u16 = 0x1502;
pub const BARRIER_AND: u16 = 0x1503;
pub const BARRIER_OR: u16 = 0x1505;

/// The status that the last queue error brought, and the address of the last page fault.
pub static QUEUE_ERROR: AtomicU64 = AtomicU64::new(0);
pub static FAULT_ADDRESS: AtomicU64 = AtomicU64::new(0);

/// Calls a function whose arguments are all integers or pointers.
pub fn call(library: &Library, name: &str, arguments: &[u64]) -> u64 {
    type Function = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u64;
    let a: [u64; 10] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: on x86-64 each such argument takes one 8-byte slot, and spare ones are ignored. The
    // callers pass what the library's header asks for.
    unsafe {
        let function = library.get::<Function>(name).unwrap();
        function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9])
    }
}

/// For an argument through which a function returns a value.
pub fn out<T>(place: &mut T) -> u64 {
    ptr::from_mut(place) as u64
}

/// Calls `hsa_NAME`, and returns its status.
pub fn try_hsa(name: &str, arguments: &[u64]) -> u32 {
    // SAFETY: loading ROCr runs nothing but its own constructors.
    static ROCR: LazyLock<Library> =
        LazyLock::new(|| unsafe { Library::new("libhsa-runtime64.so.1") }.unwrap());
    call(&ROCR, &format!("hsa_{name}"), arguments) as u32
}

#[track_caller]
pub fn hsa(name: &str, arguments: &[u64]) {
    assert_eq!(try_hsa(name, arguments), 0, "hsa_{name}");
}

/// Calls a function that returns a value through its last argument.
#[track_caller]
pub fn get(name: &str, arguments: &[u64]) -> u64 {
    let mut value = 0;
    hsa(name, &[arguments, &[out(&mut value)]].concat());
    value
}

fn list(name: &str, arguments: &[u64]) -> Vec<u64> {
    extern "C" fn push(handle: u64, handles: &mut Vec<u64>) -> u32 {
        handles.push(handle);
        0
    }
    let mut handles = Vec::new();
    hsa(
        name,
        &[arguments, &[push as *const () as u64, out(&mut handles)]].concat(),
    );
    handles
}

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Packet {
    pub header: u16,
    pub dimensions: u16,
    pub group: [u16; 3],
    pub reserved: u16,
    pub grid: [u32; 3],
    pub private_segment: u32,
    pub group_segment: u32,
    pub kernel: u64,
    pub kernarg: u64,
    pub unused: u64,
    pub completion: u64,
}

impl Packet {
    pub fn barrier(header: u16, signals: [u64; 2]) -> Self {
        bytemuck::cast([header.into(), signals[0], signals[1], 0, 0, 0, 0, 0])
    }
}

/// One GPU with a queue, and `kernels.cl` loaded.
pub struct Gpu {
    pub agent: u64,
    pub host: u64,
    pub queue: u64,
    pub device_pool: u64,
    host_pool: u64,
    executable: u64,
    next: Cell<u64>,
}

impl Gpu {
    pub fn open(index: usize) -> Self {
        extern "C" fn on_queue_error(status: u32) {
            QUEUE_ERROR.store(status.into(), SeqCst);
        }
        extern "C" fn on_page_fault(event: &[u64; 3]) -> u32 {
            FAULT_ADDRESS.store(event[2], SeqCst);
            0
        }
        hsa("init", &[]);
        hsa(
            "amd_register_system_event_handler",
            &[on_page_fault as *const () as u64, 0],
        );
        let agents = list("iterate_agents", &[]);
        let (host, agent) = (agents[0], agents[1 + index]);
        let first_pool = |agent| list("amd_agent_iterate_memory_pools", &[agent])[0];
        let (any_size, callback) = (u32::MAX.into(), on_queue_error as *const () as u64);
        Self {
            agent,
            host,
            queue: get(
                "queue_create",
                &[agent, RING_PACKETS, 0, callback, 0, any_size, any_size],
            ),
            device_pool: first_pool(agent),
            host_pool: first_pool(host),
            executable: load_kernels(agent),
            next: Cell::new(0),
        }
    }

    /// A zeroed page of host memory that this GPU can reach.
    pub fn page(&self) -> Page {
        let address = get("amd_memory_pool_allocate", &[self.host_pool, 4096, 0]);
        hsa(
            "amd_agents_allow_access",
            &[1, out(&mut { self.agent }), 0, address],
        );
        Page(address)
    }

    /// A right packet for one work-item of a kernel that takes a pointer and perhaps an `int`.
    pub fn packet(&self, kernel: &str, pointer: u64, number: i32) -> Packet {
        let name = format!("{kernel}.kd\0");
        let symbol = get(
            "executable_get_symbol_by_name",
            &[
                self.executable,
                name.as_ptr() as u64,
                out(&mut { self.agent }),
            ],
        );
        let info = |attribute| get("executable_symbol_get_info", &[symbol, attribute]);
        let kernarg = self.page();
        for (index, value) in [pointer as i32, (pointer >> 32) as i32, number]
            .into_iter()
            .enumerate()
        {
            kernarg.set(index, value);
        }
        Packet {
            header: DISPATCH,
            dimensions: 1,
            group: [1; 3],
            grid: [1; 3],
            group_segment: info(13) as u32,
            private_segment: info(14) as u32,
            kernel: info(22),
            kernarg: kernarg.0,
            ..Packet::default()
        }
    }

    /// A word of the `hsa_queue_t`.
    fn queue_word(&self, index: usize) -> u64 {
        // SAFETY: the structure is five words long and does not change.
        unsafe { *(self.queue as *const u64).add(index) }
    }

    /// From the `amd_queue_t`: not zero while the queue has scratch memory.
    pub fn scratch_ring_size(&self) -> i32 {
        Page(self.queue).get(140 / 4)
    }

    pub fn write_slot(&self, index: u64, packet: Packet) {
        let slot = (self.queue_word(1) + index % RING_PACKETS * 64) as *mut u8;
        // SAFETY: the slot lies in the ring. The device waits for its header, which is written last.
        unsafe {
            ptr::copy(bytemuck::bytes_of(&packet)[2..].as_ptr(), slot.add(2), 62);
            AtomicU16::from_ptr(slot.cast()).store(packet.header, SeqCst);
        }
    }

    pub fn ring_doorbell(&self, index: u64) {
        try_hsa("signal_store_screlease", &[self.queue_word(2), index]);
    }

    /// Writes a packet without ringing. Returns its index and its completion signal.
    pub fn publish(&self, mut packet: Packet) -> (u64, Signal) {
        if packet.completion == 0 {
            packet.completion = Signal::new().0;
        }
        let index = self.next.replace(self.next.get() + 1);
        try_hsa("queue_add_write_index_screlease", &[self.queue, 1]);
        self.write_slot(index, packet);
        (index, Signal(packet.completion))
    }

    pub fn submit(&self, packet: Packet) -> Signal {
        let (index, signal) = self.publish(packet);
        self.ring_doorbell(index);
        signal
    }

    pub fn read_index(&self) -> u32 {
        try_hsa("queue_load_read_index_scacquire", &[self.queue])
    }

    /// Starts `hold` or its like. Returns once it runs, with its packet and its flags.
    pub fn start_holding(&self, kernel: &str) -> (Packet, Page, Signal) {
        let flags = self.page();
        let packet = self.packet(kernel, flags.0, 0);
        let done = self.submit(packet);
        wait_until(|| flags.get(0) == 1);
        (packet, flags, done)
    }

    /// Starts a copy on the SDMA engine.
    pub fn copy(&self, to: (u64, u64), from: (u64, u64), bytes: u64, after: &[Signal]) -> Signal {
        let done = Signal::new();
        let dependencies = if after.is_empty() {
            0
        } else {
            after.as_ptr() as u64
        };
        hsa(
            "amd_memory_async_copy",
            &[
                to.0,
                to.1,
                from.0,
                from.1,
                bytes,
                after.len() as u64,
                dependencies,
                done.0,
            ],
        );
        done
    }
}

fn load_kernels(agent: u64) -> u64 {
    let mut clang = Command::new("clang-19");
    clang.args([
        "-target",
        "amdgcn-amd-amdhsa",
        "-nogpulib",
        "-O2",
        "-mcode-object-version=4",
        "-o",
        "-",
    ]);
    clang.arg(format!("-mcpu={}", env::var("ANYROC_SIM_GPU").unwrap()));
    let output = output_within(
        crate::SECONDS,
        clang.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sim/kernels.cl")),
    );
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let object = output.stdout.leak();
    let reader = get(
        "code_object_reader_create_from_memory",
        &[object.as_ptr() as u64, object.len() as u64],
    );
    let executable = get("executable_create_alt", &[0, 0, 0]);
    hsa(
        "executable_load_agent_code_object",
        &[executable, agent, reader, 0, 0],
    );
    hsa("executable_freeze", &[executable, 0]);
    executable
}

/// 1024 integers in host memory.
#[derive(Clone, Copy)]
pub struct Page(pub u64);

impl Page {
    fn cell(&self, index: usize) -> &AtomicI32 {
        // SAFETY: pages are only used while they are allocated.
        unsafe { &(*(self.0 as *const [AtomicI32; 1024]))[index] }
    }

    pub fn get(self, index: usize) -> i32 {
        self.cell(index).load(SeqCst)
    }

    pub fn set(self, index: usize, value: i32) {
        self.cell(index).store(value, SeqCst);
    }
}

/// Starts at 1.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Signal(pub u64);

impl Signal {
    pub fn new() -> Self {
        Self(get("signal_create", &[1, 0, 0]))
    }

    pub fn is_done(self) -> bool {
        try_hsa("signal_load_scacquire", &[self.0]) == 0
    }

    pub fn set_done(self) {
        try_hsa("signal_store_screlease", &[self.0, 0]);
    }

    /// Sleeps in the driver until it is 0, so this hangs if the interrupt is lost.
    pub fn wait(self) {
        while try_hsa("signal_wait_scacquire", &[self.0, 0, 0, u64::MAX, 0]) != 0 {}
    }
}

pub fn wait_until(condition: impl Fn() -> bool) {
    while !condition() {
        thread::sleep(Duration::from_millis(1));
    }
}

/// Leaves the device the time to do what it should not.
pub fn linger() {
    thread::sleep(Duration::from_millis(100));
}
