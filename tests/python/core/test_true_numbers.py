"""Each point is read once, however the files are kept."""

import gzip
import shutil
from pathlib import Path

import pytest
from harness import ringscribe as program
from logs import curve, scalar, write_foreign
from tensorboard.compat.proto.event_pb2 import Event

from decoding import curves
from ringscribe import Reader, SummaryWriter, Window, Writer, compare, read_scalars

pytestmark = pytest.mark.filterwarnings("error:ringscribe")


def points(path, tag=None, **options):
    columns = read_scalars(path, tags=tag, **options)
    return list(zip(columns["step"], columns["value"], strict=True))


def test_a_window_is_read_once_and_a_follower_can_tell_its_drafts(tmp_path):
    with Writer(tmp_path) as writer:
        follower, table = (Reader(tmp_path, tags="r/count", follow=True) for _ in range(2))
        series = writer.scalar_series("r", window=Window(steps=10))
        for step in range(15):
            series.record(step, step)
            if step in (2, 5, 12):
                writer.flush()
        writer.flush()
        assert [event.draft for event in Reader(tmp_path, tags="r")] == [False, True]
    seen = [(one.step, one.values[0].number, one.draft, one.replaces) for one in follower]
    assert seen[:4] == [
        (0, 3, True, False),
        (0, 6, True, True),
        (0, 10, False, True),
        (10, 3, True, False),
    ]
    assert table.scalars(drafts=True)["draft"].tolist() == [one[2] for one in seen]
    assert len(curves(tmp_path)["r/count"]) == len(seen)
    assert points(tmp_path, "r/count") == [(0, 10), (10, 5)]
    assert points(tmp_path, "r/count", apply_restarts=True) == [(0, 10), (10, 5)]
    assert not any(event.draft for event in Reader(tmp_path))
    assert compare(tmp_path, "r", last=2)[0]["mean"] == (4.5 + 12) / 2
    program("compact", tmp_path, "--finished")
    assert curve(tmp_path, "--tag=r/count") == [(0, 10), (10, 5)]


def test_a_reduction_is_read_once_and_a_second_life_replaces_the_first(tmp_path):
    for _ in range(2):
        with Writer(tmp_path) as writer:
            series = writer.scalar_series("r", reduce="sum")
            for worker in [writer.worker(name) for name in "abc"]:
                worker.scalar("r", 1, 0)
                writer.flush()
            series.record(7, 1)
    with pytest.warns(RuntimeWarning, match="left out 2 points"):
        assert points(tmp_path) == [(0, 3), (1, 7)]


def test_many_values_of_a_step_give_one_mean_across_flushes(tmp_path):
    with Writer(tmp_path) as writer:
        for values in ([10, 20], [300]):
            writer.scalar_series("r").record_many(values, 64)
            writer.flush()
    assert points(tmp_path, "r") == [(64, 110)]
    assert points(tmp_path, "r", raw=True) == [(64, 10), (64, 20), (64, 300)]


def test_a_latest_link_takes_no_name_and_repeats_no_point(tmp_path):
    write_foreign(tmp_path / "run-1", [scalar("x", 1, 1)])
    (tmp_path / "latest").symlink_to("run-1")
    follower = Reader(tmp_path, follow=True)
    assert follower.scalars()["run"].tolist() == ["run-1"]
    write_foreign(tmp_path / "run-2", [scalar("x", 2, 2)])
    (tmp_path / "latest").unlink()
    (tmp_path / "latest").symlink_to("run-2")
    assert follower.scalars()["run"].tolist() == ["run-2"]
    assert Reader(sorted(tmp_path.iterdir())).runs() == ["run-1", "run-2"]
    assert points(tmp_path / "latest") == [(2, 2)]


def seeds_and_a_copy(sweep, copy, folder=""):
    """Copies the second of two seeds, whose scores are 1 and 3, and returns the original."""
    for seed, score in enumerate([1, 3]):
        with SummaryWriter(sweep / f"seed{seed}" / folder) as writer:
            writer.add_scalar("x", 0, 0)
            writer.add_scalar("x", score, 1)
            writer.add_hparams({"lr": 0.1}, {})
    shutil.copytree(sweep / "seed1", sweep / copy)
    return sweep / "seed1" / folder


