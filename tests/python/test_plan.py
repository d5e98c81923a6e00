import numpy as np
import pytest
import scipy.fft

import kiln
from support import assert_close, random_array


def test_a_filter_is_one_job_for_any_batch(place):
    h = random_array(9, np.complex64, seed=1)
    plan = kiln.plan(12, np.float32).rfft(16).multiply(place(h), conjugate=True).irfft().bake()
    assert (plan.output_shape, plan.output_dtype) == ((16,), np.float32)
    before = kiln.current_connection().status()["jobs_completed"]
    for x in (random_array(12, np.float32), random_array((2, 3, 12), np.float32)):
        assert_close(plan(place(x)), scipy.fft.irfft(scipy.fft.rfft(x, 16) * h.conj()))
    assert kiln.current_connection().status()["jobs_completed"] == before + 2


def test_products_and_pointwise_steps():
    x, m = random_array((2, 4, 6)), random_array((6, 3), seed=1)
    plan = kiln.plan((4, 6), float).fft().power().matmul(m).scale(0.5).add(m[0]).activation("relu")
    expected = np.maximum(0.5 * abs(np.fft.fft(x)) ** 2 @ m + m[0], 0)
    m[...] = 0  # the plan has its own copy
    assert_close(plan(x), expected)


def test_out_and_futures(connection):
    plan = connection.plan(6, complex).fft()
    inputs = [random_array((4, 6), complex, seed) for seed in range(8)]
    outputs = [connection.empty_shared((4, 6), complex) for _ in inputs]
    futures = [connection.submit(plan, x, out) for x, out in zip(inputs, outputs, strict=True)]
    for x, out, future in zip(inputs, outputs, futures, strict=True):
        assert future.result() is out
        assert_close(out, np.fft.fft(x))
    assert isinstance(connection.submit(plan, np.ones(7)).exception(), ValueError)


def test_describe():
    description = kiln.plan(64, np.complex64).fft().magnitude().describe(batch=8, source=True)
    assert len(description["passes"]) == 1
    assert "kernel" in description["kernels"][0]["source"]


def test_a_bad_step_is_refused_where_it_is_added():
    with pytest.raises(kiln.InvalidArgumentError):
        kiln.plan((4, 6), float).multiply(np.ones(5))
