"""Keeps the runtime's thinned curves fresh, for requests from many threads."""

import os
import threading
import time
from typing import Any, NamedTuple

from ringscribe import _native
from ringscribe._reading.reader import Steps

# A scalar's step, wall time and value, or else a step and a serialized event.
Point = tuple[Any, ...]


class Curve(NamedTuple):
    is_scalar: bool
    description: bytes
    """An event with the tag's metadata, unless it is a plain scalar."""
    last: Point


class Run(NamedTuple):
    name: bytes
    version: int
    began: float


class Runs:
    """Files are looked at only when a request comes, and at most once a second."""

    def __init__(self, paths: list[str]) -> None:
        self._native = _native.Board([os.fsencode(path) for path in paths])
        self._lock = threading.RLock()
        self._runs: dict[str, Run] = {}
        self._curves: dict[str, tuple[Run, dict[str, Curve]]] = {}
        self._next_look = 0.0
        self.version = 0
        """It rises whenever anything may have changed."""

    def refresh(self) -> dict[str, Run]:
        with self._lock:
            if time.monotonic() >= self._next_look:
                self.version += self._native.refresh()
                self._next_look = time.monotonic() + 1
                self._runs = {
                    run[0].decode(errors="backslashreplace"): Run(*run)
                    for run in self._native.runs()
                }
                for gone in self._curves.keys() - self._runs.keys():
                    del self._curves[gone]
            return self._runs

    def curves(self, name: str) -> dict[str, Curve]:
        with self._lock:
            if (run := self._runs.get(name)) is None:
                return {}
            if name not in self._curves or self._curves[name][0] != run:
                found = {tag: Curve(*rest) for tag, *rest in self._native.tags(run.name)}
                self._curves[name] = run, found
            return self._curves[name][1]

    def points(self, name: str, tag: str, steps: Steps) -> list[Point]:
        with self._lock:
            run = self._runs.get(name)
            return [] if run is None else self._native.points(run.name, tag, *steps)

    def bands(self, group_by: list[str], steps: Steps) -> list[Any]:
        with self._lock:
            return self._native.bands(group_by, *steps)
