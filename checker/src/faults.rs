//! Turns what stopped the emulator into a finding.

use anyroc_core::{Finding, FindingKind, Site};
use anyroc_emulator::{Access, Fault, FaultKind, Location, Segment, UnfinishedWaves};

use crate::bounds::Latest;
use crate::findings::Findings;
use crate::scene::Scene;

/// The most places of unfinished waves that a finding lists.
const MOST_PLACES: usize = 8;

/// `latest` is what the check of bounds made of the last access.
pub fn report(fault: &Fault, latest: Option<Latest>, scene: &Scene<'_>, findings: &mut Findings) {
    let (mut message, mut address) = (fault.kind().to_string(), None);
    let kind = match (fault.kind(), latest) {
        // The check that gave up has said why.
        (FaultKind::Cancelled | FaultKind::Endless, _) => return,
        (
            FaultKind::BadAddress {
                access: Access::Execute,
                ..
            },
            _,
        ) => FindingKind::Fault,
        (FaultKind::BadAddress { .. }, Some(Latest::Reported)) => return,
        (FaultKind::BadAddress { .. }, Some(Latest::InDoubt(doubt))) => {
            return findings.confirm(doubt, 1, || None);
        }
        (
            &FaultKind::BadAddress {
                address: at,
                size,
                access,
                segment,
            },
            None,
        ) => {
            let region = scene
                .memory
                .region(at)
                .filter(|_| segment == Segment::Global);
            let is_mapped = region.is_some_and(|region| {
                region.range().contains(&at) && at.saturating_add(size.into()) <= region.range().end
            });
            if is_mapped && access == Access::Write {
                message += ", which is read-only";
                FindingKind::ReadOnlyWrite
            } else {
                FindingKind::OutOfBounds
            }
        }
        (FaultKind::MisalignedAtomic { address: at, .. }, _) => {
            address = Some(*at);
            FindingKind::Misaligned
        }
        (FaultKind::StuckBarrier, _) => FindingKind::DivergentBarrier,
        _ => FindingKind::Fault,
    };
    let site = |at: Location, action: String| {
        let mut site = scene.site(at.pc, action);
        (site.work_item, site.group) = (Some(at.global_id), Some(at.group));
        site
    };
    let mut sites: Vec<Site> = Vec::from_iter(fault.location().map(|at| site(at, String::new())));
    if let FaultKind::InstructionLimit { .. } = fault.kind() {
        message += ". The kernel may never end; if it is only long, raise the instruction limit";
        let mut places = fault.unfinished_waves().to_vec();
        places.sort_by_key(|waves| Some(waves.first.pc) != fault.location().map(|at| at.pc));
        let place = |waves: &UnfinishedWaves| site(waves.first, whereabouts(waves));
        sites = places.iter().take(MOST_PLACES).map(place).collect();
    }
    let mut finding = Finding::new(kind, message, sites);
    let argument = address.and_then(|address| scene.argument_at(address));
    finding.argument = argument.map(|(name, _)| name.clone());
    findings.add("fault", finding);
}

fn whereabouts(waves: &UnfinishedWaves) -> String {
    match (waves.count, waves.at_barrier) {
        (1, false) => "a wave runs here".into(),
        (1, true) => "a wave waits at this barrier".into(),
        (count, false) => format!("{count} waves run here"),
        (count, true) => format!("{count} waves wait at this barrier"),
    }
}
