"""A hold on a run: all of a writer but its recording."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ringscribe._base.first_use import on_first_use
from ringscribe._handles.copying import NOT_IN_STATE, Copyable
from ringscribe._native import Writer as NativeWriter
from ringscribe._runs import trackers
from ringscribe._runs.lineage import PLAIN_WORKER, Lineage, follow, name_of
from ringscribe._runs.options import Options
from ringscribe._runs.origin import Origin
from ringscribe._runs.run import Run
from ringscribe._values.numbers import as_step
from ringscribe._values.texts import as_text

if TYPE_CHECKING:
    from typing_extensions import Self


class Stats(NamedTuple):
    """Counts of calls. After `close`, `accepted == written + failed`."""

    accepted: int
    written: int
    dropped: int
    """Refused under `overflow="drop"`, and so not accepted."""
    failed: int
    late: int
    """Values that came after their point was shown, and media that went to a side series."""
    blocked_seconds: float = 0.0
    """How long callers have waited for room."""


class SeriesInfo(NamedTuple):
    """One tag that a writer has been asked for."""

    tag: str
    kind: str
    recorded: int
    skipped: int
    """Calls that a rule kept off."""
    non_finite: int


class _Pickled(NamedTuple):
    """What an unpickled writer needs at its first use."""

    origin: Origin | None
    """None for a disabled writer."""
    number: int
    step: int | None


class Handle(Copyable):
    """Flushes, closes and describes its run. A copy finds that again at its first use."""

    _run: Run
    _native: NativeWriter
    _lineage: Lineage = ()
    _pickled: _Pickled | None = None

    def should_record(self, step: Any = None) -> bool:
        """Whether a call would record now."""
        return self._native.should_record(step)

    def set_step(self, step: Any) -> None:
        """Sets the step of calls, on any thread, that give none and whose task has none.

        A worker's step holds for that worker alone, and comes before the task's.
        """
        self._native.set_step(as_step(step))

    @property
    def step(self) -> int | None:
        return self._native.step()

    def prepare_thread(self) -> None:
        """Allocates now what this thread's first call would allocate."""
        self._native.prepare_thread()

    def flush(self, timeout: float | None = None) -> None:
        """Waits until all earlier calls, on any thread, would survive the process being killed.

        Raises OSError for the first error since the last wait, and TimeoutError after `timeout`
        seconds. Ctrl-C interrupts it. The work goes on in either case.
        """
        if self._in_use():
            self._run.flush(timeout)

    def sync(self, timeout: float | None = None) -> None:
        """As `flush`, and waits until those calls would survive a power loss, or are uploaded."""
        if self._in_use():
            self._run.sync(timeout)

    def close(self, timeout: float | None = None) -> None:
        """As `flush`, and seals the file. Later calls return False, those of its workers too."""
        self._run.close(timeout)

    def request_flush(self) -> None:
        """Asks for a flush, and returns at once."""
        if self._in_use():
            self._run.request_flush()

    def resume_from(self, step: Any) -> None:
        """Abandons the run's values from `step` on. Call it before recording again."""
        self._run.resume_from(as_step(step))

    def mark_failed(self, why: str) -> None:
        """Has the close record that the run has failed, for a cause that no exception tells."""
        self._run.mark_failed(as_text(why))

    def stats(self) -> Stats:
        return Stats(*self._native.stats())

    def series(self) -> list[SeriesInfo]:
        """The tags asked for so far, in order of first use."""
        return [SeriesInfo(*info) for info in self._native.series()]

    @property
    def directory(self) -> Path | None:
        """Where it writes, which may be a sub-run of the one given. None for a disabled writer."""
        return Path(os.fsdecode(self._native.directory())) if self.enabled else None

    @property
    def url(self) -> str | None:
        """Where its `directory` is uploaded to. None unless it was opened on a URL."""
        bucket = self._run.bucket if self.enabled else None
        return None if bucket is None else bucket.url_of(self._native.directory())

    @property
    def enabled(self) -> bool:
        return self._native.enabled()

    @property
    def closed(self) -> bool:
        return self._native.closed()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        (self.request_flush if self._is_worker() else self.close)()

    def __getstate__(self) -> dict[str, Any]:
        held = ("_run", "_native", *NOT_IN_STATE)
        state = {name: one for name, one in vars(self).items() if name not in held}
        if self._in_use():
            origin = Origin.of(self._run) if self.enabled else None
            state["_pickled"] = _Pickled(origin, *self._number_and_step())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        origin = state["_pickled"].origin
        if origin is not None and (original := origin.original()) is not None:
            self._run = original  # Like any other handle, the copy keeps it open.

    def __repr__(self) -> str:
        if self._pickled is not None and self._pickled.origin and not self._in_use():
            return f"<unused copy of Writer({os.fsdecode(self._pickled.origin.directory)!r})>"
        if not self.enabled:
            return "Writer.disabled()"
        workers = "".join(f".worker({repr(one.name) if one.name else ''})" for one in self._lineage)
        return f"Writer({self.url or str(self.directory)!r}){workers}"

    @classmethod
    def _on(cls, run: Run, lineage: Lineage) -> "Self":
        writer = cls.__new__(cls)
        writer._run, writer._native = run, follow(lineage, run.native)
        writer._lineage = lineage
        return writer

    def _announce(self) -> None:
        shown, bucket = self._native.job()[0], self._run.bucket
        trackers.announce(os.fsdecode(shown) if bucket is None else bucket.url_of(shown))

    def _find_run(self) -> Run:
        assert self._pickled is not None
        origin, number, _ = self._pickled
        if origin is None:
            return Run(b"", Options())
        return origin.original() or origin.child(name_of(self._lineage), number, self._declarations)

    def _present_declarations(self) -> bytes:
        return self._run.native.declarations() if self._in_use() else self._declarations

    def _join_run(self) -> NativeWriter:
        """Each copy is a worker, so copies with the same steps do not look like a restart."""
        assert self._pickled is not None
        native = follow(self._lineage or PLAIN_WORKER, self._run.native)
        if self._pickled.step is not None:
            native.set_step(self._pickled.step)
        return native

    def _is_worker(self) -> bool:
        """If so, leaving a block neither closes nor flushes, which would cut the others short."""
        return bool(self._lineage) or self._pickled is not None

    def _in_use(self) -> bool:
        return self._pickled is None or "_run" in vars(self)

    def _number_and_step(self) -> tuple[int, int | None]:
        number, step = self._native.number_and_step()
        if self._pickled is not None:
            return self._pickled.number, step
        return number, step

    def _writer_for(self, dependent: object) -> "Handle":
        return self

    if not TYPE_CHECKING:
        _run = on_first_use(_find_run)
        _native = on_first_use(_join_run)
