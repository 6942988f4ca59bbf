"""One open run directory, which any number of `Writer` objects share."""

import atexit
import contextlib
import os
import time
import warnings
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ringscribe import _native
from ringscribe._base import process
from ringscribe._base.errors import for_all
from ringscribe._buckets.bucket import Bucket, disconnect
from ringscribe._buckets.jobs import JobEnd
from ringscribe._runs import failures, handlers, ranks, signals
from ringscribe._runs.dependents import Dependents
from ringscribe._runs.options import Options
from ringscribe._runs.rules import HeldRule


class Child(NamedTuple):
    """Describes a worker of a run that another process owns."""

    owner: bytes
    """The identity of that process."""
    name: str
    number: int
    opened: float
    """When the owner opened the run."""


class Life:
    """What a run leaves to the one that takes its place when a closed handle is used again."""

    def __init__(self) -> None:
        self.natives: defaultdict[bytes, _native.Life] = defaultdict(_native.Life)
        """By the name of the sub-run, which is empty for the run itself."""
        self.resumes: list[int] = []
        self._followed: dict[bytes, int] = {}

    def take_due(self, sub_run: bytes) -> int | None:
        """The step to resume from, if the run has resumed since the sub-run last asked."""
        due = self.resumes[self._followed.get(sub_run, 0) :]
        if due:
            self._followed[sub_run] = len(self.resumes)
        return min(due, default=None)


