//! Declares HIP's functions once, for loading, for linking and for the check against `hip-sys`.

/// A table of required HIP functions, with CUDA's name for each after `=` if it has one.
macro_rules! declare_table {
    (
        $(#[$attribute:meta])*
        $table:ident { $(fn $name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)? $(= $cuda:literal)?;)* }
    ) => {
        $(#[$attribute])*
        #[allow(non_snake_case, clippy::type_complexity)]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($arg: $type),*) -> declare_table!(@result $($result)?),)*
        }

        #[allow(clippy::missing_transmute_annotations)]
        impl $table {
            /// Looks each function up, under the name that `choose` picks from HIP's and CUDA's.
            ///
            /// # Safety
            /// `library` is the vendor's library to which those names belong.
            #[cfg_attr(feature = "linked", allow(dead_code))]
            pub unsafe fn load(
                library: &anyroc_support::library::Library,
                choose: fn(&[&'static str]) -> &'static str,
            ) -> anyroc_core::Result<Self> {
                Ok(Self {
                    $($name: {
                        let symbol = library.required_symbol(&[choose(&[stringify!($name) $(, $cuda)?])])?;
                        // SAFETY: the signature is that of the vendor's header.
                        unsafe { std::mem::transmute(symbol) }
                    },)*
                })
            }

            #[cfg(feature = "linked")]
            pub fn linked() -> Self {
                Self {
                    // SAFETY: the signatures differ only in how integers and pointers are spelled.
                    $($name: unsafe { std::mem::transmute(hip_sys::hiprt::$name as *const ()) },)*
                }
            }

            /// Each function's name, with our signature and that of `hip-sys`.
            #[cfg(all(test, feature = "linked"))]
            pub(super) fn signatures() -> Vec<(&'static str, [Vec<crate::sys::cross_check::Shape>; 2])> {
                use crate::sys::cross_check::Signature;
                let ours = Self::linked();
                vec![$({
                    let theirs: unsafe extern "C" fn($(declare_table!(@any $arg)),*) -> _ = hip_sys::hiprt::$name;
                    (stringify!($name), [ours.$name.shapes(), theirs.shapes()])
                },)*]
            }
        }
    };
    (@result) => { crate::sys::common::Status };
    (@result $result:ty) => { $result };
    (@any $arg:ident) => { _ };
}
