"""Connections, as users hold them."""

import contextlib
import functools
import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from kiln import _client
from kiln._array import DeviceArray
from kiln._client import Client
from kiln._jobs import common_type
from kiln._layout import ShapeLike, as_shape
from kiln._messages import Request, to_dict
from kiln._options import Options
from kiln._plan import Plan

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Path = str | os.PathLike[str] | None


@functools.cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(16, thread_name_prefix="kiln-submit")


os.register_at_fork(after_in_child=_workers.cache_clear)


class Connection:
    """A connection to a daemon, as `kiln.connect` gives it.

    It is safe to share among threads, reconnects by itself, and connects anew in a child process.
    In a `with` block Kiln's functions use it, and it is closed at the end.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._blocks = contextlib.ExitStack()

    def __repr__(self) -> str:
        return f"<kiln.Connection to {self.address}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self._client,)

    def __enter__(self) -> "Connection":
        self._blocks.callback(self.close)
        return self._blocks.enter_context(self.use())

    def __exit__(self, *_: object) -> None:
        self._blocks.close()

    @property
    def address(self) -> str:
        return self._client.options.address

    @property
    def is_local(self) -> bool:
        """Whether arrays travel through shared memory."""
        return self._client.transport().pool is not None

    @contextlib.contextmanager
    def use(self) -> Iterator["Connection"]:
        """Within the block, in this thread or task, Kiln's functions use this connection."""
        token = _client.chosen.set(self._client)
        try:
            yield self
        finally:
            _client.chosen.reset(token)

    def make_default(self) -> None:
        """From now on Kiln's functions use this connection, in every thread."""
        _client.set_default(self._client)

    def submit(
        self, function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> Future[_T]:
        """Calls a function, such as `kiln.fft.fft` or a plan, in the background on this connection.

        Submitted calls run side by side. Leave their arrays unchanged until they are done.
        """
        return _workers().submit(self.use()(function), *args, **kwargs)

    def devices(self) -> list[dict[str, Any]]:
        response = self._client.call(Request(list_devices={}))
        return [to_dict(device) for device in response.devices.devices]

    def status(self) -> dict[str, Any]:
        """The fields of `kiln status --json`."""
        status = to_dict(self._client.call(Request(status={})).status)
        return {**status.pop("total"), **status}

    def zeros(
        self, shape: ShapeLike, dtype: DTypeLike = np.float64, device: int | None = None
    ) -> DeviceArray:
        """A device array of zeros."""
        return DeviceArray.zeros(self._client, as_shape(shape), np.dtype(dtype), device)

    def to_device(
        self, array: ArrayLike, dtype: DTypeLike | None = None, device: int | None = None
    ) -> DeviceArray:
        """A copy of an array on the device. Integers become float64."""
        source = np.asarray(array)
        dtype = common_type(source.dtype, half=True) if dtype is None else dtype
        result = self.zeros(source.shape, dtype, device)
        result[...] = source
        return result

    def empty_shared(self, shape: ShapeLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """A host array that a local daemon reaches without a copy. Otherwise it is ordinary."""
        shape, dtype = as_shape(shape), np.dtype(dtype)
        if dtype.kind not in "biufc":
            raise TypeError(f"a shared array holds numbers, not {dtype}")
        pool = self._client.transport().pool
        if pool is None:
            return np.empty(shape, dtype)
        return pool.lease(math.prod(shape) * dtype.itemsize).lend(shape, dtype)

    def plan(self, shape: ShapeLike, dtype: DTypeLike) -> Plan:
        """A plan without steps, for arrays of this shape and type."""
        shape, dtype = as_shape(shape), common_type(np.dtype(dtype), half=True)
        return Plan(self._client, shape, dtype, shape, dtype)

    def synchronize(self) -> None:
        """Waits for all jobs on device arrays, and raises the first error since the last call."""
        self._client.synchronize()

    def close(self) -> None:
        """Frees the connection's device arrays."""
        self._client.close()


def connect(
    address: str | None = None,
    *,
    device: int | None = None,
    timeout: float | None = None,
    token: str | None = None,
    token_file: _Path = None,
    tls_ca: _Path = None,
    tls_cert: _Path = None,
    tls_key: _Path = None,
    tls_server_name: str | None = None,
    insecure: bool | None = None,
    shared_memory: bool | None = None,
    reconnect_seconds: float | None = None,
) -> Connection:
    """Connects to the daemon at "unix:PATH", "HOST:PORT" or any gRPC target.

    `device` is the index of the device to use, and `timeout` bounds each job, in seconds. Any other
    setting that is left out comes from its variable: KILN_ADDRESS, KILN_TOKEN_FILE and so on.
    """
    client = Client(Options.resolve(**locals()))
    client.transport()
    return Connection(client)


def current_connection() -> Connection:
    """The connection that Kiln's functions use here. It connects on first use."""
    return Connection(_client.current())


def to_device(
    array: ArrayLike, dtype: DTypeLike | None = None, device: int | None = None
) -> DeviceArray:
    """`Connection.to_device` on the current connection."""
    return current_connection().to_device(array, dtype, device)


def zeros(
    shape: ShapeLike, dtype: DTypeLike = np.float64, device: int | None = None
) -> DeviceArray:
    """`Connection.zeros` on the current connection."""
    return current_connection().zeros(shape, dtype, device)


def plan(shape: ShapeLike, dtype: DTypeLike) -> Plan:
    """`Connection.plan` on the current connection."""
    return current_connection().plan(shape, dtype)
