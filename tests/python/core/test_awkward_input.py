"""Bins that are computed from odd values, names that look like paths, and oversized arrays."""

import collections
import itertools
import tracemalloc

import numpy as np
import pytest
from tensorboard.plugins.hparams import summary_v2 as hp
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

import ringscribe
from decoding import curves, event_files, only, runs
from ringscribe import summary, training

ODD_VALUES = {
    "outlier": np.r_[np.random.default_rng(0).normal(0, 1e-3, 1000), 2e3],
    "constant": np.full(10, 1e20, "f4"),
    "widest": np.array([-1.7e308, 0, 1, 1.7e308]),
    "narrowest": np.array([1.0, np.nextafter(1, 2)] * 9),
    "denormal": np.array([0, 5e-324, 1e-323]),
    "integers": np.array([0] * 50 + [1] * 50 + [2**62]),
    "not_finite": np.array([np.nan, np.inf, 1]),
    "none_finite": np.array([np.nan]),
}
RULES = ["auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt"]


@pytest.mark.filterwarnings("ignore:The number of bins")
@pytest.mark.parametrize("name", ODD_VALUES)
def test_values_never_make_a_histogram_raise(tmp_path, name):
    values = ODD_VALUES[name]
    with np.errstate(all="ignore"):
        as_keras_does = np.linspace(values.min(), values.max(), 31)
    cases = {str(i): bins for i, bins in enumerate([*RULES, 30, as_keras_does])}
    with ringscribe.SummaryWriter(tmp_path) as writer:
        for tag, bins in cases.items():
            writer.add_histogram(tag, values, 0, bins=bins)
            writer.add_histogram(f"{tag}/few", values, 0, bins=bins, max_bins=7)
    for tag in [*cases, *(f"{tag}/few" for tag in cases)]:
        histogram = only(tmp_path, tag).histo
        assert histogram.num == sum(histogram.bucket) == np.isfinite(values).sum()
        assert len(histogram.bucket) <= 4098


@pytest.mark.parametrize("key", ["x/../../../out", "../..", "/../../out", "a\0b", "x/.."])
def test_text_in_a_name_stays_inside_the_run(tmp_path, key):
    with ringscribe.SummaryWriter(tmp_path / "a/b/run") as writer:
        writer.add_scalars("loss", {key: 1, "train/top": 2}, 0)
        writer.add_hparams({"lr": 1}, {"m": 3}, run_name=key.replace("x/..", "../x"))
    assert all(run.startswith("a/b/run") for run in runs(tmp_path))
    assert curves(tmp_path / "a/b/run/loss_train/top") == {"loss": [(0, 2)]}
    assert sorted(ringscribe.read_scalars(tmp_path / "a/b/run")["value"]) == [1, 2, 3]


def huge(*shape, dtype="f4"):
    return np.broadcast_to(np.zeros((), dtype), shape)


def as_tf(writer, record):
    with writer.writer.as_default(0):
        record()


def vector_episodes(writer):
    return training.VectorEpisodes(writer.writer, 2, autoreset="same_step")


class Countless(collections.abc.Mapping):
    def __len__(self):
        return 10**11

    def __iter__(self):
        return map(str, range(len(self)))

    def __getitem__(self, key):
        return 1.0


