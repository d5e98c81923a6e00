"""Jobs and buffers on a daemon, over as many connections as it takes."""

import contextvars
import copy
import functools
import math
import os
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from kiln import _bulk
from kiln._messages import Message, Request
from kiln._options import Options
from kiln._session import OnDone, Operation
from kiln._staging import Binding, HostMemory
from kiln._transport import Transport
from kiln.errors import ArrayLostError, KilnError, ResourceExhaustedError, UnavailableError

_T = TypeVar("_T")
_RECONNECT_PAUSE_SECONDS = 0.05
_MAX_PROVEN_JOBS = 4096


class _Fate:
    """Set for good once a job that wrote to a buffer, or to its sources, has failed."""

    error: KilnError | None = None


class Buffer:
    """Device memory, freed with its last reference."""

    def __init__(
        self, client: "Client", transport: Transport, number: int, device: int | None
    ) -> None:
        self.client = client
        self.device = device
        self.transport = transport
        self.session = transport.session
        self.number = number
        self.fate = _Fate()

    def check(self) -> None:
        failure = self.session.failure
        if failure is not None:
            raise ArrayLostError(f"the device array is gone: {failure}")
        if self.fate.error is not None:
            raise copy.copy(self.fate.error)

    def __del__(self) -> None:
        self.session.defer(Request(free={"buffer": self.number}))


class Operand(NamedTuple):
    memory: HostMemory | Buffer
    written: bool = False
    offset: int = 0
    offsets: Sequence[int] = ()


