"""Solves a positive definite system by a blocked Cholesky factorization on the device.

The matrix is uploaded once. Only the small blocks on its diagonal visit the host.
"""

import argparse
import time

import numpy as np

import kiln


def factorize(a: kiln.DeviceArray, block: int) -> None:
    """Replaces the lower triangle of a by L, where a = L L'."""
    for start in range(0, len(a), block):
        end = start + block
        diagonal, panel, rest = a[start:end, start:end], a[end:, start:end], a[end:, end:]
        diagonal[...] = np.linalg.cholesky(diagonal.get())
        kiln.blas.trsm(diagonal, panel, side="right", trans="t")
        kiln.blas.syrk(panel, rest, alpha=-1, beta=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--block", type=int, default=256)
    options = parser.parse_args()

    points = np.linspace(0, 10, options.size)
    covariance = np.exp(-abs(points[:, None] - points)) + 0.1 * np.eye(options.size)
    b = np.random.default_rng(0).standard_normal((options.size, 4))

    for attempt in ("first, with compiling", "again"):
        start = time.perf_counter()
        a = kiln.to_device(covariance)
        factorize(a, options.block)
        y = kiln.solve_triangular(a, b, lower=True)
        x = kiln.solve_triangular(a, y, trans="T", lower=True).get()
        print(f"{attempt}: {1e3 * (time.perf_counter() - start):.1f} ms")
    print(f"relative error {np.linalg.norm(covariance @ x - b) / np.linalg.norm(b):.1e}")


if __name__ == "__main__":
    main()
