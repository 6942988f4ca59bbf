"""One open run directory, which any number of `Writer` objects share."""

import atexit
import contextlib
import os
import time
import warnings
import weakref
from collections.abc import Callable
from typing import NamedTuple

from ringscribe import _bucket, _handlers, _native, _process, _signals
from ringscribe._dependents import Dependents
from ringscribe._options import Options
from ringscribe._rules import HeldRule


class Child(NamedTuple):
    """Describes a worker of a run that another process owns."""

    owner: bytes
    """The identity of that process."""
    name: str
    number: int
    opened: float
    """When the owner opened the run."""


class Resumes:
    """The steps that a run has resumed from, and how many of them each sub-run has followed."""

    def __init__(self) -> None:
        self.steps: list[int] = []
        self._followed: dict[bytes, int] = {}

    def take_due(self, sub_run: bytes) -> int | None:
        due = self.steps[self._followed.get(sub_run, 0) :]
        if due:
            self._followed[sub_run] = len(self.steps)
        return min(due, default=None)


class Run:
    """Owns the runtime's writer, the Python functions that it calls, and `add_scalars`' sub-runs.

    It is disabled until `open`, and is closed by `close`, by its last reference, or at exit.
    """

    def __init__(self, directory: bytes, options: Options, child: Child | None = None) -> None:
        self.directory, self.options, self.child = directory, options, child
        self.owner = _process.identity if child is None else child.owner
        self._rule = HeldRule(options.get("record_if", True))
        self._handlers = {
            name: _handlers.callback_for(name, handler)
            for name in _handlers.ARGUMENTS
            if (handler := options.get(name)) is not None
        }
        self.native = _native.Writer()
        self.natives = [self.native]
        """Those of the run and of its sub-runs. Close them from the last to the first."""
        self.resumes = Resumes()
        self.dependents = Dependents()
        self.kept: dict[str, object] = {}
        """What a child keeps from one task to the next, by tag."""
        self._sub_runs: dict[bytes, Run] = {}
        self.bucket: _bucket.Bucket | None = options.get("bucket")
        if self._handlers or self.bucket:
            _need_python.add(self)

    def open(self) -> "Run":
        """Creates the directory and the first file, unless that has been done."""
        if not self.native.enabled():
            _signals.apply_default()
            keywords = self.options.without("record_if", "runtime")
            keywords.update((name, callback.key) for name, callback in self._handlers.items())
            child = (None, -1, 0.0) if self.child is None else self.child[1:]
            runtime = self.options.runtime()
            self.native.open(self.directory, runtime, self._rule.rule, keywords, *child)
            if self.child is None and self.native.enabled():
                by_directory[self.native.first_directory()] = self
        return self

    def declare(self, declarations: bytes) -> None:
        """Gives its tags the options that they had in another run."""
        for problem in self.native.declare(declarations):
            warnings.warn(problem, RuntimeWarning, stacklevel=2)

    def sub_run(self, name: str) -> "Run":
        """A plain run inside the directory that this one has, whose lock therefore covers it."""
        if not self.native.enabled():
            return self
        path = self.native.next_directory() + b"/" + os.fsencode(name)
        with _process.opening:
            if (run := self._sub_runs.get(path)) is None:
                if not has_events(path) and self.bucket is None:
                    self.resumes.take_due(path)  # It has nothing to discard.
                # There may be thousands, so none keeps a descriptor.
                options = Options(self.options.placeless(), keep_file_open=False)
                run = self._sub_runs.setdefault(path, Run(path, options))
                self.natives.append(run.native)
            run.open()
            self._catch_up(path, run)
        return run

    def flush(self, timeout: float | None = None) -> None:
        self._wait(_native.Writer.flush, timeout)

    def sync(self, timeout: float | None = None) -> None:
        self._wait(_native.Writer.sync, timeout)

    def close(self, timeout: float | None = None) -> None:
        try:
            self._wait(_native.Writer.close, timeout)
        finally:
            self.dependents._let_go()

    def request_flush(self) -> None:
        for native in self.natives:
            native.request_flush()

    def resume_from(self, step: int) -> None:
        """A sub-run that is not open follows when it is next written."""
        self.native.resume_from(step)
        with _process.opening:
            self.resumes.steps.append(step)
            inside = self.native.directory() + b"/"  # A forked child leaves its parent's alone.
            for path, run in list(self._sub_runs.items()):
                if path.startswith(inside) and run.native.enabled():
                    self._catch_up(path, run)

    def __del__(self) -> None:
        # The native writer would close by itself, but only after the handlers are gone, and so
        # `on_sealed` would miss the last file.
        if getattr(self, "_handlers", None) and hasattr(self, "_sub_runs"):
            self._finish_quietly(close=True)

    def _catch_up(self, path: bytes, sub_run: "Run") -> None:
        if (step := self.resumes.take_due(path)) is not None:
            sub_run.native.resume_from(step)

    def _wait(
        self, wait: Callable[[_native.Writer, float | None], None], timeout: float | None
    ) -> None:
        """Waits for the sub-runs and then the run, even if some fail. Raises the first error."""
        began, errors = time.monotonic(), []
        for native in self.natives[::-1]:
            try:
                wait(native, None if timeout is None else timeout - (time.monotonic() - began))
            except OSError as error:
                errors.append(error.with_traceback(None))  # Its frames would keep the run open.
        try:
            if errors:
                raise errors[0]
        finally:
            errors.clear()

    def _finish_quietly(self, close: bool) -> None:
        for run in (self, *self._sub_runs.values()):
            for callback in run._handlers.values():
                callback.register()
        with contextlib.suppress(OSError):  # The error handler or stderr has reported it.
            (self.close if close else self.flush)()


def has_events(directory: bytes) -> bool:
    try:
        return any(map(_native.is_event_file_name, os.listdir(directory)))
    except OSError:
        return False


by_directory: "weakref.WeakValueDictionary[bytes, Run]" = weakref.WeakValueDictionary()
"""The latest run that this process, or one that it was forked from, opened in each directory."""

_need_python: "weakref.WeakSet[Run]" = weakref.WeakSet()
"""The runs with handlers or a bucket."""

# Exit handlers run from the last to the first. This registers that of `weakref`, with which s3fs
# closes its connections, before ours.
weakref.finalize(_need_python, int).detach()


@atexit.register
def finish_while_python_runs() -> None:
    # Other writers stay open for the exit handlers that run later. The runtime closes them last.
    # Those inside a run come before it, since its close sends what they have left.
    for run in sorted(_need_python, key=lambda run: len(run.native.directory()), reverse=True):
        run._finish_quietly(close="on_sealed" in run._handlers or run.bucket is not None)
    _bucket.disconnect()
