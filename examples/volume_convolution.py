"""Finds a faint ball in a noisy volume by a 3D convolution, and compares with SciPy."""

import argparse
import time

import numpy as np
import scipy.signal

import kiln


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256)
    size = parser.parse_args().size

    radius = 7
    z, y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1, -radius : radius + 1]
    ball = (z**2 + y**2 + x**2 <= radius**2).astype(np.float32)
    generator = np.random.default_rng(0)
    volume = generator.standard_normal((size, size, size), np.float32)
    centre = generator.integers(radius, size - radius, 3)
    volume[tuple(slice(c - radius, c + radius + 1) for c in centre)] += 0.6 * ball

    kiln.convolve(volume, ball, mode="same")  # the first call compiles the kernels
    start = time.perf_counter()
    response = kiln.convolve(volume, ball, mode="same")
    middle = time.perf_counter()
    expected = scipy.signal.fftconvolve(volume, ball, mode="same")
    end = time.perf_counter()

    print("hidden at", *centre)
    print("found at", *np.unravel_index(response.argmax(), response.shape))
    print(f"relative error {np.linalg.norm(response - expected) / np.linalg.norm(expected):.1e}")
    print(f"Kiln {1e3 * (middle - start):.1f} ms, SciPy {1e3 * (end - middle):.1f} ms")


if __name__ == "__main__":
    main()
