//! Number types, by the names that NumPy gives them.

use anyroc::ElementType::{self, *};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

const NAMES: [(ElementType, &str); 13] = [
    (Untyped, ""),
    (F32, "float32"),
    (F64, "float64"),
    (I32, "int32"),
    (U32, "uint32"),
    (I64, "int64"),
    (U64, "uint64"),
    (I8, "int8"),
    (U8, "uint8"),
    (I16, "int16"),
    (U16, "uint16"),
    (F16, "float16"),
    (Bf16, "bfloat16"),
];

#[derive(Clone, Copy)]
pub struct Element(pub ElementType);

impl FromPyObject<'_, '_> for Element {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let name: &str = object.extract()?;
        let found = NAMES.iter().find(|known| known.1 == name);
        let unknown = || PyValueError::new_err(format!("no number type is called {name:?}"));
        found.map(|known| Self(known.0)).ok_or_else(unknown)
    }
}

pub fn name_of(element: ElementType) -> &'static str {
    let found = NAMES.iter().find(|known| known.0 == element);
    found.map_or("", |known| known.1)
}

/// Whether a pointer to `declared` takes a buffer of `given`.
#[pyfunction]
pub fn accepts(declared: Element, given: Element) -> bool {
    declared.0.accepts(given.0)
}
