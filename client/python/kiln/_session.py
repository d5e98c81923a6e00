"""Requests and their responses on one link.

No thread is set aside for responses: one of the threads that wait reads for all of them, which
saves a lone caller two thread switches.
"""

import collections
import contextlib
import copy
import itertools
import queue
import threading
import time
from collections.abc import Callable, Sequence

from kiln._frames import frames_of, parse_response
from kiln._link import Link, Sent
from kiln._messages import Message, Request
from kiln.errors import KilnError, ResourceExhaustedError, UnavailableError, from_status

# Unread responses must fit the socket's buffer, or both sides would block in sending.
_MAX_IN_FLIGHT = 128
_TIDY_DELAY_SECONDS = 0.05

# It is given each response, and its data.
OnResponse = Callable[[Message, bytes | memoryview], None]
OnDone = Callable[[KilnError | None], None]


class Operation:
    """A request in flight. It keeps `held` alive for as long as the daemon may use it."""

    __slots__ = ("done", "error", "held", "id", "on_done", "on_response", "response")

    def __init__(
        self,
        held: object = None,
        on_response: OnResponse | None = None,
        on_done: OnDone | None = None,
    ) -> None:
        self.id = 0
        self.held = held
        self.on_response = on_response
        self.on_done = on_done
        self.response: Message = None
        self.error: KilnError | None = None
        self.done = False

    def finish(self, error: KilnError | None) -> None:
        self.error = error or self.error
        if self.on_done is not None:
            self.on_done(error)
        self.held = self.on_response = self.on_done = None
        self.done = True


