//! The rules of probing, on backends that have only names.

use std::sync::Mutex;

use super::*;
use crate::backend::{self, Settings};

struct Listed {
    name: &'static str,
    /// A name that starts with "cpu" is a CPU's. With none, the backend is not installed.
    devices: &'static [&'static str],
    loaded: Arc<Mutex<Vec<&'static str>>>,
}

// SAFETY: it opens nothing.
unsafe impl Backend for Listed {
    fn name(&self) -> &str {
        self.name
    }

    fn may_have(&self, feature: Feature) -> bool {
        self.name != "a" || feature != Feature::Kind(DeviceKind::Cpu)
    }

    fn devices(&self, _: &Settings) -> Result<Vec<DeviceInfo>> {
        self.loaded.lock().unwrap().push(self.name);
        let describe = |name: &&str| {
            DeviceInfo::new(
                *name,
                if name.starts_with("cpu") {
                    DeviceKind::Cpu
                } else {
                    DeviceKind::Gpu
                },
            )
        };
        let devices: Vec<_> = self.devices.iter().map(describe).collect();
        if devices.is_empty() {
            Err(Error::new(ErrorKind::NotInstalled, "absent"))
        } else {
            Ok(devices)
        }
    }

    unsafe fn open(&self, index: usize, _: &Settings) -> Result<Box<dyn backend::Device>> {
        Err(Error::new(
            ErrorKind::Vendor,
            format!("opened {}", self.devices[index]),
        ))
    }
}

/// What comes of probing the backends `a`, `b` and `c`, and which of them were loaded.
fn probe(
    offers: &[&'static [&'static str]],
    is_named: bool,
    choice: Option<&str>,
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
    let outcome = request
        .open_among(&candidates, |_| Ok(()))
        .unwrap_err()
        .to_string();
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
