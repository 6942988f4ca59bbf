"""Times every recording call of Python, on the caller and behind it, and judges the wide ones."""

import itertools
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

import ringscribe
from ringscribe import summary, training

Call = Callable[[int], object]
Prepare = Callable[[ringscribe.SummaryWriter], Call]
BURSTS = 15


class Cost(NamedTuple):
    caller: float
    behind: float
    size: float


def cost_of(prepare: Prepare, calls: int, scratch: Path | None) -> Cost:
    """In nanoseconds and bytes. After each burst comes a flush, whose work counts as behind."""

    def behind() -> int:
        return time.process_time_ns() - time.thread_time_ns()

    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        writer = ringscribe.SummaryWriter(directory)
        call = prepare(writer)
        call(0)
        writer.flush()
        means, before = [], behind()
        for first in range(1, BURSTS * calls, calls):
            start = time.perf_counter_ns()
            for step in range(first, first + calls):
                call(step)
            means.append((time.perf_counter_ns() - start) / calls)
            writer.flush()
        after, stats = behind(), writer.writer.stats()
        if stats.accepted != stats.written or stats.dropped:
            sys.exit(f"calls were lost: {stats}")
        del call  # What it holds would keep the run open.
        summary.create_noop_writer().set_as_default()
        writer.close()
        size = sum(file.stat().st_size for file in Path(directory).rglob("*") if file.is_file())
    return Cost(statistics.median(means), (after - before) / BURSTS / calls, size / BURSTS / calls)


def method(name: str, *given: Any, **keywords: Any) -> Prepare:
    """A method of `SummaryWriter` if its name begins with `add_`, or else of `Writer`."""

    def prepare(writer: ringscribe.SummaryWriter) -> Call:
        bound = getattr(writer if name.startswith("add_") else writer.writer, name)
        if len(given) == 2 and not keywords:  # Unpacking would cost as much as the quickest calls.
            tag, data = given
            return lambda step: bound(tag, data, step)
        return lambda step: bound(*given, step, **keywords)

    return prepare


def of_handle(make: Callable[[Any], Any], values: Any) -> Prepare:
    def prepare(writer: ringscribe.SummaryWriter) -> Call:
        record = make(writer).record
        return lambda step: record(values, step)

    return prepare


def tags(count: int) -> list[str]:
    return [f"train/metric_{index}" for index in range(count)]


def in_scope(open_scope: Callable[[Any], Any]) -> Prepare:
    def prepare(writer: ringscribe.SummaryWriter) -> Call:
        def call(step: int) -> None:
            with open_scope(writer):
                writer.add_scalar("x", 0.25, step)

        return call

    return prepare


def scalar_calls() -> Iterator[tuple[str, int, Prepare]]:
    one = torch.tensor(0.25)

    def with_item(writer: ringscribe.SummaryWriter) -> Call:
        add = writer.add_scalar
        return lambda step: add("x", one.item(), step)

    def weighted(writer: ringscribe.SummaryWriter) -> Call:
        series = writer.scalar_series("x", reduce="mean")
        return lambda step: series.record(0.25, step, weight=32)

    def as_default(writer: ringscribe.SummaryWriter) -> Call:
        writer.writer.set_as_default()
        return lambda step: summary.scalar("x", 0.25, step)

    def gated(writer: ringscribe.SummaryWriter) -> Any:
        return writer.scalar_series("x", record_if=ringscribe.stride_gate(10**6))

    def kept_off(count: int) -> Prepare:
        def prepare(writer: ringscribe.SummaryWriter) -> Call:
            worker, values = writer.writer.worker(record_if=False), dict.fromkeys(tags(count), 1.0)
            return lambda step: worker.scalars(values, step)

        return prepare

    def episodes(writer: ringscribe.SummaryWriter) -> Call:
        vector = training.VectorEpisodes(writer.writer, 8, autoreset="same_step")
        rewards, dones = np.ones(8, np.float32), np.eye(8, dtype=bool)
        return lambda step: vector.step(rewards, dones[step % 8], 8 * step)

    yield "an empty function", 2000, lambda writer: lambda step: None
    yield "add_scalar", 2000, method("add_scalar", "x", 0.25)
    yield "add_scalar, a tensor", 2000, method("add_scalar", "x", one)
    yield "add_scalar, its item()", 2000, with_item
    yield "scalar", 2000, method("scalar", "x", 0.25)
    yield "series", 2000, of_handle(lambda writer: writer.scalar_series("x"), 0.25)
    yield "series, stride gate", 2000, of_handle(gated, 0.25)
    yield "weighted", 2000, weighted
    yield "summary.scalar", 500, as_default
    yield "with its own name scope", 500, in_scope(lambda writer: ringscribe.name_scope("train"))
    yield "with its own record_if", 500, in_scope(lambda writer: ringscribe.record_if(True))
    yield "episode of 8 environments", 500, episodes
    for count, calls in ((3, 500), (300, 20)):
        named = dict.fromkeys(tags(count), 0.25)
        yield f"scalars {count}", calls, method("scalars", named)
        yield f"scalars {count}, off", 500, kept_off(count)
        yield f"add_scalars {count}", calls // 10, method("add_scalars", "x", named)


