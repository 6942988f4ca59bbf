"""Measures `ringscribe compare` beside tbparse and pandas, and how it and `merge` grow.

Times are those of the processor, over all threads. Give it the path of the program. The exit
status is 1 if the target is missed.
"""

import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tbparse import SummaryReader

import ringscribe

RUNS, POINTS, LAST = 1000, 10_000, 100
PART = 10  # The runs that tbparse is timed on.
TARGET = 100


def write_runs(root: Path, runs: int, points: int, own_tags: int = 0) -> None:
    random = np.random.default_rng(0)
    for run in range(runs):
        with ringscribe.Writer(root / f"{run:04}") as writer:
            writer.hparams({"lr": 10.0 ** -(run % 5), "seed": run // 5})
            for tag in [f"{run}/{index}" for index in range(own_tags)] or ["accuracy"]:
                writer.scalar_series(tag).record_many(random.random(points), np.arange(points))


def measure(*command: str | Path) -> tuple[float, float, str]:
    """Its seconds, its peak in MiB, and its output."""
    # A child of this process would start with the peak of Python's memory.
    done = subprocess.run(
        ["/usr/bin/time", "--format=%U %S %M", *command], capture_output=True, text=True, check=True
    )
    user, system, peak = map(float, done.stderr.splitlines()[-1].split())
    return user + system, peak / 1024, done.stdout


def with_pandas(directories: list[Path]) -> tuple[float, dict[float, float]]:
    start, scores = time.process_time(), []
    for directory in directories:
        reader = SummaryReader(str(directory), event_types={"scalars", "hparams"})
        lr = reader.hparams.set_index("tag")["value"]["lr"]
        scores.append({"lr": lr, "score": reader.scalars["value"].tail(LAST).mean()})
    table = pd.DataFrame(scores).groupby("lr")["score"].agg(["mean", "std"])
    return time.process_time() - start, table["mean"].to_dict()


def report(program: Path, scratch: Path | None = None) -> bool:
    """Returns whether the target is met."""
    options = ["--tag=accuracy", f"--last={LAST}", "--group-by=lr", "--json"]
    print("| Command, median of 5 | Seconds | MiB |\n|---|---|---|")

    def show(title: str, commands: list[list[str | Path]]) -> float:
        seconds, peak, _ = sorted(measure(program, *command) for command in commands)[2]
        print(f"| {title} | {seconds:.2f} | {peak:.0f} |", flush=True)
        return seconds

    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        write_runs(root := Path(directory), RUNS, POINTS)
        ours = show(f"compare, {RUNS} runs of {POINTS}", [["compare", root, *options]] * 5)
        part = sorted(root.iterdir())[:PART]
        seconds, means = sorted((with_pandas(part) for _ in range(5)), key=lambda one: one[0])[2]
        theirs = seconds * RUNS / PART
        print(f"| tbparse and pandas, from {PART} of those runs | {theirs:.0f} | |")
        for row in json.loads(measure(program, "compare", *part, *options)[2]):
            if not math.isclose(row["mean"], means[row["group"]["lr"]], rel_tol=1e-6):
                sys.exit(f"pandas has {means}, and compare has {row}")
    for points in (10_000, 1_000_000):
        with tempfile.TemporaryDirectory(dir=scratch) as directory:
            write_runs(root := Path(directory), 10, points)
            show(f"compare, 10 runs of {points}", [["compare", root, *options]] * 5)
    for runs in (250, 1000):
        with tempfile.TemporaryDirectory(dir=scratch) as directory:
            write_runs(root := Path(directory, "in"), runs, 25, own_tags=5)
            commands = [["merge", root, "-o", Path(directory, str(n))] for n in range(5)]
            show(f"merge, {runs} runs with 5 tags of their own", commands)
    met = theirs >= TARGET * ours
    print(f"\ncompare: {theirs / ours:.0f}x, target {TARGET}x: {'met' if met else 'MISSED'}")
    return met


if __name__ == "__main__":
    sys.exit(not report(Path(sys.argv[1])))
