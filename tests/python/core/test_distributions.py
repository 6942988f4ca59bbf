"""Distributions' buckets, held to NumPy and to HdrHistogram."""

import time
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from harness import tensorboard
from hdrh.histogram import HdrHistogram

import ringscribe
from ringscribe import Writer, read_distribution, read_scalars
from scripts import run_script

matplotlib.use("agg")
SHARES = [0.01, 0.37, 0.5, 0.9, 0.999, 0.99997]


def totals(run):
    columns = read_scalars(run, tags="*/total/*")
    return dict(zip(columns["tag"], columns["value"], strict=True))


def test_repetitions_pool_and_give_any_quantile(tmp_path):
    values = np.random.default_rng(0).standard_cauchy((3, 50_000))
    values[:, :100] = 0
    for index, part in enumerate(values):
        with Writer(tmp_path / f"{index}", compression="gzip" if index else "none") as writer:
            writer.distribution("x").add(part)
    pool = read_distribution(tmp_path, "x")
    assert (pool.runs, pool.count, pool.min, pool.max) == (3, 150_000, values.min(), values.max())
    assert pool.mean == pytest.approx(values.mean())
    truth = np.quantile(values, SHARES, method="inverted_cdf")
    assert pool.quantile(SHARES) == pytest.approx(truth, rel=0.008)
    for low, high, count in pool.buckets()[::97]:
        assert count == np.count_nonzero((values >= low) & (values < high))
    with pytest.raises(ValueError, match='did you mean "x"'):
        read_distribution(tmp_path, "X")
    ax = ringscribe.plot([tmp_path / "0", tmp_path / "1"], "x", spectrum=True)
    assert [line.get_ydata()[0] for line in ax.get_lines()] == list(values.min(1)[:2])


def test_a_killed_job_counts_each_value_once(tmp_path):
    source = """
        import os, ringscribe
        writer = ringscribe.Writer("job")
        latency = writer.distribution("x")
        if os.fork() == 0:
            latency.add(7, 10)
            writer.close()
            os._exit(0)
        os.wait()
        latency.add(1)
        writer.flush()
        os._exit(0)
    """
    run_script(tmp_path, source)
    with pytest.warns(RuntimeWarning, match="workers"):
        pool = read_distribution(tmp_path / "job", "x")
    assert (pool.count, pool.min, pool.max) == (11, 1, 7)


def test_tensorboard_draws_the_buckets(tmp_path):
    with Writer(tmp_path) as writer:
        writer.distribution("x", interval=100).add([1, 1, 1, 50])
    with tensorboard(tmp_path, "rust") as board:
        for tag in ("x/histogram", "x/total/histogram"):
            ((_, _, buckets),) = board.series("histograms/histograms", tag, 1, ".")
            assert [count for _, _, count in buckets] == [3, 0, 1]
            assert (buckets[0][0], buckets[-1][1]) == (1, 50)


@pytest.mark.parametrize("way", ["singles", "array", "counts"])
def test_the_correction_is_that_of_hdrhistogram(tmp_path, way):
    random, theirs = np.random.default_rng(0), HdrHistogram(1, 10**9, 4)
    values = np.r_[np.ceil(random.lognormal(6, 1, 5000)), 1999, 2000, 3_000_000]
    times = 3 if way == "counts" else 1
    with Writer(tmp_path) as writer:
        ours = writer.distribution("x", expected_interval=1000)
        for value in values:
            theirs.record_corrected_value(int(value), 1000, times)
            if way != "array":
                ours.add(value, times if way == "counts" else None)
        if way == "array":
            ours.add(values)
    pool = read_distribution(tmp_path, "x")
    assert (pool.count, pool.max) == (theirs.get_total_count(), 3_000_000)
    assert pool.mean == pytest.approx(theirs.get_mean_value(), rel=1e-3)
    truth = [theirs.get_value_at_percentile(100 * share) for share in SHARES]
    assert pool.quantile(SHARES) == pytest.approx(truth, rel=0.01)


def test_a_rate_leaves_out_what_the_correction_adds(tmp_path):
    with Writer(tmp_path) as writer:
        latency = writer.distribution("x", expected_interval=1, interval=100)
        latency.add(1000)
        time.sleep(0.1)
        latency.add(1000)
    assert totals(tmp_path)["x/total/count"] == 2000
    assert 0 < totals(tmp_path)["x/total/rate"] < 100
    assert 0 < read_scalars(tmp_path, tags="x/rate")["value"].item() < 100


def test_a_prepared_thread_counts_values_of_any_range(tmp_path):
    values = np.r_[10.0 ** np.arange(-300, 300), -(2.0 ** np.arange(90))]
    with Writer(tmp_path) as writer:
        latency = writer.distribution("x")
        writer.prepare_thread()
        latency.add(values)
        latency.add(1e305, 5)
    pool = read_distribution(tmp_path, "x")
    assert (pool.count, pool.min, pool.max) == (695, values.min(), 1e305)
    assert writer.stats().accepted == writer.stats().written


@pytest.mark.parametrize("values", [1, [1] * 20])
def test_a_rate_covers_its_own_phase(tmp_path, values):
    spans = {}
    with Writer(tmp_path) as writer:
        for tag, latency in {tag: writer.distribution(tag) for tag in ("a", "b", "c")}.items():
            began = time.monotonic()
            for _ in range(300):
                latency.add(values)
                spans[tag] = time.monotonic() - began
                time.sleep(0.002)
    # Over the writer's whole life, the three together would take three times as long.
    seconds = sum(300 * np.size(values) / totals(tmp_path)[f"{tag}/total/rate"] for tag in spans)
    assert 0.8 < seconds / sum(spans.values()) < 1.5


@pytest.mark.parametrize("first", [0, 10**9 + 1])
@pytest.mark.parametrize("options", [{}, {"reduce": "mean"}])
def test_a_window_names_the_step_of_its_greatest_value(tmp_path, first, options):
    values = np.random.default_rng(0).random(30_000)
    steps = first + np.arange(values.size)
    with Writer(tmp_path) as writer:
        series = writer.scalar_series("x", window=ringscribe.Window(steps=10_000), **options)
        series.record_many(values, steps)
    windows = steps // 10_000
    truth = [steps[windows == one][values[windows == one].argmax()] for one in np.unique(windows)]
    assert read_scalars(tmp_path, tags="x/max_step")["value"].tolist() == truth


def test_a_stored_run_of_format_3_has_its_buckets_and_provenance():
    run = Path(__file__).parents[2] / "fixtures/format-3/measured"
    pool = read_distribution(run, "latency")
    assert (pool.count, pool.min, pool.max) == (106, 1, 250)
    assert pool.quantile(0.98) == pytest.approx(150, rel=0.008)
    assert ringscribe.read_provenance(run)[0]["commit"] == "0123abc"
    assert read_scalars(run, tags="window/max_step")["value"].tolist() == [6, 13]
    assert read_scalars(run, tags="b")["value"].tolist() == [0, -1, -2]
    assert read_scalars(run, tags="system/rss_bytes")["value"][0] > 0
