"""A two-way stream of serialized messages, and its form on a Unix socket."""

import contextlib
import enum
import socket
import weakref
from collections.abc import Iterable
from typing import Protocol

from kiln.errors import PermissionDeniedError, UnavailableError

_GREETING = b"KILN/1\r\n"
_GREETING_SECONDS = 10
_LENGTH_BYTES = 4


class Sent(enum.Enum):
    NOTHING = enum.auto()
    PERHAPS_PART = enum.auto()
    ALL = enum.auto()


class Link(Protocol):
    """One thread may send while another receives. Both raise KilnError once the link is broken."""

    def send(self, frames: Iterable[bytes], descriptor: int | None = None) -> None: ...

    def sent_of(self, frames: Iterable[bytes]) -> Sent:
        """After an interrupt: how much of this very object has gone out."""

    def receive(self) -> bytes:
        """An interrupt loses nothing."""

    def close(self) -> None: ...

    def abandon(self) -> None:
        """Lets go in a forked child, and leaves the parent's use of the link undisturbed."""


class SocketLink:
    """Each frame is a little-endian length and a message.

    Python raises KeyboardInterrupt as a call returns, before its value is stored. So the socket's
    calls are made by `extend(map(...))`, which stores first.
    """

    def __init__(self, connected: socket.socket, name: str) -> None:
        self._socket = connected
        self._name = name
        self._received = bytearray()
        self._arrivals: list[bytes] = []
        self._last_sent: tuple[Iterable[bytes], list[int]] = (), []
        # Unlike __del__, this also comes before the socket's own warning in a reference cycle.
        weakref.finalize(self, connected.close).atexit = False

    @classmethod
    def connect(cls, path: str) -> "SocketLink | None":
        """Gives None if the socket speaks only gRPC, as a proxy's does."""
        with contextlib.ExitStack() as cleanup:
            connected = cleanup.enter_context(socket.socket(socket.AF_UNIX))
            try:
                connected.connect(path)
                connected.settimeout(_GREETING_SECONDS)
                connected.sendall(_GREETING, socket.MSG_NOSIGNAL)
                answer = connected.recv(len(_GREETING))
            except PermissionError as error:
                raise PermissionDeniedError(f"unix:{path}: {error.strerror}") from None
            except OSError as error:
                raise UnavailableError(
                    f"no daemon at unix:{path} ({error.strerror or error}): "
                    "start kilnd, or set KILN_ADDRESS"
                ) from None
            if not answer:
                raise UnavailableError(f"the daemon at unix:{path} closed the connection")
            if answer != _GREETING:
                return None
            connected.settimeout(None)
            cleanup.pop_all()
            return cls(connected, f"unix:{path}")

    def send(self, frames: Iterable[bytes], descriptor: int | None = None) -> None:
        counts: list[int] = []
        self._last_sent = frames, counts
        try:
            for frame in frames:
                data = len(frame).to_bytes(_LENGTH_BYTES, "little") + frame
                if descriptor is None:
                    counts.extend(map(self._socket.send, [data], [socket.MSG_NOSIGNAL]))
                else:
                    counts.append(0)
                    counts[-1] = socket.send_fds(self._socket, [data], [descriptor])
                if counts[-1] < len(data):
                    self._socket.sendall(memoryview(data)[counts[-1] :], socket.MSG_NOSIGNAL)
        except OSError as error:
            raise self._lost() from error

    def sent_of(self, frames: Iterable[bytes]) -> Sent:
        last, counts = self._last_sent
        if last is not frames or not counts:
            return Sent.NOTHING
        whole = isinstance(frames, tuple) and counts == [_LENGTH_BYTES + len(f) for f in frames]
        return Sent.ALL if whole else Sent.PERHAPS_PART

    def receive(self) -> bytes:
        received, arrivals = self._received, self._arrivals
        while True:
            if arrivals:
                if not arrivals[0]:
                    raise self._lost()
                received += arrivals[0]
                del arrivals[0]
            end = _LENGTH_BYTES + int.from_bytes(received[:_LENGTH_BYTES], "little")
            if len(received) >= end:
                frame = bytes(received[_LENGTH_BYTES:end])
                del received[:end]
                return frame
            try:
                arrivals.extend(map(self._socket.recv, [1 << 16]))
            except OSError as error:
                raise self._lost() from error

    def close(self) -> None:
        # This wakes a thread that is receiving. The descriptor is closed once none can use it.
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def abandon(self) -> None:
        self._socket.close()

    def _lost(self) -> UnavailableError:
        return UnavailableError(f"lost the connection to {self._name}")