class Client:
    def __init__(self, options: Options) -> None:
        self.options = options
        self._transport: Transport | None = None
        self._connecting = threading.Lock()
        self._reached_daemon = False
        self.closed = False
        self._proven: set[bytes] = set()
        self._unreported: KilnError | None = None
        _clients.add(self)

    def __reduce__(self) -> tuple[Callable[[Options], "Client"], tuple[Options]]:
        return _unpickled, (self.options,)

    def transport(self, suspect: Transport | None = None) -> Transport:
        """Connects if need be. Only a daemon that was reached before is waited for."""
        transport = self._transport
        if transport is not None and transport is not suspect and not transport.broken:
            return transport
        deadline = time.monotonic() + self.options.reconnect_seconds * self._reached_daemon
        while True:
            try:
                with self._connecting:
                    return self._reconnect(suspect)
            except UnavailableError:
                if time.monotonic() >= deadline:
                    raise
            time.sleep(_RECONNECT_PAUSE_SECONDS)

    def _reconnect(self, suspect: Transport | None) -> Transport:
        if self.closed:
            raise KilnError("the connection is closed")
        old = self._transport
        if old is not None and not old.broken and (old is not suspect or old.recover()):
            return old
        self._transport = Transport(self.options)
        self._reached_daemon = True
        return self._transport

    def repeating(self, attempt: Callable[[Transport], _T]) -> _T:
        """For what is safe to do twice. What may have harmed a daemon is repeated only once."""
        transport = self.transport()
        repeated = False
        deadline = math.inf
        while True:
            try:
                return attempt(transport)
            except UnavailableError as error:
                deadline = min(deadline, time.monotonic() + self.options.reconnect_seconds)
                if time.monotonic() >= deadline if error.draining else repeated:
                    raise
                repeated = repeated or not error.draining
            transport = self.transport(suspect=transport)

    def call(self, request: Message) -> Message:
        return self.repeating(lambda transport: transport.call(request))

    def allocate(self, size: int, device: int | None = None) -> Buffer:
        device = self.options.device if device is None else device

        def attempt(transport: Transport) -> Buffer:
            return Buffer(self, transport, transport.session.allocate(size, device), device)

        return self.repeating(attempt)

    def transfer(self, buffer: Buffer, offset: int, host: HostMemory) -> None:
        """Downloads if `host` is written, and uploads if not."""
        self._use_buffers(
            [Operand(buffer, not host.written)],
            lambda transport, on_done: _bulk.transfer(
                transport, host, buffer.number, offset, self.options.timeout, on_done
            ),
        )

    def run(self, job: Message, operands: Sequence[Operand]) -> None:
        """Returns before the job ends only if it uses no host memory."""
        on_device = [operand for operand in operands if isinstance(operand.memory, Buffer)]
        if not on_device:
            bind = functools.partial(self._bind, job, operands, self.options.device)
            self.repeating(lambda transport: _bulk.run(transport, bind))
            return
        request, bindings = self._bind(job, operands, None)
        # The first of its kind is waited for, so that a bad job is reported where it was made.
        key = job.problem.SerializeToString()
        wait = bool(bindings) or key not in self._proven

        def send(transport: Transport, on_done: OnDone) -> None:
            if wait:
                transport.run(transport.session, request, bindings, on_done)
            else:
                transport.session.send(request, Operation(on_done=on_done))

        self._use_buffers(on_device, send, wait)
        if len(self._proven) >= _MAX_PROVEN_JOBS:
            self._proven.clear()
        self._proven.add(key)

    def synchronize(self) -> None:
        if self._transport is not None:
            self._transport.drain()
        error, self._unreported = self._unreported, None
        if error is not None:
            raise error

    def close(self) -> None:
        with self._connecting:
            self.closed = True
            transport, self._transport = self._transport, None
        if transport is not None:
            transport.close()

    def __del__(self) -> None:
        if self._transport is not None:
            self._transport.close()

    def forget_parent(self) -> None:
        if self._transport is not None:
            self._transport.abandon()
        self._transport = self._unreported = None
        self._connecting = threading.Lock()

    def _bind(
        self, job: Message, operands: Sequence[Operand], device: int | None
    ) -> tuple[Message, list[Binding]]:
        request = Request(job=job, timeout_seconds=self.options.timeout)
        if device is not None:
            request.job.device = device
        bindings = []
        add_operand = request.job.operands.add
        for memory, _, offset, offsets in operands:
            message = (
                add_operand(offset=offset, offsets=offsets) if offset or offsets else add_operand()
            )
            if isinstance(memory, Buffer):
                message.memory.buffer = memory.number
            else:
                bindings.append((memory, message.memory))
        return request, bindings

    def _use_buffers(
        self,
        operands: Sequence[Operand],
        send: Callable[[Transport, OnDone], None],
        wait: bool = True,
    ) -> None:
        """`send` makes the request, and waits for it if `wait` says so."""
        uses = [(each.memory, each.written) for each in operands if isinstance(each.memory, Buffer)]
        for buffer, _ in uses:
            buffer.check()
            if buffer.client is not self:
                raise ValueError("the device arrays belong to different connections")
        transport = uses[0][0].transport
        session = uses[0][0].session
        fates = [(buffer.fate, written) for buffer, written in uses]

        def spread_failure(error: KilnError | None) -> None:
            if wait and isinstance(error, ValueError | ResourceExhaustedError | UnavailableError):
                return  # refused before it ran
            if not wait:
                self._unreported = self._unreported or error
            for fate, _ in fates:
                error = error or fate.error
            for fate, written in fates:
                if written and error is not None:
                    fate.error = error

        try:
            send(transport, spread_failure)
        except UnavailableError:
            if session.failure is None:
                raise
        for buffer, _ in uses:
            buffer.check()


_clients: weakref.WeakSet[Client] = weakref.WeakSet()
_default: list[Client] = []
chosen: contextvars.ContextVar[Client | None] = contextvars.ContextVar("kiln", default=None)


def _after_fork() -> None:
    for client in _clients:
        client.forget_parent()


os.register_at_fork(after_in_child=_after_fork)


@functools.lru_cache(maxsize=16)
def _shared_client(options: Options) -> Client:
    return Client(options)


def _unpickled(options: Options) -> Client:
    """Copies share one client, so that a worker does not connect anew for each task."""
    if _shared_client(options).closed:
        _shared_client.cache_clear()
    return _shared_client(options)


def set_default(client: Client | None) -> None:
    _default[:] = [] if client is None else [client]


def current() -> Client:
    """The client that a `with` block chose, or else the process's default."""
    client = chosen.get()
    if client is not None:
        return client
    if not _default:
        _default.append(Client(Options.resolve()))
    return _default[0]
