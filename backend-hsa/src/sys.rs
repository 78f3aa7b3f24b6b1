//! The part of `hsa.h` and `hsa_ext_amd.h` that is used. Handles are structs of one `u64`, which the
//! C ABI passes as that integer.

use std::ffi::{c_char, c_void};
use std::marker::PhantomData;

use anyroc_support::library::LibrarySpec;

pub const LIBRARY: LibrarySpec = LibrarySpec {
    title: "ROCr (the HSA runtime)",
    linux_names: &["libhsa-runtime64.so.1", "libhsa-runtime64.so"],
    windows_names: &["hsa-runtime64.dll"],
    in_rocm: true,
    cure: "Install ROCm's hsa-rocr (on Debian and Ubuntu, libhsa-runtime64-1), or set ROCM_PATH.",
};

pub type Status = u32;
pub type Agent = u64;
pub type Pool = u64;
pub type Signal = u64;
pub type Visitor = unsafe extern "C" fn(handle: u64, data: *mut c_void) -> Status;
pub type QueueCallback = extern "C" fn(status: Status, queue: *mut Queue, data: *mut c_void);
pub type EventCallback =
    unsafe extern "C" fn(event: *const SystemEvent, data: *mut c_void) -> Status;

pub const SUCCESS: Status = 0;
pub const ERROR_MEMORY_FAULT: Status = 43;
pub const ERROR: Status = 0x1000;
pub const ERROR_INVALID_ALLOCATION: Status = 0x1003;
pub const ERROR_OUT_OF_RESOURCES: Status = 0x1008;
pub const ERROR_INCOMPATIBLE_ARGUMENTS: Status = 0x100d;
pub const ERROR_INVALID_ISA: Status = 0x100f;
pub const ERROR_INVALID_CODE_OBJECT: Status = 0x1010;
pub const ERROR_VARIABLE_UNDEFINED: Status = 0x1015;
pub const ERROR_EXCEPTION: Status = 0x1016;
pub const ERROR_INVALID_ISA_NAME: Status = 0x1017;

/// Something that a `get_info` function tells, and the type that it writes.
pub struct Attribute<T>(pub u32, PhantomData<T>);

macro_rules! attributes {
    ($($name:ident: $type:ty = $value:literal;)*) => {
        $(pub const $name: Attribute<$type> = Attribute($value, PhantomData);)*
    };
}

attributes! {
    SYSTEM_VERSION_MAJOR: u16 = 0;
    SYSTEM_VERSION_MINOR: u16 = 1;
    SYSTEM_TIMESTAMP_FREQUENCY: u64 = 3;
    SYSTEM_EXTENSION_MAJOR: u16 = 0x207;
    SYSTEM_EXTENSION_MINOR: u16 = 0x208;

    AGENT_NAME: [u8; 64] = 0;
    AGENT_PROFILE: u32 = 4;
    AGENT_WAVE_SIZE: u32 = 6;
    AGENT_GROUP_MAX_DIMS: [u16; 3] = 7;
    AGENT_GROUP_MAX_SIZE: u32 = 8;
    AGENT_QUEUE_MIN_SIZE: u32 = 13;
    AGENT_QUEUE_MAX_SIZE: u32 = 14;
    AGENT_DEVICE_TYPE: u32 = 17;
    AGENT_CACHE_LINE: u32 = 0xa001;
    AGENT_COMPUTE_UNITS: u32 = 0xa002;
    AGENT_PCI_LOCATION: u32 = 0xa006;
    AGENT_PRODUCT_NAME: [u8; 64] = 0xa009;
    AGENT_WAVES_PER_UNIT: u32 = 0xa00a;
    AGENT_SIMDS_PER_UNIT: u32 = 0xa00b;
    AGENT_PCI_DOMAIN: u32 = 0xa00f;
    AGENT_UUID: [u8; 21] = 0xa011;
    AGENT_FREE_MEMORY: u64 = 0xa015;
    AGENT_NEAREST_CPU: Agent = 0xa113;
    AGENT_MEMORY_PROPERTIES: [u8; 8] = 0xa114;

    ISA_NAME_LENGTH: u32 = 0;
    ISA_NAME: [u8; 256] = 1;

    POOL_SEGMENT: u32 = 0;
    POOL_FLAGS: u32 = 1;
    POOL_SIZE: usize = 2;
    POOL_MAX_ALLOCATION: usize = 16;

    SYMBOL_KIND: u32 = 0;
    SYMBOL_VARIABLE_SIZE: u32 = 9;
    SYMBOL_VARIABLE_ADDRESS: u64 = 21;
    SYMBOL_KERNEL_OBJECT: u64 = 22;
}

