"""Gives the handles of one directory one writer.

With torch and TensorFlow, a program may open a directory many times and still get one run. A
directory can have only one live file, so here those handles share a writer, which closes when the
last of them lets go.
"""

import contextlib
import os
import threading
import weakref
from typing import Any

from ringscribe import _native
from ringscribe._values import as_number
from ringscribe._writer import Writer

# Reentrant, because a signal handler may log, or a finalizer run, while its own thread holds it.
_lock = threading.RLock()
# The key is the directory's real path. An entry stays until its writer's files are closed.
_writers: "dict[str, tuple[weakref.ref[Writer], _native.Writer]]" = {}
# Python ignores exceptions in a finalizer, even Ctrl-C. When `close` causes the finalizer to run,
# the finalizer stores the exception here, and `close` raises it.
_finalizing = threading.local()


def flush_interval(seconds: Any) -> float:
    """Limits the interval to one second.

    The writers of torch and TensorFlow write events long before their flush is due, so their users
    expect to see new points soon even with a long interval.
    """
    return min(max(as_number(seconds), 0.001), 1.0)


class Share:
    """One handle's use of a directory. It is closed at first.

    A call must hold the writer until it returns, so that no other thread's `close` can lose it.
    """

    def __init__(self, directory: str, options: dict[str, Any]) -> None:
        # Absolute, so that reopening finds the same place. The runtime refuses a URL by name.
        keep = not directory or "://" in directory or os.path.isabs(directory)
        self._directory = directory if keep else os.path.join(os.getcwd(), directory)
        self._options = options
        self._current: Writer | None = None

    def flush(self) -> None:
        """Waits until all that was recorded would survive a kill. Raises OSError if it cannot."""
        writer = self._current
        if writer is not None:
            writer.flush()

    def close(self) -> None:
        """Flushes, and lets go of the files."""
        try:
            self.flush()
        finally:
            raised: list[BaseException] = []
            _finalizing.raised = raised
            self._current = None
            _finalizing.raised = None
        if raised:
            raise raised[0]

    def _writer(self) -> Writer:
        writer = self._current
        if writer is None or writer.closed:
            with _lock:
                writer = self._current = self._open()
        return writer

    def _open(self) -> Writer:
        key = os.path.realpath(self._directory)
        reference, native = _writers.get(key, (None, None))
        known = None if reference is None else reference()
        if known is None and native is not None:
            _close(key, native)  # Waits for the thread that is closing it to free the directory.
        elif known is not None and not known.closed and _still_has_events(known):
            agreed = _layout(known._options) == _layout(self._options)
            return known if agreed else Writer(self._directory, **self._options)
        writer = Writer(self._directory, **self._options)
        _writers[key] = weakref.ref(writer), writer._native
        weakref.finalize(writer, _finalize, key, writer._native).atexit = False
        return writer


def _finalize(key: str, native: _native.Writer) -> None:
    try:
        _close(key, native)
    except (KeyboardInterrupt, SystemExit) as interrupt:
        if (raised := getattr(_finalizing, "raised", None)) is None:
            raise
        raised.append(interrupt)


def _close(key: str, native: _native.Writer) -> None:
    with contextlib.suppress(OSError):  # The error handler or stderr has reported it.
        native.close(None)
    with _lock:
        if key in _writers and _writers[key][1] is native:
            del _writers[key]


def _layout(options: Any) -> dict[str, Any]:
    """The options that must match for handles to share a writer. Flush intervals may differ."""
    layout = {name: value for name, value in options.items() if name != "flush_interval"}
    if layout.get("file_suffix") == ".v2":  # TensorFlow's default, where torch has none.
        layout["file_suffix"] = ""
    return layout


def _still_has_events(writer: Writer) -> bool:
    """False once someone has cleared the directory, as is done between runs in a notebook."""
    try:
        return writer.directory is not None and any(
            "tfevents" in name for name in os.listdir(writer.directory)
        )
    except OSError:
        return False


def _start_afresh() -> None:
    global _lock
    _lock = threading.RLock()
    _writers.clear()


os.register_at_fork(after_in_child=_start_afresh)
