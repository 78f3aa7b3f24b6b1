//! Declares a library's functions once, as a table of pointers.
//!
//! The compile worker is built without Cargo and includes this file through a symbolic link, so
//! it may use only `std`.

use std::ffi::c_void;
use std::ptr::NonNull;

/// Something in which a [`function_table!`](crate::function_table) can look functions up: a loaded
/// library, or a closure with the arguments of [`find`](Self::find).
pub trait Exports {
    /// Says that a function is missing.
    type Error;

    /// The address of the function that a table calls `name` and expects under `symbol`.
    fn find(&self, name: &str, symbol: &str) -> Result<NonNull<c_void>, Self::Error>;
}

impl<E, F: Fn(&str, &str) -> Result<NonNull<c_void>, E>> Exports for F {
    type Error = E;

    fn find(&self, name: &str, symbol: &str) -> Result<NonNull<c_void>, E> {
        self(name, symbol)
    }
}

/// Declares a struct of function pointers, and a `load` that fills it from some [`Exports`].
///
/// A function's symbol is its own name, or the text after `=`. If the table is followed by
/// `also NAME;`, the macro `NAME!` is given the struct's name and the required functions too.
///
/// ```
/// anyroc_support::function_table! {
///     /// The functions that we call.
///     pub struct Table {
///         required { fn cuMemFree(address: u64) -> i32 = "cuMemFree_v2"; }
///         optional { fn cuInit(flags: u32) -> i32; }
///     }
/// }
/// ```
#[macro_export]
macro_rules! function_table {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $table:ident {
            required { $(fn $name:ident $arguments:tt $(-> $result:ty)? $(= $symbol:literal)?;)* }
            $(optional { $(fn $o_name:ident $o_arguments:tt $(-> $o_result:ty)? $(= $o_symbol:literal)?;)* })?
        }
        $(also $extension:ident;)?
    ) => {
        $(#[$attribute])*
        #[allow(non_snake_case, missing_docs, clippy::type_complexity)]
        $visibility struct $table {
            $(pub $name: unsafe extern "C" fn $arguments $(-> $result)?,)*
            $($(pub $o_name: Option<unsafe extern "C" fn $o_arguments $(-> $o_result)?>,)*)?
        }

        impl $table {
            /// Looks every function up.
            ///
            /// # Safety
            /// Each function that `exports` finds has the declared signature, and stays loaded.
            #[allow(dead_code, clippy::missing_transmute_annotations)]
            $visibility unsafe fn load<E: $crate::library::Exports>(
                exports: &E,
            ) -> ::std::result::Result<Self, E::Error> {
                Ok(Self {
                    $($name: {
                        let address = $crate::function_table!(@find exports $name $($symbol)?)?;
                        // SAFETY: the caller vouches for the signature.
                        unsafe { ::std::mem::transmute(address) }
                    },)*
                    $($($o_name: {
                        let address = $crate::function_table!(@find exports $o_name $($o_symbol)?).ok();
                        // SAFETY: as above, and null is `None` in both types.
                        unsafe { ::std::mem::transmute(address) }
                    },)*)?
                })
            }
        }

        $crate::function_table!(@also [$($extension)?] $table $($name $arguments)*);
    };
    (@find $exports:ident $name:ident) => { $exports.find(stringify!($name), stringify!($name)) };
    (@find $exports:ident $name:ident $symbol:literal) => { $exports.find(stringify!($name), $symbol) };
    (@also [] $($table:tt)*) => {};
    (@also [$extension:ident] $($table:tt)*) => { $extension!($($table)*); };
}
