"""Large host arrays, which cross in pieces on several threads.

Copying, sending and the device's transfers then overlap, and neither side holds a whole copy.
"""

import collections
import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiln import _copy
from kiln._messages import Message, Request
from kiln._session import OnDone, Session
from kiln._staging import Binding, HostMemory
from kiln._threads import CORES, run_together
from kiln._transport import Flight, Transport
from kiln.errors import KilnError, ResourceExhaustedError


class _Manner(NamedTuple):
    # A smaller array travels whole.
    least_bytes: int
    piece_bytes: int
    bytes_per_lane: int
    most_lanes: int
    # The pieces that one lane has in flight.
    window: int


_SHARED = _Manner(16 << 20, _copy.SMALL_BYTES, 4 << 20, min(CORES, 8), 1)
# grpcio copies under the interpreter's lock, so more lanes would only wait for it.
_INLINE = _Manner(16 << 20, 4 << 20, 8 << 20, min(CORES, 3), 2)


class Span(NamedTuple):
    """A host array, and the place where a buffer holds it densely as `dtype`."""

    array: NDArray[Any]
    dtype: np.dtype[Any]
    buffer: int
    offset: int = 0

    @property
    def nbytes(self) -> int:
        return self.array.size * self.dtype.itemsize

    def pieces(self, most_bytes: int) -> Iterator["Span"]:
        # The rows of a subclass, such as numpy.matrix, may keep their axes.
        array, (_, dtype, buffer, offset) = np.asarray(self.array), self
        row_bytes = math.prod(array.shape[1:]) * dtype.itemsize
        rows = most_bytes // row_bytes
        for first in range(0, len(array), max(rows, 1)):
            start = offset + first * row_bytes
            if rows:
                yield Span(array[first : first + rows], dtype, buffer, start)
            else:
                yield from Span(array[first], dtype, buffer, start).pieces(most_bytes)


def _manner(transport: Transport) -> _Manner:
    if transport.pool is not None:
        return _SHARED
    # Sending on a socket blocks, and a lane that has unread data on it would never get its turn.
    return _INLINE if transport.uses_grpc else _INLINE._replace(window=1)


def _suits(transport: Transport, host: HostMemory) -> bool:
    """Whether the array is large, and is not going to lie in shared memory anyway."""
    if host.nbytes < _manner(transport).least_bytes:
        return False
    if transport.pool is None or (host.written and host.source is not None):
        return True
    array = host.target if host.written else host.source
    if array is None:
        return not transport.pool.would_lend(host.nbytes)
    return array.dtype != host.dtype or transport.pool.holder_of(array) is None


def _transfer_of(
    host: HostMemory, buffer: int, offset: int, timeout: float | None
) -> tuple[Message, list[Binding]]:
    request = Request(timeout_seconds=timeout)
    message = request.download if host.written else request.upload
    message.buffer, message.offset, message.bytes = buffer, offset, host.nbytes
    return request, [(host, message.host)]


def _move(
    transport: Transport,
    session: Session,
    spans: Sequence[Span],
    upload: bool,
    timeout: float | None,
) -> None:
    manner = _manner(transport)
    waiting = collections.deque(
        piece for span in spans for piece in span.pieces(manner.piece_bytes)
    )
    abandoned = False

    def start(lane: Session, piece: Span) -> Flight:
        source, target = (piece.array, None) if upload else (None, piece.array)
        host = HostMemory(piece.array.shape, piece.dtype, source, not upload, target, early=True)
        return transport.start(lane, *_transfer_of(host, piece.buffer, piece.offset, timeout))

    def serve(lane: Session, pieces: Iterator[Span]) -> None:
        flying: collections.deque[Flight] = collections.deque()
        try:
            while not abandoned:
                if len(flying) < manner.window and (piece := next(pieces, None)) is not None:
                    flying.append(start(lane, piece))
                elif not flying:
                    return
                else:
                    flying[0].wait()
                    if not abandoned:
                        flying.popleft().deliver()
        except BaseException:
            waiting.clear()
            raise
        finally:
            for flight in flying:
                flight.abandon()

    def remaining(*first: Span) -> Iterator[Span]:
        yield from first
        with contextlib.suppress(IndexError):
            while True:
                yield waiting.popleft()

    def serve_beside(number: int) -> None:
        with transport.lane(session, number) as lane:
            if lane is not None:
                serve(lane, remaining())

    if not waiting:
        return
    lanes = min(sum(span.nbytes for span in spans) // manner.bytes_per_lane, manner.most_lanes)
    if lanes > 1 and transport.uses_grpc:
        session.call(Request(ping={}))  # what was sent before stays ahead of the other streams
    # A piece on the session's own stream is answered after the jobs that wrote it, so that their
    # failure is known by then.
    tasks = [functools.partial(serve, session, remaining(waiting.popleft()))]
    try:
        run_together(tasks + [functools.partial(serve_beside, n) for n in range(1, lanes)])
    finally:
        abandoned = True


def transfer(
    transport: Transport,
    host: HostMemory,
    buffer: int,
    offset: int,
    timeout: float | None,
    on_done: OnDone,
) -> None:
    """Downloads from a buffer of the transport's session if `host` is written, and else uploads."""
    session = transport.session
    if not _suits(transport, host):
        return transport.run(session, *_transfer_of(host, buffer, offset, timeout), on_done)
    if host.written and host.target is None:
        host.target = np.empty(host.shape, host.dtype)
    array = host.target if host.written else host.source
    assert array is not None
    try:
        _move(
            transport, session, [Span(array, host.dtype, buffer, offset)], not host.written, timeout
        )
    except KilnError as error:
        on_done(error)
        raise


def run(transport: Transport, bind: Callable[[], tuple[Message, list[Binding]]]) -> None:
    """Runs a job that brings all its data, with its large arrays in buffers if they fit."""
    request, bindings = bind()
    large = [binding for binding in bindings if _suits(transport, binding[0])]
    if large:
        with contextlib.suppress(ResourceExhaustedError), transport.any_session(True) as session:
            return _run_through_buffers(transport, session, request, bindings, large)
        request, bindings = bind()
    transport.run_anywhere(request, bindings)


def _run_through_buffers(
    transport: Transport,
    session: Session,
    request: Message,
    bindings: Sequence[Binding],
    large: Sequence[Binding],
) -> None:
    # This refuses a bad job before its data is sent, and finds the least busy device.
    device = session.call(Request(describe={"job": request.job})).description.device
    small = [(host, memory) for host, memory in bindings if all(host is not h for h, _ in large)]
    sources = [host.source for host, _ in bindings if host.source is not None]
    uploads, downloads = [], []
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(session.send_deferred)
        for host, memory in large:
            memory.buffer = session.allocate(host.nbytes, device)
            cleanup.callback(session.defer, Request(free={"buffer": memory.buffer}))
            if host.source is not None:
                uploads.append(Span(host.source, host.dtype, memory.buffer))
            if host.written:
                # No input may change while the job could still have to be repeated.
                result = host.target
                if result is None or any(np.may_share_memory(result, each) for each in sources):
                    result = np.empty(host.shape, host.dtype)
                downloads.append((host, Span(result, host.dtype, memory.buffer)))
        _move(transport, session, uploads, True, request.timeout_seconds)
        job = transport.start(session, request, small)
        job.wait()
        _move(transport, session, [span for _, span in downloads], False, request.timeout_seconds)
    job.deliver()
    for host, span in downloads:
        host.adopt(span.array)
