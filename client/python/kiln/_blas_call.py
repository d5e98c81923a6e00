"""A BLAS call on arrays, from their layouts to their results."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from kiln._array import Array, DeviceArray, Input, as_array, check_output, reading
from kiln._blas_job import Given, Slot, job_for
from kiln._client import Operand, current
from kiln._jobs import first_on_device, zeros_beside
from kiln._messages import Job, Message
from kiln._staging import HostMemory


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
    messages: dict[str, Any] | None = None,
    **fields: Any,
) -> Any:
    """Runs a routine, and gives its output, or a tuple of several.

    `fields` are the plain fields of the Blas message, and `messages` the nested ones.
    """
    arrays = [None if each.value is None else as_array(each.value) for each in arguments]
    if any(each is not None and each.size == 0 for each in arrays):
        # Some routines then return at once, and their outputs must keep what they hold.
        arguments = [
            each._replace(access="update") if each.access == "write" else each for each in arguments
        ]
    values = [complex(scalar) for scalar in scalars]
    template, slots = job_for(
        routine,
        tuple(map(_given, arguments, arrays)),
        dtype,
        any(value.imag for value in values),
        tuple(sizes.items()) if sizes else (),
        tuple(fields.items()),
    )
    passages = [_Passage(*each, arrays) for each in zip(arguments, arrays, slots, strict=True)]
    outputs = [each for each in passages if each.written]
    if any(0 not in each.slot.shape for each in outputs):
        job: Message = Job(problem={"blas": messages}) if messages else Job()
        job.MergeFrom(template)
        for value in values:
            job.scalars.add(real=value.real, imag=value.imag)
        anchor = first_on_device(arrays)
        client = current() if anchor is None else anchor.buffer.client
        client.run(job, [each.operand() for each in passages])
    return outputs[0].result() if len(outputs) == 1 else tuple(each.result() for each in outputs)


def _given(argument: Argument, array: Array | None) -> Given:
    if array is None:
        if argument.access == "read":
            raise TypeError(f"{argument.name} must be an array")
        return Given(argument.name, argument.axes, argument.dtype)
    strides = array.layout.strides if isinstance(array, DeviceArray) else None
    return Given(argument.name, argument.axes, argument.dtype, array.shape, array.dtype, strides)


class _Passage:
    """One argument on its way to the daemon and back."""

    def __init__(
        self,
        argument: Argument,
        array: Array | None,
        slot: Slot,
        neighbours: Sequence[Array | None],
    ) -> None:
        self.written = argument.access != "read"
        self.slot = slot
        self._argument = argument
        self._host: HostMemory | None = None
        self._made = array is None
        if array is None:
            array = zeros_beside(neighbours, slot.shape, slot.dtype)
        elif self.written:
            check_output(argument.value, slot.shape, slot.dtype)
        self._array: Array = array
        # What the job uses: the array, or a copy.
        self._used: Array = array

    def operand(self) -> Operand:
        shape, dtype, copy, listed_strides = self.slot
        if copy == "dense":
            self._used = self._array.astype(dtype)
        elif copy == "stretched":
            self._used = zeros_beside([self._array], shape, dtype)
            self._used[...] = self._array
        array = self._used
        if isinstance(array, DeviceArray):
            operand = Operand(array.buffer, self.written, array.layout.offset)
        elif self.written:
            source = array if self._argument.access == "update" else None
            self._host = HostMemory(shape, dtype, source, True, None if self._made else array)
            operand = Operand(self._host, True)
        else:
            operand = reading(array, dtype)
        if listed_strides is None:
            return operand
        indices = np.indices(shape[: len(listed_strides)]).reshape(len(listed_strides), -1)
        return operand._replace(offsets=np.dot(listed_strides, indices).tolist())

    def result(self) -> Any:
        if self._host is not None:
            assert self._host.target is not None
            self._used = self._host.target
        if self._made:
            return self._used[()] if isinstance(self._used, np.ndarray) else self._used
        if self._used is not self._array:
            self._array[...] = self._used
        return self._argument.value
