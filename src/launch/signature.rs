//! What a kernel takes, and the words for a launch that does not suit it.

use anyroc_core::{
    self as backend, Error, ErrorKind, KernelProperties, Launch, Param, ParamKind, Result, Slot,
};

use super::args::{Arguments, RawArgument};
use super::grid::{Grid, Shape};
use super::plain::{PlainBlock, PlainLayout};
use super::reading::Reading;
use crate::device::Device;

/// The most bytes of arguments that a kernel may take.
pub(super) const LARGEST_BLOCK: usize = 64 << 10;

/// A loaded kernel, with what each of its launches is checked against.
pub(crate) struct Signature {
    pub name: String,
    pub properties: KernelProperties,
    /// The length of the argument block, if the metadata gives every offset and size.
    pub(super) block_len: Option<usize>,
    /// One for each parameter.
    pub(super) readings: Box<[Reading]>,
    plain: Option<PlainLayout>,
    pub backend: Box<dyn backend::Kernel>,
}

impl Signature {
    pub fn new(name: &str, backend: Box<dyn backend::Kernel>) -> Result<Self> {
        let properties = backend.properties().clone();
        let end = |param: &Param| Some(param.offset? as usize + param.size? as usize);
        let block_len = properties
            .params
            .iter()
            .try_fold(0, |len, param| Some(end(param)?.max(len)));
        if let Some(len) = block_len.filter(|&len| len > LARGEST_BLOCK) {
            let message = format!(
                "kernel {name:?} takes {len} bytes of arguments, over the limit of {LARGEST_BLOCK}"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(Self {
            name: name.to_owned(),
            readings: properties.params.iter().map(Reading::of).collect(),
            plain: PlainLayout::of(&properties.params),
            properties,
            block_len,
            backend,
        })
    }

    /// The launch, if it is plain, not empty, and passes every check.
    #[inline(always)]
    pub fn plain_launch<'a>(
        &'a self,
        block: &'a mut PlainBlock,
        device: &Device,
        grid: &Grid,
        args: &impl Arguments,
    ) -> Option<Launch<'a>> {
        let layout = self.plain.as_ref()?;
        let shape = grid.check(&self.properties, device.info()).ok()?;
        let room = device
            .info()
            .max_group_memory
            .checked_sub(self.properties.group_memory)?;
        let dynamic = u32::try_from(grid.dynamic_group_memory())
            .ok()
            .filter(|&bytes| bytes <= room)?;
        let block = block.zeroed(layout.len);
        if !layout.pack(block, device, args) {
            return None;
        }
        self.launch(shape, dynamic, block, &layout.slots)
    }

    /// A checked launch as backends take it, unless its grid is empty.
    #[inline(always)]
    pub(super) fn launch<'a>(
        &'a self,
        shape: Shape,
        dynamic_group_memory: u32,
        block: &'a [u8],
        slots: &'a [Slot],
    ) -> Option<Launch<'a>> {
        let mut launch = Launch::new(&*self.backend);
        (launch.groups, launch.group_size, launch.rank) =
            (shape.groups, shape.group_size, shape.rank);
        (launch.dynamic_group_memory, launch.block, launch.slots) =
            (dynamic_group_memory, block, slots);
        shape
            .groups
            .iter()
            .all(|&count| count > 0)
            .then_some(launch)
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

    #[cold]
    pub(super) fn refuse_kind(&self, index: usize, given: RawArgument<'_>) -> Error {
        let param = &self.properties.params[index];
        if let RawArgument::Value(bytes, found) = given
            && found.clashes_with(self.readings[index])
            && param.size == Some(bytes.len() as u32)
        {
            let (expected, found) = (self.readings[index].noun(), found.noun());
            return self.refuse_argument(index, format_args!("expected {expected}, but got {found}; if its bits are meant, wrap it in ByValue"));
        }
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
            _ => sized("an argument"),
        };
        let found = match given {
            RawArgument::Value(bytes, _) | RawArgument::Block(bytes) => {
                format!("a value of {} bytes", bytes.len())
            }
            RawArgument::Buffer(_) | RawArgument::Reached(_) => "a buffer".into(),
            RawArgument::Address(_) => "a buffer's address".into(),
            RawArgument::Null => "null".into(),
            RawArgument::GroupMemory(_) => "group memory".into(),
        };
        self.refuse_argument(index, format_args!("expected {expected}, but got {found}"))
    }
}

/// Its type and name, as far as the metadata has them.
fn declaration(param: &Param) -> Option<String> {
    let words: Vec<_> = [&param.type_name, &param.name]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect();
    (!words.is_empty()).then(|| words.join(" ").escape_debug().to_string())
}
