//! What a device under the checker is told about each piece of work, and what the facade itself finds.

mod portability;

use anyroc_core::{Announcement, Intent, Launch, Queue as _, StepOfReplay};

use crate::device::Device;
use crate::launch::Signature;
use crate::memory::View;
use crate::order::{AnyQueue, Mode, Uses};

/// Tells a checked device's `queue` what its next command names, and its place in a batch.
#[cold]
#[inline(never)]
pub(crate) fn announce(
    queue: &mut AnyQueue,
    device: &Device,
    uses: &impl Uses<Range = View>,
    launch: Option<(&Signature, &Launch<'_>)>,
    step: Option<StepOfReplay>,
) {
    let mut intent = Intent {
        step,
        ..Intent::default()
    };
    let mut slices = Vec::new();
    uses.each(|view, mode| {
        // An empty slice is passed as the start of its buffer.
        let offset = if view.size == 0 { 0 } else { view.offset };
        let start = view.allocation().handle + offset as u64;
        (intent.ranges).push((start..start + view.size as u64, mode == Mode::Write));
        slices.push((start, offset));
    });
    if let Some((kernel, launch)) = launch {
        intent.findings = portability::findings(device.info(), kernel, launch, &slices);
    }
    queue.announce(Announcement::Next(intent));
}
