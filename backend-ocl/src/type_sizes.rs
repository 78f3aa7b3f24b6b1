//! Finds the sizes of structs and typedefs on a driver, such as PoCL, that neither tells nor checks them.
//!
//! We ask its compiler: the source is built once more, with a kernel for each such type that
//! requires a group of `sizeof` that type. The answers are stored in front of the driver's binary.

use std::collections::{BTreeMap, BTreeSet};

use anyroc_core::{Error, ErrorKind, ParamKind, Result};
use opencl3::kernel::CL_KERNEL_COMPILE_WORK_GROUP_SIZE;

use crate::context::Context;
use crate::describe::saturate;
use crate::sys::ProgramHandle;
use crate::{compile, params};

/// This text is followed by lines of `SIZE NAME`, a NUL, and the driver's binary.
const MAGIC: &[u8] = b"anyroc type sizes\n";

#[derive(Debug, Default, PartialEq)]
pub(crate) struct TypeSizes(BTreeMap<String, u32>);

impl TypeSizes {
    /// The sizes that the driver does not tell for `built`, which was compiled from `source`.
    pub(crate) fn measure(
        context: &Context,
        built: &ProgramHandle,
        source: &str,
        options: &[String],
    ) -> Result<Self> {
        let mut types = BTreeSet::new();
        for name in compile::kernel_names(built)? {
            let params =
                params::query(context, &compile::create_kernel(built, &name)?)?.into_iter();
            let unsized_params =
                params.filter(|param| param.kind == ParamKind::Value && param.size.is_none());
            types.extend(
                unsized_params
                    .filter_map(|param| param.type_name)
                    .filter(|name| can_be_spelled(name)),
            );
        }
        if types.is_empty() {
            return Ok(Self::default());
        }
        let mut questions = format!("{source}\n\n");
        for (index, name) in types.iter().enumerate() {
            questions += &format!(
                "__attribute__((reqd_work_group_size(sizeof({name}), 1, 1))) __kernel void anyroc_size_{index}(void) {{}}\n"
            );
        }
        let answers = compile::from_source(context, &questions, options)?;
        let size = |(index, name)| {
            let kernel = compile::create_kernel(&answers, &format!("anyroc_size_{index}"))?;
            let group = compile::kernel_info(context, &kernel, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?
                .to_vec_size();
            Ok((name, group.first().map_or(0, |&size| saturate(size))))
        };
        types
            .into_iter()
            .enumerate()
            .map(size)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub(crate) fn get(&self, type_name: &str) -> Option<u32> {
        self.0.get(type_name).copied().filter(|&size| size != 0)
    }

    pub(crate) fn attach_to(&self, binary: Vec<u8>) -> Vec<u8> {
        if self.0.is_empty() {
            return binary;
        }
        let lines: String = self
            .0
            .iter()
            .map(|(name, size)| format!("{size} {name}\n"))
            .collect();
        [MAGIC, lines.as_bytes(), &[0], &binary].concat()
    }

    /// The sizes in front of a binary, if it has any, and the driver's own part.
    pub(crate) fn detach_from(binary: &[u8]) -> Result<(Self, &[u8])> {
        let Some(rest) = binary.strip_prefix(MAGIC) else {
            return Ok((Self::default(), binary));
        };
        let parse = || {
            let end = rest.iter().position(|&byte| byte == 0)?;
            let entry = |line: &str| {
                line.split_once(' ')
                    .and_then(|(size, name)| Some((name.into(), size.parse().ok()?)))
            };
            let sizes = str::from_utf8(&rest[..end])
                .ok()?
                .lines()
                .map(entry)
                .collect::<Option<_>>()?;
            Some((Self(sizes), &rest[end + 1..]))
        };
        parse().ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidBinary,
                "the binary's table of type sizes is damaged",
            )
        })
    }
}

/// An unnamed struct has a description in place of a name.
fn can_be_spelled(type_name: &str) -> bool {
    !type_name.is_empty()
        && type_name
            .chars()
            .all(|c| c.is_alphanumeric() || c == '_' || c == ' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_travel_with_a_binary_and_damage_is_an_error() {
        let sizes = TypeSizes([("struct pair".into(), 16), ("real".into(), 4)].into());
        let whole = sizes.attach_to(b"pocl\0bin".to_vec());
        assert_eq!(
            TypeSizes::detach_from(&whole).unwrap(),
            (sizes, &b"pocl\0bin"[..])
        );
        let cut = TypeSizes::detach_from(&whole[..MAGIC.len() + 3]).unwrap_err();
        assert_eq!(cut.kind(), ErrorKind::InvalidBinary);
        assert_eq!(TypeSizes::default().attach_to(vec![1]), [1]);
    }
}
