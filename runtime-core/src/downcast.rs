//! From a trait object back to the backend's own type.

use std::any::Any;

use crate::error::{Error, ErrorKind, Result};

/// Gives a backend's object its concrete type back: `downcast::<MyKernel>(launch.kernel)`.
///
/// # Errors
/// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the object has another type.
#[inline]
pub fn downcast<T: Any>(object: &dyn Any) -> Result<&T> {
    object.downcast_ref().ok_or_else(|| {
        Error::new(
            ErrorKind::InvalidArgument,
            "an object of another backend was passed",
        )
    })
}
