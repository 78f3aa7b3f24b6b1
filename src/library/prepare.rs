//! Finds an invocation's kernel, and checks and packs its arguments.

use std::borrow::Cow;
use std::sync::Arc;

use anyroc_core::{Error, ErrorKind, Launch, Param, ParamKind, Result};

use super::catalog::{Catalog, Found};
use super::invocation::Invocation;
use super::template::{PackedTemplate, Wanted};
use crate::launch::{
    Arguments, CheckedLaunch, PackedBlock, RawArgument, Sealed, StackBlock, uses_of,
};
use crate::memory::{ElementType, OwnedUses, View};
use crate::order::{Mode, Uses};

/// An invocation that has found its kernel and passed every check.
pub(super) struct Ready {
    catalog: u64,
    pub found: Found,
    pub packed: CheckedLaunch,
    pub buffers: OwnedUses,
}

/// An invocation whose template has been packed.
pub(super) struct Relaunch<'a> {
    invocation: &'a Invocation,
    pub template: &'a PackedTemplate,
}

impl Invocation {
    /// Finds its kernel in `catalog` and checks the launch, unless that has been done.
    #[inline]
    pub(super) fn ready(&self, catalog: &Catalog) -> Result<Cow<'_, Arc<Ready>>> {
        match self.ready.get() {
            Some(ready) if ready.catalog == catalog.id => Ok(Cow::Borrowed(ready)),
            _ => self.prepare(catalog).map(Cow::Owned),
        }
    }

    /// `None` unless only its grid and its bound arguments remain to be checked.
    #[inline]
    pub(super) fn as_relaunch(&self, catalog: &Catalog) -> Option<Relaunch<'_>> {
        let template = self.template.packed.get()?;
        let applies = template.catalog == catalog.id
            && self.ready.get().is_none()
            && self.unbound().next().is_none();
        applies.then_some(Relaunch {
            invocation: self,
            template,
        })
    }

    fn prepare(&self, catalog: &Catalog) -> Result<Arc<Ready>> {
        let template = &*self.template;
        if self.unbound().next().is_some() || template.block.is_some() && !template.names.is_empty()
        {
            return Err(self.refuse_arguments());
        }
        let found = self.look_up(catalog)?;
        let (signature, arguments) = (found.kernel.signature(), self.arguments(&found));
        let packed = CheckedLaunch::of(signature, found.kernel.device(), &self.grid, &arguments)?;
        if template.packed.get().is_none()
            && template.block.is_none()
            && let Some(block) = PackedBlock::of(signature, &packed)
        {
            template.packed.get_or_init(|| PackedTemplate {
                catalog: catalog.id,
                found: found.clone(),
                block,
                buffers: uses_of(signature, &template.values),
            });
        }
        let ready = Arc::new(Ready {
            catalog: catalog.id,
            buffers: uses_of(signature, &arguments),
            found,
            packed,
        });
        self.ready.get_or_init(|| ready.clone());
        Ok(ready)
    }

    fn look_up(&self, catalog: &Catalog) -> Result<Found> {
        let Wanted {
            kernel,
            file,
            found,
        } = &*self.template.wanted;
        if let Some((_, found)) = found.get().filter(|(id, _)| *id == catalog.id) {
            return Ok(found.clone());
        }
        catalog.find(kernel, file.as_deref()).inspect(|new| {
            found.get_or_init(|| (catalog.id, new.clone()));
        })
    }

    pub(super) fn arguments<'a>(&'a self, found: &'a Found) -> AdaptedArguments<'a> {
        AdaptedArguments {
            invocation: self,
            params: &found.kernel.signature().properties.params,
        }
    }

    #[cold]
    fn refuse_arguments(&self) -> Error {
        let name = |(_, index): (usize, usize)| &self.template.names[index];
        let unbound: Vec<_> = self.unbound().map(name).collect();
        let problem = if unbound.is_empty() {
            "expected named arguments or a packed block, but got both".into()
        } else {
            format!("{unbound:?} reserved, but never bound")
        };
        Error::new(
            ErrorKind::InvalidLaunch,
            format!("cannot launch kernel {:?}: {problem}", self.kernel_name()),
        )
    }
}

impl<'a> Relaunch<'a> {
    /// The launch, or `None` if it has to be checked in full.
    #[inline(always)]
    pub fn pack(&self, stack: &'a mut StackBlock) -> Option<Launch<'a>> {
        let (kernel, invocation) = (&self.template.found.kernel, self.invocation);
        let params = &kernel.signature().properties.params;
        let changes = invocation.bindings().map(
            #[inline(always)]
            |(index, bound)| (index, adapt(params.get(index), bound.to_raw())),
        );
        let block = &self.template.block;
        block.relaunch(
            stack,
            kernel.signature(),
            kernel.device(),
            &invocation.grid,
            changes,
        )
    }
}

impl Uses for Relaunch<'_> {
    type Range = View;

    #[inline(always)]
    fn each(&self, mut visit: impl FnMut(&View, Mode)) {
        for (view, mode) in &self.template.buffers {
            visit(view, *mode);
        }
        let signature = self.template.found.kernel.signature();
        for (index, bound) in self.invocation.bindings() {
            if let Some((view, mode)) = bound.to_raw().buffer() {
                visit(view, signature.mode_at(index, mode));
            }
        }
    }
}

/// Turns a pointer into a value if the metadata declares one.
#[inline(always)]
fn adapt<'a>(param: Option<&Param>, argument: RawArgument<'a>) -> RawArgument<'a> {
    let may_hide_a_pointer =
        |param: &Param| param.kind == ParamKind::Value && param.size == Some(8);
    match argument {
        RawArgument::Buffer(view, of) if param.is_some_and(may_hide_a_pointer) => {
            RawArgument::Address(view, of)
        }
        RawArgument::Null if param.is_some_and(may_hide_a_pointer) => {
            RawArgument::Value(&[0; 8], ElementType::U64)
        }
        other => other,
    }
}

/// All the arguments of an invocation, [adapted](adapt) to its kernel.
pub(super) struct AdaptedArguments<'a> {
    invocation: &'a Invocation,
    params: &'a [Param],
}

impl Sealed for AdaptedArguments<'_> {}

impl Arguments for AdaptedArguments<'_> {
    fn each<'a>(&'a self, mut visit: impl FnMut(RawArgument<'a>)) {
        let template = &self.invocation.template;
        if let Some(block) = &template.block {
            visit(RawArgument::Block(block));
        }
        let (mut bindings, mut index) = (self.invocation.bindings().peekable(), 0);
        template.values.each(|argument| {
            let bound = bindings.next_if(|&(at, _)| at == index);
            let argument = bound.map_or(argument, |(_, bound)| bound.to_raw());
            visit(adapt(self.params.get(index), argument));
            index += 1;
        });
    }
}
