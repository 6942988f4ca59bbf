"""Writers leave the program its descriptors, and keep no directory that they have no files in."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest
from harness import eventually

import ringscribe
from scripts import run_script


def points_in(path):
    columns = ringscribe.read_scalars(path)
    return list(zip(columns["run"], columns["step"].tolist(), strict=True))


def test_more_writers_than_descriptors_each_keep_their_run(tmp_path):
    code = """
    import os, resource, ringscribe
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    writers = [ringscribe.SummaryWriter(f"runs/{number}") for number in range(400)]
    for step in range(2):
        for writer in writers:
            writer.add_scalar("x", 1, step)
        for writer in writers:
            writer.flush()
    files = [open(os.devnull) for _ in range(150)]
    with ringscribe.Writer("runs/399") as second:
        assert second.directory.name == "writer-2"
    for name in os.listdir("runs/398"):
        os.remove(f"runs/398/{name}")
    with ringscribe.Writer("runs/398", file_suffix=".new") as new:
        new.scalar("x", 1, 0)
        writers[398].add_scalar("x", 1, 2)
        writers[398].flush()
        assert writers[398].get_logdir().endswith("writer-2")
    writers.pop().close()
    with ringscribe.Writer("runs/399") as third:
        assert third.directory.name == "399"
    """
    run_script(tmp_path, code)
    assert len(points_in(tmp_path / "runs")) == 800


@pytest.mark.parametrize("call", ["add_scalars('m', {'new': 1}, 1)", "add_hparams({}, {'m': 1})"])
def test_a_sub_run_that_cannot_be_made_yet_loses_nothing(tmp_path, call):
    code = f"""
    import contextlib, os, resource, ringscribe
    writer = ringscribe.SummaryWriter("run")
    writer.add_scalar("x", 1, 0)
    writer.flush()
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    held = []
    with contextlib.suppress(OSError):
        while True:
            held.append(open(os.devnull))
    writer.{call}
    held.clear()
    """
    run_script(tmp_path, code)
    assert ringscribe.read_scalars(tmp_path, tags="m")["value"].tolist() == [1]


def test_a_sub_run_that_can_never_be_made_is_an_error_of_the_flush(tmp_path):
    writer = ringscribe.SummaryWriter(tmp_path)
    (tmp_path / "m_a").touch()
    writer.add_scalars("m", {"a": 1}, 0)
    with pytest.raises(OSError, match="m_a"):
        writer.close()


@pytest.mark.filterwarnings("ignore:ringscribe")
def test_a_writer_whose_artifact_finds_the_run_taken_moves_its_events_too(tmp_path):
    (tmp_path / "model").touch()
    with ringscribe.Writer(tmp_path / "run") as old, ringscribe.Writer(tmp_path / "run") as new:
        new.resume_from(0)
        old.artifact("model", tmp_path / "model")
        eventually(lambda: list(old.directory.glob("*tfevents*")))
        assert old.directory != new.directory


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("pattern", ["events*", "*"])
def test_a_writer_whose_files_were_removed_keeps_no_other_out(tmp_path, pattern, stopped):
    code = (
        "import sys, ringscribe; w = ringscribe.Writer(sys.argv[1]); w.scalar('x', 1, 0)\n"
        "w.flush(); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as old:
        with contextlib.ExitStack() as later:
            later.callback(old.communicate, b"\n")
            later.callback(old.send_signal, signal.SIGCONT)
            old.stdout.readline()
            if stopped:
                old.send_signal(signal.SIGSTOP)
            for file in tmp_path.glob(pattern):
                os.remove(file)
            writer = ringscribe.Writer(tmp_path)
        with writer:
            writer.scalar("x", 1, 7)
    assert points_in(tmp_path) == [(".", 7)]
    assert len(list(tmp_path.iterdir())) == 1
