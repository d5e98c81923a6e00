"""Convolution, correlation and the short-time Fourier transform."""

import operator
from typing import Any, Literal

import numpy as np

from kiln._array import Array, Input, as_array
from kiln._jobs import (
    common_type,
    complex_type,
    compute,
    real_type,
    side_operand,
    split_batch,
    zeros_beside,
)
from kiln._messages import Job, type_of

Mode = Literal["full", "same", "valid", "circular"]


def convolve(signal: Input, kernel: Input, mode: Mode = "full") -> Any:
    """Convolves over the kernel's axes, as `scipy.signal.fftconvolve` does.

    Further leading axes of the signal are a batch. "circular" wraps round the signal's ends.
    """
    return _convolve(as_array(signal), as_array(kernel), mode, correlate=False)


def correlate(signal: Input, kernel: Input, mode: Mode = "full") -> Any:
    """Cross-correlates, as `scipy.signal.correlate` does. Otherwise it is like `convolve`."""
    return _convolve(as_array(signal), as_array(kernel), mode, correlate=True)


def _convolve(signal: Array, kernel: Array, mode: Mode, correlate: bool) -> Array:
    if mode not in ("full", "same", "valid", "circular"):
        raise ValueError(f'mode must be "full", "same", "valid" or "circular", not {mode!r}')
    leading = signal.ndim - kernel.ndim
    if leading < 0 or kernel.ndim == 0:
        raise ValueError("the kernel needs at least one axis, and no more than the signal has")
    dtype = common_type(signal.dtype, kernel.dtype)
    if kernel.size == 0 or 0 in signal.shape[leading:]:
        return zeros_beside([signal, kernel], (0,), dtype)
    pairs = list(zip(signal.shape[leading:], kernel.shape, strict=True))
    if mode == "valid" and any(n < k for n, k in pairs):
        if leading or any(n > k for n, k in pairs):
            raise ValueError('for "valid", one array must be at least as large on every axis')
        if correlate:
            kernel = kernel[(slice(None, None, -1),) * kernel.ndim].conj()
        return _convolve(kernel, signal, mode, correlate=False)

    growth = {"full": 1, "valid": -1}.get(mode, 0)
    shape = (*signal.shape[:leading], *(n + growth * (k - 1) for n, k in pairs))
    signal, batch, item = split_batch(signal, leading, dtype)
    convolution = {
        "signal": item,
        "filter": {"shape": kernel.shape},
        "type": type_of(dtype),
        "mode": mode.upper(),
        "correlate": correlate,
    }
    job = Job(problem={"convolution": convolution}, batch=batch)
    return compute(job, [(signal, dtype), (side_operand(kernel, dtype), dtype)], shape, dtype)


def stft(
    x: Input,
    frame: int,
    hop: int | None = None,
    *,
    window: Literal["hann"] | Input | None = "hann",
    n: int | None = None,
    result: Literal["complex", "magnitude", "power"] = "complex",
    scale: float = 1.0,
) -> Any:
    """Transforms the whole frames of the last axis, and gives [..., frame, bin].

    `hop` is by default a quarter of `frame`, and `n` pads each frame with zeros. A real signal
    gives n // 2 + 1 bins. `window` is the periodic Hann window, an array of `frame` reals, or None.
    """
    signal = as_array(x)
    frame = operator.index(frame)
    hop = max(frame // 4, 1) if hop is None else operator.index(hop)
    n = frame if n is None else operator.index(n)
    if frame < 1 or hop < 1 or n < frame:
        raise ValueError("frame and hop must be positive, and n at least frame")
    if result not in ("complex", "magnitude", "power"):
        raise ValueError(f'result must be "complex", "magnitude" or "power", not {result!r}')
    if signal.ndim == 0 or signal.shape[-1] < frame:
        raise ValueError(
            f"the last axis must be time, but the shape {signal.shape} holds no frame of {frame}"
        )
    dtype = common_type(signal.dtype)
    real = real_type(dtype)
    inputs = [(signal if isinstance(signal, np.ndarray) else side_operand(signal, dtype), dtype)]
    if window is not None:
        inputs.append((side_operand(_window(window, frame), real), real))

    *leading, samples = signal.shape
    problem = {
        "samples": samples,
        "frame": frame,
        "hop": hop,
        "length": n,
        "type": type_of(dtype),
        "windowed": window is not None,
        "result": result.upper(),
        "scale": scale,
    }
    shape = (*leading, (samples - frame) // hop + 1, n if dtype.kind == "c" else n // 2 + 1)
    job = Job(problem={"stft": problem}, batch=signal.size // samples)
    return compute(job, inputs, shape, complex_type(dtype) if result == "complex" else real)


def _window(window: Input, frame: int) -> Array:
    if isinstance(window, str):
        if window != "hann":
            raise ValueError(f"give the window {window!r} as an array: only 'hann' has a name")
        return np.hanning(frame + 1)[:-1] if frame > 1 else np.ones(1)
    weights = as_array(window)
    if weights.shape != (frame,) or weights.dtype.kind == "c":
        raise ValueError(f"the window must be {frame} real numbers")
    return weights
