"""A handle that can let go of its run and open it again, as torch's writers do."""

import os
import weakref
from typing import TYPE_CHECKING, Any

from ringscribe._base import process
from ringscribe._buckets.bucket import locate
from ringscribe._handles.copying import NOT_IN_STATE, Copyable
from ringscribe._handles.writer import Writer
from ringscribe._runs.dependents import Dependent, Dependents
from ringscribe._runs.lineage import PLAIN_WORKER, Lineage, name_of
from ringscribe._runs.options import Options
from ringscribe._runs.origin import Origin
from ringscribe._runs.registry import raising_from_close, shared_run
from ringscribe._runs.run import Life, Run
from ringscribe._values.numbers import as_number

if TYPE_CHECKING:
    from typing_extensions import Self


def flush_options(seconds: Any) -> dict[str, Any]:
    """The options for a longest time between flushes. From a second on, the default pace holds.

    The writers of torch and TensorFlow write events long before their flush is due, so their users
    expect to see new points soon even with a long interval.
    """
    longest = as_number(seconds)
    return {} if longest >= 1 else {"flush_interval": max(longest, 0.001)}


class Share(Copyable):
    """One handle's use of a directory. It is closed at first, and so is a copy.

    A call must hold the writer until it returns, so that no other thread's `close` can lose it.
    """

    def __init__(self, directory: str, options: Options, enabled: bool = True) -> None:
        self._options, self._enabled = options, enabled
        self._directory, self._bucket = locate(directory, options) if enabled else (directory, None)
        self._lineage: Lineage = ()
        self._number = -1
        """In a copy of a worker, the number that the worker had."""
        self._origin: Origin | None = None
        """The run that it last had, or that it was copied from."""
        self._copied = False
        self._start_closed(None)

    def flush(self) -> None:
        """Waits until all that was recorded would survive a kill. Raises OSError if it cannot."""
        writer = (self._parent or self)._current
        if writer is not None:
            writer.flush()

    def close(self) -> None:
        """Flushes, and lets go of the files. Raises OSError if either loses data."""
        if (writer := (self._parent or self)._current) is not None:
            writer._run.notice_failure()
            del writer
        run = self._uploading_run()
        try:
            self.flush()
        finally:
            with raising_from_close():
                (self._parent or self)._let_go()
        if run is not None and (kept_open := run()) is not None:
            kept_open.sync()  # Another handle has it, so no close has waited for the bucket.

    def _uploading_run(self) -> "weakref.ref[Run] | None":
        writer = (self._parent or self)._current
        return None if writer is None or writer._run.bucket is None else weakref.ref(writer._run)

    def __getstate__(self) -> dict[str, Any]:
        """The copy of a worker stands alone, because it may get a sub-run of its own."""
        top, writer = self._parent or self, self._current
        top._remember_run()
        state = {**vars(top), "_lineage": self._lineage, "_copied": True}
        state["_number"] = self._number if writer is None else writer._number_and_step()[0]
        held = ("_current", "_parent", "_dependents", "_life", "_last_directory", *NOT_IN_STATE)
        return {name: value for name, value in state.items() if name not in held}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_closed(None)

    def _start_closed(self, parent: "Share | None") -> None:
        self._current: Writer | None = None
        self._parent = parent
        """For a worker, the handle that opens and closes the run."""
        self._dependents = Dependents()
        self._life: Life | None = None
        self._last_directory: bytes | None = None

    def _worker(self, calls: Lineage) -> "Self":
        worker = object.__new__(type(self))
        vars(worker).update(vars(self), _lineage=self._lineage + calls)
        worker._start_closed(top := self._parent or self)
        top._dependents.add(worker)
        worker._writer()
        return worker

    def _writer(self) -> Writer:
        writer = self._current
        if writer is None or writer.closed:
            with process.opening:
                writer = self._current
                if writer is None or writer.closed:
                    self._remember()
                    writer = self._current = self._open()
                    writer._run.dependents.add(self._dependents)
                    if writer.enabled and self._parent is None:
                        writer._announce()
        return writer

    def _writer_for(self, dependent: Dependent) -> Writer:
        self._dependents.add(dependent)
        return self._writer()

    def _is_worker(self) -> bool:
        writer = self._current
        return bool(self._lineage) or (writer is not None and writer._is_worker())

    def _let_go(self) -> None:
        self._remember()
        self._dependents._let_go()
        self._current = None

    def _present_declarations(self) -> bytes:
        top = self._parent or self
        writer = top._current
        return top._declarations if writer is None else writer._present_declarations()

    def _remember(self) -> None:
        self._remember_run()
        if self._parent is None:
            self._declarations = self._present_declarations()

    def _remember_run(self) -> None:
        writer = self._current
        if writer is not None and writer.enabled and self._parent is None:
            self._origin, self._life = Origin.of(writer._run), writer._run.life
            self._last_directory = writer._native.directory()

    def _open(self) -> Writer:
        if self._parent is not None:
            return Writer._on(self._parent._writer()._run, self._lineage)
        if not self._enabled:
            return Writer.disabled()
        run = self._find_run()
        # The copies in a child process share a sub-run, and each is a contributor of its own.
        return Writer._on(run, self._lineage or (() if run.child is None else PLAIN_WORKER))

    def _find_run(self) -> Run:
        origin = self._origin
        if origin is not None and (self._copied or origin.owner != process.identity):
            original, name = origin.original(), name_of(self._lineage)
            if original is not None and not original.native.closed():
                return original
            if origin.wants_child(name):
                return origin.child(name, self._number, self._declarations)
        life = self._life if origin is not None and origin.owner == process.identity else None
        run = shared_run(self._directory, self._options.going_to(self._bucket), life)
        if not os.path.isabs(self._directory):  # The process may change directory.
            self._directory = os.path.join(os.getcwd(), self._directory)
        if origin is not None:
            run.declare(origin.declarations + self._declarations)
        return run

    def _real_directory(self) -> str | None:
        """Where it writes, or wrote before it was closed. None if it is disabled."""
        top = self._parent or self
        if top._current is None and top._last_directory is not None:
            return os.fsdecode(top._last_directory)
        writer = top._current or top._writer()
        return os.fsdecode(writer._native.next_directory()) if writer.enabled else None
