//! Tests on the compiled fixtures and on forged files. They need nothing installed.

mod bad_input;
mod containers;
mod exercise;
mod forge;
mod layout;
mod objects;
mod properties;
mod selection;
mod targets;

use std::path::{Path, PathBuf};

use anyroc_code_object::{CodeObject, Container, Payload, Result, TargetId};

fn fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixture_path(name)).unwrap()
}

fn load(name: &str) -> CodeObject {
    CodeObject::parse(fixture(name)).unwrap()
}

fn id(text: &str) -> TargetId {
    text.parse().unwrap()
}

/// Every code object in a file.
fn objects_in(container: &Container) -> Result<Vec<CodeObject>> {
    let mut objects = Vec::new();
    for bundle in container.bundles() {
        for entry in bundle?.entries() {
            if let Payload::Object { .. } = entry.payload()? {
                objects.push(entry.load()?);
            }
        }
    }
    Ok(objects)
}

fn read_all(bytes: &[u8]) -> Result<Vec<CodeObject>> {
    objects_in(&Container::from_bytes(bytes)?)
}

fn kernel_names(object: &CodeObject) -> Vec<&str> {
    object
        .kernels()
        .iter()
        .map(|kernel| kernel.name())
        .collect()
}

/// `target: kernel kernel` for each object.
fn describe(objects: &[CodeObject]) -> Vec<String> {
    objects
        .iter()
        .map(|object| format!("{}: {}", object.target(), kernel_names(object).join(" ")))
        .collect()
}
