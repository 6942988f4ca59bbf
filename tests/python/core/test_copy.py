"""`ringscribe copy`."""

import numpy as np
import pytest
from boards import board
from harness import ringscribe as program
from logs import scalar, write_foreign
from test_board import answers_of, write_every_kind

import ringscribe
from decoding import values
from scripts import run_script

pytestmark = pytest.mark.filterwarnings("ignore:.*went back")


def rows_of(path, **options):
    columns = ringscribe.read_scalars(path, **options)
    return sorted(zip(*(columns[name] for name in ("run", "tag", "step", "value")), strict=True))


def test_every_kind_is_kept_and_the_source_is_not_changed(tmp_path):
    write_every_kind(tmp_path / "run")
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "run").rglob("*")}
    assert program("copy", tmp_path / "run", "-o", tmp_path / "all").stderr == ""
    with board(tmp_path / "run") as source, board(tmp_path / "all") as copy:
        assert answers_of(copy) == answers_of(source)
    edits = "--from-step", "2", "--to-step", "3", "--rename", "shape=form", "--drop", "clip"
    program("copy", tmp_path / "run", "-o", tmp_path / "part", *edits)
    with board(tmp_path / "part") as copy:
        meshes = copy.get("mesh/meshes", run=".", tag="form", sample=0)
        assert [mesh["step"] for mesh in meshes] == [2, 3]
        assert not copy.get("audio/tags")
        listed = copy.get("projector/info", run=".")["embeddings"]
        assert [one["tensorName"] for one in listed] == ["words:00002", "words:00003"]
    assert ringscribe.read_hparams(tmp_path / "part") == {".": {"lr": 0.5}}
    assert before == {path: path.stat().st_mtime_ns for path in (tmp_path / "run").rglob("*")}


@pytest.fixture
def job(tmp_path):
    with ringscribe.Writer(tmp_path / "job", exact_scalars=True) as writer:
        total = writer.scalar_series("total", reduce="sum")
        window = writer.scalar_series("window", window=ringscribe.Window(steps=10))
        for step in range(100):
            writer.scalar("train/loss", 1 / (step + 3), step)
            total.record_many([step, 0.5], [step, step])
            window.record(step, step)
            writer.scalar_series("pool").record_many([1, 2, 6], step)
    with ringscribe.Writer(tmp_path / "job") as writer:
        writer.scalar("train/loss", 9, 60)
    return tmp_path / "job"


@pytest.mark.parametrize("raw", [False, True])
def test_a_slice_has_the_true_points_and_their_values(job, tmp_path, raw):
    program("copy", job, "-o", tmp_path / "out", "--from-step", "50", "--to-step", "79")
    expected = [row for row in rows_of(job, raw=raw) if 50 <= row[2] <= 79]
    assert rows_of(tmp_path / "out", raw=raw) == expected
    assert max(step for _, tag, step, _ in expected if tag == "train/loss") == 60
    assert '"finished"' in program("inspect", tmp_path / "out", "--json").stdout


def test_side_series_go_with_their_curve(job, tmp_path):
    edits = "--rename", "train=fit", "--rename", "pool=p", "--drop", "window", "--drop", "t?tal"
    program("copy", job, "-o", tmp_path / "out", *edits)
    assert {row[1] for row in rows_of(tmp_path / "out")} == {
        "fit/loss",
        *("p", "p/min", "p/max", "p/count"),
    }


def test_a_fork_can_be_resumed(job, tmp_path):
    program("copy", job, "-o", tmp_path / "fork", "--to-step", "9")
    with ringscribe.Writer(tmp_path / "fork") as writer:
        writer.resume_from(8)
        writer.scalar_series("total", reduce="sum").record_many([1, 1], [8, 8])
    points = [row[2:] for row in rows_of(tmp_path / "fork", tags="total")]
    assert points == [*((step, step + 0.5) for step in range(8)), (8, 2)]


def test_a_job_of_ranks_counts_once_in_its_copy(tmp_path):
    source = """
        import os, ringscribe
        os.environ["WORLD_SIZE"] = "3"
        for rank in range(3):
            os.environ["RANK"] = str(rank)
            if os.fork() == 0:
                writer = ringscribe.Writer("job", ranks="sub_runs")
                writer.scalar_series("x", reduce="sum").record(rank + 1, 0)
                writer.text("who", str(rank), 0)
                writer.close()
                os._exit(0)
            os.wait()
    """
    run_script(tmp_path, source)
    program("copy", tmp_path / "job", "-o", tmp_path / "out")
    assert rows_of(tmp_path / "out") == rows_of(tmp_path / "job")
    assert "who" in values(tmp_path / "out/rank-2")
    assert "nothing to add" in program("combine", tmp_path / "out").stdout
    with pytest.warns(RuntimeWarning, match="workers"):
        assert [row["mean"] for row in ringscribe.compare(tmp_path / "out", "x")] == [6]


def test_totals_of_other_steps_are_left_out(tmp_path):
    with ringscribe.Writer(tmp_path / "run") as writer:
        writer.distribution("latency").add(np.arange(10))
    program("copy", tmp_path / "run", "-o", tmp_path / "all")
    assert rows_of(tmp_path / "all") == rows_of(tmp_path / "run")
    said = program("copy", tmp_path / "run", "-o", tmp_path / "part", "--to-step", "5").stderr
    assert "totals" in said
    assert not [row for row in rows_of(tmp_path / "part") if "total" in row[1]]


def test_mistakes_are_named_and_leave_nothing(tmp_path):
    write_foreign(tmp_path / "run", [scalar("a", 0, 1), scalar("b", 0, 2)])
    for more, cause in [
        (("-o", tmp_path / "out", "--rename", "a=b"), "one name"),
        (("-o", tmp_path / "out", "--rename", "a"), "OLD=NEW"),
        (("-o", tmp_path / "run/inside"), "inside"),
        (("-o", tmp_path / "run"), "exists"),
    ]:
        assert cause in program("copy", tmp_path / "run", *more, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    swap = "--rename", "a=b", "--rename", "b=a", "--rename", "c=d"
    assert "no tag matches" in program("copy", tmp_path / "run", "-o", tmp_path / "o", *swap).stderr
    assert rows_of(tmp_path / "o") == [(".", "a", 0, 2), (".", "b", 0, 1)]
