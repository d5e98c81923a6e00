"""gRPC. It is imported only for a daemon that no Unix socket reaches."""

import json
import queue
import threading
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import grpc
import numpy as np

from kiln._link import Sent
from kiln._options import Options, Token
from kiln.errors import KilnError, UnavailableError, from_status

# A call's status has no room for the flag that an Error message has.
_DRAINING = "the daemon is stopping"
_SETTINGS = [
    # Spreads calls over all the replicas that the address names.
    ("grpc.service_config", json.dumps({"loadBalancingConfig": [{"round_robin": {}}]})),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", -1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.enable_retries", 0),
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]

# Once it has freed a large block, glibc keeps twice as much free memory. Until then every page of
# each copy that grpcio makes of a message faults.
np.empty(16 << 20, np.uint8)


def _read(path: str) -> bytes | None:
    return Path(path).read_bytes() if path else None


class Channel:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._token = Token(options)
        settings = list(_SETTINGS)
        if options.tls_server_name:
            settings.append(("grpc.ssl_target_name_override", options.tls_server_name))
        self._connect: Callable[[], grpc.Channel]
        if options.uses_tls:
            authorities = None if options.tls_ca == "system" else _read(options.tls_ca)
            credentials = grpc.ssl_channel_credentials(
                authorities, _read(options.tls_key), _read(options.tls_cert)
            )
            self._connect = lambda: grpc.secure_channel(options.address, credentials, settings)
        else:
            self._connect = lambda: grpc.insecure_channel(options.address, settings)
        self._lanes = {0: self._connect()}
        self._execute: Any = self._lanes[0].unary_unary("/kiln.v1.Kiln/Execute")

    def execute(self, request: bytes) -> bytes:
        try:
            response: bytes = self._execute(
                request, metadata=self._metadata(), timeout=self._options.timeout
            )
        except grpc.RpcError as error:
            raise _translated(error, self._options.address) from None
        return response

    def open_link(self, lane: int = 0) -> "StreamLink":
        """Each lane has its own connections."""
        channel = self._lanes.get(lane) or self._lanes.setdefault(lane, self._connect())
        method: Any = channel.stream_stream("/kiln.v1.Kiln/Stream")
        return StreamLink(self, method, self._metadata(), self._options.address)

    def _metadata(self) -> list[tuple[str, str]] | None:
        token = self._token.get()
        return [("authorization", f"Bearer {token}")] if token else None


class StreamLink:
    """Frames are made only as gRPC's thread sends them, so that no array is copied whole.

    They are received on a thread too: an interrupt while grpcio waits would ruin the stream.
    """

    def __init__(self, channel: Channel, method: Any, metadata: Any, address: str) -> None:
        self._channel = channel
        self._address = address
        self._outbox: queue.SimpleQueue[Iterable[bytes] | None] = queue.SimpleQueue()
        self._call = method(chain.from_iterable(iter(self._outbox.get, None)), metadata=metadata)
        self._inbox: queue.SimpleQueue[bytes | KilnError] = queue.SimpleQueue()
        self._last_sent: tuple[Iterable[bytes], list[None]] = (), []
        self._arrivals: list[bytes | KilnError] = []
        threading.Thread(target=self._listen, name="kiln-receive", daemon=True).start()

    def _listen(self) -> None:
        try:
            for frame in self._call:
                self._inbox.put(frame)
            self._inbox.put(UnavailableError(f"the daemon at {self._address} ended the stream"))
        except grpc.RpcError as error:
            self._inbox.put(_translated(error, self._address))

    def send(self, frames: Iterable[bytes], descriptor: int | None = None) -> None:
        done: list[None] = []
        self._last_sent = frames, done
        done.extend(map(self._outbox.put, [frames]))  # as in SocketLink

    def sent_of(self, frames: Iterable[bytes]) -> Sent:
        last, done = self._last_sent
        return Sent.ALL if last is frames and done else Sent.NOTHING

    def receive(self) -> bytes:
        if not self._arrivals:
            self._arrivals.extend(map(self._inbox.get, [True]))
        first = self._arrivals[0]
        if isinstance(first, KilnError):
            raise first
        del self._arrivals[0]
        return first

    def close(self) -> None:
        self._outbox.put(None)
        self._call.cancel()

    def abandon(self) -> None:
        pass


def _translated(error: Any, address: str) -> KilnError:
    if error.details() == _DRAINING:
        return from_status(UnavailableError.code, f"{address}: {_DRAINING}", draining=True)
    # A daemon that shuts down cancels its calls.
    if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
        return UnavailableError(f"the daemon at {address} is unavailable: {error.details()}")
    return from_status(error.code().value[0], error.details())
