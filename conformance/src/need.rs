use anyroc::{Feature, Language};

/// Something without which a case is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// The device has this feature.
    Feature(Feature),
    /// The device runs this language, and a compiler for it is installed.
    Compiler(Language),
    /// The [`CountingAllocator`](crate::CountingAllocator) is the global one.
    CountingAllocator,
}
