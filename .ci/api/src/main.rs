//! Compares the public API of the published crates with `released/`, or rewrites that folder.
//!
//! `scripts/check-api` runs rustdoc, and passes the output of `cargo metadata` on standard input.

mod compare;
mod listing;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

type Listings = BTreeMap<String, BTreeSet<String>>;

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [action, folder] = &arguments[..] else {
        bail!("usage: cargo metadata --no-deps | check-api check|record FOLDER");
    };
    let current = current_listings(&serde_json::from_reader(io::stdin())?)?;
    match action.as_str() {
        "check" => check(&current, folder.as_ref()),
        "record" => record(&current, folder.as_ref()),
        other => bail!("expected check or record, not {other:?}"),
    }
}

/// The items and Cargo features of each published library, by the name of its package.
fn current_listings(metadata: &Value) -> Result<Listings> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let target = metadata["target_directory"].as_str();
    let docs = Path::new(target.context("the input is not cargo's metadata")?).join("doc");
    let mut listings = Listings::new();
    for package in list(&metadata["packages"]) {
        let has_library = list(&package["targets"])
            .iter()
            .any(|target| target["kind"][0] == "lib");
        if !has_library || !package["publish"].is_null() {
            continue;
        }
        let name = package["name"].as_str().unwrap_or_default();
        let mut lines = listing::of(&docs.join(name.replace('-', "_") + ".json"))?;
        let features = package["features"]
            .as_object()
            .into_iter()
            .flat_map(|map| map.keys());
        lines.extend(features.map(|feature| format!("feature {feature}")));
        let defaults = list(&package["features"]["default"]);
        lines.extend(
            defaults
                .iter()
                .map(|feature| format!("default feature {feature}")),
        );
        listings.insert(name.into(), lines);
    }
    Ok(listings)
}

fn check(current: &Listings, folder: &Path) -> Result<()> {
    let (mut promises, mut breaks) = (0, Vec::new());
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let released: BTreeSet<_> = fs::read_to_string(&path)?
            .lines()
            .map(String::from)
            .collect();
        promises += released.len();
        match current.get(&*name) {
            Some(current) => breaks.extend(compare::breaks(&released, current)),
            None => breaks.push(format!("{name} is no longer a published library")),
        }
    }
    ensure!(promises > 0, "{} holds no listing", folder.display());
    ensure!(
        breaks.is_empty(),
        "the public API breaks programs that were written for the last release:\n{}",
        breaks.join("\n")
    );
    println!("the public API keeps all {promises} promises of the last release");
    Ok(())
}

fn record(current: &Listings, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for (name, lines) in current {
        let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
        fs::write(folder.join(format!("{name}.txt")), text)?;
    }
    Ok(())
}
