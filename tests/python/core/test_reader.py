import subprocess
import sys
import threading

import numpy as np
import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

import ringscribe
from decoding import curves, event_files, only, pixels
from ringscribe import Reader, Writer, read_scalars


def write_run(directory, count=10, **options):
    with Writer(directory, **options) as writer:
        for step in range(count):
            writer.scalars({"train/loss": step / 4, "lr": 1}, step, wall_time=100 + step)
        writer.image("picture", np.eye(2), 0)


def test_scalars_come_as_columns(tmp_path):
    for run in ("a", "b/c", "other"):
        write_run(tmp_path / run)
    columns = read_scalars(tmp_path, runs=["a", "b/*"], tags="train/*")
    assert {name: column.dtype.name for name, column in columns.items()} == {
        **dict.fromkeys(["run", "tag"], "object"),
        "step": "int64",
        **dict.fromkeys(["wall_time", "value"], "float64"),
    }
    rows = [(run, "train/loss", n, 100 + n, n / 4) for run in ("a", "b/c") for n in range(10)]
    assert list(zip(*columns.values(), strict=True)) == rows
    with pytest.warns(RuntimeWarning, match='no tag matches "none"'):
        assert [len(column) for column in read_scalars(tmp_path, tags="none").values()] == [0] * 5


def test_events_give_their_values_and_media(tmp_path):
    write_run(tmp_path)
    reader = Reader(tmp_path, tags="picture")
    ((value,),) = [event.values for event in reader]
    ((extension, file),) = value.media_files()
    assert (value.kind, value.number, extension) == ("image", None, "png")
    assert value.serialized == only(tmp_path, "picture").SerializeToString()
    assert pixels(file, "L").tolist() == [[255, 0], [0, 255]]
    assert reader.runs() == ["."]
    assert Event.FromString(next(Reader(tmp_path)).serialized).file_version


def test_a_compressed_run_gives_every_point_and_tells_of_its_files(tmp_path):
    sealed = []

    def on_sealed(path):
        sealed.append((threading.get_ident(), path))

    write_run(tmp_path, 100_000, compression="gzip", rotate_bytes=1 << 20, on_sealed=on_sealed)
    assert len(sealed) > 1
    assert sealed == [(threading.get_ident(), path) for path in sorted(tmp_path.glob("*.gz"))]
    assert len(curves(tmp_path)["lr"]) <= 1000
    np.testing.assert_array_equal(read_scalars(tmp_path, tags="lr")["step"], np.arange(100_000))


def test_a_disk_budget_tells_what_it_removes(tmp_path):
    removed, noise = [], np.random.default_rng(4).integers(0, 256, (60, 64, 64), np.uint8)
    with Writer(tmp_path, disk_budget=1 << 17, viewer_grace=0, on_shed=removed.append) as writer:
        for step, picture in enumerate(noise):
            writer.image("noise", picture, step)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 1 << 17
    assert removed[0].what == "media"
    assert removed[0].path.parent == tmp_path
    assert removed[0].size > 0


def test_restarts_are_applied_unless_asked_otherwise(tmp_path):
    write_run(tmp_path)
    with ringscribe.SummaryWriter(tmp_path, purge_step=5) as writer:
        writer.add_scalar("lr", 2, 5)
    assert len(read_scalars(tmp_path, tags="lr", apply_restarts=False)["step"]) == 11
    with pytest.warns(RuntimeWarning, match="left out 5 points"):
        kept = read_scalars(tmp_path, tags="lr")
    assert kept["value"].tolist() == [1] * 5 + [2]


def test_raw_values_take_the_place_of_their_mean(tmp_path):
    raw = Event(wall_time=1, step=3).SerializeToString()
    mean = Event(wall_time=1, step=3, summary={"value": [{"tag": "x", "simple_value": 1.5}]})
    with (tmp_path / "events.out.tfevents.1").open("wb") as file:
        field_1006 = b"\xf2\x3e\x0d\x0a\x01x\x1a\x08" + np.float32([1, 2]).tobytes()
        RecordWriter(file).write(raw + field_1006)
        RecordWriter(file).write(mean.SerializeToString() + b"\xf8\x3e\x01")
    assert read_scalars(tmp_path)["value"].tolist() == [1.5]
    assert read_scalars(tmp_path, raw=True)["value"].tolist() == [1, 2]
    values = [value for event in Reader(tmp_path, tags="x", raw=True) for value in event.values]
    assert [(value.tag, value.number) for value in values] == [("x", 1), ("x", 2)]


def test_a_live_run_can_be_followed(tmp_path):
    reader = Reader(tmp_path, follow=True)
    with Writer(tmp_path / "run") as writer:
        for step in range(3):
            writer.scalar("x", 0, step)
            writer.flush()
            assert reader.scalars()["step"].tolist() == [step]


def test_damage_is_named_and_the_rest_can_be_read(tmp_path):
    write_run(tmp_path)
    (file,) = event_files(tmp_path)
    data = bytearray(file.read_bytes())
    data[data.index(b"train/loss", len(data) // 3)] ^= 1
    file.write_bytes(data)
    reader = Reader(tmp_path, tags="lr")
    with pytest.raises(ringscribe.DamagedFile, match=file.name):
        reader.scalars()
    assert len(reader.scalars()["step"]) == 9

    reader = Reader(tmp_path, tags="lr", skip_damage=True)
    with pytest.warns(RuntimeWarning, match=file.name):
        assert len(list(reader)) == 9
    assert [(notice.cause, notice.file) for notice in reader.notices] == [("damage", file)]


def test_runs_that_are_read_together_give_what_one_event_after_another_does(tmp_path):
    for run, count in enumerate([30_000, 3, 0, 25_000, 700]):
        write_run(tmp_path / str(run), count, exact_scalars=run == 3)
        (file,) = event_files(tmp_path / str(run))
        data = bytearray(file.read_bytes())
        data[len(data) // 2] ^= 1
        file.write_bytes(data)
    with pytest.warns(RuntimeWarning) as expected:
        events = list(Reader(tmp_path, skip_damage=True))
    with pytest.warns(RuntimeWarning) as found:
        columns = read_scalars(tmp_path, skip_damage=True)
    assert [str(one.message) for one in found] == [str(one.message) for one in expected]
    assert list(zip(*columns.values(), strict=True)) == [
        (event.run, value.tag, event.step, event.wall_time, value.number)
        for event in events
        for value in event.values
        if value.kind == "scalar"
    ]
    with pytest.raises(ringscribe.DamagedFile, match="/0/"):
        read_scalars(tmp_path)


def test_the_columns_own_one_reference_for_each_row(tmp_path):
    write_run(tmp_path, 1000)
    columns = read_scalars(tmp_path, tags="lr")
    tag = columns["tag"][0]
    before = sys.getrefcount(tag)
    del columns
    alone = str(tmp_path) + "!"  # What counts as one reference depends on the version of Python.
    assert sys.getrefcount(tag) == before - 1000 == sys.getrefcount(alone)


def test_a_path_without_events_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        Reader(tmp_path / "missing")
    with pytest.raises(ValueError, match="event files"):
        Reader(tmp_path)


def test_the_program_runs_from_the_package(tmp_path):
    for index in range(2):
        with Writer(tmp_path / f"ranks/{index}") as writer:
            writer.scalar("x", index, 7)
    program = [sys.executable, "-m", "ringscribe"]
    subprocess.run([*program, "merge", "ranks", "-o", "mean"], cwd=tmp_path, check=True)
    assert curves(tmp_path / "mean")["x"] == [(7, 0.5)]
    assert subprocess.run([*program, "nonsense"], capture_output=True).returncode == 2
