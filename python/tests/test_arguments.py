"""How Python's values reach a kernel, by the fast path and by the slow one."""

import ctypes
import struct
from fractions import Fraction

import anyroc
import numpy as np
import pytest
from anyroc import Grid, InvalidLaunchError, Kernel, Program, Queue
from support import ONE

INTEGERS = [np.iinfo(code) for code in "bBhHiIqQ"]
ITEM = np.dtype([("tag", np.uint8), ("weight", np.float32)], align=True)


def result(queue: Queue, kernel: Kernel, dtype: type, count: int, *args: object) -> list[float]:
    """Launches by the fast path, and by the slow one that `reaching` takes. The two must agree."""
    outs = [queue.zeros(count, dtype) for _ in range(2)]
    queue.launch(kernel, ONE, outs[0], *args)
    queue.launch(kernel, ONE, outs[1], *args, reaching=())
    first, second = map(queue.download, outs)
    assert first.tobytes() == second.tobytes()
    return first.tolist()


def test_saxpy(queue: Queue, saxpy: Kernel) -> None:
    xs, ys = np.arange(1000, dtype=np.float32), np.ones(1000, np.float32)
    x, y = queue.upload(xs), queue.upload(ys)
    queue.launch(saxpy, Grid.cover(1000, 256), 2.0, x, y, 1000)
    queue.launch(saxpy, Grid.cover(1000, 256), 3, n=1000, y=y, x=x)
    assert np.array_equal(queue.download(y), 5 * xs + ys)


@pytest.mark.parametrize("end", ["min", "max"])
def test_every_integer_type_takes_its_whole_range(queue: Queue, program: Program, end: str) -> None:
    values = [int(getattr(info, end)) for info in INTEGERS]
    expected = [*values[:7], -1 if end == "max" else 0]
    scalars = [info.dtype.type(value) for info, value in zip(INTEGERS, values, strict=True)]
    for args in (values, scalars):
        assert result(queue, program.kernel("integers"), np.int64, 8, *args) == expected


@pytest.mark.parametrize("index", range(8))
def test_an_integer_out_of_range_is_refused(queue: Queue, program: Program, index: int) -> None:
    info, out = INTEGERS[index], queue.zeros(8, np.int64)
    for value in (info.min - 1, info.max + 1, 10**5000):
        args = [value if place == index else 0 for place in range(8)]
        with pytest.raises(InvalidLaunchError, match=f"argument {index + 1} .*out of the range of {info.dtype}"):
            queue.launch(program.kernel("integers"), ONE, out, *args)


def test_other_kinds_of_integer_are_converted_by_value(queue: Queue, program: Program) -> None:
    args = (True, np.True_, np.int64(-3), np.uint8(4), np.array(5), np.int64(6), np.int8(-7), False)
    assert result(queue, program.kernel("integers"), np.int64, 8, *args) == [1, 1, -3, 4, 5, 6, -7, 0]


@pytest.mark.parametrize("n", [2.0, np.float32(2), "2", 2j, [1, 2], np.int32(-1), None])
def test_nothing_else_is_an_unsigned_integer(queue: Queue, saxpy: Kernel, n: object) -> None:
    x = queue.zeros(2, np.float32)
    with pytest.raises(InvalidLaunchError, match="argument 3"):
        queue.launch(saxpy, ONE, 1.0, x, x, n)


@pytest.mark.parametrize(
    "value", [0.1, 3, True, -0.0, 1e-45, 3.4028235e38, np.inf, 2**70, np.float16(0.5), np.float64(0.1), Fraction(1, 3)]
)
def test_floats_are_rounded_as_numpy_rounds(queue: Queue, program: Program, value: float) -> None:
    single, wide = result(queue, program.kernel("floats"), np.float64, 2, value, value)
    assert struct.pack("2d", single, wide) == struct.pack("2d", np.float32(float(value)), float(value))


@pytest.mark.parametrize("args", [(1e39, 0), (-(2**128), 0), (0, 10**400)])
def test_a_float_that_would_become_infinite_is_refused(queue: Queue, program: Program, args: tuple[float]) -> None:
    with pytest.raises(InvalidLaunchError, match="out of the range of float"):
        queue.launch(program.kernel("floats"), ONE, queue.zeros(2), *args)


def test_vectors(queue: Queue, program: Program) -> None:
    kernel = program.kernel("vectors")
    assert result(queue, kernel, np.float32, 4, (1, 2, 3, 4.5), [5, 6, 7]) == [1, 4.5, 5, 7]
    assert result(queue, kernel, np.float32, 4, np.arange(4.0)[::-1], np.arange(4, dtype=">i2")) == [3, 0, 0, 2]
    for args, problem in [(((1, 2, 3), (1, 2, 3)), "expected 4 of float32"), (((0,) * 4, (1, 2, 2**31)), "range")]:
        with pytest.raises(InvalidLaunchError, match=problem):
            queue.launch(kernel, ONE, queue.zeros(4, np.float32), *args)


def test_structs(queue: Queue, program: Program) -> None:
    class Item(ctypes.Structure):
        _fields_ = (("tag", ctypes.c_uint8), ("weight", ctypes.c_float))

    kernel, value = program.kernel("item"), np.array((7, 2.5), ITEM)
    for form in (value, value[()], value.astype(ITEM.newbyteorder(">")), Item(7, 2.5), struct.pack("Bf", 7, 2.5)):
        assert result(queue, kernel, np.float32, 2, form) == [7, 2.5]
    for guess in (7, 2.5, (7, 2.5)):
        with pytest.raises(InvalidLaunchError, match="pass a NumPy scalar"):
            queue.launch(kernel, ONE, queue.zeros(2, np.float32), guess)


