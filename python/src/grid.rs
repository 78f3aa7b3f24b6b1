//! `anyroc.Grid`, which is native because it is often made anew for each launch.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};

use crate::errors::{Raise, invalid_argument};

/// A size in one to three dimensions.
#[derive(Clone, Copy)]
struct Sides {
    lengths: [u64; 3],
    rank: usize,
}

impl FromPyObject<'_, '_> for Sides {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (py, mut lengths) = (object.py(), [1; 3]);
        let expected = "expected one to three sizes from 0 to 2**63 - 1";
        let refuse = || {
            Err(invalid_argument(format!(
                "{expected}, but got {:?}",
                &*object
            )))
            .raise(py)
        };
        let is_number = object.is_instance_of::<PyInt>() || object.len().is_err();
        let rank = if is_number { 1 } else { object.len()? };
        if !(1..=3).contains(&rank) {
            return refuse();
        }
        for (axis, length) in lengths.iter_mut().enumerate().take(rank) {
            let number = match is_number {
                true => object.extract::<i64>(),
                false => object.get_item(axis)?.extract(),
            };
            *length = match number {
                Ok(number @ 0..) => number as u64,
                Err(error) if error.is_instance_of::<PyTypeError>(py) => return Err(error),
                _ => return refuse(),
            };
        }
        Ok(Self { lengths, rank })
    }
}

/// Evaluates `$make` with each of the sides as an array of the greater rank.
macro_rules! with_rank {
    ($rank:expr, |$($sides:ident),*| $make:expr) => {
        match $rank {
            1 => { $(let $sides = [$sides.lengths[0]];)* $make }
            2 => { $(let $sides = [$sides.lengths[0], $sides.lengths[1]];)* $make }
            _ => { $(let $sides = $sides.lengths;)* $make }
        }
    };
}

/// How many work-items a launch has, and how they form groups.
///
/// Make one with `Grid.cover`, `Grid.groups` or `Grid.exact`. Each size is an integer, or one to three
/// of them in the order x, y, z. `group_memory` gives each group that many bytes of dynamic group
/// memory, which is HIP's `extern __shared__`.
#[pyclass(frozen, eq, hash, module = "anyroc")]
pub struct Grid {
    pub grid: anyroc::Grid,
    /// The name of the method that made it, with that method's arguments.
    method: &'static str,
    sides: [Option<Sides>; 2],
    group_memory: usize,
}

impl PartialEq for Grid {
    fn eq(&self, other: &Self) -> bool {
        self.grid == other.grid
    }
}

impl std::hash::Hash for Grid {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.grid.hash(state);
    }
}

impl Grid {
    fn new(
        grid: anyroc::Grid,
        method: &'static str,
        sides: [Option<Sides>; 2],
        group_memory: usize,
    ) -> Self {
        Self {
            grid: grid.group_memory(group_memory),
            method,
            sides,
            group_memory,
        }
    }

    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let argument = |sides: &Sides| match &sides.lengths[..sides.rank] {
            [only] => Ok(only.into_pyobject(py)?.into_any()),
            several => PyTuple::new(py, several).map(Bound::into_any),
        };
        self.sides.iter().flatten().map(argument).collect()
    }
}

#[pymethods]
impl Grid {
    /// Enough groups of `group_size` for `work_items`. The last can reach past them, so the kernel has
    /// to check its index.
    #[staticmethod]
    #[pyo3(signature = (work_items, group_size, group_memory = 0))]
    fn cover(work_items: Sides, group_size: Sides, group_memory: usize) -> Self {
        let rank = work_items.rank.max(group_size.rank);
        let grid = with_rank!(rank, |work_items, group_size| anyroc::Grid::cover(
            work_items, group_size
        ));
        Self::new(
            grid,
            "cover",
            [work_items, group_size].map(Some),
            group_memory,
        )
    }

    /// `count` groups of `group_size` work-items, as in HIP and CUDA.
    #[staticmethod]
    #[pyo3(signature = (count, group_size, group_memory = 0))]
    fn groups(count: Sides, group_size: Sides, group_memory: usize) -> Self {
        let rank = count.rank.max(group_size.rank);
        let grid = with_rank!(rank, |count, group_size| anyroc::Grid::groups(
            count, group_size
        ));
        Self::new(grid, "groups", [count, group_size].map(Some), group_memory)
    }

    /// Exactly `work_items`, in groups of a size that divides them and suits the kernel. A count with no
    /// good divisor, such as a prime, gets small groups and runs slowly.
    #[staticmethod]
    #[pyo3(signature = (work_items, group_memory = 0))]
    fn exact(work_items: Sides, group_memory: usize) -> Self {
        let grid = with_rank!(work_items.rank, |work_items| anyroc::Grid::exact(
            work_items
        ));
        Self::new(grid, "exact", [Some(work_items), None], group_memory)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let mut words: Vec<_> = self.arguments(py)?.iter().map(Bound::to_string).collect();
        if self.group_memory > 0 {
            words.push(format!("group_memory={}", self.group_memory));
        }
        Ok(format!("Grid.{}({})", self.method, words.join(", ")))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let mut arguments = self.arguments(py)?;
        arguments.push(self.group_memory.into_pyobject(py)?.into_any());
        let caller = py.import("operator")?.getattr("methodcaller")?;
        arguments.insert(0, self.method.into_pyobject(py)?.into_any());
        let make = caller.call1(PyTuple::new(py, arguments)?)?;
        Ok((make, PyTuple::new(py, [py.get_type::<Self>()])?))
    }
}
