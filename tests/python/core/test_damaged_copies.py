"""A copy that has lost something says so, and one with more than the run counts nothing twice."""

import gzip
import json
import os
import shutil

import pytest
from harness import ringscribe as program
from logs import scalar, write_foreign

import ringscribe
from scripts import run_script

pytestmark = pytest.mark.filterwarnings("error:ringscribe")
STEPS = list(range(600))


def write(run, **options):
    with ringscribe.Writer(run, rotate_bytes=8000, **options) as writer:
        for step in STEPS:
            writer.scalar("x", step, step)
    return sorted(run.glob("*.gz" if options else "*tfevents*"))


def steps_in(run, **options):
    return ringscribe.read_scalars(run, **options)["step"].tolist()


def assert_damaged(run, text):
    assert text in program("verify", run, status=1).stdout
    assert text in program("export", run, status=1).stderr
    with pytest.raises(ringscribe.DamagedFile, match=text):
        steps_in(run)


@pytest.mark.parametrize("left", ["nothing", "half a header", "whole records", "half a record"])
@pytest.mark.parametrize("which", [0, 1])
def test_a_sealed_file_that_was_cut_is_damage_until_it_is_repaired(tmp_path, which, left):
    file = write(tmp_path / "run")[which]
    offset = 0
    for _ in range(20):
        offset += 16 + int.from_bytes(file.read_bytes()[offset : offset + 8], "little")
    sizes = {"nothing": 0, "half a header": 30, "whole records": offset}
    os.truncate(file, sizes.get(left, offset + 5))
    assert_damaged(tmp_path / "run", f'{file.name}" is cut short')
    program("repair", tmp_path / "run", "-o", tmp_path / "repaired")
    assert steps_in(tmp_path / "repaired")[-100:] == STEPS[-100:]


def test_a_file_that_is_missing_from_the_middle_is_damage(tmp_path):
    write(tmp_path)[1].unlink()
    assert_damaged(tmp_path, "lacks 1 file between")


def test_a_run_that_lacks_its_start_or_its_end_says_so(tmp_path):
    first, *_, last = write(tmp_path)
    first.unlink()
    with pytest.warns(RuntimeWarning, match="lacks 1 file before"):
        assert steps_in(tmp_path)[-1] == STEPS[-1]
    os.truncate(last, last.stat().st_size - 1)
    assert "a part is missing" in program("verify", last.parent).stdout
    assert (
        "incomplete (its last file is cut" in program("watch", tmp_path, "--check", status=1).stdout
    )
    last.unlink()
    assert json.loads(program("inspect", tmp_path, "--json").stdout)["runs"][0]["never_closed"]


@pytest.mark.parametrize("size", [0, 1, 12])
@pytest.mark.parametrize("which", [0, -1])
def test_an_archive_with_next_to_nothing_is_damage(tmp_path, which, size):
    archive = write(tmp_path, compression="gzip")[which]
    os.truncate(archive, size)
    assert_damaged(tmp_path, archive.name)


def test_an_archive_of_a_file_that_was_cut_is_damage(tmp_path):
    archive = write(tmp_path, compression="gzip")[0]
    archive.write_bytes(gzip.compress(gzip.decompress(archive.read_bytes())[:4000]))
    assert_damaged(tmp_path, "is cut short")


@pytest.mark.parametrize("name", ["Copy of {}", "{} (1)", "{}.bak", "old.tfevents"])
@pytest.mark.parametrize("writer", ["ours", "live", "another"])
def test_a_copy_of_a_file_doubles_no_point(tmp_path, name, writer):
    def copy():
        (file,) = tmp_path.glob("events.*")
        shutil.copy(file, file.with_name(name.format(file.name)))

    if writer == "another":
        write_foreign(tmp_path, [scalar("x", step, 1) for step in (1, 2)])
    else:
        with ringscribe.Writer(tmp_path) as ours:
            ours.scalar("x", 1, 1)
            ours.flush()
            if writer == "live":
                copy()
            ours.scalar("x", 1, 2)
    if writer != "live":
        copy()
    assert steps_in(tmp_path, apply_restarts=False) == [1, 2]
    program("watch", tmp_path, "--check")


def test_a_copy_of_an_archive_or_of_its_original_doubles_no_point(tmp_path):
    first, second, *_ = write(tmp_path, compression="gzip")
    shutil.copy(first, first.with_name(first.name.replace(".tfrecord", " (1).tfrecord")))
    name = second.name.replace("events.", "Copy of events.out.tfevents.").split(".tfrecord")[0]
    (tmp_path / name).write_bytes(gzip.decompress(second.read_bytes()))
    assert steps_in(tmp_path, apply_restarts=False) == STEPS


@pytest.mark.parametrize("name", ["rank-1.bak", "old"])
def test_a_copy_of_a_ranks_folder_counts_once(tmp_path, name):
    code = f"""
    import os, shutil, ringscribe
    w = ringscribe.Writer("job", ranks="sub_runs")
    total = w.scalar_series("tokens", reduce="sum")
    total.record(1 + 9 * int(os.environ["RANK"]), 0)
    w.flush()
    if os.environ["RANK"] == "1":
        shutil.copytree("job/rank-1", "job/{name}")
    total.record(1 + 9 * int(os.environ["RANK"]), 1)
    w.flush()
    os._exit(0)
    """
    for rank in "01":
        run_script(tmp_path, code, env={**os.environ, "RANK": rank, "WORLD_SIZE": "2"})
    for _ in range(2):
        assert ringscribe.read_scalars(tmp_path / "job", runs=".", tags="tokens")[
            "value"
        ].tolist() == [11, 11]
        program("combine", tmp_path / "job")


@pytest.mark.parametrize("name", ["events.out.tfevents.1.host", "events.1.host.tfrecord.gz"])
def test_a_pointer_of_git_lfs_is_named_and_hides_nothing(tmp_path, name):
    write(tmp_path / "mine")
    (tmp_path / "cloned").mkdir()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 99\n"
    (tmp_path / "cloned" / name).write_text(pointer)
    with pytest.warns(RuntimeWarning, match=f"{name}.*Git LFS") as said:
        assert steps_in(tmp_path) == STEPS
    assert len(said) == 1
    assert "Git LFS" in program("verify", tmp_path, status=1).stdout
    assert len(program("export", tmp_path, status=1).stdout.splitlines()) == 1 + len(STEPS)
