"""The BLAS routines, on NumPy arrays and device arrays.

Sizes and the type come from the arrays, which may have any layout, and further leading axes are a
batch that is broadcast. An output that is given is changed in place, and one that is left out is
made. Each routine returns its output.

Band and packed matrices are those of row-major CBLAS: row i of a band holds the elements of row i
of the matrix, and a packed triangle holds its rows end to end. A prime is the transpose, or the
conjugate transpose in a Hermitian or conjugating routine.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kiln._array import Array, Input, as_array
from kiln._blas_call import Argument, call
from kiln._jobs import common_type, real_type
from kiln._patches import col2im as col2im, convgemm as convgemm, im2col as im2col
from kiln._products import (
    Routine,
    Side,
    Trans,
    as_stored,
    gemm as gemm,
    oriented,
    scaled_output,
    side_fields,
    transpose_of,
    triangle,
    trmm as trmm,
    trsm as trsm,
)


def _last_extent(value: Input) -> int:
    shape = as_array(value).shape
    return shape[-1] if shape else 0


class _SquareMatrixRoutine(Routine):
    """The second letter of its name says how the matrix is stored."""

    def _matrix(self, a: Input, x: Input, access: Any = "read") -> tuple[Argument, dict[str, int]]:
        n = _last_extent(x)
        if self.__name__[1] == "p":
            return Argument("a", a, "p", access), {"p": n * (n + 1) // 2}
        if self.__name__[1] == "b":
            return Argument("a", a, "nw", access), {"k": _last_extent(a) - 1}
        return Argument("a", a, "nn", access), {}


# Signatures read best as tables.
# fmt: off
class _SymmetricMatrix(Routine):
    def __call__(self, a: Input, b: Input, c: Array | None = None, *, alpha: complex = 1,
                 beta: complex = 0, side: Side = "left", lower: bool = True) -> Any:
        side_name, axes = side_fields(side)
        arrays = [Argument("a", a, axes), Argument("b", b, "mn"), scaled_output("c", c, "mn", beta)]
        return call(self._routine, arrays, (alpha, beta), side=side_name, **triangle(lower))


class _RankK(Routine):
    def __call__(self, a: Input, c: Array | None = None, *, alpha: complex = 1, beta: complex = 0,
                 lower: bool = True, trans: Trans = "n") -> Any:
        op = transpose_of(trans)
        arrays = [Argument("a", a, oriented("nk", op)), Argument("c", c, "nn", "update")]
        return call(self._routine, arrays, (alpha, beta), trans_a=op, **triangle(lower))


class _Rank2K(Routine):
    def __call__(self, a: Input, b: Input, c: Array | None = None, *, alpha: complex = 1,
                 beta: complex = 0, lower: bool = True, trans: Trans = "n") -> Any:
        op = transpose_of(trans)
        axes = oriented("nk", op)
        arrays = [Argument("a", a, axes), Argument("b", b, axes), Argument("c", c, "nn", "update")]
        return call(self._routine, arrays, (alpha, beta), trans_a=op, **triangle(lower))


def gemv(a: Input, x: Input, y: Array | None = None, *, alpha: complex = 1, beta: complex = 0,
         trans: Trans = "n") -> Any:
    """y = alpha op(a) x + beta y"""
    a, op = as_stored(as_array(a), transpose_of(trans))
    rows, columns = list(oriented("mn", op))
    arrays = [Argument("a", a, "mn"), Argument("x", x, columns), scaled_output("y", y, rows, beta)]
    return call("GEMV", arrays, (alpha, beta), trans_a=op)


def gbmv(a: Input, x: Input, y: Array | None = None, *, n: int, kl: int, ku: int,
         alpha: complex = 1, beta: complex = 0, trans: Trans = "n") -> Any:
    """As gemv, for a matrix of n columns whose element [i, j] is a[i, kl + j - i]."""
    op = transpose_of(trans)
    rows, columns = list(oriented("mn", op))
    arrays = [Argument("a", a, "mw"), Argument("x", x, columns), scaled_output("y", y, rows, beta)]
    sizes = {"n": n, "w": kl + ku + 1}
    return call("GBMV", arrays, (alpha, beta), sizes=sizes, trans_a=op, kl=kl, ku=ku)


class _SymmetricVector(_SquareMatrixRoutine):
    def __call__(self, a: Input, x: Input, y: Array | None = None, *, alpha: complex = 1,
                 beta: complex = 0, lower: bool = True) -> Any:
        matrix, sizes = self._matrix(a, x)
        arrays = [matrix, Argument("x", x, "n"), scaled_output("y", y, "n", beta)]
        return call(self._routine, arrays, (alpha, beta), sizes=sizes, **triangle(lower))


class _TriangularVector(_SquareMatrixRoutine):
    def __call__(self, a: Input, x: Array, *, lower: bool = True, trans: Trans = "n",
                 unit: bool = False) -> Any:
        matrix, sizes = self._matrix(a, x)
        return call(self._routine, [matrix, Argument("x", x, "n", "update")], sizes=sizes,
                    trans_a=transpose_of(trans), **triangle(lower, unit))


class _Outer(Routine):
    def __call__(self, x: Input, y: Input, a: Array | None = None, *, alpha: complex = 1) -> Any:
        arrays = [Argument("x", x, "m"), Argument("y", y, "n"), Argument("a", a, "mn", "update")]
        return call(self._routine, arrays, [alpha])


class _Rank1(_SquareMatrixRoutine):
    def __call__(self, x: Input, a: Array, *, alpha: complex = 1, lower: bool = True) -> Any:
        matrix, sizes = self._matrix(a, x, "update")
        arrays = [Argument("x", x, "n"), matrix]
        return call(self._routine, arrays, [alpha], sizes=sizes, **triangle(lower))


class _Rank2(_SquareMatrixRoutine):
    def __call__(self, x: Input, y: Input, a: Array, *, alpha: complex = 1,
                 lower: bool = True) -> Any:
        matrix, sizes = self._matrix(a, x, "update")
        arrays = [Argument("x", x, "n"), Argument("y", y, "n"), matrix]
        return call(self._routine, arrays, [alpha], sizes=sizes, **triangle(lower))


def had(x: Input, y: Input, z: Array | None = None, *, alpha: complex = 1,
        beta: complex = 0) -> Any:
    """z = alpha x y + beta z, element by element"""
    arrays = [Argument("x", x, "n"), Argument("y", y, "n"), scaled_output("z", z, "n", beta)]
    return call("HAD", arrays, (alpha, beta))


def omatcopy(a: Input, b: Array | None = None, *, alpha: complex = 1, trans: Trans = "n") -> Any:
    """b = alpha op(a)"""
    a, op = as_stored(as_array(a), transpose_of(trans))
    arrays = [Argument("a", a, "mn"), Argument("b", b, oriented("mn", op), "write")]
    return call("OMATCOPY", arrays, [alpha], trans_a=op)


def geam(a: Input, b: Input, c: Array | None = None, *, alpha: complex = 1, beta: complex = 1,
         trans_a: Trans = "n", trans_b: Trans = "n") -> Any:
    """c = alpha op(a) + beta op(b)"""
    a, op_a = as_stored(as_array(a), transpose_of(trans_a))
    b, op_b = as_stored(as_array(b), transpose_of(trans_b))
    arrays = [Argument("a", a, oriented("mn", op_a)), Argument("b", b, oriented("mn", op_b)),
              Argument("c", c, "mn", "write")]
    return call("GEAM", arrays, (alpha, beta), trans_a=op_a, trans_b=op_b)
# fmt: on


def _update_both(routine: str, x: Array, y: Array, scalars: Sequence[complex] = ()) -> Any:
    return call(
        routine, [Argument("x", x, "n", "update"), Argument("y", y, "n", "update")], scalars
    )


def swap(x: Array, y: Array) -> Any:
    """x, y = y, x"""
    return _update_both("SWAP", x, y)


def rot(x: Array, y: Array, c: float, s: complex) -> Any:
    """x, y = c x + s y, c y - conj(s) x"""
    return _update_both("ROT", x, y, (c, s))


def rotm(x: Array, y: Array, param: Sequence[float]) -> Any:
    """The modified rotation. `param` is flag, h11, h21, h12, h22."""
    if len(param) != 5:
        raise ValueError("rotm: param must be flag, h11, h21, h12, h22")
    return _update_both("ROTM", x, y, param)


def scal(x: Array, alpha: complex) -> Any:
    """x = alpha x"""
    return call("SCAL", [Argument("x", x, "n", "update")], [alpha])


def copy(x: Input, y: Array | None = None) -> Any:
    """y = x"""
    return call("COPY", [Argument("x", x, "n"), Argument("y", y, "n", "write")])


def axpy(x: Input, y: Array, *, alpha: complex = 1) -> Any:
    """y += alpha x"""
    return call("AXPY", [Argument("x", x, "n"), Argument("y", y, "n", "update")], [alpha])


class _Dot(Routine):
    def __call__(self, x: Input, y: Input) -> Any:
        result = Argument("result", None, "", "write")
        return call(self._routine, [Argument("x", x, "n"), Argument("y", y, "n"), result])


class _Reduction(Routine):
    def __call__(self, x: Input) -> Any:
        x = as_array(x)
        dtype = common_type(x.dtype, half=True)
        if self._routine != "SUM":
            dtype = np.dtype(np.int64) if self._routine.startswith("I") else real_type(dtype)
        result = Argument("result", None, "", "write", dtype)
        return call(self._routine, [Argument("x", x, "n"), result])


symm = _SymmetricMatrix("symm", "c = alpha a b + beta c, or with b a, for a symmetric a")
hemm = _SymmetricMatrix("hemm", "As symm, for a Hermitian a")
syrk = _RankK("syrk", "c = alpha op(a) op(a)' + beta c, in one triangle of c")
herk = _RankK("herk", "As syrk, for a Hermitian c")
syr2k = _Rank2K("syr2k", "c = alpha op(a) op(b)' + alpha' op(b) op(a)' + beta c, in one triangle")
her2k = _Rank2K("her2k", "As syr2k, for a Hermitian c")

symv = _SymmetricVector("symv", "y = alpha a x + beta y, for a symmetric a")
sbmv = _SymmetricVector("sbmv", "As symv, for a band")
spmv = _SymmetricVector("spmv", "As symv, for a packed triangle")
hemv = _SymmetricVector("hemv", "y = alpha a x + beta y, for a Hermitian a")
hbmv = _SymmetricVector("hbmv", "As hemv, for a band")
hpmv = _SymmetricVector("hpmv", "As hemv, for a packed triangle")
trmv = _TriangularVector("trmv", "x = op(a) x, for a triangular a")
tbmv = _TriangularVector("tbmv", "As trmv, for a band")
tpmv = _TriangularVector("tpmv", "As trmv, for a packed triangle")
trsv = _TriangularVector("trsv", "x = inverse(op(a)) x, for a triangular a")
tbsv = _TriangularVector("tbsv", "As trsv, for a band")
tpsv = _TriangularVector("tpsv", "As trsv, for a packed triangle")
ger = _Outer("ger", "a += alpha x y'")
gerc = _Outer("gerc", "As ger, with y conjugated")
syr = _Rank1("syr", "a += alpha x x', in one triangle of a")
spr = _Rank1("spr", "As syr, for a packed triangle")
her = _Rank1("her", "As syr, for a Hermitian a")
hpr = _Rank1("hpr", "As her, for a packed triangle")
syr2 = _Rank2("syr2", "a += alpha x y' + alpha' y x', in one triangle of a")
spr2 = _Rank2("spr2", "As syr2, for a packed triangle")
her2 = _Rank2("her2", "As syr2, for a Hermitian a")
hpr2 = _Rank2("hpr2", "As her2, for a packed triangle")

dot = _Dot("dot", "The sum of x y")
dotc = _Dot("dotc", "The sum of conj(x) y")
nrm2 = _Reduction("nrm2", "The 2-norm")
asum = _Reduction("asum", "The sum of |re| + |im|")
sum = _Reduction("sum", "The sum of x")
iamax = _Reduction("iamax", "The first index of the largest |re| + |im|")
iamin = _Reduction("iamin", "The first index of the smallest |re| + |im|")
imax = _Reduction("imax", "The first index of the largest real part")
imin = _Reduction("imin", "The first index of the smallest real part")
