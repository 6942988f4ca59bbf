"""Shows each group of seeds as a run, with its mean and its spread."""

import threading
import time
from collections.abc import Mapping

import numpy as np
from tensorboard.compat.proto import event_pb2
from tensorboard.plugins.custom_scalar import layout_pb2

from ringscribe._board.runs import Curve, Point, Run, Runs
from ringscribe._reading.bands import Band
from ringscribe._reading.reader import Steps

_LAYOUT_TAG = "custom_scalars__config__"


class Groups:
    """It answers as `Runs` does. Grouping reads the runs whole, so it is done sparingly."""

    def __init__(self, runs: Runs, group_by: list[str], steps: Steps) -> None:
        self._runs, self._request = runs, (group_by, steps)
        self._lock = threading.Lock()
        self._points: dict[str, dict[str, list[Point]]] = {}
        self._version, self._next_reading = -1, 0.0

    def refresh(self) -> dict[str, Run]:
        with self._lock:
            has_runs = bool(self._runs.refresh())
            version, began = self._runs.version, time.monotonic()
            if version != self._version and began >= self._next_reading:
                bands = self._runs.bands(*self._request) if has_runs else []
                self._points = _points_of([Band(*band) for band in bands])
                self._version, self._next_reading = version, began + 5 * (time.monotonic() - began)
            return {name: Run(b"", self._version, 0) for name in self._points}

    def curves(self, name: str) -> dict[str, Curve]:
        return {
            tag: Curve(False, points[0][1], points[0])
            if tag == _LAYOUT_TAG
            else Curve(True, b"", points[-1])
            for tag, points in self._points.get(name, {}).items()
            if points
        }

    def points(self, name: str, tag: str, _steps: Steps) -> list[Point]:
        return self._points.get(name, {}).get(tag, [])


def _points_of(bands: list[Band]) -> dict[str, dict[str, list[Point]]]:
    groups: dict[str, dict[str, list[Point]]] = {}
    tags = {band.tag for band in bands}
    charts = {}
    for band in bands:
        all_points = band.points()
        spread = all_points[all_points["runs"] > 1]
        std = f"{band.tag}/std"
        while std in tags:
            std = std.removesuffix("/std") + "/runs/std"
        lower, upper = f"~bands/{band.tag}/lower", f"~bands/{band.tag}/upper"
        # A margin chart needs the same steps in its three curves.
        margin = np.nan_to_num(all_points["std"])
        for tag, points, values in (
            (band.tag, all_points, all_points["mean"]),
            (std, spread, spread["std"]),
            (lower, all_points, all_points["mean"] - margin),
            (upper, all_points, all_points["mean"] + margin),
        ):
            columns = points["step"].tolist(), points["wall_time"].tolist(), values.tolist()
            groups.setdefault(band.label(), {})[tag] = list(zip(*columns, strict=True))
        series = [{"value": band.tag, "lower": lower, "upper": upper}]
        charts[band.tag] = {"title": band.tag, "margin": {"series": series}}
    if groups:
        category = {"title": "Mean ± standard deviation", "chart": list(charts.values())}
        next(iter(groups.values()))[_LAYOUT_TAG] = [(0, _layout(category))]
    return groups


def _layout(category: Mapping[str, object]) -> bytes:
    layout = layout_pb2.Layout(category=[category]).SerializeToString()
    value = {
        "tag": _LAYOUT_TAG,
        "tensor": {"dtype": "DT_STRING", "string_val": [layout]},
        "metadata": {"plugin_data": {"plugin_name": "custom_scalars"}},
    }
    return bytes(event_pb2.Event(summary={"value": [value]}).SerializeToString())
