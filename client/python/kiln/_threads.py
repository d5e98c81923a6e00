"""Helper threads for the parts of one call.

Unlike an executor's, they never queue one caller's work behind another's, which may be waiting for
the daemon, and they still serve the threads that outlive the main one.
"""

import os
import queue
import threading
from collections.abc import Callable, Sequence

CORES = len(os.sched_getaffinity(0))

_Outcomes = queue.SimpleQueue[BaseException | None]
_Inbox = queue.SimpleQueue[tuple[Callable[[], object], _Outcomes]]

_idle: list[_Inbox] = []
os.register_at_fork(after_in_child=_idle.clear)


def _outcome(task: Callable[[], object]) -> BaseException | None:
    try:
        task()
    except BaseException as error:
        return error
    return None


def _serve(inbox: _Inbox) -> None:
    while True:
        task, outcomes = inbox.get()
        error = _outcome(task)
        del task  # an idle thread must keep no array alive
        _idle.append(inbox)
        outcomes.put(error)
        del error


def _helper() -> _Inbox:
    try:
        return _idle.pop()
    except IndexError:
        inbox = _Inbox()
        threading.Thread(target=_serve, args=(inbox,), name="kiln-helper", daemon=True).start()
        return inbox


def run_together(tasks: Sequence[Callable[[], object]]) -> None:
    """Waits for all, and raises the first error."""
    outcomes = _Outcomes()
    for task in tasks:
        _helper().put((task, outcomes))
    for error in [outcomes.get() for _ in tasks]:
        if error is not None:
            raise error
