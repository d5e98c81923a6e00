import pickle

import numpy as np
import pytest

import kiln
from support import assert_close, eventually, random_array


@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (700, 1000)])
def test_round_trip(connection, shape):
    x = random_array(shape)
    np.testing.assert_array_equal(connection.to_device(x).get(), x, strict=True)
    assert not connection.zeros(shape).get().any()


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[1],
        lambda x: x[-1, 2, 3],
        lambda x: x[:, ::-2, None, 1:],
        lambda x: x[..., 9:],
        lambda x: x.T,
        lambda x: x.reshape(-1, 4)[2:].imag,
        lambda x: x.transpose(1, 0, 2).reshape(-1),
    ],
)
def test_views_read_as_in_numpy(view):
    x = random_array((2, 3, 4), np.complex64)
    np.testing.assert_array_equal(view(kiln.to_device(x)).get(), view(x), strict=True)


def test_assignment():
    host = random_array((4, 6))
    device = kiln.to_device(host)
    for x in (host, device):
        x[1] = np.arange(6)
        x[2:, ::2] = 7
        x[:, 1:] = x[:, :-1]
        x[:2] += 1
    np.testing.assert_array_equal(device.get(), host)


def test_arithmetic():
    def formula(x):
        return abs((2 * x - row).conj() * x / 4) + (1 - x.real) @ square

    row, square = random_array(4, np.float32, 1), random_array((4, 4), np.float32, 2)
    x = random_array((3, 4), np.complex64)
    assert_close(formula(kiln.to_device(x)), formula(x))


def test_misuse():
    x = kiln.zeros((2, 3))
    for key in (2, (0, 0, 0), [0], True, np.array([0])):
        with pytest.raises(IndexError):
            x[key]
    with pytest.raises(TypeError, match="cannot store"):
        x[0] = 1j
    with pytest.raises(ValueError, match="broadcast"):
        x[0] = [1, 2]
    with pytest.raises(TypeError, match="cannot leave"):
        pickle.dumps(x)
    with kiln.connect() as other, pytest.raises(ValueError, match="different connections"):
        kiln.matmul(x, other.zeros((3, 2)))


def test_a_long_chain_stays_on_the_device(connection):
    x = random_array((4, 6), complex)
    y = connection.to_device(x)
    for _ in range(200):
        kiln.blas.scal(y, -1)
    connection.synchronize()
    np.testing.assert_array_equal(y.get(), x)


def test_memory_is_freed_without_another_call(daemon):
    def held():
        return kiln.current_connection().status()["buffer_bytes"]

    with kiln.connect(daemon.address) as connection:
        arrays = [connection.zeros(1 << 14) for _ in range(300)]
        assert held() >= 300 << 17
        del arrays
        eventually(lambda: held() < 1 << 17)


def test_a_job_that_fails_later_fails_what_depends_on_it():
    with kiln.connect() as connection:
        x = connection.to_device(random_array(12))
        kiln.blas.axpy(x[:5], x[6:11])
        kiln.blas.axpy(x[:5], x[1:6])  # overlaps, and is not waited for
        with pytest.raises(kiln.InvalidArgumentError, match="overlap"):
            kiln.blas.copy(x).get()
        with pytest.raises(kiln.InvalidArgumentError, match="overlap"):
            connection.synchronize()
        connection.synchronize()


def test_conj_keeps_infinities():
    x = np.array([complex(np.inf, 1), complex(2, -np.inf)])
    np.testing.assert_array_equal(kiln.to_device(x).conj().get(), x.conj())
