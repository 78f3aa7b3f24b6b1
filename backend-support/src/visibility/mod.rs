//! Makes the variables that hide AMD GPUs hold on every backend.
//!
//! Each of AMD's runtimes reads only its own variable. ROCr applies `ROCR_VISIBLE_DEVICES` for all
//! of them. HIP then picks from ROCr's list by `HIP_VISIBLE_DEVICES` or `CUDA_VISIBLE_DEVICES`, and
//! AMD's OpenCL by `GPU_DEVICE_ORDINAL`. A backend asks here which of its runtime's GPUs the other
//! variables leave, so that falling back to it never reaches a GPU that the user has hidden.

mod explain;
mod mask;
mod rocr;

use anyroc_core::DeviceInfo;

pub use explain::{
    explain_hidden_amd_gpus, explain_no_amd_device, hiding_settings, name_hiding_settings,
};
use mask::Mask;
use rocr::Gpu;
pub(crate) use rocr::is_running_with_gpus as rocr_is_running;

/// Who has listed some AMD GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// ROCr itself.
    Rocr,
    /// HIP, on top of ROCr.
    Hip,
    /// AMD's OpenCL, on top of ROCr.
    AmdOpenCl,
    /// A driver that reads none of the variables, such as Mesa's.
    Other,
}

impl Runtime {
    /// The mask that this runtime has already applied to ROCr's list.
    fn own_mask(self) -> Option<Mask> {
        match self {
            Self::Hip => Mask::of_hip(),
            Self::AmdOpenCl => Mask::of_opencl(),
            Self::Rocr | Self::Other => None,
        }
    }

    /// The part of a PCI address that this runtime reports rightly. HIP may give any function as
    /// 0, and AMD's OpenCL has no query for the domain.
    fn known_part(self, address: &str) -> &str {
        let slot = address.rsplit_once('.').map_or(address, |(slot, _)| slot);
        match self {
            Self::AmdOpenCl => slot.split_once(':').map_or(slot, |(_, rest)| rest),
            _ => slot,
        }
    }
}

/// One GPU that no mask hides.
#[derive(Debug, PartialEq, Eq)]
pub struct Visible {
    /// Its place in the runtime's own list.
    pub place: usize,
    /// Its whole PCI address, if ROCr tells it.
    pub pci_address: Option<String>,
}

/// Whether a mask hides every AMD GPU, whichever there are. No runtime need then be started.
pub fn hides_every_amd_gpu() -> bool {
    masks().iter().any(Mask::hides_everything)
}

/// Those of the AMD GPUs that `runtime` has `listed` which every mask leaves, in the order that the
/// first mask gives them.
pub fn visible_amd_gpus(runtime: Runtime, listed: &[DeviceInfo]) -> Vec<Visible> {
    let (masks, own_mask) = (masks(), runtime.own_mask());
    let has_rocr_mask = runtime == Runtime::Other && mask::rocr_mask().is_some();
    let is_settled = !has_rocr_mask && masks.iter().all(|mask| Some(mask) == own_mask.as_ref());
    let numbered = match rocr::gpus() {
        Some(gpus) => gpus,
        // On Windows there is no ROCr, and so no list from which the runtime's own mask has picked.
        None if own_mask.is_some() => {
            let unchanged = |place| Visible {
                place,
                pci_address: None,
            };
            return (0..listed.len()).map(unchanged).collect();
        }
        None => rocr::guess_gpus(listed, runtime),
    };
    let ordinals = ordinals_of(listed, runtime, own_mask.as_ref(), &numbered);
    let visible = |place: usize| Visible {
        place,
        pci_address: ordinals[place]
            .map(|ordinal| numbered[ordinal].pci_address.clone())
            .filter(|address| !address.is_empty()),
    };
    if is_settled {
        return (0..listed.len()).map(visible).collect();
    }
    left_by(&masks, &numbered)
        .into_iter()
        .filter_map(|ordinal| ordinals.iter().position(|&found| found == Some(ordinal)))
        .map(visible)
        .collect()
}

fn masks() -> Vec<Mask> {
    Mask::of_hip()
        .into_iter()
        .chain(Mask::of_opencl())
        .collect()
}

/// The ordinals that all of `masks` name. Each mask counts in ROCr's list, not in what another leaves.
fn left_by(masks: &[Mask], numbered: &[Gpu]) -> Vec<usize> {
    let mut selections = masks.iter().map(|mask| mask.select(numbered));
    let mut left = selections
        .next()
        .unwrap_or_else(|| (0..numbered.len()).collect());
    selections.for_each(|selection| left.retain(|ordinal| selection.contains(ordinal)));
    left
}

/// The place in ROCr's list of each of `listed`. Partitions of one card share an address, so they
/// are told apart by the order in which the runtime must have taken them.
fn ordinals_of(
    listed: &[DeviceInfo],
    runtime: Runtime,
    own_mask: Option<&Mask>,
    numbered: &[Gpu],
) -> Vec<Option<usize>> {
    let mut unmatched = left_by(own_mask.map_or(&[], std::slice::from_ref), numbered);
    let take_match = |device: &DeviceInfo| {
        let address = runtime.known_part(device.pci_address.as_deref().unwrap_or_default());
        let is_match =
            |&ordinal: &usize| runtime.known_part(&numbered[ordinal].pci_address) == address;
        Some(unmatched.remove(unmatched.iter().position(is_match)?))
    };
    listed.iter().map(take_match).collect()
}

#[cfg(test)]
mod tests {
    use anyroc_core::DeviceKind;

    use super::*;

    #[test]
    fn cards_that_differ_only_in_their_pci_domain_are_told_apart() {
        let numbered = ["0001:00:00.0", "0002:00:00.0", "0003:00:00.0"].map(|address| Gpu {
            pci_address: address.into(),
            uuid: String::new(),
        });
        let mut card = DeviceInfo::new("card", DeviceKind::Gpu);
        card.pci_address = Some("0000:00:00.0".into());
        let mask = Mask::new("2,0");
        let listed = [card.clone(), card];
        let ordinals = ordinals_of(&listed, Runtime::AmdOpenCl, mask.as_ref(), &numbered);
        assert_eq!(ordinals, [Some(2), Some(0)]);
    }
}
