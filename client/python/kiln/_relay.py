"""A helper process that speaks gRPC for a forked child, in which gRPC itself can hang."""

import contextlib
import os
import pickle
import socket
import subprocess
import sys
import threading

from kiln import _messages
from kiln._link import Link, SocketLink
from kiln._options import Options
from kiln.errors import KilnError


class RelayLink(SocketLink):
    def __init__(self, options: Options) -> None:
        ours, theirs = socket.socketpair()
        super().__init__(ours, options.address)
        with theirs:
            # Its own session keeps a terminal's Ctrl-C from it. It ends when the socket closes.
            self._process = subprocess.Popen(
                [sys.executable, "-c", "from kiln._relay import serve; serve()"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )
        self.send([pickle.dumps(options)])

    def close(self) -> None:
        super().close()
        self._process.wait()


def _forward(source: Link, destination: Link) -> None:
    while True:
        destination.send([source.receive()])


def serve() -> None:
    from kiln._channel import Channel

    child = SocketLink(socket.socket(fileno=0), "the child")
    daemon = Channel(pickle.loads(child.receive())).open_link()

    def forward_responses() -> None:
        try:
            _forward(daemon, child)
        except KilnError as error:
            with contextlib.suppress(KilnError):
                last = _messages.Response(error={"code": error.code, "message": str(error)})
                child.send([last.SerializeToString()])

    threading.Thread(target=forward_responses, daemon=True).start()
    with contextlib.suppress(KilnError):
        _forward(child, daemon)
    os._exit(0)
