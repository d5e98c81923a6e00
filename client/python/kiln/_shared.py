"""Memory that a local daemon reaches without a copy."""

import collections
import contextlib
import ctypes
import fcntl
import mmap
import os
import threading
import time
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiln._messages import Request
from kiln._session import Session
from kiln.errors import ResourceExhaustedError

IDLE_SECONDS = 5.0
_SMALLEST_BLOCK = 1 << 16
_MAX_BLOCKS = 32
# For the idle blocks, and again for those that results live in.
_MAX_BYTES = min(4 << 30, os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE // 16)
# A smaller result is copied out in no time.
_SMALLEST_LOAN = 4 << 20
# A new block costs ten times what copying out of an old one does. Two serve a loop that drops each
# result for the next.
_LOANS_OF_ONE_SIZE = 2
_MAP_FIXED = 0x10


class Block:
    """A sealed memfd, mapped here and attached to a session."""

    def __init__(self, size: int) -> None:
        self.descriptor = os.memfd_create("kiln", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        weakref.finalize(self, os.close, self.descriptor).atexit = False
        os.ftruncate(self.descriptor, size)
        fcntl.fcntl(self.descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
        self.memory = mmap.mmap(self.descriptor, size)
        self.address: int = np.frombuffer(self.memory, np.uint8).ctypes.data
        self.size = size
        self.region = 0
        self.shared = True
        self.idle_since = 0.0

    def make_private(self) -> None:
        """Keeps the address and the contents, but from now on writes stay in this process."""
        if not self.shared:
            return
        self.shared = False
        remap = ctypes.CDLL(None, use_errno=True).mmap
        remap.restype = ctypes.c_void_p
        remap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
        access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
        if remap(self.address, self.size, access, flags, self.descriptor, 0) != self.address:
            raise OSError(ctypes.get_errno(), "cannot unshare an array")


class Lease:
    """The use of a block, which goes back to its pool with the last reference to this."""

    def __init__(self, pool: "Pool", block: Block) -> None:
        self.pool = pool
        self.block = block

    def view(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """An array that is valid only while the lease is held."""
        return np.ndarray(shape, dtype, self.block.memory)

    def lend(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """An array that holds the lease, for the user to keep."""
        self.__array_interface__ = self.view(shape, dtype).__array_interface__
        with _lending:
            _loans.add(self)
        return np.asarray(self)

    def __del__(self) -> None:
        self.pool.give_back(self.block)


_loans: weakref.WeakSet[Lease] = weakref.WeakSet()
_lending = threading.Lock()


def _before_fork() -> None:
    # Results must be copied on write like any array, and their blocks never be used again.
    _lending.acquire()
    for lease in _loans:
        lease.block.make_private()


os.register_at_fork(
    before=_before_fork, after_in_parent=_lending.release, after_in_child=_lending.release
)


def _block_size(size: int) -> int:
    """Few sizes of small blocks, so that they serve many arrays, and little waste in large ones."""
    size = max(size, _SMALLEST_BLOCK)
    step = 1 << ((size - 1).bit_length() - (3 if size > _SMALLEST_LOAN else 0))
    return -(-size // step) * step


def worth_lending(size: int) -> bool:
    """For a block of this size."""
    if size < _SMALLEST_LOAN:
        return False
    with _lending:
        lent = [lease.block.size for lease in _loans]
    alike = lent.count(size)
    return alike < _LOANS_OF_ONE_SIZE and len(lent) < _MAX_BLOCKS and sum(lent) <= _MAX_BYTES


class Pool:
    """A session's blocks. It takes no lock, because finalizers call it."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._idle: list[Block] = []
        self._recent_results: collections.deque[tuple[int, float]] = collections.deque(maxlen=8)

    def lease(self, size: int) -> Lease:
        size = _block_size(size)
        for block in self._idle[::-1]:
            if size <= block.size < 2 * size and self._take(block):
                return Lease(self, block)
        try:
            block = Block(size)
        except OSError as error:
            raise ResourceExhaustedError(f"shared memory: {error.strerror}") from None
        try:
            self._attach(block)
        except ResourceExhaustedError:
            self.trim(idle_seconds=0)
            self._attach(block)
        return Lease(self, block)

    def would_lend(self, size: int) -> bool:
        """Whether a large result should get a block, which pays only for a size that recurs."""
        size, now = _block_size(size), time.monotonic()
        recent = list(self._recent_results)
        self._recent_results.append((size, now))
        recurs = any(each == size and now - then < IDLE_SECONDS for each, then in recent)
        return recurs and size <= _MAX_BYTES and worth_lending(size)

    def holder_of(self, array: NDArray[Any]) -> Lease | None:
        """The lease of this pool in which a dense array lies, if there is one."""
        owner: object = array.base
        if isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, Lease) and owner.pool is self and owner.block.shared:
            return owner if array.flags.c_contiguous and array.flags.aligned else None
        return None

    def give_back(self, block: Block) -> None:
        if self._session.failure is not None:
            return
        if not block.shared or block.size > _MAX_BYTES:
            self._detach(block)
            return
        block.idle_since = time.monotonic()
        self._idle.append(block)
        if block.size > _SMALLEST_BLOCK or len(self._idle) > _MAX_BLOCKS:
            self.trim()

    def trim(self, idle_seconds: float = IDLE_SECONDS) -> None:
        """Frees the blocks that are over the limits, and the large ones that are long idle."""
        if self._session.failure is not None:
            self._idle.clear()
        total = 0
        expiry = time.monotonic() - idle_seconds
        for count, block in enumerate(self._idle[::-1]):
            total += block.size
            expired = block.size > _SMALLEST_BLOCK and block.idle_since <= expiry
            if (expired or count >= _MAX_BLOCKS or total > _MAX_BYTES) and self._take(block):
                self._detach(block)

    def _take(self, block: Block) -> bool:
        with contextlib.suppress(ValueError):
            self._idle.remove(block)
            return True
        return False

    def _attach(self, block: Block) -> None:
        self._session.send_deferred()
        block.region = self._session.call(Request(attach_region={}), block.descriptor).shared_region

    def _detach(self, block: Block) -> None:
        self._session.defer(Request(detach_region={"shared_region": block.region}))
