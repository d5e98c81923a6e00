"""SciPy's conventions for a transform, as one job."""

import functools
import math
import operator
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from kiln._array import Array, DeviceArray, Input
from kiln._jobs import complex_type, compute, real_type, split_batch, zeros_beside
from kiln._layout import Shape, dense_strides
from kiln._messages import Job, Message

_NORMS = {None: "BACKWARD", "backward": "BACKWARD", "ortho": "ORTHO", "forward": "FORWARD"}
# From here a Fortran-ordered array is better transposed by the device than by the copy.
_LARGE_BYTES = 1 << 20


class Transform(NamedTuple):
    """The fields of an Fft message that do not depend on the array."""

    kind: str
    inverse: bool
    norm: str | None = None
    orthogonalize: bool | None = None

    def fields(self) -> dict[str, Any]:
        if self.norm not in _NORMS:
            raise ValueError(
                f'Invalid norm value {self.norm!r}: give "backward", "ortho" or "forward"'
            )
        return {
            "transform": self.kind,
            "inverse": self.inverse,
            "norm": _NORMS[self.norm],
            "orthogonalize": None if self.orthogonalize is None else bool(self.orthogonalize),
        }


class LongDoubleError(TypeError):
    """No device computes in long double."""


def as_numbers(x: Input) -> tuple[Array, np.dtype[Any]]:
    """The array, and the type in which SciPy would read it."""
    array = x if isinstance(x, DeviceArray) else np.asarray(x)
    letter = array.dtype.char
    if letter in "gG":
        raise LongDoubleError("long double needs SciPy")
    if letter in "efdFD":
        return array, np.dtype("f" if letter == "e" else letter)
    if array.dtype.kind not in "biu":
        array = array.astype(np.float64)
    return array, np.dtype(np.float64)


def check_unused(workers: int | None, plan: object = None) -> None:
    if plan is not None:
        raise NotImplementedError("a precomputed plan is not supported: Kiln caches its own")
    if workers is None:
        return
    if workers == 0:
        raise ValueError("workers must not be zero")
    if workers < -(os.cpu_count() or 1):
        raise ValueError(f"workers value out of range: {workers}")


def _integers(value: Any, name: str) -> list[int]:
    try:
        return [
            operator.index(each) for each in (value if isinstance(value, Iterable) else [value])
        ]
    except TypeError:
        raise ValueError(f"{name} must be a scalar or iterable of integers") from None


def _default_lengths(kind: str, shape: Shape, axes: Shape) -> list[int]:
    lengths = [shape[axis] for axis in axes]
    if kind == "COMPLEX_TO_REAL" and lengths:
        lengths[-1] = 2 * (lengths[-1] - 1)
    return lengths


def one_axis(kind: str, shape: Shape, n: int | None, axis: int) -> tuple[Shape, Shape]:
    """The lengths and the axes of a transform such as `fft`."""
    if not -len(shape) <= axis < len(shape):
        raise np.exceptions.AxisError(axis, len(shape))
    axes = (operator.index(axis) % len(shape),)
    length = _default_lengths(kind, shape, axes)[0] if n is None else operator.index(n)
    if length < 1:
        raise ValueError(f"invalid number of data points ({length}) specified")
    return (length,), axes


def many_axes(kind: str, shape: Shape, s: Any, axes: Any) -> tuple[Shape, Shape]:
    """The lengths and the axes of a transform such as `fftn`."""
    rank = len(shape)
    lengths = None if s is None else _integers(s, "shape")
    if axes is None:
        count = rank if lengths is None else len(lengths)
        if count > rank:
            raise ValueError("shape requires more axes than are present")
        axes = range(rank - count, rank)
    named = _integers(axes, "axes")
    if any(not -rank <= axis < rank for axis in named):
        raise ValueError("axes exceeds dimensionality of input")
    chosen = tuple(axis % rank for axis in named)
    if len(set(chosen)) < len(chosen):
        raise ValueError("all axes must be unique")
    if lengths is None or not chosen:
        lengths = _default_lengths(kind, shape, chosen)
    elif len(lengths) == len(chosen):
        lengths = [shape[axis] if n == -1 else n for n, axis in zip(lengths, chosen, strict=True)]
    else:
        raise ValueError("when given, axes and shape arguments have to be of the same length")
    if any(length < 1 for length in lengths):
        raise ValueError(f"invalid number of data points ({lengths}) specified")
    if not chosen and kind in ("REAL_TO_COMPLEX", "COMPLEX_TO_REAL"):
        raise ValueError("at least 1 axis must be transformed")
    return tuple(lengths), chosen


