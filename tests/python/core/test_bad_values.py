"""What a call leaves out, replaces or clips can be seen, and a masked value is never shown."""

import collections
import threading

import numpy as np
import pytest
from harness import LOADERS, tensorboard

import ringscribe as rs
from decoding import events, only, pixels, samples, tensor, values
from ringscribe import _native, summary, training
from ringscribe._drop_in import summary_writer
from scripts import run_script

pytestmark = pytest.mark.filterwarnings("ignore:.*(no tag matches|went back to an earlier step)")


def points(run, tag):
    found = rs.read_scalars(run, tags=tag, runs=".")
    return list(zip(found["step"].tolist(), found["value"].tolist(), strict=True))


def spoiled(count):
    return np.r_[np.full(count, np.nan), 1.0]


def as_tf(writer, record):
    with writer.writer.as_default():
        record()


ONES = np.ones(12)
# Each takes 12 numbers from 0 to 1, and records them under "x" at step 7.
KINDS = {
    "histogram": lambda w, x: w.add_histogram("x", x, 7),
    "equal_buckets": lambda w, x: w.add_histogram("x", x, 7, bins=5),
    "edges": lambda w, x: w.add_histogram("x", x, 7, bins=[0, 0.5, 1]),
    "rule": lambda w, x: w.add_histogram("x", x, 7, bins="auto"),
    "reduced": lambda w, x: w.histogram_series("x", reduce="sum").record(x, 7),
    "per_thread": lambda w, x: w.histogram_series("x", per_thread=True).record(x, 7),
    "tf_histogram": lambda w, x: as_tf(w, lambda: summary.histogram("x", x, 7)),
    "episode": lambda w, x: training.EpisodeLogger(w.writer, 7).log({}, {"x": x}),
    "pool": lambda w, x: w.scalar_series("x").record_many(x, 7),
    "window": lambda w, x: w.scalar_series("x", window=rs.Window(20)).record_many(x, range(7, 19)),
    "predictions": lambda w, x: w.add_pr_curve("x", ONES, x, 7),
    "labels": lambda w, x: w.add_pr_curve("x", x, ONES, 7),
    "weights": lambda w, x: w.writer.pr_curve("x", ONES, ONES, 7, weights=x),
}
# These cannot leave a value out, so they replace a masked one too.
REPLACING = {
    "counts": lambda w, x: w.writer.histogram_counts("x", x, range(13), 7),
    "image": lambda w, x: w.add_image("x", x.reshape(3, 2, 2), 7),
    "images": lambda w, x: w.writer.images("x", x.reshape(2, 3, 2), 7, normalize=True),
    "tf_image": lambda w, x: as_tf(w, lambda: summary.image("x", x.reshape(1, 4, 3, 1), 7)),
    "under_boxes": lambda w, x: w.add_image_with_boxes("x", x.reshape(3, 2, 2), [[0, 0, 1, 1]], 7),
    "boxes": lambda w, x: w.add_image_with_boxes("x", np.ones((3, 2, 2)), x.reshape(3, 4), 7),
    "video": lambda w, x: w.add_video("x", x.reshape(1, 3, 1, 2, 2), 7),
    "audio": lambda w, x: w.add_audio("x", x, 7),
    "tf_audio": lambda w, x: as_tf(w, lambda: summary.audio("x", x.reshape(3, 4, 1), 8000, 7)),
    "group": lambda w, x: training.Group(w.writer, "").audios({"x": x}, 7),
    "vertices": lambda w, x: w.add_mesh("x", x.reshape(1, 4, 3), global_step=7),
    "colors": lambda w, x: w.add_mesh("x", np.ones((1, 4, 3)), x.reshape(1, 4, 3), global_step=7),
    "faces": lambda w, x: w.add_mesh("x", np.ones((1, 2, 3)), None, x.reshape(1, 4, 3), None, 7),
    "vectors": lambda w, x: w.add_embedding(x.reshape(4, 3), global_step=7, tag="x"),
    "sprite": lambda w, x: w.add_embedding(np.ones((3, 2)), None, x.reshape(3, 1, 2, 2), 7, "x"),
}


@pytest.mark.parametrize("kind", [*KINDS, *REPLACING])
def test_each_kind_shows_how_many_values_were_not_finite(tmp_path, kind):
    clean = np.linspace(0.1, 0.9, 12)
    bad = clean.copy()
    bad[[1, 6, 10]] = np.nan, np.inf, -np.inf
    given = {"clean": clean, "bad": bad, "masked": np.ma.masked_invalid(bad)}
    for name, numbers in given.items():
        with rs.SummaryWriter(tmp_path / name) as writer:
            (KINDS | REPLACING)[kind](writer, numbers)
    assert points(tmp_path / "bad", "x/non_finite") == [(7, 3)]
    assert "x/non_finite" not in values(tmp_path / "clean")
    assert points(tmp_path / "masked", "x/non_finite") == ([(7, 3)] if kind in REPLACING else [])