pub const DEVICE_TYPE_CPU: u32 = 0;
pub const DEVICE_TYPE_GPU: u32 = 1;
pub const SEGMENT_GLOBAL: u32 = 0;
pub const SEGMENT_GROUP: u32 = 3;
pub const POOL_KERNARG: u32 = 1;
pub const POOL_FINE_GRAINED: u32 = 2;
pub const POOL_COARSE_GRAINED: u32 = 4;
pub const ALLOCATE_EXECUTABLE: u32 = 1 << 2;
/// A mask for the first byte of the memory properties. The header's constant, 1, numbers the bit.
pub const MEMORY_PROPERTY_IS_APU: u8 = 1 << 1;
pub const POOL_ACCESS: u32 = 0;
pub const ACCESS_NEVER_ALLOWED: u32 = 0;
pub const LINK_HOPS: u32 = 1;
pub const LINK_INFO: u32 = 2;
pub const SYMBOL_KIND_VARIABLE: u32 = 0;
pub const QUEUE_TYPE_MULTI: u32 = 0;
pub const ROUNDING_DEFAULT: u32 = 0;
pub const CONDITION_NOT_EQUAL: u32 = 1;
pub const WAIT_BLOCKED: u32 = 0;
pub const HOST_TO_DEVICE: u32 = 1;
pub const DEVICE_TO_HOST: u32 = 2;
pub const DEVICE_TO_DEVICE: u32 = 3;
pub const EVENT_MEMORY_FAULT: u32 = 0;
pub const EVENT_HARDWARE_EXCEPTION: u32 = 1;

/// `hsa_queue_t`, and the start of the `amd_queue_t` that holds it.
#[repr(C)]
pub struct Queue {
    _kind_and_features: [u32; 2],
    pub ring: *mut c_void,
    pub doorbell: Signal,
    pub size: u32,
    _up_to_the_apertures: [u32; 9],
    pub group_aperture_high: u32,
    pub private_aperture_high: u32,
}

/// `hsa_amd_event_t`. Only a memory fault has `address` and `reasons`.
#[repr(C)]
pub struct SystemEvent {
    pub kind: u32,
    pub agent: Agent,
    pub address: u64,
    pub reasons: u32,
}

/// `hsa_amd_memory_pool_link_info_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Link {
    _latency_and_bandwidth: [u32; 4],
    _atomics_32: u8,
    pub atomics_64: u8,
    _coherent: u8,
    _kind_and_distance: [u32; 2],
}

/// `hsa_pitched_ptr_t`.
#[repr(C)]
pub struct PitchedPointer {
    pub base: u64,
    pub pitch: usize,
    pub slice: usize,
}

const _: () =
    assert!(size_of::<Link>() == 28 && std::mem::offset_of!(Queue, group_aperture_high) == 64);

