"""A listener that wraps `FileWriter`, as trackers do. tests/frameworks has the real ones."""

import copy
import os
import threading
import time

import numpy as np
import pytest
import tensorboardX.writer
import torch
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import writer as torchs

import ringscribe
from decoding import curves, event_files, events, runs
from scripts import run_script


def listen(monkeypatch, library=torchs):
    """The directory and the event of each call, as the library would have written it."""
    heard, original = [], library.FileWriter.add_event

    def add_event(self, event, *more, **named):
        original(self, event, *more, **named)
        heard.append((self.get_logdir(), Event.FromString(event.SerializeToString())))

    monkeypatch.setattr(library.FileWriter, "add_event", add_event)
    return heard


def scalars(heard):
    return [(v.tag, event.step, v.simple_value) for _, event in heard for v in event.summary.value]


def record_everything(writer):
    random = np.random.default_rng(0)
    image, numbers = random.random((3, 4, 5)), random.random(6)
    raw = Summary(value=[Summary.Value(tag="raw", simple_value=2)])
    writer.add_scalar("plain", 1.5, 1)
    writer.add_scalar("timed", torch.tensor(2.5), 2, 12.5)
    writer.add_scalar("stepless", 3)
    writer.add_scalar("new", 4.5, 3, new_style=True)
    writer.add_scalar("double", 0.1, 3, new_style=True, double_precision=True)
    writer.add_scalars("keys/of", {"a": 1, "b/c": 2}, 4, 13.5)
    writer.add_hparams({"lr": 0.5}, {"accuracy": 0.75}, run_name="trial", global_step=5)
    writer.add_tensor("tensor", torch.arange(6.0).reshape(2, 3).T, 6)
    writer.add_tensor("complex", torch.tensor([1j]), 6)
    writer.add_histogram("histogram", numbers[::2], 7, walltime=14.5)
    writer.add_histogram("counted", [1, 2, 3], 7, bins=2)
    writer.add_histogram_raw("raw_histogram", 0, 1, 2, 1, 1, [0.5, 1], [1, 1], 7)
    writer.add_image("image", image, 8)
    writer.add_images("large", random.random((2, 3, 200, 200)), 8)
    writer.add_image_with_boxes("boxes", image, np.array([[0, 0, 2, 2]]), 8)
    writer.add_video("video", random.random((1, 2, 3, 4, 4)), 8)
    writer.add_audio("audio", numbers, 9)
    writer.add_text("text", "words", 10)
    writer.add_pr_curve("pr", numbers > 0.5, numbers, 11)
    writer.add_pr_curve_raw("raw_pr", *[numbers] * 6, 11, 6)
    writer.add_mesh("mesh", random.random((1, 3, 3)), global_step=12)
    writer.add_graph(torch.nn.Linear(2, 2), torch.ones(2))
    writer.add_custom_scalars_multilinechart(["plain"])
    writer.add_embedding(np.eye(2))
    writer.file_writer.add_summary(raw, 13, 15.5)
    writer.file_writer.add_event(Event(step=14, summary=raw))
    with writer.use_metadata(global_step=15, walltime=16.5):
        writer.add_scalar("defaults", 5)
    writer.worker(prefix="actor").add_scalar("plain", 6, 16)
    writer.worker(prefix="actor").add_scalars("keys/of", {"a": 7}, 16)


def contents(run, event):
    """Without the metadata, which a file leaves out or adds to where TensorBoard needs that."""
    if event.graph_def:
        yield run, "graph", 0, len(event.graph_def), event.wall_time
    for value in event.summary.value:
        plugin = value.metadata.plugin_data
        content = plugin.content if plugin.plugin_name == "hparams" else b""
        value.ClearField("metadata")
        shown = b"" if "custom_scalars" in value.tag else value.SerializeToString() + content
        yield run, value.tag, event.step, shown, event.wall_time


@pytest.mark.parametrize("library", [torchs, tensorboardX.writer])
@pytest.mark.parametrize("wrapped_first", [False, True])
def test_it_hears_what_the_files_get(tmp_path, monkeypatch, library, wrapped_first):
    heard, began = listen(monkeypatch, library) if wrapped_first else None, time.time()
    with ringscribe.SummaryWriter(tmp_path) as writer:
        heard = heard if wrapped_first else listen(monkeypatch, library)
        record_everything(writer)
    told = [one for at, event in heard for one in contents(os.path.relpath(at, tmp_path), event)]
    stored = [
        one
        for run in runs(tmp_path)
        for event in events(tmp_path / run)
        for one in contents(run, event)
    ]
    told, stored = sorted(told), sorted(stored)
    assert len(told) > 30
    assert [one[:-1] for one in told] == [one[:-1] for one in stored]
    for (*_, ours), (*_, theirs) in zip(stored, told, strict=True):
        assert theirs == ours if ours < 100 else began <= theirs <= time.time()
    for run in runs(tmp_path):
        (file,) = event_files(tmp_path / run)
        assert b"ringscribe" in file.read_bytes()[:100]


