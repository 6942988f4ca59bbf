"""Measures ringscribe's SummaryWriter beside torch's and tensorboardX's, in one run.

Every file is read back with TensorBoard's messages, so a writer cannot win by losing events. The
exit status is 1 if a target is missed.
"""

import argparse
import gc
import statistics
import struct
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import deferring
import every_call
import numpy as np
import reading
import tensorboardX
import torch
import torch.utils.tensorboard
from tensorboard.compat.proto.event_pb2 import Event

import ringscribe

WRITERS = {
    "ringscribe": ringscribe.SummaryWriter,
    "torch": torch.utils.tensorboard.SummaryWriter,
    "tensorboardX": tensorboardX.SummaryWriter,
}
now = time.perf_counter_ns


class Result(NamedTuple):
    nanoseconds: list[float]
    written: dict[str, int]


def clock_cost() -> float:
    """What timing an empty call adds to it. It is taken off every writer's figures."""
    costs = []
    for _ in range(100_000):
        start = now()
        costs.append(now() - start)
    return statistics.median(costs)


def scalar_calls(writer: Any, ours: bool) -> Result:
    overhead, costs = clock_cost(), []
    for step in range(20_000):
        start = now()
        writer.add_scalar("train/loss", 0.25, step)
        costs.append(now() - start)
    return Result([cost - overhead for cost in costs], {"train/loss": len(costs)})


def scalar_bursts(writer: Any, ours: bool) -> Result:
    """Ten calls, and then a flush that is not timed. So no call finds a queue full."""
    overhead, costs = clock_cost(), []
    for step in range(10_000):
        start = now()
        writer.add_scalar("train/loss", 0.25, step)
        costs.append(now() - start)
        if step % 10 == 9:
            writer.flush()
    return Result([cost - overhead for cost in costs], {"train/loss": len(costs)})


def sustained_scalars(writer: Any, ours: bool) -> Result:
    """The time of one scalar, to the end of the flush. Each writer gets some tenths of a second."""
    count = 2_000_000 if ours else 20_000
    start = now()
    for step in range(count):
        writer.add_scalar("train/loss", 0.25, step)
    writer.flush()
    return Result([(now() - start) / count], {"train/loss": count})


def media_calls(method: str, data: Any) -> Callable[[Any, bool], Result]:
    def measure(writer: Any, ours: bool) -> Result:
        costs = []
        for step in range(30):
            start = now()
            getattr(writer, method)("media", data, step)
            costs.append(now() - start)
            writer.flush()  # As a training step between two calls would, it lets the writer finish.
        return Result([*costs], {"media": len(costs)})

    return measure


def flushes(writer: Any, ours: bool) -> Result:
    tags, costs = [f"metric/{index}" for index in range(10)], []
    for step in range(500):
        for tag in tags:
            writer.add_scalar(tag, 0.25, step)
        start = now()
        writer.flush()
        costs.append(now() - start)
    return Result([*costs], dict.fromkeys(tags, len(costs)))


