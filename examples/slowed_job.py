"""A job of two ranks that is slowed on purpose, and the chart that explains why.

Halfway through, rank 1 starts more busy processes than the machine has cores.

Usage: python examples/slowed_job.py [DIRECTORY [SECONDS]]
"""

import multiprocessing
import os
import sys
import time
from pathlib import Path

from matplotlib import pyplot

import ringscribe


def compute(seconds: float) -> None:
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def train(directory: str, rank: int, seconds: float) -> None:
    os.environ.update(RANK=str(rank), WORLD_SIZE="2")
    count = 2 * len(os.sched_getaffinity(0)) * rank
    hogs = [multiprocessing.Process(target=compute, args=[seconds]) for _ in range(count)]
    waiting, began, step = list(hogs), time.monotonic(), 0
    with ringscribe.SummaryWriter(directory, monitor_system=True, provenance=True) as writer:
        while (elapsed := time.monotonic() - began) < seconds:
            while waiting and elapsed > seconds / 2:
                waiting.pop().start()
            compute(0.01)
            time.sleep(0.002)
            writer.add_scalar("loss", 1 / (step := step + 1), step)
    for hog in hogs:
        hog.terminate()


def main(directory: str = "runs/slowed", seconds: str = "20") -> None:
    arguments = [(directory, rank, float(seconds)) for rank in range(2)]
    ranks = [multiprocessing.Process(target=train, args=one) for one in arguments]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()
    figure, charts = pyplot.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
    names = "seconds_per_step", "cpu_percent/max", "cpu_percent/argmax"
    for name, chart in zip(names, charts, strict=True):
        ringscribe.plot(directory, f"system/{name}", runs=".", ax=chart).get_legend().remove()
        chart.set(title=f"system/{name}", xlabel="seconds", ylabel="")
    figure.savefig(Path(directory) / "slowed.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
