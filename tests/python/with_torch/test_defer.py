"""`defer=True` on a stand-in for CUDA, and on a GPU if there is one."""

import threading
import types

import pytest
import torch

import ringscribe
from decoding import curves, only
from scripts import run_script


class Stream:
    """Does its work in order, when the test lets it and somebody waits for it."""

    def __init__(self):
        self.work, self.done, self.open = [], 0, threading.Event()

    def run_to(self, end):
        assert threading.current_thread() is not threading.main_thread(), "the caller waited"
        assert self.open.wait(120)
        while self.done < end:
            self.done += 1
            self.work[self.done - 1]()


class Event:
    def __init__(self, blocking):
        assert blocking

    def record(self, stream):
        self.stream, self.end = stream, len(stream.work)

    def synchronize(self):
        self.stream.run_to(self.end)


class OnDevice(torch.Tensor):
    """Its operations only join the stream of its device, which is not the current device."""

    is_cuda, is_cpu, device = True, False, torch.device("cuda", 1)
    stream = None

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        name = getattr(function, "__name__", "")
        assert name not in ("item", "cpu", "numpy", "tolist", "__float__"), "the caller waited"
        if name not in ("copy_", "add_"):
            return super().__torch_function__(function, types, arguments, keywords)
        if name == "copy_":
            assert keywords == {"non_blocking": True}
            assert arguments[0].pinned
        plain = [a.as_subclass(torch.Tensor) if isinstance(a, cls) else a for a in arguments]
        cls.stream.work.append(lambda: function(*plain))
        return arguments[0]


@pytest.fixture
def stream(monkeypatch):
    streams, empty = {OnDevice.device: Stream()}, torch.empty

    def pinnable(*shape, pin_memory=False, **options):
        made = empty(*shape, **options).fill_(99)
        made.pinned = pin_memory
        return made

    monkeypatch.setattr(torch, "empty", pinnable)
    monkeypatch.setattr(torch, "cuda", types.SimpleNamespace(**vars(torch.cuda)))
    torch.cuda.Event, torch.cuda.current_stream = Event, streams.get
    OnDevice.stream = streams[OnDevice.device]
    yield OnDevice.stream
    OnDevice.stream.open.set()


def on_device(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype).as_subclass(OnDevice)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64])
def test_the_value_is_that_at_the_call(tmp_path, stream, dtype):
    total, weights = on_device(0, dtype), on_device([1, 2], dtype)
    with ringscribe.SummaryWriter(tmp_path, defer=True) as writer:
        for step in range(4):
            writer.add_scalar("total", total.add_(2), step)
        writer.add_histogram("weights", weights, 0)
        weights.add_(10)
        stream.open.set()
    assert curves(tmp_path) == {"total": [(0, 2), (1, 4), (2, 6), (3, 8)]}
    assert only(tmp_path, "weights").histo.sum == 3


def test_what_is_pending_is_bounded_and_dropped_by_the_policy(tmp_path, stream):
    runtime = ringscribe.Runtime(payload_bytes=1 << 20)
    with ringscribe.Writer(tmp_path, defer=True, overflow="drop", runtime=runtime) as writer:
        weights = on_device([1.0] * (1 << 16))
        kept = [writer.histogram("w", weights, step) for step in range(20)]
        kept += [writer.histogram("w", torch.ones(1 << 16), step) for step in range(20, 24)]
        with ringscribe.Writer(tmp_path / "other", overflow="drop", runtime=runtime) as other:
            assert other.histogram("w", torch.ones(1 << 16), 0)
        stream.open.set()
    stats = writer.stats()
    assert 1 <= sum(kept) <= 4
    assert kept == sorted(kept, reverse=True)
    assert (stats.dropped, stats.written) == (24 - sum(kept), sum(kept))


def test_a_blocking_writer_waits_for_room_and_loses_nothing(tmp_path, stream):
    runtime = ringscribe.Runtime(payload_bytes=1 << 20)
    stream.open.set()
    with ringscribe.Writer(tmp_path, defer=True, runtime=runtime) as writer:
        weights = on_device([0.0] * (1 << 16))
        for step in range(20):
            writer.scalar_series("w").record_many(weights.add_(1), step=step)
    assert curves(tmp_path)["w"] == [(step, step + 1) for step in range(20)]


def test_workers_are_reduced_with_their_late_values(tmp_path, stream):
    with ringscribe.Writer(tmp_path, defer=True, merge_wait=3600) as writer:
        workers = [writer.worker(name).scalar_series("x", reduce="sum") for name in "ab"]
        for step in range(3):
            workers[0].record(on_device(step), step)
            workers[1].record(10, step)
        stream.open.set()
    assert curves(tmp_path) == {"x": [(0, 10), (1, 11), (2, 12)]}


def test_a_mistake_is_refused_at_the_call(tmp_path, stream):
    with ringscribe.Writer(tmp_path, defer=True) as writer:
        with pytest.raises(ValueError, match="one number"):
            writer.scalar("x", on_device([1, 2]), 0)
        with pytest.raises(ValueError, match="steps"):
            writer.scalar_series("y").record_many(on_device([1, 2]), [1, 2, 3])
        stream.open.set()
    assert writer.stats().accepted == 0


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu(tmp_path):
    run_script(
        tmp_path,
        """
        import ringscribe, torch
        writer, total = ringscribe.SummaryWriter("run", defer=True), torch.zeros((), device="cuda")
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda.synchronize()
            for step in range(50):
                torch.cuda._sleep(10_000_000)
                writer.add_scalar("total", total.add_(1), step)
        """,
    )
    assert curves(tmp_path / "run") == {"total": [(step, step + 1) for step in range(50)]}
