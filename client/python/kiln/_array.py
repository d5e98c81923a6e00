"""Arrays that stay on the device between calls."""

import math
import numbers
from collections.abc import Iterator
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from kiln._client import Buffer, Client, Operand
from kiln._layout import Layout, Shape, broadcast_strides, dense_strides
from kiln._messages import Job, complex_of, type_of
from kiln._staging import HostMemory


class DeviceArray:
    """A strided view of device memory, as `kiln.to_device` and `kiln.zeros` give it.

    Functions that are given one return one, without waiting for the result. `get` waits.
    """

    # NumPy's operators defer to ours, and its functions never download an array unasked.
    __array_ufunc__ = None

    def __init__(self, buffer: Buffer, dtype: np.dtype[Any], layout: Layout) -> None:
        self.buffer = buffer
        self.dtype = dtype
        self.layout = layout

    @classmethod
    def zeros(
        cls, client: Client, shape: Shape, dtype: np.dtype[Any], device: int | None = None
    ) -> "DeviceArray":
        type_of(dtype)
        buffer = client.allocate(max(math.prod(shape), 1) * dtype.itemsize, device)
        return cls(buffer, dtype, Layout(shape, dense_strides(shape)))

    def new_zeros(self, shape: Shape, dtype: np.dtype[Any]) -> "DeviceArray":
        """Another array on the same device."""
        return self.zeros(self.buffer.client, shape, dtype, self.buffer.device)

    @property
    def shape(self) -> Shape:
        return self.layout.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["DeviceArray"]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a device array cannot leave its process: send array.get()")

    def __getitem__(self, key: Any) -> "DeviceArray":
        return self._viewed(self.layout.indexed(key))

    def transpose(self, *axes: Any) -> "DeviceArray":
        order = np.arange(self.ndim)
        order = order[np.ravel(axes)] if axes else order[::-1]
        if sorted(order) != list(range(self.ndim)):
            raise ValueError("the axes must name each axis of the array once")
        shape, strides, offset = self.layout
        return self._viewed(
            Layout(tuple(shape[i] for i in order), tuple(strides[i] for i in order), offset)
        )

    def swapaxes(self, first: int, second: int) -> "DeviceArray":
        order = list(range(self.ndim))
        order[first], order[second] = order[second], order[first]
        return self.transpose(order)

    def reshape(self, *shape: Any) -> "DeviceArray":
        """A view of a dense array, and a copy of any other."""
        new_shape = np.broadcast_to(0, self.shape).reshape(*shape).shape
        dense = self._dense()
        return dense._viewed(Layout(new_shape, dense_strides(new_shape), dense.layout.offset))

    @property
    def T(self) -> "DeviceArray":  # noqa: N802
        return self.transpose()

    @property
    def real(self) -> "DeviceArray":
        return self.parts()[..., 0] if self.dtype.kind == "c" else self

    @property
    def imag(self) -> "DeviceArray":
        if self.dtype.kind != "c":
            return self.new_zeros(self.shape, self.dtype)
        return self.parts()[..., 1]

    def parts(self) -> "DeviceArray":
        """A complex array as a real one, with one more axis for the two parts."""
        if self.dtype.kind != "c":
            raise TypeError("the array is not complex")
        shape, strides, offset = self.layout
        layout = Layout((*shape, 2), (*(2 * stride for stride in strides), 1), 2 * offset)
        return DeviceArray(self.buffer, np.finfo(self.dtype).dtype, layout)

    def get(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Waits for the jobs that write the array, and downloads it."""
        if out is not None:
            check_output(out, self.shape, self.dtype)
        if self.size == 0:
            return np.empty(self.shape, self.dtype) if out is None else out
        host = HostMemory(self.shape, self.dtype, written=True, target=out)
        self._dense()._transfer(host)
        assert host.target is not None
        return host.target

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array reaches the host only as a copy")
        return np.asarray(self.get(), dtype)

    def item(self) -> Any:
        return self.get().item()

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __setitem__(self, key: Any, value: "ArrayLike | DeviceArray") -> None:
        target = self[key]
        source = as_array(value)
        if not np.can_cast(source.dtype, self.dtype, "same_kind"):
            raise TypeError(f"cannot store {source.dtype} in an array of {self.dtype}")
        if isinstance(source, DeviceArray):
            if source.buffer is self.buffer:
                if (source.layout, source.dtype) == (target.layout, target.dtype):
                    return
                source = source.copy()
        elif source.shape == target.shape and target.layout.is_dense:
            target._transfer(HostMemory(target.shape, self.dtype, source))
            return
        target._compute(source, {"op": "CONVERT", "type": type_of(self.dtype)})

    def astype(self, dtype: DTypeLike, copy: bool = True) -> "DeviceArray":
        """As in NumPy, but a complex array loses its imaginary part without a warning."""
        dtype = np.dtype(dtype)
        if dtype == self.dtype and not copy:
            return self
        result = self.new_zeros(self.shape, dtype)
        return result._compute(self, {"op": "CONVERT", "type": type_of(dtype)})

    def copy(self) -> "DeviceArray":
        return self.astype(self.dtype)

    def conj(self) -> "DeviceArray":
        if self.dtype.kind != "c":
            return self
        result = self.copy()
        result.imag._compute(self.imag, _NEGATE)
        return result

    def __abs__(self) -> "DeviceArray":
        result = self.new_zeros(self.shape, np.finfo(self.dtype).dtype)
        return result._compute(self, {"op": "MAGNITUDE"})

    def __add__(self, other: Any) -> "DeviceArray":
        return self._combined(self, {"op": "ADD"}, other=other)

    def __mul__(self, other: Any) -> "DeviceArray":
        return self._combined(self, {"op": "MULTIPLY"}, other=other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "DeviceArray":
        return self.new_zeros(self.shape, self.dtype)._compute(self, _NEGATE)

    def __sub__(self, other: Any) -> "DeviceArray":
        return self._combined(other, _NEGATE, {"op": "ADD"}, other=self)

    def __rsub__(self, other: Any) -> "DeviceArray":
        return self._combined(self, _NEGATE, {"op": "ADD"}, other=other)

    def __truediv__(self, divisor: complex) -> "DeviceArray":
        return self * (1 / divisor) if isinstance(divisor, numbers.Number) else NotImplemented

    def __iadd__(self, other: Any) -> "DeviceArray":
        return self._assigned(self + other)

    def __isub__(self, other: Any) -> "DeviceArray":
        return self._assigned(self - other)

    def __imul__(self, other: Any) -> "DeviceArray":
        return self._assigned(self * other)

    def __itruediv__(self, divisor: complex) -> "DeviceArray":
        return self._assigned(self / divisor)

    def __matmul__(self, other: "ArrayLike | DeviceArray") -> Any:
        from kiln._linalg import matmul

        return matmul(self, other)

    def __rmatmul__(self, other: ArrayLike) -> Any:
        from kiln._linalg import matmul

        return matmul(other, self)

    def _viewed(self, layout: Layout) -> "DeviceArray":
        return DeviceArray(self.buffer, self.dtype, layout)

    def _dense(self) -> "DeviceArray":
        return self if self.layout.is_dense else self.copy()

    def _transfer(self, host: HostMemory) -> None:
        if host.nbytes:
            self.buffer.client.transfer(self.buffer, self.layout.offset * self.dtype.itemsize, host)

    def _assigned(self, value: "DeviceArray") -> "DeviceArray":
        self[...] = value
        return self

    def _combined(self, first: Any, *steps: dict[str, Any], other: Any) -> "DeviceArray":
        arrays = as_array(first), as_array(other)
        # Python's numbers take the precision of the array.
        types = [
            value if isinstance(value, int | float | complex) else array.dtype
            for value, array in zip((first, other), arrays, strict=True)
        ]
        shape = np.broadcast_shapes(arrays[0].shape, arrays[1].shape)
        result = self.new_zeros(shape, np.result_type(*types))
        source = arrays[0].astype(result.dtype, copy=False)
        return result._compute(source, *steps, other=arrays[1])

    def _compute(
        self, source: "Array", *steps: dict[str, Any], other: "Array | None" = None
    ) -> "DeviceArray":
        """Fills this array with pointwise steps on `source`. `other` is the last step's operand."""
        shape = self.shape or (1,)

        def stretched(array: Array) -> dict[str, Shape]:
            strides = broadcast_strides(array.shape, strides_of(array), self.shape)
            return {"shape": shape, "strides": strides}

        source_type = source.dtype if isinstance(source, DeviceArray) else self.dtype
        operands = [reading(source, source_type)]
        if other is not None:
            other = other.astype(self.dtype, copy=False)
            steps = (*steps[:-1], {**steps[-1], "operand": stretched(other)})
            operands.append(reading(other, self.dtype))
        pipeline = {
            "type": type_of(source_type),
            "input": stretched(source),
            "steps": [{"pointwise": step} for step in steps],
            "output": stretched(self),
        }
        if self.size:
            operands.append(Operand(self.buffer, True, self.layout.offset))
            self.buffer.client.run(Job(problem={"pipeline": pipeline}), operands)
        return self


Array: TypeAlias = NDArray[Any] | DeviceArray
Input: TypeAlias = ArrayLike | DeviceArray

_NEGATE = {"op": "SCALE", "value": complex_of(-1)}


def as_array(value: Input) -> Array:
    return value if isinstance(value, DeviceArray) else np.asarray(value)


def strides_of(array: Array) -> Shape:
    """As the daemon sees them: a host array travels dense."""
    return array.layout.strides if isinstance(array, DeviceArray) else dense_strides(array.shape)


def reading(array: Array, dtype: np.dtype[Any]) -> Operand:
    """A host array is converted on its way. A device array must already have the type."""
    if isinstance(array, DeviceArray):
        assert array.dtype == dtype
        return Operand(array.buffer, False, array.layout.offset)
    return Operand(HostMemory(array.shape, dtype, array))


def check_output(out: object, shape: Shape, dtype: np.dtype[Any]) -> None:
    if not isinstance(out, np.ndarray | DeviceArray):
        raise TypeError(f"the output must be an array, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"the output has the shape {out.shape}, and the result {shape}")
    if not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(f"cannot store {dtype} in an output of {out.dtype}")
    if isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ValueError("the output is read-only")
