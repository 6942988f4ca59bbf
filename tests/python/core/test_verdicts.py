"""With no flags, `compare` and `merge` give the answer that was meant, or none."""

import json
import time

import numpy as np
import pytest
from harness import ringscribe as program
from harness import tensorboard
from logs import on_a_terminal, scalar, write_foreign
from scipy import stats
from test_sweeps import line, session

from ringscribe import SummaryWriter, Writer, compare, read_hparams, read_scalars, training

pytestmark = pytest.mark.filterwarnings("error:ringscribe")


def merged(root, *flags):
    said = program("merge", root / "in", "-o", root / "out", *flags).stderr
    columns = read_scalars(root / "out")
    return set(zip(columns["run"], columns["value"], strict=True)), said


@pytest.mark.parametrize(
    ("train", "held_out"),
    [("train", "validation"), ("loss_train", "loss_val"), ("loss/a", "loss/b")],
)
def test_like_parts_are_set_beside_like(tmp_path, train, held_out):
    for seed in range(2):
        write_foreign(tmp_path / f"in/{seed}", [session(lr=1, seed=seed)])
        write_foreign(tmp_path / f"in/{seed}/{train}", line("loss", [1 + seed]))
        write_foreign(tmp_path / f"in/{seed}/{held_out}", line("loss", [5 + seed]))
    assert merged(tmp_path) == ({(train, 1.5), (held_out, 5.5)}, "")
    rows = compare(tmp_path / "in", group_by="lr")
    assert {(row["part"], row["mean"], row["runs"]) for row in rows} == {
        (train, 1.5, 2),
        (held_out, 5.5, 2),
    }
    assert [row["runs"] for row in compare(tmp_path / "in", group_by="lr", parts=False)] == [4]


def test_the_ranks_of_any_library_count_once_and_those_of_a_lora_are_runs(tmp_path):
    for seed, scores in enumerate(([1, 2, 3, 6], [0])):
        for rank, score in enumerate(scores):
            write_foreign(
                tmp_path / f"in/{seed}/rank{rank}", line("score", [9 + rank + 4 * seed, score])
            )
    assert merged(tmp_path)[0] == {(".", 11.75), (".", 1.5)}
    with pytest.warns(RuntimeWarning, match="--no-parts"):
        rows = compare(tmp_path / "in")
    assert [(row["names"], row["mean"]) for row in rows] == [(["0"], 3), (["1"], 0)]
    for rank in (4, 8):
        write_foreign(tmp_path / f"lora/rank{rank}", line("score", [rank]))
    assert len(compare(tmp_path / "lora")) == 2


def test_a_doubtful_layout_names_the_flag(tmp_path):
    for seed in range(2):
        for part, loss in (("actor", 1), ("critic", 3)):
            write_foreign(tmp_path / f"in/{seed}/{part}", line("loss", [loss + seed]))
    assert '--part "actor"' in program("merge", tmp_path / "in", "-o", tmp_path / "x").stderr
    flags = "--part", "actor", "--part", "critic"
    assert merged(tmp_path, *flags) == ({("actor", 1.5), ("critic", 3.5)}, "")


LOWEST = "val/loss trainLoss Loss/reward eval/error_rate top1_err latency_ms seconds_per_step ppl"
LOWEST += " fid_score errors_per_second time_to_accuracy drop_rate dropped_per_second"
LOWEST += " false_positive_rate retries_per_second"
HIGHEST = "acc Accuracy/test time/fps tokens_per_second rollout/ep_rew_mean items/s win_rate x"


def test_the_name_tells_the_direction(tmp_path):
    tags = [*LOWEST.split(), *HIGHEST.split()]
    for value in (1, 2):
        write_foreign(tmp_path / f"{value}", [scalar(tag, 0, value) for tag in tags])
    firsts = {row["tag"]: row["mean"] for row in compare(tmp_path)[::2]}
    assert firsts == {tag: 1 if tag in LOWEST.split() else 2 for tag in tags}
    assert compare(tmp_path, "ppl", best="max")[0]["mean"] == 2
    assert "lowest first" in program("compare", tmp_path, "--tag", "ppl").stdout
    assert "does not tell" in program("compare", tmp_path, "--tag", "x").stdout
    with pytest.warns(RuntimeWarning, match="does not tell"):
        assert compare(tmp_path, "x")[0]["mean"] == 2


