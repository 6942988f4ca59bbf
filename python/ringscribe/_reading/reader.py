"""Reads logs back, by any writer, plain or compressed."""

import operator
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ringscribe import _native
from ringscribe._base.errors import warn
from ringscribe._reading.events import Event, EventValue, ReadNotice
from ringscribe._reading.sources import as_given, open_reader

if TYPE_CHECKING:
    from typing_extensions import Self

_COLUMNS = ("run", "tag", "step", "wall_time", "value")

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Names = str | Iterable[str] | None
FsspecOptions = Mapping[str, Any] | None
Steps = tuple[int, int]
StepEnds = Sequence[int | None] | None
ALL_STEPS = -(2**63), 2**63 - 1


class Reader:
    """Iterates over the events of files, runs or trees of runs, and checks their CRCs.

    `runs` and `tags` select by names or shell patterns. With `tags`, only restarts and the events
    that hold one of them are given. Points that a restart abandoned are left out and counted,
    unless `apply_restarts` is false. With `follow`, it can be used again after its end, for what
    was written since. `raw` gives each value of a step in place of their point. `steps` is
    the first and the last step to give, either of which may be None.

    Damage raises `DamagedFile`, after which reading can go on, unless `skip_damage` makes it a
    notice. Notices gather in `notices`, and all but torn tails are also a RuntimeWarning. So
    is a pattern that has matched nothing by the end, unless the reader follows.
    """

    def __init__(
        self,
        path: Paths,
        *,
        runs: Names = None,
        tags: Names = None,
        apply_restarts: bool = True,
        skip_damage: bool = False,
        follow: bool = False,
        raw: bool = False,
        steps: StepEnds = None,
        storage_options: FsspecOptions = None,
    ) -> None:
        """Raises OSError if the path is missing, and ValueError if it has no event files."""
        self.notices: list[ReadNotice] = []
        self._lock = threading.Lock()
        self._all_tags = tags is None
        self._checks_patterns = not follow
        patterns = _patterns("runs", runs), _patterns("tags", tags)
        flags = bool(skip_damage), bool(follow), bool(apply_restarts), bool(raw)
        ends = as_steps(steps)
        self._native = open_reader(
            _paths(path),
            storage_options,
            follow,
            lambda local: _native.Reader(local, *patterns, *flags, *ends),
        )

    def __iter__(self) -> "Self":
        return self

    def __next__(self) -> Event:
        while True:
            with self._lock:
                found, notices = self._native.next(), self._native.take_notices()
            self._note(notices)
            if found is None:
                self._check_patterns()
                raise StopIteration
            run, step, wall_time, values, restart, *rest, draft, replaces = found
            if values or restart or self._all_tags:
                values = [EventValue(*value) for value in values]
                event = Event(os.fsdecode(run), step, wall_time, values, restart, *rest)
                if draft or replaces:
                    event.draft, event.replaces = draft, replaces
                return event

    def scalars(self, *, drafts: bool = False) -> dict[str, NDArray[Any]]:
        """Reads to the end, and gives the scalars as columns, ready for `pandas.DataFrame`.

        They are `run` and `tag` (objects), `step` (int64), `wall_time` and `value` (float64). After
        an exception, the next call also has the rows that were read before it. `drafts` adds the
        column `draft` (bool).
        """
        more = True
        while more:  # Each call reads a few megabytes, so that Ctrl-C can interrupt the loop.
            with self._lock:
                more, notices = self._native.gather_scalars(), self._native.take_notices()
            self._note(notices)
        return self._take_columns(drafts)

    def runs(self) -> list[str]:
        """The selected runs that have been found so far."""
        with self._lock:
            return [os.fsdecode(run) for run in self._native.runs()]

    def _all_scalars(self) -> dict[str, NDArray[Any]]:
        """As `scalars`, on several threads. The reader must be new, and cannot be used again."""
        self._native.gather_all_scalars(self._note)
        return self._take_columns()

    def _take_columns(self, drafts: bool = False) -> dict[str, NDArray[Any]]:
        self._check_patterns()
        with self._lock:
            draft_rows = self._native.take_drafts()
            columns = dict(zip(_COLUMNS, self._native.take_scalars(np.empty), strict=True))
        if drafts:
            columns["draft"] = np.zeros(len(columns["step"]), bool)
            columns["draft"][draft_rows] = True
        return columns

    def _answer(self, question: Callable[..., tuple[Any, list[str]]], *arguments: Any) -> Any:
        """Calls one of the native methods that read the whole tree, and warns of its notes."""
        answer, notes = question(self._note, *arguments)
        for note in notes:
            warn(as_given(self._native, note))
        return answer

    def _check_patterns(self) -> None:
        if self._checks_patterns:
            with self._lock:
                self._checks_patterns, complaints = False, self._native.complaints()
            for complaint in complaints:
                warn(complaint)

    def _note(self, notices: list[tuple[Any, bytes, int, str]]) -> None:
        for cause, file, offset, text in notices:
            message = as_given(self._native, text)
            self.notices.append(ReadNotice(cause, Path(os.fsdecode(file)), offset, message))
            if cause != "torn_tail":
                warn(message)


def as_steps(given: StepEnds) -> Steps:
    if given is None:
        return ALL_STEPS
    if not isinstance(given, tuple | list | np.ndarray) or len(given) != 2:
        raise TypeError(f"ringscribe: steps must be the first and the last step, not {given!r}")
    first, last = (
        usual if end is None else min(max(operator.index(end), ALL_STEPS[0]), ALL_STEPS[1])
        for end, usual in zip(given, ALL_STEPS, strict=True)
    )
    if first > last:
        raise ValueError(f"ringscribe: the first step, {first}, is after the last, {last}")
    return first, last


def _paths(given: Paths) -> list[bytes]:
    one = isinstance(given, str | bytes | os.PathLike)
    paths = [os.fsencode(path) for path in ([given] if one else given)]  # type: ignore[arg-type,union-attr]
    if not paths:
        raise ValueError("ringscribe: the list of paths is empty")
    return paths


def _patterns(what: str, given: Names) -> list[bytes]:
    if given is None:
        return []
    patterns = [os.fsencode(one) for one in ([given] if isinstance(given, str) else given)]
    if not patterns:
        raise ValueError(f"ringscribe: {what} is empty: give None to select all")
    return patterns
