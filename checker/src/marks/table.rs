//! The marks of one code object. `docs/internals/checked-builds.md` has their format.

use std::sync::Arc;

use anyroc_emulator::{PRIVATE_APERTURE, SHARED_APERTURE, Scope, WaveView};
use rustc_hash::FxHashMap;

pub const SECTION: &str = ".anyroc.marks";

/// By their addresses in the code object.
pub type MarkTable = FxHashMap<u64, Arc<Mark>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The next access is a `read`, a `write` or an atomic `update` in the source.
    Access(&'static str),
    /// A pointer is stored, passed or returned.
    Pointer,
    /// A private variable begins its life.
    New,
    Barrier,
    /// The lanes of a wave meet, as in a shuffle or a fence.
    Meeting,
    /// A fence or an atomic releases earlier accesses. The lanes meet there too.
    Release(Scope),
    /// Whether the next barrier orders group memory, and whether it orders global memory.
    BarrierFlags([bool; 2]),
}

/// A value in one VGPR or in two.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub first: u8,
    pub is_wide: bool,
    /// Where its memory lies among flat addresses, if it is an address of 32 bits.
    pub aperture: Option<u64>,
}

#[derive(Debug)]
pub struct Mark {
    pub kind: Kind,
    pub at: Option<Operand>,
    /// The pointer that `at` was computed from.
    pub from: Option<Operand>,
    pub size: u64,
    /// The size, where it is not constant.
    pub size_in: Option<Operand>,
    pub align: u64,
    pub is_atomic: bool,
    /// It is atomic only within its group.
    pub is_narrow: bool,
    pub is_volatile: bool,
    /// The value that is written has no padding.
    pub is_filled: bool,
    /// Set if `from` is the address of a variable.
    pub name: Option<String>,
    /// That variable's size.
    pub bytes: Option<u64>,
    /// The length of each of its dimensions.
    pub shape: Vec<u64>,
    /// It is an array inside a struct. Another mark follows, for the whole struct.
    pub is_member: bool,
    /// It is group memory whose size the launch gives.
    pub is_dynamic: bool,
    /// The barrier follows OpenCL's rules, whichever compiler took the source.
    pub is_opencl: bool,
}

pub fn read(mut section: &[u8]) -> MarkTable {
    let mut table = MarkTable::default();
    while let Some((address, rest)) = section.split_first_chunk() {
        let mut parts = rest.splitn(2, |&byte| byte == 0);
        let text = String::from_utf8_lossy(parts.next().unwrap_or_default());
        table.extend(Mark::read(&text).map(|mark| (u64::from_le_bytes(*address), mark.into())));
        section = parts.next().unwrap_or_default();
    }
    table
}

impl Mark {
    fn read(text: &str) -> Option<Self> {
        let kind = match text.split(' ').next()? {
            "read" => Kind::Access("read"),
            "write" => Kind::Access("write"),
            "update" => Kind::Access("atomic update"),
            "pointer" => Kind::Pointer,
            "new" => Kind::New,
            "barrier" => Kind::Barrier,
            "meeting" => Kind::Meeting,
            "flags" => Kind::BarrierFlags(["local", "global"].map(|flag| text.contains(flag))),
            "release" if text.ends_with("device") => Kind::Release(Scope::Device),
            "release" => Kind::Release(Scope::Group),
            _ => return None,
        };
        let has = |flag| text.split(' ').any(|word| word == flag);
        let fact = |name| (text.split(' ')).find_map(|w| w.strip_prefix(name)?.strip_prefix('='));
        let number = |text: &str| text.parse::<u64>().ok().filter(|&number| number < 1 << 48);
        let lengths = fact("shape").unwrap_or_default().split(',');
        Some(Self {
            kind,
            at: fact("at").and_then(Operand::read_pointer),
            from: fact("from").and_then(Operand::read_pointer),
            size: fact("size").and_then(number).unwrap_or(0),
            size_in: fact("size").and_then(Operand::read),
            align: (fact("align").and_then(number)).map_or(1, u64::next_power_of_two),
            is_atomic: has("atomic"),
            is_narrow: has("narrow"),
            is_volatile: has("volatile"),
            is_filled: has("filled"),
            name: fact("name").map(String::from),
            bytes: fact("bytes").and_then(number),
            shape: lengths.filter_map(number).filter(|&n| n > 0).collect(),
            is_member: has("member"),
            is_dynamic: has("dynamic"),
            is_opencl: has("opencl"),
        })
    }

    /// Whether `from` is the address of a variable, of whatever size.
    pub fn names_variable(&self) -> bool {
        self.name.is_some() || self.is_member
    }
}

impl Operand {
    /// `v3`, or `v[2:3]`.
    fn read(text: &str) -> Option<Self> {
        let number = text.strip_prefix('v')?;
        let pair = (number.strip_prefix('[')).and_then(|rest| rest.split_once(':'));
        let first: u8 = pair.map_or(number, |(first, _)| first).parse().ok()?;
        first.checked_add(pair.is_some().into())?;
        Some(Self {
            first,
            is_wide: pair.is_some(),
            aperture: None,
        })
    }

    /// LLVM's number for the address space, a colon and the register.
    fn read_pointer(text: &str) -> Option<Self> {
        let (space, register) = text.split_once(':')?;
        let aperture = match space {
            "3" => Some(SHARED_APERTURE),
            "5" => Some(PRIVATE_APERTURE),
            _ => None,
        };
        Self::read(register).map(|operand| Self {
            aperture,
            ..operand
        })
    }

    pub fn value(self, wave: WaveView<'_>, lane: usize) -> u64 {
        let low = u64::from(wave.vector(self.first)[lane]);
        match self.is_wide {
            true => low | u64::from(wave.vector(self.first + 1)[lane]) << 32,
            false => low,
        }
    }

    /// As a flat address. One that has wrapped around below 0 in its segment lies below the aperture.
    pub fn address(self, wave: WaveView<'_>, lane: usize) -> u64 {
        let value = self.value(wave, lane);
        match self.aperture.unwrap_or(value >> 32 << 32) {
            aperture @ (SHARED_APERTURE | PRIVATE_APERTURE) => {
                aperture.wrapping_add(value as i32 as u64)
            }
            _ => value,
        }
    }
}
