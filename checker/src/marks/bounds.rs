//! Holds an access against its variable, and against the alignment of its type.

use std::sync::Arc;

use anyroc_core::{Finding, FindingKind};
use anyroc_emulator::WaveView;

use super::pointers::{Pointers, is_global};
use super::table::{Mark, Operand};
use super::variable::Variable;
use super::{MarkCheck, Overrun};
use crate::findings::Key;
use crate::observer::Now;
use crate::scene::lanes_of;

/// Other findings name the first work-item that they met, so later ones need not be kept.
const MOST_WORK_ITEMS: usize = 4096;

impl MarkCheck {
    pub(super) fn check_access(
        &mut self,
        pointers: &Pointers,
        now: &mut Now<'_>,
        mark: &Arc<Mark>,
        verb: &str,
        [at, from]: [Operand; 2],
    ) {
        let (wave, total) = (now.wave, now.scene.dispatch.group_bytes());
        if is_right_in_every_lane(pointers, wave, mark, [at, from]) {
            return;
        }
        for lane in lanes_of(wave.exec()) {
            let (address, root) = (at.address(wave, lane), from.address(wave, lane));
            let size = (mark.size_in).map_or(mark.size, |size| size.value(wave, lane));
            let named = mark.names_variable().then(|| Variable {
                start: root,
                mark: mark.clone(),
            });
            let claims = match named {
                Some(_) => &[],
                None => pointers.claims(wave.index(), root),
            };
            let claims = claims.iter().filter(|claim| claim.lanes >> lane & 1 != 0);
            let candidates = claims.map(|claim| &claim.variable);
            let mut candidates = candidates.chain(named.is_some().then_some(&named));
            let holds = |variable: &Variable| {
                pointers.size_of(variable, total).is_none_or(|bytes| {
                    (bytes.checked_sub(size))
                        .is_some_and(|last| address.wrapping_sub(variable.start) <= last)
                })
            };
            let home = (candidates.clone()).find(|variable| variable.as_ref().is_none_or(holds));
            // Where the compiler puts a variable is not the source's fault.
            let is_misaligned = |start: u64| {
                !address.is_multiple_of(mark.align)
                    && !address.wrapping_sub(start).is_multiple_of(mark.align)
            };
            let action = || format!("{verb} of {size} bytes");
            if size == 0 {
            } else if let (None, Some(Some(variable))) = (home, candidates.next_back()) {
                let bytes = pointers.size_of(variable, total).unwrap_or(0);
                let message = || variable.describe_overrun(bytes, verb, address, size);
                self.report(now, FindingKind::OutOfBounds, lane, message, action, None);
            } else if is_misaligned(home.and_then(Option::as_ref).map_or(0, |home| home.start)) {
                let (align, past) = (mark.align, address % mark.align);
                let message = || {
                    format!(
                        "the type of this {verb} needs an address that is a multiple of {align}, but it is {past} bytes past one"
                    )
                };
                let global = Some(address).filter(|&address| is_global(address));
                self.report(now, FindingKind::Misaligned, lane, message, action, global);
            }
        }
    }

    fn report(
        &mut self,
        now: &mut Now<'_>,
        kind: FindingKind,
        lane: usize,
        message: impl Fn() -> String,
        action: impl Fn() -> String,
        global_address: Option<u64>,
    ) {
        let here = now.here();
        let key = Key::new(kind, "mark", [here.wave.pc(), 0]);
        now.findings.report(key, 1, || {
            let mut finding = Finding::new(kind, message(), vec![here.site(lane, action())]);
            let argument = global_address.and_then(|address| here.scene.argument_at(address));
            finding.argument = argument.map(|(name, _)| name.clone());
            if kind == FindingKind::OutOfBounds {
                let overrun = Overrun {
                    message: finding.message.clone(),
                    lines: finding.sites[0].lines.clone(),
                    work_items: Default::default(),
                };
                self.overruns.insert(here.wave.pc(), overrun);
            }
            finding
        });
        if let Some(overrun) = self.overruns.get_mut(&here.wave.pc())
            && kind == FindingKind::OutOfBounds
            && overrun.work_items.len() < MOST_WORK_ITEMS
        {
            (overrun.work_items).insert(here.group.work_item(here.wave.index(), lane));
        }
    }
}

/// The usual cases, in loops that the compiler can vectorise. They look at inactive lanes too.
fn is_right_in_every_lane(
    pointers: &Pointers,
    wave: WaveView<'_>,
    mark: &Mark,
    [at, from]: [Operand; 2],
) -> bool {
    let (addresses, low_bits) = (wave.vector(at.first), (mark.align - 1) as u32);
    match mark.bytes.and_then(|bytes| bytes.checked_sub(mark.size)) {
        Some(last) if !at.is_wide && !from.is_wide && mark.size_in.is_none() => {
            let pairs = addresses.iter().zip(wave.vector(from.first));
            let offsets = pairs.map(|(address, start)| address.wrapping_sub(*start));
            let (highest, bits) = offsets.fold((0, 0), |(highest, bits), offset: u32| {
                (offset.max(highest), bits | offset)
            });
            u64::from(highest) <= last && bits & low_bits == 0
        }
        _ if mark.names_variable() || !pointers.is_empty() => false,
        _ => addresses.iter().fold(0, |bits, address| bits | address) & low_bits == 0,
    }
}
