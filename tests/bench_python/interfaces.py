"""Each way to run a problem. Given the operands' storage, it gives a call, or None if it cannot.

A call returns the result, or a function that fetches it.
"""

import contextlib
import ctypes
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import scipy.fft

from support import BIN

CORES = len(os.sched_getaffinity(0))
# Threads only slow a small transform down.
_THREADED_BYTES = 512 << 10


def resident_bytes(process, field="VmRSS"):
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def _library(name):
    return ctypes.CDLL(BIN.parent / "lib" / f"lib{name}.so")


def _pointers(storage):
    return [ctypes.c_void_p(each.ctypes.data) for each in storage]


def _views(problem, storage):
    return [operand.view(each) for operand, each in zip(problem.operands, storage, strict=True)]


def _threads(problem):
    return CORES if problem.operands[0].nbytes >= _THREADED_BYTES else 1


def _in_storage(problem, storage, call, divisor=1):
    def fetch():
        return problem.operands[-1].view(storage[-1]) / divisor

    return lambda: (call(), fetch)[1]


def with_scipy(problem, storage):
    views = _views(problem, storage)

    def call():
        with scipy.fft.set_workers(_threads(problem)):
            return problem.scipy(*views)

    return call


def with_python(problem, storage):
    views = _views(problem, storage)
    return lambda: problem.python(*views)


def with_cpp(problem, storage):
    runner, count = _library("case_runner"), len(storage)
    runner.Open.restype = ctypes.c_void_p
    arrays = (ctypes.c_void_p * count)(*_pointers(storage))
    sizes = (ctypes.c_size_t * count)(*(each.nbytes for each in storage))
    case = ctypes.c_void_p(runner.Open(problem.case.encode(), count, arrays, sizes))
    return _in_storage(problem, storage, lambda: runner.Run(case))


def with_c(problem, storage):
    """Copies to dense device arrays, computes, and copies back."""
    if not hasattr(problem, "c_api"):
        return None
    library, handle = _library("kiln_c"), ctypes.c_void_p()
    assert library.kilnCreate(ctypes.byref(handle)) == 0
    devices, uploads, downloads = [], [], []
    for operand, host in zip(problem.operands, _pointers(storage), strict=True):
        devices.append(device := ctypes.c_void_p())
        assert library.kilnMalloc(ctypes.byref(device), ctypes.c_size_t(operand.nbytes)) == 0
        size = operand.dtype.itemsize
        rows, pitch = (1, operand.step) if operand.step > 1 else (operand.shape[-1], operand.pitch)
        lines = rows, operand.nbytes // size // rows, size
        uploads += [(*lines, host, pitch, device, rows)] * operand.read
        downloads += [(*lines, device, rows, host, pitch)] * operand.written
    compute = problem.c_api(library, handle, devices)

    def call():
        statuses = [library.kilnSetMatrix(*each) for each in uploads]
        statuses += [compute(), *(library.kilnGetMatrix(*each) for each in downloads)]
        assert not any(statuses)

    return compute and _in_storage(problem, storage, call, getattr(problem, "unscaled", 1))


def with_fftw(problem, storage, library=None):
    if not hasattr(problem, "fftw"):
        return None
    if library is None:
        library = ctypes.CDLL(f"libfftw3{'f' * (problem.real.char == 'f')}_threads.so.3")
    call = problem.fftw(library, _pointers(storage), _threads(problem))
    return _in_storage(problem, storage, call, problem.unscaled)


def with_drop_in(problem, storage):
    if not hasattr(problem, "cblas"):
        return with_fftw(problem, storage, _library("kiln_fftw3"))
    os.environ.update(KILN_OFFLOAD="all", KILN_NEXT_BLAS="none")
    return _in_storage(problem, storage, problem.cblas(_library("kiln_blas"), _pointers(storage)))


def _save_inputs(problem, storage):
    """Into the current folder. What is strided in memory is in Fortran order on disk."""
    paths = [f"in{index}.npy" for index in range(len(storage) - 1)]
    for path, view in zip(paths, _views(problem, storage), strict=False):
        if not os.path.exists(path):
            np.save(path, view if view.flags.c_contiguous else np.asfortranarray(view))
    return paths


def with_cli(problem, storage):
    if not (command := problem.command()):
        return None
    words = [BIN / "kiln", command[0], *_save_inputs(problem, storage), "out.npy", *command[1]]

    def call():
        with subprocess.Popen(words) as process:
            # What the kernel reports of a child's peak includes the pages of its parent.
            while call.watching and process.poll() is None:
                call.peak_bytes = resident_bytes(process.pid, "VmHWM") or call.peak_bytes
                time.sleep(0.001)
        assert process.returncode == 0
        call.watching = False
        return lambda: np.load("out.npy", "r")

    call.watching, call.peak_bytes = True, 0
    return call


def with_files_alone(problem, storage):
    """The CLI's floor: a process starts, the inputs are read, and as much as it writes is saved."""
    if not problem.command():
        return None
    paths, piece = _save_inputs(problem, storage), bytearray(4 << 20)
    result = storage[-1].reshape(-1).view(np.uint8)[: problem.operands[-1].nbytes]

    def call():
        subprocess.run(["true"], check=True)
        for path in paths:
            with open(path, "rb", buffering=0) as file:
                while file.readinto(piece):
                    pass
        with contextlib.suppress(FileNotFoundError):
            os.unlink("out.npy")
        with open("out.npy", "wb") as file:
            file.write(result)
            file.flush()
            os.fsync(file.fileno())

    return call
