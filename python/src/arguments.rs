//! Arguments that `anyroc._arguments` has converted to their parameters' types.

use anyroc::dynamic::{Arg, Args};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt};

use crate::buffer::Buffer;
use crate::element::Element;

pub enum Argument {
    /// From `None`.
    Null,
    Buffer(Py<Buffer>),
    Variable(Py<Variable>),
    /// From a pair of bytes and the name of a number type.
    Value(Vec<u8>, Element),
    /// From an integer.
    GroupMemory(usize),
    /// From bytes.
    Packed(Vec<u8>),
}

impl FromPyObject<'_, '_> for Argument {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(if object.is_none() {
            Self::Null
        } else if let Ok(buffer) = object.cast::<Buffer>() {
            Self::Buffer(buffer.to_owned().unbind())
        } else if let Ok(variable) = object.cast::<Variable>() {
            Self::Variable(variable.to_owned().unbind())
        } else if object.is_instance_of::<PyInt>() {
            Self::GroupMemory(object.extract()?)
        } else if let Ok(block) = object.cast::<PyBytes>() {
            Self::Packed(block.as_bytes().to_vec())
        } else {
            let (bytes, element): (Bound<'_, PyBytes>, _) = object.extract()?;
            Self::Value(bytes.as_bytes().to_vec(), element)
        })
    }
}

impl Argument {
    pub fn borrow(&self) -> Arg<'_> {
        match self {
            Self::Null => Arg::NULL,
            Self::Buffer(buffer) => Arg::of(&buffer.get().0),
            Self::Variable(variable) => Arg::of(&variable.get().0),
            Self::Value(bytes, element) => Arg::value(bytes, element.0),
            Self::GroupMemory(size) => Arg::group_memory(*size),
            Self::Packed(block) => Arg::packed(block),
        }
    }
}

/// A launch's arguments, and the further buffers that it reaches.
#[derive(FromPyObject)]
pub struct Arguments(pub Vec<Argument>, pub Vec<Py<Buffer>>);

impl Arguments {
    pub fn borrow(&self) -> impl anyroc::Arguments {
        let reached = self.1.iter().map(|buffer| Arg::reached(&buffer.get().0));
        Args(self.0.iter().map(Argument::borrow).chain(reached))
    }
}

#[pyclass(frozen, module = "anyroc._native")]
pub struct Variable(pub anyroc::Variable);

#[pymethods]
impl Variable {
    #[new]
    fn new(value: Argument) -> Self {
        Self(anyroc::Variable::new(value.borrow()))
    }
}
