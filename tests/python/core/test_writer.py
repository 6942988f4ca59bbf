"""The runtime's own features, as Python reaches them."""

import errno
import gc
import threading
import weakref
from datetime import timedelta
from unittest.mock import Mock

import numpy as np
import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.plugins.custom_scalar.layout_pb2 import Layout
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

import ringscribe
from decoding import (
    buckets,
    curves,
    event_files,
    events,
    frames,
    only,
    pixels,
    runs,
    samples,
    tensor,
    values,
)
from ringscribe import Writer
from scripts import run_script


def on_threads(count, work):
    threads = [threading.Thread(target=work, args=(index,)) for index in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def test_threads_reduce_to_one_point_a_step(tmp_path):
    with Writer(tmp_path, merge_wait=600) as writer:
        loss = writer.scalar_series("loss", reduce="mean", contributors=3)
        grads = writer.histogram_series("grads", reduce="sum", contributors=3, bins=[0, 1, 2, 3])
        together = threading.Barrier(3)

        def work(index):
            for step in range(20):
                loss.record(step + index, step, weight=[2, 1, 1][index])
            grads.record(lambda: [index + 0.5] * 2, 0)
            together.wait()

        on_threads(3, work)
    assert curves(tmp_path) == {"loss": [(step, step + 0.75) for step in range(20)]}
    assert buckets(only(tmp_path, "grads").histo) == {1: 2, 2: 2, 3: 2}


def test_windows_and_curves_of_threads(tmp_path):
    with Writer(tmp_path, merge_wait=600) as writer:
        latency = writer.scalar_series("latency", window=ringscribe.Window(steps=10))
        own = writer.scalar_series("own", per_thread=True)
        for step in range(20):
            latency.record(step, step)
        on_threads(1, lambda _: (ringscribe.set_thread_name("actor"), own.record(1, 1)))
    found = curves(tmp_path)
    assert found["latency"] == [(0, 4.5), (10, 14.5)]
    assert found["latency/max"] == [(0, 9), (10, 19)]
    assert found["own/actor"] == [(1, 1)]


def test_rules_of_the_scope_the_writer_and_the_series_must_all_agree(tmp_path):
    costly = Mock(return_value=1.0)
    with Writer(tmp_path, record_if=lambda step: step % 2 == 0) as writer:
        series = writer.scalar_series("x", record_if=ringscribe.every_n_steps(3))
        gc.collect()
        with ringscribe.record_if(lambda step: step > 0):
            recorded = [step for step in range(13) if series.record(costly, step)]
            assert writer.should_record(2)
            assert not writer.should_record(0)
        assert writer.series() == [ringscribe.SeriesInfo("x", "scalar", 2, 11, 0)]
    assert (recorded, costly.call_count) == ([6, 12], 2)


@pytest.mark.parametrize(
    ("gate", "expected"),
    [
        (ringscribe.stride_gate(7), [1, 10, 19, 28]),
        (ringscribe.growing_gate(3, limit=12), [1, 4, 10, 22]),
        (ringscribe.time_gate(3600), [1]),
    ],
)
def test_gates_remember(tmp_path, gate, expected):
    with Writer(tmp_path) as writer, ringscribe.record_if(gate):
        assert [step for step in range(1, 30, 3) if writer.scalar("x", 0, step)] == expected


def test_an_exception_from_a_callable_reaches_the_caller(tmp_path):
    def fail():
        raise KeyError("mine")

    with Writer(tmp_path) as writer:
        with pytest.raises(KeyError):
            writer.scalar("x", fail, 0)
        with pytest.raises(KeyError):
            writer.scalars({"x": 1}, fail)
        with ringscribe.record_if(fail), pytest.raises(KeyError):
            writer.histogram("h", [1], 0)
        assert writer.scalars(lambda: {"x": 1, "y": 2}, lambda: 5, wall_time=7.5)
    (event,) = events(tmp_path)
    assert (event.step, event.wall_time, len(event.summary.value)) == (5, 7.5, 2)


def test_a_writer_in_a_cycle_with_its_rule_is_collected_and_closed(tmp_path):
    class Trainer:
        def __init__(self):
            self.writer = Writer(tmp_path, record_if=self.wanted, flush_interval=600)

        def wanted(self):
            return True

    trainer = Trainer()
    trainer.writer.scalar("x", 1, 1)
    gone = weakref.ref(trainer)
    del trainer
    gc.collect()
    assert gone() is None
    assert curves(tmp_path) == {"x": [(1, 1)]}


def test_a_step_comes_from_the_call_the_thread_or_the_writer(tmp_path):
    with Writer(tmp_path) as writer:
        writer.set_step(np.int32(1))
        writer.scalar("writer", 0)
        with writer.as_default(step=lambda: 2):
            ringscribe.summary.scalar("thread", 0)
            writer.scalar("call", 0, 3)
        assert writer.step == 1
    assert curves(tmp_path) == {"writer": [(1, 0)], "thread": [(2, 0)], "call": [(3, 0)]}


def test_dropped_calls_are_counted(tmp_path):
    runtime = ringscribe.Runtime(ring_bytes=1024, encoder_threads=1)
    with Writer(tmp_path, runtime=runtime, overflow="drop", clock="coarse") as writer:
        series = writer.scalar_series("x")
        results = [series.record(0.0, step) for step in range(50_000)]
    kept = sum(results)
    assert kept < len(results)
    assert writer.stats() == ringscribe.Stats(kept, kept, len(results) - kept, 0, 0)
    assert len(curves(tmp_path)["x"]) == kept
    assert writer.closed
    assert writer.scalar("x", 0, 0) is False


def test_files_rotate_and_a_resume_is_marked(tmp_path):
    options = {"rotate_bytes": 4096, "rotate_interval": timedelta(hours=1), "file_suffix": ".a"}
    with Writer(tmp_path, **options) as writer:
        for step in range(500):
            writer.scalar("x", step, step)
        writer.resume_from(400)
        writer.sync(timeout=600)
    assert len(event_files(tmp_path)) > 3
    assert curves(tmp_path)["x"] == [(step, step) for step in range(500)]
    assert [event.step for event in events(tmp_path) if event.session_log.status] == [400, 400]


def test_ranks(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert ringscribe.launcher_rank() == (1, 2)
    with Writer(tmp_path, ranks="sub_runs") as own:
        assert own.directory == tmp_path / "rank-1"
    with ringscribe.SummaryWriter(tmp_path / "first", ranks="first_only") as silent:
        silent.add_scalars("a", {"b": 1})
        assert silent.writer.directory is None
    assert runs(tmp_path) == [".", "rank-1"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"overflow": "wait"}, ValueError, "overflow must be one of .block., .drop., not .wait."),
        ({"overflw": "drop"}, TypeError, "no option .overflw."),
        ({"rotate_bytes": -1}, ValueError, "rotate_bytes .* not negative"),
        ({"rotate_bytes": "1MB"}, TypeError, "rotate_bytes must be an integer, not str"),
        ({"flush_interval": 0}, ValueError, "flush_interval must be at least"),
        ({"on_error": 1}, TypeError, "on_error must be callable"),
        ({"runtime": "mine"}, TypeError, "must be a Runtime"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        Writer(tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_a_tag_keeps_its_kind(tmp_path):
    with Writer(tmp_path) as writer:
        writer.scalar("x", 1, 1)
        with pytest.raises(ValueError, match="holds scalar summaries"):
            writer.histogram("x", [1], 1)


def test_a_disabled_writer_evaluates_nothing():
    lazy, writer = Mock(), Writer.disabled()
    assert not writer.scalar("x", lazy, lazy)
    assert not writer.image("y", lazy)
    assert not writer.scalar_series("z").record(lazy)
    writer.close()
    assert lazy.call_count == 0


def test_handlers_run_on_the_calling_thread(tmp_path, capsys):
    seen = []

    def on_warning(text):
        seen.append((threading.get_ident(), text))
        raise KeyError("a mistake in a handler")

    with Writer(tmp_path, on_warning=on_warning) as writer:
        for _ in range(20):
            writer.scalar("x", 0, 0)
    ((thread, text),) = seen
    assert thread == threading.get_ident()
    assert "several values at one step" in text
    assert "a mistake in a handler" in capsys.readouterr().err


def test_a_failed_write_reaches_the_handler_and_the_next_flush(tmp_path):
    result = run_script(
        tmp_path,
        """
        import resource, ringscribe
        errors = []
        writer = ringscribe.Writer("run", on_error=errors.append)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
        assert writer.text("x", "long" * 1000, 0)
        try:
            writer.flush()
        except OSError as error:
            print(error.errno, errors[0].errno)
        """,
    )
    assert result.stdout.split() == [str(errno.EFBIG)] * 2


def test_media_are_encoded(tmp_path):
    random = np.random.default_rng(2)
    picture = random.integers(0, 256, (3, 5, 6), np.uint8)
    levels = random.integers(-1000, 1000, (40, 2), np.int16)
    with Writer(tmp_path) as writer:
        writer.set_step(1)
        writer.image("image", lambda: picture)
        writer.images("images", picture, channels="none")
        writer.video("video", np.arange(2.0).reshape(2, 1, 1) * np.ones((2, 5, 6)), fps=5)
        writer.audio("audio", levels, sample_rate=8000)
        writer.text("text", "**hello**")
        writer.histogram_counts("counts", *np.histogram([1, 1, 3], 2), sum=5)
        writer.flush()
        file = only(tmp_path, "image").image.encoded_image_string
        writer.encoded_image("encoded", bytearray(file))
    np.testing.assert_array_equal(pixels(file), picture.transpose(1, 2, 0))
    assert only(tmp_path, "encoded").image.encoded_image_string == file
    grays = [pixels(one, "L") for one in only(tmp_path, "images").tensor.string_val[2:]]
    np.testing.assert_array_equal(grays, picture)
    assert frames(only(tmp_path, "video").image.encoded_image_string)[:, 0, 0, 0].tolist() == [
        0,
        255,
    ]
    np.testing.assert_array_equal(
        samples(only(tmp_path, "audio").audio.encoded_audio_string)[1], levels
    )
    assert only(tmp_path, "text").tensor.string_val == [b"**hello**"]
    counted = only(tmp_path, "counts").histo
    assert (buckets(counted), counted.sum) == ({2: 2, 3: 1}, 5)


def test_the_other_dashboards(tmp_path):
    run, source = tmp_path / "run", tmp_path / "model.bin"
    source.write_bytes(b"weights")
    charts = [ringscribe.LineChart("all", [".*"]), ringscribe.MarginChart("band", "v", "l", "u")]
    with Writer(run) as writer:
        writer.set_step(1)
        writer.pr_curve("pr", [1, 0], [0.9, 0.1], weights=[2, 3], thresholds=2)
        writer.mesh("mesh", np.eye(3), faces=[[0, 1, 2]], colors=np.eye(3))
        writer.embedding("words", np.eye(2), labels={"word": "ab", "n": np.arange(2)})
        writer.write("mine", [1, 2], metadata=ringscribe.Metadata("plugin", data_class="tensor"))
        writer.hparams({"lr": np.float32(0.5), "on": True, "seed": 2**70, "name": None})
        writer.custom_scalars({"Losses": charts})
        writer.graph(GraphDef(node=[{"name": "n"}]))
        writer.keras_model("{}")
        writer.artifact("model", source, aliases="best")
    assert tensor(only(run, "pr"))[:2, 0].tolist() == [2, 3]
    assert tensor(only(run, "mesh_COLOR")).tolist() == [(255 * np.eye(3)).tolist()]
    assert (run / "projector/words/00001/metadata.tsv").read_text() == "word\tn\na\t0\nb\t1\n"
    assert only(run, "mine").metadata.data_class == 2
    content = only(run, "_hparams_/session_start_info").metadata.plugin_data.content
    settings = HParamsPluginData.FromString(content).session_start_info.hparams
    plain = {name: value.ListFields()[0][1] for name, value in settings.items()}
    assert plain == {"lr": 0.5, "on": True, "seed": str(2**70), "name": "None"}
    layout = Layout.FromString(only(run, "custom_scalars__config__").tensor.string_val[0])
    assert [chart.WhichOneof("content") for chart in layout.category[0].chart] == [
        "multiline",
        "margin",
    ]
    assert [GraphDef.FromString(e.graph_def).node[0].name for e in events(run) if e.graph_def] == [
        "n"
    ]
    assert "keras" in values(run)
    assert (run / "artifacts/model/aliases/best/model.bin").read_bytes() == b"weights"