def test_it_hears_from_the_next_call_until_it_is_removed(tmp_path, monkeypatch):
    with ringscribe.SummaryWriter(tmp_path) as writer:
        for step in range(9):
            with monkeypatch.context() as patch:
                heard = listen(patch) if step % 3 == 2 else []
                writer.add_scalar("x", 1.0, step)
                assert ringscribe._native.is_unwrapped() == (not heard), "the fast path is lost"
            assert scalars(heard) == [("x", step, 1)] * (step % 3 == 2)
    assert curves(tmp_path) == {"x": [(step, 1) for step in range(9)]}


def test_one_that_wraps_both_libraries_hears_once(tmp_path, monkeypatch):
    both = listen(monkeypatch), listen(monkeypatch, tensorboardX.writer)
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.add_scalar("x", 1.0, 0)
    assert scalars(both[0] + both[1]) == [("x", 0, 1)]


def test_a_subclass_in_its_place_sees_a_writers_whole_life(tmp_path, monkeypatch):
    seen = []

    class Tracking(torchs.FileWriter):
        def __init__(self, log_dir):
            super().__init__(log_dir)
            self.name = os.path.relpath(log_dir, tmp_path)
            seen.append((self.name, "open"))

        def add_event(self, event, step=None, walltime=None):
            seen.append((self.name, event.WhichOneof("what"), step or event.step))

        def close(self):
            seen.append((self.name, "close"))

    with ringscribe.SummaryWriter(tmp_path / "before") as writer:
        writer.add_scalar("x", 1.0, 0)
        writer.add_scalar("x", 1.0, 1)
    monkeypatch.setattr(torchs, "FileWriter", Tracking)
    with ringscribe.SummaryWriter(tmp_path, purge_step=3) as writer:
        writer.add_scalar("x", 1.0, 3)
        writer.add_scalars("m", {"k": 1}, 4)
        copy.deepcopy(writer)
    assert seen == [
        (".", "open"),
        (".", "session_log", 3),
        (".", "summary", 3),
        ("m_k", "open"),
        ("m_k", "summary", 4),
        (".", "close"),
        ("m_k", "close"),
    ]


def test_it_hears_only_what_is_recorded_and_asks_nothing_twice(tmp_path, monkeypatch):
    heard, steps = listen(monkeypatch), iter(range(6))
    raw = Summary(value=[Summary.Value(tag="raw", simple_value=2)])
    with ringscribe.SummaryWriter(tmp_path, record_if=ringscribe.every_n_steps(2)) as writer:
        for _ in range(3):
            writer.add_scalar("x", 1.0, lambda: next(steps))
        for _ in range(3):
            writer.file_writer.add_summary(raw, lambda: next(steps))
        with pytest.raises(ValueError, match="one number"):
            writer.add_scalar("x", [1, 2], 0)
    with ringscribe.SummaryWriter(tmp_path / "off", write_to_disk=False) as writer:
        record_everything(writer)
    assert scalars(heard) == [("x", 0, 1), ("x", 2, 1), ("raw", 4, 2)]


def test_it_hears_a_reduced_histogram(tmp_path, monkeypatch):
    heard = listen(monkeypatch)
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.histogram_series("h", reduce="sum")
        writer.add_histogram("h", [1, 2], 0)
    assert [event.summary.value[0].histo.sum for _, event in heard] == [3]


def test_threads_are_heard_and_torchs_own_writer_keeps_its_file(tmp_path, monkeypatch):
    heard = listen(monkeypatch)

    def record(number):
        kind = ringscribe.SummaryWriter if number % 2 else torchs.SummaryWriter
        with kind(tmp_path / str(number)) as writer:
            for key in range(10):
                writer.add_scalars("m", {str(key): number}, 0)

    threads = [threading.Thread(target=record, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len({directory for directory, _ in heard}) == len(heard) == 40
    assert all(curves(at) == {"m": [(0, one.summary.value[0].simple_value)]} for at, one in heard)


def test_it_hears_a_library_that_is_imported_later_and_a_forked_child(tmp_path):
    result = run_script(
        tmp_path,
        """
        import os, ringscribe
        writer = ringscribe.SummaryWriter("run")
        for step in range(2):
            writer.add_scalar("x", 1.0, step)
        from tensorboardX.writer import FileWriter
        FileWriter.add_summary = lambda self, summary, step, time: print(
            self.get_logdir().split("-")[0], step, flush=True
        )
        writer.add_scalar("x", 1.0, 2)
        if os.fork() == 0:
            writer.add_scalar("x", 1.0, 3)
        else:
            os.wait()
        """,
    )
    assert result.stdout.splitlines() == ["run 2", "run/fork 3"]
