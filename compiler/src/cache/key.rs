//! What names an entry.

use std::path::Path;

pub(crate) type Key = blake3::Hash;

/// Hashes a list of fields, so that no two lists give the same bytes.
pub(crate) struct KeyBuilder(blake3::Hasher);

impl KeyBuilder {
    pub(crate) fn new(purpose: &str) -> Self {
        let mut builder = Self(blake3::Hasher::new());
        builder.add(env!("CARGO_PKG_VERSION")).add(purpose);
        builder
    }

    pub(crate) fn add(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        let field = field.as_ref();
        self.0
            .update(&(field.len() as u64).to_le_bytes())
            .update(field);
        self
    }

    pub(crate) fn add_path(&mut self, path: &Path) -> &mut Self {
        self.add(path.as_os_str().as_encoded_bytes())
    }

    pub(crate) fn add_list(&mut self, fields: &[impl AsRef<[u8]>]) -> &mut Self {
        fields
            .iter()
            .fold(self.add((fields.len() as u64).to_le_bytes()), Self::add)
    }

    pub(crate) fn finish(&self) -> Key {
        self.0.finalize()
    }
}