@pytest.mark.parametrize(("count", "scored"), [(1, 1), (19, 1), (250, 25), (3000, 100)])
def test_a_score_is_the_last_tenth(tmp_path, count, scored):
    write_foreign(tmp_path, line("x", range(count)))
    assert compare(tmp_path)[0]["mean"] == np.arange(count)[-scored:].mean()


def test_idle_zeros_are_no_scores_and_real_ones_are(tmp_path):
    with Writer(tmp_path) as writer:
        writer.scalar_series("real").record_many([5, 0], [0, 1])
        meter = training.RateMeter(writer.scalar_series("rate"), 0.01)
        meter.add(10, 0)
        while writer.flush() or 0 not in read_scalars(tmp_path)["value"][2:]:
            time.sleep(0.05)
    scores = {row["tag"]: row["mean"] for row in compare(tmp_path)}
    assert scores["real"] == 0
    assert scores["rate"] > 0


def test_what_only_an_earlier_life_has_is_said_to_be_so(tmp_path):
    for life in ({"loss": [3, 2, 1], "hp_metric": [-1, 4, 2.5]}, {"loss": [7], "hp_metric": [-1]}):
        with SummaryWriter(tmp_path) as writer:
            for tag, values in life.items():
                writer.scalar_series(tag).record_many(values, range(len(values)))
            if len(life["loss"]) > 1:
                writer.add_scalar("test/acc", 0.5, 2)
    with pytest.warns(RuntimeWarning) as said:
        scores = {row["tag"]: row["mean"] for row in compare(tmp_path)}
    assert scores == {"loss": 7, "hp_metric": 2.5, "test/acc": 0.5}
    assert sum("later one restarted" in str(one.message) for one in said) == 2


def test_steps_that_do_not_line_up_are_binned(tmp_path):
    random = np.random.default_rng(0)
    for seed in range(3):
        steps = [0, *random.integers(20, 200, 300).cumsum()[:250], 30_000]
        events = [scalar("return", step, seed) for step in steps if step <= 24_000]
        write_foreign(tmp_path / f"in/{seed}", events + line("even", [seed] * (50 + seed)))
    said = merged(tmp_path)[1]
    assert '"return" do not line up, so each point is a bin of 200 steps' in said
    assert set(read_scalars(tmp_path / "out", tags="return")["value"][:-1]) == {1}
    assert len(read_scalars(tmp_path / "out", tags="even")["step"]) == 52


def test_a_run_has_its_latest_hyperparameters_from_any_source(tmp_path):
    for first, lr in ((0, 0.5), (5, 0.25)):
        with SummaryWriter(tmp_path / "resumed") as writer:
            writer.scalar_series("loss").record_many(np.ones(5), first + np.arange(5))
            writer.add_hparams({"optimizer": {"lr": lr}}, {})
    with SummaryWriter(tmp_path / "trainer") as writer:
        arguments = {"seed": 1, "fp16": False, "fsdp": {"on": [1]}, "hub": None}
        writer.add_text("args", json.dumps(arguments, indent=2))
    assert read_hparams(tmp_path) == {
        "resumed": {"optimizer/lr": 0.25},
        "trainer": {"seed": 1, "fp16": False, "fsdp/on": "[1]"},
    }


def test_tensorboard_has_the_columns_of_every_trial(tmp_path):
    for name in ("depth", "width"):
        with SummaryWriter(tmp_path / name) as writer:
            writer.add_hparams({name: 1}, {"score": 1}, run_name="trial")
    with tensorboard(tmp_path, "rust") as board:
        for name in ("depth", "width"):
            board.curve("score", 1, f"{name}/trial")
        experiment = board.get("hparams/experiment", {"experimentName": ""})
    assert sorted(one["name"] for one in experiment["hparamInfos"]) == ["depth", "width"]
    assert [one["name"]["tag"] for one in experiment["metricInfos"]] == ["score"]


