"""The curve of a group of runs, as the runtime merges and thins it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_NUMBERS = "wall_time", "mean", "std", "min", "max"
_POINT = np.dtype([("step", "i8"), ("runs", "u8"), *((name, "f8") for name in _NUMBERS)])


class Band(NamedTuple):
    """As `Band` in runtime/sweep/bands.hpp."""

    tag: str
    part: str
    group: dict[str, Any]
    runs: int
    bin: int
    data: bytes
    all: int
    partial: int
    non_finite: int

    def points(self) -> NDArray[Any]:
        return np.frombuffer(self.data, _POINT)

    def label(self) -> str:
        return label_of(self.group) + (f"/{self.part}" if self.part else "")


def label_of(group: dict[str, Any]) -> str:
    if len(group) == 1 and (name := next(iter(group))) in ("run", "path"):
        return str(group[name])
    return ", ".join(_setting(*one) for one in group.items()) or "mean"


def _setting(name: str, value: object) -> str:
    if value is None:
        return f"no {name}"
    return f"{name}={repr(value).removesuffix('.0') if isinstance(value, float) else value}"
