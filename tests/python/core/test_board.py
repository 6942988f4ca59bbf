"""`ringscribe board`, held to the truth and to TensorBoard's own loader."""

import shutil
import urllib.error

import numpy as np
import pytest
from boards import asking, board, drawn
from browser import browser
from harness import eventually, tensorboard
from harness import ringscribe as program
from logs import scalar, write_foreign

import ringscribe
from decoding import event_files
from scripts import run_script

STEPS = np.arange(300_000)
SPIKES = np.arange(7001, 300_000, 15_000)


def write_long_run(run, **options):
    random = np.random.default_rng(0)
    truth = {
        "norm": random.lognormal(0, 0.5, STEPS.size),
        "flag": 1.0 * (random.random(STEPS.size) < 0.01),
        "loss": 2 + np.exp(-STEPS / 3e4) + random.normal(0, 0.1, STEPS.size),
    }
    truth["loss"][SPIKES] += 30
    with ringscribe.Writer(run, **options) as writer:
        for tag, values in truth.items():
            writer.scalar_series(tag).record_many(values, STEPS)
    return {tag: values.astype("f4") for tag, values in truth.items()}


def write_every_kind(run):
    random = np.random.default_rng(0)
    with ringscribe.SummaryWriter(run) as writer:
        for step in range(5):
            writer.add_scalar("plain", step / 4, step)
            writer.add_scalar("styled", step, step, new_style=True)
            writer.add_histogram("weights", random.normal(size=100), step)
            writer.add_image("picture", random.random((3, 4, 6)), step)
            writer.add_audio("clip", random.uniform(-1, 1, 100), step)
            writer.add_text("note", f"*step* {step} <b>", step)
            writer.add_pr_curve("pr", random.integers(0, 2, 50), random.random(50), step)
            writer.add_mesh("shape", random.random((1, 4, 3)), global_step=step)
            writer.add_embedding(random.random((4, 3)), list("abcd"), global_step=step, tag="words")
        writer.add_custom_scalars_multilinechart(["plain", "styled"])
        writer.add_hparams({"lr": 0.5}, {"score": 2}, run_name="trial")


def answers_of(served, run="."):
    """What each dashboard asks for."""
    found = {
        route: served.get(route, run=run, tag=tag)
        for route, tag in [
            ("scalars/scalars", "styled"),
            ("histograms/histograms", "weights"),
            ("distributions/distributions", "weights"),
            ("text/text", "note/text_summary"),
            ("pr_curves/pr_curves", "pr"),
        ]
    }
    for plugin in ("scalars", "histograms", "images", "audio", "text", "pr_curves", "mesh"):
        found[plugin] = {run: set(tags) for run, tags in served.get(f"{plugin}/tags").items()}
    for plugin, tag, one in (("images", "picture", "Image"), ("audio", "clip", "Audio")):
        items = served.get(f"{plugin}/{plugin}", run=run, tag=tag)
        found[tag] = [served.fetch(f"{plugin}/individual{one}?{item['query']}") for item in items]
    shape = {"run": run, "tag": "shape", "sample": 0}
    found["meshes"] = served.get("mesh/meshes", **shape)
    found["vertices"] = served.fetch("mesh/data", content_type="VERTEX", step=2, **shape)
    found["layout"] = served.get("custom_scalars/layout")
    found["words"] = served.fetch("projector/tensor", run=run, name="words:00003")
    found["experiment"] = served.get("hparams/experiment", {"experimentName": ""})["hparamInfos"]
    return found


def test_every_dashboard_gets_what_tensorboard_gives_it(tmp_path):
    write_every_kind(tmp_path)
    with tensorboard(tmp_path, "python") as theirs, board(tmp_path) as ours:
        theirs.curve("score", 1, "trial")
        theirs.series("text/text", "note/text_summary", 5, ".")
        expected = eventually(lambda: answers_of(theirs), lambda all: all["experiment"])
        assert answers_of(ours) == expected
        assert len(expected["picture"]) == 5
        assert len(asking(ours, "steps=1:2").get("images/images", run=".", tag="picture")) == 2


@pytest.mark.parametrize("options", [{}, {"compression": "gzip", "rotate_bytes": 4 << 20}])
def test_a_long_curve_has_its_level_and_spikes_and_a_range_has_all(tmp_path, options):
    truth = write_long_run(tmp_path, **options)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    for _ in range(2):  # The second has the cache.
        with board(tmp_path) as served:
            assert "experiment/steps=" in served.said()
            loss = drawn(served, "loss")
            assert 900 <= len(loss) <= 1000
            assert [step for step, value in loss if value > 20] == SPIKES.tolist()
            assert all(truth["loss"][step] == value for step, value in loss)
            for tag, room in (("norm", 0.08), ("flag", 0.015)):
                level = np.mean([value for _, value in drawn(served, tag)])
                assert level == pytest.approx(truth[tag].mean(), abs=room)
            near = drawn(asking(served, "steps=156800:157200"), "loss")
            assert near == list(enumerate(truth["loss"][156800:157201], 156800))
    assert before == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}


