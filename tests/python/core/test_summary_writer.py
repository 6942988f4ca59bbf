"""The drop-in writer's own behaviour. with_torch/ compares its events with torch's."""

import copy
import gc
import json
import os
import re
import shutil
import socket
import threading

import numpy as np
import pytest
from tensorboard.compat.proto.event_pb2 import Event, LogMessage, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from decoding import buckets, curves, event_files, events, frames, only, pixels, runs, values
from ringscribe import SummaryWriter, summary
from ringscribe._drop_in import histograms, summary_writer
from ringscribe._runs import registry
from scripts import run_script


def test_the_default_directory_is_named_as_torchs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with SummaryWriter(comment="_lr", filename_suffix=".x") as writer:
        host = re.escape(socket.gethostname())
        assert re.fullmatch(rf"runs/[A-Z]\w\w\d\d_\d\d-\d\d-\d\d_{host}_lr", writer.log_dir)
    (file,) = event_files(writer.log_dir)
    assert file.name.endswith(".x")


def test_it_reopens_when_the_writer_underneath_was_closed(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        for step in range(3):
            writer.add_scalar("x", step, step)
            writer.writer.close()
    assert curves(tmp_path) == {"x": [(0, 0), (1, 1), (2, 2)]}


def test_it_shares_a_run_with_a_writer_of_tf_summarys_interface(tmp_path):
    with SummaryWriter(tmp_path), summary.create_file_writer(tmp_path).as_default():
        summary.scalar("x", 1, 0)
    assert curves(tmp_path) == {"x": [(0, 1)]}


def test_an_interrupt_while_the_file_is_sealed_reaches_the_caller(tmp_path, monkeypatch):
    def interrupted(entry):
        raise KeyboardInterrupt

    writer = SummaryWriter(tmp_path)
    monkeypatch.setattr(registry, "_close", interrupted)
    with pytest.raises(KeyboardInterrupt):
        writer.close()


@pytest.mark.parametrize("bins", ["tensorflow", 10])
def test_a_histogram_too_large_to_copy_is_counted_in_pieces(tmp_path, monkeypatch, bins):
    numbers = np.append(np.random.default_rng(0).normal(size=999), np.nan).reshape(10, 100)
    with SummaryWriter(tmp_path) as writer:
        writer.add_histogram("whole", numbers, bins=bins)
        monkeypatch.setattr(summary_writer, "MOST_BYTES", 100)
        monkeypatch.setattr(histograms, "_CHUNK", 64)
        writer.add_histogram("pieces", numbers, bins=bins)
    found = [only(tmp_path, tag).histo for tag in ("whole", "pieces")]
    whole, pieces = ([h.min, h.max, h.num, h.sum, *filter(None, h.bucket)] for h in found)
    assert pieces == pytest.approx(whole)


def test_pieces_count_values_beyond_the_edges_in_buckets_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(summary_writer, "MOST_BYTES", 0)
    monkeypatch.setattr(histograms, "_CHUNK", 2)
    with SummaryWriter(tmp_path) as writer:
        writer.add_histogram("x", np.repeat([-9, 0, 1, 2, 9], 2)[::2], bins=[0, 1, 2])
    assert buckets(only(tmp_path, "x").histo) == {0: 1, 1: 1, 2: 2, 9: 1}


def test_both_writers_keep_as_text_the_hparams_that_json_cannot_hold(tmp_path):
    given = {"nan": -np.nan, "inf": -np.inf, "big": 2**53 + 1, "huge": 2**70, "list": [1, 2]}
    with SummaryWriter(tmp_path) as writer:
        writer.add_hparams(given, {}, run_name="trial")
        writer.writer.hparams(given)
    for run in (tmp_path, tmp_path / "trial"):
        content = only(run, "_hparams_/session_start_info").metadata.plugin_data.content
        found = HParamsPluginData.FromString(content).session_start_info.hparams
        assert {name: found[name].string_value for name in found} == {
            name: str(value) for name, value in given.items()
        }


def test_writing_after_close_reopens_in_the_same_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    writer = SummaryWriter("run")
    held = writer.file_writer
    writer.add_scalar("x", 1, 1)
    writer.close()
    writer.close()
    writer.flush()
    assert (writer.file_writer, writer.all_writers) == (None, None)
    monkeypatch.chdir("run")
    writer.add_scalar("x", 2, 2)
    held.add_summary(Summary(value=[Summary.Value(tag="x", simple_value=3)]), 3)
    assert list(writer.all_writers) == ["run"]
    held.close()
    writer.close()
    assert runs(tmp_path) == ["run"]
    assert curves(tmp_path / "run") == {"x": [(1, 1), (2, 2), (3, 3)]}
    assert len(event_files(tmp_path / "run")) == 2


def test_a_forgotten_writer_is_closed_with_its_last_reference(tmp_path):
    gc.disable()
    try:
        SummaryWriter(tmp_path).add_scalar("x", 1, 1)
        assert curves(tmp_path) == {"x": [(1, 1)]}
    finally:
        gc.enable()


def test_two_writers_of_a_directory_make_one_run(tmp_path):
    first, second = SummaryWriter(tmp_path), SummaryWriter(f"{tmp_path}/.", flush_secs=0.5)
    first.add_scalar("a", 1, 1)
    first.close()
    second.add_scalar("b", 2, 2)
    second.add_hparams({"lr": 0.1}, {"c": 3}, run_name=".")
    second.close()
    assert runs(tmp_path) == ["."]
    assert curves(tmp_path) == {"a": [(1, 1)], "b": [(2, 2)], "c": [(0, 3)]}


def test_a_directory_that_was_deleted_under_a_writer_starts_afresh(tmp_path):
    with SummaryWriter(tmp_path / "run"):
        shutil.rmtree(tmp_path / "run")
        with SummaryWriter(tmp_path / "run") as second:
            second.add_scalar("x", 1, 1)
    assert curves(tmp_path / "run") == {"x": [(1, 1)]}


def test_closing_while_other_threads_record_loses_nothing(tmp_path):
    writer = SummaryWriter(tmp_path)

    def record(tag):
        for step in range(20_000):
            writer.add_scalar(tag, step, step)
            if step % 500 == 0:
                writer.add_histogram(tag + "/h", np.ones(100_000), step)

    threads = [threading.Thread(target=record, args=(tag,)) for tag in "ab"]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        writer.close()
    writer.close()
    expected = [(step, step) for step in range(20_000)]
    assert runs(tmp_path) == ["."]
    assert curves(tmp_path) == {"a": expected, "b": expected}
    assert len(values(tmp_path)["a/h"]) == 40


def test_a_tag_reused_for_another_kind_is_retagged_with_one_warning(tmp_path):
    raw = Summary(value=[Summary.Value(tag="w", simple_value=5)])
    with SummaryWriter(tmp_path) as writer, pytest.warns(RuntimeWarning) as caught:  # noqa: PT031
        writer.add_histogram("w", [1, 2], 0)
        writer.add_scalar("w", 1.0, 0)
        writer.add_scalar("w", 2.0, 1)
        writer.file_writer.add_summary(raw, 2)
        writer.add_image("w", np.zeros((3, 2, 2)), 0)
    assert [str(one.message).split()[-1][1:-1] for one in caught] == ["w/scalar", "w/image"]
    assert curves(tmp_path) == {"w/scalar": [(0, 1), (1, 2), (2, 5)]}
    assert only(tmp_path, "w").histo.num == 2
    assert only(tmp_path, "w/image").image.width == 2


def test_a_mesh_with_another_batch_size_is_retagged(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_mesh("m", np.zeros((2, 4, 3)))
        with pytest.warns(RuntimeWarning, match="batch size"):
            writer.add_mesh("m", np.zeros((1, 4, 3)), global_step=1)
    assert set(values(tmp_path)) == {"m_VERTEX", "m/batch-1_VERTEX"}


def test_two_thousand_sub_runs_need_no_descriptors_and_no_threads(tmp_path):
    result = run_script(
        tmp_path,
        """
        import os, resource, ringscribe
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        with ringscribe.SummaryWriter("run") as writer:
            writer.add_scalar("first", 0, 0)
            print(len(os.listdir("/proc/self/task")))
            for step in range(2):
                writer.add_scalars("a/b", {str(key): key + step for key in range(2000)}, step)
                writer.flush()
            print(len(os.listdir("/proc/self/task")), len(writer.all_writers))
        """,
    )
    before, after, writers = result.stdout.split()
    assert (writers, result.stderr) == ("2001", "")
    assert int(after) <= int(before) + 4  # Those that start on demand.
    for key in range(2000):
        assert curves(tmp_path / f"run/a_b_{key}") == {"a/b": [(0, key), (1, key + 1)]}


def test_tensorboardx_arguments_are_accepted(tmp_path):
    with SummaryWriter(logdir=tmp_path / "x") as writer:
        writer.add_scalar("a", 1, 1, display_name="A", summary_description="About")
        writer.add_scalar("b", 2, 1, None, "B", "More")
        writer.add_hparams({"lr": 1}, {"m": 1}, name="trial")
    assert writer.logdir == writer.log_dir == tmp_path / "x"
    for tag, words in {"a": ("A", "About"), "b": ("B", "More")}.items():
        metadata = only(tmp_path / "x", tag).metadata
        assert (metadata.display_name, metadata.summary_description) == words
    assert curves(tmp_path / "x") == {"a": [(1, 1)], "b": [(1, 2)]}

    with SummaryWriter(tmp_path / "none", write_to_disk=False) as silent:
        silent.add_scalar("a", 1)
        silent.add_scalars("b", {"c": 1})
        silent.add_hparams({"lr": 1}, {"m": 1})
        silent.add_embedding(np.eye(2))
    assert runs(tmp_path) == ["x", "x/trial"]
    assert not (tmp_path / "none").exists()


def test_events_of_any_kind_pass_through_the_file_writer(tmp_path):
    class Foreign:
        def SerializeToString(self):
            return Event(step=4, log_message=LogMessage(level=20, message="hi")).SerializeToString()

    checkpoint = SessionLog(status=SessionLog.CHECKPOINT, checkpoint_path="a.pt")
    with SummaryWriter(tmp_path) as writer:
        writer._get_file_writer().add_event(Foreign(), walltime=12.5)
        writer.file_writer.add_event(Event(step=1, session_log=checkpoint), 5, 13)
        with pytest.raises(ValueError, match="do not parse"):
            writer.file_writer.add_summary(b"\x0a\x03\x0a\x01\xff")
        with pytest.raises(TypeError, match="SerializeToString"):
            writer.file_writer.add_summary("loss")
    assert events(tmp_path) == [
        Event(step=4, wall_time=12.5, log_message=LogMessage(level=20, message="hi")),
        Event(step=5, wall_time=13, session_log=checkpoint),
    ]


@pytest.mark.parametrize("bins", ["tensorflow", "auto", 4, [0, 1, 1, 5, np.inf]])
def test_histograms_that_torch_refuses_are_recorded(tmp_path, bins):
    with SummaryWriter(tmp_path) as writer:
        writer.add_histogram("some", [1, 2, np.nan, np.inf], bins=bins)
        writer.add_histogram("none", [np.nan], bins=bins)
        writer.add_histogram("empty", [], bins=bins)
    assert sum(only(tmp_path, "some").histo.bucket) == 2
    assert only(tmp_path, "none").histo.num == only(tmp_path, "empty").histo.num == 0


def test_default_bins_can_be_replaced(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.default_bins = [0, 10, 20]
        writer.add_histogram("x", [1, 2, 11])
    assert buckets(only(tmp_path, "x").histo) == {10: 2, 20: 1}


def test_a_video_is_a_grid_of_clips(tmp_path):
    clips = np.zeros((5, 2, 3, 4, 6), np.uint8)
    for index in range(5):
        clips[index, 0, 0], clips[index, 1, 2] = 50 * index, 255
    with SummaryWriter(tmp_path) as writer:
        writer.add_video("v", clips)
    shown = frames(only(tmp_path, "v").image.encoded_image_string)
    assert shown.shape == (2, 2 * 4, 4 * 6, 3)
    assert shown[0, ::4, ::6, 0].tolist() == [[0, 50, 100, 150], [200, 0, 0, 0]]
    assert shown[1, ::4, ::6, 2].tolist() == [[255] * 4, [255, 0, 0, 0]]


def test_boxes_are_drawn_on_a_copy_and_cut_at_the_edge(tmp_path):
    image = np.zeros((40, 40, 3), np.uint8)
    with SummaryWriter(tmp_path) as writer:
        boxes = [[-5, 4, 30, 99], [np.nan] * 4]
        writer.add_image_with_boxes("plain", image, boxes, rescale=2, dataformats="HWC")
        writer.add_image_with_boxes("named", image, [[2, 2, 35, 35]], dataformats="HWC", labels="a")
    red = pixels(only(tmp_path, "plain").image.encoded_image_string)[::2, ::2, 0] == 255
    expected = np.zeros((40, 40), bool)
    expected[4:6, :32] = expected[4:, 30:32] = True
    np.testing.assert_array_equal(red, expected)
    assert pixels(only(tmp_path, "named").image.encoded_image_string)[26:34, 4:9, 0].any()
    assert not image.any()


def test_a_mesh_keeps_its_config(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_mesh("m", [[[0, 0, 0]]], config_dict={"camera": {"fov": 75}})
    content = only(tmp_path, "m_VERTEX").metadata.plugin_data.content
    assert json.dumps({"camera": {"fov": 75}}).encode() in content


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("add_image", [np.zeros((4, 4))], r"'CHW' does not fit the shape \(4, 4\)"),
        ("add_image", [np.zeros((4, 4)), 0, None, "HH"], "must name H, W"),
        ("add_image", [np.zeros((5, 9, 9))], "1, 3 or 4 channels"),
        ("add_image_with_boxes", [np.zeros((5, 9, 9)), [[0, 0, 1, 1]]], "1, 3 or 4 channels"),
        ("add_histogram", [[1], 0, "nonsense"], "nonsense"),
        ("add_histogram", [[1], 0, [2, 1]], "must not fall"),
        ("add_histogram", [[1], 0, 0], "bins must be positive"),
        ("add_histogram_raw", [0, 1, 1, 1, 1, [1, 2], [1]], "2 bucket_limits for 1"),
        ("add_scalar", [1, 0, np.nan], "finite"),
        ("add_pr_curve", [[1, 0], [0.5]], "as many predictions"),
        ("add_audio", [np.zeros((3, 9))], "1 or 2 channels"),
    ],
)
def test_a_mistake_names_its_cause_and_writes_nothing(tmp_path, method, arguments, message):
    with SummaryWriter(tmp_path) as writer, pytest.raises(ValueError, match=message):
        getattr(writer, method)("x", *arguments)
    assert events(tmp_path) == []


def test_a_place_that_cannot_be_a_run_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="fsspec cannot open"):
        SummaryWriter("nowhere://bucket/run")
    assert os.listdir() == []
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file"):
        SummaryWriter("file/run")


def test_a_copy_writes_to_the_same_run(tmp_path):
    with SummaryWriter(tmp_path) as writer, copy.deepcopy(writer) as other:
        writer.add_scalar("a", 1, 1)
        other.add_scalar("b", 2, 2)
    assert curves(tmp_path) == {"a": [(1, 1)], "b": [(2, 2)]}
