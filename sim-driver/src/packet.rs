//! AQL packets, and the rules of the HSA specification that they must keep.

use anyroc_emulator::{MAX_GROUP_SEGMENT, MAX_GROUP_SIZE, MAX_PRIVATE_SEGMENT};

use crate::fields::{Fields, bits};

pub const PACKET_SIZE: usize = 64;
pub const TYPE_INVALID: u8 = 1;

const TYPE_VENDOR: u8 = 0;
const TYPE_DISPATCH: u8 = 2;
const TYPE_BARRIER_AND: u8 = 3;
const TYPE_BARRIER_OR: u8 = 5;
const VENDOR_PM4: u8 = 1;
const VENDOR_BARRIER_VALUE: u8 = 2;
const SCOPE_SYSTEM: u32 = 2;

pub struct Packet {
    pub bytes: [u8; PACKET_SIZE],
    pub barrier: bool,
    pub acquire: u32,
    pub release: u32,
    pub body: Body,
    pub completion: u64,
}

pub enum Body {
    Dispatch(Launch),
    /// Waits until the signals that are not null are zero: every one if `all` is set, or else any
    /// one.
    Barrier {
        signals: [u64; 5],
        all: bool,
    },
    /// Waits until the signal's masked value compares to `value` in one of these ways.
    BarrierValue {
        signal: u64,
        mask: i64,
        value: i64,
        condition: fn(&i64, &i64) -> bool,
    },
    /// Native commands, with which ROCm flushes the instruction cache after it loads code.
    Pm4 {
        address: u64,
        dwords: u32,
    },
}

pub struct Launch {
    pub dimensions: usize,
    pub group: [u16; 3],
    pub grid: [u32; 3],
    pub private_segment: u32,
    pub group_segment: u32,
    pub descriptor: u64,
    pub kernarg: u64,
}

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

impl Packet {
    pub fn decode(bytes: [u8; PACKET_SIZE]) -> Result<Self, String> {
        let header = u32::from(bytes.u16_at(0));
        let (acquire, release) = (bits(header, 9, 2), bits(header, 11, 2));
        require!(
            header >> 13 == 0,
            "reserved bits are set in the header {header:#06x}"
        );
        require!(
            acquire.max(release) <= SCOPE_SYSTEM,
            "the header {header:#06x} has an unknown fence scope"
        );
        let body = match (bytes[0], bytes[2]) {
            (TYPE_DISPATCH, _) => Body::Dispatch(Launch::decode(&bytes)?),
            (kind @ (TYPE_BARRIER_AND | TYPE_BARRIER_OR), _) => {
                require!(
                    bytes[2..8] == [0; 6] && bytes.u64_at(48) == 0,
                    "a barrier's reserved fields are not zero"
                );
                let signals = std::array::from_fn(|index| bytes.u64_at(8 + 8 * index));
                Body::Barrier {
                    signals,
                    all: kind == TYPE_BARRIER_AND,
                }
            }
            (TYPE_VENDOR, VENDOR_PM4) => Body::Pm4 {
                address: u64::from(bytes.u32_at(8)) | u64::from(bytes.u16_at(12)) << 32,
                dwords: bits(bytes.u32_at(16), 0, 20),
            },
            (TYPE_VENDOR, VENDOR_BARRIER_VALUE) => {
                let conditions = [i64::eq, i64::ne, i64::lt, i64::ge];
                Body::BarrierValue {
                    signal: bytes.u64_at(8),
                    value: bytes.u64_at(16) as i64,
                    mask: bytes.u64_at(24) as i64,
                    condition: *conditions
                        .get(bytes.u32_at(32) as usize)
                        .ok_or("unknown barrier condition")?,
                }
            }
            (TYPE_VENDOR, format) => return Err(format!("unknown vendor packet format {format}")),
            (kind, _) => return Err(format!("a GPU takes no packet of type {kind}")),
        };
        Ok(Self {
            bytes,
            barrier: bits(header, 8, 1) != 0,
            acquire,
            release,
            body,
            completion: bytes.u64_at(56),
        })
    }
}

impl Launch {
    fn decode(bytes: &[u8]) -> Result<Self, String> {
        let launch = Self {
            dimensions: bytes.u16_at(2).into(),
            group: std::array::from_fn(|axis| bytes.u16_at(4 + 2 * axis)),
            grid: std::array::from_fn(|axis| bytes.u32_at(12 + 4 * axis)),
            private_segment: bytes.u32_at(24),
            group_segment: bytes.u32_at(28),
            descriptor: bytes.u64_at(32),
            kernarg: bytes.u64_at(40),
        };
        let Self {
            dimensions,
            group,
            grid,
            private_segment,
            group_segment,
            descriptor,
            kernarg,
        } = launch;
        let items: u64 = group.into_iter().map(u64::from).product();
        require!(
            (1..=3).contains(&dimensions),
            "the setup field is {dimensions:#x}, not 1, 2 or 3 dimensions"
        );
        require!(
            bytes.u16_at(10) == 0,
            "the reserved field after the group size is not zero"
        );
        require!(
            (1..=MAX_GROUP_SIZE.into()).contains(&items),
            "the group {group:?} must have 1 to {MAX_GROUP_SIZE} work-items"
        );
        require!(!grid.contains(&0), "the grid {grid:?} is empty");
        require!(
            (dimensions..3).all(|axis| group[axis] == 1 && grid[axis] == 1),
            "with {dimensions} dimensions the other sizes must be 1, but the grid is {grid:?} and the group {group:?}"
        );
        require!(
            group_segment <= MAX_GROUP_SEGMENT,
            "{group_segment} bytes of LDS are more than {MAX_GROUP_SEGMENT}"
        );
        require!(
            private_segment < MAX_PRIVATE_SEGMENT,
            "{private_segment} bytes of scratch are more than a work-item can have"
        );
        require!(
            descriptor.is_multiple_of(64),
            "the kernel object {descriptor:#x} is not aligned to 64 bytes"
        );
        require!(
            kernarg.is_multiple_of(16),
            "the kernel arguments at {kernarg:#x} are not aligned to 16 bytes"
        );
        Ok(launch)
    }
}
