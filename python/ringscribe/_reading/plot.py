"""Draws curves with a band over seeds."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ringscribe._base.errors import warn
from ringscribe._reading.bands import Band
from ringscribe._reading.compare import as_group_by, as_positive
from ringscribe._reading.reader import FsspecOptions, Names, Paths, Reader

# Thinning needs room for the ends, and for each kind of value that is not finite.
_FEWEST_POINTS = 7


def plot(
    path: Paths,
    tag: Names,
    *,
    group_by: Names = None,
    bin: int | None = None,
    band: Literal["std", "range"] | None = "std",
    runs: Names = None,
    max_points: int = 4000,
    skip_damage: bool = False,
    storage_options: FsspecOptions = None,
    ax: Any = None,
) -> Any:
    """Draws a curve for each run, or for each group of runs, and returns matplotlib's axes.

    Runs that agree in the hyperparameters `group_by` are a group, and with `[]` all runs are. Its
    curve is their mean at each step, or in each `bin` of steps. Its band is one standard deviation
    to each side, or their range. A curve is thinned to `max_points`, at its level and with its spikes.
    """
    if band not in ("std", "range", None):
        raise ValueError(f"ringscribe: band must be 'std', 'range' or None, not {band!r}")
    names, width = as_group_by(group_by), 1 if bin is None else as_positive("bin", bin)
    max_points = as_positive("max_points", max_points, _FEWEST_POINTS)
    pyplot = _pyplot() if ax is None else None
    reader = Reader(
        path, runs=runs, tags=tag, skip_damage=skip_damage, storage_options=storage_options
    )
    curves = [Band(*one) for one in reader._answer(reader._native.bands, names, width, max_points)]
    if pyplot is not None:
        ax = pyplot.subplots(layout="constrained")[1]

    tags = {curve.tag for curve in curves}
    lines = [line for line in ax.get_lines() if not line.get_label().startswith("_")]
    has_band = False
    for curve in sorted(curves, key=_order):
        parts, count = [curve.tag] if len(tags) > 1 else [], curve.runs
        if curve.group or not parts:
            parts.append(curve.group["run"] if names is None else curve.label())
        label = ", ".join(parts)
        if curve.partial:
            warn(
                f"some runs of {label!r} have no value at {curve.partial} of its {curve.all} "
                f"points. If their steps do not line up, give {'a wider ' if bin else ''}bin"
            )
        if lost := curve.non_finite:
            warn(f"{label!r} is NaN or infinite at {lost} of its points, which crosses mark")
        label += "" if names is None else f" ({count} run{'s' if count != 1 else ''})"
        lines.append(_draw(ax, curve.points(), band if count > 1 else None, _as_text(label)))
        has_band |= count > 1 and band is not None
    ax.set_xlabel("step" if width == 1 else f"step, in bins of {width}")
    ax.set_ylabel(_as_text(tags.pop()) if len(tags) == 1 else "value")
    title = "mean and range" if band == "range" else "mean ± standard deviation"
    ax.legend(handles=lines, title=title if has_band else None)
    return ax


def _pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("ringscribe: plot needs matplotlib: install ringscribe[plot]") from error
    return pyplot


def _draw(ax: Any, points: NDArray[Any], band: str | None, label: str) -> Any:
    mean = low = high = points["mean"]
    if band == "std":
        low, high = mean - points["std"], mean + points["std"]
    elif band == "range":
        low, high = (np.where(points["runs"] > 1, points[end], np.nan) for end in ("min", "max"))
    steps = points["step"]
    # A point with no finite neighbour is on no line.
    finite = np.r_[False, np.isfinite(mean), False]
    alone = finite[1:-1] & ~finite[:-2] & ~finite[2:]
    marks = {"marker": ".", "markevery": alone} if alone.any() else {}
    (line,) = ax.plot(steps, mean, label=label, **marks)
    if not finite[1:-1].all():
        lost = steps[~finite[1:-1]]
        ax.scatter(
            lost,
            np.full(len(lost), 0.02),
            marker="x",
            color=line.get_color(),
            transform=ax.get_xaxis_transform(),
        )
        ax.update_datalim(np.c_[lost, lost], updatey=False)
    if band is not None:
        ax.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, lw=0)
    return line


def _order(curve: Band) -> Any:
    return curve.tag, [(one is None, type(one).__name__, one) for one in curve.group.values()]


def _as_text(text: str) -> str:
    """matplotlib reads what lies between dollars as a formula, and hides a label with `_` first."""
    safe = "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)
    return (" " if safe.startswith("_") else "") + safe.replace("$", r"\$")
