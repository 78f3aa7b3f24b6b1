//! Which devices may run a binary that is not AMD's machine code.

use anyroc_code_object::ForeignFormat;
use anyroc_core::{CodeFormat, DeviceInfo, Error, ErrorKind};

/// What to do with a binary in a foreign format.
pub(super) enum Route {
    /// Pass it to the driver.
    Driver,
    /// It is for other devices.
    Elsewhere,
    /// It is for AMD's GPUs and this is one, but it is not ready to load.
    Unfinished,
}

pub(super) fn route(format: ForeignFormat, info: &DeviceInfo) -> Route {
    use ForeignFormat::*;
    let is_nvidia = compute_capability(info).is_some();
    let is_amd = info.max_code_object_version().is_some();
    match format {
        Cubin | Ptx | Fatbin if is_nvidia => Route::Driver,
        OpenClBinary if info.formats.contains(&CodeFormat::OpenCl) && !is_amd => Route::Driver,
        Bitcode | Kpack if is_amd => Route::Unfinished,
        _ => Route::Elsewhere,
    }
}

/// Drivers refuse code for another device as they do damaged code. This tells the two apart.
pub(super) fn explain(
    refusal: Error,
    format: ForeignFormat,
    bytes: &[u8],
    info: &DeviceInfo,
) -> Error {
    /// CUDA's `CUDA_ERROR_UNSUPPORTED_PTX_VERSION`.
    const PTX_IS_TOO_NEW: i64 = 222;
    let is_for_another = match format {
        ForeignFormat::Ptx => {
            refusal.vendor_code() == Some(PTX_IS_TOO_NEW)
                || compute_capability(info).is_some_and(|sm| !ptx_runs_on(bytes, sm))
        }
        // CUDA says so itself, and OpenCL has one status for both.
        _ => info.formats.contains(&CodeFormat::OpenCl) && refusal.vendor_code().is_some(),
    };
    if is_for_another && refusal.kind() == ErrorKind::InvalidBinary {
        let message = format!(
            "this is {format} that {} does not take: {refusal}",
            info.name
        );
        return Error::new(ErrorKind::NoCodeForDevice, message);
    }
    refusal
}

fn compute_capability(info: &DeviceInfo) -> Option<u32> {
    info.target.as_ref()?.strip_prefix("sm_")?.parse().ok()
}

/// PTX runs on its target and on later ones, unless a letter ties it to one GPU or one family.
fn ptx_runs_on(ptx: &[u8], sm: u32) -> bool {
    let text = String::from_utf8_lossy(ptx);
    let target = text.lines().find_map(|line| {
        let mut words = line
            .trim_start()
            .strip_prefix(".target")?
            .split([' ', '\t', ',']);
        words.find_map(|word| word.trim().strip_prefix("sm_"))
    });
    let target = target.unwrap_or_default();
    let Ok(wanted) = target.trim_end_matches(char::is_alphabetic).parse::<u32>() else {
        return true;
    };
    match target.chars().last() {
        Some('a') => sm == wanted,
        Some('f') => sm >= wanted && sm / 10 == wanted / 10,
        _ => sm >= wanted,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ptx_runs_on_its_target_and_unless_tied_on_later_ones() {
        let runs_on = |target: &str| {
            let ptx = format!(".version 8.0\r\n.target {target}\r\n");
            [80, 90, 100, 103].map(|sm| super::ptx_runs_on(ptx.as_bytes(), sm))
        };
        assert_eq!(runs_on("sm_90, debug"), [false, true, true, true]);
        assert_eq!(runs_on("sm_90a"), [false, true, false, false]);
        assert_eq!(runs_on("sm_100f"), [false, false, true, true]);
    }
}
