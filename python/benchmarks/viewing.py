"""Measures `ringscribe board` beside TensorBoard's default loader, and seeking beside Parquet.

Give it the number of points in millions, by default 50. The exit status is 1 if a target is missed.
"""

import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import ringscribe

OURS, THEIRS = ["ringscribe", "board"], ["tensorboard.main", "--load_fast=true", "--logdir"]
TAGS = 5


class Viewer:
    def __init__(self, url: str, process: psutil.Process) -> None:
        self._url, self._process = url, process
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def wait_for(self, run: str, tag: str, step: int) -> None:
        while True:
            with contextlib.suppress(urllib.error.HTTPError):
                points = self.get(f"scalars?run={run}&tag={tag}")
                if points and points[-1][1] == step:
                    return
            time.sleep(0.02)

    def get(self, route: str) -> Any:
        return json.load(self._opener.open(f"{self._url}/data/plugin/scalars/{route}"))

    def mebibytes(self) -> float:
        family = [self._process, *self._process.children(recursive=True)]
        return float(sum(one.memory_info().rss for one in family)) / 2**20


@contextlib.contextmanager
def viewing(command: list[str], path: Path) -> Iterator[Viewer]:
    line = [sys.executable, "-m", *command, str(path), "--host=127.0.0.1", "--port=0"]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(line, start_new_session=True, **pipes) as server:
        assert server.stdout is not None
        try:
            found = (re.search(r"http://127.0.0.1:\d+", said) for said in server.stdout)
            yield Viewer(next(filter(None, found)).group(), psutil.Process(server.pid))
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def seconds_to_show(
    command: list[str], path: Path, curves: list[tuple[str, str, int]]
) -> tuple[float, float]:
    """From the start of the process, with its memory in MiB."""
    start = time.perf_counter()
    with viewing(command, path) as viewer:
        for curve in curves:
            viewer.wait_for(*curve)
        viewer.get("tags")
        return time.perf_counter() - start, viewer.mebibytes()


def write(run: Path, tags: int, steps: int, first: int = 0) -> None:
    random = np.random.default_rng(0)
    with ringscribe.Writer(run) as writer:
        series = [writer.scalar_series(f"t{tag}") for tag in range(tags)]
        for start in range(first, first + steps, 2000):
            part = np.arange(start, min(start + 2000, first + steps))
            for one in series:
                one.record_many(random.random(part.size, "f4"), part)


def median_seconds(work: Callable[[int], Any]) -> float:
    times = []
    for turn in range(21):
        start = time.perf_counter()
        work(turn)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def seeking(root: Path, steps: int) -> float:
    """Returns our time over Parquet's, for a file with a column for each tag."""
    random = np.random.default_rng(0)
    columns = {f"t{tag}": random.random(steps, "f4") for tag in range(TAGS)}
    table = pa.table({"step": np.arange(steps), "time": np.arange(steps) / 1e4, **columns})
    pq.write_table(table, root / "long.parquet")

    def ends(turn: int) -> tuple[int, int]:
        return steps // 23 * turn, steps // 23 * turn + 9999

    def with_parquet(turn: int) -> None:
        filters = [("step", ">=", ends(turn)[0]), ("step", "<=", ends(turn)[1])]
        found = pq.read_table(
            root / "long.parquet", columns=["step", "time", "t1"], filters=filters
        )
        assert len(found) == 10_000

    def with_ours(turn: int) -> None:
        found = ringscribe.read_scalars(root / "long", tags="t1", steps=ends(turn))
        assert len(found["step"]) == 10_000

    start = time.perf_counter()
    with_ours(0)
    first = time.perf_counter() - start
    ours, theirs = median_seconds(with_ours), median_seconds(with_parquet)
    print(
        f"10,000 steps: {ours * 1e3:.1f} ms, at first {first:.2f} s; Parquet {theirs * 1e3:.1f} ms"
    )
    return ours / theirs


def following(run: Path, steps: int) -> float:
    with viewing(OURS, run) as viewer, ringscribe.Writer(run) as writer:
        viewer.wait_for(".", "t0", steps - 1)
        worst = 0.0
        for step in range(steps, steps + 3):
            start = time.perf_counter()
            writer.scalar("t0", 1, step)
            viewer.wait_for(".", "t0", step)
            worst = max(worst, time.perf_counter() - start)
    print(f"a new point of the long run: shown within {worst:.2f} s")
    return worst


def main(root: Path, millions: int) -> bool:
    os.environ.update(XDG_CACHE_HOME=str(root / "cache"), NO_GCE_CHECK="true")
    steps = millions * 1_000_000 // TAGS
    write(root / "tiny", 1, 1)
    write(root / "long", TAGS, steps)
    write(root / "wide", 10_000, 1000)
    for run in range(1000):
        write(root / f"many/{run}", 1, 10_000)
    starts = [
        min(seconds_to_show(one, root / "tiny", [(".", "t0", 0)])[0] for _ in range(3))
        for one in (OURS, THEIRS)
    ]
    print(f"the start, which is taken off below: {starts[0]:.2f} s; TensorBoard {starts[1]:.2f} s")
    met = []
    for name, curves, target in [
        ("long", [(".", f"t{TAGS - 1}", steps - 1)], 10),
        ("many", [(str(run), "t0", 9999) for run in (0, 499, 998, 999)], 5),
        ("wide", [(".", "t9999", 999)], 5),
    ]:
        both = [seconds_to_show(one, root / name, curves) for one in (OURS, THEIRS, OURS)]
        ours, theirs, again = (max(t - starts[at % 2], 0.01) for at, (t, _) in enumerate(both))
        print(
            f"{name}: {ours:.2f} s and {both[0][1]:.0f} MiB, later {again:.2f} s; "
            f"TensorBoard {theirs:.2f} s and {both[1][1]:.0f} MiB"
        )
        met.append(theirs / ours >= target and both[0][1] < both[1][1] and again < 1)
    return all([*met, seeking(root, steps) <= 2, following(root / "long", steps) <= 5])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 50))
