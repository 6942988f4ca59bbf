"""The one thread that waits for devices, and fills the runtime's late arrays in order.

A signal handler or a finalizer may record at any moment, so a caller takes no lock here.
"""

import atexit
import collections
import contextlib
import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ringscribe import _native
from ringscribe._base.callbacks import Callback
from ringscribe._values.arrays import as_array
from ringscribe._values.texts import as_text


class _Fetch(NamedTuple):
    array: _native.LateArray
    read: Callable[[], Any]
    observe: Callable[[Any], None] | None


class Late(_native.LateArray):
    """An array that is on its way. Keep it until its call has returned.

    `copy` is called during that call, once it has room. What it returns waits for the values.
    """

    def __init__(
        self,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        copy: Callable[[], Callable[[], Any]],
        observe: Callable[[Any], None] | None,
    ) -> None:
        self._begin = Callback(lambda: _fetcher.add(_Fetch(twin, copy(), observe)))
        super().__init__(np.empty(1, dtype), shape, self._begin.key)
        twin = self.twin()  # Unlike `self`, it makes no cycle.


class _Fetcher:
    def __init__(self) -> None:
        self._pending: collections.deque[_Fetch] = collections.deque()
        self._threads: dict[None, threading.Thread] = {}
        self._idle = threading.Lock()
        self._started = self._stopping = False

    def start(self) -> bool:
        if not self._threads and not self._stopping:
            if not threading.main_thread().is_alive():  # No exit handler would be run any more.
                return False
            thread = threading.Thread(target=self._run, name="ringscribe-fetch", daemon=True)
            if self._threads.setdefault(None, thread) is thread:
                # Only now, so that it runs before the handlers of the device's own library.
                atexit.register(self._stop, os.getpid())
                try:
                    thread.start()
                except RuntimeError:
                    return False
                self._started = True
        # If a signal has interrupted the start, calls read their values at once.
        return self._started and not self._stopping

    def add(self, fetch: _Fetch) -> None:
        self._pending.append(fetch)
        self._wake()

    def _wake(self) -> None:
        if self._idle.locked():
            with contextlib.suppress(RuntimeError):  # Another thread was faster.
                self._idle.release()

    def _run(self) -> None:
        # If the garbage collector closes a writer here, that must not wait for this thread.
        _native.mark_runtime_thread()
        _native.begin_helper_thread("ringscribe-get")
        self._started = True
        stopping = False
        while not stopping:
            self._idle.acquire()  # Whatever comes after this frees the lock again.
            stopping = self._stopping
            while self._fetch_next():
                pass

    def _fetch_next(self) -> bool:
        try:
            array, read, observe = self._pending.popleft()
        except IndexError:
            return False
        try:
            values = as_array(read())
            if observe is not None:
                observe(values)
            array.fill(values)
        except Exception as error:
            array.fail(as_text(f"{type(error).__name__}: {error}"))
        return True

    def _stop(self, pid: int) -> None:
        if pid != os.getpid():
            return
        try:
            self._stopping = True
            self._wake()
            if self._started:
                self._threads[None].join()
        finally:
            _native.abandon_late_arrays()  # After Ctrl-C, those that are left count as failed.


def is_running() -> bool:
    """Starts the thread if need be. False once the interpreter is ending."""
    return _fetcher.start()


def _start_afresh() -> None:
    global _fetcher
    _inherited.append(_fetcher)  # A forked child must not free its parent's device memory.
    _fetcher = _Fetcher()


_fetcher = _Fetcher()
_inherited: list[_Fetcher] = []
os.register_at_fork(after_in_child=_start_afresh)
