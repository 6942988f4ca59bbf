"""Pickles that were stored by an earlier version, and those that a later one will have to load."""

import pickletools
from pathlib import Path

import pytest

from decoding import curves, runs, values
from scripts import run_script

FIXTURE = Path(__file__).parents[2] / "fixtures/checkpoint-0.2"


@pytest.fixture
def new_checkpoint(tmp_path):
    (directory := tmp_path / "earlier").mkdir()
    run_script(directory, (FIXTURE / "make.py").read_text())
    return directory / "checkpoint.pickle"


@pytest.mark.parametrize("is_old", [True, False])
def test_everything_in_a_checkpoint_goes_on_recording(tmp_path, request, is_old):
    source = """
        import os, pickle, sys, types
        with open(sys.argv[1], "rb") as file:
            got = types.SimpleNamespace(**pickle.load(file))
        import ringscribe

        for step in range(3):
            got.worker.scalar("x", step, step)
        got.writer.scalar("x", 1, 0)
        got.series.record(2, 0), got.series.record(3, 0)
        got.histograms.record([0.5], 0)
        got.distribution.add(4)
        with got.stages.stage("train"):
            got.stages.begin_batch()
            got.stages.end_batch({"staged": 5})
        got.monitor.step(6)
        got.group.scalars({"x": 7}, 0)
        got.vector.step([8], [True], 0)
        got.meter.add(1, 0)
        got.torch.add_scalar("x", 1, 0)
        got.torch.add_scalars("pair", {"a": 2}, 1)
        got.torch_worker.add_scalar("x", 2, 0)
        got.file_writer.reopen()
        with got.tf.as_default(), ringscribe.record_if(got.gate):
            for step in range(12):
                ringscribe.summary.scalar("x", step, step)
        got.bucket.add_scalar("x", 9, 0)
        os.environ.update(RANK="0", WORLD_SIZE="2")
        got.torch.add_hparams({"rate": 1}, {"score": 3})

        window, stats, (tag,), rank, chart, read = got.plain
        assert (window, rank.world_size) == (ringscribe.Window(steps=5), 2)
        assert (stats.dropped, tag.recorded, chart.title) == (0, 1, "title")
        assert read is ringscribe.read_scalars
        assert [(event.step, event.values[0].number) for event in got.events] == [(2, 1)]
        """
    stored = FIXTURE / "checkpoint.pickle" if is_old else request.getfixturevalue("new_checkpoint")
    done = run_script(tmp_path, source, stored)
    assert (done.stdout, done.stderr) == ("", "")

    (child,) = (tmp_path / "own").glob("process-*")
    expected = {"x": 1, "sum": 5, "latency": 4, "staged": 5, "monitored": 6, "group/x": 7}
    own = curves(child)
    assert {tag: own[tag][-1][1] for tag in expected} == expected
    assert own["episode/return"] == [(0, 8)]
    assert {"weights", "rate"} <= set(values(child))
    assert curves(tmp_path / "own/actor") == {"actor/x": [(0, 0), (2, 2)]}
    assert curves(tmp_path / "torch") == {"x": [(0, 1)], "worker/x": [(0, 2)]}
    assert curves(tmp_path / "torch/pair_a") == {"pair": [(1, 2)]}
    (trial,) = (tmp_path / "torch").glob("hparams-*")
    assert curves(trial) == {"score": [(0, 3)]}
    assert runs(tmp_path / "file") == ["."]
    assert curves(tmp_path / "tf") == {"x": [(0, 0), (10, 10)]}
    assert curves(tmp_path / "bucket") == {"x": [(0, 9)]}


def test_a_new_checkpoint_names_only_places_that_stay(new_checkpoint):
    operations = pickletools.genops(new_checkpoint.read_bytes())
    modules = {argument.split()[0] for one, argument, _ in operations if one.name == "GLOBAL"}
    assert {name for name in modules if name.startswith("ringscribe")} == {
        "ringscribe",
        "ringscribe.summary",
        "ringscribe.training",
        "ringscribe._pickles",
    }