LONG = range(10**11)
LONG_TEXTS = ["x" * 10**5] * 10**5
NESTED = [[[0.0] * 10**4] * 10**4] * 10**4
POINTS = np.zeros((3, 2))
SWAPPED = huge(1 << 29, dtype=">f4")
OVERSIZED = {
    "tensor": lambda w: w.add_tensor("x", SWAPPED),
    "complex": lambda w: w.add_tensor("x", huge(1 << 28, dtype="c8")),
    "objects": lambda w: w.add_tensor("x", huge(1 << 28, dtype=object)),
    "lists": lambda w: w.add_tensor("x", [[0.0] * (1 << 14)] * (1 << 14)),
    "scalar": lambda w: w.add_scalar("x", SWAPPED),
    "image": lambda w: w.add_image("x", huge(3, 1 << 14, 1 << 14, dtype=">f4")),
    "images": lambda w: w.add_images("x", [huge(3, 1 << 12, 1 << 12)] * 8),
    "boxes": lambda w: w.add_image_with_boxes("x", huge(3, 1 << 14, 1 << 14), np.ones((1, 4))),
    "video": lambda w: w.add_video("x", huge(2, 1 << 10, 3, 256, 256, dtype="i8")),
    "audio": lambda w: w.add_audio("x", huge(1 << 29, dtype="i4")),
    "embedding": lambda w: w.add_embedding(huge(1 << 15, 1 << 14, dtype=">f4")),
    "pr_curve": lambda w: w.add_pr_curve("x", SWAPPED, SWAPPED),
    "mesh": lambda w: w.add_mesh("x", np.zeros((1, 1, 3)), faces=huge(1, 1 << 26, 3, dtype="i1")),
    "bins": lambda w: w.add_histogram("x", [1], bins=SWAPPED),
    "bin_count": lambda w: w.add_histogram("x", [1], bins=1 << 30, max_bins=5),
    "raw_histogram": lambda w: w.add_histogram_raw("x", 0, 1, 1, 1, 1, SWAPPED, SWAPPED),
    "histogram": lambda w: w.writer.histogram("x", SWAPPED, 0),
    "many": lambda w: w.scalar_series("x").record_many(SWAPPED, step=0),
    "rows": lambda w: w.scalar_series("x").record_many(SWAPPED, range(1 << 29)),
    "own_image": lambda w: w.writer.image("x", huge(1 << 15, 1 << 15, dtype=">f4"), 0),
    "write": lambda w: w.writer.write("x", SWAPPED, 0),
    "labels": lambda w: w.add_embedding(POINTS, LONG),
    "endless_labels": lambda w: w.add_embedding(POINTS, itertools.count()),
    "own_labels": lambda w: w.writer.embedding("x", POINTS, 0, labels={"a": itertools.count()}),
    "wide_labels": lambda w: w.add_embedding(POINTS, huge(3, 10**11)),
    "long_labels": lambda w: w.add_embedding(huge(10**5, 1), LONG_TEXTS),
    "label_rows": lambda w: w.add_embedding(POINTS, [LONG] * 3, metadata_header=["a", "b"]),
    "label_header": lambda w: w.add_embedding(POINTS, [[1]] * 3, metadata_header=LONG),
    "label_columns": lambda w: w.writer.embedding("x", POINTS, 0, labels=Countless()),
    "empty_vectors": lambda w: w.add_embedding(huge(10**11, 0), LONG),
    "vectors": lambda w: w.add_embedding(huge(10**8, 1, dtype="u1")),
    "separate_pixels": lambda w: w.writer.images("x", huge(10**8, 1, 1, 1, dtype="u1"), 0),
    "tiled_pixels": lambda w: w.writer.image("x", huge(10**8, 1, 1, 1), 0, columns=10**4),
    "frames": lambda w: w.add_video("x", huge(1, 10**8, 1, 1, 1, dtype="u1")),
    "padded_frames": lambda w: w.writer.video("x", huge(64, 10**4, 1, 1, 1), 0, padding=1000),
    "clips": lambda w: as_tf(w, lambda: summary.audio("x", huge(10**11, 0, 1), 8, None, 10**11)),
    "box_count": lambda w: w.add_image_with_boxes("x", huge(3, 2, 2), huge(10**7, 4)),
    "box_labels": lambda w: w.add_image_with_boxes("x", huge(3, 2, 2), huge(1, 4), labels=LONG),
    "byte_vertices": lambda w: w.writer.mesh("x", huge(1 << 28, 3, dtype="u1"), 0),
    "repeated_histogram": lambda w: w.add_histogram("x", huge(10**12)),
    "repeated_by_rule": lambda w: w.add_histogram("x", huge(10**12), bins="auto"),
    "repeated_and_masked": lambda w: w.add_histogram(
        "x", np.ma.array(huge(10**12), mask=huge(10**12, dtype="?"))
    ),
    "range_histogram": lambda w: w.add_histogram("x", LONG),
    "longest_range": lambda w: w.add_histogram("x", range(10**30)),
    "nested_histogram": lambda w: w.add_histogram("x", NESTED),
    "empty_lists": lambda w: w.add_histogram("x", [[[]] * 10**5] * 10**5),
    "deque": lambda w: w.add_histogram("x", collections.deque([LONG])),
    "range_of_bins": lambda w: w.add_histogram("x", [1], bins=range(10**8), max_bins=5),
    "raw_buckets": lambda w: w.add_histogram_raw("x", 0, 1, 1, 1, 1, huge(10**7), huge(10**7)),
    "distribution": lambda w: w.distribution("x").add(huge(10**12)),
    "quantiles": lambda w: w.distribution("x", quantiles=range(10**8)),
    "metric": lambda w: training.Group(w.writer, "x").scalars({"y": huge(10**12)}, 0),
    "loss": lambda w: training.LossMonitor(w.writer).step(NESTED),
    "clip_of_group": lambda w: training.Group(w.writer, "x").audios({"y": SWAPPED}, 0),
    "rewards": lambda w: vector_episodes(w).step(range(10**8), [0, 0], 0),
    "steps": lambda w: w.scalar_series("x").record_many(*[huge(1 << 29, dtype="i1")] * 2),
    "tags": lambda w: w.writer.scalars(Countless(), 0),
    "nested_tags": lambda w: w.writer.scalars({"a": Countless()}, [0, 1]),
    "metrics": lambda w: training.EpisodeLogger(w.writer).log(Countless()),
    "parameters": lambda w: training.log_model_statistics(w.writer, Countless(), 0),
    "hparams": lambda w: w.writer.hparams(Countless()),
    "patterns": lambda w: w.add_custom_scalars_multilinechart(LONG),
    "aliases": lambda w: w.writer.artifact("x", __file__, aliases=LONG),
    "table": lambda w: as_tf(w, lambda: summary.text("x", [["a"] * 10**4] * 10**4)),
    "repeated_table": lambda w: as_tf(w, lambda: summary.text("x", huge(10**8, dtype="U1"))),
    "long_cells": lambda w: as_tf(w, lambda: summary.text("x", LONG_TEXTS)),
    "summaries": lambda w: as_tf(w, lambda: summary.write_raw_pb(huge(10**11, dtype="S1"))),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_oversized_input_is_refused_before_it_is_converted(tmp_path, name):
    with ringscribe.SummaryWriter(tmp_path) as writer:
        tracemalloc.start()
        try:
            with pytest.raises(ValueError, match=r"too large|at most|expected|for each of"):
                OVERSIZED[name](writer)
            assert tracemalloc.get_traced_memory()[1] < 4 << 20
        finally:
            tracemalloc.stop()


def test_summary_hparams_writes_what_tensorboards_own_function_does(tmp_path):
    settings = {hp.HParam("lr"): 0.5, "optimizer": "adam", "layers": 3, "bias": True}
    with summary.create_file_writer(tmp_path).as_default():
        assert summary.hparams(settings, start_time_secs=12.5)
    ours, theirs = (
        HParamsPluginData.FromString(value.metadata.plugin_data.content).session_start_info
        for value in (
            only(tmp_path, "_hparams_/session_start_info"),
            hp.hparams_pb(settings, start_time_secs=12.5).value[0],
        )
    )
    assert ours == theirs


def test_the_file_that_composer_uploads_has_the_events(tmp_path):
    with ringscribe.SummaryWriter(tmp_path) as writer:
        writer.add_scalar("x", 1, 0)
        writer.flush()
        assert [writer.file_writer.event_writer._file_name] == list(map(str, event_files(tmp_path)))
