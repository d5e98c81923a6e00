"""Several processes find the delays of radar echoes. They share one GPU, and one compiled plan."""

import argparse
import functools
import multiprocessing
import time

import numpy as np

import kiln

SAMPLES, PULSES = 1024, 64
CHIRP = np.exp(1j * np.pi * np.arange(128) ** 2 / 128).astype(np.complex64)


def process_burst(matched_filter: kiln.Plan, seed: int) -> int:
    """Makes up a burst of noisy echoes, and counts the delays that the filter gets right."""
    generator = np.random.default_rng(seed)
    delays = generator.integers(0, SAMPLES - len(CHIRP), PULSES)
    echoes = 0.5 * generator.standard_normal((PULSES, 2 * SAMPLES), np.float32).view(np.complex64)
    for echo, delay in zip(echoes, delays, strict=True):
        echo[delay : delay + len(CHIRP)] += CHIRP
    return int((matched_filter(echoes).argmax(axis=1) == delays).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument("--bursts", type=int, default=1000)
    options = parser.parse_args()

    spectrum = np.fft.fft(CHIRP, SAMPLES)
    matched_filter = kiln.plan(SAMPLES, np.complex64).fft().multiply(spectrum, conjugate=True)
    matched_filter = matched_filter.ifft().power().bake(batch=PULSES)

    start = time.perf_counter()
    with multiprocessing.Pool(options.processes) as pool:
        right = sum(
            pool.map(functools.partial(process_burst, matched_filter), range(options.bursts))
        )
    total = options.bursts * PULSES
    print(f"{right} of {total} delays right, {total / (time.perf_counter() - start):.0f} a second")


if __name__ == "__main__":
    main()
