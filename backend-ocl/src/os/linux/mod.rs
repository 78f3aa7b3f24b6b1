//! The dynamic loader, signals and threads of Linux with glibc.

mod imports;
mod signals;
mod stacks;

pub(crate) use imports::{find_symbol, redirect_import};
pub(crate) use signals::{keeping_signal_handlers, pass_kernels_divisions_to_pocl};
pub(crate) use stacks::{thread_stack_size, with_large_thread_stacks};
