"""`defer=True` on a stand-in for CUDA, and on a GPU if there is one."""

import contextlib
import ctypes
import signal
import threading
import types

import pytest
import torch

import ringscribe
from decoding import curves, only
from ringscribe._devices import cuda as _cuda
from scripts import run_script


class Current(threading.local):
    device, capture_mode = torch.device("cuda", 0), "global"

    def set_device(self, device):
        self.device = device

    @contextlib.contextmanager
    def on(self, device):
        outer, self.device = self.device, device
        try:
            yield
        finally:
            self.device = outer

    def exchange_capture_mode(self, mode):
        self.capture_mode = ["global", "thread_local", "relaxed"][mode._obj.value]


CURRENT = Current()


class Stream:
    """Does its work in order, when the test lets it and somebody waits for it."""

    def __init__(self):
        self.work, self.done, self.open = [], 0, threading.Event()
        self.capturing, self.pinned_bytes, self.holds = False, 0, set()
        self.waiters = set()
        """The current device and the capture mode of each thread that has waited."""

    def run_to(self, end):
        assert threading.current_thread() is not threading.main_thread(), "the caller waited"
        assert self.open.wait(120)
        self.waiters.add((CURRENT.device, CURRENT.capture_mode))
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

    def record_stream(self, stream):
        stream.holds.add(self.data_ptr())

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
        OnDevice.stream.pinned_bytes += made.nbytes * pin_memory
        return made

    monkeypatch.setattr(torch, "empty", pinnable)
    monkeypatch.setattr(torch, "cuda", types.SimpleNamespace(**vars(torch.cuda)))
    torch.cuda.Event, torch.cuda.current_stream = Event, streams.get
    torch.cuda.device, torch.cuda.set_device = CURRENT.on, CURRENT.set_device
    torch.cuda.is_current_stream_capturing = lambda: (
        CURRENT.device in streams and streams[CURRENT.device].capturing
    )
    driver = types.SimpleNamespace(cuThreadExchangeStreamCaptureMode=CURRENT.exchange_capture_mode)
    monkeypatch.setattr(ctypes, "CDLL", {"libcuda.so.1": driver}.get)
    _cuda._ignore_captures.cache_clear()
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
    assert stream.pinned_bytes == sum(kept) * weights.nbytes


def test_a_call_that_waits_for_room_has_taken_no_pinned_memory(tmp_path, stream):
    runtime, weights = ringscribe.Runtime(payload_bytes=1 << 20), on_device([1.0] * (1 << 18))
    seen = []

    def look(number, frame):
        seen.append(stream.pinned_bytes)
        if frame.f_code.co_name == "histogram" and len(seen) > 3:  # It waits in the runtime.
            stream.open.set()

    with ringscribe.Writer(tmp_path, defer=True, runtime=runtime) as writer:
        writer.histogram("w", weights, 0)
        outer = signal.signal(signal.SIGALRM, lambda *given: stream.open.is_set() or look(*given))
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        try:
            writer.histogram("w", weights, 1)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, outer)
    assert set(seen) == {weights.nbytes}
    assert writer.stats().written == 2


def test_a_tensor_of_another_stream_keeps_its_memory_until_it_is_copied(tmp_path, stream):
    memory = torch.tensor([3.0])
    with ringscribe.Writer(tmp_path, defer=True) as writer:
        writer.scalar("x", memory.as_subclass(OnDevice), 0)
        if memory.data_ptr() not in stream.holds:  # The allocator gives it to the next tensor.
            memory.fill_(-1)
        stream.open.set()
    assert curves(tmp_path) == {"x": [(0, 3)]}


@pytest.mark.parametrize(
    "record",
    [
        lambda writer, value: writer.add_scalar("x", value, 0),
        lambda writer, value: writer.add_scalars("x", {"key": value}, 0),
        lambda writer, value: writer.add_histogram("x", value, 0),
        lambda writer, value: writer.scalar_series("x").record_many(value, step=0),
        lambda writer, value: writer.writer.scalars({"x": value}, 0),
    ],
)
def test_a_call_during_the_capture_of_a_graph_is_refused(tmp_path, stream, record):
    stream.capturing = True
    stream.open.set()
    with ringscribe.SummaryWriter(tmp_path, defer=True) as writer:
        with pytest.raises(ValueError, match="CUDA graph"):
            record(writer, on_device([1.0]))
        assert (stream.work, stream.pinned_bytes, writer.scalar_dict) == ([], 0, {})


def test_the_waiting_thread_is_on_the_tensors_device_and_spoils_no_capture(tmp_path, stream):
    with ringscribe.Writer(tmp_path, defer=True) as writer:
        writer.scalar("x", on_device(1), 0)
        stream.open.set()
    assert stream.waiters == {(OnDevice.device, "relaxed")}
    assert (CURRENT.device.index, CURRENT.capture_mode) == (0, "global")


def test_a_copy_that_cannot_start_raises_and_holds_up_nothing(tmp_path, stream, monkeypatch):
    def no_memory(*shape, **options):
        raise MemoryError

    with ringscribe.Writer(tmp_path, defer=True) as writer:
        with monkeypatch.context() as patch:
            patch.setattr(torch, "empty", no_memory)
            with pytest.raises(MemoryError):
                writer.scalar("x", on_device(1), 0)
        writer.scalar("x", on_device(2), 1)
        stream.open.set()
    assert curves(tmp_path) == {"x": [(1, 2)]}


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
    assert (writer.stats().accepted, stream.pinned_bytes) == (0, 0)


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


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_streams_and_graphs_on_a_gpu(tmp_path):
    run_script(
        tmp_path,
        """
        import pytest, ringscribe, torch
        writer, side = ringscribe.SummaryWriter("run", defer=True), torch.cuda.Stream()
        for step in range(20):
            with torch.cuda.stream(side):
                value = torch.full((), float(step), device="cuda")
            torch.cuda.current_stream().wait_stream(side)
            torch.cuda._sleep(10_000_000)
            writer.add_scalar("x", value, step)
            del value
            with torch.cuda.stream(side):
                other = torch.full((), -1.0, device="cuda")
        with torch.cuda.graph(torch.cuda.CUDAGraph()), pytest.raises(ValueError, match="graph"):
            writer.add_scalar("x", other + 1, 20)
        """,
    )
    assert curves(tmp_path / "run") == {"x": [(step, step) for step in range(20)]}
