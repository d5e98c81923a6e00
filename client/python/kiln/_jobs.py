"""What all functions on arrays share: element types, batches, and where a job runs."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kiln._array import Array, DeviceArray, check_output, reading
from kiln._client import Client, Operand, current
from kiln._layout import Shape, single_stride
from kiln._messages import Message
from kiln._staging import HostMemory


@functools.lru_cache(maxsize=256)
def common_type(*dtypes: np.dtype[Any], half: bool = False) -> np.dtype[Any]:
    """NumPy's result type, but integers give float64, and float16 float32 unless `half`."""
    dtype = np.result_type(*dtypes)
    if dtype.kind in "biu":
        return np.dtype(np.float64)
    if dtype.char not in "efdFD":
        raise TypeError(f"Kiln does not compute in {dtype}")
    return np.dtype(np.float32 if dtype.char == "e" and not half else dtype.char)


def real_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(dtype.char.lower())


def complex_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(dtype.char.upper())


def first_on_device(arrays: Sequence[Array | None]) -> DeviceArray | None:
    for array in arrays:
        if isinstance(array, DeviceArray):
            return array
    return None


def zeros_beside(arrays: Sequence[Array | None], shape: Shape, dtype: np.dtype[Any]) -> Array:
    """On the device if any of the arrays is."""
    anchor = first_on_device(arrays)
    return np.zeros(shape, dtype) if anchor is None else anchor.new_zeros(shape, dtype)


def split_batch(x: Array, leading: int, dtype: np.dtype[Any]) -> tuple[Array, int, dict[str, Any]]:
    """Makes the leading axes a batch. Gives the array to send, the count and an Array message."""
    item: dict[str, Any] = {"shape": x.shape[leading:]}
    if isinstance(x, DeviceArray):
        x = x.astype(dtype, copy=False)
        shape, strides, _ = x.layout
        distance = single_stride(shape[:leading], strides[:leading])
        if distance is None:
            x = x.copy()
        elif not x.layout.is_dense:
            item.update(strides=strides[leading:], distance=distance)
    return x, math.prod(x.shape[:leading]), item


def side_operand(array: Array, dtype: np.dtype[Any]) -> Array:
    """A filter, window or other operand, in a form that the daemon sees as dense."""
    if isinstance(array, DeviceArray):
        return array.astype(dtype, copy=not array.layout.is_dense)
    return array.astype(dtype, copy=False)


def compute(
    job: Message,
    inputs: Sequence[tuple[Array, np.dtype[Any]]],
    shape: Shape,
    dtype: np.dtype[Any],
    out: Array | None = None,
    client: Client | None = None,
) -> Array:
    """Runs a job whose last operand is a dense result, on the device if any input is there."""
    arrays = [array for array, _ in inputs]
    if out is not None:
        check_output(out, shape, dtype)
    if 0 in shape:
        return zeros_beside(arrays, shape, dtype) if out is None else out
    anchor = first_on_device([out, *arrays])
    operands = [reading(*each) for each in inputs]
    if anchor is not None:
        client = anchor.buffer.client
    elif client is None:
        client = current()

    if anchor is None or isinstance(out, np.ndarray):
        assert not isinstance(out, DeviceArray)
        host = HostMemory(shape, dtype, written=True, target=out)
        client.run(job, [*operands, Operand(host, True)])
        assert host.target is not None
        return host.target
    direct = out is not None and out.layout.is_dense and out.dtype == dtype
    direct = direct and all(operand.memory is not anchor.buffer for operand in operands)
    result = anchor if direct else anchor.new_zeros(shape, dtype)
    client.run(job, [*operands, Operand(result.buffer, True, result.layout.offset)])
    if out is None:
        return result
    out[...] = result
    return out
