//! The ways in which toolchains and runtimes have written a target.

use super::TargetId;
use crate::processor::{ALIASES, Version};

/// The steppings with which the old runtimes meant "the processor before, with xnack on".
const XNACK_STEPPINGS: [(&str, &str); 4] = [
    ("gfx901", "gfx900"),
    ("gfx903", "gfx902"),
    ("gfx905", "gfx904"),
    ("gfx907", "gfx906"),
];

pub(crate) fn parse(text: &str, explain_unknown: fn(&str) -> String) -> Result<TargetId, String> {
    let text = &text.trim().to_ascii_lowercase();
    if let Some(version) = text.strip_prefix("amd:amdgpu:") {
        let numbers: Result<Vec<u32>, _> = version.split(':').map(str::parse).collect();
        return match numbers.as_deref() {
            Ok(&[major, minor, stepping]) => TargetId::from_isa_version(major, minor, stepping),
            _ => None,
        }
        .ok_or_else(|| "expected AMD:AMDGPU:major:minor:stepping".into());
    }
    let id = without_triple(text);
    let (name, features) = id.split_at(id.find([':', '+']).unwrap_or(id.len()));
    let processor = ALIASES
        .iter()
        .find(|(alias, _)| *alias == name)
        .map_or(name, |(_, processor)| processor);
    if !is_processor_name(processor) {
        return Err(explain_unknown(name));
    }
    if let Some(features) = features.strip_prefix('+') {
        let (mut sramecc, mut xnack) = (false, false);
        for feature in features.split('+') {
            match feature {
                "sram-ecc" | "sramecc" => sramecc = true,
                "xnack" => xnack = true,
                _ => return Err(unknown_feature(feature)),
            }
        }
        return Ok(TargetId::from_bits(processor, sramecc, xnack));
    }
    let mut target = TargetId::new(processor, None, None);
    for feature in features.split(':').skip(1) {
        let state = match feature {
            "sramecc+" | "sramecc-" => &mut target.sramecc,
            "xnack+" | "xnack-" => &mut target.xnack,
            _ => return Err(unknown_feature(feature)),
        };
        if state.replace(feature.ends_with('+')).is_some() {
            return Err(format!("{} is given twice", &feature[..feature.len() - 1]));
        }
    }
    Ok(target)
}

/// Drops everything up to the triple's environment, which may be empty, named or left out.
fn without_triple(text: &str) -> &str {
    let Some((_, rest)) = text.split_once("-amdhsa-") else {
        return text;
    };
    match rest.split_once('-') {
        Some((environment, id))
            if !environment.starts_with("gfx") && !environment.contains([':', '+']) =>
        {
            id
        }
        _ => rest,
    }
}

fn is_processor_name(name: &str) -> bool {
    let Some(version) = name.strip_prefix("gfx") else {
        return false;
    };
    version.len() <= 32
        && version.starts_with(|c: char| c.is_ascii_digit())
        && !version.ends_with('-')
        && version.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        // Without this, a misspelt feature or a second triple would pass for the name of a future
        // processor.
        && !["xnack", "sram", "amdhsa"].iter().any(|word| version.contains(word))
}

fn unknown_feature(feature: &str) -> String {
    format!("unknown feature {feature:?}; the features are sramecc+, sramecc-, xnack+ and xnack-")
}

impl TargetId {
    /// Parses text from a file. Such text often names no target, so no time is spent on suggesting
    /// near names.
    pub(crate) fn recognise(text: &str) -> Option<Self> {
        parse(text, |_| String::new()).ok()
    }

    /// The target that v1 and v2 objects, and the old runtimes, mean by an ISA version.
    pub(crate) fn from_isa_version(major: u32, minor: u32, stepping: u32) -> Option<Self> {
        if major > 99 || minor > 9 || stepping > 15 {
            return None;
        }
        let name = format!("gfx{major}{minor}{stepping:x}");
        if let Some((_, processor)) = XNACK_STEPPINGS
            .iter()
            .find(|(stepping, _)| *stepping == name)
        {
            return Some(Self::new(*processor, None, Some(true)));
        }
        let processor = match name.as_str() {
            "gfx800" => "gfx802",
            "gfx804" => "gfx803",
            name => name,
        };
        let has_twin = XNACK_STEPPINGS.iter().any(|(_, twin)| *twin == processor);
        Some(Self::new(processor, None, has_twin.then_some(false)))
    }

    /// The name that HSA runtimes and `amdhsa.target` use: `amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub fn isa_name(&self) -> String {
        format!("amdgcn-amd-amdhsa--{self}")
    }

    /// The name that the old runtimes use: `AMD:AMDGPU:8:0:3`. Generic targets have none.
    pub fn legacy_isa_name(&self) -> Option<String> {
        let twin = XNACK_STEPPINGS
            .iter()
            .find(|(_, twin)| *twin == self.processor && self.xnack == Some(true));
        let name = twin.map_or(self.processor(), |(stepping, _)| stepping);
        let Version {
            major,
            minor,
            stepping,
        } = Version::from_name(name)?;
        (!self.is_generic()).then(|| format!("AMD:AMDGPU:{major}:{minor}:{stepping}"))
    }

    /// The spelling of code object v2 and v3, which names the features that are on:
    /// `gfx906+xnack+sram-ecc`.
    pub fn legacy_id(&self) -> String {
        let named = |state, name| if state == Some(true) { name } else { "" };
        [
            self.processor(),
            named(self.xnack, "+xnack"),
            named(self.sramecc, "+sram-ecc"),
        ]
        .concat()
    }

    /// The two IDs under which hcc put this target in a bundle, the older first.
    pub fn hcc_entry_ids(&self) -> [String; 2] {
        ["hcc-amdgcn--amdhsa-", "hcc-amdgcn-amd-amdhsa--"]
            .map(|triple| format!("{triple}{}", self.legacy_id()))
    }

    /// The ID under which clang puts an object of this target and code object `version` in a bundle.
    pub fn entry_id(&self, version: u32) -> String {
        format!(
            "{}-{}",
            if version < 4 { "hip" } else { "hipv4" },
            self.isa_name()
        )
    }
}
