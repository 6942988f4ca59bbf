"""Measures `read_scalars` on one file and on a tree. `compare.py` runs it, and so can you."""

import sys
import tempfile
import time
from pathlib import Path

import ringscribe

TAGS = [f"train/metric_{index}" for index in range(20)]
# A title, the number of runs, and the scalars in each.
CASES = [
    ("One file of 1 M", 1, 1_000_000),
    ("One file of 10 M", 1, 10_000_000),
    ("8 runs of 1.25 M", 8, 1_250_000),
]


def write_run(directory: Path, count: int) -> None:
    with ringscribe.Writer(directory, rotate_bytes=0) as writer:
        for index in range(count):
            writer.scalar(TAGS[index % len(TAGS)], 1 / (index + 1), index // len(TAGS))


def time_reading(directory: str, rows: int) -> tuple[float, float]:
    """The seconds that it takes, and those of all cores together."""
    start, processor_start = time.perf_counter(), time.process_time()
    columns = ringscribe.read_scalars(directory)
    taken = time.perf_counter() - start, time.process_time() - processor_start
    if (found := {len(column) for column in columns.values()}) != {rows}:
        sys.exit(f"{rows} scalars were written, and the columns have {found}")
    return taken


def report(scratch: Path | None = None) -> None:
    print("| read_scalars, median of 5 | Million rows a second | Cores used |\n|---|---|---|")
    for title, runs, count in CASES:
        with tempfile.TemporaryDirectory(dir=scratch) as directory:
            for run in range(runs):
                write_run(Path(directory, str(run)), count)
            seconds, processor = sorted(time_reading(directory, runs * count) for _ in range(5))[2]
        print(f"| {title} | {runs * count / seconds / 1e6:.1f} | {processor / seconds:.2f} |")


if __name__ == "__main__":
    report()
