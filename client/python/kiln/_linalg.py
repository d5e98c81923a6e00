"""Products and solves with the conventions of NumPy and SciPy."""

from typing import Any

import numpy as np

from kiln._array import Array, Input, as_array, check_output
from kiln._jobs import common_type, zeros_beside
from kiln._products import Trans, gemm, trsm


def matmul(a: Input, b: Input, out: Array | None = None) -> Any:
    """As `numpy.matmul`, with its broadcasting. Two arrays of integers give float64."""
    a, b = as_array(a), as_array(b)
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise ValueError(f"matmul: cannot multiply the shapes {a.shape} and {b.shape}")
    if a.ndim > 1 and b.ndim > 1:
        return gemm(a, b, out)
    # A vector becomes a matrix, whose added axis the result loses.
    rows, columns = (slice(None) if each.ndim > 1 else None for each in (a, b))
    if out is not None:
        kept = [size for size, axis in [(a.shape[-2:-1], rows), (b.shape[-1:], columns)] if axis]
        shape = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + sum(kept, ())
        check_output(out, shape, common_type(a.dtype, b.dtype, half=True))
    product = gemm(
        a[..., rows, :], b[..., :, columns], None if out is None else out[..., rows, columns]
    )
    if out is not None:
        return out
    return product[..., rows or 0, columns or 0][()]


def solve_triangular(
    a: Input,
    b: Input,
    trans: Trans = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:
    """Solves op(a) x = b, as `scipy.linalg.solve_triangular`. Leading axes are a batch.

    Only host arrays are checked for a zero on the diagonal, and with `check_finite` for infinities
    and NaNs. On the device these give a result that is not finite.
    """
    a, b = as_array(a), as_array(b)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise ValueError(f"expected a square matrix, not the shape {a.shape}")
    if b.ndim == 0 or b.shape[max(b.ndim - 2, 0)] != a.shape[-1]:
        raise ValueError(f"the shapes of a {a.shape} and b {b.shape} are incompatible")
    dtype = common_type(a.dtype, b.dtype)
    for array in (a, b):
        if check_finite and isinstance(array, np.ndarray) and not np.isfinite(array).all():
            raise ValueError("array must not contain infs or NaNs")
    if isinstance(a, np.ndarray) and not unit_diagonal:
        zeros = np.nonzero(a.diagonal(axis1=-2, axis2=-1) == 0)[-1]
        if zeros.size:
            raise np.linalg.LinAlgError(f"singular matrix: diagonal element {zeros[0]} is zero")

    sides = b[:, None] if b.ndim == 1 else b
    shape = np.broadcast_shapes(a.shape[:-2], sides.shape[:-2]) + sides.shape[-2:]
    writable = not isinstance(b, np.ndarray) or b.flags.writeable
    x = sides
    if not (overwrite_b and writable and (sides.shape, sides.dtype) == (shape, dtype)):
        x = zeros_beside([a, b], shape, dtype)
        x[...] = sides
    trsm(a, x, lower=lower, trans=trans, unit=unit_diagonal)
    return x[..., 0] if b.ndim == 1 else x
