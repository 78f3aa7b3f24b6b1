//! Reads the metadata notes of an object. v2's YAML and the later MessagePack hold the same facts
//! under different keys, so one reader takes both. Only what a launch cannot do without is required.

mod args;
mod document;
mod edit;
mod msgpack;
mod stack;
mod yaml;

use crate::error::check_limit;
use crate::source::{text, until_nul};
use crate::{Error, KernelInfo, KernelKind, Result, limits};
use args::{ArgReader, alignment};
use document::Document;
pub use edit::MetadataEdit;

/// The notes of one object, joined.
#[derive(Default)]
pub(crate) struct Metadata {
    pub(crate) target: Option<Box<str>>,
    pub(crate) kernels: Vec<KernelInfo>,
    pub(crate) printf_formats: Vec<String>,
    args: ArgReader,
}

impl Metadata {
    pub(crate) fn add_msgpack(&mut self, note: &[u8]) -> Result<()> {
        self.add(&mut msgpack::MessagePack::new(note))
    }

    pub(crate) fn add_yaml(&mut self, note: &[u8]) -> Result<()> {
        let text = text(until_nul(note));
        self.add(&mut yaml::Yaml(&yaml::flatten(&text)?))
    }

    fn add<'a>(&mut self, doc: &mut impl Document<'a>) -> Result<()> {
        doc.map("metadata", |doc, key| match key {
            b"amdhsa.kernels" | b"Kernels" => doc.list("amdhsa.kernels", |doc| {
                read_kernel(doc, &mut self.args).map(|kernel| self.kernels.push(kernel))
            }),
            b"amdhsa.printf" | b"Printf" => doc.list("amdhsa.printf", |doc| {
                doc.string()
                    .map(|format| self.printf_formats.extend(format.map(String::from)))
            }),
            b"amdhsa.target" => doc.string().map(|target| self.target = target),
            _ => doc.skip(),
        })
    }
}

fn read_kernel<'a>(doc: &mut impl Document<'a>, args: &mut ArgReader) -> Result<KernelInfo> {
    let offset = doc.offset();
    let mut kernel = KernelInfo::blank();
    doc.map("kernel", |doc, key| match key {
        b"CodeProps" | b"Attrs" => doc.map("kernel properties", |doc, key| {
            read_property(doc, key, &mut kernel)
        }),
        b".args" | b"Args" => args.read(doc).map(|list| kernel.args = list),
        _ => read_property(doc, key, &mut kernel),
    })?;
    if kernel.name.is_empty() {
        kernel.name = kernel
            .symbol
            .strip_suffix(".kd")
            .unwrap_or(&kernel.symbol)
            .into();
    }
    if kernel.name.is_empty() {
        return Err(Error::malformed(offset, ".name", "the kernel has none"));
    }
    if kernel.max_group_size == 0 {
        kernel.max_group_size = 1024;
    }
    kernel.kernarg_align = alignment(kernel.kernarg_align, offset, ".kernarg_segment_align")?;
    check_limit(
        offset,
        ".kernarg_segment_size",
        kernel.kernarg_size.into(),
        limits::KERNARG_BYTES,
    )?;
    // A hand-written file can state a block that is smaller than its arguments.
    kernel.kernarg_size = kernel.kernarg_size.max(kernel.args.end);
    Ok(kernel)
}

fn read_property<'a>(
    doc: &mut impl Document<'a>,
    key: &[u8],
    kernel: &mut KernelInfo,
) -> Result<()> {
    match key {
        b".name" | b"Name" => kernel.name = doc.string()?.unwrap_or_default(),
        // v2's `SymbolName` is left unread: it is not the ELF symbol.
        b".symbol" => kernel.symbol = doc.string()?.unwrap_or_default(),
        b".language" | b"Language" => kernel.language = doc.string()?,
        b".kernarg_segment_size" | b"KernargSegmentSize" => {
            kernel.kernarg_size = doc.uint(".kernarg_segment_size")?
        }
        b".kernarg_segment_align" | b"KernargSegmentAlign" => {
            kernel.kernarg_align = doc.uint(".kernarg_segment_align")?
        }
        b".group_segment_fixed_size" | b"GroupSegmentFixedSize" => {
            kernel.group_bytes = doc.uint(".group_segment_fixed_size")?
        }
        b".private_segment_fixed_size" | b"PrivateSegmentFixedSize" => {
            kernel.private_bytes = doc.uint(".private_segment_fixed_size")?
        }
        b".wavefront_size" | b"WavefrontSize" => kernel.wave_size = doc.uint(".wavefront_size")?,
        b".sgpr_count" | b"NumSGPRs" => kernel.sgprs = doc.uint(".sgpr_count")?,
        b".vgpr_count" | b"NumVGPRs" => kernel.vgprs = doc.uint(".vgpr_count")?,
        b".agpr_count" => kernel.agprs = doc.uint(".agpr_count")?,
        b".sgpr_spill_count" | b"NumSpilledSGPRs" => {
            kernel.spilled_sgprs = doc.uint(".sgpr_spill_count")?
        }
        b".vgpr_spill_count" | b"NumSpilledVGPRs" => {
            kernel.spilled_vgprs = doc.uint(".vgpr_spill_count")?
        }
        b".max_flat_workgroup_size" | b"MaxFlatWorkGroupSize" => {
            kernel.max_group_size = doc.uint(".max_flat_workgroup_size")?
        }
        b".uses_dynamic_stack" | b"IsDynamicCallStack" => {
            kernel.uses_dynamic_stack = doc.uint(".uses_dynamic_stack")? != 0
        }
        b".uniform_work_group_size" => {
            kernel.uniform_groups = doc.uint(".uniform_work_group_size")? != 0
        }
        b".reqd_workgroup_size" | b"ReqdWorkGroupSize" => {
            kernel.required_group_size = read_group_size(doc)?
        }
        b".kind" => {
            kernel.kind = match doc.text()? {
                Some(b"init") => KernelKind::Init,
                Some(b"fini") => KernelKind::Fini,
                _ => KernelKind::Normal,
            }
        }
        _ => doc.skip()?,
    }
    Ok(())
}

/// A size of all zeros means that the kernel requires none.
fn read_group_size<'a>(doc: &mut impl Document<'a>) -> Result<Option<[u32; 3]>> {
    const FIELD: &str = ".reqd_workgroup_size";
    let mut size = [0; 3];
    let mut slots = size.iter_mut();
    doc.list(FIELD, |doc| {
        let slot = slots.next().ok_or_else(|| {
            Error::malformed(doc.offset(), FIELD, "it has more than 3 dimensions")
        })?;
        doc.uint(FIELD).map(|value| *slot = value)
    })?;
    Ok((size != [0; 3]).then(|| size.map(|extent| extent.max(1))))
}
