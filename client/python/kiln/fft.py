"""The transforms of `scipy.fft`, with its signatures, types and errors, and a backend for it.

    with scipy.fft.set_backend(kiln.fft):
        scipy.signal.fftconvolve(a, b)

A device array gives a device array. The input is never overwritten, `workers` has no effect, and
long double goes to SciPy.
"""

import functools
import operator
import sys
from collections.abc import Callable
from typing import Any

from numpy.fft import (
    fftfreq as fftfreq,
    fftshift as fftshift,
    ifftshift as ifftshift,
    rfftfreq as rfftfreq,
)
from numpy.typing import ArrayLike

from kiln._array import Input
from kiln._layout import Shape
from kiln._transform import (
    LongDoubleError,
    Transform,
    apply,
    as_numbers,
    check_unused,
    many_axes,
    one_axis,
)

_Locate = Callable[[str, Shape, Any, Any], tuple[Shape, Shape]]


class _Function:
    """A transform by the name that SciPy gives it."""

    def __init__(self, name: str, kind: str, inverse: bool) -> None:
        self.__name__ = self.__qualname__ = name
        self.__doc__ = f"As `scipy.fft.{name}`, computed by Kiln."
        self._kind = kind
        self._inverse = inverse

    def __repr__(self) -> str:
        return f"<kiln.fft.{self.__name__}>"

    def __reduce__(self) -> str:
        return self.__name__

    def _run(
        self, x: Input, locate: _Locate, lengths: Any, axes: Any, norm: str | None, **real: Any
    ) -> Any:
        """`real` holds the type and orthogonalize of a DCT or DST."""
        try:
            array, dtype = as_numbers(x)
        except LongDoubleError:
            return self._in_scipy(x, locate, lengths, axes, norm, real)
        kind = self._kind
        if real:
            if operator.index(real["type"]) not in (1, 2, 3, 4):
                raise ValueError(f"invalid {kind} type {real['type']}")
            kind += str(operator.index(real["type"]))
        transform = Transform(kind, self._inverse, norm, real.get("orthogonalize"))
        return apply(transform, array, dtype, *locate(kind, array.shape, lengths, axes))

    def _in_scipy(
        self, x: Input, locate: _Locate, lengths: Any, axes: Any, norm: Any, real: dict[str, Any]
    ) -> Any:
        try:
            import scipy.fft
        except ImportError:
            raise TypeError("long double needs SciPy: install it, or convert to float64") from None
        where = {"n": lengths, "axis": axes} if locate is one_axis else {"s": lengths, "axes": axes}
        with scipy.fft.set_backend("scipy", only=True):
            return getattr(scipy.fft, self.__name__)(x, norm=norm, **where, **real)


# The signatures are SciPy's, and read best as it prints them.
# fmt: off
class _Fourier(_Function):
    def __call__(self, x: Input, n: int | None = None, axis: int = -1, norm: str | None = None,
                 overwrite_x: bool = False, workers: int | None = None, *,
                 plan: None = None) -> Any:
        check_unused(workers, plan)
        return self._run(x, one_axis, n, axis, norm)


class _Fourier2(_Function):
    def __call__(self, x: Input, s: Any = None, axes: Any = (-2, -1), norm: str | None = None,
                 overwrite_x: bool = False, workers: int | None = None, *,
                 plan: None = None) -> Any:
        check_unused(workers, plan)
        return self._run(x, many_axes, s, axes, norm)


class _FourierN(_Function):
    def __call__(self, x: Input, s: Any = None, axes: Any = None, norm: str | None = None,
                 overwrite_x: bool = False, workers: int | None = None, *,
                 plan: None = None) -> Any:
        check_unused(workers, plan)
        return self._run(x, many_axes, s, axes, norm)


class _Trigonometric(_Function):
    def __call__(self, x: Input, type: int = 2, n: int | None = None, axis: int = -1,
                 norm: str | None = None, overwrite_x: bool = False, workers: int | None = None,
                 orthogonalize: bool | None = None) -> Any:
        check_unused(workers)
        return self._run(x, one_axis, n, axis, norm, type=type, orthogonalize=orthogonalize)


class _TrigonometricN(_Function):
    def __call__(self, x: Input, type: int = 2, s: Any = None, axes: Any = None,
                 norm: str | None = None, overwrite_x: bool = False, workers: int | None = None,
                 orthogonalize: bool | None = None) -> Any:
        check_unused(workers)
        return self._run(x, many_axes, s, axes, norm, type=type, orthogonalize=orthogonalize)
# fmt: on


def _fourier(name: str, kind: str, inverse: bool) -> tuple[_Fourier, _Fourier2, _FourierN]:
    return (
        _Fourier(name, kind, inverse),
        _Fourier2(f"{name}2", kind, inverse),
        _FourierN(f"{name}n", kind, inverse),
    )


def _trigonometric(name: str, kind: str, inverse: bool) -> tuple[_Trigonometric, _TrigonometricN]:
    return _Trigonometric(name, kind, inverse), _TrigonometricN(f"{name}n", kind, inverse)


fft, fft2, fftn = _fourier("fft", "COMPLEX", inverse=False)
ifft, ifft2, ifftn = _fourier("ifft", "COMPLEX", inverse=True)
rfft, rfft2, rfftn = _fourier("rfft", "REAL_TO_COMPLEX", inverse=False)
irfft, irfft2, irfftn = _fourier("irfft", "COMPLEX_TO_REAL", inverse=True)
hfft, hfft2, hfftn = _fourier("hfft", "COMPLEX_TO_REAL", inverse=False)
ihfft, ihfft2, ihfftn = _fourier("ihfft", "REAL_TO_COMPLEX", inverse=True)
dct, dctn = _trigonometric("dct", "DCT", inverse=False)
idct, idctn = _trigonometric("idct", "DCT", inverse=True)
dst, dstn = _trigonometric("dst", "DST", inverse=False)
idst, idstn = _trigonometric("idst", "DST", inverse=True)

_TRANSFORMS: dict[str, Any] = {
    name: value for name, value in globals().items() if isinstance(value, _Function)
}


def _hankel(name: str, *arguments: Any) -> Any:
    import scipy.fft

    with scipy.fft.set_backend("scipy"), scipy.fft.set_backend(sys.modules[__name__]):
        return getattr(scipy.fft, name)(*arguments)


def fht(a: ArrayLike, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0) -> Any:
    """SciPy's fast Hankel transform, with its FFTs computed by Kiln."""
    return _hankel("fht", a, dln, mu, offset, bias)


def ifht(A: ArrayLike, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0) -> Any:  # noqa: N803
    """The inverse of `fht`."""
    return _hankel("ifht", A, dln, mu, offset, bias)


@functools.lru_cache(typed=True)
def next_fast_len(target: int, real: bool = False) -> int:
    """The first length from `target` on that has only small prime factors, as in SciPy."""
    target = operator.index(target)
    if target < 0:
        raise ValueError("the target must not be negative")
    odd_parts = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        for part in odd_parts:
            if part < target:
                odd_parts.append(part * prime)
    return target and min(part << ((target - 1) // part).bit_length() for part in odd_parts)


__ua_domain__ = "numpy.scipy.fft"


def __ua_function__(method: Any, args: Any, kwargs: Any) -> Any:  # noqa: N807
    transform = _TRANSFORMS.get(method.__name__)
    return NotImplemented if transform is None else transform(*args, **kwargs)
