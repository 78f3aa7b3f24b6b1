//! The description of a vendor library.

/// How one vendor library is named and where it comes from.
#[derive(Clone, Copy, Debug)]
pub struct LibrarySpec {
    /// What messages call it.
    pub title: &'static str,
    /// Its file names on Linux, newest first. Runtime packages ship only the versioned ones.
    pub linux_names: &'static [&'static str],
    /// Its file names on Windows, newest first. A `#` stands for any digit.
    pub windows_names: &'static [&'static str],
    /// Whether it is part of ROCm, all of which must come from one installation.
    pub in_rocm: bool,
    /// What to do when it is missing.
    pub cure: &'static str,
}

impl LibrarySpec {
    pub(super) fn names(&self) -> &'static [&'static str] {
        if cfg!(windows) {
            self.windows_names
        } else {
            self.linux_names
        }
    }
}