def compared(sweep):
    """Each run's last score, and the warnings as one text."""
    with pytest.warns(RuntimeWarning) as notes:
        rows = compare(sweep, "x")
    scores = {row["group"]["run"]: row["mean"] for row in rows}
    return scores, "\n".join(str(note.message) for note in notes)


@pytest.mark.parametrize("folder", ["", "train"])
def test_a_latest_link_that_was_copied_is_no_seed(tmp_path, folder):
    sweep = tmp_path / "sweep"
    original = seeds_and_a_copy(sweep, "latest-run", folder)
    with Writer(original) as writer:  # The copy is out of date.
        writer.scalar("x", 5, 2)
    with pytest.warns(match="left out 2 points of .latest-run.*copy of .seed1"):
        (row,) = compare(sweep, "x", group_by=["lr"], last=1)
    assert (row["runs"], row["mean"]) == (2, 3)
    assert "is a copy of" in program("merge", sweep, "-o", tmp_path / "mean").stderr
    assert points(tmp_path / "mean") == [(0, 0), (1, 2), (2, 5)]
    assert compare(sweep, "x", runs="latest*", last=1)[0]["mean"] == 3


@pytest.mark.parametrize("copy", ["branch", "latest"])
def test_a_branch_counts_with_a_warning_however_short_it_is(tmp_path, copy):
    seeds_and_a_copy(tmp_path, copy)
    with SummaryWriter(tmp_path / copy, purge_step=1) as writer:
        writer.add_scalar("x", 8, 1)
    rows, notes = compared(tmp_path)
    assert rows == {"seed0": 1, "seed1": 3, copy: 8}
    assert "counted 1 run that may have been copied" in notes


def test_a_latest_copy_of_a_branch_is_left_out(tmp_path):
    seeds_and_a_copy(tmp_path, "tuned")
    with Writer(tmp_path / "tuned") as writer:
        writer.scalar("x", 8, 2)
    shutil.copytree(tmp_path / "tuned", tmp_path / "latest")
    rows, notes = compared(tmp_path)
    assert rows == {"seed0": 1, "seed1": 3, "tuned": 8}
    assert '"latest", which is a copy of "tuned"' in notes


def test_a_latest_folder_that_was_fetched_for_two_runs_is_left_out(tmp_path):
    seeds_and_a_copy(tmp_path, "latest")
    for file in (tmp_path / "seed0").glob("events.*"):
        shutil.copy(file, tmp_path / "latest")
    assert compared(tmp_path)[0] == {"seed0": 1, "seed1": 3}


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_a_live_run_has_the_newer_points_of_its_latest_copy(tmp_path, compression):
    sweep = tmp_path / "sweep"
    with Writer(tmp_path / "live", compression=compression) as w:
        w.scalar("x", 1, 0)
        w.flush()
        shutil.copytree(tmp_path / "live", sweep / "run")
        w.scalar("x", 2, 1)
        w.hparams({"lr": 0.1})
    shutil.copytree(tmp_path / "live", sweep / "latest")
    rows, notes = compared(sweep)
    assert rows == {"run": 2}
    assert "newer points count" in notes
    with pytest.warns(RuntimeWarning):
        assert compare(sweep, "x")[0]["hparams"] == {"lr": 0.1}
    program("merge", sweep, "-o", tmp_path / "mean")
    assert points(tmp_path / "mean") == [(0, 1), (1, 2)]


def test_foreign_files_with_one_name_and_time_are_copies_only_if_they_begin_alike(tmp_path):
    points = [scalar("x", step, step) for step in range(3)]
    write_foreign(tmp_path / "run", points)
    write_foreign(tmp_path / "latest", points[:2])
    write_foreign(tmp_path / "latest-model", [scalar("x", 0, 7)])
    # The stale copy must not pass for the newer one because it has an archive.
    program("compact", tmp_path / "latest", "--finished")
    rows, notes = compared(tmp_path)
    assert rows == {"run": 2, "latest-model": 7}
    assert "newer" not in notes


