//! Choosing a device, and listing those that there are.

use std::ffi::c_char;
use std::hint::black_box;
use std::sync::OnceLock;
use std::thread::{self, Thread};

use anyroc::{BackendReport, Config, Result, Selector};

use crate::boundary::{
    NewHandle, Out, OutStruct, Texts, array, borrow, call, nth, optional_text, path, read_struct,
    release,
};
use crate::code::{anyroc_code, codes_of};
use crate::device::{anyroc_device, anyroc_device_info, describe, features_in};
use crate::program::anyroc_program;
use crate::status::anyroc_status;

/// Says which device to open. Whatever is left at 0 or NULL comes from the environment, and then from
/// the configuration file. If no backend is named anywhere, "hip", "hsa" and "opencl" are tried in
/// that order, and any GPU is preferred to any CPU.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_selector {
    /// The size of this struct.
    pub struct_size: usize,
    /// "hip", "hsa", "opencl" or "emu", or several with commas between them. No other is then used.
    pub backend: *const c_char,
    /// An index such as "1", "gpu", "cpu", "local-rank", or a part of a name or a target. The emulator
    /// plays the processor that is named here, such as "gfx1100".
    pub device: *const c_char,
    /// A configuration file to read in place of the user's.
    pub config_file: *const c_char,
    /// A configuration as TOML text, such as "pool.limit_mib = 512", in place of the user's file. Keys
    /// that it leaves out come from `config_file`.
    pub config: *const c_char,
    /// The values of anyroc_feature that the device must have, joined with `|`.
    pub required_features: u64,
    /// Whether the emulator may be chosen when no other device fits.
    pub allow_emulator: u32,
    /// Whether to run on the emulator under the checker, as ANYROC_CHECK=1 does. A wait for a kernel
    /// with a bug then returns ANYROC_ERROR_FINDING.
    pub check: u32,
}

/// What each backend offers on this machine, from anyroc_survey_create.
pub struct anyroc_survey {
    reports: Vec<BackendReport>,
    texts: Texts,
}

/// One backend of a survey.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_backend_info {
    /// The size of this struct.
    pub struct_size: usize,
    /// Its name, as a selector takes it.
    pub name: *const c_char,
    /// Why it cannot start, with the likely cure, or NULL if it can.
    pub problem: *const c_char,
    /// How many devices it has.
    pub device_count: usize,
}

/// Rust never frees its record of the main thread, and keeps only a pointer into the middle of it,
/// which valgrind takes for a leak. This keeps one to its start.
fn hold_first_thread() {
    static FIRST: OnceLock<Thread> = OnceLock::new();
    black_box(FIRST.get_or_init(thread::current));
}

unsafe fn selector_of(given: *const anyroc_selector) -> Result<Selector> {
    hold_first_thread();
    let mut selector = Selector::new();
    if given.is_null() {
        return Ok(selector);
    }
    let given = read_struct(given, "selector")?;
    if let Some(names) = optional_text(given.backend, "backend")? {
        selector = names.split(',').fold(selector, Selector::backend);
    }
    if let Some(choice) = optional_text(given.device, "device")? {
        selector = selector.device(choice);
    }
    let mut config = (optional_text(given.config, "config")?.map(Config::from_toml)).transpose()?;
    if !given.config_file.is_null() {
        let file = Config::from_file(path(given.config_file, "config_file")?)?;
        config = Some(config.unwrap_or_default().or(file));
    }
    selector = config.into_iter().fold(selector, Selector::config);
    selector = features_in(given.required_features)?.fold(selector, Selector::require);
    if given.check != 0 {
        selector = selector.check(true);
    }
    Ok(selector.allow_emulator(given.allow_emulator != 0))
}

/// Opens the first device that fits. `selector` may be NULL, which leaves every choice open.
///
/// Opening the same hardware twice gives two devices, whose buffers and kernels do not mix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_open(
    selector: *const anyroc_selector,
    device: *mut *mut anyroc_device,
) -> anyroc_status {
    call(|| NewHandle::at(device, "device")?.give(selector_of(selector)?.open()?.into()))
}

/// Opens the device that anyroc_device_open would, and every other that fits and is of the same
/// backend and kind. `count` is set to their number, and the first `capacity` of them are stored in
/// `devices`, whose other elements are set to NULL. `selector` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_open_all(
    selector: *const anyroc_selector,
    devices: *mut *mut anyroc_device,
    capacity: usize,
    count: *mut usize,
) -> anyroc_status {
    call(|| {
        array(devices, capacity, "devices")?;
        let places = (0..capacity).filter_map(|index| NewHandle::optional(devices.add(index)));
        let places: Vec<_> = places.collect();
        let count = Out::at(count, "count")?;
        count.put(0);
        let opened = selector_of(selector)?.open_all()?;
        count.put(opened.len());
        (places.into_iter().zip(opened)).try_for_each(|(place, device)| place.give(device.into()))
    })
}

/// Opens the devices that fit, one at a time and best first, until anyroc_device_load_first finds
/// code for one. It gives that device and its program. `selector` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_open_for(
    selector: *const anyroc_selector,
    alternatives: *const anyroc_code,
    count: usize,
    device: *mut *mut anyroc_device,
    program: *mut *mut anyroc_program,
) -> anyroc_status {
    call(|| {
        let outs = (
            NewHandle::at(device, "device"),
            NewHandle::at(program, "program"),
        );
        let (device, program) = (outs.0?, outs.1?);
        let codes = codes_of(alternatives, count)?;
        let loaded = selector_of(selector)?.open_for(|device| device.load_first(codes.clone()))?;
        device.give(loaded.device().clone().into())?;
        program.give(loaded.into())
    })
}

/// Lists the devices of the backends that `selector` names, or else of all, and gives the number of
/// those backends. It loads the libraries of each. `selector` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_survey_create(
    selector: *const anyroc_selector,
    survey: *mut *mut anyroc_survey,
    backend_count: *mut usize,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(survey, "survey")?;
        let count = Out::at(backend_count, "backend_count")?;
        let (reports, texts) = (selector_of(selector)?.survey()?, Texts::default());
        count.put(reports.len());
        out.give(anyroc_survey { reports, texts })
    })
}

/// Releases a survey.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_survey_release(survey: *mut anyroc_survey) -> anyroc_status {
    release(survey, "survey")
}

/// Describes the backend at `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_survey_get_backend(
    survey: *const anyroc_survey,
    index: usize,
    info: *mut anyroc_backend_info,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(info, "info")?;
        let anyroc_survey { reports, texts } = borrow(survey, "survey")?;
        let report = nth(reports, index, "backends")?;
        out.give(anyroc_backend_info {
            struct_size: 0,
            name: texts.keep(&report.name),
            problem: texts.keep_some(report.devices.as_ref().err().map(ToString::to_string)),
            device_count: report.devices.as_ref().map_or(0, Vec::len),
        })
    })
}

/// Describes the device at `index` of a backend, without opening it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_survey_get_device(
    survey: *const anyroc_survey,
    backend_index: usize,
    index: usize,
    info: *mut anyroc_device_info,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(info, "info")?;
        let anyroc_survey { reports, texts } = borrow(survey, "survey")?;
        let report = nth(reports, backend_index, "backends")?;
        let devices = report.devices.as_ref().map_err(Clone::clone)?;
        let device = nth(devices, index, "devices")?;
        out.give(describe(device, &report.name, index, texts))
    })
}
