"""Scalars, histograms and text, as both of TensorBoard's loaders and EventAccumulator see them."""

import gzip
import math
import subprocess

import numpy as np
import pytest
from harness import LOADERS, SCENARIOS, tensorboard, wave, write_scenario
from tensorboard.backend.event_processing.event_accumulator import (
    STORE_EVERYTHING_SIZE_GUIDANCE,
    EventAccumulator,
)
from tensorboard.compat.proto.event_pb2 import Event


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("logs") / "run"
    write_scenario("basics", directory)
    return directory


@pytest.fixture(scope="module", params=LOADERS)
def board(request, run):
    with tensorboard(run.parent, request.param) as server:
        yield server


def expected_curve(thread, steps):
    return [(step, step * 0.5 + thread) for step in range(steps)]


def buckets(board, tag, count=1):
    """Rows of left edge, right edge and count, of the tag's first histogram."""
    return np.array(board.series("histograms/histograms", tag, count)[0][2]).reshape(-1, 3)


def test_scalars_are_served_across_rotations(board, run):
    assert len(list(run.glob("*tfevents*"))) > 4
    for thread in range(4):
        assert board.curve(f"thread/{thread}", 500) == expected_curve(thread, 500)


def test_odd_scalars_and_a_given_wall_time_are_served(board):
    assert board.series("scalars/scalars", "损失/é", 1) == [[1234.5, -3, 0]]
    assert math.isnan(float(board.curve("nan", 1)[0][1]))


def test_exponential_buckets_hold_numpys_counts(board):
    rows = buckets(board, "weights", 5)
    values = wave(1000)
    assert (rows[0, 0], rows[-1, 1]) == (values.min(), values.max())
    assert rows[:, 2].tolist() == np.histogram(values, [*rows[:, 0], rows[-1, 1]])[0].tolist()
    positive = rows[(rows[:, 0] > 0) & (rows[:, 2] > 0)][:-1]
    np.testing.assert_allclose(positive[:, 1] / positive[:, 0], 1.1, rtol=1e-6)
    assert len(board.series("distributions/distributions", "weights", 5)[0][2]) == 9


def test_equal_buckets_are_numpys(board):
    counts, edges = np.histogram(wave(1000), 30)
    expected = np.column_stack([edges[:-1], edges[1:], counts])
    np.testing.assert_allclose(buckets(board, "equal"), expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(("tag", "count"), [("empty", 0), ("constant", 5), ("outlier", 3)])
def test_degenerate_histograms_give_a_valid_chart(board, tag, count):
    rows = buckets(board, tag)
    assert np.isfinite(rows).all()
    assert (rows[:, 0] <= rows[:, 1]).all()
    assert rows[:, 2].sum() == count
    distribution = board.series("distributions/distributions", tag, 1)[0][2]
    assert np.isfinite(np.array(distribution, dtype=float)).all()


def test_text_is_rendered(board):
    notes = board.series("text/text", "note", 5)
    assert notes[1]["text"] == "<p><strong>step</strong> 100</p>"
    assert board.series("text/text", "broken", 1)[0]["text"] == "<p>caf\ufffd</p>"


def test_event_accumulator_reads_everything_and_so_the_checksums_are_right(run):
    events = EventAccumulator(str(run), STORE_EVERYTHING_SIZE_GUIDANCE).Reload()
    for thread in range(4):
        curve = [(point.step, point.value) for point in events.Scalars(f"thread/{thread}")]
        assert curve == expected_curve(thread, 500)
    histogram = events.Histograms("weights")[0].histogram_value
    values = wave(1000)
    assert (histogram.num, histogram.sum) == (1000, values.sum())
    assert histogram.sum_squares == (values**2).sum()
    assert events.Tensors("note")[4].tensor_proto.string_val == [b"**step** 400"]


def test_gzip_accepts_the_archives(run):
    archives = sorted(run.glob("*.tfrecord.gz"))
    subprocess.run(["gzip", "-t", *archives], check=True)

    def summaries(data):
        while data:
            size = int.from_bytes(data[:8], "little")
            event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
            if event.HasField("summary"):
                yield event

    # These previews leave out no point.
    previews = [[*summaries(file.read_bytes())] for file in sorted(run.glob("*tfevents*"))]
    assert [[*summaries(gzip.decompress(one.read_bytes()))] for one in archives] == previews


@pytest.mark.parametrize("loader", LOADERS)
def test_a_live_viewer_follows_rotations(tmp_path, loader):
    command = [SCENARIOS, "tail", tmp_path / "run"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as writer,
        tensorboard(tmp_path, loader) as live,
    ):
        for rounds in range(1, 5):
            writer.stdin.write(b"\n")
            steps = 100 * rounds
            for thread in range(4):
                assert live.curve(f"thread/{thread}", steps) == expected_curve(thread, steps)
            live.series("histograms/histograms", "weights", rounds)
            live.series("text/text", "note", rounds)
    assert writer.returncode == 0
    assert len(list(tmp_path.glob("run/*tfevents*"))) > 8
