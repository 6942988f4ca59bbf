"""Draws curves with a band over seeds."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ringscribe._base.errors import warn
from ringscribe._reading.bands import Band, label_of
from ringscribe._reading.compare import as_group_by, as_parts, as_positive
from ringscribe._reading.distributions import PooledDistribution, read_pools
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
    parts: Names | bool = True,
    spectrum: bool = False,
) -> Any:
    """Draws a curve for each run, or for each group of runs, and returns matplotlib's axes.

    Runs that agree in the hyperparameters `group_by` are a group, and with `[]` all runs are. Its
    curve is their mean at each step, or in each `bin` of steps. Its band is one standard deviation
    to each side, or their range. A curve is thinned to `max_points`, and keeps its spikes.

    With `spectrum`, `tag` is a distribution, and each path, run or group gets its quantiles.
    """
    if band not in ("std", "range", None):
        raise ValueError(f"ringscribe: band must be 'std', 'range' or None, not {band!r}")
    names, width = as_group_by(group_by), 0 if bin is None else as_positive("bin", bin)
    max_points = as_positive("max_points", max_points, _FEWEST_POINTS)
    pyplot = _pyplot() if ax is None else None
    reader = Reader(
        path, runs=runs, tags=tag, skip_damage=skip_damage, storage_options=storage_options
    )
    if spectrum:
        found: Any = read_pools(reader, tag, names)
    else:
        found = reader._answer(reader._native.bands, names, width, max_points, as_parts(parts))
    if pyplot is not None:
        ax = pyplot.subplots(layout="constrained")[1]
    if spectrum:
        return _draw_spectra(ax, found, str(tag))

    curves = [Band(*one) for one in found]

    tags = {curve.tag for curve in curves}
    lines = [line for line in ax.get_lines() if not line.get_label().startswith("_")]
    has_band = False
    for curve in sorted(curves, key=_order):
        words, count = [curve.tag] if len(tags) > 1 else [], curve.runs
        if curve.group or curve.part or not words:
            words.append(curve.group["run"] if names is None else curve.label())
        label = ", ".join(words)
        if curve.partial:
            warn(
                f"some runs of {label!r} have no value at {curve.partial} of its {curve.all} "
                "points. If their steps do not line up, give a wider bin"
            )
        if lost := curve.non_finite:
            warn(f"{label!r} is NaN or infinite at {lost} of its points, which crosses mark")
        label += "" if names is None else f" ({count} run{'s' if count != 1 else ''})"
        lines.append(_draw(ax, curve.points(), band if count > 1 else None, _as_text(label)))
        has_band |= count > 1 and band is not None
    bins = sorted({curve.bin for curve in curves})
    ax.set_xlabel("step" if bins == [1] else f"step, in bins of {' or '.join(map(str, bins))}")
    ax.set_ylabel(_as_text(tags.pop()) if len(tags) == 1 else "value")
    title = "mean and range" if band == "range" else "mean ± standard deviation"
    ax.legend(handles=lines, title=title if has_band else None)
    return ax


def _draw_spectra(ax: Any, pools: list[tuple[dict[str, Any], PooledDistribution]], tag: str) -> Any:
    """The axis gives each further nine, as from 99% to 99.9%, the same room."""
    for group, pool in pools:
        rarity = np.geomspace(1, max(pool.count, 2), 1000)
        label = f"{label_of(group)} ({pool.runs} run{'s' if pool.runs != 1 else ''})"
        ax.plot(rarity, pool.quantile(1 - 1 / rarity), label=_as_text(label))
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter(lambda rarity, _: f"{100 - 100 / rarity:.12g}%")
    ax.set_yscale("log" if all(pool.min > 0 for _, pool in pools) else "linear")
    ax.set(xlabel="percentile", ylabel=_as_text(tag))
    ax.legend()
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
    settings = [(one is None, type(one).__name__, one) for one in curve.group.values()]
    return curve.tag, settings, curve.part


def _as_text(text: str) -> str:
    """matplotlib reads what lies between dollars as a formula, and hides a label with `_` first."""
    safe = "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)
    return (" " if safe.startswith("_") else "") + safe.replace("$", r"\$")
