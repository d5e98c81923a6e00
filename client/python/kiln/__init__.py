"""FFTs and BLAS on a Kiln daemon, for NumPy arrays and arrays that stay on the device."""

from kiln import blas, fft
from kiln._array import DeviceArray
from kiln._connection import Connection, connect, current_connection, plan, to_device, zeros
from kiln._linalg import matmul, solve_triangular
from kiln._plan import Plan
from kiln._signal import convolve, correlate, stft
from kiln.errors import (
    ArrayLostError,
    DeadlineExceededError,
    InvalidArgumentError,
    KilnError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
)

__version__ = "0.1.0"

__all__ = [
    "ArrayLostError",
    "Connection",
    "DeadlineExceededError",
    "DeviceArray",
    "InvalidArgumentError",
    "KilnError",
    "PermissionDeniedError",
    "Plan",
    "ResourceExhaustedError",
    "UnauthenticatedError",
    "UnavailableError",
    "blas",
    "connect",
    "convolve",
    "correlate",
    "current_connection",
    "fft",
    "matmul",
    "plan",
    "solve_triangular",
    "stft",
    "to_device",
    "zeros",
]
