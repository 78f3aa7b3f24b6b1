//! From a trait object back to the backend's own type.

use std::any::Any;

use crate::error::{Error, ErrorKind, Result};

/// Gives a backend's object its concrete type back: `downcast::<MyKernel>(launch.kernel)`.
#[inline]
pub fn downcast<T: Any>(object: &dyn Any) -> Result<&T> {
    object.downcast_ref().ok_or_else(|| {
        Error::new(
            ErrorKind::InvalidArgument,
            "an object of another backend was passed",
        )
    })
}
