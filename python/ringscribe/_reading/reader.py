"""Reads logs back, by any writer, plain or compressed."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringscribe import _bucket_copy, _native

if TYPE_CHECKING:
    from typing_extensions import Self

_COLUMNS = ("run", "tag", "step", "wall_time", "value")

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Names = str | Iterable[str] | None
StorageOptions = Mapping[str, Any] | None
Hparams = dict[str, bool | float | str]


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


class _EventFields(NamedTuple):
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


class Event(_EventFields):
    """One record. `draft` and `replaces` are no items of the tuple, so it unpacks into seven."""

    draft = False
    """Whether it shows a window or a reduction for which more values could still come."""
    replaces = False
    """For a follower, whether it replaces the points that its tags have from `step` on."""


class ReadNotice(NamedTuple):
    """Something to know about a file. A live or a killed writer's file has a torn tail."""

    cause: Literal[
        "torn_tail",
        "damage",
        "missing_archive",
        "shed_media",
        "abandoned",
        "missing_part",
        "lfs_pointer",
    ]
    file: Path
    offset: int
    message: str


class Reader:
    """Iterates over the events of files, runs or trees of runs, and checks their CRCs.

    `runs` and `tags` select by names or shell patterns. With `tags`, only restarts and the events
    that hold one of them are given. Points that a restart abandoned are left out and counted,
    unless `apply_restarts` is false. With `follow`, it can be used again after its end, for what
    was written since. `raw` gives each value of a step in place of their point.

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
        storage_options: StorageOptions = None,
    ) -> None:
        """Raises OSError if the path is missing, and ValueError if it has no event files."""
        self.notices: list[ReadNotice] = []
        self._lock = threading.Lock()
        self._all_tags = tags is None
        self._checks_patterns = not follow
        patterns = _patterns("runs", runs), _patterns("tags", tags)
        flags = bool(skip_damage), bool(follow), bool(apply_restarts), bool(raw)
        self._native = _bucket_copy.open_reader(
            _paths(path),
            storage_options,
            follow,
            lambda local: _native.Reader(local, *patterns, *flags),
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
            warn(_bucket_copy.as_given(self._native, note))
        return answer

    def _check_patterns(self) -> None:
        if self._checks_patterns:
            with self._lock:
                self._checks_patterns, complaints = False, self._native.complaints()
            for complaint in complaints:
                warn(complaint)

    def _note(self, notices: list[tuple[Any, bytes, int, str]]) -> None:
        for cause, file, offset, text in notices:
            message = _bucket_copy.as_given(self._native, text)
            self.notices.append(ReadNotice(cause, Path(os.fsdecode(file)), offset, message))
            if cause != "torn_tail":
                warn(message)


def read_scalars(
    path: Paths,
    *,
    runs: Names = None,
    tags: Names = None,
    apply_restarts: bool = True,
    skip_damage: bool = False,
    raw: bool = False,
    hparams: bool = False,
    storage_options: StorageOptions = None,
) -> dict[str, NDArray[Any]]:
    """Every scalar under `path` as columns, as `Reader(path, ...).scalars()` gives them.

    It reads several runs at a time. `hparams` adds a column for each hyperparameter. That is of
    float64 if it has only numbers, with NaN for a run that lacks it, and else of objects and None.
    """
    if not isinstance(hparams, bool):
        raise TypeError("ringscribe: hparams must be True or False")
    reader = Reader(
        path,
        runs=runs,
        tags=tags,
        apply_restarts=apply_restarts,
        skip_damage=skip_damage,
        raw=raw,
        storage_options=storage_options,
    )
    columns = reader._all_scalars()
    if hparams:
        # The notices of this second pass have all been given.
        _, holding, titles = reader._answer(lambda _: reader._native.hparams(lambda _: None))
        columns |= _hparam_columns(columns["run"], holding, titles)
    return columns


def read_hparams(
    path: Paths,
    *,
    runs: Names = None,
    skip_damage: bool = False,
    storage_options: StorageOptions = None,
) -> dict[str, Hparams]:
    """The hyperparameters of each run that recorded any, as `{run: {name: value}}`.

    Those of a sub-run of `add_hparams` are given under the run that it belongs to.
    """
    reader = Reader(path, runs=runs, skip_damage=skip_damage, storage_options=storage_options)
    recorded: dict[str, Hparams] = reader._answer(reader._native.hparams)[0]
    reader._check_patterns()
    return recorded


def warn(message: str) -> None:
    """Warns at the first line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(f"ringscribe: {message}", RuntimeWarning, stacklevel=level)


def _hparam_columns(
    runs: NDArray[Any], holding: dict[str, Hparams], titles: dict[str, str]
) -> dict[str, NDArray[Any]]:
    starts = np.flatnonzero(np.r_[len(runs) != 0, runs[1:] != runs[:-1]])
    lengths = np.diff(np.r_[starts, len(runs)])
    columns = {}
    for title, name in titles.items():
        values = [holding[run].get(name) for run in runs[starts]]
        numbers = all(value is None or isinstance(value, float) for value in values)
        columns[title] = np.repeat(np.array(values, float if numbers else object), lengths)
    return columns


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
