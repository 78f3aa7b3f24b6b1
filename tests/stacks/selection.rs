//! A call comes before the environment, and that before the file.

use std::{env, fs};

use anyroc::{ErrorKind, Selector};
use anyroc_test_support::Trial;

use crate::fresh::fresh_case;

pub fn trials() -> Vec<Trial> {
    vec![fresh_case(
        "selection::each_layer_overrides_the_next",
        &[],
        &[],
        each_layer_overrides_the_next,
        |_| (),
    )]
}

fn each_layer_overrides_the_next() {
    // SAFETY: this case has the process to itself.
    let set = |name, value: &str| unsafe { env::set_var(name, value) };
    let refusal = |selector: Selector| {
        let error = selector.open().unwrap_err();
        (error.kind(), error.to_string())
    };
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("anyroc")).unwrap();
    fs::write(
        folder.path().join("anyroc/config.toml"),
        "backend = 'EMU'\ndevice = 7",
    )
    .unwrap();
    ["ANYROC_BACKEND", "ANYROC_DEVICE", "ANYROC_CONFIG"]
        .into_iter()
        .for_each(|name| set(name, ""));
    set("XDG_CONFIG_HOME", folder.path().to_str().unwrap());
    assert!(refusal(Selector::new()).1.contains("device 7 of emu"));

    set("ANYROC_DEVICE", "8");
    assert!(refusal(Selector::new()).1.contains("device 8 of emu"));
    assert_eq!(Selector::new().device(0).open().unwrap().backend(), "emu");

    set("ANYROC_BACKEND", "emu,cuda");
    let unknown = "unknown backend \"cuda\"; expected one of hip, hsa, opencl, emu";
    assert_eq!(
        refusal(Selector::new()),
        (ErrorKind::Config, unknown.into())
    );
    assert_eq!(
        Selector::new()
            .backend("emu")
            .device(0)
            .open()
            .unwrap()
            .backend(),
        "emu"
    );

    set("ANYROC_CONFIG", "missing.toml");
    assert!(
        refusal(Selector::new().backend("emu"))
            .1
            .contains("missing.toml")
    );
}
