"""Reads all scalars, all hyperparameters or all provenance in one call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringscribe._reading.reader import FsspecOptions, Names, Paths, Reader, StepEnds

Hparams = dict[str, bool | float | str]


def read_scalars(
    path: Paths,
    *,
    runs: Names = None,
    tags: Names = None,
    apply_restarts: bool = True,
    skip_damage: bool = False,
    raw: bool = False,
    steps: StepEnds = None,
    hparams: bool = False,
    storage_options: FsspecOptions = None,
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
        steps=steps,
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
    storage_options: FsspecOptions = None,
) -> dict[str, Hparams]:
    """The hyperparameters of each run that recorded any, as `{run: {name: value}}`.

    Those of a sub-run of `add_hparams` are given under the run that it belongs to.
    """
    reader = Reader(path, runs=runs, skip_damage=skip_damage, storage_options=storage_options)
    recorded: dict[str, Hparams] = reader._answer(reader._native.hparams)[0]
    reader._check_patterns()
    return recorded


def read_provenance(
    path: Paths,
    *,
    runs: Names = None,
    skip_damage: bool = False,
    storage_options: FsspecOptions = None,
) -> list[dict[str, Any]]:
    """What `provenance` recorded for each life, the oldest first, with the name of its `run`.

    Each value is a string, except for `dirty`. What was not known is absent.
    """
    reader = Reader(path, runs=runs, skip_damage=skip_damage, storage_options=storage_options)
    lives = [facts | {"run": run} for run, facts in reader._answer(reader._native.provenance)]
    reader._check_patterns()
    return [
        life | ({"dirty": life["dirty"] == "true"} if "dirty" in life else {}) for life in lives
    ]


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
