"""A range of steps gives the rows that a whole reading has there, whatever the cache holds."""

import os
import stat
import warnings
from pathlib import Path

import numpy as np
import pytest
from logs import curve

import ringscribe
from decoding import event_files

COUNT = 120_000


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/ringscribe"


def write(run, first=0, count=COUNT, seed=0, resume=False, **options):
    random, steps = np.random.default_rng(seed), np.arange(first, first + count)
    with ringscribe.Writer(run, **options) as writer:
        if resume:
            writer.resume_from(first)
        for part in np.array_split(steps, 40):
            writer.scalar_series("a").record_many(random.random(part.size), part)
            writer.scalar_series("samples").record_many(random.random(part.size), part * 64)
            writer.scalar_series("mean", reduce="mean").record_many([1, 2], part[[0, 0]])


def rows_of(run, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*went back")
        columns = ringscribe.read_scalars(run, **options)
    order = np.lexsort((columns["step"], columns["tag"].astype(str)))
    return {name: columns[name][order] for name in ("tag", "step", "value")}


def check(run, *ranges):
    whole = rows_of(run)
    for first, last in [*ranges, (0, 0), (59_000, 61_000), (COUNT - 5, 2 * COUNT), (-9, -1)]:
        inside = (whole["step"] >= first) & (whole["step"] <= last)
        for tag in (None, "a"):
            wanted = inside if tag is None else inside & (whole["tag"] == tag)
            for name, column in rows_of(run, steps=(first, last), tags=tag).items():
                assert np.array_equal(column, whole[name][wanted]), (first, last, tag)


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.parametrize("options", [{}, {"compression": "gzip", "rotate_bytes": 3 << 20}])
def test_a_range_is_right_and_reads_little(tmp_path, cache, options):
    write(tmp_path / "run", **options)
    check(tmp_path / "run")
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    start = bytes_read()
    rows_of(tmp_path / "run", tags="a")
    whole, start = bytes_read() - start, bytes_read()
    assert len(rows_of(tmp_path / "run", tags="a", steps=(50_000, 50_099))["step"]) == 100
    assert bytes_read() - start < whole / 2
    assert len(curve(tmp_path / "run", "--tag", "a", "--from-step", "7", "--to-step", "9")) == 3


@pytest.mark.parametrize("resume", [False, True])
def test_later_lives_abandon_points_in_the_range(tmp_path, resume):
    write(tmp_path / "run")
    check(tmp_path / "run")
    write(tmp_path / "run", 40_000, 10_000, seed=1, resume=resume)
    check(tmp_path / "run", (39_990, 40_010), (49_990, 50_010))
    assert rows_of(tmp_path / "run", tags="a", steps=(60_000, None))["step"].size == 0


def test_the_index_grows_with_a_live_run(tmp_path):
    with ringscribe.Writer(tmp_path / "run") as writer:
        for part in np.array_split(np.arange(COUNT), 3):
            writer.scalar_series("a").record_many(part % 7, part)
            writer.flush()
            check(tmp_path / "run", (part[-1] - 3, part[-1] + 3))


def test_a_file_that_has_changed_is_not_trusted(tmp_path):
    write(tmp_path / "run")
    write(tmp_path / "other", first=50_000, seed=1)
    check(tmp_path / "run")
    (file,), (other,) = event_files(tmp_path / "run"), event_files(tmp_path / "other")
    before = file.stat()
    file.write_bytes(other.read_bytes())
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    check(tmp_path / "run")
    assert rows_of(tmp_path / "run", tags="a", steps=(0, 50_001))["step"].size == 2


def test_it_does_without_a_sound_cache(tmp_path, cache, monkeypatch):
    write(tmp_path / "run")
    check(tmp_path / "run")
    (entry,) = cache.iterdir()
    for spoilt in (entry.read_bytes()[:-100], entry.read_bytes()[:-99] + bytes(99), b""):
        entry.write_bytes(spoilt)
        assert rows_of(tmp_path / "run", tags="a", steps=(5, 9))["step"].size == 5
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    assert rows_of(tmp_path / "run", tags="a", steps=(5, 9))["step"].size == 5


@pytest.mark.parametrize(("steps", "error"), [((2, 1), ValueError), (5, TypeError)])
def test_a_bad_range_is_refused(tmp_path, steps, error):
    with pytest.raises(error, match="step"):
        ringscribe.read_scalars(tmp_path, steps=steps)
