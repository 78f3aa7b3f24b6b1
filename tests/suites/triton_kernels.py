"""Compiles kernels that use Triton's `tl.dot`, and has NumPy work out their results.

Usage: triton_kernels.py GPU FOLDER

FOLDER gets `cases.json`, and the code objects and arrays that it names. No GPU is needed.
"""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import triton
import triton.language as tl
from numpy.typing import NDArray
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

Values = NDArray[np.float64]
Stored = NDArray[Any]

RANDOM = np.random.default_rng(1)
NATIVE = {"fp16": "f2", "fp32": "f4", "fp64": "f8", "i8": "i1", "i32": "i4"}
# The fraction bits and the exponent's bias of each 8-bit format.
BYTES = {"fp8e4nv": (3, 7), "fp8e5": (2, 15), "fp8e4b8": (3, 8), "fp8e5b16": (2, 16)}


@triton.jit
def product(
    a: tl.tensor,
    b: tl.tensor,
    out: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    block: tl.constexpr,
    depth: tl.constexpr,
    precision: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * block + tl.arange(0, block)[:, None]
    columns = tl.program_id(1) * block + tl.arange(0, block)[None, :]
    steps = tl.arange(0, depth)
    total = tl.zeros((block, block), out.dtype.element_ty)
    for start in range(0, k, depth):
        across = start + steps[None, :]
        down = start + steps[:, None]
        left = tl.load(a + rows * k + across, (rows < m) & (across < k), 0.0)
        right = tl.load(b + down * n + columns, (down < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total, precision, out_dtype=out.dtype.element_ty)
    tl.store(out + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def attention(
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    block: tl.constexpr,
    width: tl.constexpr,
) -> None:
    features = tl.arange(0, width)[None, :]
    own = (tl.program_id(0) * block + tl.arange(0, block)[:, None]) * width + features
    query = tl.load(queries + own)
    peak = tl.full((block,), -float("inf"), tl.float32)
    weight = tl.zeros((block,), tl.float32)
    total = tl.zeros((block, width), tl.float32)
    for start in range(0, length, block):
        others = (start + tl.arange(0, block)[:, None]) * width + features
        scores = tl.dot(query, tl.trans(tl.load(keys + others)))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        shares = tl.exp(scores - new_peak[:, None])
        fading = tl.exp(peak - new_peak)
        weight = weight * fading + tl.sum(shares, 1)
        total = tl.dot(shares.to(query.dtype), tl.load(values + others), total * fading[:, None])
        peak = new_peak
    tl.store(out + own, total / weight[:, None])


@dataclass
class Case:
    """A launch: its arguments are the inputs, the result and the sizes, in that order."""

    name: str
    kernel: Any
    types: list[str]
    inputs: list[Stored]
    sizes: list[int]
    constants: dict[str, int | str]
    groups: tuple[int, int]
    expected: Values
    tolerance: Values
    options: dict[str, int] = field(default_factory=dict)
    aligned: bool = True


def random_matrix(kind: str, shape: tuple[int, int]) -> tuple[Stored, Values]:
    """Returns the elements as they are stored, and their exact values."""
    if kind in BYTES:
        fraction_bits, bias = BYTES[kind]
        exponent = RANDOM.integers(bias - 3, bias + 2, shape)
        fraction = RANDOM.integers(0, 1 << fraction_bits, shape)
        negative = RANDOM.integers(0, 2, shape)
        stored = (negative << 7 | exponent << fraction_bits | fraction).astype(np.uint8)
        return stored, (1 - 2 * negative) * (1 + fraction / 2**fraction_bits) * 2.0 ** (exponent - bias)
    if kind == "bf16":
        bits = RANDOM.uniform(-1, 1, shape).astype(np.float32).view(np.uint32) >> 16
        return bits.astype(np.uint16), (bits << 16).view(np.float32).astype(np.float64)
    limit = 128 if kind == "i8" else 1
    native: Stored = RANDOM.uniform(-limit, limit, shape).astype(NATIVE[kind])
    if kind == "fp16":
        # gfx90a takes denormals for zero.
        native[abs(native) < np.finfo(np.float16).smallest_normal] = 0
    return native, native.astype(np.float64)


def product_case(
    types: list[str],
    block: int = 64,
    sizes: tuple[int, int, int] = (80, 96, 112),
    precision: str = "ieee",
    **options: int,
) -> Case:
    m, n, k = sizes
    (a, a_values), (b, b_values) = random_matrix(types[0], (m, k)), random_matrix(types[1], (k, n))
    rounding = {"i32": 0.0, "fp64": k * 2.0**-52, "fp32": k * 2.0**-23, "fp16": 2.0**-8}[types[2]]
    if precision != "ieee":
        rounding += 2.0**-9
    details = [*types, precision, f"{m}x{n}x{k}", f"block{block}"]
    return Case(
        name="_".join(["product", *details, *(f"{key}{value}" for key, value in options.items())]),
        kernel=product,
        types=types,
        inputs=[a, b],
        sizes=[m, n, k],
        constants={"block": block, "depth": 32, "precision": precision},
        groups=(triton.cdiv(m, block), triton.cdiv(n, block)),
        expected=a_values @ b_values,
        tolerance=rounding * (abs(a_values) @ abs(b_values)),
        options=options,
        aligned=all(size % 16 == 0 for size in sizes),
    )


def attention_case(kind: str) -> Case:
    length, block, width = 128, 32, 32
    matrices = [random_matrix(kind, (length, width)) for _ in range(3)]
    queries, keys, values = (exact for _, exact in matrices)
    shares = np.exp(queries @ keys.T)
    shares /= shares.sum(axis=1, keepdims=True)
    rounding = 2.0**-10 if kind == "fp16" else 2.0**-7
    return Case(
        name=f"attention_{kind}",
        kernel=attention,
        types=[kind, kind, kind, "fp32"],
        inputs=[stored for stored, _ in matrices],
        sizes=[length],
        constants={"block": block, "width": width},
        groups=(length // block, 1),
        expected=shares @ values,
        tolerance=rounding * (shares @ abs(values)),
        options={"num_warps": 2},
    )


def cases(gpu: str) -> list[Case]:
    half = ["fp16", "fp16", "fp32"]
    found = [
        product_case(half),
        product_case(half, block=16, sizes=(37, 21, 45), num_warps=1),
        product_case(["fp16", "fp16", "fp16"], block=32),
        product_case(["bf16", "bf16", "fp32"]),
        product_case(["fp32", "fp32", "fp32"], block=32),
        product_case(["fp32", "fp32", "fp32"], block=32, precision="bf16x3"),
        product_case(["fp64", "fp64", "fp64"], block=32),
        product_case(["i8", "i8", "i32"]),
        product_case(["i8", "i8", "i32"], block=16, sizes=(37, 21, 45), num_warps=1),
        attention_case("fp16"),
        attention_case("bf16"),
    ]
    fp8, bf8 = ("fp8e4b8", "fp8e5b16") if gpu == "gfx942" else ("fp8e4nv", "fp8e5")
    found += [
        product_case([fp8, fp8, "fp32"]),
        product_case([fp8, bf8, "fp32"], block=32),
        product_case([bf8, fp8, "fp32"], block=32, num_warps=1),
        product_case([bf8, bf8, "fp32"], block=16, num_warps=1),
    ]
    if gpu == "gfx942":
        found.append(product_case(["fp32", "fp32", "fp32"], precision="tf32"))
    return found


def build(case: Case, gpu: str, folder: Path) -> dict[str, object]:
    """Writes the case's files, and returns its entry in `cases.json`."""
    types = [f"*{kind}" for kind in case.types] + ["i32"] * len(case.sizes)
    signature = dict(zip(case.kernel.arg_names, types + ["constexpr"] * len(case.constants), strict=True))
    # These are the promises that Triton's launcher makes. They bring wide loads, through descriptors.
    promises = [["tt.divisibility", 16], ["tt.pointer_range", 32]]
    attributes = {(index,): promises[: 1 + kind.startswith("*")] for index, kind in enumerate(types)}
    source = ASTSource(case.kernel, signature, case.constants, attributes if case.aligned else {})
    lanes = 64 if gpu.startswith("gfx9") else 32
    compiled = triton.compile(source, GPUTarget("hip", gpu, lanes), case.options)

    (folder / f"{case.name}.hsaco").write_bytes(compiled.asm["hsaco"])
    for index, stored in enumerate(case.inputs):
        stored.tofile(folder / f"{case.name}.{index}")
    case.expected.tofile(folder / f"{case.name}.expected")
    case.tolerance.tofile(folder / f"{case.name}.tolerance")
    mnemonics = {word for word in compiled.asm["amdgcn"].split() if word.startswith(("v_mfma", "v_wmma"))}
    return {
        "name": case.name,
        "kernel": compiled.metadata.name,
        "inputs": len(case.inputs),
        "result": case.types[-1],
        "sizes": case.sizes,
        "groups": case.groups,
        "group_size": compiled.metadata.num_warps * lanes,
        "group_memory": compiled.metadata.shared,
        "matrix_instructions": sorted(mnemonics),
    }


def main() -> None:
    gpu, folder = sys.argv[1], Path(sys.argv[2])
    entries = [build(case, gpu, folder) for case in cases(gpu)]
    (folder / "cases.json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main()
