"""Bins that are computed from odd values, names that look like paths, and oversized arrays."""

import tracemalloc

import numpy as np
import pytest
from tensorboard.plugins.hparams import summary_v2 as hp
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

import ringscribe
from decoding import curves, event_files, only, runs
from ringscribe import summary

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
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_oversized_input_is_refused_before_it_is_converted(tmp_path, name):
    with ringscribe.SummaryWriter(tmp_path) as writer:
        tracemalloc.start()
        try:
            with pytest.raises(ValueError, match=r"too large|at most|expected"):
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