anyroc_support::function_table! {
    /// ROCr's functions. A pointer into device memory is a `u64` here.
    pub struct Api {
        required {
            fn hsa_init() -> Status;
            fn hsa_status_string(status: Status, text: *mut *const c_char) -> Status;
            fn hsa_system_get_info(attribute: u32, value: *mut c_void) -> Status;
            fn hsa_amd_register_system_event_handler(callback: EventCallback, data: *mut c_void) -> Status;

            fn hsa_iterate_agents(visit: Visitor, data: *mut c_void) -> Status;
            fn hsa_agent_get_info(agent: Agent, attribute: u32, value: *mut c_void) -> Status;
            fn hsa_agent_iterate_isas(agent: Agent, visit: Visitor, data: *mut c_void) -> Status;
            fn hsa_isa_get_info_alt(isa: u64, attribute: u32, value: *mut c_void) -> Status;

            fn hsa_amd_agent_iterate_memory_pools(agent: Agent, visit: Visitor, data: *mut c_void) -> Status;
            fn hsa_amd_memory_pool_get_info(pool: Pool, attribute: u32, value: *mut c_void) -> Status;
            fn hsa_amd_agent_memory_pool_get_info(agent: Agent, pool: Pool, attribute: u32, value: *mut c_void) -> Status;
            fn hsa_amd_memory_pool_allocate(pool: Pool, size: usize, flags: u32, address: *mut u64) -> Status;
            fn hsa_amd_memory_pool_free(address: u64) -> Status;
            fn hsa_amd_agents_allow_access(count: u32, agents: *const Agent, flags: *const u32, address: u64) -> Status;
            fn hsa_amd_memory_lock_to_pool(
                host: *mut u8, size: usize, agents: *const Agent, count: i32, pool: Pool, flags: u32, address: *mut u64,
            ) -> Status;
            fn hsa_amd_memory_unlock(host: *mut u8) -> Status;
            fn hsa_amd_memory_async_copy(
                to: u64, to_agent: Agent, from: u64, from_agent: Agent, size: usize,
                dependency_count: u32, dependencies: *const Signal, completion: Signal,
            ) -> Status;
            fn hsa_amd_memory_async_copy_rect(
                to: *const PitchedPointer, to_offset: *const [u32; 3],
                from: *const PitchedPointer, from_offset: *const [u32; 3],
                range: *const [u32; 3], agent: Agent, direction: u32,
                dependency_count: u32, dependencies: *const Signal, completion: Signal,
            ) -> Status;

            fn hsa_signal_create(value: i64, consumer_count: u32, consumers: *const Agent, signal: *mut Signal) -> Status;
            fn hsa_signal_destroy(signal: Signal) -> Status;
            fn hsa_signal_load_scacquire(signal: Signal) -> i64;
            fn hsa_signal_store_screlease(signal: Signal, value: i64);
            fn hsa_signal_silent_store_relaxed(signal: Signal, value: i64);
            fn hsa_signal_add_screlease(signal: Signal, value: i64);
            fn hsa_signal_wait_scacquire(signal: Signal, condition: u32, value: i64, ticks: u64, how: u32) -> i64;

            fn hsa_queue_create(
                agent: Agent, size: u32, kind: u32, callback: QueueCallback, data: *mut c_void,
                private_bytes: u32, group_bytes: u32, queue: *mut *mut Queue,
            ) -> Status;
            fn hsa_queue_destroy(queue: *mut Queue) -> Status;
            fn hsa_queue_inactivate(queue: *mut Queue) -> Status;
            fn hsa_queue_load_read_index_scacquire(queue: *const Queue) -> u64;
            fn hsa_queue_load_write_index_scacquire(queue: *const Queue) -> u64;
            fn hsa_queue_store_write_index_relaxed(queue: *const Queue, index: u64);
            fn hsa_amd_profiling_set_profiler_enabled(queue: *mut Queue, enable: i32) -> Status;
            fn hsa_amd_profiling_get_dispatch_time(agent: Agent, signal: Signal, start_and_end: *mut [u64; 2]) -> Status;

            fn hsa_code_object_reader_create_from_memory(bytes: *const u8, size: usize, reader: *mut u64) -> Status;
            fn hsa_code_object_reader_destroy(reader: u64) -> Status;
            fn hsa_executable_create_alt(profile: u32, rounding: u32, options: *const c_char, executable: *mut u64) -> Status;
            fn hsa_executable_load_agent_code_object(
                executable: u64, agent: Agent, reader: u64, options: *const c_char, loaded: *mut u64,
            ) -> Status;
            fn hsa_executable_freeze(executable: u64, options: *const c_char) -> Status;
            fn hsa_executable_destroy(executable: u64) -> Status;
            fn hsa_executable_get_symbol_by_name(executable: u64, name: *const c_char, agent: *const Agent, symbol: *mut u64) -> Status;
            fn hsa_executable_symbol_get_info(symbol: u64, attribute: u32, value: *mut c_void) -> Status;
        }
        optional {
            fn hsa_amd_memory_async_copy_on_engine();
            fn hsa_amd_queue_get_info();
        }
    }
}
