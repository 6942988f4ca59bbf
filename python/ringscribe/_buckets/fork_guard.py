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

_changed = threading.Condition()
_proven: set[Hashable] = set()
_first_tried: dict[Hashable, float] = {}
_under_way: dict[object, float] = {}
"""Until when a fork waits for each."""


@contextlib.contextmanager
def first_of(kind: Hashable) -> Iterator[None]:
    """Makes a fork wait for the block, unless one of that kind has ended with no exception."""
    request = object()
    with _changed:
        if kind not in _proven:
            _under_way[request] = _first_tried.setdefault(kind, time.monotonic()) + _LONGEST_WAIT
    try:
        yield
        _proven.add(kind)
    finally:
        with _changed:
            _under_way.pop(request, None)
            _changed.notify_all()


def _before_fork() -> None:
    _changed.acquire()
    while (left := max(_under_way.values(), default=0) - time.monotonic()) > 0:
        _changed.wait(left)


def _in_child() -> None:
    global _changed
    _changed = threading.Condition()
    _under_way.clear()


os.register_at_fork(
    before=_before_fork, after_in_parent=lambda: _changed.release(), after_in_child=_in_child
)
