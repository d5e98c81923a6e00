"""Forks happen in interpreters of their own, where a hang cannot take the tests with it."""

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import kiln
from support import Daemon, assert_close, random_array, run_python

POOL = """
import multiprocessing, sys, threading
import numpy as np
import kiln

def work(seed):
    x = np.random.default_rng(seed).random((4, 6)) + 0j
    return np.allclose(kiln.fft.fft(x), np.fft.fft(x)) and (kiln.to_device(x).get() == x).all()

def keep_busy():
    while not finished.is_set():
        outcomes.append(work(0))

if __name__ == "__main__":
    kept = kiln.to_device([1.0, 2.0])
    finished, outcomes = threading.Event(), [work(0)]
    busy = threading.Thread(target=keep_busy)
    busy.start()
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        finished.set()
        outcomes += pool.map(work, range(8))
    busy.join()
    assert all(outcomes) and work(0) and kept.get().tolist() == [1, 2]
"""

INHERITED = """
import os
import numpy as np
import kiln

x = np.random.default_rng(0).random((50_000, 6)) + 0j
kept, dropped, on_device = kiln.fft.fft(x), kiln.fft.fft(x), kiln.to_device(x)
reader, writer = os.pipe()
if (child := os.fork()) == 0:
    os.read(reader, 1)
    kept[...] = 0
    assert np.allclose(dropped, np.fft.fft(x))
    assert np.allclose(kiln.fft.ifft(dropped), x)
    try:
        on_device.get()
    except kiln.ArrayLostError:
        raise SystemExit(0)
    raise SystemExit(1)
dropped[...] = 1
assert np.allclose(kiln.fft.fft(dropped)[:, 0], 6)
del dropped
kiln.fft.fft(2 * x)
os.write(writer, b"!")
assert os.waitpid(child, 0)[1] == 0
assert np.allclose(kept, np.fft.fft(x)) and (on_device.get() == x).all()
"""


@pytest.mark.parametrize(
    ("method", "address"), [("fork", "address"), ("fork", "tcp_address"), ("spawn", "address")]
)
def test_multiprocessing(daemon, tmp_path, method, address):
    (tmp_path / "pool.py").write_text(POOL)
    run_python(tmp_path / "pool.py", method, KILN_ADDRESS=getattr(daemon, address))


def test_results_behave_as_ordinary_arrays_across_a_fork():
    run_python("-c", INHERITED)


def test_dask_spreads_an_array_over_two_daemons(daemon):
    x, y = random_array((64, 6), complex), random_array((6, 8), complex, seed=1)
    options = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1"}
    with (
        Daemon() as second,
        LocalCluster(dashboard_address=None, **options) as cluster,
        Client(cluster) as dask_client,
    ):
        connections = [kiln.connect(each.address) for each in (daemon, second)]
        workers = list(dask_client.nthreads())
        for worker, connection in zip(workers, connections, strict=True):
            dask_client.run(connection.make_default, workers=[worker])
        before = [each.status()["jobs_completed"] for each in connections]

        spectrum = da.from_array(x, chunks=(4, 6)).map_blocks(kiln.fft.fft, meta=x[:0, :0])
        left, right = spectrum.rechunk((4, 3)), da.from_array(y, chunks=(3, 4))
        terms = da.blockwise(
            lambda a, b: kiln.matmul(a, b)[:, None], "ikj", left, "ik", right, "kj",
            adjust_chunks={"k": 1}, meta=np.empty((0, 0, 0), complex),
        )  # fmt: skip
        assert_close(terms.sum(axis=1).compute(), np.fft.fft(x) @ y)
        served = [each.status()["jobs_completed"] for each in connections]
        assert all(np.subtract(served, before) > 0)
