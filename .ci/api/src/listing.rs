//! Turns rustdoc's JSON into one line for each thing that a program can rely on.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use public_api::PublicItem;
use rustdoc_types::{Crate, FORMAT_VERSION, Id, ItemEnum, StructKind, VariantKind};

/// Stands between an item and one of the members that a user must name in full: a variant in a
/// `match`, a field in a struct literal, or a trait's item that has no default.
pub const REQUIRES: &str = " -- requires ";

pub fn of(json: &Path) -> Result<BTreeSet<String>> {
    let text = fs::read(json).with_context(|| format!("cannot read {}", json.display()))?;
    let value: serde_json::Value = serde_json::from_slice(&text)?;
    let format = &value["format_version"];
    ensure!(
        *format == FORMAT_VERSION,
        "this rustdoc writes JSON of version {format}, and the check reads {FORMAT_VERSION}: \
         update public-api and rustdoc-types in .ci/api/Cargo.toml"
    );
    let docs: Crate = serde_json::from_value(value)?;
    let api = public_api::Builder::from_rustdoc_json(json)
        .omit_blanket_impls(true)
        .build()?;

    let own = docs.index[&docs.root].name.as_deref().unwrap_or_default();
    let mut lines = BTreeSet::new();
    let render = |item: &PublicItem| without_foreign_modules(&item.to_string(), own);
    let is_impl = |id| {
        matches!(
            docs.index.get(&id).map(|item| &item.inner),
            Some(ItemEnum::Impl(_))
        )
    };
    let impls = api.items().filter(|item| is_impl(item.id()));
    let impls: HashMap<_, _> = impls.map(|item| (item.id(), render(item))).collect();
    for item in api.items() {
        let mut line = render(item);
        // A method also has the bounds of its `impl`.
        if let Some(block) = item.parent_id().and_then(|id| impls.get(&id))
            && block.starts_with("impl<")
        {
            line = format!("{line} -- in {block}");
        }
        if promises_nothing(&line) || is_method_of_trait_impl(&docs, item.id(), item.parent_id()) {
            continue;
        }
        if let Some(ItemEnum::Trait(found)) = docs.index.get(&item.id()).map(|item| &item.inner)
            && found.is_dyn_compatible
        {
            lines.insert(format!("{line} -- dyn compatible"));
        }
        if !line.contains("#[non_exhaustive]") {
            let members = required_members(&docs, item.id());
            lines.extend(members.iter().map(|name| format!("{line}{REQUIRES}{name}")));
        }
        lines.insert(line);
    }
    Ok(lines)
}

/// The lack of an auto trait, or an auto trait that stable Rust cannot name.
fn promises_nothing(line: &str) -> bool {
    line.starts_with("impl")
        && [" !core::", "::Freeze for ", "::UnsafeUnpin for "]
            .iter()
            .any(|sign| line.contains(sign))
}

/// The line of the `impl` itself already promises these.
fn is_method_of_trait_impl(docs: &Crate, id: Id, parent: Option<Id>) -> bool {
    let kind = |id| docs.index.get(&id).map(|item| &item.inner);
    matches!(kind(id), Some(ItemEnum::Function(_)))
        && matches!(parent.and_then(kind), Some(ItemEnum::Impl(block)) if block.trait_.is_some())
}

fn required_members(docs: &Crate, id: Id) -> Vec<String> {
    let (members, has_private): (Vec<Id>, bool) = match docs.index.get(&id).map(|item| &item.inner)
    {
        Some(ItemEnum::Trait(found)) => (found.items.clone(), false),
        Some(ItemEnum::Enum(found)) => (found.variants.clone(), found.has_stripped_variants),
        Some(ItemEnum::Variant(found)) => match &found.kind {
            VariantKind::Struct {
                fields,
                has_stripped_fields,
            } => (fields.clone(), *has_stripped_fields),
            // The variant's own line shows all of it.
            VariantKind::Plain | VariantKind::Tuple(_) => return Vec::new(),
        },
        Some(ItemEnum::Struct(found)) => match &found.kind {
            StructKind::Plain {
                fields,
                has_stripped_fields,
            } => (fields.clone(), *has_stripped_fields),
            StructKind::Tuple(fields) => (
                fields.iter().flatten().copied().collect(),
                fields.contains(&None),
            ),
            StructKind::Unit => (Vec::new(), false),
        },
        _ => return Vec::new(),
    };
    if has_private {
        return vec![PRIVATE.into()];
    }
    let members = members.iter().map(|id| &docs.index[id]);
    let required = members.filter(|member| match &member.inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        _ => true,
    });
    required.filter_map(|member| member.name.clone()).collect()
}

/// Stands for the members of a type that a user can neither build nor match in full.
pub const PRIVATE: &str = "(private members)";

/// `other::module::Type` becomes `other::Type`. Rustdoc names another crate's type by the module
/// that defines it, which is often private and may change.
fn without_foreign_modules(line: &str, own: &str) -> String {
    let in_path = |c: char| c.is_alphanumeric() || "_:".contains(c);
    let shorten = |piece: &str| {
        let segments: Vec<_> = piece.split("::").collect();
        let is_module = |segment: &&str| segment.starts_with(char::is_lowercase);
        match segments.iter().position(|segment| !is_module(segment)) {
            Some(name @ 2..) if segments[0] != own => {
                format!("{}::{}", segments[0], segments[name..].join("::"))
            }
            _ => piece.into(),
        }
    };
    line.split_inclusive(|c| !in_path(c)).map(shorten).collect()
}
