//! Asking for the checker in code. The command's tests cover the environment.

use anyroc::{Config, DeviceKind, ErrorKind, Feature, Selector};
use anyroc_test_support::{Trial, cases};

pub fn trials() -> Vec<Trial> {
    cases!([];
        the_emulator_stands_in_for_any_device,
        a_backend_that_is_named_gives_way_or_is_refused,
    )
}

fn with(text: &str) -> Selector {
    Selector::new().config(Config::from_toml(text).unwrap())
}

fn the_emulator_stands_in_for_any_device() {
    let checked = with("emu.check = true");
    for (selector, target) in [
        (
            checked.clone().require(Feature::Kind(DeviceKind::Gpu)),
            "gfx900",
        ),
        (checked.clone().device("gpu"), "gfx900"),
        (checked.clone().device(3), "gfx900"),
        (checked.clone().device("MI300X"), "gfx900"),
        (checked.clone().device("gfx11"), "gfx1100"),
    ] {
        let device = selector.open().unwrap();
        assert!(device.is_checked() && !device.is_last_resort());
        assert!(device.info().target.as_ref().unwrap().starts_with(target));
    }
    for impossible in [
        checked.clone().device("gfx803"),
        checked.require(Feature::HipInterop),
    ] {
        assert_eq!(impossible.open().unwrap_err().kind(), ErrorKind::NoDevice);
    }
}

fn a_backend_that_is_named_gives_way_or_is_refused() {
    for gives_way in [
        with("backend = 'hip'").check(true),
        with("backend = ['hip', 'emu']\nemu.check = true"),
    ] {
        assert!(gives_way.open().unwrap().is_checked());
    }
    for conflict in [
        with("backend = 'hip'\nemu.check = true"),
        with("emu.check = true").backend("hip"),
        with("").backend("hip").check(true),
    ] {
        let error = conflict.open().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.to_string().contains("only on emu"), "{error}");
    }
    let declined = with("emu.check = true").backend("emu").check(false);
    assert!(!declined.open().unwrap().is_checked());
}
