//! Names the settings that hide a device, in the error that says that it is missing.

use std::env;
use std::ffi::OsStr;

use anyroc_core::{Error, ErrorKind};

use crate::library::KernelDriver;

/// A version for one node has that node's number after another underscore.
const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// The variables that can hide a GPU from any of the vendors' backends.
const FOR_GPUS: [&str; 6] = [
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "GPU_ENABLE_PAL",
    "HSA_MODEL_TOPOLOGY",
];

/// The variables that choose OpenCL's drivers, or the devices of one driver.
const FOR_OPENCL: [&str; 6] = [
    "OPENCL_DYLIB_PATH",
    "OCL_ICD_VENDORS",
    "OCL_ICD_FILENAMES",
    "OPENCL_VENDOR_PATH",
    "POCL_DEVICES",
    "RUSTICL_ENABLE",
];

/// The error for a ROCm library, called `title`, that loads but offers no device.
pub fn explain_no_amd_device(title: &str) -> Error {
    let driver = KernelDriver::find();
    let error = driver.explain(title);
    if driver.may_have_gpu() {
        name_hiding_settings(error)
    } else {
        error
    }
}

/// The error for a ROCm library, called `title`, whose GPUs the masks all hide.
pub fn explain_hidden_amd_gpus(title: &str) -> Error {
    let message = format!("{title} is installed, but every AMD GPU is hidden.");
    name_hiding_settings(Error::new(ErrorKind::NoDevice, message))
}

/// Adds the settings that can hide a GPU to an error of starting a vendor's runtime.
pub fn name_hiding_settings(error: Error) -> Error {
    let settings = describe(&FOR_GPUS);
    if settings.is_empty() {
        return error;
    }
    let message = format!("{}.{settings}", error.to_string().trim_end_matches('.'));
    let named = Error::new(error.kind(), message);
    match error.vendor_code() {
        Some(code) => named.with_vendor_code(code),
        None => named,
    }
}

/// Sentences, each after a blank, about the settings in force that can hide a device from the
/// backend with this name. The text is empty if there are none.
pub fn hiding_settings(backend: &str) -> String {
    match backend {
        "hip" | "hsa" => describe(&FOR_GPUS),
        "opencl" => describe(&[FOR_GPUS, FOR_OPENCL].concat()),
        _ => String::new(),
    }
}

fn describe(variables: &[&str]) -> String {
    let (mut text, mut suspects) = (String::new(), Vec::new());
    for (name, value) in env::vars_os() {
        let name = name.to_string_lossy();
        if name.starts_with(OVERRIDE) && !is_version(&value) {
            text += &format!(
                " {name} is {value:?}, and ROCm finds no GPU unless it is a version such as 10.3.0; correct it or unset it."
            );
        } else if name.starts_with(OVERRIDE) || variables.contains(&&*name) {
            suspects.push(format!("{name}={value:?}"));
        }
    }
    if !suspects.is_empty() {
        suspects.sort();
        text += &format!(
            " The environment limits which devices are found: {}.",
            suspects.join(", ")
        );
    }
    text
}

fn is_version(value: &OsStr) -> bool {
    let value = value.to_string_lossy();
    let parts = value.split('.').map(|part| part.trim_start().parse::<u8>());
    matches!(parts.collect::<Vec<_>>()[..], [Ok(..64), Ok(_), Ok(_)])
}