@pytest.mark.parametrize(("name", "other"), [("acc[1]", "acc1"), ("done?", "done1"), ("Q*", "Q1")])
def test_an_exact_name_comes_before_a_pattern(tmp_path, name, other):
    for run in (name, other):
        write_foreign(tmp_path / run, [scalar(other, 0, 9), scalar(name, 0, 1)])
    assert read_scalars(tmp_path, runs=name, tags=name)["value"].tolist() == [1]
    assert program("export", tmp_path, "--tag", name, "--run", name).stdout.count("\n") == 2


def test_tables_fit_and_a_diverged_run_flattens_nothing(tmp_path):
    for run, losses in enumerate(
        (np.linspace(2, 1, 24), np.linspace(1.9, 0, 24), 9.0 ** np.arange(24))
    ):
        others = [scalar(f"layer{index}/norm", 0, 1) for index in range(3000)]
        events = [session(model=f"{run}" * 900), *line("loss", losses), *others]
        write_foreign(tmp_path / f"{run}", events)
    table = program("compare", tmp_path, "--tag", "loss").stdout
    assert all(bar in table for bar in "▁▄█↑")
    for paths in ([tmp_path], [tmp_path / "0"], [tmp_path, "--tag", "loss"]):
        lines = program("compare", *paths).stdout.splitlines()
        assert len(lines) < 60
        assert max(map(len, lines)) <= 160
        assert max(map(len, on_a_terminal("compare", *paths).splitlines())) < 100
    assert program("compare", tmp_path).stdout.splitlines()[2].split()[0] == "1"


def test_watch_flags_a_nan_in_any_tag(tmp_path):
    with Writer(tmp_path) as writer:
        writer.scalars({"loss": 1, "grad_norm": np.nan}, 0)
    assert "NaN in grad_norm" in program("watch", tmp_path, "--check", status=1).stdout


def repetitions(path, scores, tags=("latency",)):
    """`scores` has a row for each repetition."""
    for index, row in enumerate(np.reshape(scores, (len(scores), -1))):
        write_foreign(path / f"{index}", map(scalar, tags, [0] * len(tags), row))
    return path


def test_intervals_are_those_of_scipy(tmp_path):
    random = np.random.default_rng(0)
    before, after = (
        random.normal(*one).astype("f4").astype("f8") for one in ((9, 1, 7), (15, 2, 4))
    )
    paths = repetitions(tmp_path / "before", before), repetitions(tmp_path / "after", after)
    best, other = compare(paths)
    mean = stats.ttest_1samp(after, 0).confidence_interval()
    change = stats.ttest_ind(after, before, equal_var=False).confidence_interval()
    assert (other["mean_low"], other["mean_high"]) == pytest.approx(mean, rel=1e-9)
    assert (other["change_low"], other["change_high"]) == pytest.approx(change, rel=1e-9)
    assert (best["group"], best["verdict"], other["verdict"]) == (
        {"path": "before"},
        "better",
        "worse",
    )
    assert len(compare(paths, group_by="run")) == 11


def gate(root, before, after, tags=("latency",), status=None):
    paths = repetitions(root / "a", before, tags), repetitions(root / "b", after, tags)
    return program("compare", *paths, "--fail-if-worse", "5%", status=status)


def test_the_gate_is_seldom_wrong_and_catches_a_slowdown(tmp_path):
    random, tags = np.random.default_rng(0), [f"{index}/latency" for index in range(7)]
    false_alarms = caught = 0
    for trial in range(100):
        noisy = random.lognormal(0, 0.5, (2, 10, 7))
        false_alarms += gate(tmp_path / f"n{trial}", *noisy, tags).returncode != 0
        before, after = 0.95 + random.exponential(0.05, (2, 10, 7))
        after[:, 0] *= 1.2
        caught += gate(tmp_path / f"s{trial}", before, after, tags).returncode == 3
    assert false_alarms <= 5
    assert caught >= 95