class Run:
    """Owns the runtime's writer, the Python functions that it calls, and `add_scalars`' sub-runs.

    It is disabled until `open`, and is closed by `close`, by its last reference, or at exit.
    """

    def __init__(
        self,
        directory: bytes,
        options: Options,
        child: Child | None = None,
        life: Life | None = None,
    ) -> None:
        self.directory, self.options, self.child = directory, options, child
        self.owner = process.identity if child is None else child.owner
        self._rule = HeldRule(options.get("record_if", True))
        self._handlers = {
            name: handlers.callback_for(name, handler)
            for name in handlers.ARGUMENTS
            if (handler := options.get(name)) is not None
        }
        self.native = _native.Writer()
        self.natives = [self.native]
        """Those of the run and of its sub-runs. Close them from the last to the first."""
        self.life = life or Life()
        self.job_end = JobEnd()
        self._earlier_exception = failures.exception_in_hand()
        self.dependents = Dependents()
        self.kept: dict[str, object] = {}
        """What a child keeps from one task to the next, by tag."""
        self._sub_runs: dict[bytes, Run] = {}
        self.bucket: Bucket | None = options.get("bucket")
        if self._handlers or self.bucket:
            _need_python.add(self)

    def open(self) -> "Run":
        """Creates the directory and the first file, unless that has been done."""
        if not self.native.enabled():
            signals.follow_signal_module()
            ranks.refresh()
            given = self._rule.rule, self._keywords(), self.directory, self.options.runtime()
            if self.child is not None:
                self.native.open_child(*given, *self.child[1:])
            else:
                self.native.open(*given, self.life.natives[b""])
                combines = self.options.get("combine") is not False
                if self.native.enabled() and self.bucket is not None and combines:
                    self.job_end.expect(self.bucket, *self.native.job())
        return self

    def declare(self, declarations: bytes) -> None:
        """Gives its tags the options that they had in another run."""
        for problem in self.native.declare(declarations):
            warnings.warn(problem, RuntimeWarning, stacklevel=2)

    def sub_run(self, name: str, is_trial: bool = False) -> "Run":
        """A part of this run, inside the directory that it has, whose lock therefore covers it."""
        if not self.native.enabled():
            return self
        path = self.native.next_directory() + b"/" + (part := os.fsencode(name))
        with process.opening:
            if (run := self._sub_runs.get(path)) is None:
                # There may be thousands, so none keeps a descriptor.
                options = Options(self.options.without("ranks", "sub_run"), keep_file_open=False)
                run = self._sub_runs.setdefault(path, Run(path, options))
                self.natives.append(run.native)
            life = self.life.natives[path]
            run.native.open_part(run._rule.rule, run._keywords(), self.native, part, is_trial, life)
            if not is_trial and (step := self.life.take_due(path)) is not None:
                run.native.resume_from(step)
        return run

    @contextlib.contextmanager
    def trial(self, name: str) -> Iterator["Run"]:
        """A sub-run for one call.

        It closes with the run if it cannot be written now, and in a bucket, so that no call waits.
        """
        with process.opening:
            known = len(self.natives)
            run = self.sub_run(name, is_trial=True)
            own = self.bucket is None and len(self.natives) > known
        try:
            yield run
        finally:
            with contextlib.suppress(OSError):  # The error handler or stderr has reported it.
                (run.flush if self.bucket is None else run.request_flush)()
                if own:
                    with process.opening:
                        self.natives.remove(self._sub_runs.pop(run.directory).native)
                    run.close()

    def flush(self, timeout: float | None = None) -> None:
        self._wait(_native.Writer.flush, timeout)

    def sync(self, timeout: float | None = None) -> None:
        self._wait(_native.Writer.sync, timeout)

    def notice_failure(self) -> None:
        """Call it when the program closes a handle, which may be because it has failed."""
        if (why := failures.present_failure(self._earlier_exception)) is not None:
            self.mark_failed(why)

    def mark_failed(self, why: bytes) -> None:
        for native in self.natives:
            native.mark_failed(why)

    def close(self, timeout: float | None = None) -> None:
        self.notice_failure()
        try:
            self._wait(_native.Writer.close, timeout)
            if timeout is None:
                self.job_end()
        finally:
            self.dependents._let_go()

    def request_flush(self) -> None:
        for native in self.natives:
            native.request_flush()

    def resume_from(self, step: int) -> None:
        """Resumes the sub-runs of `add_scalars` too. Those that are made later follow then."""
        self.native.resume_from(step)
        if not self.native.enabled() or self.native.closed():
            return
        with process.opening:
            self.life.resumes.append(step)
            for key in _native.keys_in(self.native.directory()):
                self.sub_run(os.fsdecode(key))

    def __del__(self) -> None:
        if failures is not None and failures.keep_for_exit(self):
            return
        if failures is not None and (why := failures.failure_at_drop()) is not None:
            self.mark_failed(why)
        # The native writer would close by itself, but only after the handlers are gone, and so
        # `on_sealed` would miss the last file.
        if getattr(self, "_handlers", None) and hasattr(self, "_sub_runs"):
            self._finish_quietly(close=True)

    def _keywords(self) -> dict[str, Any]:
        keys = {name: callback.key for name, callback in self._handlers.items()}
        return self.options.without("record_if", "runtime") | keys

    def _wait(
        self, wait: Callable[[_native.Writer, float | None], None], timeout: float | None
    ) -> None:
        """Waits for the sub-runs and then the run, even if some fail. Raises the first error."""
        began = time.monotonic()

        def time_left() -> float | None:
            return None if timeout is None else timeout - (time.monotonic() - began)

        for_all(lambda native: wait(native, time_left()), self.natives[::-1])

    def _finish_quietly(self, close: bool) -> None:
        for run in (self, *self._sub_runs.values()):
            for callback in run._handlers.values():
                callback.register()
        with contextlib.suppress(OSError):  # The error handler or stderr has reported it.
            (self.close if close else self.flush)()


_need_python: "weakref.WeakSet[Run]" = weakref.WeakSet()
"""The runs with handlers or a bucket."""

# Exit handlers run from the last to the first. This registers that of `weakref`, with which s3fs
# closes its connections, before ours.
weakref.finalize(_need_python, int).detach()


@atexit.register
def finish_while_python_runs() -> None:
    failures.notice_uncaught_exception()
    # Other writers stay open for the exit handlers that run later. The runtime closes them last.
    # Those inside a run come before it, since its close sends what they have left.
    for run in sorted(_need_python, key=lambda run: len(run.native.directory()), reverse=True):
        run._finish_quietly(close="on_sealed" in run._handlers or run.bucket is not None)
    disconnect()
