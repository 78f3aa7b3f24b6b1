//! What the `linked` feature adds to a table of HIP's functions.

/// Lets a table be filled at link time, and its signatures be compared with those of `hip-sys`.
macro_rules! link_with_hip_sys {
    ($table:ident $($name:ident($($argument:ident: $type:ty),*))*) => {
        #[cfg(feature = "linked")]
        #[allow(clippy::missing_transmute_annotations)]
        impl $table {
            pub fn linked() -> Self {
                Self {
                    // SAFETY: the signatures differ only in how integers and pointers are spelled.
                    $($name: unsafe { std::mem::transmute(hip_sys::hiprt::$name as *const ()) },)*
                }
            }

            /// Each function's name, with our signature and that of `hip-sys`.
            #[cfg(test)]
            pub(super) fn signatures() -> Vec<(&'static str, [Vec<crate::sys::cross_check::Shape>; 2])> {
                use crate::sys::cross_check::Signature;
                let ours = Self::linked();
                vec![$({
                    let theirs: unsafe extern "C" fn($(link_with_hip_sys!(@any $argument)),*) -> _ = hip_sys::hiprt::$name;
                    (stringify!($name), [ours.$name.shapes(), theirs.shapes()])
                },)*]
            }
        }
    };
    (@any $argument:ident) => { _ };
}
