//! From the command line's arguments to buffers and values for a kernel's parameters.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, bail};
use anyroc::{ArgList, Buffer, GroupMemory, Kernel, Null, Param, ParamKind, Queue};

use super::argument::Argument;
use super::element::Element;
use super::npy::{self, Layout};

#[derive(Default)]
pub struct Bound<'a> {
    pub list: ArgList,
    pub outputs: Vec<(&'a Path, Layout, Buffer<u8>)>,
    /// A line for each argument.
    pub descriptions: Vec<String>,
}

impl<'a> Bound<'a> {
    pub fn new(queue: &Queue, kernel: &Kernel, arguments: &'a [Argument]) -> anyhow::Result<Self> {
        let params = &kernel.properties().params;
        if params.len() != arguments.len() {
            let declarations: Vec<_> = params.iter().map(declaration).collect();
            bail!(
                "kernel {:?} takes {} arguments, but got {}: it is declared with ({})",
                kernel.name(),
                params.len(),
                arguments.len(),
                declarations.join(", ")
            );
        }
        let mut bound = Self::default();
        for (index, (param, argument)) in params.iter().zip(arguments).enumerate() {
            let place = format!("argument {index} ({})", declaration(param));
            let given = bound
                .add(queue, param, argument)
                .with_context(|| format!("kernel {:?}, {place}", kernel.name()))?;
            bound.descriptions.push(format!("{place}: {given}"));
        }
        Ok(bound)
    }

    /// Says what it added.
    fn add(
        &mut self,
        queue: &Queue,
        param: &Param,
        argument: &'a Argument,
    ) -> anyhow::Result<String> {
        let (layout, buffer) = match argument {
            Argument::In(from) | Argument::InOut { from, .. } => {
                let read = || {
                    npy::read(
                        BufReader::new(File::open(from)?),
                        queue.device().info().max_allocation,
                    )
                };
                let (layout, data) =
                    read().with_context(|| format!("cannot read {}", from.display()))?;
                (layout, queue.upload(&data)?)
            }
            Argument::Out { element, shape, .. } => {
                let layout = Layout {
                    element: *element,
                    shape: shape.clone(),
                };
                let buffer = queue.zeros(layout.size()?)?;
                (layout, buffer)
            }
            Argument::Scalar(element, bytes) => {
                if let Some(declared) =
                    contradiction(param, *element).filter(|_| param.kind == ParamKind::Value)
                {
                    bail!(
                        "expected {declared}, but got {element}; write {declared}:VALUE, or bytes:HEX for other bits"
                    );
                }
                self.list.push_bytes(bytes);
                return Ok(element.to_string());
            }
            Argument::Bytes(bytes) => {
                self.list.push_bytes(bytes);
                return Ok(format!("{} bytes", bytes.len()));
            }
            Argument::Local(size) => {
                self.list.push(GroupMemory(*size as usize));
                return Ok(format!("{size} bytes of group memory"));
            }
            Argument::Null => {
                self.list.push(Null);
                return Ok("null".into());
            }
        };
        let element = layout.element;
        // Bytes on either side are how C passes memory of any type.
        let declared =
            contradiction(param, element).filter(|declared| declared.size > 1 && element.size > 1);
        if let Some(declared) = declared.filter(|_| param.kind == ParamKind::Buffer) {
            bail!(
                "expected elements of {declared}, but got {element}; convert the array with .astype, or keep its bits with .view"
            );
        }
        self.list.push(&buffer);
        let mut given = format!("{element} {:?}", layout.shape);
        given.extend(
            argument
                .input()
                .map(|from| format!(" from {}", from.display())),
        );
        if let Some(to) = argument.output() {
            given += &format!(" to {}", to.display());
            self.outputs.push((to, layout, buffer));
        }
        Ok(given)
    }
}

/// The parameter's own element type, if it is known and would make other numbers of `given`'s bits.
fn contradiction(param: &Param, given: Element) -> Option<Element> {
    let declared = Element::of_opencl_type(param.type_name.as_deref()?)?;
    // Kernels without cl_khr_fp16 take halves as ushort.
    let is_other_class =
        (declared.class == 'f') != (given.class == 'f') && (given.class, given.size) != ('f', 2);
    // A vector by value is wider than its element; the launch checks that size.
    let is_other_size = declared.size != given.size && param.kind == ParamKind::Buffer;
    (is_other_class || is_other_size).then_some(declared)
}

fn declaration(param: &Param) -> String {
    let kind = match (param.kind, param.size) {
        (ParamKind::Buffer, _) => "buffer".into(),
        (ParamKind::GroupMemory { .. }, _) => "group memory".into(),
        (ParamKind::Unsupported(what), _) => what.into(),
        (_, Some(size)) => format!("{size} bytes"),
        (_, None) => "value".into(),
    };
    let words: Vec<_> = [
        param.type_name.as_ref().or(Some(&kind)),
        param.name.as_ref(),
    ]
    .into_iter()
    .flatten()
    .cloned()
    .collect();
    words.join(" ")
}
