//! Watches what a program asks of ROCr, for the facts that never reach a kernel driver: the exact
//! size of each block, and the file of each code object.
//!
//! ROCr loads the libraries in `HSA_TOOLS_LIB`, and lets them replace entries in the table through
//! which all its exported functions go. That shows every call, whether HIP, OpenCL or the program
//! makes it, and whether it was linked or looked up with `dlsym`.

mod blocks;
mod code_objects;
mod locks;
mod table;

use crate::driver::Driver;
use crate::machine::Machine;
use crate::report;
use table::{ApiTables, Table};

type Status = u32;
const SUCCESS: Status = 0;

/// Defines hooks for functions of ROCr, and an `install` that puts them in place. Each body gets
/// the function that it replaces under the name in bars.
macro_rules! hooks {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) |$next:ident| $body:block)*) => {
        pub fn install(table: &super::Table) -> Result<(), String> {
            $({
                static NEXT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
                extern "C" fn hook($($argument: $type),*) -> super::Status {
                    let next = NEXT.load(std::sync::atomic::Ordering::SeqCst);
                    // SAFETY: the signature is ROCr's own, and each body passes on its caller's
                    // arguments or others that are as valid.
                    let $next = unsafe {
                        std::mem::transmute::<usize, extern "C" fn($($type),*) -> super::Status>(next)
                    };
                    $body
                }
                table.replace(stringify!($name), hook as *const () as usize, &NEXT)?;
            })*
            Ok(())
        }
    };
}
use hooks;

fn machine() -> &'static Machine {
    let driver = Driver::started();
    driver.expect("hooks are installed after the start").machine
}

#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(tables: *const ApiTables) -> bool {
    let Some(Driver { machine, .. }) = Driver::started() else {
        return false;
    };
    // SAFETY: ROCr passes its tables, and calls nothing through them while it starts.
    let installed = unsafe { Table::new(&*tables) }.and_then(|table| {
        code_objects::install(&table)?;
        locks::install(&table)?;
        machine.check.iter().try_for_each(|check| {
            check.set_watching();
            blocks::install(&table)
        })
    });
    installed.unwrap_or_else(|why| report::fail(format_args!("cannot watch this ROCr: {why}")));
    true
}

/// ROCr frees all that is left, and may start again later.
#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    let machine = machine();
    locks::forget_all();
    machine.code.unload(|_| true);
    machine.check.iter().for_each(|check| check.forget_all());
}
