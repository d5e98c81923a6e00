"""A BLAS call on arrays: sizes come from shapes, and leading axes are a broadcast batch."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from kiln._array import Array, DeviceArray, Input, as_array, check_output, reading, strides_of
from kiln._client import Operand, current
from kiln._jobs import common_type, complex_type, first_on_device, zeros_beside
from kiln._layout import Shape, broadcast_strides, single_stride
from kiln._messages import Job, complex_of, type_of
from kiln._staging import HostMemory

_MAX_LISTED_OFFSETS = 1 << 20


class Argument(NamedTuple):
    """`axes` has a letter for each trailing axis, and the same letter means the same size.

    An output that is None is made. One that is updated is read first, and starts as zeros.
    """

    name: str
    value: Input | None
    axes: str
    access: Literal["read", "write", "update"] = "read"
    # Unset: the type of the call.
    dtype: np.dtype[Any] | None = None


def is_transposed(matrix: Array) -> bool:
    """Whether the columns, and not the rows, lie along memory."""
    if matrix.ndim < 2 or 1 in matrix.shape[-2:]:
        return False
    if isinstance(matrix, DeviceArray):
        return matrix.layout.strides[-2] == 1
    return abs(matrix.strides[-2]) < abs(matrix.strides[-1])


def call(
    routine: str,
    arguments: Sequence[Argument],
    scalars: Sequence[complex] = (),
    *,
    sizes: dict[str, int] | None = None,
    dtype: np.dtype[Any] | None = None,
    **fields: Any,
) -> Any:
    """Runs a routine on row-major arrays, and gives its output, or a tuple of several."""
    arrays = [None if each.value is None else as_array(each.value) for each in arguments]
    if dtype is None:
        dtype = common_type(*(array.dtype for array in arrays if array is not None), half=True)
    if dtype.kind != "c" and any(complex(scalar).imag for scalar in scalars):
        dtype = complex_type(common_type(dtype))
    sizes = dict(sizes or {})
    batch_shape = _match_shapes(routine, arguments, arrays, sizes)

    slots = []
    for argument, array in zip(arguments, arrays, strict=True):
        shape = (*batch_shape, *(sizes[letter] for letter in argument.axes))
        slots.append(_Slot(argument, array, shape, argument.dtype or dtype, arrays))
    outputs = [slot for slot in slots if slot.written]
    if any(0 not in slot.shape for slot in outputs):
        blas = {"routine": routine, "type": type_of(dtype), "order": "ROW_MAJOR", **fields}
        blas.update({letter: sizes[letter] for letter in "mnk" if letter in sizes})
        operands = [slot.bind(blas) for slot in slots]
        job = Job(
            problem={"blas": blas},
            batch=math.prod(batch_shape),
            scalars=[complex_of(scalar) for scalar in scalars],
        )
        anchor = first_on_device(arrays)
        (current() if anchor is None else anchor.buffer.client).run(job, operands)
    results = tuple(slot.result() for slot in outputs)
    return results[0] if len(results) == 1 else results


def _match_shapes(
    routine: str,
    arguments: Sequence[Argument],
    arrays: Sequence[Array | None],
    sizes: dict[str, int],
) -> Shape:
    """Completes `sizes`, and gives the shape of the batch."""
    stacks = set()
    for argument, array in zip(arguments, arrays, strict=True):
        if array is None:
            continue
        leading = array.ndim - len(argument.axes)
        if leading < 0:
            raise ValueError(
                f"{routine.lower()}: {argument.name} needs {len(argument.axes)} axes, "
                f"but its shape is {array.shape}"
            )
        item = array.shape[leading:]
        expected = tuple(map(sizes.setdefault, argument.axes, item))
        if item != expected:
            raise ValueError(
                f"{routine.lower()}: {argument.name} has the shape {array.shape}, "
                f"which does not end in {expected}"
            )
        stacks.add(array.shape[:leading])
    return stacks.pop() if len(stacks) == 1 else np.broadcast_shapes(*stacks)


class _Slot:
    """One argument on its way to the daemon and back."""

    def __init__(
        self,
        argument: Argument,
        array: Array | None,
        shape: Shape,
        dtype: np.dtype[Any],
        neighbours: Sequence[Array | None],
    ) -> None:
        self.written = argument.access != "read"
        self.shape = shape
        self._argument = argument
        self._dtype = dtype
        self._host: HostMemory | None = None
        self._made = array is None
        if self.written and array is not None:
            check_output(argument.value, shape, dtype)
        elif array is None:
            if not self.written:
                raise TypeError(f"{argument.name} must be an array")
            array = zeros_beside(neighbours, shape, dtype)
        self._array: Array = array
        # What the job uses: the array, or a copy in a layout that BLAS can describe.
        self._used: Array = array

    def bind(self, blas: dict[str, Any]) -> Operand:
        """Adds the argument's steps to the Blas message."""
        name, rank = self._argument.name, len(self._argument.axes)
        batch_shape = self.shape[: len(self.shape) - rank]
        array = self._array
        if isinstance(array, DeviceArray) and (array.dtype != self._dtype or self._step(array) < 1):
            array = array.astype(self._dtype)
        strides = broadcast_strides(array.shape, strides_of(array), self.shape)[: len(batch_shape)]
        distance = single_stride(batch_shape, strides)
        offsets = []
        if distance is None and math.prod(batch_shape) <= _MAX_LISTED_OFFSETS:
            offsets = np.dot(strides, np.indices(batch_shape).reshape(len(strides), -1)).tolist()
        elif distance is None:
            stretched = zeros_beside([array], self.shape, self._dtype)
            stretched[...] = array
            array, distance = stretched, math.prod(self.shape[len(batch_shape) :])

        if name != "bias":
            blas.setdefault("distances", []).append(distance or 0)
        if rank == 2 and name in "abc":
            blas[f"ld{name}"] = self._step(array)
        elif rank == 1 and name in "xyz":
            blas[f"inc{name}"] = self._step(array)
        self._used = array
        return self._operand(array)._replace(written=self.written, offsets=offsets)

    def result(self) -> Any:
        if self._host is not None:
            assert self._host.target is not None
            self._used = self._host.target
        if self._made:
            return self._used[()] if isinstance(self._used, np.ndarray) else self._used
        if self._used is not self._array:
            self._array[...] = self._used
        return self._argument.value

    def _operand(self, array: Array) -> Operand:
        if isinstance(array, DeviceArray) or not self.written:
            return reading(array, self._dtype)
        source = array if self._argument.access == "update" else None
        self._host = HostMemory(
            self.shape, self._dtype, source, True, None if self._made else array
        )
        return Operand(self._host)

    def _step(self, array: Array) -> int:
        """The leading dimension or the increment, or less than 1 if none describes the array."""
        name, rank = self._argument.name, len(self._argument.axes)
        shape, strides = array.shape[array.ndim - rank :], strides_of(array)[array.ndim - rank :]
        if rank == 2 and name in "abc":
            rows, columns = shape
            step = strides[0] if rows > 1 and columns else max(columns, 1)
            return step if step >= columns and (strides[1] == 1 or columns <= 1) else 0
        step = single_stride(shape, strides) if math.prod(shape) > 1 else 1
        return step or 0 if name in "xyz" else int(step == 1)
