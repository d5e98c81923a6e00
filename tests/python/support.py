"""Private daemons, seeded data and comparisons."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("KILN_BIN", ROOT / "build" / "bin"))
SEED = int(os.environ.get("KILN_TEST_SEED", "1"))
SCALE = int(os.environ.get("KILN_TEST_SCALE", "1"))


class Daemon:
    """A kilnd on a temporary socket and a free port of the loopback interface."""

    def __init__(self, *flags, programs=BIN, **environment):
        self.folder = Path(tempfile.mkdtemp(prefix="kiln-"))
        self.address = f"unix:{self.folder}/kiln.sock"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.tcp_address = f"127.0.0.1:{probe.getsockname()[1]}"
        cache = os.environ.get("KILN_TEST_CACHE", BIN.parent / "test-cache")
        self._environment = {**os.environ, "KILND_CACHE_DIR": str(cache), **environment}
        listen = [f"--listen={self.address}", f"--listen={self.tcp_address}"]
        self._command = ["setpriv", "--pdeathsig=KILL", programs / "kilnd", *listen, *flags]
        self.start()

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log
            )
        health = [BIN / "kiln", "--address", self.address, "health"]
        while subprocess.run(health, capture_output=True).returncode != 0:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.02)

    def stop(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


def random_array(shape, dtype=np.float64, seed=0):
    generator = np.random.default_rng([SEED, seed])
    values = generator.uniform(-1, 1, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * generator.uniform(-1, 1, shape)
    return np.asarray(values * 100 if np.dtype(dtype).kind in "iu" else values).astype(dtype)


def assert_close(actual, expected, dtype=None):
    """The same shape and type, and an L2 error of a few roundings in that type."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, dtype or expected.dtype)
    tolerance = (2 if actual.dtype == np.float16 else 20) * np.finfo(actual.dtype).eps
    wide = expected.astype(np.complex128).ravel()
    assert np.linalg.norm(actual.ravel() - wide) <= tolerance * np.linalg.norm(wide)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def run_python(*arguments, python=sys.executable, cwd=None, **environment):
    """Runs a new interpreter that finds the client, and gives what it printed."""
    variables = {**os.environ, "PYTHONPATH": str(ROOT / "client" / "python"), **environment}
    done = subprocess.run(
        [python, *map(str, arguments)],
        env=variables,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(command, *arguments):
    offline = ("--no-index", "--no-deps", "--no-build-isolation")
    run_python("-m", "pip", "--quiet", "--disable-pip-version-check", command, *offline, *arguments)
