//! Equality of handles, which compares the objects that they name and not their contents.

/// Implements `Eq` and `Hash` by a key that is the same for all handles to one object.
macro_rules! identify_by {
    ($handle:ty, |$this:ident| $key:expr) => {
        impl PartialEq for $handle {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                let key = |$this: &Self| $key;
                key(self) == key(other)
            }
        }

        impl Eq for $handle {}

        impl std::hash::Hash for $handle {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                let $this = self;
                std::hash::Hash::hash(&$key, state);
            }
        }
    };
}
pub(crate) use identify_by;
