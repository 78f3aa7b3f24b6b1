//! Everything, for programs. Keys may be added, and none is removed.

use anyroc_code_object::{Arg, CodeObject, KernelInfo, KernelKind};
use serde::{Serialize, Serializer};

use crate::binary::BinaryArgs;
use crate::output::Output;

pub fn print(binary: &BinaryArgs, out: &mut Output) -> anyhow::Result<()> {
    out.json(&read(binary)?)
}

pub fn describe_binary(binary: &BinaryArgs) -> anyhow::Result<String> {
    Ok(serde_json::to_string(&read(binary)?)?)
}

/// Everything is parsed first, so that a bad file leaves no half-written document.
fn read(binary: &BinaryArgs) -> anyhow::Result<FileJson> {
    let mut objects = Vec::new();
    let walked = binary.for_each_object(|found| {
        let object = found.entry.load()?;
        objects.push(ObjectJson {
            target: found.target.to_string(),
            version: object.version(),
            bundle: found.bundle,
            id: found.entry.id().into(),
            offset: found.entry.offset(),
            size: found.entry.size(),
            globals: object
                .globals()
                .iter()
                .map(|global| GlobalJson {
                    name: global.name().into(),
                    size: global.size(),
                })
                .collect(),
            printf: object.printf_formats().into(),
            kernels: object,
        });
        Ok(())
    })?;
    let unsupported = walked
        .foreign
        .into_iter()
        .map(|(id, format)| UnsupportedJson {
            id,
            format: format.to_string(),
        })
        .collect();
    Ok(FileJson {
        objects,
        unsupported,
    })
}

#[derive(Serialize)]
struct FileJson {
    objects: Vec<ObjectJson>,
    unsupported: Vec<UnsupportedJson>,
}

#[derive(Serialize)]
struct UnsupportedJson {
    id: String,
    format: String,
}

#[derive(Serialize)]
struct ObjectJson {
    target: String,
    version: u32,
    bundle: usize,
    id: String,
    offset: Option<u64>,
    size: u64,
    #[serde(serialize_with = "kernels")]
    kernels: CodeObject,
    globals: Vec<GlobalJson>,
    printf: Vec<String>,
}

#[derive(Serialize)]
struct GlobalJson {
    name: String,
    size: u64,
}

fn kernels<S: Serializer>(object: &CodeObject, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(object.kernels().iter().map(KernelJson::new))
}

#[derive(Serialize)]
struct KernelJson<'a> {
    name: &'a str,
    demangled: &'a str,
    kind: &'static str,
    args: Vec<ArgJson<'a>>,
    hidden_args: Vec<ArgJson<'a>>,
    kernarg_size: u32,
    kernarg_align: u32,
    group_bytes: u32,
    private_bytes: u32,
    dynamic_stack: bool,
    wave_size: u32,
    sgprs: u32,
    vgprs: u32,
    agprs: u32,
    spilled_sgprs: u32,
    spilled_vgprs: u32,
    max_group_size: u32,
    required_group_size: Option<[u32; 3]>,
}

impl<'a> KernelJson<'a> {
    fn new(kernel: &'a KernelInfo) -> Self {
        let hidden = kernel.hidden_args().iter();
        Self {
            name: kernel.name(),
            demangled: kernel.demangled(),
            kind: match kernel.kind() {
                KernelKind::Init => "init",
                KernelKind::Fini => "fini",
                _ => "normal",
            },
            args: kernel.args().iter().map(ArgJson::visible).collect(),
            hidden_args: hidden
                .map(|arg| ArgJson {
                    kind: arg.kind().as_str(),
                    offset: arg.offset(),
                    size: arg.size(),
                    name: None,
                    type_name: None,
                })
                .collect(),
            kernarg_size: kernel.kernarg_size(),
            kernarg_align: kernel.kernarg_align(),
            group_bytes: kernel.group_bytes(),
            private_bytes: kernel.private_bytes(),
            dynamic_stack: kernel.uses_dynamic_stack(),
            wave_size: kernel.wave_size(),
            sgprs: kernel.sgprs(),
            vgprs: kernel.vgprs(),
            agprs: kernel.agprs(),
            spilled_sgprs: kernel.spilled_sgprs(),
            spilled_vgprs: kernel.spilled_vgprs(),
            max_group_size: kernel.max_group_size(),
            required_group_size: kernel.required_group_size(),
        }
    }
}

#[derive(Serialize)]
struct ArgJson<'a> {
    kind: &'static str,
    offset: u32,
    size: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    type_name: Option<&'a str>,
}

impl<'a> ArgJson<'a> {
    fn visible(arg: &'a Arg) -> Self {
        Self {
            kind: arg.kind().as_str(),
            offset: arg.offset(),
            size: arg.size(),
            name: arg.name(),
            type_name: arg.type_name(),
        }
    }
}
