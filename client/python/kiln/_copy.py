"""Copies between host arrays, on several threads where they are large."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiln._threads import CORES, run_together

# Up to this size a copy stays on the thread that asks for it.
SMALL_BYTES = 4 << 20
_BYTES_PER_THREAD = 1 << 20
_THREADS = min(CORES, 16)


def copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Converts type, byte order and layout in the same pass. The shapes must be equal."""
    if target.nbytes <= SMALL_BYTES:
        target[...] = source
        return
    parts = min(target.nbytes // _BYTES_PER_THREAD, _THREADS)
    long_axes = [axis for axis, extent in enumerate(target.shape) if extent >= parts]
    axis = long_axes[0] if long_axes else int(np.argmax(target.shape))
    pairs = zip(
        np.array_split(target, parts, axis), np.array_split(source, parts, axis), strict=True
    )
    run_together([functools.partial(np.copyto, *pair, casting="unsafe") for pair in pairs])