def array_calls(size: int, calls: int) -> Iterator[tuple[str, int, Prepare]]:
    values = np.random.default_rng(0).random(size, np.float32)

    def row(writer: ringscribe.SummaryWriter) -> ringscribe.Row:
        return writer.row(tags(size))

    def many(writer: ringscribe.SummaryWriter) -> Call:
        series = writer.scalar_series("x")
        return lambda step: series.record_many(values, step)

    def distribution(writer: ringscribe.SummaryWriter) -> Call:
        add = writer.distribution("x").add
        return lambda step: add(values)

    def copy(writer: ringscribe.SummaryWriter) -> Call:
        places = itertools.cycle(np.empty((min(2**18 // size, 100), size), np.float32))
        return lambda step: np.copyto(next(places), values)

    yield f"np.copyto {size}", calls, copy
    yield f"row {size}", calls, of_handle(row, values)
    yield f"row {size}, a list", calls, of_handle(row, values.tolist())
    yield f"row {size}, a tensor", calls, of_handle(row, torch.from_numpy(values))
    yield f"record_many {size}", calls, many
    yield f"distribution {size}", calls, distribution
    yield f"histogram {size}", calls, method("histogram", "x", values)
    yield f"add_histogram {size}", calls, method("add_histogram", "x", values)
    yield (
        f"add_histogram {size}, a tensor",
        calls,
        method("add_histogram", "x", torch.tensor(values)),
    )
    yield f"text {size}", calls, method("text", "x", "x" * size)
    yield f"add_text {size}", calls, method("add_text", "x", "x" * size)
    yield f"write {size}", calls, method("write", "x", values)
    yield f"add_audio {size}", calls, method("add_audio", "x", values)
    yield f"add_pr_curve {size}", calls, method("add_pr_curve", "x", values > 0.5, values)
    yield f"mesh {size}", calls, method("mesh", "x", values[: size // 3 * 3].reshape(-1, 3))


def picture_calls(side: int, calls: int) -> Iterator[tuple[str, int, Prepare]]:
    frames = np.random.default_rng(0).random((4, 3, side, side), np.float32)
    yield f"add_image {side}x{side}", calls, method("add_image", "x", frames[0])
    yield f"add_images 4x{side}x{side}", calls, method("add_images", "x", frames)
    yield f"add_video 4x{side}x{side}", calls, method("add_video", "x", frames[None])
    yield f"embedding {side}x{side}", 1, method("embedding", "x", frames[0, 0])


def layer_calls() -> Iterator[tuple[str, int, Prepare]]:
    """A transformer's 672 parameters give 2,017 tags."""
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(64, 4, 256, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 56)
    model(torch.randn(1, 4, 64)).square().sum().backward()
    weights = list(model.parameters())

    @torch.no_grad()
    def bare(step: int) -> object:
        gradients = [one.grad for one in weights if one.grad is not None]
        norms = torch._foreach_norm(weights + gradients)
        return torch.stack([*norms, *torch._foreach_norm(gradients, math.inf)]).cpu()

    yield "the bare reductions", 5, lambda writer: bare
    yield "LayerStats", 5, lambda writer: training.LayerStats(writer.writer, model).record


def report(scratch: Path | None, rounds: int) -> bool:
    """Returns whether all targets are met."""
    torch.set_num_threads(1)
    cases = [*scalar_calls(), *array_calls(30, 200), *array_calls(10_000, 10)]
    cases += [*picture_calls(8, 10), *picture_calls(224, 1), *layer_calls()]
    found = [{name: cost_of(one, n, scratch) for name, n, one in cases} for _ in range(rounds)]
    costs = {name: Cost(*np.median([one[name] for one in found], 0)) for name, _, _ in cases}
    print("| Call | Caller, ns | Behind, ns | Bytes |\n|---|---|---|---|")
    for name, cost in costs.items():
        print(f"| {name} | {' | '.join(f'{figure:,.0f}' for figure in cost)} |")
    caller = {name: cost.caller for name, cost in costs.items()}
    targets = (
        ("a tensor / its item()", "add_scalar, a tensor", caller["add_scalar, its item()"], 1.3),
        ("a row / two copies and 2 us", "row 10000", 2 * caller["np.copyto 10000"] + 2000, 1),
        ("scalars kept off, 300 / 3", "scalars 300, off", caller["scalars 3, off"], 1.2),
        ("LayerStats / the bare reductions", "LayerStats", caller["the bare reductions"], 1.1),
    )
    met = True
    for title, name, over, most in targets:
        ratio = caller[name] / over
        met &= ratio <= most
        print(f"\n{title}: {ratio:.2f}, at most {most}: {'met' if ratio <= most else 'MISSED'}")
    return met
