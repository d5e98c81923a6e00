import os

import pytest

import kiln
from support import Daemon


@pytest.fixture(scope="session", autouse=True)
def daemon():
    """The daemon that KILN_ADDRESS names during the tests."""
    with Daemon() as started:
        os.environ["KILN_ADDRESS"] = started.address
        yield started


@pytest.fixture(params=["shared", "inline", "grpc"])
def connection(request, daemon):
    """Each way of reaching the daemon, as the current connection."""
    address = daemon.tcp_address if request.param == "grpc" else daemon.address
    with kiln.connect(address, shared_memory=request.param == "shared") as opened:
        assert opened.is_local == (request.param == "shared")
        yield opened


@pytest.fixture(params=["host", "device"])
def place(request):
    """Copies an array to where a test's operands live."""
    return kiln.to_device if request.param == "device" else lambda array: array.copy()