def count_values(directory: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for file in directory.glob("*tfevents*"):
        data, at = file.read_bytes(), 0
        while at < len(data):
            (length,) = struct.unpack_from("<Q", data, at)
            for value in Event.FromString(data[at + 12 : at + 12 + length]).summary.value:
                counts[value.tag] += 1
            at += 16 + length
    return counts


def run(measure: Callable[[Any, bool], Result], name: str, scratch: Path | None) -> list[float]:
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        writer = WRITERS[name](directory)
        gc.collect()
        result = measure(writer, name == "ringscribe")
        writer.close()
        if (found := count_values(Path(directory))) != result.written:
            sys.exit(f"{name} was given {result.written}, and its files hold {dict(found)}")
    return result.nanoseconds


def vector_episodes(scratch: Path | None) -> tuple[float, float]:
    """The time of a step in which 1% of 4,096 environments end: ours, and NumPy's with a loop."""
    count, steps = 4096, 1000
    random = np.random.default_rng(0)
    rewards, all_dones = (
        random.standard_normal(count, np.float32),
        random.random((steps, count)) < 0.01,
    )
    returns, lengths = np.zeros(count), np.zeros(count, np.int64)
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        writer = ringscribe.SummaryWriter(directory, on_warning=lambda warning: None)
        episodes = ringscribe.training.VectorEpisodes(writer.writer, count, autoreset="same_step")

        def by_hand(rewards: Any, dones: Any, step: int) -> None:
            np.add(returns, rewards, out=returns)
            np.add(lengths, 1, out=lengths)
            ended = np.flatnonzero(dones)
            for total, length in zip(returns[ended].tolist(), lengths[ended].tolist(), strict=True):
                writer.add_scalar("return", total, step)
                writer.add_scalar("length", length, step)
            returns[ended] = lengths[ended] = 0

        costs: tuple[list[int], list[int]] = [], []
        for take_step, own in zip((episodes.step, by_hand), costs, strict=True):
            for step, dones in enumerate(all_dones):
                start = now()
                take_step(rewards, dones, step)
                own.append(now() - start)
            writer.flush()
        writer.close()
        for tag in ("episode/return", "return"):
            if (
                len(ringscribe.read_scalars(directory, tags=tag, raw=True)["value"])
                != all_dones.sum()
            ):
                sys.exit(f"the files lack episodes of {tag}")
    return statistics.median(costs[0]), statistics.median(costs[1])


def duration(nanoseconds: float) -> str:
    for unit, size in (("ms", 1e6), ("us", 1e3)):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.1f} {unit}"
    return f"{nanoseconds:.0f} ns"


def rate(nanoseconds: float) -> str:
    return f"{1e9 / nanoseconds:,.0f}/s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the median round is reported")
    parser.add_argument("--scratch", type=Path, help="where to write, by default in TMPDIR")
    arguments = parser.parse_args()

    random = torch.Generator().manual_seed(0)
    histograms = media_calls("add_histogram", torch.randn(1_000_000, generator=random))
    images = media_calls("add_image", torch.rand(3, 224, 224, generator=random))
    # A title, a percentile of the costs, how to show it, and the least ratio to torch's.
    cases = {
        scalar_calls: [
            ("add_scalar, median", 50, duration, 25),
            ("add_scalar, p99", 99, duration, None),
        ],
        scalar_bursts: [("add_scalar in bursts of 10, median", 50, duration, 25)],
        sustained_scalars: [("add_scalar, sustained", 50, rate, 200)],
        histograms: [("add_histogram, 1M float32", 50, duration, 20)],
        images: [("add_image, 3x224x224 float32", 50, duration, 20)],
        flushes: [("flush after 10 scalars", 50, duration, 1)],
    }

    print(f"torch {torch.__version__}, tensorboardX {tensorboardX.__version__}\n")
    print(f"| Call | {' | '.join(WRITERS)} | Ratio to torch | Target | |")
    print("|---" * (len(WRITERS) + 4) + "|")
    missed = False
    for measure, rows in cases.items():
        rounds = [
            {name: run(measure, name, arguments.scratch) for name in WRITERS}
            for _ in range(arguments.rounds)
        ]
        for title, percentile, show, target in rows:
            costs = {
                name: float(np.median([np.percentile(one[name], percentile) for one in rounds]))
                for name in WRITERS
            }
            ratio = costs["torch"] / costs["ringscribe"]
            verdict = ["", ""] if target is None else [f"{target}x", "met"]
            if target is not None and ratio < target:
                missed, verdict[1] = True, "MISSED"
            cells = [title, *map(show, costs.values()), f"{ratio:.1f}x", *verdict]
            print(f"| {' | '.join(cells)} |", flush=True)
    rounds_of_both = [vector_episodes(arguments.scratch) for _ in range(arguments.rounds)]
    ours, by_hand = np.median(rounds_of_both, 0)
    print(f"\nVectorEpisodes.step: {duration(ours)}. NumPy and add_scalar: {duration(by_hand)}.")
    print(f"{by_hand / ours:.1f}x, target 5x: {'met' if by_hand >= 5 * ours else 'MISSED'}\n")
    missed |= not deferring.report(arguments.scratch)
    missed |= not every_call.report(arguments.scratch, arguments.rounds)
    reading.report(arguments.scratch)
    return int(missed or by_hand < 5 * ours)


if __name__ == "__main__":
    sys.exit(main())
