//! The way in which an ioctl fails.

/// The value that its caller finds in `errno`.
pub struct Errno(pub i32);
