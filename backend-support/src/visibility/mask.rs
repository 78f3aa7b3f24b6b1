//! Reads the visibility variables by the rules of the runtimes that define them.

use std::env;

use super::rocr::Gpu;

/// A list of ordinals and UUIDs, as HIP and AMD's OpenCL read it.
#[derive(Debug, PartialEq)]
pub(super) struct Mask(String);

impl Mask {
    /// HIP ignores `CUDA_VISIBLE_DEVICES` when its own variable is set.
    pub(super) fn of_hip() -> Option<Self> {
        Self::read("HIP_VISIBLE_DEVICES").or_else(|| Self::read("CUDA_VISIBLE_DEVICES"))
    }

    pub(super) fn of_opencl() -> Option<Self> {
        Self::read("GPU_DEVICE_ORDINAL")
    }

    fn read(variable: &str) -> Option<Self> {
        Self::new(&env::var_os(variable)?.to_string_lossy())
    }

    /// An empty value hides everything, whereas a pair of quotes around nothing counts as unset.
    pub(super) fn new(value: &str) -> Option<Self> {
        let quoted = value.trim_matches(' ').strip_prefix('"');
        match quoted.and_then(|rest| rest.strip_suffix('"')) {
            Some("") => None,
            unquoted => Some(Self(unquoted.unwrap_or(value).to_owned())),
        }
    }

    /// The ordinals that it names, in its order. The first entry that names no GPU ends the list,
    /// and a repeated one is skipped.
    pub(super) fn select(&self, gpus: &[Gpu]) -> Vec<usize> {
        let find = |entry: &str| match entry.contains("GPU-") {
            true => gpus.iter().position(|gpu| gpu.uuid.contains(entry)),
            false => plain_ordinal(entry).filter(|&ordinal| ordinal < gpus.len()),
        };
        let mut selected = Vec::new();
        for ordinal in self.0.split(',').map_while(find) {
            if !selected.contains(&ordinal) {
                selected.push(ordinal);
            }
        }
        selected
    }

    pub(super) fn hides_everything(&self) -> bool {
        let first = self.0.split(',').next().unwrap_or_default();
        !first.contains("GPU-") && plain_ordinal(first).is_none()
    }
}

/// A number with no sign, blank or leading zero.
fn plain_ordinal(entry: &str) -> Option<usize> {
    entry
        .parse()
        .ok()
        .filter(|ordinal: &usize| ordinal.to_string() == entry)
}

pub(super) fn rocr_mask() -> Option<String> {
    Some(
        env::var_os("ROCR_VISIBLE_DEVICES")?
            .to_string_lossy()
            .into_owned(),
    )
}

/// The ordinals that a value of `ROCR_VISIBLE_DEVICES` names. Unlike HIP, ROCr ignores blanks and
/// letter case, reads numbers as C does, needs the start of a UUID to be unique, and stops at a repeat.
pub(super) fn select_as_rocr(mask: &str, gpus: &[Gpu]) -> Vec<usize> {
    let find = |entry: &str| {
        let entry = entry.trim().to_uppercase();
        if !entry.starts_with('G') {
            return c_number(&entry).filter(|&ordinal| ordinal < gpus.len());
        }
        let is_match = |&ordinal: &usize| gpus[ordinal].uuid.to_uppercase().starts_with(&entry);
        let mut matches = (0..gpus.len()).filter(is_match);
        matches
            .next()
            .filter(|_| entry.len() > "GPU-".len() && matches.next().is_none())
    };
    let mut selected = Vec::new();
    for ordinal in mask.split(',').map_while(find) {
        if selected.contains(&ordinal) {
            break;
        }
        selected.push(ordinal);
    }
    selected
}

fn c_number(text: &str) -> Option<usize> {
    match text.strip_prefix("0X") {
        Some(digits) => usize::from_str_radix(digits, 16).ok(),
        None if text.starts_with('0') => usize::from_str_radix(text, 8).ok(),
        None => text.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hip_and_rocr_each_read_a_mask_in_their_own_way() {
        let gpus = ["GPU-aa01", "GPU-aa02", "GPU-bb03"].map(|uuid| Gpu {
            pci_address: String::new(),
            uuid: uuid.into(),
        });
        let cases: [(&str, &[usize], &[usize]); 12] = [
            ("2,0", &[2, 0], &[2, 0]),
            ("", &[], &[]),
            ("-1,0", &[], &[]),
            ("1,3,0", &[1], &[1]),
            ("1,1,0", &[1, 0], &[1]),
            ("0, 1", &[0], &[0, 1]),
            ("01,0x2", &[], &[1, 2]),
            (" \"1,2\" ", &[1, 2], &[]),
            ("GPU-aa02,0,", &[1, 0], &[1, 0]),
            ("GPU-aa", &[0], &[]),
            ("gpu-BB", &[], &[2]),
            ("GPU-cc,1", &[], &[]),
        ];
        for (value, by_hip, by_rocr) in cases {
            assert_eq!(Mask::new(value).unwrap().select(&gpus), by_hip, "{value}");
            assert_eq!(select_as_rocr(value, &gpus), by_rocr, "{value}");
        }
        assert_eq!(Mask::new("\"\""), None);
    }
}
