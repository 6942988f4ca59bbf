"""Keeps a fork out of the first requests to a store.

fsspec and its back ends import modules at those, on an uploading thread. A child that is forked in
the middle of an import waits for ever when it needs that module.
"""

import contextlib
import os
import threading
import time
from collections.abc import Hashable, Iterator

_LONGEST_WAIT = 5
"""In seconds. A request that takes longer is waiting for the network, and not importing."""

_lock = threading.RLock()
_guarded_until: dict[Hashable, float] = {}


@contextlib.contextmanager
def first_of(kind: Hashable) -> Iterator[None]:
    """Makes a fork wait for the block, unless one of that kind has ended with no exception."""
    until = _guarded_until.setdefault(kind, time.monotonic() + _LONGEST_WAIT)
    held = time.monotonic() < until and _acquire(until)
    try:
        yield
        _guarded_until[kind] = 0
    finally:
        if held:
            _release()


def _acquire(until: float) -> bool:
    return _lock.acquire(timeout=max(0, until - time.monotonic()))


def _release() -> None:
    with contextlib.suppress(RuntimeError):  # The time ran out, so this thread does not hold it.
        _lock.release()


def _renew() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(
    before=lambda: _acquire(max(list(_guarded_until.values()), default=0)),
    after_in_parent=_release,
    after_in_child=_renew,
)
