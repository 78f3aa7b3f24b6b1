//! A setting that keeps a runtime from working is named in the error.

use anyroc::ErrorKind;
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Sim, Stack};

use super::child::in_child;
use super::{any_backend, assert_saxpy_runs, gpu_backends, prebuilt_saxpy, selector};
use crate::fresh::assert_error;

pub fn trials() -> Vec<Trial> {
    let cases: [(&str, fn()); 2] = [
        ("a_bad_override_is_named", a_bad_override_is_named),
        (
            "a_bad_temporary_folder_is_named",
            a_bad_temporary_folder_is_named,
        ),
    ];
    let on_stack = |stack: Stack| {
        cases.map(|(name, body)| {
            Sim::new(stack).case(
                format!("guest::environment::{name}::{}", stack.name()),
                &[],
                300,
                body,
            )
        })
    };
    Stack::ALL.into_iter().flat_map(on_stack).collect()
}

fn a_bad_override_is_named() {
    let mut settings = vec![
        ("HSA_OVERRIDE_GFX_VERSION", ""),
        ("HSA_OVERRIDE_GFX_VERSION", "gfx900"),
        ("HSA_OVERRIDE_GFX_VERSION", "9.9.9"),
    ];
    if Stack::current() >= Some(Stack::V6_3) {
        settings.push(("HSA_OVERRIDE_GFX_VERSION_1", "9"));
    }
    for (name, value) in settings {
        for backend in gpu_backends() {
            in_child(&[(name, value)], || {
                let error = selector(backend).open().unwrap_err();
                assert_error(&error, ErrorKind::NoDevice, &[name, &format!("{value:?}")]);
            });
        }
    }
}

fn a_bad_temporary_folder_is_named() {
    // Not even root can write in /proc.
    for (name, folder) in [
        ("TMPDIR", "/no/such/folder"),
        ("TMPDIR", "/proc"),
        ("TMP", "/dev/null"),
    ] {
        in_child(&[(name, folder)], || {
            if name != "TMPDIR" {
                // SAFETY: the child has only this thread.
                unsafe { std::env::remove_var("TMPDIR") };
            }
            for backend in gpu_backends().iter().filter(|backend| **backend != "hsa") {
                let error = selector(backend).open().unwrap_err();
                assert_error(
                    &error,
                    ErrorKind::Io,
                    &[&format!("which {name} names"), folder],
                );
            }
            let device = any_backend().open().unwrap();
            assert_eq!(device.backend(), "hsa");
            assert_saxpy_runs(&prebuilt_saxpy(&device));
        });
    }
}
