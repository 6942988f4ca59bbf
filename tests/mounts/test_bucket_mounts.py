"""Runs on real FUSE mounts of a bucket. What counts is what the S3 server itself has."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from fuse_mounts import mounted
from harness import LOADERS, eventually, tensorboard
from s3_server import S3Server

import ringscribe
from ringscribe import training


@pytest.fixture
def server(tmp_path):
    with S3Server(tmp_path / "server") as started:
        yield started


@pytest.fixture(params=["s3fs", "rclone"])
def mount(request, server, tmp_path):
    with mounted(request.param, server, tmp_path / "mount") as point:
        yield point


@pytest.fixture
def s3fs(server, tmp_path):
    with mounted("s3fs", server, tmp_path / "mount") as point:
        yield point


def record(writer, first, end, tag="x"):
    for step in range(first, end):
        writer.scalar(tag, step, step)


def steps_in(directory, tag="x"):
    return list(ringscribe.read_scalars(directory, tags=tag)["step"])


def steps_in_bucket(server, tag="x", run="run/"):
    with tempfile.TemporaryDirectory() as scratch:
        for key, size in server.objects(run).items():
            if "events" in key and size != 0:
                Path(scratch, Path(key).name).write_bytes(server.read(key))
        return steps_in(scratch, tag) if any(Path(scratch).iterdir()) else []


def test_flush_sync_and_close_each_reach_the_bucket(server, mount):
    with ringscribe.Writer(mount / "run", flush_interval=3600) as writer:
        for number, wait in enumerate([writer.flush, writer.sync, writer.flush, writer.close]):
            record(writer, number * 100, number * 100 + 100)
            wait()
            assert steps_in_bucket(server) == list(range(number * 100 + 100))
        assert writer.stats().written == 400


def test_the_periodic_flush_reaches_the_bucket(server, mount):
    with ringscribe.Writer(mount / "run") as writer:
        record(writer, 0, 100)
        eventually(lambda: len(steps_in_bucket(server)) == 100)


def test_a_summary_writer_flushes_its_sub_runs_too(server, mount):
    with ringscribe.SummaryWriter(mount / "run") as writer:
        for step in range(3):
            writer.add_scalars("x", {"train": step}, step)
            writer.flush()
            assert steps_in_bucket(server, run="run/x_train/") == list(range(step + 1))


def test_artifacts_and_embeddings_arrive(server, mount, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/weights").write_text("123")
    with ringscribe.Writer(mount / "run") as writer:
        for step in range(2):
            writer.artifact("model", tmp_path / "model", aliases=["best"])
            writer.embedding("words", np.eye(3), step)
            writer.sync()
    assert server.read("run/artifacts/model/v1/model/weights") == b"123"
    assert server.read("run/artifacts/model/aliases/best") in (b"../v1", b"v1\n")
    assert server.read("run/projector_config.pbtxt").count(b"embeddings {") == 2
    assert not [key for key in server.objects() if ".tmp" in key or ".ringscribe" in key]


def test_compression_keeps_every_point(server, mount):
    options = {"compression": "gzip", "rotate_bytes": 50_000, "viewer_grace": 0}
    with ringscribe.Writer(mount / "run", **options) as writer:
        record(writer, 0, 5000)
    # Where a file cannot be changed, the ending has one of its own.
    assert sum(key.endswith(".gz") for key in server.objects()) in (5, 6)
    assert steps_in_bucket(server) == list(range(5000))


def test_a_budget_holds_in_the_bucket(server, mount):
    options = {"disk_budget": 200_000, "viewer_grace": 0, "on_shed": lambda _: None}
    with ringscribe.Writer(mount / "run", **options) as writer:
        record(writer, 0, 20_000)
    assert sum(server.objects().values()) <= 200_000
    with pytest.warns(RuntimeWarning, match="is a preview"):
        assert steps_in_bucket(server)[-1] == 19_999


def test_a_terminated_job_leaves_its_points_in_the_bucket_and_can_be_compacted(server, mount):
    script = (
        "import signal, sys, ringscribe\n"
        "writer = ringscribe.Writer(sys.argv[1], flush_interval=3600)\n"
        "for step in range(3000): writer.scalar('x', step, step)\n"
        "signal.raise_signal(signal.SIGTERM)"
    )
    job = subprocess.run([sys.executable, "-c", script, mount / "run"])
    assert job.returncode == -signal.SIGTERM
    assert steps_in_bucket(server) == list(range(3000))
    # The mount may still be giving the dead job's file its time, and then compact leaves it alone.
    compact = [sys.executable, "-m", "ringscribe", "compact", mount / "run"]
    done = eventually(
        lambda: subprocess.run(compact, capture_output=True, text=True),
        lambda done: "changed while" not in done.stderr,
    )
    assert done.returncode == 0, done.stderr
    assert sum(key.endswith(".gz") for key in server.objects()) in (1, 2)
    assert steps_in_bucket(server) == list(range(3000))


def test_a_log_file_that_cannot_grow_is_an_error_and_keeps_its_lines(server, tmp_path):
    with (
        mounted("rclone", server, tmp_path / "mount") as mount,
        ringscribe.Writer(mount / "run", on_error=lambda _: None) as writer,
    ):
        monitor = training.LossMonitor(writer, every_n_steps=1, console=False, file="log.txt")
        monitor.step(1.0)
        writer.flush()
        (key,) = (key for key in server.objects() if key.endswith(".txt"))
        first = server.read(key)
        assert first.count(b"\n") == 1
        monitor.step(2.0)
        with pytest.raises(OSError, match="1 call lost"):
            writer.flush()
    assert server.read(key) == first


def test_a_write_cache_uploads_each_file_once_it_is_sealed(server, tmp_path):
    with (
        mounted("rclone with a cache", server, tmp_path / "mount") as mount,
        ringscribe.Writer(mount / "run", rotate_interval=0.5) as writer,
    ):
        record(writer, 0, 100)
        eventually(lambda: steps_in_bucket(server) == list(range(100)))


@pytest.mark.parametrize("loader", LOADERS)
def test_tensorboard_follows_a_run_on_the_mount(s3fs, loader):
    with ringscribe.Writer(s3fs / "run") as writer, tensorboard(s3fs, loader) as board:
        for end in (100, 200):
            record(writer, end - 100, end)
            writer.flush()
            assert board.curve("x", end) == [(step, step) for step in range(end)]


def test_an_outage_is_counted_and_no_sync_vouches_for_what_it_took(server, s3fs):
    writer = ringscribe.Writer(s3fs / "run", flush_interval=3600, on_error=lambda _: None)
    record(writer, 0, 100)
    writer.sync()
    server.stop()
    record(writer, 100, 200)
    with pytest.raises(OSError, match="cannot close"):
        writer.flush()
    server.start()
    record(writer, 200, 300)
    with pytest.raises(OSError, match="cannot vouch"):
        writer.sync()
    writer.close()
    assert (writer.stats().written, writer.stats().failed) == (200, 100)
    assert steps_in_bucket(server) == [*range(100), *range(200, 300)]


def test_a_budget_on_a_second_mount_leaves_a_live_writer_alone(server, s3fs, tmp_path):
    warnings = []
    with ringscribe.Writer(s3fs / "run", rotate_bytes=500_000) as trainer:
        record(trainer, 0, 50_000)
        trainer.flush()
        # Like a second machine, it does not see the locks of the first.
        with mounted("s3fs", server, tmp_path / "other") as other:
            options = {"disk_budget": 64 << 10, "on_warning": warnings.append}
            with ringscribe.Writer(other / "run", **options) as evaluator:
                assert evaluator.directory == other / "run"
                record(evaluator, 0, 1, "eval")
            command = [sys.executable, "-m", "ringscribe", "compact", other / "run"]
            done = subprocess.run(command, capture_output=True, text=True, check=True)
            assert "has not closed it" in done.stderr
        record(trainer, 50_000, 50_001)
    assert steps_in_bucket(server) == list(range(50_001))
    assert steps_in_bucket(server, "eval") == [0]
    assert "leave its files alone" in warnings[0]


def test_a_second_mount_compresses_all_of_a_file_that_it_saw_grow(server, s3fs, tmp_path):
    with mounted("s3fs", server, tmp_path / "other") as other:
        with ringscribe.Writer(s3fs / "run") as trainer:
            record(trainer, 0, 1000)
            trainer.flush()
            assert steps_in(other / "run") == list(range(1000))  # The mount remembers this size.
            record(trainer, 1000, 5000)
        with ringscribe.Writer(other / "run", compression="gzip", viewer_grace=0) as evaluator:
            record(evaluator, 0, 1, "eval")
    assert steps_in_bucket(server) == list(range(5000))
