"""One connection to a daemon, for as long as it lasts: local, remote or relayed."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from kiln._link import Link, SocketLink
from kiln._messages import ExecuteRequest, ExecuteResponse, Message, Request
from kiln._options import Options, Token
from kiln._session import OnDone, OnResponse, Operation, Session
from kiln._shared import IDLE_SECONDS, Pool
from kiln._staging import Binding, InlineStaging, SharedStaging
from kiln.errors import ResourceExhaustedError

if TYPE_CHECKING:
    from kiln._channel import Channel

_MAX_UNARY_BYTES = 512 << 10
# Streams take turns among the replicas, of which only one has a given session.
_JOIN_ATTEMPTS = 8
# An interrupt inside grpcio can leave its channel locked, so the session shares none.
_SESSION_LANE = -1

_forked_with_grpc = False
# In a forked child even gRPC's destructors can hang.
_never_destroyed: list[object] = []


def _note_fork() -> None:
    global _forked_with_grpc
    _forked_with_grpc = "grpc" in sys.modules


os.register_at_fork(after_in_child=_note_fork)


class Flight(NamedTuple):
    """A job or transfer that has been sent."""

    session: Session
    operation: Operation
    staging: SharedStaging | InlineStaging

    def wait(self) -> None:
        self.session.result(self.operation)

    def deliver(self) -> None:
        self.staging.finish()

    def abandon(self) -> None:
        self.session.cancel(self.operation)


class Transport:
    def __init__(self, options: Options) -> None:
        self.pool: Pool | None = None
        self._options = options
        self._channel: Channel | None = None
        self._session: Session | None = None
        self._opening = threading.Lock()
        options.check_token_is_safe()
        self._token = Token(options)
        self._session_token = self._token.get()
        path = options.socket_path
        link = SocketLink.connect(path) if path else None
        if link is not None:
            self._open(link, self._session_token, shared=options.shared_memory)
        elif _forked_with_grpc:
            from kiln._relay import RelayLink

            self._open(RelayLink(options))
        else:
            self.renew_channel()
            self.call(Request(list_devices={}))

    @property
    def broken(self) -> bool:
        return self._session is not None and self._session.failure is not None

    @property
    def uses_grpc(self) -> bool:
        return self._channel is not None

    @property
    def session(self) -> Session:
        """Over gRPC it is opened on first use, and stays with one replica."""
        if self._session is None:
            with self._opening:
                if self._session is None and self._channel is not None:
                    self._open(self._channel.open_link(_SESSION_LANE))
        assert self._session is not None
        if (token := self._token.get()) != self._session_token:
            self._session.call(Request(authenticate={"token": token}))
            self._session_token = token
        return self._session

    def renew_channel(self) -> None:
        """Reads the TLS files again. A session goes on over the channel that it has."""
        from kiln._channel import Channel

        self._channel = Channel(self._options)

    def recover(self) -> bool:
        """After a failure: whether the next call may use this, as other replicas may be serving."""
        if self._channel is None:
            self.close()
            return False
        self.renew_channel()
        self.call(Request(list_devices={}))
        return True

    def call(self, request: Message, on_response: OnResponse | None = None) -> Message:
        """Makes a request that needs no session."""
        with self.any_session() as session:
            return session.result(session.send(request, Operation(on_response=on_response)))

    def run_anywhere(self, request: Message, bindings: Sequence[Binding]) -> None:
        """Runs a job that brings all its data."""
        if self._channel is None:
            self.run(self.session, request, bindings)
        elif sum(host.nbytes for host, _ in bindings) <= _MAX_UNARY_BYTES:
            staging = InlineStaging(request, bindings)
            message = ExecuteRequest(job=request.job, data=b"".join(staging.data))
            answer = self._channel.execute(message.SerializeToString())
            staging.on_response(None, ExecuteResponse.FromString(answer).data)
            staging.finish()
        else:
            with self.any_session() as session:
                self.run(session, request, bindings)

    def start(
        self,
        session: Session,
        request: Message,
        bindings: Sequence[Binding],
        on_done: OnDone | None = None,
    ) -> Flight:
        staging = self._stage(request, bindings)
        operation = Operation(staging, staging.on_response, on_done)
        return Flight(session, session.send(request, operation, staging.data), staging)

    def run(
        self,
        session: Session,
        request: Message,
        bindings: Sequence[Binding],
        on_done: OnDone | None = None,
    ) -> None:
        """Runs a job or a transfer, and waits for it."""
        flight = self.start(session, request, bindings, on_done)
        flight.wait()
        flight.deliver()

    @contextlib.contextmanager
    def any_session(self, opened: bool = False) -> Iterator[Session]:
        """Over gRPC a new stream, to any replica. One that is `opened` can have buffers."""
        if self._channel is None:
            yield self.session
            return
        with contextlib.closing(Session(self._channel.open_link())) as session:
            if opened:
                session.open()
            yield session

    @contextlib.contextmanager
    def lane(self, session: Session, number: int) -> Iterator[Session | None]:
        """One more way into a session, if there is one: over gRPC, on a connection of its own."""
        if self._channel is None:
            yield session
            return
        for _ in range(_JOIN_ATTEMPTS):
            with contextlib.closing(Session(self._channel.open_link(number))) as lane:
                if lane.join(session):
                    yield lane
                    return
        yield None

    def drain(self) -> None:
        if self._session is not None:
            self._session.drain()

    def close(self) -> None:
        if self._session is not None:
            self._session.close()
        if self.pool is not None:
            self.pool.trim()

    def abandon(self) -> None:
        _never_destroyed.append(self)
        if self._session is not None:
            self._session.abandon()
        if self.pool is not None:
            self.pool.trim()

    def _open(self, link: Link, token: str = "", shared: bool = False) -> None:
        session = Session(link)
        try:
            if token:
                session.call(Request(authenticate={"token": token}))
            session.open()
        except BaseException:
            session.close()
            raise
        self.pool = Pool(session) if shared else None
        session.start_tidying(self.pool.trim if self.pool else lambda: None, IDLE_SECONDS)
        self._session = session

    def _stage(
        self, request: Message, bindings: Sequence[Binding]
    ) -> SharedStaging | InlineStaging:
        if self.pool is not None:
            try:
                return SharedStaging(self.pool, bindings)
            except ResourceExhaustedError:
                pass  # past the quota of pinned memory
        return InlineStaging(request, bindings)
