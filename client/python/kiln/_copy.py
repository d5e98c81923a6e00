"""Copies between host arrays, on several threads where they are large."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BYTES_PER_THREAD = 2 << 20
_THREADS = min(len(os.sched_getaffinity(0)), 16)


@functools.cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS, thread_name_prefix="kiln-copy")


os.register_at_fork(after_in_child=_helpers.cache_clear)


def copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Converts type, byte order and layout in the same pass. The shapes must be equal."""
    parts = min(target.nbytes // _BYTES_PER_THREAD, _THREADS)
    if parts < 2:
        target[...] = source
        return
    long_axes = [axis for axis, extent in enumerate(target.shape) if extent >= parts]
    axis = long_axes[0] if long_axes else int(np.argmax(target.shape))
    targets, sources = np.array_split(target, parts, axis), np.array_split(source, parts, axis)
    list(_helpers().map(functools.partial(np.copyto, casting="unsafe"), targets, sources))
