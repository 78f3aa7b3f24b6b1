//! From the command line's arguments to buffers and values for a kernel's parameters.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, bail};
use anyroc::{ArgList, Buffer, GroupMemory, Kernel, Null, Param, ParamKind, Queue};

use super::argument::Argument;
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
                .add(queue, kernel, index, argument)
                .with_context(|| format!("kernel {:?}, {place}", kernel.name()))?;
            bound.descriptions.push(format!("{place}: {given}"));
        }
        Ok(bound)
    }

    /// Says what it added.
    fn add(
        &mut self,
        queue: &Queue,
        kernel: &Kernel,
        index: usize,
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
                let (declared, given) = (kernel.element_type(index, false), element.in_library());
                // The launch reports a wrong size, and knows that of a vector.
                let has_other_size = kernel.properties().params[index]
                    .size
                    .is_some_and(|size| size as usize != bytes.len());
                let is_only_size = has_other_size && declared.is_float() == given.is_float();
                if !declared.accepts(given) && !is_only_size {
                    // There is no form for bf16, whose bits a u16 holds.
                    let form = declared.to_string().replace("bf16", "u16");
                    bail!(
                        "expected {declared}, but got {element}; write {form}:VALUE, or bytes:HEX for other bits"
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
        let declared = kernel.element_type(index, true);
        if !declared.accepts(element.in_library()) {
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
