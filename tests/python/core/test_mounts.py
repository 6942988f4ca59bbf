"""Programs whose system calls answer as on a mount, and copies of runs."""

import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ringscribe
from scripts import run_script


@pytest.fixture(scope="module")
def failing(tmp_path_factory):
    """Gives the environment in which the named calls of failing_calls.c fail."""
    library = tmp_path_factory.mktemp("library") / "failing_calls.so"
    source = Path(__file__).with_name("failing_calls.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    return lambda calls: {**os.environ, "LD_PRELOAD": str(library), "FAILING_CALLS": calls}


def program(*arguments, status=0, **options):
    command = [sys.executable, "-m", "ringscribe", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def steps(run):
    return list(ringscribe.read_scalars(run, tags="x")["step"])


def write_run(run, count, **options):
    with ringscribe.Writer(run, **options) as writer:
        for step in range(count):
            writer.scalar("x", step, step)


def test_every_interface_raises_a_failure_of_the_last_close(tmp_path, failing):
    script = """
        import errno, ringscribe, ringscribe.summary

        def error_of(close):
            try:
                close()
            except OSError as error:
                return error.errno

        writer = ringscribe.Writer("a", flush_interval=3600)
        writer.scalar("x", 1, 1)
        assert error_of(writer.close) == errno.EDQUOT
        assert (writer.stats().written, writer.stats().failed) == (0, 1)
        # With nothing to flush, only the close itself can fail.
        assert error_of(ringscribe.SummaryWriter("b").close) == errno.EDQUOT
        assert error_of(ringscribe.summary.create_file_writer("c").close) == errno.EDQUOT
        """
    run_script(tmp_path, script, env=failing("close"))


def test_sync_uses_the_descriptor_that_wrote_and_does_without_folders(tmp_path, failing):
    script = """
        import ringscribe
        with ringscribe.Writer("run") as writer:
            writer.scalar("x", 1, 1)
            writer.sync()
        """
    assert run_script(tmp_path, script, env=failing("second_descriptor folder_sync")).stderr == ""


def test_compact_does_without_leases_and_the_sync_of_folders(tmp_path, failing):
    write_run(tmp_path / "run", 3000)
    program("compact", tmp_path / "run", env=failing("lease folder_sync"))
    assert [file.suffix for file in (tmp_path / "run").glob("events.[0-9]*")] == [".gz"]
    assert not list((tmp_path / "run").glob("*.tmp"))
    assert steps(tmp_path / "run") == list(range(3000))


def test_a_lock_that_keeps_nobody_out_is_no_proof_but_a_dead_process_is(tmp_path, failing):
    script = """
        import glob, os, subprocess, sys, ringscribe
        trainer = ringscribe.Writer("run")
        for step in range(5000):
            trainer.scalar("x", step, step)
        trainer.flush()
        ringscribe.Writer("run", disk_budget=64 << 10).close()
        subprocess.run([sys.executable, "-m", "ringscribe", "compact", "run"])
        assert len(glob.glob("run/*.gz")) == 1
        os._exit(0)
        """
    said = run_script(tmp_path, script, env=failing("flock lease")).stderr
    assert "leave its files alone" in said
    assert "left the live run" in said
    program("compact", tmp_path / "run", env=failing("flock lease"))
    assert len(list(tmp_path.glob("run/*.gz"))) == 2
    assert steps(tmp_path / "run") == list(range(5000))


def test_a_writer_on_another_host_has_finished_when_the_user_says_so(tmp_path):
    write_run(tmp_path, 5000)
    marker = tmp_path / ".ringscribe-open.node-3.12.5.1.0"
    marker.touch()
    assert 'process 12 on the host "node-3" has not closed it' in program("compact", tmp_path)
    assert not list(tmp_path.glob("*.gz"))
    program("compact", tmp_path, "--finished")
    assert (len(list(tmp_path.glob("*.gz"))), marker.exists()) == (1, False)


def test_the_program_reads_past_a_stale_part_tells_of_it_and_mends_it(tmp_path):
    run = tmp_path / "run"
    write_run(run, 3000, rotate_bytes=30_000)
    part = sorted(run.glob("*tfevents*"))[1]
    whole = part.read_bytes()
    ringscribe.Writer(run, compression="gzip", viewer_grace=0).close()
    part.write_bytes(whole[:10_000])
    assert steps(run) == list(range(3000))
    assert f'{part.name}" is a stale part' in program("verify", run)
    program("expand", run, "-o", tmp_path / "expanded")
    assert (tmp_path / "expanded" / part.name).read_bytes() == whole
    program("compact", run)
    assert "note" not in program("verify", run)

    part.write_bytes(whole[: 16 + int.from_bytes(whole[:8], "little")] + whole[-3800:])
    assert "differs from its archive" in program("verify", run, status=1)


def test_a_follower_of_a_copy_gets_the_rest_when_the_archive_arrives(tmp_path):
    write_run(tmp_path / "run", 1000, compression="gzip")
    (archive,), (preview,) = tmp_path.glob("run/*.gz"), tmp_path.glob("run/*tfevents*")
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy" / preview.name).write_bytes(gzip.decompress(archive.read_bytes())[:10_000])
    command = [sys.executable, "-m", "ringscribe", "tail", tmp_path / "copy", "--from-start"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tail:
        try:
            lines = [tail.stdout.readline() for _ in range(100)]
            os.link(archive, tmp_path / "copy" / archive.name)
            lines += [tail.stdout.readline() for _ in range(900)]
        finally:
            tail.kill()
    assert [int(line.split()[2]) for line in lines] == list(range(1000))


@pytest.mark.parametrize("form", ["tar", "zip"])
def test_a_finished_run_of_many_files_survives_packing(tmp_path, form):
    write_run(tmp_path / "run", 2500, compression="gzip", rotate_bytes=400)
    assert not any(file.is_symlink() for file in (tmp_path / "run").iterdir())
    packed = shutil.make_archive(tmp_path / "packed", form, tmp_path, "run")
    shutil.unpack_archive(packed, tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out/run")) == sorted(os.listdir(tmp_path / "run"))
    assert steps(tmp_path / "out/run") == list(range(2500))
