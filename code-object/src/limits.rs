//! What a file may ask of the reader. Past any of these it is refused with
//! [`Error::Limit`](crate::Error::Limit).

/// Bytes that one compressed bundle may inflate to.
pub const INFLATED_BYTES: u64 = if cfg!(fuzzing) { 1 << 22 } else { 1 << 32 };
/// Bytes that all the compressed bundles of a file may inflate to, together.
pub const INFLATED_FILE_BYTES: u64 = 16 * INFLATED_BYTES;
/// Bytes in the window of a zstd frame, all of which are held before the first can be checked.
/// It is the most that LLVM writes.
pub const ZSTD_WINDOW_BYTES: u64 = if cfg!(fuzzing) { 1 << 22 } else { 1 << 27 };
/// Entries in one bundle.
pub const BUNDLE_ENTRIES: u64 = 4096;
/// Bytes in the ID of a bundle entry.
pub const ENTRY_ID_BYTES: u64 = 1024;
/// Bundles and bare objects in one file.
pub const BUNDLES: u64 = 65_536;
/// Depth of the lists and maps in an object's metadata.
pub const METADATA_DEPTH: u64 = 32;
/// Bytes in a kernel's argument block.
pub const KERNARG_BYTES: u64 = 1 << 24;
/// Bytes in the loaded image of an object, zero-filled variables included.
pub const IMAGE_BYTES: u64 = if cfg!(fuzzing) { 1 << 22 } else { 1 << 32 };
/// Bytes in a demangled name. A longer one is shown mangled.
pub const DEMANGLED_BYTES: usize = 1 << 16;
