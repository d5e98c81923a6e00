"""How host arrays reach the daemon and come back: through shared memory, or inside messages."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiln._copy import copy
from kiln._messages import Message
from kiln._shared import Lease, Pool, worth_lending
from kiln.errors import KilnError


class HostMemory:
    """An array that the daemon sees as dense, with the last axis fastest.

    Its contents come from `source`, if there is one. If it is `written` they end in `target`,
    which is made if there is none. It changes only once the request has succeeded, unless it may
    change `early`.
    """

    __slots__ = ("dtype", "early", "nbytes", "shape", "source", "target", "written")

    def __init__(
        self,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        source: NDArray[Any] | None = None,
        written: bool = False,
        target: NDArray[Any] | None = None,
        early: bool = False,
    ) -> None:
        self.shape = shape
        self.dtype = dtype
        self.nbytes = math.prod(shape) * dtype.itemsize
        self.source = source
        self.written = written
        self.target = target
        self.early = early

    def deliver(self, result: NDArray[Any]) -> None:
        if self.target is None:
            self.target = np.empty(self.shape, self.dtype)
        copy(self.target, result)

    def adopt(self, result: NDArray[Any]) -> None:
        """Delivers an array that nothing else uses."""
        if self.target is None:
            self.target = result
        elif result is not self.target:
            copy(self.target, result)

    def landing(self) -> NDArray[Any]:
        """A dense array for the result to arrive in."""
        target = self.target if self.early else None
        if target is not None and target.flags.c_contiguous and target.dtype == self.dtype:
            return target
        return np.empty(self.shape, self.dtype)


# Host memory, and the Memory message that is to name it.
Binding = tuple[HostMemory, Message]


class SharedStaging:
    data: Sequence[memoryview] = ()
    on_response = None

    def __init__(self, pool: Pool, bindings: Sequence[Binding]) -> None:
        self._in_use: list[Lease] = []
        self._results: list[tuple[HostMemory, Lease]] = []
        for host, memory in bindings:
            lease = self._in_place(pool, host, memory)
            if lease is None:
                lease = pool.lease(host.nbytes)
                if host.source is not None:
                    copy(lease.view(host.shape, host.dtype), host.source)
                if host.written:
                    self._results.append((host, lease))
            self._in_use.append(lease)
            memory.shared_region = lease.block.region
            memory.bytes = host.nbytes

    def _in_place(self, pool: Pool, host: HostMemory, memory: Message) -> Lease | None:
        array = host.target if host.written else host.source
        if array is None or array.base is None or array.dtype != host.dtype:
            return None
        lease = pool.holder_of(array)
        if lease is None or (host.written and (host.source is not None or lease in self._in_use)):
            return None
        memory.begin = array.ctypes.data - lease.block.address
        return lease

    def finish(self) -> None:
        for host, lease in self._results:
            if host.target is None and worth_lending(lease.block.size):
                host.target = lease.lend(host.shape, host.dtype)
            else:
                host.deliver(lease.view(host.shape, host.dtype))


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)


class InlineStaging:
    def __init__(self, request: Message, bindings: Sequence[Binding]) -> None:
        self.data: list[memoryview] = []
        self._results: list[tuple[HostMemory, NDArray[Any]]] = []
        for index, (host, memory) in enumerate(bindings):
            if request.HasField("job"):
                memory.Clear()
                memory.inline_region = index
                request.job.regions.add(
                    bytes=host.nbytes, input=host.source is not None, output=host.written
                )
            else:
                getattr(request, request.WhichOneof("kind")).ClearField("host")
            if host.source is not None:
                self.data.append(_bytes_of(np.ascontiguousarray(host.source, host.dtype)).data)
            if host.written:
                self._results.append((host, host.landing()))
        self._unfilled = [_bytes_of(result) for _, result in self._results if result.size]

    def on_response(self, _: Message, received: bytes | memoryview) -> None:
        data = np.frombuffer(received, np.uint8)
        while data.size:
            if not self._unfilled:
                raise KilnError("the daemon sent more data than was asked for")
            space = self._unfilled.pop(0)
            count = min(len(space), len(data))
            space[:count] = data[:count]
            data = data[count:]
            if count < len(space):
                self._unfilled.insert(0, space[count:])

    def finish(self) -> None:
        if self._unfilled:
            raise KilnError("the daemon sent less data than was asked for")
        for host, result in self._results:
            host.adopt(result)