def with_lengths(shape: Shape, lengths: Shape, axes: Shape) -> Shape:
    replaced = dict(zip(axes, lengths, strict=True))
    return tuple(replaced.get(axis, extent) for axis, extent in enumerate(shape))


class _Sides(NamedTuple):
    """The shapes and types of a transform's input and output, and its job for a dense input."""

    input_shape: Shape
    input_type: np.dtype[Any]
    output_shape: Shape
    output_type: np.dtype[Any]
    job: Message


@functools.lru_cache(maxsize=1024)
def _sides(
    transform: Transform, shape: Shape, dtype: np.dtype[Any], lengths: Shape, axes: Shape
) -> _Sides:
    full = with_lengths(shape, lengths, axes)
    half = with_lengths(full, (lengths[-1] // 2 + 1,), axes[-1:])
    real, complex_ = real_type(dtype), complex_type(dtype)
    (needed, input_type), (output_shape, output_type) = {
        "COMPLEX": ((full, complex_), (full, complex_)),
        "REAL_TO_COMPLEX": ((full, real), (half, complex_)),
        "COMPLEX_TO_REAL": ((half, complex_), (full, real)),
    }.get(transform.kind, ((full, real), (full, real)))
    cropped = tuple(map(min, shape, needed))
    leading = min(axes)
    fft = {
        **transform.fields(),
        "shape": full[leading:],
        "axes": [axis - leading for axis in axes],
        "precision": "F64" if real == np.float64 else "F32",
        "input": None if cropped == needed else {"shape": cropped[leading:]},
    }
    job = Job(problem={"fft": fft}, batch=math.prod(shape[:leading]))
    return _Sides(cropped, input_type, output_shape, output_type, job)


def apply(
    transform: Transform, x: Array, dtype: np.dtype[Any], lengths: Shape, axes: Shape
) -> Array:
    """`dtype` is that of `as_numbers`."""
    if not axes:
        return x
    if dtype.kind == "c" and transform.kind == "REAL_TO_COMPLEX":
        raise TypeError("x must be a real sequence")
    if dtype.kind == "c" and transform.kind.startswith("D"):
        return _apply_to_parts(transform, x, dtype, lengths, axes)
    input_shape, input_type, shape, output_type, job = _sides(
        transform, x.shape, dtype, lengths, axes
    )
    if 0 in input_shape:
        return zeros_beside([x], shape, output_type)
    if input_shape != x.shape:
        x = x[tuple(map(slice, input_shape))]

    leading = min(axes)
    if isinstance(x, DeviceArray):
        x, _, item = split_batch(x, leading, input_type)
        if "strides" in item:
            job = _with_input(job, item)
    elif (
        x.nbytes >= _LARGE_BYTES
        and x.flags.f_contiguous
        and not x.flags.c_contiguous
        and leading < 2
    ):
        strides = dense_strides(x.shape[::-1])[::-1]
        job = _with_input(job, {"strides": strides[leading:], "distance": 1 if leading else None})
        x = x.T
    return compute(job, [(x, input_type)], shape, output_type)


def _with_input(job: Message, item: dict[str, Any]) -> Message:
    changed = Job(problem={"fft": {"input": {**item, "shape": None}}})
    changed.MergeFrom(job)
    return changed


def _apply_to_parts(
    transform: Transform, x: Array, dtype: np.dtype[Any], lengths: Shape, axes: Shape
) -> Array:
    """A real transform of a complex array, as one of its real and imaginary parts."""
    real = real_type(dtype)
    if isinstance(x, DeviceArray):
        result = x.new_zeros(with_lengths(x.shape, lengths, axes), dtype)
        result.parts()[...] = apply(transform, x.parts(), real, lengths, axes)
        return result
    parts = apply(transform, np.asarray(x, dtype)[..., None].view(real), real, lengths, axes)
    return np.asarray(parts).view(dtype)[..., 0]