def test_equal_curves_of_one_call_are_no_copies(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_scalars("x", dict.fromkeys(["best", "last", "latest"], 1.0), 0, walltime=5)
    assert len(compare(tmp_path, "x", runs="x_*")) == 3


def test_logs_inside_an_artifact_are_no_runs(tmp_path):
    with Writer(tmp_path / "pretrained/logs", compression="gzip") as writer:
        writer.scalar("x", 100, 0)
    with Writer(tmp_path / "run") as writer:
        writer.scalar("x", 1, 0)
        writer.artifact("base", tmp_path / "pretrained")
    assert points(tmp_path / "run") == [(0, 1)]


def test_what_other_tools_leave_is_no_damage_and_doubles_nothing(tmp_path):
    file = write_foreign(tmp_path, [scalar("x", step, 1) for step in range(3)])
    whole = file.read_bytes()
    for name, data in {
        "._{}": b"\0\5\26\7" + bytes(100),
        ".{}.crc": b"crc\0" + bytes(range(40)),
        ".{}.Xa81Qz": whole[:90],
        "{}:Zone.Identifier": b"[ZoneTransfer]\r\nZoneId=3\r\n",
        "{}.md5": b"d41d8cd98f00b204e9800998ecf8427e\n",
        "{}.bak": whole,
        "{}~": whole[:90],
        "{} (1)": whole,
        "{}.gz": gzip.compress(whole),
        ".ipynb_checkpoints/{}": whole,
    }.items():
        (tmp_path / name.format(file.name)).parent.mkdir(exist_ok=True)
        (tmp_path / name.format(file.name)).write_bytes(data)
    write_foreign(tmp_path, [scalar("x", 3, 2)], f"{file.name}.1")
    assert points(tmp_path) == [(0, 1), (1, 1), (2, 1), (3, 2)]
    assert "no damage" in program("verify", tmp_path).stdout


def test_a_copy_of_an_archives_preview_doubles_nothing(tmp_path):
    with Writer(tmp_path, compression="gzip") as writer:
        writer.scalar_series("x").record_many(range(3000), range(3000))
    for file in list(tmp_path.glob("*tfevents*")):
        shutil.copy(file, f"{file}.bak")
    assert points(tmp_path) == [(step, step) for step in range(3000)]


@pytest.mark.parametrize("change", ["padded", "gunzipped", "gunzipped and kept"])
def test_an_archive_reads_as_a_user_has_left_it(tmp_path, change):
    with Writer(tmp_path / "run", compression="gzip") as writer:
        writer.scalar_series("x").record_many(range(3000), range(3000))
    (archive,) = (tmp_path / "run").glob("*.gz")
    if change == "padded":
        archive.write_bytes(archive.read_bytes() + bytes(10_240))
    else:
        archive.with_suffix("").write_bytes(gzip.decompress(archive.read_bytes()))
    if change == "gunzipped":
        archive.unlink()
    expected = [(step, step) for step in range(3000)]
    assert points(tmp_path / "run") == expected
    shutil.copytree(tmp_path / "run", tmp_path / "alone", ignore=shutil.ignore_patterns("*tfev*"))
    assert points(tmp_path / "alone") == expected
    program("compact", tmp_path / "run", "--finished")
    assert points(tmp_path / "run") == expected


@pytest.mark.parametrize(
    ("dtype", "bits"),
    [
        ("DT_HALF", 0xBE00),
        ("DT_BFLOAT16", 0xBFC0),
        ("DT_HALF", -0x40400000),
        ("DT_BFLOAT16", -0x40400000),
    ],
)
def test_a_half_reads_in_tensorflows_form_and_in_torchs(tmp_path, dtype, bits):
    value = {"tag": "x", "tensor": {"dtype": dtype, "half_val": [bits]}}
    write_foreign(tmp_path, [Event(summary={"value": [value]})])
    assert [value.number for event in Reader(tmp_path) for value in event.values] == [-1.5]


def test_the_stored_run_of_many_values_opens_whole():
    run = Path(__file__).parents[2] / "fixtures/format-2/many"
    assert points(run, "return", raw=True) == [(64, 10), (64, 20), (64, 300), (128, 0.1)]
    assert points(run, "return")[0] == (64, 110)
    assert [value for _, value in points(run, "latency/total/count")] == [100]
    assert [value for _, value in points(run, "idle/count")][:2] == [1, 0]
    drafts = [(one.step, one.values[0].number, one.draft) for one in Reader(run, tags="window")]
    assert drafts == [(0, 4.5, False), (10, 12, True)]
    assert "never closed" in program("inspect", run).stdout
