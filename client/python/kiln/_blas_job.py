"""From the shapes of a BLAS call's arrays to its job. Leading axes are a broadcast batch."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from kiln._jobs import common_type, complex_type
from kiln._layout import Shape, broadcast_strides, dense_strides, single_stride
from kiln._messages import Job, Message, type_of

_MAX_LISTED_OFFSETS = 1 << 20


class Given(NamedTuple):
    """All that the job depends on of one argument."""

    name: str
    axes: str
    # Unset: the type of the call.
    wanted_type: np.dtype[Any] | None
    # These are unset for an output that is to be made.
    shape: Shape | None = None
    dtype: np.dtype[Any] | None = None
    # Unset for a host array, which travels dense.
    strides: Shape | None = None


class Slot(NamedTuple):
    """How the job takes one argument."""

    # With the batch's axes.
    shape: Shape
    dtype: np.dtype[Any]
    # What BLAS cannot describe is copied: as it is, or stretched to the batch.
    copy: Literal["dense", "stretched"] | None
    # Of the batch's axes, if no single distance walks them.
    listed_strides: Shape | None


@functools.lru_cache(maxsize=1024)
def job_for(
    routine: str,
    arguments: tuple[Given, ...],
    dtype: np.dtype[Any] | None,
    complex_scalars: bool,
    known_sizes: tuple[tuple[str, int], ...],
    fields: tuple[tuple[str, Any], ...],
) -> tuple[Message, tuple[Slot, ...]]:
    """A job on row-major arrays, without its scalars and operands. It must not be changed."""
    if dtype is None:
        types = [each.dtype for each in arguments if each.dtype is not None]
        dtype = common_type(*types, half=True)
    if dtype.kind != "c" and complex_scalars:
        dtype = complex_type(common_type(dtype))
    sizes = dict(known_sizes)
    batch = _match_shapes(routine, arguments, sizes)
    blas = {"routine": routine, "type": type_of(dtype), "order": "ROW_MAJOR", **dict(fields)}
    blas.update({letter: sizes[letter] for letter in "mnk" if letter in sizes})
    slots = tuple(
        _bind(each, batch, tuple(sizes[letter] for letter in each.axes), dtype, blas)
        for each in arguments
    )
    return Job(problem={"blas": blas}, batch=math.prod(batch)), slots


def _match_shapes(routine: str, arguments: Sequence[Given], sizes: dict[str, int]) -> Shape:
    """Completes `sizes`, and gives the shape of the batch."""
    stacks = []
    for name, axes, _, shape, _, _ in arguments:
        if shape is None:
            continue
        leading = len(shape) - len(axes)
        if leading < 0:
            raise ValueError(
                f"{routine.lower()}: {name} needs {len(axes)} axes, but its shape is {shape}"
            )
        expected = tuple(map(sizes.setdefault, axes, shape[leading:]))
        if shape[leading:] != expected:
            raise ValueError(
                f"{routine.lower()}: {name} has the shape {shape}, which does not end in {expected}"
            )
        stacks.append(shape[:leading])
    return np.broadcast_shapes(*stacks)


def _bind(
    given: Given, batch: Shape, item: Shape, call_type: np.dtype[Any], blas: dict[str, Any]
) -> Slot:
    """Adds the argument's steps to the Blas message."""
    name, dtype = given.name, call_type if given.wanted_type is None else given.wanted_type
    shape = batch + item if given.shape is None else given.shape
    leading = len(shape) - len(item)
    copy: Literal["dense", "stretched"] | None = None
    strides = dense_strides(shape)
    if given.strides is not None:
        if given.dtype == dtype and _step(name, item, given.strides[leading:]) > 0:
            strides = given.strides
        else:
            copy = "dense"
    batch_strides = broadcast_strides(shape[:leading], strides[:leading], batch)
    distance = single_stride(batch, batch_strides)
    if distance is None and math.prod(batch) > _MAX_LISTED_OFFSETS:
        copy, distance, strides = "stretched", math.prod(item), dense_strides(shape)

    if name != "bias":
        blas.setdefault("distances", []).append(distance or 0)
    if len(item) == 2 and name in "abc":
        blas[f"ld{name}"] = _step(name, item, strides[leading:])
    elif len(item) == 1 and name in "xyz":
        blas[f"inc{name}"] = _step(name, item, strides[leading:])
    return Slot(batch + item, dtype, copy, batch_strides if distance is None else None)


def _step(name: str, shape: Shape, strides: Shape) -> int:
    """An item's leading dimension or increment, or less than 1 if none describes it."""
    if len(shape) == 2 and name in "abc":
        rows, columns = shape
        step = strides[0] if rows > 1 and columns else max(columns, 1)
        return step if step >= columns and (strides[1] == 1 or columns <= 1) else 0
    increment = single_stride(shape, strides) if math.prod(shape) > 1 else 1
    return increment or 0 if name in "xyz" else int(increment == 1)
