"""What Kiln raises. Where a field is at fault, the message is "field: reason"."""


class KilnError(RuntimeError):
    """A request failed. `code` is the number of a gRPC status code."""

    code = 2


class InvalidArgumentError(KilnError, ValueError):
    """The daemon refused the problem or its operands."""

    code = 3


class DeadlineExceededError(TimeoutError, KilnError):
    """The job outlasted the connection's `timeout`."""

    code = 4


class PermissionDeniedError(PermissionError, KilnError):
    """The caller may not use this socket, or is no admin."""

    code = 7


class ResourceExhaustedError(KilnError):
    """A quota, a limit or the device's memory is used up."""

    code = 8


class ArrayLostError(KilnError):
    """A device array went with its session: after a restart, a `close` or a fork."""

    code = 9


class UnavailableError(ConnectionError, KilnError):
    """No daemon answers. One that is `draining` refused the request, and did nothing."""

    code = 14
    draining = False


class UnauthenticatedError(PermissionError, KilnError):
    """The token or certificate is missing or wrong."""

    code = 16


_BY_CODE = {kind.code: kind for kind in KilnError.__subclasses__() if kind is not ArrayLostError}


def from_status(code: int, message: str, draining: bool = False) -> KilnError:
    """The exception for a status that the daemon sent."""
    error = _BY_CODE.get(code, KilnError)(message)
    error.code = code
    if isinstance(error, UnavailableError):
        error.draining = draining
    return error