@pytest.mark.parametrize(
    ("tag", "after", "status", "said"),
    [
        ("latency", [50, 51, 52], 0, "passed"),
        ("latency", [104, 104.1, 104.2], 0, "passed"),
        ("throughput", [50, 51, 52], 3, "worse"),
        ("latency", [500, 501], 1, "at least 3"),
        ("latency", [100, 100, np.nan], 1, "not finite"),
        ("x", [100, 100, 100], 1, "--best"),
        ("gc_rate", [100, 100, 100], 1, "--best"),
        ("survival_time", [100, 100, 100], 1, "--best"),
        ("latency", [200, 201, 202, 203, 204, 3000], 3, "worse"),
        ("latency", [200, 201, 3000], 0, "passed"),
    ],
)
def test_the_gate_says_why(tmp_path, tag, after, status, said):
    assert said in gate(tmp_path, [100, 100.1, 100.2], after, [tag], status).stderr


def test_the_gate_does_not_pass_a_repetition_that_failed(tmp_path):
    with Writer(tmp_path / "b/9") as writer:
        writer.mark_failed("no memory")
    assert "no memory" in gate(tmp_path, [1, 2, 3], [1, 2, 3], status=1).stderr


def test_the_gate_does_not_pass_what_is_missing(tmp_path):
    assert gate(tmp_path, [1, 2, 3], [1, 2, 3], status=0)
    judge = "compare", tmp_path / "a", tmp_path / "b", "--fail-if-worse", "5%"
    assert "neither" in program(*judge, "--tag", "latency", "--tag", "lat", status=1).stderr
    write_foreign(tmp_path / "b/other", [scalar("x", 0, 1)])
    assert "only 3 of the 4" in program(*judge, status=1).stderr
    write_foreign(tmp_path / "a/other", [scalar("x", 0, 1)])
    program(*judge)
    (tmp_path / "b/empty").mkdir()
    (tmp_path / "b/empty/events.out.tfevents.1.host").touch()
    assert "only 3 of the 5" in program(*judge, status=1).stderr


def test_settings_are_not_pooled_in_silence(tmp_path):
    for side, index in np.ndindex(2, 6):
        with Writer(tmp_path / f"{side}/{index}") as writer:
            writer.hparams({"threads": 1 + index // 3, "seed": index})
            writer.scalar("latency", 1 + side if index < 3 else 10, 0)
    judge = "compare", tmp_path / "0", tmp_path / "1", "--fail-if-worse", "5%"
    assert '"threads"' in program(*judge, status=1).stderr
    program(*judge, "--group-by", "path")
    assert "can only be path" in program(*judge, "--group-by", "threads", status=2).stderr
    program(*judge, "--run", "*/[012]", status=3)
    assert '"threads"' in program("merge", tmp_path / "0", "-o", tmp_path / "mean").stderr


@pytest.mark.parametrize(("tail", "status"), [(1, 0), (10, 3), (np.inf, 1)])
def test_the_gate_judges_a_whole_distribution(tmp_path, tail, status):
    for side, index in np.ndindex(2, 3):
        with Writer(tmp_path / f"{side}/{index}") as writer:
            latency = writer.distribution("x", interval=100)
            latency.add(tail if side else 1, 10)
            writer.flush()
            latency.add(1, 90)
    flags = "--fail-if-worse", "5%", "--tag", "x/p99"
    program("compare", tmp_path / "0", tmp_path / "1", *flags, status=status)


def test_single_runs_get_no_verdict(tmp_path):
    paths = repetitions(tmp_path / "a", [1]), repetitions(tmp_path / "b", [9])
    printed = program("compare", *paths).stdout
    assert "at least 3 repetitions" in printed
    assert "worse" not in printed
