//! One access by a wave, and what can be told about whether it is atomic.

use std::rc::Rc;

use anyroc_emulator::Scope;
use rustc_hash::FxHashMap;

use super::order::{Model, Release, Stamp, View};
use crate::lookahead::Code;
use crate::marks::Marks;
use crate::scene::count_bytes;

/// What the source of a checked build says that an access is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Declared {
    Plain,
    Volatile,
    Atomic,
}

impl Declared {
    pub fn by(marks: Marks) -> Option<Self> {
        marks.is_checked_build.then_some(match marks {
            Marks {
                is_atomic: true, ..
            } => Self::Atomic,
            Marks {
                is_volatile: true, ..
            } => Self::Volatile,
            _ => Self::Plain,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Load,
    Store,
    /// An atomic read-modify-write.
    Update,
}

impl Kind {
    pub fn conflicts_with(self, other: Self) -> bool {
        self != other || self == Self::Store
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "read",
            Self::Store => "write",
            Self::Update => "atomic update",
        }
    }
}

#[derive(Clone)]
pub struct Event {
    pub pc: u64,
    pub stamp: Stamp,
    /// With `view`, what a store passes on. Any store may turn out to set a flag.
    pub complete: u32,
    pub view: Option<Rc<View>>,
    pub kind: Kind,
    pub scope: Scope,
    /// What the source says, in a checked build.
    pub declared: Option<Declared>,
    /// The source makes it atomic only within its group.
    pub is_narrow: bool,
    /// Bytes for each lane.
    pub size: u8,
    /// An update of the sort that takes a lock or reads a flag, and does not count.
    pub is_probe: bool,
    pub is_compare_swap: bool,
    /// A store of the value that another wave had stored there already.
    pub is_repeat: bool,
}

impl Event {
    pub const NONE: Self = Self {
        pc: 0,
        stamp: Stamp {
            group: 0,
            wave: 0,
            time: 0,
        },
        complete: 0,
        view: None,
        kind: Kind::Load,
        scope: Scope::Wave,
        declared: None,
        is_narrow: false,
        size: 0,
        is_probe: false,
        is_compare_swap: false,
        is_repeat: false,
    };

    pub fn action(&self) -> String {
        format!("{} of {}", self.kind.name(), count_bytes(self.size.into()))
    }

    /// Whether the scope of either leaves out the other's group.
    pub fn is_out_of_scope(&self, other: &Self) -> bool {
        (self.is_narrow || other.is_narrow) && self.stamp.group != other.stamp.group
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.kind.conflicts_with(other.kind)
            || self.kind == Kind::Update && self.is_out_of_scope(other)
    }

    pub fn is_declared_atomic(&self) -> bool {
        self.declared == Some(Declared::Atomic)
    }

    pub fn release(&self) -> Option<Release> {
        Some(Release {
            stamp: self.stamp,
            complete: self.complete,
            view: self.view.clone()?,
            is_declared: self.is_declared_atomic(),
        })
    }

    /// Whether it can be nothing but atomic, for waves of other groups too if `is_far`.
    pub fn is_surely_atomic(&self, is_far: bool, model: Model) -> bool {
        let needed = if is_far { Scope::Device } else { Scope::Group };
        match (self.kind, self.declared) {
            _ if is_far && self.is_narrow => false,
            (Kind::Update, _) => true,
            (Kind::Load, Some(Declared::Atomic)) => !is_far || self.scope >= needed,
            (Kind::Store, Some(Declared::Atomic)) => {
                !is_far || !model.stores_show_scope || self.scope >= needed
            }
            (Kind::Load, None) => self.scope >= needed,
            (Kind::Store, None) => model.stores_show_scope && self.scope >= needed,
            (_, Some(_)) => false,
        }
    }
}

/// Judges events with the help of the code around them.
#[derive(Default)]
pub struct Polls(FxHashMap<u64, bool>);

impl Polls {
    pub fn is_poll(&mut self, load: &Event, code: Code<'_>) -> bool {
        *(self.0.entry(load.pc)).or_insert_with(|| code.is_poll(load.pc))
    }

    /// Whether an atomic access, or a volatile one that serves as a flag, would look like this.
    pub fn may_be_atomic(
        &mut self,
        event: &Event,
        is_far: bool,
        model: Model,
        code: Code<'_>,
    ) -> bool {
        match (event.kind, event.declared) {
            _ if event.is_surely_atomic(is_far, model) => true,
            (_, Some(Declared::Plain | Declared::Atomic)) => false,
            (Kind::Load, _) if is_far => event.scope >= Scope::Device,
            (Kind::Load, _) => self.is_poll(event, code),
            _ => !is_far || !model.stores_show_scope || event.scope >= Scope::Device,
        }
    }
}
