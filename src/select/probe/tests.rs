//! The rules of probing, on backends that have only names.

use std::sync::Mutex;

use super::*;
use crate::backend::{self, Image, MemoryKind, Settings};

struct Listed {
    name: &'static str,
    /// A name that starts with "cpu" is a CPU's. With none, the backend is not installed.
    devices: &'static [&'static str],
    loaded: Arc<Mutex<Vec<&'static str>>>,
}

fn describe(name: &&str) -> DeviceInfo {
    let is_cpu = name.starts_with("cpu");
    DeviceInfo::new(
        *name,
        if is_cpu {
            DeviceKind::Cpu
        } else {
            DeviceKind::Gpu
        },
    )
}

// SAFETY: its devices do nothing.
unsafe impl Backend for Listed {
    fn name(&self) -> &str {
        self.name
    }

    fn may_have(&self, feature: Feature) -> bool {
        self.name != "a" || feature != Feature::Kind(DeviceKind::Cpu)
    }

    fn devices(&self, _: &Settings) -> Result<Vec<DeviceInfo>> {
        self.loaded.lock().unwrap().push(self.name);
        let devices: Vec<_> = self.devices.iter().map(describe).collect();
        if devices.is_empty() {
            Err(Error::new(ErrorKind::NotInstalled, "absent"))
        } else {
            Ok(devices)
        }
    }

    unsafe fn open(&self, index: usize, _: &Settings) -> Result<Box<dyn backend::Device>> {
        Ok(Box::new(Idle(describe(&self.devices[index]))))
    }
}

struct Idle(DeviceInfo);

// SAFETY: it does nothing.
unsafe impl backend::Device for Idle {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn allocate(&self, _: usize, _: MemoryKind) -> Result<Box<dyn backend::Memory>> {
        Err(Error::unsupported("memory"))
    }

    fn queue(&self) -> Result<Box<dyn backend::Queue>> {
        Err(Error::unsupported("queues"))
    }

    unsafe fn load(&self, _: Image<'_>) -> Result<Box<dyn backend::Program>> {
        Err(Error::unsupported("code"))
    }
}

/// What comes of probing the backends `a`, `b` and `c`, and which of them were loaded.
fn probe(
    offers: &[&'static [&'static str]],
    is_named: bool,
    choice: Option<&str>,
) -> (String, String) {
    probe_for(offers, is_named, choice, |_| Ok(()))
}

fn probe_for(
    offers: &[&'static [&'static str]],
    is_named: bool,
    choice: Option<&str>,
    load: impl Fn(&str) -> Result<()>,
) -> (String, String) {
    let loaded = Arc::new(Mutex::new(Vec::new()));
    let listed = ["a", "b", "c"].into_iter().zip(offers);
    let candidate = |(name, &devices)| Candidate {
        name,
        backend: Ok(Arc::new(Listed {
            name,
            devices,
            loaded: loaded.clone(),
        })),
        devices: OnceCell::new(),
    };
    let candidates: Vec<_> = listed.map(candidate).collect();
    let names = candidates.iter().map(|candidate| candidate.name.to_owned());
    let request = Request {
        named: is_named.then(|| names.collect()),
        choice: choice.map(Into::into),
        required: Vec::new(),
        allow_emulator: true,
        config: Config::default(),
    };
    let opened = request.open_among(&candidates, |device| {
        let name = &device.info().name;
        load(name).map(|()| format!("opened {name}"))
    });
    let outcome = opened.unwrap_or_else(|error| error.to_string());
    (outcome, loaded.lock().unwrap().concat())
}

#[test]
fn probing_stops_at_the_first_gpu_and_takes_a_cpu_last() {
    assert_eq!(
        probe(&[&[], &["cpu0", "x"], &["y"]], false, None),
        ("opened x".into(), "ab".into())
    );
    assert_eq!(
        probe(&[&[], &["cpu0"], &["y"]], false, None),
        ("opened y".into(), "abc".into())
    );
    assert_eq!(
        probe(&[&[], &["cpu0"], &["cpu1"]], false, None),
        ("opened cpu0".into(), "abc".into())
    );
}

#[test]
fn a_backend_that_cannot_fit_is_not_loaded() {
    assert_eq!(
        probe(&[&["x"], &["y", "cpu0"], &["cpu1"]], false, Some("CPU")),
        ("opened cpu0".into(), "b".into())
    );
}

#[test]
fn a_name_is_looked_for_everywhere_and_an_index_in_one_backend() {
    let offers: &[&[&str]] = &[&["Vega"], &["Navi", "Instinct MI300X"]];
    assert_eq!(
        probe(offers, false, Some("mi300")).0,
        "opened Instinct MI300X"
    );
    assert_eq!(
        probe(offers, false, Some("1")).0,
        "cannot use device 1 of a: it has only 0 (Vega)"
    );
    assert!(
        probe(offers, false, Some("fiji"))
            .0
            .contains("b: no device fits: \"Navi\" does not match \"fiji\"")
    );
}

#[test]
fn named_backends_keep_their_order_and_their_errors() {
    assert_eq!(
        probe(&[&[], &["cpu0"], &["y"]], true, None).0,
        "opened cpu0"
    );
    assert_eq!(
        probe(&[&[]], true, None).0,
        "cannot use the backend a: absent"
    );
}

#[test]
fn code_that_does_not_fit_goes_on_to_every_gpu_and_then_every_cpu() {
    let offers: &[&[&str]] = &[&["w", "x"], &["cpu0", "y"], &["cpu1"]];
    let only_on = |wanted: &'static str, kind| {
        move |name: &str| {
            if name == wanted {
                Ok(())
            } else {
                Err(Error::new(kind, "no"))
            }
        }
    };
    let miss = ErrorKind::NoCodeForDevice;
    assert_eq!(
        probe_for(offers, false, None, only_on("x", miss)),
        ("opened x".into(), "a".into())
    );
    assert_eq!(
        probe_for(offers, false, None, only_on("z", ErrorKind::NoCompiler)).0,
        "no device runs this code\n- w (a 0): no\n- x (a 1): no\n- y (b 1): no\n- cpu0 (b 0): no\n- cpu1 (c 0): no"
    );
    assert_eq!(
        probe_for(offers, false, None, only_on("x", ErrorKind::Compile)).0,
        "no"
    );
    assert_eq!(
        probe_for(offers, false, Some("0"), only_on("cpu0", miss)),
        ("no".into(), "a".into())
    );
}
