"""Multiplies A by the transpose of B in f32, and prints the nanoseconds that the product alone takes.

Usage: numpy_product.py A.npy B.npy RESULT.npy
"""

import statistics
import sys
import time

import numpy as np


def main() -> None:
    a, b = (np.load(path).astype(np.float32) for path in sys.argv[1:3])
    product = a @ b.T
    times = []
    for _ in range(5):
        start = time.perf_counter_ns()
        np.matmul(a, b.T, out=product)
        times.append(time.perf_counter_ns() - start)
    np.save(sys.argv[3], product)
    print(statistics.median_low(times))


if __name__ == "__main__":
    main()
