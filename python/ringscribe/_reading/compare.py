"""Says which run, or which setting, is best."""

import operator
from typing import Any, Literal

from ringscribe._reading.reader import FsspecOptions, Names, Paths, Reader


def compare(
    path: Paths,
    tag: Names = None,
    *,
    last: int | None = None,
    group_by: Names = None,
    best: Literal["max", "min"] | None = None,
    parts: Names | bool = True,
    runs: Names = None,
    skip_damage: bool = False,
    storage_options: FsspecOptions = None,
) -> list[dict[str, Any]]:
    """The rows of `ringscribe compare --json`: one for each tag and group, the best mean first.

    A run's score is the mean of its `last` points, by default a tenth of them and at most 100. The
    tag's name tells which way is `best`. Runs that agree in the hyperparameters `group_by` are a
    group, as are the repetitions under each of several paths. `parts` names more folders that are
    parts of a run, or is False if none is. What is left out is a RuntimeWarning, and so is a
    chosen tag whose name does not tell. Raises ValueError if nothing is selected.
    """
    if best not in ("max", "min", None):
        raise ValueError(f"ringscribe: best must be 'max' or 'min', not {best!r}")
    count = 0 if last is None else as_positive("last", last)
    arguments = as_group_by(group_by), count, best and best == "min", as_parts(parts)
    reader = Reader(
        path, runs=runs, tags=tag, skip_damage=skip_damage, storage_options=storage_options
    )
    rows: list[dict[str, Any]] = reader._answer(reader._native.compare, *arguments)
    return rows


def as_group_by(given: Names) -> list[str] | None:
    if given is None:
        return None
    names = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(name, str) for name in names):
        raise TypeError("ringscribe: group_by takes the names of hyperparameters")
    return names


def as_parts(given: Names | bool) -> list[str] | None:
    if given is False:
        return None
    return [] if given is True or given is None else [given] if isinstance(given, str) else [*given]


def as_positive(what: str, given: int, least: int = 1) -> int:
    if not hasattr(given, "__index__"):
        raise TypeError(f"ringscribe: {what} must be an int, not {given!r}")
    if not least <= given < 2**63:
        raise ValueError(f"ringscribe: {what} must be from {least} to 2**63 - 1, not {given}")
    return operator.index(given)
