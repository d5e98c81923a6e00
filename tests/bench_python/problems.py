"""Seeded problems on host arrays, each spelled for SciPy and for every interface of Kiln."""

import ctypes
import math
from dataclasses import dataclass

import numpy as np
import scipy.fft
import scipy.linalg.blas
import scipy.signal

import kiln

_ROW_MAJOR, _PLAIN, _LOWER, _UNIT, _LEFT = 101, 111, 122, 132, 141
_FFTW_ESTIMATE, _FFTW_REDFT10 = 64, 5


@dataclass
class Operand:
    """Its elements lie `step` apart, or its rows have `padding` elements between them."""

    shape: tuple[int, ...]
    dtype: np.dtype
    step: int = 1
    padding: int = 0
    read: bool = True
    written: bool = False
    scale: float = 1

    @property
    def nbytes(self):
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def pitch(self):
        return self.shape[-1] * self.step + self.padding

    def make(self, seed):
        """The whole storage, of which `view` gives the operand."""
        storage = np.empty((*self.shape[:-1], self.pitch), self.dtype)
        reals = storage.reshape(-1).view(np.finfo(self.dtype).dtype)
        period = self.scale * np.random.default_rng(seed).uniform(-1, 1, 100_003)
        for start in range(0, reals.size, period.size):
            reals[start : start + period.size] = period[: reals.size - start]
        return storage

    def view(self, storage):
        return storage[..., : self.shape[-1] * self.step : self.step]


def _ints(values):
    return (ctypes.c_int * len(values))(*values)


def _extents(random, elements, rank):
    """Lengths with about this product. Most have only small prime factors, as users' do."""
    shares = random.dirichlet([8] * rank)
    lengths = [max(2, round(elements**share)) for share in shares]
    return [scipy.fft.next_fast_len(n, True) if random.random() < 0.8 else n for n in lengths]


def _words(sizes):
    return "x".join(map(str, sizes))


