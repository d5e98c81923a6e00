"""Times the Python client beside SciPy and NumPy on all cores, from and to ordinary host arrays.

PYTHONPATH=client/python python tests/bench_python/bench.py [targets] [sizes] [remote]

It uses the daemon at KILN_ADDRESS; `remote` uses the one at KILN_BENCH_TCP_ADDRESS.
"""

import functools
import os
import statistics
import subprocess
import sys
import time

import numpy as np
import scipy.fft

import kiln

ECHO_SERVER = """
import sys, grpc
from concurrent.futures import ThreadPoolExecutor
server = grpc.server(ThreadPoolExecutor(1))
handlers = {"Unary": grpc.unary_unary_rpc_method_handler(lambda data, _: data)}
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Echo", handlers)])
print(server.add_insecure_port("127.0.0.1:0"), flush=True)
server.start()
sys.stdin.read()
"""


def median_seconds(call, budget, least=3):
    times = []
    end = time.perf_counter() + budget
    while len(times) < least or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def seconds(call):
    """The median time of a call that has run twice before."""
    call()
    call()
    return median_seconds(call, budget=0.15)


def random(shape, dtype):
    real = np.finfo(dtype).dtype
    parts = np.dtype(dtype).itemsize // real.itemsize
    return np.random.default_rng(0).random((*shape[:-1], parts * shape[-1]), real).view(dtype)


def compare(name, ours, theirs, *arguments):
    with scipy.fft.set_workers(len(os.sched_getaffinity(0))):
        expected = theirs(*arguments).ravel()[:: 1 + arguments[0].size // 100_001]
        peer = seconds(lambda: theirs(*arguments))
    actual = ours(*arguments).ravel()[:: 1 + arguments[0].size // 100_001]
    error = np.sqrt((abs(actual - expected) ** 2).sum() / (abs(expected) ** 2).sum())
    del actual
    own = seconds(lambda: ours(*arguments))
    times = f"kiln {1e3 * own:9.3f} ms  cpu {1e3 * peer:9.3f} ms"
    print(f"{name:34} {times}  ratio {peer / own:6.2f}  error {error:.0e}", flush=True)


def small_call(name):
    """Beside an echo of as many bytes. They take turns, as a host's speed drifts."""
    import grpc

    x = random((1024,), np.complex64)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", ECHO_SERVER], **pipes) as server:
        channel = grpc.insecure_channel(f"127.0.0.1:{int(server.stdout.readline())}")
        echo = functools.partial(channel.unary_unary("/Echo/Unary"), x.tobytes())
        calls = functools.partial(kiln.fft.fft, x), echo
        rounds = [[median_seconds(call, budget=0.02) for call in calls] for _ in range(11)]
    own, peer = 1e6 * np.median(rounds, axis=0)
    print(f"{name:34} kiln {own:9.1f} us  grpcio echo {peer:6.1f} us", flush=True)


def targets():
    x = random((4096, 4096), np.complex64)
    compare("fft2 c64 4096x4096", kiln.fft.fft2, scipy.fft.fft2, x)
    small_call("fft c64 1024, local")


def sizes():
    for n in (1 << 12, 1 << 14, 1 << 16, 1 << 20):
        compare(f"fft c64 {n}", kiln.fft.fft, scipy.fft.fft, random((n,), np.complex64))
    for n in (128, 256, 1024):
        compare(f"fft2 c64 {n}x{n}", kiln.fft.fft2, scipy.fft.fft2, random((n, n), np.complex64))
    for n in (128, 256, 512, 1024, 4096):
        a = random((n, n), np.float64)
        compare(f"matmul f64 {n}", kiln.matmul, np.matmul, a, a.copy())


def remote():
    with kiln.connect(os.environ["KILN_BENCH_TCP_ADDRESS"]):
        small_call("fft c64 1024, gRPC on loopback")
        x = random((2048, 2048), np.complex64)
        compare("fft2 c64 2048x2048, gRPC", kiln.fft.fft2, scipy.fft.fft2, x)


if __name__ == "__main__":
    print(kiln.current_connection().devices()[0]["name"], len(os.sched_getaffinity(0)), "cores")
    suites = {suite.__name__: suite for suite in (targets, sizes, remote)}
    for chosen in sys.argv[1:] or ["targets"]:
        suites[chosen]()
