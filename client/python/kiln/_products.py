"""GEMM and TRSM, which take transposed views as they lie."""

from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from kiln._array import Array, Input, as_array
from kiln._blas_call import Argument, call, is_transposed
from kiln._jobs import common_type
from kiln._messages import type_of
from kiln._plan import activation_op

Trans = Literal["n", "t", "c", "N", "T", "C", 0, 1, 2]
Side = Literal["left", "right"]

_TRANSPOSES = ("NONE", "TRANSPOSE", "CONJUGATE_TRANSPOSE")
_OF_TRANSPOSED = {
    "NONE": "TRANSPOSE",
    "TRANSPOSE": "NONE",
    "CONJUGATE_TRANSPOSE": "CONJUGATE",
}


def transpose_of(trans: Trans) -> str:
    index = {"n": 0, "t": 1, "c": 2}.get(trans.lower()) if isinstance(trans, str) else trans
    if index is None or index not in (0, 1, 2):
        raise ValueError(f'a transposition is "n", "t" or "c", not {trans!r}')
    return _TRANSPOSES[index]


def oriented(axes: str, op: str) -> str:
    """The axes of a matrix that has `axes` after `op`."""
    return axes[::-1] if op.endswith("TRANSPOSE") else axes


def as_stored(matrix: Array, op: str) -> tuple[Array, str]:
    """The same op(matrix), from a matrix whose rows lie along memory."""
    return (matrix.swapaxes(-1, -2), _OF_TRANSPOSED[op]) if is_transposed(matrix) else (matrix, op)


def side_fields(side: Side) -> tuple[str, str]:
    """The enum's name, and the axes of the square matrix."""
    if side not in ("left", "right"):
        raise ValueError(f'side must be "left" or "right", not {side!r}')
    return side.upper(), "mm" if side == "left" else "nn"


def triangle(lower: bool, unit: bool = False) -> dict[str, Any]:
    return {"uplo": "LOWER" if lower else "UPPER", "diag": "UNIT" if unit else "NON_UNIT"}


def scaled_output(
    name: str, value: Array | None, axes: str, beta: complex, dtype: np.dtype[Any] | None = None
) -> Argument:
    return Argument(name, value, axes, "update" if beta else "write", dtype)


def gemm(
    a: Input,
    b: Input,
    c: Array | None = None,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    trans_a: Trans = "n",
    trans_b: Trans = "n",
    bias: Input | None = None,
    activation: str | None = None,
    dtype: DTypeLike | None = None,
    tf32: bool = False,
) -> Any:
    """c = activation(alpha op(a) op(b) + beta c + bias), with one bias for each column.

    `dtype` is that of a new c: float32 keeps the full sums of float16 factors. `tf32` lets float32
    products round their factors to 10 bits.
    """
    a, op_a = as_stored(as_array(a), transpose_of(trans_a))
    b, op_b = as_stored(as_array(b), transpose_of(trans_b))
    factors = common_type(a.dtype, b.dtype, half=True)
    types = [factors, *(as_array(each).dtype for each in (c, bias) if each is not None)]
    result = common_type(*types, factors if dtype is None else np.dtype(dtype), half=True)
    wide = factors == np.float16 and result == np.float32 and bias is None
    arguments = [
        Argument("a", a, oriented("mk", op_a)),
        Argument("b", b, oriented("kn", op_b)),
        scaled_output("c", c, "mn", beta, result if wide else None),
    ]
    epilogue: list[dict[str, Any]] = []
    if bias is not None:
        if as_array(bias).ndim != 1:
            raise ValueError("gemm: bias must be a vector, with one element for each column")
        arguments.append(Argument("bias", bias, "n"))
        epilogue.append({"op": "ADD", "operand": {"shape": as_array(bias).shape[-1:]}})
    if activation is not None:
        epilogue.append({"op": activation_op(activation)})
    return call(
        "GEMM",
        arguments,
        (alpha, beta),
        dtype=factors if wide else result,
        trans_a=op_a,
        trans_b=op_b,
        result_type=type_of(result) if wide else None,
        math="TF32" if tf32 else "FULL",
        messages={"epilogue": epilogue} if epilogue else None,
    )


class Routine:
    """Routines with one signature share a subclass."""

    def __init__(self, name: str, formula: str) -> None:
        self.__name__ = name
        self.__doc__ = formula
        self._routine = name.upper()

    def __repr__(self) -> str:
        return f"<kiln.blas.{self.__name__}: {self.__doc__}>"


class TriangularMatrix(Routine):
    def __call__(
        self,
        a: Input,
        b: Array,
        *,
        alpha: complex = 1,
        side: Side = "left",
        lower: bool = True,
        trans: Trans = "n",
        unit: bool = False,
    ) -> Any:
        given = as_array(a)
        stored, op = as_stored(given, transpose_of(trans))
        side_name, axes = side_fields(side)
        arguments = [Argument("a", stored, axes), Argument("b", b, "mn", "update")]
        shape = triangle(bool(lower) == (stored is given), unit)
        return call(self._routine, arguments, [alpha], side=side_name, trans_a=op, **shape)


trmm = TriangularMatrix("trmm", "b = alpha op(a) b, or alpha b op(a), for a triangular a")
trsm = TriangularMatrix("trsm", "As trmm, with the inverse of op(a)")
