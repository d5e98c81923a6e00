"""Times seeded problems on host arrays through every interface, beside peers and floors.

PYTHONPATH=client/python:tests/python python tests/bench_python/wide.py --seed 1

It starts a daemon of its own, and makes each measurement in a new process. A row gives the first
and the median call, the best peer's time over that median, the median over the floor, and the peak
growth of the client's and the daemon's resident memory in MiB.
"""

import argparse
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import interfaces
import numpy as np
import problems
from bench import median_seconds
from interfaces import resident_bytes

from support import BIN, Daemon

# The floor of a local job: a launch, and each byte across PCIe once.
LAUNCH_SECONDS = 12e-6
BUS_BYTES_PER_SECOND = 50e9
PEERS = {"scipy": interfaces.with_scipy, "fftw": interfaces.with_fftw}
INTERFACES = {
    "c++": interfaces.with_cpp,
    "c": interfaces.with_c,
    "python": interfaces.with_python,
    "drop-in": interfaces.with_drop_in,
    "c++/tcp": interfaces.with_cpp,
    "python/tcp": interfaces.with_python,
    "cli": interfaces.with_cli,
}

# For the measuring process to inherit.
storage = []


def restart_peak(process):
    """Gives the resident bytes, once the process has stopped freeing memory."""
    before = None
    while before is None or before > resident_bytes(process):
        before = resident_bytes(process)
        time.sleep(0.005)
    Path(f"/proc/{process}/clear_refs").write_text("5")
    return resident_bytes(process)


def measure_here(interface, problem, address):
    os.environ["KILN_ADDRESS"] = address
    storage[-1] = storage[-1].copy()
    if interface is interfaces.with_fftw:
        storage[0] = storage[0].copy()  # its inverse real transforms destroy their input
    if not (call := interface(problem, storage)):
        return None
    idle = restart_peak("self")
    start = time.perf_counter()
    result = call()
    first = time.perf_counter() - start
    peak = resident_bytes("self", "VmHWM") - idle
    peak = getattr(call, "peak_bytes", peak)
    result = result() if callable(result) else result
    sample = None if result is None else result.flat[:: 1 + result.size // 1009]
    del result
    return sample, first, median_seconds(call, budget=0.03, least=3 if first < 0.5 else 1), peak


def measure(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(measure_here, *arguments).result()


def loopback_floor(streams=8, total=256 << 20):
    """The seconds of a round trip, and the bytes a second that several connections move."""
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(2 * streams) as pool:
        pairs = [
            (socket.create_connection(server.getsockname()), server.accept()[0])
            for _ in range(streams)
        ]
        near, far = pairs[0]
        trip = median_seconds(lambda: (near.send(b"x"), far.recv(1)), budget=0.01) * 2
        data = np.ones((2, streams, total // streams), np.uint8)

        def move():
            futures = []
            for (near, far), source, target in zip(pairs, *data, strict=True):
                futures.append(pool.submit(near.sendall, source))
                futures.append(pool.submit(far.recv_into, target, 0, socket.MSG_WAITALL))
            for future in futures:
                future.result()

        return trip, total / median_seconds(move, budget=0)


def report(problem, names, daemon, loopback):
    """Says whether all results were right."""
    storage[:] = [operand.make(seed) for seed, operand in enumerate(problem.operands)]
    size = sum(each.nbytes for each in problem.operands)
    moved = sum(each.nbytes * (each.read + each.written) for each in problem.operands)
    peers = {name: measure(peer, problem, "") for name, peer in PEERS.items()}
    expected = peers["scipy"][0]
    best, peer = min((row[2], name) for name, row in peers.items() if row)
    print(f"{problem.case}: {size / 2**20:.2f} MiB, {peer} {1e3 * best:.3f} ms")
    right = True
    for name in names:
        remote = name.endswith("/tcp")
        idle = restart_peak(daemon.process.pid)
        row = measure(INTERFACES[name], problem, daemon.tcp_address if remote else daemon.address)
        if not row:
            continue
        sample, first, median, peak = row
        daemon_peak = resident_bytes(daemon.process.pid, "VmHWM") - idle
        floor = LAUNCH_SECONDS + moved / BUS_BYTES_PER_SECOND
        if remote:
            floor = LAUNCH_SECONDS + loopback[0] + moved / loopback[1]
        elif name == "cli":
            floor = measure(interfaces.with_files_alone, problem, "")[2]
        error = np.linalg.norm(sample - expected) / np.linalg.norm(expected)
        wrong = "" if error < 200 * np.finfo(expected.dtype).eps else f"  WRONG by {error:.0e}"
        print(
            f"  {name:10} {1e3 * first:8.1f} {1e3 * median:9.3f} {best / median:7.2f}"
            f" {median / floor:7.1f} {peak / 2**20:7.0f} {daemon_peak / 2**20:7.0f}{wrong}",
            flush=True,
        )
        right = right and not wrong
    return right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=11)
    parser.add_argument("--mib", type=float, nargs=2, default=[0.01, 256], help="least and most")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    options = parser.parse_args()
    drawn = problems.draw(options.seed, options.count, *(2**20 * mib for mib in options.mib))
    with Daemon() as daemon, ThreadPoolExecutor(len(drawn)) as pool:

        def command(*words):
            words = [BIN / "kiln", "--address", daemon.address, *words]
            return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout

        list(pool.map(lambda problem: command("describe", "--bake", problem.case), drawn))
        pool.shutdown()
        loopback = loopback_floor()
        print(command("devices").splitlines()[0])
        print(f"{interfaces.CORES} cores, loopback {loopback[1] / 1e9:.1f} GB/s")
        print(f"  {'':10} first ms median ms   speed  /floor  client  daemon")
        verdicts = []
        for problem in drawn:
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                verdicts.append(report(problem, options.interfaces, daemon, loopback))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
