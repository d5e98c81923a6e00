"""A pytest plugin that sends SciPy's own FFT tests to the daemon at KILN_ADDRESS.

PYTHONPATH=client/python:tests/bench_python pytest -p scipy_backend --pyargs scipy.fft.tests

SciPy's tests need the package hypothesis, and compile over 3,000 kernels.
"""

import multiprocessing

import pytest
import scipy.fft

import kiln


@pytest.fixture(autouse=True)
def kiln_backend():
    # A global backend reaches the threads and the forks that tests start. SciPy keeps `fht`.
    multiprocessing.set_start_method("fork", force=True)
    scipy.fft.set_global_backend(kiln.fft)
    scipy.fft.register_backend("scipy")
    yield
    scipy.fft.set_global_backend("scipy", try_last=True)