class Session:
    def __init__(self, link: Link) -> None:
        self.failure: KilnError | None = None
        self._token = ""
        self._link = link
        self._ids = itertools.count(1)
        self._pending: dict[int, Operation] = {}
        self._sending = threading.Lock()
        # Taken by its own name: an interrupt within a Condition's `with` can leave it locked.
        self._lock = threading.Lock()
        self._turn = threading.Condition(self._lock)
        self._reading = False
        self._deferred: collections.deque[Message] = collections.deque()
        self._tidying = threading.Lock()
        self._wake_tidier: queue.SimpleQueue[None] = queue.SimpleQueue()

    def call(self, request: Message, descriptor: int | None = None) -> Message:
        return self.result(self.send(request, Operation(), descriptor=descriptor))

    def open(self) -> None:
        self._token = self.call(Request(open_session={})).session.token

    def join(self, opened: "Session") -> bool:
        """Has this link act in another's session, unless it leads to another daemon."""
        self._ids = opened._ids
        with contextlib.suppress(KilnError):
            self.call(Request(open_session={"join": opened._token}))
            return True
        return False

    def allocate(self, size: int, device: int | None) -> int:
        self.send_deferred()
        try:
            return self._allocate_once(size, device)
        except ResourceExhaustedError:
            self.drain()  # freed buffers last as long as the jobs that use them
            return self._allocate_once(size, device)

    def _allocate_once(self, size: int, device: int | None) -> int:
        def free(response: Message, _: object = None) -> None:
            if response is not None and response.buffer:
                self.defer(Request(free={"buffer": response.buffer}))

        operation = self.send(Request(allocate={"bytes": size, "device": device}), Operation())
        try:
            number: int = self.result(operation).buffer
        except KeyboardInterrupt:
            operation.on_response = free
            free(operation.response)
            raise
        return number

    def send(
        self,
        request: Message,
        operation: Operation,
        data: Sequence[memoryview] = (),
        descriptor: int | None = None,
    ) -> Operation:
        if len(self._pending) >= _MAX_IN_FLIGHT:
            for oldest in list(self._pending.values())[: _MAX_IN_FLIGHT // 2]:
                self._wait(oldest)
        self._check()
        with self._sending:
            request.id = operation.id = next(self._ids)
            frames = frames_of(request, data) if any(data) else (request.SerializeToString(),)
            try:
                self._pending[operation.id] = operation
                self._link.send(frames, descriptor)
            except KilnError as error:
                self.close(error)
                raise
            except BaseException:
                sent = self._link.sent_of(frames)
                if sent is Sent.PERHAPS_PART:
                    self.close()  # half a request would spoil the stream
                elif sent is Sent.NOTHING:
                    self._pending.pop(operation.id, None)
                    operation.finish(KilnError("an interrupt came before the request was sent"))
                raise
        return operation

    def result(self, operation: Operation) -> Message:
        """Waits, and gives the last response or raises the operation's error."""
        try:
            self._wait(operation)
        except KeyboardInterrupt:
            self.cancel(operation)
            raise
        if operation.error is not None:
            raise copy.copy(operation.error)
        return operation.response

    def cancel(self, operation: Operation) -> None:
        operation.on_response = None
        self.defer(Request(cancel={"id": operation.id}))

    def drain(self) -> None:
        for operation in list(self._pending.values()):
            self._wait(operation)

    def defer(self, request: Message) -> None:
        """Has a request sent soon. It takes no lock, so a finalizer may call it at any time."""
        if self.failure is None:
            self._deferred.append(request)
            self._wake_tidier.put(None)

    def send_deferred(self) -> None:
        with self._tidying:
            while self._deferred:
                self.send(self._deferred.popleft(), Operation())

    def start_tidying(self, chore: Callable[[], None], period_seconds: float) -> None:
        """Starts the thread that sends what is deferred, and does `chore` in every period."""

        def tidy() -> None:
            while self.failure is None:
                with contextlib.suppress(queue.Empty):
                    self._wake_tidier.get(timeout=period_seconds)
                    time.sleep(_TIDY_DELAY_SECONDS)
                    while True:
                        self._wake_tidier.get_nowait()
                chore()
                with contextlib.suppress(KilnError):
                    self.send_deferred()

        threading.Thread(target=tidy, name="kiln-tidy", daemon=True).start()

    def close(self, failure: KilnError | None = None) -> None:
        with self._lock:
            if self.failure is not None:
                return
            self.failure = copy.copy(failure) or UnavailableError("the connection was closed")
            self._turn.notify_all()
        self._wake_tidier.put(None)
        self._link.close()

    def abandon(self) -> None:
        """For a forked child, where another thread may have held any lock."""
        self.failure = UnavailableError("the session belongs to the parent process")
        self._link.abandon()

    def _check(self) -> None:
        if self.failure is not None:
            raise copy.copy(self.failure)

    def _wait(self, operation: Operation) -> None:
        reader = False
        try:
            with self._lock:
                while self._reading and not operation.done and self.failure is None:
                    self._turn.wait()
                if operation.done:
                    return
                self._check()
                self._reading = reader = True
            while not operation.done:
                self._read_one(operation)
        except KilnError as error:
            self.close(error)
            self._check()
        finally:
            if reader:
                with self._lock:
                    self._reading = False
                    self._turn.notify_all()

    def _read_one(self, own: Operation) -> None:
        frame = self._link.receive()
        try:
            self._handle(frame, own)
        except KeyboardInterrupt:
            # The response is consumed, and its waiter would never learn of it.
            self._handle(frame, own, again=True)
            raise
        except BaseException as error:
            self.close(error if isinstance(error, KilnError) else None)
            raise

    def _handle(self, frame: bytes, own: Operation, again: bool = False) -> None:
        response, data = parse_response(frame)
        error = None
        if response.HasField("error"):
            error = from_status(
                response.error.code, response.error.message, response.error.draining
            )
            if response.id == 0:
                raise error
        operation = self._pending.get(response.id)
        if operation is None:
            return
        if again and operation.on_response is not None:
            operation.on_response = None
            operation.error = KilnError("an interrupt came while the result arrived")
        if (on_response := operation.on_response) is not None:
            on_response(response, data)
        if not response.more:
            operation.response = response
            operation.finish(error)
            del self._pending[response.id]
            if operation is not own:
                with self._lock:
                    self._turn.notify_all()
