"""Shapes, and strides that count elements."""

import functools
import itertools
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Iterable[SupportsIndex]


def as_shape(value: ShapeLike) -> Shape:
    extents = value if isinstance(value, Iterable) else [value]
    shape = tuple(map(operator.index, extents))
    if any(extent < 0 for extent in shape):
        raise ValueError(f"the shape {shape} has a negative extent")
    return shape


@functools.lru_cache(maxsize=1024)
def dense_strides(shape: Shape) -> Shape:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * max(shape[axis], 1)
    return tuple(strides)


@functools.lru_cache(maxsize=1024)
def broadcast_strides(shape: Shape, strides: Shape, to_shape: Shape) -> Shape:
    """The strides of an array that is stretched to `to_shape` by NumPy's rules."""
    missing = len(to_shape) - len(shape)
    if missing < 0 or any(
        n not in (1, to) for n, to in zip(shape, to_shape[missing:], strict=True)
    ):
        raise ValueError(f"cannot broadcast the shape {shape} to {to_shape}")
    return (0,) * missing + tuple(0 if n == 1 else s for n, s in zip(shape, strides, strict=True))


def single_stride(shape: Shape, strides: Shape) -> int | None:
    """The one step that walks all of these axes in order, if there is one."""
    axes = [(extent, stride) for extent, stride in zip(shape, strides, strict=True) if extent > 1]
    for (_, outer), (extent, inner) in itertools.pairwise(axes):
        if outer != extent * inner:
            return None
    return axes[-1][1] if axes else 0


class Layout(NamedTuple):
    shape: Shape
    strides: Shape
    offset: int = 0

    @property
    def is_dense(self) -> bool:
        return 0 in self.shape or all(
            extent == 1 or stride == dense
            for extent, stride, dense in zip(
                self.shape, self.strides, dense_strides(self.shape), strict=True
            )
        )

    def indexed(self, key: Any) -> "Layout":
        """NumPy's basic indexing: integers, slices, None and the ellipsis."""
        keys = list(key) if isinstance(key, tuple) else [key]
        rest = len(self.shape) - sum(each is not None and each is not ... for each in keys)
        ellipses = [place for place, each in enumerate(keys) if each is ...] or [len(keys)]
        if rest < 0 or len(ellipses) > 1:
            raise IndexError(f"too many indices for an array of {len(self.shape)} axes")
        keys[ellipses[0] : ellipses[0] + 1] = [slice(None)] * rest

        axes = zip(self.shape, self.strides, strict=True)
        kept: list[tuple[int, int]] = []
        offset = self.offset
        for each in keys:
            if each is None:
                kept.append((1, 0))
                continue
            extent, stride = next(axes)
            if isinstance(each, slice):
                picked = range(extent)[each]
                kept.append((len(picked), stride * picked.step))
                offset += stride * picked.start if picked else 0
            elif (
                isinstance(each, bool)
                or getattr(each, "ndim", 0) > 0
                or not isinstance(each, SupportsIndex)
            ):
                raise IndexError("a device array takes only integers, slices, None and ...")
            elif -extent <= operator.index(each) < extent:
                offset += stride * (operator.index(each) % extent)
            else:
                raise IndexError(f"index {each} is outside an axis of {extent} elements")
        return Layout(tuple(n for n, _ in kept), tuple(s for _, s in kept), offset)