def test_halves_and_bools(device: anyroc.Device, queue: Queue) -> None:
    if "hip" not in device.info.features:
        pytest.skip("OpenCL C has no such parameters")
    source = """
        struct __nv_bfloat16 { unsigned short bits; };
        struct __half { unsigned short bits; };
        extern "C" __global__ void narrow(unsigned short *out, __half a, __nv_bfloat16 b, bool c) {
            out[0] = a.bits, out[1] = b.bits, out[2] = c;
        }"""
    kernel = device.compile(source, language="hip").kernel("narrow")
    # Each is just above a tie, which rounding through float32 would lose.
    assert result(queue, kernel, np.uint16, 3, 1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40, True) == [0x3C01, 0x3F81, 1]
    assert result(queue, kernel, np.uint16, 3, np.float16(-2), np.uint16(0x1234), 0) == [0xC000, 0x1234, 0]
    for args in [(65520, 0, 0), (0, 3.4e38, 0), (0, 0, 2)]:
        with pytest.raises(InvalidLaunchError, match="out of the range"):
            queue.launch(kernel, ONE, queue.zeros(3, np.uint16), *args)


@pytest.mark.parametrize("dtype", ["float64", "int32", "uint8", "bool", "float16", "complex128"])
def test_a_wrong_dtype_is_named_beside_the_right_one(queue: Queue, saxpy: Kernel, dtype: str) -> None:
    wrong, right = queue.zeros(4, dtype), queue.zeros(4, np.float32)
    with pytest.raises(InvalidLaunchError, match=f"argument 1 .*buffer of float32, but got a buffer of {dtype}"):
        queue.launch(saxpy, ONE, 1.0, wrong, right, 1)
    queue.launch(saxpy, ONE, 1.0, wrong.view(np.float32), right, 1)


def test_pointers(queue: Queue, program: Program) -> None:
    kernel = program.kernel("is_null")
    assert result(queue, kernel, np.uint32, 1, None) == [1]
    assert result(queue, kernel, np.uint32, 1, queue.zeros(1, ITEM)) == [0]
    for value, problem in [(np.zeros(2, np.float32), "upload it first"), (np.uint64(8), "buffer"), (0, "buffer")]:
        with pytest.raises(InvalidLaunchError, match=problem):
            queue.launch(kernel, ONE, queue.zeros(1, np.uint32), value)


def test_group_memory(queue: Queue, program: Program) -> None:
    x = queue.upload(np.arange(8, dtype=np.float32))
    queue.launch(program.kernel("reverse"), Grid.groups(1, 8), x, anyroc.GroupMemory(32))
    assert queue.download(x).tolist() == [7, 6, 5, 4, 3, 2, 1, 0]


def test_a_packed_block(queue: Queue, saxpy: Kernel) -> None:
    if saxpy.params[0].offset is None:
        pytest.skip("this driver gives no offsets")
    x, y = queue.upload([1, 2], np.float32), queue.zeros(2, np.float32)
    block = anyroc.PackedArgs(struct.pack("fQQI", 3, x.address(), y.address(), 2))
    queue.launch(saxpy, Grid.exact(2), block, reaching=[x, y])
    assert queue.download(y).tolist() == [3, 6]


def test_mistakes_in_the_list_of_arguments(queue: Queue, saxpy: Kernel) -> None:
    x = queue.zeros(1, np.float32)
    with pytest.raises(InvalidLaunchError, match=r"expected 4 arguments, but got 3; it takes \(float a, "):
        queue.launch(saxpy, ONE, 1.0, x, x)
    with pytest.raises(InvalidLaunchError, match="two values for 'a'"):
        queue.launch(saxpy, ONE, 1.0, x, x, a=1)
    with pytest.raises(InvalidLaunchError, match="no parameter 'm'"):
        queue.launch(saxpy, ONE, 1.0, x, x, m=1)
    with pytest.raises(TypeError, match=r"Queue\.launch\(\) missing 2"):
        queue.launch()
    with pytest.raises(TypeError, match=r"Grid\.cover"):
        queue.launch(saxpy, 1, 1.0, x, x, 1)
    with pytest.raises(InvalidLaunchError, match="group"):
        queue.launch(saxpy, Grid.groups(1, 1 << 20), 1.0, x, x, 1)


def test_grids(queue: Queue, program: Program) -> None:
    for grid in (Grid.exact((4, 2)), Grid.groups([2, 2], 2), Grid.cover(np.array([3, 2]), (np.int64(2), 2))):
        out = queue.zeros((2, 4), np.uint32)
        queue.launch(program.kernel("coordinates"), grid, out)
        assert queue.download(out).tolist() == [[0, 1, 2, 3], [10, 11, 12, 13]]
    for size in (-1, 2**64, (), (1, 1, 1, 1)):
        with pytest.raises(anyroc.InvalidArgumentError):
            Grid.exact(size)
    with pytest.raises(TypeError):
        Grid.cover(1e3, 256)
    assert repr(Grid.cover((30, 5), 16, group_memory=8)) == "Grid.cover((30, 5), 16, group_memory=8)"
