//! The ranges that a launch uses, and which of them it only reads.

use std::sync::Arc;

use super::args::{Arguments, RawArgument};
use super::signature::Signature;
use crate::memory::{OwnedUses, View};
use crate::order::{Mode, Uses};

/// The buffers among the arguments of a kernel.
pub(crate) struct UsesOf<'a, A>(pub &'a Signature, pub &'a A);

impl<'a, A: Arguments> UsesOf<'a, A> {
    #[inline(always)]
    fn each_view(&self, mut visit: impl FnMut(&'a Arc<View>, Mode)) {
        let mut proved = self.0.layout.proved_read_only;
        self.1.each(
            #[inline(always)]
            |argument| match argument {
                RawArgument::Reached(view, mode) => visit(view, mode),
                _ => {
                    if let Some((view, mode)) = argument.buffer() {
                        visit(view, if proved & 1 == 0 { mode } else { Mode::Read });
                    }
                    proved >>= 1;
                }
            },
        );
    }
}

impl<A: Arguments> Uses for UsesOf<'_, A> {
    type Range = View;

    #[inline(always)]
    fn each(&self, mut visit: impl FnMut(&View, Mode)) {
        self.each_view(
            #[inline(always)]
            |view, mode| visit(view, mode),
        );
    }
}

/// The buffers among the arguments of `kernel`, to be kept alive.
pub(crate) fn uses_of(kernel: &Signature, args: &impl Arguments) -> OwnedUses {
    let mut uses = Vec::new();
    UsesOf(kernel, args).each_view(|view, mode| uses.push((view.clone(), mode)));
    uses
}
