"""Each routine's arguments reach the daemon with their meaning. The C++ tests cover the kernels."""

import numpy as np
import pytest
import scipy.signal

from kiln import blas
from support import assert_close, random_array

A, B, C = (random_array((5, 5), complex, seed) for seed in range(3))
X, Y = random_array(5, complex, 3), random_array(5, complex, 4)
LOWER = np.tril(A + 4 * np.eye(5))
SYMMETRIC = np.tril(A) + np.tril(A, -1).T
HERMITIAN = A + A.conj().T


def band(matrix, below, above):
    padded = np.pad(matrix, ((0, 0), (below, above)))
    return np.array([row[i : i + below + above + 1] for i, row in enumerate(padded)])


def within(matrix, below, above):
    return np.tril(np.triu(matrix, -below), above)


def packed(matrix):
    return matrix[np.tril_indices(len(matrix))]


def in_lower(result, rest):
    return np.tril(result) + np.triu(rest, 1)


def outer(x, y):
    return np.outer(x, y.conj())


# The routine, its arrays, its options and its result.
CASES = [
    ("gemm", (A[:3], B[:, :4].T.copy(), C[:3, :4]), {"alpha": 2j, "beta": 3, "trans_b": "c"},
     2j * A[:3] @ B[:, :4].conj() + 3 * C[:3, :4]),
    ("symm", (A, B[:3]), {"side": "right"}, B[:3] @ SYMMETRIC),
    ("hemm", (np.triu(HERMITIAN), B[:, :3]), {"lower": False}, HERMITIAN @ B[:, :3]),
    ("syrk", (A[:3], C), {"trans": "t", "beta": 2}, in_lower(A[:3].T @ A[:3] + 2 * C, C)),
    ("herk", (A[:3],), {}, np.tril(A[:3] @ A[:3].conj().T)),
    ("syr2k", (A[:3], B[:3]), {}, np.tril(A[:3] @ B[:3].T + B[:3] @ A[:3].T)),
    ("trmm", (A, B[:3]), {"side": "right", "unit": True}, B[:3] @ (np.tril(A, -1) + np.eye(5))),
    ("trsm", (LOWER, B[:, :3]), {"alpha": 2}, np.linalg.solve(LOWER, 2 * B[:, :3])),
    ("gemv", (A[:3], X[:3], Y), {"trans": "c", "beta": 2}, A[:3].conj().T @ X[:3] + 2 * Y),
    ("gbmv", (band(A[:4], 1, 2), X), {"n": 5, "kl": 1, "ku": 2}, within(A[:4], 1, 2) @ X),
    ("symv", (A, X), {}, SYMMETRIC @ X),
    ("hbmv", (band(HERMITIAN, 0, 2), X), {"lower": False}, within(HERMITIAN, 2, 2) @ X),
    ("hpmv", (packed(HERMITIAN), X), {}, HERMITIAN @ X),
    ("tbmv", (band(LOWER, 2, 0), X), {"trans": "t"}, within(LOWER, 2, 0).T @ X),
    ("tpsv", (packed(LOWER), X), {}, np.linalg.solve(LOWER, X)),
    ("gerc", (X[:3], Y, A[:3]), {"alpha": 2}, A[:3] + 2 * outer(X[:3], Y)),
    ("hpr", (X, packed(HERMITIAN)), {}, packed(HERMITIAN + outer(X, X))),
    ("her2", (X, Y, HERMITIAN), {}, HERMITIAN + np.tril(outer(X, Y) + outer(Y, X))),
    ("axpy", (X, A), {"alpha": 1j}, A + 1j * X),
    ("scal", (X,), {"alpha": 3}, 3 * X),
    ("copy", (X,), {}, X),
    ("had", (X, Y), {}, X * Y),
    ("dotc", (A, X), {}, A.conj() @ X),
    ("nrm2", (X,), {}, np.linalg.norm(X)),
    ("sum", (A,), {}, A.sum(axis=1)),
    ("omatcopy", (A[:3],), {"trans": "c"}, A[:3].conj().T),
    ("geam", (A[:3], B[:, :3]), {"trans_b": "t", "beta": -1}, A[:3] - B[:, :3].T),
]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "arrays", "options", "expected"), CASES, ids=[c[0] for c in CASES]
)
def test_routine(name, arrays, options, expected, place):
    assert_close(getattr(blas, name)(*map(place, arrays), **options), expected)


def test_outputs_are_changed_in_place_through_views(place):
    placed, expected = place(A), A.copy()
    blas.swap(placed[:, 0], placed[::-1, 1])
    expected[:, 0], expected[::-1, 1] = A[::-1, 1], A[:, 0]
    blas.rot(placed[2], placed[4], 0.6, 0.8)
    expected[[2, 4]] = [[0.6, 0.8], [-0.8, 0.6]] @ expected[[2, 4]]
    assert_close(placed, expected)


def test_indices_count_from_zero(place):
    np.testing.assert_array_equal(
        blas.iamax(place(A.real)), abs(A.real).argmax(axis=1), strict=True
    )


def test_epilogue_and_wide_result():
    a, b, bias = A.real[:3], B.real[:, :4], X.real[:4]
    assert_close(blas.gemm(a, b, bias=bias, activation="relu"), np.maximum(a @ b + bias, 0))
    a, b = a.astype(np.float16), b.astype(np.float16)
    assert_close(blas.gemm(a, b, dtype=np.float32), a.astype(float) @ b, np.float32)


def test_patches():
    images, kernels = random_array((2, 3, 6, 7)), random_array((4, 3, 2, 3), seed=1)
    expected = [[scipy.signal.correlate(i, k, "valid")[0, ::2] for k in kernels] for i in images]
    assert_close(blas.convgemm(images, kernels, stride=(2, 1)), expected)
    columns = blas.im2col(images, (2, 3), stride=(2, 1))
    assert_close(np.einsum("bcuvyx,ocuv->boyx", columns, kernels), expected)
    counts = blas.col2im(np.ones_like(columns), np.zeros_like(images), stride=(2, 1))
    assert_close(counts, np.broadcast_to([1.0, 2, 3, 3, 3, 2, 1], images.shape))


def test_errors_leave_the_output_alone():
    y = Y.copy()
    with pytest.raises(ValueError, match=r"gemv: x has the shape \(4,\)"):
        blas.gemv(A, X[:4], y)
    with pytest.raises(TypeError, match="must be an array"):
        blas.axpy(X, list(Y))
    with pytest.raises(TypeError, match="cannot store complex128"):
        blas.scal(y.real, 1j)
    with pytest.raises(ValueError, match="the output has the shape"):
        blas.axpy(A, y)
    np.testing.assert_array_equal(y, Y)


def test_an_empty_product_never_shows_an_earlier_result(connection):
    blas.scal(np.full(8, 7.0), 1)
    assert blas.gemv(np.ones((3, 0)), np.ones(0), np.full(3, 5.0)).tolist() == [5] * 3
    assert blas.gemv(np.ones((3, 0)), np.ones(0)).tolist() == [0] * 3
