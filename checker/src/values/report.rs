//! Turns the use of an undefined value into a finding.

use anyroc_core::{Finding, FindingKind};
use anyroc_emulator::Segment;
use anyroc_emulator::decoded::Wave;

use super::origin::{Cell, Kind, Loads, Origin};
use crate::findings::{DoubtId, Findings, Key};
use crate::observer::Now;
use crate::operands::Register;
use crate::scene::{Group, Scene, lanes_of};

#[derive(Clone, Copy)]
pub enum Usage {
    Branch,
    Address,
    Index,
    Store,
    Printed,
    AtomicOperand,
    /// The atomic operation is itself the load.
    AtomicTarget,
}

impl Usage {
    /// The start of the message, and the action of the site.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Branch => ("a branch depends on", "the value decides a branch"),
            Self::Address => ("an address depends on", "the value is used in an address"),
            Self::Index => ("an index depends on", "the value is used as an index"),
            Self::Store => (
                "a stored value comes from",
                "the value is stored to global memory",
            ),
            Self::Printed => ("a printed value comes from", "the value is printed"),
            Self::AtomicOperand => (
                "the operand of an atomic operation comes from",
                "the value is given to an atomic operation",
            ),
            Self::AtomicTarget => ("an atomic operation updates", "atomic operation"),
        }
    }
}

/// Some lanes use undefined bits. The first of them stands for all.
#[derive(Clone, Copy)]
pub struct Use {
    usage: Usage,
    lanes: u64,
    origin: Origin,
}

impl Use {
    /// `origin` gives that of a lane.
    pub fn of_lanes(
        usage: Usage,
        lanes: u64,
        origin: impl FnOnce(usize) -> Origin,
    ) -> Option<Self> {
        let origin = origin(lanes_of(lanes).next()?);
        Some(Self {
            usage,
            lanes,
            origin,
        })
    }

    /// The wave as a whole uses `cell`, if that is undefined.
    pub fn of_wave(usage: Usage, cell: Cell, wave: &Wave) -> Option<Self> {
        let lanes = if cell.undefined == 0 {
            0
        } else {
            wave.exec().max(1)
        };
        Self::of_lanes(usage, lanes, |_| cell.origin)
    }
}

pub struct Reporter<'a> {
    pub loads: &'a Loads,
    pub group: &'a Group,
    pub scene: &'a Scene<'a>,
    pub findings: &'a mut Findings,
}

/// Reports a use by the current instruction.
#[inline]
pub fn report(found: Option<Use>, loads: &Loads, now: &mut Now<'_>) {
    if let Some(found) = found {
        let (pc, wave) = (now.wave.pc(), now.wave.index());
        Reporter::new(loads, now).report(found, pc, wave);
    }
}

impl<'a> Reporter<'a> {
    pub fn new(loads: &'a Loads, now: &'a mut Now<'_>) -> Self {
        Self {
            loads,
            group: now.group,
            scene: now.scene,
            findings: now.findings,
        }
    }

    #[cold]
    pub fn report(&mut self, found: Use, pc: u64, wave: usize) {
        let (group, scene, Use { usage, origin, .. }) = (self.group, self.scene, found);
        let (lane, times) = (
            found.lanes.trailing_zeros() as usize,
            found.lanes.count_ones().into(),
        );
        let (start, action) = usage.words();
        let site = || scene.site_of(group, [wave, lane], pc, action);
        if origin.kind == Kind::Excess {
            return (self.findings).confirm(DoubtId(origin.index), times, || Some(site()));
        }
        let load = self.loads.get(origin);
        let pcs = [pc, load.map_or(0, |(load, _)| load.pc)];
        let key = Key::new(FindingKind::Uninitialised, start, pcs);
        self.findings.report(key, times, || {
            let finding = |what: &str, sites| {
                Finding::new(FindingKind::Uninitialised, format!("{start} {what}"), sites)
            };
            let Some((load, address)) = load else {
                let register = match origin.kind {
                    Kind::ScalarRegister => Register::Scalar(origin.index as u16),
                    _ => Register::Vector(origin.index as u16),
                };
                let what = format!("an uninitialised variable: nothing has written {register}");
                return finding(&what, vec![site()]);
            };
            let item = usize::from(origin.item);
            let (mut loader, mut argument) = ([item / group.lanes, item % group.lanes], None);
            let declared = load.declaration.map(|pc| (pc, &self.loads.names[&pc]));
            let declared = declared.filter(|(_, name)| !name.is_empty());
            let (memory, place) = match load.segment {
                Segment::Group => ("group", format!("byte {address} of group memory")),
                Segment::Private => {
                    loader = [wave, lane];
                    ("private", format!("byte {address} of private memory"))
                }
                _ => {
                    argument = scene.argument_at(address);
                    let place =
                        argument.map_or(format!("address {address:#x}"), |(name, start)| {
                            format!(
                                "byte {} of argument `{name}`",
                                address.wrapping_sub(*start) as i64
                            )
                        });
                    ("global", place)
                }
            };
            let place = declared.map_or(place, |(_, name)| format!("`{name}`"));
            let read = format!("read of {place}, which nothing has written");
            let mut sites = vec![site(), scene.site_of(group, loader, load.pc, read)];
            if let Usage::AtomicTarget = usage {
                sites.remove(0);
            }
            let mut what = format!("uninitialised {memory} memory");
            if let Some((pc, name)) = declared {
                what = format!("`{name}`, which is uninitialised");
                let mut declaration = scene.site(pc, format!("`{name}` is declared here"));
                declaration.kernel = None;
                // A variable in a register is read at its declaration, which says nothing more.
                if sites.len() > 1 && sites[1].lines == declaration.lines {
                    sites.pop();
                }
                sites.push(declaration);
            }
            let mut finding = finding(&what, sites);
            finding.argument = argument.map(|(name, _)| name.clone());
            finding
        });
    }
}
