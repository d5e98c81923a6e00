import numpy as np
import pytest
import scipy.linalg

import kiln
from support import assert_close, random_array


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5, 3), (3, 4)),
        ((3,), (3, 4)),
        ((5, 3), (3,)),
        ((3,), (3,)),
        ((2, 5, 3), (3,)),
        ((2, 5, 3), (3, 4)),
        ((5, 3), (2, 3, 4)),
        ((2, 1, 5, 3), (3, 3, 4)),
        ((5, 0), (0, 4)),
        ((0, 5, 3), (3, 4)),
    ],
)
def test_matmul_shapes(left, right, place):
    a, b = random_array(left), random_array(right, seed=1)
    assert_close(kiln.matmul(place(a), b), a @ b)
    out = place(np.full(np.shape(a @ b), np.nan))
    assert kiln.matmul(a, place(b), out=out) is out
    assert_close(out, a @ b)


@pytest.mark.parametrize(
    ("first", "second", "result"), [tuple(each) for each in ["fff", "fdd", "FhF", "eee", "ild"]]
)
def test_matmul_types(first, second, result):
    a, b = random_array((5, 3), first), random_array((3, 4), second, seed=1)
    wide = a.astype(np.promote_types(a.dtype, float)) @ b
    assert_close(kiln.matmul(a, b), wide, np.dtype(result))


def test_matmul_on_views(place):
    a = random_array((8, 8))
    placed = place(a)
    for view in (lambda x: x[1:6, 2:5].T, lambda x: x[:6:2, 7:2:-1]):
        assert_close(kiln.matmul(view(placed), placed[:5, 1:5]), view(a) @ a[:5, 1:5])
    kiln.matmul(placed[:4, :3], placed[:3, :2], out=placed[6:, 4:].T)
    a[6:, 4:] = (a[:4, :3] @ a[:3, :2]).T
    assert_close(placed, a)


def test_matmul_errors():
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(2, 3\)"):
        kiln.matmul(np.ones((2, 3)), np.ones((2, 3)))
    with pytest.raises(ValueError, match="broadcast"):
        kiln.matmul(np.ones((2, 3, 3)), np.ones((4, 3, 3)))
    with pytest.raises(TypeError, match="cannot store"):
        kiln.matmul(np.ones((2, 2), complex), np.ones((2, 2)), out=np.ones((2, 2)))


@pytest.mark.parametrize(
    ("trans", "lower", "order"), [(0, True, "C"), ("T", True, "F"), (2, False, "F")]
)
def test_solve_triangular(trans, lower, order, place):
    a = np.asarray(random_array((6, 6), complex) + 4 * np.eye(6), order=order)
    placed = place(a.T).T if order == "F" else place(a)
    for b in (random_array(6, seed=1), random_array((2, 6, 3), seed=1)):
        expected = scipy.linalg.solve_triangular(a, b, trans, lower)
        assert_close(kiln.solve_triangular(placed, b, trans, lower), expected)


def test_solve_triangular_errors():
    with pytest.raises(np.linalg.LinAlgError, match="element 1"):
        kiln.solve_triangular(np.diag([1.0, 0]), np.ones(2))
    with pytest.raises(ValueError, match="infs or NaNs"):
        kiln.solve_triangular(np.eye(2), [1, np.nan])
    with pytest.raises(ValueError, match="square"):
        kiln.solve_triangular(np.ones((2, 3)), np.ones(2))
