//! What a kernel takes, and the error messages for a launch that does not suit it.

use anyroc_compiler::Parameter;
use anyroc_core::{self as backend, Error, ErrorKind, KernelProperties, Param, ParamKind, Result};

use super::args::RawArgument;
use super::declared::declared_types;
use super::layout::Layout;
use crate::device::Device;
use crate::memory::ElementType;

/// The most bytes of arguments that a kernel may take.
pub(super) const MAX_BLOCK: usize = 64 << 10;

/// A loaded kernel, with everything that its launches are checked against.
pub(crate) struct Signature {
    pub name: String,
    pub properties: KernelProperties,
    pub(super) layout: Layout,
    pub backend: Box<dyn backend::Kernel>,
}

impl Signature {
    /// `in_source` is the kernel's parameter list as its source declares it, if that is known.
    pub fn new(
        name: &str,
        backend: Box<dyn backend::Kernel>,
        in_source: Option<&[Parameter]>,
    ) -> Result<Self> {
        let mut properties = backend.properties().clone();
        let declared = declared_types(name, &mut properties.params, in_source);
        let layout = Layout::new(&properties.params, declared);
        if layout.len > MAX_BLOCK {
            let message = format!(
                "kernel {name:?} takes {} bytes of arguments, over the limit of {MAX_BLOCK}",
                layout.len
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(Self {
            name: name.to_owned(),
            properties,
            layout,
            backend,
        })
    }

    /// Keeps its launches off the stack, so that the usual launch need not ask whether it is checked.
    pub fn prepare_for(&mut self, device: &Device) {
        if device.is_checked() {
            self.layout.fixed_slots = None;
        }
    }

    /// The number type that a parameter is declared with, or that it points to.
    pub fn element_type(&self, index: usize, of_pointer: bool) -> ElementType {
        let declared = self
            .layout
            .params
            .get(index)
            .and_then(|param| param.declared);
        declared
            .filter(|declared| declared.is_pointer == of_pointer)
            .map_or(ElementType::Untyped, |declared| declared.element)
    }

    /// Returns `dynamic`, if the device has that many bytes of group memory beside the kernel's own.
    #[inline(always)]
    pub(super) fn fit_group_memory(&self, device: &Device, dynamic: u64) -> Option<u32> {
        let room = device
            .info()
            .max_group_memory
            .checked_sub(self.properties.group_memory)?;
        (dynamic <= u64::from(room)).then_some(dynamic as u32)
    }

    #[cold]
    pub fn refuse(&self, problem: impl std::fmt::Display) -> Error {
        Error::new(
            ErrorKind::InvalidLaunch,
            format!("cannot launch kernel {:?}: {problem}", self.name),
        )
    }

    #[cold]
    pub(super) fn refuse_count(&self, found: usize) -> Error {
        let params = &self.properties.params;
        let declarations: Option<Vec<_>> = params.iter().map(declaration).collect();
        let list = declarations
            .filter(|list| !list.is_empty())
            .map(|list| format!("; it takes ({})", list.join(", ")));
        self.refuse(format_args!(
            "expected {} arguments, but got {found}{}",
            params.len(),
            list.unwrap_or_default()
        ))
    }

    #[cold]
    pub(super) fn refuse_argument(&self, index: usize, problem: impl std::fmt::Display) -> Error {
        let declaration = declaration(&self.properties.params[index])
            .map(|text| format!(" ({text})"))
            .unwrap_or_default();
        self.refuse(format_args!("argument {index}{declaration}: {problem}"))
    }

    /// The error for a refused argument, if its kind and size are right and so its type is wrong.
    #[cold]
    pub(super) fn refuse_type(&self, index: usize, argument: RawArgument<'_>) -> Option<Error> {
        let param = &self.layout.params[index];
        let (expected, is_pointer) = param
            .declared
            .map(|declared| (declared.element, declared.is_pointer))?;
        let problem = match argument {
            RawArgument::Buffer(_, found) | RawArgument::Address(_, found) if is_pointer => {
                let found = found.element;
                Some(format!(
                    "expected a buffer of {expected}, but got a buffer of {found}; make it with elements of {expected}, or use `cast` if its bits are meant"
                ))
            }
            RawArgument::Value(bytes, found)
                if !is_pointer && param.size as usize == bytes.len() =>
            {
                let nouns = match (expected.is_float(), found.is_float()) {
                    (true, false) => {
                        format!("a float, but got an integer ({found} for {expected})")
                    }
                    (false, true) => {
                        format!("an integer, but got a float ({found} for {expected})")
                    }
                    _ => format!("{expected}, but got {found}"),
                };
                Some(format!(
                    "expected {nouns}; if its bits are meant, wrap it in ByValue"
                ))
            }
            _ => None,
        };
        problem.map(|problem| self.refuse_argument(index, problem))
    }

    /// The error for an argument of the wrong kind or size.
    #[cold]
    pub(super) fn refuse_kind(&self, index: usize, argument: RawArgument<'_>) -> Error {
        let param = &self.properties.params[index];
        let sized = |what: &str| {
            param
                .size
                .map_or(what.to_owned(), |size| format!("{what} of {size} bytes"))
        };
        let expected = match param.kind {
            ParamKind::Value => sized("a value"),
            ParamKind::Buffer => "a buffer or null".into(),
            ParamKind::GroupMemory { .. } => "group memory".into(),
            ParamKind::Unsupported(what) => {
                return self.refuse_argument(
                    index,
                    format_args!("it is of the kind {what}, which anyroc cannot pass"),
                );
            }
            _ => match self.layout.params[index].declared {
                Some(declared) if declared.is_pointer => "a buffer or null".into(),
                Some(_) => sized("a value"),
                None => sized("an argument"),
            },
        };
        let found = match argument {
            RawArgument::Value(bytes, _) | RawArgument::Block(bytes) => {
                format!("a value of {} bytes", bytes.len())
            }
            RawArgument::Buffer(..) | RawArgument::Reached(..) => "a buffer".into(),
            RawArgument::Address(..) => "a buffer's address".into(),
            RawArgument::Null => "null".into(),
            RawArgument::GroupMemory(_) => "group memory".into(),
        };
        self.refuse_argument(index, format_args!("expected {expected}, but got {found}"))
    }
}

/// A parameter's type and name, as far as they are known.
fn declaration(param: &Param) -> Option<String> {
    let words: Vec<_> = [&param.type_name, &param.name]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect();
    (!words.is_empty()).then(|| words.join(" ").escape_debug().to_string())
}