def test_clean_summaries_are_one_event_each(tmp_path):
    with rs.SummaryWriter(tmp_path) as writer:
        for step in range(3):
            writer.add_histogram("x", ONES, step)
    assert len(events(tmp_path)) == 3


def test_other_ways_of_counting_a_histogram_count_too(tmp_path, monkeypatch):
    with rs.SummaryWriter(tmp_path) as writer:
        writer.add_histogram("vectorized", np.tile(np.float32([1, np.nan]), 5001), 0)
        writer.writer.histogram_counts("given", [1, -1], [0, 1, 2], 0, sum=np.nan)
        training.log_model_statistics(writer.writer, {"w": (spoiled(2), spoiled(5))}, 0)
        training.log_model_statistics(writer.writer, {"w": (ONES, spoiled(1))}, 1)
        monkeypatch.setattr(summary_writer, "MOST_BYTES", 0)
        writer.add_histogram("pieces", spoiled(4), 0, bins=3)
    assert points(tmp_path, "vectorized/non_finite") == [(0, 5001)]
    assert points(tmp_path, "given/non_finite") == [(0, 2)]
    assert points(tmp_path, "layer1-w/param/non_finite") == [(0, 2)]
    assert points(tmp_path, "layer1-w/grad/non_finite") == [(0, 5), (1, 1)]
    assert points(tmp_path, "pieces/non_finite") == [(0, 4)]


def test_values_that_arrive_after_their_call_are_counted_at_its_step(tmp_path):
    with rs.Writer(tmp_path, defer=True) as writer:
        late = _native.LateArray(ONES, [4], 0)
        writer._admit("x", "histogram", 3, None).histogram(late, 0, [])
        writer.histogram("x", spoiled(1), 4)
        late.fill(spoiled(3))
    assert points(tmp_path, "x/non_finite") == [(3, 3), (4, 1)]


@pytest.mark.filterwarnings("ignore:.*is shared by workers")
@pytest.mark.parametrize("reduce", [None, "sum"])
def test_the_counts_of_threads_add_up(tmp_path, reduce):
    with rs.Writer(tmp_path) as writer:
        series = writer.histogram_series("x", reduce=reduce)

        def work(number):
            for step in range(4):
                series.record(spoiled(number * (step % 2)), step)
            series.record(spoiled(10), 3)

        for number in range(4):
            thread = threading.Thread(target=work, args=(number,))
            thread.start()
            thread.join()
            writer.flush()
    assert points(tmp_path, "x/non_finite") == [(1, 6), (3, 46)]


def test_the_counts_of_ranks_add_up(tmp_path):
    source = """
        import os, numpy as np, ringscribe as rs
        for rank in range(3):
            if os.fork() == 0:
                os.environ.update(RANK=str(rank), WORLD_SIZE="3", TORCHELASTIC_RUN_ID="one")
                with rs.SummaryWriter("run") as writer:
                    for step in range(3):
                        writer.add_histogram("x", [1] + [np.nan] * (rank * step), step)
                os._exit(0)
        assert [os.wait()[1] for _ in range(3)] == [0] * 3
    """
    run_script(tmp_path, source)
    assert points(tmp_path / "run", "x/non_finite") == [(1, 3), (2, 6)]


@pytest.mark.parametrize("loader", LOADERS)
def test_a_step_that_is_recorded_anew_loses_its_count(tmp_path, loader):
    def record(writer, counts):
        for step, count in counts.items():
            writer.histogram("x", spoiled(count), step)
        writer.flush()

    with rs.Writer(tmp_path / "again") as writer:
        record(writer, {0: 0, 1: 5, 2: 5})
        record(writer, {1: 2, 2: 0, 3: 0})
    with rs.Writer(tmp_path / "resumed") as writer:
        record(writer, {0: 1, 1: 5, 2: 5})
        writer.resume_from(2)
        record(writer, {2: 3, 3: 4})
        writer.resume_from(3)
        record(writer, {3: 0})
    with rs.Writer(tmp_path / "pooled") as writer:
        writer.scalar_series("x").record_many([[np.nan, 1], [np.nan, 1]], [0, 1])
        writer.flush()
        writer.resume_from(1)
        writer.scalar_series("x").record_many([1, 1], 1)
    truth = {"again": [(1, 2), (2, 0)], "resumed": [(0, 1), (1, 5), (2, 3)], "pooled": [(0, 1)]}
    for run, expected in truth.items():
        assert points(tmp_path / run, "x/non_finite") == expected
    with tensorboard(tmp_path, loader) as board:
        for run in ("resumed", "pooled"):
            assert board.curve("x/non_finite", len(truth[run]), run=run) == truth[run]