class Transform:
    def __init__(self, random, size, step):
        self.kind = random.choice(["fft", "fft", "ifft", "rfft", "irfft", "dct"])
        self.real = np.dtype(random.choice(["f", "d"]))
        complex_ = np.dtype(self.real.char.upper())
        elements = size // (complex_ if self.kind in ("fft", "ifft") else self.real).itemsize
        rank = int(random.integers(1, 4))
        item = elements ** (random.uniform(0.4, 1) if random.random() < 0.5 else 1)
        self.lengths = _extents(random, item, rank)
        self.batch = max(1, elements // math.prod(self.lengths))
        self.axes = tuple(range(1, rank + 1))
        full = (self.batch, *self.lengths)
        half = (*full[:-1], full[-1] // 2 + 1)
        source, target = {
            "rfft": ((full, self.real), (half, complex_)),
            "irfft": ((half, complex_), (full, self.real)),
            "dct": ((full, self.real), (full, self.real)),
        }.get(self.kind, ((full, complex_), (full, complex_)))
        self.step = step
        self.operands = [
            Operand(*source, self.step),
            Operand(*target, self.step, read=False, written=True),
        ]
        is_complex = self.kind in ("fft", "ifft")
        head = f"c{8 * complex_.itemsize}" if is_complex else f"r{8 * self.real.itemsize}"
        word = {"ifft": " inverse", "irfft": " inverse", "dct": " dct2"}.get(self.kind, "")
        word += f" stride={step}" * (step > 1)
        self.case = f"{head} {_words(self.lengths)} x{self.batch}{word}"
        # What FFTW and the C API leave out.
        self.unscaled = math.prod(self.lengths) if self.kind.startswith("i") else 1

    def _by(self, module, x):
        return getattr(module, f"{self.kind}n")(x, s=self.lengths, axes=self.axes)

    def scipy(self, x, _):
        return self._by(scipy.fft, x)

    def python(self, x, _):
        return self._by(kiln.fft, x)

    def command(self):
        flags = {"ifft": "--inverse", "rfft": "--real", "irfft": "--real --inverse"}
        listed = [",".join(map(str, each)) for each in (self.axes, self.lengths)]
        options = "--dct 2" if self.kind == "dct" else flags.get(self.kind, "")
        return "fft", f"--axes {listed[0]} --lengths {listed[1]} {options}".split()

    def c_api(self, library, _, pointers):
        if self.kind == "dct":
            return None
        code, name = {
            "rfft": [(0x2A, "R2C"), (0x6A, "D2Z")],
            "irfft": [(0x2C, "C2R"), (0x6C, "Z2D")],
        }.get(self.kind, [(0x29, "C2C"), (0x69, "Z2Z")])[self.real.char == "d"]
        plan, dense = ctypes.c_void_p(), (None, 1, 0) * 2
        shape = len(self.lengths), _ints(self.lengths)
        assert library.kilnfftPlanMany(ctypes.byref(plan), *shape, *dense, code, self.batch) == 0
        direction = {"fft": [-1], "ifft": [1]}.get(self.kind, [])
        return lambda: getattr(library, f"kilnfftExec{name}")(plan, *pointers, *direction)

    def fftw(self, library, pointers, threads):
        prefix = "fftwf_" if self.real.char == "f" else "fftw_"
        getattr(library, f"{prefix}init_threads")()
        getattr(library, f"{prefix}plan_with_nthreads")(threads)
        name, extra = {
            "fft": ("dft", [-1]),
            "ifft": ("dft", [1]),
            "rfft": ("dft_r2c", []),
            "irfft": ("dft_c2r", []),
            "dct": ("r2r", [_ints([_FFTW_REDFT10] * len(self.lengths))]),
        }[self.kind]
        arguments = [len(self.lengths), _ints(self.lengths), self.batch]
        for operand, pointer in zip(self.operands, pointers, strict=True):
            item = operand.shape[1:]
            arguments += [pointer, _ints(item), self.step, self.step * math.prod(item)]
        planner = getattr(library, f"{prefix}plan_many_{name}")
        planner.restype = ctypes.c_void_p
        plan = ctypes.c_void_p(planner(*arguments, *extra, _FFTW_ESTIMATE))
        return lambda: getattr(library, f"{prefix}execute")(plan)


class Convolution:
    def __init__(self, random, size, _):
        dtype = np.dtype(random.choice(["f", "d"]))
        shape = _extents(random, size // dtype.itemsize, int(random.integers(1, 4)))
        taps = [int(random.integers(1, math.isqrt(n) + 1)) | 1 for n in shape]
        self.operands = [
            Operand(tuple(shape), dtype),
            Operand(tuple(taps), dtype),
            Operand(tuple(shape), dtype, read=False, written=True),
        ]
        self.case = f"r{8 * dtype.itemsize} {_words(shape)} x1 same={_words(taps)}"

    def scipy(self, x, taps, _):
        return scipy.signal.fftconvolve(x, taps, "same")

    def python(self, x, taps, _):
        return kiln.convolve(x, taps, "same")

    def command(self):
        return "convolve", ["--mode", "same"]


class Routine:
    """A row-major BLAS call. Column-major libraries get the same call on the transposes."""

    def __init__(self, random, size, step, name):
        self.name, self.letter = name, random.choice(list("sdcz"))
        dtype = np.dtype(dict(zip("sdcz", "fdFD", strict=True))[self.letter])
        elements = size // dtype.itemsize
        m, n, k = (max(2, round(elements**0.5 * random.uniform(0.6, 1.2))) for _ in range(3))
        rows, items = {"padding": (step - 1) * n // 2}, {"step": step}
        result, updated = {"read": False, "written": True}, {"written": True}
        self.sizes, words, operands = {
            "gemm": ((m, n, k), "", [((m, k), rows), ((k, n), rows), ((m, n), rows | result)]),
            "trsm": (
                (m, n),
                " unit",
                [((m, m), rows | {"scale": 1e-3 / m}), ((m, n), rows | updated)],
            ),
            "gemv": ((m, n), "", [((m, n), rows), ((n,), items), ((m,), items | result)]),
            "axpy": ((elements,), "", [((elements,), items), ((elements,), items | updated)]),
        }[name]
        self.operands = [Operand(shape, dtype, **more) for shape, more in operands]
        matrices, vectors = iter(["lda", "ldb", "ldc"]), iter(["incx", "incy"])
        for each in self.operands * (step > 1):
            words += f" {next(matrices if len(each.shape) == 2 else vectors)}={self._step(each)}"
        self.case = f"{self.letter}{name} {_words(self.sizes)} row{words}"
        self._scalars = np.array([1, 0], dtype)

    @staticmethod
    def _step(operand):
        return operand.pitch if len(operand.shape) == 2 else operand.step

    def scipy(self, a, b, c=None):
        routine = getattr(scipy.linalg.blas, self.letter + self.name)
        if self.name == "trsm":
            return routine(1, a.T, b.T, side=1, diag=1, overwrite_b=True).T
        return routine(a, b) if self.name == "axpy" else np.matmul(a, b, out=c)

    def python(self, *arrays):
        return getattr(kiln.blas, self.name)(
            *arrays, **{"unit": True} if self.name == "trsm" else {}
        )

    def command(self):
        return ("gemm", []) if self.name in ("gemm", "gemv") else None

    def c_api(self, library, handle, pointers):
        one, zero = (ctypes.c_void_p(self._scalars[i:].ctypes.data) for i in range(2))
        a, b, *c = (
            (pointer, each.shape[-1] if len(each.shape) == 2 else 1)
            for pointer, each in zip(pointers, self.operands, strict=True)
        )
        m, n, k = (*self.sizes, 0, 0)[:3]
        arguments = {
            "gemm": lambda: (0, 0, n, m, k, one, *b, *a, zero, *c[0]),
            "trsm": lambda: (1, 1, 0, 1, n, m, one, *a, *b),
            "gemv": lambda: (1, n, m, one, *a, *b, zero, *c[0]),
            "axpy": lambda: (m, one, *a, *b),
        }[self.name]()
        return lambda: getattr(library, f"kiln{self.letter.upper()}{self.name}")(handle, *arguments)

    def cblas(self, library, pointers):
        by_value = {"s": ctypes.c_float, "d": ctypes.c_double}.get(self.letter)
        one, zero = (
            by_value(1 - i) if by_value else ctypes.c_void_p(self._scalars[i:].ctypes.data)
            for i in range(2)
        )
        arrays = [
            word
            for pointer, each in zip(pointers, self.operands, strict=True)
            for word in (pointer, self._step(each))
        ]
        flags = {
            "gemm": [_ROW_MAJOR, _PLAIN, _PLAIN],
            "trsm": [_ROW_MAJOR, _LEFT, _LOWER, _PLAIN, _UNIT],
            "gemv": [_ROW_MAJOR, _PLAIN],
        }.get(self.name, [])
        result = [zero, *arrays[4:]] if arrays[4:] else []
        routine = getattr(library, f"cblas_{self.letter}{self.name}")
        return lambda: routine(*flags, *self.sizes, one, *arrays[:4], *result)


def draw(seed, count, least_bytes, most_bytes):
    """Problems whose first operands grow evenly, on a logarithmic scale, between the two sizes."""
    random = np.random.default_rng(seed)
    families = ["fft"] * 5 + ["convolution", "gemm", "gemm", "trsm", "gemv", "axpy"]
    chosen = np.resize(random.permutation(families), count)
    problems = []
    for family, size in zip(chosen, np.geomspace(least_bytes, most_bytes, count), strict=True):
        step = random.choice([1, 1, 1, 1, 2, 2 if size > most_bytes / 9 else 9])
        arguments = random, int(size), int(step)
        kind = {"fft": Transform, "convolution": Convolution}.get(family)
        problems.append(kind(*arguments) if kind else Routine(*arguments, str(family)))
    return problems
