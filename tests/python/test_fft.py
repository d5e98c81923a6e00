import inspect
import pickle

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import kiln
from support import SCALE, SEED, assert_close, random_array

FOURIER = [
    i + kind + "fft" + rank for i in ("", "i") for kind in ("", "r", "h") for rank in ("", "2", "n")
]
TRIGONOMETRIC = [
    i + kind + rank for i in ("", "i") for kind in ("dct", "dst") for rank in ("", "n")
]


def check(name, x, *args, **kwargs):
    before = np.array(x)
    actual = getattr(kiln.fft, name)(x, *args, **kwargs)
    assert isinstance(actual, kiln.DeviceArray if isinstance(x, kiln.DeviceArray) else np.ndarray)
    assert_close(actual, getattr(scipy.fft, name)(before, *args, **kwargs))
    np.testing.assert_array_equal(np.asarray(x), before)


@pytest.mark.parametrize("name", FOURIER + TRIGONOMETRIC)
def test_each_transform_matches_scipy(name):
    def parameters(module):
        signature = inspect.signature(getattr(module, name))
        return [(each.name, each.default) for each in signature.parameters.values()]

    assert parameters(kiln.fft) == parameters(scipy.fft)
    assert pickle.loads(pickle.dumps(getattr(kiln.fft, name))) is getattr(kiln.fft, name)
    takes_complex = name.startswith(("irfft", "hfft", "ifft"))
    check(name, random_array((4, 6), np.complex128 if takes_complex else np.float64))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "e", "f", "F", ">f8", ">c8", "O"])
def test_any_element_type(dtype):
    check("fft", (random_array((3, 6), np.int64) % 7).astype(dtype))


def test_any_layout():
    x = random_array((8, 12), np.complex128)
    unaligned = np.frombuffer(b"\0" + x[:4, :6].tobytes(), x.dtype, offset=1).reshape(4, 6)
    for view in (x[::2, ::-2], x[:6, :4].T, np.broadcast_to(x[0, :6], (4, 6)), unaligned):
        check("fft", view)
    assert_close(kiln.fft.fft([1, 2, 3, 4, 5, 6]), scipy.fft.fft([1, 2, 3, 4, 5, 6]))


def test_large_fortran_arrays_are_sent_as_they_lie():
    x = np.asfortranarray(random_array((4096, 32), np.complex64))
    check("fft", x)
    check("fft", x.T.copy(order="F"), axis=0)


def test_views_on_the_device():
    x = kiln.to_device(random_array((2, 6, 8), np.complex64))
    check("fft", x[:, ::2, 1:7])
    check("fft", x[0].T)
    check("fft", x[:, :2, :6])
    check("rfft", x.imag)
    check("dct", x[0])


def test_empty_arrays():
    check("fft", np.zeros((0, 6), np.float32))
    check("rfft", np.zeros((3, 0)), n=4)
    check("fftn", random_array((2, 3)), axes=())


def test_complex_input_to_a_cosine_transform():
    check("dct", random_array((6, 8), np.complex64))


@pytest.mark.parametrize("trial", range(6 * SCALE))
def test_random_arguments(trial, place):
    generator = np.random.default_rng([SEED, trial])
    name = generator.choice([name for name in FOURIER + TRIGONOMETRIC if name.endswith("n")])
    shape = generator.integers(2, 10, generator.integers(1, 4))
    axes = generator.permutation(len(shape))[: generator.integers(1, 3)].tolist()
    options = {"axes": axes, "norm": generator.choice(["backward", "ortho", "forward"]).item()}
    if generator.random() < 0.6:
        options["s"] = generator.integers(2, 12, len(axes)).tolist()
    if name in TRIGONOMETRIC:
        options.update(
            type=generator.integers(1, 5), orthogonalize=generator.choice([None, True, False])
        )
    letters = "FD" if name in ("ifftn", "irfftn", "hfftn") else "fd"
    check(name, place(random_array(shape, generator.choice(list(letters)), trial)), **options)


@pytest.mark.parametrize(
    ("name", "x", "options"),
    [
        ("fft", [], {}),
        ("fft", 1.0, {}),
        ("fft", [1, 2], {"n": 0}),
        ("fft", [1, 2], {"n": 1.5}),
        ("fft", [1, 2], {"axis": 1}),
        ("fft", [1, 2], {"norm": "both"}),
        ("fft", [1, 2], {"workers": 0}),
        ("fft", [1, 2], {"plan": object()}),
        ("fft", ["one"], {}),
        ("rfft", [1j, 2], {}),
        ("irfft", [1], {}),
        ("fftn", [[1, 2]], {"axes": (0, -2)}),
        ("fftn", [[1, 2]], {"axes": (2,)}),
        ("fftn", [[1, 2]], {"s": (1, 2, 3)}),
        ("fftn", [[1, 2]], {"s": (1, 2), "axes": (0,)}),
        ("fftn", [[1, 2]], {"s": (1.5, 2)}),
        ("rfftn", [[1, 2]], {"axes": ()}),
        ("dct", [1, 2], {"type": 5}),
        ("dct", [1], {"type": 1}),
    ],
)
def test_errors_are_scipys(name, x, options):
    with pytest.raises(Exception) as expected:
        getattr(scipy.fft, name)(x, **options)
    with pytest.raises(expected.type):
        getattr(kiln.fft, name)(x, **options)


def test_as_scipys_backend():
    def jobs():
        return kiln.current_connection().status()["jobs_completed"]

    x = random_array(6)
    expected = np.convolve(x, x[:3]), scipy.fft.fft(x.astype(np.longdouble), 8)
    before = jobs()
    with scipy.fft.set_backend(kiln.fft, only=True):
        assert_close(scipy.signal.fftconvolve(x, x[:3]), expected[0])
        assert jobs() == before + 3
        np.testing.assert_array_equal(
            scipy.fft.fft(x.astype(np.longdouble), 8), expected[1], strict=True
        )
        assert jobs() == before + 3
    assert_close(kiln.fft.fht(x, 0.1, 1), scipy.fft.fht(x, 0.1, 1))
    assert jobs() == before + 5


def test_next_fast_len():
    for target in [*range(200), 10**6 + 3, 2**40 + 1]:
        for real in (False, True):
            assert kiln.fft.next_fast_len(target, real) == scipy.fft.next_fast_len(target, real)
