//! Declares a library's functions once, as a table of pointers.

/// Declares a struct of function pointers and its `load(&Library)`.
///
/// A function is looked up under its own name, or under those listed after `=`, in order.
///
/// ```
/// anyroc_support::function_table! {
///     /// The functions that we call.
///     pub struct Table {
///         required { fn cuMemFree(address: u64) -> i32 = ["cuMemFree_v2"]; }
///         optional { fn cuInit(flags: u32) -> i32; }
///     }
/// }
/// ```
#[macro_export]
macro_rules! function_table {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $table:ident {
            required { $(fn $name:ident($($arg:ident: $type:ty),* $(,)?) $(-> $result:ty)? $(= [$($symbol:literal),+])?;)* }
            optional { $(fn $o_name:ident($($o_arg:ident: $o_type:ty),* $(,)?) $(-> $o_result:ty)? $(= [$($o_symbol:literal),+])?;)* }
        }
    ) => {
        $(#[$attribute])*
        #[allow(non_snake_case, missing_docs, clippy::type_complexity)]
        $visibility struct $table {
            $(pub $name: unsafe extern "C" fn($($arg: $type),*) $(-> $result)?,)*
            $(pub $o_name: Option<unsafe extern "C" fn($($o_arg: $o_type),*) $(-> $o_result)?>,)*
        }

        impl $table {
            /// Looks every function up.
            ///
            /// # Safety
            /// Where `library` exports a declared name, it has the declared signature.
            #[allow(dead_code, clippy::missing_transmute_annotations)]
            $visibility unsafe fn load(library: &$crate::library::Library) -> $crate::Result<Self> {
                Ok(Self {
                    $($name: {
                        let symbol = library.required_symbol($crate::function_table!(@names $name $($($symbol)+)?))?;
                        // SAFETY: the caller vouches for the signature.
                        unsafe { ::std::mem::transmute(symbol) }
                    },)*
                    $($o_name: {
                        let symbol = library.symbol($crate::function_table!(@names $o_name $($($o_symbol)+)?));
                        // SAFETY: as above, and null is `None` in both types.
                        unsafe { ::std::mem::transmute(symbol) }
                    },)*
                })
            }
        }
    };
    (@names $name:ident) => { &[stringify!($name)] };
    (@names $name:ident $($symbol:literal)+) => { &[$($symbol),+] };
}
