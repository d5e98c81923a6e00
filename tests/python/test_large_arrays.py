"""Arrays that cross in pieces. Most tests shrink the pieces, so that small arrays take that way."""

import itertools

import numpy as np
import pytest

import kiln
from kiln import _bulk
from support import SCALE, SEED, Daemon, assert_close, eventually, random_array, run_python


@pytest.fixture
def small_pieces(monkeypatch):
    manner = _bulk._Manner(
        least_bytes=256, piece_bytes=200, bytes_per_lane=500, most_lanes=3, window=2
    )
    monkeypatch.setattr(_bulk, "_SHARED", manner)
    monkeypatch.setattr(_bulk, "_INLINE", manner)


def random_view(generator, shape, dtype):
    """An array of this shape, with its axes in any order, gaps and reversals."""
    order = generator.permutation(len(shape))
    steps = generator.choice([1, 1, 2, -1], len(shape))
    storage = random_array([shape[axis] * abs(steps[axis]) for axis in order], dtype)
    return storage.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]


def test_any_layout_and_type_crosses_unchanged(connection, small_pieces):
    generator = np.random.default_rng(SEED)
    for _ in range(12 * SCALE):
        rank = generator.integers(1, 4)
        shape = tuple(generator.integers(2, 2 * 400 ** (1 / rank), rank).tolist())
        source = random_view(generator, shape, generator.choice(["f4", ">f4", "f8", "i2"]))
        device = kiln.zeros((2, *shape))
        device[1] = source
        out = random_view(generator, shape, generator.choice(["f8", ">f8", "c16"]))
        np.testing.assert_array_equal(device[1].get(out), source)
        np.testing.assert_array_equal(device.get(), [np.zeros(shape), source])


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_the_output_may_be_a_matrix(small_pieces):
    x = random_array((2, 300))
    np.testing.assert_array_equal(kiln.to_device(x).get(np.asmatrix(np.zeros_like(x))), x)


def test_jobs_free_their_buffers(connection, small_pieces):
    x = random_array((200, 6), complex)
    for _ in range(3):
        assert_close(kiln.fft.fft(x), np.fft.fft(x))
    eventually(lambda: connection.status()["buffer_bytes"] == 0)


def test_outputs_that_replace_inputs(connection, small_pieces):
    x, y = random_array(600), random_array(1200, seed=1)
    expected = y.copy()
    expected[::2] += x
    kiln.blas.axpy(x, y[::2])
    assert_close(y, expected)


def test_inputs_change_only_once_all_has_arrived(connection, small_pieces, monkeypatch):
    move, losses = _bulk._move, [kiln.UnavailableError("lost at the last piece")]

    def move_and_lose(transport, session, spans, upload, timeout):
        move(transport, session, spans, upload, timeout)
        if not upload and losses:
            raise losses.pop()

    monkeypatch.setattr(_bulk, "_move", move_and_lose)
    x, y = random_array(600), random_array(600, seed=1)
    expected = x + y
    assert_close(kiln.blas.axpy(x, y), expected)
    assert not losses


def test_pieces_follow_the_jobs_before_them(connection, small_pieces):
    x, y = kiln.to_device(np.ones(600)), kiln.zeros(600)
    for _ in range(100):
        kiln.blas.axpy(x, y)
    x[...] = np.zeros(600)
    assert_close(y.get(), np.full(600, 100.0))


def test_threads_move_large_arrays_both_ways_at_once(connection):
    def round_trips(seed):
        x = np.full(2_200_000, float(seed))
        return all((connection.to_device(x).get() == x).all() for _ in range(2))

    futures = [connection.submit(round_trips, seed) for seed in range(3)]
    assert all(future.result() for future in futures)


@pytest.mark.parametrize("address", ["address", "tcp_address"])
def test_a_job_is_repeated_if_the_daemon_restarts_between_pieces(
    address, small_pieces, monkeypatch
):
    x = random_array((200, 6), complex)
    with Daemon() as daemon, kiln.connect(getattr(daemon, address), reconnect_seconds=120):
        deliver, count = _bulk.Flight.deliver, itertools.count()

        def deliver_and_restart(flight):
            deliver(flight)
            if next(count) == 20:
                daemon.stop()
                daemon.start()

        monkeypatch.setattr(_bulk.Flight, "deliver", deliver_and_restart)
        assert_close(kiln.fft.fft(x), np.fft.fft(x))
        assert next(count) > 200


def test_a_job_whose_arrays_get_no_buffers_travels_whole(small_pieces):
    x = random_array((50_000, 6), complex)
    with Daemon("--max-device-bytes=6MiB") as daemon:
        for address in (daemon.address, daemon.tcp_address):
            with kiln.connect(address):
                assert_close(kiln.fft.fft(x), np.fft.fft(x))


def test_large_jobs_spread_over_replicas(small_pieces):
    x = random_array((200, 6), complex)
    with Daemon() as first, Daemon() as second:
        watched = [kiln.connect(each.address) for each in (first, second)]

        def both_served():
            assert_close(kiln.fft.fft(x), np.fft.fft(x))
            return all(each.status()["jobs_completed"] > 3 for each in watched)

        with kiln.connect(f"ipv4:{first.tcp_address},{second.tcp_address}"):
            eventually(both_served)


def test_only_a_size_that_recurs_is_pinned_whole():
    x = random_array((250_000, 6), complex)
    with Daemon() as daemon, kiln.connect(daemon.address) as connection:
        first, second = kiln.fft.fft(x), kiln.fft.fft(x)
        assert first.base is None and connection._client.transport().pool.holder_of(second)
        assert_close(first, np.fft.fft(x))
        np.testing.assert_array_equal(first, second)


def test_a_thread_may_outlive_the_main_one():
    script = """
import threading, numpy as np, kiln
def work():
    threading.main_thread().join()
    print(kiln.to_device(np.ones(1 << 20)).get().sum())
threading.Thread(target=work).start()
"""
    assert float(run_python("-c", script)) == 1 << 20