def test_a_cached_run_may_be_compacted_while_it_is_shown(tmp_path):
    write_long_run(tmp_path / "a")
    with board(tmp_path) as served:
        first = drawn(served, "loss", "a")
    with board(tmp_path) as served:
        assert drawn(served, "loss", "a") == first
        program("compact", tmp_path / "a")
        for later in ("b", "c"):  # Once both show, a whole look has followed the change.
            write_foreign(tmp_path / later, [scalar("x", 0, 1)])
            eventually(lambda later=later: drawn(served, "x", later))
        loss = drawn(served, "loss", "a")
    assert [step for step, _ in loss] == sorted({step for step, _ in loss})
    assert [step for step, value in loss if value > 20] == SPIKES.tolist()


def test_it_follows_new_points_runs_restarts_and_replaced_files(tmp_path):
    def wait_for(points, run="a"):
        eventually(lambda: drawn(served, "x", run), lambda found: found == points)

    with board(tmp_path) as served:
        with ringscribe.Writer(tmp_path / "a") as writer:
            writer.scalar_series("x").record_many([1, 2, 3], [0, 1, 2])
            writer.flush()
            wait_for([(0, 1), (1, 2), (2, 3)])
            writer.resume_from(1)
            writer.scalar("x", 7, 1)
            writer.flush()
            wait_for([(0, 1), (1, 7)])
        shutil.rmtree(tmp_path / "a")
        write_foreign(tmp_path / "a", [scalar("x", 5, 1), scalar("x", 5, 3)])
        wait_for([(5, 2)])


def test_a_killed_job_is_folded_and_damage_hides_no_other_run(tmp_path):
    source = """
        import os, ringscribe
        writer = ringscribe.Writer("logs/job")
        for number in range(2):
            worker = writer.worker(f"{number}")
            for step in range(50 + 50 * number):
                writer.scalar_series("x", reduce="sum").record(number + 1, step)
        writer.flush()
        os._exit(0)
    """
    run_script(tmp_path, source)
    write_foreign(tmp_path / "logs/bad", [scalar("x", step, step) for step in range(3)])
    (file,) = event_files(tmp_path / "logs/bad")
    file.write_bytes(file.read_bytes()[:-60] + bytes(9) + file.read_bytes()[-51:])
    with board(tmp_path / "logs") as served:
        assert drawn(served, "x", "job") == [(step, 3 if step < 50 else 2) for step in range(100)]
        assert drawn(served, "x", "bad")[0] == (0, 0)
        assert file.name in served.said()


def write_sweep(root, steps=200):
    values = np.random.default_rng(0).normal(0, 0.1, (2, 3, steps)).cumsum(2).astype("f4")
    for (at, seed), _ in np.ndenumerate(values[:, :, 0]):
        with ringscribe.Writer(root / f"{at}-{seed}") as writer:
            writer.hparams({"lr": (0.1, 0.5)[at], "seed": seed})
            writer.scalar_series("score").record_many(values[at, seed], np.arange(steps))
    return values.astype("f8")


def test_a_group_has_the_mean_and_the_spread_of_its_seeds(tmp_path):
    values = write_sweep(tmp_path)
    with board(tmp_path) as served:
        grouped = asking(served, "group=lr")
        assert set(grouped.get("scalars/tags")) == {"lr=0.1", "lr=0.5"}
        for tag, truth in (("score", values.mean(1)), ("score/std", values.std(1, ddof=1))):
            assert dict(drawn(grouped, tag, "lr=0.5")) == pytest.approx(dict(enumerate(truth[1])))
        both = asking(served, "group=lr&steps=10:19")
        assert [step for step, _ in drawn(both, "score", "lr=0.1")] == list(range(10, 20))
        for question, cause in (("group=rl", "'lr'"), ("steps=9:1", "after"), ("x=1", "steps=A:B")):
            with pytest.raises(urllib.error.HTTPError, match="400") as refusal:
                asking(served, question).get("scalars/tags")
            assert cause in refusal.value.read().decode().replace('"', "'")


def test_bad_usage_is_named(tmp_path):
    assert "Python package" in program("board", tmp_path, status=2).stderr
    source = "import sys, ringscribe.__main__ as m; sys.argv[1:] = ['board', 'no']; exit(m.main())"
    assert "nothing at" in run_script(tmp_path, source, status=1).stderr


def coloured_pixels(page):
    """Counts those of the first chart's area that are far from grey."""
    pixels = np.array(page.picture(), int)
    return np.count_nonzero(np.ptp(pixels[200:480, 420:900], axis=2) > 60)


@pytest.mark.skipif(shutil.which("chromium") is None, reason="there is no Chromium")
@pytest.mark.parametrize(
    "route", ["", "experiment/steps=5:150/", "experiment/group=lr&steps=5:150/#custom_scalars"]
)
def test_a_browser_draws_the_curves(tmp_path, route):
    write_sweep(tmp_path)
    with board(tmp_path) as served, browser() as page:
        assert coloured_pixels(page) == 0
        page.open(f"{served.url}/{route}")
        eventually(lambda: coloured_pixels(page), lambda count: count > 300)