def test_a_programs_own_tag_of_that_name_is_left_alone(tmp_path):
    warnings = []
    with rs.Writer(tmp_path, on_warning=warnings.append) as writer:
        writer.scalar("x/non_finite", 0.5, 0)
        writer.histogram("x", spoiled(3), 0)
    assert points(tmp_path, "x/non_finite") == [(0, 0.5)]
    assert ["x/non_finite" in one for one in warnings] == [True]


def test_clipped_sounds_and_predictions_warn_once(tmp_path):
    warnings = []
    with rs.Writer(tmp_path, on_warning=warnings.append) as writer:
        for step in range(3):
            writer.audio("loud", [0.5, -3], step)
            writer.pr_curve("logits", [1, 0], [4, -2], step)
            writer.audio("full", [1, -1, np.inf], step)
            writer.audio("whole", np.int16([-32768, 32767]), step)
            writer.pr_curve("certain", [1, 0], [1, 0], step)
    assert sorted(one.split('"')[1] for one in warnings if "clipped" in one) == ["logits", "loud"]
    assert len(warnings) == 2


HIDING = np.array([0, 0, 0, 0, 1, 1], bool)


@pytest.mark.parametrize("form", [lambda x: x, list, lambda x: collections.deque([x[:3], x[3:]])])
@pytest.mark.parametrize("masked", range(3))
def test_a_pr_curve_has_only_unmasked_examples_and_positives_above_zero(tmp_path, masked, form):
    given = [np.array([1, -1, 0, -0.5, 7, 7]), np.full(6, 0.5), np.full(6, 2.0)]
    given[masked] = np.ma.array(given[masked], mask=HIDING)
    labels, predictions, weights = map(form, given)
    with rs.SummaryWriter(tmp_path) as writer:
        writer.add_pr_curve("torch", labels, predictions, 0, weights=weights)
        writer.writer.pr_curve("own", labels, predictions, 0, weights=weights)
    assert set(values(tmp_path)) == {"torch", "own"}
    for tag in ("torch", "own"):
        assert tensor(only(tmp_path, tag))[:, 0].tolist() == [2, 6, 0, 0, 0.25, 1]


def test_masked_integers_keep_their_scale(tmp_path):
    levels = np.ma.array(np.uint8([[0, 7, 128, 255, 200, 200]]), mask=[HIDING])
    sound = np.ma.array(np.int16([0, -7, 12345, 32767, 900, 900]), mask=HIDING)
    with rs.SummaryWriter(tmp_path) as writer:
        writer.add_image("torch", levels, 0, dataformats="HW")
        writer.writer.image("own", list(levels), 0)
        writer.add_audio("torch_sound", sound, 0)
        writer.writer.audio("own_sound", list(sound), 0)
        writer.writer.mesh("mesh", np.ones((2, 3)), 0, faces=levels.reshape(2, 3) // 128)
        writer.add_tensor("tensor", sound, 0)
    for tag in ("torch", "own"):
        shown = pixels(only(tmp_path, tag).image.encoded_image_string, "L")
        assert shown.tolist() == [[0, 7, 128, 255, 0, 0]]
        _, heard = samples(only(tmp_path, f"{tag}_sound").audio.encoded_audio_string)
        assert heard[:, 0].tolist() == [0, -7, 12345, 32767, 0, 0]
    assert tensor(only(tmp_path, "mesh_FACE")).tolist() == [[[0, 0, 1], [0, 0, 0]]]
    np.testing.assert_equal(tensor(only(tmp_path, "tensor")), [0, -7, 12345, 32767, np.nan, np.nan])


def test_masked_texts_are_blank_and_masked_columns_have_no_points(tmp_path):
    words = np.ma.array(["shown", "hidden"], mask=[0, 1])
    numbers = np.ma.array([1, 300, 3], mask=[0, 1, 0])
    with rs.Writer(tmp_path) as writer:
        writer.embedding("x", np.ones((2, 2)), 0, labels={"a": words, "b": list(numbers[:2])})
        writer.write("table", words, 0, metadata=rs.Metadata("text"))
        assert writer.scalars({"a": numbers, "b": [4, 5, 6]}, [1, 2, 3], mask=[1, 1, 0])
        assert writer.scalars({"c": list(numbers)}, [1, 2, 3])
    (labels,) = tmp_path.rglob("metadata.tsv")
    assert labels.read_text() == "a\tb\nshown\t1\n(empty)\t(empty)\n"
    assert only(tmp_path, "table").tensor.string_val == [b"shown", b""]
    found = [points(tmp_path, tag) for tag in "abc"]
    assert found == [[(1, 1)], [(1, 4), (2, 5)], [(1, 1), (3, 3)]]
