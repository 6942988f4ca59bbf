"""Reads logs back, by any writer, plain or compressed."""

import os
import threading
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringscribe import _native

if TYPE_CHECKING:
    from typing_extensions import Self

_COLUMNS = ("run", "tag", "step", "wall_time", "value")


class EventValue(NamedTuple):
    """One tag's part of an event."""

    tag: str
    kind: str
    plugin: str
    number: float | None
    """Set for every scalar, and for any tensor of one number."""
    serialized: bytes
    """The `Summary.Value`, or a graph's `GraphDef`. Empty for a raw value."""

    def media_files(self) -> list[tuple[str, bytes]]:
        """The extension and the bytes of each picture, clip or text. Empty for other kinds."""
        return _native.media_files(self.kind, self.plugin, self.serialized)


class Event(NamedTuple):
    run: str
    """The run's directory, relative to the reader's path, which is itself `.`."""
    step: int
    wall_time: float
    values: list[EventValue]
    restart: bool
    """Whether it tells viewers to discard the run's earlier points from `step` on."""
    from_preview: bool
    """Whether it comes from a preview, because the archive with every point is missing."""
    serialized: bytes


class ReadNotice(NamedTuple):
    """Something to know about a file. A live or a killed writer's file has a torn tail."""

    cause: Literal["torn_tail", "damage", "missing_archive", "shed_media"]
    file: Path
    offset: int
    message: str


class Reader:
    """Iterates over the events of a file, a run or a tree of runs, and checks their CRCs.

    `runs` and `tags` select by names or shell patterns. With `tags`, only restarts and the events
    that hold one of them are given. `apply_restarts` leaves out the points that a restart
    abandoned. With `follow`, it can be used again after its end, for what was written since.
    Where a tag got many values at one step, `raw` gives each of them in place of their mean.

    Damage raises `DamagedFile`, after which reading can go on, unless `skip_damage` makes it a
    notice. Notices gather in `notices`, and all but torn tails are also a RuntimeWarning.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        runs: str | Iterable[str] | None = None,
        tags: str | Iterable[str] | None = None,
        apply_restarts: bool = False,
        skip_damage: bool = False,
        follow: bool = False,
        raw: bool = False,
    ) -> None:
        """Raises OSError if the path is missing, and ValueError if it has no event files."""
        self.notices: list[ReadNotice] = []
        self._lock = threading.Lock()
        self._all_tags = tags is None
        patterns = _patterns("runs", runs), _patterns("tags", tags)
        flags = bool(skip_damage), bool(follow), bool(apply_restarts), bool(raw)
        self._native = _native.Reader(os.fsencode(path), *patterns, *flags)

    def __iter__(self) -> "Self":
        return self

    def __next__(self) -> Event:
        while True:
            with self._lock:
                found, notices = self._native.next(), self._native.take_notices()
            self._note(notices)
            if found is None:
                raise StopIteration
            run, step, wall_time, values, restart, *rest = found
            if values or restart or self._all_tags:
                values = [EventValue(*value) for value in values]
                return Event(os.fsdecode(run), step, wall_time, values, restart, *rest)

    def scalars(self) -> dict[str, NDArray[Any]]:
        """Reads to the end, and gives the scalars as columns, ready for `pandas.DataFrame`.

        They are `run` and `tag` (objects), `step` (int64), `wall_time` and `value` (float64). After
        an exception, the next call also has the rows that were read before it.
        """
        more = True
        while more:  # Each call reads a few megabytes, so that Ctrl-C can interrupt the loop.
            with self._lock:
                more, notices = self._native.gather_scalars(), self._native.take_notices()
            self._note(notices)
        return self._take_columns()

    def runs(self) -> list[str]:
        """The selected runs that have been found so far."""
        with self._lock:
            return [os.fsdecode(run) for run in self._native.runs()]

    def _all_scalars(self) -> dict[str, NDArray[Any]]:
        """As `scalars`, on several threads. The reader must be new, and cannot be used again."""
        self._native.gather_all_scalars(self._note)
        return self._take_columns()

    def _take_columns(self) -> dict[str, NDArray[Any]]:
        with self._lock:
            return dict(zip(_COLUMNS, self._native.take_scalars(np.empty), strict=True))

    def _note(self, notices: list[tuple[Any, bytes, int, str]]) -> None:
        for cause, file, offset, message in notices:
            self.notices.append(ReadNotice(cause, Path(os.fsdecode(file)), offset, message))
            if cause != "torn_tail":
                warnings.warn(f"ringscribe: {message}", RuntimeWarning, stacklevel=3)


def read_scalars(
    path: str | os.PathLike[str],
    *,
    runs: str | Iterable[str] | None = None,
    tags: str | Iterable[str] | None = None,
    apply_restarts: bool = False,
    skip_damage: bool = False,
    raw: bool = False,
) -> dict[str, NDArray[Any]]:
    """Every scalar under `path` as columns, as `Reader(path, ...).scalars()` gives them.

    It reads several runs at a time.
    """
    return Reader(
        path, runs=runs, tags=tags, apply_restarts=apply_restarts, skip_damage=skip_damage, raw=raw
    )._all_scalars()


def _patterns(what: str, given: str | Iterable[str] | None) -> list[bytes]:
    if given is None:
        return []
    patterns = [os.fsencode(one) for one in ([given] if isinstance(given, str) else given)]
    if not patterns:
        raise ValueError(f"ringscribe: {what} is empty: give None to select all")
    return patterns
