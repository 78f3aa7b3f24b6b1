//! Kernels, and the fast path of a launch.
//!
//! It takes buffers, `None`, and numbers that plainly suit their parameters. It refuses nothing: any
//! other launch goes to `anyroc._arguments`, which converts the rest and has the words for a mistake.

use std::mem::MaybeUninit;
use std::sync::OnceLock;

use anyroc::dynamic::{Arg, Args};
use anyroc::{ElementType, Param, ParamKind};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyType};
use smallvec::SmallVec;

use crate::blocking::detached;
use crate::buffer::Buffer;
use crate::element::{Element, name_of};
use crate::errors::{Fields, fields};
use crate::grid::Grid;

/// NumPy's types of scalars.
static SCALAR_TYPES: OnceLock<Vec<(Py<PyType>, Element)>> = OnceLock::new();

#[pyfunction]
pub fn set_scalar_types(types: Vec<(Py<PyType>, Element)>) {
    SCALAR_TYPES.get_or_init(|| types);
}

/// What the fast path takes for one parameter.
#[derive(FromPyObject)]
struct Takes(
    /// The type of a number, which is `Untyped` if only its size is known. `None` takes no number.
    Option<Element>,
    /// The least and the greatest integer.
    (i64, i64),
    /// The type of a buffer.
    Element,
);

enum Taken<'a> {
    Number([u8; 8], ElementType),
    Other(Arg<'a>),
}

/// The base of `anyroc.Kernel`.
#[pyclass(frozen, subclass, module = "anyroc._native")]
pub struct Kernel {
    pub kernel: anyroc::Kernel,
    /// `None` if no launch may take the fast path.
    takes: Option<Vec<Takes>>,
}

impl From<anyroc::Kernel> for Kernel {
    fn from(kernel: anyroc::Kernel) -> Self {
        Self {
            kernel,
            takes: None,
        }
    }
}

#[pymethods]
impl Kernel {
    #[new]
    fn new(handle: &Self, takes: Option<Vec<Takes>>) -> Self {
        let kernel = handle.kernel.clone();
        Self { kernel, takes }
    }

    fn _describe<'py>(&self, py: Python<'py>) -> PyResult<Fields<'py>> {
        let properties = self.kernel.properties();
        let param = |(index, param): (_, &Param)| {
            let kind = match param.kind {
                ParamKind::Value => "value",
                ParamKind::Buffer => "buffer",
                ParamKind::GroupMemory { .. } => "group-memory",
                ParamKind::Unsupported(what) => what,
                _ => "untyped",
            };
            fields!(
                py,
                param,
                [name, type_name, size, offset, is_read_only],
                kind = kind,
                _number = name_of(self.kernel.element_type(index, false)),
                _pointee = name_of(self.kernel.element_type(index, true)),
            )
        };
        let params = properties.params.iter().enumerate().map(param);
        fields!(
            py,
            properties,
            [max_group_size, group_memory, registers, scratch, wave_size],
            name = self.kernel.name(),
            required_group_size = properties.required_group_size.map(<(_, _, _)>::from),
            params = params.collect::<PyResult<Vec<_>>>()?,
        )
    }

    fn _occupancy(&self, py: Python<'_>, size: u32, memory: usize) -> PyResult<Option<u32>> {
        detached(py, || self.kernel.occupancy(size, memory))
    }
}

impl Takes {
    #[inline(always)]
    fn take<'a>(&self, value: Borrowed<'a, '_, PyAny>) -> Option<Taken<'a>> {
        use ElementType::{Bf16, F16, F32, F64, Untyped};
        let &Self(number, (least, greatest), Element(pointee)) = self;
        let float = |number: f64, element| match element {
            F64 => Some(Taken::Number(number.to_le_bytes(), F64)),
            F32 if (number as f32).is_finite() => {
                let bits = u64::from((number as f32).to_bits());
                Some(Taken::Number(bits.to_le_bytes(), F32))
            }
            _ => None,
        };
        if value.is_exact_instance_of::<PyInt>() || value.is_exact_instance_of::<PyBool>() {
            let (Element(element), integer) = (number?, value.extract::<i64>().ok()?);
            match element {
                Untyped | F16 | Bf16 => None,
                _ if !(least..=greatest).contains(&integer) => None,
                F32 | F64 => float(integer as f64, element),
                _ => Some(Taken::Number(integer.to_le_bytes(), element)),
            }
        } else if value.is_exact_instance_of::<PyFloat>() {
            float(value.extract().ok()?, number?.0)
        } else if let Ok(buffer) = value.cast::<Buffer>() {
            let buffer = &buffer.get().0;
            (pointee.accepts(buffer.element())).then(|| Taken::Other(Arg::of(buffer)))
        } else if value.is_none() {
            Some(Taken::Other(Arg::NULL))
        } else {
            let is_its_type =
                |known: &&(Py<PyType>, _)| known.0.as_ptr() == value.get_type_ptr().cast();
            let &(_, Element(given)) = SCALAR_TYPES.get()?.iter().find(is_its_type)?;
            let bytes = bytes_of_scalar(value, given.size() as usize)?;
            [given, Untyped]
                .contains(&number?.0)
                .then_some(Taken::Number(bytes, given))
        }
    }
}

fn bytes_of_scalar(scalar: Borrowed<'_, '_, PyAny>, size: usize) -> Option<[u8; 8]> {
    let (mut view, mut bytes) = (MaybeUninit::<ffi::Py_buffer>::uninit(), [0; 8]);
    // SAFETY: the view is read only once it is filled, and only as far as it is long.
    unsafe {
        if ffi::PyObject_GetBuffer(scalar.as_ptr(), view.as_mut_ptr(), ffi::PyBUF_SIMPLE) != 0 {
            ffi::PyErr_Clear();
            return None;
        }
        let view = view.assume_init_mut();
        let fits = view.len == size as isize;
        if fits {
            bytes[..size].copy_from_slice(std::slice::from_raw_parts(view.buf.cast(), size));
        }
        ffi::PyBuffer_Release(view);
        fits.then_some(bytes)
    }
}

/// Returns `None`, having done nothing, unless this is a launch for the fast path. `args` starts with
/// the kernel and the grid.
#[inline(always)]
pub fn try_launch<'a, 'py>(
    py: Python<'py>,
    queue: &anyroc::Queue,
    mut args: impl ExactSizeIterator<Item = Borrowed<'a, 'py, PyAny>>,
) -> Option<PyResult<()>> {
    let Kernel { kernel, takes } = args.next()?.cast::<Kernel>().ok()?.get();
    let grid = args.next()?.cast_exact::<Grid>().ok()?.get().grid;
    let takes = takes.as_ref().filter(|takes| takes.len() == args.len())?;
    let mut taken = SmallVec::<[_; 16]>::new();
    for (takes, value) in takes.iter().zip(args) {
        taken.push(takes.take(value)?);
    }
    let taken = &taken[..];
    Some(detached(py, || {
        let args = taken.iter().map(|taken| match taken {
            Taken::Number(bytes, element) => {
                Arg::value(&bytes[..element.size() as usize], *element)
            }
            Taken::Other(argument) => *argument,
        });
        // SAFETY: the manual gives Python's caller the same terms.
        unsafe { queue.launch(kernel, grid, Args(args)) }
    }))
}
