//! Reads the metadata notes of an object. v2's YAML and the later MessagePack hold the same facts
//! under different keys, so one reader takes both. Only what a launch cannot do without is required.

mod document;
mod msgpack;
mod yaml;

use crate::error::check_limit;
use crate::source::{check_disjoint, until_nul};
use crate::{
    Arg, ArgKind, Error, HiddenArg, HiddenKind, KernelInfo, KernelKind, Result, layout, limits,
};
use document::Document;

/// The notes of one object, joined.
#[derive(Default)]
pub(crate) struct Metadata {
    pub(crate) target: Option<Box<str>>,
    pub(crate) kernels: Vec<KernelInfo>,
    pub(crate) printf_formats: Vec<String>,
}

impl Metadata {
    pub(crate) fn add_msgpack(&mut self, note: &[u8]) -> Result<()> {
        self.add(&mut msgpack::MessagePack::new(note))
    }

    pub(crate) fn add_yaml(&mut self, note: &[u8]) -> Result<()> {
        let text = String::from_utf8_lossy(until_nul(note));
        self.add(&mut yaml::Yaml(&yaml::flatten(&text)?))
    }

    fn add<'a>(&mut self, doc: &mut impl Document<'a>) -> Result<()> {
        doc.map("metadata", |doc, key| match key {
            b"amdhsa.kernels" | b"Kernels" => doc.list("amdhsa.kernels", |doc| {
                read_kernel(doc).map(|kernel| self.kernels.push(kernel))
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

fn read_kernel<'a>(doc: &mut impl Document<'a>) -> Result<KernelInfo> {
    let offset = doc.offset();
    let mut kernel = KernelInfo::default();
    doc.map("kernel", |doc, key| match key {
        b"CodeProps" | b"Attrs" => doc.map("kernel properties", |doc, key| {
            read_property(doc, key, &mut kernel)
        }),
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
    kernel.kernarg_size = kernel.kernarg_size.max(end_of_args(&kernel));
    check_hidden_apart(&kernel, offset)?;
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
        b".args" | b"Args" => {
            let mut end = 0;
            doc.list(".args", |doc| read_arg(doc, kernel, &mut end))?;
        }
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

/// All zeros stands for "none".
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

/// Adds the next argument to `kernel`. `end` is where the one before ended: v2 stores no offsets.
fn read_arg<'a>(doc: &mut impl Document<'a>, kernel: &mut KernelInfo, end: &mut u32) -> Result<()> {
    let at = doc.offset();
    let (mut offset, mut size, mut align, mut pointee_align) = (None, None, None, None);
    let (mut kind, mut name, mut type_name) = (None, None, None);
    doc.map("argument", |doc, key| {
        match key {
            b".offset" | b"Offset" => offset = Some(doc.uint(".offset")?),
            b".size" | b"Size" => size = Some(doc.uint(".size")?),
            b"Align" => align = Some(alignment(doc.uint("Align")?, at, "Align")?),
            b".pointee_align" | b"PointeeAlign" => {
                pointee_align = Some(alignment(
                    doc.uint(".pointee_align")?,
                    at,
                    ".pointee_align",
                )?)
            }
            b".value_kind" | b"ValueKind" => kind = doc.text()?,
            b".name" | b"Name" => name = doc.string()?,
            b".type_name" | b"TypeName" => type_name = doc.string()?,
            _ => doc.skip()?,
        }
        Ok(())
    })?;
    let missing = |field| Error::malformed(at, field, "the argument has none");
    let size = size.ok_or_else(|| missing(".size"))?;
    let offset = offset
        .or(align.map(|align| end.next_multiple_of(align)))
        .ok_or_else(|| missing(".offset"))?;
    let kind = String::from_utf8_lossy(kind.ok_or_else(|| missing(".value_kind"))?);
    check_limit(
        at,
        "end of a kernel argument",
        u64::from(offset) + u64::from(size),
        limits::KERNARG_BYTES,
    )?;
    *end = offset + size;

    if kind.starts_with("hidden_") || kind.starts_with("Hidden") {
        let kind = HiddenKind::from_name(&kind);
        if size < layout::stored_bytes(kind) {
            return Err(Error::malformed(
                at,
                ".size",
                format!("{kind} does not fit in {size} bytes"),
            ));
        }
        kernel.hidden_args.push(HiddenArg { kind, offset, size });
    } else {
        kernel.args.push(Arg {
            kind: ArgKind::from_name(&kind),
            offset,
            size,
            pointee_align,
            name,
            type_name,
        });
    }
    Ok(())
}

/// A hand-written file can state a block that is smaller than its arguments.
fn end_of_args(kernel: &KernelInfo) -> u32 {
    let visible = kernel.args.iter().map(|arg| (arg.offset, arg.size));
    let end = visible
        .chain(kernel.hidden_args.iter().map(|arg| (arg.offset, arg.size)))
        .map(|(offset, size)| offset + size)
        .max();
    end.unwrap_or(0)
}

/// Filling in a hidden argument must not overwrite a visible one, or another hidden one.
fn check_hidden_apart(kernel: &KernelInfo, at: u64) -> Result<()> {
    let Some(first) = kernel.hidden_args.first() else {
        return Ok(());
    };
    let visible = kernel.args.iter().map(|arg| (arg.offset, arg.size));
    let hidden = kernel.hidden_args.iter().map(|arg| (arg.offset, arg.size));
    let in_order = visible
        .clone()
        .all(|(offset, size)| offset + size <= first.offset)
        && kernel
            .hidden_args
            .is_sorted_by(|a, b| a.offset + a.size <= b.offset);
    if in_order {
        return Ok(());
    }
    check_disjoint(
        visible
            .chain(hidden)
            .map(|(offset, size)| (offset.into(), size.into())),
        ".offset",
    )
    .map_err(|_| {
        Error::malformed(
            at,
            ".offset",
            format!("arguments of {:?} overlap", kernel.name),
        )
    })
}

/// 0 stands for "not stated".
fn alignment(value: u32, offset: u64, field: &'static str) -> Result<u32> {
    check_limit(offset, field, value.into(), limits::KERNARG_BYTES)?;
    match value.max(1) {
        value if value.is_power_of_two() => Ok(value),
        _ => Err(Error::malformed(
            offset,
            field,
            format!("{value} is not a power of two"),
        )),
    }
}
