"""Hyperparameters, `compare`, `merge` and `plot`, held to pandas and tbparse."""

import io
import json
import math
import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from harness import ringscribe as program
from logs import curve, on_a_terminal, rows, scalar, write_foreign
from tbparse import SummaryReader
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.plugins.hparams import summary_v2
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

import ringscribe
from ringscribe import SummaryWriter, Writer, compare, plot, read_hparams, read_scalars
from scripts import run_script

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error:ringscribe", "ignore:::tbparse")


def session(**hparams):
    content = HParamsPluginData()
    content.session_start_info.SetInParent()
    for name, value in hparams.items():
        field = {bool: "bool_value", str: "string_value"}.get(type(value), "number_value")
        setattr(content.session_start_info.hparams[name], field, value)
    plugin = {"plugin_name": "hparams", "content": content.SerializeToString()}
    value = {"tag": "_hparams_/session_start_info", "metadata": {"plugin_data": plugin}}
    return Event(wall_time=1000, summary={"value": [value]})


def line(tag, values):
    return [scalar(tag, step, value) for step, value in enumerate(values)]


def scores(*arguments, **options):
    return [(*row["group"].values(), row["mean"]) for row in compare(*arguments, **options)]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Seeds whose steps do not line up and repeat, and a frame of their points."""
    root, frames, random = tmp_path_factory.mktemp("sweep"), [], np.random.default_rng(0)
    for lr, seed in [(0.1, 0), (0.1, 1), (0.1, 2), (0.01, 0), (0.01, 1), (0.01, 2), (1, 0)]:
        steps = np.sort(random.integers(-50, 2000, 700 + 100 * seed))
        values = (steps * lr / 100 + random.normal(size=len(steps))).astype(np.float32)
        with SummaryWriter(root / (run := f"lr{lr}-{seed}")) as writer:
            for step, value in zip(steps, values, strict=True):
                writer.add_scalar("return", value, step)
            writer.add_hparams({"lr": lr, "seed": seed, "optimizer": "adam"}, {"final": seed})
        means = pd.Series(values, dtype=float).groupby(steps).mean().astype(np.float32)
        frames.append(
            pd.DataFrame({"run": run, "lr": lr, "step": means.index, "value": means.to_numpy()})
        )
    return root, pd.concat(frames, ignore_index=True).astype({"value": float})


@pytest.mark.parametrize("best", ["max", "min"])
def test_compare_agrees_with_pandas_in_every_format(sweep, best):
    root, frame = sweep
    per_run = frame.groupby("run").tail(25).groupby(["lr", "run"])["value"].mean()
    expected = per_run.groupby("lr").agg(runs="count", mean="mean", std="std")
    peaks = frame.loc[frame.groupby("lr")["value"].agg(f"idx{best}")].set_index("lr")
    ends = frame.groupby(["lr", "run"])["step"].max().groupby("lr")
    expected = expected.assign(
        best=peaks["value"],
        best_step=peaks["step"],
        best_run=peaks["run"],
        min_last_step=ends.min(),
        last_step=ends.max(),
    ).sort_values("mean", ascending=best == "min")

    found = compare(root, "return", last=25, group_by="lr", best=best)
    command = ["compare", root, "--tag=return", "--last=25", "--group-by=lr", f"--best={best}"]
    assert json.loads(program(*command, "--json").stdout) == found
    assert [row["group"] for row in found] == [{"lr": lr} for lr in expected.index]
    assert [row["std"] for row in found if row["runs"] == 1] == [None]
    table = pd.read_csv(io.StringIO(program(*command, "--format=csv").stdout), index_col="lr")
    for one in (table, pd.DataFrame(found, expected.index)):
        pd.testing.assert_frame_equal(one[expected.columns], expected, rtol=1e-12)


def test_merge_in_bins_agrees_with_pandas(sweep, tmp_path):
    root, frame = sweep
    done = program("merge", root, "--tag=return", "--bin=7", "-o", tmp_path)
    assert done.stdout.startswith("merged 7 runs")
    per_run = frame.groupby([frame["step"] // 7 * 7, "run"])["value"].mean().groupby("step")
    for suffix, expected in [
        ("", per_run.mean()),
        ("/std", per_run.std().dropna()),
        ("/count", per_run.count()),
    ]:
        found = curve(tmp_path, f"--tag=return{suffix}")
        np.testing.assert_allclose(found, list(expected.items()), rtol=1e-6)


def test_the_spread_of_one_value_is_absent(tmp_path):
    write_foreign(tmp_path / "in/a", line("x", [1, 1]))
    write_foreign(tmp_path / "in/b", line("x", [3]))
    done = program("merge", tmp_path / "in", "--reduce=std", "-o", tmp_path / "out")
    assert "left out the spread of 1 point" in done.stderr
    assert curve(tmp_path / "out") == [(0, pytest.approx(math.sqrt(2)))]


def test_values_of_one_step_are_kept_and_a_restart_says_what_it_drops(tmp_path):
    repeats = [scalar("x", 64, value) for value in (10, 20, 300)]
    restart = Event(step=70, session_log=SessionLog(status=SessionLog.START))
    write_foreign(tmp_path / "in", [*repeats, scalar("x", 70, 999), scalar("x", 71, 9), restart])
    assert "left out 2 points" in program("merge", tmp_path / "in", "-o", tmp_path / "out").stderr
    assert curve(tmp_path / "out") == [(64, 110)]
    with pytest.warns(RuntimeWarning, match="left out 2 points"):
        assert scores(tmp_path / "in", "x", last=1) == [(".", 110)]
    with pytest.warns(RuntimeWarning, match="left out 2 points"):
        assert read_scalars(tmp_path / "in")["value"].tolist() == [10, 20, 300]


def test_a_mean_of_raw_values_weighs_as_much_as_they_do(tmp_path):
    with Writer(tmp_path / "in") as writer:
        writer.scalar_series("r").record_many([10, 20, 300], 4)
        writer.scalar_series("r").record_many([2], 5)
    (row,) = compare(tmp_path / "in", "r", last=4)
    assert (row["mean"], row["best"], row["best_step"]) == (83, 300, 4)
    program("merge", tmp_path / "in", "--tag=r", "--bin=10", "-o", tmp_path / "out")
    assert curve(tmp_path / "out", "--tag=r") == [(0, 83)]


def test_a_resumed_process_replaces_the_step_that_it_repeats(tmp_path):
    source = "import sys, ringscribe\nringscribe.Writer('run').scalar('x', int(sys.argv[1]), 5)"
    for value in ("1", "3"):
        run_script(tmp_path, source, value)
    with pytest.warns(RuntimeWarning, match="left out 1 point"):
        assert scores(tmp_path / "run", "x", last=1) == [(".", 3)]


def test_an_earlier_merge_is_no_seed(tmp_path):
    for run, value in {"a": 1, "b": 3}.items():
        write_foreign(tmp_path / "in" / run, line("x", [value]))
    program("merge", tmp_path / "in", "-o", tmp_path / "in/mean")
    done = program("merge", tmp_path / "in", "--reduce=sum", "-o", tmp_path / "out")
    assert 'left out 1 run that merge wrote: "mean"' in done.stderr
    assert curve(tmp_path / "out") == [(0, 4)]


def test_the_unmarked_drafts_of_an_older_window_are_not_averaged(tmp_path):
    def window(mean):
        tags = ["x", "x/min", "x/max", "x/count"]
        return Event(summary={"value": [{"tag": tag, "simple_value": mean} for tag in tags]})

    write_foreign(tmp_path / "in", [window(1), window(5)])
    program("merge", tmp_path / "in", "--bin=1", "-o", tmp_path / "out")
    assert (
        curve(tmp_path / "out", "--tag=x") == curve(tmp_path / "out", "--tag=x/count") == [(0, 5)]
    )
    assert curve(tmp_path / "out", "--tag=x/runs/count") == [(0, 1)]


def test_a_nan_ranks_last_and_is_no_best_value(tmp_path):
    for run, values in {"a": [9, math.nan], "b": [1, 2], "c": [math.nan], "d": [3, 3]}.items():
        write_foreign(tmp_path / run, line("x", values))
    rows = compare(tmp_path, "x", best="max")
    found = [(row["names"], row["best"], row["best_step"]) for row in rows]
    assert found == [(["d"], 3, 0), (["b"], 2, 1), (["a"], 9, 0), (["c"], None, None)]
    assert [row["names"] for row in compare(tmp_path, "x", best="min")][:2] == [["b"], ["d"]]
    with pytest.warns(RuntimeWarning, match="not finite"):
        assert math.isnan(scores(tmp_path, "x", group_by=[])[0][0])


def test_an_infinity_ranks_last(tmp_path):
    for run, value in {"a": math.inf, "b": 1}.items():
        write_foreign(tmp_path / run, line("x", [value]))
    assert scores(tmp_path, "x", best="max") == [("b", 1), ("a", math.inf)]


def test_the_charts_share_one_labelled_scale(tmp_path):
    write_foreign(tmp_path / "long", [session(lr=1, same=0), *line("x", range(8))])
    write_foreign(tmp_path / "短", [session(lr=0.5, same=0), *line("x", [2, 2, 2])])
    assert program("compare", tmp_path).stdout.splitlines() == [
        "x: each run's last point, highest first (the name does not tell; see --best)",
        "run   lr   last  highest  at step  last step  chart",
        "long  1       7        7        7          7  ▁▂▃▄▅▆▇█",
        "短    0.5     2        2        0          2  ▃▃▃",
        "Charts: steps 0 to 7, ▁ is 0 and █ is 7.",
        "A verdict needs at least 3 repetitions of each. With fewer, any difference may be noise.",
    ]


def test_two_benchmarks_give_the_ratio_of_each_total_to_the_first_path(tmp_path):
    for run, scale in [("old", 4), ("new", 1)]:
        with Writer(tmp_path / run) as writer:
            writer.distribution("latency").add(np.arange(1, 1001) * scale)
    paths = [tmp_path / "old", tmp_path / "new"]
    found = {(row["tag"], *row["names"]): row for row in compare(paths)}
    table = [text.split() for text in program("compare", *paths).stdout.splitlines()[1:]]
    assert table[0] == ["tag", "old", "new", "ratio"]
    assert {row[0]: row[3] for row in table}["latency/total/p99"] == "0.25"
    rates = [found["latency/total/rate", run] for run in ("old", "new")]
    assert [row["ratio"] for row in rates] == [1, rates[1]["mean"] / rates[0]["mean"]]


def test_hparams_are_those_that_tbparse_reads(tmp_path, sweep):
    shutil.copytree(sweep[0] / "lr1-0", tmp_path / "drop-in")
    with Writer(tmp_path / "own") as writer:
        writer.hparams({"lr": 3e-4, "amp": True, "name": "é", "zero": 0, "empty": ""})
    summary = summary_v2.hparams_pb({"layers": 3, "amp": False, "loss": "l2"})
    write_foreign(tmp_path / "tensorboard", [Event(summary=summary)])
    expected = {}
    for file in tmp_path.rglob("*tfevents*"):
        if len(frame := SummaryReader(str(file), event_types={"hparams"}).hparams):
            expected[file.relative_to(tmp_path).parts[0]] = dict(frame[["tag", "value"]].values)
    assert len(expected) == 3
    assert read_hparams(tmp_path) == expected
    assert read_hparams(tmp_path, runs="own")["own"]["amp"] is True


def test_hparams_are_columns_and_are_inspected(tmp_path):
    write_foreign(tmp_path / "a", [session(lr=0.5, step=2, name="=cmd()"), *line("x", [1, 2])])
    write_foreign(tmp_path / "a/validation", line("x", [3, 4]))
    write_foreign(tmp_path / "b", line("x", [5]))
    columns = read_scalars(tmp_path, hparams=True)
    assert list(columns)[5:] == ["lr", "name", "hparam/step"]
    np.testing.assert_array_equal(columns["lr"], [0.5] * 4 + [np.nan])
    assert columns["name"].tolist() == ["=cmd()"] * 4 + [None]
    table = pd.read_csv(io.StringIO(program("export", tmp_path, "--hparams").stdout))
    assert list(table) == list(columns)
    np.testing.assert_array_equal(table["hparam/step"], columns["hparam/step"])
    assert table["name"][0] == "'=cmd()"
    hparams = {"lr": 0.5, "name": "=cmd()", "step": 2}
    assert rows(tmp_path, "--hparams", "--run=a/*")[0]["hparams"] == hparams
    runs = json.loads(program("inspect", tmp_path, "--json").stdout)["runs"]
    assert [run["hparams"] for run in runs] == [hparams, hparams, {}]
    assert "hyperparameters: lr=0.5, name==cmd(), step=2" in program("inspect", tmp_path).stdout
    assert scores(tmp_path, "x", group_by="lr", best="max") == [(0.5, 4), (None, 5), (0.5, 2)]


def test_the_metrics_of_add_hparams_are_their_runs(sweep, tmp_path):
    assert scores(sweep[0], "final", best="max", runs="lr0.1-?") == [
        (f"lr0.1-{n}", n) for n in (2, 1, 0)
    ]
    with SummaryWriter(tmp_path) as writer:
        writer.add_scalar("loss", 1, 5)
        writer.add_hparams({"lr": 1}, {"loss": 7, "score": 1}, run_name="z")
        writer.add_hparams({"depth": 2}, {"score": 2}, run_name="y")
    assert read_hparams(tmp_path) == {".": {"lr": 1, "depth": 2}}
    with pytest.warns(RuntimeWarning, match="left out 2 metrics of add_hparams"):
        assert scores(tmp_path) == [(".", 1), (".", 2)]


@pytest.mark.parametrize("has_curve", [False, True])
def test_the_trials_of_one_writer_stay_apart(tmp_path, has_curve):
    with SummaryWriter(tmp_path) as writer:
        if has_curve:
            writer.add_scalar("loss", 1, 0)
        for lr in (1, 2):
            writer.add_hparams({"lr": lr}, {"score": 10 * lr}, run_name=f"trial-{lr}")
    assert read_hparams(tmp_path) == {"trial-1": {"lr": 1}, "trial-2": {"lr": 2}}
    assert scores(tmp_path, "score", group_by="lr", runs="trial-*") == [(2, 20), (1, 10)]


def test_calls_of_add_hparams_that_disagree_are_pointed_out(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        for epoch in (1, 2):
            writer.add_scalar("loss", epoch, epoch)
            writer.add_hparams({"lr": 1, "epoch": epoch}, {"score": epoch}, run_name=str(epoch))
    with pytest.warns(RuntimeWarning) as caught:
        assert scores(tmp_path, "loss", group_by="lr") == [(1, 2)]
    assert any('disagree on "epoch"' in str(one.message) for one in caught)


def test_a_job_has_the_hparams_that_its_workers_agree_on(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank in (0, 1):
        monkeypatch.setenv("RANK", str(rank))
        with Writer(tmp_path, ranks="sub_runs") as writer:
            writer.hparams({"lr": 0.5, "rank": rank})
            writer.scalar("x", 1 + 2 * rank, 0)
    program("combine", tmp_path)
    assert read_hparams(tmp_path)["."] == {"lr": 0.5}
    with pytest.warns(RuntimeWarning, match="of workers' sub-runs"):
        assert scores(tmp_path, "x", group_by="lr") == [(0.5, 2)]


def test_a_job_counts_once():
    job = Path(__file__).parents[2] / "fixtures/format-2/run"
    with pytest.warns(RuntimeWarning) as caught:
        assert [row["names"] for row in compare(job, "loss")] == [["."]]
    assert any("of workers' sub-runs" in str(one.message) for one in caught)


def test_what_selects_nothing_says_so_and_suggests_names(sweep):
    root = sweep[0]
    for options, message in [
        ({"tag": "retrun"}, 'no tag matches "retrun": did you mean "return"'),
        ({"runs": "LR1-0"}, 'no run matches "LR1-0": did you mean "lr1-0"'),
        ({"group_by": "optimiser"}, 'did you mean "optimizer"'),
        ({"last": 0}, "last must be from 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare(root, **options)
    with pytest.warns(RuntimeWarning, match='no tag matches "Final"'):
        assert len(read_scalars(root, tags=["final", "Final"])["step"]) == 7
    for command, status in [("export", 0), ("inspect", 0), ("watch", 0), ("compare", 1)]:
        assert 'mean "return"' in program(command, root, "--tag=retur", status=status).stderr
    assert "above 0" in program("compare", root, "--last=-1", status=2).stderr


@pytest.mark.parametrize("command", [["compare"], ["inspect"], ["export"], ["watch", "--once"]])
def test_names_cannot_turn_or_break_a_terminals_line(tmp_path, command):
    text = "a\u202eb\u2028c\x1b[31m"
    write_foreign(tmp_path / text, [session(**{text: text}), *line(text, [1])])
    write_foreign(tmp_path / "plain", line(text, [2]))
    shown = on_a_terminal(*command, tmp_path)
    assert r"a\xe2\x80\xaeb\xe2\x80\xa8c\x1b[31m" in shown
    assert not {"\u202e", "\u2028"} & set(shown)


def test_several_paths_name_their_runs_from_the_folder_that_holds_them(tmp_path):
    for run in ("x/a", "y/a", "z/a"):
        write_foreign(tmp_path / run, line("t", [1]))
    (tmp_path / "empty").mkdir()
    paths = [tmp_path / one for one in ("y", "x", "x/a", "empty")]
    assert read_scalars(paths)["run"].tolist() == ["x/a", "y/a"]
    assert [row["run"] for row in rows(*paths)] == ["x/a", "y/a"]
    done = program("verify", *paths)
    assert "in 2 files" in done.stdout
    assert done.stderr == f'ringscribe: there are no event files in "{paths[3]}"\n'
    program("repair", *paths, "-o", tmp_path / "out")
    assert ringscribe.Reader(tmp_path / "out").runs() == ["x/a", "y/a"]


def test_a_plot_has_the_mean_and_band_of_pandas(sweep):
    root, frame = sweep
    ax = plot(root, "return", group_by="lr", bin=100)
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["lr=0.01 (3 runs)", "lr=0.1 (3 runs)", "lr=1 (1 run)"]
    own = frame[frame["lr"] == 0.01]
    bins = own.groupby([own["step"] // 100 * 100, "run"])["value"].mean().groupby("step")
    np.testing.assert_allclose(ax.lines[0].get_xydata(), list(bins.mean().items()))
    band, _ = ax.collections
    edges = pd.DataFrame(band.get_paths()[0].vertices).groupby(0)[1]
    np.testing.assert_allclose(edges.max(), bins.mean() + bins.std())
    np.testing.assert_allclose(edges.min(), bins.mean() - bins.std())
    with pytest.warns(RuntimeWarning, match="do not line up"):
        assert plot(root, "return", group_by=[], bin=1, ax=ax) is ax
    assert "in bins of" in plot(root, "return", group_by=[]).get_xlabel()


def test_spikes_and_gaps_survive_the_thinning_of_a_plot(tmp_path):
    values = np.random.default_rng(0).random(20_000)
    values[[777, 12_345, 15_001]] = 50, -50, np.nan
    with Writer(tmp_path / "_$a^$") as writer:
        writer.scalar_series("x").record_many(values, np.arange(len(values)))
    with pytest.warns(RuntimeWarning, match="NaN or infinite at 1 of its points"):
        ax = plot(tmp_path, "x", max_points=100)
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [15_001]
    points = dict(ax.lines[0].get_xydata())
    assert len(points) <= 100
    assert (points[777], points[12_345], math.isnan(points[15_001])) == (50, -50, True)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r" _\$a^\$"]
    ax.figure.canvas.draw()
